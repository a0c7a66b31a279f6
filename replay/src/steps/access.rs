//! Reading a table as a step does: each row on its AMP, and only those that the access path reaches.

use itertools::Itertools;
use recursive::recursive;
use rustc_hash::FxHashSet;
use spoolcast_algebra::{ColumnId, Op, Scalar, ScalarId, Value};
use spoolcast_catalog::Table;
use spoolcast_model::physical::{Stage, TableRead};
use spoolcast_model::steps::Access;

use super::Machine;
use super::hash::RowHash;
use super::spread::Spread;
use crate::oracle::partition::{partition, value_in};
use crate::{Error, Row};

/// An index's columns, and the row hashes that are looked up in it.
type Probe = (Vec<usize>, FxHashSet<RowHash>);

fn hash_columns(table: &Table, positions: &[usize], row: &Row) -> RowHash {
    positions.iter().map(|&at| RowHash::of(&row[at], table.columns[at].ty)).collect()
}

impl Machine<'_> {
    /// The AMP of a table's row. Those of a table without a primary index are dealt out in turn.
    pub fn owner(&self, table: &Table, place: usize, row: &Row) -> usize {
        let hashed = table.primary_index.as_ref().map(|index| hash_columns(table, &index.columns, row).amp(self.amps));
        hashed.unwrap_or(place % self.amps)
    }

    /// The rows that `read` reaches. Under `probed` a join supplies the index's values, so all can be reached.
    pub fn read(&mut self, read: &TableRead, stages: &[Stage], probed: bool) -> Result<Spread, Error> {
        let filters =
            stages.iter().filter_map(|stage| if let Stage::Filter(filter) = stage { Some(*filter) } else { None });
        let condition = self.symbols.and(filters);
        let (symbols, id) = (&self.symbols, self.symbols[read.source].table);
        let table = self.catalog.table(id);
        let copy = read.join_index.and_then(|at| table.join_indexes[at].copy.as_ref());
        let secondary = read.index.map(|at| &table.secondary_indexes[at].columns);
        let primary = copy.map(|copy| &copy.primary_index).or(table.primary_index.as_ref().map(|index| &index.columns));
        let probes = match (read.access, primary, secondary) {
            (Access::PrimaryIndex, Some(index), _) | (Access::UniqueIndex, _, Some(index)) if !probed => {
                Some(self.probes(read, index, condition)?)
            }
            _ => None,
        };
        let partitioning = table.partitioning.as_ref().filter(|_| read.partitions.is_some());
        let levels = partitioning.iter().flat_map(|by| by.levels.iter().map(move |level| (by, level)));
        let levels =
            levels.map(|(by, level)| (by, level, by.passing(level, symbols, read.source, condition))).collect_vec();

        let held = copy.map(|copy| &copy.columns).or(secondary).filter(|_| read.covering);
        let is_held =
            |&column: &ColumnId| held.zip(symbols.position(column)).is_none_or(|(held, (_, at))| held.contains(&at));
        let mut spread = Spread::new(symbols[read.source].columns.iter().filter(is_held), self.amps);
        for (place, row) in self.database.rows(id).iter().enumerate() {
            let mut reached = probes.as_ref().is_none_or(|probes| {
                probes.iter().any(|(index, hashes)| hashes.contains(&hash_columns(table, index, row)))
            });
            for (by, level, surviving) in &levels {
                reached = reached && partition(by, level, row)?.is_some_and(|number| surviving.contains(number));
            }
            if let Some((own, filter)) = copy.and_then(|copy| copy.filter.as_ref()) {
                reached = reached && value_in(own, *filter, row)?.truth() == Some(true);
            }
            if reached {
                let amp = match copy {
                    Some(copy) => hash_columns(table, &copy.primary_index, row).amp(self.amps),
                    None => self.owner(table, place, row),
                };
                spread.on[amp].push(self.database.read(symbols, read.source, place, &spread.columns));
            }
        }
        Ok(spread)
    }

    /// The probes of `index` or, for an OR whose sides each fix the primary index or a unique one, those of each side.
    fn probes(&self, read: &TableRead, index: &[usize], condition: ScalarId) -> Result<Vec<Probe>, Error> {
        let (symbols, source) = (&self.symbols, &self.symbols[read.source]);
        let table = self.catalog.table(source.table);
        let indexes = || table.primary_index.iter().map(|index| &index.columns[..]).chain(table.keys());
        let by_sides = |term| {
            let sides = symbols.disjuncts(term).into_iter();
            sides.map(|side| indexes().find_map(|index| self.probe(read, index, side))).collect::<Option<Vec<_>>>()
        };
        let several =
            || symbols.conjuncts(condition).into_iter().filter(|&term| symbols[term].op == Op::Or).find_map(by_sides);
        let probes = self.probe(read, index, condition).map(|probe| vec![probe]).or_else(several);
        probes
            .ok_or_else(|| Error::Plan(format!("an index of `{}` is probed without a value", source.name)))?
            .into_iter()
            .collect()
    }

    /// `None` unless `condition` gives values for all of the index's columns.
    fn probe(&self, read: &TableRead, index: &[usize], condition: ScalarId) -> Option<Result<Probe, Error>> {
        let mut hashes = FxHashSet::from_iter([RowHash::default()]);
        for &position in index {
            let column = self.symbols.read(self.symbols.table_column(read.source, position)?);
            let values: Vec<Value> = match self.values(column, condition)?.into_iter().collect() {
                Ok(values) => values,
                Err(error) => return Some(Err(error)),
            };
            let ty = self.symbols[column].ty;
            let own = values.iter().filter_map(|value| value.cast(ty).ok()).map(|value| RowHash::of(&value, ty));
            hashes = own.cartesian_product(&hashes).map(|(own, &earlier)| own.and(earlier)).collect();
        }
        Some(Ok((index.to_vec(), hashes)))
    }

    /// Constants, one of which `column` equals in every row that passes `condition`.
    #[recursive]
    fn values(&self, column: ScalarId, condition: ScalarId) -> Option<Vec<Result<Value, Error>>> {
        let (symbols, Scalar { op, args, .. }) = (&self.symbols, &self.symbols[condition]);
        if let Some(ranges) = symbols.ranges_of(column, condition).filter(|ranges| ranges.points().is_some()) {
            let points = ranges.spans.iter().filter_map(|span| ranges.point(span)).cloned();
            return Some(points.chain(ranges.has_null().then_some(Value::Null)).map(Ok).collect());
        }
        let is_list = matches!(op, Op::In | Op::Same) || symbols.equality(condition).is_some();
        match op {
            Op::And => args.iter().find_map(|&term| self.values(column, term)),
            Op::Or => {
                args.iter().map(|&term| self.values(column, term)).collect::<Option<Vec<_>>>().map(|all| all.concat())
            }
            _ if is_list && args[0] == column && args[1..].iter().all(|&arg| symbols[arg].columns.is_empty()) => {
                Some(args[1..].iter().map(|&constant| self.evaluator().value(constant, &[], &Row::new())).collect())
            }
            _ => None,
        }
    }
}

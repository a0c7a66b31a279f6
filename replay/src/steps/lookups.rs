//! The row hashes that a table's conditions let a step look up in an index.

use itertools::Itertools;
use recursive::recursive;
use rustc_hash::FxHashSet;
use spoolcast_algebra::{Op, Scalar, ScalarId, SourceId, Value};
use spoolcast_catalog::Table;

use crate::oracle::answer::Row;
use crate::oracle::error::Error;
use crate::steps::hash::RowHash;
use crate::steps::runner::PlanRunner;

/// The row hashes that are looked up in one index.
pub struct IndexLookup {
    /// The table's positions of the index's columns.
    index: Vec<usize>,
    hashes: FxHashSet<RowHash>,
}

impl IndexLookup {
    pub fn finds(&self, table: &Table, row: &Row) -> bool {
        self.hashes.contains(&RowHash::of_columns(table, &self.index, row))
    }
}

/// A constant that a condition names. It is evaluated only if the index is looked up by it.
#[derive(Clone)]
pub enum Sought {
    Value(Value),
    Scalar(ScalarId),
}

/// A column of an index, and the constants that it may equal.
struct FixedColumn {
    position: usize,
    column: ScalarId,
    constants: Vec<Sought>,
}

impl PlanRunner<'_> {
    /// The lookup in `index` or, for an OR whose sides each fix the primary index or a unique one, those of each side.
    pub fn lookups(&self, source: SourceId, index: &[usize], condition: ScalarId) -> Result<Vec<IndexLookup>, Error> {
        if let Some(fixed) = self.fixed_index(source, index, condition) {
            return Ok(vec![self.lookup(fixed)?]);
        }
        for term in self.symbols.conjuncts(condition) {
            if self.symbols[term].op != Op::Or {
                continue;
            }
            let sides = self.symbols.disjuncts(term).into_iter().map(|side| self.any_fixed_index(source, side));
            if let Some(sides) = sides.collect::<Option<Vec<_>>>() {
                return sides.into_iter().map(|fixed| self.lookup(fixed)).collect();
            }
        }
        Err(Error::Plan(format!("an index of `{}` is probed without a value", self.symbols[source].name)))
    }

    /// The primary index, or else the first unique one, that `condition` fixes.
    fn any_fixed_index(&self, source: SourceId, condition: ScalarId) -> Option<Vec<FixedColumn>> {
        let table = self.catalog.table(self.symbols[source].table);
        let primary = table.primary_index.iter().map(|index| &index.columns[..]);
        primary.chain(table.keys()).find_map(|index| self.fixed_index(source, index, condition))
    }

    /// `None` unless `condition` gives constants for all of the index's columns.
    fn fixed_index(&self, source: SourceId, index: &[usize], condition: ScalarId) -> Option<Vec<FixedColumn>> {
        let fixed_column = |&position: &usize| {
            let column = self.symbols.read(self.symbols.table_column(source, position)?);
            Some(FixedColumn { position, column, constants: self.constants(column, condition)? })
        };
        index.iter().map(fixed_column).collect()
    }

    /// Hashes every combination of the columns' constants.
    fn lookup(&self, fixed: Vec<FixedColumn>) -> Result<IndexLookup, Error> {
        let index = fixed.iter().map(|column| column.position).collect();
        let mut hashes = FxHashSet::from_iter([RowHash::default()]);
        for FixedColumn { column, constants, .. } in fixed {
            let own_hashes = self.hashes_as_stored(column, constants)?;
            hashes = own_hashes.iter().cartesian_product(&hashes).map(|(own, &earlier)| own.and(earlier)).collect();
        }
        Ok(IndexLookup { index, hashes })
    }

    /// The hashes that some constants would have in a column.
    pub fn hashes_as_stored(
        &self,
        column: ScalarId,
        constants: impl IntoIterator<Item = Sought>,
    ) -> Result<Vec<RowHash>, Error> {
        let ty = self.symbols[column].ty;
        let mut hashes = Vec::new();
        for constant in constants {
            let value = match constant {
                Sought::Value(value) => value,
                Sought::Scalar(scalar) => self.evaluator().value(scalar, &[], &Row::new())?,
            };
            // No row has a value that the column cannot hold.
            if let Ok(stored) = value.cast(ty) {
                hashes.push(RowHash::of(&stored, ty));
            }
        }
        Ok(hashes)
    }

    /// Constants, one of which `column` equals in every row that passes `condition`.
    #[recursive]
    fn constants(&self, column: ScalarId, condition: ScalarId) -> Option<Vec<Sought>> {
        let symbols = &self.symbols;
        if let Some(ranges) = symbols.ranges_of(column, condition)
            && ranges.points().is_some()
        {
            let points = ranges.spans.iter().filter_map(|span| ranges.point(span));
            let mut constants = points.cloned().map(Sought::Value).collect_vec();
            if ranges.has_null() {
                constants.push(Sought::Value(Value::Null));
            }
            return Some(constants);
        }
        let Scalar { op, args, .. } = &symbols[condition];
        match op {
            Op::And => args.iter().find_map(|&term| self.constants(column, term)),
            Op::Or => {
                let of_sides: Option<Vec<_>> = args.iter().map(|&side| self.constants(column, side)).collect();
                Some(of_sides?.concat())
            }
            // An equality or list that has no ranges, since its constants are still to be evaluated.
            _ if matches!(op, Op::In | Op::Same) || symbols.equality(condition).is_some() => {
                let (&subject, others) = args.split_first()?;
                if subject != column || others.iter().any(|&other| !symbols[other].columns.is_empty()) {
                    return None;
                }
                Some(others.iter().copied().map(Sought::Scalar).collect())
            }
            _ => None,
        }
    }
}

//! Finds the ways to read a table under some conditions: scans and indexes.

use smallvec::SmallVec;
use spoolcast_algebra::{Comparison, Id, Op, Ranges, ScalarId, Scalars, SourceId};
use spoolcast_catalog::{Index, Statistic, Table};

use super::tables::{AccessPath, FilteredTable, JoinableIndex, TableRead};
use super::widths::{row_width, stored_row_width, stored_width};
use crate::estimate::{Estimates, KeySpread, QueryContext, ROWS_PER_PRIMARY_VALUE};
use crate::steps::{Access, Amps, SkewCause};

/// Finds the paths of one table.
pub(super) struct PathFinder<'a> {
    pub query: QueryContext<'a>,
    pub estimates: &'a Estimates,
    pub source: SourceId,
    /// The class of the table without conditions.
    pub scan_class: Id,
    pub conditions: Scalars,
}

/// What reading an index finds.
struct IndexRead {
    /// The index values looked up: none if the whole index is scanned.
    values: f64,
    rows: f64,
}

impl<'a> PathFinder<'a> {
    /// Appends the paths to `paths`, the table's scan first.
    pub fn find(self, paths: &mut Vec<AccessPath>) -> FilteredTable {
        let table = self.table();
        let first_path = paths.len();
        let scan = self.table_scan();
        paths.push(scan.clone());
        paths.extend(table.primary_index.iter().filter_map(|index| self.by_primary_index(&scan, index)));
        paths.extend(
            self.secondary_indexes().filter_map(|(number, index)| self.by_secondary_index(&scan, number, index)),
        );
        if paths[first_path..].iter().all(|path| path.amps == Amps::All) {
            paths.extend(self.conditions.iter().find_map(|&term| self.by_several_indexes(&scan, term)));
        }
        FilteredTable {
            source: self.source,
            scan_class: self.scan_class,
            paths: first_path as u32..paths.len() as u32,
            indexes: self.joinable_indexes(),
            partitioned_on: self.query.partitions(self.source).and_then(|summary| self.columns(&summary.columns)),
            conditions: self.conditions,
        }
    }

    fn table(&self) -> &'a Table {
        self.query.table(self.source)
    }

    /// The secondary indexes that a plan may use, each with its place among all.
    fn secondary_indexes(&self) -> impl Iterator<Item = (usize, &'a Index)> {
        self.table().secondary_indexes.iter().enumerate().filter(|(_, index)| !index.hidden)
    }

    fn joinable_indexes(&self) -> Vec<JoinableIndex> {
        let primary = self.table().primary_index.iter().map(|index| (None, index));
        let secondary = self.secondary_indexes().map(|(number, index)| (Some(number), index));
        let joinable = |(secondary, index): (Option<usize>, &Index)| {
            Some(JoinableIndex {
                secondary,
                is_unique: index.unique,
                columns: self.columns(&index.columns)?,
                rows_per_value: self.rows_per_value(index),
                width: row_width(self.table(), index.columns.iter().copied()),
            })
        };
        primary.chain(secondary).filter_map(joinable).collect()
    }

    /// The table's column at a position, if the query names it.
    fn column(&self, position: usize) -> Option<ScalarId> {
        Some(self.query.symbols.read(self.query.symbols.table_column(self.source, position)?))
    }

    pub fn columns(&self, positions: &[usize]) -> Option<Scalars> {
        positions.iter().map(|&position| self.column(position)).collect()
    }

    /// The positions of the columns that the query reads.
    fn needed_positions(&self) -> impl Iterator<Item = usize> {
        let needed = &self.query.classes[self.scan_class].needed;
        needed.iter().filter_map(|column| Some(self.query.symbols.position(column)?.1))
    }

    /// The values of `subject` that the conditions let through, if they compare it with literals.
    pub fn ranges(&self, subject: ScalarId) -> Option<Ranges> {
        let each = self.conditions.iter().filter_map(|&term| self.query.symbols.ranges_of(subject, term));
        each.reduce(|kept, next| if kept.collation == next.collation { kept.intersection([&next]) } else { kept })
    }

    /// How many values `subject` can have, if the conditions name them, as literals or as parameters.
    pub fn named_values(&self, subject: ScalarId) -> Option<f64> {
        let tests = self.conditions.iter().map(|&term| &self.query.symbols[term]).filter(|test| {
            matches!(test.op, Op::Compare(Comparison::Eq) | Op::In | Op::Same)
                && test.args[0] == subject
                && test.args[1..].iter().all(|&argument| self.query.is_constant(argument))
        });
        let literals = self.ranges(subject).and_then(|ranges| ranges.points());
        let fewest = tests.map(|test| test.args.len() - 1).chain(literals).min()?;
        Some(fewest.max(1) as f64)
    }

    /// The rows that pass those conditions which read only the columns at these positions.
    pub fn rows_passing(&self, positions: &[usize]) -> f64 {
        let symbols = self.query.symbols;
        let is_among = |column| symbols.position(column).is_some_and(|(_, position)| positions.contains(&position));
        let terms: Scalars =
            self.conditions.iter().copied().filter(|&term| symbols[term].columns.iter().all(is_among)).collect();
        let rows = self.query.table_rows(self.source);
        if terms.is_empty() { rows } else { rows * self.estimates.selectivity(self.query, self.scan_class, &terms) }
    }

    /// The statistic on exactly these positions, in any order.
    fn statistic(&self, positions: &[usize]) -> Option<&'a Statistic> {
        let collected = &self.query.statistics(self.source).collected;
        collected.iter().find(|statistic| are_the_same_set(&statistic.positions, positions))
    }

    fn rows_per_value(&self, index: &Index) -> Option<f64> {
        if index.unique {
            return Some(1.0);
        }
        let statistic = self.statistic(&index.columns)?;
        let rows = statistic.rows.unwrap_or(self.query.table_rows(self.source));
        Some((rows / statistic.distinct?.max(1.0)).max(1.0))
    }

    /// How evenly a primary index spreads the table's rows. Without statistics it is taken to be unique.
    fn spread(&self, primary_index: Option<&Index>) -> KeySpread {
        let rows = self.query.table_rows(self.source);
        let Some(statistic) = primary_index.and_then(|index| self.statistic(&index.columns)) else {
            return KeySpread { hot: 0.0, cause: SkewCause::FewValues, values: rows };
        };
        let share = |count: Option<f64>| (count.unwrap_or(0.0) / statistic.rows.unwrap_or(rows).max(1.0)).min(1.0);
        // Of several columns, the NULLs counted are rows with any NULL, which do not hash alike.
        let nulls = if statistic.positions.len() == 1 { share(statistic.nulls) } else { 0.0 };
        let mode = share(statistic.mode_frequency);
        let cause = if nulls > mode { SkewCause::NullKeys } else { SkewCause::FrequentValue };
        KeySpread { hot: nulls.max(mode), cause, values: statistic.distinct.unwrap_or(rows).max(1.0) }
    }

    /// A scan of all rows.
    fn full_scan(&self, primary_index: Option<&Index>, width: f64) -> AccessPath {
        let rows = self.query.table_rows(self.source);
        AccessPath {
            read: TableRead {
                source: self.source,
                access: Access::AllRows,
                index: None,
                covering: false,
                partitions: None,
                partitions_after_feedback: None,
            },
            amps: Amps::All,
            hashed_on: primary_index.and_then(|index| self.columns(&index.columns)),
            spread: self.spread(primary_index),
            values: 0.0,
            finds_at_most_one_row: false,
            rows,
            width,
            stored_rows: rows,
            partitions: 1.0,
            rows_per_value: primary_index
                .and_then(|index| self.rows_per_value(index))
                .unwrap_or(ROWS_PER_PRIMARY_VALUE),
            index_width: 0.0,
            is_column_partitioned: self.table().column_partitioned,
        }
    }

    /// A scan of the partitions that the conditions leave.
    fn table_scan(&self) -> AccessPath {
        let table = self.table();
        let statistics = self.query.statistics(self.source);
        let width = if table.column_partitioned {
            self.needed_positions().map(|position| stored_width(table, statistics, position)).sum::<f64>().max(1.0)
        } else {
            stored_row_width(table, statistics)
        };
        let mut path = self.full_scan(table.primary_index.as_ref(), width);
        if let Some((partitioning, summary)) = table.partitioning.as_ref().zip(self.query.partitions(self.source)) {
            self.eliminate_partitions(partitioning, summary, &mut path);
        }
        path
    }

    /// What an index finds, if the conditions name values for each of its columns.
    fn look_up(&self, scan: &AccessPath, index: &Index) -> Option<IndexRead> {
        let each_column = index.columns.iter().map(|&position| self.named_values(self.column(position)?));
        let counts: SmallVec<[f64; 4]> = each_column.collect::<Option<_>>()?;
        let values = match counts.iter().filter(|&&count| count > 1.0).count() {
            0 | 1 => counts.iter().product(),
            // Teradata does not multiply two lists out, but takes the combinations that an OR spells out (manual, p. 178).
            _ => self.conditions.iter().find_map(|&term| self.spelled_out_values(term, index))?,
        };
        let mut rows = self.rows_passing(&index.columns);
        // A condition such as `a = 1 AND x > 0 OR a = 2` fixes a column without being about it alone.
        if rows >= self.query.table_rows(self.source) {
            rows = values * self.rows_per_value(index).unwrap_or(rows);
        }
        Some(IndexRead { values, rows: rows.min(scan.stored_rows) })
    }

    /// How many values of an index a condition names, if it is an OR of which each side fixes all the columns.
    fn spelled_out_values(&self, condition: ScalarId, index: &Index) -> Option<f64> {
        let values_of_side = |side| {
            let finder = PathFinder { conditions: self.query.symbols.conjuncts(side), ..*self };
            index.columns.iter().map(|&position| finder.named_values(finder.column(position)?)).product::<Option<f64>>()
        };
        self.query.symbols.disjuncts(condition).into_iter().map(values_of_side).sum()
    }

    fn by_primary_index(&self, scan: &AccessPath, index: &Index) -> Option<AccessPath> {
        let IndexRead { values, rows } = self.look_up(scan, index)?;
        Some(AccessPath {
            read: TableRead { access: Access::PrimaryIndex, ..scan.read },
            amps: if values == 1.0 { Amps::One } else { Amps::Group },
            values,
            rows,
            finds_at_most_one_row: index.unique && values == 1.0,
            ..scan.clone()
        })
    }

    fn by_secondary_index(&self, scan: &AccessPath, number: usize, index: &Index) -> Option<AccessPath> {
        let table = self.table();
        let covering = !index.unique && self.needed_positions().all(|position| index.columns.contains(&position));
        let has_range = |&position: &usize| self.column(position).is_some_and(|column| self.ranges(column).is_some());
        let IndexRead { values, rows } = if let Some(looked_up) = self.look_up(scan, index) {
            looked_up
        } else if let Some(position) = index.ordered_by.filter(has_range) {
            IndexRead { values: 1.0, rows: self.rows_passing(&[position]) }
        } else if covering {
            IndexRead { values: 0.0, rows: self.query.table_rows(self.source) }
        } else {
            return None;
        };
        let is_on_primary_index =
            table.primary_index.as_ref().is_some_and(|primary| are_the_same_set(&primary.columns, &index.columns));
        let (access, amps) = if index.unique {
            (Access::UniqueIndex, if values == 1.0 { Amps::Two } else { Amps::Group })
        } else if is_on_primary_index && index.ordered_by.is_none() && values > 0.0 {
            (Access::SecondaryIndex, if values == 1.0 { Amps::One } else { Amps::Group })
        } else {
            (Access::SecondaryIndex, Amps::All)
        };
        Some(AccessPath {
            read: TableRead { access, index: Some(number), covering, ..scan.read },
            amps,
            values,
            rows,
            finds_at_most_one_row: index.unique && values == 1.0,
            index_width: row_width(table, index.columns.iter().copied()),
            ..scan.clone()
        })
    }

    /// An OR of which each term fixes the primary index or a unique one: a probe for each.
    fn by_several_indexes(&self, scan: &AccessPath, condition: ScalarId) -> Option<AccessPath> {
        let unique_indexes = || self.secondary_indexes().filter(|(_, index)| index.unique);
        if self.query.symbols[condition].op != Op::Or || unique_indexes().next().is_none() {
            return None;
        }
        let probe = |term| {
            let finder = PathFinder { conditions: self.query.symbols.conjuncts(term), ..*self };
            let primary = self.table().primary_index.as_ref().and_then(|index| finder.by_primary_index(scan, index));
            primary
                .or_else(|| unique_indexes().find_map(|(number, index)| finder.by_secondary_index(scan, number, index)))
        };
        let probes: Vec<AccessPath> =
            self.query.symbols.disjuncts(condition).into_iter().map(probe).collect::<Option<_>>()?;
        let values = probes.iter().map(|path| path.values).sum();
        let rows = probes.iter().map(|path| path.rows).sum();
        // All are priced as probes of a secondary index, which are the dearer.
        let secondary = probes.into_iter().find(|path| path.read.index.is_some())?;
        Some(AccessPath { amps: Amps::Group, values, rows, finds_at_most_one_row: false, ..secondary })
    }
}

fn are_the_same_set(ours: &[usize], theirs: &[usize]) -> bool {
    ours.len() == theirs.len() && theirs.iter().all(|position| ours.contains(position))
}

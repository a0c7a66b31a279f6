//! The ways to read a table under some conditions: scans, surviving partitions, indexes and join indexes.

mod partitions;

use std::ops::Range;

use spoolcast_algebra::{Comparison, DataType, Id, Op, Ranges, ScalarId, Scalars, SourceId};
use spoolcast_catalog::{Index, Table, TableCopy};

use crate::estimate::{Estimates, KeySpread, QueryContext, ROWS_PER_PRIMARY_VALUE};
use crate::physical::TableRead;
use crate::steps::{Access, Amps, SkewCause};
pub(crate) use partitions::partitioned_alike;

/// Teradata takes a primary or unique index whatever it costs, for up to this many values (assumed).
const ALWAYS_PROBED: f64 = 100.0;

/// A row's header and block pointer, besides its ROWID (documented).
const ROW_OVERHEAD: f64 = 6.0;

/// The bytes that a value is taken to need. A varying one counts a third of its most, as in EXPLAIN, and an offset.
pub(crate) fn width(ty: DataType) -> f64 {
    let most = f64::from(ty.max_bytes());
    if ty.is_varying() { most / 3.0 + 2.0 } else { most }
}

/// The bytes of a row that holds these columns of a table.
pub(crate) fn row_width(table: &Table, columns: impl Iterator<Item = usize>) -> f64 {
    let row_id = if table.partitioning.is_some() { 10.0 } else { 8.0 };
    ROW_OVERHEAD + row_id + columns.map(|position| width(table.columns[position].ty)).sum::<f64>()
}

/// One way to read a table.
#[derive(Clone, Debug)]
pub(crate) struct Path {
    pub read: TableRead,
    pub amps: Amps,
    /// What the rows are hashed on, if the query names all of it.
    pub key: Option<Scalars>,
    pub placement: KeySpread,
    /// The index values looked up.
    pub values: f64,
    /// Whether at most one row is found.
    pub single_row: bool,
    /// The rows read, before any residual condition, and the bytes of each.
    pub rows: f64,
    pub width: f64,
    /// The rows in the partitions that survive.
    pub stored_rows: f64,
    /// The populated partitions that survive; 1 for a table without any.
    pub partitions: f64,
    /// The rows for each value of the primary index.
    pub rows_per_value: f64,
    /// The bytes of a secondary index's row.
    pub index_width: f64,
}

impl Path {
    #[inline]
    pub fn is_scan(&self) -> bool {
        self.values == 0.0 && self.read.index.is_none()
    }

    /// Whether the rows are read in the order of their row hash, within each partition.
    #[inline]
    pub fn in_hash_order(&self) -> bool {
        self.read.index.is_none() && self.key.is_some()
    }

    /// Whether several partitions may hold rows.
    #[inline]
    pub fn is_partitioned(&self) -> bool {
        self.read.partitions.is_some_and(|count| count > 1)
    }
}

/// An index of which the query names every column, for nested joins.
#[derive(Clone, Debug)]
pub(crate) struct Lookup {
    /// Its place among the secondary indexes; `None` for the primary index.
    pub number: Option<usize>,
    pub unique: bool,
    pub terms: Scalars,
    /// If statistics or uniqueness say.
    pub rows_per_value: Option<f64>,
    pub width: f64,
}

/// A table under conditions.
#[derive(Clone, Debug)]
pub(crate) struct Base {
    pub source: SourceId,
    /// The class of the table's scan.
    pub scan: Id,
    pub conditions: Scalars,
    /// The first is the scan of the table itself, which is no choice where an index is always taken.
    pub paths: Range<usize>,
    pub scans: bool,
    pub lookups: Vec<Lookup>,
    /// The partitioning columns, if the query names them all.
    pub partitioned_on: Option<Scalars>,
}

/// Finds the paths of one table.
pub(crate) struct Finder<'a> {
    pub query: QueryContext<'a>,
    pub estimates: &'a Estimates,
    pub source: SourceId,
    pub scan: Id,
    pub conditions: Scalars,
}

impl Finder<'_> {
    /// Appends the paths to `paths`.
    pub fn find(self, paths: &mut Vec<Path>) -> Base {
        let (table, start) = (self.query.table(self.source), paths.len());
        let scan = self.table_scan(table);
        paths.push(scan.clone());
        paths.extend(table.primary_index.iter().filter_map(|index| self.by_primary(&scan, index)));
        let secondary = || table.secondary_indexes.iter().enumerate().filter(|(_, index)| !index.hidden);
        paths.extend(secondary().filter_map(|(number, index)| self.by_secondary(table, &scan, number, index)));
        for (number, index) in table.join_indexes.iter().enumerate() {
            if let Some((whole, key)) = index.copy.as_ref().and_then(|copy| self.copy_scan(table, number, copy)) {
                paths.extend(self.by_primary(&whole, &key));
                paths.push(whole);
            }
        }
        if paths[start..].iter().all(|path| path.amps == Amps::All) {
            paths.extend(self.conditions.iter().find_map(|&term| self.by_several(table, &scan, term)));
        }
        let is_taken = |path: &Path| path.amps != Amps::All && path.values <= ALWAYS_PROBED;
        let scans = !paths[start..].iter().any(is_taken);
        if !scans {
            let _ = paths.extract_if(start + 1.., |path| !is_taken(path)).count();
        }
        let indexes =
            table.primary_index.iter().map(|index| (None, index)).chain(secondary().map(|(n, i)| (Some(n), i)));
        let lookups = indexes.filter_map(|(number, index)| {
            let (terms, width) = (self.terms(&index.columns)?, row_width(table, index.columns.iter().copied()));
            Some(Lookup { number, unique: index.unique, terms, rows_per_value: self.rows_per_value(index), width })
        });
        let (lookups, partitioned_on) =
            (lookups.collect(), table.partitioning.as_ref().and_then(|by| self.terms(&by.columns())));
        let Finder { source, scan, conditions, .. } = self;
        Base { source, scan, conditions, paths: start..paths.len(), scans, lookups, partitioned_on }
    }

    fn term(&self, position: usize) -> Option<ScalarId> {
        Some(self.query.symbols.read(self.query.symbols.table_column(self.source, position)?))
    }

    fn terms(&self, positions: &[usize]) -> Option<Scalars> {
        positions.iter().map(|&position| self.term(position)).collect()
    }

    /// The positions of the columns that the query reads.
    fn needed(&self) -> impl Iterator<Item = usize> {
        self.query.classes[self.scan].needed.iter().filter_map(|column| Some(self.query.symbols.position(column)?.1))
    }

    /// The values of `subject` that the conditions let through, if they compare it with literals.
    fn ranges(&self, subject: ScalarId) -> Option<Ranges> {
        let each = self.conditions.iter().filter_map(|&term| self.query.symbols.ranges_of(subject, term));
        each.reduce(|a, b| if a.collation == b.collation { a.intersection([&b]) } else { a })
    }

    /// How many values `subject` can have, if the conditions name them, as literals or as parameters.
    fn points(&self, subject: ScalarId) -> Option<f64> {
        let named = self.conditions.iter().map(|&term| &self.query.symbols[term]).filter(|test| {
            matches!(test.op, Op::Compare(Comparison::Eq) | Op::In | Op::Same)
                && test.args[0] == subject
                && test.args[1..].iter().all(|&arg| self.query.is_constant(arg))
        });
        let literal = self.ranges(subject).and_then(|ranges| ranges.points());
        named.map(|test| test.args.len() - 1).chain(literal).min().map(|count| count.max(1) as f64)
    }

    /// The rows that pass those conditions which read only these columns.
    fn rows_by(&self, positions: &[usize]) -> f64 {
        let symbols = self.query.symbols;
        let within = |column| symbols.position(column).is_some_and(|(_, position)| positions.contains(&position));
        let terms: Scalars =
            self.conditions.iter().copied().filter(|&t| symbols[t].columns.iter().all(within)).collect();
        let rows = self.query.table_rows(self.source);
        if terms.is_empty() { rows } else { rows * self.estimates.share(self.query, self.scan, &terms) }
    }

    fn statistic(&self, columns: &[usize]) -> Option<&spoolcast_catalog::Statistic> {
        let about =
            |known: &[usize]| known.len() == columns.len() && columns.iter().all(|column| known.contains(column));
        self.query.statistics(self.source).collected.iter().find(|statistic| about(&statistic.positions))
    }

    fn rows_per_value(&self, index: &Index) -> Option<f64> {
        let counted = || {
            let statistic = self.statistic(&index.columns)?;
            Some((statistic.rows.unwrap_or(self.query.table_rows(self.source)) / statistic.distinct?.max(1.0)).max(1.0))
        };
        if index.unique { Some(1.0) } else { counted() }
    }

    /// A scan of all rows, hashed on `index`.
    fn whole(&self, index: Option<&Index>, width: f64) -> Path {
        let rows = self.query.table_rows(self.source);
        let mut placement = KeySpread { hot: 0.0, cause: SkewCause::FewValues, values: rows };
        if let Some(statistic) = index.and_then(|index| self.statistic(&index.columns)) {
            let share = |count: Option<f64>| (count.unwrap_or(0.0) / statistic.rows.unwrap_or(rows).max(1.0)).min(1.0);
            let single = statistic.positions.len() == 1;
            let (nulls, mode) = (share(statistic.nulls.filter(|_| single)), share(statistic.mode_frequency));
            let cause = if nulls > mode { SkewCause::NullKeys } else { SkewCause::FrequentValue };
            placement = KeySpread { hot: nulls.max(mode), cause, values: statistic.distinct.unwrap_or(rows).max(1.0) };
        }
        let source = self.source;
        Path {
            read: TableRead {
                source,
                access: Access::AllRows,
                index: None,
                join_index: None,
                covering: false,
                partitions: None,
            },
            amps: Amps::All,
            key: index.and_then(|index| self.terms(&index.columns)),
            placement,
            values: 0.0,
            single_row: false,
            rows,
            width,
            stored_rows: rows,
            partitions: 1.0,
            rows_per_value: index.and_then(|index| self.rows_per_value(index)).unwrap_or(ROWS_PER_PRIMARY_VALUE),
            index_width: 0.0,
        }
    }

    fn table_scan(&self, table: &Table) -> Path {
        let width = match table.column_partitioned {
            true => self.needed().map(|position| width(table.columns[position].ty)).sum::<f64>().max(1.0),
            false => row_width(table, 0..table.columns.len()),
        };
        let mut path = self.whole(table.primary_index.as_ref(), width);
        if let Some(by) = &table.partitioning {
            self.eliminate(by, &mut path);
        }
        path
    }

    /// The values and the rows found where the conditions fix every column of an index.
    fn fixed(&self, whole: &Path, index: &Index) -> Option<(f64, f64)> {
        let values: f64 =
            index.columns.iter().map(|&position| self.points(self.term(position)?)).product::<Option<f64>>()?;
        let rows = self.rows_by(&index.columns);
        // A condition such as `a = 1 AND x > 0 OR a = 2` fixes a column without being about it alone.
        let rows = if rows < self.query.table_rows(self.source) {
            rows
        } else {
            values * self.rows_per_value(index).unwrap_or(rows)
        };
        Some((values, rows.min(whole.stored_rows)))
    }

    fn by_primary(&self, whole: &Path, index: &Index) -> Option<Path> {
        let (values, rows) = self.fixed(whole, index)?;
        let read = TableRead { access: Access::PrimaryIndex, ..whole.read };
        let amps = if values == 1.0 { Amps::One } else { Amps::Group };
        Some(Path { read, amps, values, rows, single_row: index.unique && values == 1.0, ..whole.clone() })
    }

    fn by_secondary(&self, table: &Table, scan: &Path, number: usize, index: &Index) -> Option<Path> {
        let covering = self.needed().all(|position| index.columns.contains(&position));
        let ordered = || index.ordered_by.filter(|&column| self.term(column).is_some_and(|t| self.ranges(t).is_some()));
        let (values, rows) = self.fixed(scan, index).or_else(|| match ordered() {
            Some(column) => Some((1.0, self.rows_by(&[column]))),
            None => (covering && !index.unique).then(|| (0.0, self.query.table_rows(self.source))),
        })?;
        let is_primary = |primary: &Index| {
            primary.columns.len() == index.columns.len() && primary.columns.iter().all(|c| index.columns.contains(c))
        };
        let hashed = index.ordered_by.is_none() && values > 0.0;
        let (access, amps) = match (index.unique, hashed && table.primary_index.as_ref().is_some_and(is_primary)) {
            (true, _) => (Access::UniqueIndex, if values == 1.0 { Amps::Two } else { Amps::Group }),
            (false, true) => (Access::SecondaryIndex, if values == 1.0 { Amps::One } else { Amps::Group }),
            (false, false) => (Access::SecondaryIndex, Amps::All),
        };
        Some(Path {
            read: TableRead { access, index: Some(number), covering: covering && !index.unique, ..scan.read },
            amps,
            values,
            rows,
            single_row: index.unique && values == 1.0,
            index_width: row_width(table, index.columns.iter().copied()),
            ..scan.clone()
        })
    }

    /// An OR of which each term fixes the primary index or a unique one: a probe for each.
    fn by_several(&self, table: &Table, scan: &Path, condition: ScalarId) -> Option<Path> {
        let unique = || table.secondary_indexes.iter().enumerate().filter(|(_, index)| index.unique && !index.hidden);
        if self.query.symbols[condition].op != Op::Or || unique().next().is_none() {
            return None;
        }
        let probe = |term| {
            let one = Finder { conditions: self.query.symbols.conjuncts(term), ..*self };
            let primary = table.primary_index.as_ref().and_then(|index| one.by_primary(scan, index));
            primary.or_else(|| unique().find_map(|(number, index)| one.by_secondary(table, scan, number, index)))
        };
        let probes = self.query.symbols.disjuncts(condition).into_iter().map(probe).collect::<Option<Vec<Path>>>()?;
        let (values, rows) = (probes.iter().map(|path| path.values).sum(), probes.iter().map(|path| path.rows).sum());
        let dearest = probes.into_iter().find(|path| path.read.index.is_some())?;
        Some(Path { amps: Amps::Group, values, rows, single_row: false, ..dearest })
    }

    /// The scan of a single-table join index that has all the rows and columns needed, and its primary index.
    fn copy_scan(&self, table: &Table, number: usize, copy: &TableCopy) -> Option<(Path, Index)> {
        let symbols = self.query.symbols;
        let needed = &self.query.classes[self.scan].needed;
        if !needed.iter().all(|column| symbols.position(column).is_some_and(|(_, at)| copy.columns.contains(&at))) {
            return None;
        }
        let key = Index { columns: copy.primary_index.clone(), ..Index::default() };
        let mut path = self.whole(Some(&key), row_width(table, copy.columns.iter().copied()));
        path.read.join_index = Some(number);
        if let Some((theirs, filter)) = &copy.filter {
            let ours =
                |scalar| symbols.find(theirs, scalar, &|c| symbols.table_column(self.source, theirs.position(c)?.1));
            let implied = |&term: &ScalarId| {
                let by_ranges =
                    || theirs.ranges(term).and_then(|(subject, wide)| Some(self.ranges(ours(subject)?)?.implies(wide)));
                ours(term).is_some_and(|term| self.conditions.contains(&term)) || by_ranges() == Some(true)
            };
            if !theirs.conjuncts(*filter).iter().all(implied) {
                return None;
            }
            let tested: Vec<usize> =
                theirs[*filter].columns.iter().filter_map(|c| Some(theirs.position(c)?.1)).collect();
            path.rows = self.rows_by(&tested).max(1.0);
            path.stored_rows = path.rows;
        }
        Some((path, key))
    }
}

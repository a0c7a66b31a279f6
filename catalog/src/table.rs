//! A table's definition and physical design. Columns are referred to by position.

use std::sync::Arc;

use smol_str::SmolStr;
use spoolcast_algebra::{DataType, Name, ObjectName, ScalarId, Symbols};

use crate::Partitioning;

/// All that CREATE TABLE and later DDL say of a table.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Table {
    pub name: ObjectName,
    pub lifetime: Lifetime,
    /// ON COMMIT PRESERVE ROWS.
    pub preserve_rows: bool,
    /// Whether duplicate rows are allowed; if not, it is a SET table.
    pub multiset: bool,
    pub fallback: bool,
    pub map: Option<Name>,
    /// Options that have no bearing on plans, as written, to be printed again.
    pub options: Vec<SmolStr>,
    pub columns: Vec<TableColumn>,
    /// `None` for a NoPI table.
    pub primary_index: Option<Index>,
    /// Row partitioning.
    pub partitioning: Option<Partitioning>,
    /// Whether each column is stored apart.
    pub column_partitioned: bool,
    /// PRIMARY KEY and UNIQUE constraints are among these, unless one became the primary index.
    pub secondary_indexes: Vec<Index>,
    pub foreign_keys: Vec<ForeignKey>,
    /// Other table constraints, such as CHECK, as written.
    pub constraints: Vec<SmolStr>,
    pub join_indexes: Vec<JoinIndex>,
    /// Its triggers and its error table. Plans leave them out.
    pub attachments: Vec<Attachment>,
    pub text: TableText,
}

/// A table's CREATE TABLE, then each statement that has altered it. They hold much that [`Table`] leaves out. A table
/// that is known only from the dictionary's views has none.
#[derive(Clone, Debug, Default)]
pub struct TableText {
    pub statements: Vec<Written>,
    /// Why these may not be what the real table was made by, as the rest of a sentence about the table.
    pub doubt: Option<String>,
}

/// Two tables of one design are equal, however they were written.
impl PartialEq for TableText {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

/// A statement as its author wrote it.
#[derive(Clone, Debug)]
pub struct Written {
    pub sql: Arc<str>,
    /// The default database when it ran.
    pub database: Option<Name>,
}

/// An object that belongs to a table, and would not pass to a copy of it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Attachment {
    Trigger(Name),
    ErrorTable,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Lifetime {
    #[default]
    Permanent,
    Volatile,
    GlobalTemporary,
}

#[derive(Clone, Debug, PartialEq)]
pub struct TableColumn {
    pub name: Name,
    pub ty: DataType,
    pub nullable: bool,
    /// The DEFAULT's expression, as written.
    pub default: Option<SmolStr>,
    /// Whether the system generates its values (AS IDENTITY).
    pub identity: bool,
    /// The other attributes (FORMAT, TITLE, COMPRESS, GENERATED and so on) as written, to be printed again.
    pub attributes: SmolStr,
}

/// A primary or secondary index. A unique one holds at most one row for each value, NULL counting as a value.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Index {
    pub name: Option<Name>,
    pub columns: Vec<usize>,
    pub unique: bool,
    /// The column of ORDER BY VALUES.
    pub ordered_by: Option<usize>,
    /// Kept up, and still a constraint, but never used to read: for asking what an index is worth.
    pub hidden: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ForeignKey {
    pub columns: Vec<usize>,
    pub parent: ObjectName,
    /// Empty for the parent's primary key.
    pub parent_columns: Vec<Name>,
    /// WITH NO CHECK OPTION: the optimizer trusts it, but nothing enforces it.
    pub soft: bool,
    /// WITH CHECK OPTION: enforced for each request, where a standard one is for each row.
    pub batch: bool,
}

/// A join index or hash index that reads this table.
#[derive(Clone, Debug, PartialEq)]
pub struct JoinIndex {
    pub name: ObjectName,
    /// `None` for a multi-table or aggregate one, which plans do not use.
    pub copy: Option<TableCopy>,
}

/// A single-table join index: some columns of some rows, hashed on other keys.
#[derive(Clone, Debug)]
pub struct TableCopy {
    pub columns: Vec<usize>,
    pub primary_index: Vec<usize>,
    pub has_row_id: bool,
    /// The condition of a sparse one, over symbols whose only source is this table.
    pub filter: Option<(Symbols, ScalarId)>,
}

/// Sparse ones never count as equal, since their conditions are over different symbols.
impl PartialEq for TableCopy {
    fn eq(&self, other: &Self) -> bool {
        let whole = self.filter.is_none() && other.filter.is_none() && self.has_row_id == other.has_row_id;
        whole && self.columns == other.columns && self.primary_index == other.primary_index
    }
}

impl TableColumn {
    /// A nullable column without attributes.
    pub fn new(name: Name, ty: DataType) -> Self {
        Self { name, ty, nullable: true, default: None, identity: false, attributes: SmolStr::default() }
    }
}

impl Table {
    /// The position of the column with this name.
    pub fn position(&self, name: &str) -> Option<usize> {
        self.columns.iter().position(|column| column.name.is(name))
    }

    /// The primary index, if any, then the secondary ones.
    pub fn indexes(&self) -> impl Iterator<Item = &Index> {
        self.primary_index.iter().chain(&self.secondary_indexes)
    }

    /// The sets of columns that unique indexes cover.
    pub fn keys(&self) -> impl Iterator<Item = &[usize]> {
        self.indexes().filter(|index| index.unique).map(|index| &index.columns[..])
    }

    /// Whether no two rows agree on the columns that `has` accepts: they hold a key, or are all those of a SET table.
    pub fn is_unique_on(&self, has: impl Fn(usize) -> bool) -> bool {
        let is_whole_set = !self.multiset && (0..self.columns.len()).all(&has);
        is_whole_set || self.keys().any(|key| key.iter().copied().all(&has))
    }

    /// The type of its ROWID, which holds the partition number where there is one.
    pub fn row_id_type(&self) -> DataType {
        let partitions = self.partitioning.as_ref().map(Partitioning::count);
        DataType::RowId { bytes: partitions.map_or(8, |count| if count <= 65_535 { 10 } else { 16 }) }
    }

    /// The stored bytes of a row of these columns, with its header and its fallback copy. Assumed: varying columns are
    /// half full, and nothing is compressed.
    pub fn row_bytes(&self, columns: impl IntoIterator<Item = usize>) -> f64 {
        let widths = columns.into_iter().map(|at| self.columns[at].ty).map(|ty| match f64::from(ty.max_bytes()) {
            most if ty.is_varying() => 2.0 + most / 2.0,
            all => all,
        });
        (14.0 + widths.sum::<f64>()) * if self.fallback { 2.0 } else { 1.0 }
    }

    /// Why Teradata would refuse this design, if it would.
    pub fn check(&self) -> Result<(), String> {
        let name = |position: usize| &self.columns[position].name;
        let partitioned_on = self.partitioning.iter().flat_map(Partitioning::columns);
        for index in self.indexes() {
            if let Some(&large) = index.columns.iter().find(|&&at| matches!(self.columns[at].ty, DataType::Large(_))) {
                return Err(format!(
                    "column `{}` of `{}` is a large object, which cannot be indexed",
                    name(large),
                    self.name
                ));
            }
            if index.columns.len() > 64 {
                return Err(format!("an index of `{}` is over the limit of 64 columns", self.name));
            }
        }
        if let Some(index) = self.primary_index.as_ref().filter(|index| index.unique)
            && let Some(missing) = partitioned_on.into_iter().find(|column| !index.columns.contains(column))
        {
            return Err(format!(
                "the primary index of `{}` cannot be unique without the partitioning column `{}`",
                self.name,
                name(missing)
            ));
        }
        if self.secondary_indexes.len() > 32 {
            return Err(format!("`{}` is over the limit of 32 secondary indexes", self.name));
        }
        if self.partitioning.as_ref().is_some_and(|by| by.levels.len() > 62 || by.count() > i64::MAX as u64) {
            return Err(format!("`{}` is over the limit of 62 levels or 2^63 - 1 partitions", self.name));
        }
        Ok(())
    }
}

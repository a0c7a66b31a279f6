//! A table's definition and physical design. Columns are referred to by position.

use std::sync::Arc;

use smol_str::SmolStr;
use spoolcast_algebra::{Action, DataType, Name, ObjectName, Output, Query, Rel, TableId, Value};

use crate::checks::Checks;
use crate::partitioning::{MOST_TWO_BYTE_PARTITIONS, Partitioning};

/// Teradata's documented limits on a table's design.
const MOST_INDEX_COLUMNS: usize = 64;
const MOST_SECONDARY_INDEXES: usize = 32;
const MOST_PARTITIONING_LEVELS: usize = 62;
const MOST_PARTITIONS: u64 = i64::MAX as u64;

/// What each stored row has besides its columns: its length, ROWID and flags, and its entry in the block's index.
const ROW_OVERHEAD_BYTES: f64 = 14.0;
/// The offset that says where a varying column starts.
const OFFSET_BYTES: f64 = 2.0;

/// All that CREATE TABLE and later DDL say of a table.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Table {
    /// The name that it is stored under.
    pub name: ObjectName,
    /// How long it and its rows last.
    pub lifetime: Lifetime,
    /// ON COMMIT PRESERVE ROWS.
    pub preserve_rows: bool,
    /// Whether duplicate rows are allowed; if not, it is a SET table.
    pub multiset: bool,
    /// FALLBACK: each row has a second copy on another AMP.
    pub fallback: bool,
    /// The map that places it on AMPs, if its definition names one.
    pub map: Option<Name>,
    /// COLOCATE USING: the tables of a sparse map that have one such name lie on the same AMPs.
    pub colocation: Option<Name>,
    /// What its BLOCKCOMPRESSION option says. The option's text is among the others.
    pub block_compression: BlockCompression,
    /// Its other options as written, to be printed again.
    pub options: Vec<SmolStr>,
    /// In the order of their definition.
    pub columns: Vec<TableColumn>,
    /// `None` for a NoPI table.
    pub primary_index: Option<Index>,
    /// Row partitioning.
    pub partitioning: Option<Partitioning>,
    /// Whether each column is stored apart.
    pub column_partitioned: bool,
    /// PRIMARY KEY and UNIQUE constraints are among these, unless one became the primary index.
    pub secondary_indexes: Vec<Index>,
    /// Its references to parents.
    pub foreign_keys: Vec<ForeignKey>,
    /// Other table constraints, such as CHECK, as written.
    pub constraints: Vec<SmolStr>,
    /// What those say of its rows.
    pub checks: Checks,
    /// What is taken to hold of its rows, though no DDL can say it.
    pub sequences: Vec<Sequence>,
    /// Those that read it.
    pub join_indexes: Vec<JoinIndex>,
    /// Set if it holds the rows of a join index.
    pub defined_as: Option<JoinIndex>,
    /// Its triggers and its error table. Plans leave them out.
    pub attachments: Vec<Attachment>,
    /// The statements that made it.
    pub text: TableText,
}

/// A column that has every day or number from its least to its greatest, among the rows that agree on some others.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Sequence {
    /// The positions of those others.
    pub partition: Vec<usize>,
    /// Its own.
    pub position: usize,
}

/// A table's CREATE TABLE, then each statement that has altered it. They hold much that [`Table`] leaves out. A table
/// that is known only from the dictionary's views has none.
#[derive(Clone, Debug, Default)]
pub struct TableText {
    /// In the order in which they ran.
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
    /// Its text.
    pub sql: Arc<str>,
    /// The default database when it ran.
    pub database: Option<Name>,
}

/// An object that belongs to a table, and would not pass to a copy of it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Attachment {
    /// A trigger that fires when the table changes.
    Trigger(Name),
    /// The table that logs the rows which fail to load.
    ErrorTable,
}

/// Whether a table's data blocks are compressed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum BlockCompression {
    /// DEFAULT, MANUAL or AUTOTEMP: as the setting `storage.compress_blocks` says.
    #[default]
    Default,
    /// ALWAYS.
    Always,
    /// NEVER.
    Never,
}

/// How long a table and its rows last.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Lifetime {
    /// Until it is dropped.
    #[default]
    Permanent,
    /// Until its session ends.
    Volatile,
    /// The definition stays, and each session has rows of its own.
    GlobalTemporary,
}

/// One column of a table's definition.
#[derive(Clone, Debug, PartialEq)]
pub struct TableColumn {
    /// As the definition spells it.
    pub name: Name,
    /// With the character set and case that it has by default, where the definition gives none.
    pub ty: DataType,
    /// Whether it lacks NOT NULL.
    pub nullable: bool,
    /// The DEFAULT's expression, as written.
    pub default: Option<SmolStr>,
    /// Whether the system generates its values (AS IDENTITY).
    pub identity: bool,
    /// COMPRESS: the values that a row holds as a few bits. NULL is among them unless there are none.
    pub compressed: Vec<Value>,
    /// The other attributes (FORMAT, TITLE, COMPRESS, GENERATED and so on) as written, to be printed again.
    pub attributes: SmolStr,
}

/// A primary or secondary index. A unique one holds at most one row for each value, NULL counting as a value.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Index {
    /// The name of the index or constraint, if it has one.
    pub name: Option<Name>,
    /// The positions of the columns that are hashed.
    pub columns: Vec<usize>,
    /// UNIQUE.
    pub unique: bool,
    /// The column of ORDER BY VALUES.
    pub ordered_by: Option<usize>,
    /// Kept up, and still a constraint, but never used to read: for asking what an index is worth.
    pub hidden: bool,
}

/// A REFERENCES constraint.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ForeignKey {
    /// The positions of the child's columns.
    pub columns: Vec<usize>,
    /// As the constraint spells it. The parent may not be defined.
    pub parent: ObjectName,
    /// Empty for the parent's primary key.
    pub parent_columns: Vec<Name>,
    /// WITH NO CHECK OPTION: the optimizer trusts it, but nothing enforces it.
    pub soft: bool,
    /// WITH CHECK OPTION: enforced for each request, where a standard one is for each row.
    pub batch: bool,
}

/// A join index or hash index: the stored rows of a query, which Teradata keeps up to date.
#[derive(Clone, Debug)]
pub struct JoinIndex {
    /// The name that it was created with.
    pub name: ObjectName,
    /// Its rows, design and statistics are those of this table, which no query can name.
    pub table: TableId,
    /// The query. Its outputs are that table's columns, in order.
    pub definition: Arc<Query>,
    /// Whether the query is of a form that plans can use and keep up.
    pub is_modelled: bool,
    /// The statement that made it, to be bound again if its tables change.
    pub written: Written,
}

impl PartialEq for JoinIndex {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name && self.table == other.table && self.written.sql == other.written.sql
    }
}

impl JoinIndex {
    /// The tables that it reads, some perhaps twice.
    pub fn base_tables(&self) -> impl Iterator<Item = TableId> {
        self.definition.symbols.sources().iter().map(|source| source.table)
    }

    /// The definition's column for each of its own.
    pub fn outputs(&self) -> &[Output] {
        let Action::Select { outputs, .. } = &self.definition.action else { unreachable!("a join index is a SELECT") };
        outputs
    }

    /// Whether it has a table on the padded side of an outer join.
    pub fn pads(&self, table: TableId) -> bool {
        let Query { rels, symbols, .. } = &*self.definition;
        let mut padded = rels.0.iter().flat_map(Rel::padded_inputs);
        padded.any(|&input| matches!(rels[input], Rel::Scan(source) if symbols[source].table == table))
    }

    /// Whether it has one row for each row of one table.
    pub fn is_whole_copy(&self) -> bool {
        let rels = &self.definition.rels.0;
        rels.iter().all(|rel| matches!(rel, Rel::Scan(_) | Rel::Project { .. }))
    }
}

impl ForeignKey {
    /// The positions of the parent's columns that it refers to, if they are known.
    pub fn referenced(&self, parent: &Table) -> Option<Vec<usize>> {
        if self.parent_columns.is_empty() {
            // The primary key is known only where the parent has no other key.
            return (parent.keys().count() == 1).then(|| parent.keys().flatten().copied().collect());
        }
        self.parent_columns.iter().map(|name| parent.position(name.as_str())).collect()
    }
}

impl TableColumn {
    /// A nullable column without attributes.
    pub fn new(name: Name, ty: DataType) -> Self {
        Self {
            name,
            ty,
            nullable: true,
            default: None,
            identity: false,
            compressed: Vec::new(),
            attributes: SmolStr::default(),
        }
    }
}

impl Table {
    /// Stops plans from relying on the CHECK constraints that it has so far.
    pub fn doubt_checks(&mut self) {
        self.checks = Checks { condition: None, in_doubt: self.constraints.len() };
    }

    /// Whether the bounds of its partitions follow from the day on which it was created.
    pub fn is_partitioned_by_current_date(&self) -> bool {
        self.partitioning.as_ref().is_some_and(|partitioning| partitioning.symbols.has_current_date())
    }

    /// The position of the column with this name.
    pub fn position(&self, name: &str) -> Option<usize> {
        self.columns.iter().position(|column| column.name.is(name))
    }

    /// The primary index, if any, then the secondary ones.
    pub fn indexes(&self) -> impl Iterator<Item = &Index> {
        self.primary_index.iter().chain(&self.secondary_indexes)
    }

    /// The positions of the columns that decide where a row lies: those of the primary index and of the partitioning.
    pub fn placing_columns(&self) -> Vec<usize> {
        let hashed = self.primary_index.iter().flat_map(|index| index.columns.iter().copied());
        hashed.chain(self.partitioning.iter().flat_map(Partitioning::columns)).collect()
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
        let bytes = match self.partitioning.as_ref().map(Partitioning::count) {
            None => 8,
            Some(..=MOST_TWO_BYTE_PARTITIONS) => 8 + 2,
            Some(_) => 8 + 8,
        };
        DataType::RowId { bytes }
    }

    /// The stored bytes of a row of these columns, with its header and its fallback copy. Assumed: varying columns are
    /// half full, and nothing is compressed.
    pub fn row_bytes(&self, columns: impl IntoIterator<Item = usize>) -> f64 {
        let stored_bytes = |position: usize| {
            let ty = self.columns[position].ty;
            let most = f64::from(ty.max_bytes());
            if ty.is_varying() { OFFSET_BYTES + most / 2.0 } else { most }
        };
        let copies = if self.fallback { 2.0 } else { 1.0 };
        (ROW_OVERHEAD_BYTES + columns.into_iter().map(stored_bytes).sum::<f64>()) * copies
    }

    /// Why Teradata would refuse this design, if it would.
    pub fn check(&self) -> Result<(), String> {
        let table = &self.name;
        for index in self.indexes() {
            self.check_index(index)?;
        }
        self.check_unique_primary_index()?;
        if self.secondary_indexes.len() > MOST_SECONDARY_INDEXES {
            return Err(format!("`{table}` is over the limit of {MOST_SECONDARY_INDEXES} secondary indexes"));
        }
        if let Some(partitioning) = &self.partitioning
            && (partitioning.levels.len() > MOST_PARTITIONING_LEVELS || partitioning.count() > MOST_PARTITIONS)
        {
            return Err(format!(
                "`{table}` is over the limit of {MOST_PARTITIONING_LEVELS} levels or 2^63 - 1 partitions"
            ));
        }
        Ok(())
    }

    fn check_index(&self, index: &Index) -> Result<(), String> {
        let table = &self.name;
        for &position in &index.columns {
            if let TableColumn { name, ty: DataType::Large(_), .. } = &self.columns[position] {
                return Err(format!("column `{name}` of `{table}` is a large object, which cannot be indexed"));
            }
        }
        if index.columns.len() > MOST_INDEX_COLUMNS {
            return Err(format!("an index of `{table}` is over the limit of {MOST_INDEX_COLUMNS} columns"));
        }
        Ok(())
    }

    /// Teradata looks for a duplicate in one partition only, so the key must decide the partition.
    fn check_unique_primary_index(&self) -> Result<(), String> {
        let (Some(index), Some(partitioning)) = (&self.primary_index, &self.partitioning) else { return Ok(()) };
        if index.unique
            && let Some(missing) = partitioning.columns().into_iter().find(|at| !index.columns.contains(at))
        {
            return Err(format!(
                "the primary index of `{}` cannot be unique without the partitioning column `{}`",
                self.name, self.columns[missing].name
            ));
        }
        Ok(())
    }
}

//! One SELECT in the making, and how it becomes a derived table.

use rustc_hash::FxHashSet;
use spoolcast_algebra::{
    Binding, ColumnId, ColumnSet, DataType, Id, JoinKind, Name, NamedBlock, Output, ScalarId, SortKey, Top,
};

use super::layout::nested;
use super::lowering::template;
use super::{Dialect, SqlPrinter, cannot};
use crate::error::Result;
use crate::language::functions::FILLERS;
use crate::text::names::name;

/// The last clause that a block has. An operator whose clause comes earlier needs a new block.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum SelectStage {
    #[default]
    From,
    Grouped,
    Windowed,
    Qualified,
    /// It has TOP or SAMPLE, or computes something that must not be written twice.
    Closed,
}

/// The clauses of a SELECT, as text. Its select list is given last, by whatever reads it.
#[derive(Default)]
pub(super) struct SelectBlock<'q> {
    pub stage: SelectStage,
    /// The columns that it can give.
    pub columns: ColumnSet,
    pub tables: Vec<FromEntry>,
    pub terms: Vec<Conjunct>,
    pub group: Option<GroupBy>,
    pub having: Vec<String>,
    pub qualify: Vec<String>,
    pub top: Option<&'q Top>,
    pub sample: String,
    /// Whether a condition draws a random number, and so must see these rows and not those of a larger join.
    pub is_random: bool,
}

/// An entry of FROM.
pub(super) struct FromEntry {
    pub text: String,
    /// The aliases that it brings into sight: several, if it is a join in parentheses.
    pub labels: Vec<Name>,
    pub columns: ColumnSet,
    /// An outer join has a condition of its own.
    pub outer: Option<(JoinKind, String)>,
}

/// A term of WHERE, or of the ON of an inner join.
pub(super) struct Conjunct {
    pub text: String,
    /// The columns that it reads, if it may stand in an ON clause.
    pub reads: Option<ColumnSet>,
}

pub(super) struct GroupBy {
    /// What follows GROUP BY; empty for an aggregate of all rows.
    pub text: String,
    /// The keys, if it only removes duplicates.
    pub distinct: Option<Vec<ScalarId>>,
    /// Whether it stands for several of the user's derived tables. It is then one too, so that what the user computes of
    /// its aggregates need not repeat them.
    pub is_fused: bool,
}

/// How much of an expression's type the reader of the SQL has to arrive at.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum ValueUsage {
    /// All of it: the column of a result, a derived table or the first SELECT of a union.
    Result,
    /// Enough to compute the same value.
    Operand,
    /// Enough for a later SELECT of a set operation: text where the first has text, and no bare NULL.
    Branch,
    /// None: the value is compared, or is converted as by INSERT.
    Converted,
}

/// An entry of a select list.
#[derive(Clone)]
pub(super) struct ListEntry<'q> {
    pub scalar: ScalarId,
    pub name: Name,
    pub usage: ValueUsage,
    /// For its FORMAT and TITLE.
    pub output: Option<&'q Output>,
}

impl SelectBlock<'_> {
    /// The columns of its own tables, as opposed to those of enclosing blocks.
    pub fn table_columns(&self) -> ColumnSet {
        self.tables.iter().fold(ColumnSet::new(), |all, table| &all | &table.columns)
    }

    fn aggregates_all_rows(&self) -> bool {
        self.group.as_ref().is_some_and(|group| group.text.is_empty())
    }
}

/// Hands out names that differ from each other.
#[derive(Default)]
pub(super) struct UniqueNames(FxHashSet<Name>);

impl UniqueNames {
    /// The wanted name, or `otherwise` for an empty one, with a number if that is taken.
    pub fn fresh(&mut self, wanted: &Name, otherwise: &str) -> Name {
        let stem = if wanted.as_str().is_empty() { otherwise } else { wanted.as_str() };
        let numbered = (self.0.len().max(1) + 1..).map(|number| Name::new(format!("{stem}_{number}")));
        let mut candidates = [Name::new(stem)].into_iter().chain(numbered);
        candidates.find(|candidate| self.0.insert(candidate.clone())).unwrap_or_default()
    }
}

impl<'q> SqlPrinter<'q> {
    pub(super) fn entry(&self, column: ColumnId, name: Name, usage: ValueUsage) -> ListEntry<'q> {
        ListEntry { scalar: self.symbols.read(column), name, usage, output: None }
    }

    /// An alias that no table in sight has.
    pub(super) fn label(&mut self, wanted: &Name) -> Name {
        let numbered = (2..).map(|number| Name::new(format!("{wanted}_{number}")));
        let label = [wanted.clone()].into_iter().chain(numbered).find(|label| !self.labels.contains(label));
        self.labels.push_mut(label.unwrap_or_default()).clone()
    }

    /// A block that reads one table, view or query, whose columns have these names.
    pub(super) fn table(
        &mut self,
        text: &str,
        own_name: Option<&Name>,
        alias: &Name,
        columns: impl IntoIterator<Item = (ColumnId, Name)>,
    ) -> SelectBlock<'q> {
        let label = self.label(alias);
        let qualifier = name(&label);
        let mut own_columns = ColumnSet::new();
        for (column, column_name) in columns {
            // A view may give one column under two names.
            if !own_columns.insert(column) {
                continue;
            }
            let is_row_id = matches!(self.symbols[column].ty, DataType::RowId { .. }) && own_name.is_some();
            let row_id = if self.dialect == Dialect::Postgres { "ctid" } else { "ROWID" };
            let spelling = if is_row_id { row_id.to_owned() } else { name(&column_name) };
            self.texts.insert(column, format!("{qualifier}.{spelling}"));
        }
        // Whatever these columns were inside the table, outside it they are plain.
        for special in [&mut self.computed, &mut self.subqueries, &mut self.aggregates] {
            *special = &*special - &own_columns;
        }
        let text = if own_name == Some(&label) { text.to_owned() } else { format!("{text} AS {qualifier}") };
        let tables = vec![FromEntry { text, labels: vec![label], columns: own_columns.clone(), outer: None }];
        SelectBlock { columns: own_columns, tables, ..SelectBlock::default() }
    }

    /// The user's block that a derived table with these columns stands for. Rules add columns to a block, and blocks
    /// pass on the columns of those inside them, so this is the one that has most, and the innermost that cannot merge.
    fn block_of(&self, columns: &ColumnSet) -> Option<usize> {
        let mut candidates = Vec::new();
        for (index, block) in self.unclaimed.iter().enumerate() {
            let own: ColumnSet = block.columns.iter().map(|&(_, column)| column).collect();
            let missing = (columns - &own).len();
            if own.intersects(columns) && (missing == 0 || !block.merges) {
                candidates.push((block.merges, missing, index));
            }
        }
        candidates.into_iter().min().map(|(.., index)| index)
    }

    /// The entries by which a derived table gives these columns.
    pub(super) fn derived_table_entries(&self, columns: &ColumnSet) -> Result<Vec<ListEntry<'q>>> {
        let mut names = UniqueNames::default();
        let own = self.block_of(columns).map_or(&[][..], |at| &self.unclaimed[at].columns);
        let wanted = |column| {
            let named = own.iter().find(|(name, of)| *of == column && !name.as_str().is_empty());
            named.map_or(&self.symbols[column].name, |(name, _)| name)
        };
        let entry = |column: ColumnId| match self.symbols[column].ty {
            DataType::Boolean => Err(cannot("a condition as a column")),
            DataType::RowId { .. } if !self.is_portable() => Err(cannot("a ROWID that leaves its query block")),
            DataType::RowId { .. } => Ok(self.entry(column, names.fresh(&"row_id".into(), ""), ValueUsage::Result)),
            _ => Ok(self.entry(column, names.fresh(wanted(column), "field"), ValueUsage::Result)),
        };
        columns.iter().map(entry).collect()
    }

    /// A block that reads a query as a derived table, whose `entries` give `columns`.
    pub(super) fn derived(&mut self, query: &str, columns: &ColumnSet, entries: &[ListEntry]) -> SelectBlock<'q> {
        let alias = match self.block_of(columns) {
            Some(at) => self.unclaimed.remove(at).name.clone(),
            None => {
                self.derived_tables += 1;
                Name::new(format!("dt{}", self.derived_tables))
            }
        };
        self.table(&nested(query), None, &alias, columns.iter().zip(entries.iter().map(|entry| entry.name.clone())))
    }

    /// Makes a block a derived table with the needed columns.
    pub(super) fn wrap(&mut self, block: SelectBlock<'q>, needed: &ColumnSet) -> Result<SelectBlock<'q>> {
        let columns = needed & &block.columns;
        let mut entries = self.derived_table_entries(&columns)?;
        if entries.is_empty() || (block.aggregates_all_rows() && !self.shows_aggregate(&entries)) {
            let mut names = UniqueNames(entries.iter().map(|entry| entry.name.clone()).collect());
            entries.push(ListEntry { name: names.fresh(&"filler".into(), ""), ..self.filler(&block) });
        }
        let query = self.render(&block, &entries, &[])?;
        self.release_labels(&block);
        Ok(self.derived(&query, &columns, &entries))
    }

    /// Wraps a block that is past a stage.
    pub(super) fn wrap_if_past(
        &mut self,
        stage: SelectStage,
        block: SelectBlock<'q>,
        needed: &ColumnSet,
    ) -> Result<SelectBlock<'q>> {
        if block.stage > stage { self.wrap(block, needed) } else { Ok(block) }
    }

    /// Whether the names of some calls are those of columns in more than one of the user's blocks that are gone.
    pub(super) fn fuses_blocks(&self, calls: &[Binding]) -> bool {
        let has_call = |block: &&&NamedBlock| {
            let is_call = |name: &Name| calls.iter().any(|call| self.symbols[call.column].name == *name);
            !block.merges && block.columns.iter().any(|(name, _)| !name.as_str().is_empty() && is_call(name))
        };
        self.unclaimed.iter().filter(has_call).count() > 1
    }

    /// Wraps a block whose grouping [is fused](GroupBy::is_fused).
    pub(super) fn wrap_if_fused(&mut self, block: SelectBlock<'q>, needed: &ColumnSet) -> Result<SelectBlock<'q>> {
        let is_fused = block.stage == SelectStage::Grouped && block.group.as_ref().is_some_and(|group| group.is_fused);
        if is_fused { self.wrap(block, needed) } else { Ok(block) }
    }

    /// A select list cannot be empty, and without GROUP BY only an aggregate in it makes one row of many.
    pub(super) fn filler(&mut self, block: &SelectBlock) -> ListEntry<'q> {
        let [plain, aggregated] = FILLERS;
        let text = if block.aggregates_all_rows() { aggregated } else { plain };
        let scalar = template(&mut self.symbols, text, &[], DataType::Integer);
        ListEntry { scalar, name: Name::default(), usage: ValueUsage::Converted, output: None }
    }

    fn shows_aggregate(&mut self, entries: &[ListEntry]) -> bool {
        entries.iter().any(|entry| {
            let scalar = self.inline(entry.scalar);
            self.symbols[scalar].columns.intersects(&self.aggregates)
        })
    }

    /// Wraps a block that would lose its aggregation under this select list.
    pub(super) fn keep_aggregated(
        &mut self,
        block: SelectBlock<'q>,
        entries: &[ListEntry],
        needed: &ColumnSet,
    ) -> Result<SelectBlock<'q>> {
        if block.aggregates_all_rows() && !self.shows_aggregate(entries) { self.wrap(block, needed) } else { Ok(block) }
    }

    /// Frees the aliases of a finished block.
    pub(super) fn release_labels(&mut self, block: &SelectBlock) {
        self.labels.retain(|label| !block.tables.iter().any(|table| table.labels.contains(label)));
    }

    /// The columns that a select list reads.
    pub(super) fn reads(&self, entries: &[ListEntry]) -> ColumnSet {
        entries.iter().flat_map(|entry| self.symbols[entry.scalar].columns.iter()).collect()
    }

    /// A whole query: a set operation if the operators allow, and otherwise one SELECT.
    #[recursive::recursive]
    pub(super) fn select(&mut self, id: Id, entries: &[ListEntry<'q>], order: &[SortKey]) -> Result<String> {
        if let Some(text) = self.set_operation(id, entries, order)? {
            return Ok(text);
        }
        let mut needed = self.reads(entries);
        needed.extend(order.iter().map(|key| key.column));
        let mut block = self.block(id, &needed)?;
        if id == self.query.root {
            block = self.wrap_if_fused(block, &needed)?;
        }
        if block.top.is_some_and(|top| !top.order.starts_with(order)) {
            block = self.wrap(block, &needed)?;
        }
        let block = self.keep_aggregated(block, entries, &needed)?;
        let text = self.render(&block, entries, order)?;
        self.release_labels(&block);
        Ok(text)
    }
}

//! One SELECT in the making, and its text.

use itertools::Itertools;
use rustc_hash::FxHashSet;
use spoolcast_algebra::{
    ColumnId, ColumnSet, DataType, Id, JoinKind, Name, Output, ScalarId, Size, SortKey, Top, Value,
};

use super::layout::{conjunction, list, nested};
use super::{Printer, cannot};
use crate::error::Result;
use crate::text::names::name;

/// The last clause that a block has. An operator whose clause comes earlier needs a new block.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Stage {
    #[default]
    From,
    Grouped,
    Windowed,
    Qualified,
    /// It has TOP or SAMPLE, or computes something that must not be written twice.
    Closed,
}

#[derive(Default)]
pub(super) struct Block<'q> {
    pub stage: Stage,
    /// The columns that it can give.
    pub columns: ColumnSet,
    pub tables: Vec<Table>,
    /// The conjuncts of WHERE and of inner joins.
    pub terms: Vec<Term>,
    pub group: Option<Group>,
    pub having: Vec<String>,
    pub qualify: Vec<String>,
    pub top: Option<&'q Top>,
    pub sample: String,
    /// Whether a condition draws a random number, and so must see these rows and not those of a larger join.
    pub draws: bool,
}

/// An entry of FROM.
pub(super) struct Table {
    pub text: String,
    pub labels: Vec<Name>,
    pub columns: ColumnSet,
    /// An outer join has a condition of its own.
    pub outer: Option<(JoinKind, String)>,
}

pub(super) struct Term {
    pub text: String,
    /// The columns that it reads, if it may stand in an ON clause.
    pub reads: Option<ColumnSet>,
}

pub(super) struct Group {
    /// What follows GROUP BY; empty for an aggregate of all rows.
    pub text: String,
    /// The keys, if it only removes duplicates.
    pub distinct: Option<Vec<ScalarId>>,
}

/// How much of an expression's type the reader of the SQL has to arrive at.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Place {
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
pub(super) struct Entry<'q> {
    pub scalar: ScalarId,
    pub name: Name,
    pub place: Place,
    /// For its FORMAT and TITLE.
    pub output: Option<&'q Output>,
}

impl Block<'_> {
    /// The columns of its own tables, as opposed to those of enclosing blocks.
    pub fn stored(&self) -> ColumnSet {
        self.tables.iter().fold(ColumnSet::new(), |all, table| &all | &table.columns)
    }

    fn aggregates_all_rows(&self) -> bool {
        self.group.as_ref().is_some_and(|group| group.text.is_empty())
    }
}

/// Hands out names that differ from each other.
#[derive(Default)]
pub(super) struct Names(FxHashSet<Name>);

impl Names {
    pub fn fresh(&mut self, wanted: &Name, otherwise: &str) -> Name {
        let stem = if wanted.as_str().is_empty() { otherwise } else { wanted.as_str() };
        let numbered = (self.0.len().max(1) + 1..).map(|number| Name::new(format!("{stem}_{number}")));
        let mut candidates = [Name::new(stem)].into_iter().chain(numbered);
        candidates.find(|candidate| self.0.insert(candidate.clone())).unwrap_or_default()
    }
}

impl<'q> Printer<'q> {
    pub(super) fn entry(&self, column: ColumnId, name: Name, place: Place) -> Entry<'q> {
        Entry { scalar: self.symbols.read(column), name, place, output: None }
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
    ) -> Block<'q> {
        let label = self.label(alias);
        let qualifier = name(&label);
        let mut set = ColumnSet::new();
        for (column, column_name) in columns.into_iter().filter(|&(column, _)| set.insert(column)) {
            let is_row_id = matches!(self.symbols[column].ty, DataType::RowId { .. }) && own_name.is_some();
            self.texts
                .insert(column, format!("{qualifier}.{}", if is_row_id { "ROWID".into() } else { name(&column_name) }));
        }
        for special in [&mut self.computed, &mut self.subqueries, &mut self.aggregates] {
            *special = &*special - &set;
        }
        let text = if own_name == Some(&label) { text.to_owned() } else { format!("{text} AS {qualifier}") };
        let tables = vec![Table { text, labels: vec![label], columns: set.clone(), outer: None }];
        Block { columns: set, tables, ..Block::default() }
    }

    /// The user's block that a derived table with these columns stands for. Rules add columns to a block, and blocks
    /// pass on the columns of those inside them, so this is the one that has most, and the innermost that cannot merge.
    fn block_of(&self, columns: &ColumnSet) -> Option<usize> {
        let fits = self.unclaimed.iter().enumerate().filter_map(|(at, block)| {
            let own: ColumnSet = block.columns.iter().map(|&(_, column)| column).collect();
            let missing = (columns - &own).len();
            (own.intersects(columns) && (missing == 0 || !block.merges)).then_some((block.merges, missing, at))
        });
        fits.min().map(|(.., at)| at)
    }

    /// The entries by which a derived table gives these columns.
    pub(super) fn exports(&self, columns: &ColumnSet) -> Result<Vec<Entry<'q>>> {
        let mut names = Names::default();
        let own = self.block_of(columns).map_or(&[][..], |at| &self.unclaimed[at].columns);
        let wanted = |column| {
            let named = own.iter().find(|(name, of)| *of == column && !name.as_str().is_empty());
            named.map_or(&self.symbols[column].name, |(name, _)| name)
        };
        let entry = |column: ColumnId| match self.symbols[column].ty {
            DataType::Boolean => Err(cannot("a condition as a column")),
            DataType::RowId { .. } if !self.is_portable() => Err(cannot("a ROWID that leaves its query block")),
            DataType::RowId { .. } => Ok(self.entry(column, names.fresh(&"row_id".into(), ""), Place::Result)),
            _ => Ok(self.entry(column, names.fresh(wanted(column), "field"), Place::Result)),
        };
        columns.iter().map(entry).collect()
    }

    pub(super) fn derived(&mut self, query: &str, columns: &ColumnSet, entries: &[Entry]) -> Block<'q> {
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
    pub(super) fn wrap(&mut self, block: Block<'q>, needed: &ColumnSet) -> Result<Block<'q>> {
        let columns = needed & &block.columns;
        let mut entries = self.exports(&columns)?;
        if entries.is_empty() || (block.aggregates_all_rows() && !self.shows_aggregate(&entries)) {
            let mut names = Names(entries.iter().map(|entry| entry.name.clone()).collect());
            entries.push(Entry { name: names.fresh(&"filler".into(), ""), ..self.filler(&block) });
        }
        let query = self.render(&block, &entries, &[])?;
        self.release(&block);
        Ok(self.derived(&query, &columns, &entries))
    }

    /// Wraps a block that is past a stage.
    pub(super) fn at_most(&mut self, stage: Stage, block: Block<'q>, needed: &ColumnSet) -> Result<Block<'q>> {
        if block.stage > stage { self.wrap(block, needed) } else { Ok(block) }
    }

    /// A select list cannot be empty, and without GROUP BY only an aggregate in it makes one row of many.
    pub(super) fn filler(&mut self, block: &Block) -> Entry<'q> {
        let text = if block.aggregates_all_rows() { "MAX(1)" } else { "1" };
        let scalar = self.template(text, &[], DataType::Integer);
        Entry { scalar, name: Name::default(), place: Place::Converted, output: None }
    }

    fn shows_aggregate(&mut self, entries: &[Entry]) -> bool {
        entries.iter().any(|entry| {
            let scalar = self.inline(entry.scalar);
            self.symbols[scalar].columns.intersects(&self.aggregates)
        })
    }

    /// Wraps a block that would lose its aggregation under this select list.
    pub(super) fn keep_aggregated(
        &mut self,
        block: Block<'q>,
        entries: &[Entry],
        needed: &ColumnSet,
    ) -> Result<Block<'q>> {
        if block.aggregates_all_rows() && !self.shows_aggregate(entries) { self.wrap(block, needed) } else { Ok(block) }
    }

    /// Frees the aliases of a finished block.
    pub(super) fn release(&mut self, block: &Block) {
        self.labels.retain(|label| !block.tables.iter().any(|table| table.labels.contains(label)));
    }

    pub(super) fn reads(&self, entries: &[Entry]) -> ColumnSet {
        entries.iter().flat_map(|entry| self.symbols[entry.scalar].columns.iter()).collect()
    }

    /// A whole query: a set operation if the operators allow, and otherwise one SELECT.
    #[recursive::recursive]
    pub(super) fn select(&mut self, id: Id, entries: &[Entry<'q>], order: &[SortKey]) -> Result<String> {
        if let Some(text) = self.set_operation(id, entries, order)? {
            return Ok(text);
        }
        let mut needed = self.reads(entries);
        needed.extend(order.iter().map(|key| key.column));
        let mut block = self.block(id, &needed)?;
        if block.top.is_some_and(|top| !top.order.starts_with(order)) {
            block = self.wrap(block, &needed)?;
        }
        let block = self.keep_aggregated(block, entries, &needed)?;
        let text = self.render(&block, entries, order)?;
        self.release(&block);
        Ok(text)
    }

    pub(super) fn sort_key(&self, text: String, key: &SortKey) -> String {
        let nulls = match (self.is_portable() || key.nulls_first == key.descending, key.nulls_first) {
            (false, _) => "",
            (true, true) => " NULLS FIRST",
            (true, false) => " NULLS LAST",
        };
        format!("{text}{}{nulls}", if key.descending { " DESC" } else { "" })
    }

    fn entry_text(&mut self, entry: &Entry) -> Result<String> {
        let mut text = self.text(entry.scalar, entry.place)?;
        let alias = name(&entry.name);
        let inlined = self.inline(entry.scalar);
        let is_column = self.symbols.column(inlined).is_some() && !text.ends_with(')');
        let is_named = entry.name.as_str().is_empty()
            || (is_column && text.strip_suffix(&alias).is_some_and(|it| it.ends_with('.')));
        if let Some(output) =
            entry.output.filter(|it| !self.is_portable() && (it.format.is_some() || it.title.is_some()))
        {
            let phrases = [("FORMAT", &output.format), ("TITLE", &output.title)];
            let mut phrases =
                phrases.iter().filter_map(|(word, it)| Some(format!("{word} {}", Value::text(it.as_ref()?))));
            text = if is_column {
                format!("{text} ({})", phrases.join(", "))
            } else {
                format!("({text}) ({})", phrases.join(", "))
            };
        }
        Ok(if is_named { text } else { format!("{text} AS {alias}") })
    }

    pub(super) fn render(&mut self, block: &Block, entries: &[Entry], order: &[SortKey]) -> Result<String> {
        let selected = entries.iter().map(|entry| self.inline(entry.scalar)).collect_vec();
        let mut sorted = Vec::new();
        for key in block.top.map_or(order, |top| &top.order) {
            let scalar = self.inline(self.symbols.read(key.column));
            let is_stored = self
                .symbols
                .column(scalar)
                .is_some_and(|it| block.tables.iter().any(|table| table.columns.contains(it)));
            let text = match selected.iter().position(|&it| it == scalar) {
                // An alias could be taken for a column of that name.
                Some(at) if !is_stored => (at + 1).to_string(),
                _ if self.symbols.value(scalar).is_some() => continue,
                _ => self.text(scalar, Place::Operand)?,
            };
            sorted.push(self.sort_key(text, key));
        }
        let keys = block.group.as_ref().and_then(|group| group.distinct.as_ref());
        let distinct = keys.is_some_and(|keys| {
            let lists_keys =
                keys.iter().all(|key| selected.contains(key)) && selected.iter().all(|it| keys.contains(it));
            let sorts_selected =
                order.iter().all(|key| entries.iter().any(|it| it.scalar == self.symbols.read(key.column)));
            lists_keys && sorts_selected && block.stage == Stage::Grouped && block.having.is_empty()
        });
        let (top, limit) = self.limit(block.top, !sorted.is_empty())?;
        let items: Vec<String> = entries.iter().map(|entry| self.entry_text(entry)).try_collect()?;
        let (from, filter) = super::join::from_clause(&block.tables, &block.terms);
        let group = block.group.as_ref().filter(|_| !distinct).map_or("", |group| &group.text);
        let all = |terms: &[String]| if terms.is_empty() { String::new() } else { conjunction(terms, "  ") };
        let clauses = [
            ("FROM", &from[..]),
            ("WHERE", &all(&filter)),
            ("GROUP BY", group),
            ("HAVING", &all(&block.having)),
            ("QUALIFY", &all(&block.qualify)),
            ("SAMPLE", &block.sample),
            ("ORDER BY", &list(&sorted)),
            ("LIMIT", &limit),
        ];
        let mut text = format!("SELECT {}{top}{}", if distinct { "DISTINCT " } else { "" }, list(&items));
        for (keyword, clause) in clauses.iter().filter(|(_, clause)| !clause.is_empty()) {
            text.extend(["\n", keyword, " ", clause]);
        }
        Ok(text)
    }

    /// What follows SELECT, and what follows LIMIT.
    fn limit(&self, top: Option<&Top>, is_sorted: bool) -> Result<(String, String)> {
        let Some(top) = top else { return Ok(Default::default()) };
        if top.with_ties && !is_sorted && !top.order.is_empty() {
            return Err(cannot("TOP WITH TIES on a constant"));
        }
        let ties = if top.with_ties { "WITH TIES " } else { "" };
        match (top.size, self.is_portable()) {
            (Size::Rows(rows), true) if !top.with_ties => Ok((String::new(), rows.to_string())),
            (_, true) => Err(cannot("TOP with PERCENT or TIES in portable SQL")),
            (Size::Rows(rows), _) => Ok((format!("TOP {rows} {ties}"), String::new())),
            (Size::Fraction(share), _) => {
                let percent = share.checked_mul(100.into()).unwrap_or(share).trimmed();
                Ok((format!("TOP {percent} PERCENT {ties}"), String::new()))
            }
        }
    }
}

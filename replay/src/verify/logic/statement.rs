//! A whole statement as blocks.

use std::collections::BTreeSet;

use itertools::Itertools;
use spoolcast_algebra::{Action, Assignment, ColumnId, DataType, Id, Matched, Query, Rel, Size, SortKey, TableId};
use spoolcast_catalog::{Catalog, TransactionMode};

use crate::oracle::action::action_order;
use crate::verify::laws::Law;
use crate::verify::logic::block::Block;
use crate::verify::logic::term::{Head, Term, Terms};
use crate::verify::logic::{Branch, Columns, Translator};

/// Two statements are equivalent if they use, limit and sort their rows in one way, and their blocks have the same rows.
pub struct Statement {
    pub purpose: Purpose,
    /// Of the values that the purpose needs.
    types: Vec<DataType>,
    /// The size of its last TOP, and whether that is WITH TIES.
    pub top: Option<(Size, bool)>,
    /// The keys of its ORDER BY, then those of that TOP.
    pub order: Vec<Sorting>,
    /// Their outputs are those values, then the sort keys.
    pub blocks: Vec<Block>,
    /// What the translation rests on.
    pub laws: BTreeSet<Law>,
    /// A construct that the blocks only stand in for. Rows can be built from them, but nothing proved.
    pub inexact: Option<&'static str>,
}

/// What a statement does with its rows. The numbers are positions in the table.
#[derive(Debug, PartialEq, Eq)]
pub enum Purpose {
    Select,
    Insert { table: TableId, values: Vec<usize>, drops_duplicates: bool },
    Change { table: TableId, deletes: bool, updated: Vec<usize>, inserted: Vec<usize> },
}

/// How one key sorts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Sorting {
    pub is_of_top: bool,
    descending: bool,
    nulls_first: bool,
}

impl Statement {
    /// With its [`last_top`], the blocks are the rows that this takes from. Without, they are the rows that it takes.
    pub fn of(terms: &mut Terms, catalog: &Catalog, setup: &[Query], query: &Query, last_top: Option<Id>) -> Self {
        let inexact = query.symbols.approximated;
        let mut translator =
            Translator { terms, catalog, query, setup, last_top, laws: BTreeSet::from([Law::Blocks]), inexact };
        let branches = translator.rows(query.root, &Columns::default());
        let mut writer = Outputs { outputs: vec![Vec::new(); branches.len()], translator, branches, types: Vec::new() };
        let purpose = writer.action();
        let mut order = writer.order(action_order(&query.action), false);
        let top = last_top.and_then(|id| if let Rel::Top { top, .. } = &query.rels[id] { Some(top) } else { None });
        order.extend(top.map_or(Vec::new(), |top| writer.order(&top.order, true)));
        let top = top.map(|top| (top.size, top.with_ties));
        let Outputs { mut translator, branches, outputs, types } = writer;
        if let Some((_, false)) = top {
            translator.laws.insert(Law::Ties);
        }
        let mut blocks =
            branches.iter().zip(outputs).map(|(own, outputs)| own.block.with_outputs(outputs)).collect_vec();
        match &purpose {
            _ if blocks.is_empty() || top.is_some() => {}
            Purpose::Insert { drops_duplicates: true, .. } => blocks = vec![translator.distinct(&blocks, &types)],
            // A row that is found twice is changed once.
            Purpose::Change { inserted, .. } if inserted.is_empty() => blocks = vec![translator.terms.merged(&blocks)],
            _ => {}
        }
        Self { purpose, types, top, order, blocks, laws: translator.laws, inexact: translator.inexact }
    }

    /// Takes the trailing blanks off each text that it returns.
    pub fn trim_texts(&mut self, terms: &mut Terms) {
        for block in &mut self.blocks {
            for (output, _) in block.outputs.iter_mut().zip(&self.types).filter(|(_, ty)| ty.text().is_some()) {
                *output = terms.fold(*output, false);
            }
        }
    }
}

/// The TOP whose rows a SELECT or INSERT takes as they are.
pub fn last_top(query: &Query) -> Option<Id> {
    if !matches!(query.action, Action::Select { .. } | Action::Insert { .. }) {
        return None;
    }
    let mut id = query.root;
    while let Rel::Keep { input, .. } | Rel::View { input, .. } | Rel::Project { input, .. } = query.rels[id] {
        id = input;
    }
    matches!(query.rels[id], Rel::Top { .. }).then_some(id)
}

/// Gathers the outputs of each of a statement's branches.
struct Outputs<'a> {
    translator: Translator<'a>,
    branches: Vec<Branch>,
    outputs: Vec<Vec<Term>>,
    types: Vec<DataType>,
}

impl Outputs<'_> {
    fn action(&mut self) -> Purpose {
        let Translator { query, catalog, .. } = self.translator;
        let Some(table) = query.target() else {
            match &query.action {
                Action::Select { outputs, .. } => outputs.iter().for_each(|output| self.value(output.column)),
                _ => self.translator.inexact = Some("COLLECT STATISTICS"),
            }
            return Purpose::Select;
        };
        if self.translator.is_filled_by_setup(table) {
            self.translator.inexact = Some("a change to a table that the script has filled");
        }
        // Any change may break a constraint, or find two sources for one row.
        self.translator.laws.insert(Law::Computing);
        match &query.action {
            Action::Insert { values, .. } => {
                let target = catalog.table(table);
                let drops_duplicates = !target.multiset
                    && catalog.system.mode == TransactionMode::Teradata
                    && !query.symbols.sources().is_empty()
                    && target.columns.iter().all(|column| !column.identity);
                Purpose::Insert { table, values: self.assignments(values), drops_duplicates }
            }
            Action::Merge { row, matched: Matched::Nothing, unmatched, .. } => {
                self.keep(|terms, _, row| terms.same(row, Term::NULL), *row);
                Purpose::Insert { table, values: self.assignments(unmatched), drops_duplicates: false }
            }
            Action::Update { row, assignments, .. } => {
                self.change(table, *row, &Matched::Update(assignments.clone()), &[])
            }
            Action::Delete { row, .. } => self.change(table, *row, &Matched::Delete, &[]),
            Action::Merge { row, matched, unmatched, .. } => self.change(table, *row, matched, unmatched),
            Action::Select { .. } | Action::CollectStatistics { .. } => unreachable!("these have no target"),
        }
    }

    /// An UPDATE, a DELETE or a MERGE.
    fn change(&mut self, table: TableId, row: ColumnId, matched: &Matched, unmatched: &[Assignment]) -> Purpose {
        let assignments = if let Matched::Update(assignments) = matched { &assignments[..] } else { &[] };
        if unmatched.is_empty() {
            self.keep(|terms, _, row| terms.known(&[row]), row);
        }
        if unmatched.is_empty() && !assignments.is_empty() {
            let definition = self.translator.catalog.table(table);
            let changes_row = |terms: &mut Terms, columns: &Columns, row: Term| {
                let row = terms.unpadded(row);
                let stays = assignments.iter().map(|&Assignment { position, value }| {
                    let nullable = definition.columns[position].nullable;
                    let old = terms.apply(Head::Field { table, position, nullable }, &[row]);
                    terms.same(old, columns.get(&value).copied().unwrap_or(Term::NULL))
                });
                let stays = stays.collect_vec();
                let stays = terms.and(stays);
                terms.not(stays)
            };
            self.keep(changes_row, row);
        }
        self.value(row);
        let (updated, inserted) = (self.assignments(assignments), self.assignments(unmatched));
        Purpose::Change { table, deletes: matches!(matched, Matched::Delete), updated, inserted }
    }

    /// Keeps the rows for which a test of their columns, and of the target's row, holds.
    fn keep(&mut self, test: impl Fn(&mut Terms, &Columns, Term) -> Term, row: ColumnId) {
        for Branch { block, columns } in &mut self.branches {
            let row = self.translator.column(row, columns);
            let holds = test(self.translator.terms, columns, row);
            *block = block.filtered(self.translator.terms, holds);
        }
    }

    fn value(&mut self, column: ColumnId) {
        for (outputs, Branch { columns, .. }) in self.outputs.iter_mut().zip(&self.branches) {
            outputs.push(self.translator.column(column, columns));
        }
        self.types.push(self.translator.query.symbols[column].ty);
    }

    fn assignments(&mut self, assignments: &[Assignment]) -> Vec<usize> {
        let sorted = assignments.iter().sorted_by_key(|assignment| assignment.position);
        sorted.inspect(|assignment| self.value(assignment.value)).map(|assignment| assignment.position).collect()
    }

    fn order(&mut self, order: &[SortKey], is_of_top: bool) -> Vec<Sorting> {
        for (outputs, Branch { columns, .. }) in self.outputs.iter_mut().zip(&self.branches) {
            outputs.extend(order.iter().map(|key| self.translator.key(key.column, columns)));
        }
        order
            .iter()
            .map(|&SortKey { descending, nulls_first, .. }| Sorting { is_of_top, descending, nulls_first })
            .collect()
    }
}

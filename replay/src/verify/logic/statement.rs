//! A whole statement as blocks.

use std::collections::BTreeSet;

use itertools::Itertools;
use spoolcast_algebra::{Action, Assignment, ColumnId, Id, Matched, Query, Rel, Size, SortKey, SourceId, TableId};
use spoolcast_catalog::{Catalog, TransactionMode};

use crate::verify::laws::Law;
use crate::verify::logic::block::Block;
use crate::verify::logic::term::{Term, Terms};
use crate::verify::logic::{Branch, Columns, Translator};

/// Two statements are equivalent if they use their rows in one way, and their blocks have the same rows.
pub struct Statement {
    pub purpose: Purpose,
    /// Their outputs are the values that the purpose needs.
    pub blocks: Vec<Block>,
    /// What the translation rests on.
    pub laws: BTreeSet<Law>,
    /// A construct that the blocks only stand in for. Rows can be built from them, but nothing proved.
    pub inexact: Option<&'static str>,
}

/// What a statement does with its rows. The numbers are positions in the table.
#[derive(Debug, PartialEq, Eq)]
pub enum Purpose {
    Select { order: Vec<Direction>, top: Option<(Size, bool, Vec<Direction>)> },
    Insert { table: TableId, values: Vec<usize>, drops_duplicates: bool, top: Option<(Size, bool, Vec<Direction>)> },
    Change { table: TableId, deletes: bool, updated: Vec<usize>, inserted: Vec<usize> },
}

/// Whether a sort key descends, and whether NULL comes first.
type Direction = (bool, bool);

/// How the texts of a result are compared.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Texts {
    Spelled,
    Collated,
}

impl Statement {
    pub fn of(terms: &mut Terms, catalog: &Catalog, query: &Query, texts: Texts) -> Self {
        let last_top = last_top(query);
        let inexact = query.symbols.approximated;
        let mut translator = Translator { terms, query, last_top, laws: BTreeSet::from([Law::Blocks]), inexact };
        let branches = translator.rows(query.root, &Columns::default());
        let mut writer = Outputs { outputs: vec![Vec::new(); branches.len()], translator, branches, texts };
        let purpose = writer.action(catalog);
        let Outputs { mut translator, branches, outputs, .. } = writer;
        let is_set = match &purpose {
            Purpose::Select { .. } => false,
            Purpose::Insert { drops_duplicates, top, .. } => *drops_duplicates && top.is_none(),
            Purpose::Change { inserted, .. } => inserted.is_empty(),
        };
        let mut blocks =
            branches.iter().zip(outputs).map(|(own, outputs)| own.block.with_outputs(outputs)).collect_vec();
        if is_set && !blocks.is_empty() {
            blocks = vec![translator.terms.merged(&blocks)];
        }
        if translator.terms.is_spent() {
            translator.inexact = Some("so large a statement");
        }
        Self { purpose, blocks, laws: translator.laws, inexact: translator.inexact }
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
    texts: Texts,
}

impl Outputs<'_> {
    fn action(&mut self, catalog: &Catalog) -> Purpose {
        let query = self.translator.query;
        let change = |target: SourceId, deletes, updated, inserted| {
            let table = query.symbols[target].table;
            Purpose::Change { table, deletes, updated, inserted }
        };
        match &query.action {
            Action::Select { outputs, order } => {
                outputs.iter().for_each(|output| self.value(output.column));
                Purpose::Select { order: self.order(order), top: self.top() }
            }
            Action::Insert { table, values, .. } => {
                let target = catalog.table(*table);
                let drops_duplicates = !target.multiset
                    && catalog.system.mode == TransactionMode::Teradata
                    && !query.symbols.sources().is_empty()
                    && target.columns.iter().all(|column| !column.identity);
                Purpose::Insert { table: *table, values: self.assignments(values), drops_duplicates, top: self.top() }
            }
            Action::Update { target, row, assignments } => {
                self.value(*row);
                self.translator.laws.insert(Law::Computing);
                change(*target, false, self.assignments(assignments), Vec::new())
            }
            Action::Delete { target, row } => {
                self.value(*row);
                change(*target, true, Vec::new(), Vec::new())
            }
            Action::Merge { target, row, matched, unmatched, .. } => {
                self.value(*row);
                self.translator.laws.insert(Law::Computing);
                let updated = if let Matched::Update(values) = matched { self.assignments(values) } else { Vec::new() };
                if unmatched.is_empty() {
                    self.keep_matched(*row);
                }
                change(*target, matches!(matched, Matched::Delete), updated, self.assignments(unmatched))
            }
            Action::CollectStatistics { target, .. } => {
                self.translator.inexact = Some("COLLECT STATISTICS");
                change(*target, false, Vec::new(), Vec::new())
            }
        }
    }

    /// Leaves out the rows that found no row of the target.
    fn keep_matched(&mut self, row: ColumnId) {
        for Branch { block, columns } in &mut self.branches {
            let is_matched = self.translator.terms.known(&[self.translator.column(row, columns)]);
            *block = block.filtered(self.translator.terms, is_matched);
        }
    }

    fn value(&mut self, column: ColumnId) {
        for (outputs, Branch { columns, .. }) in self.outputs.iter_mut().zip(&self.branches) {
            outputs.push(match self.texts {
                Texts::Spelled => self.translator.column(column, columns),
                Texts::Collated => self.translator.key(column, columns),
            });
        }
    }

    fn assignments(&mut self, assignments: &[Assignment]) -> Vec<usize> {
        let sorted = assignments.iter().sorted_by_key(|assignment| assignment.position);
        sorted.inspect(|assignment| self.value(assignment.value)).map(|assignment| assignment.position).collect()
    }

    /// Adds the sort keys, but for those that are constants.
    fn order(&mut self, order: &[SortKey]) -> Vec<Direction> {
        let mut directions = Vec::new();
        for key in order.iter().unique_by(|key| key.column) {
            let values = self.branches.iter().map(|own| self.translator.key(key.column, &own.columns)).collect_vec();
            if values.iter().all_equal_value().is_ok_and(|&value| self.translator.terms.value(value).is_some()) {
                continue;
            }
            self.outputs.iter_mut().zip(values).for_each(|(outputs, value)| outputs.push(value));
            directions.push((key.descending, key.nulls_first));
        }
        directions
    }

    fn top(&mut self) -> Option<(Size, bool, Vec<Direction>)> {
        let Rel::Top { top, .. } = &self.translator.query.rels[self.translator.last_top?] else { return None };
        if !top.with_ties {
            self.translator.laws.insert(Law::Ties);
        }
        Some((top.size, top.with_ties, self.order(&top.order)))
    }
}

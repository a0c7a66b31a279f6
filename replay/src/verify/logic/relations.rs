//! Relational operators as blocks.

use itertools::Itertools;
use recursive::recursive;
use spoolcast_algebra::{ColumnId, Id, JoinKind, Origin, Reader, Rel, ScalarId, SourceId};

use crate::verify::laws::Law;
use crate::verify::logic::block::Block;
use crate::verify::logic::term::{Domain, Head, Reducer, Term};
use crate::verify::logic::{Branch, Columns, Translator};

/// Joins of unions are multiplied out, up to this many blocks.
const MOST_BRANCHES: usize = 128;

impl Translator<'_> {
    /// The rows of an operator, with new variables. `outer` are the columns of the queries around it.
    #[recursive]
    pub(super) fn rows(&mut self, id: Id, outer: &Columns) -> Vec<Branch> {
        self.terms.spend(1 + outer.len());
        let mut branches = match &self.query.rels[id] {
            _ if self.terms.is_spent() => Vec::new(),
            &Rel::Scan(source) if self.is_filled_by_setup(self.query.symbols[source].table) => {
                self.filled_rows(source, outer)
            }
            &Rel::Scan(source) => vec![self.scan(source, outer)],
            Rel::Shared(reader) => self.shared(reader, outer),
            Rel::Unit => vec![Branch { block: Block::UNIT, columns: outer.clone() }],
            &Rel::Filter { condition, input } => self.matches(input, condition, outer),
            Rel::Project { bindings, input } => self.extended(*input, outer, |this, branch| {
                bindings.iter().map(|binding| (binding.column, this.value(binding.scalar, &branch.columns))).collect()
            }),
            Rel::Keep { input, .. } | Rel::View { input, .. } => self.rows(*input, outer),
            &Rel::Join { kind, on, inputs } => self.join(kind, on, inputs, outer),
            Rel::Aggregate { grouping, input } => {
                let keys = grouping.keys.iter().map(|key| (key, key)).collect_vec();
                vec![self.group(*input, &keys, &grouping.keys, &grouping.calls, outer)]
            }
            Rel::Rollup { rollup, input } => {
                rollup.sets.iter().map(|set| self.group(*input, &rollup.keys, set, &rollup.calls, outer)).collect()
            }
            Rel::Window { window, input } => self.window(window, *input, outer),
            Rel::Top { input, .. } if self.last_top == Some(id) => self.rows(*input, outer),
            Rel::Top { top, input } => self.top(top, *input, outer),
            Rel::Sample { sample, input } => {
                self.inexact = Some("SAMPLE");
                self.extended(*input, outer, |_, _| sample.id.map(|id| (id, Term::ONE)).into_iter().collect())
            }
            Rel::UnionAll { union, inputs } => {
                let branches = inputs.iter().zip(&union.branches).map(|(&input, own)| {
                    self.extended(input, outer, |this, branch| {
                        let values = own.iter().map(|&column| this.column(column, &branch.columns));
                        union.outputs.iter().copied().zip(values).collect()
                    })
                });
                branches.concat()
            }
        };
        branches.retain(|branch| branch.block.condition != Term::FALSE);
        if branches.len() > MOST_BRANCHES {
            self.inexact = Some("joins of so many unions");
            branches.truncate(MOST_BRANCHES);
        }
        branches
    }

    /// A column's value. Only one that nothing reads may be missing, as rules leave it out of a view or a union.
    pub(super) fn column(&self, column: ColumnId, columns: &Columns) -> Term {
        columns.get(&column).copied().unwrap_or(Term::NULL)
    }

    /// A column's value as it is grouped and sorted by.
    pub(super) fn key(&mut self, column: ColumnId, columns: &Columns) -> Term {
        let ty = self.query.symbols[column].ty;
        self.terms.collated(self.column(column, columns), ty, ty)
    }

    /// The rows of an operator with some more columns.
    fn extended(
        &mut self,
        input: Id,
        outer: &Columns,
        more: impl Fn(&mut Self, &Branch) -> Vec<(ColumnId, Term)>,
    ) -> Vec<Branch> {
        let mut branches = self.rows(input, outer);
        for branch in &mut branches {
            let more = more(self, branch);
            branch.columns.extend(more);
        }
        branches
    }

    fn scan(&mut self, source: SourceId, outer: &Columns) -> Branch {
        let symbols = &self.query.symbols;
        let table = symbols[source].table;
        let row = self.terms.variable(Domain::Row(table));
        let mut columns = outer.clone();
        columns.extend(symbols[source].columns.iter().map(|column| match symbols[column].origin {
            Origin::Table { position, nullable, .. } => {
                (column, self.terms.apply(Head::Field { table, position, nullable }, &[row]))
            }
            _ => (column, row),
        }));
        let condition = self.terms.apply(Head::Stored, &[row]);
        Branch { block: Block { variables: vec![row], condition, counted: vec![row], ..Block::UNIT }, columns }
    }

    fn shared(&mut self, reader: &Reader, outer: &Columns) -> Vec<Branch> {
        let definition = &self.query.definitions[reader.definition.0 as usize];
        if definition.recursion.is_some() {
            self.inexact = Some("a recursive query");
        }
        let mut branches = self.rows(definition.root, &Columns::default());
        for branch in &mut branches {
            let own = reader.columns.iter().map(|&(own, read)| (own, self.column(read, &branch.columns)));
            branch.columns = outer.clone().into_iter().chain(own).collect();
        }
        branches
    }

    /// The rows of an operator for which a condition is TRUE.
    fn matches(&mut self, input: Id, condition: ScalarId, outer: &Columns) -> Vec<Branch> {
        let mut branches = self.rows(input, outer);
        for Branch { block, columns } in &mut branches {
            let holds = self.holds(condition, columns);
            *block = block.filtered(self.terms, holds);
        }
        branches
    }

    fn has_rows(&mut self, branches: &[Branch]) -> Term {
        self.terms.any_row(&branches.iter().map(|branch| branch.block.clone()).collect_vec())
    }

    fn join(&mut self, kind: JoinKind, on: ScalarId, [left, right]: [Id; 2], outer: &Columns) -> Vec<Branch> {
        let mut joined = Vec::new();
        for row in self.rows(left, outer) {
            let mut matches = self.matches(right, on, &row.columns);
            let is_one_row = matches!(&matches[..], [only] if only.block.counted.is_empty());
            match kind {
                JoinKind::Inner => {}
                JoinKind::Semi | JoinKind::Anti => {
                    joined.push(self.tested(row, &matches, kind == JoinKind::Semi));
                    continue;
                }
                JoinKind::Single if !is_one_row => {
                    joined.push(self.with_only_match(row, &matches));
                    continue;
                }
                JoinKind::Left | JoinKind::Full | JoinKind::Single => self.pad(&mut matches, &row.columns),
            }
            for Branch { block, columns } in matches {
                joined.push(Branch { block: row.block.joined(self.terms, &block), columns });
            }
        }
        if kind == JoinKind::Full {
            for row in self.rows(right, outer) {
                let matches = self.matches(left, on, &row.columns);
                joined.push(self.tested(row, &matches, false));
            }
        }
        joined
    }

    /// A row, provided that it has matches or that it has none.
    fn tested(&mut self, row: Branch, matches: &[Branch], wants_match: bool) -> Branch {
        let has_match = self.has_rows(matches);
        let test = if wants_match { has_match } else { self.terms.not(has_match) };
        Branch { block: row.block.filtered(self.terms, test), ..row }
    }

    /// Adds a row of NULLs to a row's matches, for when it has none. The first branch takes it in, so that a chain of
    /// outer joins stays one block.
    fn pad(&mut self, matches: &mut Vec<Branch>, left: &Columns) {
        self.laws.insert(Law::OuterJoin);
        let has_match = self.has_rows(matches);
        let Some(Branch { block, columns }) = matches.first_mut() else {
            return matches.push(Branch { block: Block::UNIT, columns: left.clone() });
        };
        let lacks_match = self.terms.not(has_match);
        block.condition = self.terms.or([lacks_match, block.condition]);
        let own = columns.iter_mut().filter(|(column, _)| !left.contains_key(column)).map(|(_, value)| value);
        for value in own.chain(&mut block.counted) {
            *value = self.terms.choose(has_match, *value, Term::NULL);
        }
    }

    /// A row with the value of a scalar subquery.
    fn with_only_match(&mut self, mut row: Branch, matches: &[Branch]) -> Branch {
        self.laws.insert(Law::Computing);
        let all = matches.iter().flat_map(|branch| branch.columns.keys().copied());
        for column in all.filter(|column| !row.columns.contains_key(column)).sorted().dedup() {
            let values = matches.iter().map(|own| own.block.with_outputs(vec![self.column(column, &own.columns)]));
            let values = values.collect_vec();
            row.columns.insert(column, self.terms.aggregate(Reducer::Only, &values));
        }
        row
    }
}

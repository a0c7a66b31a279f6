//! What holds of a relation's rows, whichever way it is computed.

use egg::Id;

use crate::column_set::ColumnSet;
use crate::ids::{ColumnId, ScalarId};
use crate::relations::rel::{JoinKind, Rel};
use crate::scalars::column::Origin;
use crate::scalars::functions::Aggregate;
use crate::scalars::scalar::Op;
use crate::scalars::symbols::Symbols;

/// The logical properties of a relation.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Facts {
    /// The columns that it returns.
    pub columns: ColumnSet,
    /// The columns of enclosing queries that it reads.
    pub outer: ColumnSet,
    /// Those of `columns` that are never NULL here. A NOT NULL column is not among them above an outer join.
    pub not_null: ColumnSet,
}

impl Facts {
    /// The facts of an operator, from those of its inputs.
    pub fn of<'a>(rel: &Rel, symbols: &Symbols, facts_of: impl Fn(Id) -> &'a Self) -> Self {
        let mut facts = Self::default();
        for &input in rel.inputs() {
            let input = facts_of(input);
            facts.columns |= &input.columns;
            facts.outer |= &input.outer;
            facts.not_null |= &input.not_null;
        }
        let reads = rel.reads(symbols, None);
        if !facts.outer.is_empty() || !reads.is_subset(&facts.columns) {
            facts.outer = &(&facts.outer | &reads) - &facts.columns;
        }
        if rel.bindings().is_empty() {
            facts.pass_through(rel, symbols, facts_of);
        } else {
            let bound_not_null = never_null_bindings(rel, symbols, &facts.not_null);
            facts.pass_through(rel, symbols, facts_of);
            facts.columns.extend(rel.bindings().iter().map(|binding| binding.column));
            facts.not_null |= &bound_not_null;
        }
        if !facts.not_null.is_subset(&facts.columns) {
            facts.not_null = &facts.not_null & &facts.columns;
        }
        facts
    }

    /// Turns the columns of all an operator's inputs into its own, but for those of its bindings.
    fn pass_through<'a>(&mut self, rel: &Rel, symbols: &Symbols, facts_of: impl Fn(Id) -> &'a Self) {
        match rel {
            Rel::Scan(source) => {
                let is_nullable =
                    |column: ColumnId| matches!(symbols[column].origin, Origin::Table { nullable: true, .. });
                self.columns = symbols[*source].columns.clone();
                self.not_null = self.columns.iter().filter(|&column| !is_nullable(column)).collect();
            }
            Rel::Shared(reader) => self.columns = reader.columns.iter().map(|&(column, _)| column).collect(),
            Rel::Filter { condition, .. } => symbols.add_rejected(*condition, &mut self.not_null),
            Rel::Keep { columns, .. } => self.columns = ColumnSet::clone(columns),
            &Rel::Join { kind, on, inputs: [left, _] } => {
                match kind {
                    JoinKind::Inner | JoinKind::Semi => symbols.add_rejected(on, &mut self.not_null),
                    JoinKind::Left | JoinKind::Anti | JoinKind::Single => {
                        self.not_null = facts_of(left).not_null.clone()
                    }
                    JoinKind::Full => self.not_null = ColumnSet::new(),
                }
                if !kind.returns_right() {
                    self.columns = facts_of(left).columns.clone();
                }
            }
            Rel::Aggregate { grouping, .. } => self.columns = grouping.keys.clone(),
            Rel::Rollup { rollup, .. } => self.columns = rollup.keys.iter().map(|&(key, _)| key).collect(),
            Rel::Sample { sample, .. } => self.columns.extend(sample.id),
            Rel::UnionAll { union, .. } => {
                let in_branches = std::mem::take(&mut self.not_null);
                self.columns = union.outputs.iter().copied().collect();
                for (at, &output) in union.outputs.iter().enumerate() {
                    if union.branches.iter().all(|branch| in_branches.contains(branch[at])) {
                        self.not_null.insert(output);
                    }
                }
            }
            Rel::Unit | Rel::Project { .. } | Rel::View { .. } | Rel::Window { .. } | Rel::Top { .. } => {}
        }
    }
}

/// The columns that an operator computes and that cannot be NULL, given such columns of its input.
fn never_null_bindings(rel: &Rel, symbols: &Symbols, not_null: &ColumnSet) -> ColumnSet {
    // Without keys there is a group even of no rows, and its SUM is NULL.
    let groups_have_rows = matches!(rel, Rel::Aggregate { grouping, .. } if !grouping.keys.is_empty());
    let is_never_null = |scalar: ScalarId| match &symbols[scalar].op {
        Op::Aggregate { function: Aggregate::Min | Aggregate::Max | Aggregate::Sum | Aggregate::Avg, .. } => {
            groups_have_rows && symbols.is_never_null(symbols[scalar].args[0], not_null)
        }
        _ => symbols.is_never_null(scalar, not_null),
    };
    rel.bindings().iter().filter(|binding| is_never_null(binding.scalar)).map(|binding| binding.column).collect()
}

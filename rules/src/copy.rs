//! Second copies of subtrees, with columns of their own.

use std::sync::Arc;

use recursive::recursive;
use rustc_hash::FxHashMap;
use spoolcast_algebra::{
    Binding, Column, ColumnId, ColumnSet, Id, Origin, Rel, ScalarId, SortKey, Source, Symbols, Union,
};

use crate::Context;

/// New columns for old ones. Any other column stands for itself.
#[derive(Clone, Debug, Default)]
pub struct Renaming {
    old: ColumnSet,
    new: FxHashMap<ColumnId, ColumnId>,
}

impl Renaming {
    pub fn insert(&mut self, old: ColumnId, new: ColumnId) {
        self.old.insert(old);
        self.new.insert(old, new);
    }

    pub fn column(&self, old: ColumnId) -> ColumnId {
        self.new.get(&old).copied().unwrap_or(old)
    }

    pub fn columns(&self, old: &ColumnSet) -> ColumnSet {
        old.iter().map(|column| self.column(column)).collect()
    }

    pub fn scalar(&self, symbols: &mut Symbols, old: ScalarId) -> ScalarId {
        symbols.substitute(old, &self.old, &|symbols, column| symbols.read(self.column(column)))
    }

    /// The operator with every column that it names replaced.
    pub fn rel(&self, symbols: &mut Symbols, old: &Rel) -> Rel {
        let rename = |column: &mut ColumnId| *column = self.column(*column);
        let rebind = |bindings: &mut [Binding]| bindings.iter_mut().for_each(|binding| rename(&mut binding.column));
        let resort = |order: &mut [SortKey]| order.iter_mut().for_each(|key| rename(&mut key.column));
        let mut rel = old.map_scalars(|scalar| self.scalar(symbols, scalar));
        match &mut rel {
            Rel::Shared(reader) => Arc::make_mut(reader).columns.iter_mut().for_each(|(own, _)| rename(own)),
            Rel::Project { bindings, .. } => rebind(Arc::make_mut(bindings)),
            Rel::Keep { columns, .. } => *columns = Arc::new(self.columns(columns)),
            Rel::View { view, .. } => {
                let view = Arc::make_mut(view);
                view.columns.iter_mut().for_each(|(_, column)| rename(column));
                view.pushed = self.scalar(symbols, view.pushed);
            }
            Rel::Aggregate { grouping, .. } => {
                let grouping = Arc::make_mut(grouping);
                grouping.keys = self.columns(&grouping.keys);
                rebind(&mut grouping.calls);
            }
            Rel::Rollup { rollup, .. } => {
                let rollup = Arc::make_mut(rollup);
                rollup.keys.iter_mut().flat_map(|(output, input)| [output, input]).for_each(rename);
                rollup.sets.iter_mut().for_each(|set| *set = self.columns(set));
                rebind(&mut rollup.calls);
            }
            Rel::Window { window, .. } => {
                let window = Arc::make_mut(window);
                window.partition = self.columns(&window.partition);
                resort(&mut window.order);
                rebind(&mut window.calls);
            }
            Rel::Top { top, .. } => resort(&mut Arc::make_mut(top).order),
            Rel::Sample { sample, .. } => Arc::make_mut(sample).id.iter_mut().for_each(rename),
            Rel::UnionAll { union, .. } => {
                let union = Arc::make_mut(union);
                union.outputs.iter_mut().chain(union.branches.iter_mut().flatten()).for_each(rename);
            }
            Rel::Scan(_) | Rel::Unit | Rel::Filter { .. } | Rel::Join { .. } => {}
        }
        rel
    }
}

impl Context<'_> {
    /// A copy of a subtree that binds new columns. It has the same rows only if [`Context::is_repeatable`].
    pub fn copy(&mut self, id: Id) -> (Id, Renaming) {
        let mut renaming = Renaming::default();
        (self.copy_into(id, &mut renaming), renaming)
    }

    /// A new column like another, that no table holds.
    pub fn twin(&mut self, column: ColumnId) -> ColumnId {
        self.symbols.add_column(Column { origin: Origin::Derived, ..self.symbols[column].clone() })
    }

    /// The UNION ALL of copies of `branches`, which may share subtrees, with the `columns` that they all return.
    /// `None` if one of those is a ROWID, which SQL cannot pass through a union.
    pub fn union_of(&mut self, branches: &[Id], columns: &ColumnSet) -> Option<Id> {
        if columns.iter().any(|column| matches!(self.symbols[column].origin, Origin::RowId(_))) {
            return None;
        }
        let copies: Vec<(Id, Renaming)> = branches.iter().map(|&branch| self.copy(branch)).collect();
        let branches =
            copies.iter().map(|(_, renaming)| columns.iter().map(|c| renaming.column(c)).collect()).collect();
        let union = Arc::new(Union { outputs: columns.iter().collect(), branches });
        Some(self.add(Rel::UnionAll { union, inputs: copies.iter().map(|(copy, _)| *copy).collect() }))
    }

    #[recursive]
    fn copy_into(&mut self, id: Id, renaming: &mut Renaming) -> Id {
        let rel = self[id].clone();
        if let Rel::Scan(old) = rel {
            let copy = Source { columns: ColumnSet::new(), is_copy: true, ..self.symbols[old].clone() };
            let source = self.symbols.add_source(copy);
            for column in self.symbols[old].columns.clone().iter() {
                let mut new = self.symbols[column].clone();
                if let Origin::Table { source: of, .. } | Origin::RowId(of) = &mut new.origin {
                    *of = source;
                }
                renaming.insert(column, self.symbols.add_column(new));
            }
            return self.add(Rel::Scan(source));
        }
        let copied = rel.map_inputs(|input| self.copy_into(input, renaming));
        let mut bound =
            rel.inputs().iter().fold(self.columns(id).clone(), |bound, &input| &bound - self.columns(input));
        if let Rel::View { view, .. } = &rel {
            // Columns pruned from the body can still be named by the view's reader.
            bound.extend(
                view.columns.iter().map(|&(_, column)| column).filter(|&column| !renaming.old.contains(column)),
            );
        }
        for binding in rel.bindings() {
            let scalar = renaming.scalar(&mut self.symbols, binding.scalar);
            let new = Column { origin: Origin::Computed(scalar), ..self.symbols[binding.column].clone() };
            renaming.insert(binding.column, self.symbols.add_column(new));
            bound.remove(binding.column);
        }
        for column in bound.iter() {
            renaming.insert(column, self.twin(column));
        }
        let renamed = renaming.rel(&mut self.symbols, &copied);
        self.add(renamed)
    }
}

//! Second copies of subtrees, with columns of their own.

use std::sync::Arc;

use recursive::recursive;
use rustc_hash::FxHashMap;
use spoolcast_algebra::{
    Binding, Column, ColumnId, ColumnSet, Id, Origin, Rel, ScalarId, SortKey, Source, SourceId, Symbols, Union,
};

use crate::context::Context;

/// New columns for old ones. Any other column stands for itself.
#[derive(Clone, Debug, Default)]
pub struct Renaming {
    old: ColumnSet,
    new: FxHashMap<ColumnId, ColumnId>,
    /// Whether the subtree that it is made for takes the place of the old one, and so reads no table a second time.
    is_move: bool,
}

impl Renaming {
    /// Makes `new` stand for `old`.
    pub fn insert(&mut self, old: ColumnId, new: ColumnId) {
        self.old.insert(old);
        self.new.insert(old, new);
    }

    /// What stands for a column.
    pub fn column(&self, old: ColumnId) -> ColumnId {
        self.new.get(&old).copied().unwrap_or(old)
    }

    /// What stands for each of a set.
    pub fn columns(&self, old: &ColumnSet) -> ColumnSet {
        old.iter().map(|column| self.column(column)).collect()
    }

    /// The scalar with every column that it reads replaced.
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

/// From pairs of an old column and its new one.
impl FromIterator<(ColumnId, ColumnId)> for Renaming {
    fn from_iter<Pairs: IntoIterator<Item = (ColumnId, ColumnId)>>(pairs: Pairs) -> Self {
        let mut renaming = Self::default();
        for (old, new) in pairs {
            renaming.insert(old, new);
        }
        renaming
    }
}

impl Context<'_> {
    /// A copy of a subtree that binds new columns. It has the same rows only if [`Context::is_repeatable`].
    pub fn copy(&mut self, id: Id) -> (Id, Renaming) {
        let mut renaming = Renaming::default();
        let copy = self.copy_into(id, &mut renaming);
        (copy, renaming)
    }

    /// The same for a subtree that is dropped from where it was, so that its old columns can be bound anew.
    pub(crate) fn moved(&mut self, id: Id) -> (Id, Renaming) {
        let mut renaming = Renaming { is_move: true, ..Renaming::default() };
        let moved = self.copy_into(id, &mut renaming);
        (moved, renaming)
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
        let mut union = Union { outputs: columns.iter().collect(), branches: Vec::new() };
        let mut inputs = Vec::new();
        for &branch in branches {
            let (copy, renaming) = self.copy(branch);
            inputs.push(copy);
            union.branches.push(columns.iter().map(|column| renaming.column(column)).collect());
        }
        Some(self.add(Rel::UnionAll { union: Arc::new(union), inputs: inputs.into() }))
    }

    #[recursive]
    fn copy_into(&mut self, id: Id, renaming: &mut Renaming) -> Id {
        let rel = self[id].clone();
        if let Rel::Scan(source) = rel {
            return self.copy_scan(source, renaming);
        }
        let copied = rel.map_inputs(|input| self.copy_into(input, renaming));
        // The columns that start at this operator, but for those of its bindings.
        let mut own = self.columns(id) - &self.input_columns(id);
        if let Rel::View { view, .. } = &rel {
            // Columns pruned from the body can still be named by the view's reader.
            let named = view.columns.iter().map(|&(_, column)| column);
            own.extend(named.filter(|&column| !renaming.old.contains(column)));
        }
        for binding in rel.bindings() {
            let scalar = renaming.scalar(&mut self.symbols, binding.scalar);
            let new = Column { origin: Origin::Computed(scalar), ..self.symbols[binding.column].clone() };
            renaming.insert(binding.column, self.symbols.add_column(new));
            own.remove(binding.column);
        }
        for column in own.iter() {
            renaming.insert(column, self.twin(column));
        }
        let renamed = renaming.rel(&mut self.symbols, &copied);
        self.add(renamed)
    }

    fn copy_scan(&mut self, original: SourceId, renaming: &mut Renaming) -> Id {
        let is_copy = self.symbols[original].is_copy || !renaming.is_move;
        let copy = Source { columns: ColumnSet::new(), is_copy, ..self.symbols[original].clone() };
        let copy = self.symbols.add_source(copy);
        for column in self.symbols[original].columns.clone().iter() {
            let mut new = self.symbols[column].clone();
            if let Origin::Table { source, .. } | Origin::RowId(source) = &mut new.origin {
                *source = copy;
            }
            renaming.insert(column, self.symbols.add_column(new));
        }
        self.add(Rel::Scan(copy))
    }
}

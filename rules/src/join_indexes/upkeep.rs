//! The rows that DML takes out of a join index and puts into it: the index's definition, with the changed rows in the
//! place of their table (manual, p. 346).

use std::sync::Arc;

use rustc_hash::FxHashMap;
use spoolcast_algebra::{
    Action, Assignment, Binding, Column, ColumnId, ColumnSet, Definition, DefinitionId, Effect, Id, JoinKind, Matched,
    Op, Origin, Query, Reader, Rel, ScalarId, Source, SourceId, Symbols, TableId, Upkeep, Value,
};

use super::definition::{IndexDefinition, counterpart, moved_to};
use crate::context::Context;
use crate::context::copy::Renaming;

/// Gives a statement's target the columns that its join indexes read. This must precede all facts of its operators.
pub(crate) fn name_indexed_columns(statement: &mut Query, indexes: &[IndexDefinition]) {
    let Some(target) = statement.action.changed_source() else { return };
    let table = statement.symbols[target].table;
    for index in indexes {
        let own = &index.cx.symbols;
        for column in references_to(index, table).flat_map(|source| own[source].columns.iter()) {
            if counterpart(&statement.symbols, target, &own[column]).is_none() {
                statement.symbols.add_column(moved_to(&own[column], target));
            }
        }
    }
}

fn references_to(index: &IndexDefinition, table: TableId) -> impl Iterator<Item = SourceId> {
    index.block.sources().filter(move |&source| index.cx.symbols[source].table == table)
}

/// Adds the upkeep of each join index of a statement's target. `cx` holds the statement's operators.
pub(crate) fn add_upkeep(cx: &mut Context, statement: &mut Query, indexes: &[IndexDefinition], table: TableId) {
    let mut changed = ChangedRows { action: statement.action.clone(), root: statement.root, shared: None };
    for index in indexes {
        for reference in references_to(index, table) {
            for effect in effects(cx, &changed.action, index, reference) {
                changed.share_if_dear(cx, statement);
                let upkeep = upkeep(cx, &changed, index, reference, effect);
                statement.upkeep.extend(upkeep);
            }
        }
    }
}

/// What a statement does to an index by changing the table at one of the places where the definition names it.
fn effects(cx: &Context, action: &Action, index: &IndexDefinition, reference: SourceId) -> Vec<Effect> {
    let own = &index.cx.symbols;
    let (inserts, assignments, deletes) = match action {
        Action::Insert { .. } => (true, &[][..], false),
        Action::Update { assignments, .. } => (false, &assignments[..], false),
        Action::Delete { .. } => (false, &[][..], true),
        Action::Merge { matched: Matched::Update(assignments), unmatched, .. } => {
            (!unmatched.is_empty(), &assignments[..], false)
        }
        Action::Merge { matched, unmatched, .. } => {
            (!unmatched.is_empty(), &[][..], matches!(matched, Matched::Delete))
        }
        Action::Select { .. } | Action::CollectStatistics { .. } => return Vec::new(),
    };
    let is_assigned = |position: usize| assignments.iter().any(|assigned| assigned.position == position);
    // A row whose primary index or partition changes gets another ROWID.
    let moves_rows = index.cx.table(reference).placing_columns().into_iter().any(is_assigned);
    let changes = |scalar: ScalarId| {
        own[scalar].columns.iter().any(|column| match own[column].origin {
            Origin::Table { source, position, .. } => source == reference && is_assigned(position),
            origin => moves_rows && origin == Origin::RowId(reference),
        })
    };
    let conditions = index.block.terms.iter().chain(index.block.outer.iter().flat_map(|join| &join.on));
    let changes_membership = conditions.copied().chain(index.keys()).any(changes);
    let updates = changes_membership || index.values.iter().copied().any(changes);

    // A row that gains its first match stops being padded, and one that loses its last starts to be.
    let is_padded = !index.block.inner.contains(&reference);
    let removes = deletes || updates || (inserts && is_padded);
    let adds = inserts || updates || (deletes && is_padded);
    let moves_entries =
        cx.catalog.table(index.index.table).placing_columns().iter().any(|&at| changes(index.values[at]));
    let stays =
        matches!(action, Action::Update { .. }) && !changes_membership && !moves_entries && index.block.keys.is_none();
    let removal = if stays { Effect::Replace } else { Effect::Remove };
    removes.then_some(removal).into_iter().chain(adds.then_some(Effect::Add)).collect()
}

/// The rows of a statement's root, for further readers.
struct ChangedRows {
    /// As it was bound, over the columns of `root`.
    action: Action,
    root: Id,
    /// Set once `root` is a shared definition.
    shared: Option<DefinitionId>,
}

impl ChangedRows {
    /// One table under conditions is read again for each index. Anything else is spooled once (manual, pp. 347 and 353).
    fn share_if_dear(&mut self, cx: &mut Context, statement: &mut Query) {
        let mut bottom = self.root;
        while let Rel::Filter { input, .. } | Rel::Project { input, .. } | Rel::View { input, .. } = cx[bottom] {
            bottom = input;
        }
        if self.shared.is_some() || (matches!(cx[bottom], Rel::Scan(_) | Rel::Unit) && cx.is_repeatable(self.root)) {
            return;
        }
        self.shared = Some(DefinitionId(statement.definitions.len() as u32));
        statement.definitions.push(Definition {
            name: "changed".into(),
            is_view: false,
            root: self.root,
            columns: cx.columns(self.root).iter().map(|column| (cx.symbols[column].name.clone(), column)).collect(),
            recursion: None,
        });
        let (root, renaming) = self.read(cx);
        statement.root = root;
        statement.action.rename_inputs(|column| renaming.column(column));
    }

    fn read(&self, cx: &mut Context) -> (Id, Renaming) {
        let Some(definition) = self.shared else { return cx.copy(self.root) };
        let columns: Vec<_> = cx.columns(self.root).clone().iter().map(|column| (cx.twin(column), column)).collect();
        let renaming = columns.iter().map(|&(own, read)| (read, own)).collect();
        (cx.add(Rel::Shared(Arc::new(Reader { definition, alias: "changed".into(), columns }))), renaming)
    }

    /// What a column of the target holds in a changed row, before or after the change. NULL stands for a default, and
    /// for the ROWID of a new row.
    fn value(&self, cx: &mut Context, like: &Column, effect: Effect) -> ScalarId {
        let null = cx.symbols.literal(Value::Null, like.ty);
        let stored = self.action.changed_source().and_then(|target| counterpart(&cx.symbols, target, like));
        let old =
            stored.filter(|&column| cx.columns(self.root).contains(column)).map_or(null, |it| cx.symbols.read(it));
        let given = |symbols: &Symbols, assignments: &[Assignment]| {
            let Origin::Table { position, .. } = like.origin else { return None };
            Some(symbols.read(assignments.iter().find(|assigned| assigned.position == position)?.value))
        };
        let value = match &self.action {
            Action::Insert { values, .. } => given(&cx.symbols, values).unwrap_or(null),
            Action::Update { assignments, .. } if effect == Effect::Add => {
                given(&cx.symbols, assignments).unwrap_or(old)
            }
            Action::Merge { row, matched, unmatched, .. } if effect == Effect::Add => {
                let assignments = if let Matched::Update(assignments) = matched { &assignments[..] } else { &[] };
                let inserted = given(&cx.symbols, unmatched).unwrap_or(null);
                let updated = given(&cx.symbols, assignments).unwrap_or(old);
                let arms = [cx.symbols.is_null(cx.symbols.read(*row)), inserted, updated];
                if inserted == updated { updated } else { cx.symbols.add(Op::Case, &arms, like.ty) }
            }
            _ => old,
        };
        cx.retyped(value, like.ty)
    }

    /// Which rows of a MERGE's source have this effect; TRUE for any other statement.
    fn condition(&self, cx: &mut Context, effect: Effect) -> ScalarId {
        let Action::Merge { row, ref matched, ref unmatched, .. } = self.action else { return ScalarId::TRUE };
        let is_new = cx.symbols.is_null(cx.symbols.read(row));
        match (effect, matched) {
            (Effect::Add, Matched::Update(_)) if !unmatched.is_empty() => ScalarId::TRUE,
            (Effect::Add, Matched::Nothing | Matched::Delete) if !unmatched.is_empty() => is_new,
            _ => cx.symbols.not(is_new),
        }
    }
}

/// The definition over the changed rows in the place of `reference`.
fn upkeep(
    cx: &mut Context,
    changed: &ChangedRows,
    index: &IndexDefinition,
    reference: SourceId,
    effect: Effect,
) -> Option<Upkeep> {
    let own = &index.cx.symbols;
    let (rows, renaming) = changed.read(cx);
    let condition = changed.condition(cx, effect);
    let condition = renaming.scalar(&mut cx.symbols, condition);
    let mut rows = cx.filter(rows, [condition]);

    let mut values: FxHashMap<ColumnId, ScalarId> = FxHashMap::default();
    for column in own[reference].columns.iter() {
        let value = changed.value(cx, &own[column], effect);
        values.insert(column, renaming.scalar(&mut cx.symbols, value));
    }
    let mut scans = FxHashMap::default();
    for source in index.block.sources().filter(|&source| source != reference) {
        let copy = cx.symbols.add_source(Source { columns: ColumnSet::new(), is_copy: true, ..own[source].clone() });
        for column in own[source].columns.iter() {
            let copied = cx.symbols.add_column(moved_to(&own[column], copy));
            values.insert(column, cx.symbols.read(copied));
        }
        scans.insert(source, cx.add(Rel::Scan(copy)));
    }
    let translate = |cx: &mut Context, scalars: &[ScalarId]| -> Option<Vec<ScalarId>> {
        let each = scalars.iter();
        each.map(|&it| index.translate(it, &mut cx.symbols, &|_, column| values.get(&column).copied())).collect()
    };

    let mut terms = translate(cx, &index.block.terms)?;
    for &scan in index.block.inner.iter().filter_map(|source| scans.get(source)) {
        rows = cx.join(JoinKind::Inner, rows, scan, []);
    }
    for join in &index.block.outer {
        let on = translate(cx, &join.on)?;
        match scans.get(&join.source) {
            Some(&scan) => rows = cx.join(JoinKind::Left, rows, scan, on),
            // Only the rows that match a changed one change.
            None => terms.extend(on),
        }
    }
    rows = cx.filter(rows, terms);

    let mut outputs = translate(cx, &index.values)?;
    if index.block.keys.is_some() {
        let keys = translate(cx, &index.keys().collect::<Vec<_>>())?;
        rows = group(cx, rows, &keys, &mut outputs);
    }
    let mut computed = Vec::new();
    let columns = outputs.iter().map(|&output| cx.column_for(output, &mut computed));
    let values = columns.enumerate().map(|(position, value)| Assignment { position, value }).collect();
    Some(Upkeep { index: index.add_source(cx).0, effect, root: cx.project(rows, computed), values })
}

/// Groups rows by some scalars, and makes `outputs` read the keys and calls that they consist of.
fn group(cx: &mut Context, rows: Id, keys: &[ScalarId], outputs: &mut [ScalarId]) -> Id {
    let mut computed = Vec::new();
    let keys: Vec<Binding> =
        keys.iter().map(|&scalar| Binding { column: cx.column_for(scalar, &mut computed), scalar }).collect();
    let mut calls = Vec::new();
    for output in outputs {
        *output = over_groups(cx, *output, &keys, &mut calls);
    }
    let rows = cx.project(rows, computed);
    cx.aggregate(rows, keys.iter().map(|key| key.column).collect(), calls)
}

#[recursive::recursive]
fn over_groups(cx: &mut Context, scalar: ScalarId, keys: &[Binding], calls: &mut Vec<Binding>) -> ScalarId {
    if let Some(known) = keys.iter().chain(calls.iter()).find(|known| known.scalar == scalar) {
        return cx.symbols.read(known.column);
    }
    if matches!(cx.symbols[scalar].op, Op::Aggregate { .. }) {
        let call = calls.push_mut(cx.bind(scalar));
        return cx.symbols.read(call.column);
    }
    let args: Vec<_> = cx.symbols[scalar].args.clone().iter().map(|&arg| over_groups(cx, arg, keys, calls)).collect();
    cx.symbols.with_args(scalar, &args)
}

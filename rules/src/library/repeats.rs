//! One WITH query for a grouping that the statement repeats.

use std::sync::Arc;

use itertools::Itertools;
use recursive::recursive;
use spoolcast_algebra::{Binding, ColumnSet, Definition, DefinitionId, Id, JoinKind, Name, ObjectName, Reader, Rel};

use crate::context::Context;
use crate::context::kinds::On;
use crate::fusion::common::Counterparts;
use crate::rule::Rule;
use crate::rule::rewrite::Rewrite;

pub const RULES: &[Rule] = &[Rule::new(
    "share-repeated-query",
    "Makes a WITH query of a grouping that the statement has several times over.",
    On::ALL,
    Rewrite::Statement(share_repeated_queries),
)
.over(On::AGGREGATE)
.example(
    "SELECT a.shop FROM (SELECT shop, COUNT(*) AS n FROM sale GROUP BY shop) a JOIN (SELECT shop, COUNT(*) AS n FROM \
     sale GROUP BY shop) b ON a.n < b.n",
    "WITH s AS (SELECT shop, COUNT(*) AS n FROM sale GROUP BY shop) SELECT a.shop FROM s a JOIN s b ON a.n < b.n",
)
.shapes(&[
    "SELECT a.i, b.j FROM ({g: SELECT q.i, $total(q) AS j FROM $table q $where(q) GROUP BY 1{| HAVING COUNT(*) > (SELECT \
     MIN(p.n) FROM $table p WHERE p.i = q.i)}}) a $join ($g) b ON a.{i|j} $is b.j",
    "SELECT a.j, b.j FROM (SELECT q.i, SUM(q.n) AS j FROM {t: $table} q WHERE q.k > $number GROUP BY 1) a, (SELECT q.i, \
     SUM(q.{n|n|k}) AS j FROM $t q WHERE q.k > $number GROUP BY 1) b",
    "SELECT a.k FROM $table a WHERE a.i > {s: (SELECT $total(q) FROM $rel q $where(q))} OR a.n = $s",
])];

/// The operators at and under `id`, each before its inputs. Those in views are not the statement's to change.
pub fn top_down(cx: &Context, id: Id) -> Vec<Id> {
    let mut operators = Vec::new();
    let mut pending = vec![id];
    while let Some(id) = pending.pop() {
        operators.push(id);
        if !cx.is_kept_view(id) {
            pending.extend(cx[id].inputs().iter().rev());
        }
    }
    operators
}

/// Each repeat is looked for among all operators again.
const MOST_SHARED: usize = 8;

fn share_repeated_queries(cx: &mut Context, mut root: Id) -> Option<Id> {
    if !cx.reads_a_source_twice() {
        return None;
    }
    for _ in 0..MOST_SHARED {
        let Some(shared) = share_largest_repeat(cx, root) else { break };
        root = shared;
    }
    Some(root)
}

fn share_largest_repeat(cx: &mut Context, root: Id) -> Option<Id> {
    let groupings = top_down(cx, root).into_iter().filter(|&id| is_shareable_grouping(cx, id));
    let outlines = groupings.map(|id| (outline(cx, id), id)).collect_vec();
    let alike = outlines.iter().cloned().into_group_map();
    for (outline, first) in &outlines {
        let repeats = &alike[outline];
        if repeats.len() < 2 || repeats[0] != *first {
            continue;
        }
        let mut counterparts = Counterparts::default();
        let Some(rows) = counterparts.merged(cx, repeats) else { continue };
        let read = columns_read_outside(cx, root, repeats);
        let values = repeats.iter().map(|&id| counterparts.bindings(&(cx.columns(id) & &read)));
        let Some(values) = values.collect::<Option<Vec<_>>>() else { continue };
        // With other calls they are better fused, which also takes in those with other conditions.
        if cx.columns(rows).len() <= cx.columns(*first).len() {
            let readers = share(cx, rows, &values);
            return Some(with_replaced(cx, root, &repeats.iter().copied().zip(readers).collect_vec()));
        }
    }
    None
}

/// Those that the statement at `root` reads, but for what it reads within some of its operators.
fn columns_read_outside(cx: &Context, root: Id, operators: &[Id]) -> ColumnSet {
    let mut read = cx.needed.clone();
    let mut pending = vec![root];
    while let Some(id) = pending.pop() {
        if !operators.contains(&id) {
            read |= &cx[id].reads(&cx.symbols, None);
            pending.extend(cx[id].inputs());
        }
    }
    read
}

/// Whether `id` is a grouping, or one with its HAVING, that may be evaluated once and anywhere.
fn is_shareable_grouping(cx: &Context, id: Id) -> bool {
    let mut below = id;
    while let Rel::Filter { input, .. } | Rel::Join { kind: JoinKind::Single, inputs: [input, _], .. } = cx[below] {
        below = input;
    }
    matches!(cx[below], Rel::Aggregate { .. }) && cx.facts(id).outer.is_empty() && cx.is_repeatable(id)
}

/// What two operators with the same text have in common, and few others.
fn outline(cx: &Context, id: Id) -> Vec<(&'static str, u32)> {
    let mark = |id: Id| match cx[id] {
        Rel::Scan(source) => cx.symbols[source].table.0,
        ref rel => rel.scalars().map(|scalar| cx.symbols[scalar].size).sum(),
    };
    top_down(cx, id).into_iter().map(|id| (cx[id].kind(), mark(id))).collect()
}

/// Adds a definition of `rows`, and gives a reader of it for each list of old columns with their values there.
pub fn share(cx: &mut Context, rows: Id, values: &[Vec<Binding>]) -> Vec<Id> {
    let definition = DefinitionId(cx.definitions.len() as u32);
    let mut computed = Vec::new();
    let scalars = values.iter().flatten().map(|value| value.scalar).unique().collect_vec();
    let columns = scalars.iter().map(|&scalar| cx.column_for(scalar, &mut computed)).collect_vec();
    let root = cx.project(rows, computed);
    let named = columns.iter().map(|&column| (cx.symbols[column].name.clone(), column)).collect();
    let name = ObjectName { database: None, name: Name::new("grouped") };
    cx.definitions.push(Definition { name, is_view: false, root, columns: named, recursion: None });
    let mut readers = Vec::new();
    for own_values in values {
        let columns = columns.iter().map(|&column| (cx.twin(column), column)).collect_vec();
        let read = |value: &Binding| {
            let (_, &(own, _)) = scalars.iter().zip(&columns).find(|&(&scalar, _)| scalar == value.scalar)?;
            Some(Binding { scalar: cx.symbols.read(own), ..*value })
        };
        let bindings = own_values.iter().filter_map(read).collect_vec();
        let reader = cx.add(Rel::Shared(Arc::new(Reader { definition, alias: Name::new("grouped"), columns })));
        readers.push(cx.project(reader, bindings));
    }
    readers
}

#[recursive]
pub fn with_replaced(cx: &mut Context, id: Id, replacements: &[(Id, Id)]) -> Id {
    if let Some(&(_, new)) = replacements.iter().find(|&&(old, _)| old == id) {
        return new;
    }
    let inputs = cx[id].inputs().to_vec().into_iter().map(|input| with_replaced(cx, input, replacements)).collect_vec();
    cx.with_inputs(id, &inputs)
}

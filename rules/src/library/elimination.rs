//! Joins that keys show to be needless.

use itertools::Itertools;
use smallvec::SmallVec;
use spoolcast_algebra::{
    Binding, Column, ColumnId, ColumnSet, Id, JoinKind, Origin, Rel, ScalarId, Scalars, Source, SourceId,
};

use crate::{Context, On, Rewrite, Rule};

pub const RULES: &[Rule] = &[
    Rule::new(
        "eliminate-outer-join",
        "Leaves out a left join on a key whose columns nobody reads.",
        On::LEFT,
        Rewrite::Normalize(eliminate_outer_join),
    )
    .teradata()
    .shapes(&[
        "SELECT $out(a) FROM $rel a LEFT JOIN $rel b ON {a.{i|r} = b.k|$on(a b)}",
        "SELECT $out(a) FROM $rel a LEFT JOIN ({$grouped|$rows}) b ON {a.i = b.i|a.i = b.k|$word(a) = b.s}",
    ]),
    Rule::new(
        "eliminate-parent",
        "Leaves out the join to a foreign key's parent of which only the key is read.",
        On::any(&[On::INNER, On::SEMI]),
        Rewrite::Derive(eliminate_parent),
    )
    .teradata()
    .assumes("the data obeys its foreign keys, also those declared WITH NO CHECK OPTION")
    .shapes(&[
        "SELECT a.i{|, b.k} FROM t2 a JOIN t1 b ON a.f = b.k $where(a)",
        "SELECT a.i FROM t2 a JOIN t1 b ON a.f = b.k{ AND a.j = b.n| AND $test(b)|}",
        "SELECT a.i, c.i FROM $rel c $join t2 a ON $link(a c) JOIN t1 b ON a.f = b.k",
        "SELECT a.i FROM t2 a WHERE a.f IN (SELECT b.k FROM t1 b $where(b))",
        "SELECT a.i{|, b.s} FROM t2 a JOIN t1 b ON a.s = b.s",
    ]),
    Rule::new(
        "eliminate-self-join",
        "Reads a table once that is joined to itself on a key.",
        On::INNER,
        Rewrite::Derive(eliminate_self_join),
    )
    .shapes(&[
        "SELECT $out(a b) FROM {t: $table} a JOIN $t b ON {a.k = b.k|a.k = b.k|a.i = b.i|a.s = b.s} $where(a \
             b)",
        "SELECT a.i, b.j, c.n FROM {t: $table} a $join $rel c ON $link(a c) JOIN $t b ON a.k = b.k{| JOIN $t \
             y ON y.k = b.k}",
    ]),
];

fn eliminate_outer_join(cx: &mut Context, id: Id) -> Option<Id> {
    let (_, on, left, right) = cx.as_join(id).filter(|&(.., right)| !cx.needed.intersects(cx.columns(right)))?;
    // A second match would double the row.
    cx.guard("at most one row matches", cx.matches_once(on, right))?;
    Some(left)
}

fn eliminate_parent(cx: &mut Context, id: Id) -> Option<Id> {
    let (kind, on, left, right) = cx.as_join(id)?;
    if kind == JoinKind::Semi {
        return replace_parent(cx, &[left], right, &cx.symbols.conjuncts(on), false)
            .map(|(terms, _)| cx.filter(left, terms));
    }
    let block = cx.block(id);
    block.inputs.iter().find_map(|&parent| {
        cx.scanned(parent)?;
        let others = block.inputs.iter().copied().filter(|&input| input != parent).collect::<SmallVec<[Id; 8]>>();
        let (terms, keys) = replace_parent(cx, &others, parent, &block.terms, true)?;
        let product = others.iter().copied().reduce(|all, input| cx.join(JoinKind::Inner, all, input, []))?;
        let rest = match cx.as_join(product).filter(|_| others.len() > 1) {
            Some(_) => {
                let on = cx.symbols.and(terms);
                let block = cx.with_condition(product, on);
                let outside = std::mem::take(&mut cx.needed);
                cx.needed = &outside | &keys.iter().flat_map(|key| cx.symbols[key.scalar].columns.iter()).collect();
                let fewer = eliminate_parent(cx, block).unwrap_or(block);
                cx.needed = outside;
                fewer
            }
            None => cx.filter(product, terms),
        };
        Some(cx.project(rest, keys))
    })
}

/// The terms without the parent, and its key's columns as the child has them.
fn replace_parent(
    cx: &mut Context,
    others: &[Id],
    parent: Id,
    terms: &[ScalarId],
    is_read: bool,
) -> Option<(Scalars, Vec<Binding>)> {
    let source = cx.scanned(parent).filter(|_| !matches!(cx[parent], Rel::View { .. }))?;
    let (joining, mut kept): (Scalars, Scalars) = terms.iter().copied().partition(|&term| cx.reads(term, parent));
    let sides = |&term: &ScalarId| {
        let (key, reference) = cx.join_keys(term, parent, others[0])?;
        Some((cx.symbols.column(key)?, cx.symbols.column(reference)?))
    };
    let pairs: SmallVec<[(ColumnId, ColumnId); 4]> = joining.iter().map(sides).collect::<Option<_>>()?;
    let (child, _) = cx.symbols.position(pairs.first()?.1)?;
    if cx.table(child).foreign_keys.is_empty() || !others.iter().any(|&input| has_rows_of(cx, input, child)) {
        return None;
    }
    // Without the constraint a child row may have no parent.
    cx.guard("a foreign key is the whole condition", is_foreign_key(cx, child, source, &pairs))?;
    // A filter may have dropped the parent.
    cx.guard("the parent is whole", cx[parent] == Rel::Scan(source))?;
    let keys: ColumnSet = pairs.iter().map(|&(key, _)| key).collect();
    let read = if is_read { &cx.needed & cx.columns(parent) } else { ColumnSet::new() };
    // The child's text may be the parent's in another case, and its time in another zone.
    let is_same = |&(key, reference): &(ColumnId, ColumnId)| {
        cx.symbols[key].ty == cx.symbols[reference].ty && !cx.symbols[key].ty.has_loose_equality()
    };
    let are_same = pairs.iter().filter(|pair| read.contains(pair.0)).all(is_same);
    (read.is_subset(&keys) && cx.is_unique(parent, &keys)).then_some(())?;
    cx.guard("the child's value is the parent's", are_same)?;
    kept.extend(pairs.iter().map(|&(_, reference)| cx.symbols.is_not_null(cx.symbols.read(reference))));
    let bindings = pairs
        .iter()
        .filter(|pair| read.contains(pair.0))
        .map(|&(column, reference)| Binding { column, scalar: cx.symbols.read(reference) });
    Some((kept, bindings.collect()))
}

/// Whether a source's columns in the rows of `id` come straight from its scan. A union may reuse their ids.
#[recursive::recursive]
fn has_rows_of(cx: &Context, id: Id, source: SourceId) -> bool {
    let passes_on = !matches!(cx[id], Rel::UnionAll { .. } | Rel::Aggregate { .. } | Rel::Rollup { .. });
    cx[id] == Rel::Scan(source) || (passes_on && cx[id].inputs().iter().any(|&input| has_rows_of(cx, input, source)))
}

fn is_foreign_key(cx: &Context, child: SourceId, parent: SourceId, pairs: &[(ColumnId, ColumnId)]) -> bool {
    let positions = |&(key, reference): &(ColumnId, ColumnId)| {
        let is_exact = cx.is_exact_equality(cx.symbols.read(key), cx.symbols.read(reference));
        let (_, at) = cx.symbols.position(reference).filter(|&(source, _)| source == child && is_exact)?;
        Some((Some(cx.symbols.position(key)?.1), at))
    };
    let Some(joined) = pairs.iter().map(positions).collect::<Option<Vec<_>>>() else { return false };
    let table = cx.table(parent);
    cx.table(child).foreign_keys.iter().any(|key| {
        let referenced = match &key.parent_columns[..] {
            // The primary key is known only where the parent has no other key.
            [] => table.keys().exactly_one().ok().unwrap_or_default().iter().copied().map(Some).collect_vec(),
            names => names.iter().map(|name| table.position(name.as_str())).collect_vec(),
        };
        let declared = referenced.into_iter().zip(key.columns.iter().copied()).sorted();
        let stored = cx.catalog.find_in(&key.parent, cx.table(child).name.database.as_ref());
        matches!(stored, Some((_, spoolcast_catalog::Object::Table(id))) if *id == cx.symbols[parent].table)
            && joined.len() == key.columns.len()
            && declared.eq(joined.iter().copied().sorted())
    })
}

/// The table and the condition of a scan, perhaps under a filter.
fn as_table(cx: &Context, id: Id) -> Option<(SourceId, ScalarId)> {
    let (condition, input) = cx.as_filter(id).unwrap_or((ScalarId::TRUE, id));
    if let Rel::Scan(source) = cx[input] { cx.is_movable(condition).then_some((source, condition)) } else { None }
}

/// Views that each add a few columns of one table often meet like this.
fn eliminate_self_join(cx: &mut Context, id: Id) -> Option<Id> {
    let mut block = cx.block(id);
    let tables: SmallVec<[_; 8]> =
        block.inputs.iter().filter_map(|&input| Some((input, as_table(cx, input)?))).collect();
    let same = tables.iter().enumerate().find_map(|(at, &first)| {
        let mut same = SmallVec::<[_; 4]>::from_slice(&[first]);
        for &other in &tables[at + 1..] {
            if same.iter().any(|&(input, (source, _))| is_same_row(cx, &block.terms, (input, source), other.1.0)) {
                same.push(other);
            }
        }
        (same.len() > 1).then_some(same)
    })?;
    let columns: ColumnSet = same.iter().flat_map(|&(input, _)| cx.columns(input).iter()).collect();
    let positions: Vec<(ColumnId, usize)> =
        columns.iter().map(|column| Some((column, cx.symbols.position(column)?.1))).collect::<Option<_>>()?;
    let source = cx.symbols.add_source(Source { columns: ColumnSet::new(), ..cx.symbols[same[0].1.0].clone() });
    let mut bindings = Vec::new();
    for (column, position) in positions {
        let origin = Origin::Table { source, position, nullable: cx.table(source).columns[position].nullable };
        let read = cx
            .symbols
            .table_column(source, position)
            .unwrap_or_else(|| cx.symbols.add_column(Column { origin, ..cx.symbols[column].clone() }));
        bindings.push(Binding { column, scalar: cx.symbols.read(read) });
    }
    let scan = cx.add(Rel::Scan(source));
    let once = cx.project(scan, bindings);
    block.inputs.retain(|input| same.iter().all(|(merged, _)| merged != input));
    let product = block.inputs.iter().fold(once, |all, &input| cx.join(JoinKind::Inner, all, input, []));
    Some(cx.filter(product, block.terms.into_iter().chain(same.iter().map(|&(_, (_, condition))| condition))))
}

/// Whether `terms` pair a row of `source`, which is read at `input`, only with the same row of `other`.
fn is_same_row(cx: &mut Context, terms: &[ScalarId], (input, source): (Id, SourceId), other: SourceId) -> bool {
    let is_equated = |&column: &ColumnId| {
        let twin = cx.symbols.position(column).and_then(|(_, position)| cx.symbols.table_column(other, position));
        let sides = twin.map(|twin| (cx.symbols.read(column), cx.symbols.read(twin)));
        sides.is_some_and(|(a, b)| {
            terms.iter().filter_map(|&term| cx.symbols.equality(term)).any(|sides| sides == (a, b) || sides == (b, a))
        })
    };
    if cx.symbols[source].table != cx.symbols[other].table {
        return false;
    }
    let equated: ColumnSet = cx.columns(input).iter().filter(is_equated).collect();
    // What a filter on one side pins says nothing of the other, so the key must be the table's own.
    let scan = cx.as_filter(input).map_or(input, |(_, scan)| scan);
    !equated.is_empty() && cx.guard("the columns are a key", cx.is_unique(scan, &equated)).is_some()
}

//! Joins that keys show to be needless.

use itertools::Itertools;
use recursive::recursive;
use smallvec::SmallVec;
use spoolcast_algebra::{
    Binding, Column, ColumnId, ColumnSet, Id, JoinKind, Origin, Rel, ScalarId, Scalars, Source, SourceId,
};
use spoolcast_catalog::Object;

use crate::context::Context;
use crate::context::kinds::On;
use crate::context::properties::InnerJoins;
use crate::rule::Rule;
use crate::rule::rewrite::Rewrite;

pub const RULES: &[Rule] = &[
    Rule::new(
        "eliminate-parent",
        "Leaves out the join to a foreign key's parent of which only the key is read.",
        On::any(&[On::INNER, On::SEMI]),
        Rewrite::Derive(eliminate_parent),
    )
    .teradata()
    .assumes("the data obeys its foreign keys, also those declared WITH NO CHECK OPTION")
    .example(
        "SELECT amount FROM sale JOIN shop ON shop.id = sale.shop",
        "SELECT amount FROM sale WHERE shop IS NOT NULL",
    )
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
    .example("SELECT a.item, b.amount FROM sale a JOIN sale b ON a.id = b.id", "SELECT item, amount FROM sale")
    .shapes(&[
        "SELECT $out(a b) FROM {t: $table} a JOIN $t b ON {a.k = b.k|a.k = b.k|a.i = b.i|a.s = b.s} $where(a \
             b)",
        "SELECT a.i, b.j, c.n FROM {t: $table} a $join $rel c ON $link(a c) JOIN $t b ON a.k = b.k{| JOIN $t \
             y ON y.k = b.k}",
    ]),
];

fn eliminate_parent(cx: &mut Context, id: Id) -> Option<Id> {
    let (kind, on, left, right) = cx.as_join(id)?;
    let has_foreign_key = |source: &Source| !cx.catalog.table(source.table).foreign_keys.is_empty();
    if !cx.symbols.sources().iter().any(has_foreign_key) {
        return None;
    }
    if kind == JoinKind::Semi {
        let terms = cx.symbols.conjuncts(on);
        let remainder = without_parent(cx, &[left], right, &terms, &ColumnSet::new())?;
        return Some(cx.filter(left, remainder.terms));
    }
    let joins = cx.inner_joins(id);
    joins.inputs.iter().find_map(|&parent| eliminate_parent_among(cx, &joins, parent))
}

/// Inner joins without their input `parent`, and without any further parent that can then go.
fn eliminate_parent_among(cx: &mut Context, joins: &InnerJoins, parent: Id) -> Option<Id> {
    cx.scanned(parent)?;
    let others: SmallVec<[Id; 8]> = joins.inputs.iter().copied().filter(|&input| input != parent).collect();
    let read = &cx.needed & cx.columns(parent);
    let WithoutParent { terms, keys } = without_parent(cx, &others, parent, &joins.terms, &read)?;
    let rest = if let [only] = others[..] {
        cx.filter(only, terms)
    } else {
        let product = product_of(cx, others[0], &others[1..]);
        let joined = cx.with_terms(product, terms);
        // The child's columns now stand for the parent's key, so they must outlive the next elimination.
        let needed_before = cx.needed.clone();
        for key in &keys {
            cx.needed |= &cx.symbols[key.scalar].columns;
        }
        let fewer = eliminate_parent(cx, joined).unwrap_or(joined);
        cx.needed = needed_before;
        fewer
    };
    Some(cx.project(rest, keys))
}

fn product_of(cx: &mut Context, first: Id, others: &[Id]) -> Id {
    others.iter().fold(first, |product, &input| cx.join(JoinKind::Inner, product, input, []))
}

/// What takes the place of a parent and of the terms that join it.
struct WithoutParent {
    terms: Scalars,
    /// Those columns of its key that are read, as the child has them.
    keys: Vec<Binding>,
}

/// One equality of a join to a parent.
#[derive(Clone, Copy)]
struct KeyPair {
    parent: ColumnId,
    child: ColumnId,
}

/// `None` unless `terms` join `parent` to one of `others` by a foreign key, and only that key is `read` of it.
fn without_parent(
    cx: &mut Context,
    others: &[Id],
    parent: Id,
    terms: &[ScalarId],
    read: &ColumnSet,
) -> Option<WithoutParent> {
    if matches!(cx[parent], Rel::View { .. }) {
        return None;
    }
    let source = cx.scanned(parent)?;
    let mut kept = Scalars::new();
    let mut pairs = SmallVec::<[KeyPair; 4]>::new();
    for &term in terms {
        if cx.reads(term, parent) {
            let (key, reference) = cx.join_keys(term, parent, others[0])?;
            pairs.push(KeyPair { parent: cx.symbols.column(key)?, child: cx.symbols.column(reference)? });
        } else {
            kept.push(term);
        }
    }
    let (child, _) = cx.symbols.position(pairs.first()?.child)?;
    if cx.table(child).foreign_keys.is_empty() || !others.iter().any(|&input| has_rows_of(cx, input, child)) {
        return None;
    }
    // Without the constraint a child row may have no parent.
    cx.guard("a foreign key is the whole condition", is_foreign_key(cx, child, source, &pairs))?;
    // A filter may have dropped the parent.
    cx.guard("the parent is whole", cx[parent] == Rel::Scan(source))?;
    let key: ColumnSet = pairs.iter().map(|pair| pair.parent).collect();
    if !read.is_subset(&key) || !cx.is_unique(parent, &key) {
        return None;
    }
    let read_pairs = pairs.iter().filter(|pair| read.contains(pair.parent));
    // The child's text may be the parent's in another case, and its time in another zone.
    let are_same = read_pairs.clone().all(|pair| {
        let ty = cx.symbols[pair.parent].ty;
        ty == cx.symbols[pair.child].ty && !ty.has_loose_equality()
    });
    cx.guard("the child's value is the parent's", are_same)?;
    kept.extend(pairs.iter().map(|pair| cx.symbols.is_not_null(cx.symbols.read(pair.child))));
    let keys = read_pairs.map(|pair| Binding { column: pair.parent, scalar: cx.symbols.read(pair.child) }).collect();
    Some(WithoutParent { terms: kept, keys })
}

/// Whether a source's columns in the rows of `id` come straight from its scan. A union may reuse their ids.
#[recursive]
fn has_rows_of(cx: &Context, id: Id, source: SourceId) -> bool {
    match &cx[id] {
        Rel::Scan(scanned) => *scanned == source,
        Rel::UnionAll { .. } | Rel::Aggregate { .. } | Rel::Rollup { .. } => false,
        rel => rel.inputs().iter().any(|&input| has_rows_of(cx, input, source)),
    }
}

/// Whether `pairs` are exactly the columns of one of the child's references to the parent.
fn is_foreign_key(cx: &Context, child: SourceId, parent: SourceId, pairs: &[KeyPair]) -> bool {
    let positions = |pair: &KeyPair| {
        let (_, in_parent) = cx.symbols.position(pair.parent)?;
        let (source, in_child) = cx.symbols.position(pair.child)?;
        let is_exact = cx.is_exact_equality(cx.symbols.read(pair.parent), cx.symbols.read(pair.child));
        (source == child && is_exact).then_some((in_parent, in_child))
    };
    let Some(mut joined) = pairs.iter().map(positions).collect::<Option<Vec<_>>>() else { return false };
    joined.sort_unstable();
    cx.table(child).foreign_keys.iter().any(|key| {
        let named = cx.catalog.find_in(&key.parent, cx.table(child).name.database.as_ref());
        if !matches!(named, Some((_, Object::Table(id))) if *id == cx.symbols[parent].table) {
            return false;
        }
        let Some(referenced) = key.referenced(cx.table(parent)) else { return false };
        let declared = referenced.into_iter().zip(key.columns.iter().copied()).sorted();
        joined.len() == key.columns.len() && declared.eq(joined.iter().copied())
    })
}

/// An input that is a scan, perhaps under a filter.
#[derive(Clone, Copy)]
struct FilteredScan {
    input: Id,
    scan: Id,
    source: SourceId,
    condition: ScalarId,
}

impl FilteredScan {
    fn of(cx: &Context, input: Id) -> Option<Self> {
        let (condition, scan) = cx.as_filter(input).unwrap_or((ScalarId::TRUE, input));
        let Rel::Scan(source) = cx[scan] else { return None };
        cx.is_movable(condition).then_some(Self { input, scan, source, condition })
    }
}

/// Views that each add a few columns of one table often meet like this.
fn eliminate_self_join(cx: &mut Context, id: Id) -> Option<Id> {
    let InnerJoins { mut inputs, mut terms } = cx.inner_joins(id);
    let scans: SmallVec<[FilteredScan; 8]> = inputs.iter().filter_map(|&input| FilteredScan::of(cx, input)).collect();
    let merged = scans_of_one_row(cx, &scans, &terms)?;
    let once = scan_once(cx, &merged)?;
    inputs.retain(|input| merged.iter().all(|scan| scan.input != *input));
    terms.extend(merged.iter().map(|scan| scan.condition));
    let product = product_of(cx, once, &inputs);
    Some(cx.filter(product, terms))
}

/// Two or more scans that `terms` make read the same row.
fn scans_of_one_row(
    cx: &mut Context,
    scans: &[FilteredScan],
    terms: &[ScalarId],
) -> Option<SmallVec<[FilteredScan; 4]>> {
    for (at, &first) in scans.iter().enumerate() {
        let mut same = SmallVec::<[FilteredScan; 4]>::from_slice(&[first]);
        for &other in &scans[at + 1..] {
            if same.iter().any(|&scan| is_same_row(cx, terms, scan, other.source)) {
                same.push(other);
            }
        }
        if same.len() > 1 {
            return Some(same);
        }
    }
    None
}

/// One new scan of a table, under a projection that gives the columns of all `scans`. `None` if one reads a ROWID.
fn scan_once(cx: &mut Context, scans: &[FilteredScan]) -> Option<Id> {
    let columns: ColumnSet = scans.iter().flat_map(|scan| cx.columns(scan.input).iter()).collect();
    let positions: Vec<(SourceId, usize)> =
        columns.iter().map(|column| cx.symbols.position(column)).collect::<Option<_>>()?;
    let source = cx.symbols.add_source(Source { columns: ColumnSet::new(), ..cx.symbols[scans[0].source].clone() });
    let mut bindings = Vec::new();
    for (column, (_, position)) in columns.iter().zip(positions) {
        let read = cx.symbols.table_column(source, position).unwrap_or_else(|| {
            let origin = Origin::Table { source, position, nullable: cx.table(source).columns[position].nullable };
            cx.symbols.add_column(Column { origin, ..cx.symbols[column].clone() })
        });
        bindings.push(Binding { column, scalar: cx.symbols.read(read) });
    }
    let scan = cx.add(Rel::Scan(source));
    Some(cx.project(scan, bindings))
}

/// Whether `terms` pair a row of `own` only with the same row of `other`.
fn is_same_row(cx: &mut Context, terms: &[ScalarId], own: FilteredScan, other: SourceId) -> bool {
    if cx.symbols[own.source].table != cx.symbols[other].table {
        return false;
    }
    let is_equated_with_twin = |&column: &ColumnId| {
        let Some((_, position)) = cx.symbols.position(column) else { return false };
        let Some(twin) = cx.symbols.table_column(other, position) else { return false };
        let [a, b] = [column, twin].map(|column| cx.symbols.read(column));
        terms.iter().filter_map(|&term| cx.symbols.equality(term)).any(|sides| sides == (a, b) || sides == (b, a))
    };
    let equated: ColumnSet = cx.columns(own.input).iter().filter(is_equated_with_twin).collect();
    // What a filter on one side pins says nothing of the other, so the key must be the table's own.
    !equated.is_empty() && cx.passes_guard("the columns are a key", cx.is_unique(own.scan, &equated))
}

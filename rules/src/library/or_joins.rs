//! Joins on ORed equalities, which can only be product joins, as several joins on one each.

use recursive::recursive;
use spoolcast_algebra::{
    Aggregate, Binding, ColumnId, ColumnSet, Comparison, DataType, Id, JoinKind, Op, Rel, ScalarId, Scalars, Value,
};

use crate::context::Context;
use crate::context::kinds::On;
use crate::library::subqueries::{as_correlated_join, pull_up};
use crate::rule::Rule;
use crate::rule::rewrite::Rewrite;

pub const RULES: &[Rule] = &[
    Rule::new(
        "split-or-join",
        "Turns a join on ORed equalities, which is a product, into a UNION ALL of joins on each.",
        On::any(&[On::INNER, On::LEFT, On::FULL]),
        Rewrite::Explore(split_or_join),
    )
    .example(
        "SELECT size FROM sale s JOIN shop h ON h.id = s.shop OR h.id = s.item",
        "SELECT size FROM sale s JOIN shop h ON h.id = s.shop UNION ALL SELECT size FROM sale s JOIN shop h ON \
         h.id = s.item AND (h.id <> s.shop OR s.shop IS NULL)",
    )
    .shapes(&[
        "SELECT $out(a b) FROM $rel a {|LEFT |FULL }JOIN $rel b ON {|$test(a b) AND }($link(a b) OR $link(a b){| OR (a.n = b.j \
         AND $test(a b))})",
    ]),
    Rule::new(
        "split-or-search",
        "Turns EXISTS or NOT EXISTS on ORed equalities, which is a product, into a search on each.",
        On::any(&[On::SEMI, On::ANTI]),
        Rewrite::Explore(split_or_search),
    )
    .example(
        "SELECT id FROM shop h WHERE NOT EXISTS (SELECT 1 FROM sale WHERE shop = h.id OR item = h.id)",
        "SELECT id FROM shop h WHERE NOT EXISTS (SELECT 1 FROM sale WHERE shop = h.id) AND NOT EXISTS (SELECT 1 FROM \
         sale WHERE item = h.id)",
    )
    .shapes(&[
        "SELECT $out(a) FROM $rel a WHERE {|NOT }EXISTS (SELECT 1 FROM $table b WHERE {|$test(a b) AND }($link(a b) OR \
         $link(a b){| OR (a.n = b.j AND $test(a b))}))",
        "DELETE FROM t4 WHERE EXISTS (SELECT 1 FROM $table b WHERE {|$test(t4 b) AND }($link(t4 b) OR $link(t4 b)))",
    ]),
    Rule::new(
        "split-or-count",
        "Turns an EXISTS on ORed equalities that stands under OR or CASE into a subquery for each.",
        On::any(&[On::FILTER, On::PROJECT]),
        Rewrite::Normalize(split_or_count),
    )
    .over(On::SINGLE)
    .example(
        "SELECT CASE WHEN EXISTS (SELECT 1 FROM sale WHERE shop = h.id OR item = h.size) THEN 1 END FROM shop h",
        "SELECT CASE WHEN EXISTS (SELECT 1 FROM sale WHERE shop = h.id) OR EXISTS (SELECT 1 FROM sale WHERE item = \
         h.size) THEN 1 END FROM shop h",
    )
    .shapes(&[
        "SELECT a.k, CASE WHEN {|NOT }EXISTS (SELECT 1 FROM $table b WHERE {|$test(b) AND }($link(a b) OR $link(a b))) \
         THEN 1 ELSE 0 END FROM $rel a",
        "SELECT a.k FROM $rel a WHERE $test(a) OR (SELECT COUNT(*) FROM $table b WHERE $link(a b) OR $link(a b)) $is {0|1}",
        "SELECT a.k FROM $table a WHERE a.n = 1 OR EXISTS (SELECT 1 FROM $table b JOIN $table c ON b.k = c.k AND (b.i = a.i \
         OR b.j = a.j) {LEFT|FULL} JOIN $table y ON y.j = b.j)",
    ]),
    Rule::new(
        "search-union-of-keys",
        "Turns EXISTS or NOT EXISTS on one value that may equal any of several into one search of their UNION ALL.",
        On::any(&[On::SEMI, On::ANTI]),
        Rewrite::Explore(search_union_of_keys),
    )
    .example(
        "SELECT id FROM shop h WHERE EXISTS (SELECT 1 FROM sale WHERE shop = h.id OR item = h.id)",
        "SELECT id FROM shop WHERE id IN (SELECT shop FROM sale UNION ALL SELECT item FROM sale)",
    )
    .shapes(&[
        "SELECT $out(a) FROM $rel a WHERE {|NOT }EXISTS (SELECT 1 FROM $table b WHERE {|$test(a b) AND }(a.i = b.i OR \
         a.{i|i|j} = b.j{| OR (a.i = b.n AND $test({b|a b}))}))",
    ]),
];

/// Each side copies the inputs, so more would cost more than they can save.
const MOST_SIDES: usize = 8;

/// A join whose condition has no key, but has an OR with one on every side.
#[derive(Clone)]
struct OrJoin {
    kind: JoinKind,
    left: Id,
    right: Id,
    sides: Scalars,
    other_terms: Scalars,
}

impl OrJoin {
    fn of(cx: &mut Context, id: Id) -> Option<Self> {
        let (kind, on, left, right) = cx.as_join(id)?;
        let has_key = |cx: &Context, terms: &[ScalarId]| {
            terms.iter().any(|&term| cx.join_keys(term, left, right).is_some_and(|(_, key)| cx.reads(key, right)))
        };
        let has_key_on_every_side = |&or: &ScalarId| {
            cx.symbols[or].op == Op::Or
                && cx.symbols[or].args.iter().all(|&side| has_key(cx, &cx.symbols.conjuncts(side)))
        };
        let or = cx.symbols.conjuncts(on).into_iter().find(has_key_on_every_side)?;
        let sides = cx.symbols.disjuncts(or);
        let (_, other_terms) = cx.split(on, |_, term| term == or);
        cx.worthwhile(|cx| !has_key(cx, &other_terms) && cx.is_within_limit(sides.len() <= MOST_SIDES))?;
        cx.is_repeatable(id).then_some(Self { kind, left, right, sides, other_terms })
    }

    /// A search of a new copy of the right input, on one side of the OR.
    fn search(&self, cx: &mut Context, kind: JoinKind, rows: Id, side: ScalarId) -> Id {
        let (copy, on) = self.copy_with_condition(cx, side);
        cx.join(kind, rows, copy, [on])
    }

    fn copy_with_condition(&self, cx: &mut Context, side: ScalarId) -> (Id, ScalarId) {
        let (copy, renaming) = cx.copy(self.right);
        let on = cx.symbols.and(self.other_terms.iter().copied().chain([side]));
        (copy, renaming.scalar(&mut cx.symbols, on))
    }

    /// The left rows with a subquery for each side, and the condition that one of those has found a match.
    fn marked(&self, cx: &mut Context) -> (Id, ScalarId) {
        let mut rows = self.left;
        let mut marks = Scalars::new();
        for &side in &self.sides {
            let (copy, on) = self.copy_with_condition(cx, side);
            let one = cx.integer(1);
            let greatest = cx.call(Aggregate::Max, &[one], DataType::Integer);
            let mut calls = Vec::new();
            let found = cx.bind_among(&mut calls, &"has_match".into(), greatest);
            marks.push(cx.symbols.is_not_null(found));
            let matches = cx.filter(copy, [on]);
            let subquery = cx.aggregate(matches, ColumnSet::new(), calls);
            rows = cx.join(JoinKind::Single, rows, subquery, []);
        }
        (rows, cx.symbols.or(marks))
    }

    /// The same join with its inputs swapped.
    fn mirrored(&self) -> Self {
        Self { left: self.right, right: self.left, ..self.clone() }
    }

    /// The rows that an outer join pads on the right.
    fn padded(&self, cx: &mut Context) -> Id {
        let unmatched = self.unmatched(cx, &self.sides);
        cx.pad(unmatched, &cx.columns(self.right).clone())
    }

    /// The left rows that have no match on any of `sides`.
    fn unmatched(&self, cx: &mut Context, sides: &[ScalarId]) -> Id {
        sides.iter().fold(self.left, |rows, &side| self.search(cx, JoinKind::Anti, rows, side))
    }
}

fn split_or_join(cx: &mut Context, id: Id) -> Option<Id> {
    let join = OrJoin::of(cx, id)?;
    let mut terms = join.other_terms.clone();
    let mut branches = Vec::new();
    for &side in &join.sides {
        branches.push(cx.join(JoinKind::Inner, join.left, join.right, terms.iter().copied().chain([side])));
        // A pair that passes two sides would be returned twice.
        if !cx.is_guard_dropped("the sides exclude each other") {
            terms.push(cx.not_true(side));
        }
    }
    if !cx.passes_guard("no row is padded", join.kind == JoinKind::Inner) {
        branches.push(join.padded(cx));
    }
    if !cx.passes_guard("no right row is preserved", join.kind != JoinKind::Full) {
        branches.push(join.mirrored().padded(cx));
    }
    cx.union_of(&branches, &cx.needed.clone())
}

fn split_or_search(cx: &mut Context, id: Id) -> Option<Id> {
    let join = OrJoin::of(cx, id)?;
    if join.kind == JoinKind::Anti {
        return Some(join.unmatched(cx, &join.sides));
    }
    let mut branches = Vec::new();
    for (at, &side) in join.sides.iter().enumerate() {
        // A row that matches on two sides would be returned twice.
        let earlier = if cx.is_guard_dropped("the sides exclude each other") { &[] } else { &join.sides[..at] };
        let unmatched = join.unmatched(cx, earlier);
        branches.push(join.search(cx, JoinKind::Semi, unmatched, side));
    }
    // The rows of an UPDATE or DELETE cannot pass through a union.
    cx.union_of(&branches, &cx.needed.clone()).or_else(|| {
        let (rows, any) = join.marked(cx);
        Some(cx.filter(rows, [any]))
    })
}

/// EXISTS under OR or CASE is bound as a count of matches, which the operator at `id` compares with zero.
fn split_or_count(cx: &mut Context, id: Id) -> Option<Id> {
    let counting = cx[id].inputs()[0];
    let (kind, on, left, subquery) = as_correlated_join(cx, counting)?;
    let Rel::Aggregate { grouping, input } = cx[subquery].clone() else { return None };
    let [count] = grouping.calls[..] else { return None };
    let counts_rows = cx.is_count(count.scalar) && cx.symbols[count.scalar].args.is_empty();
    if kind != JoinKind::Single || on != ScalarId::TRUE || !grouping.keys.is_empty() || !counts_rows {
        return None;
    }
    if cx.needed.contains(count.column) {
        return None;
    }
    let mut correlated = Scalars::new();
    let searched = pull_up(cx, input, &cx.columns(left).clone(), &mut correlated)?;
    let search = cx.join(JoinKind::Semi, left, searched, correlated);
    let (rows, any) = OrJoin::of(cx, search)?.marked(cx);
    let tested = cx[id].clone().map_scalars(|scalar| with_test_replaced(cx, scalar, count.column, any));
    let is_still_read = tested.reads(&cx.symbols, None).contains(count.column);
    (!is_still_read).then(|| cx.add(tested.with_inputs(&[rows])))
}

/// A scalar with `any` in the place of each test that `count` is above zero, and its negation for each that it is zero.
#[recursive]
fn with_test_replaced(cx: &mut Context, scalar: ScalarId, count: ColumnId, any: ScalarId) -> ScalarId {
    if !cx.symbols[scalar].columns.contains(count) {
        return scalar;
    }
    if let Some((tested, comparison, bound)) = cx.symbols.comparison(scalar)
        && cx.symbols.column(tested) == Some(count)
        && cx.symbols.value(bound).and_then(Value::position) == Some(0.0)
    {
        match comparison {
            Comparison::Gt | Comparison::Ne => return any,
            Comparison::Eq => return cx.symbols.not(any),
            _ => {}
        }
    }
    let args: Scalars =
        cx.symbols[scalar].args.clone().iter().map(|&arg| with_test_replaced(cx, arg, count, any)).collect();
    cx.symbols.with_args(scalar, &args)
}

/// The left rows are read once and stay apart from the union, so an UPDATE or DELETE can have this form too.
fn search_union_of_keys(cx: &mut Context, id: Id) -> Option<Id> {
    let OrJoin { kind, left, right, sides, mut other_terms } = OrJoin::of(cx, id)?;
    let mut searches = Vec::new();
    for side in sides {
        let (filters, links) = cx.split(side, |cx, term| cx.reads_only(term, right));
        let [link] = links[..] else { return None };
        let (sought, key) = cx.join_keys(link, left, right).filter(|_| cx.symbols.is_safe_to_copy(side))?;
        searches.push((sought, key, filters));
    }
    let (sought, first_key, _) = searches[0];
    cx.guard("every side seeks the same value", searches.iter().all(|&(other, ..)| other == sought))?;
    let ty = cx.symbols[first_key].ty;
    if searches.iter().any(|&(_, key, _)| cx.symbols[key].ty != ty) {
        return None;
    }
    let first_column = cx.column_for(first_key, &mut Vec::new());
    let column = cx.twin(first_column);
    let mut branches = Vec::new();
    for (_, scalar, filters) in searches {
        let rows = cx.filter(right, filters);
        branches.push(cx.project(rows, [Binding { column, scalar }]));
    }
    let mut columns: ColumnSet = other_terms.iter().flat_map(|&term| cx.symbols[term].columns.iter()).collect();
    columns = &columns & cx.columns(right);
    columns.insert(column);
    let keys = cx.union_of(&branches, &columns)?;
    other_terms.push(cx.symbols.equal(sought, cx.symbols.read(column)));
    Some(cx.join(kind, left, keys, other_terms))
}

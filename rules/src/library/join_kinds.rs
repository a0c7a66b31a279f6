//! Joins turned into other kinds.

use recursive::recursive;
use spoolcast_algebra::{ColumnSet, Id, JoinKind, ScalarId};

use crate::context::Context;
use crate::context::kinds::On;
use crate::rule::Rule;
use crate::rule::rewrite::Rewrite;

pub const RULES: &[Rule] = &[
    Rule::new(
        "turn-outer-into-inner",
        "Stops padding rows that a later condition drops.",
        On::CONDITION,
        Rewrite::Normalize(turn_outer_into_inner),
    )
    .teradata()
    .over(On::any(&[On::LEFT, On::FULL]))
    .example(
        "SELECT amount FROM sale LEFT JOIN shop ON shop.id = sale.shop WHERE size > 2",
        "SELECT amount FROM sale JOIN shop ON shop.id = sale.shop WHERE size > 2",
    )
    .shapes(&[
        "SELECT $out(a b) FROM $rel a {LEFT|FULL} JOIN $rel b ON $on(a b) WHERE $test({b|b|a|a b})",
        "SELECT $out(a c) FROM $table a {LEFT|FULL} JOIN $table b ON $link(a b) $join $table c ON $on(b c)",
    ]),
    Rule::new(
        "turn-inclusion-into-join",
        "Joins to the distinct rows of a subquery, to reach an index of the outer table.",
        On::SEMI,
        Rewrite::Explore(turn_inclusion_into_join),
    )
    .teradata()
    .example(
        "SELECT id FROM sale WHERE item IN (SELECT item FROM upload)",
        "SELECT id FROM sale JOIN (SELECT DISTINCT item FROM upload) u ON u.item = sale.item",
    )
    .shapes(&["SELECT $out(a) FROM $rel a WHERE {a.i IN (SELECT b.{j|k}|$word(a) IN (SELECT $word(b)} FROM $rel b)"]),
];

/// Inner joins can be ordered freely, and either side duplicated.
fn turn_outer_into_inner(cx: &mut Context, id: Id) -> Option<Id> {
    let condition = cx[id].condition()?;
    // The inputs whose rows are dropped where they fail the condition.
    let filtered_inputs = match cx.as_join(id) {
        None => [Some(cx[id].inputs()[0]), None],
        Some((JoinKind::Inner | JoinKind::Semi, _, left, right)) => [Some(left), Some(right)],
        Some((JoinKind::Left | JoinKind::Anti | JoinKind::Single, _, _, right)) => [None, Some(right)],
        Some((JoinKind::Full, ..)) => return None,
    };
    filtered_inputs.into_iter().flatten().find_map(|input| {
        let unpadded = without_padding(cx, input, condition)?;
        Some(cx.with_input_replaced(id, input, unpadded))
    })
}

/// The joins at `id` with one fewer that pads rows which `condition` rejects.
#[recursive]
fn without_padding(cx: &mut Context, id: Id, condition: ScalarId) -> Option<Id> {
    // A column that is never NULL here has not been padded.
    let may_be_padded = |column| cx.columns(id).contains(column) && !cx.facts(id).not_null.contains(column);
    if !cx.symbols[condition].columns.iter().any(may_be_padded) {
        return None;
    }
    if let Some((_, input)) = cx.as_filter(id) {
        return without_padding(cx, input, condition).map(|input| cx.with_inputs(id, &[input]));
    }
    let (kind, on, left, right) = cx.as_join(id)?;
    // `WHERE r.x IS NULL` or `COALESCE(r.x, 0) = 0` keeps padded rows.
    let mut rejects = |side| {
        cx.reads(condition, side)
            && cx.passes_guard("padded rows fail", cx.symbols.rejects(condition, cx.columns(side)))
    };
    match kind {
        JoinKind::Left if rejects(right) => Some(cx.join(JoinKind::Inner, left, right, [on])),
        JoinKind::Full if rejects(left) => Some(cx.join(JoinKind::Left, left, right, [on])),
        JoinKind::Full if rejects(right) => Some(cx.join(JoinKind::Left, right, left, [on])),
        JoinKind::Full => None,
        _ => match without_padding(cx, left, condition) {
            Some(left) => Some(cx.with_inputs(id, &[left, right])),
            None if kind == JoinKind::Inner => {
                without_padding(cx, right, condition).map(|right| cx.with_inputs(id, &[left, right]))
            }
            None => None,
        },
    }
}

/// An inner join can start from the subquery, and so probe an index or be part of a star join.
fn turn_inclusion_into_join(cx: &mut Context, id: Id) -> Option<Id> {
    let (_, on, left, right) = cx.as_join(id)?;
    let keys =
        cx.symbols.conjuncts(on).into_iter().map(|term| cx.join_keys(term, left, right)).collect::<Option<Vec<_>>>()?;
    let distinct: ColumnSet = keys.iter().map(|&(_, key)| cx.symbols.column(key)).collect::<Option<_>>()?;
    if distinct.is_empty() {
        return None;
    }
    cx.worthwhile(|cx| keys.iter().any(|&(own, _)| is_in_index_out_of_reach(cx, own, keys.len())))?;
    // Case-blind DISTINCT would keep only one of 'a' and 'A', and a case-specific match could be the other.
    cx.guard("equal rows match alike", cx.respects_equality(on, &distinct))?;
    let is_unique = cx.passes_guard("the subquery has no duplicates", cx.is_unique(right, &distinct));
    let right = if is_unique { right } else { cx.aggregate(right, distinct, Vec::new()) };
    Some(cx.join(JoinKind::Inner, left, right, [on]))
}

/// Whether `key` is a column of an index that an inclusion join on so many keys cannot use. It reaches a whole primary
/// index by itself.
fn is_in_index_out_of_reach(cx: &Context, key: ScalarId, key_count: usize) -> bool {
    let Some(column) = cx.symbols.column(key) else { return false };
    let Some((source, position)) = cx.symbols.position(column) else { return false };
    let table = cx.table(source);
    let wider_primary = table.primary_index.iter().filter(|index| index.columns.len() > key_count);
    wider_primary.chain(&table.secondary_indexes).any(|index| index.columns.contains(&position))
}

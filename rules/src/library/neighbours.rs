//! LAG and LEAD in place of a join of each row to the one before or after it.

use std::sync::Arc;

use spoolcast_algebra::{
    Binding, ColumnId, ColumnSet, DataType, Id, Op, Rel, ScalarId, SortKey, Window, WindowFunction,
};

use crate::context::Context;
use crate::context::block::{Block, Input};
use crate::context::kinds::On;
use crate::context::sequences::has_nothing_between;
use crate::fusion::common::{CommonSource, Counterparts};
use crate::fusion::reading::Reading;
use crate::fusion::self_join::{SelfJoin, for_each_input, windowed};
use crate::fusion::stand_in::{Anchor, StandIn};
use crate::rule::Rule;
use crate::rule::rewrite::Rewrite;

pub const RULES: &[Rule] = &[Rule::new(
    "window-for-neighbour",
    "Turns a join to the row of the day or number before, or after, into LAG or LEAD.",
    Block::KINDS,
    Rewrite::ExploreBlock(|cx, id| for_each_input(cx, id, window_for_neighbour)),
)
.example(
    "SELECT a.id, b.amount FROM sale a LEFT JOIN sale b ON b.id = a.id - 1",
    "SELECT id, CASE WHEN LAG(id) OVER (ORDER BY id) = id - 1 THEN LAG(amount) OVER (ORDER BY id) END FROM sale",
)
.shapes(&[
    "SELECT a.k, $value(b) FROM {t: $table} a {|LEFT }JOIN $t b ON {b.k = a.k - 1|b.k = a.k + 1|a.k = b.k + 1}{| AND \
     b.i = a.i| AND $test(b)} $where(a)",
    "WITH u AS (SELECT q.{key: i|s} AS o, q.n, $total(q) AS j FROM $table q GROUP BY 1, 2) SELECT a.n, b.j FROM u a \
     {|LEFT }JOIN u b ON b.n = a.n {-|+} 1 AND b.o = a.o",
    "SELECT a.k, b.k FROM {t: $table} a LEFT JOIN $t b ON b.n = a.n - 1{| AND a.i = b.i| AND a.i = b.j}",
    "WITH u AS (SELECT q.i, q.j, ROW_NUMBER() OVER (PARTITION BY q.i ORDER BY q.j) AS n FROM $table q) SELECT a.j, b.j \
     FROM u a {|LEFT }JOIN u b ON a.i = b.i AND a.n = b.n + 1",
]),
Rule::new(
    "window-for-found-neighbour",
    "Turns a join to the row whose key LAG or LEAD has found into more of those calls.",
    Block::KINDS,
    Rewrite::ExploreBlock(|cx, id| for_each_input(cx, id, window_for_found_neighbour)),
)
.example(
    "SELECT a.id, b.amount FROM (SELECT id, LAG(id) OVER (ORDER BY id) AS earlier FROM sale) a LEFT JOIN sale b ON \
     b.id = a.earlier",
    "SELECT id, LAG(amount) OVER (ORDER BY id) FROM sale",
)
.shapes(&[
    "SELECT a.k, $value(b) FROM (SELECT q.k, q.i, q.j, {LAG|LEAD}(q.{x: k|k|j}) OVER ({|PARTITION BY q.i }ORDER BY q.$x{| \
     DESC}) AS o FROM {t: $table} q $where(q)) a {|LEFT }JOIN $t b ON b.{$x|$x|n} = a.o{| AND b.i = a.i| AND b.i = a.j| \
     AND $test(b)}",
    "SELECT a.k, b.j FROM (SELECT q.k, LAG(q.k) OVER (ORDER BY q.k) AS o FROM {t: $table} q) a LEFT JOIN (SELECT q.k, \
     COALESCE(q.j, 1) AS j FROM $t q) b ON b.k = a.o",
        "WITH u AS (SELECT q.i, q.j, COUNT(*) AS n FROM $table q GROUP BY 1, 2) SELECT a.j, b.n FROM (SELECT i, j, LAG(j) \
     OVER (PARTITION BY i ORDER BY j) AS o FROM u) a {|LEFT }JOIN u b ON b.j = a.o{| AND b.i = a.i}",
])];

/// The join's own term stays, so that a gap in the numbers still finds no row.
fn window_for_neighbour(cx: &mut Context, block: &Block, position: usize) -> Option<Id> {
    let input = block.inputs[position];
    let step = block.terms_of(cx, input).into_iter().find_map(|term| Step::of(cx, term, input.rows))?;
    let mut anchors = Anchor::of_columns(cx, block, input);
    anchors.retain(|anchor| anchor.key != step.neighbour);
    let mut reading = Reading::of(cx, input.rows);
    reading.drop_null_tests(cx, &anchors.iter().map(|anchor| anchor.key).chain([step.neighbour]).collect());
    if !cx.is_repeatable(input.rows) {
        return None;
    }
    let join = SelfJoin::of(cx, block, position, reading, &anchors)?;
    let CommonSource { rows, conditions, counterparts } = &join.source;
    let sequence = counterparts.of_column(cx, step.neighbour);
    if !join.columns.contains(step.own) || counterparts.of_column(cx, step.own) != sequence {
        return None;
    }
    let sequence = cx.symbols.column(sequence)?;
    let is_numbered = cx.is_unique(*rows, &join.partition.iter().copied().chain([sequence]).collect());
    cx.guard("no two rows have one number", is_numbered)?;

    let keys =
        anchors.iter().zip(join.keys(cx)).map(|(anchor, scalar)| Binding { column: anchor.key, scalar }).collect();
    let (mut stand_in, calls) = neighbour(cx, input.rows, counterparts, conditions[1], step.function)?;
    stand_in.keys = keys;
    let order = vec![SortKey { column: sequence, descending: false, nulls_first: true }];
    join.finish(cx, block, order, calls, stand_in)
}

/// The row with the key that a window has found is the one that it found it in, if no other has that key.
fn window_for_found_neighbour(cx: &mut Context, block: &Block, position: usize) -> Option<Id> {
    if !cx.kinds.contains(On::WINDOW) {
        return None;
    }
    let input = block.inputs[position];
    let anchors = Anchor::of_columns(cx, block, input);
    let mut inner = block.inputs.iter().enumerate().filter(|&(at, other)| at != position && other.is_inner());
    let (at, found) = inner.find_map(|(at, other)| Some((at, FoundKey::of(cx, other.rows, &anchors)?)))?;
    if !cx.is_repeatable(input.rows) || !cx.is_repeatable(found.input) {
        return None;
    }
    let mut reading = Reading::of(cx, input.rows);
    reading.drop_null_tests(cx, &anchors.iter().map(|anchor| anchor.key).collect());
    let readings = vec![Reading::of(cx, found.input), reading];
    let CommonSource { rows, conditions, counterparts } = CommonSource::of(cx, readings)?;

    // Each of the window's columns, with what the neighbour's is to equal.
    let mut window = Window::clone(&found.window);
    let sought = window.partition.iter().map(|key| (key, key)).chain([(found.sequence, found.column)]);
    let (mut key, mut keys, mut key_anchors) = (ColumnSet::new(), Vec::new(), Vec::new());
    for (column, value) in sought {
        let (own, value) = (counterparts.of_column(cx, column), cx.symbols.read(value));
        let mut joined = anchors.iter().filter(|anchor| anchor.equals.contains(&value));
        let anchor = joined.find(|anchor| counterparts.of_column(cx, anchor.key) == own)?;
        key.insert(cx.symbols.column(own)?);
        keys.push(Binding { column: anchor.key, scalar: value });
        key_anchors.push(anchor.clone());
    }
    cx.guard("no two rows have one key", cx.is_unique(rows, &key))?;

    let (mut stand_in, calls) = neighbour(cx, input.rows, &counterparts, conditions[1], found.function)?;
    stand_in.conditions.retain(|&condition| condition != ScalarId::TRUE);
    stand_in.keys = keys;
    stand_in.require_keys(cx, &cx.facts(block.inputs[at].rows).not_null.clone());
    if cx.facts(found.input).not_null.contains(found.sequence) {
        // The key is then NULL only where there is no such row, and so is all else that is taken from it.
        stand_in.exists = cx.symbols.is_not_null(cx.symbols.read(found.column));
        stand_in.conditions.retain(|&condition| condition != stand_in.exists);
        let taken = calls.iter().map(|call| call.column).collect();
        let values = stand_in.values.iter().filter(|value| cx.symbols.is_null_when(value.scalar, &taken));
        stand_in.null_if_absent = values.map(|value| value.column).collect();
    }
    window.calls.extend(calls);
    let rows = cx.filter(rows, [conditions[0]]);
    let rows = cx.project(rows, counterparts.bindings(cx.columns(found.input))?);
    let rows = windowed(cx, rows, window);
    let rows = cx.filter(rows, found.above.terms);
    let mut block = block.clone();
    block.replace_inputs(&[at, position], Input::inner(cx.project(rows, found.above.computed)));
    stand_in.replace(cx, &mut block, input, &key_anchors);
    Some(block.finish(cx))
}

/// A window with LAG or LEAD of the one column that it sorts by.
struct FoundKey {
    /// The filters and projections over it.
    above: Reading,
    window: Arc<Window>,
    input: Id,
    sequence: ColumnId,
    /// That of the call.
    column: ColumnId,
    function: WindowFunction,
}

impl FoundKey {
    /// The one at or just under `rows`, if one of `anchors` is joined to that call.
    fn of(cx: &mut Context, rows: Id, anchors: &[Anchor]) -> Option<Self> {
        let above = Reading::of(cx, rows);
        let &[leaf] = &above.leaves[..] else { return None };
        let Rel::Window { window, input } = cx[leaf].clone() else { return None };
        let [SortKey { column: sequence, .. }] = window.order[..] else { return None };
        let (column, function) = window.calls.iter().find_map(|call| {
            let Op::Window { function: function @ (WindowFunction::Lag | WindowFunction::Lead), .. } =
                cx.symbols[call.scalar].op
            else {
                return None;
            };
            let is_joined = anchors.iter().any(|anchor| anchor.equals.contains(&cx.symbols.read(call.column)));
            (is_joined && cx.symbols[call.scalar].args[..] == [cx.symbols.read(sequence)])
                .then_some((call.column, function))
        })?;
        Some(Self { above, window, input, sequence, column, function })
    }
}

/// The row of `rows` that LAG or LEAD gives, if it passes `condition`, and the calls that this takes.
fn neighbour(
    cx: &mut Context,
    rows: Id,
    counterparts: &Counterparts,
    condition: ScalarId,
    function: WindowFunction,
) -> Option<(StandIn, Vec<Binding>)> {
    let mut values = counterparts.bindings(cx.columns(rows))?;
    let stored: ColumnSet = values
        .iter()
        .map(|value| value.scalar)
        .chain([condition])
        .flat_map(|scalar| cx.symbols[scalar].columns.iter())
        .collect();
    let mut calls = Vec::new();
    let mut taken = Vec::new();
    for column in stored.iter() {
        if matches!(cx.symbols[column].ty, DataType::Large(_)) {
            return None;
        }
        taken.push(Binding { column, scalar: shifted(cx, function, column, &mut calls) });
    }
    for value in &mut values {
        value.scalar = cx.inline(value.scalar, &taken);
    }
    let conditions = vec![cx.inline(condition, &taken)];
    Some((StandIn { conditions, ..StandIn::always(values) }, calls))
}

/// LAG or LEAD of a column, whose call is among `calls` from now on.
pub fn shifted(cx: &mut Context, function: WindowFunction, column: ColumnId, calls: &mut Vec<Binding>) -> ScalarId {
    let call = cx.symbols.add(Op::Window { function, frame: None }, &[cx.symbols.read(column)], cx.symbols[column].ty);
    let side = if function == WindowFunction::Lag { "previous" } else { "next" };
    let name = format!("{side}_{}", cx.symbols[column].name);
    cx.bind_among(calls, &name.as_str().into(), call)
}

/// An equality that makes a column of a neighbour one less or one more than a row's own.
struct Step {
    neighbour: ColumnId,
    own: ColumnId,
    function: WindowFunction,
}

impl Step {
    fn of(cx: &Context, term: ScalarId, neighbours: Id) -> Option<Self> {
        let (a, b) = cx.symbols.equality(term)?;
        let (a, a_offset) = cx.with_offset(a)?;
        let (b, b_offset) = cx.with_offset(b)?;
        let (neighbour, own, distance) =
            if cx.columns(neighbours).contains(a) { (a, b, b_offset - a_offset) } else { (b, a, a_offset - b_offset) };
        let function = match distance {
            -1 => WindowFunction::Lag,
            1 => WindowFunction::Lead,
            _ => return None,
        };
        let is_step = has_nothing_between(cx.symbols[own].ty) && cx.columns(neighbours).contains(neighbour);
        is_step.then_some(Self { neighbour, own, function })
    }
}

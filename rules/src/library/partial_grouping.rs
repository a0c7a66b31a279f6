//! Partial GROUP BY: rows are grouped before they are joined or united, so that fewer move and meet (manual, pp. 29,
//! 236 to 242). Whether statistics allow it, and whether it pays, is for the cost model to say.

use std::sync::Arc;

use itertools::Itertools;
use smallvec::SmallVec;
use spoolcast_algebra::{
    Aggregate, Arithmetic, Binding, ColumnId, ColumnSet, DataType, Decimal, Grouping, Id, JoinKind, Op, Rel, ScalarId,
    Union,
};

use crate::context::Context;
use crate::context::copy::Renaming;
use crate::context::kinds::On;
use crate::library::aggregation::{aggregate_of_one_row, as_projection};
use crate::rule::Rule;
use crate::rule::rewrite::Rewrite;

pub const RULES: &[Rule] = &[
    Rule::new(
        "group-before-join",
        "Groups either input of a join, or both, by its join and grouping columns first.",
        On::AGGREGATE,
        Rewrite::SaturateEach(group_before_join),
    )
    .over(On::any(&[On::INNER, On::LEFT]))
    .teradata()
    .example(
        "SELECT size, SUM(amount) FROM sale JOIN shop ON shop.id = sale.shop GROUP BY size",
        "SELECT size, SUM(part) FROM (SELECT shop, SUM(amount) AS part FROM sale GROUP BY shop) s JOIN shop ON id \
         = s.shop GROUP BY size",
    )
    .shapes(&[
        "SELECT {key: $column({a|b})}, $aggregate(a){|, $aggregate(b)} FROM $rel a {|LEFT }JOIN $rel b ON $on(a b) \
         GROUP BY $key",
        "SELECT {COUNT(*)|$aggregate(a)}{|, $total(b)} FROM $table a {|LEFT }JOIN $table b ON {$link(a b)|a.s = b.x|b.n \
         = 1}",
        "SELECT a.{key: i|k}, $total(b), {COUNT(*)|$total(a)|SUM(COALESCE(b.j, 1))} FROM $table a {|LEFT }JOIN $table \
         b ON a.$key = b.i GROUP BY a.$key",
        "SELECT {|b.n, }AVG(a.{i|m|g|r}){|, AVG(b.j)} FROM $table b {|LEFT }JOIN $table a ON $link(a b) GROUP BY b.n",
        "SELECT DISTINCT $column(a), $column({a|b}) FROM $rel a {|LEFT }JOIN $rel b ON $on(a b)",
        "SELECT b.n, $aggregate(a) FROM $table a, $table b GROUP BY b.n",
    ]),
    Rule::new(
        "group-before-all-joins",
        "Groups the one input that the aggregates read before any of several joins, or before a computed key.",
        On::AGGREGATE,
        Rewrite::Saturate(group_before_all_joins),
    )
    .over(On::empty())
    .teradata()
    .example(
        "SELECT h.size, SUM(amount) FROM sale s JOIN shop h ON h.id = s.shop JOIN shop g ON g.id = s.item GROUP BY 1",
        "SELECT h.size, SUM(part) FROM (SELECT shop, item, SUM(amount) AS part FROM sale GROUP BY 1, 2) s JOIN shop \
         h ON h.id = s.shop JOIN shop g ON g.id = s.item GROUP BY 1",
    )
    .shapes(&[
        "SELECT {key: $column({a|b|c})}, $aggregate(a){|, COUNT(*)} FROM $table a {|LEFT }JOIN $table b ON $on(a b) \
         {|LEFT }JOIN $table c ON {$link(a c)|$link(b c)|a.s = c.x} GROUP BY $key",
        "SELECT b.n, {SUM|MAX}(a.j) FROM $table a JOIN $table b ON a.n = b.n JOIN $table c ON c.n = a.i GROUP BY b.n",
        "SELECT {key: {a|b}.n + 1|COALESCE(b.j, a.i)|CHARACTER_LENGTH(a.s)}, {SUM|COUNT}(a.j) FROM $table a {|LEFT }JOIN \
         $table b ON $link(a b) GROUP BY $key",
        "SELECT $total(a), COUNT(*) FROM $table a, $table b, $table c WHERE {$link(a b)|b.n = 1} AND $link(b c)",
        "SELECT b.n, {SUM|COUNT}(a.i) FROM $table a, $table b, $table c WHERE b.n = c.n GROUP BY b.n",
        "SELECT SUM(a.n) FROM $table a JOIN $table b ON a.s = b.x JOIN $table c ON c.n = b.n",
    ]),
    Rule::new(
        "group-union-branches",
        "Groups each branch of a UNION ALL first.",
        On::AGGREGATE,
        Rewrite::Saturate(group_union_branches),
    )
    .over(On::UNION)
    .teradata()
    .example(
        "SELECT item, COUNT(*) FROM (SELECT item FROM sale UNION ALL SELECT item FROM upload) u GROUP BY item",
        "SELECT item, SUM(n) FROM (SELECT item, COUNT(*) AS n FROM sale GROUP BY item UNION ALL SELECT item, \
         COUNT(*) FROM upload GROUP BY item) u GROUP BY item",
    )
    .shapes(&[
        "SELECT {key: $column(a)}, $aggregate(a){|, $aggregate(a)} FROM ($union) a GROUP BY $key",
        "SELECT $aggregate(a) FROM ($union) a",
    ]),
];

/// The grouping at `id` and its input, if it has not been split yet and may be.
fn as_splittable(cx: &Context, id: Id) -> Option<(Arc<Grouping>, Id)> {
    let Rel::Aggregate { grouping, input } = &cx[id] else { return None };
    let has_parts = |call: &Binding| {
        use Aggregate::{Avg, Count, Max, Min, Sum};
        matches!(cx.symbols[call.scalar].op, Op::Aggregate { function: Avg | Count | Max | Min | Sum, .. })
            && cx.is_pure(call.scalar)
    };
    // Grouping again what was grouped early would reach nearly every set of tables.
    let is_split = grouping.is_partial
        || grouping.calls.iter().any(|call| cx.reads_introduced(call.scalar))
        || cx[*input].inputs().iter().any(|&below| is_partial(cx, below));
    (!is_split && grouping.calls.iter().all(has_parts)).then(|| (grouping.clone(), *input))
}

fn is_partial(cx: &Context, id: Id) -> bool {
    matches!(&cx[id], Rel::Aggregate { grouping, .. } if grouping.is_partial)
}

fn group_before_join(cx: &mut Context, id: Id) -> Vec<Id> {
    let Some((grouping, join)) = as_splittable(cx, id) else { return Vec::new() };
    let Some((kind, on, left, right)) = cx.as_join(join) else { return Vec::new() };
    let read = columns_read(cx, &grouping);
    let mut inputs: SmallVec<[EarlyInput; 2]> = SmallVec::new();
    for side in [left, right] {
        if cx.worthwhile(|cx| cx.as_join(side).is_none() || is_promising_join(cx, side, on, &read)).is_some() {
            inputs.extend(EarlyInput::of(cx, &grouping, side, &[on], kind == JoinKind::Left && side == right));
        }
    }
    let both = (inputs.len() == 2).then_some(&inputs[..]);
    let mut alternatives = Vec::new();
    for early in inputs.chunks(1).chain(both) {
        let Some(split) = Split::of(cx, &grouping, early) else { continue };
        let sides = [left, right].map(|side| split.in_place_of(side));
        let joined = cx.with_inputs(join, &sides);
        alternatives.push(split.finish(cx, &grouping, joined));
    }
    alternatives
}

/// Whether it is worth grouping `join` before it is joined further on `on`, for calls that read some columns. Each order
/// of a block has such joins, and most cannot repay the step (assumed): only to count their rows gains little, and
/// keys of several tables multiply, so that hardly any rows merge.
fn is_promising_join(cx: &Context, join: Id, on: ScalarId, read: &ColumnSet) -> bool {
    let join_keys = &cx.symbols[on].columns & cx.columns(join);
    let mut tables = join_keys.iter().map(|key| cx.symbols.position(key).map(|(table, _)| table));
    (read.is_empty() || read.intersects(cx.columns(join))) && tables.all_equal()
}

/// The joins keep one order, which matters little once their largest input has shrunk.
fn group_before_all_joins(cx: &mut Context, id: Id) -> Option<Id> {
    let (grouping, top) = as_splittable(cx, id)?;
    let read = columns_read(cx, &grouping);
    // The operators that the grouping goes below, from the top down, and their scalars.
    let mut passed = SmallVec::<[Id; 8]>::new();
    let mut scalars = SmallVec::<[ScalarId; 8]>::new();
    let mut input = top;
    // A key such as `EXTRACT(YEAR FROM sold)` is computed after the joins, so the early key is its column.
    if let Rel::Project { ref bindings, input: joins } = cx[top] {
        passed.push(top);
        scalars.extend(bindings.iter().map(|binding| binding.scalar));
        input = joins;
    }
    while let Some((kind @ (JoinKind::Inner | JoinKind::Left), on, left, right)) = cx.as_join(input) {
        passed.push(input);
        scalars.push(on);
        let unpadded = if kind == JoinKind::Inner { &[left, right][..] } else { &[left] };
        input = unpadded.iter().copied().find(|&side| read.is_subset(cx.columns(side)))?;
    }
    // A lone join is left to `group-before-join`.
    if read.is_empty() || passed.len() < 2 {
        return None;
    }
    let early = EarlyInput::of(cx, &grouping, input, &scalars, false)?;
    let split = Split::of(cx, &grouping, &[early])?;
    let mut rebuilt = split.in_place_of(input);
    for above in passed.into_iter().rev() {
        rebuilt = cx.with_input_replaced(above, input, rebuilt);
        input = above;
    }
    Some(split.finish(cx, &grouping, rebuilt))
}

fn columns_read(cx: &Context, grouping: &Grouping) -> ColumnSet {
    grouping.calls.iter().flat_map(|call| cx.symbols[call.scalar].columns.iter()).collect()
}

/// Among several joins there are many places to group at. One with more keys than this seldom shrinks its rows
/// (assumed), and is not tried.
const MOST_KEYS_AMONG_JOINS: usize = 4;

/// An input of joins that can be grouped first.
struct EarlyInput {
    id: Id,
    /// Its columns that the joins or the last grouping compare.
    keys: ColumnSet,
    /// Whether a left join gives it NULLs where it has no match.
    is_padded: bool,
}

impl EarlyInput {
    /// `None` if grouping the input would be wrong under the scalars that are evaluated above it, or could not shrink it.
    fn of(cx: &mut Context, grouping: &Grouping, id: Id, above: &[ScalarId], is_padded: bool) -> Option<Self> {
        let is_divided = |call: &Binding| cx.reads(call.scalar, id) && !cx.reads_only(call.scalar, id);
        if grouping.calls.iter().any(is_divided) || !above.iter().all(|&scalar| cx.is_pure(scalar)) {
            return None;
        }
        let compared = above.iter().fold(grouping.keys.clone(), |all, &scalar| &all | &cx.symbols[scalar].columns);
        let keys = &compared & cx.columns(id);
        // Without keys an empty input would give a row to join.
        cx.guard("the early grouping has keys", !keys.is_empty())?;
        let is_one_of_many = above.len() > 1 || cx.as_join(id).is_some();
        cx.worthwhile(|_| !is_one_of_many || keys.len() <= MOST_KEYS_AMONG_JOINS)?;
        if cx.is_unique(id, &keys) {
            return None;
        }
        // A case-specific join would tell apart what the early grouping merges.
        cx.guard("equal keys join alike", above.iter().all(|&scalar| cx.respects_equality(scalar, &keys)))?;
        Some(Self { id, keys, is_padded })
    }
}

/// A grouping in two stages.
struct Split {
    /// Each early input, with its partial grouping.
    grouped: SmallVec<[(Id, Id); 2]>,
    /// The grouping's calls, over the joined rows.
    last_calls: Vec<Binding>,
    /// Those of their columns that are counts.
    counts: ColumnSet,
    averages: Vec<Binding>,
}

impl Split {
    /// `None` if some call cannot be computed from partial results.
    fn of(cx: &mut Context, grouping: &Grouping, inputs: &[EarlyInput]) -> Option<Self> {
        let mut early_calls = vec![Vec::new(); inputs.len()];
        let mut last_calls = Vec::new();
        let (calls, averages) = without_averages(cx, &grouping.calls)?;
        let counts = calls.iter().filter(|call| is_count(cx, call.scalar)).map(|call| call.column).collect();
        for call in &calls {
            let owner = inputs.iter().position(|input| cx.reads(call.scalar, input.id));
            if owner.is_none() && cx.ignores_duplicates(call.scalar) {
                last_calls.push(*call);
                continue;
            }
            let combining = combining_function(cx, call.scalar)?;
            let mut part = match owner {
                Some(at) => {
                    let partial = cx.bind_once(call.scalar, call.column);
                    early_calls[at].push(partial);
                    partial_result(cx, partial, &inputs[at])?
                }
                None => aggregate_of_one_row(cx, call.scalar)?,
            };
            // A joined row stands for as many rows as the groups of the other inputs had.
            for at in (0..inputs.len()).filter(|&at| combining == Aggregate::Sum && Some(at) != owner) {
                let count = row_count(cx, grouping, at);
                if !early_calls[at].contains(&count) {
                    early_calls[at].push(count);
                }
                part = repeated(cx, part, count.column, &inputs[at])?;
            }
            last_calls.push(combined(cx, call, combining, part));
        }
        let group = |(input, calls): (&EarlyInput, _)| (input.id, partial(cx, input.id, input.keys.clone(), calls));
        Some(Self { grouped: inputs.iter().zip(early_calls).map(group).collect(), last_calls, counts, averages })
    }

    /// The partial grouping of an input, or the input itself if it has none.
    fn in_place_of(&self, input: Id) -> Id {
        self.grouped.iter().find(|&&(own, _)| own == input).map_or(input, |&(_, grouped)| grouped)
    }

    /// The rows of `grouping`, from the joins of the partial groupings.
    fn finish(self, cx: &mut Context, grouping: &Grouping, joined: Id) -> Id {
        let mut calls = self.last_calls;
        // The last grouping is dropped where each group is one row already (manual, p. 240).
        if !grouping.keys.is_empty()
            && cx.is_unique(joined, &grouping.keys)
            && let Some(projection) = as_projection(cx, &calls, joined)
        {
            return cx.project(projection, self.averages);
        }
        let mut zeroed = Vec::new();
        for call in &mut calls {
            // The sum of no counts is NULL, but the count of no rows is 0.
            let is_safe = !self.counts.contains(call.column) || !grouping.keys.is_empty();
            if !cx.passes_guard("a count cannot be of no rows", is_safe) {
                let column = call.column;
                *call = cx.bind_once(call.scalar, column);
                zeroed.push(Binding { column, scalar: cx.zero_if_null(call.column, cx.symbols[column].ty) });
            }
        }
        let totals = cx.aggregate(joined, grouping.keys.clone(), calls);
        let totals = cx.project(totals, zeroed);
        cx.project(totals, self.averages)
    }
}

/// The digits of a BIGINT. Numbers of no more than these cannot add up to more than a DECIMAL holds.
const MOST_DIGITS_AVERAGED: u8 = 19;

/// The calls with a sum and a count in place of each AVG, and the quotients that give the averages.
fn without_averages(cx: &mut Context, calls: &[Binding]) -> Option<(Vec<Binding>, Vec<Binding>)> {
    let mut plain = Vec::new();
    let mut averages = Vec::new();
    for call in calls {
        if cx.symbols[call.scalar].op != (Op::Aggregate { function: Aggregate::Avg, distinct: false }) {
            plain.push(*call);
            continue;
        }
        let argument = cx.symbols[call.scalar].args[0];
        // An average cannot overflow, so its sum must not.
        let sum_type = match cx.symbols[argument].ty {
            DataType::Float => DataType::Float,
            exact => {
                let (_, scale) = exact.digits().filter(|&(precision, _)| precision <= MOST_DIGITS_AVERAGED)?;
                DataType::Decimal { precision: Decimal::MAX_DIGITS, scale }
            }
        };
        let widened = cx.retyped(argument, sum_type);
        let parts = [(Aggregate::Sum, widened, sum_type), (Aggregate::Count, argument, DataType::BigInt)];
        let operands = parts.map(|(function, argument, ty)| {
            let scalar = cx.symbols.add(Op::Aggregate { function, distinct: false }, &[argument], ty);
            let part = plain.push_mut(cx.bind_once(scalar, call.column));
            cx.retyped(cx.symbols.read(part.column), DataType::Float)
        });
        // Where the count is 0 the sum is NULL, and so is the quotient.
        let scalar = cx.symbols.add(Op::Arithmetic(Arithmetic::Divide), &operands, DataType::Float);
        averages.push(Binding { scalar, ..*call });
    }
    Some((plain, averages))
}

fn partial(cx: &mut Context, input: Id, keys: ColumnSet, calls: Vec<Binding>) -> Id {
    cx.add(Rel::Aggregate { grouping: Arc::new(Grouping { keys, calls, is_partial: true }), input })
}

fn is_count(cx: &Context, call: ScalarId) -> bool {
    matches!(cx.symbols[call].op, Op::Aggregate { function: Aggregate::Count, .. })
}

/// The aggregate that makes a call's result of its partial results.
fn combining_function(cx: &mut Context, call: ScalarId) -> Option<Aggregate> {
    match cx.symbols[call].op {
        Op::Aggregate { function: function @ (Aggregate::Min | Aggregate::Max), .. } => Some(function),
        Op::Aggregate { function: Aggregate::Sum | Aggregate::Count, distinct } => {
            // The same value can be in two early groups.
            cx.guard("no call is DISTINCT", !distinct)?;
            Some(Aggregate::Sum)
        }
        _ => None,
    }
}

/// `call` as the aggregate `function` of its parts.
fn combined(cx: &mut Context, call: &Binding, function: Aggregate, part: ScalarId) -> Binding {
    let ty = cx.symbols[call.scalar].ty;
    Binding { scalar: cx.symbols.add(Op::Aggregate { function, distinct: false }, &[part], ty), ..*call }
}

/// What a row of the join reads of a partial call of `input`.
fn partial_result(cx: &mut Context, partial: Binding, input: &EarlyInput) -> Option<ScalarId> {
    if input.is_padded {
        // `SUM(COALESCE(x, 1))` takes in a padded row, which no early group has.
        let is_null = cx.symbols.is_null_when(cx.symbols[partial.scalar].args[0], cx.columns(input.id));
        cx.guard("a padded row adds nothing", is_null)?;
        if !cx.passes_guard("the aggregate of a padded row is NULL", !is_count(cx, partial.scalar)) {
            return Some(cx.zero_if_null(partial.column, cx.symbols[partial.scalar].ty));
        }
    }
    Some(cx.symbols.read(partial.column))
}

/// COUNT(*) for the early input at this position. It is a BIGINT, since the statement may have no count that could
/// overflow.
fn row_count(cx: &mut Context, grouping: &Grouping, position: usize) -> Binding {
    let count = cx.symbols.add(Op::Aggregate { function: Aggregate::Count, distinct: false }, &[], DataType::BigInt);
    // Each input needs a column of its own.
    let first = cx.bind_once(count, grouping.calls[0].column);
    if position == 0 { first } else { cx.bind_once(count, first.column) }
}

/// The sum of as many copies of `part` as `count` of `input` says, in the type of `part`. That is a part of the whole
/// sum, so it overflows only where the whole could.
fn repeated(cx: &mut Context, part: ScalarId, count: ColumnId, input: &EarlyInput) -> Option<ScalarId> {
    let ty = cx.symbols[part].ty;
    if !ty.is_numeric() {
        return None;
    }
    let one = cx.integer(1);
    let mut times = cx.symbols.read(count);
    if input.is_padded && !cx.is_guard_dropped("every row has a count") {
        times = cx.symbols.add(Op::Coalesce, &[times, one], DataType::BigInt);
    }
    if part != one {
        let product_type = Arithmetic::Multiply.result(ty, DataType::BigInt)?;
        times = cx.symbols.add(Op::Arithmetic(Arithmetic::Multiply), &[part, times], product_type);
    }
    Some(cx.retyped(times, ty))
}

/// A branch without keys gives a row even if it is empty, so no count is lost.
fn group_union_branches(cx: &mut Context, id: Id) -> Option<Id> {
    let (grouping, input) = as_splittable(cx, id)?;
    let Rel::UnionAll { union, inputs } = cx[input].clone() else { return None };
    let has_types_of_whole = |columns: &Vec<ColumnId>| {
        columns.iter().zip(&union.outputs).all(|(&own, &output)| cx.symbols[own].ty == cx.symbols[output].ty)
    };
    // A UNION loses its duplicates in the one spool that all branches write.
    if grouping.calls.is_empty() || !union.branches.iter().all(has_types_of_whole) {
        return None;
    }
    let (calls, averages) = without_averages(cx, &grouping.calls)?;
    let functions: Vec<Aggregate> =
        calls.iter().map(|call| combining_function(cx, call.scalar)).collect::<Option<_>>()?;

    let mut of_groups = Union { outputs: grouping.keys.iter().collect(), branches: Vec::new() };
    let mut last_calls = Vec::new();
    for (call, function) in calls.iter().zip(functions) {
        let part = *of_groups.outputs.push_mut(cx.twin(call.column));
        last_calls.push(combined(cx, call, function, cx.symbols.read(part)));
    }
    let mut branches = Vec::new();
    for (&branch, columns) in inputs.iter().zip(&union.branches) {
        let renaming: Renaming = union.outputs.iter().copied().zip(columns.iter().copied()).collect();
        let in_branch = |call: &Binding| {
            let scalar = renaming.scalar(&mut cx.symbols, call.scalar);
            cx.bind(scalar)
        };
        let own_calls: Vec<Binding> = calls.iter().map(in_branch).collect();
        let keys = grouping.keys.iter().map(|key| renaming.column(key));
        of_groups.branches.push(keys.chain(own_calls.iter().map(|call| call.column)).collect());
        branches.push(partial(cx, branch, renaming.columns(&grouping.keys), own_calls));
    }
    let united = cx.add(Rel::UnionAll { union: Arc::new(of_groups), inputs: branches.into() });
    let totals = cx.aggregate(united, grouping.keys.clone(), last_calls);
    Some(cx.project(totals, averages))
}

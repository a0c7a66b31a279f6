//! Counting the rows of a history for each day of a calendar, which is a product join.

use itertools::Itertools;
use spoolcast_algebra::{Aggregate, Binding, ColumnSet, Comparison, DataType, Id, Op, ScalarId};

use crate::context::Context;
use crate::context::kinds::On;
use crate::library::grouped_joins::{GroupedJoins, LARGEST_SHARE_LEFT, keys_of};
use crate::library::two_stages::widened;
use crate::rule::Rule;
use crate::rule::rewrite::Rewrite;

pub const RULES: &[Rule] = &[
    Rule::new(
        "group-before-range-join",
        "Groups rows by the columns that a product join compares, before that join.",
        On::AGGREGATE,
        Rewrite::ExploreEach(group_before_range_join),
    )
    .example(
        "SELECT size, MAX(amount) FROM sale JOIN shop ON size BETWEEN shop AND item GROUP BY size",
        "SELECT size, MAX(most) FROM (SELECT shop, item, MAX(amount) AS most FROM sale GROUP BY 1, 2) s JOIN shop ON size \
         BETWEEN shop AND item GROUP BY size",
    )
    .shapes(&[
        "SELECT b.n, {COUNT(*)|$aggregate(a)} FROM $table a JOIN $table b ON b.n {>=|>=|>} a.i AND b.n {<=|<=|<} a.j WHERE \
         b.n {BETWEEN 1 AND 2|>= 1|> 0|< 3|<= 1} GROUP BY b.n{|, a.i}",
        "SELECT SUM(a.k) FROM $table a JOIN $table b ON {b.n|b.m} {<|<=|>|>=} a.{n|m}{| WHERE b.n = 1}",
        "SELECT COUNT(*) FROM $table a JOIN $table b ON b.x {<|<=|>|>=} a.s",
    ]),
    Rule::new(
        "count-starts-and-ends",
        "Counts or sums the periods that hold each day as those that have begun by then, less those that have ended.",
        On::AGGREGATE,
        Rewrite::ExploreEach(count_starts_and_ends),
    )
    .example(
        "SELECT size, COUNT(*) FROM sale JOIN shop ON size >= item AND size < shop GROUP BY size",
        "SELECT size, SUM(n) FROM (SELECT item AS bound, COUNT(*) AS n FROM sale WHERE item < shop GROUP BY 1 UNION ALL \
         SELECT shop, -COUNT(*) FROM sale WHERE item < shop GROUP BY 1) e JOIN shop ON size >= bound GROUP BY size HAVING \
         SUM(n) > 0",
    )
    .shapes(&[
        "SELECT b.n, {COUNT(*)|COUNT(*)|SUM(a.k)|COUNT(a.f)|SUM(a.m)|AVG(a.f)} FROM $table a JOIN $table b ON b.n {>=|>} a.i \
         AND {b.n {<=|<} a.j|(b.n {<=|<} a.j OR a.j IS NULL)|b.n <= COALESCE(a.j, 9)} $where(b) GROUP BY b.n{|, a.n|, a.s}",
        "SELECT COUNT(*), SUM(a.f) FROM $table a JOIN $table b ON b.k BETWEEN a.i AND a.j",
    ]),
];

fn group_before_range_join(cx: &mut Context, id: Id) -> Vec<Id> {
    let Some(grouped) = GroupedJoins::of(cx, id) else { return Vec::new() };
    let is_joined_by_range = |&position: &usize| {
        let terms = grouped.block.terms_of(cx, grouped.block.inputs[position]);
        let compares =
            |comparison| terms.iter().any(|&term| cx.symbols.comparison(term).is_some_and(|it| it.1 == comparison));
        !compares(Comparison::Eq)
            && [Comparison::Lt, Comparison::Le, Comparison::Gt, Comparison::Ge].into_iter().any(compares)
    };
    let positions = grouped.measured_inputs(cx).into_iter().filter(is_joined_by_range).collect_vec();
    positions.into_iter().filter_map(|at| grouped.clone().grouping_early(cx, at)).collect()
}

/// The terms by which the rows of an input are joined to the days that their periods hold.
struct Period {
    day: ScalarId,
    start: ScalarId,
    end: ScalarId,
    /// How a day compares with the start once the period has begun.
    begun: Comparison,
    /// How it compares with the end once that is over.
    ended: Comparison,
    /// Whether a period whose end is NULL goes on for ever. Otherwise it holds no day.
    may_be_open: bool,
}

impl Period {
    fn of(cx: &Context, terms: &[ScalarId], history: Id) -> Option<Self> {
        use Comparison::{Ge, Gt, Le, Lt};
        // The day, how it compares, and the bound.
        let parts = |term| {
            let (a, comparison, b) = cx.symbols.comparison(term)?;
            let (day, comparison, bound) =
                if cx.reads(a, history) { (b, comparison.flipped(), a) } else { (a, comparison, b) };
            let is_plain =
                cx.reads_only(bound, history) && cx.symbols.is_safe_to_copy(bound) && !cx.reads(day, history);
            is_plain.then_some((day, comparison, bound))
        };
        let &[first, second] = terms else { return None };
        let is_start = |term| parts(term).is_some_and(|(_, comparison, _)| matches!(comparison, Ge | Gt));
        let (from, until) = if is_start(first) { (first, second) } else { (second, first) };
        let (day, begun @ (Ge | Gt), start) = parts(from)? else { return None };
        let sides = cx.symbols.disjuncts(until);
        let (same_day, lasts @ (Le | Lt), end) = sides.iter().find_map(|&side| parts(side))? else { return None };
        let may_be_open = sides.iter().any(|&side| cx.symbols.operand(side, &Op::IsNull) == Some(end));
        let ty = cx.symbols[start].ty;
        let is_period = day == same_day && sides.len() == 1 + usize::from(may_be_open);
        let are_comparable = cx.symbols[end].ty == ty && !ty.has_loose_equality() && cx.is_exact_equality(day, start);
        (is_period && are_comparable).then_some(Self { day, start, end, begun, ended: lasts.negated(), may_be_open })
    }

    /// Whether a row's period cannot end before it has begun.
    fn is_in_order(&self, cx: &mut Context) -> ScalarId {
        let comparison =
            if (self.begun, self.ended) == (Comparison::Ge, Comparison::Gt) { Comparison::Le } else { Comparison::Lt };
        let in_order = cx.symbols.compare(self.start, comparison, self.end);
        if !self.may_be_open {
            return in_order;
        }
        let is_open = cx.symbols.is_null(self.end);
        cx.symbols.or([in_order, is_open])
    }
}

fn count_starts_and_ends(cx: &mut Context, id: Id) -> Vec<Id> {
    let Some(grouped) = GroupedJoins::of(cx, id) else { return Vec::new() };
    grouped.measured_inputs(cx).into_iter().filter_map(|at| with_starts_and_ends(cx, grouped.clone(), at)).collect()
}

fn with_starts_and_ends(cx: &mut Context, mut grouped: GroupedJoins, position: usize) -> Option<Id> {
    let history = grouped.block.inputs[position].rows;
    let terms = grouped.block.terms.extract_if(.., |term| cx.reads(*term, history)).collect_vec();
    let period = Period::of(cx, &terms, history)?;
    let keys = &grouped.columns_above(cx, history) & cx.columns(history);
    let is_exact_sum = |call: &Binding| {
        let node = &cx.symbols[call.scalar];
        matches!(node.op, Op::Aggregate { function: Aggregate::Count | Aggregate::Sum, distinct: false })
            && node.ty.digits().is_some()
            && cx.reads_only(call.scalar, history)
            && node.args.iter().all(|&argument| cx.symbols.is_safe_to_copy(argument))
    };
    // A row's start and its end must come to the same group.
    let respects_equality = grouped.scalars_above(cx, history).iter().all(|&it| cx.respects_equality(it, &keys));
    if !grouped.calls.iter().all(is_exact_sum) || !respects_equality || !cx.is_repeatable(history) {
        return None;
    }

    let mut tallies = Tallies::default();
    let rows_left = cx.call(Aggregate::Count, &[], DataType::BigInt);
    let rows_left = tallies.total(cx, rows_left);
    let results = grouped.calls.iter().map(|call| tallies.result(cx, call)).collect_vec();
    let is_in_order =
        if cx.is_guard_dropped("no period ends before it begins") { ScalarId::TRUE } else { period.is_in_order(cx) };
    let history = cx.filter(history, [is_in_order]);
    let (events, has_happened) = events(cx, history, &period, &keys, &tallies.changes)?;
    grouped.block.inputs[position].rows = events;
    grouped.block.terms.push(has_happened);

    let joined = grouped.block.finish(cx);
    let joined = cx.project(joined, grouped.computed);
    let last_keys = keys_of(cx, grouped.operator);
    let mut last = cx.aggregate(joined, last_keys.clone(), tallies.totals);
    // A day on which all have ended has no group.
    if !cx.passes_guard("every group has a period", last_keys.is_empty()) {
        let any_left = is_positive(cx, rows_left);
        last = cx.filter(last, [any_left]);
    }
    let last = cx.project(last, results);
    Some(cx.project(last, grouped.averages))
}

/// The sums and counts of a grouping, as the totals of what starts add to them and ends take away.
#[derive(Default)]
struct Tallies {
    /// A column of the events for each, with its call over the periods that start or end there.
    changes: Vec<Binding>,
    totals: Vec<Binding>,
}

impl Tallies {
    fn total(&mut self, cx: &mut Context, call: ScalarId) -> ScalarId {
        let column = cx.symbols[call].columns.iter().next().map(|column| &cx.symbols[column].name);
        let name = match column.filter(|name| !name.as_str().is_empty()) {
            Some(column) if cx.is_count(call) => format!("{column}_count_change"),
            Some(column) => format!("{column}_change"),
            None => "count_change".to_owned(),
        };
        let call = widened(cx, call);
        let change = cx.bind_among(&mut self.changes, &name.as_str().into(), call);
        let total = cx.call(Aggregate::Sum, &[change], cx.symbols[change].ty);
        cx.bind_among(&mut self.totals, &"total".into(), total)
    }

    fn result(&mut self, cx: &mut Context, call: &Binding) -> Binding {
        let total = self.total(cx, call.scalar);
        let node = cx.symbols[call.scalar].clone();
        let value = if cx.is_count(call.scalar) {
            let zero = cx.integer(0);
            cx.symbols.add(Op::Coalesce, &[total, zero], cx.symbols[total].ty)
        } else {
            // The sum of no values is NULL, and not what is left once they have cancelled out.
            let values = cx.call(Aggregate::Count, &node.args, DataType::BigInt);
            let values = self.total(cx, values);
            let has_values = is_positive(cx, values);
            cx.only_if(has_values, total)
        };
        Binding { scalar: cx.retyped(value, node.ty), ..*call }
    }
}

fn is_positive(cx: &mut Context, count: ScalarId) -> ScalarId {
    let zero = cx.integer(0);
    cx.symbols.compare(count, Comparison::Gt, zero)
}

/// A row for each value of `keys` and each day on which periods start or end, and the term that joins a day to those
/// that lie behind it.
fn events(
    cx: &mut Context,
    history: Id,
    period: &Period,
    keys: &ColumnSet,
    changes: &[Binding],
) -> Option<(Id, ScalarId)> {
    let bound = cx.symbols.add_computed("bound".into(), period.start);
    let one = cx.integer(1);
    let is_end = cx.symbols.add_computed("is_end".into(), one);
    let mut branches = Vec::new();
    for (scalar, flag) in [(period.start, 0), (period.end, 1)] {
        let rows = cx.project(history, [Binding { column: bound, scalar }]);
        let calls = changes.iter().map(|change| cx.bind(change.scalar)).collect_vec();
        let mut signed = vec![Binding { column: is_end, scalar: cx.integer(flag) }];
        for (change, call) in changes.iter().zip(&calls) {
            let value = cx.symbols.read(call.column);
            let scalar = if flag == 0 { value } else { cx.symbols.add(Op::Negate, &[value], cx.symbols[value].ty) };
            signed.push(Binding { scalar, ..*change });
        }
        let groups = cx.aggregate(rows, keys | &ColumnSet::of(bound), calls);
        cx.worthwhile(|cx| cx.rows(groups) <= LARGEST_SHARE_LEFT * cx.rows(history))?;
        branches.push(cx.project(groups, signed));
    }
    let mut columns = keys.clone();
    columns.extend(changes.iter().map(|change| change.column).chain([bound, is_end]));
    let events = cx.union_of(&branches, &columns)?;
    let mut sides = Vec::new();
    for (comparison, flag) in [(period.begun, 0), (period.ended, 1)] {
        let has_passed = cx.symbols.compare(period.day, comparison, cx.symbols.read(bound));
        let flag = cx.integer(flag);
        let is_of_kind =
            if period.begun == period.ended { ScalarId::TRUE } else { cx.symbols.equal(cx.symbols.read(is_end), flag) };
        sides.push(cx.symbols.and([has_passed, is_of_kind]));
    }
    Some((events, cx.symbols.or(sides)))
}

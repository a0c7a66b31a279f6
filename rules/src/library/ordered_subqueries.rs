//! A window in place of a subquery that aggregates the rows before or after the current one, in its own table.

use itertools::Itertools;
use spoolcast_algebra::{
    Aggregate, Arithmetic, Binding, ColumnId, ColumnSet, DataType, Id, Op, Rel, ScalarId, SortKey, WindowFunction,
};

use crate::context::Context;
use crate::context::block::{Block, Input};
use crate::context::kinds::On;
use crate::fusion::calls::masked_arguments;
use crate::fusion::reading::Reading;
use crate::fusion::self_join::SelfJoin;
use crate::fusion::stand_in::{Anchor, StandIn};
use crate::fusion::summary::can_be_masked;
use crate::fusion::triangle::Triangle;
use crate::library::neighbours::shifted;
use crate::library::subqueries::as_correlated_join;
use crate::library::two_stages::widened;
use crate::rule::Rule;
use crate::rule::rewrite::Rewrite;

pub const RULES: &[Rule] = &[Rule::new(
    "window-for-ordered-subquery",
    "Turns a subquery on the earlier or later rows of the same table into RANK, LAG, LEAD or a sliding aggregate.",
    On::SINGLE,
    Rewrite::LastResort(window_for_ordered_subquery),
)
.example(
    "SELECT a.id, (SELECT COUNT(*) FROM sale b WHERE b.id > a.id) FROM sale a",
    "SELECT id, RANK() OVER (ORDER BY id DESC) - 1 FROM sale",
)
.shapes(&[
    "SELECT a.k, (SELECT COUNT({*|*|b.j|b.n|DISTINCT b.j|DISTINCT b.n}) FROM {t: $table} b WHERE b.{x: j|n} {<|<=|>|>=} \
     a.$x{| AND b.i = a.i| AND b.s = a.s}{| AND $test(b)}) FROM $t a $where(a)",
    "SELECT a.k, (SELECT {$aggregate(b)|MAX(b.k)|MIN(b.k)} FROM {t: $table} b WHERE b.{x: k|k|j} {<|<=|>|>=} a.$x{| AND \
     b.i = a.i}{| AND $test(b)}) FROM $t a $where(a)",
    "WITH u AS (SELECT q.i, q.j, COUNT(*) AS n FROM $table q GROUP BY 1, 2) SELECT a.j, (SELECT {MIN(b.j)|MAX(b.j)|\
     SUM(b.n)} FROM u b WHERE b.i = a.i AND b.j {<|>} a.j) FROM u a",
    "SELECT a.k, (SELECT COUNT(*) FROM {t: $table} b WHERE b.i = a.{i|n} AND b.j < a.{j|k}) FROM $t a",
    "WITH u AS (SELECT q.k, q.j, {ROW_NUMBER() OVER (ORDER BY q.k)|q.k * 2} AS n FROM $table q) SELECT a.n, (SELECT \
     {SUM|COUNT|MAX|AVG}(b.j) FROM u b WHERE b.n BETWEEN a.n - {1|2} AND a.n{| - 1| + 1}) FROM u a",
    "SELECT a.k, (SELECT SUM(b.j) FROM {t: $table} b WHERE b.k BETWEEN a.k - 1 AND a.k) FROM $t a",
])];

/// The window sorts all rows. For fewer current rows than this share of them, the join may cost less (assumed).
const LEAST_CURRENT_SHARE: f64 = 0.01;

/// A scalar subquery that aggregates the rows which a triangle picks.
struct OrderedSubquery {
    /// The rows that it picks from.
    source: Reading,
    triangle: Triangle,
    calls: Vec<Binding>,
    /// What it computes from those.
    computed: Vec<Binding>,
}

impl OrderedSubquery {
    fn of(cx: &mut Context, subquery: Id, current: Id) -> Option<Self> {
        let Reading { leaves, terms: having, computed } = Reading::of(cx, subquery);
        let &[total] = &leaves[..] else { return None };
        let Rel::Aggregate { grouping, input } = cx[total].clone() else { return None };
        if !grouping.keys.is_empty() || !having.is_empty() || !cx.is_repeatable(input) {
            return None;
        }
        let mut source = Reading::of(cx, input);
        let correlated = source.terms.extract_if(.., |&mut term| cx.reads(term, current)).collect_vec();
        let triangle = Triangle::of(cx, &correlated, current)?;
        let own: ColumnSet = source.leaves.iter().flat_map(|&leaf| cx.columns(leaf).iter()).collect();
        let is_closed = source.leaves.iter().all(|&leaf| cx.facts(leaf).outer.is_empty())
            && triangle.pairs.iter().all(|&(_, other)| own.contains(other))
            && source.computed.iter().chain(&grouping.calls).all(|binding| !cx.reads(binding.scalar, current));
        // The window takes in rows that no current row picks, such as the last.
        let can_slide = |call: &Binding| can_be_masked(cx, call.scalar) && cx.symbols.can_only_overflow(call.scalar);
        let can_slide = grouping.calls.iter().all(can_slide);
        (is_closed && can_slide).then(|| Self { source, triangle, calls: grouping.calls.clone(), computed })
    }
}

fn window_for_ordered_subquery(cx: &mut Context, id: Id) -> Option<Id> {
    let (_, on, current, subquery) = as_correlated_join(cx, id)?;
    if on != ScalarId::TRUE || !cx.reads_a_source_twice() || !cx.facts(current).outer.is_empty() {
        return None;
    }
    let OrderedSubquery { mut source, triangle, calls, computed } = OrderedSubquery::of(cx, subquery, current)?;
    source.drop_null_tests(cx, &triangle.pairs.iter().map(|&(_, other)| other).collect());
    let mut block = Block::of(cx, current);
    let anchor = |&(own, key)| Anchor { key, term: None, equals: block.equals(cx, cx.symbols.read(own)) };
    let anchors = triangle.pairs.iter().map(anchor).collect_vec();
    block.inputs.push(Input::inner(subquery));
    let mut join = SelfJoin::of(cx, &block, block.inputs.len() - 1, source, &anchors)?;
    cx.worthwhile(|cx| cx.rows(current) >= LEAST_CURRENT_SHARE * cx.rows(join.source.rows))?;

    // A row with a NULL among the compared columns picks none.
    let compared = triangle.pairs.iter().zip(&join.partition);
    let nullable = compared.filter(|&(&(own, _), _)| !cx.facts(current).not_null.contains(own)).collect_vec();
    let tests = nullable.into_iter().map(|(_, &column)| cx.symbols.is_not_null(cx.symbols.read(column))).collect_vec();
    let has_place = cx.symbols.and(tests);

    let mut window = OrderedWindow::new(cx, &triangle, &mut join)?;
    let is_only_call = calls.len() == 1;
    let mut values = Vec::new();
    for Binding { column, scalar } in calls {
        let call = join.source.counterparts.scalar(cx, scalar);
        let neighbour = if is_only_call { window.neighbour(cx, call) } else { None };
        let value = neighbour.or_else(|| window.rank(cx, call)).or_else(|| window.running(cx, column, call))?;
        let value = cx.retyped(value, cx.symbols[column].ty);
        values.push(Binding { column, scalar: of_no_rows_unless(cx, has_place, call, value) });
    }
    for binding in computed {
        values.push(Binding { scalar: cx.inline(binding.scalar, &values), ..binding });
    }
    let OrderedWindow { order, calls, .. } = window;
    join.finish(cx, &block, vec![order], calls, StandIn::always(values))
}

/// `value`, but what `call` gives for no rows where `condition` fails.
fn of_no_rows_unless(cx: &mut Context, condition: ScalarId, call: ScalarId, value: ScalarId) -> ScalarId {
    if cx.passes_guard("the compared columns are not NULL", condition == ScalarId::TRUE) {
        return value;
    }
    if !cx.is_count(call) {
        return cx.only_if(condition, value);
    }
    let ty = cx.symbols[value].ty;
    let zero = cx.integer(0);
    let zero = cx.retyped(zero, ty);
    cx.symbols.add(Op::Case, &[condition, value, zero], ty)
}

/// The calls of a window in which the rows that a triangle picks come before the current one.
struct OrderedWindow<'t> {
    triangle: &'t Triangle,
    order: SortKey,
    /// What else a row must pass to be picked.
    condition: ScalarId,
    /// The columns that are not NULL in a row that is picked.
    not_null: ColumnSet,
    has_no_ties: bool,
    calls: Vec<Binding>,
}

impl<'t> OrderedWindow<'t> {
    /// Takes the column to sort by from the partition of `join`.
    fn new(cx: &mut Context, triangle: &'t Triangle, join: &mut SelfJoin) -> Option<Self> {
        let rows = join.source.rows;
        let compared: ColumnSet = join.partition.iter().copied().collect();
        let column = join.partition.pop()?;
        let partition = join.partition.iter().copied().collect();
        cx.guard("no number is missing", !triangle.is_band() || cx.is_gapless(rows, &partition, column))?;
        let descending = triangle.is_descending();
        // NULLs must come after all rows that count those before them.
        let nulls_first = !descending && cx.facts(rows).not_null.contains(column);
        Some(Self {
            triangle,
            order: SortKey { column, descending, nulls_first },
            condition: join.source.conditions[1],
            not_null: &compared | &cx.facts(rows).not_null,
            has_no_ties: cx.is_unique(rows, &compared),
            calls: Vec::new(),
        })
    }

    /// LAG or LEAD for the nearest value of the order's column. It sorts the rows anew, so no other call may follow.
    fn neighbour(&mut self, cx: &mut Context, call: ScalarId) -> Option<ScalarId> {
        let sequence = cx.symbols.read(self.order.column);
        let function = match (&cx.symbols[call].op, self.order.descending) {
            (Op::Aggregate { function: Aggregate::Max, .. }, false) => WindowFunction::Lag,
            (Op::Aggregate { function: Aggregate::Min, .. }, true) => WindowFunction::Lead,
            _ => return None,
        };
        let is_nearest = cx.symbols[call].args[0] == sequence && !self.triangle.includes_current();
        if !is_nearest || self.triangle.is_band() || !self.has_no_ties || self.condition != ScalarId::TRUE {
            return None;
        }
        self.order = SortKey { descending: false, nulls_first: true, ..self.order };
        Some(shifted(cx, function, self.order.column, &mut self.calls))
    }

    /// A rank for a count of rows, or of the values of the order's column. Ties do it no harm.
    fn rank(&mut self, cx: &mut Context, call: ScalarId) -> Option<ScalarId> {
        let Op::Aggregate { function: Aggregate::Count, distinct } = cx.symbols[call].op else { return None };
        if self.triangle.is_band() {
            return None;
        }
        let counted = cx.symbols[call].args.first().copied();
        let function = if distinct {
            cx.guard("it counts what it sorts by", counted == Some(cx.symbols.read(self.order.column)))?;
            WindowFunction::DenseRank
        } else {
            let counts_rows = counted.is_none_or(|value| cx.symbols.is_never_null(value, &self.not_null));
            cx.guard("it counts every row", counts_rows)?;
            cx.guard("the rows that tie are not counted", !self.triangle.includes_current())?;
            WindowFunction::Rank
        };
        cx.guard("all earlier rows are picked", self.condition == ScalarId::TRUE)?;
        let rank = cx.symbols.add(Op::Window { function, frame: None }, &[], DataType::Integer);
        let rank = cx.bind_among(&mut self.calls, &"ranking".into(), rank);
        if self.triangle.includes_current() {
            return Some(rank);
        }
        let one = cx.integer(1);
        Some(cx.symbols.add(Op::Arithmetic(Arithmetic::Subtract), &[rank, one], DataType::Integer))
    }

    /// The aggregate of a frame, for the value of `column`.
    fn running(&mut self, cx: &mut Context, column: ColumnId, call: ScalarId) -> Option<ScalarId> {
        let Op::Aggregate { function, distinct: false } = cx.symbols[call].op else { return None };
        cx.guard("no two rows tie", self.has_no_ties)?;
        let call = widened(cx, call);
        let args = masked_arguments(cx, call, self.condition);
        let op = Op::Window { function: WindowFunction::Aggregate(function), frame: Some(self.triangle.frame()) };
        let ty = cx.symbols[call].ty;
        let total = cx.symbols.add(op, &args, ty);
        let total = cx.bind_among(&mut self.calls, &cx.symbols[column].name.clone(), total);
        // The manual does not say that a COUNT of an empty frame is 0.
        if cx.is_count(call) && !self.triangle.includes_current() {
            return Some(cx.zero_if_null(cx.symbols.column(total)?, ty));
        }
        Some(total)
    }
}

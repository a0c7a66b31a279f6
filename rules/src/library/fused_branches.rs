//! One pass over a source for several branches of a UNION ALL.

use std::sync::Arc;

use itertools::{Itertools, izip};
use spoolcast_algebra::{Binding, ColumnId, DataType, Id, JoinKind, Name, Op, Rel, ScalarId, Union, Value};

use crate::context::Context;
use crate::context::kinds::On;
use crate::fusion::common::CommonSource;
use crate::fusion::reading::{Identity, Reading};
use crate::fusion::summary::{Fused, Summary};
use crate::library::read_once::sets_of;
use crate::library::repeats::{share, top_down, with_replaced};
use crate::rule::Rule;
use crate::rule::rewrite::Rewrite;

pub const RULES: &[Rule] = &[Rule::new(
    "fuse-union-branches",
    "Reads a source once for the branches of a UNION ALL that filter or group it in different ways.",
    On::UNION,
    Rewrite::ExploreEach(fuse_union_branches),
)
.example(
    "SELECT id, 1 FROM sale WHERE item < 5 UNION ALL SELECT id, 2 FROM sale WHERE item > 9",
    "SELECT id, CASE WHEN item < 5 THEN 1 ELSE 2 END FROM sale WHERE item < 5 OR item > 9",
)
.shapes(&[
    "SELECT a.k, $int(a) FROM {t: $table} a WHERE a.{x: i|n} $is $number UNION ALL SELECT b.k, $int(b) FROM $t b WHERE \
         b.$x {$is $number|IS NULL}{| UNION ALL SELECT c.n, 7 FROM {$t|$table} c $where(c)}",
    "SELECT a.s, 'a' FROM {t: $table} a $where(a) UNION ALL SELECT b.s, 'b' FROM $t b WHERE b.s $is $letter",
    "SELECT 1, a.{key: i|s}, $total(a) FROM {t: $table} a $where(a) GROUP BY 2{| HAVING COUNT(*) > 1} UNION ALL SELECT \
         2, b.$key, $total(b) FROM $t b $where(b) GROUP BY 2",
    "SELECT 1, $total(a) FROM {t: $table} a $where(a) UNION ALL SELECT 2, $total(b) FROM $t b $where(b)",
]),
Rule::new(
    "share-totals-of-branches",
    "Computes the totals of several branches of a union in one WITH query, from which each takes its own.",
    On::ALL,
    Rewrite::Statement(share_totals_of_branches),
)
.over(On::UNION)
.example(
    "SELECT 1, SUM(amount) FROM sale WHERE item = 1 UNION ALL SELECT 2, SUM(amount) FROM sale WHERE shop = 2",
    "WITH t AS (SELECT SUM(CASE WHEN item = 1 THEN amount END) AS a, SUM(CASE WHEN shop = 2 THEN amount END) AS b FROM \
     sale WHERE item = 1 OR shop = 2) SELECT 1, a FROM t UNION ALL SELECT 2, b FROM t",
)
.shapes(&[
    "SELECT 1, a.{key: i|s}, $total(a) FROM {t: $table} a $where(a) GROUP BY 2{| HAVING COUNT(*) > 1} UNION{| ALL} SELECT \
     2, b.$key, $total(b) FROM $t b $where(b) GROUP BY 2",
    "SELECT 1, $total(a) FROM {t: $table} a $where(a) UNION ALL SELECT 2, $total(b) FROM $t b $where(b){| UNION ALL \
     SELECT c.n, 7 FROM {$t|$table} c $where(c)}",
])];

/// A branch of a union, in terms of the rows that serve it and others.
struct ServedBranch {
    /// Which of those rows it has.
    condition: ScalarId,
    /// Its value for each column of the union.
    values: Vec<ScalarId>,
}

fn fuse_union_branches(cx: &mut Context, id: Id) -> Vec<Id> {
    let Rel::UnionAll { union, inputs } = cx[id].clone() else { return Vec::new() };
    if !cx.reads_a_source_twice() || !cx.is_within_limit(inputs.len() <= MOST_BRANCHES) {
        return Vec::new();
    }
    let Branches { mut plain, grouped } = Branches::of(cx, &inputs);
    plain.retain(|(_, reading)| reading.identities(cx) != [Identity::Operator(On::UNIT, None)]);
    let mut alternatives = Vec::new();
    for set in sets_of(plain, |(_, a), (_, b)| a.resembles(cx, b)) {
        let (positions, readings): (Vec<_>, Vec<_>) = set.into_iter().unzip();
        let Some(CommonSource { rows, conditions, counterparts }) = CommonSource::of(cx, readings) else { continue };
        let values =
            |position: usize| union.branches[position].iter().map(|&own| counterparts.of_column(cx, own)).collect();
        let served =
            positions.iter().zip(conditions).map(|(&at, condition)| ServedBranch { condition, values: values(at) });
        let served = served.collect_vec();
        alternatives.push(with_one_branch(cx, &union, &inputs, &positions, rows, &served, Filtered::ByAnyBranch));
    }
    for FusedTotals { positions, rows, served } in fused_totals(cx, &union, grouped) {
        alternatives.push(with_one_branch(cx, &union, &inputs, &positions, rows, &served, Filtered::No));
    }
    alternatives
}

/// The branches of a union that can be read in another way, each with its position.
struct Branches {
    plain: Vec<(usize, Reading)>,
    grouped: Vec<(usize, Summary)>,
}

impl Branches {
    fn of(cx: &mut Context, inputs: &[Id]) -> Self {
        let mut branches = Self { plain: Vec::new(), grouped: Vec::new() };
        for (position, &branch) in inputs.iter().enumerate() {
            if !cx.is_repeatable(branch) {
                continue;
            }
            match Summary::of_grouping(cx, branch) {
                Some(summary) => branches.grouped.push((position, summary)),
                None => branches.plain.push((position, Reading::of(cx, branch))),
            }
        }
        branches
    }
}

/// One grouping that serves the branches at some positions.
struct FusedTotals {
    positions: Vec<usize>,
    rows: Id,
    served: Vec<ServedBranch>,
}

fn fused_totals(cx: &mut Context, union: &Union, grouped: Vec<(usize, Summary)>) -> Vec<FusedTotals> {
    let mut all = Vec::new();
    for set in sets_of(grouped, |(_, a), (_, b)| a.keys.len() == b.keys.len() && a.source.resembles(cx, &b.source)) {
        let (positions, summaries): (Vec<_>, Vec<_>) = set.into_iter().unzip();
        let Some(Fused { rows, stand_ins, .. }) = Fused::of(cx, &summaries) else { continue };
        let mut served = Vec::new();
        for (&position, stand_in) in positions.iter().zip(stand_ins) {
            let values = union.branches[position].iter().map(|&own| cx.inline(cx.symbols.read(own), &stand_in.values));
            let values = values.collect();
            served.push(ServedBranch { condition: stand_in.is_present(cx), values });
        }
        all.push(FusedTotals { positions, rows, served });
    }
    all
}

/// A group may have rows of several branches, however their conditions exclude one another. So one branch in place of
/// all needs a table of numbers, while this keeps each branch as the user has it.
fn share_totals_of_branches(cx: &mut Context, root: Id) -> Option<Id> {
    if !cx.reads_a_source_twice() {
        return None;
    }
    let mut replacements: Vec<(Id, Id)> = Vec::new();
    let mut within_replaced = Vec::new();
    for id in top_down(cx, root) {
        if !within_replaced.contains(&id)
            && let Some(shared) = with_shared_totals(cx, id)
        {
            within_replaced.extend(top_down(cx, id));
            replacements.push((id, shared));
        }
    }
    (!replacements.is_empty()).then(|| with_replaced(cx, root, &replacements))
}

fn with_shared_totals(cx: &mut Context, id: Id) -> Option<Id> {
    let Rel::UnionAll { union, mut inputs } = cx[id].clone() else { return None };
    // A WITH query reads no outer columns.
    if !cx.facts(id).outer.is_empty() || !cx.is_within_limit(inputs.len() <= MOST_BRANCHES) {
        return None;
    }
    let grouped = Branches::of(cx, &inputs).grouped;
    let all_totals = fused_totals(cx, &union, grouped);
    if all_totals.is_empty() {
        return None;
    }
    let mut union = Union::clone(&union);
    for FusedTotals { positions, rows, served } in all_totals {
        let columns = cx.columns(rows).iter().collect_vec();
        let mut copy = |&column: &ColumnId| Binding { column: cx.twin(column), scalar: cx.symbols.read(column) };
        let copies = positions.iter().map(|_| columns.iter().map(&mut copy).collect_vec()).collect_vec();
        let readers = share(cx, rows, &copies);
        for (position, branch, own_copies, reader) in izip!(positions, served, copies, readers) {
            let renamed =
                |(&column, copy): (&ColumnId, Binding)| Binding { column, scalar: cx.symbols.read(copy.column) };
            let renaming = columns.iter().zip(own_copies).map(renamed).collect_vec();
            let condition = cx.inline(branch.condition, &renaming);
            let mut bindings = Vec::new();
            for (own, value) in union.branches[position].iter_mut().zip(branch.values) {
                let scalar = cx.inline(value, &renaming);
                *own = cx.symbols.add_computed(cx.symbols[*own].name.clone(), scalar);
                bindings.push(Binding { column: *own, scalar });
            }
            let present = cx.filter(reader, [condition]);
            inputs[position] = cx.project(present, bindings);
        }
    }
    Some(cx.add(Rel::UnionAll { union: Arc::new(union), inputs }))
}

/// Whether some rows are only those that one of the branches that they serve has.
#[derive(Clone, Copy, PartialEq)]
enum Filtered {
    ByAnyBranch,
    No,
}

/// Each pair of branches is compared, and a CASE gets an arm for each.
const MOST_BRANCHES: usize = 64;

/// The union with one branch over `rows`, in place of those at `positions`.
fn with_one_branch(
    cx: &mut Context,
    union: &Union,
    inputs: &[Id],
    positions: &[usize],
    mut rows: Id,
    served: &[ServedBranch],
    mut filtered: Filtered,
) -> Id {
    let are_exclusive =
        served.iter().array_combinations().all(|[a, b]| cx.exclude_each_other(a.condition, b.condition));
    let mut selectors = served.iter().map(|branch| branch.condition).collect_vec();
    let mut wanted = selectors.clone();
    // A row that several branches have is needed once for each.
    if !cx.passes_guard("no row is in two branches", are_exclusive) {
        let (numbers, number) = numbers_up_to(cx, served.len());
        rows = cx.join(JoinKind::Inner, rows, numbers, []);
        filtered = Filtered::No;
        for (nth, (selector, wanted)) in (1..).zip(selectors.iter_mut().zip(&mut wanted)) {
            let nth = branch_number(cx, nth);
            *selector = cx.symbols.equal(cx.symbols.read(number), nth);
            *wanted = cx.symbols.and([*selector, *wanted]);
        }
    }
    if filtered == Filtered::No && served.iter().any(|branch| branch.condition != ScalarId::TRUE) {
        let any = cx.symbols.or(wanted);
        rows = cx.filter(rows, [any]);
    }
    let mut bindings = Vec::new();
    for (at, &column) in union.outputs.iter().enumerate() {
        let values = served.iter().map(|branch| branch.values[at]).collect_vec();
        bindings.push(Binding { column, scalar: selected(cx, &selectors, &values) });
    }
    if positions.len() == inputs.len() {
        return cx.project(rows, bindings);
    }
    for binding in &mut bindings {
        binding.column = cx.symbols.add_computed(cx.symbols[binding.column].name.clone(), binding.scalar);
    }
    let mut branches = union.branches.iter().cloned().zip(inputs.iter().copied()).collect_vec();
    branches[positions[0]] = (bindings.iter().map(|binding| binding.column).collect(), cx.project(rows, bindings));
    for &position in positions[1..].iter().rev() {
        branches.remove(position);
    }
    let (branches, inputs): (Vec<_>, Vec<_>) = branches.into_iter().unzip();
    cx.add(Rel::UnionAll { union: Arc::new(Union { outputs: union.outputs.clone(), branches }), inputs: inputs.into() })
}

/// The value whose selector is TRUE, as one is.
fn selected(cx: &mut Context, selectors: &[ScalarId], values: &[ScalarId]) -> ScalarId {
    let otherwise = values[values.len() - 1];
    let arms = selectors.iter().zip(values).filter(|&(_, &value)| value != otherwise);
    let args = arms.flat_map(|(&selector, &value)| [selector, value]).chain([otherwise]).collect_vec();
    if args.len() == 1 { otherwise } else { cx.symbols.add(Op::Case, &args, cx.symbols[otherwise].ty) }
}

/// It has the type that Teradata gives a small literal, and so is printed without a cast.
fn branch_number(cx: &mut Context, number: i64) -> ScalarId {
    cx.symbols.literal(Value::Integer(number), DataType::ByteInt)
}

/// A relation of the numbers from 1 on, and its column.
fn numbers_up_to(cx: &mut Context, last: usize) -> (Id, ColumnId) {
    let mut branches = Vec::new();
    let mut inputs = Vec::new();
    for number in 1..=last {
        let scalar = branch_number(cx, number as i64);
        let column = cx.symbols.add_computed(Name::new("branch_no"), scalar);
        let unit = cx.add(Rel::Unit);
        inputs.push(cx.project(unit, [Binding { column, scalar }]));
        branches.push(vec![column]);
    }
    let number = cx.twin(branches[0][0]);
    let union = Arc::new(Union { outputs: vec![number], branches });
    (cx.add(Rel::UnionAll { union, inputs: inputs.into() }), number)
}

//! Unnesting any subquery, after Neumann and Kemper: evaluate it once for the distinct values of the outer columns
//! that it reads, and join back on those.

use std::sync::Arc;

use recursive::recursive;
use spoolcast_algebra::{
    Binding, ColumnId, ColumnSet, Comparison, DataType, Function, Id, JoinKind, Op, Purity, Rel, Rollup, ScalarId,
    Scalars, Size, TextType, Top, Window, WindowFunction,
};

use crate::context::Context;
use crate::context::copy::Renaming;
use crate::library::aggregation::flags_and_aggregates;
use crate::library::subqueries::{SUBQUERY, as_correlated_join, padded_calls};
use crate::rule::rewrite::Rewrite;
use crate::rule::{Rule, Status};

pub const RULES: &[Rule] = &[Rule::new(
    "unnest-by-domain",
    "Evaluates a subquery of any form once for each distinct value of the outer columns that it reads.",
    SUBQUERY,
    Rewrite::LastResort(unnest_by_domain),
)
.teradata()
.status(Status::Required)
.example(
    "SELECT (SELECT MAX(amount) FROM sale WHERE item < shop.id) FROM shop",
    "SELECT most FROM shop LEFT JOIN (SELECT d.id, MAX(amount) AS most FROM (SELECT DISTINCT id FROM shop) d \
         JOIN sale ON item < d.id GROUP BY d.id) s ON s.id = shop.id",
)
.shapes(&[
    "SELECT $out(a) FROM $rel a WHERE $subquery(a)",
    "SELECT a.k, (SELECT $total(b) FROM $rel b WHERE {$on(a b)|$filter(a b)}) FROM $rel a",
    "SELECT a.k, (SELECT COUNT(*) FROM $table b WHERE {a.s = b.x|CHARACTER_LENGTH(a.s) > b.n}) FROM \
             $table a",
])];

/// The values that the outer columns can take.
struct Domain {
    outer: ColumnSet,
    /// Rows with all those values, and perhaps more.
    rows: Id,
    /// The outer columns, then what tells apart values of them that compare equal.
    keys: Scalars,
}

/// A subtree evaluated for every value of the domain, with its columns for the domain's keys.
type WithDomain = (Id, Vec<ColumnId>);

fn unnest_by_domain(cx: &mut Context, id: Id) -> Option<Id> {
    let (kind, on, left, right) = as_correlated_join(cx, id)?;
    let outer = &cx.facts(right).outer & cx.columns(left);
    let mut keys: Scalars = outer.iter().map(|column| cx.symbols.read(column)).collect();
    for key in keys.clone() {
        add_distinguishing_keys(cx, key, &mut keys);
    }
    let rows = supplier(cx, left, &outer)?;
    let domain = Domain { outer, rows, keys };
    let (right, columns) = domain.push(cx, right)?;
    let mut terms = Scalars::new();
    for (&key, column) in domain.keys.iter().zip(columns) {
        terms.push(cx.symbols.test(Op::Same, &[key, cx.symbols.read(column)]));
    }
    terms.push(on);
    Some(cx.join(kind, left, right, terms))
}

/// Adds what tells apart those values of `key` that compare equal. The subquery may do so, where DISTINCT does not.
fn add_distinguishing_keys(cx: &mut Context, key: ScalarId, keys: &mut Scalars) {
    let ty = cx.symbols[key].ty;
    // One moment in two time zones.
    if let DataType::Time { zoned: true, .. } | DataType::Timestamp { zoned: true, .. } = ty {
        for field in ["HOUR", "MINUTE"] {
            let pieces = [format!("EXTRACT(TIMEZONE_{field} FROM ").into(), ")".into()].into();
            keys.push(cx.symbols.add(Op::Opaque { pieces, purity: Purity::Pure }, &[key], DataType::Integer));
        }
    }
    // '01'XB and '0100'XB.
    if let DataType::Bytes { varying: true, .. } = ty {
        keys.push(cx.symbols.add(Op::Function(Function::CharLength), &[key], DataType::Integer));
    }
    // 'a', 'A' and 'a '.
    if !cx.passes_guard("equal values are the same", ty.text().is_none())
        && let Some(text) = ty.text()
    {
        if !text.case_specific {
            keys.push(cx.retyped(key, DataType::Text(TextType { case_specific: true, ..text })));
        }
        if text.varying {
            keys.push(cx.symbols.add(Op::Function(Function::CharLength), &[key], DataType::Integer));
        }
    }
}

/// Few operators whose rows, at any evaluation, have every combination of `columns` that those of `id` can have.
#[recursive]
pub fn supplier(cx: &mut Context, id: Id, columns: &ColumnSet) -> Option<Id> {
    // The inputs that have all values of their own columns which the operator returns.
    let candidates = match &cx[id] {
        Rel::Join { kind: JoinKind::Inner, inputs, .. } => &inputs[..],
        Rel::Join { kind, inputs, .. } if *kind != JoinKind::Full => &inputs[..1],
        // A filtered table is worth keeping as it is, since it has fewer values.
        Rel::Filter { input, .. } if cx.scanned(*input).is_some() && cx.is_repeatable(id) => &[],
        rel @ (Rel::Filter { .. } | Rel::Project { .. } | Rel::Keep { .. }) => rel.inputs(),
        rel @ (Rel::Window { .. } | Rel::Top { .. } | Rel::Sample { .. }) => rel.inputs(),
        rel @ (Rel::Aggregate { .. } | Rel::View { .. }) if !cx.is_repeatable(id) => rel.inputs(),
        _ => &[],
    };
    if let Some(&input) = candidates.iter().find(|&&input| columns.is_subset(cx.columns(input))) {
        return supplier(cx, input, columns);
    }
    if cx.is_repeatable(id) {
        return Some(id);
    }
    // These operators return more rows for more, so their inputs may go without their SAMPLE or TOP.
    let rel = cx[id].clone();
    let grows = matches!(rel, Rel::Project { .. } | Rel::UnionAll { .. } | Rel::Join { kind: JoinKind::Inner, .. });
    if !grows || !rel.scalars().all(|scalar| cx.is_pure(scalar)) {
        return None;
    }
    let read = columns | &rel.reads(&cx.symbols, None);
    let inputs = rel.inputs().iter().map(|&input| supplier(cx, input, &(&read & cx.columns(input))));
    let inputs: Vec<Id> = inputs.collect::<Option<_>>()?;
    Some(cx.with_inputs(id, &inputs))
}

/// The terms under which two lists of columns agree, NULLs included.
fn same_values(cx: &mut Context, a: &[ColumnId], b: &[ColumnId]) -> Scalars {
    a.iter().zip(b).map(|(&a, &b)| cx.symbols.test(Op::Same, &[a, b].map(|column| cx.symbols.read(column)))).collect()
}

impl Domain {
    /// A new copy of the distinct values.
    fn distinct(&self, cx: &mut Context) -> WithDomain {
        let (rows, renaming) = cx.copy(self.rows);
        let mut computed = Vec::new();
        let column = |&key: &ScalarId| {
            let key = renaming.scalar(&mut cx.symbols, key);
            cx.column_for(key, &mut computed)
        };
        let columns: Vec<ColumnId> = self.keys.iter().map(column).collect();
        let rows = cx.project(rows, computed);
        (cx.aggregate(rows, columns.iter().copied().collect(), Vec::new()), columns)
    }

    /// The operator at `id` reading the domain's columns in place of the outer ones.
    fn renamed(&self, cx: &mut Context, id: Id, columns: &[ColumnId]) -> Rel {
        let renaming: Renaming = self.outer.iter().zip(columns.iter().copied()).collect();
        renaming.rel(&mut cx.symbols, &cx.tree[id])
    }

    /// The subtree at `id` evaluated for every value of the domain, and so reading no outer column.
    #[recursive]
    fn push(&self, cx: &mut Context, id: Id) -> Option<WithDomain> {
        if !cx.facts(id).outer.intersects(&self.outer) {
            let (values, columns) = self.distinct(cx);
            return Some((cx.join(JoinKind::Inner, values, id, []), columns));
        }
        let input = match cx[id] {
            Rel::Join { .. } => return self.push_into_join(cx, id),
            Rel::UnionAll { .. } => return self.push_into_union(cx, id),
            Rel::Rollup { ref rollup, .. } if rollup.sets.iter().any(ColumnSet::is_empty) => {
                return totals_apart(cx, id).and_then(|union| self.push(cx, union));
            }
            ref rel => *rel.inputs().first()?,
        };
        let (input, columns) = self.push(cx, input)?;
        let keys: ColumnSet = columns.iter().copied().collect();
        let mut rel = self.renamed(cx, id, &columns).map_inputs(|_| input);
        match &mut rel {
            Rel::Filter { .. } | Rel::Project { .. } => {}
            Rel::Keep { .. } => return Some((input, columns)),
            // A value for which the input has no rows still gets its one row of totals.
            Rel::Aggregate { grouping, .. } if grouping.keys.is_empty() => {
                let (calls, restored) = padded_calls(cx, &grouping.calls);
                let groups = cx.aggregate(input, keys, calls);
                let (values, all) = self.distinct(cx);
                let terms = same_values(cx, &all, &columns);
                let joined = cx.join(JoinKind::Left, values, groups, terms);
                return Some((cx.project(joined, restored), all));
            }
            Rel::Aggregate { grouping, .. } => Arc::make_mut(grouping).keys |= &keys,
            Rel::Window { window, .. } => Arc::make_mut(window).partition |= &keys,
            Rel::Rollup { rollup, .. } => {
                let rollup = Arc::make_mut(rollup);
                let outputs = columns.iter().map(|&column| cx.twin(column)).collect::<Vec<_>>();
                for set in &mut rollup.sets {
                    *set |= &keys;
                }
                rollup.keys.extend(outputs.iter().copied().zip(columns));
                return Some((cx.add(rel), outputs));
            }
            Rel::Top { top, .. } => return Some((top_of_each(cx, top, input, keys)?, columns)),
            _ => return None,
        }
        Some((cx.add(rel), columns))
    }

    fn push_into_join(&self, cx: &mut Context, id: Id) -> Option<WithDomain> {
        let (kind, _, mut left, mut right) = cx.as_join(id)?;
        if kind == JoinKind::Inner && !cx.facts(left).outer.intersects(&self.outer) {
            std::mem::swap(&mut left, &mut right);
        }
        let (left, mut columns) = self.push(cx, left)?;
        let mut terms: Scalars = self.renamed(cx, id, &columns).condition().into_iter().collect();
        let mut either = Vec::new();
        if kind == JoinKind::Full || cx.facts(right).outer.intersects(&self.outer) {
            let (pushed, right_columns) = self.push(cx, right)?;
            right = pushed;
            terms.extend(same_values(cx, &columns, &right_columns));
            if kind == JoinKind::Full {
                // Either side may be padded, so the domain's value is taken from the one that is not.
                for (column, other) in columns.iter_mut().zip(right_columns) {
                    let sides = [*column, other].map(|side| cx.symbols.read(side));
                    let coalesced = cx.symbols.add(Op::Coalesce, &sides, cx.symbols[other].ty);
                    *column = cx.column_for(coalesced, &mut either);
                }
            }
        }
        let joined = cx.join(kind, left, right, terms);
        Some((cx.project(joined, either), columns))
    }

    fn push_into_union(&self, cx: &mut Context, id: Id) -> Option<WithDomain> {
        let Rel::UnionAll { mut union, mut inputs } = cx[id].clone() else { return None };
        let mut outputs = Vec::new();
        for (input, branch) in inputs.iter_mut().zip(&mut Arc::make_mut(&mut union).branches) {
            (*input, outputs) = self.push(cx, *input)?;
            branch.extend(&outputs);
        }
        for column in &mut outputs {
            *column = cx.twin(*column);
        }
        Arc::make_mut(&mut union).outputs.extend(&outputs);
        Some((cx.add(Rel::UnionAll { union, inputs }), outputs))
    }
}

/// A rollup as the union of its sets that have keys and of its totals, which are rows even where the input has none.
fn totals_apart(cx: &mut Context, id: Id) -> Option<Id> {
    let Rel::Rollup { rollup, input } = cx[id].clone() else { return None };
    if !cx.is_repeatable(input) {
        return None;
    }
    let (flags, calls) = flags_and_aggregates(cx, &rollup);
    let total = cx.aggregate(input, ColumnSet::new(), calls);
    let one = cx.integer(1);
    let total = cx.project(total, flags.into_iter().map(|flag| Binding { scalar: one, ..flag }));
    let total = cx.pad(total, &rollup.keys.iter().map(|&(key, _)| key).collect());
    let (totals, sets): (Vec<_>, Vec<_>) = rollup.sets.iter().cloned().partition(ColumnSet::is_empty);
    let mut branches = vec![total; totals.len()];
    if !sets.is_empty() {
        branches.push(cx.add(Rel::Rollup { rollup: Arc::new(Rollup { sets, ..(*rollup).clone() }), input }));
    }
    cx.union_of(&branches, &cx.columns(id).clone())
}

/// TOP within each partition, as a window and a filter.
fn top_of_each(cx: &mut Context, top: &Top, input: Id, partition: ColumnSet) -> Option<Id> {
    let Size::Rows(rows) = top.size else { return None };
    let function = if top.with_ties { WindowFunction::Rank } else { WindowFunction::RowNumber };
    let call = cx.symbols.add(Op::Window { function, frame: None }, &[], DataType::Integer);
    let rank: Binding = cx.bind(call);
    let ranked = cx.add(Rel::Window {
        window: Arc::new(Window { partition, order: top.order.clone(), calls: vec![rank] }),
        input,
    });
    let most = cx.integer(rows.try_into().ok()?);
    let is_early = cx.symbols.compare(cx.symbols.read(rank.column), Comparison::Le, most);
    Some(cx.filter(ranked, [is_early]))
}

//! The most that each class may cost: a limit on the whole plan, less the least that the rest of a plan can cost.
//!
//! Of classes that are not solved yet only two things count: a join takes a step, and
//! the result of a join is written to a spool and read back before it is joined again. The exception to both is the
//! n-way join, which needs small inputs.

use spoolcast_algebra::{Id, JoinKind, Rel, ScalarId};

use crate::physical::Costing;
use crate::physical::joins::dynamic_hash::most_held;
use crate::steps::Amps;

/// The least that the rows of a class cost.
#[derive(Clone, Copy)]
struct Least {
    /// To compute them.
    own: f64,
    /// To have them read by a join too.
    as_input: f64,
    /// Whether they would fit the hash table of a dynamic hash join.
    is_small: bool,
    /// Whether they are a table's, which such a join may scan.
    is_table: bool,
    /// Whether they may come out of such a join.
    may_be_probing: bool,
}

/// Indexed by the classes' ids; `None` for one that no plan within the limit uses. `known` gives the least cost as a
/// join's input of the classes that are solved.
pub(super) fn budgets(costing: &Costing, limit: f64, known: impl FnMut(Id) -> Option<f64>) -> Vec<Option<f64>> {
    let space = costing.prepared.space();
    let step = costing.price(|meter| costing.start_step(meter, Amps::One, space.root));
    let least = least_costs(costing, step, known);
    let mut budgets = vec![None; least.len()];
    for root in space.roots() {
        budgets[usize::from(root)] = Some(limit);
    }
    for class in space.rels.ids().rev() {
        let Some(budget) = budgets[usize::from(class)] else { continue };
        for member in space.rels.members(class) {
            let spare = budget - least_through(member, step, &least);
            if spare < 0.0 {
                continue;
            }
            for input in member.inputs().iter().map(|&input| usize::from(input)) {
                let for_this_reader = least[input].own + spare;
                budgets[input] = Some(for_this_reader.max(budgets[input].unwrap_or(0.0)));
            }
        }
    }
    budgets
}

fn least_costs(costing: &Costing, step: f64, mut known: impl FnMut(Id) -> Option<f64>) -> Vec<Least> {
    let classes = costing.query.classes;
    let most_held = most_held(costing.system);
    let mut least = Vec::with_capacity(classes.classes.len());
    for class in classes.ids() {
        let members = classes.members(class);
        let own = members.iter().map(|member| least_through(member, step, &least)).fold(f64::INFINITY, f64::min);
        let as_input = known(class).unwrap_or_else(|| {
            let is_piped = members.iter().all(|member| matches!(member, Rel::Join { .. }));
            if is_piped { own + costing.least_cost_of_spooling(class) } else { own }
        });
        let size = costing.prepared.class(class);
        let is_small = size.rows * size.width <= most_held;
        let is_table = costing.prepared.table(class).is_some();
        let may_be_probing = members.iter().any(|member| may_probe(member, &least));
        least.push(Least { own, as_input, is_small, is_table, may_be_probing });
    }
    least
}

/// Whether a member may be a dynamic hash join, or a further probe of one.
fn may_probe(member: &Rel, least: &[Least]) -> bool {
    let Rel::Join { kind: JoinKind::Inner, inputs, .. } = *member else { return false };
    let [left, right] = inputs.map(|input| least[usize::from(input)]);
    let is_scanned = |input: Least| input.is_table || input.may_be_probing;
    (left.is_small && is_scanned(right)) || (right.is_small && is_scanned(left))
}

/// The least that a member costs with its inputs.
#[inline]
fn least_through(member: &Rel, step: f64, least: &[Least]) -> f64 {
    let of = |class: Id| least[usize::from(class)];
    match *member {
        // A subquery may lose its duplicates before it is read.
        Rel::Join { kind: JoinKind::Semi | JoinKind::Anti, inputs: [left, right], .. } => {
            step + of(left).as_input + of(right).own
        }
        Rel::Join { inputs: [left, right], .. } => {
            let further_probe = |probing: Least, small: Least| {
                if probing.may_be_probing && small.is_small { probing.own + small.as_input } else { f64::INFINITY }
            };
            let in_own_step = step + of(left).as_input + of(right).as_input;
            in_own_step.min(further_probe(of(left), of(right))).min(further_probe(of(right), of(left)))
        }
        Rel::Filter { condition: ScalarId::FALSE, .. } => 0.0,
        _ => member.inputs().iter().map(|&input| of(input).own).sum(),
    }
}

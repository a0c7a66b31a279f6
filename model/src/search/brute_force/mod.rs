//! A second search, by brute force, that extraction is tested against.
//!
//! It shares the operators' `output` and `charge` with extraction, and nothing that lists alternatives: no `propose`,
//! no required property and no pruning. It spools rows in every way, tries each operator on all of them, and keeps what
//! its own rules say is right. So it finds a cheaper plan if extraction misses an alternative, and only dearer ones if
//! extraction takes one that is wrong.

#[allow(dead_code, reason = "the other property tests use the rest")]
#[path = "../../../tests/it/cases.rs"]
mod cases;
mod joins;
mod operators;

use proptest::prelude::*;
use spoolcast_algebra::{Action, Id};

use self::cases::{case, config, is_close, prepare, settings, system};
use super::extractor::Extractor;
use super::keeping::Keeping;
use super::options::Options;
use crate::physical::enforcers::{Sort, local_spool, spooled};
use crate::physical::{Algorithm, Candidate, Costing, HashKey, Role, Route, Storage, actions};
use crate::steps::Order;

type Plans<'a> = Vec<&'a Candidate<'a>>;

struct BruteForce<'a> {
    costing: &'a Costing<'a>,
    /// Those of each class so far.
    plans: Vec<Plans<'a>>,
}

impl<'a> BruteForce<'a> {
    /// The cheapest plan of a SELECT.
    fn cheapest(costing: &'a Costing<'a>) -> &'a Candidate<'a> {
        let space = costing.prepared.space();
        let mut search = BruteForce { costing, plans: Vec::new() };
        for class in space.rels.ids() {
            let mut plans: Plans = Vec::new();
            if space.rels[class].facts.outer.is_empty() {
                plans.extend(costing.prepared.members(class).flat_map(|member| search.plans_of(member)));
            }
            search.plans.push(cheapest_of_each_kind(plans));
        }
        cheapest_of_each_kind(search.plans(space.root).map(|plan| search.result(plan)).collect())[0]
    }

    /// The rows in a spool that can be returned.
    fn result(&self, plan: &'a Candidate<'a>) -> &'a Candidate<'a> {
        let Action::Select { order, .. } = &self.costing.prepared.space().action else { unreachable!() };
        let spool = local_spool(self.costing, plan);
        if !order.is_empty() {
            return Sort::by(Order::Key).apply(self.costing, spool);
        }
        if self.is_left_by_distinct(plan) { plan } else { spool }
    }

    fn is_left_by_distinct(&self, plan: &Candidate) -> bool {
        use spoolcast_algebra::Rel::{Keep, View};
        let only_renames = |member| matches!(self.costing.prepared.rel(member), Keep { .. } | View { .. });
        match plan.inputs {
            _ if plan.algorithm.role() == Role::Distinct => true,
            [input] if self.costing.prepared.members(plan.rows.class).any(only_renames) => {
                self.is_left_by_distinct(input)
            }
            _ => false,
        }
    }

    fn plans(&self, class: Id) -> impl Iterator<Item = &'a Candidate<'a>> {
        self.plans[usize::from(class)].iter().copied()
    }

    /// Each plan of a class in a new spool by a route.
    fn spools(&self, class: Id, route: Route<HashKey>) -> Plans<'a> {
        self.plans(class).map(|plan| spooled(self.costing, plan, route)).collect()
    }

    /// The rows of a class where they arise, in a table or a spool.
    fn in_place(&self, class: Id) -> Plans<'a> {
        let is_stored = |plan: &&Candidate| !plan.rows.is_piped() && plan.rows.storage != Storage::Constants;
        self.plans(class).filter(is_stored).chain(self.spools(class, Route::Local)).collect()
    }

    fn apply(&self, algorithm: impl Algorithm + Copy, inputs: &[&'a Candidate<'a>]) -> &'a Candidate<'a> {
        Candidate::new(self.costing, algorithm, inputs)
    }
}

/// The cheapest plan for each different row set, since an operator sees no more of its input.
fn cheapest_of_each_kind(mut plans: Plans) -> Plans {
    plans.sort_by(|a, b| a.cost.total_cmp(&b.cost));
    let mut kept: Plans = Vec::new();
    for plan in plans {
        if !kept.iter().any(|other| other.rows == plan.rows) {
            kept.push(plan);
        }
    }
    kept
}

fn cheapest_extracted<'a>(costing: &'a Costing<'a>) -> &'a Candidate<'a> {
    let mut extractor = Extractor::new(costing, Keeping::Best, &[]).unwrap();
    extractor.solve_all();
    cheapest_of_each_kind(actions::endings(&mut extractor))[0]
}

/// A plan's algorithms, each above its inputs.
fn outline(plan: &Candidate) -> String {
    let inputs: String = plan.inputs.iter().map(|input| outline(input)).collect();
    let indented: String = inputs.lines().map(|line| format!("  {line}\n")).collect();
    format!("{:?} for {}, by {:?}\n{indented}", plan.algorithm, plan.cost, plan.rows.placement.key())
}

proptest! {
    #![proptest_config(config(600))]

    #[test]
    fn extraction_equals_brute_force(case in case(9.0), settings in settings()) {
        prop_assume!(case.sql.starts_with("SELECT"));
        let prepared = prepare(&case.catalog(), &case.sql);
        let free = system(&format!("{settings} policy=none"));
        let costing = Options::default().costing(&prepared, &free);
        let cheapest = BruteForce::cheapest(&costing);
        let least = cheapest.cost;

        let extracted = prepared.extract(&free).unwrap().objective;
        prop_assert!(is_close(extracted, least), "extracted:\n{}by brute force:\n{}",
            outline(cheapest_extracted(&costing)), outline(cheapest));

        // Teradata's fixed choices only take alternatives away.
        let with_skew = Options { sees_hidden_skew: true, ..Options::default() };
        let fixed = prepared.extract_with(&system(&settings), &with_skew).unwrap().objective;
        prop_assert!(fixed >= least || is_close(fixed, least), "{fixed} under the policy, {least} by brute force");
    }
}

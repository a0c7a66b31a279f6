//! Extraction: the cheapest plan of a space, by dynamic programming over its classes.
//!
//! Each class keeps the cheapest *offer* for each state that its rows can be in: geography, order and form. A step
//! above asks for a *supply*: the cheapest way to read those rows where it needs them, which may take a spool.

mod colocated;
mod finish;
mod greedy;
mod joins;
mod keys;
mod nested;
mod offers;
mod operators;
mod steering;
mod supplies;
mod why;

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Mcg;
use spoolcast_algebra::{Id, Rel};
use spoolcast_catalog::{Search, System};

use crate::costing::{Costing, Joined};
use crate::formulas::CostModel;
use crate::meter::Rates;
use crate::physical::Physical;
use crate::prepare::Prepared;
use crate::steps::Amps;
pub(crate) use keys::Key;
use keys::Keys;
pub(crate) use offers::{Choices, Feed, Move, Offer, Stored, Way};
pub use steering::Force;
use steering::Steering;
use supplies::{Port, Supply};

/// How to extract, besides what the system says.
#[derive(Clone, Default)]
pub struct Options {
    /// Choose with the skew of expression keys and outer-join padding in view. Teradata's optimizer does not see it;
    /// the price of a plan always includes it.
    pub sees_hidden_skew: bool,
    /// Formulas in place of the built-in ones.
    pub model: Option<Arc<dyn CostModel>>,
    /// What the plan must do.
    pub forced: Vec<Force>,
}

impl fmt::Debug for Options {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Options { sees_hidden_skew, model, forced } = self;
        let mut options = f.debug_struct("Options");
        options
            .field("sees_hidden_skew", sees_hidden_skew)
            .field("model", &model.is_some())
            .field("forced", forced)
            .finish()
    }
}

/// Why there is no plan.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum PlanError {
    #[error("a subquery reads columns of the query around it in a way that cannot be planned as joins")]
    Correlated,
    #[error("the plan space has no join of exactly {}", .0.join(", "))]
    NoSuchJoin(Vec<String>),
    #[error("no plan does all that was forced")]
    Infeasible,
    #[error("the plan cannot be priced there: {0}")]
    Unfit(String),
}

impl Prepared {
    /// The cheapest plan on a system.
    pub fn extract(&self, system: &System) -> Result<Physical, PlanError> {
        self.extract_with(system, &Options::default())
    }

    /// The same, with options.
    pub fn extract_with(&self, system: &System, options: &Options) -> Result<Physical, PlanError> {
        self.cheapest(system, options, 1)?.pop().ok_or(PlanError::Infeasible)
    }

    /// The `count` cheapest plans, in order. With `usize::MAX` nothing is pruned, which suits only a few tables.
    pub fn cheapest(&self, system: &System, options: &Options, count: usize) -> Result<Vec<Physical>, PlanError> {
        let rates = Rates::new(system, system.objective, options.model.as_deref());
        let mut extractor = Extractor::new(self, system, &rates, options, count.max(1))?;
        extractor.solve_all();
        let chosen = extractor.finish()?;
        let costing = extractor.costing.seeing_all();
        Ok(chosen.into_iter().take(count).map(|choices| crate::build::build(&costing, &rates, choices)).collect())
    }

    /// A plan drawn at random, whatever it costs: any member of each class, any method and any geography.
    pub fn sample(&self, system: &System, seed: u64) -> Result<Physical, PlanError> {
        let rates = Rates::new(system, system.objective, None);
        let mut extractor = Extractor::new(self, system, &rates, &Options::default(), 1)?;
        (extractor.dice, extractor.prunes) = (Some(Pcg64Mcg::seed_from_u64(seed)), false);
        extractor.solve_all();
        let choices = extractor.finish()?.swap_remove(0);
        let plan = crate::build::build(&extractor.costing.seeing_all(), &rates, choices);
        Ok(Physical { objective: plan.priced, ..plan })
    }
}

/// What has been found for one class. Supplies are worked out when first asked for.
#[derive(Clone, Default)]
struct Solved {
    offers: Range<u32>,
    stays: Option<Range<u32>>,
    departures: Option<Range<u32>>,
    copies: Option<Range<u32>>,
    /// The latest of its [`Port`]s.
    port: Option<u32>,
    /// Whether some offer is hashed on a constant.
    has_constants: bool,
}

struct Extractor<'a> {
    costing: Costing<'a>,
    rates: &'a Rates<'a>,
    /// The price of starting a step on one AMP, and on all.
    dispatching: [f64; 2],
    /// How many supplies are kept for each need, and how many offers for each state.
    keep: usize,
    keep_offers: usize,
    /// Whether an alternative is dropped as soon as its inputs alone cost more than the offer to beat.
    prunes: bool,
    /// Replaces costs, when a plan is drawn at random.
    dice: Option<Pcg64Mcg>,
    steering: Option<Steering>,
    keys: Keys,
    classes: Vec<Solved>,
    offers: Vec<Offer>,
    /// The offers of the class being solved.
    pending: Vec<Offer>,
    /// For that class, what its inputs' geographies become, and their lumps.
    mapped: Vec<(Key, Key, f64)>,
    supplies: Vec<Supply>,
    ports: Vec<Port>,
    /// The inputs of unions.
    branches: Vec<Feed>,
    /// For each definition that is spooled, how.
    stored: Vec<Option<Stored>>,
}

impl<'a> Extractor<'a> {
    fn new(
        prepared: &'a Prepared,
        system: &'a System,
        rates: &'a Rates<'a>,
        options: &Options,
        keep: usize,
    ) -> Result<Self, PlanError> {
        let space = prepared.space();
        let count = space.rels.classes.len();
        if space.roots().any(|root| !space.rels[root].facts.outer.is_empty()) {
            return Err(PlanError::Correlated);
        }
        let costing = Costing::new(prepared, system, options.sees_hidden_skew);
        let dispatching =
            [Amps::One, Amps::All].map(|amps| rates.price(|meter| costing.dispatch(meter, amps, space.root)));
        Ok(Extractor {
            costing,
            rates,
            keep,
            keep_offers: keep,
            prunes: keep == 1 && options.forced.is_empty(),
            dispatching,
            dice: None,
            steering: Steering::new(space, &options.forced)?,
            keys: Keys::default(),
            classes: vec![Solved::default(); count],
            offers: Vec::with_capacity(4 * count),
            pending: Vec::with_capacity(16),
            mapped: Vec::with_capacity(16),
            supplies: Vec::with_capacity(10 * count),
            ports: Vec::with_capacity(3 * count),
            branches: Vec::new(),
            stored: vec![None; space.definitions.len()],
        })
    }

    fn solve_all(&mut self) {
        if self.costing.system.search == Search::Greedy {
            return self.solve_greedily();
        }
        let classes = self.costing.query.classes;
        classes.ids().for_each(|class| self.solve(class, classes[class].members.clone()));
    }

    /// Finds the offers of a class from some of its members, in place of any that it had.
    fn solve(&mut self, class: Id, members: impl Iterator<Item = usize>) {
        self.consider(class, members);
        let start = self.offers.len() as u32;
        let has_constants = self.pending.iter().any(|offer| offer.key.has_constant());
        self.offers.append(&mut self.pending);
        self.classes[usize::from(class)] =
            Solved { offers: start..self.offers.len() as u32, has_constants, ..Solved::default() };
    }

    /// Puts the offers of those members in `pending`.
    fn consider(&mut self, class: Id, members: impl Iterator<Item = usize>) {
        let (prepared, classes) = (self.costing.prepared, self.costing.query.classes);
        self.mapped.clear();
        // Such a class can only be evaluated for each outer row, which no step does.
        if !classes[class].facts.outer.is_empty() {
            return;
        }
        for at in members {
            if self.steering.as_ref().is_some_and(|steering| !steering.allows_member(at)) {
                continue;
            }
            let number = (at - classes[class].members.start) as u32;
            match classes.members[at] {
                Rel::Join { kind, inputs, .. } => {
                    self.join(&Joined { class, kind, inputs, member: &prepared.members[at] }, number)
                }
                ref rel => self.operator(class, number, rel),
            }
        }
    }

    /// The figure by which alternatives are compared.
    #[inline(always)]
    fn judged(&mut self, cost: f64) -> f64 {
        self.dice.as_mut().map_or(cost, |dice| dice.random())
    }

    #[inline]
    fn offers_of(&self, class: Id) -> Range<u32> {
        self.classes[usize::from(class)].offers.clone()
    }
}

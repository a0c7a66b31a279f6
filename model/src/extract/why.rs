//! The alternatives that lost to each step of a plan.

use itertools::Itertools;
use spoolcast_algebra::{Id, Rel};
use spoolcast_catalog::System;

use super::{Choices, Extractor, Feed, Key, Move, Offer, Options, PlanError, Way};
use crate::costing::{Form, Summing, Travel};
use crate::estimate::Relations;
use crate::estimate::key_name;
use crate::meter::Rates;
use crate::physical::Physical;
use crate::prepare::Prepared;
use crate::steps::{Alternative, Amps, Plan};

/// How many alternatives a step shows.
const SHOWN: usize = 3;

impl Prepared {
    /// The plan as [`Prepared::describe`] gives it, with the best alternatives to each step's way of getting its rows.
    ///
    /// Each is costed with the cheapest steps below it, up to a spool of the geography that the plan needs there. One
    /// that is cheaper up to that point lost because of where its rows would have lain for later steps.
    pub fn why(&self, physical: &Physical, system: &System, options: &Options) -> Result<Plan, PlanError> {
        let rates = Rates::new(system, system.objective, options.model.as_deref());
        let mut extractor = Extractor::new(self, system, &rates, options, 1)?;
        // With the plan's keys to start from, its offers compare with those found here.
        extractor.keys = physical.choices.keys().clone();
        extractor.solve_all();
        let (mut plan, relations) = (self.describe(physical, system), Relations::new(self.space()));
        let shown = plan.steps.iter_mut().filter(|step| step.detail.as_deref() != Some(crate::describe::SPOIL));
        for (step, built) in shown.zip(&physical.steps) {
            if let Some(offer) = built.offer {
                step.alternatives = extractor.alternatives(&relations, &physical.choices, offer);
            }
        }
        Ok(plan)
    }
}

impl Extractor<'_> {
    fn alternatives(&mut self, relations: &Relations, choices: &Choices, at: u32) -> Vec<Alternative> {
        let chosen = choices.offers[at as usize];
        let feeds = choices.offers.iter().flat_map(|offer| choices.inputs(offer)).copied();
        let feed = feeds.chain(choices.root).find(|feed| feed.offer == at).unwrap_or(Feed::new(at, Move::Local));
        let members = self.costing.query.classes[chosen.class].members.clone();
        (self.prunes, self.keep_offers) = (false, usize::MAX);
        self.consider(chosen.class, members);
        let offers = std::mem::take(&mut self.pending);
        let (own, chosen_cost) = (self.summary(relations, &chosen, &choices.offers), self.delivered(&chosen, feed));
        let costed =
            offers.iter().map(|offer| (self.delivered(offer, feed), offer)).sorted_by(|a, b| a.0.total_cmp(&b.0));
        let named = costed.map(|(cost, offer)| Alternative {
            summary: self.summary(relations, offer, &self.offers),
            cost,
            chosen_cost,
        });
        named
            .filter(|alternative| alternative.summary != own)
            .unique_by(|alternative| alternative.summary.clone())
            .take(SHOWN)
            .collect()
    }

    /// The cost of an offer's rows in a spool like that of `feed`.
    fn delivered(&self, offer: &Offer, feed: Feed) -> f64 {
        let (costing, shape) = (&self.costing, self.costing.prepared.shape(offer.class));
        let from = costing.size_of(&offer.flow());
        let (travel, to) = match feed.movement {
            Move::Duplicated => (Travel::Copied, costing.copies(shape.rows, shape.width)),
            _ if feed.key == Key::ANY || feed.key == offer.key => (Travel::Stay, from),
            _ => (
                Travel::Sent,
                costing.size(offer.class, Amps::All, costing.key_lump(offer.class, &self.keys.terms(feed.key)).0),
            ),
        };
        if matches!(offer.form, Form::Spool(_)) && travel == Travel::Stay {
            return offer.cost;
        }
        self.piped_cost(offer) + self.rates.price(|meter| costing.write(meter, &from, travel, &to))
    }

    /// An offer in a few words. Its inputs are among `offers`.
    fn summary(&self, relations: &Relations, offer: &Offer, offers: &[Offer]) -> String {
        let tables = |class: Id| relations.of(class).aliases.iter().join("+");
        let fed = |feed: &Feed| {
            let input = &offers[feed.offer as usize];
            let keys =
                || self.keys.terms(feed.key).iter().map(|&key| key_name(self.costing.query.symbols, key)).join(", ");
            let how = match feed.movement {
                Move::Direct if matches!(input.form, Form::Table(_)) => "in place".to_owned(),
                Move::Direct | Move::Local => "spooled locally".to_owned(),
                Move::Hashed => format!("redistributed by {}", keys()),
                Move::Duplicated | Move::Deduplicated => "duplicated".to_owned(),
                Move::Scattered | Move::Home => "redistributed".to_owned(),
            };
            format!("{} {how}", tables(input.class))
        };
        match (offer.way, offer.form) {
            (Way::Join(way), _) => format!(
                "{} join of {} and {}",
                way.method.name().replace('_', " "),
                fed(&offer.inputs[0]),
                fed(&offer.inputs[1])
            ),
            (_, Form::Table(path)) => {
                let read = &self.costing.path(path).read;
                let table = self.costing.query.table(read.source);
                let copy = read.join_index.map(|at| format!(" of join index {}", table.join_indexes[at].name));
                let index = read
                    .index
                    .map(|at| format!(" ({})", crate::describe::index_name(table, &table.secondary_indexes[at])));
                format!(
                    "{} by {}{}",
                    tables(offer.class),
                    read.access.name().replace('_', " "),
                    copy.or(index).unwrap_or_default()
                )
            }
            (Way::Sum(Summing::Local), _) => format!("local aggregation of {}", fed(&offer.inputs[0])),
            (Way::Sum(Summing::Global), _) => format!("global aggregation of {}", fed(&offer.inputs[0])),
            (Way::Sum(Summing::Raw), _) => {
                format!("global aggregation, without partial groups, of {}", fed(&offer.inputs[0]))
            }
            (Way::Distinct, _) => format!("sort eliminating duplicates of {}", fed(&offer.inputs[0])),
            (Way::Analyse { .. }, _) => format!("from {}", fed(&offer.inputs[0])),
            (Way::Stage, _)
                if !matches!(
                    self.costing.query.classes.members(offer.class)[offer.member as usize],
                    Rel::Shared(_)
                ) =>
            {
                self.summary(relations, &offers[offer.inputs[0].offer as usize], offers)
            }
            (Way::Union(count), _) => format!("union of {count} branches"),
            _ => format!("the spool of {}", tables(offer.class)),
        }
    }
}

//! Offers: the ways to get a class's rows, and which of them are worth keeping.

use spoolcast_algebra::{Id, Scalars};

use super::{Extractor, Key, Keys};
use crate::costing::{Flow, Form, JoinWay, Summing};
use crate::steps::Amps;

/// One way to get the rows of a class.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Offer {
    /// Of everything up to here: not of writing piped rows, nor of reading stored ones.
    pub cost: f64,
    pub lump: f64,
    pub class: Id,
    pub form: Form,
    pub key: Key,
    pub amps: Amps,
    /// Whether the rows come in the order of their key's row hash.
    pub sorted: bool,
    /// Whether they lie with the rows of the statement's target that they came from.
    pub home: bool,
    /// The place of the operator among the class's members.
    pub member: u32,
    pub way: Way,
    pub inputs: [Feed; 2],
}

/// How an operator is carried out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Way {
    /// Without inputs: a scan, constants, or a definition's spool.
    Leaf,
    /// Within whatever step handles the rows of its input.
    Stage,
    Join(JoinWay),
    Sum(Summing),
    /// By a sort that eliminates duplicates as the input's spool is written.
    Distinct,
    /// A window, TOP or SAMPLE.
    Analyse {
        global: bool,
    },
    /// With so many branches, from the place in [`Choices::branches`] that the first input gives.
    Union(u32),
}

impl Way {
    /// How many of an offer's inputs are offers.
    fn inputs(self) -> usize {
        match self {
            Way::Leaf | Way::Union(_) => 0,
            Way::Join(_) => 2,
            _ => 1,
        }
    }
}

/// How an offer's rows get to the step that reads them.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Feed {
    pub offer: u32,
    pub movement: Move,
    /// What they must be hashed on, if that matters.
    pub key: Key,
    pub sort: bool,
    /// Whether the sort of a subquery's spool also eliminates duplicates.
    pub distinct: bool,
}

impl Feed {
    pub const fn new(offer: u32, movement: Move) -> Feed {
        Feed { offer, movement, key: Key::ANY, sort: false, distinct: false }
    }
}

/// What happens to rows between two steps.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Move {
    /// Nothing: they are read where they are stored, or stay in their step.
    Direct,
    Local,
    Hashed,
    Duplicated,
    /// Duplicated, after a spool that removes duplicates, which is hashed on the feed's key if it has one.
    Deduplicated,
    Scattered,
    /// To the AMPs of the target's rows.
    Home,
}

/// How a definition is spooled.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Stored {
    pub root: u32,
    /// The step of a recursive one.
    pub round: Option<u32>,
    pub cost: f64,
}

/// All that was chosen for one plan, from which it can be built and priced on any system.
#[derive(Clone, Debug, Default)]
pub(crate) struct Choices {
    pub offers: Vec<Offer>,
    pub branches: Vec<Feed>,
    pub stored: Vec<Option<Stored>>,
    /// How the root's rows reach the statement's action.
    pub root: Option<Feed>,
    pub objective: f64,
    keys: Keys,
}

impl Choices {
    pub fn terms(&self, key: Key) -> Scalars {
        self.keys.terms(key)
    }

    /// The feeds of an offer.
    pub fn inputs<'a>(&'a self, offer: &'a Offer) -> &'a [Feed] {
        match offer.way {
            Way::Union(count) => &self.branches[offer.inputs[0].offer as usize..][..count as usize],
            way => &offer.inputs[..way.inputs()],
        }
    }

    pub(super) fn keys(&self) -> &Keys {
        &self.keys
    }
}

impl Offer {
    /// Piped rows that lie anywhere, at no cost.
    #[inline(always)]
    pub(super) fn new(class: Id, member: u32, way: Way) -> Offer {
        let (form, key, amps, inputs) = (Form::Piped, Key::ANY, Amps::All, [Feed::new(0, Move::Direct); 2]);
        Offer { cost: 0.0, lump: 0.0, class, form, key, amps, sorted: false, home: false, member, way, inputs }
    }

    #[inline(always)]
    pub fn flow(&self) -> Flow {
        Flow { class: self.class, form: self.form, amps: self.amps, lump: self.lump }
    }

    /// Whether this serves every reader of `other` as well, for no more.
    #[inline(always)]
    fn beats(&self, other: &Offer) -> bool {
        self.key == other.key
            && self.cost <= other.cost
            && self.lump <= other.lump
            && (self.sorted || !other.sorted)
            && (self.form, self.amps, self.home) == (other.form, other.amps, other.home)
    }
}

impl Extractor<'_> {
    #[inline]
    pub(super) fn offer(&mut self, mut offer: Offer) {
        offer.cost = self.judged(offer.cost);
        if self.keep_offers != 1 {
            return self.offer_among_many(offer);
        }
        if !self.pending.iter().any(|kept| kept.beats(&offer)) {
            self.keep_unbeaten(offer);
        }
    }

    /// Keeps an offer that none beats, in place of those that it beats.
    #[inline(always)]
    pub(super) fn keep_unbeaten(&mut self, offer: Offer) {
        let Some(first) = self.pending.iter().position(|kept| offer.beats(kept)) else {
            return self.pending.push(offer);
        };
        for at in (first + 1..self.pending.len()).rev() {
            if offer.beats(&self.pending[at]) {
                self.pending.swap_remove(at);
            }
        }
        self.pending[first] = offer;
    }

    #[cold]
    fn offer_among_many(&mut self, offer: Offer) {
        let keep = self.keep_offers;
        let is_outdone = |offer: &Offer, by: &[Offer]| {
            by.len() >= keep && by.iter().filter(|kept| kept.beats(offer)).count() >= keep
        };
        if is_outdone(&offer, &self.pending) {
            return;
        }
        self.pending.push(offer);
        if self.pending.len() > keep {
            self.pending.sort_by(|a, b| a.cost.total_cmp(&b.cost));
            if let Some(at) = (0..self.pending.len()).rfind(|&at| is_outdone(&self.pending[at], &self.pending[..at])) {
                self.pending.remove(at);
            }
        }
    }

    /// What an input's geography is in the class being solved, and its lump: `inherited` if nobody can name the key.
    #[inline(always)]
    pub(super) fn carried(&mut self, class: Id, key: Key, inherited: f64) -> (Key, f64) {
        if key == Key::ANY {
            return (key, inherited);
        }
        let (key, lump) = match self.mapped.iter().find(|known| known.0 == key) {
            Some(&(_, key, lump)) => (key, lump),
            None => self.map(class, key),
        };
        (key, if key == Key::ANY { inherited } else { lump })
    }

    fn map(&mut self, class: Id, from: Key) -> (Key, f64) {
        let (query, estimates) = (self.costing.query, &self.costing.prepared.estimates);
        let key = self.keys.map(query, from, |term| estimates.representative(query, class, term)).unwrap_or(Key::ANY);
        let lump = match self.mapped.iter().find(|known| known.1 == key) {
            Some(known) => known.2,
            None if key == Key::ANY => 0.0,
            None => self.keys.with(key, |terms| self.costing.key_lump(class, terms).0),
        };
        self.mapped.push((from, key, lump));
        (key, lump)
    }

    /// Copies what a plan uses, given its root and its cost without that of any definition.
    pub(super) fn choices(&mut self, root: Feed, cost: f64) -> Choices {
        let stored = vec![None; self.stored.len()];
        let mut choices = Choices { stored, objective: cost, keys: self.keys.clone(), ..Choices::default() };
        choices.offers.reserve(32);
        choices.root = Some(Feed { offer: self.copy(root.offer, &mut choices), ..root });
        choices
    }

    #[recursive::recursive]
    fn copy(&mut self, offer: u32, into: &mut Choices) -> u32 {
        let mut offer = self.offers[offer as usize];
        for input in &mut offer.inputs[..offer.way.inputs()] {
            input.offer = self.copy(input.offer, into);
        }
        if let Way::Union(count) = offer.way {
            let mut branches = self.branches[offer.inputs[0].offer as usize..][..count as usize].to_vec();
            branches.iter_mut().for_each(|branch| branch.offer = self.copy(branch.offer, into));
            offer.inputs[0].offer = into.branches.len() as u32;
            into.branches.extend(branches);
        }
        if let (Way::Leaf, spoolcast_algebra::Rel::Shared(reader)) =
            (offer.way, &self.costing.query.classes.members(offer.class)[offer.member as usize])
        {
            let number = reader.definition.0 as usize;
            if let (None, Some(mut stored)) = (into.stored[number], self.stored[number]) {
                // Set first, since a recursive step reads its own definition.
                into.stored[number] = Some(stored);
                into.objective += stored.cost;
                stored.root = self.copy(stored.root, into);
                stored.round = stored.round.map(|round| self.copy(round, into));
                into.stored[number] = Some(stored);
            }
        }
        into.offers.push(offer);
        into.offers.len() as u32 - 1
    }
}

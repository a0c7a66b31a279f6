//! The sets of equal scalars of the class being estimated: a union-find that is reused from class to class.

use std::ops::Range;

use spoolcast_algebra::{Binding, ColumnSet, Id, Rel, ScalarId, Symbols};

use super::{Estimates, Link, QueryContext, Values};

const NONE: u32 = u32::MAX;

/// Above this many rows, having no more values than rows says nothing about skew.
const FEW_ROWS: f64 = 100_000.0;

struct Set {
    parent: u32,
    values: Values,
    /// The simplest member that readers can refer to, after its size.
    leader: Option<(u32, ScalarId)>,
    /// Its place in [`Estimates::sets`], once there.
    place: u32,
}

pub(super) struct Draft {
    /// For each scalar, the set that it was put in.
    set_of: Vec<u32>,
    terms: Vec<ScalarId>,
    sets: Vec<Set>,
}

impl Draft {
    pub fn new(symbols: &Symbols) -> Draft {
        Draft {
            set_of: vec![NONE; symbols.scalar_count()],
            terms: Vec::with_capacity(32),
            sets: Vec::with_capacity(16),
        }
    }

    pub fn clear(&mut self) {
        self.terms.drain(..).for_each(|term| self.set_of[term.0 as usize] = NONE);
        self.sets.clear();
    }

    fn open(&mut self, values: Values) -> u32 {
        let set = self.sets.len() as u32;
        self.sets.push(Set { parent: set, values, leader: None, place: NONE });
        set
    }

    fn put(&mut self, term: ScalarId, set: u32) {
        if std::mem::replace(&mut self.set_of[term.0 as usize], set) == NONE {
            self.terms.push(term);
        }
    }

    /// Gives a column a set of its own, whatever it equalled before.
    pub fn rebind(&mut self, column: ScalarId, values: Values) {
        let set = self.open(values);
        self.put(column, set);
    }

    /// Takes in what an input knows.
    pub fn load(&mut self, all: &Estimates, input: Id) {
        self.load_where(all, input, |_| true);
    }

    /// The same for an input that an outer join pads: its columns turn NULL together, but no expression or constant
    /// need turn with them.
    pub fn load_padded(&mut self, all: &Estimates, query: QueryContext, input: Id) {
        let start = self.sets.len();
        self.load_where(all, input, |term| query.symbols.column(term).is_some());
        self.sets[start..].iter_mut().for_each(|set| set.values.constant = None);
    }

    fn load_where(&mut self, all: &Estimates, input: Id, keep: impl Fn(ScalarId) -> bool) {
        // A class's sets are adjacent, and its first link is to the first of them.
        let (links, start) = (all.links(input), self.sets.len() as u32);
        for link in links {
            let set = start + link.values - links[0].values;
            if set as usize == self.sets.len() {
                self.open(all.sets[link.values as usize]);
            }
            if keep(link.term) {
                self.put(link.term, set);
            }
        }
    }

    fn find(&self, term: ScalarId) -> Option<u32> {
        let mut set = Some(self.set_of[term.0 as usize]).filter(|&set| set != NONE)?;
        while self.sets[set as usize].parent != set {
            set = self.sets[set as usize].parent;
        }
        Some(set)
    }

    pub fn values(&self, all: &Estimates, query: QueryContext, term: ScalarId) -> Values {
        all.values_by(query, term, &|term| self.find(term).map(|set| self.sets[set as usize].values))
    }

    /// The set of a scalar, which gets one of its own if it has none.
    pub fn set(&mut self, all: &Estimates, query: QueryContext, term: ScalarId) -> u32 {
        self.find(term).unwrap_or_else(|| {
            let set = self.open(self.values(all, query, term));
            self.put(term, set);
            set
        })
    }

    pub fn of_set(&mut self, set: u32) -> &mut Values {
        &mut self.sets[set as usize].values
    }

    /// The scalars that equal `term`, itself among them.
    pub fn members(&self, term: ScalarId) -> impl Iterator<Item = ScalarId> {
        let set = self.find(term);
        self.terms.iter().copied().filter(move |&other| self.find(other) == set)
    }

    /// Makes two sets one, with these values.
    pub fn unite(&mut self, a: u32, b: u32, values: Values) {
        self.sets[a.max(b) as usize].parent = a.min(b);
        self.sets[a.min(b) as usize].values = values;
    }

    /// Records that a new column equals the scalar that it holds.
    pub fn name(&mut self, all: &Estimates, query: QueryContext, binding: Binding) {
        let column = query.symbols.read(binding.column);
        if query.symbols[column].ty.hash_family() != query.symbols[binding.scalar].ty.hash_family() {
            return;
        }
        if query.is_constant(binding.scalar) {
            let set = self.set(all, query, column);
            self.of_set(set).constant = Some(binding.scalar);
        } else {
            let set = self.set(all, query, binding.scalar);
            self.put(column, set);
        }
    }

    /// Records that few rows hold no more values than that.
    pub fn cap(&mut self, all: &Estimates, query: QueryContext, columns: &ColumnSet, rows: f64) {
        for term in columns.iter().filter(|_| rows < FEW_ROWS).map(|column| query.symbols.read(column)) {
            if self.values(all, query, term).present > rows.max(1.0) {
                let set = self.set(all, query, term);
                self.of_set(set).present = rows.max(1.0);
            }
        }
    }

    /// Records that the keys of `groups` groups are no longer frequent, and that a lone key is unique.
    pub fn flatten(&mut self, all: &Estimates, query: QueryContext, keys: &ColumnSet, groups: f64) {
        let groups = groups.max(1.0);
        for key in keys.iter() {
            let set = self.set(all, query, query.symbols.read(key));
            let values = self.of_set(set);
            values.present = values.present.min(groups);
            (values.mode, values.nulls) = (0.0, values.nulls.min(1.0 / values.present.max(2.0)));
            (values.guessed, values.known_rows) = (values.guessed.min(groups), values.known_rows.min(groups));
        }
    }

    /// Stores the sets that the readers of `class` can refer to, and starts afresh.
    pub fn finish(&mut self, all: &mut Estimates, query: QueryContext, class: Id) -> Range<u32> {
        let needed = &query.classes[class].needed;
        for at in 0..self.terms.len() {
            let (term, scalar) = (self.terms[at], &query.symbols[self.terms[at]]);
            let Some(set) = self.find(term) else { continue };
            self.set_of[term.0 as usize] = set;
            if scalar.columns.is_subset(needed) {
                let (leader, rank) = (&mut self.sets[set as usize].leader, (scalar.size, term));
                *leader = Some(leader.map_or(rank, |best| best.min(rank)));
            }
        }
        // Below any join a constant may still complete a primary index.
        let keeps_constants = !matches!(query.first(class), Rel::Join { .. });
        let start = all.links.len() as u32;
        for &term in &self.terms {
            let set = &mut self.sets[self.set_of[term.0 as usize] as usize];
            let constant = set.values.constant.filter(|_| keeps_constants || set.leader.is_some());
            let Some(leader) = constant.or(set.leader.map(|(_, term)| term)) else { continue };
            if set.place == NONE {
                set.place = all.sets.len() as u32;
                all.sets.push(set.values);
            }
            all.links.push(Link { term, leader, values: set.place });
        }
        self.clear();
        start..all.links.len() as u32
    }
}

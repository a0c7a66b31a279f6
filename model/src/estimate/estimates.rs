//! The finished estimates, and how to look them up.

use std::ops::{Index, Range};

use spoolcast_algebra::{Id, ScalarId};

use super::context::QueryContext;
use super::values::Values;
use crate::steps::Confidence;

/// Costs are computed for at most this many rows, so that products of several of them stay finite.
pub(super) const MOST_COSTED_ROWS: f64 = 1e60;

/// One row, with room for the rounding in rows × (1 / rows).
pub(super) const ONE_ROW: f64 = 1.000_001;

/// The estimates of all classes of a plan space. Indexing it by a class gives that class's [`Estimate`].
#[derive(Clone, Debug, Default)]
pub(crate) struct Estimates {
    pub(super) classes: Vec<Estimate>,
    /// Those of one class after those of another. A scalar has one only where the class knows more of it than
    /// `columns` does.
    pub(super) memberships: Vec<Membership>,
    /// The values of each equivalence class, in the order in which `memberships` first refers to them.
    pub(super) equivalence_values: Vec<Values>,
    /// Each column as the operator that binds it returns it, indexed by its id.
    pub(super) columns: Vec<Option<Values>>,
}

/// The estimate of one class.
#[derive(Clone, Debug)]
pub(crate) struct Estimate {
    /// The rows, not rounded, so that a fraction of a row carries into the joins above.
    pub exact: f64,
    pub confidence: Confidence,
    /// Whether some predicate of a filter in or below it was guessed at. The others may still give it confidence.
    pub is_guess: bool,
    /// For an outer join, the fraction of its rows in which each input's columns are padded with NULLs.
    pub(super) padded: [f64; 2],
    /// Its part of [`Estimates::memberships`].
    pub(super) memberships: Range<u32>,
}

impl Estimate {
    /// The rows as shown and costed: at least one.
    #[inline]
    pub fn rows(&self) -> f64 {
        self.exact.clamp(1.0, MOST_COSTED_ROWS)
    }
}

/// That a scalar belongs to an equivalence class: it equals the other members in every row.
#[derive(Clone, Copy, Debug)]
pub(super) struct Membership {
    pub term: ScalarId,
    /// The constant that all members equal, or else the simplest member that readers can refer to.
    pub representative: ScalarId,
    /// An index into [`Estimates::equivalence_values`].
    pub equivalence: u32,
}

impl Index<Id> for Estimates {
    type Output = Estimate;

    #[inline]
    fn index(&self, class: Id) -> &Estimate {
        &self.classes[usize::from(class)]
    }
}

impl Estimates {
    /// Room for the estimates of this many classes and columns. The guesses change no figure; they spare `explain` regrowth.
    pub(super) fn with_capacity(classes: usize, columns: usize) -> Estimates {
        /// A join's two keys on each side...
        const MEMBERSHIPS_PER_CLASS: usize = 4;
        /// ...which are equal in pairs.
        const EQUIVALENCES_PER_CLASS: usize = 2;

        Estimates {
            classes: Vec::with_capacity(classes),
            memberships: Vec::with_capacity(MEMBERSHIPS_PER_CLASS * classes),
            equivalence_values: Vec::with_capacity(EQUIVALENCES_PER_CLASS * classes),
            columns: vec![None; columns],
        }
    }

    #[inline]
    pub(super) fn memberships_in(&self, class: Id) -> &[Membership] {
        let Range { start, end } = self[class].memberships;
        &self.memberships[start as usize..end as usize]
    }

    #[inline]
    fn membership(&self, class: Id, term: ScalarId) -> Option<&Membership> {
        self.memberships_in(class).iter().find(|membership| membership.term == term)
    }

    /// The scalar that stands for all those equal to `term` in a class, or `None` if no reader can refer to any.
    #[inline]
    pub fn representative(&self, query: QueryContext, class: Id, term: ScalarId) -> Option<ScalarId> {
        match self.membership(class, term) {
            Some(membership) => Some(membership.representative),
            None if query.is_needed(class, term) => Some(term),
            None => None,
        }
    }

    /// The representative of a scalar that a reader does refer to, and that therefore has one.
    #[inline]
    pub fn canonical(&self, class: Id, term: ScalarId) -> ScalarId {
        self.membership(class, term).map_or(term, |membership| membership.representative)
    }

    /// The scalars that a representative stands for in a class, itself first.
    pub fn represented_by(&self, class: Id, representative: ScalarId) -> impl Iterator<Item = ScalarId> {
        let members = self.memberships_in(class).iter().filter(move |member| member.representative == representative);
        std::iter::once(representative).chain(members.map(|member| member.term))
    }

    /// What is known of a scalar in the rows of a class.
    pub fn values(&self, query: QueryContext, class: Id, term: ScalarId) -> Values {
        let recorded = |term| {
            let membership = self.membership(class, term)?;
            Some(self.equivalence_values[membership.equivalence as usize])
        };
        self.values_given(query, term, &recorded)
    }
}

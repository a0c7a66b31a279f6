//! The clause in which a new term is written.

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::entries::{Addition, EntryChanges};
use super::{Editor, Placement};
use crate::edit::rewrite::outline::{BlockId, Clause, EntryId, Join, TermId};

/// The terms for the ON clause of each entry that is joined last, by its place in the rewrite.
pub type JoinConditions = FxHashMap<EntryId, Vec<String>>;

/// Where a new term is written.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Destination {
    InPlaceOf(TermId),
    EndOf(BlockId, Clause),
    NewJoin(EntryId),
}

impl Editor<'_> {
    /// The last of the added entries that a term of the rewrite reads or joins, as its place among them.
    pub fn added_entry_of(&self, term: TermId, entries: &EntryChanges) -> Option<usize> {
        let read = self.new.entries_read(&self.new.terms[term].node.tokens);
        let touched = read.chain(self.new.padded_by(term)).collect_vec();
        entries.added.iter().rposition(|addition| touched.contains(&addition.new))
    }

    /// Where a term of the rewrite goes, and the block whose names it must use there.
    pub fn destination(
        &self,
        term: TermId,
        replaced: Option<TermId>,
        entries: &EntryChanges,
    ) -> Option<(Destination, BlockId)> {
        let wanted = &self.new.terms[term];
        let has_subquery = !wanted.node.subqueries().is_empty();
        let addition = self.added_entry_of(term, entries).map(|at| &entries.added[at]);
        if let Some(old) = replaced
            && addition.is_none()
            && (!entries.is_restructured() || self.written.padded_by(old).is_none())
        {
            let own = &self.written.terms[old];
            let stays = match own.clause {
                Clause::On(entry) => !has_subquery && !self.loses_on_clause(entry, entries),
                _ => true,
            };
            let suits = wanted.clause <= Clause::Where || wanted.clause == own.clause;
            if stays && suits && self.spelled_term(term, own.block).is_some() {
                return Some((Destination::InPlaceOf(old), own.block));
            }
        }
        if let Some(padded) = self.new.padded_by(term) {
            let entry = match (self.placements[&padded], entries.added.iter().find(|addition| addition.new == padded)) {
                (Placement::Kept(entry), _) => entry,
                (_, Some(addition)) if addition.in_place_of.is_none() => {
                    return Some((Destination::NewJoin(padded), addition.block));
                }
                (_, addition) => addition?.in_place_of?,
            };
            let block = self.written.entries[entry].block;
            return Some((Destination::EndOf(block, Clause::On(entry)), block));
        }
        if matches!(wanted.clause, Clause::On(_))
            && let Some((destination, block)) = self.inner_join_for(term, addition, entries)
            && self.spelled_term(term, block).is_some()
        {
            return Some((destination, block));
        }
        let clause = if matches!(wanted.clause, Clause::On(_)) { Clause::Where } else { wanted.clause };
        let mut homes = entries.family.iter().copied().filter(|&block| self.spelled_term(term, block).is_some());
        let block = if clause == Clause::Where && entries.kept.len() == 1 { homes.next_back() } else { homes.next() }?;
        Some((Destination::EndOf(block, clause), block))
    }

    /// The ON clause of the last entry that a joining term reads, if that is an inner join and has one.
    fn inner_join_for(
        &self,
        term: TermId,
        last_added: Option<&Addition>,
        entries: &EntryChanges,
    ) -> Option<(Destination, BlockId)> {
        if let Some(&Addition { new, block, in_place_of: None }) = last_added {
            let is_joined = !self.joins_by_commas(block) && self.new.entries[new].join != Join::Left;
            return is_joined.then_some((Destination::NewJoin(new), block));
        }
        let place_of = |new: EntryId| match self.placements.get(&new)? {
            Placement::Kept(kept) => Some(*kept),
            _ => entries.added.iter().find(|addition| addition.new == new)?.in_place_of,
        };
        let read = self.new.entries_read(&self.new.terms[term].node.tokens);
        let last = read.map(place_of).collect::<Option<Vec<_>>>()?.into_iter().max()?;
        let own = &self.written.entries[last];
        let has_on_clause = own.end > own.tokens.end && !self.loses_on_clause(last, entries);
        let can_stand = own.join == Join::Inner && has_on_clause && !self.joins_by_commas(own.block);
        (can_stand && entries.family.contains(&own.block))
            .then_some((Destination::EndOf(own.block, Clause::On(last)), own.block))
    }
}

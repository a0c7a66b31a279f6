//! Which terms of ON, WHERE, HAVING and QUALIFY a rewrite removes and adds.

use std::collections::BTreeMap;

use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::destinations::{Destination, JoinConditions};
use super::entries::EntryChanges;
use super::equalities::{EqualColumns, equated};
use super::{Aligned, DerivedTerms, Editor, Outputs};
use crate::edit::rewrite::outline::{
    BlockId, Clause, Contents, EntryId, Join, Key, Node, Outline, TermId, likest, shared_percent,
};

fn keys_of(outline: &Outline, terms: impl IntoIterator<Item = TermId>) -> FxHashSet<Key> {
    terms.into_iter().flat_map(|term| outline.terms[term].keys.iter().copied()).collect()
}

fn is_among(outline: &Outline, term: TermId, keys: &FxHashSet<Key>) -> bool {
    outline.terms[term].keys.iter().all(|key| keys.contains(key))
}

fn origins(outline: &Outline, term: TermId) -> Vec<Key> {
    outline.origins(&outline.terms[term].node.tokens)
}

fn is_part(part: &[Key], whole: &[Key]) -> bool {
    !part.is_empty() && part.iter().all(|key| whole.contains(key))
}

fn subquery_contents(outline: &Outline, node: &Node) -> Contents {
    Contents::of(node.subqueries().into_iter().map(|query| &outline.queries[query].contents))
}

impl Editor<'_> {
    pub fn edit_terms(&mut self, blocks: Aligned, entries: &EntryChanges) -> Option<JoinConditions> {
        let (written, new) = (self.written, self.new);
        let terms_of =
            |blocks: &[BlockId]| blocks.iter().flat_map(|&block| written.blocks[block].terms.clone()).collect_vec();
        let own = terms_of(&entries.family);
        let around = [own.clone(), terms_of(&self.readers_of(blocks.written))].concat();
        let wanted = &new.blocks[blocks.new].terms;
        let wanted_keys = keys_of(new, wanted.iter().copied());
        let base = self.versions.base.zip(blocks.base).map(|(base, block)| (base, &base.blocks[block].terms));
        let (before, earlier) = base.unwrap_or((written, &own));

        // Teradata pushes terms into derived tables by itself.
        let below = entries.kept.iter().flat_map(|entry| new.blocks_under(entry.new));
        let mut still_there = keys_of(new, below.flat_map(|block| new.blocks[block].terms.clone()));
        still_there.extend(&wanted_keys);
        let mut gone = earlier.iter().copied().filter(|&term| !is_among(before, term, &still_there)).collect_vec();
        let earlier_keys = keys_of(before, earlier.iter().copied());
        let mut unsettled = wanted.clone();
        let mut settled = Vec::new();
        for &term in wanted.iter().filter(|&&term| !is_among(new, term, &earlier_keys)) {
            if let Some((old, edited)) = self.edit_subqueries(term, (before, &gone), &own) {
                gone.retain(|&other| other != old);
                unsettled.retain(|&other| other != term);
                settled.push(edited);
            }
        }

        let mut removed = match base {
            Some(_) => gone.iter().filter_map(|&term| self.locate(before, term, &around)).collect_vec(),
            None => gone,
        };
        removed.extend(own.iter().filter(|&&term| self.goes_with_entry(term, wanted, entries)));
        // A term that goes from WHERE to QUALIFY no longer keeps rows from the window.
        let qualifying = |outline: &Outline, terms: &[TermId]| {
            keys_of(outline, terms.iter().copied().filter(|&term| outline.terms[term].clause == Clause::Qualify))
        };
        let now_qualifying = &qualifying(new, wanted) - &qualifying(before, earlier);
        removed.extend(
            written.blocks[blocks.written].terms.iter().filter(|&&term| {
                written.terms[term].clause <= Clause::Where && is_among(written, term, &now_qualifying)
            }),
        );
        // A reader's term may also serve other branches, so it only gives way to one that replaces it.
        let is_replaced = |term: TermId| {
            let mut fresh = unsettled.iter().filter(|&&other| !is_among(new, other, &earlier_keys));
            fresh.any(|&other| is_part(&origins(new, other), &origins(written, term)))
        };
        removed.retain(|&term| !settled.contains(&term) && (own.contains(&term) || is_replaced(term)));
        removed.retain(|&term| {
            !wanted.iter().any(|&new| self.reads_opened_view_alike(term, new) && self.stands_for(term, new, entries))
        });
        let leaves_derived = self.versions.style.derived_terms == DerivedTerms::LeftOut;
        let equal_in_rewrite = EqualColumns::of(new, wanted);
        removed.retain(|&term| {
            let still_holds = equated(written, term).is_some_and(|pair| equal_in_rewrite.has(pair));
            !(leaves_derived && still_holds && self.can_be_repaired(&written.terms[term].node.tokens))
        });
        let removed = removed.into_iter().sorted().dedup().collect_vec();
        let staying = around.iter().copied().filter(|term| !removed.contains(term)).collect_vec();

        let mut equal_as_written = EqualColumns::of(written, &staying);
        let mut additions: BTreeMap<(Destination, BlockId), Vec<TermId>> = BTreeMap::new();
        for term in unsettled {
            let replaced = removed.iter().copied().filter(|&old| is_part(&origins(new, term), &origins(written, old)));
            // Only the base shows that Teradata moves a term into or out of an outer join's condition.
            let replaced = replaced
                .filter(|&old| base.is_some() || self.stays_padded(old, entries) == new.padded_by(term).is_some());
            let replaced = replaced.min_by_key(|&old| origins(written, old).len());
            let is_needed = base.is_none()
                || !is_among(new, term, &earlier_keys)
                || replaced.is_some()
                || self.added_entry_of(term, entries).is_some();
            let is_written = staying.iter().any(|&old| self.stands_for(old, term, entries));
            let pair = equated(new, term).filter(|[left, right]| leaves_derived && left != right);
            let is_implied = pair.is_some_and(|pair| equal_as_written.has(pair));
            if is_needed && !is_written && !is_implied && !self.is_left_to_teradata(term, replaced) {
                pair.into_iter().for_each(|pair| equal_as_written.add(pair));
                additions.entry(self.destination(term, replaced, entries)?).or_default().push(term);
            }
        }
        let mut texts: BTreeMap<Destination, Vec<String>> = BTreeMap::new();
        for ((destination, block), terms) in additions {
            texts.entry(destination).or_default().extend(self.spelled_terms(&terms, destination, block)?);
        }
        self.write_terms(&own, removed, texts, entries)
    }

    /// Makes the change inside the subqueries of a term, if one of `gone` differs from it in no more. The result is that
    /// term, and the user's.
    fn edit_subqueries(
        &mut self,
        term: TermId,
        gone: (&Outline, &[TermId]),
        own: &[TermId],
    ) -> Option<(TermId, TermId)> {
        let (written, (before, gone)) = (self.written, gone);
        let wanted = &self.new.terms[term].node;
        let framed = gone.iter().filter(|&&old| before.terms[old].node.frame == wanted.frame);
        let framed = framed.map(|&old| (old, subquery_contents(before, &before.terms[old].node))).collect_vec();
        let old = likest(&subquery_contents(self.new, wanted), framed.iter().map(|(old, contents)| (*old, contents)))?;
        let has_base = !std::ptr::eq(before, written);
        let edited = if has_base { self.locate(before, old, own)? } else { old };
        let own_queries = written.terms[edited].node.subqueries();
        let base_queries = before.terms[old].node.subqueries();
        self.attempt(|editor| {
            for new in wanted.subqueries() {
                let contents = &editor.new.queries[new].contents;
                let base =
                    likest(contents, base_queries.iter().map(|&query| (query, &before.queries[query].contents)))?;
                let own = own_queries.iter().map(|&query| (query, &written.queries[query].contents));
                let written = likest(&before.queries[base].contents, own)?;
                editor.edit_query(Aligned { written, new, base: has_base.then_some(base) }, Outputs::ByPosition)?;
            }
            Some(())
        })?;
        Some((old, edited))
    }

    /// The user's term that one of the base comes from. There is none for a term that Teradata has derived.
    fn locate(&self, base: &Outline, term: TermId, among: &[TermId]) -> Option<TermId> {
        let written = self.written;
        let sought = &base.terms[term];
        if let Some(&same) = among.iter().find(|&&own| written.terms[own].keys.contains(&sought.keys[0])) {
            return Some(same);
        }
        let printed_keys = keys_of(base, 0..base.terms.len());
        let respelled = among.iter().copied().filter(|&own| !is_among(written, own, &printed_keys));
        let respelled = respelled.map(|own| (own, subquery_contents(written, &written.terms[own].node))).collect_vec();
        let columns = origins(base, term);
        let overlap = |own: TermId| shared_percent(&columns, &origins(written, own));
        if !sought.node.subqueries().is_empty() {
            let by_overlap = respelled.iter().sorted_by_key(|(own, _)| std::cmp::Reverse(overlap(*own)));
            return likest(&subquery_contents(base, &sought.node), by_overlap.map(|(own, contents)| (*own, contents)));
        }
        // The base reads an unnested subquery as a derived table.
        let reads_query = base.entries_read(&sought.node.tokens).any(|entry| base.entries[entry].query.is_some());
        let candidates = respelled.iter().filter(|(_, contents)| reads_query || contents.tables.is_empty());
        let candidates = candidates.map(|&(own, _)| own).filter(|&own| is_part(&columns, &origins(written, own)));
        candidates.filter(|_| !sought.node.is_not_null_test()).rev().max_by_key(|&own| overlap(own))
    }

    /// Whether a term of the user's reads or joins an entry that is gone, and the rewrite does not have it either.
    fn goes_with_entry(&self, term: TermId, wanted: &[TermId], entries: &EntryChanges) -> bool {
        let own = &self.written.terms[term];
        let read = self.written.entries_read(&own.node.tokens);
        let is_touched = read.chain(self.written.padded_by(term)).any(|entry| entries.removed.contains(&entry));
        let kept = keys_of(self.new, wanted.iter().copied().filter(|&new| self.stands_for(term, new, entries)));
        is_touched && !is_among(self.written, term, &kept)
    }

    /// Whether a term of the user's says what one of the rewrite says, and of the same join.
    fn stands_for(&self, own: TermId, new: TermId, entries: &EntryChanges) -> bool {
        let has_its_keys = self.new.terms[new].keys.iter().all(|key| self.written.terms[own].keys.contains(key));
        if !has_its_keys && !self.reads_opened_view_alike(own, new) {
            return false;
        }
        let own_join = self.written.padded_by(own).filter(|entry| entries.removed.contains(entry));
        match entries.added.iter().find(|addition| Some(addition.new) == self.new.padded_by(new)) {
            Some(addition) => own_join.is_some() && own_join == addition.in_place_of,
            None => own_join.is_none(),
        }
    }

    /// Whether two terms have the same words, and the user's reads a view that is now a derived table. Its columns then
    /// have other keys.
    fn reads_opened_view_alike(&self, own: TermId, new: TermId) -> bool {
        let own = &self.written.terms[own].node;
        let wanted = &self.new.terms[new].node;
        let names = |outline: &Outline, node: &Node| {
            let label = |entry: EntryId| outline.entries[entry].label.clone();
            let read = outline.references_in(&node.tokens).iter();
            read.map(|column| (column.entry.map(label), column.field.name.clone())).sorted().collect_vec()
        };
        let is_opened = |entry: EntryId| self.removed.contains(&entry) && self.written.entries[entry].query.is_none();
        own.pattern == wanted.pattern
            && self.written.entries_read(&own.tokens).any(is_opened)
            && names(self.written, own) == names(self.new, wanted)
    }

    /// Whether a term of the user's is the condition of an outer join that the rewrite does not make an inner one.
    fn stays_padded(&self, term: TermId, entries: &EntryChanges) -> bool {
        let is_inner = |kept: &Aligned| matches!(self.new.entries[kept.new].join, Join::Inner | Join::Listed);
        let padded = self.written.padded_by(term);
        padded.is_some_and(|entry| !entries.kept.iter().any(|kept| kept.written == entry && is_inner(kept)))
    }

    /// Whether a term looks like one that Teradata derives: IS NOT NULL, or another term on an equal column.
    fn is_left_to_teradata(&self, term: TermId, replaced: Option<TermId>) -> bool {
        let node = &self.new.terms[term].node;
        let is_users = self.written.terms.iter().any(|own| own.keys.contains(&node.key));
        let columns = origins(self.new, term);
        if self.versions.style.derived_terms == DerivedTerms::Written || is_users || columns.len() != 1 {
            return false;
        }
        // Without it, an outer join would lose its condition.
        let is_padding = self.new.padded_by(term).is_some();
        if replaced.is_some_and(|old| is_padding || origins(self.written, old) == columns) {
            return false;
        }
        let is_echo = |other: &Node| other.pattern == node.pattern && other.key != node.key;
        (node.is_not_null_test() && replaced.is_none()) || self.new.terms.iter().any(|other| is_echo(&other.node))
    }
}

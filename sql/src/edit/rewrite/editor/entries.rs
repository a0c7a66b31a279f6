//! Which entries of FROM a rewrite keeps, removes and adds.

use std::cmp::Reverse;

use itertools::Itertools;

use super::{Aligned, Editor, Outputs, Placement};
use crate::edit::rewrite::outline::{BlockId, Entry, EntryId, Join, Outline};

/// What becomes of the entries of one block.
#[derive(Default)]
pub struct EntryChanges {
    /// The user's block, and then the derived tables that are merged into it when it is printed.
    pub family: Vec<BlockId>,
    pub kept: Vec<Aligned>,
    pub removed: Vec<EntryId>,
    pub added: Vec<Addition>,
    /// The rewrite's entries that Teradata makes itself, each with the base's.
    implied: Vec<(EntryId, EntryId)>,
}

pub struct Addition {
    pub new: EntryId,
    pub block: BlockId,
    /// The removed entry whose place it takes. Without one it comes last.
    pub in_place_of: Option<EntryId>,
}

impl EntryChanges {
    pub fn is_restructured(&self) -> bool {
        !self.removed.is_empty() || !self.added.is_empty()
    }

    /// Whether an entry goes, and nothing takes its place.
    pub fn leaves_hole(&self, entry: EntryId) -> bool {
        self.removed.contains(&entry) && self.added.iter().all(|addition| addition.in_place_of != Some(entry))
    }
}

/// How sure it is that two entries are one. `None` if they are not.
fn sameness(ours: &Entry, theirs: &Entry) -> Option<(bool, (u32, u32))> {
    let has_label = ours.label == theirs.label;
    let likeness = ours.contents.likeness(&theirs.contents);
    let is_same = match (ours.query, theirs.query) {
        (None, None) => ours.contents.tables == theirs.contents.tables,
        (Some(_), Some(_)) => {
            let reads_other_query = ours.table.is_some() && theirs.table.is_some() && ours.table != theirs.table;
            let reads_new_query = ours.table.is_none() && theirs.table.is_some();
            let is_alike = (has_label && likeness.is_some()) || ours.contents.tables == theirs.contents.tables;
            is_alike && !reads_other_query && !reads_new_query
        }
        _ => false,
    };
    is_same.then(|| (has_label, likeness.unwrap_or_default()))
}

/// Pairs off the entries that are one, the surest first.
fn paired(ours: (&Outline, &[EntryId]), theirs: (&Outline, &[EntryId])) -> Vec<(EntryId, EntryId)> {
    let all = ours.1.iter().cartesian_product(theirs.1);
    let scored = all.filter_map(|(&a, &b)| Some((Reverse(sameness(&ours.0.entries[a], &theirs.0.entries[b])?), a, b)));
    let mut pairs: Vec<(EntryId, EntryId)> = Vec::new();
    for (_, a, b) in scored.sorted() {
        if pairs.iter().all(|pair| pair.0 != a && pair.1 != b) {
            pairs.push((a, b));
        }
    }
    pairs
}

fn partner(pairs: &[(EntryId, EntryId)], entry: EntryId) -> Option<EntryId> {
    pairs.iter().find(|pair| pair.0 == entry).map(|pair| pair.1)
}

impl Editor<'_> {
    pub fn align_entries(&mut self, blocks: Aligned) -> Option<EntryChanges> {
        let new = (self.new, &self.new.blocks[blocks.new].entries[..]);
        let base = self.versions.base.zip(blocks.base).map(|(base, block)| (base, &base.blocks[block].entries[..]));
        let mut changes = EntryChanges { family: vec![blocks.written], ..EntryChanges::default() };
        let members = self.members(&mut changes.family, base.unwrap_or(new));
        let written = (self.written, &members[..]);
        let to_base = base.map(|base| paired(written, base)).unwrap_or_default();
        let mut to_new = paired(written, new);
        // An entry that is now outer-joined needs an ON clause, and a place after those that it names.
        to_new.retain(|&(own, new)| {
            let own = &self.written.entries[own];
            let was_inner = own.block == blocks.written && matches!(own.join, Join::Listed | Join::Inner);
            !(was_inner && self.new.entries[new].join == Join::Left)
        });
        let new_to_base = base.map(|base| paired(new, base)).unwrap_or_default();

        for &entry in &members {
            let base_entry = partner(&to_base, entry);
            match partner(&to_new, entry) {
                Some(new) => {
                    self.placements.insert(new, Placement::Kept(entry));
                    changes.kept.push(Aligned { written: entry, new, base: base_entry });
                }
                // Teradata does without it too.
                None if base.is_some() && base_entry.is_none() => {}
                None => changes.removed.push(entry),
            }
        }
        self.removed.extend(&changes.removed);
        for &entry in new.1.iter().filter(|&&entry| to_new.iter().all(|pair| pair.1 != entry)) {
            match partner(&new_to_base, entry) {
                Some(base) if self.can_stay_implied(entry, base) => {
                    self.placements.insert(entry, Placement::Implied);
                    changes.implied.push((entry, base));
                }
                _ => {
                    let addition = self.addition(entry, &changes)?;
                    self.placements.insert(entry, Placement::AddedTo(addition.block));
                    self.borrow_alias(&addition);
                    changes.added.push(addition);
                }
            }
        }
        Some(changes)
    }

    /// A reader of a WITH query is called what the entry was called that it stands for, so that its columns stay.
    fn borrow_alias(&mut self, addition: &Addition) {
        let added = &self.new.entries[addition.new];
        let reads_with_query = added.table.is_some() && added.query.is_some();
        if let Some(own) = addition.in_place_of.filter(|&own| reads_with_query && self.written.entries[own].has_alias())
        {
            self.borrowed_aliases.insert(addition.new, own);
        }
    }

    /// Whether the rewrite reads no more columns from one of Teradata's own derived tables than the base does.
    fn can_stay_implied(&self, new: EntryId, base: EntryId) -> bool {
        let before = self.versions.base.map_or(&[][..], |outline| &outline.entries[base].fields);
        self.new.entries[new].fields.iter().all(|field| before.iter().any(|old| old.key == field.key))
    }

    /// The entries of a block, with those of a derived table in its place if `printed` has merged it.
    fn members(&self, family: &mut Vec<BlockId>, printed: (&Outline, &[EntryId])) -> Vec<EntryId> {
        let mut members = self.written.blocks[family[0]].entries.clone();
        loop {
            let pairs = paired((self.written, &members), printed);
            let unpaired = printed.1.iter().filter(|&&entry| pairs.iter().all(|pair| pair.1 != entry));
            let unpaired = unpaired.map(|&entry| &printed.0.entries[entry]).collect_vec();
            let merged_block = |&entry: &EntryId| {
                let own = &self.written.entries[entry];
                let [block] = self.written.queries[own.query?].branches[..] else { return None };
                let under = self.written.blocks_under(entry);
                let inner = under.iter().flat_map(|&block| &self.written.blocks[block].entries);
                let shows =
                    inner.cartesian_product(&unpaired).any(|(&a, b)| sameness(&self.written.entries[a], b).is_some());
                (shows && partner(&pairs, entry).is_none() && !family.contains(&block)).then_some(block)
            };
            let Some((at, block)) = members.iter().enumerate().find_map(|(at, entry)| Some((at, merged_block(entry)?)))
            else {
                return members;
            };
            members.splice(at..=at, self.written.blocks[block].entries.iter().copied());
            family.push(block);
        }
    }

    fn addition(&self, new: EntryId, changes: &EntryChanges) -> Option<Addition> {
        let wanted = &self.new.entries[new];
        let holes = changes.removed.iter().filter(|&&entry| changes.leaves_hole(entry));
        let fitting = holes.filter(|&&entry| {
            let own = &self.written.entries[entry];
            own.join != Join::Fixed && (own.join == Join::Left) == (wanted.join == Join::Left)
        });
        let in_place_of = fitting
            .copied()
            .min_by_key(|&entry| self.written.entries[entry].contents.likeness(&wanted.contents).is_none());
        let block = in_place_of.or(changes.removed.first().copied());
        let block = block.map_or(changes.family[0], |entry| self.written.entries[entry].block);
        (wanted.join != Join::Fixed).then_some(Addition { new, block, in_place_of })
    }

    pub fn edit_derived_tables(&mut self, changes: &EntryChanges) -> Option<()> {
        for entries in &changes.kept {
            if let Some((written, new)) =
                self.written.entries[entries.written].query.zip(self.new.entries[entries.new].query)
                && self.new.entries[entries.new].table.is_none()
            {
                let base = self.versions.base.zip(entries.base).and_then(|(base, entry)| base.entries[entry].query);
                self.edit_query(Aligned { written, new, base }, Outputs::ByName)?;
            }
        }
        for &(new, before) in &changes.implied {
            let base = self.versions.base?;
            let Some((new, before)) = self.new.entries[new].query.zip(base.entries[before].query) else { continue };
            let branches = [&self.new.queries[new].branches, &base.queries[before].branches];
            if branches[0].len() != branches[1].len() {
                return None;
            }
            for (&new, &before) in branches[0].iter().zip(branches[1]) {
                self.edit_reshaped(new, before, &self.blocks_feeding(changes.family[0]))?;
            }
        }
        Some(())
    }
}

//! How the edited text names columns: those of new SQL, and those whose table has gone.

use itertools::Itertools;
use spoolcast_algebra::Name;

use super::entries::EntryChanges;
use super::{Editor, Placement, Reuse};
use crate::edit::rewrite::outline::{BlockId, Entry, EntryId, Field, Reference};
use crate::edit::rewrite::text::tokens::Tokens;
use crate::text::names::name;

/// Whether one of `entries` other than `own` has a column of that name, or may have.
fn has_rival<'e>(mut entries: impl Iterator<Item = &'e Entry>, own: &Entry, column: &Name) -> bool {
    let may_have = |entry: &Entry| entry.fields.is_empty() || entry.fields.iter().any(|field| field.name == *column);
    entries.any(|entry| !std::ptr::eq(entry, own) && may_have(entry))
}

fn are_mostly_bare<'r>(references: impl Iterator<Item = &'r Reference>) -> Option<bool> {
    let (bare, qualified): (Vec<_>, Vec<_>) =
        references.filter(|own| own.entry.is_some()).partition(|own| own.tokens.len() == 1);
    (bare.len() + qualified.len() > 0).then_some(bare.len() > qualified.len())
}

/// The field that has the values of `wanted`, under its name if one does.
fn same_field<'f>(fields: &'f [Field], wanted: &Field) -> Option<&'f Field> {
    fields.iter().filter(|field| field.key == wanted.key).min_by_key(|field| field.name != wanted.name)
}

impl Editor<'_> {
    /// A column of the rewrite, as one of the user's blocks names it. `None` if it cannot.
    pub fn spelled_column(&self, reference: &Reference, block: BlockId) -> Option<String> {
        let printed = reference.entry?;
        let (home, kept) = match self.placements.get(&printed) {
            None => return Some(self.qualified(&self.new.entries[printed], &reference.field)),
            Some(&Placement::Kept(entry)) => (self.written.entries[entry].block, Some(entry)),
            Some(&Placement::AddedTo(home)) => (home, None),
            Some(Placement::Implied) => {
                let own =
                    self.references_of(block).find(|own| !self.is_orphan(own) && own.field.key == reference.field.key);
                return own.map(|own| self.written.text.slice(&own.tokens).into());
            }
        };
        if let Some(entry) = kept.filter(|entry| self.outside.contains(entry)) {
            return Some(self.qualified(&self.written.entries[entry], &reference.field));
        }
        // The rewrite may compute a derived table's column in another way, and so have another key for it.
        let own_fields = kept.map_or(&[][..], |entry| &self.written.entries[entry].fields);
        let field = own_fields.iter().find(|field| field.name == reference.field.name);
        let is_free = |own: &&Field| self.new.entries[printed].fields.iter().all(|other| other.name != own.name);
        let field = field.or(same_field(own_fields, &reference.field).filter(is_free)).unwrap_or(&reference.field);
        for scope in self.written.scopes(block).take_while(|&scope| scope != home) {
            if let Some(through) = self.entry_over(scope, home) {
                return Some(self.column_of(through, same_field(&self.written.entries[through].fields, field)?, block));
            }
        }
        // A derived table cannot see the entries beside it.
        if self.entry_over(home, block).is_some() {
            return None;
        }
        let is_correlated = reference.block != self.new.entries[printed].block;
        Some(match kept {
            Some(entry) if is_correlated => self.qualified(&self.written.entries[entry], field),
            Some(entry) => self.column_of(entry, field, block),
            None => {
                let model = self.references_of(block).find(|own| own.entry.is_some() && own.field.key == field.key);
                let is_bare = model.map_or_else(|| self.leaves_columns_bare(block), |own| own.tokens.len() == 1);
                let is_bare = is_bare && !is_correlated && block == home;
                let bare = self.bare_if_unique(&self.new.entries[printed], field, block).filter(|_| is_bare);
                bare.unwrap_or_else(|| self.qualified(self.labelled(printed), field))
            }
        })
    }

    /// A column in a block of the rewrite that is written as it is printed, and is no copy of the user's.
    pub fn column_of_printed_block(&self, reference: &Reference, entry: EntryId) -> String {
        let own = &self.new.entries[entry];
        let entries = self.new.scopes(own.block).flat_map(|scope| &self.new.blocks[scope].entries);
        let is_bare = self.versions.style.reuse == Reuse::Text
            && are_mostly_bare(self.written.references.iter()) == Some(true)
            && reference.block == own.block
            && !has_rival(entries.map(|&entry| &self.new.entries[entry]), own, &reference.field.name);
        if is_bare { self.spelled_name(&reference.field.name) } else { self.qualified(own, &reference.field) }
    }

    /// The entry of `block`, if it is still there, whose rows come through `inner`.
    fn entry_over(&self, block: BlockId, inner: BlockId) -> Option<EntryId> {
        let mut kept = self.written.blocks[block].entries.iter().copied().filter(|entry| !self.removed.contains(entry));
        kept.find(|&entry| self.written.blocks_under(entry).contains(&inner))
    }

    fn references_of(&self, block: BlockId) -> impl Iterator<Item = &Reference> {
        let within = self.written.references_in(&self.written.blocks[block].tokens);
        within.iter().filter(move |own| own.block == block)
    }

    fn leaves_columns_bare(&self, block: BlockId) -> bool {
        let habit = are_mostly_bare(self.references_of(block));
        self.versions.style.reuse == Reuse::Text
            && habit.or_else(|| are_mostly_bare(self.written.references.iter())) == Some(true)
    }

    fn spelled_name(&self, own: &Name) -> String {
        self.versions.habits.name(&name(own))
    }

    fn qualified(&self, entry: &Entry, field: &Field) -> String {
        format!("{}.{}", self.spelled_name(&entry.label), self.spelled_name(&field.name))
    }

    /// The entry whose label an added one has.
    fn labelled(&self, added: EntryId) -> &Entry {
        self.borrowed_aliases.get(&added).map_or(&self.new.entries[added], |&own| &self.written.entries[own])
    }

    /// A column of one of the user's entries, qualified if the user does so or it has to be.
    fn column_of(&self, entry: EntryId, field: &Field, block: BlockId) -> String {
        let own = &self.written.entries[entry];
        let models = self.references_of(block).filter(|model| model.entry == Some(entry));
        let model = models.min_by_key(|model| model.field.name != field.name);
        let is_bare = model.map_or_else(|| self.leaves_columns_bare(block), |model| model.tokens.len() == 1);
        // Teradata would take the innermost column of a name, but a reader would wonder.
        let around = self.outside.iter().map(|&entry| &self.written.entries[entry]);
        let is_bare = is_bare && own.block == block && !has_rival(around, own, &field.name);
        self.bare_if_unique(own, field, block).filter(|_| is_bare).unwrap_or_else(|| self.qualified(own, field))
    }

    fn added_to(&self, block: BlockId) -> Vec<EntryId> {
        let added = self.placements.iter().filter(|&(_, &placement)| placement == Placement::AddedTo(block));
        added.map(|(&entry, _)| entry).sorted().collect()
    }

    /// A column's name alone, unless another entry that the block now has may have a column of that name.
    fn bare_if_unique(&self, own: &Entry, field: &Field, block: BlockId) -> Option<String> {
        let kept = self.written.blocks[block].entries.iter().filter(|entry| !self.removed.contains(entry));
        let added = self.added_to(block).into_iter().map(|added| &self.new.entries[added]);
        let entries = kept.map(|&entry| &self.written.entries[entry]).chain(added);
        (!has_rival(entries, own, &field.name)).then(|| self.spelled_name(&field.name))
    }

    fn is_orphan(&self, reference: &Reference) -> bool {
        reference.entry.is_some_and(|entry| self.removed.contains(&entry))
    }

    /// The column of an added entry that has the values of one of a removed entry.
    fn successor(&self, reference: &Reference) -> Option<String> {
        let gone = reference.entry?;
        let old = &self.written.entries[gone];
        if self.outside.contains(&gone) {
            return Some(self.qualified(old, &reference.field));
        }
        let has_its_label = |added: &EntryId| self.labelled(*added).label == old.label;
        let mut added = self.added_to(old.block).into_iter().sorted_by_key(|added| !has_its_label(added));
        let (added, field) = added.find_map(|added| {
            let fields = &self.new.entries[added].fields;
            // An opened view has its label, and other keys for its columns.
            let namesake = fields.iter().find(|field| field.name == reference.field.name && has_its_label(&added));
            Some((added, same_field(fields, &reference.field).or(namesake)?))
        })?;
        let bare = self.bare_if_unique(&self.new.entries[added], field, old.block);
        Some(
            bare.filter(|_| reference.tokens.len() == 1).unwrap_or_else(|| self.qualified(self.labelled(added), field)),
        )
    }

    pub fn can_be_repaired(&self, tokens: &Tokens) -> bool {
        self.written.references_in(tokens).iter().all(|own| !self.is_orphan(own) || self.successor(own).is_some())
    }

    /// Names anew the columns whose entry is gone, and qualifies those that a new entry has made ambiguous.
    pub fn repair_columns(&mut self, tokens: &Tokens) -> Option<()> {
        for own in self.written.references_in(tokens) {
            let Some(entry) = own.entry.filter(|_| self.draft.is_as_written(&own.tokens)) else { continue };
            let entry = &self.written.entries[entry];
            let sql = if self.is_orphan(own) {
                self.successor(own)?
            } else if own.tokens.len() == 1 && self.bare_if_unique(entry, &own.field, entry.block).is_none() {
                self.qualified(entry, &own.field)
            } else {
                continue;
            };
            if !sql.eq_ignore_ascii_case(self.written.text.slice(&own.tokens)) {
                self.draft.replace(&own.tokens, &sql);
            }
        }
        Some(())
    }

    pub fn repair_references(&mut self, entries: &EntryChanges) -> Option<()> {
        for &block in &entries.family {
            if entries.is_restructured() {
                self.remove_unread_orphans(block);
                self.repair_columns(&self.written.blocks[block].tokens)?;
            }
            self.keep_item_names(block);
        }
        Some(())
    }

    /// Removes the items of a derived table that nobody reads, if the rewrite no longer has their columns.
    fn remove_unread_orphans(&mut self, block: BlockId) {
        let own = &self.written.blocks[block];
        if self.written.queries[self.written.root()].branches.contains(&block) {
            return;
        }
        let has_ordinals =
            own.group.iter().chain(&own.order).any(|key| self.written.references_in(&key.tokens).is_empty());
        for item in &own.items {
            let is_lost = self.draft.is_as_written(&item.tokens) && !self.can_be_repaired(&item.tokens);
            if is_lost && !has_ordinals {
                self.draft.remove_from_list(&item.tokens, ",");
            }
        }
    }
}

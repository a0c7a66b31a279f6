//! A new derived table, subquery or branch as an edited copy of the block that it comes from.

use itertools::Itertools;

use super::{Aligned, Editor, Outputs, Placement, Reuse};
use crate::edit::rewrite::outline::{Block, BlockId, Contents, EntryId, Outline, likest};
use crate::edit::rewrite::text::draft::Draft;

impl Editor<'_> {
    /// A new block of the rewrite as an edited copy of the user's block that it comes from, if there is one.
    pub fn copied(&self, new: BlockId) -> Option<String> {
        if self.versions.style.reuse == Reuse::Nothing {
            return None;
        }
        let wanted = &self.new.blocks[new];
        let selects = self.written.blocks.iter().enumerate().filter(|(_, own)| own.is_select);
        let shares_an_entry = |own: &[EntryId]| {
            let mut pairs = own.iter().cartesian_product(&wanted.entries);
            pairs.any(|(&own, &new)| self.written.entries[own].contents.tables == self.new.entries[new].contents.tables)
        };
        let candidates = selects.filter(|(_, own)| shares_an_entry(&own.entries));
        // The tables of its subqueries say little of where a block comes from.
        let joined = |outline: &Outline, block: &Block| Contents {
            terms: block.contents.terms.clone(),
            ..Contents::of(block.entries.iter().map(|&entry| &outline.entries[entry].contents))
        };
        let candidates = candidates.map(|(id, own)| (id, joined(self.written, own))).collect_vec();
        let written = likest(&joined(self.new, wanted), candidates.iter().map(|(id, contents)| (*id, contents)))?;
        let tokens = &self.written.blocks[written].tokens;
        let correlated = self.new.entries_read(&wanted.tokens);
        let outside = correlated.filter_map(|entry| self.kept_for(entry));
        let mut editor = Self {
            draft: Draft::copy(&self.written.text),
            placements: self.placements.clone(),
            borrowed_aliases: self.borrowed_aliases.clone(),
            extent: tokens.clone(),
            outside: outside.collect(),
            ..Self::new(self.versions)
        };
        editor
            .removed
            .extend(self.removed.iter().filter(|&&entry| !tokens.contains(&self.written.entries[entry].tokens.start)));
        editor.placements.retain(|_, placement| {
            !matches!(*placement, Placement::AddedTo(block) if tokens.contains(&self.written.blocks[block].tokens.start))
        });
        editor.edit_block(Aligned { written, new, base: None }, Outputs::Exactly)?;
        editor.repair_columns(tokens)?;
        editor.draft.changes_only(tokens).then(|| editor.moved(tokens))
    }
}

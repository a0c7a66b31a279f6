//! The edit of what a block gives: its DISTINCT, TOP, GROUP BY and ORDER BY, and whether it keeps its select list.

use itertools::Itertools;

use super::entries::EntryChanges;
use super::items::counterpart;
use super::{Aligned, Editor, Outputs};
use crate::edit::rewrite::outline::{Block, BlockId, Field, Key};

/// Whether a block has DISTINCT, and the keys of its GROUP BY.
fn grouping(block: &Block) -> (bool, Vec<Key>) {
    (block.distinct.is_some(), block.group.iter().map(|node| node.key).sorted_unstable().dedup().collect())
}

impl Editor<'_> {
    pub fn edit_outputs(&mut self, blocks: Aligned, entries: &EntryChanges, outputs: Outputs) -> Option<()> {
        let own = &self.written.blocks[blocks.written];
        let wanted = &self.new.blocks[blocks.new];
        let base = self.versions.base.zip(blocks.base).map(|(base, block)| &base.blocks[block]);
        if outputs == Outputs::Unrelated {
            return Some(());
        }
        if outputs == Outputs::Exactly {
            self.replace_top_and_order(blocks)?;
        } else if base.unwrap_or(own).limit != wanted.limit {
            return None;
        }
        let has_other_grouping = grouping(base.unwrap_or(own)) != grouping(wanted);
        let has_star = own.items.iter().any(|item| item.is_starred);
        let gives_the_same = own.items.len() == wanted.items.len()
            && own.items.iter().zip(&wanted.items).all(|(own, wanted)| {
                own.value.key == wanted.value.key
                    && (own.field.name == wanted.field.name || wanted.field.name.as_str().is_empty())
            });
        // A column that nobody reads still counts in DISTINCT, and cannot stay outside a new GROUP BY.
        let has_spare_items = outputs == Outputs::ByName
            && own.items.iter().any(|item| counterpart(item, 0, &wanted.items, outputs).is_none());
        let is_list_replaced = (has_star && entries.is_restructured() && !self.star_still_serves(blocks, entries))
            || (has_other_grouping && (has_star || has_spare_items))
            || (outputs == Outputs::Exactly && !gives_the_same);
        if is_list_replaced {
            self.replace_items(blocks)?;
        } else {
            self.edit_items(blocks, outputs)?;
        }

        if has_other_grouping || (is_list_replaced && base.is_none()) {
            self.replace_grouping(blocks, entries)?;
        }
        if outputs != Outputs::Exactly && own.order.len() == wanted.order.len() {
            for (own, wanted) in own.order.iter().zip(&wanted.order) {
                if self.reads_removed(own) && !self.can_be_repaired(&own.tokens) {
                    self.draft.replace(&own.tokens, &self.spelled(&wanted.tokens, blocks.written)?);
                }
            }
        }
        Some(())
    }

    /// Whether a lone `*` gives the columns of the rewrite: all those of the one derived table that is left, which has
    /// the user's first.
    fn star_still_serves(&self, blocks: Aligned, entries: &EntryChanges) -> bool {
        let ([kept], []) = (&entries.kept[..], &entries.added[..]) else { return false };
        let names = |fields: &[Field]| fields.iter().map(|field| field.name.clone()).collect_vec();
        let given = names(&self.new.entries[kept.new].fields);
        let wanted = self.new.blocks[blocks.new].items.iter();
        self.written.blocks[blocks.written].items.iter().all(|item| self.written.text.slice(&item.tokens) == "*")
            && given.starts_with(&names(&self.written.entries[kept.written].fields))
            && wanted.map(|item| (item.value.is_column(), &item.field.name)).eq(given.iter().map(|name| (true, name)))
    }

    fn replace_top_and_order(&mut self, blocks: Aligned) -> Option<()> {
        let own = &self.written.blocks[blocks.written];
        if self.written.clause(blocks.written, "SAMPLE").or(self.new.clause(blocks.new, "SAMPLE")).is_some() {
            return None;
        }
        match (&own.top, &self.new.blocks[blocks.new].top) {
            (Some(top), None) => self.draft.remove(top),
            (Some(top), Some(wanted)) => self.draft.replace(top, &self.spelled(wanted, blocks.written)?),
            (None, Some(wanted)) => {
                self.draft
                    .append(own.items.first()?.tokens.start, &format!(" {}", self.spelled(wanted, blocks.written)?));
            }
            (None, None) => {}
        }
        self.replace_clause(blocks.written, blocks.new, "ORDER")
    }

    fn replace_clause(&mut self, block: BlockId, new: BlockId, keyword: &str) -> Option<()> {
        match (self.written.clause(block, keyword), self.new.clause(new, keyword)) {
            (Some(clause), None) => self.draft.remove(clause),
            (Some(clause), Some(wanted)) => self.draft.replace(clause, &self.spelled(wanted, block)?),
            (None, Some(wanted)) => self.add_clause(block, keyword, &self.spelled(wanted, block)?),
            (None, None) => {}
        }
        Some(())
    }

    fn replace_grouping(&mut self, blocks: Aligned, entries: &EntryChanges) -> Option<()> {
        let is_grouped = |&block: &BlockId| grouping(&self.written.blocks[block]) != (false, Vec::new());
        let block = entries.family.iter().copied().find(is_grouped).unwrap_or(blocks.written);
        let own = &self.written.blocks[block];
        match (own.distinct, self.new.blocks[blocks.new].distinct) {
            (Some(at), None) => self.draft.remove(&(at..at + 1)),
            (None, Some(_)) => self.draft.append(own.tokens.start + 1, &format!(" {}", self.keyword("DISTINCT"))),
            _ => {}
        }
        self.replace_clause(block, blocks.new, "GROUP")
    }
}

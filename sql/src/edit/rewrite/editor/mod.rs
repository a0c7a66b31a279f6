//! Brings the user's text into line with the rewrite. Each file adds one job to the [`Editor`].
//!
//! | Files | Job |
//! |---|---|
//! | `queries.rs`, `copies.rs` | Aligns queries and blocks, and makes new blocks of the user's own |
//! | `entries.rs`, `from.rs` | Which entries of FROM come and go, and the text of that clause |
//! | `terms.rs`, `equalities.rs`, `destinations.rs`, `conditions.rs` | Which terms come and go, where, and their text |
//! | `outputs.rs`, `items.rs`, `lists.rs` | The select list, grouping and order |
//! | `spelling.rs`, `phrases.rs`, `references.rs` | New SQL in the user's style, words and names |

mod conditions;
mod copies;
mod destinations;
mod entries;
mod equalities;
mod from;
mod items;
mod lists;
mod outputs;
mod phrases;
mod queries;
mod references;
mod spelling;
mod terms;

use std::cell::Cell;

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::habits::Habits;
use super::outline::{BlockId, EntryId, Outline, QueryId};
use super::text::draft::Draft;
use super::text::tokens::Tokens;
use phrases::Phrases;

/// How often each block of a rewrite may be edited or copied, on average, for one edit.
const ATTEMPTS_FOR_A_BLOCK: usize = 40;

/// What becomes of the terms of a rewrite that look as if Teradata had derived them.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum DerivedTerms {
    LeftOut,
    Written,
}

/// What new SQL takes from the user's text.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reuse {
    /// Its blocks, its spelling of expressions, and its columns without their tables.
    Text,
    Nothing,
}

#[derive(Clone, Copy)]
pub struct EditStyle {
    pub derived_terms: DerivedTerms,
    pub reuse: Reuse,
}

/// The statement after its modifiers, with the changes that lead from `base` to `new`. `None` if there are none.
pub fn edited_body(written: &Outline, new: &Outline, base: Option<&Outline>, style: EditStyle) -> Option<String> {
    let fuel = Cell::new(ATTEMPTS_FOR_A_BLOCK * new.blocks.len());
    let phrases = if style.reuse == Reuse::Text { Phrases::of(written, new) } else { Phrases::default() };
    let habits = Habits::of(written);
    let wrapped_tokens = spelling::wrapped_tokens(new);
    let versions = Versions { written, new, base, style, habits, phrases, wrapped_tokens, fuel };
    let mut editor = Editor::new(&versions);
    let roots = Aligned { written: written.root(), new: new.root(), base: base.map(Outline::root) };
    editor.edit_query(roots, Outputs::ByPosition)?;
    editor.draft.has_changes().then(|| editor.draft.text_of(&(written.body_start..written.text.all().end)))
}

/// The texts that an edit is made from.
struct Versions<'a> {
    written: &'a Outline<'a>,
    /// The rewrite, printed in full.
    new: &'a Outline<'a>,
    /// The statement without the rewrite, printed in the same way. What it shares with `new` is no part of the rewrite.
    base: Option<&'a Outline<'a>>,
    style: EditStyle,
    habits: Habits<'a>,
    phrases: Phrases,
    wrapped_tokens: FxHashSet<usize>,
    /// How many more blocks may be edited. Each failure starts a block again, which could take exponential time.
    fuel: Cell<usize>,
}

/// One query or block in each of the versions.
#[derive(Clone, Copy)]
struct Aligned {
    written: usize,
    new: usize,
    base: Option<usize>,
}

/// What has to become of the select list and the grouping of a block.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Outputs {
    /// Its reader takes the columns in order, and those that the rewrite has changed must change.
    ByPosition,
    /// Its reader takes the columns that it names.
    ByName,
    /// It is a copy that stands for the rewrite's block, and must give the same columns.
    Exactly,
    /// Teradata has reshaped the block, so only its tables and conditions can be compared.
    Unrelated,
}

/// Where an entry of the rewrite is in the edited text.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Placement {
    Kept(EntryId),
    AddedTo(BlockId),
    /// Teradata makes it of something else, such as a subquery, which stays.
    Implied,
}

#[derive(Clone)]
struct Editor<'a> {
    versions: &'a Versions<'a>,
    written: &'a Outline<'a>,
    new: &'a Outline<'a>,
    draft: Draft<'a>,
    placements: FxHashMap<EntryId, Placement>,
    /// The user's entries that are gone.
    removed: FxHashSet<EntryId>,
    /// The text that it edits: all of it, or a block that it copies.
    extent: Tokens,
    /// The entries that a copied block can go on naming, as they stay in the blocks around it.
    outside: Vec<EntryId>,
    /// The readers of a new WITH query that have the alias of the user's entry whose place they take.
    borrowed_aliases: FxHashMap<EntryId, EntryId>,
    /// A WITH query has several readers, and is edited for the first.
    edited: FxHashSet<QueryId>,
}

impl<'a> Editor<'a> {
    fn new(versions: &'a Versions<'a>) -> Self {
        Self {
            versions,
            written: versions.written,
            new: versions.new,
            draft: Draft::new(&versions.written.text),
            placements: FxHashMap::default(),
            removed: FxHashSet::default(),
            extent: versions.written.text.all(),
            outside: Vec::new(),
            borrowed_aliases: FxHashMap::default(),
            edited: FxHashSet::default(),
        }
    }

    /// Makes a change in full or not at all.
    fn attempt(&mut self, change: impl FnOnce(&mut Self) -> Option<()>) -> Option<()> {
        let mut changed = self.clone();
        change(&mut changed)?;
        *self = changed;
        Some(())
    }

    /// The user's entry that stays for one of the rewrite.
    fn kept_for(&self, new: EntryId) -> Option<EntryId> {
        match self.placements.get(&new)? {
            Placement::Kept(own) => Some(*own),
            Placement::AddedTo(_) | Placement::Implied => None,
        }
    }

    /// The user's blocks that read one as a derived table, at any depth. Teradata may push their terms into it.
    fn readers_of(&self, block: BlockId) -> Vec<BlockId> {
        let readers = self.written.entries.iter().enumerate().filter(|(id, entry)| {
            self.extent.contains(&entry.tokens.start) && self.written.blocks_under(*id).contains(&block)
        });
        readers.map(|(_, entry)| entry.block).unique().collect()
    }

    /// A block of the user's, with its derived tables and subqueries at any depth.
    fn blocks_feeding(&self, block: BlockId) -> Vec<BlockId> {
        let mut found = vec![block];
        let mut next = 0;
        while let Some(own) = found.get(next).map(|&block| &self.written.blocks[block]) {
            let derived = own.entries.iter().filter_map(|&entry| self.written.entries[entry].query);
            let inner = derived.chain(own.subqueries.iter().copied());
            let inner = inner.flat_map(|query| self.written.queries[query].branches.iter().copied());
            found.extend(inner.unique().filter(|block| !found.contains(block)).collect_vec());
            next += 1;
        }
        found
    }
}

//! Aligns the queries and blocks of the three versions, and falls back on replacing one.

use super::{Aligned, Editor, Outputs};
use crate::edit::rewrite::outline::{BlockId, Outline, QueryId, QueryOutline, likest};

impl Editor<'_> {
    /// Edits a query, or failing that replaces it.
    #[recursive::recursive]
    pub fn edit_query(&mut self, queries: Aligned, outputs: Outputs) -> Option<()> {
        let new = &self.new.queries[queries.new];
        let base = self.versions.base.zip(queries.base).map(|(base, query)| &base.queries[query]);
        if base.is_some_and(|base| base.key == new.key) || !self.edited.insert(queries.written) {
            return Some(());
        }
        if self.attempt(|editor| editor.edit_parts(queries, outputs)).is_some() {
            return Some(());
        }
        let written = &self.written.queries[queries.written];
        if outputs == Outputs::Unrelated || !self.written.blocks[written.branches[0]].is_select {
            return None;
        }
        let sql = self.spelled(&new.tokens, written.branches[0])?;
        self.draft.replace(&written.tokens, &sql);
        Some(())
    }

    fn edit_parts(&mut self, queries: Aligned, outputs: Outputs) -> Option<()> {
        let written = &self.written.queries[queries.written];
        let new = &self.new.queries[queries.new];
        let base = self.versions.base.zip(queries.base).map(|(base, query)| &base.queries[query]);
        self.edit_with_clause(queries)?;
        let base = base.filter(|base| base.branches.len() == new.branches.len());
        if written.branches.len() != new.branches.len() {
            // Teradata has dropped a branch, or merged a union into its reader.
            for (&new_branch, &base_branch) in new.branches.iter().zip(&base?.branches) {
                self.edit_reshaped(new_branch, base_branch, &self.blocks_within(queries.written))?;
            }
            return Some(());
        }
        let has_branches = new.branches.len() > 1;
        let outputs = if has_branches && outputs == Outputs::ByName { Outputs::ByPosition } else { outputs };
        let new_branches = self.in_written_order(written, self.new, new);
        let base_branches =
            self.versions.base.zip(base).map(|(outline, base)| self.in_written_order(written, outline, base));
        for (at, (&written, new)) in written.branches.iter().zip(new_branches).enumerate() {
            let blocks = Aligned { written, new, base: base_branches.as_ref().map(|branches| branches[at]) };
            self.attempt(|editor| editor.edit_block(blocks, outputs))
                .or_else(|| blocks.base.and_then(|_| self.edit_block(Aligned { base: None, ..blocks }, outputs)))?;
        }
        for (at, (own, wanted)) in written.operators.iter().zip(&new.operators).enumerate() {
            let has_all = self.written.text.is_any(own.end - 1, &["ALL"]);
            let is_changed = base.is_none_or(|base| base.operators[at].len() != wanted.len());
            if is_changed && has_all != self.new.text.is_any(wanted.end - 1, &["ALL"]) {
                self.draft.replace(own, &self.spelled(wanted, written.branches[0])?);
            }
        }
        Some(())
    }

    /// The branches of a printed query, which has those of an INTERSECT in the order of its plan.
    fn in_written_order(&self, written: &QueryOutline, outline: &Outline, printed: &QueryOutline) -> Vec<BlockId> {
        let mut left = printed.branches.clone();
        if !written.operators.iter().all(|operator| self.written.text.is_any(operator.start, &["INTERSECT"])) {
            return left;
        }
        let take_likest = |&own: &BlockId| {
            let candidates = left.iter().map(|&branch| &outline.blocks[branch].contents).enumerate();
            left.remove(likest(&self.written.blocks[own].contents, candidates).unwrap_or(0))
        };
        written.branches.iter().map(take_likest).collect()
    }

    fn edit_with_clause(&mut self, queries: Aligned) -> Option<()> {
        let written = &self.written.queries[queries.written];
        let base = self.versions.base.zip(queries.base).map(|(base, query)| &base.queries[query]);
        let mut added = Vec::new();
        for wanted in &self.new.queries[queries.new].with {
            let base = base.and_then(|base| base.with.iter().find(|entry| entry.name == wanted.name));
            match written.with.iter().find(|entry| entry.name == wanted.name) {
                Some(own) => {
                    let named = Aligned { written: own.query, new: wanted.query, base: base.map(|base| base.query) };
                    self.edit_query(named, Outputs::ByName)?;
                }
                None => added.push(self.spelled(&wanted.tokens, written.branches[0])?),
            }
        }
        match written.with.last() {
            _ if added.is_empty() => {}
            Some(last) => self.draft.append(last.tokens.end, &format!(",\n{}", added.join(",\n"))),
            None if self.written.blocks[written.branches[0]].is_select => {
                let first = written.tokens.start;
                let sql = format!("{} {}\n{}", self.keyword("WITH"), added.join(",\n"), self.written.text.token(first));
                self.draft.replace(&(first..first + 1), &sql);
            }
            None => return None,
        }
        Some(())
    }

    fn blocks_within(&self, query: QueryId) -> Vec<BlockId> {
        self.written.queries[query].branches.iter().flat_map(|&branch| self.blocks_feeding(branch)).collect()
    }

    /// Carries the change in a block that Teradata has made over to the likest of some blocks of the user's.
    pub fn edit_reshaped(&mut self, new: BlockId, base: BlockId, among: &[BlockId]) -> Option<()> {
        let before = &self.versions.base?.blocks[base];
        if before.key == self.new.blocks[new].key {
            return Some(());
        }
        let written = likest(&before.contents, among.iter().map(|&own| (own, &self.written.blocks[own].contents)))?;
        self.edit_block(Aligned { written, new, base: Some(base) }, Outputs::Unrelated)
    }

    #[recursive::recursive]
    pub fn edit_block(&mut self, blocks: Aligned, outputs: Outputs) -> Option<()> {
        let base = self.versions.base.zip(blocks.base).map(|(base, block)| &base.blocks[block]);
        if base.is_some_and(|base| base.key == self.new.blocks[blocks.new].key) {
            return Some(());
        }
        self.versions.fuel.set(self.versions.fuel.get().checked_sub(1)?);
        if let Some(inner) = self.within_wrappers(blocks) {
            return self.edit_block(inner, Outputs::ByName);
        }
        let entries = self.align_entries(blocks)?;
        if outputs == Outputs::Exactly {
            self.edit_kinds_of_join(&entries)?;
        }
        self.edit_derived_tables(&entries)?;
        let joins = self.edit_terms(blocks, &entries)?;
        self.edit_from(&entries, &joins)?;
        self.edit_outputs(blocks, &entries, outputs)?;
        self.repair_references(&entries)
    }

    /// The derived tables that both prints have put around what is one block to the user, as to sort by a window.
    fn within_wrappers(&self, blocks: Aligned) -> Option<Aligned> {
        let wrapped = |outline: &Outline, block: BlockId| {
            let block = &outline.blocks[block];
            let [entry] = block.entries[..] else { return None };
            let entry = &outline.entries[entry];
            let [inner] = outline.queries[entry.query?].branches[..] else { return None };
            let is_bare = block.terms.is_empty() && block.group.is_empty() && entry.table.is_none();
            (is_bare && block.items.iter().all(|item| item.value.is_column())).then_some(inner)
        };
        let own = &self.written.blocks[blocks.written];
        if matches!(own.entries[..], [only] if self.written.entries[only].query.is_some()) {
            return None;
        }
        let base = wrapped(self.versions.base?, blocks.base?)?;
        Some(Aligned { new: wrapped(self.new, blocks.new)?, base: Some(base), ..blocks })
    }
}

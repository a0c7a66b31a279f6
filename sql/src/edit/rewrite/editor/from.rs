//! Writes the changes to entries into FROM.

use itertools::Itertools;

use super::Editor;
use super::destinations::JoinConditions;
use super::entries::{Addition, EntryChanges};
use crate::edit::rewrite::outline::{BlockId, Clause, Entry, EntryId, Join};
use crate::edit::rewrite::text::tokens::indented;
use crate::text::names::name;

impl Editor<'_> {
    /// The entry that becomes the first of its joins because those before it go, and so loses its ON clause.
    pub fn is_promoted(&self, entry: EntryId, changes: &EntryChanges) -> bool {
        let own = &self.written.entries[entry];
        let earlier = self.written.blocks[own.block].entries.iter().rev().skip_while(|&&other| other != entry).skip(1);
        let mut joined = earlier.take_while_inclusive(|&&other| self.written.entries[other].join != Join::Listed);
        own.join != Join::Listed && own.join != Join::Fixed && joined.all(|&other| changes.leaves_hole(other))
    }

    pub fn edit_from(&mut self, changes: &EntryChanges, conditions: &JoinConditions) -> Option<()> {
        for addition in &changes.added {
            let sql = self.spelled_entry(addition)?;
            match addition.in_place_of {
                Some(entry) => self.draft.replace(&self.written.entries[entry].tokens, &sql),
                None if self.written.blocks[addition.block].entries.is_empty() && changes.added.len() == 1 => {
                    self.add_clause(addition.block, "FROM", &format!("{} {sql}", self.keyword("FROM")));
                }
                None => self.append_entry(addition, &sql, conditions.get(&addition.new).map_or(&[], Vec::as_slice))?,
            }
        }
        for &block in changes.family.iter().filter(|_| !changes.removed.is_empty()) {
            let entries = &self.written.blocks[block].entries;
            if entries.iter().all(|&entry| changes.leaves_hole(entry)) {
                return None;
            }
            for (at, &id) in entries.iter().enumerate() {
                let entry = &self.written.entries[id];
                let joined =
                    entries[at + 1..].iter().take_while(|&&next| self.written.entries[next].join != Join::Listed);
                let has_heir = joined.into_iter().any(|&next| !changes.leaves_hole(next));
                match (changes.leaves_hole(id), entry.join) {
                    (true, Join::Fixed) => return None,
                    (true, Join::Listed) if has_heir => self.draft.remove(&entry.tokens),
                    (true, Join::Listed) => self.draft.remove_from_list(&entry.tokens, ","),
                    (true, _) => self.draft.remove(&(entry.lead.start..entry.end)),
                    (false, _) if self.is_promoted(id, changes) => {
                        self.draft.remove(&entry.lead);
                        self.draft.remove(&(entry.tokens.end..entry.end));
                    }
                    (false, _) => {}
                }
            }
        }
        Some(())
    }

    fn spelled_entry(&self, addition: &Addition) -> Option<String> {
        let added = &self.new.entries[addition.new];
        let Some(&own) = self.borrowed_aliases.get(&addition.new) else {
            return self.spelled(&added.tokens, addition.block);
        };
        let has_as = !self.versions.habits.omits_as_before_table_aliases;
        let words = [name(added.table.as_ref()?)].into_iter().chain(has_as.then(|| self.keyword("AS")));
        Some(words.chain([name(&self.written.entries[own].label)]).join(" "))
    }

    /// Makes inner the outer joins of a copy that the rewrite has as inner ones.
    pub fn edit_kinds_of_join(&mut self, changes: &EntryChanges) -> Option<()> {
        for entries in changes.kept.iter().filter(|entries| !self.is_promoted(entries.written, changes)).collect_vec() {
            let own = &self.written.entries[entries.written];
            match (own.join, self.new.entries[entries.new].join) {
                (Join::Left, Join::Inner | Join::Listed) => self.draft.replace(&own.lead, &self.keyword("JOIN")),
                (Join::Inner | Join::Listed, Join::Left) => return None,
                _ => {}
            }
        }
        Some(())
    }

    /// Whether a block's tables are joined by commas, as a new one then is.
    pub fn joins_by_commas(&self, block: BlockId) -> bool {
        let own = &self.written.blocks[block];
        !own.is_select || own.entries.iter().skip(1).any(|&entry| self.written.entries[entry].join == Join::Listed)
    }

    /// The entries between two commas, if the ON clause of an added entry reads no others.
    fn joins_that_it_reads<'e>(&self, added: EntryId, entries: &'e [&'e Entry]) -> Option<&'e [&'e Entry]> {
        let on = self.new.terms_in(self.new.entries[added].block, Clause::On(added));
        let read = on.iter().flat_map(|&term| self.new.entries_read(&self.new.terms[term].node.tokens));
        let start_of = |entry: EntryId| Some(self.written.entries[self.kept_for(entry)?].tokens.start);
        let starts: Vec<usize> = read.filter(|&entry| entry != added).map(start_of).collect::<Option<_>>()?;
        let mut between_commas = entries.chunk_by(|_, next| next.join != Join::Listed);
        between_commas.rfind(|joined| starts.iter().all(|&start| joined.iter().any(|own| own.tokens.start == start)))
    }

    fn append_entry(&mut self, addition: &Addition, sql: &str, on: &[String]) -> Option<()> {
        let text = &self.written.text;
        let from = self.written.clause(addition.block, "FROM")?;
        let entries = self.written.blocks[addition.block].entries.iter().map(|&entry| &self.written.entries[entry]);
        let entries = entries.filter(|entry| from.contains(&entry.tokens.start)).collect_vec();
        let mut end = entries.iter().map(|entry| entry.end).max()?;
        let is_outer = self.new.entries[addition.new].join == Join::Left;
        if self.joins_by_commas(addition.block) && !is_outer {
            let listed = entries.iter().filter(|entry| entry.join == Join::Listed || entry.lead.is_empty());
            let listed = listed.map(|entry| entry.tokens.start).collect_vec();
            self.draft.append(end, &self.continuation(&listed, ",", &[sql.to_owned()]));
            return Some(());
        }
        // An ON clause cannot name what stands before a comma.
        if let Some(joined) = self.joins_that_it_reads(addition.new, &entries).filter(|_| is_outer) {
            end = joined.iter().map(|entry| entry.end).max()?;
        } else {
            for entry in entries.iter().filter(|entry| entry.join == Join::Listed && !entry.lead.is_empty()) {
                let space = if text.gap_before(entry.lead.start).is_empty() { " " } else { "" };
                self.draft.replace(&entry.lead, &format!("{space}{}", self.keyword("CROSS JOIN")));
            }
        }
        let words = match (is_outer, on.is_empty()) {
            (true, _) => "LEFT JOIN",
            (false, true) => "CROSS JOIN",
            (false, false) => "JOIN",
        };
        let mut join = format!("\n{} {sql}", self.keyword(words));
        for (at, term) in on.iter().enumerate() {
            let keyword = self.keyword(if at == 0 { "ON" } else { "AND" });
            join += &indented(&format!("\n{keyword} {term}"), "  ", "\n");
        }
        let last_join = entries.iter().rev().find(|entry| entry.join != Join::Listed && !entry.lead.is_empty());
        self.draft
            .append(end, &indented(&join, text.indent(last_join.map_or(from.start, |entry| entry.lead.start)), "\n"));
        Some(())
    }

    pub fn loses_on_clause(&self, entry: EntryId, entries: &EntryChanges) -> bool {
        entries.leaves_hole(entry) || self.is_promoted(entry, entries)
    }
}

//! Writes the changes to terms into their clauses, laid out like the terms that are there.

use std::collections::BTreeMap;

use itertools::Itertools;

use super::Editor;
use super::destinations::{Destination, JoinConditions};
use super::entries::EntryChanges;
use crate::edit::rewrite::outline::CLAUSE_WORDS;
use crate::edit::rewrite::outline::{BlockId, Clause, Join, TermId};
use crate::edit::rewrite::text::tokens::{Tokens, indented};

fn keyword_of(clause: Clause) -> &'static str {
    match clause {
        Clause::On(_) => "ON",
        Clause::Where => "WHERE",
        Clause::Having => "HAVING",
        Clause::Qualify => "QUALIFY",
    }
}

impl Editor<'_> {
    /// The SQL of some terms that go to one place. Two that the user has as one BETWEEN are one again.
    pub fn spelled_terms(&self, terms: &[TermId], destination: Destination, block: BlockId) -> Option<Vec<String>> {
        if let (&[term], Destination::InPlaceOf(old)) = (terms, destination)
            && let Some(sql) = self.turned_like(term, old, block)
        {
            return Some(vec![sql]);
        }
        let tokens_of = |term: TermId| &self.new.terms[term].node.tokens;
        let mut texts = Vec::new();
        let mut terms = terms.iter().copied().peekable();
        while let Some(term) = terms.next() {
            let with = |next: TermId| tokens_of(term).start..tokens_of(next).end;
            let is_phrase = |tokens: Tokens| self.versions.phrases.starting(&tokens).is_some_and(|it| it.new == tokens);
            texts.push(match terms.next_if(|&next| next == term + 1 && is_phrase(with(next))) {
                Some(next) => self.spelled(&with(next), block)?,
                None => self.spelled_term(term, block)?,
            });
        }
        Some(texts)
    }

    /// An equality with its sides changed over, if it shares one with the term that it replaces, and that has it so.
    fn turned_like(&self, term: TermId, old: TermId, block: BlockId) -> Option<String> {
        let [left, right] = self.new.terms[term].node.sides_of_equality()?;
        let [old_left, old_right] = self.written.terms[old].node.sides_of_equality()?;
        let reads_columns = !self.new.references_in(&right.tokens).is_empty();
        if !reads_columns || (left.key != old_right.key && right.key != old_left.key) {
            return None;
        }
        Some(format!("{} = {}", self.spelled(&right.tokens, block)?, self.spelled(&left.tokens, block)?))
    }

    pub fn write_terms(
        &mut self,
        own: &[TermId],
        mut removed: Vec<TermId>,
        mut additions: BTreeMap<Destination, Vec<String>>,
        entries: &EntryChanges,
    ) -> Option<JoinConditions> {
        // The terms of an inner join that is no more belong in WHERE.
        for &id in own {
            let term = &self.written.terms[id];
            if matches!(term.clause, Clause::On(entry) if self.loses_on_clause(entry, entries))
                && !removed.contains(&id)
            {
                self.repair_columns(&term.node.tokens)?;
                self.enclose_if_loose(id);
                let sql = self.moved(&term.node.tokens);
                additions.entry(Destination::EndOf(term.block, Clause::Where)).or_default().push(sql);
                removed.push(id);
            }
        }
        let mut conditions = JoinConditions::default();
        let mut replacements: BTreeMap<TermId, Vec<String>> = BTreeMap::new();
        for (destination, terms) in additions {
            match destination {
                Destination::InPlaceOf(term) => replacements.entry(term).or_default().extend(terms),
                Destination::NewJoin(entry) => _ = conditions.insert(entry, terms),
                Destination::EndOf(block, clause) => {
                    let present = self.written.terms_in(block, clause);
                    match present.iter().find(|term| removed.contains(term)) {
                        Some(&term) => replacements.entry(term).or_default().extend(terms),
                        None => self.append_terms(block, clause, &terms)?,
                    }
                }
            }
        }
        // Teradata may have pushed one term into several branches, of which an earlier one has replaced it.
        removed.retain(|&term| {
            let tokens = &self.written.terms[term].node.tokens;
            own.contains(&term) || self.draft.is_as_written(tokens)
        });
        for &id in &removed {
            let term = &self.written.terms[id];
            match replacements.get(&id) {
                Some(terms) => {
                    let first = indented(&terms[0], self.written.text.indent(term.node.tokens.start), "\n");
                    let next = term.node.tokens.end;
                    let is_within_line =
                        !self.written.text.starts_line(next) && !self.written.text.is_any(next, &[")", ";", ""]);
                    let rest = if is_within_line && terms.iter().all(|sql| !sql.contains('\n')) {
                        terms[1..].iter().map(|sql| format!(" {} {sql}", self.keyword("AND"))).collect()
                    } else {
                        self.continuation(&self.starts_in(term.block, term.clause), "AND", &terms[1..])
                    };
                    self.draft.replace_exactly(&term.node.tokens, &(first + &rest));
                }
                None => self.draft.remove_from_list(&term.node.tokens, "AND"),
            }
        }
        let clauses = removed.iter().map(|&term| (self.written.terms[term].block, self.written.terms[term].clause));
        for (block, clause) in clauses.sorted().dedup().collect_vec() {
            if self
                .written
                .terms_in(block, clause)
                .iter()
                .all(|term| removed.contains(term) && !replacements.contains_key(term))
            {
                self.remove_clause(block, clause, entries)?;
            }
        }
        Some(conditions)
    }

    fn starts_in(&self, block: BlockId, clause: Clause) -> Vec<usize> {
        self.written.terms_in(block, clause).iter().map(|&term| self.written.terms[term].node.tokens.start).collect()
    }

    /// AND binds more tightly than OR.
    fn enclose_if_loose(&mut self, term: TermId) {
        let node = &self.written.terms[term].node;
        if node.is_bare_or() {
            let first = node.tokens.start..node.tokens.start + 1;
            self.draft.replace_exactly(&first, &format!("({}", self.draft.text_of(&first)));
            self.draft.append(node.tokens.end, ")");
        }
    }

    fn append_terms(&mut self, block: BlockId, clause: Clause, terms: &[String]) -> Option<()> {
        let Some(&last) = self.written.terms_in(block, clause).last() else {
            if matches!(clause, Clause::On(_)) {
                return None;
            }
            let is_one_line = self.written.text.is_one_line(&self.written.blocks[block].tokens);
            let gap = if is_one_line && terms.iter().all(|term| !term.contains('\n')) { " " } else { "\n" };
            let rest = terms[1..].iter().map(|term| format!("{gap}{} {term}", self.keyword("AND"))).join("");
            let sql = format!("{} {}{}", self.keyword(keyword_of(clause)), terms[0], indented(&rest, "  ", "\n"));
            self.add_clause(block, keyword_of(clause), &sql);
            return Some(());
        };
        self.enclose_if_loose(last);
        let sql = self.continuation(&self.starts_in(block, clause), "AND", terms);
        self.draft.append(self.written.terms[last].node.tokens.end, &sql);
        Some(())
    }

    pub fn add_clause(&mut self, block: BlockId, keyword: &str, sql: &str) {
        let own = &self.written.blocks[block];
        let text = &self.written.text;
        let later = CLAUSE_WORDS.iter().copied().skip_while(|&word| word != keyword).skip(1).collect_vec();
        let next = own.clauses.iter().find(|clause| text.is_any(clause.start, &later));
        let model = own.clauses.iter().map(|clause| clause.start).find(|&start| text.starts_line(start));
        let sql = match model {
            None if !sql.contains('\n') && text.is_one_line(&own.tokens) => format!(" {sql}"),
            _ => indented(&format!("\n{sql}"), &text.column(model.unwrap_or(own.tokens.start)), "\n"),
        };
        self.draft.add_clause(next.map_or(own.tokens.end, |clause| clause.start), later.len(), sql);
    }

    /// Takes away the keyword of a clause that has no terms left.
    fn remove_clause(&mut self, block: BlockId, clause: Clause, entries: &EntryChanges) -> Option<()> {
        let keyword: Tokens = match clause {
            Clause::On(entry) if self.loses_on_clause(entry, entries) => return Some(()),
            Clause::On(entry) => {
                let entry = &self.written.entries[entry];
                if entry.join != Join::Inner {
                    return None;
                }
                self.draft.replace(&entry.lead, &self.keyword("CROSS JOIN"));
                entry.tokens.end..entry.end
            }
            _ => self.written.clause(block, keyword_of(clause))?.clone(),
        };
        self.draft.remove(&(keyword.start..keyword.start + 1));
        Some(())
    }
}

//! Parts of the printed rewrite in the user's own style: the case of keywords, the names of columns, and the text of
//! the blocks and expressions that they come from.

use rustc_hash::FxHashSet;

use super::Editor;
use super::phrases::Phrase;
use crate::edit::rewrite::outline::{BlockId, Outline, Reference, TermId};
use crate::edit::rewrite::text::draft::Draft;
use crate::edit::rewrite::text::tokens::{Tokens, indented, outdented};
use crate::text::wrapping::CONTINUATION_INDENT;

/// A query of one line that is no longer than this stays on the line of its parentheses.
const LONGEST_INLINE_QUERY: usize = 80;

/// Some tokens of the rewrite, and the user's block in which they are to stand.
struct Passage<'t> {
    tokens: &'t Tokens,
    block: BlockId,
}

/// The tokens before which a print has broken a line only because it was long. In other words it may be short.
pub fn wrapped_tokens(new: &Outline) -> FxHashSet<usize> {
    let mut wrapped = FxHashSet::default();
    for node in new.expressions() {
        let subqueries = node.subqueries();
        let is_own = |at: &usize| subqueries.iter().all(|&query| !new.queries[query].tokens.contains(at));
        wrapped.extend(node.tokens.clone().skip(1).filter(|&at| new.text.starts_line(at)).filter(is_own));
    }
    wrapped
}

impl Editor<'_> {
    pub fn keyword(&self, words: &str) -> String {
        self.versions.habits.keyword(words)
    }

    /// Some of the user's tokens as they are now, to be written elsewhere.
    pub fn moved(&self, tokens: &Tokens) -> String {
        outdented(&self.draft.text_of(tokens), self.written.text.column(tokens.start).len())
    }

    /// A term of the rewrite that can stand beside AND.
    pub fn spelled_term(&self, term: TermId, block: BlockId) -> Option<String> {
        let node = &self.new.terms[term].node;
        let sql = self.spelled(&node.tokens, block)?;
        Some(if node.is_bare_or() { format!("({sql})") } else { sql })
    }

    /// Some tokens of the rewrite as SQL for one of the user's blocks, indented as if their line were not. `None` if
    /// that block cannot name a column of theirs.
    pub fn spelled(&self, tokens: &Tokens, block: BlockId) -> Option<String> {
        self.spelled_part(tokens, &Passage { tokens, block })
    }

    #[recursive::recursive]
    fn spelled_part(&self, tokens: &Tokens, passage: &Passage) -> Option<String> {
        let text = &self.new.text;
        let margin = text.indent(tokens.start).len();
        let mut sql = String::new();
        let mut indent = "";
        let mut at = tokens.start;
        while at < tokens.end {
            if self.is_unwanted_as(at) {
                at += 1;
                continue;
            }
            if at > tokens.start && text.starts_line(at) && !self.versions.wrapped_tokens.contains(&at) {
                indent = text.indent(at).get(margin..).unwrap_or_default();
                sql.extend(["\n", indent]);
            } else if at > tokens.start && !text.gap_before(at).is_empty() {
                sql.push(' ');
            }
            let (piece, end) = self.first_piece(&(at..tokens.end), passage)?;
            sql += &indented(&piece, indent, "\n");
            at = end;
        }
        Some(sql)
    }

    fn is_unwanted_as(&self, at: usize) -> bool {
        self.versions.habits.omits_as_before_table_aliases
            && self.new.text.is_any(at, &["AS"])
            && self.new.entries.iter().any(|entry| entry.tokens.end == at + 2)
    }

    /// The SQL for the query, block, phrase, column or token that some tokens start with, and the token after that.
    fn first_piece(&self, tokens: &Tokens, passage: &Passage) -> Option<(String, usize)> {
        let text = &self.new.text;
        let at = tokens.start;
        if text.token(at) == "("
            && text.is_any(at + 1, &["SELECT"])
            && let Some(query) = self.new.queries.iter().find(|query| query.tokens.start == at + 1)
        {
            let sql = self.spelled_part(&query.tokens, passage)?;
            let is_short = sql.len() <= LONGEST_INLINE_QUERY && !sql.contains('\n');
            let sql = if is_short { sql } else { indented(&format!("\n{sql}"), "  ", "\n") + "\n" };
            return Some((format!("({sql})"), query.tokens.end + 1));
        }
        if text.is_any(at, &["SELECT"])
            && let Some(block) = self.new.blocks.iter().position(|block| block.tokens.start == at)
            && self.new.blocks[block].tokens.end <= tokens.end
            && let Some(copy) = self.copied(block)
        {
            return Some((copy, self.new.blocks[block].tokens.end));
        }
        if let Some(phrase) = self.versions.phrases.starting(tokens) {
            let is_operand = at > passage.tokens.start && !text.starts_line(at);
            let further = if is_operand { CONTINUATION_INDENT } else { "" };
            return Some((indented(&self.spelled_phrase(phrase, passage)?, further, "\n"), phrase.new.end));
        }
        if let [reference @ Reference { entry: Some(_), .. }] = self.new.references_in(&(at..at + 1)) {
            return Some((self.column_in(reference, passage)?, reference.tokens.end));
        }
        Some((self.spelled_token(at), at + 1))
    }

    /// The user's text of an expression, with its columns named as its new place has them.
    fn spelled_phrase(&self, phrase: &Phrase, passage: &Passage) -> Option<String> {
        let mut draft = Draft::copy(&self.written.text);
        for own in self.written.references_in(&phrase.written) {
            let printed = self.new.references_in(&phrase.new).iter().find(|other| other.field.key == own.field.key)?;
            if printed.entry.is_some() {
                let column = self.column_in(printed, passage)?;
                if !column.eq_ignore_ascii_case(self.written.text.slice(&own.tokens)) {
                    draft.replace(&own.tokens, &column);
                }
            }
        }
        Some(outdented(&draft.text_of(&phrase.written), self.written.text.column(phrase.written.start).len()))
    }

    fn column_in(&self, reference: &Reference, passage: &Passage) -> Option<String> {
        let entry = reference.entry?;
        if passage.tokens.contains(&self.new.entries[entry].tokens.start) {
            return Some(self.column_of_printed_block(reference, entry));
        }
        self.spelled_column(reference, passage.block)
    }

    fn spelled_token(&self, at: usize) -> String {
        let token = self.new.text.token(at);
        if self.new.names.contains(&at) {
            let is_alias = self.new.text.is_any(at.saturating_sub(1), &["AS"]);
            return if is_alias { token.to_owned() } else { self.versions.habits.name(token) };
        }
        let is_keyword = token.bytes().all(|byte| byte.is_ascii_uppercase() || byte.is_ascii_digit() || byte == b'_');
        if is_keyword && token.starts_with(char::is_alphabetic) { self.keyword(token) } else { token.to_owned() }
    }
}

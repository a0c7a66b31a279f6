//! Moving over the tokens, and the shapes that rules of the grammar share.
//!
//! `is` and `at_…` look at the next token, `eat` takes it if it is the one asked for, and `expect` also fails if it
//! is not.

use std::borrow::Cow;

use bumpalo::collections::Vec;

use super::{Parser, Token};
use crate::error::{Error, Result, Span};
use crate::limits;
use crate::text::lexer::{self, TokenKind};
use crate::text::words::first_bytes;

/// Enough of a token to find it by, in a message of one line.
const SHOWN_BYTES: usize = 40;
/// Room for most lists, since growing in an arena leaves the old room unused.
const USUAL_LIST_LENGTH: usize = 4;

impl<'a> Parser<'a> {
    pub(super) fn peek(&self) -> &'a Token<'a> {
        &self.tokens[self.at]
    }

    /// The token so many after the next.
    pub(super) fn ahead(&self, count: usize) -> &'a Token<'a> {
        &self.tokens[(self.at + count).min(self.tokens.len() - 1)]
    }

    /// The next token in capitals; empty at the end of the text.
    pub(super) fn word(&self) -> &'a str {
        self.peek().word
    }

    pub(super) fn advance(&mut self) -> &'a Token<'a> {
        let token = self.peek();
        self.at += usize::from(token.kind != TokenKind::End);
        token
    }

    #[inline]
    pub(super) fn is(&self, word: &str) -> bool {
        self.word() == word
    }

    #[inline]
    pub(super) fn eat(&mut self, word: &str) -> bool {
        let found = self.is(word);
        self.at += usize::from(found);
        found
    }

    /// Gives back the last token taken.
    pub(super) fn step_back(&mut self) {
        self.at -= 1;
    }

    /// Whether the statement ends here.
    pub(super) fn at_end(&self) -> bool {
        matches!(self.word(), "" | ";")
    }

    /// Takes one of several words.
    pub(super) fn eat_any(&mut self, words: &[&str]) -> Option<&'a str> {
        words.contains(&self.word()).then(|| self.advance().word)
    }

    /// Whether the space-separated words come next.
    #[inline(always)]
    pub(super) fn is_phrase(&self, phrase: &str) -> bool {
        // The first letter settles nearly every test, so only that much is worth inlining.
        self.word().as_bytes().first() == phrase.as_bytes().first() && self.has_the_words_of(phrase)
    }

    #[inline(never)]
    fn has_the_words_of(&self, phrase: &str) -> bool {
        phrase.starts_with(self.word())
            && phrase.split(' ').enumerate().all(|(index, word)| self.ahead(index).word == word)
    }

    /// Takes all of the space-separated words, or none.
    #[inline(always)]
    pub(super) fn eat_phrase(&mut self, phrase: &str) -> bool {
        let found = self.is_phrase(phrase);
        if found {
            self.at += phrase.split(' ').count();
        }
        found
    }

    /// Takes the first of several phrases that comes next.
    pub(super) fn eat_any_phrase(&mut self, phrases: &[&str]) -> bool {
        phrases.iter().any(|phrase| self.eat_phrase(phrase))
    }

    /// Takes any run of these words, in any order.
    pub(super) fn eat_all(&mut self, words: &[&str]) {
        while self.eat_any(words).is_some() {}
    }

    #[inline]
    pub(super) fn expect(&mut self, word: &str) -> Result<()> {
        if self.eat(word) { Ok(()) } else { Err(self.expected(&format!("`{word}`"))) }
    }

    pub(super) fn expect_phrase(&mut self, phrase: &str) -> Result<()> {
        phrase.split(' ').try_for_each(|word| self.expect(word))
    }

    pub(super) fn expect_any(&mut self, words: &[&str]) -> Result<&'a str> {
        self.eat_any(words).ok_or_else(|| self.expected(&words.join(" or ")))
    }

    #[cold]
    pub(super) fn expected(&self, what: &str) -> Error {
        let token = self.peek();
        let text = self.written(token.span);
        let shown = first_bytes(text, SHOWN_BYTES).escape_debug().to_string().replace("\\'", "'");
        token.span.syntax(match token.kind {
            TokenKind::End => format!("expected {what}, but the statement ends"),
            TokenKind::Stray if text.starts_with("/*") => "this comment is never closed".to_owned(),
            TokenKind::Stray if text.starts_with(['\'', '"', '‘', '’', '“', '”']) => {
                "this quote is never closed".to_owned()
            }
            _ => format!("expected {what}, found `{shown}`"),
        })
    }

    /// A text literal. Several in a row are one.
    pub(super) fn string(&mut self) -> Result<&'a str> {
        if self.peek().kind != TokenKind::Text {
            return Err(self.expected("text in quotes"));
        }
        let mut text = lexer::unquote(self.written(self.here()));
        self.advance();
        while self.peek().kind == TokenKind::Text {
            text += lexer::unquote(self.written(self.here()));
            self.advance();
        }
        Ok(self.keep(text))
    }

    pub(super) fn number<T: std::str::FromStr>(&mut self) -> Result<T> {
        match self.word().parse() {
            Ok(number) if self.peek().kind == TokenKind::Number => {
                self.advance();
                Ok(number)
            }
            _ => Err(self.expected("a number in range")),
        }
    }

    pub(super) fn written(&self, span: Span) -> &'a str {
        &self.text[span.range()]
    }

    /// The span of the next token.
    pub(super) fn here(&self) -> Span {
        self.peek().span
    }

    /// From `start` to the last token taken.
    pub(super) fn since(&self, start: Span) -> Span {
        let end = self.tokens[self.at.saturating_sub(1)].span.end;
        Span { start: start.start, end: end.max(start.start) }
    }

    pub(super) fn alloc<T>(&self, value: T) -> &'a T {
        self.arena.alloc(value)
    }

    /// A text that lives as long as the tree.
    pub(super) fn keep(&self, text: impl Into<Cow<'a, str>>) -> &'a str {
        match text.into() {
            Cow::Borrowed(text) => text,
            Cow::Owned(text) => self.arena.alloc_str(&text),
        }
    }

    pub(super) fn list_of_one<T>(&self, only: T) -> &'a [T] {
        std::slice::from_ref(self.alloc(only))
    }

    pub(super) fn vec<T>(&self) -> Vec<'a, T> {
        Vec::new_in(self.arena)
    }

    /// Counts one more level of the tree.
    pub(super) fn deepen(&mut self) -> Result<()> {
        self.depth += 1;
        if self.depth > limits::NESTING { Err(self.here().limit(limits::NESTING, "levels of nesting")) } else { Ok(()) }
    }

    /// Applies a rule one level down, on a stack that grows as needed.
    #[recursive::recursive]
    pub(super) fn nested<T>(&mut self, rule: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let depth = self.depth;
        self.deepen()?;
        let parsed = rule(self);
        self.depth = depth;
        parsed
    }

    /// Tries a rule that holds no expressions, so that going back costs little.
    pub(super) fn attempt<T>(&mut self, rule: impl FnOnce(&mut Self) -> Result<T>) -> Option<T> {
        let at = self.at;
        let parsed = rule(self).ok();
        if parsed.is_none() {
            self.at = at;
        }
        parsed
    }

    /// One or more, with commas between.
    pub(super) fn list<T>(&mut self, mut rule: impl FnMut(&mut Self) -> Result<T>) -> Result<&'a [T]> {
        let first = rule(self)?;
        if !self.is(",") {
            return Ok(self.list_of_one(first));
        }
        let mut items = Vec::with_capacity_in(USUAL_LIST_LENGTH, self.arena);
        items.push(first);
        while self.eat(",") {
            items.push(rule(self)?);
        }
        Ok(items.into_bump_slice())
    }

    pub(super) fn parenthesized<T>(&mut self, rule: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.expect("(")?;
        let parsed = rule(self)?;
        self.expect(")")?;
        Ok(parsed)
    }

    /// Any number, with commas between, in parentheses.
    pub(super) fn tuple<T>(&mut self, rule: impl FnMut(&mut Self) -> Result<T>) -> Result<&'a [T]> {
        self.parenthesized(|parser| if parser.is(")") { Ok(&[][..]) } else { parser.list(rule) })
    }

    /// Passes over parentheses and all that is in them, if they come next.
    pub(super) fn skip_group(&mut self) -> Result<()> {
        let mut open = usize::from(self.eat("("));
        while open > 0 {
            match self.word() {
                "(" => open += 1,
                ")" => open -= 1,
                "" => return Err(self.expected("`)`")),
                _ => {}
            }
            self.skip();
        }
        Ok(())
    }

    /// Passes over tokens and whole groups, up to one of `stops` or the end of the statement or of its group.
    pub(super) fn skip_until(&mut self, stops: &[&str]) -> Result<()> {
        while !matches!(self.word(), "" | ";" | ")") && !stops.contains(&self.word()) {
            if self.is("(") {
                self.skip_group()?;
            } else {
                self.skip();
            }
        }
        Ok(())
    }
}

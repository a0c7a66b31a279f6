//! Tokens to a syntax tree, by recursive descent. This file has the cursor; the others have the grammar.

mod alter;
mod design;
mod dml;
mod expr;
mod from;
mod function;
mod literal;
mod loose;
mod pivot;
mod query;
mod statement;
mod statistics;
mod table;
mod temporal;
mod types;
mod window;

use std::borrow::Cow;

use bumpalo::Bump;
use bumpalo::collections::Vec;

use crate::ast::{Approximation, Expr, Ident, LoadOptions, ObjectName, Query, Request, SelectItem, Source};
use crate::error::{Error, Result, Span};
use crate::limits;
use crate::text::lexer::{self, TokenKind};

pub(crate) use function::is_method;

/// Parses one statement. What cannot be planned is refused only once the syntax is known to be right.
pub(crate) fn request<'a>(arena: &'a Bump, text: &'a str) -> Result<Request<'a>> {
    whole(arena, text, Parser::request)
}

/// Parses all of `text` with one rule of the grammar.
pub(crate) fn whole<'a, T>(arena: &'a Bump, text: &'a str, rule: fn(&mut Parser<'a>) -> Result<T>) -> Result<T> {
    let mut parser = Parser::new(arena, text)?;
    let parsed = parser.all(rule)?;
    parser.unsupported.map_or(Ok(parsed), Err)
}

/// Parses one statement for what it names, whether or not it can be planned.
pub(crate) fn survey<'a>(arena: &'a Bump, text: &'a str) -> Result<(Request<'a>, Survey<'a>)> {
    let mut parser = Parser::new(arena, text)?;
    parser.survey = Some(Survey::default());
    let request = parser.all(Parser::request)?;
    Ok((request, parser.survey.unwrap_or_default()))
}

/// The names and values in a statement.
#[derive(Default)]
pub(crate) struct Survey<'a> {
    /// All but those of built-in functions and other parts of the language.
    pub names: std::vec::Vec<Ident<'a>>,
    /// The names that stand where the language has its own, such as those of functions.
    pub disowned: std::vec::Vec<Ident<'a>>,
    /// The names of WITH queries.
    pub defined: std::vec::Vec<Ident<'a>>,
    /// The tables in front of columns.
    pub qualifiers: std::vec::Vec<ObjectName<'a>>,
    pub aliases: std::vec::Vec<Ident<'a>>,
    /// The tokens that were passed over unread.
    pub skipped: std::vec::Vec<Span>,
    /// Every predicate, and every value that is no part of one.
    pub exprs: std::vec::Vec<Expr<'a>>,
    pub queries: std::vec::Vec<Query<'a>>,
    pub levels: std::vec::Vec<crate::ast::Level<'a>>,
    pub sources: std::vec::Vec<Source<'a>>,
    /// The numbers that are values.
    pub numbers: std::vec::Vec<Span>,
    /// The COMPRESS list of each column that has one.
    pub compressed: std::vec::Vec<(Ident<'a>, Span)>,
    /// The parts of a table's DDL, each after those inside it.
    pub parts: std::vec::Vec<(crate::ast::DdlPart<'a>, Span)>,
}

#[derive(Clone, Copy)]
struct Token<'a> {
    kind: TokenKind,
    /// The token in capitals, with any quotes, so that only a keyword can equal a keyword.
    word: &'a str,
    span: Span,
}

pub(crate) struct Parser<'a> {
    arena: &'a Bump,
    text: &'a str,
    /// Ends with one [`Kind::End`].
    tokens: &'a [Token<'a>],
    at: usize,
    depth: usize,
    references: Vec<'a, ObjectName<'a>>,
    /// The first construct that was read but has no place in the tree.
    unsupported: Option<Error>,
    approximations: Vec<'a, Approximation>,
    load_options: LoadOptions<'a>,
    /// What NAMED has named in the blocks being read.
    named: Vec<'a, SelectItem<'a>>,
    survey: Option<Survey<'a>>,
}

impl<'a> Parser<'a> {
    fn new(arena: &'a Bump, text: &'a str) -> Result<Self> {
        if text.len() > limits::STATEMENT_BYTES {
            return Err(Span::default().limit(limits::STATEMENT_BYTES, "bytes"));
        }
        let capitals = arena.alloc_str(text);
        capitals.make_ascii_uppercase();
        let mut tokens = Vec::with_capacity_in(text.len() / 6 + 8, arena);
        for (kind, range) in lexer::tokens(text) {
            let span = Span { start: range.start as u32, end: range.end as u32 };
            tokens.push(Token { kind, word: &capitals[range], span });
        }
        let end = tokens.last().map_or(0, |last| last.span.end);
        tokens.push(Token { kind: TokenKind::End, word: "", span: Span { start: end, end } });
        Ok(Self {
            arena,
            text,
            tokens: tokens.into_bump_slice(),
            at: 0,
            depth: 0,
            references: Vec::new_in(arena),
            unsupported: None,
            approximations: Vec::new_in(arena),
            load_options: LoadOptions::default(),
            named: Vec::new_in(arena),
            survey: None,
        })
    }

    fn all<T>(&mut self, rule: fn(&mut Self) -> Result<T>) -> Result<T> {
        let parsed = rule(self)?;
        while self.eat(";") {}
        if self.peek().kind == TokenKind::End { Ok(parsed) } else { Err(self.expected("the end of the statement")) }
    }

    #[inline]
    fn record(&mut self, entry: impl FnOnce(&mut Survey<'a>)) {
        if let Some(survey) = &mut self.survey {
            entry(survey);
        }
    }

    /// The name just taken may be the language's.
    fn disown(&mut self) {
        self.record(|survey| survey.disowned.extend(survey.names.pop()));
    }

    fn skip(&mut self) {
        let span = self.advance().span;
        self.record(|survey| survey.skipped.push(span));
    }

    fn peek(&self) -> &'a Token<'a> {
        &self.tokens[self.at]
    }

    fn ahead(&self, count: usize) -> &'a Token<'a> {
        &self.tokens[(self.at + count).min(self.tokens.len() - 1)]
    }

    fn word(&self) -> &'a str {
        self.peek().word
    }

    fn advance(&mut self) -> &'a Token<'a> {
        let token = self.peek();
        self.at += usize::from(token.kind != TokenKind::End);
        token
    }

    #[inline]
    fn is(&self, word: &str) -> bool {
        self.word() == word
    }

    #[inline]
    fn eat(&mut self, word: &str) -> bool {
        let found = self.is(word);
        self.at += usize::from(found);
        found
    }

    /// Takes one of several words.
    fn eat_any(&mut self, words: &[&str]) -> Option<&'a str> {
        words.contains(&self.word()).then(|| self.advance().word)
    }

    /// Whether the space-separated words come next.
    #[inline]
    fn is_phrase(&self, phrase: &str) -> bool {
        self.word().as_bytes().first() == phrase.as_bytes().first()
            && phrase.split(' ').enumerate().all(|(index, word)| self.ahead(index).word == word)
    }

    /// Takes all of the space-separated words, or none.
    #[inline]
    fn eat_phrase(&mut self, phrase: &str) -> bool {
        let found = self.is_phrase(phrase);
        if found {
            self.at += phrase.split(' ').count();
        }
        found
    }

    #[inline]
    fn expect(&mut self, word: &str) -> Result<()> {
        if self.eat(word) { Ok(()) } else { Err(self.expected(&format!("`{word}`"))) }
    }

    fn expect_phrase(&mut self, phrase: &str) -> Result<()> {
        phrase.split(' ').try_for_each(|word| self.expect(word))
    }

    fn expect_any(&mut self, words: &[&str]) -> Result<&'a str> {
        self.eat_any(words).ok_or_else(|| self.expected(&words.join(" or ")))
    }

    #[cold]
    fn expected(&self, what: &str) -> Error {
        let token = self.peek();
        let text = self.written(token.span);
        let shown = text[..text.floor_char_boundary(40)].escape_debug().to_string().replace("\\'", "'");
        token.span.syntax(match token.kind {
            TokenKind::End => format!("expected {what}, but the statement ends"),
            TokenKind::Stray if text.starts_with("/*") => "this comment is never closed".to_owned(),
            TokenKind::Stray if text.starts_with(['\'', '"', '‘', '’', '“', '”']) => {
                "this quote is never closed".to_owned()
            }
            _ => format!("expected {what}, found `{shown}`"),
        })
    }

    fn written(&self, span: Span) -> &'a str {
        &self.text[span.range()]
    }

    fn here(&self) -> Span {
        self.peek().span
    }

    /// From `start` to the last token taken.
    fn since(&self, start: Span) -> Span {
        let end = self.tokens[self.at.saturating_sub(1)].span.end;
        Span { start: start.start, end: end.max(start.start) }
    }

    fn alloc<T>(&self, value: T) -> &'a T {
        self.arena.alloc(value)
    }

    fn keep(&self, text: Cow<'a, str>) -> &'a str {
        match text {
            Cow::Borrowed(text) => text,
            Cow::Owned(text) => self.arena.alloc_str(&text),
        }
    }

    fn vec<T>(&self) -> Vec<'a, T> {
        Vec::new_in(self.arena)
    }

    /// Records that what began at `start` cannot be planned. Parsing goes on.
    fn refuse(&mut self, start: Span, what: impl std::fmt::Display) {
        if self.unsupported.is_none() {
            self.unsupported = Some(self.since(start).unsupported(what));
        }
    }

    /// Records that a construct is planned by a stand-in.
    fn approximate(&mut self, construct: &'static str, how: &'static str) {
        let approximation = Approximation { construct, how };
        if self.approximations.last() != Some(&approximation) {
            self.approximations.push(approximation);
        }
    }

    /// Counts one more level of the tree.
    fn deepen(&mut self) -> Result<()> {
        self.depth += 1;
        if self.depth > limits::NESTING { Err(self.here().limit(limits::NESTING, "levels of nesting")) } else { Ok(()) }
    }

    /// Applies a rule one level down, on a stack that grows as needed.
    #[recursive::recursive]
    fn nested<T>(&mut self, rule: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let depth = self.depth;
        self.deepen()?;
        let parsed = rule(self);
        self.depth = depth;
        parsed
    }

    /// Tries a rule that holds no expressions, so that going back costs little.
    fn attempt<T>(&mut self, rule: impl FnOnce(&mut Self) -> Result<T>) -> Option<T> {
        let at = self.at;
        rule(self).inspect_err(|_| self.at = at).ok()
    }

    /// One or more, with commas between.
    fn list<T>(&mut self, mut rule: impl FnMut(&mut Self) -> Result<T>) -> Result<&'a [T]> {
        let first = rule(self)?;
        if !self.is(",") {
            return Ok(std::slice::from_ref(self.alloc(first)));
        }
        let mut items = Vec::with_capacity_in(4, self.arena);
        items.push(first);
        while self.eat(",") {
            items.push(rule(self)?);
        }
        Ok(items.into_bump_slice())
    }

    fn parenthesized<T>(&mut self, rule: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.expect("(")?;
        let parsed = rule(self)?;
        self.expect(")")?;
        Ok(parsed)
    }

    /// Any number, with commas between, in parentheses.
    fn tuple<T>(&mut self, rule: impl FnMut(&mut Self) -> Result<T>) -> Result<&'a [T]> {
        self.parenthesized(|parser| if parser.is(")") { Ok(&[][..]) } else { parser.list(rule) })
    }

    /// Passes over parentheses and all that is in them, if they come next.
    fn skip_group(&mut self) -> Result<()> {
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
    fn skip_until(&mut self, stops: &[&str]) -> Result<()> {
        while !matches!(self.word(), "" | ";" | ")") && !stops.contains(&self.word()) {
            if self.is("(") {
                self.skip_group()?;
            } else {
                self.skip();
            }
        }
        Ok(())
    }

    fn at_name(&self) -> bool {
        let token = self.peek();
        token.kind == TokenKind::QuotedName || (token.kind == TokenKind::Word && !is_structural(token.word))
    }

    fn ident(&mut self) -> Result<Ident<'a>> {
        if self.at_name() { self.any_ident() } else { Err(self.expected("a name")) }
    }

    /// A name where even a keyword can be nothing else.
    fn any_ident(&mut self) -> Result<Ident<'a>> {
        let token = self.peek();
        let text = match token.kind {
            TokenKind::Word => self.written(token.span),
            TokenKind::QuotedName => self.keep(lexer::unquote(self.written(token.span))).trim_end_matches(' '),
            _ => return Err(self.expected("a name")),
        };
        if text.len() > limits::NAME_LENGTH && text.chars().count() > limits::NAME_LENGTH {
            return Err(token.span.limit(limits::NAME_LENGTH, "characters in a name"));
        }
        if text.is_empty() {
            return Err(token.span.syntax("a name cannot be empty"));
        }
        self.at += 1;
        let name = Ident { text, span: token.span };
        self.record(|survey| survey.names.push(name));
        Ok(name)
    }

    pub fn object_name(&mut self) -> Result<ObjectName<'a>> {
        let first = if self.ahead(1).word == "." { self.any_ident()? } else { self.ident()? };
        Ok(if self.eat(".") {
            ObjectName { database: Some(first), name: self.any_ident()? }
        } else {
            ObjectName { database: None, name: first }
        })
    }

    /// The name of an object that has to exist.
    fn reference(&mut self) -> Result<ObjectName<'a>> {
        let name = self.object_name()?;
        if self.eat_any(&[".", "@"]).is_some() {
            self.any_ident()?;
            self.refuse(name.span(), "a table of another server or of a data lake");
        }
        self.references.push(name);
        Ok(name)
    }

    /// Names in parentheses.
    fn names(&mut self) -> Result<&'a [Ident<'a>]> {
        self.parenthesized(|parser| parser.list(Self::any_ident))
    }

    fn optional_names(&mut self) -> Result<&'a [Ident<'a>]> {
        if self.is("(") { self.names() } else { Ok(&[]) }
    }

    fn alias(&mut self) -> Result<Option<Ident<'a>>> {
        let starts_clause = self.is_phrase("EXPAND ON")
            || self.is_phrase("HASH BY")
            || self.is_phrase("LOCAL ORDER")
            || self.is("LIMIT") && self.ahead(1).kind == TokenKind::Number;
        if !(self.eat("AS") || self.at_name() && !starts_clause) {
            return Ok(None);
        }
        let alias = if self.is("FROM") { self.ident()? } else { self.any_ident()? };
        self.record(|survey| survey.aliases.push(alias));
        Ok(Some(alias))
    }

    /// A text literal. Several in a row are one.
    fn string(&mut self) -> Result<&'a str> {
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

    fn number<T: std::str::FromStr>(&mut self) -> Result<T> {
        let number = self.word().parse().ok().filter(|_| self.peek().kind == TokenKind::Number);
        number.inspect(|_| self.at += 1).ok_or_else(|| self.expected("a number in range"))
    }
}

/// The words that give a statement its shape, and so are never names. Teradata reserves many more, but refusing
/// those here would help nobody.
#[rustfmt::skip]
fn is_structural(word: &str) -> bool {
    match word.len() {
        2 => matches!(word, "AS" | "BY" | "IN" | "IS" | "ON" | "OR"),
        3 => matches!(word, "ALL" | "AND" | "ANY" | "ASC" | "END" | "FOR" | "MOD" | "NOT" | "SEL" | "SET"),
        4 => matches!(word, "CASE" | "DESC" | "ELSE" | "FROM" | "FULL" | "INTO" | "JOIN" | "LEFT" | "LIKE" | "NULL"
            | "SOME" | "THEN" | "WHEN" | "WITH"),
        5 => matches!(word, "CROSS" | "GROUP" | "INNER" | "MINUS" | "ORDER" | "OUTER" | "RIGHT" | "TABLE" | "UNION"
            | "USING" | "WHERE"),
        6 => matches!(word, "CREATE" | "DELETE" | "EXCEPT" | "EXISTS" | "HAVING" | "INSERT" | "SAMPLE" | "SELECT"
            | "UNIQUE" | "UPDATE" | "VALUES"),
        7 => matches!(word, "BETWEEN" | "LOGGING" | "PRIMARY" | "QUALIFY"),
        8 | 9 => matches!(word, "DISTINCT" | "INTERSECT"),
        _ => false,
    }
}

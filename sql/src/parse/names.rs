//! Names and aliases.

use super::Parser;
use crate::ast::{Ident, ObjectName};
use crate::error::Result;
use crate::limits;
use crate::text::lexer::{self, TokenKind};

impl<'a> Parser<'a> {
    pub(super) fn at_name(&self) -> bool {
        let token = self.peek();
        token.kind == TokenKind::QuotedName || (token.kind == TokenKind::Word && !is_structural(token.word))
    }

    /// A name that is no structural keyword.
    pub(super) fn ident(&mut self) -> Result<Ident<'a>> {
        if self.at_name() { self.any_ident() } else { Err(self.expected("a name")) }
    }

    /// A name where even a keyword can be nothing else.
    pub(super) fn any_ident(&mut self) -> Result<Ident<'a>> {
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
    pub(super) fn reference(&mut self) -> Result<ObjectName<'a>> {
        let name = self.object_name()?;
        if self.eat_any(&[".", "@"]).is_some() {
            self.any_ident()?;
            self.unsupported(name.span(), "a table of another server or of a data lake");
        }
        self.references.push(name);
        Ok(name)
    }

    /// Names in parentheses.
    pub(super) fn names(&mut self) -> Result<&'a [Ident<'a>]> {
        self.parenthesized(|parser| parser.list(Self::any_ident))
    }

    pub(super) fn optional_names(&mut self) -> Result<&'a [Ident<'a>]> {
        if self.is("(") { self.names() } else { Ok(&[]) }
    }

    pub(super) fn alias(&mut self) -> Result<Option<Ident<'a>>> {
        let starts_clause = self.is_phrase("EXPAND ON")
            || self.is_phrase("PARTITION BY")
            || self.at_hash_or_order_by()
            || self.is("LIMIT") && self.ahead(1).kind == TokenKind::Number;
        let has_alias = self.eat("AS") || self.at_name() && !starts_clause;
        if !has_alias {
            return Ok(None);
        }
        // After AS even a keyword is an alias, but FROM there shows that one is missing.
        let alias = if self.is("FROM") { self.ident()? } else { self.any_ident()? };
        self.record(|survey| survey.aliases.push(alias));
        Ok(Some(alias))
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

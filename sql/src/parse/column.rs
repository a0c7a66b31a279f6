//! The definition of a column or parameter.

use bumpalo::collections::Vec;

use super::Parser;
use crate::ast::{Attributes, ColumnDefinition, DdlPart, DesignClause, Ident};
use crate::error::Result;
use crate::text::lexer::TokenKind;

impl<'a> Parser<'a> {
    /// A column's definition on its own.
    pub fn column(&mut self) -> Result<ColumnDefinition<'a>> {
        let name = self.any_ident()?;
        self.column_attributes(name, &mut self.vec())
    }

    /// All that follows the name of a column. Its constraints go to `design`.
    pub(super) fn column_attributes(
        &mut self,
        name: Ident<'a>,
        design: &mut Vec<'a, DesignClause<'a>>,
    ) -> Result<ColumnDefinition<'a>> {
        let attributes = Attributes::default();
        let mut column = ColumnDefinition {
            name,
            attributes,
            not_null: None,
            default: None,
            identity: false,
            system_default: false,
            others: "",
            text: "",
        };
        let after_name = self.at;
        let mut others = String::new();
        loop {
            let start = self.here();
            if self.incidental_attribute(&mut column)? {
                others.extend([" ", self.written(self.since(start))]);
            } else if self.attribute(&mut column.attributes)? || self.constraint(Some(name), design)? {
                // Each has been put in its place.
            } else if self.is("NULL") || self.is_phrase("NOT NULL") {
                column.not_null = Some(self.eat("NOT"));
                self.advance();
            } else if self.eat("DEFAULT") {
                let value = self.value()?;
                column.default = Some((self.alloc(value), self.written(value.span)));
            } else if self.eat_phrase("WITH DEFAULT") {
                column.system_default = true;
            } else if self.eat_any(&["ARRAY", "VARRAY"]).is_some() {
                self.skip_until(&[","])?;
                self.unsupported(start, "an ARRAY column");
            } else if self.at == after_name && self.at_name() && !matches!(self.word(), "ADD" | "DROP") {
                column.attributes.data_type = Some(self.user_type()?);
            } else {
                let others = self.keep(others).trim_start();
                return Ok(ColumnDefinition { others, text: self.written(self.since(name.span)), ..column });
            }
            self.mark(DdlPart::Attribute, start);
        }
    }

    /// Reads an attribute that has no bearing on plans, if one comes next.
    fn incidental_attribute(&mut self, column: &mut ColumnDefinition<'a>) -> Result<bool> {
        const PHRASES: &[&str] =
            &["AS VALIDTIME", "AS TRANSACTIONTIME", "NO COMPRESS", "NO DEFAULT", "AUTO COLUMN", "NOT AUTO COLUMN"];
        if matches!(self.word(), "FORMAT" | "TITLE" | "NAMED" | "UPPERCASE" | "UC") {
            self.attribute(&mut column.attributes)?;
        } else if self.eat_any_phrase(&["COMPRESS USING", "DECOMPRESS USING", "WITH SCHEMA"]) {
            self.object_name()?;
        } else if self.eat("COMPRESS") {
            let start = self.here();
            self.compressed_values()?;
            let list = (column.name, self.since(start));
            self.record(|survey| survey.compressed.push(list));
        } else if self.eat("GENERATED") {
            self.skip_until(&["IDENTITY", ","])?;
            column.identity = self.eat("IDENTITY");
            self.skip_group()?;
        } else if self.eat_any_phrase(&["INLINE LENGTH", "STORAGE FORMAT"]) {
            self.advance();
        } else if self.is("CONSTRAINT") && matches!(self.ahead(1).word, "," | ")" | ";" | "") {
            // A row-level security column.
            self.advance();
        } else {
            return Ok(self.eat_any_phrase(PHRASES));
        }
        Ok(true)
    }

    /// What follows COMPRESS: one literal, a list or nothing.
    fn compressed_values(&mut self) -> Result<()> {
        let literal_follows = matches!(self.peek().kind, TokenKind::Number | TokenKind::Text)
            || matches!(self.word(), "-" | "+" | "NULL")
            || (self.ahead(1).kind == TokenKind::Text && !matches!(self.word(), "FORMAT" | "TITLE" | "DEFAULT"));
        if literal_follows { self.value().map(drop) } else { self.skip_group() }
    }

    pub(super) fn parameters(&mut self) -> Result<&'a [ColumnDefinition<'a>]> {
        self.tuple(Self::parameter)
    }

    pub(super) fn parameter(&mut self) -> Result<ColumnDefinition<'a>> {
        let name = self.any_ident()?;
        let attributes = self.attribute_phrase();
        let column = self.column_attributes(name, &mut self.vec())?;
        if self.eat("AS") {
            self.skip_until(&[","])?;
        }
        Ok(ColumnDefinition { attributes: attributes.unwrap_or(column.attributes), ..column })
    }
}

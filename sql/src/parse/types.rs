//! Data types and their attributes.

use super::Parser;
use crate::ast::{Attributes, IntervalFields, TypeName};
use crate::error::{Result, Span};
use crate::language::types;
use crate::text::lexer::TokenKind;

pub(super) const INTERVAL_FIELDS: &[&str] = &["YEAR", "MONTH", "DAY", "HOUR", "MINUTE", "SECOND"];

/// The one spelling of the type that a word starts.
fn type_word(word: &str) -> Option<&str> {
    Some(match word {
        "INT" | "INTEGER" => "INTEGER",
        "DEC" | "DECIMAL" | "NUMERIC" => "DECIMAL",
        "FLOAT" | "REAL" | "DOUBLE" => "FLOAT",
        "CHAR" | "CHARACTER" => "CHAR",
        "VARCHAR" | "VARCHAR2" => "VARCHAR",
        "BYTEINT" | "SMALLINT" | "BIGINT" | "NUMBER" | "DATE" | "TIME" | "TIMESTAMP" | "INTERVAL" | "PERIOD"
        | "BYTE" | "VARBYTE" | "BLOB" | "CLOB" | "GRAPHIC" | "VARGRAPHIC" | "JSON" | "XML" | "ST_GEOMETRY"
        | "DATASET" | "LONG" | "BINARY" => word,
        _ => return None,
    })
}

impl<'a> Parser<'a> {
    pub(super) fn at_attribute_phrase(&mut self) -> bool {
        let at = self.at;
        let found = self.attribute_phrase().is_some();
        self.at = at;
        found
    }

    /// Teradata's own cast: `(INTEGER, FORMAT '999')`.
    #[inline]
    pub(super) fn attribute_phrase(&mut self) -> Option<Attributes<'a>> {
        let starts = |word| {
            type_word(word).is_some()
                || matches!(word, "FORMAT" | "TITLE" | "NAMED" | "CASESPECIFIC" | "CS" | "NOT" | "UPPERCASE" | "UC")
        };
        if !self.is("(") || !starts(self.ahead(1).word) {
            return None;
        }
        self.attempt(|parser| {
            let mut attributes = Attributes { phrase: true, ..Attributes::default() };
            parser.advance();
            while parser.attribute(&mut attributes)? || parser.eat(",") {}
            parser.expect(")")?;
            Ok(attributes)
        })
    }

    /// Reads a type or one attribute, if one comes next.
    pub(super) fn attribute(&mut self, into: &mut Attributes<'a>) -> Result<bool> {
        if self.eat_any_phrase(&["CHARACTER SET", "CHAR SET"]) {
            into.character_set = Some(self.expect_any(&["LATIN", "UNICODE", "GRAPHIC", "KANJISJIS", "KANJI1"])?);
        } else if into.data_type.is_none() && type_word(self.word()).is_some() {
            into.data_type = Some(self.data_type()?);
        } else if self.eat_any(&["CASESPECIFIC", "CS"]).is_some() {
            into.case_specific = Some(true);
        } else if self.eat_any_phrase(&["NOT CASESPECIFIC", "NOT CS"]) {
            into.case_specific = Some(false);
        } else if self.eat_any(&["UPPERCASE", "UC"]).is_some() {
            into.uppercase = true;
        } else if self.eat("FORMAT") {
            into.format = Some(self.string()?);
        } else if self.eat("TITLE") {
            into.title = Some(self.string()?);
        } else if self.eat("NAMED") {
            into.named = Some(self.any_ident()?);
        } else {
            return Ok(false);
        }
        Ok(true)
    }

    /// A user-defined type.
    pub(super) fn user_type(&mut self) -> Result<TypeName<'a>> {
        if !self.at_name() {
            return Err(self.expected("a data type"));
        }
        let start = self.here();
        self.object_name()?;
        self.skip_group()?;
        let span = self.since(start);
        Ok(TypeName { text: self.written(span), span, ..TypeName::default() })
    }

    fn data_type(&mut self) -> Result<TypeName<'a>> {
        let start = self.here();
        let mut name = type_word(self.advance().word).unwrap_or_default();
        let mut size = None;
        let mut scale = None;
        let mut of = "";
        match name {
            "INTERVAL" => return self.interval_fields().map(|fields| self.interval_type(fields, start)),
            "PERIOD" => {
                self.expect("(")?;
                of = self.expect_any(&["DATE", "TIME", "TIMESTAMP"])?;
                self.skip_group()?;
                self.eat_phrase("WITH TIME ZONE");
                self.expect(")")?;
            }
            "FLOAT" => {
                self.eat("PRECISION");
            }
            "LONG" => {
                name = self.expect_any(&["VARCHAR", "VARGRAPHIC"])?;
                size = Some(types::LONGEST_UNICODE);
            }
            "BINARY" => {
                self.expect_phrase("LARGE OBJECT")?;
                name = "BLOB";
            }
            "CHAR" if self.eat("VARYING") => name = "VARCHAR",
            "CHAR" if self.eat_phrase("LARGE OBJECT") => name = "CLOB",
            "BYTE" if self.eat("VARYING") => name = "VARBYTE",
            _ => {}
        }
        if self.is("(") && (self.ahead(1).kind == TokenKind::Number || self.ahead(1).word == "*") {
            self.advance();
            size = if self.eat("*") { None } else { Some(self.size()?) };
            scale = if self.eat(",") { Some(self.number()?) } else { None };
            self.expect(")")?;
        }
        let zoned = matches!(name, "TIME" | "TIMESTAMP") && self.eat_phrase("WITH TIME ZONE");
        let span = self.since(start);
        Ok(TypeName { name, size, scale, of, to: "", zoned, text: self.written(span), span })
    }

    /// A number, perhaps of kilobytes, megabytes or gigabytes.
    fn size(&mut self) -> Result<u32> {
        let size: u32 = self.number()?;
        Ok(size.saturating_mul(match self.eat_any(&["K", "M", "G"]) {
            Some("K") => 1 << 10,
            Some("M") => 1 << 20,
            Some(_) => 1 << 30,
            None => 1,
        }))
    }

    pub(super) fn interval_fields(&mut self) -> Result<IntervalFields<'a>> {
        let start = self.here();
        let (first, precision) = self.interval_field()?;
        let (last, _) = if self.eat("TO") { self.interval_field()? } else { (first, None) };
        Ok(IntervalFields { first, last, precision, text: self.written(self.since(start)) })
    }

    /// `DAY` or `DAY(4)`.
    fn interval_field(&mut self) -> Result<(&'a str, Option<u32>)> {
        let field = self.expect_any(INTERVAL_FIELDS)?;
        let has_precision = self.is("(") && self.ahead(1).kind == TokenKind::Number;
        let precision = if has_precision { self.tuple(Self::number::<u32>)?.first().copied() } else { None };
        Ok((field, precision))
    }

    pub(super) fn interval_type(&self, fields: IntervalFields<'a>, start: Span) -> TypeName<'a> {
        let text = self.keep(format!("INTERVAL {}", fields.text));
        TypeName {
            name: "INTERVAL",
            size: fields.precision,
            of: fields.first,
            to: fields.last,
            text,
            span: self.since(start),
            ..TypeName::default()
        }
    }
}

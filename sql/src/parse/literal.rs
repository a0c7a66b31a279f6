//! Literals that are more than one token.

use super::Parser;
use crate::ast::{Expr, ExprKind, ResultType, TypeName};
use crate::error::{Result, Span};
use crate::text::lexer::TokenKind;

/// The hexadecimal digits of a byte, and of a code unit of UTF-16.
const BYTE_DIGITS: usize = 2;
const CODE_UNIT_DIGITS: usize = 4;

impl<'a> Parser<'a> {
    /// A literal that is a word and a text, such as `DATE '2024-01-31'`; `None` if the word starts none.
    pub(super) fn prefixed_literal(&mut self) -> Result<Option<Expr<'a>>> {
        let token = self.advance();
        let kind = match token.word {
            "DATE" | "TIME" | "TIMESTAMP" => ExprKind::Temporal(token.word, self.string()?),
            "INTERVAL" => self.interval()?,
            "_LATIN" | "_UNICODE" | "_KANJISJIS" | "_GRAPHIC" | "N" => self.text_literal()?,
            "X" if self.here().start == token.span.end => {
                let digits = self.string()?;
                self.hexadecimal(token.span, digits, "XB")?
            }
            "PERIOD" => {
                let text = self.text_literal()?;
                let text = self.node(token.span, text);
                let yields = ResultType::Type(TypeName { of: "DATE", ..self.simple_type("PERIOD", token.span) });
                return Ok(Some(self.opaque(token.span, "PERIOD {}", &[text], yields)));
            }
            _ => {
                self.step_back();
                return Ok(None);
            }
        };
        Ok(Some(self.node(token.span, kind)))
    }

    /// `U&'caf#00E9' UESCAPE '#'`.
    pub(super) fn escaped_text(&mut self) -> Result<ExprKind<'a>> {
        let start = self.here();
        self.eat("U");
        self.expect("&")?;
        let text = self.string()?;
        let escape = if self.eat("UESCAPE") { self.string()?.chars().next() } else { None };
        let escape = escape.unwrap_or('\\');
        let mut parts = text.split(escape);
        let mut decoded = parts.next().unwrap_or_default().to_owned();
        while let Some(part) = parts.next() {
            // A doubled escape stands for itself.
            let found =
                if part.is_empty() { parts.next().map(|rest| (escape, rest)) } else { leading_code_point(part) };
            let Some((character, rest)) = found else {
                return Err(self.since(start).syntax("an escape takes four hexadecimal digits"));
            };
            decoded.push(character);
            decoded += rest;
        }
        Ok(ExprKind::Text(self.keep(decoded)))
    }

    /// What follows INTERVAL. A sign in front of the text moves into it.
    pub(super) fn interval(&mut self) -> Result<ExprKind<'a>> {
        let sign = self.eat_any(&["-", "+"]);
        let mut text = self.string()?.trim();
        if sign == Some("-") {
            text = text.strip_prefix('-').unwrap_or_else(|| self.keep(format!("-{text}")));
        }
        let fields = self.interval_fields()?;
        Ok(ExprKind::Interval(text, self.alloc(fields)))
    }

    /// Text, or bytes, characters or an integer in hexadecimal.
    pub(super) fn text_literal(&mut self) -> Result<ExprKind<'a>> {
        let start = self.here();
        let text = self.string()?;
        if self.peek().kind != TokenKind::Word || self.here().start != self.since(start).end {
            return Ok(ExprKind::Text(text));
        }
        let suffixes = ["X", "XI", "XI1", "XI2", "XI4", "XI8", "XB", "XBF", "XBV", "XC", "XCF", "XCV"];
        let Some(suffix) = self.eat_any(&suffixes) else { return Ok(ExprKind::Text(text)) };
        self.hexadecimal(start, text, suffix)
    }

    fn hexadecimal(&self, start: Span, text: &str, suffix: &str) -> Result<ExprKind<'a>> {
        let wrong = || self.since(start).syntax("a hexadecimal literal holds only the digits 0 to F");
        let digits: Option<Vec<u32>> = text.chars().map(|digit| digit.to_digit(16)).collect();
        let digits = digits.ok_or_else(wrong)?;
        // A last unit that lacks digits is filled with zeros on the right.
        let units = |width: usize| {
            digits.chunks(width).map(move |unit| (0..width).fold(0, |sum, at| sum * 16 + unit.get(at).unwrap_or(&0)))
        };
        Ok(if suffix.starts_with("XB") {
            ExprKind::Bytes(self.arena.alloc_slice_fill_iter(units(BYTE_DIGITS).map(|byte| byte as u8)))
        } else if suffix.starts_with("XC") {
            // The last three tokens are the character set, the text and the suffix.
            let is_unicode = self.at >= 3 && self.tokens[self.at - 3].word == "_UNICODE";
            let units: Vec<u16> =
                units(if is_unicode { CODE_UNIT_DIGITS } else { BYTE_DIGITS }).map(|unit| unit as u16).collect();
            ExprKind::Text(self.keep(String::from_utf16_lossy(&units)))
        } else {
            let number = u64::from_str_radix(text, 16).map_err(|_| wrong())?;
            ExprKind::Number(self.keep(number.to_string()))
        })
    }

    /// `{d '2024-01-31'}` or `{fn UCASE(x)}`, as reporting tools write for their drivers.
    pub(super) fn odbc_escape(&mut self) -> Result<Expr<'a>> {
        let start = self.advance().span;
        let kind = match self.expect_any(&["D", "T", "TS", "FN"])? {
            "D" => ExprKind::Temporal("DATE", self.string()?),
            "T" => ExprKind::Temporal("TIME", self.string()?),
            "TS" => ExprKind::Temporal("TIMESTAMP", self.string()?),
            _ => self.expr()?.kind,
        };
        self.expect("}")?;
        Ok(self.node(start, kind))
    }
}

/// The character whose code a text starts with, and the rest of the text.
fn leading_code_point(text: &str) -> Option<(char, &str)> {
    let (digits, rest) = text.split_at_checked(CODE_UNIT_DIGITS)?;
    let code = u32::from_str_radix(digits, 16).ok()?;
    Some((char::from_u32(code)?, rest))
}

//! Constructs that are planned by their operands alone: XML and JSON, ordered aggregates, RANGE_N and CASE_N.

use spoolcast_algebra::Aggregate;

use super::Parser;
use crate::ast::{Attributes, Call, Expr, ExprKind, Level, ResultType, TypeName};
use crate::error::{Result, Span};
use crate::language::functions::call_template;
use crate::language::types::EXTRACTED_TEXT_LENGTH;
use crate::text::lexer::TokenKind;

/// Whether a function has keywords among its arguments.
#[rustfmt::skip]
pub(super) fn has_own_syntax(name: &str) -> bool {
    matches!(name, "XMLAGG" | "XMLATTRIBUTES" | "XMLELEMENT" | "XMLFOREST" | "XMLPARSE" | "XMLQUERY" | "XMLSERIALIZE"
        | "JSON_AGG" | "JSON_COMPOSE" | "JSONGETVALUE" | "ARRAY_AGG")
}

/// What may stand between the operands of such a function.
#[rustfmt::skip]
const KEYWORDS: &[&str] = &[
    ",", "ASC", "BY", "CONTENT", "DESC", "DOCUMENT", "EXCLUDING", "FIRST", "INCLUDING", "INDENT", "LAST", "NO", "NULLS",
    "ORDER", "PASSING", "PRESERVE", "RETURNING", "SEQUENCE", "STRIP", "VALUE", "WHITESPACE", "XMLDECLARATION",
];

impl<'a> Parser<'a> {
    /// The text from `start` on, with `{}` for each operand.
    fn as_written(&self, start: Span, operands: &[Expr<'a>], yields: ResultType<'a>) -> Expr<'a> {
        let mut template = String::new();
        let mut end = start.start;
        let between = |start, end| self.written(Span { start, end }).replace("{}", "{ }");
        for operand in operands {
            template += &(between(end, operand.span.start.max(end)) + "{}");
            end = operand.span.end;
        }
        template += &between(end, self.since(start).end.max(end));
        self.opaque(start, self.keep(template), operands, yields)
    }

    /// The type of text that is taken from a JSON or XML value.
    pub(super) fn extracted_text(&self, span: Span) -> ResultType<'a> {
        ResultType::Type(TypeName { size: Some(EXTRACTED_TEXT_LENGTH), ..self.simple_type("VARCHAR", span) })
    }

    /// A call of a function that [`has_own_syntax`].
    pub(super) fn call_with_own_syntax(&mut self) -> Result<Expr<'a>> {
        let start = self.here();
        let name = self.advance().word;
        let mut operands = self.vec();
        let mut result = Attributes::default();
        self.expect("(")?;
        if name == "XMLELEMENT" && self.eat("NAME") {
            self.any_ident()?;
        }
        // Only where an operand must come can one of the keywords be a column.
        let mut wants_operand = !matches!(name, "XMLELEMENT" | "XMLPARSE" | "XMLSERIALIZE");
        while !self.eat(")") {
            if !wants_operand && let Some(word) = self.eat_any(KEYWORDS) {
                wants_operand = word == "," || (word == "BY" && !self.is("VALUE"));
            } else if !self.eat("AS") {
                operands.push(self.value()?);
                wants_operand = false;
            } else if matches!(name, "XMLSERIALIZE" | "JSONGETVALUE") {
                while self.attribute(&mut result)? {}
            } else {
                self.any_ident()?;
            }
        }
        let own = self.simple_type(if name.starts_with("XML") { "XML" } else { "JSON" }, start);
        let call = self.as_written(start, &operands, ResultType::Type(result.data_type.unwrap_or(own)));
        if name.ends_with("AGG") {
            return Ok(self.opaque_aggregate(call));
        }
        // An operand without an alias gives its own name to the element.
        self.approximate("an XML or JSON function", "as an opaque function of its operands");
        Ok(call)
    }

    /// What follows WITHIN GROUP.
    pub(super) fn within_group(&mut self, start: Span, name: &str, arguments: &[Expr<'a>]) -> Result<Expr<'a>> {
        let keys = self.parenthesized(Self::order_by)?.iter().map(|key| key.value);
        let operands: Vec<_> = keys.chain(arguments.iter().copied()).collect();
        let yields = if name.starts_with("PERCENTILE") { ResultType::LikeFirst } else { self.extracted_text(start) };
        let template = call_template(name, operands.len());
        let call = self.opaque(start, self.keep(template), &operands, yields);
        Ok(self.opaque_aggregate(call))
    }

    /// An aggregate that is planned as one of a single opaque value, which reads all its operands.
    fn opaque_aggregate(&mut self, call: Expr<'a>) -> Expr<'a> {
        self.approximate("an ordered, XML or JSON aggregate", "as a plain one, without a sort of its own");
        let arguments = self.list_of_one(call);
        let aggregate = Call { name: Aggregate::Opaque.name(), arguments, distinct: false, window: None };
        Expr { kind: ExprKind::Call(self.alloc(aggregate)), ..call }
    }

    /// `value RETURNS type`, in parentheses.
    pub(super) fn returning(&mut self, value: Expr<'a>) -> Result<Expr<'a>> {
        self.advance();
        self.approximate("RETURNS after a function", "as a cast");
        let mut attributes = Attributes::default();
        while self.attribute(&mut attributes)? {}
        self.skip_until(&[])?;
        Ok(self.node(value.span, ExprKind::Cast(self.alloc(value), self.alloc(attributes))))
    }

    /// `.*`, `..name` or a subscript.
    pub(super) fn path_step(&mut self, value: Expr<'a>) -> Result<Expr<'a>> {
        self.approximate("a subscript or a JSON search", "as an opaque function of the column");
        match self.advance().word {
            "[" => {
                while !self.eat("]") {
                    match self.peek().kind {
                        TokenKind::End => return Err(self.expected("`]`")),
                        TokenKind::Word | TokenKind::QuotedName => {
                            self.any_ident()?;
                        }
                        _ => self.skip(),
                    }
                }
            }
            _ if self.eat("*") => {}
            _ => {
                self.any_ident()?;
            }
        }
        Ok(self.as_written(value.span, &[value], self.extracted_text(value.span)))
    }

    /// RANGE_N or CASE_N as a value.
    pub(super) fn partition_number(&mut self) -> Result<Expr<'a>> {
        let start = self.here();
        let operands = match self.nested(Self::level)? {
            Level::Ranges { value, .. } => self.list_of_one(value),
            Level::Cases { conditions, .. } => conditions,
            Level::Column | Level::Expression(_) => &[],
        };
        Ok(self.as_written(start, operands, ResultType::Type(self.simple_type("INTEGER", start))))
    }
}

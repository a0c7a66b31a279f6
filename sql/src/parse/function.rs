//! Calls, and the functions that have a syntax of their own.

use super::Parser;
use super::opaque::has_own_syntax;
use crate::ast::{Attributes, Call, Expr, ExprKind, Ident, ResultType, TypeName, Window};
use crate::error::{Result, Span};
use crate::text::lexer::TokenKind;

/// Whether `x.name(...)` is a method of the column `x`, and not a function of the database `x`.
pub(crate) fn is_method(name: &str) -> bool {
    let starts = |prefix: &str| name.get(..prefix.len()).is_some_and(|start| start.eq_ignore_ascii_case(prefix));
    ["JSONExtract", "ST_", "XMLExtract", "ExistsNode", "ExistValue", "AsJSON", "KeyCount"].into_iter().any(starts)
}

impl<'a> Parser<'a> {
    /// The value that starts with a word.
    pub(super) fn keyword_or_name(&mut self) -> Result<Expr<'a>> {
        let start = self.here();
        let word = self.word();
        let next = self.ahead(1);
        if next.word == "(" {
            if let Some(special) = self.special_call()? {
                return Ok(special);
            }
        } else if next.word == "." {
            return self.path();
        } else if next.kind == TokenKind::Text
            && let Some(literal) = self.prefixed_literal()?
        {
            return Ok(literal);
        }
        self.advance();
        let kind = match word {
            "NULL" => ExprKind::Null,
            "U" | "_UNICODE" | "_LATIN" if next.word == "&" || self.is_phrase("U &") => self.escaped_text()?,
            "DEFAULT" => ExprKind::Default,
            "CASE" => self.case()?,
            "INTERVAL" if matches!(next.word, "-" | "+") && self.ahead(1).kind == TokenKind::Text => self.interval()?,
            "NEW" if next.kind == TokenKind::Word && self.ahead(1).word == "(" => return self.constructor(start),
            "CURRENT_TIME" | "CURRENT_TIMESTAMP" if next.word == "(" && !self.at_attribute_phrase() => {
                let size = self.parenthesized(Self::number)?;
                let name = &word["CURRENT_".len()..];
                let template = self.keep(format!("{word}({size})"));
                let yields = ResultType::Type(TypeName { size: Some(size), ..self.simple_type(name, start) });
                return Ok(self.opaque(start, template, &[], yields));
            }
            _ => {
                self.step_back();
                return if self.at_name() { self.path() } else { Err(self.expected("an expression")) };
            }
        };
        Ok(self.node(start, kind))
    }

    /// What follows NEW.
    fn constructor(&mut self, start: Span) -> Result<Expr<'a>> {
        let name = self.advance().word;
        let mut operands = self.vec();
        let slots = self.tuple(|parser| parser.constructor_argument(&mut operands))?;
        let template = self.keep(format!("NEW {name}({})", slots.join(", ")));
        Ok(self.opaque(start, template, &operands, ResultType::Type(self.simple_type(name, start))))
    }

    /// Returns the argument's part of the template.
    fn constructor_argument(&mut self, operands: &mut bumpalo::collections::Vec<'a, Expr<'a>>) -> Result<&'a str> {
        if let Some(keyword) = self.eat_any(&["LATIN", "UNICODE", "BSON", "UBJSON"]) {
            return Ok(keyword);
        }
        operands.push(self.expr()?);
        let attribute = if self.is("AS") { self.alias()? } else { None };
        Ok(match attribute {
            Some(name) => self.keep(format!("{{}} AS {}", self.written(name.span).replace("{}", ""))),
            None => "{}",
        })
    }

    /// `value.name(...)`, or a step of a JSON path.
    pub(super) fn method(&mut self, value: Expr<'a>, name: Ident<'a>) -> Result<Expr<'a>> {
        let mut operands = self.vec();
        operands.push(value);
        let mut template = format!("{{}}.{}", self.written(name.span).replace("{}", ""));
        if self.is("(") && !self.at_attribute_phrase() {
            self.mark_as_built_in();
            operands.extend_from_slice(self.tuple(Self::expr)?);
            template += &format!("({})", vec!["{}"; operands.len() - 1].join(", "));
        }

        Ok(self.opaque(value.span, self.keep(template), &operands, self.extracted_text(name.span)))
    }

    fn plain_call(&self, start: Span, name: &'a str, arguments: &[Expr<'a>]) -> Expr<'a> {
        let arguments = self.arena.alloc_slice_copy(arguments);
        self.node(start, ExprKind::Call(self.alloc(Call { name, arguments, distinct: false, window: None })))
    }

    /// A call whose arguments are more than a list of values, or whose name is a keyword; `None` for any other.
    fn special_call(&mut self) -> Result<Option<Expr<'a>>> {
        let start = self.here();
        let word = self.word();
        let inside_parentheses: fn(&mut Self, Span, &'a str) -> Result<Expr<'a>> = match word {
            "CAST" | "TRYCAST" => Self::cast,
            "EXTRACT" => Self::extract,
            "TRIM" => Self::trim,
            "SUBSTRING" | "POSITION" => Self::keyword_arguments,
            "TRANSLATE" | "TRANSLATE_CHK" => Self::translate,
            "EXISTS" => Self::exists,
            "LEFT" | "RIGHT" | "MOD" | "END" => Self::plain_arguments,
            "DEFAULT" => Self::default_of_column,
            "INTERVAL" => return self.length_of_period().map(Some),
            "RANGE_N" | "CASE_N" => return self.partition_number().map(Some),
            _ if has_own_syntax(word) => return self.nested(Self::call_with_own_syntax).map(Some),
            _ => return Ok(None),
        };
        self.advance();
        let parsed = self.parenthesized(|parser| parser.nested(|parser| inside_parentheses(parser, start, word)))?;
        Ok(Some(self.node(start, parsed.kind)))
    }

    fn exists(&mut self, start: Span, _: &'a str) -> Result<Expr<'a>> {
        let query = self.boxed_query()?;
        Ok(self.node(start, ExprKind::Exists(query)))
    }

    fn plain_arguments(&mut self, start: Span, name: &'a str) -> Result<Expr<'a>> {
        let arguments = self.list(Self::expr)?;
        Ok(self.plain_call(start, name, arguments))
    }

    fn default_of_column(&mut self, start: Span, _: &'a str) -> Result<Expr<'a>> {
        self.approximate("DEFAULT(column)", "as an opaque function of the column");
        let column = self.value()?;
        Ok(self.opaque(start, "DEFAULT({})", &[column], ResultType::LikeFirst))
    }

    /// `INTERVAL(period) DAY(4)`.
    fn length_of_period(&mut self) -> Result<Expr<'a>> {
        let start = self.advance().span;
        let period = self.parenthesized(Self::expr)?;
        let fields = self.interval_fields()?;
        let template = self.keep(format!("INTERVAL({{}}) {}", fields.text));
        let yields = ResultType::Type(self.interval_type(fields, start));
        Ok(self.opaque(start, template, &[period], yields))
    }

    fn cast(&mut self, start: Span, word: &'a str) -> Result<Expr<'a>> {
        let value = self.boxed_expr()?;
        self.expect("AS")?;
        let first = self.here();
        let mut attributes = Attributes::default();
        if !self.attribute(&mut attributes)? {
            attributes.data_type = Some(self.user_type()?);
        }
        while self.attribute(&mut attributes)? || self.eat_phrase("NOT NULL") || self.eat(",") {}
        let mut value = *value;
        if self.eat_any(&["AT", "STORAGE"]).is_some() {
            self.skip_until(&[])?;
            let zone = self.written(self.since(first)).replace("{}", "");
            let yields = attributes.data_type.map_or(ResultType::LikeFirst, ResultType::Type);
            return Ok(self.opaque(start, self.keep(format!("CAST({{}} AS {zone})")), &[value], yields));
        }
        if word == "TRYCAST"
            && let Some(target) = attributes.data_type
        {
            let template = self.keep(format!("TRYCAST({{}} AS {})", target.text));
            value = self.opaque(start, template, &[value], ResultType::Type(target));
            attributes.data_type = None;
        }
        Ok(self.node(start, ExprKind::Cast(self.alloc(value), self.alloc(attributes))))
    }

    fn extract(&mut self, start: Span, _: &'a str) -> Result<Expr<'a>> {
        let fields = ["YEAR", "MONTH", "DAY", "HOUR", "MINUTE", "SECOND", "TIMEZONE_HOUR", "TIMEZONE_MINUTE"];
        let field = self.expect_any(&fields)?;
        self.expect("FROM")?;
        let operand = self.boxed_expr()?;
        Ok(self.node(start, ExprKind::Extract(field, operand)))
    }

    fn trim(&mut self, start: Span, _: &'a str) -> Result<Expr<'a>> {
        let side = self.eat_any(&["BOTH", "LEADING", "TRAILING"]);
        let first = if self.is("FROM") { None } else { Some(self.expr()?) };
        let name = match side {
            Some("LEADING") => "LTRIM",
            Some("TRAILING") => "RTRIM",
            _ => "TRIM",
        };
        let text = self.clause("FROM")?.copied();
        Ok(self.plain_call(start, name, &text.into_iter().chain(first).collect::<Vec<_>>()))
    }

    /// `SUBSTRING(a FROM b FOR c)` and `POSITION(a IN b)`, or the same with commas.
    fn keyword_arguments(&mut self, start: Span, name: &'a str) -> Result<Expr<'a>> {
        let mut arguments = self.vec();
        arguments.push(self.value()?);
        while let Some(separator) = self.eat_any(&[",", "FROM", "FOR", "IN"]) {
            if separator == "FOR" && arguments.len() == 1 {
                arguments.push(self.node(start, ExprKind::Number("1")));
            }
            arguments.push(self.value()?);
        }
        Ok(self.plain_call(start, name, &arguments))
    }

    /// The name of the translation becomes the second argument.
    fn translate(&mut self, start: Span, name: &'a str) -> Result<Expr<'a>> {
        let text = self.value()?;
        self.expect("USING")?;
        let first = self.here();
        let mut translation = self.any_ident()?.text.to_uppercase();
        self.mark_as_built_in();
        if self.eat_phrase("WITH ERROR") {
            translation += " WITH ERROR";
        }
        let translation = self.node(first, ExprKind::Text(self.keep(translation)));
        Ok(self.plain_call(start, name, &[text, translation]))
    }

    /// The name just taken, in capitals; or as written, if it has a database other than that of the built-in functions.
    fn function_name(&mut self, database: Option<Ident<'a>>, name: Ident<'a>) -> &'a str {
        if let Some(database) = database {
            if !database.text.eq_ignore_ascii_case("TD_SYSFNLIB") {
                return self.keep(format!("{}.{}", self.written(database.span), self.written(name.span)));
            }
            self.mark_as_built_in();
        }
        self.mark_as_built_in();
        self.tokens[self.at - 1].word
    }

    /// What follows the name of a function.
    pub(super) fn call(&mut self, start: Span, database: Option<Ident<'a>>, name: Ident<'a>) -> Result<Expr<'a>> {
        let mut name = self.function_name(database, name);
        self.expect("(")?;
        if matches!(name, "RANK" | "CSUM" | "MSUM" | "MAVG" | "MDIFF" | "MLINREG" | "QUANTILE") && !self.is(")") {
            return self.old_window(start, name);
        }
        let distinct = self.eat_any(&["DISTINCT", "UNIQUE", "ALL"]).is_some_and(|word| word != "ALL");
        let starred = name == "COUNT" && self.eat("*");
        let mut arguments = if starred || self.is(")") { &[] } else { self.list(Self::expr)? };
        let mut ignore_nulls = self.ignores_nulls();
        self.expect(")")?;
        ignore_nulls |= self.ignores_nulls();
        if self.eat_phrase("WITHIN GROUP") {
            return self.within_group(start, name, arguments);
        }
        if name == "NTILE" {
            self.approximate("NTILE", "as ROW_NUMBER");
            name = "ROW_NUMBER";
            arguments = &[];
        }
        let window = if self.is_phrase("OVER (") {
            self.advance();
            let window = self.parenthesized(|parser| parser.window(&mut name))?;
            Some(self.alloc(Window { ignore_nulls, ..window }))
        } else {
            None
        };
        Ok(self.node(start, ExprKind::Call(self.alloc(Call { name, arguments, distinct, window }))))
    }
}

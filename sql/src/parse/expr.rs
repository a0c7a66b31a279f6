//! Conditions and operators.

use spoolcast_algebra::{Arithmetic, Comparison};

use super::Parser;
use crate::ast::{
    Candidates, Case, Expr, ExprKind, ObjectName, OpaqueSyntax, Operator, Quantified, ResultType, SelectItem,
    TestOperator, TypeName,
};
use crate::error::{Result, Span};
use crate::text::lexer::TokenKind;

/// An operator between two values, and how tightly it binds.
enum Infix {
    Plain(Operator),
    Period(&'static str),
}

impl<'a> Parser<'a> {
    pub fn expr(&mut self) -> Result<Expr<'a>> {
        self.nested(|parser| parser.chain("OR", ExprKind::Or, |it| it.chain("AND", ExprKind::And, Self::negation)))
    }

    pub(super) fn boxed_expr(&mut self) -> Result<&'a Expr<'a>> {
        let expr = self.expr()?;
        Ok(self.alloc(expr))
    }

    /// The expression after a keyword, if the keyword comes next.
    pub(super) fn clause(&mut self, keyword: &str) -> Result<Option<&'a Expr<'a>>> {
        if self.eat(keyword) { self.boxed_expr().map(Some) } else { Ok(None) }
    }

    pub(super) fn node(&self, start: Span, kind: ExprKind<'a>) -> Expr<'a> {
        Expr { kind, span: self.since(start) }
    }

    pub(super) fn form(
        &self,
        start: Span,
        template: &'a str,
        operands: &[Expr<'a>],
        yields: ResultType<'a>,
    ) -> Expr<'a> {
        let operands = self.arena.alloc_slice_copy(operands);
        self.node(start, ExprKind::Opaque(self.alloc(OpaqueSyntax { template, operands, yields })))
    }

    #[inline]
    fn chain(
        &mut self,
        separator: &str,
        kind: fn(&'a [Expr<'a>]) -> ExprKind<'a>,
        operand: impl Fn(&mut Self) -> Result<Expr<'a>>,
    ) -> Result<Expr<'a>> {
        let first = operand(self)?;
        if !self.is(separator) {
            return Ok(first);
        }
        let mut operands = self.vec();
        operands.push(first);
        while self.eat(separator) {
            operands.push(operand(self)?);
        }
        Ok(self.node(first.span, kind(operands.into_bump_slice())))
    }

    fn negation(&mut self) -> Result<Expr<'a>> {
        let start = self.here();
        if self.eat("NOT") {
            let operand = self.nested(Self::negation)?;
            return Ok(self.node(start, ExprKind::Not(self.alloc(operand))));
        }
        let left = self.value()?;
        let whole = if matches!(self.word(), "," | ")") { left } else { self.predicate(left)? };
        self.record(|survey| survey.exprs.push(whole));
        Ok(whole)
    }

    fn predicate(&mut self, left: Expr<'a>) -> Result<Expr<'a>> {
        if let Some(comparison) = self.comparison() {
            return self.test(left, TestOperator::Compare(comparison));
        }
        let before = self.at;
        let is = self.eat("IS");
        let negated = self.eat("NOT");
        let word = self.advance().word;
        let predicate = match word {
            "NULL" if is => self.node(left.span, ExprKind::IsNull(self.alloc(left))),
            "UNTIL_CHANGED" if is => self.form(left.span, "{} IS UNTIL_CHANGED", &[left], ResultType::Truth),
            "UNTIL_CLOSED" if is => self.form(left.span, "{} IS UNTIL_CLOSED", &[left], ResultType::Truth),
            "IN" if self.is("(")
                && [2, 3].iter().any(|&at| self.ahead(at).word == "TO")
                && !self.at_wrapped_query() =>
            {
                self.parenthesized(|parser| parser.between(left, "TO"))?
            }
            "IN" => {
                let candidates = self.candidates()?;
                let test = TestOperator::Compare(Comparison::Eq);
                self.node(
                    left.span,
                    ExprKind::Quantified(self.alloc(Quantified { left, test, all: false, candidates })),
                )
            }
            "BETWEEN" => self.between(left, "AND")?,
            "LIKE" => return self.test(left, TestOperator::Like { negated, escape: None }),
            "OVERLAPS" | "CONTAINS" | "MEETS" | "PRECEDES" | "SUCCEEDS" | "EQUALS" | "IMMEDIATELY"
                if !matches!(self.word(), "," | "FROM" | ")" | ";" | "") =>
            {
                self.period_predicate(left, word)?
            }
            _ if is => {
                self.at -= usize::from(!word.is_empty());
                return Err(self.expected("NULL"));
            }
            _ => {
                self.at = before;
                return Ok(left);
            }
        };
        Ok(if negated { self.node(left.span, ExprKind::Not(self.alloc(predicate))) } else { predicate })
    }

    fn between(&mut self, value: Expr<'a>, separator: &str) -> Result<Expr<'a>> {
        let low = self.value()?;
        self.expect(separator)?;
        let high = self.value()?;
        Ok(self.node(value.span, ExprKind::Between(self.alloc([value, low, high]))))
    }

    fn period_predicate(&mut self, left: Expr<'a>, word: &str) -> Result<Expr<'a>> {
        let then = if word == "IMMEDIATELY" { self.expect_any(&["PRECEDES", "SUCCEEDS"])? } else { "" };
        let operator = format!("{word} {then}");
        let right = self.value()?;
        let mut operands = self.vec();
        let [first, second] = [left, right].map(|side| match side.kind {
            ExprKind::Row(ends @ [_, _]) => {
                operands.extend_from_slice(ends);
                "({}, {})"
            }
            _ => {
                operands.push(side);
                "{}"
            }
        });
        let template = self.keep(format!("{first} {} {second}", operator.trim_end()).into());
        Ok(self.form(left.span, template, &operands, ResultType::Truth))
    }

    fn comparison(&mut self) -> Option<Comparison> {
        let (comparison, length) = match (self.word(), self.ahead(1).word) {
            ("NOT", "=") | ("<", ">") => (Comparison::Ne, 2),
            ("<", "=") => (Comparison::Le, 2),
            (">", "=") => (Comparison::Ge, 2),
            ("=", _) => (Comparison::Eq, 1),
            ("<>" | "!=" | "^=" | "¬=", _) => (Comparison::Ne, 1),
            ("<", _) => (Comparison::Lt, 1),
            ("<=", _) => (Comparison::Le, 1),
            (">", _) => (Comparison::Gt, 1),
            (">=", _) => (Comparison::Ge, 1),
            (_, "," | "FROM" | ")" | ";" | "") => return None,
            ("EQ", _) => (Comparison::Eq, 1),
            ("NE", _) => (Comparison::Ne, 1),
            ("LT", _) => (Comparison::Lt, 1),
            ("LE", _) => (Comparison::Le, 1),
            ("GT", _) => (Comparison::Gt, 1),
            ("GE", _) => (Comparison::Ge, 1),
            _ => return None,
        };
        self.at += length;
        Some(comparison)
    }

    /// The right side of a comparison or LIKE.
    fn test(&mut self, left: Expr<'a>, test: TestOperator<'a>) -> Result<Expr<'a>> {
        let with_escape = |parser: &mut Self| match test {
            TestOperator::Like { negated, .. } if parser.eat("ESCAPE") => {
                parser.value().map(|escape| TestOperator::Like { negated, escape: Some(parser.alloc(escape)) })
            }
            _ => Ok(test),
        };
        let kind = if matches!(self.word(), "ANY" | "SOME" | "ALL") {
            let all = self.advance().word == "ALL";
            let candidates = self.candidates()?;
            let test = with_escape(self)?;
            ExprKind::Quantified(self.alloc(Quantified { left, test, all, candidates }))
        } else {
            let right = self.value()?;
            ExprKind::Compare(with_escape(self)?, self.alloc([left, right]))
        };
        Ok(self.node(left.span, kind))
    }

    /// What follows IN, ANY or ALL. Literals need no parentheses.
    fn candidates(&mut self) -> Result<Candidates<'a>> {
        let bare = !self.is("(");
        let operand = if bare { self.value()? } else { self.nested(Self::parentheses)? };
        Ok(match operand.kind {
            ExprKind::Subquery(query) => Candidates::Query(query),
            ExprKind::Row(values) => Candidates::List(values),
            _ => {
                let mut values = self.vec();
                values.push(operand);
                while bare && matches!(self.ahead(1).kind, TokenKind::Number | TokenKind::Text) && self.eat(",") {
                    values.push(self.value()?);
                }
                Candidates::List(values.into_bump_slice())
            }
        })
    }

    /// An expression without a comparison. Attribute phrases at its end, as in `d - 1 (FORMAT 'YYYYMMDD')`, apply to
    /// all of it.
    pub(super) fn value(&mut self) -> Result<Expr<'a>> {
        let depth = self.depth;
        let value = self.operators(0)?;
        let value = self.conversions(value)?;
        self.depth = depth;
        Ok(value)
    }

    fn conversions(&mut self, mut value: Expr<'a>) -> Result<Expr<'a>> {
        while let Some(attributes) = self.attribute_phrase() {
            self.deepen()?;
            value = self.node(value.span, ExprKind::Cast(self.alloc(value), self.alloc(attributes)));
            self.named.extend(attributes.named.map(|name| SelectItem::Value(value, Some(name))));
        }
        Ok(value)
    }

    fn infix(&self) -> Option<(u8, Infix)> {
        Some(match self.word() {
            "||" | "!!" | "¦¦" => (1, Infix::Plain(Operator::Concat)),
            "P_INTERSECT" => (1, Infix::Period("{} P_INTERSECT {}")),
            "P_NORMALIZE" => (1, Infix::Period("{} P_NORMALIZE {}")),
            "LDIFF" => (1, Infix::Period("{} LDIFF {}")),
            "RDIFF" => (1, Infix::Period("{} RDIFF {}")),
            "+" => (2, Infix::Plain(Operator::Arithmetic(Arithmetic::Add))),
            "-" => (2, Infix::Plain(Operator::Arithmetic(Arithmetic::Subtract))),
            "*" => (3, Infix::Plain(Operator::Arithmetic(Arithmetic::Multiply))),
            "/" => (3, Infix::Plain(Operator::Arithmetic(Arithmetic::Divide))),
            "MOD" | "%" => (3, Infix::Plain(Operator::Arithmetic(Arithmetic::Mod))),
            "**" => (4, Infix::Plain(Operator::Arithmetic(Arithmetic::Power))),
            _ => return None,
        })
    }

    fn operators(&mut self, above: u8) -> Result<Expr<'a>> {
        let mut left = self.signed()?;
        while let Some((power, infix)) = self.infix().filter(|(power, _)| *power > above) {
            self.advance();
            self.deepen()?;
            let depth = self.depth;
            let right = self.operators(power)?;
            self.depth = depth;
            left = match infix {
                Infix::Plain(operator) => self.node(left.span, ExprKind::Binary(operator, self.alloc([left, right]))),
                Infix::Period(template) => self.form(left.span, template, &[left, right], ResultType::LikeFirst),
            };
        }
        if above == 0
            && matches!(left.kind, ExprKind::Binary(Operator::Arithmetic(Arithmetic::Subtract), _))
            && self.at_interval_fields()
        {
            return self.difference(left);
        }
        Ok(left)
    }

    fn signed(&mut self) -> Result<Expr<'a>> {
        let start = self.here();
        if matches!(self.word(), "-" | "+") {
            let negative = self.advance().word == "-";
            let operand = self.nested(Self::signed)?;
            return Ok(if negative { self.node(start, ExprKind::Negate(self.alloc(operand))) } else { operand });
        }
        let primary = self.primary()?;
        if matches!(self.word(), "(" | "AT" | "." | ".." | "[") { self.suffixes(primary) } else { Ok(primary) }
    }

    fn suffixes(&mut self, mut value: Expr<'a>) -> Result<Expr<'a>> {
        loop {
            self.deepen()?;
            if self.eat_phrase("AT LOCAL") {
                value = self.form(value.span, "{} AT LOCAL", &[value], ResultType::LikeFirst);
            } else if self.eat_phrase("AT SOURCE TIME ZONE") || self.eat_phrase("AT SOURCE") {
                value = self.form(value.span, "{} AT SOURCE", &[value], ResultType::LikeFirst);
            } else if self.eat_phrase("AT TIME ZONE") || self.eat_bare_at() {
                let zone = self.nested(Self::signed)?;
                value = self.form(value.span, "{} AT TIME ZONE {}", &[value, zone], ResultType::LikeFirst);
            } else if self.is(".") && self.ahead(1).word != "*" {
                self.advance();
                let method = self.any_ident()?;
                value = self.method(value, method)?;
            } else if matches!(self.word(), "." | ".." | "[") {
                value = self.path_step(value)?;
            } else {
                break;
            }
        }
        // Attribute phrases in the middle of an expression can only mean this operand.
        let at = self.at;
        let named = self.named.len();
        let converted = self.conversions(value)?;
        if self.infix().is_some() {
            return Ok(converted);
        }
        self.at = at;
        self.named.truncate(named);
        Ok(value)
    }

    fn eat_bare_at(&mut self) -> bool {
        let zone = self.ahead(1);
        (matches!(zone.kind, TokenKind::Text | TokenKind::Number) || matches!(zone.word, "-" | "+" | "INTERVAL"))
            && self.eat("AT")
    }

    fn primary(&mut self) -> Result<Expr<'a>> {
        let token = self.peek();
        let kind = match token.kind {
            TokenKind::Number => {
                self.record(|survey| survey.numbers.push(token.span));
                ExprKind::Number(self.advance().word)
            }
            TokenKind::Text => self.text_literal()?,
            TokenKind::Word => return self.keyword_or_name(),
            TokenKind::QuotedName => return self.path(),
            _ if self.is("(") => return self.parentheses(),
            _ if self.is("{") => return self.nested(Self::odbc_escape),
            _ if self.eat("?") => {
                // Query tools name their prompts: `?region`.
                let named = self.peek().kind == TokenKind::Word && self.here().start == token.span.end;
                self.at += usize::from(named);
                ExprKind::Parameter(self.written(self.since(token.span)))
            }
            _ if self.eat(":") => {
                let name = self.any_ident()?;
                ExprKind::Parameter(self.keep(format!(":{}", name.text).into()))
            }
            _ => return Err(self.expected("an expression")),
        };
        Ok(self.node(token.span, kind))
    }

    fn parentheses(&mut self) -> Result<Expr<'a>> {
        let start = self.here();
        self.expect("(")?;
        let mut kind = if self.at_query() {
            let query = self.query()?;
            ExprKind::Subquery(self.alloc(query))
        } else {
            let first = self.expr()?;
            match first.kind {
                ExprKind::Subquery(query) if self.set_operator().is_some() => {
                    let query = self.query_from(*query)?;
                    ExprKind::Subquery(self.alloc(query))
                }
                _ if self.eat(",") => {
                    let mut values = self.vec();
                    values.push(first);
                    values.extend_from_slice(self.list(Self::expr)?);
                    ExprKind::Row(values.into_bump_slice())
                }
                _ if self.is("RETURNS") => self.returning(first)?.kind,
                kind => kind,
            }
        };
        self.expect(")")?;
        let inner = self.node(start, kind);
        if matches!(kind, ExprKind::Binary(Operator::Arithmetic(Arithmetic::Subtract), _)) && self.at_interval_fields()
        {
            kind = self.difference(inner)?.kind;
        }
        Ok(self.node(start, kind))
    }

    fn at_interval_fields(&self) -> bool {
        super::types::FIELDS.contains(&self.word())
    }

    /// `(a - b) DAY(4) TO SECOND`.
    fn difference(&mut self, difference: Expr<'a>) -> Result<Expr<'a>> {
        let ExprKind::Binary(_, operands) = difference.kind else { return Ok(difference) };
        let fields = self.interval_fields()?;
        let template = self.keep(format!("({{}} - {{}}) {}", fields.text).into());
        Ok(self.form(
            difference.span,
            template,
            operands,
            ResultType::Type(self.interval_type(fields, difference.span)),
        ))
    }

    pub(super) fn case(&mut self) -> Result<ExprKind<'a>> {
        let operand = if self.is("WHEN") { None } else { Some(self.expr()?) };
        let mut branches = self.vec();
        while branches.is_empty() || self.is("WHEN") {
            self.expect("WHEN")?;
            let condition = self.expr()?;
            self.expect("THEN")?;
            branches.push([condition, self.expr()?]);
        }
        let otherwise = self.clause("ELSE")?.copied();
        self.expect("END")?;
        Ok(ExprKind::Case(self.alloc(Case { operand, branches: branches.into_bump_slice(), otherwise })))
    }

    /// A column, a call, or a method of a column.
    pub(super) fn path(&mut self) -> Result<Expr<'a>> {
        let start = self.here();
        let mut last = self.any_ident()?;
        let mut table: Option<ObjectName<'a>> = None;
        while self.is(".") && self.ahead(1).word != "*" && table.is_none_or(|table| table.database.is_none()) {
            let column = self.node(start, ExprKind::Column(table.map(|table| self.alloc(table)), last));
            self.advance();
            let next = self.any_ident()?;
            if self.is("(") && !self.at_attribute_phrase() {
                let is_method = table.is_some() || super::function::is_method(next.text);
                return if is_method { self.method(column, next) } else { self.call(start, Some(last), next) };
            }
            table = Some(ObjectName { database: table.map(|table| table.name), name: last });
            last = next;
        }
        if table.is_none() && self.is("(") && !self.converts_column() {
            return self.call(start, None, last);
        }
        self.record(|survey| survey.qualifiers.extend(table));
        Ok(self.node(start, ExprKind::Column(table.map(|table| self.alloc(table)), last)))
    }

    /// Tells `sold (DATE)` from `LAST_DAY(DATE)`.
    fn converts_column(&mut self) -> bool {
        let could_be_argument = matches!(self.ahead(1).word, "DATE" | "TIME" | "NUMBER" | "CS" | "UC" | "JSON" | "XML");
        !(could_be_argument && crate::language::functions::is_known(self.tokens[self.at - 1].word))
            && self.at_attribute_phrase()
    }

    pub(super) fn simple_type(&self, name: &'a str, span: Span) -> TypeName<'a> {
        TypeName { name, text: name, span, ..TypeName::default() }
    }
}

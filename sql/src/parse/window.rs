//! Window specifications, and the older functions that stand for windows.

use spoolcast_algebra::Arithmetic::{Divide, Multiply, Subtract};

use super::{Parser, Token};
use crate::ast::{BinaryOperator, Call, Expr, ExprKind, OrderKey, Window};
use crate::error::{Result, Span};

impl<'a> Parser<'a> {
    pub(super) fn ignores_nulls(&mut self) -> bool {
        !self.eat_phrase("RESPECT NULLS") && self.eat_phrase("IGNORE NULLS")
    }

    /// WITH TIES can change the function.
    pub(super) fn window(&mut self, function: &mut &'a str) -> Result<Window<'a>> {
        let mut window = Window::default();
        if self.eat_phrase("PARTITION BY") {
            window.partition = self.list(Self::expr)?;
        }
        window.order = self.order_by()?;
        if self.eat("RESET") {
            self.expect("WHEN")?;
            window.reset = Some(self.boxed_expr()?);
        }
        let start = self.here();
        if self.eat_phrase("WITH TIES") {
            match self.expect_any(&["LOW", "HIGH", "AVG", "DENSE"])? {
                "LOW" => {}
                "DENSE" => *function = "DENSE_RANK",
                _ => self.approximate("RANK WITH TIES HIGH or AVG", "as a plain RANK"),
            }
        }
        if let Some(unit) = self.eat_any(&["ROWS", "RANGE"]) {
            let between = self.eat("BETWEEN");
            let first = self.frame_bound("PRECEDING")?;
            let last = if between {
                self.expect("AND")?;
                self.frame_bound("FOLLOWING")?
            } else {
                Some(0)
            };
            window.rows = Some([first, last]);
            if unit == "RANGE" {
                self.unsupported(start, "a RANGE frame, which Teradata lacks too,");
            }
        }
        Ok(window)
    }

    /// A row, counted from the current one. `None` is UNBOUNDED, which this end can be in one direction only.
    fn frame_bound(&mut self, unbounded_direction: &str) -> Result<Option<i64>> {
        if self.eat_phrase("CURRENT ROW") {
            return Ok(Some(0));
        }
        if self.eat("UNBOUNDED") {
            self.expect(unbounded_direction)?;
            return Ok(None);
        }
        let rows = i64::from(self.number::<u32>()?);
        let direction = self.expect_any(&["PRECEDING", "FOLLOWING"])?;
        Ok(Some(if direction == "PRECEDING" { -rows } else { rows }))
    }

    pub(super) fn order_by(&mut self) -> Result<&'a [OrderKey<'a>]> {
        if !self.eat("ORDER") {
            return Ok(&[]);
        }
        self.expect("BY")?;
        self.list(|parser| parser.order_key("ASC"))
    }

    fn order_key(&mut self, default_direction: &str) -> Result<OrderKey<'a>> {
        let value = self.expr()?;
        let direction = self.eat_any(&["ASC", "DESC", "ASCENDING", "DESCENDING"]);
        let descending = direction.unwrap_or(default_direction).starts_with("DESC");
        let nulls_first = if self.eat("NULLS") { Some(self.expect_any(&["FIRST", "LAST"])? == "FIRST") } else { None };
        Ok(OrderKey { value, descending, nulls_first })
    }

    /// RANK(x), QUANTILE(count, x), CSUM(x, y), and MSUM, MAVG, MDIFF and MLINREG(x, width, y), by their ANSI windows.
    pub(super) fn old_window(&mut self, start: Span, name: &'a str) -> Result<Expr<'a>> {
        let first_token = self.at;
        let mut argument = &[][..];
        if name != "RANK" {
            argument = std::slice::from_ref(self.boxed_expr()?);
            self.expect(",")?;
        }
        let mut width = 0;
        if name.starts_with('M') {
            width = i64::from(self.number::<u32>()?);
            self.expect(",")?;
        }
        // Only RANK sorts downwards unless told otherwise.
        let first_key_token = self.at;
        let order = self.list(|parser| parser.order_key(if name == "RANK" { "DESC" } else { "ASC" }))?;
        let has_direction =
            self.tokens[first_key_token..self.at].iter().any(|token| matches!(token.word, "ASC" | "DESC"));
        self.expect(")")?;
        // These two repeat their arguments, so nesting them would double the work at each level.
        let repeats = |pair: &[Token]| matches!((pair[0].word, pair[1].word), ("MDIFF" | "QUANTILE", "("));
        if self.unsupported.is_none() && self.tokens[first_token..self.at].windows(2).any(repeats) {
            self.unsupported(start, format_args!("MDIFF or QUANTILE inside {name}, which Teradata lacks too,"));
        }
        match name {
            "MAVG" => self.approximate("MAVG", "as a moving AVG, whose type it may not have"),
            "MLINREG" => self.approximate("MLINREG", "as a moving average of the same rows"),
            "QUANTILE" if has_direction => self.approximate("QUANTILE with ASC or DESC", "by a rank and a count"),
            _ => {}
        }
        Ok(self.as_ansi_window(start, name, argument, width, order))
    }

    /// `argument` has one value, except for RANK. `width` is that of a moving function.
    fn as_ansi_window(
        &self,
        start: Span,
        name: &'a str,
        argument: &'a [Expr<'a>],
        width: i64,
        order: &'a [OrderKey<'a>],
    ) -> Expr<'a> {
        let over = |name, arguments, order, rows| {
            let window = Some(self.alloc(Window { order, rows, grouped: true, ..Window::default() }));
            self.node(start, ExprKind::Call(self.alloc(Call { name, arguments, distinct: false, window })))
        };
        let apply = |left, operator, right| {
            self.node(start, ExprKind::Binary(BinaryOperator::Arithmetic(operator), self.alloc([left, right])))
        };
        match name {
            "RANK" => over(name, argument, order, None),
            "CSUM" => over("SUM", argument, order, Some([None, Some(0)])),
            "MSUM" => over("SUM", argument, order, Some([Some(1 - width), Some(0)])),
            "MAVG" => over("AVG", argument, order, Some([Some(1 - width), Some(0)])),
            "MLINREG" => over("AVG", argument, order, Some([Some(1 - width), Some(-1)])),
            "MDIFF" => apply(argument[0], Subtract, over("MIN", argument, order, Some([Some(-width); 2]))),
            _ => {
                // QUANTILE is (rank - 1) * quantiles / rows.
                let below = apply(over("RANK", &[], order, None), Subtract, self.node(start, ExprKind::Number("1")));
                apply(apply(below, Multiply, argument[0]), Divide, over("COUNT", &[], order, None))
            }
        }
    }
}

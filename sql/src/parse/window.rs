//! Window specifications, and the older functions that stand for windows.

use spoolcast_algebra::Arithmetic::{Divide, Multiply, Subtract};

use super::Parser;
use crate::ast::{Call, Expr, ExprKind, Operator, OrderKey, Window};
use crate::error::{Result, Span};

impl<'a> Parser<'a> {
    pub(super) fn nulls_treatment(&mut self) -> bool {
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
            let first = self.frame_bound()?;
            let last = if between { self.expect("AND").and_then(|()| self.frame_bound())? } else { Some(0) };
            window.rows = Some([first, last]);
            if unit == "RANGE" {
                self.refuse(start, "a RANGE frame, which Teradata lacks too,");
            }
        }
        Ok(window)
    }

    fn frame_bound(&mut self) -> Result<Option<i64>> {
        if self.eat_phrase("CURRENT ROW") {
            return Ok(Some(0));
        }
        let rows = if self.eat("UNBOUNDED") { None } else { Some(i64::from(self.number::<u32>()?)) };
        let preceding = self.expect_any(&["PRECEDING", "FOLLOWING"])? == "PRECEDING";
        Ok(rows.map(|rows| if preceding { -rows } else { rows }))
    }

    pub(super) fn order_by(&mut self) -> Result<&'a [OrderKey<'a>]> {
        if !self.eat("ORDER") {
            return Ok(&[]);
        }
        self.expect("BY")?;
        self.list(|parser| parser.order_key(false))
    }

    fn order_key(&mut self, descending: bool) -> Result<OrderKey<'a>> {
        let value = self.expr()?;
        let direction = self.eat_any(&["ASC", "DESC", "ASCENDING", "DESCENDING"]);
        let descending = direction.map_or(descending, |word| word.starts_with('D'));
        let nulls_first = if self.eat("NULLS") { Some(self.expect_any(&["FIRST", "LAST"])? == "FIRST") } else { None };
        Ok(OrderKey { value, descending, nulls_first })
    }

    /// RANK(x), QUANTILE(count, x), CSUM(x, y), and MSUM, MAVG, MDIFF and MLINREG(x, width, y), by their ANSI windows.
    pub(super) fn old_window(&mut self, start: Span, name: &'a str) -> Result<Expr<'a>> {
        let inside = self.at;
        let mut first = &[][..];
        if name != "RANK" {
            first = std::slice::from_ref(self.boxed_expr()?);
            self.expect(",")?;
        }
        let mut width = 0;
        if name.starts_with('M') {
            width = i64::from(self.number::<u32>()?);
            self.expect(",")?;
        }
        // Only RANK sorts downwards unless told otherwise.
        let keys = self.at;
        let order = self.list(|parser| parser.order_key(name == "RANK"))?;
        let has_direction = self.tokens[keys..self.at].iter().any(|token| matches!(token.word, "ASC" | "DESC"));
        self.expect(")")?;
        // These two repeat their arguments, so nesting them would double the work at each level.
        let repeats = |pair: &[super::Token]| matches!((pair[0].word, pair[1].word), ("MDIFF" | "QUANTILE", "("));
        if self.unsupported.is_none() && self.tokens[inside..self.at].windows(2).any(repeats) {
            self.refuse(start, format_args!("MDIFF or QUANTILE inside {name}, which Teradata lacks too,"));
        }
        match name {
            "MAVG" => self.approximate("MAVG", "as a moving AVG, whose type it may not have"),
            "MLINREG" => self.approximate("MLINREG", "as a moving average of the same rows"),
            "QUANTILE" if has_direction => self.approximate("QUANTILE with ASC or DESC", "by a rank and a count"),
            _ => {}
        }
        let over = |name, arguments, order, rows| {
            let window = Some(self.alloc(Window { order, rows, grouped: true, ..Window::default() }));
            self.node(start, ExprKind::Call(self.alloc(Call { name, arguments, distinct: false, window })))
        };
        let apply = |left, operator, right| {
            self.node(start, ExprKind::Binary(Operator::Arithmetic(operator), self.alloc([left, right])))
        };
        Ok(match name {
            "RANK" => over(name, first, order, None),
            "CSUM" => over("SUM", first, order, Some([None, Some(0)])),
            "MSUM" | "MAVG" => over(&name[1..], first, order, Some([Some(1 - width), Some(0)])),
            "MLINREG" => over("AVG", first, order, Some([Some(1 - width), Some(-1)])),
            "MDIFF" => apply(first[0], Subtract, over("MIN", first, order, Some([Some(-width); 2]))),
            _ => {
                let below = apply(over("RANK", &[], order, None), Subtract, self.node(start, ExprKind::Number("1")));
                apply(apply(below, Multiply, first[0]), Divide, over("COUNT", &[], order, None))
            }
        })
    }
}

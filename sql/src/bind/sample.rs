//! SAMPLE, the size of TOP, and EXPAND ON.

use std::sync::Arc;

use itertools::Itertools;
use spoolcast_algebra::{DataType, Decimal, Id, Purity, Rel, Sample, Size, Value};

use super::Binder;
use crate::ast::{Expr, ExprKind, Ident, Select, Strata, Top};
use crate::error::{Error, Result, Span};

/// The rows that EXPAND ON makes of each (assumed).
const EXPANDED_ROWS: i64 = 10;
/// The digits to which a stratum's share of all rows is worked out.
const SHARE_SCALE: u8 = 6;
/// A size with more digits after its point leaves no room in a decimal to work with.
const FINEST_SCALE: u8 = 30;

impl<'a> Binder<'a> {
    pub(super) fn sample(&mut self, input: Id, select: &Select<'a>) -> Result<Id> {
        if select.sample.is_empty() {
            return Ok(input);
        }
        let mut sizes: Vec<Size> = select.sample.iter().map(|size| self.rows_or_share(size)).try_collect()?;
        if let Some(Strata { any_stratum: Expr { kind: ExprKind::Or(conditions), .. }, has_else }) = select.strata {
            self.approximate("a stratified SAMPLE", "as one sample of strata that are equally large");
            let strata = Decimal::from(conditions.len() as i64 + i64::from(has_else));
            for size in &mut sizes {
                if let Size::Fraction(share) = size {
                    *share = share.checked_div(strata, SHARE_SCALE).map_or(*share, Decimal::trimmed);
                }
            }
        }
        let sample = Sample {
            sizes,
            with_replacement: select.with_replacement,
            randomized: select.randomized,
            id: self.scope().sample_id,
        };
        Ok(self.tree.add(Rel::Sample { sample: Arc::new(sample), input }))
    }

    pub(super) fn top_size(&mut self, top: Top<'a>) -> Result<Size> {
        if top.percent {
            let percent = self.size_value(top.count)?;
            return share(Decimal { scale: percent.scale + 2, ..percent }, top.count.span);
        }
        match self.rows_or_share(top.count)? {
            Size::Fraction(_) => Err(top.count.span.mismatch("TOP takes a whole number, unless PERCENT follows")),
            rows => Ok(rows),
        }
    }

    fn rows_or_share(&mut self, expr: &Expr<'a>) -> Result<Size> {
        let size = self.size_value(expr)?;
        match size.split() {
            (rows, 0) => u64::try_from(rows).map(Size::Rows).map_err(|_| not_a_size(expr.span)),
            _ => share(size, expr.span),
        }
    }

    fn size_value(&mut self, expr: &Expr<'a>) -> Result<Decimal> {
        let scalar = self.constant(expr)?;
        let Ok(value) = self.symbols.eval_constant(scalar, None) else {
            return Err(expr.span.unsupported("a TOP or SAMPLE size that is not known before it runs"));
        };
        match value.exact() {
            Some(size) if size.units >= 0 && size.scale <= FINEST_SCALE && !matches!(value, Value::Date(_)) => Ok(size),
            _ => Err(not_a_size(expr.span)),
        }
    }

    pub(super) fn declare_expansion(&mut self, period: &Expr<'a>, alias: Ident<'a>) -> Result<()> {
        let whole = self.value(period)?;
        let ty = self.ty(whole);
        if !matches!(ty, DataType::Period(_) | DataType::Unknown) {
            return Err(period.span.mismatch(format!("EXPAND ON takes a PERIOD, but this is {ty:#}")));
        }
        self.approximate(
            "EXPAND ON",
            &format!("as a SAMPLE step that makes {EXPANDED_ROWS} rows of each, an assumed number"),
        );
        self.scope_mut().expansion = Some((alias, self.opaque("EXPAND({})", &[whole], ty, Purity::Pure)));
        Ok(())
    }

    /// A sample with replacement is the one operator that multiplies rows where they lie.
    pub(super) fn expand(&mut self, input: Id) -> Id {
        if self.scope().expansion.is_none() {
            return input;
        }
        let sample = Sample {
            sizes: vec![Size::Fraction(EXPANDED_ROWS.into())],
            with_replacement: true,
            randomized: false,
            id: None,
        };
        self.tree.add(Rel::Sample { sample: Arc::new(sample), input })
    }
}

fn share(share: Decimal, span: Span) -> Result<Size> {
    if share.to_f64() > 1.0 { Err(not_a_size(span)) } else { Ok(Size::Fraction(share)) }
}

fn not_a_size(span: Span) -> Error {
    span.mismatch("expected a count of rows, or a share of at most all of them")
}

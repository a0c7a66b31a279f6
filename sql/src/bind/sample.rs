//! SAMPLE, the size of TOP, and EXPAND ON.

use std::sync::Arc;

use itertools::Itertools;
use spoolcast_algebra::{DataType, Decimal, Id, Purity, Rel, Sample, Size, Value};

use super::Binder;
use crate::ast::{Expr, ExprKind, Select};
use crate::error::Result;

impl<'a> Binder<'a> {
    pub(super) fn sample(&mut self, input: Id, select: &Select<'a>) -> Result<Id> {
        if select.sample.is_empty() {
            return Ok(input);
        }
        let mut sizes: Vec<Size> = select.sample.iter().map(|size| self.size(size, false)).try_collect()?;
        if let Some((Expr { kind: ExprKind::Or(conditions), .. }, takes_all)) = select.strata {
            self.approximate(("a stratified SAMPLE", "as one sample of strata that are equally large"));
            let strata = Decimal::from(conditions.len() as i64 + i64::from(takes_all));
            for size in &mut sizes {
                if let Size::Fraction(share) = size {
                    *share = share.checked_div(strata, 6).map_or(*share, Decimal::trimmed);
                }
            }
        }
        let sample = Sample {
            sizes,
            with_replacement: select.with_replacement,
            randomized: select.randomized,
            id: self.current().sample_id,
        };
        Ok(self.tree.add(Rel::Sample { sample: Arc::new(sample), input }))
    }

    pub(super) fn size(&mut self, expr: &Expr<'a>, percent: bool) -> Result<Size> {
        let scalar = self.constant(expr)?;
        let value = self.symbols.eval_constant(scalar, None);
        let value =
            value.map_err(|_| expr.span.unsupported("a TOP or SAMPLE size that is not known before it runs"))?;
        let size = value.exact().filter(|size| size.units >= 0 && size.scale <= 30 && !matches!(value, Value::Date(_)));
        let size = size.and_then(|size| match size.split() {
            _ if percent => Some(Size::Fraction(Decimal { scale: size.scale + 2, ..size })),
            (rows, 0) => u64::try_from(rows).ok().map(Size::Rows),
            _ => Some(Size::Fraction(size)),
        });
        size.filter(|size| !matches!(size, Size::Fraction(share) if share.to_f64() > 1.0))
            .ok_or_else(|| expr.span.mismatch("expected a count of rows, or a share of at most all of them"))
    }

    pub(super) fn declare_expansion(&mut self, period: &Expr<'a>, alias: crate::ast::Ident<'a>) -> Result<()> {
        let whole = self.value(period)?;
        let ty = self.ty(whole);
        if !matches!(ty, DataType::Period(_) | DataType::Unknown) {
            return Err(period.span.mismatch(format!("EXPAND ON takes a PERIOD, but this is {ty:#}")));
        }
        self.approximate(("EXPAND ON", "as a SAMPLE step that makes 10 rows of each, an assumed number"));
        self.scope().expansion = Some((alias, self.opaque("EXPAND({})", &[whole], ty, Purity::Pure)));
        Ok(())
    }

    /// A sample with replacement is the one operator that multiplies rows where they lie.
    pub(super) fn expand(&mut self, input: Id) -> Id {
        if self.current().expansion.is_none() {
            return input;
        }
        let sample =
            Sample { sizes: vec![Size::Fraction(10.into())], with_replacement: true, randomized: false, id: None };
        self.tree.add(Rel::Sample { sample: Arc::new(sample), input })
    }
}

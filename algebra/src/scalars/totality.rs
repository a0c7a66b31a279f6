//! Whether evaluating a scalar on other rows can do harm.

use recursive::recursive;

use crate::ids::ScalarId;
use crate::scalars::functions::Function;
use crate::scalars::scalar::{Arithmetic, Op, Purity, Scalar};
use crate::scalars::symbols::Symbols;
use crate::values::value::Value;

impl Symbols {
    /// Whether a scalar has a value for any row. One that may not must stay inside the CASE or COALESCE that
    /// shields it.
    #[recursive]
    pub fn cannot_fail(&self, scalar: ScalarId) -> bool {
        self.is_total(scalar) && self[scalar].args.iter().all(|&arg| self.cannot_fail(arg))
    }

    /// Whether a copy of a scalar may be evaluated on rows that the original never meets, or on an equal column. It
    /// must not fail on them, draw a number, or make text by a FORMAT. A constant fails wherever it stands.
    #[recursive]
    pub fn is_safe_to_copy(&self, scalar: ScalarId) -> bool {
        let Scalar { args, columns, purity, .. } = &self[scalar];
        if *purity != Purity::Pure {
            return false;
        }
        columns.is_empty() || (self.is_total(scalar) && args.iter().all(|&arg| self.is_safe_to_copy(arg)))
    }

    /// Whether a scalar can fail only as a SUM can, by a number that is too large. One that divides by a column or reads
    /// text as a number must not be evaluated on rows that the statement drops first.
    #[recursive]
    pub fn can_only_overflow(&self, scalar: ScalarId) -> bool {
        let Scalar { args, columns, .. } = &self[scalar];
        columns.is_empty()
            || (self.top_can_only_overflow(scalar) && args.iter().all(|&arg| self.can_only_overflow(arg)))
    }

    /// The same for the operator at its top.
    pub fn top_can_only_overflow(&self, scalar: ScalarId) -> bool {
        let Scalar { op, args, ty, .. } = &self[scalar];
        match op {
            // A day after 9999-12-31, or a month after 31 January, is no rare overflow.
            Op::Arithmetic(Arithmetic::Add | Arithmetic::Subtract | Arithmetic::Multiply) | Op::Negate => {
                ty.is_numeric()
            }
            Op::Function(Function::Abs | Function::Ceiling | Function::Floor | Function::Round) => true,
            Op::Cast { .. } if ty.is_numeric() && self[args[0]].ty.is_numeric() => true,
            Op::Arithmetic(Arithmetic::Divide | Arithmetic::Mod) => self.is_never_zero(args[1]),
            _ => self.is_total(scalar),
        }
    }

    fn is_never_zero(&self, scalar: ScalarId) -> bool {
        let number = |scalar| self.value(scalar).and_then(Value::position);
        match (&self[scalar].op, &self[scalar].args[..]) {
            (Op::NullIf, &[_, excluded]) => number(excluded) == Some(0.0),
            _ => number(scalar).is_some_and(|number| number != 0.0),
        }
    }

    /// Whether the operator at the top of a scalar has a value for any arguments.
    pub fn is_total(&self, scalar: ScalarId) -> bool {
        use Function::{CharLength, LeftTrim, Lower, RightTrim, Sign, Substring, TranslateCheck, Trim, Upper};
        let Scalar { op, args, ty, .. } = &self[scalar];
        let is_at_least =
            |least: f64, arg: ScalarId| self.value(arg).and_then(Value::position).is_some_and(|value| value >= least);
        match op {
            Op::Cast { .. } | Op::Translate { with_error: false, .. } => self[args[0]].ty.fits(*ty),
            Op::Function(Substring) => args.get(2).is_none_or(|&length| is_at_least(0.0, length)),
            Op::Function(function) => {
                matches!(function, CharLength | LeftTrim | Lower | RightTrim | Sign | TranslateCheck | Trim | Upper)
            }
            Op::Arithmetic(Arithmetic::Divide | Arithmetic::Mod) => is_at_least(1.0, args[1]),
            Op::Arithmetic(_) | Op::Negate | Op::Opaque { .. } => false,
            _ => true,
        }
    }
}

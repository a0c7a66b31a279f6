//! Whether a summary's columns do harm in the fused groups that it had none of.
//!
//! There a COUNT is 0 and a SUM is NULL, which COALESCE may turn into 0. A test for the group's presence drops the row,
//! but Teradata may first try the conditions beside that test, and divide by the 0.

use recursive::recursive;
use spoolcast_algebra::{Arithmetic, ColumnId, ColumnSet, Op, Rel, Row, ScalarId, Symbols, Value};

use crate::context::Context;

/// A column, by what it is where its group does not exist.
#[derive(Clone, Copy)]
pub enum Absent {
    /// Or any other value.
    Zero(ColumnId),
    Null(ColumnId),
}

impl Absent {
    /// Whether one of `own`, or some condition of the statement, could fail on it. That need not be a condition of the
    /// block being rewritten: a filter above it ends up beside the test too.
    pub fn is_harmful(self, cx: &Context, own: impl Iterator<Item = ScalarId>) -> bool {
        own.chain(cx.tree.0.iter().filter_map(Rel::condition)).any(|scalar| self.could_fail(&cx.symbols, scalar))
    }

    #[recursive]
    fn could_fail(self, symbols: &Symbols, scalar: ScalarId) -> bool {
        let (Self::Zero(column) | Self::Null(column)) = self;
        let node = &symbols[scalar];
        if !node.columns.contains(column) {
            return false;
        }
        let fails_itself = match node.op {
            // A zero overflows nothing.
            _ if symbols.top_can_only_overflow(scalar) => false,
            Op::Arithmetic(Arithmetic::Divide | Arithmetic::Mod) => {
                symbols[node.args[1]].columns.contains(column) && self.could_make_zero(symbols, node.args[1])
            }
            _ => !self.makes_null(symbols, scalar),
        };
        fails_itself || node.args.iter().any(|&arg| self.could_fail(symbols, arg))
    }

    fn makes_null(self, symbols: &Symbols, scalar: ScalarId) -> bool {
        matches!(self, Self::Null(column) if symbols.is_null_when(scalar, &ColumnSet::of(column)))
    }

    fn could_make_zero(self, symbols: &Symbols, divisor: ScalarId) -> bool {
        if matches!(self, Self::Null(_)) && symbols[divisor].columns.len() == 1 {
            let of_null = Row { column: &|_| Value::Null, today: None };
            return !symbols.eval(divisor, of_null).is_ok_and(|value| value.position() != Some(0.0));
        }
        !self.makes_null(symbols, divisor)
    }
}

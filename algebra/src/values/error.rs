//! Why a value cannot be computed.

use crate::values::types::DataType;

/// Why a scalar has no value.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum EvalError {
    /// A value that its new type cannot hold, or a text that does not spell one.
    #[error("{value} cannot be converted to {to}")]
    Conversion {
        /// As a literal.
        value: String,
        /// The type asked for.
        to: DataType,
    },
    /// By `/` or MOD.
    #[error("division by zero")]
    DivisionByZero,
    /// The SQL of an expression that Teradata too would fail on.
    #[error("{0} overflows or has no result for its arguments")]
    OutOfRange(String),
    /// The SQL of an expression that we plan but do not evaluate.
    #[error("{0} cannot be evaluated")]
    Unsupported(String),
}

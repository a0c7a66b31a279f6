//! Why a search fails.

/// Why a query has no plan space.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum SearchError {
    #[error(
        "a correlated subquery could not be turned into a join: it samples, takes a TOP percentage, or is \
         correlated to rows that can differ between evaluations"
    )]
    /// A subquery still reads the columns of the query around it.
    Correlated,
    /// A fault of the rule with this name, never of the statement.
    #[error("rule `{0}` lost a needed column or read one that is not there")]
    BrokenRule(&'static str),
    /// A user's rule with this name does not stop.
    #[error("rule `{0}` rewrites its own results without end; give it a guard that they fail")]
    Endless(&'static str),
    /// A fault of the egg rewrite with this name.
    #[error("rule `{0}` equated terms with different columns or types, or built one that makes no sense")]
    Mismatch(&'static str),
}

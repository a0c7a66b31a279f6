//! Why there is no plan.

/// Why there is no plan.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum PlanError {
    /// The rules could not turn a correlated subquery into joins.
    #[error("a subquery reads columns of the query around it in a way that cannot be planned as joins")]
    Correlated,
    /// A force names these aliases, which no class has.
    #[error("the plan space has no join of exactly {}", .0.join(", "))]
    NoSuchJoin(Vec<String>),
    /// The forces contradict each other, or ask for what no operator can do.
    #[error("no plan does all that was forced")]
    Infeasible,
    /// A plan is to be priced where it could not run, for this reason.
    #[error("the plan cannot be priced there: {0}")]
    Unfit(String),
}

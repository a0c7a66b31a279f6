//! The extension point for estimates from outside.

use spoolcast_algebra::ScalarId;

use super::relations::Relation;

/// Overrules the built-in estimates. Each method leaves them alone unless it is overridden.
///
/// - [`rows`](Self::rows) is asked once for each class of a plan space, inputs first, before any plan is searched for.
///   All the plans of a class share its figure, and the classes above start from it.
/// - Only the rows are replaced: the distinct values and NULLs of their columns stay as estimated.
/// - A figure that is negative or NaN is ignored. One below 1 is shown and costed as one row.
/// - Statements may be planned on several threads at once, so an answer should depend on the question alone.
///
/// [`Cardinalities`](super::cardinalities::Cardinalities) is a ready-made estimator for figures that are known.
///
/// ```
/// use std::sync::Arc;
///
/// use spoolcast_algebra::{Id, Symbols, Tree};
/// use spoolcast_model::{Estimator, Prepared, Relation, rows_of};
/// use spoolcast_rules::{RuleSet, Search, Selection};
///
/// /// Takes every join of two tables to be ten times as large as it seems.
/// struct Pessimist;
///
/// impl Estimator for Pessimist {
///     fn rows(&self, relation: &Relation, estimate: f64) -> Option<f64> {
///         let member = &relation.space.rels.members(relation.class)[0];
///         let joins_two_tables = relation.is_join && relation.aliases.len() == 2 && member.inputs().len() == 2;
///         joins_two_tables.then_some(10.0 * estimate)
///     }
/// }
///
/// let catalog = spoolcast_sql::catalog("CREATE TABLE visit (id INTEGER, previous INTEGER) PRIMARY INDEX (id);")?;
/// let query = spoolcast_sql::query(&catalog, "SELECT a.id FROM visit a JOIN visit b ON a.previous = b.id")?;
/// let rules = RuleSet::new(Selection::Teradata);
/// let sizes = |symbols: &Symbols, tree: &Tree, id: Id| rows_of(&catalog, symbols, tree, id);
/// let space = Arc::new(Search::new(&catalog, &rules, &sizes).run(query)?.space);
///
/// let built_in = Prepared::new(Arc::clone(&space), &catalog);
/// let overruled = Prepared::with_estimator(Arc::clone(&space), &catalog, Arc::new(Pessimist));
/// assert_eq!(overruled.rows(space.root), 10.0 * built_in.rows(space.root));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub trait Estimator: Send + Sync {
    /// The rows of a relation, given the built-in `estimate`, which starts from this estimator's rows for the inputs.
    fn rows(&self, _relation: &Relation, _estimate: f64) -> Option<f64> {
        None
    }

    /// The fullest AMP's rows over the mean when a relation is redistributed on `keys`. It prices plans, but does not
    /// choose among them.
    fn skew(&self, _relation: &Relation, _keys: &[ScalarId]) -> Option<f64> {
        None
    }

    /// Whether the rows that it gives have high confidence, instead of that of the estimate which they replace.
    fn is_sure(&self, _relation: &Relation) -> bool {
        true
    }
}

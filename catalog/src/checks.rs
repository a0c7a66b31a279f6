//! CHECK constraints, as conditions that plans may rely on.

use std::sync::Arc;

use spoolcast_algebra::{Ranges, ScalarId, SourceId, Symbols};

use crate::known::{KnownValues, narrowed};

/// The CHECK constraints of a table that are known to hold.
///
/// A row passes a CHECK unless it makes it FALSE. So a constraint bounds the values of what it tests, but NULL is always
/// taken to pass.
#[derive(Clone, Debug, Default)]
pub struct Checks {
    /// Their conjunction, over symbols whose only source is the table.
    pub condition: Option<Arc<(Symbols, ScalarId)>>,
    /// How many of the table's first constraints are left out, since ALTER TABLE may have dropped or changed them.
    pub in_doubt: usize,
}

/// They follow from the constraints' texts, which are compared in their place.
impl PartialEq for Checks {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl Checks {
    /// The values other than NULL that the column at a position may have, if they are bounded.
    pub fn allowed_values(&self, position: usize) -> Option<Ranges> {
        let (symbols, condition) = self.condition.as_deref()?;
        let column = symbols.table_column(SourceId(0), position)?;
        symbols.ranges_of(symbols.read(column), *condition)
    }

    /// Each column and expression that the constraints bound, as what a query's `terms` want of it and what it may be.
    /// Only those parts of the constraints count that are `usable`.
    pub fn wanted_and_allowed<'a>(
        &'a self,
        query: &'a Symbols,
        source: SourceId,
        terms: &'a [ScalarId],
        usable: impl Fn(&Symbols, ScalarId) -> bool,
    ) -> impl Iterator<Item = (Ranges, Ranges)> {
        self.condition.as_deref().into_iter().flat_map(move |(own, condition)| {
            let known = KnownValues { own, query, source, terms };
            let mut parts = own.conjuncts(*condition);
            parts.retain(|part| usable(own, *part));
            let tested = parts.clone().into_iter().filter_map(|term| Some(own.ranges(term)?.0));
            let expressions = tested.filter(|&subject| own.column(subject).is_none());
            let subjects = own[*condition].columns.iter().map(|column| own.read(column)).chain(expressions);
            let allowed = move |subject| parts.iter().filter_map(|&part| own.ranges_of(subject, part)).reduce(narrowed);
            subjects.filter_map(move |subject| Some((known.of(subject)?, allowed(subject)?)))
        })
    }
}

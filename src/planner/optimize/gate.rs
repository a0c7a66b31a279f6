//! What SQL must pass before it is offered in place of a user's statement.

use itertools::Itertools;
use spoolcast_algebra::{Action, Name, Op, Purity, Query};
use spoolcast_catalog::Catalog;

use crate::input::{Error, ErrorKind, Result};

/// The SQL that each column and operator of a statement, with its views, may take in a rewrite. A union of eight
/// branches that each name and qualify it stays well within this.
const MOST_BYTES_FOR_A_SCALAR: usize = 500;

/// `sql` as a query, if Teradata would take it and its caller would see nothing new. `original` is the statement that
/// it replaces, bound on `catalog`.
pub(crate) fn admit(catalog: &Catalog, original: &Query, sql: &str) -> Result<Query> {
    let declined = |why: &str| Error::new(ErrorKind::Unsupported, why);
    if !is_of_modest_size(original, sql.len()) {
        return Err(declined("it would be far longer than the statement"));
    }
    let reading = spoolcast_sql::read_strictly(catalog, sql)?;
    let query = reading.queries.into_iter().exactly_one().map_err(|_| declined("it would not be one statement"))?;
    if std::mem::discriminant(&query.action) != std::mem::discriminant(&original.action)
        || query.target() != original.target()
    {
        return Err(declined("it would be another kind of statement"));
    }
    if !has_same_columns(catalog, original, &query) {
        return Err(declined("its result would have other names, types or formats"));
    }
    if let (Action::Insert { table, .. }, Some(after)) = (&query.action, &reading.catalog)
        && after.table(*table).columns != catalog.table(*table).columns
    {
        return Err(declined("the table that it creates would have other columns"));
    }
    if random_calls(&query) > random_calls(original) {
        return Err(declined("it would draw a random number more often"));
    }
    Ok(query)
}

/// An expression without an alias has no name that a caller could use, so it may become a column that has one.
fn has_same_columns(catalog: &Catalog, original: &Query, new: &Query) -> bool {
    let old_columns = spoolcast_sql::result_columns(original, catalog);
    let mut new_columns = spoolcast_sql::result_columns(new, catalog);
    for (new, _) in new_columns.iter_mut().zip(&old_columns).filter(|(_, old)| old.name.as_str().is_empty()) {
        new.name = Name::default();
    }
    new_columns == old_columns
}

/// Refuses `new` if a quick search finds rows on which it does not give what `original` gives. `setup` runs before it,
/// and `catalog` has the tables of all. If the two could not be run at all, the result is a caveat that says why.
#[cfg(feature = "replay")]
pub(crate) fn withstand_refuter(
    catalog: &Catalog,
    original: &Query,
    setup: &[Query],
    new: &Query,
) -> Result<Option<String>> {
    let pair = spoolcast_replay::verify::Pair { catalog, old: original, new, setup };
    let (found, tried) = pair.refute_quickly();
    let Some(found) = found else {
        let obstacle = tried.obstacle.filter(|_| tried.with_rows == 0);
        return Ok(obstacle.map(|obstacle| format!("the rewrite could not be tried on rows: {obstacle}")));
    };
    let rows = if found.tables.is_empty() { "empty tables".into() } else { found.inserts().join(" ") };
    let why = format!(
        "it is withheld, as it gives another result on some rows. Unless a rule of your own is at fault, that is a bug \
         in spoolcast: please report it with these rows: {rows}"
    );
    Err(Error::new(ErrorKind::Unsupported, why))
}

/// Without SQLite there is nothing to run the two on.
#[cfg(not(feature = "replay"))]
pub(crate) fn withstand_refuter(_: &Catalog, _: &Query, _: &[Query], _: &Query) -> Result<Option<String>> {
    Ok(None)
}

/// Whether there is a short proof that two statements give the same values, to the blanks at the ends of texts.
#[cfg(feature = "replay")]
pub(super) fn is_proved_equal(catalog: &Catalog, old: &Query, new: &Query, fuel: usize) -> bool {
    spoolcast_replay::verify::Pair::new(catalog, old, new).is_proved_strictly(fuel)
}

/// The prover is part of replay.
#[cfg(not(feature = "replay"))]
pub(super) fn is_proved_equal(_: &Catalog, _: &Query, _: &Query, _: usize) -> bool {
    false
}

/// Whether SQL of so many bytes is near the size of the statement that it comes from.
pub(crate) fn is_of_modest_size(original: &Query, bytes: usize) -> bool {
    bytes <= MOST_BYTES_FOR_A_SCALAR * original.symbols.scalar_count()
}

/// Each call in the text is a scalar of its own.
fn random_calls(query: &Query) -> usize {
    query.symbols.scalars().filter(|scalar| matches!(scalar.op, Op::Opaque { purity: Purity::Volatile, .. })).count()
}

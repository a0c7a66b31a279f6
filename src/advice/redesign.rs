//! Changes to a table as fixes: what must hold before one is offered.

use itertools::Itertools;
use spoolcast_catalog::Lifetime;
use spoolcast_sql::Decline;

use super::case::TuningCase;
use super::finding::{Fix, FixKind};
use crate::whatif::{Change, Migration, Spread, TOLERATED_SKEW, TableChange, catalog_to_migrate, with_prerequisites};

/// The change with all that Teradata needs before it takes that.
pub(super) fn completed(case: &TuningCase, change: &Change) -> Vec<Change> {
    with_prerequisites(case.catalog, change.clone())
}

/// Changes to one table as a fix, or why there is none.
pub(super) fn fix(case: &TuningCase, kind: FixKind, changes: Vec<Change>) -> Result<Fix, Decline> {
    let mut is_permanent = false;
    let mut catalog = case.catalog;
    for change in &changes {
        let Change::Table { table, change } = change else { continue };
        let id = case.catalog.find_table(&table.as_str().into()).map_err(|error| Decline::Unsafe(error.to_string()))?;
        let table = case.catalog.table(id);
        catalog = catalog_to_migrate(table, case.catalog, case.context.last_catalog);
        is_permanent = table.lifetime != Lifetime::Volatile && kind == FixKind::Ddl;
        if let TableChange::PrimaryIndex { columns, .. } = change {
            let positions = columns.iter().filter_map(|name| table.position(name)).collect_vec();
            check_spread(Spread::of(case.catalog, id, &positions))?;
        }
    }
    let after = Change::apply_all(&changes, catalog).map_err(|it| Decline::Unsafe(it.message))?;
    let migration = Migration::between(catalog, &after, &changes)?;
    let Migration { ddl, steps, risks } = migration;
    let summary = if kind == FixKind::Ddl { changes.iter().join("; ") } else { "collect statistics".into() };
    Ok(Fix { kind, permanent: is_permanent, changes, migration: steps, risks, ..Fix::rewrite(summary, ddl) })
}

fn check_spread(spread: Option<Spread>) -> Result<(), Decline> {
    match spread {
        None => Err(Decline::Unsafe("no statistic shows how evenly it would spread the rows".to_owned())),
        Some(Spread { skew, .. }) if skew > TOLERATED_SKEW => {
            Err(Decline::Unsafe(format!("it would give one AMP {skew:.1} times its share of the rows")))
        }
        Some(_) => Ok(()),
    }
}

/// The sentence for a change that would pay.
pub(super) fn not_offered(change: &Change, decline: &Decline) -> String {
    format!("Not offered: {change}. It is predicted to help, but {decline}.")
}

//! Whether the text that a run has for a table can be taken for that of the real one, from which a rebuild is made.

use spoolcast_algebra::TableId;
use spoolcast_catalog::{Catalog, Lifetime, Table, TableText};
use spoolcast_sql::Verb;

use super::Statement;

/// The CREATE TABLE that is made up from the dictionary's views is a sketch, and must never pass for the table's own.
pub(crate) fn disown(catalog: &mut Catalog, statement: &str) {
    if let Some(id) = created_by(catalog, statement) {
        catalog.alter_table(id, Table { text: TableText::default(), ..Table::clone(catalog.table(id)) });
    }
}

/// A table that is created again without a DROP has two definitions, as in the folders of two systems.
pub(crate) fn doubt_if_rivalled(after: &mut Catalog, statement: &Statement) {
    let Some(id) = created_by(after, statement.text()) else { return };
    let later = after.table(id);
    let Ok(earlier) = statement.catalog.find_table(&later.name) else { return };
    let earlier = statement.catalog.table(earlier);
    if earlier.name != later.name || earlier.lifetime == Lifetime::Volatile {
        return;
    }
    let has_other_text = !earlier.text.statements.is_empty() && earlier != later;
    if earlier.text.doubt.is_some() || has_other_text {
        let place = statement.file_and_line();
        doubt(after, id, format!("has several definitions, the last at {place}; give only that of the real table"));
    }
}

/// The real table may have the index or the constraint that a faulty statement was to add, and may lack a CHECK that it
/// was to drop.
pub(crate) fn doubt_if_altered(catalog: &mut Catalog, faulty: &Statement) {
    if let Some(id) = spoolcast_sql::altered_table(catalog, faulty.text()) {
        let place = faulty.file_and_line();
        doubt(catalog, id, format!("is altered at {place} in a way that could not be read; give its SHOW TABLE alone"));
        let mut table = Table::clone(catalog.table(id));
        table.doubt_checks();
        catalog.alter_table(id, table);
    }
}

fn created_by(catalog: &Catalog, statement: &str) -> Option<TableId> {
    let (Verb::CreateTable, name) = spoolcast_sql::subject(statement)? else { return None };
    catalog.find_table(&name).ok()
}

fn doubt(catalog: &mut Catalog, id: TableId, why: String) {
    let mut table = Table::clone(catalog.table(id));
    table.text.doubt = Some(why);
    catalog.alter_table(id, table);
}

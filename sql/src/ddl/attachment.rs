//! Triggers, error tables and faulty alterations. No plan depends on them, but they stand in the way of rebuilding
//! their table, so its name is picked from their words.

use bumpalo::Bump;
use itertools::Itertools;
use spoolcast_algebra::{ObjectName, TableId};
use spoolcast_catalog::{Attachment, Catalog, Table};

use crate::limits;
use crate::parse::{self, Parser};
use crate::text::lexer::spellings;
use crate::text::words::{as_strs, first_words};

/// A trigger names its table within this many tokens: its own keywords, and at most all columns with their commas.
const HEAD_TOKENS: usize = 2 * limits::COLUMNS + 16;

/// Records what a statement that creates or drops a trigger or error table does. Any other is passed over.
pub fn attach(catalog: &mut Catalog, statement: &str) {
    let Some((verb, kind)) = spellings(statement).map(str::to_ascii_uppercase).next_tuple() else { return };
    let table_after = |word: &str| catalog.find_table(&name_after(statement, word)?).ok();
    let trigger = || name_after(statement, "TRIGGER").map(|name| Attachment::Trigger(name.name));
    match (verb.as_str(), kind.as_str()) {
        ("CREATE" | "REPLACE", "TRIGGER") => {
            if let Some((id, trigger)) = table_after("ON").zip(trigger()) {
                add(catalog, id, trigger);
            }
        }
        ("DROP", "TRIGGER") => {
            let Some(trigger) = trigger() else { return };
            // The statement does not name the table, and triggers in two databases may share a name.
            let owners = catalog.tables().filter(|(_, table)| table.attachments.contains(&trigger));
            if let Ok(id) = owners.map(|(id, _)| id).exactly_one().map_err(drop) {
                remove(catalog, id, &trigger);
            }
        }
        ("CREATE", "ERROR") => {
            if let Some(id) = table_after("FOR") {
                add(catalog, id, Attachment::ErrorTable);
            }
        }
        ("DROP", "ERROR") => {
            if let Some(id) = table_after("FOR") {
                remove(catalog, id, &Attachment::ErrorTable);
            }
        }
        _ => {}
    }
}

/// The table of an ALTER TABLE, CREATE INDEX or DROP INDEX, even of one that cannot be parsed.
pub fn altered_table(catalog: &Catalog, statement: &str) -> Option<TableId> {
    let words = first_words(statement, 3);
    let name = match as_strs(&words)[..] {
        ["ALTER", "TABLE", _] => name_after(statement, "TABLE"),
        ["CREATE" | "DROP", "INDEX", _] | ["CREATE", "UNIQUE", "INDEX"] => name_after(statement, "ON"),
        _ => None,
    };
    catalog.find_table(&name?).ok()
}

/// The name that follows the first `word` of a statement.
fn name_after(statement: &str, word: &str) -> Option<ObjectName> {
    let mut rest = spellings(statement).take(HEAD_TOKENS).skip_while(|token| !token.eq_ignore_ascii_case(word));
    rest.next()?;
    object_name(&rest.take(3).collect_vec())
}

/// The name with which some tokens start.
fn object_name(tokens: &[&str]) -> Option<ObjectName> {
    let text = match tokens {
        [_, ".", _] => tokens.concat(),
        _ => tokens.first()?.to_string(),
    };
    let arena = Bump::new();
    parse::whole(&arena, &text, Parser::object_name).ok().map(|name| name.owned())
}

fn add(catalog: &mut Catalog, id: TableId, attachment: Attachment) {
    let mut table = Table::clone(catalog.table(id));
    if !table.attachments.contains(&attachment) {
        table.attachments.push(attachment);
        catalog.alter_table(id, table);
    }
}

fn remove(catalog: &mut Catalog, id: TableId, attachment: &Attachment) {
    let mut table = Table::clone(catalog.table(id));
    table.attachments.retain(|own| own != attachment);
    catalog.alter_table(id, table);
}

//! Views of several databases that an export has under one bare name.
//!
//! Teradata keeps the text of a view or macro as it was typed, often without its database. So an export may define
//! `orders` twice and mean two views, where a script that does so means to replace one.

use rustc_hash::FxHashMap;
use spoolcast_algebra::Name;
use spoolcast_catalog::{Catalog, Object};
use spoolcast_sql::mentions;

use super::Statement;

#[derive(Clone, Default)]
pub(crate) struct RivalViews {
    /// Where each bare name has been defined since the last query.
    unused: FxHashMap<Name, String>,
    /// Whether the current file has a SELECT, as no export does.
    pub is_in_script: bool,
}

impl RivalViews {
    /// A query runs, and may use any definition so far.
    pub fn forget(&mut self) {
        self.unused.clear();
    }

    /// Notes a statement that has stored a view or macro in `after`. Returns a warning if it has a rival.
    pub fn define(&mut self, statement: &Statement, after: &mut Catalog) -> Option<String> {
        let name = after.qualified(spoolcast_sql::subject(statement.text())?.1);
        if name.database.is_some() {
            return None;
        }
        let before = &statement.catalog;
        let text = statement.text();
        let place = statement.file_and_line();
        let earlier_place = self.unused.insert(name.name.clone(), place.clone());
        let (Some(Object::View(earlier) | Object::Macro(earlier)), Some(earlier_place)) =
            (before.stored(&name), earlier_place)
        else {
            after.settle(&name.name);
            return None;
        };
        let reads_the_same = || mentions(before, &earlier.text) == mentions(before, text);
        if is_same_definition(&earlier.text, text) || (self.is_in_script && reads_the_same()) {
            return None;
        }
        after.contest(name.name.clone());
        Some(format!(
            "{place}: `{name}` is also defined at {earlier_place}, and neither names its database; the later one is \
             used, and only where a statement names none either"
        ))
    }
}

/// Apart from CREATE or REPLACE, spacing and the semicolon.
fn is_same_definition(a: &str, b: &str) -> bool {
    let [a, b] = [a, b].map(|text| text.trim_end_matches(';').split_whitespace().skip(1));
    a.eq(b)
}

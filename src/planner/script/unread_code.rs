//! Whether code that was not planned may depend on what a fix or a design would change.

use std::collections::HashSet;
use std::sync::OnceLock;

use spoolcast_catalog::Table;

use super::{Statement, Unread, UnreadKind};

/// The statements of a run that were not planned, to be searched for the names that they use.
pub(crate) struct UnreadCode<'a> {
    all: &'a [Statement],
    /// Each with its words in capitals, those of dynamic SQL too. Most runs never ask.
    unread: OnceLock<Vec<(&'a Statement, HashSet<String>)>>,
}

impl<'a> UnreadCode<'a> {
    pub fn of(all: &'a [Statement]) -> Self {
        Self { all, unread: OnceLock::new() }
    }

    /// The first that has all of some names or keywords.
    pub fn naming(&self, names: &[&str]) -> Option<&'a Statement> {
        let wanted: HashSet<String> = names.iter().flat_map(|name| words(name)).collect();
        self.unread().iter().find(|(_, words)| wanted.is_subset(words)).map(|(statement, _)| *statement)
    }

    /// The first that may hold a MERGE or an upsert of a table. Those run only on the primary index and the
    /// partitioning that they were written for.
    pub fn merging_into(&self, table: &Table) -> Option<&'a Statement> {
        let name = table.name.name.as_str();
        ["MERGE", "UPDATE ELSE INSERT", "UPD ELSE INS"].iter().find_map(|verb| self.naming(&[name, verb]))
    }

    pub fn places(&self) -> impl Iterator<Item = String> {
        self.unread().iter().map(|(statement, _)| statement.file_and_line())
    }

    /// The first that runs code which is not among the inputs.
    pub fn calling(&self) -> Option<&'a Statement> {
        let command = self.unread().iter().map(|(statement, _)| *statement).find(|it| it.text().starts_with('.'));
        command.or_else(|| self.naming(&["CALL"]))
    }

    fn unread(&self) -> &[(&'a Statement, HashSet<String>)] {
        self.unread.get_or_init(|| {
            let Some(last) = self.all.last() else { return Vec::new() };
            let unread = Unread::of_statements(self.all, last.after()).into_iter();
            let unplanned = unread.filter(|(_, why)| why.kind != UnreadKind::Approximation);
            unplanned.map(|(statement, _)| (statement, words(statement.text()).collect())).collect()
        })
    }
}

fn words(text: &str) -> impl Iterator<Item = String> {
    let words = text.split(|letter: char| !letter.is_alphanumeric() && letter != '_');
    words.filter(|word| !word.is_empty()).map(str::to_uppercase)
}

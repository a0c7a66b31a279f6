//! The definitions that one statement depends on.

use std::collections::BTreeSet;

use spoolcast_catalog::Catalog;

use crate::planner::{Statement, is_costed};

/// Whether a statement is a SELECT or DML, or was meant to be.
pub(super) fn is_query(statement: &Statement) -> bool {
    match statement.early() {
        None => true,
        Some(Ok(reading)) => reading.catalog.is_none() && reading.queries.iter().any(is_costed),
        Some(Err(_)) => {
            let first_word = statement.text().split_whitespace().next().unwrap_or_default().to_uppercase();
            !["CREATE", "CT", "REPLACE", "ALTER", "DROP", "RENAME", "COLLECT", "DATABASE"].contains(&&*first_word)
        }
    }
}

/// The names and keywords of a text, in lower case.
pub(super) type Words = BTreeSet<String>;

pub(super) fn words_of(text: &str) -> Words {
    let words = text.split(|character: char| !character.is_alphanumeric() && !"_$#".contains(character));
    words.filter(|word| !word.is_empty()).map(str::to_lowercase).collect()
}

/// The statements of a script that change its catalog.
#[derive(Clone, Debug, Default)]
pub(super) struct Definitions(Vec<Definition>);

#[derive(Clone, Debug)]
pub(super) struct Definition {
    /// Its place among all statements of its script.
    number: usize,
    pub text: String,
    words: Words,
    /// The name of the table, view or macro that it is about, if it is about one.
    subject: Option<Words>,
}

impl Definitions {
    pub fn among(statements: &[Statement]) -> Self {
        let defines = |statement: &&Statement| matches!(statement.early(), Some(Ok(reading)) if reading.catalog.is_some() && !reading.is_explained);
        let definition = |statement: &Statement| Definition {
            number: statement.number,
            text: statement.text().to_owned(),
            words: words_of(statement.text()),
            subject: spoolcast_sql::subject(statement.text()).map(|(_, name)| words_of(name.name.as_str())),
        };
        Self(statements.iter().filter(defines).map(definition).collect())
    }

    /// Those among the first statements of their script.
    pub fn first(&self, statements: usize) -> &[Definition] {
        &self.0[..self.0.partition_point(|definition| definition.number < statements)]
    }

    pub fn all(&self) -> &[Definition] {
        &self.0
    }
}

/// The definitions that some SQL may depend on, in their order, and all the words in it and in them. It goes by
/// words alone, and so errs towards too many.
pub(super) fn needed_by<'a>(sql: &str, all: &[&'a Definition], catalog: &Catalog) -> (Vec<&'a Definition>, Words) {
    let tables: Words = catalog.tables().map(|(_, table)| table.name.name.as_str().to_lowercase()).collect();
    let mut words = words_of(sql);
    let mut is_needed = vec![false; all.len()];
    loop {
        let bears = |definition: &Definition| match &definition.subject {
            Some(subject) => subject.is_subset(&words),
            // A join index bears on its tables, and a statement such as DATABASE on all.
            None => {
                let mut named = definition.words.intersection(&tables).peekable();
                named.peek().is_none() || named.any(|table| words.contains(table))
            }
        };
        let found: Vec<usize> = (0..all.len()).filter(|&at| !is_needed[at] && bears(all[at])).collect();
        if found.is_empty() {
            return (all.iter().zip(is_needed).filter(|&(_, is_needed)| is_needed).map(|(&it, _)| it).collect(), words);
        }
        for at in found {
            is_needed[at] = true;
            words.extend(all[at].words.iter().cloned());
        }
    }
}

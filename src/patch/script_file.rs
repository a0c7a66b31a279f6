//! One file of a run, with the edits that are chosen for its statements.

use std::path::Path;

use itertools::Itertools;
use spoolcast_sql::PreparedScript;

use super::offers::Offer;
use super::stored_file::{Replacements, StoredFile};
use super::{FixStatus, PatchAction, PatchedFix};
use crate::input::{Inputs, Source};
use crate::planner::Statement;

const SEVERAL_STATEMENTS: &str = "several statements may stand in place of this one: it is in no transaction or \
                                  multi-statement request, and nothing tests its ERRORCODE or ACTIVITYCOUNT";

/// A statement with its offers. A file that is given twice has two of these for each.
pub(super) type Offered<'a> = (&'a Statement, &'a [Offer]);

/// The bytes that a file has, and those that it is to have.
pub(super) struct ChangedFile {
    pub stored: StoredFile,
    pub new_bytes: Vec<u8>,
}

struct ScriptFile<'a> {
    stored: StoredFile,
    script: PreparedScript<'a>,
    action: PatchAction,
    replacements: Replacements,
    /// What the prepared text should then be, up to the end of the last statement that was changed.
    expected: String,
    /// Where that statement ends in the prepared text as it is.
    changed_up_to: usize,
}

/// Chooses an edit for each of the statements of one file. `fixes` gets what became of the offers.
pub(super) fn change_file(
    inputs: &Inputs,
    path: &Path,
    statements: &[Offered],
    action: PatchAction,
    fixes: &mut Vec<PatchedFix>,
) -> Result<Option<ChangedFile>, String> {
    let (first, _) = statements[0];
    let mut namesakes = inputs.sources.iter().filter(|source| source.name == first.file());
    let text = &namesakes.next().ok_or("it is not among the inputs")?.text;
    let prepared = first.file_text();
    if namesakes.any(|source| source.text != *text) || statements.iter().any(|(other, _)| other.file_text() != prepared)
    {
        return Err("two inputs of that name differ".into());
    }
    let mut file = ScriptFile {
        stored: StoredFile::read(path, text)?,
        script: PreparedScript::new(text, prepared, |name| inputs.variable(name)),
        action,
        replacements: Vec::new(),
        expected: String::new(),
        changed_up_to: 0,
    };
    let in_order = statements.iter().sorted_by_key(|(statement, _)| statement.bytes().start);
    for (_, readings) in &in_order.chunk_by(|(statement, _)| statement.bytes().start) {
        file.choose(&readings.copied().collect_vec(), fixes);
    }
    if file.replacements.is_empty() {
        return Ok(None);
    }

    let new_bytes = file.stored.with(text, &file.replacements);
    let read_back = inputs.prepare(Source::new(first.file(), encoding_rs::UTF_8.decode(&new_bytes).0));
    let expected = file.expected + &prepared[file.changed_up_to..];
    // A variable may spell a database in another case than the rewrite does.
    if !read_back.text.eq_ignore_ascii_case(&expected) {
        return Err("the edited file would not be read as the new SQL".into());
    }
    Ok(Some(ChangedFile { stored: file.stored, new_bytes }))
}

impl ScriptFile<'_> {
    /// Takes the best offer for a statement that can be taken, and tells of those above it.
    fn choose(&mut self, readings: &[Offered], fixes: &mut Vec<PatchedFix>) {
        let Some(&(statement, offers)) = readings.iter().find(|(_, offers)| !offers.is_empty()) else { return };
        for offer in offers {
            let mut fix = PatchedFix::of(statement, offer);
            let is_agreed = readings.iter().all(|(_, offers)| offers.iter().any(|other| other.sql == offer.sql));
            let taken = if is_agreed {
                self.take(statement, offer, &mut fix.conditions)
            } else {
                Err("the file is given twice, and this fix is for only one of its runs".into())
            };
            let Err(reason) = taken else {
                fixes.push(PatchedFix { status: FixStatus::InDiff, ..fix });
                return;
            };
            fix.leave(&reason);
            fixes.push(fix);
        }
    }

    fn take(&mut self, statement: &Statement, offer: &Offer, conditions: &mut Vec<String>) -> Result<(), String> {
        if let Some(obstacle) = offer.obstacle {
            return Err(obstacle.into());
        }
        let sql = in_style_of(statement, &offer.sql);
        let edit = self.script.edit(statement.bytes(), &sql).map_err(|why| why.to_string())?;
        self.stored.allow(&edit.replacements)?;
        conditions
            .extend(edit.fixed_variables.iter().map(|variable| format!("{variable} keeps the value that it has now")));
        if spoolcast_sql::statements(&sql).count() > 1 {
            conditions.push(SEVERAL_STATEMENTS.into());
        }
        if self.action == PatchAction::Write && !conditions.is_empty() {
            return Err("it has a condition".into());
        }
        self.replacements.extend(edit.replacements);
        self.expected.extend([&statement.file_text()[self.changed_up_to..statement.bytes().start], &sql]);
        self.changed_up_to = statement.bytes().end;
        Ok(())
    }
}

/// New SQL with the line ends of a statement's file, and without a last semicolon if the statement has none.
fn in_style_of(statement: &Statement, sql: &str) -> String {
    let sql = if statement.text().ends_with(';') { sql } else { sql.strip_suffix(';').unwrap_or(sql) };
    let file = statement.file_text();
    let start = statement.bytes().start;
    let nearest_end = file[start..].find('\n').map(|at| start + at).or_else(|| file.rfind('\n'));
    if nearest_end.is_some_and(|end| file[..end].ends_with('\r')) {
        return spoolcast_sql::with_line_ends(sql, "\r\n");
    }
    sql.to_owned()
}

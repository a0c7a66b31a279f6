//! Plans and their SQL in exports of DBQL, which cuts a long text into numbered rows.

use std::collections::{BTreeMap, HashMap};

use spoolcast_import::Fault;
use spoolcast_import::tabular::{Cell, Header, Reader, Row};
use spoolcast_sql::hide_passwords;

use super::Request;
use crate::input::log::{is_cut_query_text, query_id};
use crate::input::source::Source;

/// The titles of each text that is cut into rows, and of the numbers of those.
const EXPLAIN: [&str; 2] = ["ExplainText", "ExpRowNo"];
const XML: [&str; 2] = ["XMLTextInfo", "XMLRowNo"];
const SQL: [&str; 2] = ["SqlTextInfo", "SqlRowNo"];

fn is_wanted(header: &Header) -> bool {
    let has_text = [EXPLAIN[0], XML[0], SQL[0], "QueryText"].iter().any(|title| header.has(title));
    has_text && header.has("QueryID") && !header.is_report()
}

pub(super) fn is_export(text: &str) -> bool {
    !matches!(Reader::new(text.as_bytes(), is_wanted).seek(), Ok(None))
}

/// What any number of exports say of each QueryID. One export may be a join of several views.
#[derive(Default)]
pub(super) struct LoggedRequests {
    in_order: Vec<Texts>,
    index_by_id: HashMap<Option<String>, usize>,
}

/// The rows of a text, by their numbers.
type Parts = BTreeMap<u64, String>;

#[derive(Default)]
struct Texts {
    id: Option<String>,
    /// That of its plan.
    file: String,
    explain: Parts,
    xml: Parts,
    sql: Parts,
    query_text: Option<String>,
    database: Option<String>,
}

pub(super) struct LoggedRequest {
    pub id: Option<String>,
    pub file: String,
    /// As XML if the log has that, which says more.
    pub plan: String,
    pub sql: Option<Request>,
}

impl LoggedRequests {
    /// Returns whether the file is such an export.
    pub fn read(&mut self, source: &Source) -> Result<bool, Fault> {
        let mut reader = Reader::new(source.text.as_bytes(), is_wanted);
        let mut is_export = false;
        while let Some(header) = reader.seek()? {
            is_export = true;
            while let Some(row) = reader.next_row()? {
                let texts = self.texts_of(id(row.cell(header.find("QueryID")))?);
                add_part(&mut texts.explain, &header, &row, EXPLAIN)?;
                add_part(&mut texts.xml, &header, &row, XML)?;
                add_part(&mut texts.sql, &header, &row, SQL)?;
                let cell = |title| row.cell(header.find(title));
                texts.query_text = cell("QueryText").verbatim().map(str::to_owned).or(texts.query_text.take());
                texts.database = cell("DefaultDatabase").text().map(str::to_owned).or(texts.database.take());
                if header.has(EXPLAIN[0]) || header.has(XML[0]) {
                    texts.file.clone_from(&source.name);
                }
            }
        }
        Ok(is_export)
    }

    fn texts_of(&mut self, id: Option<String>) -> &mut Texts {
        let index = *self.index_by_id.entry(id.clone()).or_insert(self.in_order.len());
        if index == self.in_order.len() {
            self.in_order.push(Texts { id, ..Texts::default() });
        }
        &mut self.in_order[index]
    }

    pub fn with_plans(self) -> impl Iterator<Item = LoggedRequest> {
        self.in_order.into_iter().filter_map(|texts| {
            let plan = whole(texts.xml).or(whole(texts.explain))?;
            let is_cut_off = texts.sql.is_empty() && texts.query_text.as_deref().is_some_and(is_cut_query_text);
            let sql = whole(texts.sql).or(texts.query_text).map(|sql| Request {
                sql: hide_passwords(&sql).into_owned(),
                is_cut_off,
                database: texts.database,
                ..Request::default()
            });
            Some(LoggedRequest { id: texts.id, file: texts.file, plan, sql })
        })
    }
}

/// An export may have labels of its own in place of Teradata's numbers.
fn id(cell: Cell) -> Result<Option<String>, Fault> {
    let is_label = cell.text().is_some_and(|text| !text.starts_with(|first: char| first.is_ascii_digit()));
    Ok(if is_label { cell.text().map(str::to_owned) } else { query_id(cell)?.map(|id| id.to_string()) })
}

/// A join of two views repeats each row, and so does a second export of the same days.
fn add_part(parts: &mut Parts, header: &Header, row: &Row, [text, number]: [&str; 2]) -> Result<(), Fault> {
    let Some(text) = row.cell(header.find(text)).verbatim() else { return Ok(()) };
    let number = match row.cell(header.find(number)).count()? {
        Some(number) => number as u64,
        None if parts.values().any(|part| part == text) => return Ok(()),
        None => parts.len() as u64,
    };
    parts.insert(number, text.to_owned());
    Ok(())
}

fn whole(parts: Parts) -> Option<String> {
    if parts.is_empty() { None } else { Some(parts.into_values().collect()) }
}

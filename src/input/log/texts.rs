//! Texts that DBQL splits over numbered rows, and the QueryID that joins them to their request.

use std::io::BufRead;

use itertools::Itertools;
use rustc_hash::FxHashMap;
use spoolcast_import::Fault;
use spoolcast_import::tabular::{Cell, Header, Reader};
use spoolcast_sql::hide_passwords;

/// The texts of DBQLSqlTbl or DBQLExplainTbl, by QueryID.
#[derive(Debug, Default)]
pub struct Texts(FxHashMap<u64, Vec<(u32, Box<str>)>>);

impl Texts {
    /// The whole text, without passwords. One may lie across two rows.
    pub fn get(&self, id: Option<u64>) -> Option<String> {
        let text: String = self.0.get(&id?)?.iter().sorted().dedup().map(|(_, part)| &**part).collect();
        Some(hide_passwords(&text).into_owned())
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Adds the rows of a table, given the titles of its columns of row numbers and of texts.
    pub(super) fn read<R: BufRead>(
        &mut self,
        reader: &mut Reader<R>,
        header: &Header,
        number_title: &str,
        text_title: &str,
    ) -> Result<(), Fault> {
        let id_column = header.require("QueryID")?;
        let number_column = header.find(number_title);
        let text_column = header.require(text_title)?;
        while let Some(row) = reader.next_row()? {
            let parts = self.0.entry(required_query_id(row.cell(id_column))?).or_default();
            let number = row.cell(number_column).count()?.map_or(parts.len() as u32, |number| number as u32);
            // Nearly every text has one part, and a log has millions.
            parts.reserve_exact(1);
            parts.push((number, row.cell(text_column).verbatim().unwrap_or_default().into()));
        }
        Ok(())
    }
}

/// A QueryID has 18 digits, which a float would round.
pub(in crate::input) fn query_id(cell: Cell) -> Result<Option<u64>, Fault> {
    let Some(numeral) = cell.whole_numeral()? else { return Ok(None) };
    let whole = numeral.split_once('.').filter(|(_, fraction)| fraction.bytes().all(|digit| digit == b'0'));
    let id = whole.map_or(&*numeral, |(whole, _)| whole).parse();
    id.map(Some)
        .map_err(|_| cell.unfit("has lost digits, as in a spreadsheet; export QueryID as text, or leave it out"))
}

pub(super) fn required_query_id(cell: Cell) -> Result<u64, Fault> {
    query_id(cell)?.ok_or_else(|| cell.fault("the cell is empty"))
}

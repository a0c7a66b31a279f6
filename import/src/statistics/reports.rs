//! The reports that are about one table, and do not name it.

use std::io::BufRead;

use spoolcast_catalog::{Statistic, Statistics};

use super::insert;
use crate::fault::Fault;
use crate::names;
use crate::tabular::{Header, Reader};

/// HELP STATISTICS. Its dates have two-digit years in an order that depends on the session, so they are not read.
pub(crate) fn help_statistics<R: BufRead>(reader: &mut Reader<R>, header: &Header) -> Result<Statistics, Fault> {
    let unique_values = header.require("Unique Values")?;
    let column_names = header.require("Column Names")?;
    // From release 14.10 this column has the names whole and quoted.
    let sql_names = header.find("Column SQL Name").or_else(|| header.find("Column SQL Names"));
    reader.learn_notation([unique_values]);
    let mut statistics = Statistics::default();
    while let Some(row) = reader.next_row()? {
        let distinct = row.cell(unique_values).count()?;
        match row.cell(column_names).required_text()? {
            "*" | "\"*\"" => statistics.rows = distinct,
            columns => {
                let subject = names::subject(row.cell(sql_names).text().unwrap_or(columns));
                insert(&mut statistics, Statistic { distinct, ..Statistic::new(subject) }, row.cell(column_names))?;
            }
        }
    }
    Ok(statistics)
}

/// The answer to `SELECT COUNT(*)`.
pub(crate) fn row_count<R: BufRead>(reader: &mut Reader<R>) -> Result<Statistics, Fault> {
    let mut statistics = Statistics::default();
    while let Some(row) = reader.next_row()? {
        statistics.rows = row.cell(0).count()?;
    }
    Ok(statistics)
}

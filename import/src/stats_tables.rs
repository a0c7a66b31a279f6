//! Statistics that come as tables: DBC.StatsV, HELP STATISTICS, DBC.TableSizeV and row counts.

use std::collections::BTreeMap;
use std::io::BufRead;

use rustc_hash::FxHashSet;
use spoolcast_algebra::{ObjectName, Value};

use crate::amps;
use crate::fault::Fault;
use crate::names::{TableNames, required, subject};
use crate::tabular::{Cell, Header, Reader};
use spoolcast_catalog::{Statistic, Statistics};

pub(super) type ByTable = BTreeMap<ObjectName, Statistics>;

pub(super) fn stats_view<R: BufRead>(
    reader: &mut Reader<R>,
    header: &Header,
    warnings: &mut Vec<Fault>,
) -> Result<ByTable, Fault> {
    let names = TableNames::of(header)?;
    let counts = ["RowCount", "UniqueValueCount", "NullCount", "HighModeFreq"].map(|title| header.find(title));
    let values = ["MinValue", "MaxValue", "ModeValue"].map(|title| header.find(title));
    let (columns, collected_at) = (header.find("ColumnName"), header.find("LastCollectTimeStamp"));
    header.require("RowCount")?;
    if counts[1..].iter().any(Option::is_some) {
        header.require("ColumnName")?;
    }
    reader.learn_notation(counts.into_iter().chain(values).chain([collected_at]).flatten());
    reader.learn_notation(counts.into_iter().flatten());
    let mut found = ByTable::new();
    while let Some(row) = reader.next_row()? {
        let name = names.read(row)?;
        let [rows, distinct, nulls, mode_frequency] = counts.map(|column| row.cell(column).count());
        let (rows, distinct, nulls, mode_frequency) = (rows?, distinct?, nulls?, mode_frequency?);
        let statistics = found.entry(name.clone()).or_default();
        let Some(subject) = row.cell(columns).text().filter(|&text| text != "*").map(subject) else {
            if statistics.rows.is_some_and(|earlier| rows.is_some_and(|rows| rows != earlier)) {
                warnings.push(Fault::on_line(
                    row.line(),
                    format!("{name} has a second row count, which replaces the first"),
                ));
            }
            statistics.rows = rows.or(statistics.rows);
            continue;
        };
        for (column, count) in counts[1..].iter().zip([distinct, nulls, mode_frequency]) {
            if count.zip(rows).is_some_and(|(count, rows)| count > rows.max(1.0)) {
                warnings.push(row.cell(*column).unfit("is more than RowCount"));
            }
        }
        let [min, max, mode] = values.map(|column| bound(row.cell(column)));
        let forgive =
            |fault: Fault| warnings.push(Fault { message: format!("{}; it is not used", fault.message), ..fault });
        let collected_at = row.cell(collected_at).timestamp().map_err(forgive).ok().flatten();
        let statistic = Statistic {
            rows,
            distinct,
            nulls,
            mode_frequency,
            min,
            max,
            mode,
            collected_at,
            ..Statistic::new(subject)
        };
        if statistics.about(&statistic.subject).is_some_and(|earlier| *earlier != statistic) {
            warnings.push(row.cell(columns).unfit("has a second statistic, which replaces the first"));
        }
        insert(statistics, statistic, row.cell(columns))?;
    }
    Ok(found)
}

/// Adding a statistic looks at all of the table's others, so their number is bounded, at twice Teradata's columns.
fn insert(statistics: &mut Statistics, statistic: Statistic, cell: Cell) -> Result<(), Fault> {
    statistics.insert(statistic);
    if statistics.collected.len() > 4096 {
        Err(cell.fault("the table is past the limit of 4,096 statistics"))
    } else {
        Ok(())
    }
}

/// A minimum, maximum or mode. Its table may not be defined yet, so it is put in the notation that the catalog converts.
fn bound(cell: Cell) -> Option<Value> {
    let (text, verbatim) = (cell.text()?, cell.verbatim()?);
    Some(match (cell.numeral().or_else(|_| cell.whole_numeral()), cell.timestamp()) {
        (Ok(Some(numeral)), _) => {
            Value::text(if text.contains(['.', ',', ' ', '\u{a0}']) { &numeral } else { verbatim })
        }
        (_, Ok(Some(moment))) if text.contains(':') => Value::Timestamp(moment),
        (_, Ok(Some(moment))) => Value::Date(moment.date()),
        _ => Value::text(verbatim),
    })
}

/// HELP STATISTICS. Its dates have two-digit years in an order that depends on the session, so they are not read.
pub(super) fn help_statistics<R: BufRead>(reader: &mut Reader<R>, header: &Header) -> Result<Statistics, Fault> {
    let (distinct, columns) = (header.require("Unique Values")?, header.require("Column Names")?);
    // From release 14.10 this column has the names whole and quoted.
    let sql_names = header.find("Column SQL Name").or_else(|| header.find("Column SQL Names"));
    reader.learn_notation([distinct]);
    let mut statistics = Statistics::default();
    while let Some(row) = reader.next_row()? {
        let distinct = row.cell(distinct).count()?;
        match required(row, columns)? {
            "*" | "\"*\"" => statistics.rows = distinct,
            names => {
                let subject = subject(row.cell(sql_names).text().unwrap_or(names));
                insert(&mut statistics, Statistic { distinct, ..Statistic::new(subject) }, row.cell(columns))?;
            }
        }
    }
    Ok(statistics)
}

/// One table's rows of DBC.TableSizeV, or one database's of DBC.DiskSpaceV.
#[derive(Default)]
struct Size {
    rows: f64,
    bytes: f64,
    most_bytes: f64,
    vprocs: FxHashSet<u32>,
}

/// DBC.TableSizeV: one row for each table and AMP, or a sum for each table. With the number of AMPs, which is all that
/// DBC.DiskSpaceV gives.
pub(super) fn table_sizes<R: BufRead>(
    reader: &mut Reader<R>,
    header: &Header,
    warnings: &mut Vec<Fault>,
) -> Result<(ByTable, Option<u32>), Fault> {
    let (names, bytes, vproc) = (TableNames::of(header).ok(), header.require("CurrentPerm")?, header.find("Vproc"));
    reader.learn_notation([bytes]);
    let mut sizes = BTreeMap::<Option<ObjectName>, Size>::new();
    while let Some(row) = reader.next_row()? {
        let Some(bytes) = row.cell(bytes).count()? else { continue };
        let size = sizes.entry(names.as_ref().map(|names| names.read(row)).transpose()?).or_default();
        // BTEQ adds to a file that exists, so a row may be there twice.
        if row.cell(vproc).count()?.is_none_or(|vproc| size.vprocs.insert(vproc as u32)) {
            size.rows += 1.0;
            size.bytes += bytes;
            size.most_bytes = size.most_bytes.max(bytes);
        }
    }
    let vprocs: Vec<_> = sizes.values().map(|size| &size.vprocs).filter(|vprocs| !vprocs.is_empty()).collect();
    let amps = amps::of_vprocs(&vprocs);
    // A sparse map mostly has one AMP.
    let is_partial = |size: &Size| amps.is_some_and(|amps| (2..amps as usize).contains(&size.vprocs.len()));
    if amps.is_none() && !vprocs.is_empty() {
        let message = "the export lacks some Vprocs, so it gives no AMP count and its sizes may be too small";
        warnings.push(Fault::on_line(header.line(), message));
    } else if let Some((Some(name), _)) = sizes.iter().find(|(_, size)| is_partial(size)) {
        let message = format!("{name} lacks some Vprocs; unless it is on a sparse map, its size is too small");
        warnings.push(Fault::on_line(header.line(), message));
    }
    let summarise = |size: Size| Statistics {
        bytes: Some(size.bytes),
        skew: (size.rows > 1.0 && size.bytes > 0.0).then(|| size.most_bytes * size.rows / size.bytes),
        ..Statistics::default()
    };
    Ok((sizes.into_iter().filter_map(|(name, size)| Some((name?, summarise(size)))).collect(), amps))
}

/// The answer to `SELECT COUNT(*)`.
pub(super) fn row_count<R: BufRead>(reader: &mut Reader<R>) -> Result<Statistics, Fault> {
    let mut statistics = Statistics::default();
    while let Some(row) = reader.next_row()? {
        statistics.rows = row.cell(0).count()?;
    }
    Ok(statistics)
}

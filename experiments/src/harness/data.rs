//! TPC-H's rows, as generated or with skew.

use std::collections::HashMap;
use std::sync::Arc;

use anyhow::{Context, Result};
use itertools::Itertools;
use rand::seq::SliceRandom;
use rand::{Rng, SeedableRng};
use rand_distr::{Distribution, Zipf};
use rand_pcg::Pcg64;
use spoolcast::Catalog;
use spoolcast::algebra::TableId;
use spoolcast::catalog::Table;
use spoolcast::import::data::DataReader;
use spoolcast::replay::Database;

/// Each table's name, and its rows as CSV.
pub type Tables = Vec<(&'static str, String)>;

/// The columns that are skewed, by table. Those of one group are drawn together, which keeps foreign keys valid.
const SKEWED: [(&str, &[&[&str]]); 5] = [
    ("part", &[&["p_mfgr", "p_brand"], &["p_type"], &["p_size"], &["p_container"]]),
    ("supplier", &[&["s_nationkey", "s_phone"]]),
    ("customer", &[&["c_nationkey"], &["c_mktsegment"]]),
    ("orders", &[&["o_custkey"], &["o_orderpriority"]]),
    ("lineitem", &[&["l_partkey", "l_suppkey"], &["l_quantity"], &["l_discount"], &["l_shipmode"]]),
];

/// The tables with foreign keys and filtered columns drawn again from their own values, by Zipf's law with exponent 1.
pub fn skewed(tables: &Tables, seed: u64) -> Result<Tables> {
    let groups = HashMap::from(SKEWED);
    let mut random = Pcg64::seed_from_u64(seed);
    tables
        .iter()
        .map(|(name, rows)| Ok((*name, redrawn(rows, groups.get(name).copied().unwrap_or_default(), &mut random)?)))
        .collect()
}

fn redrawn(text: &str, groups: &[&[&str]], random: &mut impl Rng) -> Result<String> {
    let mut reader = csv::Reader::from_reader(text.as_bytes());
    let header = reader.headers()?.clone();
    let mut rows: Vec<Vec<String>> =
        reader.records().map_ok(|row| row.iter().map(String::from).collect()).try_collect()?;
    for group in groups {
        let place =
            |column: &&str| header.iter().position(|own| own == *column).with_context(|| format!("no column {column}"));
        let places: Vec<usize> = group.iter().map(place).try_collect()?;
        let mut values =
            rows.iter().map(|row| places.iter().map(|&at| row[at].clone()).collect_vec()).unique().collect_vec();
        values.shuffle(random);
        let ranks = Zipf::new(values.len() as f64, 1.0)?;
        for row in &mut rows {
            let drawn = &values[ranks.sample(random) as usize - 1];
            for (&at, value) in places.iter().zip(drawn) {
                row[at].clone_from(value);
            }
        }
    }
    let mut writer = csv::Writer::from_writer(Vec::new());
    writer.write_record(&header)?;
    rows.iter().try_for_each(|row| writer.write_record(row))?;
    Ok(String::from_utf8(writer.into_inner()?)?)
}

/// The rows, ready for replay.
pub fn database(catalog: &Catalog, tables: &Tables) -> Result<Database> {
    let mut database = Database::default();
    for (name, text) in tables {
        let (id, table) = table_named(catalog, name)?;
        let mut reader = DataReader::new(text.as_bytes(), &table)?;
        let mut rows = Vec::new();
        while let Some(row) = reader.next_row()? {
            rows.push(row.to_vec());
        }
        database.put(catalog, id, rows)?;
    }
    Ok(database)
}

pub(super) fn table_named(catalog: &Catalog, name: &str) -> Result<(TableId, Arc<Table>)> {
    let (id, table) = catalog.tables().find(|(_, table)| table.name.name.is(name)).context("no such table")?;
    Ok((id, table.clone()))
}

//! A workload derived from the Transaction Processing Performance Council's TPC-H. The queries and data come from the
//! `tpchgen` crate. Nothing measured with it is comparable to published TPC results.

#![warn(missing_docs)]

mod shapes;

use std::fmt::Write;

pub use shapes::Shape;

use tpchgen::csv::*;
use tpchgen::generators::*;

/// The tables, in Teradata DDL.
pub const SCHEMA: &str = include_str!("schema.sql");

/// Statistics at scale factor 100, worked out from the specification's rules for the data.
pub const STATISTICS: &str = include_str!("stats.csv");

/// The specification's validation values for each query's parameters.
const PARAMETERS: [&str; 22] = [
    "90",
    "15|BRASS|EUROPE",
    "BUILDING|1995-03-15",
    "1993-07-01",
    "ASIA|1994-01-01",
    "1994-01-01|0.06|24",
    "FRANCE|GERMANY",
    "BRAZIL|AMERICA|ECONOMY ANODIZED STEEL",
    "green",
    "1993-10-01",
    "GERMANY|0.0001",
    "MAIL|SHIP|1994-01-01",
    "special|requests",
    "1995-09-01",
    "1996-01-01",
    "Brand#45|MEDIUM POLISHED|49|14|23|45|19|3|36|9",
    "Brand#23|MED BOX",
    "300",
    "Brand#12|Brand#23|Brand#34|1|10|20",
    "forest|1994-01-01|CANADA",
    "SAUDI ARABIA",
    "13|31|23|29|30|18|17",
];

/// The 22 queries, each one SELECT.
pub fn queries() -> Vec<String> {
    let templates = (1..).map_while(tpchgen::q_and_a::queries::query);
    templates.zip(PARAMETERS).map(|(template, values)| without_view(with_parameters(template, values))).collect()
}

/// A template with `:1`, `:2` and so on replaced by `values`, which have a `|` between them.
fn with_parameters(template: &str, values: &str) -> String {
    let values: Vec<&str> = values.split('|').collect();
    let mut text = template.trim().to_owned();
    // From the last, so that `:10` is not taken for `:1`.
    for (at, value) in values.iter().enumerate().rev() {
        text = text.replace(&format!(":{}", at + 1), value);
    }
    text
}

/// Query 15 creates a view, reads it and drops it. Here the view becomes a WITH query.
fn without_view(text: String) -> String {
    let text = text.replace("revenue:s", "revenue");
    let Some(statements) = text.strip_prefix("create view") else { return text };
    let mut statements = statements.split(';');
    let (Some(view), Some(select)) = (statements.next(), statements.next()) else { return text };
    format!("with{}){select};", view.replacen(" as", " as (", 1))
}

/// Each table's name and its rows at a scale factor, as CSV with a header.
pub fn tables(scale: f64) -> Vec<(&'static str, String)> {
    macro_rules! table {
        ($name:literal, $generator:ident, $row:ident) => {{
            let mut text = format!("{}\n", $row::header());
            // The data is made in one part, as part 1 of 1.
            for row in $generator::new(scale, 1, 1).iter() {
                writeln!(text, "{}", $row::new(row)).expect("a string takes any text");
            }
            ($name, text)
        }};
    }
    vec![
        table!("region", RegionGenerator, RegionCsv),
        table!("nation", NationGenerator, NationCsv),
        table!("part", PartGenerator, PartCsv),
        table!("supplier", SupplierGenerator, SupplierCsv),
        table!("partsupp", PartSuppGenerator, PartSuppCsv),
        table!("customer", CustomerGenerator, CustomerCsv),
        table!("orders", OrderGenerator, OrderCsv),
        table!("lineitem", LineItemGenerator, LineItemCsv),
    ]
}

//! Predictions beside figures that were published for real systems. docs/cost-model.md must hold these tables.

use std::fmt::Write;

use spoolcast_catalog::{Coefficients, Origin};
use spoolcast_model::Plan;
use spoolcast_model::steps::JoinMethod;

use crate::{catalog, joins, plan, spools};

/// A DELETE whose subquery has the same character set as the large table, or another.
fn purge(charset: &str, rows: f64, more_columns: &str) -> Plan {
    let keys = |charset| {
        let text = |name, ty| format!("{name} {ty} CHARACTER SET {charset}");
        format!("{}, {}, k3 DATE, {}", text("k1", "VARCHAR(3)"), text("k2", "VARCHAR(1)"), text("k4", "CHAR(12)"))
    };
    let ddl = format!(
        "CREATE MULTISET TABLE history (id BIGINT NOT NULL, {}, kept DATE {more_columns}) PRIMARY INDEX (id)
         PARTITION BY RANGE_N(kept BETWEEN DATE '2010-01-01' AND DATE '2017-12-31' EACH INTERVAL '1' DAY, NO RANGE, UNKNOWN);
         CREATE MULTISET TABLE stale ({}) NO PRIMARY INDEX;",
        keys("LATIN"),
        keys(charset)
    );
    let statistics = format!("history,,{rows}\nhistory,\"k1,k2,k3,k4\",{rows},478051\nstale,,2");
    let sql = "DELETE FROM history WHERE (k1, k2, k3, k4) IN (SELECT k1, k2, k3, k4 FROM stale)";
    plan(&catalog(&ddl, &statistics), sql, "amps=390")
}

/// An outer join on a CASE expression, or on the plain key, with `scale` times the published rows.
fn versions(on_case: bool, scale: f64, amps: u32) -> Plan {
    let ddl = "CREATE MULTISET TABLE deal (id BIGINT, code CHAR(1), rest CHAR(410)) PRIMARY INDEX (id);
        CREATE MULTISET TABLE version (id BIGINT NOT NULL, kept DATE NOT NULL, rest CHAR(150)) PRIMARY INDEX (id)
        PARTITION BY RANGE_N(kept BETWEEN DATE '2011-01-01' AND DATE '2016-12-31' EACH INTERVAL '1' MONTH);";
    let [deals, closed, versions] = [12_380_063.0, 3_438_058.0, 21_632_828.0].map(|rows: f64| (rows * scale).round());
    let statistics = format!(
        "deal,,{deals}\ndeal,id,{deals},{deals},0\ndeal,code,{deals},20,0,{closed},R
         version,,{versions}\nversion,id,{versions},{versions},0"
    );
    let on = if on_case { "v.id = CASE WHEN d.code <> 'R' THEN d.id END" } else { "v.id = d.id AND d.code <> 'R'" };
    plan(
        &catalog(ddl, &statistics),
        &format!("SELECT * FROM deal d LEFT JOIN version v ON {on}"),
        &format!("amps={amps}"),
    )
}

/// A query on 300 million rows, partitioned by these intervals if any.
fn on_sales(each: &str, index: &str, condition: &str) -> f64 {
    let by =
        format!("PARTITION BY RANGE_N(sold BETWEEN DATE '2010-01-01' AND DATE '2016-12-31' EACH INTERVAL '1' {each})");
    let by = if each.is_empty() { "" } else { &by };
    let ddl = format!(
        "CREATE MULTISET TABLE sale (id INTEGER NOT NULL, sold DATE NOT NULL, rest CHAR(90)) PRIMARY INDEX (id) {by} {index};"
    );
    let statistics =
        "sale,,300000000\nsale,id,300000000,300000000,0\nsale,sold,300000000,2557,0,,,2010-01-01,2016-12-31";
    plan(&catalog(&ddl, statistics), &format!("SELECT * FROM sale WHERE {condition}"), "").cost.elapsed()
}

fn three_digits(figure: f64) -> String {
    match figure {
        1e9.. => format!("{:.2} billion", figure / 1e9),
        1e6.. => format!("{:.2} million", figure / 1e6),
        100.0.. => format!("{figure:.0}"),
        _ => format!("{}", format!("{figure:.2e}").parse::<f64>().unwrap()),
    }
}

#[test]
fn predicted_beside_published() {
    let [mixed, alike] = ["UNICODE", "LATIN"].map(|charset| purge(charset, 2_928_780_765.0, ""));
    let [case, plain] = [true, false].map(|on_case| versions(on_case, 1.0, 193));
    let largest = |plan: &Plan| spools(plan).iter().filter_map(|spool| spool.bytes).fold(0.0, f64::max);
    let partitions = |plan: &Plan| f64::from(joins(plan)[0].hash_partitions.unwrap());
    let (lookup, week) = ("id = 7", "sold BETWEEN DATE '2014-05-05' AND DATE '2014-05-11'");
    let dated = "id = 7 AND sold = DATE '2014-05-05'";
    let figures = [
        ("Mixed character sets: CPU s", mixed.cost.cpu(), 71_510.0, "fitted"),
        ("Mixed character sets: I/Os", mixed.cost.ios(), 3_585_081_549.0, ""),
        ("Mixed character sets: bytes of the large spool", largest(&mixed), 123_008_792_130.0, "fitted"),
        ("Mixed character sets: hash partitions", partitions(&mixed), 50.0, "fitted"),
        ("One character set: CPU s", alike.cost.cpu(), 2916.0, "fitted"),
        ("One character set: I/Os", alike.cost.ios(), 1_335_246.0, ""),
        ("One character set: EXPLAIN's s", alike.cost.elapsed(), 14.95, "fitted"),
        ("CASE key: CPU s", case.cost.cpu(), 178.0, "fitted"),
        ("CASE key: I/Os", case.cost.ios(), 437_771.0, ""),
        ("CASE key: peak spool bytes", case.cost.spool(), 5_152_128_000.0, ""),
        ("CASE key: elapsed s, to the minute", case.cost.elapsed(), 360.0, ""),
        ("CASE key: hash partitions", partitions(&case), 39.0, "AMPs fitted"),
        ("Plain key: CPU s", plain.cost.cpu(), 137.0, "fitted"),
        ("Plain key: I/Os", plain.cost.ios(), 268_383.0, ""),
        ("Plain key: peak spool bytes", plain.cost.spool(), 5_150_474_240.0, ""),
        ("Plain key: elapsed s, to the minute", plain.cost.elapsed(), 60.0, ""),
        ("PI look-up, no partitions: s", on_sales("", "", lookup), 0.013, "fitted"),
        ("PI look-up, 7 partitions: s", on_sales("YEAR", "", lookup), 0.11, ""),
        ("PI look-up, 84 partitions: s", on_sales("MONTH", "", lookup), 0.516, "fitted"),
        ("PI look-up, 2,557 partitions: s", on_sales("DAY", "", lookup), 27.4, ""),
        ("The same with the date: s", on_sales("DAY", "", dated), 0.06, ""),
        ("The same through a USI: s", on_sales("DAY", "UNIQUE INDEX (id)", lookup), 0.028, ""),
        ("A week's scan, no partitions over 84: ratio", on_sales("", "", week) / on_sales("MONTH", "", week), 55.3, ""),
        (
            "A week's scan, no partitions over 2,557: ratio",
            on_sales("", "", week) / on_sales("DAY", "", week),
            166.0,
            "",
        ),
    ];
    let mut table = String::from("| Figure | Predicted | Published | Ratio | Note |\n|---|--:|--:|--:|---|\n");
    for (what, predicted, published, note) in figures {
        let [ratio, predicted, published] = [predicted / published, predicted, published].map(three_digits);
        writeln!(table, "| {what} | {predicted} | {published} | {ratio} | {note} |").unwrap();
    }
    assert_documented(&table);
}

fn assert_documented(table: &str) {
    let page = std::fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/../docs/cost-model.md")).unwrap();
    assert!(page.replace('\r', "").contains(table), "docs/cost-model.md should have:\n{table}");
}

#[test]
fn every_coefficient_is_documented_with_its_origin() {
    let mut table = String::from("| `cost.` | Seconds | For one | Uses | Origin |\n|---|--:|---|---|---|\n");
    for (work, seconds) in Coefficients::default().iter() {
        let origin = match work.origin() {
            Origin::Fitted(to) => format!("Fitted: {to}"),
            Origin::Assumed(why) => format!("Assumed: {why}"),
        };
        writeln!(table, "| `{}` | {seconds:e} | {} | {:?} | {origin} |", work.name(), work.unit(), work.resource())
            .unwrap();
    }
    assert_documented(&table);
}

#[test]
fn the_case_studies_hold_at_other_sizes() {
    for (rows, more_columns) in [(5e6, ""), (2e8, ""), (3e9, ", rest CHAR(200)"), (4e10, "")] {
        let methods = ["UNICODE", "LATIN"].map(|charset| joins(&purge(charset, rows, more_columns))[0].method);
        assert_eq!(methods, [JoinMethod::Hash, JoinMethod::DynamicHash], "{rows} rows");
    }
    for (scale, amps) in [(0.3, 24), (0.5, 200), (1.0, 100), (1.0, 400), (5.0, 100), (10.0, 600)] {
        let methods = [true, false].map(|on_case| joins(&versions(on_case, scale, amps))[0].method);
        assert_eq!(methods, [JoinMethod::Hash, JoinMethod::SlidingWindowMerge], "{scale} times on {amps} AMPs");
    }
}

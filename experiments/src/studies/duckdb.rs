//! Outside evidence for the rewrites: DuckDB runs TPC-H as specified, and as spoolcast rewrites column.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Result, ensure};
use itertools::Itertools;
use spoolcast::Planner;
use spoolcast::algebra::DataType;
use spoolcast::catalog::TableColumn;
use spoolcast::rules::{Selection, tidy};
use spoolcast::sql::{self, Dialect};

use crate::harness::stats::{above, geometric_mean, largest, quantile};
use crate::harness::{Basis::Replayed, Experiment, Findings, Plot, PlotAxis, Setup, Suite, Table, row};

pub const EXPERIMENT: Experiment = Experiment {
    name: "duckdb",
    question: "Do rewritten queries return the same rows on another engine?",
    uses_costs: true,
    run,
};

fn run(setup: &Setup, findings: &mut Findings) -> Result<()> {
    let version = Command::new(&setup.python).args(["-c", "import duckdb; print(duckdb.__version__)"]).output();
    let Some(version) = version.ok().filter(|version| version.status.success()) else {
        findings
            .missing
            .push("DuckDB, whose Python package is missing; `pip install duckdb`, or pass `--python`".into());
        return Ok(());
    };
    let scale = setup.size(0.1, 0.001);
    let version = String::from_utf8(version.stdout)?;
    findings.input(format!("DuckDB {} on one thread, scale factor {scale}, the best of 3 wall times", version.trim()));
    let suite = Suite::tpch(setup, findings)?;
    let folder = tempfile::tempdir()?;
    write_queries(&suite, folder.path())?;
    write_tables(&suite, scale, folder.path())?;
    let output =
        Command::new(&setup.python).args(["-c", include_str!("../../run_duckdb.py")]).arg(folder.path()).output()?;
    ensure!(output.status.success(), "run_duckdb.py failed: {}", String::from_utf8_lossy(&output.stderr));

    let mut table = Table::new(&["query", "form", "outcome", "rows", "seconds", "original_seconds", "ratio"]);
    for record in csv::Reader::from_reader(&output.stdout[..]).deserialize() {
        let (query, form, outcome, rows, seconds, original): (String, String, String, usize, f64, f64) = record?;
        table.push(row![query, form.replace('-', " "), outcome, rows, seconds, original, seconds / original]);
    }
    let all = table.numbers("rows");
    let same = table.only("outcome", "same").numbers("rows");
    let evidence =
        format!("{} of {} do; {} of those results are empty", same.len(), all.len(), same.len() - above(&same, 0.0));
    findings.claim(
        Replayed,
        "Every form of every query returns the original's rows",
        same.len() == all.len(),
        evidence,
    );
    // The form "as bound" has no rewrite, so it shows the noise.
    let summary = |(form, rows): &(String, Table)| {
        let ratios = rows.numbers("ratio");
        format!("{form} {:.2} ({:.2} to {:.2})", geometric_mean(&ratios), quantile(&ratios, 0.0), largest(&ratios))
    };
    let evidence = format!("time over the original's: {}", table.groups("form").iter().map(summary).join(", "));
    let is_faster = geometric_mean(&table.only("form", "all rules").numbers("ratio")) < 0.9;
    findings.claim(Replayed, "With all rules, the queries are over 10% faster on DuckDB too", is_faster, evidence);
    let x = PlotAxis::log("ratio", "time / time of the original");
    let y = PlotAxis::names("query");
    let plot = Plot { title: "Rewritten TPC-H on DuckDB", x, y, series: "form" };
    findings.picture("times", Replayed, plot.points(&table));
    findings.table("queries", Replayed, &table);
    Ok(())
}

/// Writes QUERY.FORM.sql. The original never passes through spoolcast, so it checks the binder and printer too.
fn write_queries(suite: &Suite, folder: &Path) -> Result<()> {
    let catalog = &suite.catalog;
    let all = Planner::new(Selection::All);
    suite.map(|query| {
        let write = |form: &str, text: &str| fs::write(folder.join(format!("{}.{form}.sql", query.name)), text);
        // DuckDB knows no precision on an interval.
        write("original", &query.text.replace("day (3)", "day"))?;
        let optimized = all.optimize_text(catalog, &query.text)?;
        let forms = [
            ("as-bound", Some(sql::query(catalog, &query.text)?)),
            ("teradata-rules", Some(tidy(optimized.as_written.chosen()))),
            ("all-rules", Some(tidy(all.plan_text(catalog, &query.text)?.chosen()))),
            ("optimize", optimized.is_rewritten().then(|| sql::query(catalog, &optimized.sql)).transpose()?),
        ];
        for (form, query) in forms.iter().filter_map(|(form, query)| Some((form, query.as_ref()?))) {
            write(form, &sql::print(query, catalog, Dialect::Portable)?)?;
        }
        Ok(())
    })?;
    Ok(())
}

/// Writes TABLE.csv for each table, and their definitions without keys or indexes.
fn write_tables(suite: &Suite, scale: f64, folder: &Path) -> Result<()> {
    for (name, rows) in spoolcast_tpch::tables(scale) {
        fs::write(folder.join(format!("{name}.csv")), rows)?;
    }
    let mut tables = suite.catalog.tables().map(|(_, table)| {
        let definition = |column: &TableColumn| match column.ty {
            DataType::Text(_) => format!("{} TEXT", column.name),
            ty => format!("{} {ty}", column.name),
        };
        format!("CREATE TABLE {} ({});", table.name, table.columns.iter().map(definition).join(", "))
    });
    Ok(fs::write(folder.join("tables.ddl"), tables.join("\n"))?)
}

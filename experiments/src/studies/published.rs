//! The model beside figures from real Teradata systems: two tuning studies, and timings of partition probing.

use std::collections::HashMap;

use anyhow::{Context, Result, bail};
use spoolcast::model::steps::JoinMethod;
use spoolcast::{Change, Inputs, Plan, Planner};

use crate::harness::stats::{above, factor, largest, median};
use crate::harness::{Basis::Published, Experiment, Findings, Plot, PlotAxis, Setup, Table, row};

pub const EXPERIMENT: Experiment = Experiment {
    name: "published",
    question: "How close are predictions to published figures?",
    uses_costs: true,
    run,
};

const CHARSET: [&str; 2] =
    [include_str!("../../inputs/charset/schema.sql"), include_str!("../../inputs/charset/stats.csv")];
const CASE_KEY: [&str; 2] =
    [include_str!("../../inputs/case-key/schema.sql"), include_str!("../../inputs/case-key/stats.csv")];
/// The source gives the rows and the days. The row's width and the AMPs are assumed.
const PROBING: [&str; 2] = [
    "CREATE MULTISET TABLE sale (id INTEGER NOT NULL, sold_on DATE NOT NULL, filler CHAR(100)) PRIMARY INDEX (id);",
    "TableName,ColumnName,RowCount,UniqueValueCount,MinValue,MaxValue\n\
     sale,id,300000000,300000000,,\nsale,sold_on,300000000,2557,2000-01-01,2006-12-31\n",
];

fn run(setup: &Setup, findings: &mut Findings) -> Result<()> {
    findings.input("experiments/inputs; 390 AMPs in the character set study, and 193 in the CASE key study");
    let plans = plans(setup)?;
    let mut table =
        Table::new(&["case", "figure", "source", "role", "published", "modelled", "ratio", "miss", "label"]);
    for record in csv::Reader::from_reader(&include_bytes!("../../inputs/figures.csv")[..]).deserialize() {
        let (case, figure, published, source, fitted): (String, String, f64, String, bool) = record?;
        let modelled = figure_of(plans.get(&case).with_context(|| format!("no case `{case}`"))?, &figure)?;
        let role = if fitted { "fitted" } else { "held out" };
        let label = format!("{case}: {figure}");
        let ratio = modelled / published;
        let miss = factor(modelled, published);
        table.push(row![case, figure, source, role, published, modelled, ratio, miss, label]);
    }

    let methods = [
        ("charset as written", JoinMethod::Hash),
        ("charset tuned", JoinMethod::DynamicHash),
        ("CASE key as written", JoinMethod::Hash),
        ("CASE key tuned", JoinMethod::SlidingWindowMerge),
    ];
    let has =
        |case: &str, method| plans[case].steps.iter().flat_map(|step| &step.join).any(|join| join.method == method);
    let same = methods.into_iter().filter(|&(case, method)| has(case, method)).count();
    let statement = "The studies' four plans have the published join method (the model was built to)";
    findings.claim(Published, statement, same == 4, format!("{same} of 4"));
    let misses = table.only("role", "held out").numbers("miss");
    let evidence = format!(
        "{} of {} are; median factor {:.1}, worst {:.0}",
        misses.len() - above(&misses, 2.0),
        misses.len(),
        median(&misses),
        largest(&misses)
    );
    findings.claim(
        Published,
        "Most figures that were not fitted are within a factor of 2",
        median(&misses) < 2.0,
        evidence,
    );
    for (study, figure) in
        [("CASE key", "seconds"), ("CASE key", "CPU seconds"), ("CASE key", "I/Os"), ("charset", "I/Os")]
    {
        let of = |version, column| table.only("label", format!("{study} {version}: {figure}")).numbers(column)[0];
        let [real, ours] = ["published", "modelled"].map(|column| of("as written", column) / of("tuned", column));
        let statement = format!("The gain in {figure} from tuning the {study} study is right within a factor of 2");
        findings.claim(
            Published,
            statement,
            factor(real, ours) < 2.0,
            format!("modelled {ours:.1}-fold, published {real:.1}-fold"),
        );
    }

    let x = PlotAxis::log("ratio", "modelled / published");
    let y = PlotAxis::names("label");
    let plot = Plot { title: "Modelled against published figures", x, y, series: "role" };
    findings.picture("figures", Published, plot.points(&table));
    findings.table("figures", Published, &table);
    Ok(())
}

/// The plan of each case in figures.csv.
pub(super) fn plans(setup: &Setup) -> Result<HashMap<String, Plan>> {
    let mut plans = HashMap::new();
    let mut plan = |case: String, [schema, statistics]: [&str; 2], changes: &[Change], sql: &str| -> Result<()> {
        let mut catalog =
            setup.catalog(Inputs::default().with_text("schema.sql", schema).with_text("stats.csv", statistics))?;
        changes.iter().try_for_each(|change| change.apply(&mut catalog))?;
        plans.insert(case, Planner::default().plan_text(&catalog, sql)?.plan());
        Ok(())
    };
    for (version, table) in [("as written", "resent_unicode"), ("tuned", "resent_latin")] {
        let sql = format!("DELETE FROM booking WHERE (origin, mark, sent_on, lot) IN (SELECT * FROM {table})");
        plan(format!("charset {version}"), CHARSET, &[Change::amps(390)], &sql)?;
    }
    for (version, key) in [("as written", "CASE WHEN a.code <> 'R' THEN a.id END"), ("tuned", "a.id AND a.code <> 'R'")]
    {
        plan(
            format!("CASE key {version}"),
            CASE_KEY,
            &[Change::amps(193)],
            &format!("SELECT * FROM account a LEFT JOIN version v ON v.id = {key}"),
        )?;
    }
    let units = [
        ("1 partition", None),
        ("7 partitions", Some("YEAR")),
        ("84 partitions", Some("MONTH")),
        ("2557 partitions", Some("DAY")),
    ];
    for (partitions, unit) in units {
        let by = unit.map(|unit| {
            format!("RANGE_N(sold_on BETWEEN DATE '2000-01-01' AND DATE '2006-12-31' EACH INTERVAL '1' {unit})")
        });
        let partitioned = [Change::partitioning("sale", by.as_deref())];
        for (access, condition) in [
            ("PI without date", "id = 7"),
            ("PI with date", "id = 7 AND sold_on = DATE '2003-06-10'"),
            ("7 days", "sold_on BETWEEN DATE '2003-06-10' AND DATE '2003-06-16'"),
        ] {
            plan(
                format!("{access}, {partitions}"),
                PROBING,
                &partitioned,
                &format!("SELECT * FROM sale WHERE {condition}"),
            )?;
        }
        // An unpartitioned table cannot have a USI on its primary index, so that goes on another column there.
        let indexed = match by {
            Some(_) => [partitioned[0].clone(), Change::unique_index("sale", ["id"])],
            None => [Change::primary_index("sale", ["filler"]), Change::unique_index("sale", ["id"])],
        };
        plan(format!("USI, {partitions}"), PROBING, &indexed, "SELECT * FROM sale WHERE id = 7")?;
    }
    Ok(plans)
}

fn figure_of(plan: &Plan, figure: &str) -> Result<f64> {
    let spools = || plan.steps.iter().flat_map(|step| step.outputs());
    Ok(match figure {
        "seconds" => plan.cost.elapsed(),
        "CPU seconds" => plan.cost.cpu(),
        "I/Os" => plan.cost.ios(),
        "peak spool bytes" => plan.cost.spool(),
        "slowest step seconds" => plan.steps.iter().map(|step| step.cost.elapsed()).fold(0.0, f64::max),
        "largest spool bytes" => spools().filter_map(|spool| spool.bytes).fold(0.0, f64::max),
        "hash partitions" => spools().filter_map(|spool| spool.hash_partitions).max().unwrap_or(1).into(),
        _ => bail!("no figure `{figure}`"),
    })
}

//! Two ways to fill the e-graph with join orders: rules that commute and associate, and the enumerator.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use itertools::Itertools;
use spoolcast::algebra::Rel;
use spoolcast::rules::{Budget, Outcome, RuleSet, StopReason};
use spoolcast::{Inputs, Planner, sql};
use spoolcast_tpch::Shape;

use crate::harness::stats::{geometric_mean, largest, quantile};
use crate::harness::{Basis::Measured, Experiment, Findings, Plot, PlotAxis, Setup, Table, row};

pub const EXPERIMENT: Experiment = Experiment {
    name: "enumeration",
    question: "What does the join enumerator save over rewrite rules?",
    uses_costs: false,
    run,
};

/// Each shape with the most tables that the rules finish in about a second.
const SHAPES: [(Shape, usize); 4] = [(Shape::Chain, 14), (Shape::Cycle, 10), (Shape::Star, 10), (Shape::Clique, 7)];

fn run(setup: &Setup, findings: &mut Findings) -> Result<()> {
    findings
        .input("Generated join graphs, no budget; the best of 3 wall times from the bound query to the frozen e-graph");
    let enumerator = Planner { budget: Budget { firings: usize::MAX, ..Budget::EXHAUSTIVE }, ..Planner::default() };
    let rules = enumerator
        .rules
        .only(|rule| !rule.explores())
        .with(RuleSet::named("commute-join")?)
        .with(RuleSet::named("associate-joins")?);
    let rules = Planner { rules: rules.into(), ..enumerator.clone() };

    let mut table =
        Table::new(&["shape", "tables", "way", "classes", "nodes", "joins", "firings", "milliseconds", "series"]);
    for (shape, most) in SHAPES {
        for (tables, (way, planner)) in
            (3..=setup.size(most, 5)).cartesian_product([("rules", &rules), ("enumerator", &enumerator)])
        {
            let (time, outcome) = fastest_search(setup, planner, shape, tables)?;
            ensure!(
                outcome.record.stop_reason == StopReason::Saturated && outcome.record.exhaustive,
                "{shape:?} {tables} was cut short"
            );
            let space = &outcome.space.rels;
            let shape = format!("{shape:?}").to_lowercase();
            let joins = space.members.iter().filter(|member| matches!(member, Rel::Join { .. }));
            let joins = joins.unique_by(|join| join.inputs().iter().sorted().collect_vec()).count();
            let firings: u32 = outcome.record.fired.iter().map(|(_, times)| times).sum();
            let classes = space.classes.len();
            let nodes = space.members.len();
            let series = format!("{shape}, {way}");
            table.push(row![shape, tables, way, classes, nodes, joins, firings, 1e3 * time.as_secs_f64(), series]);
        }
    }
    claims(findings, &table);

    let x = PlotAxis::linear("tables", "tables");
    let y = PlotAxis::log("milliseconds", "milliseconds");
    let plot = Plot { title: "Time to fill the e-graph", x, y, series: "series" };
    findings.picture("time", Measured, plot.lines(&table));
    findings.table("graphs", Measured, &table);
    Ok(())
}

/// The best of three times to fill the e-graph of one join graph, and what that gives.
fn fastest_search(setup: &Setup, planner: &Planner, shape: Shape, tables: usize) -> Result<(Duration, Outcome)> {
    let inputs = Inputs::default().with_text("schema.sql", &Shape::schema(tables));
    let catalog = setup.catalog(inputs.with_text("stats.csv", &Shape::statistics(tables)))?;
    let query = sql::query(&catalog, &shape.query(tables))?;
    let mut runs = Vec::new();
    for _ in 0..3 {
        let start = Instant::now();
        let outcome = planner.search(&catalog, |search| search.run(query.clone()))?;
        runs.push((start.elapsed(), outcome));
    }
    Ok(runs.into_iter().min_by_key(|(time, _)| *time).expect("there are three runs"))
}

fn claims(findings: &mut Findings, table: &Table) {
    let ratios = |table: &Table, column: &str| {
        let [rules, enumerator] = ["rules", "enumerator"].map(|way| table.only("way", way).numbers(column));
        rules.iter().zip(enumerator).map(|(rules, enumerator)| rules / enumerator).collect_vec()
    };
    let joins = ratios(table, "joins");
    let nodes = ratios(table, "nodes");
    let same = joins.iter().filter(|&&ratio| ratio == 1.0).count();
    findings.claim(
        Measured,
        "Both reach the same number of joins",
        same == joins.len(),
        format!("on {same} of {} graphs", joins.len()),
    );
    let evidence = format!("the rules' has {:.2} to {:.2} times the nodes", quantile(&nodes, 0.0), largest(&nodes));
    findings.claim(Measured, "The enumerator's frozen e-graph is smaller", geometric_mean(&nodes) > 1.01, evidence);
    let speedups = table
        .groups("shape")
        .into_iter()
        .filter_map(|(shape, rows)| {
            Some((shape, largest(&rows.numbers("tables")), ratios(&rows, "milliseconds").pop()?))
        })
        .collect_vec();
    let evidence =
        speedups.iter().map(|(shape, tables, ratio)| format!("{shape} of {tables}: {ratio:.0} times")).join(", ");
    findings.claim(
        Measured,
        "The enumerator is over 10 times faster on the largest graph of each shape",
        speedups.iter().all(|&(.., speedup)| speedup > 10.0),
        evidence,
    );
}

//! Latency as other work takes the AMP worker tasks, and the plans that this changes.

use anyhow::{Context, Result};
use itertools::Itertools;
use rand::SeedableRng;
use rand_pcg::Pcg64;
use rayon::prelude::*;
use spoolcast::catalog::Priority;
use spoolcast::model::queue::simulate::{self, Request, Simulator};
use spoolcast::{Axis, Change, Planner, Scenario, Workload};
use strum::VariantArray;

use crate::harness::stats::{above, factor, largest};
use crate::harness::{Basis::Modelled, Cell, Experiment, Findings, Plot, PlotAxis, Setup, Suite, Table, row};

pub const EXPERIMENT: Experiment = Experiment {
    name: "load",
    question: "What does a shortage of worker tasks do to latency and to plans?",
    uses_costs: true,
    run,
};

const LOADS: [f64; 8] = [0.3, 0.5, 0.6, 0.7, 0.8, 0.85, 0.9, 0.95];
/// A plan that costs up to this many times another ties with it, and does not count as a change.
const TIE: f64 = 1.0001;
const SHORT: &str = "SELECT n_name, COUNT(*) FROM supplier JOIN nation ON s_nationkey = n_nationkey GROUP BY 1";
const JOIN: &str = "SELECT s_name, c_name FROM supplier JOIN customer ON s_phone = c_phone";

fn run(setup: &Setup, findings: &mut Findings) -> Result<()> {
    let suites = Suite::all(setup, findings)?;
    let tpch = &suites[0].catalog;
    latency(
        setup,
        findings,
        &Workload::of_text(tpch, SHORT)?.plan()?.with([Change::amps(4), Change::rows("supplier", 1e4)])?,
    )?;

    findings.input(format!("Plan diagram: `{JOIN}` with a million customers, at low priority"));
    let join = Workload::of_text(tpch, JOIN)?
        .plan()?
        .with([Change::priority(Priority::Low), Change::rows("customer", 1e6)])?;
    let points = setup.size(34, 4);
    let sweep = join
        .sweep(Axis::linear("load.awt_busy", 0.66, 0.99, points), Some(Axis::log("supplier.rows", 1e3, 1e6, points)))?;
    findings.picture("plans", Modelled, sweep.svg());
    changes(findings, &suites)
}

fn latency(setup: &Setup, findings: &mut Findings, query: &Scenario) -> Result<()> {
    let seconds = setup.size(40_000.0, 200.0);
    findings.input(format!(
        "Latency: `{SHORT}` on 4 AMPs with 10,000 suppliers, once in 10 s at each priority for {seconds} s"
    ));
    let at_load = |&load: &f64| -> Result<Vec<Vec<Cell>>> {
        let scenario = query.with([Change::load(load)])?;
        let mut random = Pcg64::seed_from_u64(setup.seed);
        let system = &scenario.catalog().system;
        let mut arrivals = simulate::Workload::lasting(seconds);
        // All priorities run the idle system's plan, so that only the queueing differs.
        let idle = query.planned("query")?;
        arrivals.add_other_work(system, &mut random)?;
        for &priority in Priority::VARIANTS {
            arrivals.add_stream(Request::of_plan("query", &idle.plan(), system), priority, 0.1, &mut random)?;
        }
        let outcome = Simulator::new(system, setup.seed).run(&arrivals, |_| ());
        let row = |&priority: &Priority| {
            let latency = outcome.service(priority).context("no query arrived")?.latency_s;
            let formula = query.priced_in(&scenario.with([Change::priority(priority)])?)?[0].physical.cost.elapsed();
            Ok(row![load, priority.to_string(), latency.mean, latency.p95, formula, factor(formula, latency.mean)])
        };
        Priority::VARIANTS.iter().rev().map(row).collect()
    };
    let mut table = Table::new(&["load", "priority", "mean_s", "p95_s", "formula_s", "miss"]);
    table.extend(LOADS.par_iter().map(at_load).collect::<Result<Vec<_>>>()?.concat());

    let mean = |load: f64, priority: &str| table.only("load", load).only("priority", priority).numbers("mean_s")[0];
    let ratio = |load| mean(load, "low") / mean(load, "tactical");
    let evidence = |load| format!("low {:.3} s, tactical {:.3} s", mean(load, "low"), mean(load, "tactical"));
    findings.claim(Modelled, "At 60% load, priority changes latency by under 10%", ratio(0.6) < 1.1, evidence(0.6));
    findings.claim(
        Modelled,
        "At 90% load, low priority takes over twice as long as tactical",
        ratio(0.9) > 2.0,
        evidence(0.9),
    );
    let miss = largest(&table.numbers("miss"));
    let statement = "The latency that the planner charges is within a factor of 1.5 of the simulated mean";
    findings.claim(Modelled, statement, miss < 1.5, format!("worst factor {miss:.2}"));

    let x = PlotAxis::linear("load", "share of worker tasks that other work holds");
    let y = PlotAxis::log("mean_s", "mean latency (s)");
    let plot = Plot { title: "Simulated latency of a short query", x, y, series: "priority" };
    findings.picture("latency", Modelled, plot.lines(&table));
    findings.table("latency", Modelled, &table);
    Ok(())
}

/// Plans each query again under load, and prices the idle system's plan there.
fn changes(findings: &mut Findings, suites: &[Suite]) -> Result<()> {
    let planner = Planner::default();
    let mut table = Table::new(&["workload", "load", "plans_changed", "share_changed", "worst_regret"]);
    for suite in suites {
        let idle = suite.map(|query| Ok(planner.plan_text(&suite.catalog, &query.text)?))?;
        for load in LOADS {
            let mut loaded = suite.catalog.clone();
            Change::load(load).apply(&mut loaded)?;
            Change::priority(Priority::Low).apply(&mut loaded)?;
            let regret = |idle| -> Result<f64> {
                let kept = planner.price(idle, &loaded)?;
                let best = planner.choose_again(&kept)?;
                Ok(if best.identity() == kept.identity() { 1.0 } else { kept.physical.priced / best.physical.priced })
            };
            let regrets: Vec<f64> = idle.par_iter().map(regret).collect::<Result<_>>()?;
            let changed = above(&regrets, TIE);
            table.push(row![suite.name, load, changed, changed as f64 / regrets.len() as f64, largest(&regrets)]);
        }
    }
    let worst_regret = |load: f64| largest(&table.only("load", load).numbers("worst_regret"));
    let evidence = |load: f64| {
        let changed = suites.iter().zip(table.only("load", load).numbers("plans_changed"));
        let counts =
            changed.map(|(suite, count)| format!("{} {count} of {}", suite.name, suite.queries.len())).join(", ");
        format!("plans changed: {counts}; worst loss {:.1}%", 100.0 * (worst_regret(load) - 1.0))
    };
    let statement = "At 60% load, the idle system's plan is within 1% of the best for every query";
    findings.claim(Modelled, statement, worst_regret(0.6) < 1.01, evidence(0.6));
    let statement = "At 95% load and low priority, the idle system's plan loses over 10% on some query";
    findings.claim(Modelled, statement, worst_regret(0.95) > 1.1, evidence(0.95));

    let x = PlotAxis::linear("load", "share of worker tasks that other work holds");
    let y = PlotAxis::linear("share_changed", "share of queries");
    let plot = Plot { title: "Queries whose best plan changes, at low priority", x, y, series: "workload" };
    findings.picture("changes", Modelled, plot.lines(&table));
    findings.table("changes", Modelled, &table);
    Ok(())
}

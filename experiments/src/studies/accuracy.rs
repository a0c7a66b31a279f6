//! Predictions against replay: the rows and skew of each spool, and the ranking of a query's plans.

use std::collections::BTreeMap;
use std::sync::Mutex;

use anyhow::{Result, ensure};
use itertools::Itertools;
use spoolcast::catalog::Objective;
use spoolcast::model::physical::SpoolId;
use spoolcast::replay::{self, Database};
use spoolcast::{Planned, Planner};

use crate::harness::stats::{above, factor, largest, median, q_error, quantile, rank_correlation};
use crate::harness::{Basis::Replayed, Experiment, Findings, Observed, Plot, PlotAxis, Setup, Suite, Table, data, row};

pub const EXPERIMENT: Experiment = Experiment {
    name: "accuracy",
    question: "Do predicted rows, skew and costs match what replay finds?",
    uses_costs: true,
    run,
};

/// Plans predicted to take more than this many times the best are too slow to replay.
const DEAREST: f64 = 20.0;
/// The plans that are drawn for each query, most of which are too dear or alike.
const DRAWS: u64 = 200;
/// More than the draws, so that two seeds share none.
const SEED_STRIDE: u64 = 1000;

fn run(setup: &Setup, findings: &mut Findings) -> Result<()> {
    let (scale, count) = setup.size((0.01, 8), (0.001, 3));
    let mut setup = setup.clone();
    // On so few rows elapsed time is mostly the latency of steps, which replay cannot count.
    setup.system.objective = Objective::Cpu;
    setup.system.amps = 8;
    findings.input(format!(
        "Scale factor {scale}, collected statistics, 8 AMPs, objective CPU; up to {count} plans a query"
    ));
    let uniform = spoolcast_tpch::tables(scale);
    let mut spools = Table::new(&[
        "data",
        "query",
        "spool",
        "rows",
        "replayed_rows",
        "q_error",
        "skew",
        "replayed_skew",
        "skew_error",
    ]);
    let mut plans =
        Table::new(&["data", "query", "cpu_s", "repriced_cpu_s", "replayed_work", "cpu_over_best", "work_over_best"]);
    for (name, tables) in [("uniform TPC-H", &uniform), ("skewed TPC-H", &data::skewed(&uniform, setup.seed)?)] {
        let suite = Suite::tpch_of(name, tables, &setup, findings)?;
        let database = data::database(&suite.catalog, tables)?;
        let data_name = format!("{name} {scale} {}", setup.seed);
        let replays = suite.map(|query| {
            let plans = plans_of(Planner::default().plan_text(&suite.catalog, &query.text)?, count, setup.seed)?;
            replay_all(plans, &database, &format!("{data_name} {}", query.name))
        })?;
        for (query, Replays { plans: drawn, of_best: replayed, observed }) in suite.queries.iter().zip(replays) {
            let best = &drawn[0];
            for (at, (spool, real)) in best.physical.spools.iter().zip(&replayed.spools).enumerate() {
                let number = best.physical.spool_number(SpoolId(at as u32));
                let rows = q_error(spool.rows, real.rows as f64);
                let skew = factor(spool.skew.max(1.0), real.skew.max(1.0));
                spools.push(row![name, &query.name, number, spool.rows, real.rows, rows, spool.skew, real.skew, skew]);
            }
            for (plan, seen) in drawn.iter().zip(&observed) {
                let repriced = Planner::default().with_estimator(seen.clone()).price(plan, &plan.catalog)?.cost();
                let cost = plan.cost();
                let work = seen.work;
                plans.push(row![name, &query.name, cost, repriced, work, cost / best.cost(), work / observed[0].work]);
            }
        }
        claims(findings, name, &spools.only("data", name), &plans.only("data", name));
    }

    let plot = |title, x, y| Plot { title, x, y, series: "data" };
    let rows =
        plot("Rows of each spool", PlotAxis::log("replayed_rows", "replayed"), PlotAxis::log("rows", "predicted"));
    findings.picture("rows", Replayed, rows.agreement(&spools));
    let skew = plot(
        "Skew of each spool: fullest AMP over the mean",
        PlotAxis::linear("replayed_skew", "replayed"),
        PlotAxis::linear("skew", "predicted"),
    );
    findings.picture("skew", Replayed, skew.agreement(&spools));
    let ranks = plot(
        "Each plan over the chosen plan of its query",
        PlotAxis::log("work_over_best", "replayed work"),
        PlotAxis::log("cpu_over_best", "predicted CPU time"),
    );
    findings.picture("plans", Replayed, ranks.agreement(&plans));
    findings.table("spools", Replayed, &spools);
    findings.table("plans", Replayed, &plans);
    Ok(())
}

/// Some plans of one query, the best first, and what they did.
struct Replays {
    plans: Vec<Planned>,
    of_best: replay::Replayed,
    /// One for each plan.
    observed: Vec<Observed>,
}

/// `query_name` must tell the query and its data from any other.
fn replay_all(plans: Vec<Planned>, database: &Database, query_name: &str) -> Result<Replays> {
    let replay = |plan: &Planned| database.clone().replay(&plan.catalog, &plan.space, &plan.physical);
    let of_best = replay(&plans[0])?;
    let mut observed = vec![Observed::of(&plans[0], &of_best, database)];
    for plan in &plans[1..] {
        let observe = || {
            let replayed = replay(plan)?;
            ensure!(replayed.answer.same_rows(&of_best.answer), "two plans give different rows");
            Ok(Observed::of(plan, &replayed, database))
        };
        observed.push(remembered(format!("{query_name} {}", plan.identity()), observe)?);
    }
    Ok(Replays { plans, of_best, observed })
}

fn claims(findings: &mut Findings, data: &str, spools: &Table, plans: &Table) {
    for (what, errors) in [("rows", spools.numbers("q_error")), ("skew", spools.numbers("skew_error"))] {
        let middle = median(&errors);
        let high = quantile(&errors, 0.9);
        let evidence = format!(
            "median {middle:.2}, 90th percentile {high:.2}, worst {:.1}, of {} spools",
            largest(&errors),
            errors.len()
        );
        findings.claim(
            Replayed,
            format!("On {data}, the median q-error of {what} is under 1.5"),
            middle < 1.5,
            evidence,
        );
    }
    // The second and third say whether a miss in the first comes of the estimates or of the measure of work.
    for (what, columns) in [
        ("predicted cost ranks plans as replayed work does", ["cpu_s", "replayed_work"]),
        ("predicted cost ranks plans as their cost at the replayed rows does", ["cpu_s", "repriced_cpu_s"]),
        ("cost at the replayed rows ranks plans as replayed work does", ["repriced_cpu_s", "replayed_work"]),
    ] {
        let pairs = plans.groups("query").into_iter().map(|(_, rows)| columns.map(|column| rows.numbers(column)));
        let each = pairs.filter(|[x, _]| x.len() >= 3).map(|[x, y]| rank_correlation(&x, &y));
        // Where all plans have the same figure, there is nothing to rank.
        let each = each.filter(|correlation| !correlation.is_nan()).collect_vec();
        let middle = median(&each);
        let lowest = quantile(&each, 0.0);
        let good = above(&each, 0.9);
        let evidence = format!("median {middle:.3}, lowest {lowest:.2}; over 0.9 for {good} of {} queries", each.len());
        findings.claim(Replayed, format!("On {data}, {what} (median correlation over 0.9)"), middle > 0.9, evidence);
    }
}

/// The best plan, then the first distinct ones that are drawn at random, are not too dear and have countable work.
fn plans_of(best: Planned, count: usize, seed: u64) -> Result<Vec<Planned>> {
    let drawn: Vec<Planned> =
        (0..DRAWS).map(|draw| best.sample(seed.wrapping_mul(SEED_STRIDE).wrapping_add(draw))).try_collect()?;
    let drawn = drawn.into_iter().filter(Observed::can_count);
    let most = DEAREST * best.cost();
    Ok([best]
        .into_iter()
        .chain(drawn)
        .filter(|plan| plan.cost() <= most)
        .unique_by(Planned::identity)
        .take(count)
        .collect())
}

/// Replay is slow and knows no coefficients, so the reruns look up the plans that they have met before.
fn remembered(plan: String, replay: impl FnOnce() -> Result<Observed>) -> Result<Observed> {
    static KNOWN: Mutex<BTreeMap<String, Observed>> = Mutex::new(BTreeMap::new());
    let known = || KNOWN.lock().expect("nothing panics under the lock");
    let found = known().get(&plan).cloned();
    let observed = found.map_or_else(replay, Ok)?;
    known().insert(plan, observed.clone());
    Ok(observed)
}

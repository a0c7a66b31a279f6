//! What is lost without each family of rules, and what `optimize` gains over the SQL as written.

use anyhow::Result;
use itertools::Itertools;
use spoolcast::Planner;
use spoolcast::rules::{Selection, Status};

use crate::harness::stats::{above, geometric_mean, largest};
use crate::harness::{Basis::Modelled, Experiment, Findings, Plot, PlotAxis, Setup, Suite, Table, row};

pub const EXPERIMENT: Experiment = Experiment {
    name: "ablation",
    question: "What does each family of rules buy, and what does optimize gain?",
    uses_costs: true,
    run,
};

fn run(setup: &Setup, findings: &mut Findings) -> Result<()> {
    let suites = Suite::all(setup, findings)?;
    let planner = Planner::new(Selection::All);
    families(findings, &suites, &planner)?;
    gains(findings, &suites, &planner)
}

fn families(findings: &mut Findings, suites: &[Suite], all: &Planner) -> Result<()> {
    let mut table = Table::new(&["workload", "family", "geometric_mean", "percent_more", "worst", "slower", "faster"]);
    // Without a required rule some queries have no plan, so those stay.
    let families = all
        .rules
        .rules()
        .iter()
        .filter(|rule| rule.status != Status::Required)
        .map(|rule| rule.family)
        .unique()
        .collect_vec();
    for suite in suites {
        // The sum over steps, which is what extraction minimises.
        let costs =
            |planner: &Planner| suite.map(|query| Ok(planner.plan_text(&suite.catalog, &query.text)?.physical.priced));
        let best = costs(all)?;
        let mut losses = Vec::new();
        for &family in &families {
            let without =
                Planner::with_rules(all.rules.only(|rule| rule.family != family || rule.status == Status::Required));
            let ratios = costs(&without)?.iter().zip(&best).map(|(cost, best)| cost / best).collect_vec();
            let mean = geometric_mean(&ratios);
            let faster = ratios.len() - above(&ratios, 0.99);
            table.push(row![
                suite.name,
                family,
                mean,
                (1e3 * (mean - 1.0)).round() / 10.0,
                largest(&ratios),
                above(&ratios, 1.01),
                faster
            ]);
            losses.push((family, mean));
        }
        losses.sort_by(|a, b| b.1.total_cmp(&a.1));
        let holds = losses[..2].iter().all(|(family, _)| ["pushdown", "join order"].contains(family));
        let evidence = losses[..4].iter().map(|(family, mean)| format!("{family} {mean:.3}")).join(", ");
        let statement = format!("On {}, pushdown and join order buy most", suite.name);
        findings.claim(Modelled, statement, holds, format!("cost without, over cost with: {evidence}"));
    }
    let faster = table.numbers("faster").iter().sum::<f64>();
    let evidence = format!(
        "in {faster} of {} trials, a query is over 1% cheaper without a family",
        families.len() * suites.iter().map(|suite| suite.queries.len()).sum::<usize>()
    );
    findings.claim(Modelled, "No family makes any query dearer", faster == 0.0, evidence);

    let (x, y) = (
        PlotAxis::log("percent_more", "% more cost without it (geometric mean; no point: under 0.1%)"),
        PlotAxis::names("family"),
    );
    let plot = Plot { title: "What each family of rules buys", x, y, series: "workload" };
    findings.picture("families", Modelled, plot.points(&table));
    findings.table("families", Modelled, &table);
    Ok(())
}

fn gains(findings: &mut Findings, suites: &[Suite], planner: &Planner) -> Result<()> {
    let mut table = Table::new(&["workload", "query", "as_written_s", "optimized_s", "gain", "rules"]);
    for suite in suites {
        table.extend(suite.map(|query| {
            let found = planner.optimize_text(&suite.catalog, &query.text)?;
            Ok(row![
                suite.name,
                &query.name,
                found.as_written.cost(),
                found.best.cost(),
                found.gain(),
                found.rules.join(" ")
            ])
        })?);
        let rows = table.only("workload", suite.name);
        let [before, after] = ["as_written_s", "optimized_s"].map(|column| rows.numbers(column).iter().sum::<f64>());
        let gains = rows.numbers("gain");
        let total = 100.0 * (1.0 - after / before);
        let best_gain = 100.0 * largest(&gains);
        let evidence = format!(
            "{total:.1}% in all; {} of {} queries are rewritten, the best by {best_gain:.0}%",
            above(&gains, 0.0),
            gains.len()
        );
        findings.claim(
            Modelled,
            format!("On {}, optimize saves over 5% of the total time", suite.name),
            total > 5.0,
            evidence,
        );
    }
    let x = PlotAxis::log("as_written_s", "seconds as written");
    let y = PlotAxis::linear("gain", "share saved");
    let plot = Plot { title: "What optimize gains on each query", x, y, series: "workload" };
    findings.picture("gains", Modelled, plot.points(&table));
    findings.table("gains", Modelled, &table);
    Ok(())
}

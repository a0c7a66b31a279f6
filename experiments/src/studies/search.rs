//! Exact search against Teradata's greedy lookahead, and against settling the join order before the geography.

use std::sync::Arc;

use anyhow::Result;
use itertools::Itertools;
use spoolcast::algebra::{Id, PlanSpace, Rel};
use spoolcast::catalog::Search;
use spoolcast::model::{Estimator, Prepared, Relation};
use spoolcast::{Planned, Planner, System};

use crate::harness::stats::{above, geometric_mean, largest};
use crate::harness::{Basis::Modelled, Experiment, Findings, Plot, PlotAxis, Setup, Suite, Table, row};

pub const EXPERIMENT: Experiment = Experiment {
    name: "search",
    question: "What does exact search over orders and geographies together gain?",
    uses_costs: true,
    run,
};

/// A way to search, with the cost of the plan that it finds in the space of the exact plan.
type Rival = (&'static str, fn(&Planned) -> Result<f64>);

const RIVALS: [Rival; 3] =
    [("greedy lookahead", greedy), ("fewest rows first", fewest_rows), ("one AMP first", one_amp)];

fn run(setup: &Setup, findings: &mut Findings) -> Result<()> {
    let mut table = Table::new(&["workload", "query", "exhaustive", "rival", "exact_s", "ratio"]);
    for suite in Suite::all(setup, findings)? {
        let rows = suite.map(|query| {
            let exact = Planner::default().plan_text(&suite.catalog, &query.text)?;
            let best = exact.physical.objective;
            let exhaustive = exact.search().exhaustive;
            RIVALS
                .iter()
                .map(|(rival, cost)| {
                    Ok(row![suite.name, &query.name, exhaustive.to_string(), *rival, best, cost(&exact)? / best])
                })
                .collect::<Result<Vec<_>>>()
        })?;
        table.extend(rows.concat());
    }
    for (rival, rows) in table.groups("rival") {
        let means = rows
            .groups("workload")
            .into_iter()
            .map(|(name, rows)| (name, geometric_mean(&rows.numbers("ratio"))))
            .collect_vec();
        let ratios = rows.numbers("ratio");
        let evidence = format!(
            "geometric means: {}; {} of {} queries lose over 10%, the worst {:.1}-fold",
            means.iter().map(|(name, mean)| format!("{name} {mean:.3}")).join(", "),
            above(&ratios, 1.1),
            ratios.len(),
            largest(&ratios)
        );
        let statement = format!("\"{rival}\" costs over 5% more than exact search on some workload");
        findings.claim(Modelled, statement, means.iter().any(|&(_, mean)| mean > 1.05), evidence);
    }
    let ratios = table.numbers("ratio");
    let beaten = ratios.len() - above(&ratios, 0.99);
    findings.claim(
        Modelled,
        "No rival beats exact search by 1%",
        beaten == 0,
        format!("{beaten} of {} plans do", ratios.len()),
    );

    let x = PlotAxis::log("ratio", "cost / cost of the exact plan");
    let y = PlotAxis::names("rival");
    let plot = Plot { title: "Each query under cheaper searches", x, y, series: "workload" };
    findings.picture("rivals", Modelled, plot.points(&table));
    findings.table("rivals", Modelled, &table);
    Ok(())
}

fn greedy(exact: &Planned) -> Result<f64> {
    Ok(exact.prepared.extract(&System { search: Search::Greedy, ..System::clone(&exact.catalog.system) })?.objective)
}

/// The order whose joins give the fewest rows in all. This is a whole extractor over the public plan space.
fn fewest_rows(exact: &Planned) -> Result<f64> {
    let classes = &exact.space.rels;
    // For each class so far, its best member and the rows of all the joins in that.
    let mut best: Vec<(usize, f64)> = Vec::new();
    for class in classes.ids() {
        let total = |member: &Rel| {
            if !member.inputs().iter().all(|&input| exact.prepared.may_be_planned(input)) {
                return f64::INFINITY;
            }
            let own = if matches!(member, Rel::Join { .. }) { exact.prepared.rows(class) } else { 0.0 };
            own + member.inputs().iter().map(|&input| best[usize::from(input)].1).sum::<f64>()
        };
        best.push(
            classes.members(class).iter().map(total).enumerate().min_by(|a, b| a.1.total_cmp(&b.1)).unwrap_or_default(),
        );
    }
    placed(exact, |class| best[usize::from(class)].0)
}

/// The order that is best where no row has to move.
fn one_amp(exact: &Planned) -> Result<f64> {
    let serial = exact.prepared.extract(&System { amps: 1, ..System::clone(&exact.catalog.system) })?;
    placed(exact, |class| serial.member(class))
}

/// The cost of one member of each class, under the best geographies and methods.
fn placed(exact: &Planned, member: impl Fn(Id) -> usize) -> Result<f64> {
    let all = &exact.space.rels;
    let mut space = PlanSpace::clone(&exact.space);
    space.rels.members = all.ids().map(|class| all.members(class)[member(class)].clone()).collect();
    for (at, class) in space.rels.classes.iter_mut().enumerate() {
        class.members = at..at + 1;
    }
    let prepared = Prepared::with_estimator(Arc::new(space), &exact.catalog, Arc::new(RowsOf(exact.prepared.clone())));
    Ok(prepared.extract(&exact.catalog.system)?.objective)
}

/// The whole space's estimates, so that only the search differs.
struct RowsOf(Arc<Prepared>);

impl Estimator for RowsOf {
    fn rows(&self, relation: &Relation, _: f64) -> Option<f64> {
        Some(self.0.rows(relation.class))
    }
}

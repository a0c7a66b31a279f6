//! JOB planned on estimates and on the true sizes of its joins, with both plans priced on the true sizes.

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use itertools::Itertools;
use spoolcast::model::{Cardinalities, Estimator, Relation, Relations};
use spoolcast::{Planned, Planner, Source};

use crate::harness::stats::{above, factor, geometric_mean, largest, median, quantile};
use crate::harness::{Basis, Experiment, Findings, Plot, PlotAxis, Setup, Suite, Table, row};

pub const EXPERIMENT: Experiment =
    Experiment { name: "misestimates", question: "What do wrong estimates cost on JOB?", uses_costs: true, run };

fn run(setup: &Setup, findings: &mut Findings) -> Result<()> {
    let Some(job @ Suite { folder: Some(folder), .. }) = &Suite::job(setup, findings)? else { return Ok(()) };
    let results = job.map(|query| {
        let estimated = Planner::default().plan_text(&job.catalog, &query.text)?;
        let path = folder.join("true_rows").join(format!("{}.csv", query.name));
        let truth =
            true_rows(&path, &estimated).with_context(|| format!("cannot read the true rows in {}", path.display()))?;
        let informed = Planner::default().with_estimator(truth.clone());
        let best = informed.choose_again(&estimated)?;
        let paid = informed.price(&estimated, &job.catalog)?;

        // The enumerator also joins tables that only a derived equality links. Those joins keep an estimate.
        let relations = Relations::new(&estimated.space);
        let joins =
            relations.iter().filter(|relation| relation.is_join).unique_by(|relation| relation.aliases).collect_vec();
        let ratio = |join: &Relation| {
            Some((join.aliases.len(), estimated.prepared.rows(join.class).max(1.0) / truth.rows(join, 0.0)?.max(1.0)))
        };
        let ratios = joins.iter().filter_map(ratio).collect_vec();
        let known = ratios.len() as f64 / joins.len() as f64;
        let regret = paid.physical.priced / best.physical.priced;
        Ok((
            row![
                "JOB",
                &query.name,
                known,
                estimated.physical.priced,
                paid.physical.priced,
                best.physical.priced,
                regret
            ],
            ratios,
        ))
    })?;
    let (rows, ratios): (Vec<_>, Vec<_>) = results.into_iter().unzip();
    errors(findings, &ratios.concat());

    let mut table =
        Table::new(&["workload", "query", "share_of_joins_known", "expected_s", "paid_s", "best_s", "regret"]);
    table.extend(rows);
    let regrets = table.numbers("regret");
    let evidence = format!("median {:.2}, geometric mean {:.2}", median(&regrets), geometric_mean(&regrets));
    findings.claim(Basis::Modelled, "The median plan takes under 1.5 times the best", median(&regrets) < 1.5, evidence);
    let evidence = format!(
        "{} of {} take over twice, the worst {:.1} times",
        above(&regrets, 2.0),
        regrets.len(),
        largest(&regrets)
    );
    findings.claim(Basis::Modelled, "No plan takes over 10 times the best", largest(&regrets) <= 10.0, evidence);
    let x = PlotAxis::log("best_s", "seconds, planned on true rows");
    let y = PlotAxis::log("paid_s", "seconds, planned on estimates");
    let plot = Plot { title: "Each query, priced on its true rows", x, y, series: "workload" };
    findings.picture("regret", Basis::Modelled, plot.agreement(&table));
    findings.table("regret", Basis::Modelled, &table);
    Ok(())
}

/// Summarises estimated over true rows by the number of tables joined.
fn errors(findings: &mut Findings, ratios: &[(usize, f64)]) {
    let mut table = Table::new(&["tables", "joins", "percentile", "estimated_over_true"]);
    for (tables, ratios) in ratios.iter().copied().into_group_map().into_iter().sorted_by_key(|(tables, _)| *tables) {
        for percentile in [95, 50, 5] {
            let ratio = quantile(&ratios, f64::from(percentile) / 100.0);
            table.push(row![tables, ratios.len(), format!("{percentile}th"), ratio]);
        }
    }
    let error = |wanted| {
        let of_that_size = ratios.iter().filter(|&&(tables, _)| tables == wanted);
        median(&of_that_size.map(|&(_, ratio)| factor(ratio, 1.0)).collect_vec())
    };
    let evidence =
        format!("median q-error {:.1} for 1 table, {:.1} for 3 and {:.1} for 6", error(1), error(3), error(6));
    findings.claim(
        Basis::Published,
        "Estimates of three-table joins have a median q-error under 2",
        error(3) < 2.0,
        evidence,
    );
    let x = PlotAxis::linear("tables", "tables joined");
    let y = PlotAxis::log("estimated_over_true", "estimated / true rows");
    let plot = Plot { title: "Estimates of JOB's joins, by percentile", x, y, series: "percentile" };
    findings.picture("errors", Basis::Published, plot.lines(&table));
    findings.table("errors", Basis::Published, &table);
}

/// Reads a line of counts, a line of aliases, a line of edges, and then lines of a set of aliases as bits and its rows.
fn true_rows(path: &Path, planned: &Planned) -> Result<Cardinalities> {
    let text = Source::read(path)?.text;
    let mut lines = text.lines().zip(1..).filter(|(line, _)| !line.trim().is_empty());
    let ((counts, _), (aliases, _), _) = lines.next_tuple().context("the three lines of the header are missing")?;
    let is_alias = |alias: &String| planned.space.symbols.sources().iter().any(|source| source.label().is(alias));
    // An alias that Teradata reserves has a suffix in the queries.
    let own = |alias: &str| {
        [alias.to_owned(), format!("{alias}_1")]
            .into_iter()
            .find(is_alias)
            .with_context(|| format!("the query has no alias `{alias}`"))
    };
    let aliases: Vec<String> = aliases.split_whitespace().map(own).try_collect()?;
    let mut truth = Cardinalities::default();
    let mut sets = 0usize;
    for (line, number) in lines {
        let parsed = line.split_whitespace().map(str::parse::<u64>).collect_tuple();
        let Some((Ok(set @ 1..), Ok(rows))) = parsed else { bail!("line {number} is not a set and its rows") };
        ensure!(set.ilog2() < aliases.len() as u32, "line {number} has more aliases than line 2");
        truth.set_rows(
            aliases.iter().zip(0..u64::BITS).filter(|(_, bit)| set >> bit & 1 == 1).map(|(alias, _)| alias),
            rows as f64,
        );
        sets += 1;
    }
    ensure!(
        counts.split_whitespace().nth(2) == Some(&sets.to_string()),
        "line 1 does not announce the {sets} sets that follow"
    );
    Ok(truth)
}

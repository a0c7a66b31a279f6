//! Where duplicating one table gives way to redistributing the other, and how memory shapes a hash join.

use anyhow::Result;
use itertools::Itertools;
use spoolcast::model::steps::Geography;
use spoolcast::report::words::short;
use spoolcast::{Axis, Change, Inputs, Scenario, Workload};

use crate::harness::stats::exponent;
use crate::harness::{Basis::Modelled, Experiment, Findings, Plot, PlotAxis, Setup, Table, row};

pub const EXPERIMENT: Experiment = Experiment {
    name: "geography",
    question: "Duplicate or redistribute, and into how many hash partitions?",
    uses_costs: true,
    run,
};

const SCHEMA: &str = "
    CREATE MULTISET TABLE sale (id BIGINT NOT NULL, buyer INTEGER NOT NULL, item CHAR(40)) PRIMARY INDEX (id);
    CREATE MULTISET TABLE buyer (id INTEGER NOT NULL, address CHAR(40)) UNIQUE PRIMARY INDEX (id);";
const STATISTICS: &str = "TableName,ColumnName,RowCount,UniqueValueCount\n\
    sale,buyer,100000000,10000000\nbuyer,id,10000000,10000000\n";
const QUERY: &str = "SELECT item, address FROM sale JOIN buyer ON sale.buyer = buyer.id";

fn run(setup: &Setup, findings: &mut Findings) -> Result<()> {
    findings.input(format!("`{QUERY}`: 100 million sales, hashed on their own id, by 10 million buyers"));
    let catalog =
        setup.catalog(Inputs::default().with_text("schema.sql", SCHEMA).with_text("stats.csv", STATISTICS))?;
    let base = Workload::of_text(&catalog, QUERY)?.plan()?;
    let points = setup.size(40, 6);
    let sweep = base.sweep(Axis::log("amps", 2.0, 2000.0, points), Some(Axis::log("buyer.rows", 1e2, 1e8, points)))?;
    findings.picture("plans", Modelled, sweep.svg());
    crossover(&base, findings)?;
    // With the buyers hashed on the join key, the join is a merge join whatever the memory.
    findings.input("For hash partitions, the buyers are hashed on their address");
    partitions(&base.with([Change::primary_index("buyer", ["address"])])?, findings)
}

fn crossover(base: &Scenario, findings: &mut Findings) -> Result<()> {
    let mut table = Table::new(&["sales", "amps", "most_rows_duplicated", "copies_per_sale"]);
    for (sales, amps) in [1e7, 1e8, 1e9].into_iter().cartesian_product([10, 20, 50, 100, 200, 500, 1000, 2000]) {
        let rows = most_rows_duplicated(&base.with([Change::amps(amps), Change::rows("sale", sales)])?, sales)?;
        table.push(row![short(sales), amps, rows.round(), rows * f64::from(amps) / sales]);
    }
    let middle = table.only("sales", short(1e8));
    let slope = exponent(&middle.numbers("amps"), &middle.numbers("most_rows_duplicated"));
    let statement =
        "The largest table worth duplicating shrinks in proportion to the AMPs (exponent within 0.15 of -1)";
    findings.claim(Modelled, statement, (slope + 1.0).abs() < 0.15, format!("exponent {slope:.2}"));
    let (least, most) = table.numbers("copies_per_sale").into_iter().minmax().into_option().unwrap_or_default();
    let statement = "The rule of thumb, to duplicate while that moves fewer rows, is right within a factor of 2";
    findings.claim(
        Modelled,
        statement,
        least > 0.5 && most < 2.0,
        format!("the flip is at {least:.2} to {most:.2} copies for each sale"),
    );

    let x = PlotAxis::log("amps", "AMPs");
    let y = PlotAxis::log("most_rows_duplicated", "rows of buyer");
    let plot = Plot { title: "The largest table that is duplicated, by rows of sale", x, y, series: "sales" };
    findings.picture("crossover", Modelled, plot.lines(&table));
    findings.table("crossover", Modelled, &table);
    Ok(())
}

/// Bisects the rows of `buyer`, to within 1%, for the most at which the plan duplicates a table.
fn most_rows_duplicated(scenario: &Scenario, sales: f64) -> Result<f64> {
    let mut low = 10.0;
    let mut high = sales;
    while high > 1.01 * low {
        let rows = f64::sqrt(low * high).round();
        let plan = scenario.with([Change::rows("buyer", rows)])?.planned("query")?.plan();
        let mut spools = plan.steps.iter().flat_map(|step| step.outputs());
        // Rounding may give an end itself, so that end moves by a little at least.
        if spools.any(|spool| spool.geography == Some(Geography::Duplicated)) {
            low = rows.max(1.001 * low);
        } else {
            high = rows.min(0.999 * high);
        }
    }
    Ok(low)
}

fn partitions(base: &Scenario, findings: &mut Findings) -> Result<()> {
    let mut table = Table::new(&["buyers", "hash_table_kb", "method", "partitions", "seconds"]);
    for (buyers, power) in [3e6, 1e7, 3e7].into_iter().cartesian_product(5..=16) {
        let memory = Change::set("memory.hash_table_bytes", 1024 << power);
        let plan = base.with([Change::rows("buyer", buyers), memory])?.planned("query")?.plan();
        for join in plan.steps.iter().flat_map(|step| &step.join) {
            let partitions = join.hash_partitions.map_or(f64::NAN, f64::from);
            table.push(row![short(buyers), 1u32 << power, join.method.to_string(), partitions, plan.cost.elapsed()]);
        }
    }
    let gain = |(_, rows): &(String, Table)| {
        rows.only("hash_table_kb", 2048u32).numbers("seconds")[0]
            / rows.only("hash_table_kb", 65536u32).numbers("seconds")[0]
    };
    let best = table.groups("buyers").iter().map(gain).fold(0.0, f64::max);
    let statement = "32 times the default 2 MB of hash table saves under 10% of the time";
    findings.claim(Modelled, statement, best < 1.0 / 0.9, format!("at most {:.1}%", 100.0 - 100.0 / best));

    let x = PlotAxis::log("hash_table_kb", "hash table (KB)");
    let y = PlotAxis::log("partitions", "hash join partitions");
    let plot = Plot { title: "Hash partitions, by rows of buyer", x, y, series: "buyers" };
    findings.picture("partitions", Modelled, plot.lines(&table));
    findings.table("partitions", Modelled, &table);
    Ok(())
}

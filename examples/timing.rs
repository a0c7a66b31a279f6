//! Times the library's calls on a folder that `spoolcast-tpch` wrote. `python/benches/timing.py` times the same from Python.

use std::hint::black_box;
use std::path::PathBuf;
use std::time::Instant;

use spoolcast::rules::Selection;
use spoolcast::{Axis, Change, Inputs, Planner, Result, Source, Workload};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Prints the best of many runs.
fn time<T>(name: &str, runs: usize, call: impl Fn() -> Result<T>) -> Result<()> {
    let mut best = f64::INFINITY;
    for _ in 0..runs {
        let start = Instant::now();
        black_box(call()?);
        best = best.min(start.elapsed().as_secs_f64());
    }
    println!("{name:32}{:12.1} µs", 1e6 * best);
    Ok(())
}

fn main() -> Result<()> {
    let Some(folder) = std::env::args_os().nth(1).map(PathBuf::from) else {
        println!("usage: cargo run -p spoolcast-tpch FOLDER; cargo run --release --example timing FOLDER");
        return Ok(());
    };
    let catalog = Inputs::read(["schema.sql", "stats.csv"].map(|name| folder.join(name)))?.catalog()?;
    let text = |name: &str| Source::read(&folder.join("queries").join(name)).map(|source| source.text);
    let q6 = text("q06.sql")?;
    let q8 = text("q08.sql")?;
    let one = Workload::of_text(&catalog, &q8)?.plan()?;
    let all = Workload::on(&catalog, Inputs::read([folder.join("queries")])?)?.plan()?;
    let grown = Change::rows("orders", 1e9);
    let moved = Change::primary_index("lineitem", ["l_partkey"]);

    time("explain Q6", 2000, || Planner::default().plan_text(&catalog, &q6))?;
    time("explain Q8", 2000, || Planner::default().plan_text(&catalog, &q8))?;
    time("optimize Q8", 500, || Planner::new(Selection::All).optimize_text(&catalog, &q8))?;
    time("Q8, AMP count", 2000, || one.with([Change::amps(500)]))?;
    time("Q8, a table's rows", 2000, || one.with([grown.clone()]))?;
    time("Q8, primary index", 2000, || one.with([moved.clone()]))?;
    time("22 queries, AMP count", 500, || all.with([Change::amps(500)]))?;
    time("22 queries, primary index", 500, || all.with([moved.clone()]))?;
    let amps = Axis::parse("amps", "1..10000:100")?;
    let rows = Axis::parse("lineitem.rows", "0.01x..100x:100")?;
    time("Q8, 100 x 100 sweep", 5, || one.sweep(amps.clone(), Some(rows.clone())))
}

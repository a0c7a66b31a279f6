//! Prints the error tables of `docs/workloads.md`: `cargo run --release -p spoolcast-model --example queue_errors`.

use spoolcast_catalog::Load;
use spoolcast_model::queue::simulate::TooLarge;
use spoolcast_model::queue::simulate::validation::{Comparison, against_extraction, against_theory};

/// The steps simulated for each row. At low loads few of them wait, so a steady mean takes millions.
const STEPS: f64 = 8e6;

const SEED: u64 = 1;

fn main() -> Result<(), TooLarge> {
    let tasks = Load::default().ordinary_awts();
    print_table("Erlang C and Cobham against the simulator", &[0.7, 0.8, 0.9], |busy| {
        against_theory(tasks, busy, STEPS, SEED)
    })?;
    print_table("Extraction's formula against the simulator", &[0.5, 0.6, 0.7, 0.8, 0.9], |busy| {
        against_extraction(busy, STEPS, SEED)
    })
}

/// One row for each load, with the formula's error for all work and then for each priority.
fn print_table(
    title: &str,
    loads: &[f64],
    compare: impl Fn(f64) -> Result<Vec<Comparison>, TooLarge>,
) -> Result<(), TooLarge> {
    println!("{title}\n");
    println!("| Load | Simulated mean wait | All work | Tactical | High | Medium | Low |");
    println!("|--:|--:|--:|--:|--:|--:|--:|");
    for &busy in loads {
        let comparisons = compare(busy)?;
        let mean_wait_ms = 1000.0 * comparisons[0].simulated;
        let errors: Vec<_> = comparisons.iter().map(|each| format!("{:+.1}%", 100.0 * each.error())).collect();
        println!("| {:.0}% | {mean_wait_ms:.3} ms | {} |", 100.0 * busy, errors.join(" | "));
    }
    println!();
    Ok(())
}

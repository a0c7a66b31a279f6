//! The library's types give the JSON and the text of the commands.

use serde_json::{Value, json};
use spoolcast::rules::Selection;
use spoolcast::simulation::{Arrivals, SimulationOptions};
use spoolcast::{Change, Inputs, PlannerOptions, Result, RewriteOptions, ScriptQuery, Workload};

use crate::spoolcast;

const WORKLOAD: &str = "examples/workload";

fn inputs() -> Inputs {
    Inputs::read([WORKLOAD]).unwrap()
}

/// Entries as they are after a round trip through text, without their wall times.
fn comparable(entries: &Value) -> Value {
    let mut entries: Value = serde_json::from_str(&entries.to_string()).unwrap();
    for entry in entries.as_array_mut().unwrap() {
        if let Some(search) = entry.get_mut("search") {
            search["seconds"].take();
        }
    }
    entries
}

fn assert_same_entries<A: serde::Serialize>(command: &[&str], answer: impl Fn(ScriptQuery) -> Result<A>) {
    let statements: Vec<_> = inputs().script().unwrap().collect();
    let entries: Vec<_> = statements.iter().flat_map(|statement| statement.answer(&answer)).collect();
    assert!(entries.iter().any(|entry| entry.answer.is_some()));
    let printed = spoolcast(&[command, &[WORKLOAD, "--format", "json"]].concat()).json();
    assert_eq!(comparable(&json!(entries)), comparable(&printed["statements"]));
}

#[test]
fn a_rewrite_under_options_from_json() {
    let options: PlannerOptions = serde_json::from_value(json!({ "disable": ["move-translate"] })).unwrap();
    let planner = options.planner(Selection::All).unwrap();
    assert_same_entries(&["optimize", "--disable", "move-translate"], |query| {
        planner.rewrite(query, &RewriteOptions::default())
    });
}

#[test]
fn a_what_if_question() {
    let rerun = Workload::new(inputs()).unwrap().as_it_is().with([Change::amps(12)]).unwrap();
    assert_same_entries(&["whatif", "--change", "amps=12"], |query| rerun.compare(query));
}

#[test]
fn a_simulation_under_options_from_json() {
    let options: SimulationOptions = serde_json::from_value(json!({ "seconds": 300, "seed": 9 })).unwrap();
    let arrivals = Arrivals::at_rates(&mut inputs().script().unwrap(), &options, Err).unwrap();
    let printed = spoolcast(&["simulate", WORKLOAD, "--duration", "5min", "--seed", "9"]);
    assert_eq!(arrivals.simulate(|_| {}).unwrap().to_string(), printed.stdout);
}

#[test]
fn a_wrong_option_of_a_simulation_is_all_that_is_said() {
    for option in [["--engines", "0"], ["--speedup", "2"]] {
        let run = spoolcast(&["simulate", WORKLOAD, option[0], option[1]]);
        assert_eq!((run.code, run.stderr.lines().count()), (2, 1), "{}", run.stderr);
    }
}

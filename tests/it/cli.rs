//! The command line: exit status, JSON, output files, and the two case studies end to end.

use std::io::Write;

use serde_json::Value;

use crate::spoolcast;

fn script(text: &str) -> tempfile::NamedTempFile {
    let mut file = tempfile::NamedTempFile::with_suffix(".sql").unwrap();
    file.write_all(text.as_bytes()).unwrap();
    file
}

fn statements(args: &[&str]) -> Vec<Value> {
    spoolcast(&[args, &["--format", "json"]].concat()).json()["statements"].as_array().unwrap().clone()
}

fn optimized(args: &[&str]) -> Value {
    statements(&[&["optimize"], args].concat()).pop().unwrap()
}

fn elapsed(plan: &Value) -> f64 {
    plan["cost"]["elapsed_s"].as_f64().unwrap()
}

#[test]
fn a_case_key_is_rewritten_and_keeps_its_view() {
    let found = optimized(&["examples/case-key", "--compare"]);
    let sql = found["sql"].as_str().unwrap();
    assert!(sql.contains("latest_scan AS s") && !sql.contains("scan_log") && !sql.contains("CASE"), "{sql}");
    assert_eq!(found["rules"][0], "unwrap-case-key");
    assert!(elapsed(&found["plan"]) < elapsed(&found["as_written"]) / 2.0);
    assert!(found["comparison"].is_string());

    let rewritten = script(sql);
    let folder = ["schema.sql", "stats.csv", "system.toml"].map(|name| format!("examples/case-key/{name}"));
    let again = optimized(&[&folder[0], &folder[1], &folder[2], rewritten.path().to_str().unwrap()]);
    assert_eq!((&again["plan"]["cost"], &again["sql"]), (&found["plan"]["cost"], &found["sql"]));
    assert_eq!(again["gain"], 0.0);
}

#[test]
fn a_translation_moves_to_the_small_side() {
    let found = optimized(&["examples/charset"]);
    assert_eq!(found["rules"][0], "move-translate");
    assert!(elapsed(&found["plan"]) < elapsed(&found["as_written"]) / 2.0);
    assert_eq!(optimized(&["examples/charset", "--disable", "move-translate"])["gain"], 0.0);
}

#[test]
fn a_view_is_opened_only_for_a_fault_inside_it_and_that_is_said() {
    let text = "CREATE VIEW recent AS SELECT amount FROM sale WHERE EXTRACT(YEAR FROM sold_on) = 2026;
                SELECT SUM(amount) FROM recent;";
    let found = optimized(&["tests/golden/shop", script(text).path().to_str().unwrap()]);
    assert!(found["sql"].as_str().unwrap().contains("DATE '2026-01-01'"));
    assert!(found["caveats"][0].as_str().unwrap().contains("opens the views `recent`"));
}

#[test]
fn the_current_date_is_never_frozen_into_printed_sql() {
    let file = script("SELECT amount FROM sale WHERE EXTRACT(YEAR FROM sold_on) = 2026 AND sold_on <= CURRENT_DATE;");
    let found = optimized(&["tests/golden/shop", file.path().to_str().unwrap(), "--set", "today=2026-12-20"]);
    assert!(found["gain"].as_f64().unwrap() > 0.0 && found["sql"].as_str().unwrap().contains("CURRENT_DATE"));
}

#[test]
fn every_statement_is_reported_in_order_on_any_number_of_threads() {
    let text: String = (0..600).map(|n| format!("SELECT amount FROM refund WHERE sale_id > {n};\n")).collect();
    let file = script(&format!("BT;\nSELECT nothing FROM refund;\n{text}"));
    let [one, four] =
        ["1", "4"].map(|jobs| spoolcast(&["explain", "tests/golden/shop", file.path().to_str().unwrap(), "-j", jobs]));
    assert_eq!((one.code, &one.stdout), (1, &four.stdout));
    let all = statements(&["explain", "tests/golden/shop", file.path().to_str().unwrap()]);
    let statuses: Vec<&str> = all[3..7].iter().map(|it| it["status"].as_str().unwrap()).collect();
    assert_eq!(statuses, ["applied", "skipped", "error", "planned"]);
    assert_eq!([&all[5]["error"]["line"], &all[5]["error"]["column"], &all[605]["line"]], [2, 8, 602]);
}

#[test]
fn wrong_usage_is_status_two_and_names_the_cause() {
    for (option, value, cause) in
        [("--amps", "0", "amps"), ("--set", "amp=4", "`amps`"), ("--disable", "fold-constant", "`fold-constants`")]
    {
        let run = spoolcast(&["explain", "examples/case-key", option, value]);
        assert!(run.code == 2 && run.stderr.contains(cause), "{}", run.stderr);
    }
}

#[test]
fn an_input_is_never_overwritten() {
    let file = script("SELECT 1;");
    let path = file.path().to_str().unwrap();
    assert_eq!(spoolcast(&["explain", path, "--output", path]).code, 2);
    assert_eq!(std::fs::read_to_string(path).unwrap(), "SELECT 1;");
}

#[test]
fn the_search_can_be_watched() {
    let why = spoolcast(&["explain", "examples/case-key", "--why"]).stdout;
    assert!(["on the fullest AMP", "the one chosen", "scan_log duplicated"].iter().all(|it| why.contains(it)), "{why}");
    let graph = spoolcast(&["explain", "examples/case-key", "--rules", "all", "--egraph"]).stdout;
    assert!(graph.contains("digraph") && graph.contains("[unwrap-case-key]"));
    assert!(spoolcast(&["explain", "examples/case-key", "--trace"]).stdout.contains("fold-view: view latest_scan"));
}

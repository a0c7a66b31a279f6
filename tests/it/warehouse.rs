//! A small warehouse, and the plans and results of scripts that run on it.

use spoolcast::model::Plan;
use spoolcast::model::steps::{Input, Join, Op, Step};
use spoolcast::{Inputs, Planner};

use crate::Folder;

/// The columns of `sale`, for tables like it.
pub const COLUMNS: &str = "(id INTEGER NOT NULL, sold DATE NOT NULL, shop INTEGER, item INTEGER, amount DECIMAL(12,2), \
                           note CHAR(60))";
pub const BY_MONTH: &str =
    "PARTITION BY RANGE_N(sold BETWEEN DATE '2024-01-01' AND DATE '2025-12-31' EACH INTERVAL '1' MONTH)";

const STATISTICS: &str =
    "TableName,ColumnName,RowCount,UniqueValueCount,NullCount,HighModeFreq,MinValue,MaxValue,ModeValue
sale,id,240000000,240000000,0,1,,,
sale,sold,240000000,731,0,330000,2024-01-01,2025-12-31,
sale,shop,240000000,300,0,800000,,,
sale,item,240000000,200000,0,1200,,,
sale,note,240000000,1001,120000000,60000000,,,none
item,item,200000,200000,0,1,,,
item,label,200000,100000,0,2,,,
shop,shop,300,300,0,1,,,
arrival,id,5000000,5000000,0,1,,,
";

/// `sale`, by month; its parents `item` and `shop`; and `arrival`, which is like it without partitions.
pub fn tables() -> String {
    format!(
        "CREATE MULTISET TABLE item (item INTEGER NOT NULL, label CHAR(40), kind INTEGER) UNIQUE PRIMARY INDEX (item);
        CREATE MULTISET TABLE shop (shop INTEGER NOT NULL, town CHAR(20)) UNIQUE PRIMARY INDEX (shop);
        CREATE MULTISET TABLE sale {COLUMNS} PRIMARY INDEX (id) {BY_MONTH};
        CREATE MULTISET TABLE arrival {COLUMNS} PRIMARY INDEX (id);"
    )
}

/// The warehouse, then `script`.
pub fn inputs(script: &str) -> Inputs {
    Inputs::default().with_text("tables.sql", &tables()).with_text("stats.csv", STATISTICS).with_text("job.sql", script)
}

pub fn plans_of(inputs: Inputs) -> Vec<Plan> {
    inputs.script().unwrap().flat_map(|statement| Planner::default().plans_of(&statement).unwrap()).collect()
}

/// The plan of a script's last query.
pub fn plan(script: &str) -> Plan {
    plans_of(inputs(script)).pop().unwrap()
}

/// The time that all of a script takes.
pub fn seconds(script: &str) -> f64 {
    plans_of(inputs(script)).iter().map(|plan| plan.cost.elapsed()).sum()
}

/// The steps that are neither locks nor the end of the transaction.
pub fn work(plan: &Plan) -> Vec<&Step> {
    plan.steps.iter().filter(|step| !matches!(step.op, Op::Lock | Op::Other)).collect()
}

/// The tables that a plan reads, in order.
pub fn tables_read(plan: &Plan) -> Vec<&str> {
    plan.steps.iter().flat_map(Step::all_inputs).filter_map(|input| input.table.as_deref()).collect()
}

/// The rows that a script's last statement gives when its plans are replayed on 5 AMPs, over some data files.
pub fn replayed(script: &str, data: &[(&str, &str)]) -> String {
    let folder = Folder::of(&[&[("job.sql", script)], data].concat());
    let run = folder.run(&["replay", "job.sql", "--data", "data", "--format", "csv", "--amps", "5"]);
    assert_eq!(run.code, 0, "{}", run.stderr);
    run.stdout
}

/// The plan of a script's last query under some settings, each as `key=value`.
pub fn plan_under(settings: &[&str], script: &str) -> Plan {
    let settings = settings.iter().map(|setting| setting.split_once('=').unwrap());
    plans_of(settings.fold(inputs(script), |inputs, (key, value)| inputs.with_setting(key, value))).pop().unwrap()
}

pub fn joins(plan: &Plan) -> Vec<&Join> {
    plan.steps.iter().flat_map(Step::joins).collect()
}

/// How a plan first reads a table.
pub fn read_of<'a>(plan: &'a Plan, table: &str) -> &'a Input {
    plan.steps.iter().flat_map(Step::all_inputs).find(|input| input.table.as_deref() == Some(table)).unwrap()
}

pub fn has_note(plan: &Plan, words: &str) -> bool {
    plan.notes.iter().any(|note| note.contains(words))
}

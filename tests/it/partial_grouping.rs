//! Where a plan groups rows ahead of a join or union.

use spoolcast::model::Plan;
use spoolcast::model::steps::Op;
use spoolcast::{Inputs, Planner};

const SCHEMA: &str = "
    CREATE MULTISET TABLE trip (id BIGINT NOT NULL, stop INTEGER, line INTEGER, fare DECIMAL(9,2)) PRIMARY INDEX (id);
    CREATE MULTISET TABLE delay (id BIGINT NOT NULL, stop INTEGER, minutes INTEGER) PRIMARY INDEX (id);
    CREATE MULTISET TABLE stop (id INTEGER NOT NULL, town INTEGER) UNIQUE PRIMARY INDEX (id);";

const STATISTICS: &str = "TableName,ColumnName,RowCount,UniqueValueCount
trip,,900000000,
trip,stop,900000000,300000
delay,,200000000,
delay,stop,200000000,300000
stop,,300000,
stop,id,300000,300000
stop,town,300000,900
";

fn plan_with(statistics: &str, query: &str) -> Plan {
    let inputs = Inputs::default().with_text("schema.sql", SCHEMA).with_text("stats.csv", statistics);
    Planner::default().plan_text(&inputs.script().unwrap().finish().unwrap(), query).unwrap().plan()
}

/// The SUM and join steps of a plan, in order.
fn outline(plan: &Plan) -> Vec<&'static str> {
    let words = plan.steps.iter().filter_map(|step| match step.op {
        Op::Sum if step.partial => Some("partial"),
        Op::Sum => Some("sum"),
        Op::Join => Some("join"),
        _ => None,
    });
    words.collect()
}

fn steps(query: &str) -> Vec<&'static str> {
    outline(&plan_with(STATISTICS, query))
}

const BY_TOWN: &str = "SELECT town, AVG(fare) FROM trip JOIN stop ON stop.id = trip.stop GROUP BY 1";

#[test]
fn the_last_sum_stays_only_where_groups_have_several_rows() {
    assert_eq!(steps(BY_TOWN), ["partial", "join", "sum"]);
    let by_stop = "SELECT stop.id, town, SUM(fare) FROM trip JOIN stop ON stop.id = trip.stop GROUP BY 1, 2";
    assert_eq!(steps(by_stop), ["partial", "join"]);
}

#[test]
fn a_computed_key_is_grouped_by_last() {
    let query = "SELECT town / 10, SUM(fare) FROM trip JOIN stop ON stop.id = trip.stop GROUP BY 1";
    assert_eq!(steps(query), ["partial", "join", "sum"]);
}

#[test]
fn both_inputs_are_grouped() {
    let query = "SELECT t.stop, SUM(fare), SUM(minutes) FROM trip t JOIN delay d ON d.stop = t.stop GROUP BY 1";
    assert_eq!(steps(query), ["partial", "partial", "join"]);
}

#[test]
fn either_side_of_a_left_join_is_grouped() {
    let padded = "SELECT stop.id, COUNT(trip.id) FROM stop LEFT JOIN trip ON trip.stop = stop.id GROUP BY 1";
    assert_eq!(steps(padded), ["partial", "join"]);
    let preserved = "SELECT town, SUM(fare) FROM trip LEFT JOIN stop ON trip.stop = stop.id GROUP BY 1";
    assert_eq!(steps(preserved), ["partial", "join", "sum"]);
}

#[test]
fn distinct_loses_its_duplicates_before_the_join() {
    let plan = plan_with(STATISTICS, "SELECT DISTINCT town FROM trip JOIN stop ON stop.id = trip.stop");
    let largest = plan.steps.iter().filter_map(|step| step.output.as_ref()?.rows).fold(0.0, f64::max);
    assert!(largest <= 300_000.0, "{largest}");
}

#[test]
fn each_branch_of_a_union_is_grouped() {
    let query = "SELECT stop, COUNT(*) FROM (SELECT stop FROM trip UNION ALL SELECT stop FROM delay) u GROUP BY 1";
    assert_eq!(steps(query), ["partial", "partial", "sum"]);
}

#[test]
fn nothing_is_grouped_early_by_a_column_without_statistics() {
    let without = STATISTICS.replace("trip,stop,900000000,300000\n", "");
    assert_eq!(outline(&plan_with(&without, BY_TOWN)), ["join", "sum"]);
    let by_line = "SELECT line, town, SUM(fare) FROM trip JOIN stop ON stop.id = trip.stop GROUP BY 1, 2";
    assert_eq!(steps(by_line), ["join", "sum"]);
    let with_pair = format!("{STATISTICS}trip,\"stop,line\",900000000,400000\n");
    assert_eq!(outline(&plan_with(&with_pair, by_line)), ["partial", "join", "sum"]);
}

//! `spoolcast replay`, and TPC-H replayed through the library.

use std::fs;

use spoolcast::import::data::DataFolder;
use spoolcast::rules::Selection;
use spoolcast::{Inputs, Planner, Replayer};

use crate::{Run, spoolcast};

const ROWS: &str = "k,s\n1,a\n2,\"b,c\"\n";

/// Replays a script over the table `t`, and checks that its file stays as it was.
fn replay(script: &str, rows: &str, format: &str) -> Run {
    let folder = tempfile::tempdir().unwrap();
    let sql = folder.path().join("script.sql");
    let data = folder.path().join("t.csv");
    fs::write(&sql, format!("CREATE TABLE t (k INTEGER NOT NULL, s VARCHAR(5)) UNIQUE PRIMARY INDEX (k);\n{script}"))
        .unwrap();
    fs::write(&data, rows).unwrap();
    let run =
        spoolcast(&["replay", sql.to_str().unwrap(), "--data", folder.path().to_str().unwrap(), "--format", format]);
    assert_eq!(fs::read_to_string(data).unwrap(), rows);
    run
}

#[test]
fn each_statement_sees_the_changes_before_it() {
    let script = "CREATE VOLATILE TABLE v AS (SELECT k + 10 AS k, s FROM t) WITH DATA ON COMMIT PRESERVE ROWS;
        COLLECT STATISTICS COLUMN (k) ON v; INSERT INTO t SELECT * FROM v; DELETE FROM t WHERE k = 1;
        ALTER TABLE t ADD n INTEGER; UPDATE t SET n = 7 WHERE k > 11;";
    assert_eq!(replay(script, ROWS, "csv").stdout, "k,s,n\n2,\"b,c\",\n11,a,\n12,\"b,c\",7\n");
    assert_eq!(replay(&format!("{script} SELECT SUM(k) FROM t;"), ROWS, "csv").stdout, "SUM(t.k)\n25\n");
}

#[test]
fn faults_name_their_place() {
    let cases = [
        ("SELECT k FROM t;", "k,s\n1,a\nx,b\n", "t.csv:3:1: "),
        ("SELECT k FROM t;", "k,s\n1,a\n1,b\n", "t.csv: two rows of `t` have (1) in the unique columns (k)"),
        ("SELECT 1 / (k - 1) FROM t;", ROWS, "script.sql:2:1: division by zero"),
        ("CREATE TABLE u (k INTEGER); SELECT k FROM u;", ROWS, "the data folder has no u.csv"),
    ];
    for (script, rows, message) in cases {
        let run = replay(script, rows, "text");
        assert!(run.code == 1 && run.stderr.contains(message), "{}", run.stderr);
    }
}

#[test]
fn the_example_shows_skew_that_the_estimate_misses() {
    let args = ["replay", "examples/replay", "--data", "examples/replay/data", "--amps", "8", "--format", "json"];
    let json = spoolcast(&args).json();
    let statement = &json["statements"][2];
    assert_eq!(statement["actual_rows"], 4);
    let skews = statement["actual_spools"].as_array().unwrap().iter().map(|spool| spool["skew"].as_f64().unwrap());
    // 180 of 300 keys are NULL.
    assert!(skews.fold(0.0, f64::max) >= 8.0 * 180.0 / 300.0, "{statement}");
}

#[test]
fn tpch_plans_return_the_rows_of_their_queries() {
    let folder = tempfile::tempdir().unwrap();
    for (name, rows) in spoolcast_tpch::tables(0.002) {
        fs::write(folder.path().join(format!("{name}.csv")), rows).unwrap();
    }
    let inputs = Inputs::default()
        .with_text("schema.sql", spoolcast_tpch::SCHEMA)
        .with_text("stats.csv", spoolcast_tpch::STATISTICS);
    let catalog = inputs.with_setting("amps", 8).catalog().unwrap();
    let mut replayer = Replayer::new(DataFolder::open(folder.path()).unwrap());
    let mut with_rows = 0;
    for sql in spoolcast_tpch::queries() {
        let answer = replayer.run(&Planner::new(Selection::All).plan_text(&catalog, &sql).unwrap()).unwrap().answer;
        // As written, some are products of large tables.
        let query = Planner::default().normalize(&catalog, spoolcast::sql::query(&catalog, &sql).unwrap()).unwrap();
        assert!(answer.same_rows(&replayer.database().clone().run(&catalog, &query).unwrap()), "{sql}");
        with_rows += usize::from(!answer.rows.is_empty());
    }
    assert!(with_rows >= 17, "only {with_rows} queries return rows");
}

#[test]
fn teradatas_own_forms_give_their_rows() {
    let cases = [
        (
            "SELECT * FROM (SELECT k MOD 2 AS odd, k, s FROM t) d PIVOT (SUM(k) FOR s IN ('a' AS a, 'b' AS b)) p ORDER BY 1",
            "odd,a,b\n0,4,2\n1,1,\n",
        ),
        (
            "SELECT * FROM (SELECT k, s, NULLIF(s, 'a') AS r FROM t WHERE k < 3) d UNPIVOT (v FOR w IN (s, r AS 'x')) u ORDER BY 1, 2",
            "k,w,v\n1,s,a\n2,s,b\n2,x,b\n",
        ),
        ("SELECT QUANTILE(2, k) AS q, MDIFF(k * k, 2, k) AS d FROM t ORDER BY k", "q,d\n0,\n0,\n1,8\n1,12\n"),
        ("SELECT (s + 1 (NAMED n)) * 2 AS m FROM t AS x (s, k) WHERE n = 3", "m\n6\n"),
        (
            "SELECT day_of_week AS a, day_of_year AS b, week_of_month AS c, week_of_year AS d, quarter_of_calendar AS e
             FROM sys_calendar.calendar WHERE calendar_date IN ('2024-03-02', '2024-03-03') ORDER BY calendar_date",
            "a,b,c,d,e\n7,62,0,8,497\n1,63,1,9,497\n",
        ),
    ];
    for (script, rows) in cases {
        let run = replay(script, "k,s\n1,a\n2,b\n3,c\n4,a\n", "csv");
        assert_eq!(run.stdout, rows, "{script}: {}", run.stderr);
    }
}

#[test]
fn an_approximated_statement_is_not_replayed() {
    let run = replay("SELECT k FROM t SAMPLE WHEN k > 1 THEN 1 END;", "k,s\n1,a\n", "csv");
    assert!(run.code == 1 && run.stderr.contains("a stratified SAMPLE is only approximated"), "{}", run.stderr);
}

#[test]
fn text_stays_text_in_csv_and_is_exact_in_json() {
    let rows = "k,s\n-1,=A1\n2,+b\n3,-c\n4,@d\n5,\"\te\"\n6,-7.5\n7,-inf\n8,\n";
    let query = "SELECT k, s AS \"=s\" FROM t ORDER BY k;";
    let expected = "k,'=s\n-1,'=A1\n2,'+b\n3,'-c\n4,'@d\n5,'\te\n6,-7.5\n7,'-inf\n8,\n";
    assert_eq!(replay(query, rows, "csv").stdout, expected);
    let result = &replay(query, rows, "json").json()["statements"][1]["result"];
    assert_eq!(result["columns"], serde_json::json!(["k", "=s"]));
    assert_eq!([&result["rows"][0], &result["rows"][7]].map(ToString::to_string), ["[-1,\"=A1\"]", "[8,null]"]);
}

//! Exports, `collect`, `export-script` and `bundle`.

use serde_json::Value;
use spoolcast::bundle::{self, Bundle};
use spoolcast::{Inputs, Missing, Source};

use crate::{Folder, spoolcast};

/// The cost of each statement that has a plan, in a run without errors or warnings.
fn costs(files: &[&str]) -> Vec<Value> {
    let run = spoolcast(&[&["explain", "--format", "json"], files].concat());
    assert_eq!((run.code, run.stderr.as_str()), (0, ""));
    let report = run.json();
    let plans = report["statements"].as_array().unwrap().iter().filter_map(|statement| statement.get("plan"));
    plans.map(|plan| plan["cost"].clone()).collect()
}

#[test]
fn a_folder_of_exports_is_planned_as_it_is() {
    let report = spoolcast(&["explain", "examples/exports", "--format", "json"]).json();
    let plan = &report["statements"].as_array().unwrap().last().unwrap()["plan"];
    assert_eq!(plan["rows"], 350.0);
    assert!(plan.to_string().contains("\"partitions\":3"), "{plan}");
}

#[test]
fn a_folder_may_hold_other_files_and_reports_that_name_no_table() {
    let folder = tempfile::tempdir().unwrap();
    for (name, text) in [
        ("schema.txt", "CREATE TABLE \"d\".\"a b\" (id INTEGER, kind INTEGER);\nCREATE TABLE d.other (id INTEGER);"),
        ("pasted.txt", "Unique Values\tColumn Names\n900\t*\n3\tkind\n"),
        ("query.sql", "SELECT * FROM d.\"a b\" WHERE kind = 1;"),
        ("expected.csv", "id;kind\n1;1\n"),
        ("notes.txt", "With luck this is fast."),
    ] {
        std::fs::write(folder.path().join(name), text).unwrap();
    }
    let run = spoolcast(&["explain", folder.path().to_str().unwrap(), "--format", "json"]);
    assert_eq!((run.code, run.json()["statements"][2]["plan"]["rows"].as_f64()), (0, Some(300.0)), "{}", run.stderr);
    for warning in ["expected.csv is left out", "notes.txt is left out", "pasted.txt:1: the report names no table"] {
        assert!(run.stderr.contains(warning), "{}", run.stderr);
    }
    assert_eq!(spoolcast(&["explain", folder.path().join("expected.csv").to_str().unwrap()]).code, 1);
}

#[test]
fn collected_statistics_are_read_back_and_used() {
    let run = spoolcast(&["collect", "examples/collect", "--data", "examples/collect/data"]);
    let catalog = Inputs::read(["examples/collect"]).unwrap().with_text("stats.csv", &run.stdout).catalog().unwrap();
    let rows = |condition: &str| {
        spoolcast::Planner::default()
            .plan_text(&catalog, &format!("SEL * FROM parcel WHERE {condition}"))
            .unwrap()
            .plan()
            .rows
    };
    assert_eq!(["recipient = 'jensen'", "kilos > 3", "depot = 'LYS'"].map(rows), [3.0, 3.0, 2.0].map(Some));
}

#[test]
fn collect_reads_utf_16_and_places_a_bad_cell() {
    let folder = tempfile::tempdir().unwrap();
    let text = "\u{feff}depot\tparcel_no\tsent_on\tkilos\trecipient\r\nHAM\t1\t2024-02-30\t?\t?\r\n";
    std::fs::write(
        folder.path().join("PARCEL.CSV"),
        text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>(),
    )
    .unwrap();
    let run = spoolcast(&["collect", "examples/collect", "--data", folder.path().to_str().unwrap()]);
    assert!(
        run.code == 1 && run.stderr.contains("PARCEL.CSV:2:7: sent_on: `2024-02-30` is not a date"),
        "{}",
        run.stderr
    );
}

#[test]
fn the_export_script_asks_for_exactly_what_is_missing() {
    let script = "DATABASE d;
        CREATE TABLE known (a INTEGER); CREATE TABLE bare (a INTEGER); CREATE TABLE idle (a INTEGER);
        CREATE VIEW used AS SELECT a FROM bare;
        CREATE VOLATILE TABLE work AS (SELECT * FROM other.\"it's\") WITH DATA;
        WITH w AS (SELECT a FROM known) SELECT * FROM w, used, work, absent;
        EXEC nightly;";
    let inputs =
        Inputs::default().with_text("run.sql", script).with_text("s.csv", "TableName,ColumnName,RowCount\nknown,a,5\n");
    let (missing, errors) = Missing::of(inputs.script().unwrap());
    let script = missing.bteq_script();
    let shown: Vec<_> = script.lines().filter_map(|line| line.strip_prefix("SHOW ")).collect();
    let expected = [
        "QUALIFIED SELECT * FROM d.absent;",
        "QUALIFIED SELECT * FROM other.\"it's\";",
        "MACRO d.nightly;",
        "STATISTICS VALUES ON d.absent;",
        "STATISTICS VALUES ON d.bare;",
        "STATISTICS VALUES ON other.\"it's\";",
    ];
    assert_eq!((shown, errors), (expected.to_vec(), vec![]));
    assert!(script.contains("TableName = 'it''s'"));
    assert!(["HASHAMP()+1", "DBC.StatsV", "DBC.TableSizeV"].iter().all(|part| script.contains(part)));
    assert!(!script.contains("DBC.ColumnsV"));
    assert_eq!(spoolcast(&["export-script", "examples/exports", "--amps", "8"]).stdout, "-- Nothing is missing.\n");
}

#[test]
fn what_the_export_script_asks_for_is_read_back() {
    let definitions = "CREATE VIEW \"V\".\"FARE\" AS SELECT \"D\".\"FARE\".\"ID\" FROM \"D\".\"FARE\"\n\
        CREATE MULTISET TABLE d.fare (id INTEGER, zone INTEGER) PRIMARY INDEX (id);";
    let statsv = "\
DatabaseName  TableName                RowCount        UniqueValueCount  NullCount  HighModeFreq  ColumnName
------------  ---------  ----------------------  ----------------------  ---------  ------------  ----------
d             fare        7.00000000000000E 004                       ?          ?             ?  ?
d             fare        7.00000000000000E 004   3.50000000000000E 004          0             2  id
";
    // A piece of 64 KB has ended within the number of rows.
    let statistics = "COLLECT SUMMARY STATISTICS ON d.fare VALUES (/** TableLevelSummary **/ /* RowCount */ 70\n000);";
    let folder = Folder::of(&[
        ("amps.txt", "   AMPCount\n-----------\n         36\n"),
        ("definitions.sql", definitions),
        ("statsv.txt", statsv),
        ("statistics.sql", statistics),
        ("query.sql", "SELECT * FROM v.fare;"),
    ]);
    assert!(folder.run(&["explain", "."]).stdout.contains("70,000 rows, 36 AMPs"));
    assert_eq!(folder.run(&["export-script", "."]).stdout, "-- Nothing is missing.\n");
}

#[test]
fn a_table_too_long_for_show_is_exported_from_the_dictionary() {
    let columns: String = (0..1_600).map(|n| format!("column_{n:04} INTEGER,\n")).collect();
    let cut = &format!("CREATE SET TABLE d.wide ,FALLBACK (\n{columns}")[..31_744];
    let run =
        Folder::of(&[("definitions.sql", cut), ("query.sql", "SELECT * FROM d.wide;")]).run(&["export-script", "."]);
    assert!(run.code == 1 && run.stderr.contains("31,744"), "{}", run.stderr);
    assert!(run.stdout.contains("DBC.ColumnsV\nWHERE (DatabaseName = 'd'") && !run.stdout.contains("SHOW QUALIFIED"));
}

const TWO_TABLES: &str = "CREATE TABLE north.fare (n INTEGER); CREATE TABLE south.fare (s INTEGER);";

/// What is wrong with each statement of some files, and the warnings.
fn faults(files: &[&str]) -> (Vec<String>, Vec<String>) {
    let with = |inputs: Inputs, text: &&str| inputs.with_text("file.txt", text);
    let mut script = [&[TWO_TABLES], files].concat().iter().fold(Inputs::default(), with).script().unwrap();
    (script.by_ref().filter_map(|statement| Some(statement.read().err()?.message)).collect(), script.warnings())
}

#[test]
fn two_views_of_one_bare_name_are_ambiguous() {
    let first = "REPLACE VIEW v AS SEL * FROM north.fare\n";
    let second = "REPLACE VIEW v AS SEL * FROM south.fare\n";
    let filtered = "REPLACE VIEW v AS SEL * FROM north.fare WHERE n > 0\n";
    for export in [[first, second].concat(), [first, filtered, filtered].concat()] {
        for query in ["SELECT * FROM views.v;", "DATABASE views; SELECT * FROM v;"] {
            let (errors, warnings) = faults(&[&export, query]);
            assert!(errors[0].contains("is ambiguous") && warnings[0].contains("also defined at file.txt:1"));
        }
        assert_eq!(faults(&[&export, "SELECT * FROM v;"]).0, [""; 0]);
    }
    for ordinary in [
        format!("{first}{first}SELECT n FROM views.v;"),
        format!("{first}{filtered}SELECT n FROM views.v;"),
        format!("{first}SELECT n FROM views.v; {second}SELECT s FROM views.v;"),
        format!("{first}DROP VIEW v; {second}SELECT s FROM views.v;"),
        format!("DATABASE views; {first}{second}SELECT s FROM views.v;"),
    ] {
        assert_eq!(faults(&[&ordinary]), (vec![], vec![]), "{ordinary}");
    }
}

#[test]
fn views_of_the_dictionary_get_their_databases_and_are_not_used_if_cut() {
    let views = "DatabaseName,TableName,TableKind,RequestTxtOverFlow,RequestText
        a,v,V,,/* old */ create view v as sel * from north.fare
        b,v,V,,REPLACE VIEW \"was v\"(s) AS SEL * FROM south.fare;
        c,v,V,R,REPLACE VIEW v AS SEL * FROM south.fare WHERE s > 1";
    let (errors, warnings) = faults(&[views, "SELECT n FROM a.v; SELECT s FROM b.v; SELECT s FROM c.v;"]);
    assert!(errors.len() == 1 && errors[0].contains("`c.v`") && warnings[0].contains("c.v is cut off"), "{errors:?}");
}

#[test]
fn a_view_without_a_semicolon_ends_at_the_banner_of_a_session() {
    let session = "SHOW VIEW v;\n *** Text of DDL statement returned.\n-----\nREPLACE VIEW v AS SEL n FROM north.fare
 BTEQ -- Enter your SQL request or BTEQ command:\nSELECT TableName, RowCount FROM DBC.StatsV;\n
DatabaseName TableName RowCount\n------------ --------- --------\nnorth        fare             5\n";
    assert_eq!(faults(&[session, "SELECT n FROM v;"]), (vec![], vec![]));
}

#[test]
fn a_bundle_gives_the_same_plans_redacted_or_not() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("run.json");
    let file = file.to_str().unwrap();
    for example in ["examples/exports", "examples/workload", "examples/case-key", "examples/charset"] {
        let expected = costs(&[example, "--amps", "24"]);
        for redact in [&[][..], &["--redact"]] {
            assert_eq!(spoolcast(&[&["bundle", example, "--amps", "24", "-o", file], redact].concat()).code, 0);
            assert_eq!(costs(&[file]), expected, "{example} {redact:?}");
        }
    }
}

#[test]
fn a_bundle_holds_no_password_and_a_redacted_one_no_name_or_text() {
    let script = ".LOGON prod/ann,${WORD}\nCREATE TABLE ${DB}.staff (surname CHAR(9)); -- secret\nSEL * FROM staff WHERE surname = 'Young';";
    let stats = "TableName,ColumnName,RowCount,HighModeFreq,ModeValue\nstaff,surname,90,40,Young\n";
    let mut inputs = Inputs::default().with_text("payroll.sql", script).with_text("payroll.csv", stats);
    inputs.variables =
        [("WORD", "hunter2"), ("DB", "personnel")].map(|(name, value)| (name.into(), value.into())).to_vec();
    let bundle = bundle::pack(inputs).unwrap();
    assert!(!bundle.to_json().contains("hunter2") && bundle.to_json().contains("personnel.staff"));
    let redacted = bundle::redact(bundle).unwrap();
    for word in ["personnel", "staff", "surname", "Young", "secret", "payroll"] {
        assert!(!redacted.to_json().contains(word), "{word}");
    }
    let query = redacted.inputs().script().unwrap().last().unwrap();
    assert_eq!(spoolcast::Planner::default().plans_of(&query).unwrap()[0].rows, Some(40.0));
}

#[test]
fn a_redacted_bundle_renames_the_maps_in_its_settings() {
    let script =
        "CREATE TABLE t, MAP = payroll_map (a INTEGER); CREATE TABLE u, MAP = TD_Map2 (a INTEGER); SEL * FROM t;";
    let maps = "payroll_map:50,TD_Map2:20,unused_map:7";
    let inputs = Inputs::default().with_text("a.sql", script).with_setting("storage.maps", maps);
    let redacted = bundle::redact(bundle::pack(inputs).unwrap()).unwrap();
    assert_eq!(redacted.system["storage.maps"], "\"n2:50,TD_Map2:20\"");
    let query = redacted.inputs().script().unwrap().last().unwrap();
    assert_eq!(spoolcast::Planner::default().plans_of(&query).unwrap()[0].amp_count, Some(50));
}

#[test]
fn every_version_of_the_bundle_is_read_and_a_newer_one_refused() {
    let first = "tests/it/fixtures/bundle-1.json";
    let report = spoolcast(&["explain", first, "--format", "json"]).json();
    let plan = &report["statements"][1]["plan"];
    assert_eq!((plan["rows"].as_f64(), plan["amp_count"].as_u64()), (Some(5000.0), Some(12)));
    let text = std::fs::read_to_string(first).unwrap();
    let error = |text: &str| Bundle::read(&Source::new("run.json", text)).unwrap_err().to_string();
    assert!(error(&text.replacen(": 1,", ": 99,", 1)).contains("has version 99"));
    assert!(error(&text[..text.len() / 2]).starts_with("run.json: the bundle is damaged"));
}

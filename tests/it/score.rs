//! `score`, on real plans in each form that people have them in.

use itertools::Itertools;
use serde_json::{Value, json};

use crate::{Folder, spoolcast};

const SCHEMA: &str = include_str!("../../examples/score/schema.sql");
const STATISTICS: &str = include_str!("../../examples/score/stats.csv");
/// A statement and its plan, which the model predicts.
const HIT: (&str, &str) =
    (include_str!("../../examples/score/scans.sql"), include_str!("../../examples/score/scans.txt"));
/// One that it misses, for want of statistics on the filter.
const MISS: (&str, &str) =
    (include_str!("../../examples/score/florists.sql"), include_str!("../../examples/score/florists.txt"));

/// Scores a folder of these files, with the example's schema and statistics.
fn score(files: &[(&str, &str)]) -> Value {
    let files = [("schema.sql", SCHEMA), ("stats.csv", STATISTICS)].iter().chain(files).copied().collect_vec();
    Folder::of(&files).run(&["score", ".", "--amps", "240", "--format", "json"]).json()
}

fn each(list: &Value, field: &str) -> Value {
    list.as_array().unwrap().iter().map(|item| item[field].clone()).collect()
}

/// Whether each scored plan is right. None may be unscored.
fn outcomes(score: &Value) -> Value {
    assert_eq!(score["unscored"], json!([]));
    each(&score["scored"], "is_right")
}

fn csv(rows: &[&[&str]]) -> String {
    rows.iter().map(|row| row.iter().map(|cell| format!("\"{}\"", cell.replace('"', "\"\""))).join(",")).join("\n")
}

#[test]
fn hits_are_counted_with_their_denominators_and_misses_by_kind() {
    let score = spoolcast(&["score", "examples/score", "--format", "json"]).json();
    let tally = |right, of| json!({"right": right, "of": of});
    let total = &score["total"];
    assert_eq!((&total["plans"], &total["table_geography"]), (&tally(2, 3), &tally(3, 5)));
    assert_eq!(
        (&total["access_path"], &total["join_method"], &total["join_order"]),
        (&tally(5, 5), &tally(1, 2), &tally(0, 0))
    );
    assert_eq!(each(&score["by_joins"], "plans"), json!([tally(1, 1), tally(1, 2)]));

    let kind = &score["misses"][0];
    assert_eq!((&kind["aspect"], &kind["real"]), (&json!("table_geography"), &json!("duplicated")));
    assert_eq!(
        (&kind["misses"][0]["subject"], &kind["misses"][0]["far_estimate"]["real"]),
        (&json!("s"), &json!(5334.0))
    );

    assert!(spoolcast(&["score", "examples/score"]).stdout.starts_with("Wholly right: 2 of 3 real plans scored."));
    assert!(spoolcast(&["score", "examples/score", "--format", "html"]).stdout.contains("<svg"));
}

#[test]
fn another_join_order_is_a_miss_of_the_order_and_of_the_join_that_we_lack() {
    let sql = "SELECT l.outcome FROM post.parcel p, post.scan_log l, post.sender s
        WHERE l.parcel_id = p.parcel_id AND s.sender_id = p.sender_id AND s.sender_id < 3;";
    let plan = "1) First, we do a JOIN step from post.s, which is joined to post.l. post.s and post.l are joined using a
        product join. The result goes into Spool 2. 2) Next, we do a JOIN step from Spool 2, which is joined to post.p.
        Spool 2 and post.p are joined using a nested join. The result goes into Spool 1. -> The contents of Spool 1 are sent back.";
    let score = score(&[("q.sql", sql), ("q.txt", plan)]);
    assert_eq!(score["total"]["join_order"], json!({"right": 0, "of": 1}));
    assert_eq!(score["total"]["join_method"], json!({"right": 0, "of": 2}));
    // The real plan names no access path.
    assert_eq!(score["total"]["access_path"]["of"], 0);
    let order = score["misses"].as_array().unwrap().iter().find(|kind| kind["aspect"] == "join_order").unwrap();
    assert_eq!(order["misses"][0]["real"], "(l, s), then (l, p, s)");
}

#[test]
fn plans_find_their_statements_by_name_by_folder_or_by_tables() {
    let both = (format!("{}{}", HIT.0, MISS.0), format!("{}\n{}", HIT.1, MISS.1));
    for files in [
        &[("sql/q1.sql", HIT.0), ("sql/q2.sql", MISS.0), ("plans/Q1_explain.txt", HIT.1), ("plans/q2.txt", MISS.1)][..],
        &[("a/select.sql", HIT.0), ("a/real.out", HIT.1), ("b/select.sql", MISS.0), ("b/real.out", MISS.1)],
        &[("all.sql", &both.0), ("all.txt", &both.1)],
        &[("report.sql", &both.0), ("first.txt", HIT.1), ("second.txt", MISS.1)],
    ] {
        assert_eq!(outcomes(&score(files)), json!([true, false]), "{}", files[0].0);
    }
}

#[test]
fn each_folder_keeps_its_own_definitions_and_dml_changes_no_row_count() {
    let elsewhere = SCHEMA.replace(
        ") PRIMARY INDEX (parcel_id);\n\nCREATE MULTISET TABLE post.sender",
        ") PRIMARY INDEX (scanned_on);\n\nCREATE MULTISET TABLE post.sender",
    );
    let files = [
        ("stats.csv", STATISTICS),
        ("a/ddl/schema.sql", &elsewhere),
        ("a/q.sql", HIT.0),
        ("a/q.txt", HIT.1),
        ("b/ddl/schema.sql", SCHEMA),
        ("b/q.sql", HIT.0),
        ("b/q.txt", HIT.1),
    ];
    assert_eq!(outcomes(&Folder::of(&files).run(&["score", ".", "--format", "json"]).json()), json!([false, true]));

    let alone = score(&[("q.sql", MISS.0), ("q.txt", MISS.1)]);
    let after_delete = score(&[("a.sql", "DELETE FROM post.sender;"), ("q.sql", MISS.0), ("q.txt", MISS.1)]);
    assert_eq!(after_delete["misses"], alone["misses"]);
    assert!(after_delete["warnings"][0].as_str().unwrap().starts_with("no real plan goes with 1 statement"));
}

#[test]
fn a_session_log_gives_each_plan_its_statement_and_the_definitions_above_it() {
    let explain = |(sql, plan): (&str, &str)| {
        format!(
            "+---------+---------+\nEXPLAIN {sql}\n *** Help information returned. 14 rows.\n\nExplanation\n------------\n{plan}\n"
        )
    };
    let redefinition = "+---------+---------+\nDROP TABLE post.scan_log;\n *** Table has been dropped.\n\
        CREATE TABLE post.scan_log (parcel_id BIGINT, scanned_on DATE) PRIMARY INDEX (scanned_on);\n";
    let log =
        format!(".LOGON prod/ann,hunter2\n{}{}{redefinition}{}.QUIT\n", explain(HIT), explain(MISS), explain(HIT));
    for log in [log.clone(), log.replace('\n', "\r\n"), log.replace('\n', "\r")] {
        let score = score(&[("session.log", &log)]);
        assert_eq!(outcomes(&score), json!([true, false, false]));
        assert_eq!(score["scored"][0]["line"], 3);
    }
    assert_eq!(outcomes(&score(&[("pasted.txt", &format!("{}\n{}", HIT.0, HIT.1))])), json!([true]));
}

#[test]
fn dbql_gives_each_plan_its_statement_by_query_id() {
    let (start, end) = HIT.1.split_at(301);
    let explains = csv(&[
        &["QueryID", "ExpRowNo", "ExplainText"],
        &["307190000000000001", "2", end],
        &["307190000000000001", "1", start],
        &["307190000000000002", "1", MISS.1],
        &["307190000000000003", "1", MISS.1],
        &["307190000000000004", "1", MISS.1],
    ]);
    let sql =
        csv(&[&["QueryID", "SqlRowNo", "SqlTextInfo"], &["307190000000000001", "1", &HIT.0.replace("post.", "")]]);
    let cut =
        format!("{:200}", MISS.0.replace(';', " AND 1 = 1")).replace("  ", " +0").chars().take(200).collect::<String>();
    let log = csv(&[
        &["QueryID", "DefaultDatabase", "QueryText"],
        &["307190000000000001", "post", "SELECT p.label"],
        &["307190000000000002", "post", MISS.0],
        &["307190000000000003", "post", &cut],
    ]);
    let score = score(&[("explains.csv", &explains), ("sql.csv", &sql), ("log.csv", &log), ("other.sql", MISS.0)]);
    assert_eq!(each(&score["scored"], "is_right"), json!([true, false]));
    assert_eq!(each(&score["unscored"], "query_id"), json!(["307190000000000003", "307190000000000004"]));
}

/// The example's miss as EXPLAIN IN XML has it, with or without DDL.
fn xml_plan(has_ddl: bool) -> String {
    let escaped = |text: &str| text.replace('"', "&quot;").replace('<', "&lt;").replace('\n', "&#xD;");
    let relation = |name: &str, rows: u32, columns: [&str; 3]| {
        let ddl = SCHEMA.split_inclusive(';').find(|ddl| ddl.contains(&format!("post.{name} "))).unwrap();
        let ddl = if has_ddl { format!(r#"RelationDDL="{}""#, escaped(ddl)) } else { String::new() };
        let field = |column: &str| {
            let code = if column.ends_with("_id") { "I" } else { "CF" };
            format!(r#"<Field Id="{name}.{column}" FieldName="{column}" FieldType="{code}" DataLength="4"/>"#)
        };
        let index = format!(r#"<Index IndexNum="1"><FieldRef Ref="{name}.{}"/></Index>"#, columns[0]);
        format!(
            r#"<Relation TableName="{name}" Cardinality="{rows}" {ddl}>{}{index}</Relation>"#,
            columns.map(field).concat()
        )
    };
    let text = MISS.1.replace("\n     ", " ").replace("\n  ->", " ->");
    let steps = text
        .lines()
        .zip(1..)
        .map(|(step, number)| format!(r#"<PlanStep StepLev1Num="{number}" StepText="{}"/>"#, escaped(step)));
    format!(
        r#"<?xml version="1.0"?><QryPlanXML xmlns="http://schemas.teradata.com/queryplan"><Query>
        <Request DefaultDatabase="post" QueryText="{}"/>
        <ObjectDefs><Database DatabaseName="post">{}{}</Database></ObjectDefs><Plan>{}</Plan>
        <Configuration NumAMPs="240" ReleaseInfo="16.20.53.09"/><User UserName="annabel"/></Query></QryPlanXML>"#,
        escaped(MISS.0),
        relation("parcel", 20_000_000, ["parcel_id", "sender_id", "label"]),
        relation("sender", 3_000_000, ["sender_id", "trade", "company"]),
        steps.format("\n")
    )
}

#[test]
fn an_xml_plan_needs_no_other_file() {
    let logged = csv(&[&["QueryID", "XMLRowNo", "XMLTextInfo"], &["7", "1", &xml_plan(true)]]);
    let folder = Folder::of(&[("a.xml", &xml_plan(true)), ("b.xml", &xml_plan(false)), ("log.csv", &logged)]);
    let score = folder.run(&["score", ".", "--format", "json"]).json();
    assert_eq!(score["unscored"], json!([]));
    assert_eq!(each(&score["scored"], "doubts"), json!([[], ["no_ddl"], []]));

    let mapped = &folder.run(&["map", "a.xml", "--format", "json"]).json()["statements"][0];
    assert_eq!(each(&mapped["plan"]["steps"], "op"), json!(["lock", "lock", "lock", "retrieve", "join", "other"]));
    assert_eq!(mapped["predicted"]["amp_count"], 240);
    assert_eq!(mapped["predicted"]["notes"], Value::Null);
}

#[test]
fn parallel_steps_of_an_xml_plan_are_numbered_by_their_attributes() {
    let step = |number, place, text: &str| {
        format!(r#"<PlanStep StepLev1Num="{number}" StepLev2Num="{place}" StepText="{text}"/>"#)
    };
    let retrieve = "We do a RETRIEVE step from t into Spool 2.";
    let first = format!("2) Next, we execute the following steps in parallel. 1) {retrieve}");
    let steps =
        [step(1, 0, "1) First, we lock t for read."), step(2, 1, &first), step(2, 2, retrieve), step(3, 0, retrieve)];
    let xml = format!("<QryPlanXML><Query><Request/><Plan>{}</Plan></Query></QryPlanXML>", steps.concat());
    let plans = spoolcast::RealPlan::read(&spoolcast::Source::new("plan.xml", xml)).unwrap();
    assert_eq!(plans[0].plan.steps.iter().map(spoolcast::report::words::number).join(" "), "1 2.1 2.2 3");
}

#[test]
fn what_cannot_be_scored_is_named_and_never_counted() {
    let start_of_plan = &HIT.1[..HIT.1.find("5) Finally").unwrap()];
    let xml = xml_plan(true);
    for (files, obstacle) in [
        (&[("q.sql", HIT.0), ("q.txt", start_of_plan)][..], "not_understood"),
        (&[("q.sql", HIT.0), ("q.txt", &HIT.1.replace("merge join", "quantum join"))], "not_understood"),
        (&[("q.txt", HIT.1)], "no_statement"),
        (&[("a.sql", HIT.0), ("b.sql", &HIT.0.replace("p.label", "p.grams")), ("q.txt", HIT.1)], "no_statement"),
        (&[("q.sql", "SELECT 1 FROM post.missing;"), ("q.txt", HIT.1)], "not_planned"),
        (&[("q.sql", HIT.0), ("q.txt", &HIT.1.replace("post.l", "post.some_index"))], "other_tables"),
        (&[("q.log", &format!("EXPLAIN SELECT 1; {}{}", HIT.0, HIT.1))], "several_statements"),
        (&[("q.xml", &xml[..xml.len() / 2])], "unreadable"),
    ] {
        let score = score(files);
        assert_eq!(each(&score["unscored"], "obstacle"), json!([obstacle]), "{score}");
        assert_eq!(score["total"]["plans"], json!({"right": 0, "of": 0}));
    }
    let run = spoolcast(&["score", "examples/case-key"]);
    assert!(run.code == 1 && run.stderr.contains("no real plan"), "{}", run.stderr);
}

#[test]
fn the_bundle_of_misses_has_no_name_or_literal_and_gives_the_same_misses() {
    let view =
        "REPLACE VIEW post.tradespeople AS SELECT * FROM post.sender; CREATE TABLE post.unrelated (zebra INTEGER);";
    let through_view = MISS.0.replace("post.sender s", "post.tradespeople s");
    let in_view = MISS.1.replace("post.s ", "post.sender in view s ").replace("TD_Map1", "Finance_Map").replace(
        "duplicated on all AMPs",
        "redistributed by the hash code of (post.sender.company || 'confidential') to all AMPs",
    );
    let folder = Folder::of(&[
        ("text/schema.sql", &format!("{SCHEMA}{view}")),
        ("text/stats.csv", STATISTICS),
        ("text/hit.sql", HIT.0),
        ("text/hit.txt", HIT.1),
        ("text/mondays.sql", &format!("-- annabel wrote this\n{}", MISS.0)),
        ("text/mondays.txt", MISS.1),
        ("text/tuesdays.sql", &through_view),
        ("text/tuesdays.txt", &in_view),
        ("xml/a.xml", &xml_plan(true)),
    ]);
    let run = folder.run(&["score", "text", "xml", "--amps", "240", "--misses", "misses.json", "--format", "json"]);
    assert_eq!(run.stderr, "");
    let bundle = std::fs::read_to_string(folder.path().join("misses.json")).unwrap().to_lowercase();
    let words = bundle.replace("\\n", " ").split(|c: char| !c.is_alphanumeric()).map(str::to_owned).collect_vec();
    let private = "post parcel sender depot grams label trade company florist tradespeople unrelated zebra finance confidential \
        annabel mondays tuesdays p s";
    for word in private.split_whitespace() {
        assert!(!words.iter().any(|own| own == word), "{word} in {bundle}");
    }

    let kinds = |score: &Value| {
        let kind = |kind: &Value| {
            json!([kind["aspect"], kind["real"], kind["predicted"], kind["misses"].as_array().unwrap().len()])
        };
        score["misses"].as_array().unwrap().iter().map(kind).collect_vec()
    };
    let again = folder.run(&["score", "misses.json", "--format", "json"]).json();
    assert_eq!(outcomes(&again), json!([false, false, false]));
    assert_eq!(kinds(&again), kinds(&run.json()));
}

#[test]
fn the_bundle_of_misses_has_join_indexes_and_maps_redacted_and_the_date_only_if_needed() {
    let schema = format!(
        "{SCHEMA} CREATE JOIN INDEX post.weights AS SELECT sender_id, SUM(grams) AS total FROM post.parcel GROUP BY 1;"
    );
    let counted = "DatabaseName,TableName,ColumnName,RowCount,MinValue,MaxValue\npost,weights,total,777001,1234,8765\n";
    let of_today = MISS.0.replacen("SELECT", "SELECT CURRENT_DATE,", 1);
    for (query, needs_today) in [(MISS.0, false), (&of_today, true)] {
        let folder = Folder::of(&[
            ("schema.sql", &schema),
            ("stats.csv", STATISTICS),
            ("weights.csv", counted),
            ("q.sql", query),
            ("q.txt", MISS.1),
        ]);
        let run = folder.run(&["score", ".", "--amps", "240", "--set", "storage.maps=finance:9", "--misses", "m.json"]);
        let bundle = std::fs::read_to_string(folder.path().join("m.json")).unwrap();
        assert!(bundle.contains(" 777001") && !bundle.contains(" 1234,") && !bundle.contains("finance"), "{bundle}");
        assert_eq!((bundle.contains("today"), run.stderr.contains("every real date")), (needs_today, needs_today));
    }
}

#[test]
fn no_bundle_is_written_without_a_miss() {
    let folder = Folder::of(&[("schema.sql", SCHEMA), ("stats.csv", STATISTICS), ("q.sql", HIT.0), ("q.txt", HIT.1)]);
    let run = folder.run(&["score", ".", "--amps", "240", "--misses", "m.json"]);
    assert_eq!((run.code, run.stderr.trim()), (0, "note: no plan was missed, so m.json is not written"));
    assert!(!folder.path().join("m.json").exists());
}

#[test]
fn a_cardinality_that_is_no_row_count_makes_an_xml_plan_unreadable() {
    for rows in ["inf", "1e308", "NaN", "-5"] {
        let xml = xml_plan(true).replace("Cardinality=\"3000000\"", &format!("Cardinality=\"{rows}\""));
        let unscored = &score(&[("q.xml", &xml)])["unscored"][0];
        let reason = format!("the Cardinality of post.sender in the XML plan must be from 0 to 1e18, not {rows}");
        assert!(unscored["obstacle"] == "unreadable" && unscored["reason"].to_string().contains(&reason), "{unscored}");
    }
}

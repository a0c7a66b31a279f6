//! A query fix keeps what the user wrote, and its check proves what it claims.

use spoolcast::advice::{Advice, Advisor, Code, Fix};
use spoolcast::replay::Database;
use spoolcast::{Inputs, sql};

const SCHEMA: &str = "
    CREATE MULTISET TABLE loan (id INTEGER NOT NULL, reader INTEGER, branch INTEGER, fee INTEGER, due DATE FORMAT 'YYYYMMDD');
    CREATE MULTISET TABLE reader (id INTEGER NOT NULL, card INTEGER, town INTEGER);
    CREATE MULTISET TABLE pass (code VARCHAR(18), holder INTEGER NOT NULL, serial INTEGER NOT NULL) PRIMARY INDEX (code);";

const STATISTICS: &str = "TableName,ColumnName,RowCount,UniqueValueCount,NullCount,HighModeFreq
loan,,8e8,,,
loan,id,8e8,8e8,0,1
loan,reader,8e8,8e8,0,1
loan,branch,8e8,4e8,0,1e8
loan,fee,8e8,9e5,0,900
reader,,3e7,,,
reader,id,3e7,3e7,0,1
reader,card,3e7,3e7,0,1
reader,town,3e7,70,0,5e5
pass,,6e8,,,
pass,code,6e8,6e8,0,1
pass,holder,6e8,6e8,0,1
pass,serial,6e8,6e8,0,1
";

fn advice(script: &str) -> Vec<Advice> {
    advice_on(STATISTICS, script)
}

fn advice_on(statistics: &str, script: &str) -> Vec<Advice> {
    let inputs = Inputs::default()
        .with_text("site.toml", "today = 2031-05-06")
        .with_text("schema.sql", SCHEMA)
        .with_text("stats.csv", statistics)
        .with_text("job.sql", script);
    let statements: Vec<_> = inputs.script().unwrap().collect();
    Advisor::default().advise(&statements).into_iter().flatten().map(Result::unwrap).collect()
}

fn fixes(script: &str, code: Code) -> Vec<Fix> {
    let findings = advice(script).into_iter().flat_map(|advice| advice.findings);
    let found: Vec<_> = findings.filter(|finding| finding.has_code(code)).collect();
    found.iter().flat_map(|finding| finding.cures()).map(|(fix, _)| fix.clone()).collect()
}

/// Most rows are padded and then hashed on their NULL. No rewrite may copy the RANDOM.
const SKEWED: &str = "SELECT q.town FROM loan l LEFT JOIN reader r ON r.id = l.reader AND r.town = 1 \
    LEFT JOIN reader q ON q.card = r.card AND q.town > l.fee + RANDOM(1, 2) WHERE due >= CURRENT_DATE;";

#[test]
fn a_split_does_not_save_by_hiding_skew() {
    let by_a_frequent_value = "SELECT branch FROM loan QUALIFY MAX(fee) OVER (PARTITION BY branch) > 9;";
    let by_padding =
        SKEWED.replace("LEFT JOIN reader q", "FULL JOIN reader q").replace("WHERE due >= CURRENT_DATE", "");
    for script in [by_a_frequent_value, &by_padding] {
        assert!(advice(script)[0].findings.iter().any(|finding| finding.code == Code::SkewedRedistribution));
        assert!(fixes(script, Code::VolatileSplit).is_empty(), "{script}");
    }
}

#[test]
fn a_split_and_a_probe_keep_the_current_date() {
    let split = fixes(SKEWED, Code::VolatileSplit).remove(0).sql;
    let probe = advice(SKEWED).remove(0).probes.remove(0).sql;
    for sql in [split, probe.clone()] {
        assert!(sql.contains("CURRENT_DATE") && !sql.contains("2031"), "{sql}");
    }
    assert!(probe.starts_with("LOCKING ROW FOR ACCESS"), "{probe}");
}

#[test]
fn the_splits_of_one_script_can_all_be_pasted() {
    let splits = fixes(&format!("{SKEWED}\n{SKEWED}"), Code::VolatileSplit);
    for (split, name) in [(&splits[0], "vt_split_1"), (splits.last().unwrap(), "vt_split_2")] {
        assert!(split.sql.ends_with(&format!("DROP TABLE {name};")), "{}", split.sql);
    }
}

#[test]
fn a_comparison_rests_on_the_user_s_own_text() {
    let catalog = sql::catalog(SCHEMA).unwrap();
    let compare = |old: &str| sql::comparison(&catalog, old, "SELECT fee FROM loan");
    let with = "WITH w AS (SELECT zeroifnull(fee) AS fee FROM loan)";
    assert!(compare(&format!("{with} SELECT fee FROM w ORDER BY 1")).unwrap().contains(with));
    for by_chance in ["SELECT fee FROM loan SAMPLE 9", "SELECT TOP 9 fee FROM loan", "SELECT RANDOM(1, 9) FROM loan"] {
        assert!(compare(by_chance).unwrap_err().message.contains("chance"), "{by_chance}");
    }
}

#[test]
fn no_volatile_table_is_made_where_ddl_cannot_stand() {
    for script in [
        format!("BT;\n{SKEWED}\nET;"),
        format!("BEGIN /* all or none */ TRANSACTION;\n.IF ERRORCODE <> 0 THEN ET;\n{SKEWED}"),
        format!("DELETE FROM pass\n;{SKEWED}"),
        format!(".IF ACTIVITYCOUNT > 0 THEN {SKEWED}"),
        format!("EXPLAIN {SKEWED}"),
        format!(".SET SESSION TRANSACTION ANSI\n{SKEWED}"),
        format!("USING (d DATE) {}", SKEWED.replace("CURRENT_DATE", ":d")),
    ] {
        assert!(fixes(&script, Code::VolatileSplit).is_empty(), "{script}");
    }
}

#[test]
fn a_shared_table_spans_nothing_unseen() {
    let report =
        |call| format!("SELECT r.town, {call}(l.fee) FROM loan l JOIN reader r ON l.reader = r.card GROUP BY 1;\n");
    let around = |between: &str| {
        let script = format!("{}{}{between}\n{}{}", report("SUM"), report("MIN"), report("MAX"), report("COUNT"));
        fixes(&script, Code::RepeatedJoin)
    };
    for harmless in ["", ".IF ERRORCODE <> 0 THEN .QUIT 8", "DELETE FROM pass;"] {
        assert_eq!(around(harmless).len(), 4, "{harmless}");
    }
    for unseen in
        ["CALL refresh();", ".RUN FILE = more.btq", ".OS ./load.sh", ".LOGOFF", "DELETE FROM reader;", "DELET reader;"]
    {
        assert!(around(unseen).is_empty(), "{unseen}");
    }
    assert!(around(".LABEL again").is_empty());

    let trigger = "CREATE TRIGGER g AFTER DELETE ON pass FOR EACH ROW (DELETE FROM reader;);\n";
    let [first, second] = [["SUM", "MIN"], ["MAX", "COUNT"]].map(|calls| calls.map(report).concat());
    assert!(fixes(&format!("{trigger}{first}DELETE FROM pass;\n{second}"), Code::RepeatedJoin).is_empty());

    let locked = (first + &second).replace("SELECT", "LOCKING ROW FOR ACCESS SELECT");
    assert!(fixes(&locked, Code::RepeatedJoin)[0].sql.starts_with("LOCKING ROW FOR ACCESS\nCREATE"));
}

#[test]
fn the_check_for_not_exists_sees_the_nulls_of_an_outer_join() {
    let query =
        "SELECT id FROM loan WHERE id NOT IN (SELECT p.holder FROM loan l LEFT JOIN pass p ON p.serial = l.id);";
    let mut risks = fixes(query, Code::NotInNullable).into_iter().flat_map(|fix| fix.risks);
    let check = risks.next().unwrap().check;
    let (catalog, mut database) = (sql::catalog(SCHEMA).unwrap(), Database::default());
    let mut run = |text: &str| database.run(&catalog, &sql::query(&catalog, text).unwrap()).unwrap().rows;
    run("INSERT INTO loan (id) VALUES (1)");
    assert_eq!(run(&check)[0][0].to_string(), "1", "{check}");
    run("INSERT INTO pass VALUES ('a', 5, 1)");
    assert_eq!(run(&check)[0][0].to_string(), "0", "{check}");
}

#[test]
fn a_quoted_number_keeps_its_digits() {
    for number in ["123456789012345679", "00420", "7.50"] {
        let fix = fixes(&format!("SELECT holder FROM pass WHERE code = {number};"), Code::TypeMismatch).remove(0);
        assert!(fix.sql.contains(&format!("'{number}'")), "{}", fix.sql);
        assert!(fix.risks[0].check.contains(&format!("'{number}'")), "{}", fix.risks[0].check);
    }
}

#[test]
fn an_alias_is_not_given_to_a_name_that_an_inner_block_would_capture() {
    let query = |inner| {
        format!(
            "SELECT l.id FROM loan l WHERE EXISTS (SELECT 1 FROM reader {inner} WHERE {inner}.id = loan.id) AND loan.fee = 1;"
        )
    };
    assert!(fixes(&query("l"), Code::AliasMisuse).is_empty());
    assert!(fixes(&query("r"), Code::AliasMisuse)[0].sql.contains("r.id = l.id"));
}

#[test]
fn a_probe_of_nested_views_stays_near_their_size() {
    let layer = |n: usize| {
        format!("REPLACE VIEW v{} AS SELECT CASE WHEN fee < {n} THEN {n} ELSE fee END AS fee FROM v{n};\n", n + 1)
    };
    let views = format!("REPLACE VIEW v0 AS SELECT fee FROM loan;\n{}", (0..30).map(layer).collect::<String>());
    let probes = advice(&format!("{views}SELECT r.town FROM v30 v JOIN reader r ON r.id = v.fee;")).remove(0).probes;
    assert!(probes[0].sql.len() < 10 * views.len(), "{}", probes[0].sql.len());
}

#[test]
fn a_comparison_sees_case_padding_and_width() {
    let (catalog, mut database) = (sql::catalog(SCHEMA).unwrap(), Database::default());
    let mut run = |text: &str| database.run(&catalog, &sql::query(&catalog, text).unwrap()).unwrap().rows;
    run("INSERT INTO pass VALUES ('abc', 1, 1)");
    let mut differences = |old: &str, new: &str| {
        let [old, new] = [old, new].map(|value| format!("SELECT {value} AS v FROM pass"));
        run(&sql::comparison(&catalog, &old, &new).unwrap()).len()
    };
    assert_eq!(differences("code", "TRIM(code)"), 0);
    for (old, new) in [
        ("code", "UPPER(code)"),
        ("code", "code || ' '"),
        ("CAST(code AS CHAR(2))", "code"),
        ("holder", "holder + 0.25"),
    ] {
        assert_eq!(differences(old, new), 2, "{old} against {new}");
    }
}

#[test]
fn a_new_parameter_is_declared_beside_the_users_own() {
    let added = [("due".into(), spoolcast::algebra::DataType::Date)];
    let declared = |text: &str| sql::declaring(text, &added).ok();
    assert_eq!(declared("USING (n INT) SEL :n").unwrap(), "USING (n INT, due DATE) SEL :n");
    assert_eq!(declared("EXPLAIN SEL 1").unwrap(), "EXPLAIN USING (due DATE)\nSEL 1");
    assert_eq!([declared("SEL ?"), declared("SEL :due")], [None, None]);
}

#[test]
fn no_fix_rests_on_a_fact_that_a_value_in_the_statistics_breaks() {
    let is_offered = |least: i32| {
        let statistics = format!(
            "TableName,ColumnName,RowCount,UniqueValueCount,MinValue,MaxValue
loan,id,8e8,8e8,{least},900000000
reader,id,3e7,3e7,1,30000000"
        );
        let findings = advice_on(&statistics, "SELECT fee, town FROM loan l JOIN reader r ON ABS(l.id) = r.id;")
            .remove(0)
            .findings;
        findings.iter().flat_map(|finding| finding.cures()).any(|(fix, _)| fix.summary.contains("as stored"))
    };
    assert!(is_offered(1) && !is_offered(-5));
}

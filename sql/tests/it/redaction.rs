//! What redaction hides, and what it keeps.

use itertools::Itertools;
use jiff::civil::date;
use proptest::prelude::*;
use spoolcast_algebra::{Collation, ObjectName, Value};
use spoolcast_catalog::{Statistic, Statistics, Subject};
use spoolcast_sql::{Redaction, catalog, prepare, read, statements};

#[test]
fn redacted_scripts_bind_to_the_same_operators() {
    let shapes = |script: &str| {
        let mut catalog = catalog("").unwrap();
        let shape = |statement: spoolcast_sql::Statement| {
            let reading = read(&catalog, statement.text).map_err(|error| error.kind)?;
            catalog = reading.catalog.unwrap_or(catalog.clone());
            let kinds =
                |query: &spoolcast_algebra::Query| query.rels.0.iter().map(std::mem::discriminant).collect_vec();
            Ok::<_, spoolcast_sql::ErrorKind>((statement.line, reading.queries.iter().map(kinds).collect_vec()))
        };
        statements(script).map(shape).filter_map(Result::ok).collect_vec()
    };
    insta::glob!("cases/*.sql", |path| {
        let script =
            include_str!("schema.sql").to_owned() + &prepare(&std::fs::read_to_string(path).unwrap(), |_| None);
        let redacted = Redaction::new(&[&script], &[], 1).script(&script);
        for secret in ["sale", "shop", "amount", "oslo", "hunter2", "flag", "łódź", "tidy"] {
            assert!(!redacted.to_lowercase().contains(secret), "{secret} in {redacted}");
        }
        let planned =
            |shapes: Vec<(usize, Vec<_>)>| shapes.into_iter().filter(|(_, queries)| !queries.is_empty()).collect_vec();
        for (after, before) in planned(shapes(&redacted)).into_iter().zip_eq(planned(shapes(&script))) {
            assert_eq!(after, before);
        }
    });
}

proptest! {
    #![proptest_config(crate::robustness::seeded(200))]

    #[test]
    fn redacted_texts_compare_as_they_did(texts in prop::collection::vec("[a-cX-Z1-3 _éÜЖ]{0,5}", 2..8)) {
        let script = texts.iter().map(|text| format!("SELECT '{text}';")).join("");
        let redaction = Redaction::new(&[&script], &[], 1);
        for (a, b) in texts.iter().cartesian_product(&texts) {
            let (x, y) = (redaction.text(a), redaction.text(b));
            prop_assert_eq!(Collation::CaseBlind.compare(&x, &y), Collation::CaseBlind.compare(a, b));
            prop_assert_eq!((x == y, x.starts_with(&y)), (a == b, a.starts_with(b)));
        }
    }
}

/// The numbers on each line of a redacted script, apart from those in names.
fn figures(script: &str, secret: u64) -> Vec<Vec<i64>> {
    let redacted = Redaction::new(&[script], &[], secret).script(script);
    let of_line =
        |line: &str| line.split(|it: char| !it.is_alphanumeric() && it != '-').flat_map(|word| word.parse()).collect();
    redacted.lines().map(of_line).collect()
}

const ACCOUNTS: &str = "CREATE TABLE account (id BIGINT COMPRESS (70004444), grade BYTEINT, opened DATE, note CHAR(12))
    PRIMARY INDEX (id) PARTITION BY RANGE_N(grade BETWEEN 100 AND 127 EACH 3);
    SELECT TOP 20000 grade * 3600 FROM account WHERE id BETWEEN 70000000 AND 79999999 GROUP BY 1 HAVING COUNT(*) > 2;
    SELECT 1 FROM account WHERE id IN (70004444, '71234567') AND grade = 103;
    INSERT INTO account VALUES (71234567, 103, NULL, NULL);
    SELECT HASHROW(71234567) FROM elsewhere WHERE card = 4929123456781234;";

#[test]
fn bounds_keep_their_distances_and_structure_stays() {
    for secret in 0..20 {
        let lines = figures(ACCOUNTS, secret);
        let (&[compressed, 12], &[first, last, 3], &[20_000, 3_600, low, high, 1, 2], &[1, a, b, grade]) =
            (&lines[0][..], &lines[1][..], &lines[2][..], &lines[3][..])
        else {
            panic!("{lines:?}");
        };
        assert_eq!((last - first, grade - first, high - low), (27, 3, 9_999_999));
        assert!(first != 100 && first >= -128 && last <= 127 && low != 70_000_000);
        assert!(low < a && a < b && b < high && a == compressed);
        assert_eq!(lines[4], [b, grade]);
    }
}

#[test]
fn a_value_that_is_only_looked_up_does_not_follow_from_the_bounds() {
    let drawn = (0..20).map(|secret| figures(ACCOUNTS, secret)).collect_vec();
    assert!(drawn.iter().map(|lines| lines[3][2] - lines[2][2]).all_unique());
    assert!(drawn.iter().flat_map(|lines| lines[5].clone()).all_unique());
}

#[test]
fn dates_and_years_move_alike_in_every_notation() {
    let script = "CREATE TABLE t (d DATE);
        SELECT 1 FROM t WHERE d IN (DATE '2024-02-29', '29.02.2024', 1240229, DATE '9999-12-31') AND EXTRACT(YEAR FROM d) = 2024;";
    let redaction = Redaction::new(&[script], &[], 3);
    let year: i32 = redaction.date("2024").parse().unwrap();
    let expected = format!(
        "(DATE '{year}-02-29', '29.02.{year}', {}0229, DATE '9999-12-31') AND EXTRACT(YEAR FROM n2) = {year};",
        year - 1900
    );
    assert!(
        year != 2024 && year % 4 == 0 && redaction.script(script).ends_with(&expected),
        "{}",
        redaction.script(script)
    );
}

#[test]
fn nothing_of_the_user_shows_in_any_place() {
    // All that is the user's has `zork` or `4929` in it.
    let script =
        "CREATE TABLE t, WITH JOURNAL TABLE = zork_db.zork_journal (id INTEGER CHECK (zork_valid(id) > 4929123),
            day_no DATE FORMAT 'YYYY-MM-DD', shape zork_type, note CHAR(9) TITLE 'Zork' DEFAULT 'zork' FORMAT 'X(9)');
        SELECT id + 4929123456781234, 4929123456 * id, id MOD 49291, id * 0.49294929, -49291234 - id FROM t;
        SELECT 1 FROM t WHERE id = 4929123456781234 OR day_no = 4929123456781234 OR day_no = 'zork-4929';
        SELECT 1 FROM t WHERE EXTRACT(YEAR FROM day_no) = 4929123456 OR note = CAST('zork 1' AS DATE);
        SELECT id (FORMAT '\"Zork\"ZZ9.99'), CAST(id AS FORMAT '4929-999') (TITLE 'zork') FROM t;
        SELECT zork_score(id), zork_db.zork_rank(id), td_sysfnlib.zork_f(id), t.shape.zork_area(), NEW zork_point(1),
            CAST(id AS zork_money), TRANSLATE(note USING zork_map), ?zork_prompt, :zork_parameter,
            CURRENT_TIMESTAMP AT TIME ZONE 'Zork Central' FROM t;
        SELECT * FROM zork_operator(ON t PARTITION BY id USING zork_option('zork') zork_size(49291234)) AS d;
        COLLECT STATISTICS COLUMN (zork_bucket(id)) AS zork_statistic ON t;
        .SET SESSION TRANSACTION ANSI zork";
    for secret in 0..10 {
        let redacted = Redaction::new(&[script], &[], secret).script(script);
        assert_eq!(statements(&redacted).count(), statements(script).count(), "{redacted}");
        let words = |text: &str| text.split(|it: char| !it.is_alphanumeric()).map(str::to_lowercase).collect_vec();
        let own = words(script).into_iter().filter(|word| word.contains("zork") || word.contains("4929")).collect_vec();
        assert!(!words(&redacted).iter().any(|word| own.contains(word)), "{redacted}");
        let divisor = redacted.split_once(" MOD ").unwrap().1.split_once(',').unwrap().0;
        assert_eq!(divisor.len(), "49291".len());
        assert!(["'YYYY-MM-DD'", "'X(9)'", "ZZ9.99'"].iter().all(|format| redacted.contains(format)), "{redacted}");
    }
}

#[test]
fn built_in_functions_and_formats_stay() {
    let script = "SELECT NVL(1, 2), DECODE(1, 2, 3), POWER(1, 2), OREPLACE('', ''), LAG(1) OVER (ORDER BY 1), UCASE(''), \
        TRANSLATE('' USING LATIN_TO_UNICODE), NEW JSON('').JSONExtractValue(''), TD_SYSFNLIB.TO_CHAR(1), \
        1 (FORMAT 'GLZ(I)D9(F)'), 1 (FORMAT '-ZZ,ZZ9V99'), 1 (FORMAT 'Y4-MM-DDBHH:MI:SS.S(6)Z'), 1 (FORMAT 'EEEE,BDDMMMYY');";
    assert_eq!(Redaction::new(&[script], &[], 1).script(script), script);
}

#[test]
fn the_units_and_formats_that_are_evaluated_stay() {
    let script = "SELECT TRUNC(ADD_MONTHS(d, 1), 'mm'), NEXT_DAY(d, 'FRIDAY'), TO_DATE('15032026', 'DDMMYYYY'), \
        TRUNC(d, 'zork'), COALESCE(TRUNC(d), 'MM');";
    let redaction = Redaction::new(&[script], &[], 3);
    let year = redaction.date("2026");
    let expected = format!(
        "SELECT TRUNC(ADD_MONTHS(n1, 1), 'mm'), NEXT_DAY(n1, 'FRIDAY'), TO_DATE('1503{year}', 'DDMMYYYY'), \
        TRUNC(n1, 'baaa'), COALESCE(TRUNC(n1), 'AA');"
    );
    assert_eq!(redaction.script(script), expected);
}

#[test]
fn statistics_of_computed_columns_and_expressions_keep_no_value() {
    let script = "CREATE TABLE t (k INTEGER, grams INTEGER, d DATE, c CHAR(4));
        CREATE JOIN INDEX j AS SELECT k, SUM(grams) AS total, MAX(d + 1) AS latest, MIN(c || 'x') AS tag FROM t GROUP BY k;";
    let redacted = |subject: Subject, [min, mode, max]: [Value; 3], secret| {
        let statistic = Statistic { min: Some(min), mode: Some(mode), max: Some(max), ..Statistic::new(subject) };
        let table = ObjectName { database: None, name: "j".into() };
        let known = [(table, Statistics { collected: vec![statistic], ..Statistics::default() })];
        let redaction = Redaction::new(&[script], &known, secret);
        let text = redaction.statistics(&known[0].0, &known[0].1);
        let value = |label| text.lines().find(|line| line.contains(label)).unwrap().split("*/").last().unwrap();
        (
            ["MinVal", "ModeVal", "MaxVal"].map(|label| value(label).trim_matches([' ', ',', ')', ';']).to_owned()),
            redaction,
        )
    };
    let column = |name: &str| Subject::Columns(vec![name.into()]);
    for secret in 0..10 {
        for subject in [column("total"), Subject::Expression("grams * 2".into())] {
            let (values, _) = redacted(subject, [1234, 4321, 8765].map(Value::Integer), secret);
            let [min, mode, max] = values.map(|value| value.parse::<i64>().unwrap());
            assert!(min != 1234 && mode != 4321 && min < mode && mode < max && max - min == 7531, "{min} {mode} {max}");
        }
        let year = Subject::Expression("EXTRACT(YEAR FROM d)".into());
        let (years, redaction) = redacted(year, [2020, 2021, 2024].map(Value::Integer), secret);
        assert_eq!(years, ["2020", "2021", "2024"].map(|year| redaction.date(year)));
    }
    let (dates, redaction) = redacted(column("latest"), [1, 2, 3].map(|day| Value::Date(date(2024, 5, day))), 1);
    assert_eq!(dates[0], format!("DATE '{}-05-01'", redaction.date("2024")));
    let (texts, _) = redacted(column("tag"), ["Kiel", "Oslo", "Riga"].map(Value::text), 1);
    assert_eq!(texts, ["'Aaaa'", "'Baaa'", "'Caaa'"]);
}

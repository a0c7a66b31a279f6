//! Each everyday fault gets its cure, and a cure whose checks find nothing gives the same rows.

use itertools::Itertools;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Mcg;
use spoolcast::advice::{Advice, Advisor, Code, Finding, Fix, FixKind};
use spoolcast::replay::Database;
use spoolcast::{Catalog, Inputs, Planner, sql};

fn bank() -> Inputs {
    Inputs::read(["tests/advice/bank"]).unwrap()
}

fn advise(script: &str) -> Vec<Advice> {
    let statements = bank().with_text("job.sql", script).script().unwrap().collect_vec();
    statements.iter().for_each(|statement| _ = statement.read().unwrap());
    Advisor::default().advise(&statements).into_iter().flatten().try_collect().unwrap()
}

fn findings(script: &str, code: Code) -> Vec<Finding> {
    advise(script).into_iter().flat_map(|advice| advice.findings).filter(|finding| finding.code == code).collect()
}

fn fix_called(script: &str, summary: &str) -> Option<Fix> {
    let advice = advise(script);
    let mut fixes = advice.iter().flat_map(|advice| &advice.findings).flat_map(Finding::cures);
    fixes.find(|(fix, _)| fix.summary.contains(summary)).map(|(fix, _)| fix.clone())
}

const CARDS: &[&str] = &["'41112'", "'41112'", "'4222'", "' 4222'", "'4222 '", "'a1'", "'A1'"];
const DAYS: &[&str] = &["DATE '2031-02-01'", "DATE '2031-02-02'", "DATE '2031-05-04'", "DATE '2031-05-05'"];
const IDS: &[&str] = &["1", "2", "3"];
const NUMBERS: &[&str] = &["1", "2", "NULL", "500"];
const TEXTS: &[&str] = &["'x'", "'y'", "NULL"];

/// For each table, the values that each of its columns is drawn from.
const VALUES: &[(&str, &[&[&str]])] = &[
    (
        "payment",
        &[
            IDS,
            IDS,
            DAYS,
            DAYS,
            &["TIMESTAMP '2031-05-04 00:00:00'", "TIMESTAMP '2031-05-05 23:59:59'", "TIMESTAMP '2031-05-06 00:00:00'"],
            CARDS,
            NUMBERS,
            &["'POS'", "'POS'", "'WEB'", "NULL"],
        ],
    ),
    (
        "visit",
        &[IDS, &["20310505", "20310105"], &["TIMESTAMP '2031-05-05 08:00:00'"], &["5", "995", "1005", "NULL"], NUMBERS],
    ),
    ("account", &[IDS, TEXTS, NUMBERS, DAYS, NUMBERS, TEXTS]),
    ("account_in", &[IDS, TEXTS, NUMBERS, DAYS, NUMBERS, TEXTS]),
    ("closed_account", &[IDS, &["'x'"], &["'x'"]]),
    ("card", &[CARDS, NUMBERS, TEXTS]),
    ("card_in", &[CARDS, NUMBERS, TEXTS]),
    ("dispute", &[IDS, CARDS, &["'1'", "'02'", "'2.5'", "NULL"]]),
    ("issuer", &[&["'411'", "'4222'", "'42'", "'4_1'", "'4111'"], TEXTS]),
    ("scheme", &[&["'4111'", "'4222'", "'41112'"], TEXTS]),
    ("district", &[&["0", "990", "1000"], &["9", "999", "1009"], TEXTS]),
    ("transfer", &[IDS, &["DATE '2031-05-05'"]]),
    ("campaign", &[IDS, DAYS, DAYS]),
    ("day_end", &[&["1"], DAYS, NUMBERS]),
    ("blocked", &[&["'4222'", "'41112'", "'411'", "'4\u{3a9}'"]]),
];

/// A few random rows in each table that the script names, and a calendar that may have a day too few or too many.
fn random_tables(catalog: &Catalog, script: &str, random: &mut Pcg64Mcg) -> Database {
    let mut inserts = Vec::new();
    for (table, columns) in VALUES.iter().filter(|(table, _)| script.contains(table)) {
        for _ in 0..random.random_range(1..4) {
            let values = columns.iter().map(|values| values.choose(random).unwrap()).join(", ");
            inserts.push(format!("INSERT INTO {table} VALUES ({values})"));
        }
    }
    if script.contains("bank_day") {
        let first = if random.random_ratio(1, 4) { 2 } else { 1 };
        let february = (first..=28).map(|day| format!("{}, DATE '2031-02-{day:02}'", 20_310_200 + day));
        let stray = random.random_ratio(1, 4).then(|| "20310505, DATE '2031-05-05'".to_owned());
        inserts.extend(
            february.chain(stray).map(|day| format!("INSERT INTO bank_day VALUES ({day}, 2031, 2, '2031-Q1', 1)")),
        );
    }
    let mut database = Database::default();
    for insert in inserts {
        // A row that repeats a key is left out.
        _ = database.run(catalog, &sql::query(catalog, &insert).unwrap());
    }
    database
}

/// The rows that a script returns or leaves in the table that it changes. `None` if it fails.
fn outcome(catalog: &Catalog, mut database: Database, script: &str) -> Option<Vec<String>> {
    let mut rows = Vec::new();
    for text in script.split_terminator(';') {
        let query = sql::query(catalog, text).unwrap();
        rows = database.run(catalog, &query).ok()?.rows;
        if let Some(table) = query.target() {
            rows = database.rows(table).to_vec();
        }
    }
    Some(rows.iter().map(|row| format!("{row:?}")).sorted().collect())
}

/// Tries a fix on random rows. Its checks must see each difference, and must both pass and fail on some.
fn assert_is_checked(script: &str, summary: &str, checks: usize) {
    let catalog = bank().catalog().unwrap();
    let fix = fix_called(script, summary).unwrap_or_else(|| panic!("no fix `{summary}` for {script}"));
    assert_eq!(fix.risks.len(), checks, "{fix:#?}");
    let mut random = Pcg64Mcg::seed_from_u64(1);
    let mut agreements = 0;
    let mut differences = 0;
    for _ in 0..60 {
        let database = random_tables(&catalog, script, &mut random);
        let Some(before) = outcome(&catalog, database.clone(), script) else { continue };
        let is_same = outcome(&catalog, database.clone(), &fix.sql).as_ref() == Some(&before);
        let counts_nothing = |check: &str| outcome(&catalog, database.clone(), check).unwrap() == ["[Integer(0)]"];
        if fix.risks.iter().all(|risk| counts_nothing(&risk.check)) {
            assert!(is_same, "{}\ndiffers on {database:?}", fix.sql);
            agreements += usize::from(!before.is_empty());
        }
        differences += usize::from(!is_same);
    }
    assert!(agreements > 0 && (differences > 0) == (checks > 0), "{agreements}, {differences}: {}", fix.sql);
}

#[test]
fn a_prefix_join_gets_an_equality() {
    let day = "p.booked_on >= DATE '2031-05-01'";
    for (join, checks) in [
        ("JOIN issuer i ON p.card_no LIKE TRIM(i.bin) || '%'", 1),
        ("LEFT JOIN issuer i ON POSITION(i.bin IN p.card_no) = 1", 1),
        // Its CHECK settles the length, and SUBSTR knows no wildcards.
        ("JOIN scheme i ON SUBSTR(p.card_no, 1, CHARACTER_LENGTH(i.bin)) = i.bin", 0),
    ] {
        assert_is_checked(&format!("SELECT p.pay_id, i.bin FROM payment p {join} WHERE {day};"), "first", checks);
    }
    let subquery = "SELECT pay_id FROM payment WHERE NOT EXISTS (SELECT 1 FROM issuer WHERE card_no LIKE bin || '%');";
    assert_is_checked(subquery, "first 3 characters", 1);
    assert!(fix_called(&subquery.replace("LIKE", "LIKE '%' ||"), "characters").is_none());
}

#[test]
fn a_range_join_gets_a_bucket_unless_statistics_contradict_it() {
    let numbers = "SELECT d.town, v.visit_id FROM visit v, district d WHERE v.zip >= d.zip_from AND d.zip_to >= v.zip;";
    assert_is_checked(numbers, "block of", 1);
    let dates =
        "SELECT c.code, p.pay_id FROM payment p LEFT JOIN campaign c ON value_on >= first_on AND value_on < last_on;";
    assert_is_checked(dates, "join on the month", 1);
    assert!(fix_called(dates, "a row for each of its days").unwrap().sql.contains("Sys_Calendar.CALENDAR"));

    let open_ended = "TableName,ColumnName,RowCount,UniqueValueCount,MinValue,MaxValue
        campaign,first_on,6000,800,2029-01-01,2031-05-01\ncampaign,last_on,6000,800,2029-01-09,9999-12-31";
    let statements =
        bank().with_text("more.csv", open_ended).with_text("job.sql", dates).script().unwrap().collect_vec();
    let advice = Advisor::default().advise(&statements).pop().unwrap().remove(0).unwrap();
    assert!(advice.findings.iter().flat_map(Finding::cures).all(|(fix, _)| !fix.summary.ends_with("too")));
}

#[test]
fn a_fact_that_only_statistics_show_gives_a_rewrite_with_its_check() {
    let unread = "SELECT p.pay_id FROM payment p LEFT JOIN card c ON c.card_no = p.card_no;";
    let joined_to_itself = "SELECT a.amount, b.channel FROM payment a JOIN payment b ON a.pay_id = b.pay_id;";
    let unmatched = "SELECT c.holder FROM card c LEFT JOIN payment p ON p.card_no = c.card_no WHERE p.channel IS NULL;";
    for (query, fact) in [
        (unread, "card (card_no) is unique"),
        (joined_to_itself, "payment (pay_id) is unique"),
        (unmatched, "payment (channel) has no NULL"),
    ] {
        assert_is_checked(query, "facts about the data", 1);
        let fix = fix_called(query, "facts about the data").unwrap();
        assert!(fix.risks[0].message.contains(fact) && !fix.is_unconditional_rewrite(), "{fix:#?}");
    }
    assert_eq!(findings(unread, Code::RedundantTable).len(), 1);
    let on_no_key = "SELECT c.holder FROM card c LEFT JOIN payment p ON c.card_no = p.card_no;";
    assert!(fix_called(on_no_key, "facts about the data").is_none());
}

#[test]
fn a_moving_sum_needs_days_without_gaps() {
    let week = "b.acct_id = a.acct_id AND b.the_day BETWEEN a.the_day - 6 AND a.the_day";
    for query in [
        format!("SELECT a.the_day, (SELECT SUM(b.amount) FROM day_end b WHERE {week}) FROM day_end a;"),
        format!("SELECT a.acct_id, a.the_day, SUM(b.amount) FROM day_end a JOIN day_end b ON {week} GROUP BY 1, 2;"),
    ] {
        assert_is_checked(&query, "facts about the data", 1);
        assert!(fix_called(&query, "facts about the data").unwrap().sql.contains("6 PRECEDING"));
    }
}

#[test]
fn a_key_is_converted_on_the_small_side() {
    let translated = "SELECT c.holder FROM card c JOIN blocked b ON b.card_no = c.card_no;";
    assert_is_checked(translated, "translate b.card_no to LATIN", 1);
    let first = findings(translated, Code::CharsetMismatch).remove(0).fix.unwrap();
    assert_eq!(first.sql.matches("TRANSLATE").count(), 1, "{}", first.sql);

    for (on, checks) in [("TRIM(d.acct_ref) = TRIM(a.acct_id)", 1), ("d.acct_ref = CAST(a.acct_id AS VARCHAR(8))", 2)] {
        let spelled = format!("SELECT d.dispute_id, a.iban FROM dispute d JOIN account a ON {on};");
        assert_is_checked(&spelled, "convert d.acct_ref to INTEGER", checks);
    }
    let cut = "SELECT a.iban FROM dispute d JOIN account a ON CAST(d.acct_ref AS VARCHAR(1)) = CAST(a.acct_id AS VARCHAR(1));";
    assert!(fix_called(cut, "to INTEGER").unwrap().sql.contains("CAST(d.acct_ref AS VARCHAR(1))"));

    // The join computes the key of every row that it preserves.
    let preserved = "SELECT c.holder FROM blocked b LEFT JOIN card c ON b.card_no = c.card_no AND b.card_no > '4';";
    assert!(!fix_called(preserved, "to LATIN").unwrap().risks[0].check.contains("'4'"));
}

#[test]
fn a_timestamp_restricts_the_partitioning_column() {
    let two_days = "keyed_at >= TIMESTAMP '2031-05-04 00:00:00' AND keyed_at < TIMESTAMP '2031-05-06 00:00:00'";
    assert_is_checked(&format!("SELECT pan FROM card_payment WHERE {two_days};"), "in place of the view", 1);
    assert_is_checked("DELETE FROM payment WHERE value_on = DATE '2031-05-05';", "restrict", 1);
    assert_is_checked("SELECT pages FROM visit WHERE CAST(began_at AS DATE) >= CURRENT_DATE - 2;", "day_key", 1);
    let of_transfers =
        "SELECT p.amount FROM transfer t JOIN payment p ON p.pay_id = t.pay_id WHERE t.booked_on = DATE '2031-05-05';";
    assert_is_checked(of_transfers, "restrict p.booked_on", 1);
    assert!(
        fix_called("SELECT amount FROM payment WHERE keyed_at = TIMESTAMP '9999-12-31 00:00:00';", "restrict")
            .is_none()
    );
    let declared = advise("SELECT alert_id FROM alert WHERE raised_at > TIMESTAMP '2031-05-05 12:00:00';");
    assert!(declared[0].unconditional_rewrite().unwrap().sql.contains("raised_on >= DATE '2031-05-05'"));
}

#[test]
fn a_calendar_s_period_is_stated_on_the_fact() {
    let month = "yr = 2031 AND month_no = 2";
    let joined = format!(
        "SELECT acct_id, SUM(amount) FROM payment JOIN bank_day ON the_day = booked_on WHERE {month} GROUP BY 1;"
    );
    assert_is_checked(&joined, "leave the calendar out", 2);
    let all_days = "(SELECT booked_on, amount FROM payment UNION ALL SELECT raised_on, 0 FROM alert) e";
    let of_a_union = format!("SELECT SUM(amount) FROM {all_days} JOIN bank_day ON the_day = booked_on WHERE {month};");
    assert!(fix_called(&of_a_union, "state the period").is_some());
    let quarter = "SELECT zip, SUM(pages) FROM visit WHERE day_key IN (SELECT day_key FROM bank_day WHERE qtr = '2031-Q1') GROUP BY 1;";
    assert!(fix_called(quarter, "state the period").unwrap().sql.contains("20310331"));
    // Neither a day of the week nor a month of every year is a period.
    for terms in [format!("{month} AND is_open = 1"), "month_no = 2".into()] {
        assert!(fix_called(&joined.replace(month, &terms), "leave the calendar out").is_none(), "{terms}");
    }
}

#[test]
fn a_calendar_is_left_out_only_if_the_range_lets_no_other_row_in() {
    let quarter = "SELECT SUM(pages) FROM visit WHERE day_key IN (SELECT day_key FROM bank_day WHERE qtr = '2031-Q1');";
    let check = fix_called(quarter, "leave the calendar out").unwrap().risks.pop().unwrap().check;
    let catalog = bank().catalog().unwrap();
    for (day_key, unmatched) in [(20_310_201, 0), (20_310_200, 1)] {
        let script = format!(
            "INSERT INTO bank_day VALUES (20310201, DATE '2031-02-01', 2031, 2, '2031-Q1', 1);
            INSERT INTO visit VALUES (1, {day_key}, TIMESTAMP '2031-02-01 08:00:00', 1, 1); {check}"
        );
        assert_eq!(outcome(&catalog, Database::default(), &script).unwrap(), [format!("[Integer({unmatched})]")]);
    }

    let by_moment = "CREATE MULTISET TABLE login AS (SELECT * FROM visit) WITH DATA PRIMARY INDEX (visit_id)
        PARTITION BY RANGE_N(CAST(began_at AS DATE) BETWEEN DATE '2029-01-01' AND DATE '2031-12-31' EACH INTERVAL '1' DAY);
        SELECT SUM(pages) FROM login JOIN bank_day ON began_at = the_day WHERE yr = 2031 AND month_no = 2;";
    assert!(fix_called(by_moment, "state the period").is_none());
}

#[test]
fn a_column_that_an_outer_join_pads_is_not_taken_for_its_expression() {
    let still_open = "SELECT p.pay_id FROM payment p
        LEFT JOIN (SELECT acct_id, 1 AS is_closed FROM closed_account) c ON c.acct_id = p.acct_id
        WHERE c.is_closed IS NULL AND p.keyed_at >= TIMESTAMP '2031-05-04 00:00:00';";
    assert_is_checked(still_open, "restrict p.booked_on", 1);
    let by_note = "SELECT d.dispute_id FROM dispute d
        LEFT JOIN (SELECT acct_id, COALESCE(note, '4222') AS pan FROM closed_account) c ON c.acct_id = d.dispute_id
        JOIN card k ON TRIM(k.card_no) = c.pan;";
    let sql = fix_called(by_note, "as stored").unwrap().sql;
    assert!(sql.contains("COALESCE(note, '4222') AS pan") && !sql.contains("TRIM"), "{sql}");
    let insert = "INSERT INTO account (acct_id, owner_id) SELECT n.acct_id, a.one FROM account_in n
        LEFT JOIN (SELECT acct_id, 1 AS one FROM account) a ON a.acct_id = n.acct_id WHERE a.acct_id IS NULL;";
    assert!(fix_called(&format!("{UPDATE}{insert}"), "one MERGE").is_none());
}

#[test]
fn clean_keys_and_distinct_rows_need_no_more_work() {
    assert_is_checked(
        "SELECT dispute_id, holder FROM dispute d JOIN card c ON TRIM(c.card_no) = TRIM(d.card_no);",
        "as stored",
        1,
    );
    assert_is_checked("SELECT holder FROM card WHERE TRIM(card_no) = '4222';", "as stored", 1);
    assert_is_checked("SELECT dispute_id, note FROM dispute JOIN account ON acct_id = acct_ref;", "to BIGINT", 1);
    assert_is_checked(
        "SELECT acct_id, note FROM account UNION SELECT acct_id, note FROM closed_account;",
        "UNION ALL",
        1,
    );
}

const DELETE: &str = "DELETE FROM account WHERE acct_id IN (SELECT acct_id FROM account_in);";
const INSERT: &str = "INSERT INTO account SELECT * FROM account_in;";
const UPDATE: &str =
    "UPDATE a FROM account a, account_in n SET balance = a.balance + n.balance WHERE a.acct_id = n.acct_id;";

#[test]
fn one_merge_does_what_two_statements_did() {
    assert_is_checked(&format!("{DELETE}{INSERT}"), "one MERGE", 0);
    assert_is_checked(
        &format!("{DELETE}INSERT INTO account (acct_id, note) SELECT acct_id, iban FROM account_in;"),
        "one MERGE",
        0,
    );
    let cards =
        "DELETE FROM card WHERE EXISTS (SELECT 1 FROM card_in n WHERE n.card_no = card.card_no AND acct_id > 1);
        INSERT INTO card SELECT * FROM card_in WHERE holder = 'x';";
    assert_is_checked(cards, "one MERGE", 5);
    for missing in [
        "WHERE NOT EXISTS (SELECT 1 FROM account a WHERE a.acct_id = n.acct_id)",
        "WHERE acct_id NOT IN (SELECT acct_id FROM account)",
        "LEFT JOIN account a ON a.acct_id = n.acct_id WHERE a.acct_id IS NULL",
    ] {
        assert_is_checked(
            &format!("{UPDATE}INSERT INTO account SELECT n.* FROM account_in n {missing};"),
            "one MERGE",
            0,
        );
    }
    assert_is_checked(UPDATE, "use MERGE", 0);
    assert!(fix_called(&UPDATE.replace("WHERE", "WHERE RANDOM(1, 10) > 1 AND"), "use MERGE").is_none());
}

#[test]
fn the_savings_of_a_merge_add_up() {
    let advice = advise(&format!("{DELETE}\n.IF ERRORCODE <> 0 THEN .QUIT 8\n{INSERT}"));
    let fix = advice[0].findings[0].fix.as_ref().unwrap();
    let merge = Planner::default().plan_text(&bank().catalog().unwrap(), &fix.sql).unwrap().physical.cost.elapsed();
    let left: f64 = advice.iter().map(|it| it.plan.cost.elapsed() - it.findings[0].saving_s.unwrap()).sum();
    assert!((left - merge).abs() < 1e-9 && fix.replaces == [1, 3]);
    assert!(advice.iter().all(|advice| advice.unconditional_rewrite().is_none()));
}

#[test]
fn no_merge_is_offered_where_it_could_do_otherwise() {
    let trigger = "CREATE TRIGGER g AFTER DELETE ON account FOR EACH ROW (DELETE FROM card;);";
    for script in [
        format!("{DELETE}SELECT COUNT(*) FROM account;{INSERT}"),
        format!("{DELETE}DELETE FROM account_in WHERE note IS NULL;{INSERT}"),
        format!("{DELETE}CALL audit();{INSERT}"),
        format!("BT;{DELETE}ET;{INSERT}"),
        format!("{DELETE}{INSERT}\n.IF ACTIVITYCOUNT = 0 THEN .QUIT 4"),
        format!("{DELETE}{INSERT}\n.IF ERRORCODE <> 0 THEN .QUIT 8\n.REMARK 'in'\n.IF ACTIVITYCOUNT = 0 THEN .QUIT 4"),
        format!("{DELETE}\n.IF ERRORCODE = 0 THEN .GOTO done\n{INSERT}"),
        format!("{trigger}{DELETE}{INSERT}"),
        format!("{}{INSERT}", DELETE.replace("WHERE", "WHERE note > 'x' AND")),
        format!("{}{INSERT}", DELETE.replace("acct_id", "owner_id")),
        format!("{}{INSERT}", DELETE.replace(" IN ", " NOT IN ")),
        format!(
            "ALTER TABLE account ADD note DEFAULT 'new';{DELETE}INSERT INTO account (acct_id) SELECT acct_id FROM account_in;"
        ),
        format!("{DELETE}{}", INSERT.replace(';', " WHERE note <> 'closed';")),
        "DELETE FROM payment WHERE acct_id IN (SELECT acct_id FROM account_in);
         INSERT INTO payment (pay_id, acct_id, booked_on) SELECT owner_id, acct_id, opened_on FROM account_in;"
            .into(),
        format!("{UPDATE}{INSERT}"),
        format!(
            "{UPDATE}INSERT INTO account SELECT * FROM account_in WHERE note = 'x' AND acct_id NOT IN (SELECT acct_id FROM account);"
        ),
        format!(
            "{UPDATE}INSERT INTO account SELECT n.* FROM account_in n LEFT JOIN account a ON a.acct_id = n.acct_id WHERE a.note IS NULL;"
        ),
    ] {
        assert!(fix_called(&script, "one MERGE").is_none(), "{script}");
    }
}

#[test]
fn a_copy_gets_the_rows_that_a_mass_change_would_leave() {
    let slowed = "CREATE INDEX (zip) ON visit; CREATE INDEX (pages) ON visit;
        CREATE INDEX (iban) ON account; CREATE INDEX (note) ON account; CREATE INDEX (iban, note) ON account;";
    for change in [
        "DELETE FROM payment WHERE channel <> 'WEB' OR amount IN (1, 2);",
        "DELETE FROM account WHERE acct_id IN (SELECT acct_id FROM closed_account);",
        "UPDATE visit SET pages = zip, zip = pages WHERE zip > 100;",
        "UPDATE a FROM account a, closed_account c SET iban = c.note, note = NULL WHERE a.acct_id = c.acct_id;",
    ] {
        let fix = fix_called(&format!("{slowed}\n{change}"), "fill a copy").unwrap_or_else(|| panic!("{change}"));
        assert!(["DBC.AllRightsV", "COLLECT STATISTICS"].iter().all(|words| fix.sql.contains(words)), "{}", fix.sql);
        assert!(fix.permanent && !fix.is_unconditional_rewrite());
        let statement = |start: &str| fix.sql[fix.sql.find(start).unwrap()..].split_inclusive(';').next().unwrap();
        let mut catalog = bank().catalog().unwrap();
        sql::run(&mut catalog, statement("CREATE MULTISET")).unwrap();
        let mut random = Pcg64Mcg::seed_from_u64(1);
        for _ in 0..20 {
            let database = random_tables(&catalog, change, &mut random);
            let copied = outcome(&catalog, database.clone(), statement("INSERT INTO"));
            assert_eq!(copied, outcome(&catalog, database, change), "{}", statement("INSERT INTO"));
        }
    }
    let purge = "DELETE FROM fee WHERE kind <> 'OD';";
    let script = fix_called(purge, "fill a copy").unwrap().sql;
    let places = ["DROP JOIN INDEX", "RENAME TABLE", "CREATE JOIN INDEX"].map(|words| script.find(words).unwrap());
    assert!(places.is_sorted(), "{script}");
    let trigger = "CREATE TRIGGER audit AFTER DELETE ON fee FOR EACH ROW (DELETE FROM card;);";
    let watched = findings(&format!("{trigger}\n{purge}"), Code::MassChange).remove(0);
    assert!(watched.fix.is_none() && watched.evidence[0].contains("audit"), "{watched:#?}");
    let counted = findings(&format!("{purge}\n.IF ACTIVITYCOUNT = 0 THEN .QUIT 4"), Code::MassChange).remove(0);
    assert!(counted.fix.is_none() && counted.evidence[0].contains("ACTIVITYCOUNT"), "{counted:#?}");
}

#[test]
fn a_copy_leaves_the_job_in_its_own_default_database() {
    let script = "DATABASE ledger;
        CREATE MULTISET TABLE charge (id BIGINT, kind CHAR(2) NOT NULL, branch INTEGER, net INTEGER) PRIMARY INDEX (id);
        CREATE JOIN INDEX by_branch AS SELECT branch, SUM(net) AS net FROM charge GROUP BY 1 PRIMARY INDEX (branch);
        DATABASE stage;
        DELETE FROM ledger.charge WHERE kind <> 'OD';";
    let statistics = "TableName,ColumnName,RowCount,UniqueValueCount\ncharge,kind,3e9,50\ncharge,branch,3e9,9000";
    let inputs = Inputs::default().with_text("job.sql", script).with_text("stats.csv", statistics);
    let advice = Advisor::default().advise(&inputs.script().unwrap().collect_vec()).pop().unwrap().remove(0).unwrap();
    let sql = &advice.findings[0].fix.as_ref().unwrap().sql;
    assert!(sql.contains("DATABASE ledger;\nCREATE JOIN INDEX") && sql.ends_with("DATABASE stage;"), "{sql}");
}

#[test]
fn a_missing_primary_index_is_priced_over_the_table_s_users() {
    let rows = "SELECT channel, acct_id, amount FROM payment WHERE booked_on >= DATE '2031-05-01'";
    let report = "SELECT a.owner_id, r.amount FROM recent r JOIN account a ON a.acct_id = r.acct_id;";
    let create = |index: &str| {
        format!("CREATE MULTISET VOLATILE TABLE recent AS ({rows}) WITH DATA {index}ON COMMIT PRESERVE ROWS;")
    };
    let seconds = |script: &str| advise(script).iter().map(|advice| advice.plan.cost.elapsed()).sum::<f64>();
    let found = findings(&(create("") + report), Code::MissingPrimaryIndex);
    let fix = found[0].fix.as_ref().unwrap();
    assert!(fix.sql.contains("PRIMARY INDEX (acct_id)") && !fix.permanent, "{}", fix.sql);
    let saved = seconds(&(create("") + report)) - seconds(&format!("{}{report}", fix.sql));
    assert!((found.iter().filter_map(|finding| finding.saving_s).sum::<f64>() / saved - 1.0).abs() < 1e-6);
    assert!(findings(&(create("PRIMARY INDEX (channel) ") + report), Code::MissingPrimaryIndex).is_empty());

    let lasting = format!("CREATE TABLE recent AS ({rows}) WITH DATA;\n{report}");
    let fix = findings(&lasting, Code::MissingPrimaryIndex).remove(0).fix.unwrap();
    assert!(fix.sql.contains(rows) && fix.sql.contains("PRIMARY INDEX (acct_id)") && fix.permanent, "{}", fix.sql);
}

#[test]
fn multiset_s_check_counts_the_rows_that_a_set_table_drops() {
    let table = "CREATE SET TABLE seen (channel CHAR(3), acct_id INTEGER) PRIMARY INDEX (channel);";
    let load = "INSERT INTO seen SELECT channel, acct_id FROM payment;";
    let check = fix_called(&format!("{table}{load}"), "MULTISET").unwrap().risks.pop().unwrap().check;
    let [set, multiset] = [table.into(), table.replace("SET", "MULTISET")]
        .map(|table: String| bank().with_text("seen.sql", &table).catalog().unwrap());
    let mut random = Pcg64Mcg::seed_from_u64(1);
    let mut verdicts = Vec::new();
    for _ in 0..30 {
        let mut database = random_tables(&set, load, &mut random);
        database.run(&set, &sql::query(&set, "INSERT INTO seen VALUES (NULL, 1)").unwrap()).unwrap();
        let is_same = outcome(&set, database.clone(), load) == outcome(&multiset, database.clone(), load);
        assert_eq!(outcome(&set, database, &check).unwrap() == ["[Integer(0)]"], is_same);
        verdicts.push(is_same);
    }
    assert!(!verdicts.iter().all_equal());
}

#[test]
fn a_look_up_gets_an_index_however_quick_it_is() {
    let found = findings("USING (i VARCHAR(34)) SELECT balance FROM account WHERE iban = :i;", Code::UnindexedLookup);
    let statements = found[0].cures().map(|(fix, _)| fix.sql.split(' ').nth(1).unwrap()).sorted().collect_vec();
    assert_eq!(statements, ["INDEX", "JOIN", "UNIQUE"]);
    let joined = "SELECT a.iban FROM card c JOIN account a ON a.owner_id = c.acct_id WHERE c.card_no = '4711';";
    assert_eq!(findings(joined, Code::UnindexedLookup)[0].cause, "account (owner_id)");
    assert!(findings("SELECT pay_id FROM payment WHERE channel = 'WEB';", Code::UnindexedLookup).is_empty());
}

#[test]
fn nulls_are_no_look_up() {
    assert_eq!(findings("SELECT acct_id FROM account WHERE owner_id = 7;", Code::UnindexedLookup).len(), 1);
    assert!(findings("SELECT acct_id FROM account WHERE owner_id IS NULL;", Code::UnindexedLookup).is_empty());
}

#[test]
fn a_join_index_gets_what_it_lacks_unless_its_upkeep_costs_more() {
    let by_kind = "SELECT branch, SUM(net) FROM fee WHERE kind = 'OD' GROUP BY 1;";
    for (query, added) in
        [("SELECT branch, AVG(tax) FROM fee GROUP BY 1;", "COUNT(tax)"), (by_kind, "GROUP BY kind, 1")]
    {
        let fix = findings(query, Code::NearlyCoveringIndex).remove(0).fix.unwrap();
        assert!(fix.kind == FixKind::Ddl && fix.sql.contains(added), "{}", fix.sql);
        assert!(fix.migration.last().unwrap().starts_with("COLLECT STATISTICS COLUMN (branch)"));
    }
    let unique =
        "CREATE JOIN INDEX one_iban AS SELECT iban, acct_id FROM account WHERE acct_id > 0 UNIQUE PRIMARY INDEX (iban);
        SELECT balance FROM account WHERE iban = 'DE02' AND acct_id > 0;";
    let uncounted = findings(&unique.replace("UNIQUE", ""), Code::NearlyCoveringIndex).remove(0).fix.unwrap();
    assert_eq!(uncounted.migration.last().unwrap(), "COLLECT STATISTICS COLUMN (iban) ON one_iban;");
    assert!(findings(unique, Code::NearlyCoveringIndex).is_empty());
    let updates = "UPDATE fee SET kind = 'XX' WHERE net > 0;".repeat(3);
    assert!(findings(&format!("{by_kind}{updates}"), Code::NearlyCoveringIndex).is_empty());
}

//! Passwords go, and nothing else does.

use itertools::Itertools;
use proptest::prelude::*;
use spoolcast_sql::{catalog, hide_passwords, prepare, read, statements};

/// Each has a password with `Kq` at its ends.
const WITH_PASSWORDS: &[&str] = &[
    ".LOGON prod/ann,Kq7Kq",
    "  . logon prod/ann, \"Kq;x' Kq\";",
    ".LOGON prod/ann,Kq;Kq,'account'",
    "LOGON prod/ann,KqKq;",
    ".LOGON prod/ann, -\nKqKq",
    ".LOGON prod/ann\nKqKq",
    ".LOGON prod/ann;\r\n\r\nAdmin@Kq",
    ".LOGON prod\nann\nKqKq",
    ".LOGON prod/ann\n/* the answer */\nKqKq",
    ".LOGON prod/ann\nKq and Kq",
    "-- prod/ann,Kq7Kq",
    "-- Pass: KqKq",
    ".REMARK 'as prod/ann,Kq7Kq'",
    ".CONNECT ann,KqKq",
    "-- Kennwort: KqKq",
    ".SET DBPASS TO 'KqKq';",
    "CALL run('MODIFY USER ann AS PASSWORD = ' || 'KqKq');",
    "SELECT * FROM READ_NOS (USING LOCATION('/az/a.example/b?sv=1&sig=KqKq')) AS d;",
    ".LOGON\nprod/ann,KqKq;",
    ".LOGMECH LDAP\n.LOGDATA ann@@KqKq",
    ".LOGDATA authcid=ann password=KqKq",
    ".SET WIDTH 99; .LOGON prod/ann,KqKq; .SET WIDTH 80",
    "-- .LOGON prod/ann,KqKq",
    "-- was: logon prod/ann,KqKq",
    "/* .LOGON prod/ann,KqKq */",
    "/*.LOGON prod/ann\nKqKq\n*/",
    "SELECT oops\n.LOGON prod/ann,KqKq",
    "SELECT 1 FROM t .LOGON prod/ann,KqKq;",
    "SELECT 1 FROM t\nlogon prod/ann,KqKq;",
    ".IF ERRORCODE <> 0 THEN .LOGON prod/ann,KqKq",
    ".LOGON ${ACCOUNT}",
    "${CONNECT}",
    "-- ${TD_PASS}",
    "SELECT '${DbPassword}';",
    ".OS cd /etl; ./load ann KqKq",
    ". os ftp -n KqKq",
    "SELECT 1 FROM t\n.OS KqKq",
    ".IF ERRORCODE = 0 THEN .OS load KqKq",
    ".IF ERRORCODE = 0 THEN OS load KqKq",
    "-- .OS load KqKq",
    ".SYSTEM 'load KqKq';",
    ".SET PASSWORD TO 'Kq Kq';",
    "CREATE USER ann FROM dbc AS PERM=1e6,PASSWORD=KqKq,ACCOUNT=('a','b');",
    "create user ann as startup = 'a;b' -- the first password\n password /* new */ =\n \"Kq;'Kq\";",
    "MODIFY USER ann AS PASSWORD = KqKq FOR USER;",
    "MODIFY USER ann AS PASSWORD=(KqKq);",
    "MODIFY USER ann AS PASSWORD = “Kq Kq”;",
    "SELECT 1\nMODIFY USER ann AS PASSWORD = KqKq;",
    "REPLACE MACRO m AS (MODIFY USER ann AS PASSWORD = KqKq;);",
    "CREATE PROFILE p AS PASSWORD = KqKq;",
    "REPLACE AUTHORIZATION a AS DEFINER TRUSTED\nUSER 'u'\nPASSWORD\n'Kq/''+Kq' SESSION_TOKEN 'KqKq';",
    "CREATE AUTHORIZATION a USER'u' PASSWORD'KqKq';",
    "CREATE USER ann IDENTIFIED BY KqKq;",
    "CREATE FOREIGN SERVER s USING host('h') password('KqKq') DO IMPORT WITH f;",
    "SELECT * FROM READ_NOS (USING ACCESS_ID('u') ACCESS_KEY('KqKq')) AS d;",
    "SELECT * FROM READ_NOS (USING AUTHORIZATION('{\"Access_ID\":\"u\",\"Access_Key\":\"KqKq\"}')) AS d;",
    "SET QUERY_BAND = 'job=load;pwd=KqKq' FOR SESSION;",
    "SET QUERY_BAND = 'ProxyPassword=KqKq;job=load;' FOR SESSION;",
    "CALL dbc.SysExecSQL('MODIFY USER ann AS PASSWORD = \"Kq Kq\"');",
    "CALL admin.reset_password('ann', 'KqKq');",
    "REPLACE PROCEDURE p() BEGIN SET s = 'CREATE AUTHORIZATION a USER ''u'' PASSWORD ''KqKq'''; END;",
    "REPLACE PROCEDURE p() BEGIN SET s = '.LOGON prod/ann,KqKq'; CREATE USER a AS PASSWORD=KqKq; END;",
    "SELECT '.LOGON prod/ann,KqKq;' (TITLE '');",
    "SELECT 'MODIFY USER ' || name || ' AS PASSWORD=KqKq;' FROM t;",
    "INSERT INTO link VALUES ('jdbc:teradata://h/USER=ann,PASSWORD=Kq,Kq,TMODE=ANSI');",
    "INSERT INTO link VALUES ('DRIVER={Teradata};UID=ann;PWD={Kq;Kq};');",
    "INSERT INTO link VALUES ('teradatasql://ann:Kq@/Kq@host:1025/db');",
    "INSERT INTO link VALUES ('jdbc:oracle:thin:ann/KqKq@host');",
    "SELECT a /* pwd=KqKq*/ FROM t;",
    "SELECT a -- Password: KqKq\nFROM t;",
    "-- the password for etl_user is KqKq",
    "-- user ann, password Kq7Kq",
    "-- sqlplus -s ann/KqKq",
    "-- isql ann/KqKq@db",
    "-- tdload -u ann -p KqKq",
    "-- run --password KqKq",
    "-- curl -u ann:KqKq https://host",
    "# TD_PASSWORD=KqKq",
    "export TD_PWD='Kq Kq'\nDBPASS=KqKq;",
    "set PASSWORD_PROD=KqKq;",
    "LOGON_STRING=\"prod/ann,KqKq\";",
    "{\"password\": \"KqKq\"} <password>KqKq</password>;",
    "USING CHARACTER SET UTF8 DEFINE JOB j (DEFINE OPERATOR o ATTRIBUTES (VARCHAR UserPassword = 'KqKq'));",
    "TargetUserPassword = 'KqKq',\nLogonMechData = 'ann@@KqKq';",
];

fn variable(name: &str) -> Option<&'static str> {
    Some(match name {
        "ACCOUNT" => "prod/ann,KqKq",
        "CONNECT" => ".LOGON prod/ann,KqKq",
        _ => "KqKq",
    })
}

#[test]
fn a_password_goes_and_the_next_statement_stays_on_its_line() {
    const NEXT: &str = "SELECT 1 FROM t WHERE password = 'x';";
    let mut faults = Vec::new();
    for text in WITH_PASSWORDS {
        let script = format!("{text}\n{NEXT}");
        let prepared = prepare(&script, variable);
        let last = statements(&prepared).last().map(|last| (last.text, last.line));
        let is_whole = last == Some((NEXT, script.lines().count()));
        if prepared.contains("Kq") || !is_whole || hide_passwords(&prepared) != prepared {
            faults.push(prepared.to_string());
        }
    }
    assert_eq!(faults, [""; 0]);
}

#[test]
fn a_password_that_a_log_has_cut_short_goes() {
    let is_request = |text: &&&str| text.contains(" USER ") || text.contains("PASSWORD=") || text.contains("pwd=");
    let requests = WITH_PASSWORDS.iter().filter(is_request);
    let cut = requests.flat_map(|text| text.match_indices("Kq").map(|(at, _)| &text[..at + 2]));
    assert_eq!(cut.filter(|text| hide_passwords(text).contains("Kq")).collect_vec(), [""; 0]);
}

#[test]
fn ordinary_sql_is_left_alone() {
    for text in [
        "CREATE TABLE login (password CHAR(9) DEFAULT 'none' TITLE 'Password: hashed', pwd INT, os CHAR(3));",
        "SELECT t.logon, \"t\".logon, t.os , logon_time,\nlogon FROM t WHERE note = 'a.logon b' AND a -p > 0;",
        "SELECT * FROM a JOIN b ON a.password = b.pwd WHERE a.user_name='u' AND a.password='x' OR secret = 5;",
        "UPDATE login SET password = 'x', token = 'y' WHERE host = 'h';",
        "SELECT 1 FROM log WHERE text LIKE ANY ('.LOGON%', '%password=%', 'MODIFY USER % PASSWORD=%', 'pwd=x');",
        "SELECT '.OS rm old.txt', 'http://host:8080/to/ann@example.org', 'and/or@home';",
        "SELECT 'MODIFY USER ' || name || ' AS PASSWORD=' || word || ';' FROM t;",
        "REPLACE MACRO m (password CHAR(9)) AS (SELECT 1 FROM login WHERE password = :password;);",
        "EXEC m (password = 'x');",
        "REPLACE PROCEDURE p() BEGIN UPDATE a SET password = CASE WHEN pwd=1 THEN TRIM(b.word) END; END;",
        "SELEKT 1 FROM a, b WHERE a.password = b.password;",
        "GRANT LOGON ON ALL TO ann WITH NULL PASSWORD; -- checks the password column, first pass: loads",
    ] {
        assert_eq!(hide_passwords(text), text);
    }
}

#[test]
fn a_statement_after_logon_on_its_line_stays() {
    let texts = |script| statements(&hide_passwords(script)).map(|it| it.text.to_owned()).collect_vec();
    assert_eq!(texts(".LOGON prod/ann,Kq; SELECT 1;"), [".LOGON", "SELECT 1;"]);
    assert_eq!(texts("/* .LOGON prod/ann,Kq */ SELECT 1;"), ["SELECT 1;"]);
}

#[test]
fn a_statement_that_has_lost_a_value_is_not_planned() {
    let catalog = catalog("CREATE TABLE link (url VARCHAR(99));").unwrap();
    let reading = |text| read(&catalog, &hide_passwords(text)).unwrap();
    let lost = reading("INSERT INTO link VALUES ('DSN=d;PWD=Kq');");
    assert!(lost.is_skipped() && lost.unplanned[0].contains("a password was removed"));
    assert_eq!(reading("INSERT INTO link /* PWD=Kq */ VALUES ('DSN=d');").queries.len(), 1);
    assert!(reading("CREATE USER ann AS PASSWORD=Kq,ACCOUNT=('a');").notes.is_empty());
}

proptest! {
    #![proptest_config(crate::robustness::seeded(300))]

    #[test]
    fn any_jumble_keeps_its_lines(parts in prop::collection::vec((0..WITH_PASSWORDS.len(), 0..20_usize, 0..90_usize), 1..5)) {
        let part = |&(at, skipped, taken): &(usize, usize, usize)| -> String {
            WITH_PASSWORDS[at].chars().filter(|&it| it != '\r').skip(skipped).take(taken).collect()
        };
        let text = parts.iter().map(part).join("é");
        prop_assert_eq!(hide_passwords(&text).matches('\n').count(), text.matches('\n').count());
    }
}

#[test]
fn english_in_a_literal_is_no_password() {
    let script = "CREATE TABLE visit (how VARCHAR(30) COMPRESS ('Identified by phone'));";
    assert_eq!(hide_passwords(script), script);
}

#[test]
fn a_logon_file_loses_its_password() {
    assert_eq!(hide_passwords("prod/ann,Kq7Kq\r\n"), "prod/ann,removed_by_spoolcast\r\n");
}

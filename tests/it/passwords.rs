//! No command shows a password. The forms that one can take are tested in the SQL crate.

use itertools::Itertools;
use spoolcast::bundle::{self, Bundle};
use spoolcast::{Change, Inputs, Source};

use crate::Folder;

const SCRIPT: &str = "CREATE TABLE member (id INTEGER, password CHAR(8)); -- pwd=Kq1
.LOGON prod/ann,${WORD}
.OS ftp -n Kq2
CREATE USER ann AS PASSWORD = Kq3;
SELECT /* jdbc:teradata://h/PASSWORD=Kq4 */ id FROM member WHERE password = 'open';
SELECT 'DSN=d;PWD=Kq5', nothing FROM member;
SELEKT '${DB_PASSWORD}'; MODIFY USER ann AS PASSWORD = \"Kq6\";";

const LOG: &str = "QueryID,StartTime,QueryBand,AMPCPUTime,TotalIOCount,QueryText
1,2025-03-01 08:00:00,pwd=Kq1;,9,9,\"CREATE USER \"\"ann\"\" AS PASSWORD=\"\"Kq2\"\", PERM=0;\"
2,2025-03-01 08:00:01,,8,8,REPLACE AUTHORIZATION a USER 'u' PASSWORD 'Kq3
3,2025-03-01 08:00:02,,7,7,MODIFY
4,2025-03-01 08:00:03,,6,6,SELECT id FROM member WHERE password = 'open';
";

const FULL_TEXTS: &str = "QueryID,SqlRowNo,SqlTextInfo\n3,1,MODIFY USER ann AS PASS\n3,2,WORD=Kq4;\n";

const PLAN: &str =
    "1) First, we do an all-AMPs RETRIEVE step from member by way of an all-rows scan with a condition of
(\"member.url = 'teradatasql://ann:Kq1@host'\") into Spool 1 (all_amps), which is built locally on the AMPs.
2) Next, we frobnicate the server with PASSWORD=Kq2.";

#[test]
fn no_command_shows_a_password() {
    let files = [("job.btq", SCRIPT), ("log.txt", LOG), ("sql.csv", FULL_TEXTS), ("plan.txt", PLAN)];
    let folder = Folder::of(&files);
    std::fs::write(folder.path().join("t.sql"), SCRIPT.lines().next().unwrap()).unwrap();
    std::fs::write(folder.path().join("bad.csv"), LOG.replace(",7,7,", ",MODIFY USER a AS PASSWORD=Kq,7,")).unwrap();
    let in_each_format = ["explain job.btq", "optimize job.btq", "advise job.btq", "map plan.txt"]
        .into_iter()
        .cartesian_product(["text", "json", "html", "dot"])
        .map(|(command, format)| format!("{command} --format {format}"));
    let others = [
        "bundle job.btq log.txt plan.txt",
        "bundle job.btq --redact",
        "export-script job.btq",
        "log log.txt sql.csv t.sql",
        "log log.txt sql.csv t.sql --format json",
        "log bad.csv",
        "calibrate log.txt sql.csv t.sql",
        "simulate log.txt sql.csv t.sql --format json",
    ];
    for command in in_each_format.chain(others.map(String::from)) {
        let line = format!("{command} --define WORD=Kq7 --define DB_PASSWORD=Kq8");
        let run = folder.run(&line.split(' ').collect_vec());
        let said = run.stdout + &run.stderr;
        assert!(run.code != 2 && !said.is_empty() && !said.to_lowercase().contains("kq"), "{command}: {said}");
    }
    let sql = &folder.run(&["optimize", "job.btq", "--format", "json"]).json()["statements"][4]["sql"];
    assert!(sql.as_str().unwrap().ends_with("WHERE password = 'open';"));
}

#[test]
fn a_log_in_a_bundle_is_still_a_log() {
    let folder = Folder::of(&[("log.txt", LOG)]);
    folder.run(&["bundle", "log.txt", "-o", "run.json"]);
    let [direct, bundled] = ["log.txt", "run.json"].map(|file| folder.run(&["log", file, "--format", "json"]).json());
    assert!(direct == bundled && bundled.to_string().contains("password = 'open'"));
}

#[test]
fn a_view_in_an_export_keeps_its_conditions() {
    let views = "TableName,TableKind,RequestText\nv,V,\"CREATE VIEW v AS SELECT id FROM member WHERE password='open' -- pwd=Kq\"\n";
    let inputs = Inputs::default().with_text("views.csv", views);
    let kept = bundle::pack(inputs).unwrap().sources.remove(0).text;
    assert_eq!(kept, views.replace("Kq", spoolcast::sql::REMOVED));
}

#[test]
fn an_old_bundle_loses_its_passwords_when_it_is_read() {
    let sources = [Source::new("job.btq", SCRIPT)];
    let old =
        serde_json::json!({"spoolcast_bundle": 1, "written_by": "spoolcast 0.1.0", "system": {}, "sources": sources});
    let bundle = Bundle::read(&Source::new("old.json", old.to_string())).unwrap().unwrap();
    assert!(!bundle.to_json().contains("Kq") && bundle.to_json().contains("'open'"));
}

#[test]
fn inputs_are_serialized_without_passwords() {
    let mut inputs = Inputs::default().with_text("job.btq", SCRIPT);
    let variables = [("WORD", "Kq7"), ("DB_PASSWORD", "Kq8"), ("URL", "ftp://ann:Kq9@host"), ("DB", "mart")];
    inputs.variables = variables.map(|(name, value)| (name.into(), value.into())).to_vec();
    let saved = serde_json::to_string(&Change::Script(inputs)).unwrap();
    assert!(
        !saved.contains("Kq") && saved.contains("mart") && serde_json::from_str::<Change>(&saved).is_ok(),
        "{saved}"
    );
}

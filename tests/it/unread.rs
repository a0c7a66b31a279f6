//! What a folder leaves out, and what `advise` says of code that it has not examined.

use itertools::Itertools;
use spoolcast::{Inputs, Omission};

use crate::{Folder, Run};

const SCHEMA: &str = "CREATE MULTISET TABLE trip (id INTEGER); CREATE MULTISET TABLE stop (id INTEGER);";
const PRODUCT: &str = "SELECT trip.id FROM trip, stop;";

fn folder(more: &[(&str, &str)]) -> Folder {
    Folder::of(&[&[("schema.sql", SCHEMA), ("count.sql", "SELECT COUNT(*) FROM trip;")], more].concat())
}

fn gate(folder: &Folder, more: &[&str]) -> Run {
    folder.run(&[&["advise", ".", "--fail-on", "cartesian-product"], more].concat())
}

#[test]
fn the_gate_passes_a_repository_whose_other_files_hold_no_code() {
    let folder = folder(&[
        ("README.md", PRODUCT),
        ("LICENSE.txt", "With this licence; select any text from it."),
        ("docs/plan.png", "\0PNG"),
        ("notes.txt", "Runs nightly."),
        ("pyproject.toml", "[project]\nname = 'plots'"),
        (".git/hooks/check.sql", PRODUCT),
        (".gitignore", "*.log"),
        (".github/workflows/ci.yml", "run: spoolcast advise ."),
        ("data/trip.csv", "id\n1\n"),
        ("tools/plot.py", "from pathlib import Path"),
        (
            "views.sql",
            "CREATE VIEW own AS SELECT id FROM trip; CM m AS (SEL 1;); EXEC m; GRANT\nSELECT ON trip TO ann;",
        ),
        (
            "run.btq",
            "#!/bin/sh\nDAY=$(date)\nbteq <<EOF\n.LOGON a/b,c\nSEL 1;\n.IF ERRORCODE > 0 THEN .QUIT\nEOF\nexit\n",
        ),
    ]);
    let run = gate(&folder, &[]);
    assert!(run.code == 0 && run.stdout.contains("3 of 3 statements draw no advice"), "{}{}", run.stdout, run.stderr);
    for name in
        ["README.md", "LICENSE.txt", "plan.png", "notes.txt", ".git", ".gitignore", ".github", "data", "plot.py"]
    {
        assert!(run.stderr.contains(&format!("{name} is left out")), "{name}: {}", run.stderr);
    }
}

#[test]
fn the_gate_names_and_fails_each_kind_of_unread_code() {
    for (name, text, kind) in [
        ("fare.tbl", "", "file"),
        ("load", "#!/bin/sh\nbteq <<EOF\n", "file"),
        ("load.py", "run('select id\\nfrom trip, stop')", "file"),
        ("old.zip", "PK", "file"),
        (".fix.sql", PRODUCT, "file"),
        (".old/q.sql", PRODUCT, "file"),
        ("data/q.sql", PRODUCT, "file"),
        ("query.txt", "SELECT trip.id FROM trip, stop", "file"),
        ("q.btq", "bteq <<EOF\nSEL 1;\nEOF\nbteq < next.in\n", "shell"),
        ("q.btq", "bteq <<EOF; bteq < next.in\nSEL 1;\nEOF\n", "shell"),
        ("q.btq", "cat first.in - <<EOF | bteq\nSEL 1;\nEOF\n", "shell"),
        ("job.sh", "bteq < /jobs/next.in", "file"),
        ("q.job", "S\0E\0L\0 \x001\0;\0", "file"),
        ("q.btq", ".RUN FILE = next.in", "command"),
        ("q.btq", ".INCLUDE next.in", "command"),
        ("q.sql", "GRANT SELECT ON trip TO ann\nLOCKING ROW FOR ACCESS SELECT trip.id FROM trip, stop;", "statement"),
        ("q.sql", "BEGIN SELECT trip.id FROM trip, stop; END;", "statement"),
        ("q.btq", ".IF ERRORCODE = 0 THEN .OS ./next", "command"),
        ("q.sql", "CALL nightly();", "statement"),
        ("q.sql", "REPLACE PROCEDURE p() BEGIN DELETE FROM trip; END;", "statement"),
        ("q.sql", "CREATE TRIGGER g AFTER INSERT ON trip FOR EACH ROW (DELETE FROM stop;);", "statement"),
        ("q.sql", "HELP TABLE trip\nSELECT trip.id FROM trip, stop;", "statement"),
        ("q.sql", "SELECT 'DSN=d;PWD=x' FROM trip;", "statement"),
        ("session.txt", "CALL nightly();\n\nTableName,RowCount\ntrip,5\n", "statement"),
        ("q.sql", "CREATE MACRO m AS (SELECT trip.id FROM trip, stop;);", "macro"),
        ("q.sql", "CM m AS (SEL 1;); REPLACE MACRO m AS (SEL 2;); EXEC m;", "macro"),
        ("q.sql", "CREATE VIEW v AS SELECT trip.id FROM trip, stop;", "view"),
        ("q.sql", "SELECT NTILE(4) OVER (ORDER BY id) FROM trip;", "approximation"),
    ] {
        let folder = folder(&[(name, text)]);
        let run = gate(&folder, &[]);
        assert!(run.code == 1 && run.stderr.contains(&format!("[{kind}] ./")), "{text}: {}", run.stderr);
        assert!(!run.stdout.to_lowercase().contains("no advice"), "{}", run.stdout);
        let allowed = gate(&folder, &["--allow-unread", kind, "--format", "json"]);
        assert_eq!((allowed.code, allowed.json()["unread"][0]["kind"].as_str()), (0, Some(kind)), "{text}");
    }
    let faulty = folder(&[("q.sql", "SELEKT 1;")]).run(&["advise", ".", "--format", "html"]);
    assert!(faulty.code == 1 && faulty.stdout.contains("[error] ./q.sql:1") && !faulty.stdout.contains("No advice"));
}

#[test]
fn thousands_of_files_are_one_warning_and_all_in_json() {
    let names = (0..1_200).map(|n| format!("shots/{n}/screen.png")).chain(["z.vw".into()]).collect_vec();
    let folder = folder(&names.iter().map(|name| (name.as_str(), "")).collect_vec());
    let run = folder.run(&["explain", ".", "--format", "json"]);
    assert!(run.stderr.lines().count() == 1 && run.stderr.contains("z.vw"), "{}", run.stderr);
    assert_eq!(run.json()["left_out"].as_array().unwrap().len(), 1_201);
}

#[test]
fn every_command_names_what_its_folder_leaves_out() {
    let log = "QueryText,AMPCPUTime,TotalIOCount\nSEL 1,1,1\n";
    let folder = folder(&[("fare.tbl", ""), ("data/trip.csv", "id\n1\n"), ("log.csv", log)]);
    for command in [
        "explain .",
        "optimize .",
        "bundle .",
        "export-script .",
        "log .",
        "design .",
        "whatif . --change amps=9",
        "sweep . --vary amps=4,8",
        "collect . --data data",
        "replay . --data data",
    ] {
        let run = folder.run(&command.split_whitespace().collect_vec());
        assert!(run.stderr.contains("fare.tbl is left out"), "{command}: {}", run.stderr);
        assert!(!(command.contains("--data") && run.stderr.contains("data is left out")), "{}", run.stderr);
    }
}

#[test]
#[cfg(unix)]
fn a_file_that_cannot_be_read_is_an_error_and_the_rest_is_planned() {
    let folder = folder(&[("binary.sql", "\0\0")]);
    for (link, target) in [("gone.sql", "nowhere"), ("gone.md", "nowhere"), ("again", ".")] {
        std::os::unix::fs::symlink(target, folder.path().join(link)).unwrap();
    }
    let run = folder.run(&["explain", "."]);
    assert!(run.code == 1 && run.stdout.contains("COUNT(*)"));
    for said in ["error: ./binary.sql", "error: ./gone.sql", "gone.md is left out", "again is left out"] {
        assert!(run.stderr.contains(said), "{}", run.stderr);
    }
    let inputs = Inputs::read([folder.path()]).unwrap();
    assert_eq!(inputs.left_out[0].reason, Omission::Loop);
    assert!(inputs.catalog().unwrap_err().to_string().contains("binary.sql"));
    assert_eq!(folder.run(&["bundle", "."]).code, 1);
}

#[test]
fn a_slow_statement_without_advice_says_where_its_time_goes() {
    let folder = folder(&[("rows.csv", "TableName,RowCount\ntrip,90000000000\n")]);
    let report = folder.run(&["advise", ".", "--format", "json"]).json();
    let dearest = &report["statements"][2]["time_spent"][0];
    assert!(dearest["share"].as_f64().unwrap() > 0.9 && dearest["operation"].as_str().unwrap().contains("from trip"));
    for format in ["text", "html"] {
        let run = folder.run(&["advise", ".", "--format", format]);
        assert!(run.stdout.contains(&format!("Step {} takes", dearest["step"].as_str().unwrap())), "{}", run.stdout);
    }
    assert!(!folder.run(&["advise", "schema.sql", "count.sql"]).stdout.contains("takes"));
}

#[test]
fn a_text_file_is_judged_by_what_it_holds() {
    assert!(gate(&folder(&[("notice.txt", PRODUCT)]), &[]).stderr.contains("matches 1 finding"));
}

//! Where the number of AMPs comes from.

use itertools::Itertools;
use spoolcast::Inputs;

use crate::Folder;

const QUERY: &str = "CREATE TABLE fare (id INTEGER); CREATE TABLE zone (id INTEGER); SELECT * FROM fare;";

fn sizes<'a>(rows: impl IntoIterator<Item = (&'a str, u32)>) -> String {
    let rows = rows.into_iter().map(|(table, vproc)| format!("{vproc},{table},51200\n"));
    format!("Vproc,TableName,CurrentPerm\n{}", rows.format(""))
}

fn on(table: &str, vprocs: std::ops::Range<u32>) -> impl Iterator<Item = (&str, u32)> {
    vprocs.map(move |vproc| (table, vproc))
}

fn summary(amps: u32) -> String {
    format!(
        "COLLECT SUMMARY STATISTICS ON fare VALUES (\n/** TableLevelSummary **/\n/* NumOfAMPs */ {amps},\n/* RowCount */ 9);"
    )
}

/// The number of AMPs, and the warnings.
fn amps_of(exports: &[&str]) -> (u32, String) {
    let with = |inputs: Inputs, (at, text): (usize, &&str)| inputs.with_text(&format!("{at}.txt"), text);
    let mut script =
        exports.iter().enumerate().fold(Inputs::default(), with).with_text("q.sql", QUERY).script().unwrap();
    script.by_ref().for_each(|statement| drop(statement.read().unwrap()));
    (script.catalog().system.amps, script.warnings().join("\n"))
}

#[test]
fn each_export_that_shows_the_amps_gives_them() {
    for export in [
        &sizes(on("fare", 0..12).chain(on("fare", 0..12)).chain(on("zone", 7..8))),
        &sizes(on("fare", 0..12)).replace("TableName", "DatabaseName"),
        &summary(12),
        " BTEQ -- Enter your SQL request or BTEQ command:\nSELECT HASHAMP()+1 FROM dbc.dbcinfo;\n\n *** Query completed.\n\n\
         (HASHAMP()+1)\n-------------\n           12\n",
        "HASHAMP()\n11\n",
        "Site;AMPCount\nnorth;12\n",
        "Exported on Monday\n\n\"AMP count\"\r\n\"12\"\r\n",
        "\tamps\n1\t12\n",
    ] {
        assert_eq!(amps_of(&[export]), (12, String::new()), "{export}");
    }
    assert_eq!(amps_of(&["SELECT 1 AS\n\namps\nFROM (SELECT 1 AS one) AS d;"]), (100, String::new()));
}

#[test]
fn a_partial_export_gives_no_count_and_says_so() {
    for rows in [
        on("fare", 3..12).collect_vec(),
        on("fare", 0..1).collect_vec(),
        on("fare", 0..4).chain(on("fare", 9..12)).collect_vec(),
        on("fare", 0..5).chain(on("zone", 0..4)).collect_vec(),
    ] {
        let (amps, warnings) = amps_of(&[&sizes(rows)]);
        assert!(amps == 100 && warnings.contains("lacks some Vprocs"), "{amps}: {warnings}");
    }
}

#[test]
fn exports_that_disagree_are_both_named() {
    let (amps, warnings) = amps_of(&[&summary(8), &sizes(on("fare", 0..12))]);
    let expected = "the AMP count is 12, by the Vprocs in 1.txt, but would be 8 by NumOfAMPs in 0.txt";
    assert_eq!((amps, warnings.as_str()), (12, expected));
    assert_eq!(amps_of(&[&sizes(on("fare", 0..4)), &summary(8)]).0, 8);
    assert_eq!(amps_of(&[&summary(48), "AMPCount\n36\n"]).0, 36);
}

#[test]
fn a_setting_comes_first_and_a_bundle_keeps_either() {
    let folder = Folder::of(&[("q.sql", QUERY), ("sizes.csv", &sizes(on("fare", 0..12)))]);
    let run = folder.run(&["explain", ".", "--format", "json"]);
    assert_eq!(run.stderr, "note: the system has 12 AMPs, by the Vprocs in ./sizes.csv\n");
    assert_eq!(run.json()["amp_count"]["evidence"], "vprocs");
    for (setting, expected) in [(&[][..], "12 AMPs"), (&["--amps", "100"], "100 AMPs")] {
        for redact in [&[][..], &["--redact"]] {
            folder.run(&[&["bundle", "q.sql", "sizes.csv", "-o", "run.json"], setting, redact].concat());
            assert!(folder.run(&["explain", "run.json"]).stdout.contains(expected), "{setting:?} {redact:?}");
        }
    }
}

#[test]
fn statistics_that_are_a_change_leave_the_amps_alone() {
    let folder = Folder::of(&[("q.sql", QUERY), ("fresh.sql", &summary(12))]);
    let report = folder.run(&["whatif", "q.sql", "--with", "fresh.sql", "--format", "json"]).json();
    assert_eq!(report["statements"][2]["after"]["amp_count"], 100);
}

#[test]
fn a_log_shows_the_amps_if_most_of_its_large_requests_agree() {
    let said = |amps: &[u32]| {
        let rows = amps.iter().map(|amps| format!("SEL 1,1,1,{amps}\n")).join("");
        let log = format!("QueryText,AMPCPUTime,TotalIOCount,NumOfActiveAMPs\n{rows}");
        Folder::of(&[("log.csv", &log)]).run(&["log", "log.csv"]).stderr
    };
    assert!(said(&[1, 1, 1, 2, 17, 144, 144]).contains("has 144 AMPs, by NumOfActiveAMPs in log.csv"));
    assert_eq!(said(&[1, 2, 2, 17]), "");
    assert!(said(&[17, 17, 17, 144]).contains("the AMP count is 100, but a logged request used 144"));
}

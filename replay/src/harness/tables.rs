//! Small tables for a statement: a random design, and rows that are rich in what rewrites get wrong.

use std::fmt::Write;

use itertools::Itertools;

use super::template::Choices;

/// Each column's name, type and values. A table has `k`, `n`, `i` and those that the statement names.
pub const COLUMNS: [(&str, &str, &[&str]); 16] = [
    ("k", "INTEGER", &["1", "2", "0", "3", "4", "5"]),
    ("n", "INTEGER", SMALL),
    ("i", "INTEGER", SMALL),
    ("j", "INTEGER", SMALL),
    ("f", "INTEGER", SMALL),
    ("h", "SMALLINT", SMALL),
    // The last two are one FLOAT.
    ("g", "BIGINT", &["1", "2", "9007199254740992", "9007199254740993"]),
    ("m", "DECIMAL(12,1)", &["1", "2", "1.5", "0", "-0.5", "3000000000", "-99999999999.9"]),
    ("r", "FLOAT", &["1", "2", "1.5", "0", "9007199254740992"]),
    ("s", "VARCHAR(3) CHARACTER SET LATIN", LATIN),
    ("x", "VARCHAR(3) CHARACTER SET LATIN CASESPECIFIC", LATIN),
    ("p", "CHAR(2) CHARACTER SET LATIN NOT CASESPECIFIC", LATIN),
    // The dotless i is LATIN only in upper case.
    ("w", "VARCHAR(3) CHARACTER SET UNICODE", &["a", "A", "a ", "b", "É", "ı", "B", "Ω"]),
    ("e", "VARCHAR(3) CHARACTER SET LATIN", &["1", "01", "2", "1.5"]),
    ("d", "DATE", &["2024-01-01", "2023-12-31", "2024-02-29", "2024-12-31", "2025-01-01"]),
    (
        "z",
        "TIMESTAMP(0)",
        &["2024-01-01 00:00:00", "2024-01-01 23:59:59", "2023-12-31 12:00:00", "2024-01-02 00:00:00"],
    ),
];

const SMALL: &[&str] = &["1", "2", "1", "2", "0", "3"];
/// With the substitute that TRANSLATE gives for a letter that LATIN lacks.
const LATIN: &[&str] = &["a", "A", "a ", "b", "a", "A", "", "é", "I", "B", "\u{1a}"];

/// The columns of t1 that other tables may refer to, after the columns that refer to them.
const REFERENCES: [(&str, &str); 4] = [("f", "k"), ("f", "k"), ("f, j", "k, n"), ("s", "s")];

/// Each with the column that it reads. All have room for every row.
const PARTITIONINGS: [(&str, &str); 6] = [
    ("i", "RANGE_N(i BETWEEN 0 AND 2 EACH 1, NO RANGE, UNKNOWN)"),
    ("k", "RANGE_N(k BETWEEN 0 AND 3 EACH 2, NO RANGE OR UNKNOWN)"),
    ("i", "CASE_N(i < 1, i = 2, NO CASE, UNKNOWN)"),
    ("i", "(RANGE_N(n BETWEEN 0 AND 1, 2 AND 3, NO RANGE), CASE_N(i IS NULL, i > 1, NO CASE))"),
    ("d", "RANGE_N(d BETWEEN DATE '2024-01-01' AND DATE '2024-12-31' EACH INTERVAL '1' MONTH, NO RANGE, UNKNOWN)"),
    ("s", "CASE_N(s = 'a', s < 'c', NO CASE OR UNKNOWN)"),
];

/// The DDL of the table `name` with these columns. `referenced` is the key of t1 that foreign keys name.
pub fn define(name: &str, columns: &[&str], (referring, referenced): (&str, &str), choices: &mut Choices) -> String {
    let has = |list: &str| list.split(", ").all(|column| columns.contains(&column));
    let some = |choices: &mut Choices| match choices.chance(25) {
        true => [choices.pick(columns), choices.pick(columns)].into_iter().unique().join(", "),
        false => choices.pick(columns).to_string(),
    };
    let mut items = Vec::new();
    for (column, ty, _) in COLUMNS.iter().filter(|column| has(column.0)) {
        let required = ["k", "n"].contains(column) || choices.chance(15);
        items.push(format!("{column} {ty}{}", if required { " NOT NULL" } else { "" }));
    }
    let mut keys = Vec::new();
    keys.extend(choices.chance(65).then(|| "k".to_string()));
    keys.extend(choices.chance(25).then(|| some(choices)));
    match name {
        _ if !has(referring) => {}
        "t1" => keys.push(referenced.into()),
        _ if choices.chance(75) => {
            items.push(format!("FOREIGN KEY ({referring}) REFERENCES WITH NO CHECK OPTION t1 ({referenced})"));
        }
        _ => {}
    }
    let partitioning = choices.chance(25).then(|| choices.pick(&PARTITIONINGS)).filter(|by| has(by.0));
    // MERGE and upserts, which change t4, must name its whole primary index and partitioning.
    let partitioning = partitioning.filter(|by| name != "t4" || by.1.starts_with("RANGE_N(k"));
    let primary = if name != "t4" && choices.chance(65) { some(choices) } else { "k".into() };
    let has_primary = name == "t4" || !choices.chance(10);
    let mut design = match (has_primary, partitioning) {
        (false, _) => "NO PRIMARY INDEX".into(),
        (true, Some((_, by))) => format!("PRIMARY INDEX ({primary}) PARTITION BY {by}"),
        (true, None) if keys.contains(&primary) => format!("UNIQUE PRIMARY INDEX ({primary})"),
        (true, None) => format!("PRIMARY INDEX ({primary})"),
    };
    let mut indexed = Vec::from_iter((has_primary && partitioning.is_none()).then_some(primary));
    let others = choices.chance(35).then(|| some(choices));
    for (unique, index) in keys.into_iter().map(|key| ("UNIQUE ", key)).chain(others.map(|index| ("", index))) {
        if !indexed.iter().any(|earlier| earlier.split(", ").sorted().eq(index.split(", ").sorted())) {
            _ = write!(design, " {unique}INDEX ({index})");
            indexed.push(index);
        }
    }
    let kind = if has_primary && choices.chance(30) { "SET" } else { "MULTISET" };
    let mut ddl = format!("CREATE {kind} TABLE {name} ({})\n  {design};\n", items.join(", "));
    if choices.chance(8) {
        let (listed, primary) = (columns.join(", "), some(choices));
        let sparse = choices.pick(&["", "", " WHERE n > 1"]);
        _ = writeln!(
            ddl,
            "CREATE JOIN INDEX {name}_copy AS SELECT {listed} FROM {name}{sparse} PRIMARY INDEX ({primary});"
        );
    }
    ddl
}

/// The foreign key that the tables may have: its columns, and those of t1.
pub fn reference(choices: &mut Choices) -> (&'static str, &'static str) {
    *choices.pick(&REFERENCES)
}

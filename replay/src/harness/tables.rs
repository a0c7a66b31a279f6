//! Small tables for a statement: a random design, and rows that are rich in what rewrites get wrong.

use itertools::Itertools;

use crate::harness::template::Choices;

/// A column that the tables may have.
pub struct TestColumn {
    pub name: &'static str,
    ty: &'static str,
    /// The simplest first, since shrinking goes there.
    pub values: &'static [&'static str],
}

const fn column(name: &'static str, ty: &'static str, values: &'static [&'static str]) -> TestColumn {
    TestColumn { name, ty, values }
}

/// The columns that every table has. It has the others only if the statement names them.
pub const COLUMNS_OF_EVERY_TABLE: [&str; 3] = ["k", "n", "i"];

pub const COLUMNS: [TestColumn; 16] = [
    column("k", "INTEGER", &["1", "2", "0", "3", "4", "5"]),
    column("n", "INTEGER", SMALL),
    column("i", "INTEGER", SMALL),
    column("j", "INTEGER", SMALL),
    column("f", "INTEGER", SMALL),
    column("h", "SMALLINT", SMALL),
    // The last two are one FLOAT.
    column("g", "BIGINT", &["1", "2", "9007199254740992", "9007199254740993"]),
    column("m", "DECIMAL(12,1)", &["1", "2", "1.5", "0", "-0.5", "3000000000", "-99999999999.9"]),
    column("r", "FLOAT", &["1", "2", "1.5", "0", "9007199254740992"]),
    column("s", "VARCHAR(3) CHARACTER SET LATIN", LATIN),
    column("x", "VARCHAR(3) CHARACTER SET LATIN CASESPECIFIC", LATIN),
    column("p", "CHAR(2) CHARACTER SET LATIN NOT CASESPECIFIC", LATIN),
    // The dotless i is LATIN only in upper case.
    column("w", "VARCHAR(3) CHARACTER SET UNICODE", &["a", "A", "a ", "b", "É", "ı", "B", "Ω"]),
    column("e", "VARCHAR(3) CHARACTER SET LATIN", &["1", "01", "2", "1.5"]),
    column("d", "DATE", &["2024-01-01", "2023-12-31", "2024-02-29", "2024-12-31", "2025-01-01"]),
    column(
        "z",
        "TIMESTAMP(0)",
        &["2024-01-01 00:00:00", "2024-01-01 23:59:59", "2023-12-31 12:00:00", "2024-01-02 00:00:00"],
    ),
];

const SMALL: &[&str] = &["1", "2", "1", "2", "0", "3"];
/// With the substitute that TRANSLATE gives for a letter that LATIN lacks.
const LATIN: &[&str] = &["a", "A", "a ", "b", "a", "A", "", "é", "I", "B", "\u{1a}"];

/// A foreign key that the other tables may have to t1, as two lists of columns.
#[derive(Clone, Copy)]
pub struct Reference {
    pub child: &'static str,
    parent: &'static str,
}

/// The first is there twice, since the rules' shapes mostly join on it.
pub const REFERENCES: [Reference; 4] = [
    Reference { child: "f", parent: "k" },
    Reference { child: "f", parent: "k" },
    Reference { child: "f, j", parent: "k, n" },
    Reference { child: "s", parent: "s" },
];

/// Each with the column that it reads. All have room for every row.
const PARTITIONINGS: [(&str, &str); 6] = [
    ("i", "RANGE_N(i BETWEEN 0 AND 2 EACH 1, NO RANGE, UNKNOWN)"),
    ("k", "RANGE_N(k BETWEEN 0 AND 3 EACH 2, NO RANGE OR UNKNOWN)"),
    ("i", "CASE_N(i < 1, i = 2, NO CASE, UNKNOWN)"),
    ("i", "(RANGE_N(n BETWEEN 0 AND 1, 2 AND 3, NO RANGE), CASE_N(i IS NULL, i > 1, NO CASE))"),
    ("d", "RANGE_N(d BETWEEN DATE '2024-01-01' AND DATE '2024-12-31' EACH INTERVAL '1' MONTH, NO RANGE, UNKNOWN)"),
    ("s", "CASE_N(s = 'a', s < 'c', NO CASE OR UNKNOWN)"),
];

/// The table that foreign keys refer to.
pub const PARENT: &str = "t1";
/// The table that MERGE and upserts change. They must name its whole primary index and partitioning, so that is `k`.
const MERGE_TARGET: &str = "t4";

/// Whether `columns` has all of a list with commas.
pub fn has_all(columns: &[&str], list: &str) -> bool {
    list.split(", ").all(|column| columns.contains(&column))
}

/// Draws the design of one table. Each feature is common enough to be met, and rare enough to be met alone.
pub struct TableDesigner<'a> {
    pub name: &'a str,
    pub columns: &'a [&'a str],
    pub choices: Choices<'a>,
}

impl TableDesigner<'_> {
    /// The table's CREATE TABLE, and perhaps a join index.
    pub fn ddl(mut self, reference: Reference) -> String {
        let name = self.name;
        let mut items = self.column_definitions();
        let mut keys = Vec::new();
        if self.choices.chance(65) {
            keys.push("k".to_string());
        }
        if self.choices.chance(25) {
            keys.push(self.one_or_two_columns());
        }
        let Reference { child, parent } = reference;
        if has_all(self.columns, child) {
            if name == PARENT {
                keys.push(parent.into());
            } else if self.choices.chance(75) {
                items.push(format!("FOREIGN KEY ({child}) REFERENCES WITH NO CHECK OPTION {PARENT} ({parent})"));
            }
        }
        let partitioning = self.partitioning();
        let primary_index = self.primary_index();
        let indexes = self.index_clauses(primary_index.as_deref(), partitioning, keys);
        let kind = if primary_index.is_some() && self.choices.chance(30) { "SET" } else { "MULTISET" };
        let table = format!("CREATE {kind} TABLE {name} ({})\n  {indexes};\n", items.join(", "));
        if self.choices.chance(8) { table + &self.join_index() } else { table }
    }

    fn column_definitions(&mut self) -> Vec<String> {
        let mut definitions = Vec::new();
        for TestColumn { name, ty, .. } in COLUMNS.iter().filter(|column| self.columns.contains(&column.name)) {
            let is_required = ["k", "n"].contains(name) || self.choices.chance(15);
            let not_null = if is_required { " NOT NULL" } else { "" };
            definitions.push(format!("{name} {ty}{not_null}"));
        }
        definitions
    }

    fn one_or_two_columns(&mut self) -> String {
        let count = if self.choices.chance(25) { 2 } else { 1 };
        (0..count).map(|_| self.choices.pick(self.columns)).unique().join(", ")
    }

    fn partitioning(&mut self) -> Option<&'static str> {
        if !self.choices.chance(25) {
            return None;
        }
        let &(column, partitioning) = self.choices.pick(&PARTITIONINGS);
        let is_allowed = self.name != MERGE_TARGET || column == "k";
        (is_allowed && self.columns.contains(&column)).then_some(partitioning)
    }

    /// Its columns; `None` for a NoPI table.
    fn primary_index(&mut self) -> Option<String> {
        if self.name == MERGE_TARGET {
            return Some("k".into());
        }
        let columns = if self.choices.chance(65) { self.one_or_two_columns() } else { "k".into() };
        if self.choices.chance(10) { None } else { Some(columns) }
    }

    /// All that follows the columns: the primary index, an index for each key, and perhaps one that is not unique.
    fn index_clauses(&mut self, primary: Option<&str>, partitioning: Option<&str>, keys: Vec<String>) -> String {
        let mut indexed: Vec<String> = Vec::new();
        let mut clauses = match (primary, partitioning) {
            (None, _) => "NO PRIMARY INDEX".into(),
            (Some(primary), Some(partitioning)) => format!("PRIMARY INDEX ({primary}) PARTITION BY {partitioning}"),
            (Some(primary), None) => {
                indexed.push(primary.into());
                let unique = if keys.iter().any(|key| key == primary) { "UNIQUE " } else { "" };
                format!("{unique}PRIMARY INDEX ({primary})")
            }
        };
        let mut secondary = keys.into_iter().map(|key| ("UNIQUE INDEX", key)).collect_vec();
        if self.choices.chance(35) {
            secondary.push(("INDEX", self.one_or_two_columns()));
        }
        for (kind, columns) in secondary {
            // Teradata refuses a second index on the same columns.
            if !indexed.iter().any(|earlier| earlier.split(", ").sorted().eq(columns.split(", ").sorted())) {
                clauses += &format!(" {kind} ({columns})");
                indexed.push(columns);
            }
        }
        clauses
    }

    fn join_index(&mut self) -> String {
        let name = self.name;
        let columns = self.columns.join(", ");
        let primary = self.one_or_two_columns();
        let sparse = self.choices.pick(&["", "", " WHERE n > 1"]);
        format!("CREATE JOIN INDEX {name}_copy AS SELECT {columns} FROM {name}{sparse} PRIMARY INDEX ({primary});\n")
    }
}

//! Small tables for a statement: a random design, over columns whose usual values are rich in what rewrites get wrong.

use itertools::Itertools;

use crate::harness::tables::Type::{Fixed, Timestamp, Varchar};
use crate::harness::template::Choices;

pub const TABLES: [&str; 4] = ["t1", "t2", "t3", "t4"];

/// How much room texts and timestamps have. It is the same in all of a case's tables, so that their keys fit.
#[derive(Clone, Copy)]
pub enum Width {
    /// Casts and CHARs can hold each value.
    Narrow,
    /// Texts are longer than the statement's literals, and seconds have fractions.
    Wide,
}

/// A column that the tables may have.
pub struct TestColumn {
    pub name: &'static str,
    ty: Type,
    /// A FORMAT that it may have, which changes the text that its values convert to.
    format: Option<&'static str>,
    /// Its usual values. The simplest first, since shrinking goes there.
    pub values: &'static [&'static str],
}

#[derive(Clone, Copy)]
enum Type {
    Fixed(&'static str),
    /// With these attributes.
    Varchar(&'static str),
    Timestamp,
}

impl Type {
    fn sql(self, width: Width) -> String {
        match (self, width) {
            (Fixed(sql), _) => sql.into(),
            (Varchar(attributes), Width::Narrow) => format!("VARCHAR(3) {attributes}"),
            (Varchar(attributes), Width::Wide) => format!("VARCHAR(50) {attributes}"),
            (Timestamp, Width::Narrow) => "TIMESTAMP(0)".into(),
            (Timestamp, Width::Wide) => "TIMESTAMP(6)".into(),
        }
    }
}

const fn column(name: &'static str, ty: Type, values: &'static [&'static str]) -> TestColumn {
    TestColumn { name, ty, format: None, values }
}

impl TestColumn {
    const fn or_formatted(self, format: &'static str) -> Self {
        Self { format: Some(format), ..self }
    }
}

/// The columns that every table has. It has the others only if the statement names them.
pub const COLUMNS_OF_EVERY_TABLE: [&str; 3] = ["k", "n", "i"];

pub const COLUMNS: [TestColumn; 18] = [
    column("k", Fixed("INTEGER"), &["1", "2", "0", "3", "4", "5"]),
    column("n", Fixed("INTEGER"), SMALL),
    column("i", Fixed("INTEGER"), SMALL).or_formatted("-999"),
    column("j", Fixed("INTEGER"), SMALL),
    column("f", Fixed("INTEGER"), SMALL),
    column("h", Fixed("SMALLINT"), SMALL),
    // The last two are one FLOAT.
    column("g", Fixed("BIGINT"), &["1", "2", "9007199254740992", "9007199254740993"]),
    column("m", Fixed("DECIMAL(12,1)"), &["1", "2", "1.5", "0", "-0.5", "3000000000", "-99999999999.9"])
        .or_formatted("-ZZ9.99"),
    column("r", Fixed("FLOAT"), &["1", "2", "1.5", "0", "9007199254740992"]),
    column("s", Varchar("CHARACTER SET LATIN"), LATIN),
    column("x", Varchar("CHARACTER SET LATIN CASESPECIFIC"), LATIN),
    column("p", Fixed("CHAR(2) CHARACTER SET LATIN NOT CASESPECIFIC"), LATIN),
    // The dotless i is LATIN only in upper case.
    column("w", Varchar("CHARACTER SET UNICODE"), &["a", "A", "a ", "b", "É", "ı", "B", "Ω"]),
    column("e", Varchar("CHARACTER SET LATIN"), &["1", "01", "2", "1.5"]),
    column("d", Fixed("DATE"), &["2024-01-01", "2023-12-31", "2024-02-29", "2024-12-31", "2025-01-01"])
        .or_formatted("DD/MM/YYYY"),
    column(
        "z",
        Timestamp,
        &["2024-01-01 00:00:00", "2024-01-01 23:59:59", "2023-12-31 12:00:00", "2024-01-02 00:00:00"],
    ),
    column("t", Fixed("TIME(0)"), &["12:00:00", "00:30:00", "23:30:00", "13:00:00"]),
    column("v", Fixed("INTERVAL HOUR(4)"), &["1", "12", "0", "24"]),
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

/// Each with the column that it reads. Most of the usual values pass.
const CHECKS: [(&str, &str); 5] = [
    ("i", "i < 3 AND n >= 0"),
    ("j", "j BETWEEN 1 AND 2"),
    ("j", "j IN (1, 2) OR j < 0"),
    ("s", "s IN ('a', 'b')"),
    ("d", "EXTRACT(YEAR FROM d) = 2024"),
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
    pub width: Width,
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
        items.extend(self.check());
        let table = format!("CREATE {kind} TABLE {name} ({})\n  {indexes};\n", items.join(", "));
        if self.choices.chance(8) { table + &self.join_index() } else { table }
    }

    fn column_definitions(&mut self) -> Vec<String> {
        let mut definitions = Vec::new();
        for TestColumn { name, ty, format, .. } in COLUMNS.iter().filter(|column| self.columns.contains(&column.name)) {
            let is_required = ["k", "n"].contains(name) || self.choices.chance(15);
            let not_null = if is_required { " NOT NULL" } else { "" };
            let format = match format {
                Some(format) if self.choices.chance(25) => format!(" FORMAT '{format}'"),
                _ => String::new(),
            };
            definitions.push(format!("{name} {}{format}{not_null}", ty.sql(self.width)));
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

    fn check(&mut self) -> Option<String> {
        let possible = CHECKS.iter().filter(|(column, _)| self.columns.contains(column)).collect_vec();
        let (_, condition) = self.choices.pick(&possible);
        self.choices.chance(30).then(|| format!("CHECK ({condition})"))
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

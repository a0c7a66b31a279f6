//! Inputs for tests: from text, and random designs, statistics and statements over three tables.

use std::sync::{Arc, LazyLock};

use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed};
use spoolcast_algebra::{Id, PlanSpace, Symbols, Tree};
use spoolcast_catalog::{Catalog, System};
use spoolcast_import::Importer;
use spoolcast_model::{Prepared, rows_of};
use spoolcast_rules::{RuleSet, Search, Selection};

const HEADER: &str =
    "TableName,ColumnName,RowCount,UniqueValueCount,NullCount,HighModeFreq,ModeValue,MinValue,MaxValue";

/// A catalog from DDL and rows of statistics, whose empty last cells may be left out.
pub fn catalog(ddl: &str, statistics: &str) -> Catalog {
    let mut catalog = spoolcast_sql::catalog(ddl).unwrap_or_else(|error| panic!("{error}: {ddl}"));
    let padded = statistics.lines().map(str::trim).filter(|row| !row.is_empty()).map(|row| {
        let commas = row.split('"').step_by(2).map(|part| part.matches(',').count()).sum::<usize>();
        format!("{row}{}\n", ",".repeat(8 - commas))
    });
    let text = format!("{HEADER}\n{}", padded.collect::<String>());
    Importer::default().read(&mut catalog, "stats.csv", &text).unwrap();
    catalog
}

/// The plans of a statement under Teradata's own rules.
pub fn space(catalog: &Catalog, sql: &str) -> Arc<PlanSpace> {
    static RULES: LazyLock<RuleSet> = LazyLock::new(|| RuleSet::new(Selection::Teradata));
    let query = spoolcast_sql::query(catalog, sql).unwrap_or_else(|error| panic!("{error}: {sql}"));
    let sizes = |symbols: &Symbols, tree: &Tree, id: Id| rows_of(catalog, symbols, tree, id);
    Arc::new(Search::new(catalog, &RULES, &sizes).run(query).unwrap().space)
}

pub fn prepare(catalog: &Catalog, sql: &str) -> Prepared {
    Prepared::new(space(catalog, sql), catalog)
}

/// The default system with settings such as `amps=4 joins.hash=false`.
pub fn system(settings: &str) -> System {
    let mut system = System::default();
    for (key, value) in settings.split_whitespace().map(|setting| setting.split_once('=').unwrap()) {
        system.set(key, value).unwrap();
    }
    system
}

pub fn is_close(a: f64, b: f64) -> bool {
    (a - b).abs() <= 1e-9 * a.max(b)
}

pub fn settings() -> impl Strategy<Value = String> {
    let goal =
        select(&["", "", "objective=cpu", "objective=io", "objective=spool", "load.awt_busy=0.95", "joins.hash=false"]);
    (select(&[1, 4, 100, 3000]), goal).prop_map(|(amps, goal)| format!("amps={amps} {goal}"))
}

/// So many cases, the same in every run. `PROPTEST_CASES` asks for more.
pub fn config(cases: u32) -> Config {
    let cases = std::env::var("PROPTEST_CASES").ok().and_then(|cases| cases.parse().ok()).unwrap_or(cases);
    Config {
        cases,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        max_global_rejects: u32::MAX,
        ..Config::default()
    }
}

#[derive(Clone, Debug)]
pub struct Table {
    design: &'static str,
    nullable: bool,
    rows: f64,
    /// For `a`, `b` and `c`: the distinct values as a power of the rows, and the share of the most frequent.
    columns: [Option<(f64, f64)>; 3],
}

impl Table {
    pub fn is_skewed(&self) -> bool {
        self.columns.iter().flatten().any(|&(_, mode)| mode > 0.0)
    }

    /// Whether every column has so many values, or may have.
    pub fn has_at_least(&self, values: f64) -> bool {
        self.columns.iter().all(|known| self.rows.powf(known.map_or(1.0, |(power, _)| power)) >= values)
    }
}

#[derive(Clone, Debug)]
pub struct Case {
    pub tables: [Table; 3],
    pub sql: String,
}

impl Case {
    pub fn catalog(&self) -> Catalog {
        self.grown(1.0)
    }

    /// With `factor` times the rows for each value.
    pub fn grown(&self, factor: f64) -> Catalog {
        let (mut ddl, mut statistics) = (String::new(), String::new());
        for (name, table) in ["r", "s", "t"].into_iter().zip(&self.tables) {
            let (null, rows) = (if table.nullable { "" } else { "NOT NULL" }, table.rows * factor);
            let columns = format!("a INTEGER NOT NULL, b INTEGER {null}, c INTEGER {null}, note VARCHAR(90)");
            ddl += &format!("CREATE MULTISET TABLE {name} ({columns}) {};", table.design);
            statistics += &format!("{name},,{rows}\n");
            for (column, known) in ["a", "b", "c"].into_iter().zip(table.columns) {
                let Some((power, mode)) = known else { continue };
                let distinct = table.rows.powf(power).ceil();
                let mode = (rows * mode).max(rows / distinct.max(1.0)).floor();
                statistics += &format!("{name},{column},{rows},{distinct},0,{mode},7,1,1000\n");
            }
        }
        catalog(&ddl, &statistics)
    }
}

fn table(rows: impl Strategy<Value = f64>) -> impl Strategy<Value = Table> {
    let design = select(&[
        "PRIMARY INDEX (a)",
        "UNIQUE PRIMARY INDEX (a)",
        "PRIMARY INDEX (b)",
        "PRIMARY INDEX (a, b)",
        "NO PRIMARY INDEX",
        "PRIMARY INDEX (a) PARTITION BY RANGE_N(c BETWEEN 1 AND 1000 EACH 5)",
        "PRIMARY INDEX (a) INDEX (b)",
        "PRIMARY INDEX (b) UNIQUE INDEX (a)",
    ]);
    let column = || proptest::option::of((0.1..1.0, select(&[0.0, 0.0, 0.3])));
    (design, any::<bool>(), rows, [column(), column(), column()]).prop_map(|(design, nullable, rows, columns)| Table {
        design,
        nullable,
        rows,
        columns,
    })
}

fn on(left: &'static str, right: &'static str) -> impl Strategy<Value = String> {
    let terms =
        ["L.a = R.a", "L.b = R.a", "L.a = R.b", "L.b = R.b", "L.a = R.a AND L.c = R.c", "L.c = R.c", "L.b < R.b"];
    select(terms.to_vec()).prop_map(move |terms| terms.replace('L', left).replace('R', right))
}

fn statement() -> impl Strategy<Value = String> {
    let kind = || select(&["JOIN", "JOIN", "JOIN", "LEFT JOIN", "FULL JOIN"]);
    let filter = select(&["1 = 1", "1 = 1", "r.a = 5", "r.b = 7", "r.c BETWEEN 10 AND 60", "r.a IN (1, 2, 3)"]);
    let third = (kind(), on("s", "t"), on("r", "t"), 0..7).prop_map(|(kind, on_s, on_r, form)| match form {
        0 | 1 => (format!("{kind} t ON {on_s}"), String::new()),
        2 => (format!("{kind} t ON {on_r}"), String::new()),
        3 => (String::new(), format!("AND EXISTS (SELECT 1 FROM t WHERE {on_r})")),
        4 => (String::new(), "AND s.b NOT IN (SELECT b FROM t)".to_owned()),
        _ => Default::default(),
    });
    let frame = select(&[
        "SELECT r.note, s.note @",
        "SELECT r.a, s.c @ ORDER BY 2",
        "SELECT r.a, SUM(s.c) @ GROUP BY 1",
        "SELECT s.b, COUNT(DISTINCT r.c) @ GROUP BY 1",
        "SELECT r.c, SUM(r.b), COUNT(*) @ GROUP BY 1",
        "SELECT DISTINCT r.a, s.b @",
        "SELECT r.b, s.b, COUNT(*) @ GROUP BY ROLLUP (r.b, s.b)",
        "SELECT RANK() OVER (PARTITION BY r.a ORDER BY s.c) @",
        "SELECT TOP 5 s.note @ ORDER BY r.c",
        "SELECT r.a, s.c @ UNION SELECT a, b FROM s",
        "INSERT INTO s SELECT r.a, r.b, s.c, s.note @",
        "DELETE FROM t WHERE t.b IN (SELECT r.b @)",
    ]);
    (frame, kind(), on("r", "s"), third, filter).prop_map(|(frame, kind, on, (joined, tested), filter)| {
        let (joined, tested) = if frame.starts_with("DELETE") { Default::default() } else { (joined, tested) };
        frame.replace('@', &format!("FROM r {kind} s ON {on} {joined} WHERE {filter} {tested}"))
    })
}

/// Cases whose tables have up to 10 to the power of `digits` rows, or none.
pub fn case(digits: f64) -> impl Strategy<Value = Case> {
    let rows = move || (-0.5..digits).prop_map(|digits: f64| 10f64.powf(digits).floor());
    ([table(rows()), table(rows()), table(rows())], statement()).prop_map(|(tables, sql)| Case { tables, sql })
}

/// Cases with statistics on every column and no unique index, so that their tables can grow and keep their values.
pub fn counted(digits: f64) -> impl Strategy<Value = Case> {
    case(digits).prop_map(|mut case| {
        for table in &mut case.tables {
            table.rows = table.rows.max(2.0);
            table.columns = table.columns.map(|known| known.or(Some((0.5, 0.0))));
            table.design = if table.design.contains("UNIQUE") { "PRIMARY INDEX (c)" } else { table.design };
        }
        case
    })
}

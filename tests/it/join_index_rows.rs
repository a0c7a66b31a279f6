//! Random join indexes, and statements that nearly match them. Every plan must give the rows that the tables do.

use std::collections::BTreeMap;

use itertools::Itertools;
use rand::prelude::*;
use rand_pcg::Pcg64Mcg;
use spoolcast::model::steps::{JoinMethod, Step};
use spoolcast::replay::Database;
use spoolcast::{Catalog, Plan, Planner, sql};

const TABLES: &str = "
    CREATE TABLE region (id INTEGER NOT NULL, size INTEGER) UNIQUE PRIMARY INDEX (id);
    CREATE TABLE shop (id INTEGER NOT NULL, code CHAR(2), size INTEGER, region INTEGER NOT NULL,
        FOREIGN KEY (region) REFERENCES WITH NO CHECK OPTION region (id)) UNIQUE PRIMARY INDEX (id);
    CREATE MULTISET TABLE tag (shop INTEGER, code CHAR(2), n INTEGER) PRIMARY INDEX (n);
    CREATE MULTISET TABLE sale (id INTEGER NOT NULL, shop INTEGER, code CHAR(2), n INTEGER, amount DECIMAL(6,2),
        FOREIGN KEY (shop) REFERENCES WITH NO CHECK OPTION shop (id)) PRIMARY INDEX (id)
        PARTITION BY RANGE_N(n BETWEEN 0 AND 3 EACH 2, NO RANGE OR UNKNOWN);";

/// A table that may be joined to `sale s`, with what a block may do with it.
struct Part {
    table: &'static str,
    alias: &'static str,
    joins: &'static [&'static str],
    columns: &'static [&'static str],
    terms: &'static [&'static str],
}

const PARTS: &[Part] = &[
    Part {
        table: "sale",
        alias: "s",
        joins: &[""],
        columns: &["s.id", "s.shop", "s.code", "s.n", "s.amount", "s.n + s.id"],
        terms: &[
            "s.n > 0",
            "s.n > 1",
            "s.n = 2",
            "s.n IS NULL",
            "s.shop = 1",
            "s.shop IS NOT NULL",
            "s.code = 'a'",
            "s.code = 'a' (CASESPECIFIC)",
            "(s.n = 1 OR s.shop = 2)",
            "s.n = s.shop",
            "s.shop IN (1, 2)",
        ],
    },
    Part {
        table: "shop",
        alias: "h",
        joins: &[
            "s.shop = h.id",
            "s.shop = h.id",
            "s.shop = h.id",
            "s.n = h.id",
            "s.code = h.code",
            "s.shop = h.id AND h.size > 1",
        ],
        columns: &["h.id", "h.code", "h.size", "COALESCE(h.size, 9)"],
        terms: &["h.size > 1", "h.id = 1", "h.size IS NULL", "h.code = 'A' (CASESPECIFIC)", "h.size = s.n"],
    },
    Part {
        table: "region",
        alias: "r",
        joins: &["h.region = r.id"],
        columns: &["r.id", "r.size"],
        terms: &["r.size > 0"],
    },
    Part {
        table: "tag",
        alias: "t",
        joins: &["t.shop = s.shop", "t.code = s.code", "t.shop = s.shop AND s.n > 1"],
        columns: &["t.shop", "t.code", "t.n"],
        terms: &["t.n < 2", "t.shop IS NULL"],
    },
    Part { table: "sale", alias: "o", joins: &["o.id = s.n"], columns: &["o.id", "o.n"], terms: &["o.n > 0"] },
];
const STORED_CALLS: &[&str] =
    &["SUM(s.amount)", "CAST(SUM(s.n) AS FLOAT)", "COUNT(s.n)", "COUNT(s.amount)", "MIN(s.n)", "MAX(s.amount)"];
const CALLS: &[&str] = &[
    "COUNT(*)",
    "COUNT(s.id)",
    "COUNT(s.n)",
    "SUM(s.amount)",
    "SUM(s.n)",
    "AVG(s.n)",
    "AVG(s.amount)",
    "MIN(s.n)",
    "MAX(s.amount)",
    "MAX(s.shop)",
    "COUNT(DISTINCT s.shop)",
    "SUM(DISTINCT s.n)",
];
const CHANGES: &[&str] = &[
    "DELETE FROM sale WHERE shop = 1",
    "DELETE FROM sale WHERE n < 3",
    "DELETE FROM sale",
    "DELETE FROM sale WHERE n = (SELECT MAX(n) FROM tag)",
    "DELETE FROM tag WHERE shop IN (SELECT shop FROM sale WHERE n = 1)",
    "UPDATE sale SET amount = amount + 1 WHERE id = 2",
    "UPDATE sale SET n = 1 WHERE code = 'a'",
    "UPDATE sale FROM shop SET amount = shop.size WHERE sale.shop = shop.id",
    "UPDATE shop SET size = 2, code = 'b' WHERE id = 1",
    "INSERT INTO sale VALUES (3, 1, 'b', 2, 1.5)",
    "INSERT INTO tag SELECT s.shop, h.code, s.n FROM sale s JOIN shop h ON s.shop = h.id",
    "INSERT INTO sale SELECT * FROM sale WHERE n > 1",
    "MERGE INTO shop USING (SELECT DISTINCT n FROM tag WHERE n > 0) t ON shop.id = t.n \
     WHEN MATCHED THEN UPDATE SET size = 0 WHEN NOT MATCHED THEN INSERT (t.n, 'a', 1, 0)",
];

/// How a block has one of the [`PARTS`].
#[derive(Clone, Copy)]
struct Joined {
    part: usize,
    kind: &'static str,
    on: &'static str,
}

#[derive(Clone)]
struct Block {
    joins: Vec<Joined>,
    terms: Vec<&'static str>,
    columns: Vec<&'static str>,
    is_grouped: bool,
}

struct Generator(Pcg64Mcg);

impl Generator {
    fn pick(&mut self, choices: &[&'static str]) -> &'static str {
        choices.choose(&mut self.0).unwrap()
    }

    fn some(&mut self, choices: impl IntoIterator<Item = &'static str>, chance: f64) -> Vec<&'static str> {
        choices.into_iter().filter(|_| self.0.random_bool(chance)).collect()
    }

    fn joined(&mut self, part: usize) -> Joined {
        Joined { part, kind: self.pick(&["JOIN", "JOIN", "LEFT JOIN"]), on: self.pick(PARTS[part].joins) }
    }

    fn definition(&mut self) -> Block {
        let parts = (0..PARTS.len()).zip([1.0, 0.65, 0.4, 0.2, 0.1]).filter(|&(_, chance)| self.0.random_bool(chance));
        let joins = parts.collect_vec().into_iter().map(|(part, _)| self.joined(part)).collect();
        let mut block = Block { joins, terms: Vec::new(), columns: Vec::new(), is_grouped: self.0.random_bool(0.4) };
        block.terms = self.some(block.parts().flat_map(|part| part.terms).copied(), 0.04);
        let chance = if block.is_grouped { 0.4 } else { 0.7 };
        block.columns = self.some(block.parts().flat_map(|part| part.columns).copied(), chance);
        block.well_formed()
    }

    /// A block like a definition, but for a few tables, joins, terms and columns.
    fn near(&mut self, definition: &Block) -> Block {
        let mut block = definition.clone();
        block.joins.retain(|join| join.part == 0 || self.0.random_bool(0.75));
        for join in &mut block.joins {
            if self.0.random_bool(0.2) {
                *join = self.joined(join.part);
            }
        }
        if self.0.random_bool(0.2) && block.joins.iter().all(|join| join.part < 3) {
            block.joins.push(self.joined(3));
        }
        block.terms = self.some(block.terms.clone(), 0.85);
        block.terms.extend(self.some(block.parts().flat_map(|part| part.terms).copied(), 0.05));
        block.columns = self.some(block.columns.clone(), 0.6);
        block.columns.extend(self.some(block.parts().flat_map(|part| part.columns).copied(), 0.04));
        block.is_grouped |= self.0.random_bool(0.15);
        block.well_formed()
    }

    fn index(&mut self, definition: &Block) -> String {
        let row_ids = definition.parts().filter(|_| !definition.is_grouped && self.0.random_bool(0.5));
        let mut more = row_ids.map(|part| format!("{}.ROWID", part.alias)).collect_vec();
        if definition.is_grouped {
            more.extend(self.some(STORED_CALLS.iter().copied(), 0.8).into_iter().map(String::from));
        }
        let hashed = self.0.random_range(0..definition.columns.len().max(1));
        format!("CREATE JOIN INDEX stored AS {} PRIMARY INDEX (c{hashed})", definition.sql(more))
    }

    fn query(&mut self, definition: &Block) -> String {
        let block = self.near(definition);
        let calls = if block.is_grouped { self.some(CALLS.iter().copied(), 0.15) } else { Vec::new() };
        block.sql(calls.into_iter().map(String::from).collect())
    }

    /// Rows that obey the foreign keys, with NULLs, duplicates, and texts that differ only in case.
    fn rows(&mut self) -> Vec<String> {
        const NUMBER: &[&str] = &["NULL", "0", "1", "2", "3", "5"];
        const TEXT: &[&str] = &["NULL", "'a'", "'A'", "'b'"];
        const SHOP: &[&str] = &["NULL", "0", "1", "2"];
        let mut rows = Vec::new();
        let mut add = |table: &str, first: String, columns: &[&[&'static str]]| {
            let values = columns.iter().map(|choices| self.pick(choices)).join(", ");
            rows.push(format!("INSERT INTO {table} VALUES ({first}, {values})"));
        };
        for id in 0..2 {
            add("region", id.to_string(), &[NUMBER]);
        }
        for id in 0..4 {
            add("shop", id.to_string(), &[TEXT, NUMBER, &["0", "1"]]);
            add("tag", (id / 2).to_string(), &[TEXT, NUMBER]);
        }
        for id in 0..14 {
            add("sale", (id / 2).to_string(), &[SHOP, TEXT, NUMBER, &["NULL", "1.25", "7.10"]]);
        }
        rows
    }
}

impl Block {
    fn parts(&self) -> impl Iterator<Item = &'static Part> + use<> {
        self.joins.clone().into_iter().map(|join| &PARTS[join.part])
    }

    /// Without what reads a table that it lacks.
    fn well_formed(mut self) -> Block {
        if self.joins.iter().all(|join| join.part != 1) {
            self.joins.retain(|join| join.part != 2);
        }
        let parts = self.parts().collect_vec();
        self.terms.retain(|term| parts.iter().any(|part| part.terms.contains(term)));
        self.columns.retain(|column| parts.iter().any(|part| part.columns.contains(column)));
        self.columns = self.columns.into_iter().unique().collect();
        self
    }

    fn sql(&self, more: Vec<String>) -> String {
        let mut items = self.columns.iter().map(ToString::to_string).chain(more).collect_vec();
        if items.is_empty() {
            items.push(if self.is_grouped { "COUNT(*)" } else { "s.id" }.into());
        }
        let items = items.iter().enumerate().map(|(number, item)| format!("{item} AS c{number}")).join(", ");
        let mut sql = format!("SELECT {items} FROM sale s");
        for Joined { part, kind, on } in &self.joins[1..] {
            sql += &format!(" {kind} {} {} ON {on}", PARTS[*part].table, PARTS[*part].alias);
        }
        if !self.terms.is_empty() {
            sql += &format!(" WHERE {}", self.terms.join(" AND "));
        }
        if self.is_grouped && !self.columns.is_empty() {
            sql += &format!(" GROUP BY {}", (1..=self.columns.len()).join(", "));
        }
        sql
    }
}

/// What a plan does with the join index, if anything.
fn usage(plan: &Plan, statement: &str, definition: &Block) -> Option<&'static str> {
    let reads_index = plan.steps.iter().flat_map(Step::all_inputs).any(|input| input.is_join_index);
    if plan.steps.iter().any(|step| step.target.as_deref() == Some("stored")) {
        Some("keeps it up")
    } else if !reads_index {
        None
    } else if plan.steps.iter().flat_map(Step::joins).any(|join| join.method == JoinMethod::RowId) {
        Some("joins back")
    } else if definition.is_grouped && statement.contains("ROLLUP") {
        Some("rolls groups up")
    } else if definition.is_grouped {
        Some("reads groups")
    } else if definition.joins.iter().any(|join| join.part > 0 && join.kind == "LEFT JOIN") {
        Some("reads an outer join")
    } else {
        Some("reads rows")
    }
}

/// The rows of each table.
fn contents(catalog: &Catalog, database: &Database) -> Vec<spoolcast::replay::Answer> {
    catalog.tables().map(|(id, _)| database.contents(catalog, id)).collect()
}

#[test]
fn plans_that_read_or_keep_up_a_join_index_give_the_rows_of_its_tables() {
    const PLANS_DRAWN: u64 = 4;
    let seeds: u64 = std::env::var("SPOOLCAST_TEST_SEEDS").map_or(120, |seeds| seeds.parse().unwrap());
    let mut plain = sql::catalog(TABLES).unwrap();
    plain.system_mut().amps = 3;
    let mut usages = BTreeMap::new();
    for seed in 0..seeds {
        let mut generator = Generator(Pcg64Mcg::seed_from_u64(seed));
        let mut database = Database::default();
        for insert in generator.rows() {
            database.run(&plain, &sql::query(&plain, &insert).unwrap()).unwrap();
        }
        let definition = generator.definition();
        let index = generator.index(&definition);
        let mut indexed = plain.clone();
        sql::run(&mut indexed, &index).unwrap_or_else(|error| panic!("{index}: {error}"));

        let mut statements = (0..8).map(|_| generator.query(&definition)).collect_vec();
        let rolled_up = statements.iter().filter_map(|query| query.split_once(" GROUP BY "));
        let rolled_up = rolled_up.take(2).map(|(rows, keys)| format!("{rows} GROUP BY ROLLUP ({keys})")).collect_vec();
        statements.extend(rolled_up);
        statements.push(generator.pick(CHANGES).into());
        for statement in statements {
            let case = format!("seed {seed}:\n{index};\n{statement};\n");
            let mut expected = database.clone();
            let rows = expected.run(&plain, &sql::query(&plain, &statement).unwrap()).expect(&case);
            let planned = Planner::default().plan_text(&indexed, &statement).expect(&case);
            let drawn = (0..PLANS_DRAWN).map(|draw| planned.prepared.sample(&indexed.system, seed + draw).unwrap());
            for physical in drawn.chain([planned.physical.clone()]) {
                let plan = planned.prepared.describe(&physical, &indexed.system);
                let Some(usage) = usage(&plan, &statement, &definition) else { continue };
                *usages.entry(usage).or_insert(0) += 1;
                let mut actual = database.clone();
                let replayed = actual.replay(&indexed, &planned.space, &physical).expect(&case).answer;
                assert!(replayed.same_rows(&rows), "{case}{replayed}\ninstead of\n{rows}");
                let mut tables = contents(&plain, &actual).into_iter().zip(contents(&plain, &expected));
                assert!(tables.all(|(actual, expected)| actual.same_rows(&expected)), "{case}");
            }
        }
    }
    println!("{usages:?}");
    assert!(usages.len() == 6 && usages.values().all(|&plans| plans >= 20), "{usages:?}");
}

//! Generated join graphs, for measuring join enumeration.

/// The graph of a query's join conditions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    /// Each table is joined to the next.
    Chain,
    /// A chain whose last table is also joined to the first.
    Cycle,
    /// The first table is joined to each of the others.
    Star,
    /// Every two tables are joined.
    Clique,
}

impl Shape {
    /// Every shape.
    pub const ALL: [Self; 4] = [Self::Chain, Self::Cycle, Self::Star, Self::Clique];

    /// Tables `t0`, `t1`, ..., each with a column `c0`, `c1`, ... for every table.
    pub fn schema(tables: usize) -> String {
        let columns: Vec<String> = (0..tables).map(|at| format!("c{at} INTEGER NOT NULL")).collect();
        (0..tables)
            .map(|at| format!("CREATE MULTISET TABLE t{at} ({}) PRIMARY INDEX (c{at});\n", columns.join(", ")))
            .collect()
    }

    /// Row counts for those tables, from a thousand to a hundred million.
    pub fn statistics(tables: usize) -> String {
        const ROWS: [u64; 6] = [1_000, 100_000_000, 10_000_000, 1_000_000, 100_000, 10_000];
        let rows = (0..tables).zip(ROWS.iter().cycle()).map(|(at, rows)| format!("t{at},{rows}\n"));
        format!("TableName,RowCount\n{}", rows.collect::<String>())
    }

    /// A join of the tables in this shape. No two conditions share a column, so none implies another.
    pub fn query(self, tables: usize) -> String {
        let is_linked = |&(a, b): &(usize, usize)| match self {
            Self::Chain => b == a + 1,
            Self::Cycle => b == a + 1 || (a, b) == (0, tables - 1),
            Self::Star => a == 0,
            Self::Clique => true,
        };
        let pairs = (0..tables).flat_map(|b| (0..b).map(move |a| (a, b))).filter(is_linked);
        let terms: Vec<String> = pairs.map(|(a, b)| format!("t{a}.c{b} = t{b}.c{a}")).collect();
        let names: Vec<String> = (0..tables).map(|at| format!("t{at}")).collect();
        format!("SELECT t0.c0 FROM {} WHERE {};", names.join(", "), terms.join(" AND "))
    }
}

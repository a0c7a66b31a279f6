//! Whether a statement could fail on a value, in some order of evaluation.
//!
//! Teradata promises no order: a condition may be tested before the one that seems to protect it, and an expression
//! computed for rows that are then dropped. Only CASE and COALESCE shield an expression. So a rewrite may fail where
//! the statement as written *could*, and nowhere else.

use itertools::Itertools;
use recursive::recursive;
use spoolcast_algebra::{
    Action, Aggregate, ColumnId, DataType, EvalError, JoinKind, Name, Op, Output, Query, Rel, Row, ScalarId, Value,
    WindowFunction,
};
use spoolcast_catalog::Catalog;

use crate::oracle::database::Database;

/// An expression is tried on so many combinations of its columns' values at most.
const MOST_COMBINATIONS: usize = 1_000;
/// More than the rows that any sum of a case adds up.
const MOST_TERMS: f64 = 100_000.0;

/// Whether a statement could fail on the values that its tables hold. The worst is last.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Risk {
    None,
    /// It has a sum of large numbers, or something that can fail on values which are not known here.
    Unknown,
    /// An expression that nothing shields fails on some of them, in this way.
    Fails(String),
}

impl Risk {
    pub fn of(query: &Query, database: &Database) -> Self {
        let statement = Statement { query, database };
        let scalars = query.rels.0.iter().flat_map(Rel::scalars);
        scalars.map(|scalar| statement.risk(scalar)).max().unwrap_or(Self::None)
    }
}

/// Whether a scalar subquery has several rows for some row that it is joined to. The oracle does not notice that
/// where nothing reads its value, but a plan may.
pub fn could_overmatch(query: &Query, catalog: &Catalog, database: &Database) -> bool {
    let facts = query.rels.facts(&query.symbols);
    let mut operators = query.rels.0.iter().zip(facts).enumerate();
    operators.any(|(at, (rel, facts))| {
        if !matches!(rel, Rel::Join { kind: JoinKind::Single, .. }) || !facts.outer.is_empty() {
            return false;
        }
        let output = |column| Output { name: Name::default(), column, format: None, title: None };
        let action = Action::Select { outputs: facts.columns.iter().map(output).collect(), order: Vec::new() };
        let join = Query { root: at.into(), action, ..query.clone() };
        database.evaluate(catalog, &join).is_ok_and(|evaluated| evaluated.overmatched)
    })
}

struct Statement<'a> {
    query: &'a Query,
    database: &'a Database,
}

/// What an expression gives for each combination of its columns' values.
type Results = Vec<Result<Value, EvalError>>;

impl Statement<'_> {
    /// The risk of a scalar, and of those of its parts that may be evaluated ahead of it.
    #[recursive]
    fn risk(&self, id: ScalarId) -> Risk {
        let scalar = &self.query.symbols[id];
        let unshielded = if matches!(scalar.op, Op::Case | Op::Coalesce) { &scalar.args[..1] } else { &scalar.args };
        unshielded.iter().map(|&part| self.risk(part)).fold(self.own_risk(id), Risk::max)
    }

    fn own_risk(&self, id: ScalarId) -> Risk {
        let symbols = &self.query.symbols;
        match symbols[id].op {
            Op::Aggregate { function: Aggregate::Sum, .. }
            | Op::Window { function: WindowFunction::Aggregate(Aggregate::Sum), .. } => self.risk_of_sum(id),
            // These fail only through their parts, if at all.
            Op::Aggregate { .. } | Op::Window { .. } | Op::Column(_) | Op::Literal(_) => Risk::None,
            _ if symbols[id].ty == DataType::Boolean && symbols[id].op != Op::Like => Risk::None,
            _ => match self.results(id).map(|results| results.into_iter().find_map(Result::err)) {
                // The rules rely on `cannot_fail` too, so it is asked only where trying is impossible.
                None if symbols.cannot_fail(id) => Risk::None,
                None | Some(Some(EvalError::Unsupported(_))) => Risk::Unknown,
                Some(Some(error)) => Risk::Fails(error.to_string()),
                Some(None) => Risk::None,
            },
        }
    }

    /// A sum may be taken in parts, and over rows that a join then drops.
    fn risk_of_sum(&self, sum: ScalarId) -> Risk {
        let sum = &self.query.symbols[sum];
        let is_small =
            |term: &Value| term.position().is_none_or(|term| Value::float(term * MOST_TERMS).cast(sum.ty).is_ok());
        match self.results(sum.args[0]) {
            Some(terms) if terms.iter().flatten().all(is_small) => Risk::None,
            _ => Risk::Unknown,
        }
    }

    /// `None` if the values of a column are not known, or the combinations are too many.
    #[recursive]
    fn results(&self, scalar: ScalarId) -> Option<Results> {
        let symbols = &self.query.symbols;
        let columns = symbols[scalar].columns.iter().collect_vec();
        let values: Vec<Vec<Value>> = columns.iter().map(|&column| self.values(column)).collect::<Option<_>>()?;
        if values.iter().map(Vec::len).fold(1, usize::saturating_mul) > MOST_COMBINATIONS {
            return None;
        }
        let result = |combination: Vec<&Value>| {
            let column = |column| combination[columns.partition_point(|&earlier| earlier < column)].clone();
            symbols.eval(scalar, Row { column: &column, today: None })
        };
        Some(values.iter().multi_cartesian_product().map(result).collect())
    }

    /// The values that a column has if no row is dropped, and NULL, which an outer join may give it. Those of
    /// aggregates, window functions, unions and shared definitions are not known.
    fn values(&self, column: ColumnId) -> Option<Vec<Value>> {
        let Query { symbols, rels, .. } = self.query;
        let values = match rels.0.iter().flat_map(Rel::bindings).find(|binding| binding.column == column) {
            Some(binding) if matches!(symbols[binding.scalar].op, Op::Aggregate { .. } | Op::Window { .. }) => {
                return None;
            }
            Some(binding) => self.results(binding.scalar)?.into_iter().flatten().collect_vec(),
            None => {
                let (source, position) = symbols.position(column)?;
                self.database.rows(symbols[source].table).iter().map(|row| row[position].clone()).collect()
            }
        };
        Some(values.into_iter().chain([Value::Null]).unique().collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn tables() -> (Catalog, Database) {
        let catalog = spoolcast_sql::catalog("CREATE MULTISET TABLE t (x INTEGER, n INTEGER, big INTEGER)").unwrap();
        let mut database = Database::default();
        for row in ["6, 0, 2147483647", "8, 2, 1"] {
            let insert = spoolcast_sql::query(&catalog, &format!("INSERT INTO t VALUES ({row})")).unwrap();
            database.run(&catalog, &insert).unwrap();
        }
        (catalog, database)
    }

    fn risk(sql: &str) -> Risk {
        let (catalog, database) = tables();
        Risk::of(&spoolcast_sql::query(&catalog, sql).unwrap(), &database)
    }

    #[test]
    fn only_case_and_coalesce_shield_an_expression() {
        let by_zero = Risk::Fails("division by zero".into());
        assert_eq!(risk("SELECT x FROM t WHERE n <> 0 AND x / n > 1"), by_zero);
        assert_eq!(risk("SELECT 1 / m FROM (SELECT n - 2 AS m FROM t WHERE n < 2) d"), by_zero);
        assert_eq!(risk("SELECT CASE WHEN x > 0 THEN x / n END FROM t"), by_zero);
        assert_eq!(risk("SELECT CASE WHEN n <> 0 THEN x / n END, COALESCE(n, x / n), n / x FROM t"), Risk::None);
    }

    #[test]
    fn a_scalar_subquery_can_have_several_rows_though_nothing_reads_it() {
        let overmatches = |condition: &str| {
            let (catalog, database) = tables();
            let sql =
                format!("SELECT x FROM (SELECT a.x, (SELECT b.n FROM t b WHERE {condition}) AS unread FROM t a) d");
            could_overmatch(&spoolcast_sql::query(&catalog, &sql).unwrap(), &catalog, &database)
        };
        assert!(overmatches("b.x >= a.x"));
        assert!(!overmatches("b.x = a.x"));
    }

    #[test]
    fn a_sum_is_a_risk_only_of_large_numbers() {
        assert_eq!(risk("SELECT SUM(x), AVG(big) FROM t"), Risk::None);
        assert_eq!(risk("SELECT SUM(big) FROM t WHERE big < 9"), Risk::Unknown);
        assert_eq!(risk("SELECT 1 / COUNT(*) FROM t"), Risk::Unknown);
    }
}

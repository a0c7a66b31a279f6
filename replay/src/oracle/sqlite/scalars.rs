//! Scalars as SQLite text. Logic and comparisons are SQLite's own, so that its joins can use indexes and so that a
//! fault in our evaluator shows; the rest are calls of the evaluator. No text of the user's gets into the SQL.

use itertools::Itertools;
use recursive::recursive;
use spoolcast_algebra::{Aggregate, ColumnId, ColumnSet, Frame, Op, Scalar, ScalarId, SortKey, Value, WindowFunction};

use crate::oracle::sqlite::encoding::{Encoding, collate};
use crate::oracle::sqlite::printer::{ConditionEvaluator, SqlitePrinter};

/// Larger scalars go to the evaluator whole, since SQLite limits the depth of an expression.
const LARGEST_FOR_SQLITE: u32 = 200;

/// What a column is called in SQLite.
pub fn column_name(column: ColumnId) -> String {
    format!("c{}", column.0)
}

impl SqlitePrinter<'_> {
    /// The text of any scalar but an aggregate or window function.
    #[recursive]
    pub fn scalar(&self, id: ScalarId) -> String {
        let Scalar { op, args, columns, .. } = &self.symbols[id];
        let operands = |separator| args.iter().map(|&argument| self.scalar(argument)).join(separator);
        match op {
            Op::Column(column) => column_name(*column),
            Op::Literal(Value::Null) => "NULL".into(),
            Op::Literal(Value::Boolean(truth)) => u8::from(*truth).to_string(),
            _ if !self.sqlite_may_evaluate(id) => evaluated(id, columns),
            Op::And => format!("({})", operands(" AND ")),
            Op::Or => format!("({})", operands(" OR ")),
            Op::Not => format!("(NOT {})", self.scalar(args[0])),
            Op::NotFalse => format!("({} IS NOT 0)", self.scalar(args[0])),
            Op::IsNull => format!("({} IS NULL)", self.scalar(args[0])),
            Op::Compare(comparison) => self.comparison(id, comparison.symbol()),
            Op::Same => self.comparison(id, "IS"),
            _ => evaluated(id, columns),
        }
    }

    fn sqlite_may_evaluate(&self, id: ScalarId) -> bool {
        let scalar = &self.symbols[id];
        // An AND is measured by its terms, so that a join's equalities stay SQLite's beside one large term.
        let size = if scalar.op == Op::And { scalar.args.len() as u32 } else { scalar.size };
        self.evaluator == ConditionEvaluator::SqliteWherePossible && size <= LARGEST_FOR_SQLITE
    }

    fn comparison(&self, id: ScalarId, operator: &str) -> String {
        let Scalar { args, columns, .. } = &self.symbols[id];
        let left_type = self.symbols[args[0]].ty;
        let right_type = self.symbols[args[1]].ty;
        if Encoding::of(left_type) != Encoding::of(right_type) {
            return evaluated(id, columns);
        }
        let collation = collate(left_type, right_type);
        format!("(({}{collation}) {operator} {})", self.scalar(args[0]), self.scalar(args[1]))
    }

    /// A column as a key to group or sort by.
    pub fn collated(&self, column: ColumnId) -> String {
        let ty = self.symbols[column].ty;
        format!("{}{}", column_name(column), collate(ty, ty))
    }

    /// An ORDER BY clause that settles ties by the bytes of `tie_breakers`, so that any plan gives the same order.
    pub fn order_by(&self, order: &[SortKey], tie_breakers: &ColumnSet) -> String {
        let keys = order.iter().map(|key| {
            let direction = if key.descending { "DESC" } else { "ASC" };
            let nulls = if key.nulls_first { "FIRST" } else { "LAST" };
            format!("{} {direction} NULLS {nulls}", self.collated(key.column))
        });
        let keys_first = order.iter().map(|key| key.column).filter(|&column| tie_breakers.contains(column));
        let tie_breakers = keys_first.chain(tie_breakers.iter()).unique();
        clause("ORDER BY", keys.chain(tie_breakers.map(|column| format!("{} COLLATE BINARY", column_name(column)))))
    }

    /// An aggregate over `argument`, which is the text of its first argument.
    pub fn aggregate(&self, id: ScalarId, function: Aggregate, argument: &str) -> String {
        let distinct = matches!(self.symbols[id].op, Op::Aggregate { distinct: true, .. });
        match (function, self.symbols[id].args.first().map(|&arg| self.symbols[arg].ty)) {
            (_, None) => "count(*)".into(),
            (Aggregate::Count, Some(ty)) if distinct => format!("count(DISTINCT {argument}{})", collate(ty, ty)),
            (Aggregate::Count, _) => format!("count({argument})"),
            _ => format!("aggregate({}, {argument})", id.0),
        }
    }

    /// A window function. Those that tell equal rows apart get `tie_breakers` in their order.
    pub fn window_call(
        &self,
        id: ScalarId,
        partition: &ColumnSet,
        order: &[SortKey],
        tie_breakers: &ColumnSet,
    ) -> String {
        use WindowFunction::*;
        let Scalar { op: Op::Window { function, frame }, args, .. } = &self.symbols[id] else {
            return self.scalar(id);
        };
        let args = args.iter().map(|&arg| self.scalar(arg)).collect_vec();
        let call = match function {
            Aggregate(function) => self.aggregate(id, *function, args.first().map_or("", String::as_str)),
            _ => format!("{}({})", function.name(), args.join(", ")),
        };
        let ranks = matches!(function, Rank | DenseRank | PercentRank | CumeDist);
        let tie_breakers = if ranks { &ColumnSet::new() } else { tie_breakers };
        let order = self.order_by(order, tie_breakers);
        let partition = clause("PARTITION BY", partition.iter().map(|column| self.collated(column)));
        let whole_partition = Frame { start: None, end: None };
        format!("{call} OVER ({partition}{order} {})", frame.unwrap_or(whole_partition))
    }
}

/// A call of our evaluator on a scalar and the columns that it reads.
fn evaluated(id: ScalarId, columns: &ColumnSet) -> String {
    format!("scalar({})", std::iter::once(id.0.to_string()).chain(columns.iter().map(column_name)).join(", "))
}

/// A keyword and its list, or nothing if the list is empty.
pub fn clause(keyword: &str, mut items: impl Iterator<Item = String>) -> String {
    let list = items.join(", ");
    if list.is_empty() { list } else { format!(" {keyword} {list}") }
}

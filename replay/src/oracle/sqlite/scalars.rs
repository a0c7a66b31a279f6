//! Scalars as SQLite text. Logic and comparisons are SQLite's own, so that its joins can use indexes and so that a
//! fault in our evaluator shows; the rest are calls of the evaluator. No text of the user's gets into the SQL.

use itertools::Itertools;
use recursive::recursive;
use spoolcast_algebra::{Aggregate, ColumnId, ColumnSet, Frame, Op, Scalar, ScalarId, SortKey, Value, WindowFunction};

use crate::oracle::sqlite::encoding::{Encoding, collate};
use crate::oracle::sqlite::printer::{Evaluator, Printer};

/// Larger scalars go to the evaluator whole, since SQLite limits the depth of an expression.
const LARGEST_NATIVE: u32 = 200;

/// What a column is called in SQLite.
pub fn name(column: ColumnId) -> String {
    format!("c{}", column.0)
}

impl Printer<'_> {
    #[recursive]
    pub fn scalar(&self, id: ScalarId) -> String {
        let Scalar { op, args, size, columns, .. } = &self.symbols[id];
        let arg = |at: usize| self.scalar(args[at]);
        let ty = |at: usize| self.symbols[args[at]].ty;
        let compare = |symbol: &str| format!("(({}{}) {symbol} {})", arg(0), collate(ty(0), ty(1)), arg(1));
        let alike = || Encoding::of(ty(0)) == Encoding::of(ty(1));
        let terms = || args.iter().map(|&term| self.scalar(term));
        match op {
            Op::Column(column) => name(*column),
            Op::Literal(Value::Null) => "NULL".into(),
            Op::Literal(Value::Boolean(truth)) => u8::from(*truth).to_string(),
            _ if self.evaluator == Evaluator::Ours || (*size > LARGEST_NATIVE && *op != Op::And) => {
                evaluated(id, columns)
            }
            Op::And if args.len() as u32 <= LARGEST_NATIVE => format!("({})", terms().join(" AND ")),
            Op::Or => format!("({})", terms().join(" OR ")),
            Op::Not => format!("(NOT {})", arg(0)),
            Op::NotFalse => format!("({} IS NOT 0)", arg(0)),
            Op::IsNull => format!("({} IS NULL)", arg(0)),
            Op::Compare(comparison) if alike() => compare(comparison.symbol()),
            Op::Same if alike() => compare("IS"),
            _ => evaluated(id, columns),
        }
    }

    /// A column as a key to group or sort by.
    pub fn key(&self, column: ColumnId) -> String {
        let ty = self.symbols[column].ty;
        format!("{}{}", name(column), collate(ty, ty))
    }

    /// An ORDER BY clause, in which `ties` are settled byte by byte so that the order is the same for any plan.
    pub fn order_by(&self, order: &[SortKey], ties: &ColumnSet) -> String {
        let keys = order.iter().map(|key| {
            let direction = if key.descending { "DESC" } else { "ASC" };
            format!("{} {direction} NULLS {}", self.key(key.column), if key.nulls_first { "FIRST" } else { "LAST" })
        });
        let sorted = order.iter().map(|key| key.column).filter(|&column| ties.contains(column));
        clause(
            "ORDER BY",
            keys.chain(sorted.chain(ties.iter()).unique().map(|column| format!("{} COLLATE BINARY", name(column)))),
        )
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

    /// A window function. Those that tell equal rows apart get `ties` in their order.
    pub fn window_call(&self, id: ScalarId, partition: &ColumnSet, order: &[SortKey], ties: &ColumnSet) -> String {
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
        let ties = if ranks { &ColumnSet::new() } else { ties };
        let order = self.order_by(order, ties);
        let partition = clause("PARTITION BY", partition.iter().map(|column| self.key(column)));
        let whole_partition = Frame { start: None, end: None };
        format!("{call} OVER ({partition}{order} {})", frame.unwrap_or(whole_partition))
    }
}

/// A call of our evaluator on a scalar and the columns that it reads.
fn evaluated(id: ScalarId, columns: &ColumnSet) -> String {
    format!("scalar({})", std::iter::once(id.0.to_string()).chain(columns.iter().map(name)).join(", "))
}

/// A keyword and its list, or nothing if the list is empty.
pub fn clause(keyword: &str, mut items: impl Iterator<Item = String>) -> String {
    let list = items.join(", ");
    if list.is_empty() { list } else { format!(" {keyword} {list}") }
}

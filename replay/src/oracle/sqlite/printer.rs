//! Operators as SQLite text: one nested SELECT for each, with no cleverness that could hide a fault.

use itertools::Itertools;
use recursive::recursive;
use spoolcast_algebra::{
    Aggregate, Binding, ColumnId, ColumnSet, Facts, Id, JoinKind, Op, Rel, Rollup, ScalarId, Size, SortKey, Symbols,
    Top, Tree, Union, Window,
};

use crate::oracle::sqlite::scalars::{clause, column_name};

/// Keeps SQLite from merging a subquery into its reader, or pushing conditions into it.
const FENCE: &str = " LIMIT -1 OFFSET 0";

/// Stands in a select list that might otherwise be empty.
const FILLER: &str = "1";

/// Who evaluates conditions.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ConditionEvaluator {
    SqliteWherePossible,
    /// Each goes to our evaluator whole, which lets one term shield the failure of another.
    Ours,
}

/// An operator whose rows SQLite is given in a scratch table, instead of computing them.
pub struct Leaf {
    pub id: Id,
    pub table: String,
    /// What the table's columns `v0`, `v1` and so on hold.
    pub columns: Vec<ColumnId>,
}

/// Prints one statement.
pub struct SqlitePrinter<'a> {
    pub symbols: &'a Symbols,
    pub tree: &'a Tree,
    pub facts: &'a [Facts],
    pub evaluator: ConditionEvaluator,
    /// Those that the text so far reads.
    pub leaves: Vec<Leaf>,
}

/// `wanted` as a select list, with `computed` giving the text of those that are not simply passed on.
fn select_list(wanted: &ColumnSet, mut computed: impl FnMut(ColumnId) -> Option<String>) -> String {
    if wanted.is_empty() {
        return FILLER.into();
    }
    let item = |column| match computed(column) {
        Some(text) => format!("{text} AS {}", column_name(column)),
        None => column_name(column),
    };
    wanted.iter().map(item).join(", ")
}

/// `wanted` as a select list that computes nothing.
fn passed_on(wanted: &ColumnSet) -> String {
    select_list(wanted, |_| None)
}

fn scalar_bound_to(bindings: &[Binding], column: ColumnId) -> Option<ScalarId> {
    bindings.iter().find(|binding| binding.column == column).map(|binding| binding.scalar)
}

/// In these methods `wanted` are the columns that an operator returns, and `read` those that it needs for that.
impl SqlitePrinter<'_> {
    /// The SELECT whose first columns are `columns` of the rows of `root`.
    pub fn statement(&mut self, root: Id, columns: &[ColumnId], order: &[SortKey]) -> String {
        let wanted = columns.iter().copied().chain(order.iter().map(|key| key.column)).collect();
        let tie_breakers = if order.is_empty() { &ColumnSet::new() } else { &wanted };
        let list = columns.iter().copied().map(column_name).chain([FILLER.into()]).join(", ");
        format!("SELECT {list} FROM ({}){}", self.select(root, &wanted), self.order_by(order, tie_breakers))
    }

    fn facts(&self, id: Id) -> &Facts {
        &self.facts[usize::from(id)]
    }

    /// The rows of an operator, with those of `wanted` that it has.
    #[recursive]
    fn select(&mut self, id: Id, wanted: &ColumnSet) -> String {
        let rel = &self.tree[id];
        let wanted = &(wanted & &self.facts(id).columns);
        let read = &(wanted | &rel.reads(self.symbols, Some(wanted)));
        match rel {
            Rel::Scan(_) | Rel::Shared(_) | Rel::Sample { .. } => self.leaf(id, wanted),
            Rel::Unit => format!("SELECT {FILLER}"),
            Rel::Keep { input, .. } | Rel::View { input, .. } => self.select(*input, wanted),
            Rel::Filter { condition: ScalarId::FALSE, .. } => {
                format!("SELECT {} LIMIT 0 OFFSET 0", select_list(wanted, |_| Some("NULL".into())))
            }
            Rel::Filter { condition, input } => {
                let input = self.select(*input, read);
                format!("SELECT {} FROM ({input}) WHERE {}", passed_on(wanted), self.scalar(*condition))
            }
            Rel::Project { bindings, input } => {
                let list = select_list(wanted, |column| Some(self.scalar(scalar_bound_to(bindings, column)?)));
                format!("SELECT {list} FROM ({}){FENCE}", self.select(*input, read))
            }
            &Rel::Join { kind, on, inputs } => self.join(kind, on, inputs, wanted),
            Rel::Aggregate { grouping, input } => {
                let input = self.select(*input, read);
                self.aggregation(&input, &grouping.keys, &grouping.calls, wanted, Some) + FENCE
            }
            Rel::Rollup { rollup, input } => self.rollup(rollup, *input, wanted, read),
            Rel::Window { window, input } => self.window(window, *input, wanted, read),
            Rel::Top { top, input } => self.top(top, *input, wanted, read),
            Rel::UnionAll { union, inputs } => self.union_all(union, inputs, wanted),
        }
    }

    fn leaf(&mut self, id: Id, wanted: &ColumnSet) -> String {
        let columns = wanted.iter().collect_vec();
        // Scratch tables outlive a statement, and serve any leaf of the same number and width.
        let table = format!("t{}_{}", self.leaves.len(), columns.len());
        let list = select_list(wanted, |column| Some(format!("v{}", columns.binary_search(&column).ok()?)));
        let select = format!("SELECT {list} FROM {table}");
        self.leaves.push(Leaf { id, table, columns });
        select
    }

    /// Joins whose right input may read the left's columns are correlated subqueries.
    fn join(&mut self, kind: JoinKind, on: ScalarId, [left, right]: [Id; 2], wanted: &ColumnSet) -> String {
        let compared = &self.symbols[on].columns;
        let read = &(wanted | compared);
        let left = self.select(left, &(read | &self.facts(right).outer));
        let right_columns = self.facts(right).columns.clone();
        let is_existence_test = matches!(kind, JoinKind::Semi | JoinKind::Anti);
        let right = self.select(right, if is_existence_test { compared } else { read });
        let condition = self.scalar(on);

        let passed = passed_on(wanted);
        let joined = |keyword| format!("SELECT {passed} FROM ({left}) {keyword} ({right}) ON {condition}");
        let matches = || format!("FROM ({right}) WHERE {condition}");
        let tested =
            |keyword| format!("SELECT {passed} FROM ({left}) WHERE {keyword} (SELECT 1 {} LIMIT 1)", matches());
        match kind {
            JoinKind::Inner => joined("JOIN"),
            JoinKind::Left => joined("LEFT JOIN") + FENCE,
            JoinKind::Full => joined("FULL JOIN") + FENCE,
            JoinKind::Semi => tested("EXISTS"),
            JoinKind::Anti => tested("NOT EXISTS"),
            JoinKind::Single => {
                let list = select_list(wanted, |column| {
                    if !right_columns.contains(column) {
                        return None;
                    }
                    // Of several matches the least is taken, so that there is a result to compare even then.
                    Some(format!("(SELECT only(count(*), {}) {})", least_spelling(column), matches()))
                });
                format!("SELECT {list} FROM ({left}){FENCE}")
            }
        }
    }

    fn rollup(&mut self, rollup: &Rollup, input: Id, wanted: &ColumnSet, read: &ColumnSet) -> String {
        let input = self.select(input, read);
        let key_in = |column| rollup.keys.iter().find(|&&(output, _)| output == column).map(|&(_, key)| key);
        let mut sets = rollup.sets.iter().map(|set| self.aggregation(&input, set, &rollup.calls, wanted, key_in));
        sets.join(" UNION ALL ") + FENCE
    }

    /// Groups by one set of keys. `key_in` gives the input column that a column of the result holds.
    fn aggregation(
        &self,
        input: &str,
        keys: &ColumnSet,
        calls: &[Binding],
        wanted: &ColumnSet,
        key_in: impl Fn(ColumnId) -> Option<ColumnId>,
    ) -> String {
        // Arguments are computed a level down: SQLite takes an aggregate of outer columns for the outer query's.
        let mut inner_list = keys.iter().map(column_name).chain([FILLER.into()]).collect_vec();
        let list = select_list(wanted, |column| {
            Some(match (scalar_bound_to(calls, column), key_in(column)) {
                (Some(call), _) => self.aggregate_call(column, call, keys, &mut inner_list),
                // Of keys that compare equal, the same one stands for the group in any order of rows.
                (None, Some(key)) if keys.contains(key) => least_spelling(key),
                (None, _) => "NULL".into(),
            })
        });
        let group_by = clause("GROUP BY", keys.iter().map(|key| self.collated(key)));
        // The count makes it an aggregation even if nothing else does.
        format!("SELECT {list}, count(*) FROM (SELECT {} FROM ({input})){group_by}", inner_list.join(", "))
    }

    /// The text of the call that gives `column`. Its argument is added to `inner_list`.
    fn aggregate_call(
        &self,
        column: ColumnId,
        call: ScalarId,
        keys: &ColumnSet,
        inner_list: &mut Vec<String>,
    ) -> String {
        let scalar = &self.symbols[call];
        let Op::Aggregate { function, .. } = scalar.op else { return self.scalar(call) };
        if function == Aggregate::Grouping {
            let is_rolled_up = !self.symbols[scalar.args[0]].columns.is_subset(keys);
            return u8::from(is_rolled_up).to_string();
        }
        let alias = format!("a{}", column.0);
        if let Some(&argument) = scalar.args.first() {
            inner_list.push(format!("{} AS {alias}", self.scalar(argument)));
        }
        self.aggregate(call, function, &alias)
    }

    fn window(&mut self, window: &Window, input: Id, wanted: &ColumnSet, read: &ColumnSet) -> String {
        let tie_breakers = read & &self.facts(input).columns;
        let list = select_list(wanted, |column| {
            let call = scalar_bound_to(&window.calls, column)?;
            Some(self.window_call(call, &window.partition, &window.order, &tie_breakers))
        });
        format!("SELECT {list} FROM ({}){FENCE}", self.select(input, read))
    }

    fn top(&mut self, top: &Top, input: Id, wanted: &ColumnSet, read: &ColumnSet) -> String {
        let place = if top.with_ties {
            format!("rank() OVER ({})", self.order_by(&top.order, &ColumnSet::new()))
        } else {
            format!("row_number() OVER ({})", self.order_by(&top.order, &(read & &self.facts(input).columns)))
        };
        let is_within_limit = match top.size {
            Size::Rows(rows) => format!("place <= {rows}"),
            // The share of the rows, rounded up, in whole numbers.
            Size::Fraction(share) => {
                format!("(place - 1) * {} < total * {}", 10i128.pow(share.scale.into()), share.units)
            }
        };
        let ranked =
            format!("SELECT *, {place} AS place, count(*) OVER () AS total FROM ({})", self.select(input, read));
        format!("SELECT {} FROM ({ranked}) WHERE {is_within_limit}{FENCE}", passed_on(wanted))
    }

    fn union_all(&mut self, union: &Union, inputs: &[Id], wanted: &ColumnSet) -> String {
        let mut branches = Vec::new();
        for (&input, branch) in inputs.iter().zip(&union.branches) {
            let source_of = |column| Some(branch[union.outputs.iter().position(|&output| output == column)?]);
            let input = self.select(input, &wanted.iter().filter_map(source_of).collect());
            let list = select_list(wanted, |column| source_of(column).map(column_name));
            branches.push(format!("SELECT {list} FROM ({input})"));
        }
        branches.join(" UNION ALL ") + FENCE
    }
}

/// The aggregate that picks, of a column's values, the first byte by byte.
fn least_spelling(column: ColumnId) -> String {
    format!("min({} COLLATE BINARY)", column_name(column))
}

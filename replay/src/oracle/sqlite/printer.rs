//! Operators as SQLite text: one nested SELECT for each, with no cleverness that could hide a fault.

use itertools::Itertools;
use recursive::recursive;
use spoolcast_algebra::{
    Aggregate, Binding, ColumnId, ColumnSet, Facts, Id, JoinKind, Op, Rel, ScalarId, Size, SortKey, Symbols, Top, Tree,
};

use crate::oracle::sqlite::scalars::{clause, name};

/// Keeps SQLite from merging a subquery into its reader, or pushing conditions into it.
const FENCE: &str = " LIMIT -1 OFFSET 0";

/// Who evaluates conditions.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Evaluator {
    SqliteWherePossible,
    /// Each goes to our evaluator whole, which lets one term shield the failure of another.
    Ours,
}

pub struct Printer<'a> {
    pub symbols: &'a Symbols,
    pub tree: &'a Tree,
    pub facts: &'a [Facts],
    pub evaluator: Evaluator,
    /// The operators whose rows must be loaded, with the columns read. Each is read from its [`leaf_table`].
    pub leaves: Vec<(Id, Vec<ColumnId>)>,
}

/// The scratch table for the leaf at `slot`. Its columns are `v0` to `v{width}`, the last one unused.
pub fn leaf_table(slot: usize, width: usize) -> String {
    format!("t{slot}_{width}")
}

/// `wanted` as a select list, with `own` giving the text of those that are not simply passed on.
fn list(wanted: &ColumnSet, mut own: impl FnMut(ColumnId) -> Option<String>) -> String {
    let item = |column| own(column).map_or_else(|| name(column), |text| format!("{text} AS {}", name(column)));
    if wanted.is_empty() { "1".into() } else { wanted.iter().map(item).join(", ") }
}

fn scalar_bound_to(bindings: &[Binding], column: ColumnId) -> Option<ScalarId> {
    bindings.iter().find(|binding| binding.column == column).map(|binding| binding.scalar)
}

impl Printer<'_> {
    /// The SELECT that returns `columns` of the rows of `root`, and a constant, since it needs some column.
    pub fn statement(&mut self, root: Id, columns: &[ColumnId], order: &[SortKey]) -> String {
        let wanted = columns.iter().copied().chain(order.iter().map(|key| key.column)).collect();
        let ties = if order.is_empty() { &ColumnSet::new() } else { &wanted };
        let columns = columns.iter().copied().map(name).chain(["1".into()]).join(", ");
        format!("SELECT {columns} FROM ({}){}", self.select(root, &wanted), self.order_by(order, ties))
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
        let passed = || list(wanted, |_| None);
        match rel {
            Rel::Scan(_) | Rel::Shared(_) | Rel::Sample { .. } => {
                let columns = wanted.iter().collect_vec();
                let table = leaf_table(self.leaves.len(), columns.len());
                let list = list(wanted, |column| columns.binary_search(&column).ok().map(|at| format!("v{at}")));
                self.leaves.push((id, columns));
                format!("SELECT {list} FROM {table}")
            }
            Rel::Unit => "SELECT 1".into(),
            Rel::Keep { input, .. } | Rel::View { input, .. } => self.select(*input, wanted),
            Rel::Filter { condition: ScalarId::FALSE, .. } => {
                format!("SELECT {} LIMIT 0 OFFSET 0", list(wanted, |_| Some("NULL".into())))
            }
            Rel::Filter { condition, input } => {
                format!("SELECT {} FROM ({}) WHERE {}", passed(), self.select(*input, read), self.scalar(*condition))
            }
            Rel::Project { bindings, input } => {
                let list = list(wanted, |column| scalar_bound_to(bindings, column).map(|scalar| self.scalar(scalar)));
                format!("SELECT {list} FROM ({}){FENCE}", self.select(*input, read))
            }
            &Rel::Join { kind, on, inputs } => self.join(kind, on, inputs, wanted),
            Rel::Aggregate { grouping, input } => {
                let input = self.select(*input, read);
                self.group(&input, &grouping.keys, &grouping.calls, wanted, &Some) + FENCE
            }
            Rel::Rollup { rollup, input } => {
                let input = self.select(*input, read);
                let key = |column| rollup.keys.iter().find(|&&(output, _)| output == column).map(|&(_, input)| input);
                let mut sets = rollup.sets.iter().map(|set| self.group(&input, set, &rollup.calls, wanted, &key));
                sets.join(" UNION ALL ") + FENCE
            }
            Rel::Window { window, input } => {
                let ties = read & &self.facts(*input).columns;
                let call = |scalar| self.window_call(scalar, &window.partition, &window.order, &ties);
                let list = list(wanted, |column| scalar_bound_to(&window.calls, column).map(call));
                format!("SELECT {list} FROM ({}){FENCE}", self.select(*input, read))
            }
            Rel::Top { top, input } => {
                format!("SELECT {} FROM {}{FENCE}", passed(), self.top(top, *input, read))
            }
            Rel::UnionAll { union, inputs } => {
                let mut branches = inputs.iter().zip(&union.branches).map(|(&input, branch)| {
                    let source =
                        |column| union.outputs.iter().position(|&output| output == column).map(|at| branch[at]);
                    let input = self.select(input, &wanted.iter().filter_map(source).collect());
                    format!("SELECT {} FROM ({input})", list(wanted, |column| source(column).map(name)))
                });
                branches.join(" UNION ALL ") + FENCE
            }
        }
    }

    /// Joins whose right input may read the left's columns are correlated subqueries.
    fn join(&mut self, kind: JoinKind, on: ScalarId, [left, right]: [Id; 2], wanted: &ColumnSet) -> String {
        let read = &(wanted | &self.symbols[on].columns);
        let from_left = self.select(left, &(read | &self.facts(right).outer));
        let condition = self.scalar(on);
        let passed = list(wanted, |_| None);
        let keyword = match kind {
            JoinKind::Inner => "JOIN",
            JoinKind::Left => "LEFT JOIN",
            JoinKind::Full => "FULL JOIN",
            JoinKind::Semi | JoinKind::Anti => {
                let not = if kind == JoinKind::Anti { "NOT " } else { "" };
                let right = self.select(right, &self.symbols[on].columns);
                return format!(
                    "SELECT {passed} FROM ({from_left}) \
                     WHERE {not}EXISTS (SELECT 1 FROM ({right}) WHERE {condition} LIMIT 1)"
                );
            }
            JoinKind::Single => {
                let own = self.facts(right).columns.clone();
                let right = self.select(right, read);
                // Of several matches the least is taken, so that there is a result to compare even then.
                let only = |column| {
                    format!(
                        "(SELECT only(count(*), min({} COLLATE BINARY)) FROM ({right}) WHERE {condition})",
                        name(column)
                    )
                };
                let list = list(wanted, |column| own.contains(column).then(|| only(column)));
                return format!("SELECT {list} FROM ({from_left}){FENCE}");
            }
        };
        let fence = if kind == JoinKind::Inner { "" } else { FENCE };
        format!("SELECT {passed} FROM ({from_left}) {keyword} ({}) ON {condition}{fence}", self.select(right, read))
    }

    /// One aggregation. `key` gives the input column that a column of the result holds.
    fn group(
        &self,
        input: &str,
        keys: &ColumnSet,
        calls: &[Binding],
        wanted: &ColumnSet,
        key: &dyn Fn(ColumnId) -> Option<ColumnId>,
    ) -> String {
        // Arguments are computed a level down: SQLite takes an aggregate of outer columns for the outer query's.
        let mut inner = keys.iter().map(name).chain(["1".into()]).collect_vec();
        let list = list(wanted, |column| {
            let Some(call) = scalar_bound_to(calls, column) else {
                // Of keys that compare equal, the same one stands for the group in any order of rows.
                let key = key(column).filter(|&key| keys.contains(key));
                return Some(key.map_or("NULL".into(), |key| format!("min({} COLLATE BINARY)", name(key))));
            };
            let scalar = &self.symbols[call];
            Some(match scalar.op {
                Op::Aggregate { function: Aggregate::Grouping, .. } => {
                    u8::from(!self.symbols[scalar.args[0]].columns.is_subset(keys)).to_string()
                }
                Op::Aggregate { function, .. } => {
                    let argument = format!("a{}", column.0);
                    inner.extend(scalar.args.first().map(|&arg| format!("{} AS {argument}", self.scalar(arg))));
                    self.aggregate(call, function, &argument)
                }
                _ => self.scalar(call),
            })
        });
        let group_by = clause("GROUP BY", keys.iter().map(|key| self.key(key)));
        format!("SELECT {list}, count(*) FROM (SELECT {} FROM ({input})){group_by}", inner.join(", "))
    }

    /// The input's rows that TOP lets through, as what follows FROM.
    fn top(&mut self, top: &Top, input: Id, read: &ColumnSet) -> String {
        let own = read & &self.facts(input).columns;
        let (function, ties) = if top.with_ties { ("rank", &ColumnSet::new()) } else { ("row_number", &own) };
        let limit = match top.size {
            Size::Rows(rows) => format!("place <= {rows}"),
            Size::Fraction(share) => {
                format!("(place - 1) * {} < total * {}", 10i128.pow(share.scale.into()), share.units)
            }
        };
        let order = self.order_by(&top.order, ties);
        let input = self.select(input, read);
        format!(
            "(SELECT *, {function}() OVER ({order}) AS place, count(*) OVER () AS total FROM ({input})) WHERE {limit}"
        )
    }
}

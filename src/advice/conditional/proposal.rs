//! An edit of a query, with the facts about the data under which it changes nothing.

use itertools::Itertools;
use spoolcast_algebra::{ColumnSet, Id, JoinKind, Purity, Query, Rel, ScalarId, SourceId, Symbols, Tree};

use crate::advice::case::TuningCase;
use crate::advice::finding::Fix;
use crate::advice::query::edit;
use crate::planner::admit;
use crate::whatif::Risk;

pub(super) struct Proposal<'a> {
    case: &'a TuningCase<'a>,
    /// Its operators keep their ids.
    pub query: Query,
    changed: Vec<Id>,
    risks: Vec<Risk>,
    /// The terms that the edit replaces, which so cannot narrow a check.
    replaced: Vec<ScalarId>,
}

impl<'a> Proposal<'a> {
    /// `None` once the statement has had its share of them.
    pub fn new(case: &'a TuningCase<'a>) -> Option<Self> {
        case.proposals_left.set(case.proposals_left.get().checked_sub(1)?);
        Some(Self {
            case,
            query: case.graph.query.clone(),
            changed: Vec::new(),
            risks: Vec::new(),
            replaced: Vec::new(),
        })
    }

    pub fn symbols(&mut self) -> &mut Symbols {
        &mut self.query.symbols
    }

    pub fn replace_operator(&mut self, node: Id, by: Rel) {
        self.query.rels.0[usize::from(node)] = by;
        self.changed.push(node);
    }

    /// Puts more operators over one. It must be the last edit, since those after it get other ids.
    pub fn add_above(&mut self, node: Id, add: impl FnOnce(Id, &mut Tree) -> Id) {
        let before = self.query.rels.0.len();
        self.query = edit::replace(&self.query, node, |rel, _, tree, _| add(tree.add(rel), tree));
        let added = self.query.rels.0.len() - before;
        for changed in self.changed.iter_mut().filter(|changed| **changed > node) {
            *changed = Id::from(usize::from(*changed) + added);
        }
        self.changed.push(Id::from(usize::from(node) + added));
    }

    /// Takes some terms, as they are written, out of a filter or join, and adds others.
    pub fn change_terms(&mut self, node: Id, removed: &[ScalarId], added: &[ScalarId]) {
        let Query { rels, symbols, .. } = &mut self.query;
        let changed = rels[node].map_scalars(|condition| {
            let kept = symbols.conjuncts(condition).into_iter().filter(|term| !removed.contains(term));
            symbols.and(kept.chain(added.iter().copied()))
        });
        self.replaced.extend(removed);
        self.replace_operator(node, changed);
    }

    /// Rests the edit on conditions never being FALSE, but for those that a CHECK constraint declares.
    pub fn assume(&mut self, fact: &str, conditions: &[ScalarId], beside: Id) -> Option<()> {
        let open = conditions.iter().copied().filter(|&condition| !self.is_declared(condition)).collect_vec();
        if open.is_empty() {
            return Some(());
        }
        let broken = open.into_iter().map(|condition| edit::negation(self.symbols(), condition)).collect_vec();
        let violation = self.symbols().or(broken);
        self.assume_no_row(fact, violation, beside)
    }

    /// Rests the edit on no row passing `violation`, of those that can pass the condition of the operator `beside`.
    /// `None` if the statistics name such a row.
    pub fn assume_no_row(&mut self, fact: &str, violation: ScalarId, beside: Id) -> Option<()> {
        let rows = self.rows_passing(violation, beside)?;
        if self.has_known_row(&rows) {
            return None;
        }
        self.assume_none(fact, &edit::counting(rows))
    }

    /// Whether a filter tests one column of a table, and a value in that column's statistic passes it.
    fn has_known_row(&self, rows: &Query) -> bool {
        let Some(condition) = rows.rels[rows.root].condition() else { return false };
        let tested = &rows.symbols[condition].columns;
        let Ok(column) = tested.iter().exactly_one() else { return false };
        let Some((source, position)) = rows.symbols.position(column) else { return false };
        let mut symbols = rows.symbols.clone();
        let ty = symbols[symbols.read(column)].ty;
        self.case.known_values(source, position).any(|value| {
            let literal = symbols.literal(value.clone(), ty);
            let test = symbols.substitute(condition, tested, &|_, _| literal);
            symbols.eval_constant(test, None).is_ok_and(|truth| Some(&truth) == symbols.value(ScalarId::TRUE))
        })
    }

    /// Rests the edit on a query counting nothing.
    pub fn assume_none(&mut self, fact: &str, count: &Query) -> Option<()> {
        self.risks.push(Risk::unless(fact, self.case.inquiry(count)?));
        Some(())
    }

    /// The query as it was written, cut down to the rows that pass `condition` in the first operator with its columns.
    /// Other terms on those rows narrow them, if they stand in `beside` or hold wherever the rows do.
    pub fn rows_passing(&self, condition: ScalarId, beside: Id) -> Option<Query> {
        let graph = &self.case.graph;
        let mut query = Query { symbols: self.query.symbols.clone(), ..graph.query.clone() };
        let facts = query.rels.facts(&query.symbols);
        let needed = &query.symbols[condition].columns;
        let at = facts.iter().position(|facts| needed.is_subset(&facts.columns) && facts.outer.is_empty())?;
        let input = Id::from(at);
        let region = graph.items.iter().find(|item| item.node == input).map(|item| item.nesting.region);
        // The rows that a join preserves have their keys computed even where they fail its condition.
        let is_preserved = match query.rels[beside] {
            Rel::Join { kind: JoinKind::Full, .. } => true,
            Rel::Join { kind: JoinKind::Left | JoinKind::Anti | JoinKind::Single, inputs: [left, _], .. } => {
                needed.is_subset(&facts[usize::from(left)].columns)
            }
            _ => false,
        };
        let narrowing = graph.terms.iter().filter(|term| {
            let applies = (term.node == beside && !is_preserved) || region.is_some_and(|region| term.holds_in(region));
            let scalar = &query.symbols[term.scalar];
            applies
                && scalar.purity == Purity::Pure
                && scalar.columns.is_subset(&facts[at].columns)
                && !self.replaced.contains(&term.written)
        });
        let terms = narrowing.map(|term| term.scalar).chain([condition]).collect_vec();
        let condition = query.symbols.and(terms);
        query.root = query.rels.add(Rel::Filter { condition, input });
        Some(query)
    }

    /// Whether a CHECK constraint keeps a condition on one table from being FALSE.
    pub fn is_declared(&self, condition: ScalarId) -> bool {
        let symbols = &self.query.symbols;
        let sources =
            symbols[condition].columns.iter().map(|column| symbols.position(column).map(|(source, _)| source));
        let Ok(Some(source)) = sources.into_iter().all_equal_value() else { return false };
        let Some((declared, checks)) = self.case.table(source).checks.condition.as_deref() else { return false };
        let counterpart = |scalar| {
            declared.find(symbols, scalar, &|column| declared.table_column(SourceId(0), symbols.position(column)?.1))
        };
        if counterpart(condition).is_some_and(|same| declared.conjuncts(*checks).contains(&same)) {
            return true;
        }
        symbols.ranges(condition).is_some_and(|(subject, wanted)| {
            let allowed = counterpart(subject).and_then(|subject| declared.ranges_of(subject, *checks));
            allowed.is_some_and(|allowed| allowed.implies(wanted))
        })
    }

    /// Whether the edit saves a share of the time. Planning it is far quicker than writing its SQL and improving that.
    pub fn saves(&self, share: f64) -> bool {
        let case = self.case;
        let teradata = case.context.teradata;
        let priced = || teradata.price_on_rows_of(&case.planned, teradata.plan(case.catalog, self.query.clone())?);
        self.has_its_columns() && priced().is_ok_and(|it| it.physical.cost.elapsed() < (1.0 - share) * case.seconds())
    }

    /// A term may have been given a column that a grouping below it does not pass on.
    fn has_its_columns(&self) -> bool {
        let facts = self.query.rels.facts(&self.query.symbols);
        self.query.roots().all(|root| facts[usize::from(root)].outer.is_empty())
    }

    /// The edit as it is, and then as the optimizer improves it, since other rules may pay once it is made.
    pub fn fixes(self, summary: &str) -> Vec<Fix> {
        let case = self.case;
        let Some(fix) = self.fix(summary) else { return Vec::new() };
        let improved = improved(case, &fix);
        [fix].into_iter().chain(improved).collect()
    }

    pub fn fix(self, summary: &str) -> Option<Fix> {
        if !self.has_its_columns() {
            return None;
        }
        let Self { case, query, changed, risks, .. } = self;
        let read = changed.iter().filter_map(|&node| query.rels[node].condition());
        let read: ColumnSet = read.flat_map(|condition| query.symbols[condition].columns.iter()).collect();
        let (query, opened) = edit::opening_views(query, &changed, &read)?;
        let mut fix = Fix { risks, ..case.rewrite(summary, &query)? };
        if !opened.is_empty() {
            let views = opened.iter().join(" and ");
            fix.summary += &format!(", with the text of {views} in place of the view");
            fix.conditions.push(format!("{views} will not change, and the user may read the tables within"));
        }
        Some(fix)
    }
}

fn improved(case: &TuningCase, fix: &Fix) -> Option<Fix> {
    let query = admit(case.catalog, &case.graph.query, &fix.sql).ok()?;
    let optimized = case.context.optimizer.optimize(case.catalog, &query, &fix.sql).ok()?;
    if !optimized.is_rewritten() {
        return None;
    }
    let mut summary = format!("{}, then {}", fix.summary, optimized.rules_beyond_teradata().format(", "));
    let conditions = optimized.conditions();
    summary.extend(conditions.iter().map(|condition| format!(", if {condition}")));
    let conditions = [fix.conditions.clone(), conditions].concat();
    Some(Fix { risks: fix.risks.clone(), conditions, ..case.offer(summary, optimized.sql)? })
}

//! Subqueries, which become joins whose right side may read the left's columns.

use std::sync::Arc;

use smallvec::SmallVec;
use spoolcast_algebra::{
    Aggregate, Binding, ColumnId, ColumnSet, Comparison, DataType, Grouping, Id, JoinKind, Op, Rel, ScalarId, Value,
};

use super::condition::Polarity;
use super::select::SelectList;
use super::{Binder, BoundQuery};
use crate::ast::{Candidates, Expr, ExprKind, Quantified, Query};
use crate::error::{Error, Result, Span};
use crate::limits;

/// A subquery that has been bound, but not yet joined to its block.
pub(super) struct Subquery {
    role: SubqueryRole,
    rows: Id,
    /// Which of its rows match the block's.
    condition: ScalarId,
    /// The column that it adds to the block's rows.
    pub column: Option<ColumnId>,
    /// The block's columns that its own text reads.
    correlated: ColumnSet,
    /// Those, and the ones in the condition.
    pub reads: ColumnSet,
    pub span: Span,
}

#[derive(Clone, Copy)]
enum SubqueryRole {
    Join(JoinKind),
    /// The column is the COUNT(*) of its matches.
    Count(Binding),
}

/// A bound WHERE, ON, HAVING or QUALIFY.
#[derive(Default)]
pub(super) struct Restriction {
    terms: SmallVec<[ScalarId; 8]>,
    /// The conjuncts that are EXISTS, IN, ANY or ALL, or the negation of one.
    subqueries: Vec<Subquery>,
    span: Span,
}

/// A clause that holds a condition.
#[derive(Clone, Copy)]
pub(super) enum Clause {
    On,
    Where,
    Having,
    Qualify,
    /// The WHEN conditions of a stratified sample.
    Sample,
}

/// EXISTS, IN, ANY or ALL, as a search among a subquery's rows.
struct SubquerySearch {
    subquery: Subquery,
    /// Whether a match gives the answer that is asked for, or else the absence of one does.
    wants_match: bool,
}

impl<'a> Binder<'a> {
    pub(super) fn restriction(&mut self, condition: Option<&Expr<'a>>, clause: Clause) -> Result<Restriction> {
        let Some(condition) = condition else { return Ok(Restriction::default()) };
        let span = condition.span;
        let mut restriction = Restriction { span, ..Restriction::default() };
        self.add_conjuncts(condition, Polarity::Positive, &mut restriction)?;
        if restriction.subqueries.len() > limits::SUBQUERIES_PER_BLOCK {
            return Err(too_many(span));
        }
        let read_by_terms = restriction.terms.iter().map(|&term| &self.symbols[term].columns);
        let read_by_subqueries = restriction.subqueries.iter().map(|subquery| &subquery.reads);
        for reads in read_by_terms.chain(read_by_subqueries) {
            match clause {
                Clause::On => self.forbid_aggregates(reads, "ON", span)?,
                Clause::Where => self.forbid_aggregates(reads, "WHERE", span)?,
                Clause::Having => self.forbid_windows(reads, "HAVING", span)?,
                Clause::Qualify | Clause::Sample => {}
            }
        }
        Ok(restriction)
    }

    #[recursive::recursive]
    fn add_conjuncts(&mut self, expr: &Expr<'a>, polarity: Polarity, into: &mut Restriction) -> Result<()> {
        match (expr.kind, polarity) {
            (ExprKind::And(terms), Polarity::Positive) | (ExprKind::Or(terms), Polarity::Negative) => {
                terms.iter().try_for_each(|term| self.add_conjuncts(term, polarity, into))
            }
            (ExprKind::Not(inner), _) => self.add_conjuncts(inner, polarity.flipped(), into),
            _ => self.add_conjunct(expr, polarity, into),
        }
    }

    fn add_conjunct(&mut self, expr: &Expr<'a>, polarity: Polarity, into: &mut Restriction) -> Result<()> {
        if let Some(SubquerySearch { subquery, wants_match }) = self.search(expr, polarity)? {
            let kind = if wants_match { JoinKind::Semi } else { JoinKind::Anti };
            into.subqueries.push(Subquery { role: SubqueryRole::Join(kind), ..subquery });
            return Ok(());
        }
        let term = self.condition_with(expr, polarity)?;
        into.terms.push(match polarity {
            Polarity::Positive => term,
            Polarity::Negative => self.symbols.not(term),
        });
        Ok(())
    }

    /// `None` if the predicate has no subquery to search.
    fn search(&mut self, expr: &Expr<'a>, polarity: Polarity) -> Result<Option<SubquerySearch>> {
        let asks_for_true = polarity == Polarity::Positive;
        match expr.kind {
            ExprKind::Exists(query) => {
                let (subquery, _) = self.subquery(query, SelectList::Ignored, expr.span)?;
                Ok(Some(SubquerySearch { subquery, wants_match: asks_for_true }))
            }
            ExprKind::Quantified(&Quantified { ref left, test, all, candidates: Candidates::Query(query) }) => {
                let left = self.row(left)?;
                let (mut subquery, rows) = self.subquery(query, SelectList::Needed, expr.span)?;
                let right: SmallVec<[_; 4]> = rows.fields.iter().map(|field| self.symbols.read(field.column)).collect();
                // ALL is the absence of a counterexample.
                let (test, wants_match) = if all { (test.negated(), !asks_for_true) } else { (test, asks_for_true) };
                let matches = self.test_rows(&left, test, &right, expr.span)?;
                // Absence is TRUE only if no row might match.
                subquery.condition = if wants_match { matches } else { self.not_false(matches) };
                for &scalar in &left {
                    subquery.reads |= &self.symbols[scalar].columns;
                }
                Ok(Some(SubquerySearch { subquery, wants_match }))
            }
            _ => Ok(None),
        }
    }

    fn not_false(&mut self, condition: ScalarId) -> ScalarId {
        let terms = self.symbols.conjuncts(condition);
        let terms: SmallVec<[_; 4]> = terms.iter().map(|&term| self.symbols.test(Op::NotFalse, &[term])).collect();
        self.symbols.and(terms)
    }

    /// EXISTS, IN, ANY or ALL below OR or CASE, by counting matches.
    pub(super) fn counted_search(&mut self, expr: &Expr<'a>, polarity: Polarity) -> Result<Option<ScalarId>> {
        let Some(SubquerySearch { subquery, wants_match }) = self.search(expr, polarity)? else { return Ok(None) };
        // The search itself cannot overflow, so its count must not.
        let call =
            self.unnamed_call(Op::Aggregate { function: Aggregate::Count, distinct: false }, &[], DataType::BigInt);
        let count = self.defer(Subquery { role: SubqueryRole::Count(call), ..subquery }, call.column)?;
        let zero = self.symbols.literal(Value::Integer(0), DataType::Integer);
        let is_true_on_match = wants_match == (polarity == Polarity::Positive);
        let comparison = if is_true_on_match { Comparison::Gt } else { Comparison::Eq };
        Ok(Some(self.symbols.compare(count, comparison, zero)))
    }

    pub(super) fn scalar_subquery(&mut self, query: &'a Query<'a>, span: Span) -> Result<ScalarId> {
        let (subquery, relation) = self.subquery(query, SelectList::Needed, span)?;
        let [field] = &relation.fields[..] else {
            return Err(span.mismatch(format!("a scalar subquery returns one column, not {}", relation.fields.len())));
        };
        self.defer(Subquery { role: SubqueryRole::Join(JoinKind::Single), ..subquery }, field.column)
    }

    fn subquery(&mut self, query: &'a Query<'a>, list: SelectList, span: Span) -> Result<(Subquery, BoundQuery)> {
        let earlier = std::mem::take(&mut self.scope_mut().correlated);
        let relation = self.query_for(query, list)?;
        let correlated = std::mem::replace(&mut self.scope_mut().correlated, earlier);
        let role = SubqueryRole::Join(JoinKind::Semi);
        let reads = correlated.clone();
        let subquery =
            Subquery { role, rows: relation.id, condition: ScalarId::TRUE, column: None, correlated, reads, span };
        Ok((subquery, relation))
    }

    /// Keeps a subquery until an operator needs its column.
    fn defer(&mut self, subquery: Subquery, column: ColumnId) -> Result<ScalarId> {
        let scope = self.scope_mut();
        if scope.subqueries.len() == limits::SUBQUERIES_PER_BLOCK {
            return Err(too_many(subquery.span));
        }
        for later in [&mut scope.aggregated, &mut scope.windowed] {
            if subquery.reads.intersects(later) {
                later.insert(column);
            }
        }
        scope.subqueries.push(Subquery { column: Some(column), ..subquery });
        Ok(self.symbols.read(column))
    }

    /// Takes the waiting subqueries that give any of these columns, each after those that it needs itself.
    pub(super) fn take_subqueries(&mut self, mut wanted: ColumnSet) -> Vec<Subquery> {
        let waiting = &mut self.scope_mut().subqueries;
        let gives =
            |subquery: &Subquery, wanted: &ColumnSet| subquery.column.is_some_and(|column| wanted.contains(column));
        for subquery in waiting.iter().rev() {
            if gives(subquery, &wanted) {
                wanted |= &subquery.reads;
            }
        }
        waiting.extract_if(.., |subquery| gives(subquery, &wanted)).collect()
    }

    pub(super) fn join_subquery(&mut self, input: Id, subquery: Subquery) -> Result<Id> {
        let Subquery { role, rows, span, .. } = subquery;
        let scope = self.scope();
        match &scope.groups {
            Some(groups) => {
                let read_from_rows = &subquery.correlated & &scope.local;
                if let Some(lost) = (&read_from_rows - &groups.kept).iter().next() {
                    return Err(self.not_grouped(lost, span));
                }
            }
            None => self.scope_mut().local.extend(subquery.column),
        }
        let condition = self.regroup(subquery.condition, span)?;
        Ok(match role {
            SubqueryRole::Join(kind) => self.join(kind, input, rows, condition),
            SubqueryRole::Count(call) => {
                let matches = self.filter(rows, condition);
                let grouping = Arc::new(Grouping::new(ColumnSet::new(), vec![call]));
                let count = self.tree.add(Rel::Aggregate { grouping, input: matches });
                self.join(JoinKind::Single, input, count, ScalarId::TRUE)
            }
        })
    }

    fn join_subqueries_for(&mut self, input: &mut Id, wanted: ColumnSet) -> Result<()> {
        for subquery in self.take_subqueries(wanted) {
            *input = self.join_subquery(*input, subquery)?;
        }
        Ok(())
    }

    /// A scalar as it can be read from `input`, to which the subqueries that it needs are joined.
    pub(super) fn make_readable(&mut self, input: &mut Id, scalar: ScalarId, span: Span) -> Result<ScalarId> {
        if !self.scope().subqueries.is_empty() {
            self.join_subqueries_for(input, self.symbols[scalar].columns.clone())?;
        }
        self.regroup(scalar, span)
    }

    /// Takes the conjuncts that need no subquery.
    pub(super) fn take_plain_terms(&mut self, restriction: &mut Restriction) -> Result<ScalarId> {
        let waiting: ColumnSet = self.scope().subqueries.iter().filter_map(|subquery| subquery.column).collect();
        let terms = std::mem::take(&mut restriction.terms).into_iter();
        let (later, plain): (_, SmallVec<[_; 8]>) =
            terms.partition(|&term| self.symbols[term].columns.intersects(&waiting));
        restriction.terms = later;
        let plain = self.symbols.and(plain);
        self.regroup(plain, restriction.span)
    }

    pub(super) fn restrict(&mut self, input: Id, mut restriction: Restriction) -> Result<Id> {
        if restriction.terms.is_empty() && restriction.subqueries.is_empty() {
            return Ok(input);
        }
        let plain = self.take_plain_terms(&mut restriction)?;
        let mut id = self.filter(input, plain);
        for subquery in restriction.subqueries {
            self.join_subqueries_for(&mut id, subquery.reads.clone())?;
            id = self.join_subquery(id, subquery)?;
        }
        let rest = self.symbols.and(restriction.terms);
        let rest = self.make_readable(&mut id, rest, restriction.span)?;
        Ok(self.filter(id, rest))
    }

    /// The condition of a restriction that has no subqueries.
    pub(super) fn plain_condition(&mut self, mut restriction: Restriction, what: &str) -> Result<ScalarId> {
        let plain = self.take_plain_terms(&mut restriction)?;
        if restriction.terms.is_empty() && restriction.subqueries.is_empty() {
            Ok(plain)
        } else {
            Err(restriction.span.unsupported(format_args!("a subquery in {what}")))
        }
    }
}

fn too_many(span: Span) -> Error {
    span.limit(limits::SUBQUERIES_PER_BLOCK, "subqueries in one query block")
}

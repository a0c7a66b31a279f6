//! Subqueries, which become joins whose right side may read the left's columns.

use std::sync::Arc;

use smallvec::SmallVec;
use spoolcast_algebra::{
    Aggregate, Binding, ColumnId, ColumnSet, Comparison, DataType, Grouping, Id, JoinKind, Name, Op, Rel, ScalarId,
    Value,
};

use super::{Binder, Relation};
use crate::ast::{Candidates, Expr, ExprKind, Quantified, Query};
use crate::error::{Result, Span};
use crate::limits;

/// A subquery that has been bound, but not yet joined to its block.
pub(super) struct Subquery {
    role: Role,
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
enum Role {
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

impl<'a> Binder<'a> {
    /// Binds the condition of the clause with this keyword.
    pub(super) fn restriction(&mut self, condition: Option<&Expr<'a>>, clause: &str) -> Result<Restriction> {
        let Some(condition) = condition else { return Ok(Restriction::default()) };
        let mut restriction = Restriction { span: condition.span, ..Restriction::default() };
        self.conjuncts(condition, false, &mut restriction)?;
        if restriction.subqueries.len() > limits::SUBQUERIES_PER_BLOCK {
            return Err(too_many(condition.span));
        }
        let terms = restriction.terms.iter().map(|&term| &self.symbols[term].columns);
        for reads in terms
            .chain(restriction.subqueries.iter().map(|it| &it.reads))
            .filter(|_| !matches!(clause, "QUALIFY" | "SAMPLE"))
        {
            self.forbid(reads, clause != "HAVING", clause, condition.span)?;
        }
        Ok(restriction)
    }

    #[recursive::recursive]
    fn conjuncts(&mut self, expr: &Expr<'a>, negated: bool, into: &mut Restriction) -> Result<()> {
        match expr.kind {
            ExprKind::And(terms) if !negated => terms.iter().try_for_each(|term| self.conjuncts(term, false, into)),
            ExprKind::Not(inner) => self.conjuncts(inner, !negated, into),
            _ => {
                match self.search(expr, negated)? {
                    Some((subquery, true)) => into.subqueries.push(subquery),
                    Some((subquery, false)) => {
                        into.subqueries.push(Subquery { role: Role::Join(JoinKind::Anti), ..subquery })
                    }
                    None => {
                        let term = self.condition(expr, negated)?;
                        into.terms.push(if negated { self.symbols.not(term) } else { term });
                    }
                }
                Ok(())
            }
        }
    }

    /// Reads EXISTS, IN, ANY or ALL as a search among a subquery's rows. The predicate, or its negation if `negated`,
    /// is TRUE exactly when finding a match is what the flag says.
    fn search(&mut self, expr: &Expr<'a>, negated: bool) -> Result<Option<(Subquery, bool)>> {
        match expr.kind {
            ExprKind::Exists(query) => Ok(Some((self.subquery(query, false, expr.span)?.0, !negated))),
            ExprKind::Quantified(&Quantified { ref left, test, all, candidates: Candidates::Query(query) }) => {
                let left = self.row(left)?;
                let (mut subquery, relation) = self.subquery(query, true, expr.span)?;
                let right: SmallVec<[_; 4]> = relation.fields.iter().map(|it| self.symbols.read(it.column)).collect();
                // ALL is the absence of a counterexample.
                let matches = self.test_rows(&left, test, all, &right, expr.span)?;
                // Absence is TRUE only if no row might match.
                let wanted = all == negated;
                subquery.condition = if wanted { matches } else { self.not_false(matches) };
                left.iter().for_each(|&scalar| subquery.reads |= &self.symbols[scalar].columns);
                Ok(Some((subquery, wanted)))
            }
            _ => Ok(None),
        }
    }

    fn not_false(&mut self, condition: ScalarId) -> ScalarId {
        let terms = self.symbols.conjuncts(condition);
        let terms: SmallVec<[_; 4]> = terms.iter().map(|&term| self.symbols.test(Op::NotFalse, &[term])).collect();
        self.symbols.and(terms)
    }

    /// EXISTS, IN, ANY or ALL below OR or CASE, by counting matches. See [`Binder::condition`] for `negated`.
    pub(super) fn counted_search(&mut self, expr: &Expr<'a>, negated: bool) -> Result<Option<ScalarId>> {
        let Some((subquery, wanted)) = self.search(expr, negated)? else { return Ok(None) };
        let count = Op::Aggregate { function: Aggregate::Count, distinct: false };
        // The search itself cannot overflow, so its count must not.
        let scalar = self.symbols.add(count, &[], DataType::BigInt);
        let column = self.symbols.add_computed(Name::default(), scalar);
        let count = self.defer(Subquery { role: Role::Count(Binding { column, scalar }), ..subquery }, column)?;
        let zero = self.symbols.literal(Value::Integer(0), DataType::Integer);
        Ok(Some(self.symbols.compare(count, if wanted != negated { Comparison::Gt } else { Comparison::Eq }, zero)))
    }

    pub(super) fn scalar_subquery(&mut self, query: &'a Query<'a>, span: Span) -> Result<ScalarId> {
        let (subquery, relation) = self.subquery(query, true, span)?;
        let [field] = &relation.fields[..] else {
            return Err(span.mismatch(format!("a scalar subquery returns one column, not {}", relation.fields.len())));
        };
        self.defer(Subquery { role: Role::Join(JoinKind::Single), ..subquery }, field.column)
    }

    fn subquery(&mut self, query: &'a Query<'a>, values: bool, span: Span) -> Result<(Subquery, Relation)> {
        let earlier = std::mem::take(&mut self.scope().correlated);
        let relation = self.query_for(query, values)?;
        let correlated = std::mem::replace(&mut self.scope().correlated, earlier);
        let (role, reads) = (Role::Join(JoinKind::Semi), correlated.clone());
        let subquery =
            Subquery { role, rows: relation.id, condition: ScalarId::TRUE, column: None, correlated, reads, span };
        Ok((subquery, relation))
    }

    /// Keeps a subquery until an operator needs its column.
    fn defer(&mut self, subquery: Subquery, column: ColumnId) -> Result<ScalarId> {
        let scope = self.scope();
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
        let waiting = &mut self.scope().subqueries;
        let gives = |subquery: &Subquery, wanted: &ColumnSet| subquery.column.is_some_and(|it| wanted.contains(it));
        for subquery in waiting.iter().rev() {
            if gives(subquery, &wanted) {
                wanted |= &subquery.reads;
            }
        }
        waiting.extract_if(.., |subquery| gives(subquery, &wanted)).collect()
    }

    pub(super) fn join_subquery(&mut self, input: Id, subquery: Subquery) -> Result<Id> {
        let Subquery { role, rows, span, .. } = subquery;
        let scope = self.current();
        match &scope.groups {
            Some(groups) => {
                if let Some(lost) = (&(&subquery.correlated & &scope.local) - &groups.kept).iter().next() {
                    return Err(self.not_grouped(lost, span));
                }
            }
            None => self.scope().local.extend(subquery.column),
        }
        let condition = self.regroup(subquery.condition, span)?;
        Ok(match role {
            Role::Join(kind) => self.join(kind, input, rows, condition),
            Role::Count(call) => {
                let matches = self.filter(rows, condition);
                let grouping = Arc::new(Grouping { keys: ColumnSet::new(), calls: vec![call] });
                let count = self.tree.add(Rel::Aggregate { grouping, input: matches });
                self.join(JoinKind::Single, input, count, ScalarId::TRUE)
            }
        })
    }

    fn supply(&mut self, input: &mut Id, wanted: ColumnSet) -> Result<()> {
        for subquery in self.take_subqueries(wanted) {
            *input = self.join_subquery(*input, subquery)?;
        }
        Ok(())
    }

    /// A scalar as it can be read from `input`, to which the subqueries that it needs are joined.
    pub(super) fn ready(&mut self, input: &mut Id, scalar: ScalarId, span: Span) -> Result<ScalarId> {
        if !self.current().subqueries.is_empty() {
            self.supply(input, self.symbols[scalar].columns.clone())?;
        }
        self.regroup(scalar, span)
    }

    /// Takes the conjuncts that need no subquery.
    pub(super) fn take_plain_terms(&mut self, restriction: &mut Restriction) -> Result<ScalarId> {
        let waiting: ColumnSet = self.current().subqueries.iter().filter_map(|subquery| subquery.column).collect();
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
            self.supply(&mut id, subquery.reads.clone())?;
            id = self.join_subquery(id, subquery)?;
        }
        let rest = self.symbols.and(restriction.terms);
        let rest = self.ready(&mut id, rest, restriction.span)?;
        Ok(self.filter(id, rest))
    }

    /// The condition of a restriction that has no subqueries.
    pub(super) fn plain_condition(&mut self, mut restriction: Restriction, what: &str) -> Result<ScalarId> {
        let plain = self.take_plain_terms(&mut restriction)?;
        match restriction.terms.is_empty() && restriction.subqueries.is_empty() {
            true => Ok(plain),
            false => Err(restriction.span.unsupported(format_args!("a subquery in {what}"))),
        }
    }
}

fn too_many(span: Span) -> crate::error::Error {
    span.limit(limits::SUBQUERIES_PER_BLOCK, "subqueries in one query block")
}

//! Finding each way in which a pattern matches, by backtracking.

use std::ops::ControlFlow::{self, Break, Continue};

use spoolcast_algebra::{Arithmetic, JoinKind, ScalarId, Scalars};

use crate::context::Context;
use crate::language::atom::Atom;
use crate::language::meaning::{Meaning, Parts};
use crate::language::operator::Operator;
use crate::pattern::bindings::Bindings;
use crate::pattern::evaluate::Evaluator;
use crate::pattern::term::{Slot, Term};
use crate::pattern::{Case, Results};

/// A pattern with five terms of an AND could try millions of ways.
const MOST_STEPS: usize = 100_000;

/// Matches one case against one subject, and replaces each match.
pub(super) struct Matcher<'m, 'a> {
    cx: &'m mut Context<'a>,
    case: &'m Case,
    subject: Meaning,
    bindings: Bindings,
    results: &'m mut Results,
    most_results: usize,
    steps: usize,
}

/// The rest of the match, which is run once for each way to bind a part. It breaks once there are enough results.
type Then<'t, 'm, 'a> = &'t mut dyn FnMut(&mut Matcher<'m, 'a>) -> ControlFlow<()>;

impl<'m, 'a> Matcher<'m, 'a> {
    pub fn new(
        cx: &'m mut Context<'a>,
        case: &'m Case,
        subject: Meaning,
        results: &'m mut Results,
        most_results: usize,
    ) -> Self {
        Self { cx, case, subject, bindings: Bindings::new(case.variables.len()), results, most_results, steps: 0 }
    }

    pub fn run(mut self) {
        _ = self.term(&self.case.pattern, self.subject, &mut Self::replace);
    }

    fn replace(&mut self) -> ControlFlow<()> {
        let evaluator = Evaluator::new(self.cx, self.bindings.clone(), self.subject);
        if let Some(result) = evaluator.replacement(self.case)
            && !self.results.contains(&result)
        {
            self.results.push(result);
        }
        if self.results.len() < self.most_results { Continue(()) } else { Break(()) }
    }

    fn term(&mut self, term: &Term, found: Meaning, then: Then<'_, 'm, 'a>) -> ControlFlow<()> {
        self.steps += 1;
        if !self.cx.is_within_limit(self.steps <= MOST_STEPS) {
            return Break(());
        }
        match term {
            &Term::Variable(slot) => self.bind(slot, found, then),
            Term::Named(slot, inner) => self.term(inner, found, &mut |this| this.bind(*slot, found, then)),
            Term::Atom(atom) if Atom::of(self.cx, found).as_ref() == Some(atom) => then(self),
            // Under FALSE a filter is the empty relation, which has no terms to move.
            Term::Terms(terms) => match found {
                Meaning::Scalar(condition) if condition != ScalarId::FALSE => {
                    self.unordered(terms, &self.cx.symbols.conjuncts(condition), &mut Vec::new(), then)
                }
                _ => Continue(()),
            },
            Term::Apply(operator, terms) if found.operator(self.cx) == Some(*operator) => {
                self.arguments(*operator, terms, found.parts(self.cx), then)
            }
            _ => Continue(()),
        }
    }

    fn bind(&mut self, slot: Slot, found: Meaning, then: Then<'_, 'm, 'a>) -> ControlFlow<()> {
        if let Some(bound) = self.bindings.values[slot] {
            return if bound == found { then(self) } else { Continue(()) };
        }
        self.bindings.values[slot] = Some(found);
        let flow = then(self);
        self.bindings.values[slot] = None;
        flow
    }

    fn bind_list(&mut self, slot: Slot, items: Scalars, then: Then<'_, 'm, 'a>) -> ControlFlow<()> {
        self.bindings.push_list(slot, items);
        let flow = then(self);
        self.bindings.pop_list();
        flow
    }

    /// The arguments as they stand and, if the operator is symmetric and that gave nothing, the other way round.
    fn arguments(
        &mut self,
        operator: Operator,
        terms: &[Term],
        mut parts: Parts,
        then: Then<'_, 'm, 'a>,
    ) -> ControlFlow<()> {
        match (operator, &parts[..]) {
            (Operator::And | Operator::Or, _) => return self.unordered(terms, &scalars(&parts), &mut Vec::new(), then),
            // A subquery that still reads the rows around it is not yet the join that a pattern means.
            (Operator::Join, &[.., Meaning::Relation(left), Meaning::Relation(right)])
                if self.cx.is_dependent(left, right) =>
            {
                return Continue(());
            }
            _ => {}
        }
        let earlier_results = self.results.len();
        self.ordered(terms, &parts, then)?;
        match (operator, &mut parts[..]) {
            (Operator::Compare, [Meaning::Comparison(comparison), a, b]) => {
                *comparison = comparison.flipped();
                std::mem::swap(a, b);
            }
            (Operator::Same | Operator::Arithmetic(Arithmetic::Add | Arithmetic::Multiply), [a, b]) => {
                std::mem::swap(a, b)
            }
            (Operator::Join, [Meaning::JoinKind(JoinKind::Inner), _, a, b]) => std::mem::swap(a, b),
            _ => return Continue(()),
        }
        // Either operand may be worth rewriting, but a join that is only mirrored has nothing new to offer.
        if operator == Operator::Join && self.results.len() > earlier_results {
            return Continue(());
        }
        self.ordered(terms, &parts, then)
    }

    /// Each term against the next of `found`. A list takes any number, the fewest first.
    fn ordered(&mut self, terms: &[Term], found: &[Meaning], then: Then<'_, 'm, 'a>) -> ControlFlow<()> {
        match (terms, found) {
            ([], []) => then(self),
            (&[Term::List(slot)], _) => self.bind_list(slot, scalars(found), then),
            (&[Term::List(slot), ref later @ ..], _) => (0..=found.len()).try_for_each(|count| {
                let (taken, others) = found.split_at(count);
                self.ordered(later, others, &mut |this| this.bind_list(slot, scalars(taken), then))
            }),
            ([term, later @ ..], [first, others @ ..]) => {
                self.term(term, *first, &mut |this| this.ordered(later, others, then))
            }
            _ => Continue(()),
        }
    }

    /// Each term against any of `found` whose position is not yet `taken`. Lists come last, and the first of them takes
    /// all that is left.
    fn unordered(
        &mut self,
        terms: &[Term],
        found: &[ScalarId],
        taken: &mut Vec<usize>,
        then: Then<'_, 'm, 'a>,
    ) -> ControlFlow<()> {
        match terms {
            [] if taken.len() == found.len() => then(self),
            [] => Continue(()),
            &[Term::List(slot), ..] => {
                let left_over = (0..found.len()).filter(|position| !taken.contains(position));
                self.bind_list(slot, left_over.map(|position| found[position]).collect(), then)
            }
            [term, later @ ..] => (0..found.len()).try_for_each(|position| {
                if taken.contains(&position) {
                    return Continue(());
                }
                self.term(term, Meaning::Scalar(found[position]), &mut |this| {
                    taken.push(position);
                    let flow = this.unordered(later, found, taken, then);
                    taken.pop();
                    flow
                })
            }),
        }
    }
}

fn scalars(parts: &[Meaning]) -> Scalars {
    parts.iter().filter_map(|part| part.scalar()).collect()
}

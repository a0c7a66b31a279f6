//! What is assumed on one branch of a proof, and all that follows from it without a case split.

use itertools::Itertools;
use recursive::recursive;
use rustc_hash::FxHashMap;
use spoolcast_rules::egg::Id;

use crate::verify::logic::term::{Args, Head, Reducer, Term, Terms};
use crate::verify::prove::Context;
use crate::verify::prove::classes::Classes;
use crate::verify::prove::order::{Order, Place, gap, place};

/// A step that a proof has yet to take.
#[derive(Clone)]
pub enum Task {
    /// One of these formulas holds.
    Clause(Args),
    /// A value turns on this formula.
    Case(Term),
    /// This block has no row. So many instances of that have been used, the last sought among so many rows.
    Empty { block: Term, instances: usize, rows_searched: Option<usize> },
    /// This aggregate may be the same as another.
    Compare(Term),
    /// This aggregate may be of one row or none.
    Resolve(Term),
    /// This aggregate is the least or greatest of its rows.
    Bound(Term),
}

impl Task {
    pub fn terms(&self) -> &[Term] {
        match self {
            Self::Clause(alternatives) => alternatives,
            Self::Case(term)
            | Self::Empty { block: term, .. }
            | Self::Compare(term)
            | Self::Resolve(term)
            | Self::Bound(term) => std::slice::from_ref(term),
        }
    }
}

#[derive(Clone, Default)]
pub struct Facts {
    pub classes: Classes,
    /// The formulas that were assumed, or whose denials were.
    truths: FxHashMap<Term, bool>,
    /// Those of them that are tests of values.
    pub(super) atoms: Vec<(Term, bool)>,
    /// The terms whose classes turn on other facts.
    pub(super) derived: Vec<Term>,
    /// The EXTRACTs that have been split by month.
    pub(super) split_fields: Vec<Term>,
    pub(super) order: Order,
    /// The rows that have been mentioned, which are the candidates for an EXISTS.
    pub rows: Vec<Term>,
    /// The aggregates that have been mentioned.
    pub aggregates: Vec<Term>,
    /// The most urgent last.
    pub agenda: Vec<Task>,
    pub is_contradictory: bool,
}

impl Facts {
    /// Adds a formula. Its consequences are drawn by [`Facts::settle`].
    #[recursive]
    pub fn assume(&mut self, cx: &mut Context, formula: Term) {
        let (positive, holds) = unsigned(cx.terms, formula);
        match self.truths.insert(positive, holds) {
            _ if formula == Term::FALSE => return self.is_contradictory = true,
            Some(before) => return self.is_contradictory |= before != holds,
            None => {}
        }
        for &variable in &cx.terms[formula].free {
            if cx.terms.table(variable).is_some() && !self.rows.contains(&variable) {
                self.rows.push(variable);
            }
        }
        let args = cx.terms[positive].args.clone();
        match cx.terms[positive].head {
            Head::And => args.iter().for_each(|&conjunct| self.assume(cx, conjunct)),
            Head::Or => self.agenda.push(Task::Clause(args)),
            Head::Exists if holds => {
                let witness = cx.terms.open(args[0]);
                self.assume(cx, witness.condition);
            }
            Head::Exists => self.agenda.push(Task::Empty { block: args[0], instances: 0, rows_searched: None }),
            Head::Same | Head::Less { .. } | Head::Stored => self.assume_atom(cx, positive, holds),
            _ => {}
        }
    }

    fn assume_atom(&mut self, cx: &mut Context, atom: Term, holds: bool) {
        let args = cx.terms[atom].args.clone();
        let classes = args.iter().map(|&arg| self.class(cx.terms, arg)).collect_vec();
        args.iter().for_each(|&arg| self.mention(cx.terms, arg));
        self.classes.version += 1;
        match (&cx.terms[atom].head, holds) {
            (Head::Same, true) => return self.classes.merge(classes[0], classes[1]),
            (Head::Less { .. }, true) => classes.iter().for_each(|&class| self.classes.set_not_null(class)),
            (Head::Stored, true) => self.obey_constraints(cx, args[0], 0),
            _ => {}
        }
        self.atoms.push((atom, holds));
    }

    /// Adds that an aggregate has some value.
    pub fn merge(&mut self, cx: &mut Context, aggregate: Term, value: Term) {
        let classes = [aggregate, value].map(|term| self.class(cx.terms, term));
        self.classes.merge(classes[0], classes[1]);
        if !self.aggregates.contains(&value) {
            self.mention(cx.terms, value);
        }
    }

    /// Adds that a row is stored, without what follows for its keys.
    pub(super) fn add_stored(&mut self, terms: &mut Terms, row: Term) {
        let atom = terms.apply(Head::Stored, &[row]);
        self.truths.insert(atom, true);
        self.atoms.push((atom, true));
        self.class(terms, row);
    }

    /// Puts on the agenda the choices and aggregates that a value is made of.
    fn mention(&mut self, terms: &mut Terms, value: Term) {
        let mut pending = vec![value];
        let mut seen = Vec::new();
        while let Some(term) = pending.pop() {
            let args = &terms[term].args;
            match terms[term].head {
                _ if seen.contains(&term) => continue,
                Head::If => {
                    self.agenda.push(Task::Case(args[0]));
                    pending.extend(&args[1..]);
                }
                Head::Aggregate(reducer) => {
                    if matches!(reducer, Reducer::Least | Reducer::Greatest) && !self.aggregates.contains(&term) {
                        self.agenda.insert(0, Task::Bound(term));
                    }
                    self.class(terms, term);
                    self.aggregates.retain(|&other| other != term);
                    self.aggregates.push(term);
                }
                _ => pending.extend(args),
            }
            seen.push(term);
        }
        let aggregates = seen.into_iter().filter(|&term| matches!(terms[term].head, Head::Aggregate(_)));
        self.agenda.extend(aggregates.flat_map(|term| [Task::Resolve(term), Task::Compare(term)]));
    }

    /// Whether a formula is known to hold, or known not to.
    #[recursive]
    pub fn truth(&mut self, terms: &mut Terms, formula: Term) -> Option<bool> {
        terms.spend(1);
        let (positive, sign) = unsigned(terms, formula);
        let args = terms[positive].args.clone();
        let truth = match terms[positive].head {
            Head::Literal(_) => Some(positive == Term::TRUE),
            _ if let Some(&assumed) = self.truths.get(&positive) => Some(assumed),
            _ if terms.is_spent() => None,
            Head::And => self.connective(terms, &args, false),
            Head::Or => self.connective(terms, &args, true),
            Head::Exists => None,
            _ => {
                let classes = args.iter().map(|&arg| self.class(terms, arg)).collect_vec();
                self.by_values(&terms[positive].head, &classes).or_else(|| self.by_atoms(terms, positive, &classes))
            }
        };
        truth.map(|truth| truth == sign)
    }

    fn connective(&mut self, terms: &mut Terms, formulas: &[Term], decisive: bool) -> Option<bool> {
        let mut result = Some(!decisive);
        for &formula in formulas {
            match self.truth(terms, formula) {
                Some(truth) if truth == decisive => return Some(decisive),
                Some(_) => {}
                None => result = None,
            }
        }
        result
    }

    /// The truth of a test, by the classes and the order of its values.
    fn by_values(&self, head: &Head, classes: &[Id]) -> Option<bool> {
        let &[a, b] = classes else { return None };
        let is_above = |low, high, gap| self.order.least_difference(self.place(low), self.place(high)) >= Some(gap);
        let are_known = self.classes.is_not_null(a) && self.classes.is_not_null(b);
        match head {
            Head::Same if a == b => Some(true),
            Head::Same if self.classes.differ(a, b) || is_above(a, b, 1) || is_above(b, a, 1) => Some(false),
            Head::Less { .. } if self.classes.is_null(a) || self.classes.is_null(b) || is_above(b, a, 0) => Some(false),
            Head::Less { .. } if are_known && is_above(a, b, 1) => Some(true),
            _ => None,
        }
    }

    /// The truth of a test, by one that was assumed of the same classes.
    fn by_atoms(&self, terms: &Terms, atom: Term, classes: &[Id]) -> Option<bool> {
        let head = &terms[atom].head;
        let is_alike = |&&(other, _): &&(Term, bool)| {
            let theirs = terms[other].args.iter().map(|&arg| self.known_class(arg));
            let ours = classes.iter().copied();
            terms[other].head == *head
                && (theirs.clone().eq(ours.clone()) || *head == Head::Same && theirs.eq(ours.rev()))
        };
        self.atoms.iter().find(is_alike).map(|&(_, holds)| holds)
    }

    pub(super) fn place(&self, class: Id) -> Place {
        place(self.classes.find(class), self.classes.constant(class))
    }

    /// A whole number that `high - low` is no less than.
    pub(super) fn whole_difference(&self, low: Id, high: Id) -> Option<i128> {
        Some(self.order.least_difference(self.place(low), self.place(high))?.div_euclid(gap(true)))
    }

    /// Draws consequences until there are no more, or until they contradict each other.
    pub fn settle(&mut self, cx: &mut Context) {
        while !self.is_contradictory && !cx.terms.is_spent() {
            let before = (self.classes.version, self.truths.len());
            self.is_contradictory |= !self.classes.rebuild();
            self.derive_again(cx.terms);
            self.is_contradictory |= !self.classes.rebuild();
            self.order_values(cx.terms);
            self.check_atoms(cx.terms);
            self.split_by_month(cx);
            self.shorten_clauses(cx);
            if before == (self.classes.version, self.truths.len()) {
                self.is_contradictory |= !self.classes.rebuild();
                break;
            }
        }
    }

    fn check_atoms(&mut self, terms: &Terms) {
        for &(atom, holds) in &self.atoms {
            let classes = terms[atom].args.iter().map(|&arg| self.known_class(arg)).collect_vec();
            let head = &terms[atom].head;
            let known = if *head == Head::Same { None } else { self.by_atoms(terms, atom, &classes) };
            self.is_contradictory |= self.by_values(head, &classes).or(known) == Some(!holds);
            if let (Head::Same, &[a, b]) = (head, &classes[..]) {
                for (null, other) in [(a, b), (b, a)] {
                    if self.classes.is_null(null) {
                        self.classes.set_not_null(other);
                    }
                }
            }
        }
    }

    /// Drops the clauses that hold and the alternatives that do not, and assumes one that is left alone.
    fn shorten_clauses(&mut self, cx: &mut Context) {
        let mut forced = Vec::new();
        let mut agenda = std::mem::take(&mut self.agenda);
        agenda.retain_mut(|task| match task {
            Task::Clause(alternatives) => {
                let truths = alternatives.iter().map(|&formula| (formula, self.truth(cx.terms, formula))).collect_vec();
                if truths.iter().any(|&(_, truth)| truth == Some(true)) {
                    return false;
                }
                *alternatives =
                    truths.iter().filter(|(_, truth)| truth.is_none()).map(|&(formula, _)| formula).collect();
                if alternatives.len() < 2 {
                    forced.push(alternatives.first().copied().unwrap_or(Term::FALSE));
                }
                alternatives.len() >= 2
            }
            Task::Case(condition) => self.truth(cx.terms, *condition).is_none(),
            _ => true,
        });
        self.agenda = agenda;
        forced.into_iter().for_each(|formula| self.assume(cx, formula));
    }
}

/// A formula without its NOT, and whether it had none.
fn unsigned(terms: &Terms, formula: Term) -> (Term, bool) {
    if terms[formula].head == Head::Not { (terms[formula].args[0], false) } else { (formula, true) }
}

//! From a match to its replacement. Whatever cannot be built or answered gives the match up.

use spoolcast_algebra::{ScalarId, Scalars};

use crate::context::Context;
use crate::context::guards::Decline;
use crate::language::meaning::{Meaning, Parts};
use crate::language::operator::Operator;
use crate::language::typing::takes;
use crate::pattern::Case;
use crate::pattern::bindings::Bindings;
use crate::pattern::term::{Guard, Purpose, Slot, Step, Term, Test};
use crate::pattern::vocabulary::Given;

pub(super) struct Evaluator<'e, 'a> {
    cx: &'e mut Context<'a>,
    bindings: Bindings,
    /// What the whole pattern has matched.
    subject: Meaning,
}

impl<'e, 'a> Evaluator<'e, 'a> {
    pub fn new(cx: &'e mut Context<'a>, bindings: Bindings, subject: Meaning) -> Self {
        Self { cx, bindings, subject }
    }

    pub fn replacement(mut self, case: &Case) -> Option<Meaning> {
        for step in &case.steps {
            self.take_step(step, case.selection)?;
        }
        if case.selection.is_some_and(|[selected, _]| self.bindings.list(selected).is_empty()) {
            return None;
        }
        if !case.precautions.iter().all(|precaution| precaution.is_met(self.cx, &self.bindings)) {
            return self.cx.decline(Decline::Precaution);
        }
        let built = self.build(&case.replacement)?;
        match self.in_place_of_subject(built) {
            None => self.cx.decline(Decline::Replacement),
            Some(same) if same == self.subject => self.cx.decline(Decline::NoChange),
            replacement => replacement,
        }
    }

    /// A scalar in the type of the subject, or a relation if it has the needed columns.
    fn in_place_of_subject(&mut self, built: Meaning) -> Option<Meaning> {
        match (self.subject, built) {
            (Meaning::Scalar(old), Meaning::Scalar(new)) => {
                let ty = self.cx.symbols[old].ty;
                ty.common(self.cx.symbols[new].ty)?;
                Some(Meaning::Scalar(self.cx.retyped(new, ty)))
            }
            (Meaning::Relation(_), Meaning::Relation(new)) if self.cx.needed.is_subset(self.cx.columns(new)) => {
                Some(built)
            }
            _ => None,
        }
    }

    fn take_step(&mut self, step: &Step, selection: Option<[Slot; 2]>) -> Option<()> {
        match (step, selection) {
            (Step::Let(slot, term), _) => self.bindings.values[*slot] = Some(self.build(term)?),
            (Step::Require(purpose, guard), Some([selected, others])) if guard.each == Some(selected) => {
                let mut passed = Scalars::new();
                let mut failed = Scalars::from_slice(self.bindings.list(others));
                for item in self.items(selected) {
                    self.bindings.values[selected] = Some(Meaning::Scalar(item));
                    if self.passes_once(*purpose, guard) == Some(true) { passed.push(item) } else { failed.push(item) }
                }
                if passed.is_empty() {
                    return self.cx.decline(Decline::Guard(guard.text));
                }
                self.bindings.push_list(selected, passed);
                self.bindings.push_list(others, failed);
            }
            (Step::Require(purpose, guard), _) => {
                if !self.passes(*purpose, guard)? {
                    return self.cx.decline(Decline::Guard(guard.text));
                }
            }
        }
        Some(())
    }

    fn items(&self, list: Slot) -> Scalars {
        Scalars::from_slice(self.bindings.list(list))
    }

    /// Whether a guard holds, for every item if it names a list.
    fn passes(&mut self, purpose: Purpose, guard: &Guard) -> Option<bool> {
        match guard.each {
            None => self.passes_once(purpose, guard),
            Some(list) => Some(!self.for_any(list, |this| Some(!this.passes_once(purpose, guard)?))?),
        }
    }

    fn passes_once(&mut self, purpose: Purpose, guard: &Guard) -> Option<bool> {
        let holds = self.test(&guard.test)?;
        Some(match purpose {
            Purpose::Scope => holds,
            Purpose::Soundness => self.cx.passes_guard(guard.text, holds),
            Purpose::Worth => self.cx.worthwhile(|_| holds).is_some(),
        })
    }

    fn for_any(&mut self, list: Slot, mut holds: impl FnMut(&mut Self) -> Option<bool>) -> Option<bool> {
        for item in self.items(list) {
            self.bindings.values[list] = Some(Meaning::Scalar(item));
            if holds(self)? {
                return Some(true);
            }
        }
        Some(false)
    }

    fn test(&mut self, test: &Test) -> Option<bool> {
        match test {
            Test::Word(word, terms) => {
                let arguments = self.build_all(terms)?;
                Some((word.holds)(self.cx, Given(&arguments)))
            }
            Test::Not(test) => Some(!self.test(test)?),
            Test::And(tests) => tests.iter().try_fold(true, |all, test| Some(all && self.test(test)?)),
            Test::Or(tests) => tests.iter().try_fold(false, |any, test| Some(any || self.test(test)?)),
            Test::Any(list, test) => self.for_any(*list, |this| this.test(test)),
        }
    }

    fn build(&mut self, term: &Term) -> Option<Meaning> {
        match term {
            &Term::Variable(slot) => self.bindings.values[slot],
            Term::Atom(atom) => Some(atom.meaning(self.cx)),
            Term::Apply(operator, terms) => {
                let parts = self.build_all(terms)?;
                self.apply(*operator, &parts).or_else(|| self.cx.decline(Decline::Arguments(operator.name())))
            }
            Term::Helper(word, terms) => {
                let arguments = self.build_all(terms)?;
                let built = if takes(self.cx, word.arguments, &arguments) {
                    (word.build)(self.cx, Given(&arguments))
                } else {
                    None
                };
                built.or_else(|| self.cx.decline(Decline::Arguments(word.name)))
            }
            Term::Choose(guard, terms) => {
                let chosen = if self.passes(Purpose::Soundness, guard)? { &terms[0] } else { &terms[1] };
                self.build(chosen)
            }
            Term::List(_) | Term::Each(..) => unreachable!("a list is only among the arguments of an operator"),
            Term::Terms(_) | Term::Named(..) => unreachable!("only a pattern has these"),
        }
    }

    fn build_all(&mut self, terms: &[Term]) -> Option<Parts> {
        let mut parts = Parts::new();
        for term in terms {
            match term {
                &Term::List(list) => parts.extend(self.bindings.list(list).iter().copied().map(Meaning::Scalar)),
                Term::Each(list, term) => {
                    for item in self.items(*list) {
                        self.bindings.values[*list] = Some(Meaning::Scalar(item));
                        parts.push(self.build(term)?);
                    }
                }
                _ => parts.push(self.build(term)?),
            }
        }
        Some(parts)
    }

    fn apply(&mut self, operator: Operator, parts: &[Meaning]) -> Option<Meaning> {
        if let (Operator::Filter, &[Meaning::Scalar(ScalarId::TRUE), input]) = (operator, parts) {
            return Some(input);
        }
        match Meaning::of(self.cx, operator, parts)? {
            Meaning::Relation(id) if !self.cx.is_well_formed(id, self.subject.relation()?) => None,
            meaning => Some(meaning),
        }
    }
}

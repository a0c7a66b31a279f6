//! The guards that every pattern has without saying so. The harness cannot show the need of most, since RANDOM and
//! unknown functions have no one right answer, so they are not left to the author.

use spoolcast_algebra::{ScalarId, Value};

use crate::context::Context;
use crate::language::atom::Atom;
use crate::language::meaning::Meaning;
use crate::language::operator::{Operator, Sort};
use crate::pattern::bindings::Bindings;
use crate::pattern::term::{Slot, Step, Term};
use crate::pattern::vocabulary::Evaluation;

/// What a variable's part of the statement must be, because of what the rule does with it.
#[derive(Debug)]
pub(super) struct Precaution {
    slot: Slot,
    need: Need,
}

#[derive(Clone, Copy, Debug)]
enum Need {
    /// It is copied, reasoned about, or taken to equal another of its spelling: two evaluations must agree.
    Repeatable,
    /// It is evaluated for other rows.
    Movable,
    /// It leaves the CASE or COALESCE that kept it from some rows.
    CannotFail,
}

impl Precaution {
    pub fn is_met(&self, cx: &Context, bindings: &Bindings) -> bool {
        let is_safe = |scalar: ScalarId| match self.need {
            Need::Repeatable => cx.is_pure(scalar),
            Need::Movable => cx.is_movable(scalar),
            Need::CannotFail => cx.symbols.cannot_fail(scalar),
        };
        let items = bindings.list(self.slot);
        match (bindings.values[self.slot], self.need) {
            _ if !items.is_empty() => items.iter().copied().all(is_safe),
            (Some(Meaning::Scalar(scalar)), _) => is_safe(scalar),
            (Some(Meaning::Clause(id)), _) => cx[id].scalars().all(is_safe),
            (Some(Meaning::Relation(id)), Need::Repeatable) => cx.is_repeatable(id),
            _ => true,
        }
    }
}

/// Where a variable stands in a term.
#[derive(Clone, Copy, Default)]
struct Place {
    /// It may be evaluated more than once here.
    is_repeated: bool,
    /// A CASE or COALESCE decides whether it is evaluated.
    is_shielded: bool,
    /// It is within an operator other than a filter.
    is_below_filters: bool,
}

/// The precautions that a case needs.
pub(super) fn precautions(pattern: &Term, steps: &[Step], replacement: &Term) -> Vec<Precaution> {
    let mut matched = Vec::new();
    add_places(pattern, Place::default(), &mut matched);
    let mut used = Vec::new();
    add_places(replacement, Place::default(), &mut used);
    for step in steps {
        if let Step::Let(_, term) = step {
            add_places(term, Place { is_repeated: true, ..Place::default() }, &mut used);
        }
    }
    let mut precautions = Vec::new();
    for (position, &(slot, from)) in matched.iter().enumerate() {
        let uses: Vec<Place> = used.iter().filter(|(used, _)| *used == slot).map(|&(_, place)| place).collect();
        let is_matched_again = matched[..position].iter().any(|&(earlier, _)| earlier == slot);
        if is_matched_again || uses.len() > 1 || uses.iter().any(|to| from.is_repeated || to.is_repeated) {
            precautions.push(Precaution { slot, need: Need::Repeatable });
        } else if uses.iter().any(|to| from.is_below_filters || to.is_below_filters) {
            precautions.push(Precaution { slot, need: Need::Movable });
        }
        let stays_shielded = uses.len() == 1 && keeps_its_shield(slot, pattern, replacement);
        if from.is_shielded && !uses.is_empty() && !stays_shielded {
            precautions.push(Precaution { slot, need: Need::CannotFail });
        }
    }
    precautions
}

/// Whether the variable is an argument of a COALESCE on both sides, behind all that it was behind but NULL.
fn keeps_its_shield(slot: Slot, pattern: &Term, replacement: &Term) -> bool {
    let (Some(old), Some(new)) = (arguments_before(slot, pattern), arguments_before(slot, replacement)) else {
        return false;
    };
    old.iter().all(|term| match term {
        Term::Atom(Atom::Literal(Value::Null)) => true,
        _ => term.slot().is_some() && new.iter().any(|kept| kept.slot() == term.slot()),
    })
}

fn arguments_before(slot: Slot, coalesce: &Term) -> Option<&[Term]> {
    let Term::Apply(Operator::Coalesce, arguments) = coalesce else { return None };
    Some(&arguments[..arguments.iter().position(|term| term.slot() == Some(slot))?])
}

fn add_places(term: &Term, place: Place, places: &mut Vec<(Slot, Place)>) {
    let repeated = Place { is_repeated: true, ..place };
    match *term {
        Term::Variable(slot) | Term::List(slot) => places.push((slot, place)),
        // Its parts have names of their own, so to use both is to copy.
        Term::Named(slot, _) => places.push((slot, repeated)),
        _ => {}
    }
    for (position, child) in term.children().iter().enumerate() {
        match *term {
            Term::Each(list, _) => {
                let start = places.len();
                add_places(child, place, places);
                for (slot, place) in &mut places[start..] {
                    place.is_repeated |= *slot != list;
                }
            }
            // Only its type or its columns are taken.
            Term::Helper(word, _) if word.evaluation == Evaluation::FirstOnly && position > 0 => {}
            Term::Helper(word, _) if word.arguments.sort(position) == Some(Sort::Type) => {}
            Term::Apply(Operator::Cast | Operator::Translate, _) if position > 0 => {}
            Term::Helper(word, _) if word.evaluation == Evaluation::Repeated => add_places(child, repeated, places),
            Term::Apply(Operator::Case | Operator::Coalesce, _) if position > 0 || child.list().is_some() => {
                add_places(child, Place { is_shielded: true, ..place }, places)
            }
            // A clause is where its operator is.
            Term::Apply(operator, _) if operator.is_relational() && operator != Operator::Join && position == 0 => {
                add_places(child, place, places)
            }
            Term::Apply(operator, _) if operator.is_relational() && operator != Operator::Filter => {
                add_places(child, Place { is_below_filters: true, ..place }, places)
            }
            _ => add_places(child, place, places),
        }
    }
}

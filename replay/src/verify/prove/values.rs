//! The class of each value: its choices made, its constants folded, and NULL carried through it.

use itertools::Itertools;
use recursive::recursive;
use spoolcast_algebra::Value;
use spoolcast_rules::egg::Id;

use crate::verify::logic::build::gather_constants;
use crate::verify::logic::term::{Head, Term, Terms};
use crate::verify::prove::classes::Symbol;
use crate::verify::prove::facts::Facts;

impl Facts {
    /// The class of a value, which is added if it is new.
    #[recursive]
    pub fn class(&mut self, terms: &mut Terms, value: Term) -> Id {
        if !self.classes.of_term.contains_key(&value) {
            let class = self.derive(terms, value);
            self.classes.of_term.insert(value, class);
            if matches!(terms[value].head, Head::If | Head::Representative { .. })
                || terms.is_strict(&terms[value].head)
            {
                self.derived.push(value);
            }
        }
        self.known_class(value)
    }

    /// The class of a value that has been added.
    pub fn known_class(&self, value: Term) -> Id {
        self.classes.find(self.classes.of_term[&value])
    }

    /// Merges each value with what it has come to be, by the facts since it was added.
    pub(super) fn derive_again(&mut self, terms: &mut Terms) {
        for value in self.derived.clone() {
            let now = self.derive(terms, value);
            self.classes.merge(self.known_class(value), now);
        }
    }

    fn derive(&mut self, terms: &mut Terms, value: Term) -> Id {
        terms.spend(2);
        let (head, args) = (terms[value].head.clone(), terms[value].args.clone());
        match head {
            Head::If => match self.truth(terms, args[0]) {
                Some(holds) => self.class(terms, if holds { args[1] } else { args[2] }),
                None => match [args[1], args[2]].map(|arm| self.class(terms, arm)) {
                    [then, otherwise] if then == otherwise => then,
                    _ => self.classes.add(Symbol::Whole(value), Vec::new()),
                },
            },
            Head::Representative { folds_case } => {
                let [key, any] = [args[0], args[1]].map(|arg| self.class(terms, arg));
                if self.classes.is_null(key) {
                    return key;
                }
                if self.key_of(terms, folds_case, any) == key {
                    return any;
                }
                let representative = self.classes.add(Symbol::Head(head), vec![key, any]);
                let own_key = self.key_of(terms, folds_case, representative);
                self.classes.merge(own_key, key);
                representative
            }
            Head::Aggregate(reducer) => {
                let class = self.classes.add(Symbol::Whole(value), Vec::new());
                if reducer.is_never_null() {
                    self.classes.set_not_null(class);
                }
                class
            }
            _ => {
                let operands = args.iter().map(|&arg| self.class(terms, arg)).collect_vec();
                if terms.is_strict(&head) {
                    return self.strict(terms, value, operands);
                }
                self.classes.add(Symbol::Head(head), operands)
            }
        }
    }

    /// The class of a value that is NULL exactly when one of its operands is.
    fn strict(&mut self, terms: &mut Terms, value: Term, operands: Vec<Id>) -> Id {
        if operands.iter().any(|&operand| self.classes.is_null(operand)) {
            return self.class(terms, Term::NULL);
        }
        let head = terms[value].head.clone();
        let class = match head {
            Head::Add | Head::Multiply => self.arithmetic(terms, head, &operands),
            Head::Collated { folds_case } => self.collated(terms, folds_case, operands[0]),
            _ => self.classes.add(Symbol::Head(head), operands.clone()),
        };
        if operands.iter().all(|&operand| self.classes.is_not_null(operand)) {
            self.classes.set_not_null(class);
        } else if self.classes.is_not_null(class) {
            operands.iter().for_each(|&operand| self.classes.set_not_null(operand));
        }
        class
    }

    fn key_of(&mut self, terms: &mut Terms, folds_case: bool, text: Id) -> Id {
        let trimmed = self.collated(terms, false, text);
        let key = if folds_case { self.collated(terms, true, trimmed) } else { trimmed };
        self.classes.find(key)
    }

    fn collated(&mut self, terms: &mut Terms, folds_case: bool, text: Id) -> Id {
        match self.classes.constant(text) {
            Some(text) => self.constant(terms, text.canonical(Head::collation(folds_case))),
            None => self.classes.add(Symbol::Head(Head::Collated { folds_case }), vec![text]),
        }
    }

    fn arithmetic(&mut self, terms: &mut Terms, head: Head, operands: &[Id]) -> Id {
        let constant = |class| self.classes.constant(class).and_then(Value::exact);
        let (constant, mut rest) = gather_constants(&head, operands.iter().copied(), constant);
        rest.extend(constant.map(|constant| self.constant(terms, Value::Decimal(constant))));
        match rest[..] {
            [only] => only,
            _ => self.classes.add(Symbol::Head(head), rest.iter().map(|&id| self.classes.find(id)).sorted().collect()),
        }
    }

    fn constant(&mut self, terms: &mut Terms, value: Value) -> Id {
        let literal = terms.literal(value);
        self.class(terms, literal)
    }
}

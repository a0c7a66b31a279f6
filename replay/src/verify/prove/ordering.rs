//! The order that a branch's facts put its classes in.

use itertools::Itertools;
use spoolcast_rules::egg::Id;

use crate::verify::logic::term::{Head, Term, Terms};
use crate::verify::prove::facts::Facts;
use crate::verify::prove::order::{Order, gap, offset};

/// A test of two classes, and whether it holds.
struct Test {
    head: Head,
    sides: [Id; 2],
    holds: bool,
}

impl Facts {
    /// Orders the classes anew, and merges those that the order leaves one value.
    pub(super) fn order_values(&mut self, terms: &mut Terms) {
        let tests = self.atoms.iter().filter_map(|&(atom, holds)| self.test(terms, atom, holds)).collect_vec();
        let mut order = Order::default();
        let mut ordered = Vec::new();
        for &Test { ref head, sides: [a, b], holds } in &tests {
            let &Head::Less { whole } = head else { continue };
            if holds {
                order.add(self.place(a), self.place(b), gap(whole));
            } else if self.classes.is_not_null(a) && self.classes.is_not_null(b) {
                order.add(self.place(b), self.place(a), 0);
            }
            ordered.extend([a, b]);
        }
        // An equality of two sums is no test any more, but one class with both.
        let sums = self.derived.iter().filter(|&&term| matches!(terms[term].head, Head::Add | Head::DaysLater));
        for sum in sums.map(|&term| self.known_class(term)).unique() {
            ordered.extend(self.order_sum(&mut order, sum));
        }
        self.part_unequal(&mut order, &tests);
        ordered = ordered.into_iter().unique().collect();
        for [&a, &b] in ordered.iter().array_combinations() {
            if order.meet(self.place(a), self.place(b)) {
                self.classes.merge(a, b);
            }
        }
        terms.spend(tests.len() + order.work + ordered.len().pow(2) / 8);
        self.is_contradictory |= order.is_impossible;
        self.order = order;
    }

    fn test(&self, terms: &Terms, atom: Term, holds: bool) -> Option<Test> {
        let sides = terms[atom].args.iter().map(|&arg| self.known_class(arg)).collect_array()?;
        Some(Test { head: terms[atom].head.clone(), sides, holds })
    }

    /// Adds that a sum with a constant lies just so far from its other operand, and returns the classes of both.
    fn order_sum(&self, order: &mut Order, sum: Id) -> Vec<Id> {
        let mut ordered = Vec::new();
        let in_sums = self
            .classes
            .arguments(sum, &Head::Add)
            .into_iter()
            .flat_map(|own| [own.iter().rev().copied().collect(), own]);
        for operands in
            in_sums.chain(self.classes.arguments(sum, &Head::DaysLater)).filter(|_| self.classes.is_not_null(sum))
        {
            if let [base, constant] = operands[..]
                && let Some(step) = self.classes.constant(constant).and_then(offset)
            {
                order.add(self.place(base), self.place(sum), step);
                order.add(self.place(sum), self.place(base), -step);
                ordered.extend([base, sum]);
            }
        }
        ordered
    }

    /// With `a <= b`, `a <> b` is `a < b`, which may bring the next such pair in reach.
    fn part_unequal(&self, order: &mut Order, tests: &[Test]) {
        let whole = tests
            .iter()
            .filter(|test| test.head == Head::Less { whole: true })
            .flat_map(|test| test.sides)
            .collect_vec();
        let is_integer = |class| self.classes.constant(class).and_then(offset).is_some_and(|own| own % gap(true) == 0);
        let is_whole = |class| whole.contains(&class) || is_integer(class);
        let unequal = tests.iter().filter(|test| test.head == Head::Same);
        let unequal = unequal.flat_map(|&Test { sides: [a, b], .. }| [(a, b), (b, a)]).collect_vec();
        let touch = |order: &Order, &(a, b): &(Id, Id)| order.least_difference(self.place(a), self.place(b)) == Some(0);
        while let Some(&(a, b)) = unequal.iter().find(|pair| !order.is_impossible && touch(order, pair)) {
            order.work += unequal.len();
            order.add(self.place(a), self.place(b), gap(is_whole(a) && is_whole(b)));
        }
    }
}

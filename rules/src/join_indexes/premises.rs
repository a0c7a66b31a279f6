//! Whether some conditions imply another. The answer is no wherever that is not plain.

use spoolcast_algebra::{ColumnSet, Op, Origin, ScalarId, SourceId};

use crate::context::Context;

/// Conditions that some rows have passed.
pub(super) struct Premises {
    terms: Vec<ScalarId>,
    /// Sets of scalars that are equal in every row.
    equal: Vec<Vec<ScalarId>>,
    pub not_null: ColumnSet,
}

impl Premises {
    /// For rows in which the tables `unpadded` are never padded with NULLs.
    pub fn new(cx: &Context, unpadded: &[SourceId], terms: impl IntoIterator<Item = ScalarId>) -> Premises {
        let columns = unpadded.iter().flat_map(|&source| cx.symbols[source].columns.iter());
        let not_null =
            columns.filter(|&column| !matches!(cx.symbols[column].origin, Origin::Table { nullable: true, .. }));
        let mut premises = Premises { terms: Vec::new(), equal: Vec::new(), not_null: not_null.collect() };
        for term in terms {
            premises.add(cx, term);
        }
        premises
    }

    pub fn add(&mut self, cx: &Context, term: ScalarId) {
        self.terms.push(term);
        cx.symbols.add_rejected(term, &mut self.not_null);
        if let Some((a, b)) = exact_equality(cx, term) {
            let linked = self.equal.extract_if(.., |set| set.contains(&a) || set.contains(&b));
            let merged = linked.flatten().chain([a, b]).collect();
            self.equal.push(merged);
        }
    }

    /// The scalars that a scalar is known to equal. They include itself if there are any.
    pub fn equals(&self, scalar: ScalarId) -> &[ScalarId] {
        self.equal.iter().find(|set| set.contains(&scalar)).map_or(&[], |set| set)
    }

    pub fn imply(&self, cx: &Context, term: ScalarId) -> bool {
        let symbols = &cx.symbols;
        if term == ScalarId::TRUE || self.terms.contains(&term) {
            return true;
        }
        if exact_equality(cx, term).is_some_and(|(a, b)| self.equals(a).contains(&b)) {
            return true;
        }
        let tested_for_null = symbols.operand(term, &Op::Not).and_then(|test| symbols.operand(test, &Op::IsNull));
        if tested_for_null.is_some_and(|tested| symbols.is_never_null(tested, &self.not_null)) {
            return true;
        }
        self.bound(cx, term)
            || (symbols[term].op == Op::Or
                && symbols[term]
                    .args
                    .iter()
                    .any(|&side| symbols.conjuncts(side).iter().all(|&part| self.imply(cx, part))))
    }

    /// Whether a term compares a scalar with literals, and the premises leave that scalar only values which pass.
    fn bound(&self, cx: &Context, term: ScalarId) -> bool {
        let symbols = &cx.symbols;
        let Some((subject, passing)) = symbols.ranges(term).filter(|_| cx.knows_ranges(symbols, term)) else {
            return false;
        };
        // Values that are equal are told apart by a comparison under another collation.
        let is_own_collation = passing.collation == symbols.collation(subject, subject);
        let alike = if is_own_collation { self.equals(subject) } else { &[] };
        let subjects = alike.iter().copied().filter(|&other| symbols[other].ty == symbols[subject].ty).chain([subject]);
        let usable = self.terms.iter().filter(|&&known| cx.knows_ranges(symbols, known));
        let each =
            subjects.flat_map(|subject| usable.clone().filter_map(move |&known| symbols.ranges_of(subject, known)));
        let left =
            each.filter(|ranges| ranges.collation == passing.collation).reduce(|all, next| all.intersection([&next]));
        left.is_some_and(|left| left.implies(passing))
    }
}

/// The sides of an equality that is transitive.
fn exact_equality(cx: &Context, term: ScalarId) -> Option<(ScalarId, ScalarId)> {
    cx.symbols.equality(term).filter(|&(a, b)| cx.is_exact_equality(a, b))
}

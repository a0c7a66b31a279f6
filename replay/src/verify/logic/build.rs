//! Building terms in their simplest form.

use itertools::Itertools;
use recursive::recursive;
use spoolcast_algebra::{Collation, Decimal, Value};

use crate::verify::logic::term::{Args, Head, Reducer, Term, Terms};

/// A product of sums is multiplied out if that gives no more terms than this.
const MOST_ADDENDS: usize = 16;

impl Terms {
    /// Any term, simplified.
    pub fn apply(&mut self, head: Head, args: &[Term]) -> Term {
        match (&head, args) {
            _ if self.is_strict(&head) && args.contains(&Term::NULL) => Term::NULL,
            (Head::Representative { .. }, &[Term::NULL, _]) => Term::NULL,
            (Head::And, _) => self.and(args.iter().copied()),
            (Head::Or, _) => self.or(args.iter().copied()),
            (Head::Not, &[formula]) => self.not(formula),
            (Head::Same, &[a, b]) => self.same(a, b),
            (&Head::Less { whole }, &[a, b]) => self.less(a, b, whole),
            (Head::If, &[condition, then, otherwise]) => self.choose(condition, then, otherwise),
            (Head::Add | Head::Multiply, _) => self.arithmetic(head, args),
            (&Head::Collated { folds_case }, &[value]) => self.fold(value, folds_case),
            (Head::Exists, &[block]) if self.block(block).condition == Term::FALSE => Term::FALSE,
            _ => self.intern(head, args),
        }
    }

    pub fn literal(&mut self, value: Value) -> Term {
        let value = match value {
            Value::Decimal(_) => value.canonical(Collation::CaseSpecific),
            // A FLOAT of few digits stands for the decimal that converts to it, as such conversions are left out.
            Value::Float(float) => match Decimal::parse(&float.to_string()) {
                Some(short) if u32::from(short.precision()) <= f64::DIGITS => {
                    return self.literal(Value::Decimal(short));
                }
                _ => value,
            },
            _ => value,
        };
        self.intern(Head::Literal(value), &[])
    }

    pub fn number(&mut self, number: usize) -> Term {
        self.literal(Value::Integer(number as i64))
    }

    pub fn and(&mut self, formulas: impl IntoIterator<Item = Term>) -> Term {
        self.connect(Head::And, Term::TRUE, Term::FALSE, formulas)
    }

    pub fn or(&mut self, formulas: impl IntoIterator<Item = Term>) -> Term {
        self.connect(Head::Or, Term::FALSE, Term::TRUE, formulas)
    }

    fn connect(&mut self, head: Head, neutral: Term, decisive: Term, formulas: impl IntoIterator<Item = Term>) -> Term {
        let mut flat = self.flattened(&head, formulas);
        flat.retain(|formula| *formula != neutral);
        flat.dedup();
        let is_denied =
            |&formula: &Term| self[formula].head == Head::Not && flat.binary_search(&self[formula].args[0]).is_ok();
        match flat[..] {
            _ if flat.contains(&decisive) || flat.iter().any(is_denied) => decisive,
            [] => neutral,
            [formula] => formula,
            _ => self.intern(head, &flat),
        }
    }

    /// The operands of an associative operator, sorted.
    fn flattened(&self, head: &Head, operands: impl IntoIterator<Item = Term>) -> Args {
        operands.into_iter().flat_map(|operand| self.operands(head, operand)).sorted_unstable().collect()
    }

    /// The arguments of a term if it has this operator, or else the term itself.
    pub fn operands(&self, head: &Head, term: Term) -> Args {
        if self[term].head == *head { self[term].args.clone() } else { Args::from_slice(&[term]) }
    }

    #[recursive]
    pub fn not(&mut self, formula: Term) -> Term {
        if let Some(&known) = self.negations.get(&formula) {
            return known;
        }
        let args = self[formula].args.clone();
        let negation = match self[formula].head {
            _ if formula == Term::TRUE => Term::FALSE,
            _ if formula == Term::FALSE => Term::TRUE,
            Head::Not => args[0],
            Head::And | Head::Or => {
                let negated: Args = args.into_iter().map(|arg| self.not(arg)).collect();
                if self[formula].head == Head::And { self.or(negated) } else { self.and(negated) }
            }
            _ => self.intern(Head::Not, &[formula]),
        };
        self.negations.insert(formula, negation);
        negation
    }

    /// The value `then` if a formula holds, and else `otherwise`.
    pub fn choose(&mut self, condition: Term, then: Term, otherwise: Term) -> Term {
        match condition {
            _ if then == otherwise => then,
            Term::TRUE => then,
            Term::FALSE => otherwise,
            _ if self[condition].head == Head::Not => self.choose(self[condition].args[0], otherwise, then),
            _ => self.intern(Head::If, &[condition, then, otherwise]),
        }
    }

    /// A test of a chosen value, as the tests of its arms. `None` if the value is not chosen.
    fn test_arms(&mut self, value: Term, test: impl Fn(&mut Self, Term) -> Term) -> Option<Term> {
        let (Head::If, &[condition, then, otherwise]) = (&self[value].head, &self[value].args[..]) else { return None };
        self.spend(1);
        if self.is_spent() {
            return None;
        }
        let denial = self.not(condition);
        Some(match [test(self, then), test(self, otherwise)] {
            [then, otherwise] if then == otherwise => then,
            [Term::TRUE, otherwise] => self.or([condition, otherwise]),
            [then, Term::TRUE] => self.or([denial, then]),
            [then, otherwise] => {
                let arms = [self.and([condition, then]), self.and([denial, otherwise])];
                self.or(arms)
            }
        })
    }

    #[recursive]
    pub fn same(&mut self, a: Term, b: Term) -> Term {
        let (value, literal) = match (self.value(a), self.value(b)) {
            _ if a == b => return Term::TRUE,
            (Some(_), Some(_)) => return Term::FALSE,
            (None, None) => return self.intern(Head::Same, &[a.min(b), a.max(b)]),
            (None, Some(_)) => (a, b),
            (Some(_), None) => (b, a),
        };
        if let Some(by_arms) = self.test_arms(value, |terms, arm| terms.same(arm, literal)) {
            return by_arms;
        }
        if let Some((rest, literal)) = self.without_addend(value, literal) {
            return self.same(rest, literal);
        }
        match (&self[value].head, literal) {
            (Head::Variable(..) | Head::Field { nullable: false, .. }, Term::NULL) => Term::FALSE,
            (Head::Aggregate(reducer), Term::NULL) if reducer.is_never_null() => Term::FALSE,
            (head, Term::NULL) if self.is_strict(head) && !self.is_spent() => {
                let nulls: Args = self[value].args.clone().into_iter().map(|arg| self.same(arg, Term::NULL)).collect();
                self.or(nulls)
            }
            (Head::Representative { .. }, Term::NULL) => self.same(self[value].args[0], Term::NULL),
            (Head::Aggregate(Reducer::Least | Reducer::Greatest), Term::NULL) => self.lacks_rows(value),
            (_, Term::ZERO) if self.is_count(value) => self.lacks_rows(value),
            _ => self.intern(Head::Same, &[value, literal]),
        }
    }

    /// Whether each pair of values is the same.
    pub fn all_same(&mut self, left: &[Term], right: &[Term]) -> Term {
        let pairs: Args = left.iter().zip(right).map(|(&a, &b)| self.same(a, b)).collect();
        self.and(pairs)
    }

    /// Whether none of some values is NULL.
    pub fn known(&mut self, values: &[Term]) -> Term {
        let nulls: Args = values.iter().map(|&value| self.same(value, Term::NULL)).collect();
        let any_null = self.or(nulls);
        self.not(any_null)
    }

    #[recursive]
    pub fn less(&mut self, a: Term, b: Term, whole: bool) -> Term {
        let by_arms = match (self.value(a), self.value(b)) {
            _ if a == b || a == Term::NULL || b == Term::NULL => return Term::FALSE,
            // The order of texts is the session's.
            (Some(a), Some(b)) if a.as_str().is_none() => {
                return if a.compare(b, Collation::CaseSpecific).is_lt() { Term::TRUE } else { Term::FALSE };
            }
            (_, Some(_)) => self.test_arms(a, |terms, arm| terms.less(arm, b, whole)),
            (Some(_), _) => self.test_arms(b, |terms, arm| terms.less(a, arm, whole)),
            (None, None) => None,
        };
        match (a, b) {
            _ if let Some(by_arms) = by_arms => by_arms,
            _ if let Some((a, b)) = self.without_addend(a, b) => self.less(a, b, whole),
            _ if let Some((b, a)) = self.without_addend(b, a) => self.less(a, b, whole),
            (Term::ZERO, count) if self.is_count(count) => {
                let is_empty = self.lacks_rows(count);
                self.not(is_empty)
            }
            (count, Term::ONE) if self.is_count(count) => self.lacks_rows(count),
            (count, Term::ZERO) if self.is_count(count) => Term::FALSE,
            _ => self.intern(Head::Less { whole }, &[a, b]),
        }
    }

    /// A sum and a literal, both less the sum's whole constant, if it has one.
    fn without_addend(&mut self, sum: Term, literal: Term) -> Option<(Term, Term)> {
        let bound = self.value(literal)?.exact().filter(|_| self[sum].head == Head::Add)?;
        let mut addends = self[sum].args.clone();
        let at = addends.iter().position(|&addend| matches!(self.value(addend), Some(Value::Integer(_))))?;
        let bound = bound.checked_add(-self.value(addends.remove(at))?.exact()?)?;
        Some((self.apply(Head::Add, &addends), self.literal(Value::Decimal(bound))))
    }

    /// Whether a term is the number of some rows.
    pub fn is_count(&self, term: Term) -> bool {
        self[term].head == Head::Aggregate(Reducer::Total)
            && self[term].args.iter().all(|&block| self[block].args.last() == Some(&Term::ONE))
    }

    fn lacks_rows(&mut self, aggregate: Term) -> Term {
        let blocks = self[aggregate].args.clone().into_iter().map(|block| self.open(block)).collect_vec();
        let has_rows = self.any_row(&blocks);
        self.not(has_rows)
    }

    /// A sum or product, multiplied out and with its constants gathered.
    #[recursive]
    fn arithmetic(&mut self, head: Head, operands: &[Term]) -> Term {
        let (constant, mut rest) = gather_constants(&head, self.flattened(&head, operands.iter().copied()), |term| {
            self.value(term).and_then(Value::exact)
        });
        rest.extend(constant.map(|constant| self.literal(Value::Decimal(constant))));
        rest.sort_unstable();
        let sums = rest.iter().map(|&factor| self.operands(&Head::Add, factor)).collect_vec();
        let addends = sums.iter().fold(1, |count: usize, sum| count.saturating_mul(sum.len()));
        match rest[..] {
            [only] => only,
            _ if head == Head::Multiply && (2..=MOST_ADDENDS).contains(&addends) => {
                let products = sums.into_iter().multi_cartesian_product();
                let products: Args = products.map(|factors| self.arithmetic(Head::Multiply, &factors)).collect();
                self.arithmetic(Head::Add, &products)
            }
            _ => self.intern(head, &rest),
        }
    }
}

/// The sum or product of those operands that are constants, unless it changes nothing, and the other operands.
pub fn gather_constants<T: Copy>(
    head: &Head,
    operands: impl IntoIterator<Item = T>,
    constant: impl Fn(T) -> Option<Decimal>,
) -> (Option<Decimal>, Vec<T>) {
    let neutral = Decimal::from(i64::from(*head == Head::Multiply));
    let combine = if *head == Head::Add { Decimal::checked_add } else { Decimal::checked_mul };
    let mut gathered = neutral;
    let mut rest = Vec::new();
    for operand in operands {
        match constant(operand).and_then(|number| combine(gathered, number)) {
            Some(more) => gathered = more,
            None => rest.push(operand),
        }
    }
    ((rest.is_empty() || gathered.compare(neutral).is_ne()).then_some(gathered), rest)
}

//! Scalars as terms.

use itertools::Itertools;
use recursive::recursive;
use spoolcast_algebra::{Arithmetic, Comparison, DataType, Op, Purity, Scalar, ScalarId, Unit, Value};

use crate::verify::laws::Law;
use crate::verify::logic::term::{Args, Head, Term};
use crate::verify::logic::{Columns, Translator};

/// When a condition is TRUE, and when it is FALSE.
#[derive(Clone, Copy)]
struct Truth {
    holds: Term,
    fails: Term,
}

impl Translator<'_> {
    /// The formula that says when a condition is TRUE.
    pub(super) fn holds(&mut self, condition: ScalarId, columns: &Columns) -> Term {
        self.truth(condition, columns).holds
    }

    #[recursive]
    fn truth(&mut self, condition: ScalarId, columns: &Columns) -> Truth {
        let Scalar { op, args, .. } = &self.query.symbols[condition];
        match *op {
            _ if self.terms.is_spent() => self.two_valued(Term::TRUE),
            Op::And | Op::Or => {
                let each = args.iter().map(|&arg| self.truth(arg, columns)).collect_vec();
                if *op == Op::And { self.all(&each) } else { self.any(&each) }
            }
            Op::Not => {
                let Truth { holds, fails } = self.truth(args[0], columns);
                Truth { holds: fails, fails: holds }
            }
            Op::NotFalse => {
                let fails = self.truth(args[0], columns).fails;
                Truth { holds: self.terms.not(fails), fails }
            }
            Op::IsNull => {
                let value = self.value(args[0], columns);
                let is_null = self.terms.same(value, Term::NULL);
                self.two_valued(is_null)
            }
            Op::Compare(comparison) => self.comparison(args[0], comparison, args[1], columns),
            Op::In => {
                let equal = |&item: &ScalarId| self.comparison(args[0], Comparison::Eq, item, columns);
                let each = args[1..].iter().map(equal).collect_vec();
                self.any(&each)
            }
            Op::Same if let Some([a, b]) = self.comparable(args[0], args[1], columns) => {
                let same = self.terms.same(a, b);
                self.two_valued(same)
            }
            Op::Column(_) | Op::Literal(_) | Op::Case | Op::Coalesce => {
                let value = self.value(condition, columns);
                self.truth_of(value)
            }
            _ => {
                let call = self.call(op.clone(), args, DataType::Boolean, columns);
                self.truth_of(call)
            }
        }
    }

    fn two_valued(&mut self, holds: Term) -> Truth {
        Truth { holds, fails: self.terms.not(holds) }
    }

    /// A test that is UNKNOWN if one of some values is NULL, and otherwise as `holds` says.
    fn unless_null(&mut self, values: &[Term], holds: Term) -> Truth {
        let known = self.terms.known(values);
        let fails = self.terms.not(holds);
        Truth { holds: self.terms.and([known, holds]), fails: self.terms.and([known, fails]) }
    }

    fn truth_of(&mut self, value: Term) -> Truth {
        let holds = self.terms.same(value, Term::TRUE);
        self.unless_null(&[value], holds)
    }

    fn all(&mut self, each: &[Truth]) -> Truth {
        let holds = self.terms.and(each.iter().map(|truth| truth.holds));
        Truth { holds, fails: self.terms.or(each.iter().map(|truth| truth.fails)) }
    }

    fn any(&mut self, each: &[Truth]) -> Truth {
        let holds = self.terms.or(each.iter().map(|truth| truth.holds));
        Truth { holds, fails: self.terms.and(each.iter().map(|truth| truth.fails)) }
    }

    fn comparison(&mut self, left: ScalarId, comparison: Comparison, right: ScalarId, columns: &Columns) -> Truth {
        let Some([a, b]) = self.comparable(left, right, columns) else {
            // Only three of the six are called, so that each stays the denial of another.
            let is_denial = matches!(comparison, Comparison::Ne | Comparison::Le | Comparison::Ge);
            let called = if is_denial { comparison.negated() } else { comparison };
            let call = self.call(Op::Compare(called), &[left, right], DataType::Boolean, columns);
            let Truth { holds, fails } = self.truth_of(call);
            return if is_denial { Truth { holds: fails, fails: holds } } else { Truth { holds, fails } };
        };
        let whole = [left, right].iter().all(|&side| is_whole(self.query.symbols[side].ty));
        let test = match comparison {
            Comparison::Eq | Comparison::Ne => self.terms.same(a, b),
            Comparison::Lt | Comparison::Ge => self.terms.less(a, b, whole),
            Comparison::Gt | Comparison::Le => self.terms.less(b, a, whole),
        };
        let is_direct = matches!(comparison, Comparison::Eq | Comparison::Lt | Comparison::Gt);
        let holds = if is_direct { test } else { self.terms.not(test) };
        self.unless_null(&[a, b], holds)
    }

    /// Two values in forms that are the same exactly when they compare equal, if their types have such forms.
    fn comparable(&mut self, left: ScalarId, right: ScalarId, columns: &Columns) -> Option<[Term; 2]> {
        let types = [left, right].map(|side| self.query.symbols[side].ty);
        let common = types[0].common(types[1]).filter(|_| !types.contains(&DataType::Unknown))?;
        if common.has_loose_equality() && !matches!(common, DataType::Text(_) | DataType::Bytes { .. }) {
            return None;
        }
        Some([(left, types[1]), (right, types[0])].map(|(side, other)| {
            let value = if common == DataType::Float {
                self.value_as(side, common, columns)
            } else {
                self.value(side, columns)
            };
            self.terms.collated(value, self.query.symbols[side].ty, other)
        }))
    }

    #[recursive]
    pub(super) fn value(&mut self, scalar: ScalarId, columns: &Columns) -> Term {
        let symbols = &self.query.symbols;
        let Scalar { op, args, ty, .. } = &symbols[scalar];
        match op {
            _ if self.terms.is_spent() => Term::NULL,
            &Op::Column(column) => self.column(column, columns),
            Op::Literal(value) => self.terms.literal(value.clone()),
            Op::Parameter(name) => self.terms.apply(Head::Parameter(name.clone()), &[]),
            Op::Case => {
                let arms = symbols[scalar].case_arms().collect_vec();
                arms.into_iter().rev().fold(Term::NULL, |otherwise, (condition, result)| {
                    let condition = self.holds(condition.unwrap_or(ScalarId::TRUE), columns);
                    let then = self.value_as(result, *ty, columns);
                    self.terms.choose(condition, then, otherwise)
                })
            }
            Op::Coalesce => {
                let values = args.iter().map(|&arg| self.value_as(arg, *ty, columns)).collect_vec();
                let first_known = values.into_iter().rev().reduce(|otherwise, value| {
                    let known = self.terms.known(&[value]);
                    self.terms.choose(known, value, otherwise)
                });
                first_known.unwrap_or(Term::NULL)
            }
            Op::NullIf => {
                let is_equal = self.comparison(args[0], Comparison::Eq, args[1], columns).holds;
                let value = self.value(args[0], columns);
                self.terms.choose(is_equal, Term::NULL, value)
            }
            Op::Cast { format: None, .. } | Op::Translate { .. } if keeps_values(symbols[args[0]].ty, *ty) => {
                self.value_as(args[0], *ty, columns)
            }
            Op::Arithmetic(Arithmetic::Add | Arithmetic::Subtract | Arithmetic::Multiply) | Op::Negate
                if self.is_exact(scalar) =>
            {
                self.exact_arithmetic(op, args, columns)
            }
            &Op::Arithmetic(operator) if let Some(later) = self.days_later(operator, args, columns) => later,
            _ if *ty == DataType::Boolean => {
                let Truth { holds, fails } = self.truth(scalar, columns);
                let otherwise = self.terms.choose(fails, Term::FALSE, Term::NULL);
                self.terms.choose(holds, Term::TRUE, otherwise)
            }
            _ => self.call(op.clone(), args, *ty, columns),
        }
    }

    /// Whether arithmetic is on exact numbers, and rounds nothing.
    fn is_exact(&self, scalar: ScalarId) -> bool {
        let Scalar { args, ty, .. } = &self.query.symbols[scalar];
        let scales: Option<Vec<_>> = args.iter().map(|&arg| self.query.symbols[arg].ty.digits()).collect();
        let most_scale = scales.map(|scales| scales.iter().map(|&(_, scale)| scale).sum::<u8>());
        ty.digits().is_some() && most_scale.is_some_and(|scale| scale <= spoolcast_algebra::Decimal::MAX_DIGITS)
    }

    fn exact_arithmetic(&mut self, op: &Op, args: &[ScalarId], columns: &Columns) -> Term {
        self.laws.insert(Law::Computing);
        let mut operands: Args = args.iter().map(|&arg| self.value(arg, columns)).collect();
        if let (Op::Arithmetic(Arithmetic::Subtract) | Op::Negate, Some(last)) = (op, operands.last_mut()) {
            let minus_one = self.terms.literal(Value::Integer(-1));
            *last = self.terms.apply(Head::Multiply, &[minus_one, *last]);
        }
        let head = if *op == Op::Arithmetic(Arithmetic::Multiply) { Head::Multiply } else { Head::Add };
        self.terms.apply(head, &operands)
    }

    /// A date plus or less some days, whether they are given as a number or as a literal interval.
    fn days_later(&mut self, operator: Arithmetic, args: &[ScalarId], columns: &Columns) -> Option<Term> {
        let symbols = &self.query.symbols;
        let sign = match (operator, symbols[args[0]].ty) {
            (Arithmetic::Add, DataType::Date) => 1,
            (Arithmetic::Subtract, DataType::Date) => -1,
            _ => return None,
        };
        let days = match (symbols.value(args[1]), Unit::Day.interval(1)?) {
            (Some(Value::Microseconds(span)), Value::Microseconds(day)) => {
                self.terms.literal(Value::Integer(span / day))
            }
            _ if symbols[args[1]].ty.is_integer() => self.value(args[1], columns),
            _ => return None,
        };
        self.laws.insert(Law::Computing);
        let sign = self.terms.literal(Value::Integer(sign));
        let parts = [self.value(args[0], columns), self.terms.apply(Head::Multiply, &[sign, days])];
        Some(self.terms.apply(Head::DaysLater, &parts))
    }

    /// A scalar's value, converted to a type.
    fn value_as(&mut self, scalar: ScalarId, to: DataType, columns: &Columns) -> Term {
        let from = self.query.symbols[scalar].ty;
        if !keeps_values(from, to) {
            return self.call(Op::Cast { format: None, implicit: false }, &[scalar], to, columns);
        }
        let value = self.value(scalar, columns);
        match (from.text(), to.text()) {
            (Some(from), Some(padded)) if !padded.varying && (from.varying || from.length < padded.length) => {
                match self.terms.value(value).and_then(|text| text.cast(to).ok()) {
                    Some(text) => self.terms.literal(text),
                    None => self.terms.apply(Head::Padded(padded.length), &[value]),
                }
            }
            _ => value,
        }
    }

    /// An operator that is not reasoned about: it is known only to give the same value for the same arguments.
    fn call(&mut self, op: Op, args: &[ScalarId], ty: DataType, columns: &Columns) -> Term {
        match op {
            Op::Opaque { purity: Purity::Volatile, .. } => self.inexact = Some("a random number"),
            Op::Opaque { purity: Purity::Unknown, .. } => _ = self.laws.insert(Law::Calling),
            Op::Like if args.len() > 2 => _ = self.laws.insert(Law::Computing),
            Op::Arithmetic(_) | Op::Negate | Op::Cast { .. } | Op::Translate { .. } | Op::Function(_) => {
                self.laws.insert(Law::Computing);
            }
            _ => {}
        }
        // The width of an integer shows only in the text that it becomes.
        let is_width_hidden = ty.is_numeric() && !matches!(op, Op::Opaque { .. });
        let types = args.iter().map(|&arg| match self.query.symbols[arg].ty {
            ty if ty.is_integer() && is_width_hidden => DataType::BigInt,
            ty => ty,
        });
        let op = match op {
            Op::Cast { format, .. } if ty.text().is_none() => Op::Cast { format, implicit: false },
            op => op,
        };
        let template = self.terms.template(op, types.collect_vec(), ty);
        let values: Args = args.iter().map(|&arg| self.value(arg, columns)).collect();
        self.terms.apply(Head::Call(template), &values)
    }
}

/// Whether a conversion changes no value, but perhaps by the blanks of a CHAR.
fn keeps_values(from: DataType, to: DataType) -> bool {
    match (from.text(), to.text()) {
        (Some(from), Some(to)) => from.length <= to.length && from.charset <= to.charset,
        _ => from.fits(to),
    }
}

/// Whether a type's values are whole numbers or days.
pub(super) fn is_whole(ty: DataType) -> bool {
    ty == DataType::Date || ty.digits().is_some_and(|(_, scale)| scale == 0)
}

//! Running a case on unknown values: its pattern makes them up, and the rest goes as it does for a real match.

use std::iter;

use itertools::Itertools;
use spoolcast_algebra::{DataType, Id, Symbols, Tree, Value};
use spoolcast_catalog::Catalog;

use crate::context::Context;
use crate::language::atom::Atom;
use crate::language::operator::{Operator, Sort};
use crate::pattern::Case;
use crate::pattern::term::{Guard, Purpose, Slot, Step, Term, Test};
use crate::smt::arithmetic::converted;
use crate::smt::formula::{integer, not};
use crate::smt::path::{Choices, Path, Result, Stop};
use crate::smt::query::Query;
use crate::smt::symbolic::{COMPARISONS, Scalar, Symbolic, position_of};
use crate::smt::types::{TYPES, is_in_range};
use crate::smt::{guards, helpers, operators};

/// The most items that the lists of a pattern have together, in a proof.
pub const MOST_ITEMS: usize = 3;

/// Paths are a power of the variables. This is enough for four of any types, with a few guards.
const MOST_PATHS: usize = 200_000;

/// Each query of a case, or the reason why a path has none. The guard with the text `dropped_guard` is taken as met.
pub fn queries(case: &Case, dropped_guard: Option<&str>) -> impl Iterator<Item = std::result::Result<Query, String>> {
    let catalog = Catalog::default();
    let mut choices = Choices::default();
    let mut paths = 0..;
    let outcomes = iter::from_fn(move || match paths.next()? {
        1.. if !choices.advance() => None,
        MOST_PATHS => Some(Err(Stop::Untranslated(format!("more than {MOST_PATHS} choices of types and guards")))),
        _ => {
            let no_sizes = |_: &Symbols, _: &Tree, _: Id| 0.0;
            let mut cx = Context::new(Symbols::default(), Tree::default(), &catalog, &no_sizes);
            Some(Run::new(case, dropped_guard, Path::new(&mut cx, &mut choices)).query())
        }
    });
    outcomes.take(MOST_PATHS + 1).filter_map(|outcome| match outcome {
        Ok(query) => Some(Ok(query)),
        Err(Stop::Untranslated(what)) => Some(Err(what)),
        Err(Stop::GivenUp) => None,
    })
}

struct Run<'r, 'a> {
    case: &'r Case,
    dropped_guard: Option<&'r str>,
    path: Path<'r, 'a>,
    /// By slot. That of a list holds the item at hand.
    values: Vec<Option<Symbolic>>,
    /// By slot.
    lists: Vec<Vec<Symbolic>>,
    /// All that the pattern has made up.
    unknowns: Vec<(&'static str, Symbolic)>,
}

impl<'r, 'a> Run<'r, 'a> {
    fn new(case: &'r Case, dropped_guard: Option<&'r str>, path: Path<'r, 'a>) -> Self {
        let slots = case.variables.len();
        Self {
            case,
            dropped_guard,
            path,
            values: vec![None; slots],
            lists: vec![Vec::new(); slots],
            unknowns: Vec::new(),
        }
    }

    fn query(mut self) -> Result<Query> {
        if !self.case.sort.is_scalar() {
            return Err(Stop::Untranslated("a pattern of relations".into()));
        }
        if self.case.selection.is_some() {
            return Err(Stop::Untranslated("two lists in one `and` or `or`".into()));
        }
        let before = self.matched(&self.case.pattern)?.scalar().clone();
        self.path.require(&not(&before.fails))?;
        for step in &self.case.steps {
            match step {
                Step::Let(slot, term) => self.values[*slot] = Some(self.build(term)?),
                Step::Require(Purpose::Worth, _) => {}
                Step::Require(_, guard) if self.passes(guard)? => {}
                Step::Require(..) => return Err(Stop::GivenUp),
            }
        }
        let replacement = self.build(&self.case.replacement)?;
        before.ty.common(replacement.ty()).ok_or(Stop::GivenUp)?;
        let after = converted(&mut self.path, replacement.scalar(), before.ty);
        match self.path.gap {
            Some(what) => Err(Stop::Untranslated(what)),
            None => {
                Ok(Query { premises: self.path.text, variables: self.unknowns, years: self.path.years, before, after })
            }
        }
    }

    /// Anything that a pattern matches.
    fn matched(&mut self, pattern: &Term) -> Result<Symbolic> {
        match pattern {
            &Term::Variable(slot) => {
                let value = self.values[slot].take().unwrap_or_else(|| self.unknown(slot));
                Ok(self.values[slot].insert(value).clone())
            }
            Term::Named(slot, inner) => {
                let value = self.matched(inner)?;
                Ok(self.values[*slot].insert(value).clone())
            }
            // A literal is matched by its value, in any type that has it.
            Term::Atom(atom @ Atom::Literal(value)) => {
                let others = TYPES.iter().copied().filter(|&ty| value.cast(ty).as_ref() == Ok(value));
                let types = iter::once(value.literal_type(false)).chain(others).unique().collect_vec();
                let literal = self.atom(atom)?.scalar().clone();
                Ok(Symbolic::Scalar(Scalar { ty: self.path.choose(&types), ..literal }))
            }
            Term::Apply(operator, terms) => {
                let mut args = Vec::new();
                for term in terms {
                    match term.list() {
                        Some(slot) => args.extend(self.unknown_list(slot)),
                        None => args.push(self.matched(term)?),
                    }
                }
                // No statement has these with fewer.
                let is_open = matches!(
                    operator,
                    Operator::And | Operator::Or | Operator::In | Operator::Case | Operator::Coalesce
                );
                if is_open && args.len() < 2 {
                    return Err(Stop::GivenUp);
                }
                operators::apply(&mut self.path, *operator, &args).map(Symbolic::Scalar)
            }
            _ => self.build(pattern),
        }
    }

    fn unknown(&mut self, slot: Slot) -> Symbolic {
        let (name, sort) = self.case.variables[slot];
        let unknown = match sort {
            Sort::Comparison => {
                let symbol = self.path.new_name(name);
                let position = self.path.declare(symbol, "Int");
                self.path.assert(&format!("(<= 0 {position} {})", COMPARISONS.len() - 1));
                Symbolic::Comparison(position)
            }
            Sort::Type => Symbolic::Type(self.path.choose(TYPES)),
            _ => {
                let ty = self.choose_type(sort);
                self.unknown_scalar(name, ty)
            }
        };
        self.unknowns.push((name, unknown.clone()));
        unknown
    }

    /// The items have one type, but for those of a CASE, where conditions and results take turns.
    fn unknown_list(&mut self, slot: Slot) -> Vec<Symbolic> {
        let (name, sort) = self.case.variables[slot];
        let room = MOST_ITEMS - self.lists.iter().map(Vec::len).sum::<usize>();
        for _ in 0..self.path.choose(&(0..=room).collect_vec()) {
            let ty = match self.lists[slot].first() {
                Some(first) if sort != Sort::Scalar => first.ty(),
                _ => self.choose_type(sort),
            };
            let item = self.unknown_scalar(name, ty);
            self.unknowns.push((name, item.clone()));
            self.lists[slot].push(item);
        }
        self.lists[slot].clone()
    }

    fn choose_type(&mut self, sort: Sort) -> DataType {
        let is_condition = sort == Sort::Condition || (sort == Sort::Scalar && self.path.choose(&[true, false]));
        if is_condition { DataType::Boolean } else { self.path.choose(TYPES) }
    }

    fn unknown_scalar(&mut self, name: &str, ty: DataType) -> Symbolic {
        let scalar = self.path.unknown(name, ty);
        self.path.assert(&is_in_range(&scalar.value, ty));
        Symbolic::Scalar(Scalar { folds: self.path.is_literal(&scalar), ..scalar })
    }

    fn atom(&mut self, atom: &Atom) -> Result<Symbolic> {
        let literal = match atom {
            &Atom::Comparison(comparison) => return Ok(Symbolic::Comparison(position_of(comparison))),
            &Atom::Type(ty) if TYPES.contains(&ty) => return Ok(Symbolic::Type(ty)),
            Atom::Truth(Some(truth)) => Scalar::literal(DataType::Boolean, truth.to_string()),
            Atom::Truth(None) => Scalar::null(DataType::Boolean),
            Atom::Literal(Value::Null) => Scalar::null(DataType::Unknown),
            Atom::Literal(value) if let Some(number) = value.exact() => {
                Scalar::literal(value.literal_type(false), integer(number.units))
            }
            _ => return Err(Stop::Untranslated(format!("`{atom}`"))),
        };
        Ok(Symbolic::Scalar(self.path.define("literal", literal)))
    }

    fn build(&mut self, term: &Term) -> Result<Symbolic> {
        match term {
            &Term::Variable(slot) => self.values[slot].clone().ok_or(Stop::GivenUp),
            Term::Atom(atom) => self.atom(atom),
            Term::Apply(operator, terms) => {
                let args = self.build_all(terms)?;
                operators::apply(&mut self.path, *operator, &args).map(Symbolic::Scalar)
            }
            Term::Helper(word, terms) => {
                let args = self.build_all(terms)?;
                helpers::build(&mut self.path, word, &args)
            }
            Term::Choose(guard, terms) => {
                let chosen = if self.passes(guard)? { &terms[0] } else { &terms[1] };
                self.build(chosen)
            }
            Term::List(_) | Term::Each(..) => unreachable!("a list is only among the arguments of an operator"),
            Term::Terms(_) | Term::Named(..) => unreachable!("only a pattern has these"),
        }
    }

    fn build_all(&mut self, terms: &[Term]) -> Result<Vec<Symbolic>> {
        let mut args = Vec::new();
        for term in terms {
            match term {
                &Term::List(list) => args.extend_from_slice(&self.lists[list]),
                Term::Each(list, term) => {
                    for item in self.lists[*list].clone() {
                        self.values[*list] = Some(item);
                        args.push(self.build(term)?);
                    }
                }
                _ => args.push(self.build(term)?),
            }
        }
        Ok(args)
    }

    /// Whether a guard holds, for every item if it names a list.
    fn passes(&mut self, guard: &Guard) -> Result<bool> {
        match guard.each {
            _ if self.dropped_guard == Some(guard.text) => Ok(true),
            None => self.test(&guard.test),
            Some(list) => Ok(!self.for_any(list, |this| Ok(!this.test(&guard.test)?))?),
        }
    }

    fn for_any(&mut self, list: Slot, mut holds: impl FnMut(&mut Self) -> Result<bool>) -> Result<bool> {
        for item in self.lists[list].clone() {
            self.values[list] = Some(item);
            if holds(self)? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn test(&mut self, test: &Test) -> Result<bool> {
        match test {
            Test::Word(word, terms) => {
                let args = self.build_all(terms)?;
                let holds = guards::holds(&mut self.path, word, &args)?;
                Ok(self.path.decide(&holds))
            }
            Test::Not(test) => Ok(!self.test(test)?),
            Test::And(tests) => tests.iter().try_fold(true, |all, test| Ok(all && self.test(test)?)),
            Test::Or(tests) => tests.iter().try_fold(false, |any, test| Ok(any || self.test(test)?)),
            Test::Any(list, test) => self.for_any(*list, |this| this.test(test)),
        }
    }
}

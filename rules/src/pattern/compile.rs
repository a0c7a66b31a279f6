//! From the text of a pattern, its guards and its replacement to a [`Case`]. An error is the cause, in words.

use egg::Symbol;
use itertools::Itertools;
use spoolcast_algebra::Value;
use spoolcast_catalog::nearest;

use crate::language::atom::{Atom, KEYWORDS};
use crate::language::operator::{Arguments, OPERATORS, Operator, Signature, Sort};
use crate::pattern::Case;
use crate::pattern::safety::precautions;
use crate::pattern::shape::Shape;
use crate::pattern::syntax::Expression;
use crate::pattern::term::{Guard, LIST_MARK, Purpose, Slot, Step, Term, Test};
use crate::pattern::vocabulary::{GUARDS, HELPERS};

type Result<T> = std::result::Result<T, String>;

/// A case of which the pattern has been read, and perhaps some steps.
pub(crate) struct UnfinishedCase {
    compiler: Compiler,
    text: String,
    pattern: Term,
    sort: Sort,
    steps: Vec<Step>,
}

impl UnfinishedCase {
    pub fn matching(text: &str) -> Result<Self> {
        let mut compiler = Compiler { is_in_pattern: true, ..Compiler::default() };
        let (pattern, sort) = compiler.term(&Expression::one(text)?, Sort::Any)?;
        if !matches!(pattern, Term::Apply(..) | Term::Named(..)) || Shape::of(&pattern, &[]).is_empty() {
            return Err("a pattern starts with an operator, as in `(filter ?condition ?rows)`".into());
        }
        compiler.is_in_pattern = false;
        Ok(Self { compiler, text: text.into(), pattern, sort, steps: Vec::new() })
    }

    /// Adds each of the guards in `text`.
    pub fn require(&mut self, purpose: Purpose, text: &str) -> Result<()> {
        for expression in Expression::all(text)? {
            self.steps.push(Step::Require(purpose, self.compiler.guard(&expression)?));
        }
        Ok(())
    }

    /// Adds a `let`, given a new variable and then a term.
    pub fn define(&mut self, text: &str) -> Result<()> {
        let [Expression::Variable(name), value] = &Expression::all(text)?[..] else {
            return Err("`let` takes a variable and a term".into());
        };
        if name.ends_with(LIST_MARK) || self.compiler.slot(name).is_some() {
            return Err(format!("`let` needs a new variable that is no list, and `{name}` is not one"));
        }
        let (term, sort) = self.compiler.whole_term(value, Sort::Any)?;
        self.steps.push(Step::Let(self.compiler.declare(name, sort), term));
        Ok(())
    }

    pub fn replaced_by(mut self, text: &str) -> Result<Case> {
        let expected = if self.sort.is_value() { Sort::Value } else { self.sort };
        let (replacement, _) = self.compiler.whole_term(&Expression::one(text)?, expected)?;
        Ok(Case {
            text: self.text,
            variables: self.compiler.variables,
            selection: self.compiler.selection,
            precautions: precautions(&self.pattern, &self.steps, &replacement),
            shapes: Shape::of(&self.pattern, &self.steps),
            pattern: self.pattern,
            sort: self.sort,
            steps: self.steps,
            replacement,
        })
    }
}

#[derive(Default)]
struct Compiler {
    /// By slot.
    variables: Vec<(&'static str, Sort)>,
    selection: Option<[Slot; 2]>,
    /// Whether a new variable is bound here, instead of being a mistake.
    is_in_pattern: bool,
    /// A list that has been met where one term belongs, so that something around it must be repeated for each item.
    repeating: Option<Slot>,
}

impl Compiler {
    fn slot(&self, name: &str) -> Option<Slot> {
        self.variables.iter().position(|(declared, _)| *declared == name)
    }

    fn declare(&mut self, name: &'static str, sort: Sort) -> Slot {
        self.variables.push((name, sort));
        self.variables.len() - 1
    }

    /// A term that nothing encloses.
    fn whole_term(&mut self, expression: &Expression, expected: Sort) -> Result<(Term, Sort)> {
        let compiled = self.term(expression, expected)?;
        match self.repeating.take() {
            Some(list) => Err(misplaced_list(self.variables[list].0)),
            None => Ok(compiled),
        }
    }

    fn term(&mut self, expression: &Expression, expected: Sort) -> Result<(Term, Sort)> {
        let (term, sort) = match expression {
            &Expression::Variable(name) => self.variable(name, expected)?,
            Expression::Call(name, arguments) => self.call(name, arguments, expected)?,
        };
        // In a pattern a type is matched by a type alone.
        let is_value_for_type = self.is_in_pattern && expected == Sort::Type && sort != Sort::Type;
        if !expected.admits(sort) || is_value_for_type {
            return Err(format!("`{expression}` is a {sort}, but a {expected} belongs there"));
        }
        Ok((term, sort))
    }

    fn variable(&mut self, name: &'static str, expected: Sort) -> Result<(Term, Sort)> {
        if name.ends_with(LIST_MARK) && self.is_in_pattern {
            return Err(misplaced_list(name));
        }
        let slot = self.bound_slot(name, expected)?;
        if name.ends_with(LIST_MARK) && self.repeating.replace(slot).is_some_and(|other| other != slot) {
            return Err(format!("`{name}` meets another list, and a term can be repeated for only one"));
        }
        Ok((Term::Variable(slot), self.variables[slot].1))
    }

    fn bound_slot(&mut self, name: &'static str, expected: Sort) -> Result<Slot> {
        match self.slot(name) {
            Some(slot) => Ok(slot),
            None if self.is_in_pattern => Ok(self.declare(name, expected)),
            None => {
                let names = self.variables.iter().map(|&(name, _)| name).collect_vec();
                Err(format!("the pattern has no `{name}`, only {}", names.iter().format(" ")))
            }
        }
    }

    fn call(&mut self, name: &str, arguments: &[Expression], expected: Sort) -> Result<(Term, Sort)> {
        if let Some(signature) = Signature::named(name) {
            return self.operator(signature, arguments);
        }
        match (name.parse::<Atom>(), name, arguments) {
            (Ok(atom), _, []) => {
                let sort = atom.sort();
                Ok((Term::Atom(atom), sort))
            }
            (Ok(comparison @ Atom::Comparison(_)), ..) => {
                let mut terms = self.arguments(name, Arguments::exactly(&[Sort::Value, Sort::Value]), arguments)?;
                terms.insert(0, Term::Atom(comparison));
                Ok((Term::Apply(Operator::Compare, terms), Sort::Condition))
            }
            (Ok(_), ..) => Err(format!("`{name}` takes no arguments")),
            (_, "named", &[Expression::Variable(variable), ref inner]) if self.is_in_pattern => {
                let (inner, sort) = self.term(inner, expected)?;
                if variable.ends_with(LIST_MARK) || self.slot(variable).is_some() {
                    return Err(format!("`named` needs a new variable that is no list, and `{variable}` is not one"));
                }
                Ok((Term::Named(self.declare(variable, sort), Box::new(inner)), sort))
            }
            _ if name.starts_with('?') => Err(format!(
                "`{name}` cannot stand for an operator; for any comparison, write `(compare {name} ?a ?b)`"
            )),
            (_, "named", _) => Err("only a pattern has `named`, as `(named ?variable pattern)`".into()),
            (_, "choose", [guard, first, second]) if !self.is_in_pattern => {
                let guard = self.guard(guard)?;
                let (first, sort) = self.term(first, expected)?;
                let (second, _) = self.term(second, if sort.is_value() { Sort::Value } else { sort })?;
                Ok((Term::Choose(Box::new(guard), vec![first, second]), sort))
            }
            (_, "choose", _) => Err("only a replacement has `choose`, as `(choose guard term term)`".into()),
            _ => self.helper(name, arguments),
        }
    }

    fn helper(&mut self, name: &str, arguments: &[Expression]) -> Result<(Term, Sort)> {
        match HELPERS.iter().find(|word| word.name == name) {
            Some(_) if self.is_in_pattern => Err(format!("`{name}` computes something, so it cannot be matched")),
            Some(word) => Ok((Term::Helper(word, self.arguments(name, word.arguments, arguments)?), word.result)),
            None if GUARDS.iter().any(|word| word.name == name) => {
                Err(format!("`{name}` is a guard, which belongs after `if`, `where` or `worth`"))
            }
            None if name == "!=" => Err("`!=` is written `<>`".into()),
            None => {
                let operators = OPERATORS.iter().map(|signature| signature.name);
                let keywords = KEYWORDS.iter().map(|&(keyword, _)| keyword);
                let known = operators.chain(keywords).chain(HELPERS.iter().map(|word| word.name));
                if arguments.is_empty() {
                    return Err(unknown("constant", name, known, "a variable starts with `?`"));
                }
                Err(unknown("operator", name, known, SEE_VOCABULARY))
            }
        }
    }

    /// The arguments of a word, which takes no lists.
    fn arguments(&mut self, name: &str, sorts: Arguments, arguments: &[Expression]) -> Result<Vec<Term>> {
        if !sorts.allow(arguments.len()) {
            return Err(wrong_count(name, sorts, arguments.len()));
        }
        let sorts = (0..).map_while(|position| sorts.sort(position));
        arguments.iter().zip(sorts).map(|(argument, sort)| Ok(self.term(argument, sort)?.0)).collect()
    }

    fn operator(&mut self, signature: &Signature, arguments: &[Expression]) -> Result<(Term, Sort)> {
        let &Signature { name, operator, arguments: sorts, result } = signature;
        if !sorts.allow(arguments.len()) {
            return Err(wrong_count(name, sorts, arguments.len()));
        }
        let (first, more) = arguments.split_at(sorts.first.len());
        let mut terms = self.arguments(name, Arguments::exactly(sorts.first), first)?;
        for argument in more {
            terms.push(self.repeatable_argument(argument, sorts.more.unwrap_or(Sort::Any))?);
        }
        let has_lists = terms.iter().any(|term| matches!(term, Term::List(_) | Term::Each(..)));
        match operator {
            Operator::Case if !has_lists && terms.len() % 2 == 0 => terms.push(Term::Atom(Atom::Literal(Value::Null))),
            Operator::And | Operator::Or if self.is_in_pattern => self.put_lists_last(name, &mut terms)?,
            Operator::Filter | Operator::Join if self.is_in_pattern => terms.iter_mut().for_each(take_as_terms),
            _ => {}
        }
        Ok((Term::Apply(operator, terms), result))
    }

    /// One of any number of arguments, which may be a list or be repeated for the items of one.
    fn repeatable_argument(&mut self, argument: &Expression, sort: Sort) -> Result<Term> {
        if let &Expression::Variable(name) = argument
            && name.ends_with(LIST_MARK)
            && sort.is_scalar()
        {
            if self.is_in_pattern && self.slot(name).is_some() {
                return Err(format!("the pattern has the list `{name}` twice"));
            }
            let slot = self.bound_slot(name, sort)?;
            let own = self.variables[slot].1;
            if !sort.admits(own) {
                return Err(format!("each of `{name}` is a {own}, but a {sort} belongs there"));
            }
            return Ok(Term::List(slot));
        }
        let outside = self.repeating.take();
        let (term, _) = self.term(argument, sort)?;
        Ok(match std::mem::replace(&mut self.repeating, outside) {
            Some(list) => Term::Each(list, Box::new(term)),
            None => term,
        })
    }

    fn put_lists_last(&mut self, name: &str, terms: &mut [Term]) -> Result<()> {
        terms.sort_by_key(|term| term.list().is_some());
        match *terms.iter().filter_map(Term::list).collect_vec() {
            [] | [_] => {}
            [selected, others] if self.selection.is_none() => self.selection = Some([selected, others]),
            _ => {
                return Err(format!(
                    "one `and` or `or` of a pattern may have two lists, so this `{name}` has too many"
                ));
            }
        }
        Ok(())
    }

    fn guard(&mut self, expression: &Expression) -> Result<Guard> {
        let (each, test) = self.test_of_items(expression)?;
        Ok(Guard { text: Symbol::from(expression.to_string()).as_str(), each, test })
    }

    /// A test, and the list that it names, if any.
    fn test_of_items(&mut self, expression: &Expression) -> Result<(Option<Slot>, Test)> {
        let outside = self.repeating.take();
        let test = self.test(expression)?;
        Ok((std::mem::replace(&mut self.repeating, outside), test))
    }

    fn test(&mut self, expression: &Expression) -> Result<Test> {
        let Expression::Call(name, arguments) = expression else {
            return Err(format!("`{expression}` is no guard; one is written as in `(not-null ?x)`"));
        };
        match (*name, &arguments[..]) {
            ("not", [test]) => Ok(Test::Not(Box::new(self.test(test)?))),
            ("and", tests) => Ok(Test::And(tests.iter().map(|test| self.test(test)).try_collect()?)),
            ("or", tests) => Ok(Test::Or(tests.iter().map(|test| self.test(test)).try_collect()?)),
            ("any", [test]) => match self.test_of_items(test)? {
                (Some(list), test) => Ok(Test::Any(list, Box::new(test))),
                (None, _) => Err(format!("`any` needs a guard on a list, and `{test}` names none")),
            },
            ("not" | "any", _) => Err(format!("`{name}` takes one guard")),
            _ => match GUARDS.iter().find(|word| word.name == *name) {
                Some(word) => Ok(Test::Word(word, self.arguments(name, word.arguments, arguments)?)),
                None if name.parse::<Atom>().is_ok() || Signature::named(name).is_some() => {
                    Err(format!("`{name}` is no guard; to test literals, write `(holds {expression})`"))
                }
                None => Err(unknown("guard", name, GUARDS.iter().map(|word| word.name), SEE_VOCABULARY)),
            },
        }
    }
}

/// Lets the `and` that is a whole condition match any number of terms.
fn take_as_terms(term: &mut Term) {
    match term {
        Term::Named(_, inner) => take_as_terms(inner),
        Term::Apply(Operator::And, terms) => *term = Term::Terms(std::mem::take(terms)),
        _ => {}
    }
}

fn misplaced_list(name: &str) -> String {
    format!("the list `{name}` belongs among the arguments of `and`, `or`, `in`, `case`, `coalesce` or `concat`")
}

fn wrong_count(name: &str, sorts: Arguments, count: usize) -> String {
    let arguments = if count == 1 { "argument" } else { "arguments" };
    format!("`{name}` has {count} {arguments} here, but is written `{}`", sorts.usage(name))
}

const SEE_VOCABULARY: &str = "`spoolcast rules vocabulary` lists them";
/// Every shorter word is near some other.
const SHORTEST_SLIP: usize = 4;

/// That there is no such word, with the one of `known` that it may be a slip for, or else with some advice.
pub(crate) fn unknown<'k>(kind: &str, name: &str, known: impl IntoIterator<Item = &'k str>, advice: &str) -> String {
    match nearest(name, known).filter(|_| name.len() >= SHORTEST_SLIP) {
        Some(near) => format!("there is no {kind} `{name}`; did you mean `{near}`?"),
        None => format!("there is no {kind} `{name}`; {advice}"),
    }
}

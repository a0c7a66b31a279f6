//! The values of terms in a sketch. They only steer its making: a difference is what the oracle says it is.

use std::rc::Rc;

use itertools::Itertools;
use recursive::recursive;
use rustc_hash::FxHashSet;
use spoolcast_algebra::{
    self as algebra, Accumulator, Aggregate, Collation, DataType, Decimal, Op, ScalarId, Value, WindowFunction,
};

use crate::values;
use crate::verify::logic::block::Block;
use crate::verify::logic::term::{Args, Domain, Head, Reducer, Term};
use crate::verify::refute::builder::Builder;
use crate::verify::refute::memo::Question;
use crate::verify::refute::sketch::{CellId, RowId};

/// What a variable stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Binding {
    Open,
    /// A row that no table has, as on the far side of an outer join without a match.
    Nothing,
    Row(RowId),
    Branch(usize),
}

/// The ways to satisfy a block, each with a binding for each of its variables.
pub type Solutions = Rc<[Vec<Binding>]>;

impl Builder<'_> {
    pub fn binding(&self, variable: Term) -> Binding {
        self.scope.iter().rfind(|(own, _)| *own == variable).map_or(Binding::Nothing, |&(_, binding)| binding)
    }

    pub fn bind(&mut self, variable: Term, binding: Binding) {
        if let Some(slot) = self.scope.iter_mut().rfind(|(own, _)| *own == variable) {
            slot.1 = binding;
        }
    }

    /// Does something with a block's variables in scope.
    pub fn within<T>(&mut self, block: &Block, bindings: &[Binding], work: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.scope.len();
        let bindings = bindings.iter().copied().chain(std::iter::repeat(Binding::Open));
        self.scope.extend(block.variables.iter().copied().zip(bindings));
        let result = work(self);
        self.scope.truncate(outer);
        result
    }

    pub fn open_variables(&self, term: Term) -> impl Iterator<Item = Term> {
        self.terms[term].free.iter().copied().filter(|&variable| self.binding(variable) == Binding::Open)
    }

    pub fn holds(&mut self, formula: Term) -> bool {
        self.value(formula) == Value::Boolean(true)
    }

    #[recursive]
    pub fn value(&mut self, term: Term) -> Value {
        let args = self.terms[term].args.clone();
        self.terms.spend(1 + args.len() / 4);
        match self.terms[term].head {
            _ if self.terms.is_spent() => Value::Null,
            Head::Literal(ref value) => value.clone(),
            Head::Parameter(_) | Head::Block { .. } => Value::Null,
            Head::Variable(..) => match self.binding(term) {
                Binding::Row(row) => Value::Integer(self.sketch.resolved(row) as i64),
                Binding::Branch(number) => Value::Integer(number as i64),
                Binding::Open | Binding::Nothing => Value::Null,
            },
            Head::Field { .. } => self.field(term).map_or(Value::Null, |cell| self.sketch.value(cell).clone()),
            Head::Call(template) => self.call(template, &args).unwrap_or(Value::Null),
            Head::Add | Head::Multiply => {
                let combine =
                    if self.terms[term].head == Head::Add { Decimal::checked_add } else { Decimal::checked_mul };
                let operands = args.iter().map(|&arg| self.value(arg).exact());
                operands.reduce(|a, b| combine(a?, b?)).flatten().map_or(Value::Null, Value::Decimal)
            }
            Head::DaysLater => {
                let days = self.value(args[1]).exact().and_then(|days| days.whole().try_into().ok());
                days.and_then(|days| values::shifted(&self.value(args[0]), DataType::Date, days)).unwrap_or(Value::Null)
            }
            Head::Padded(_) | Head::Representative { .. } => self.value(args[0]),
            Head::Collated { folds_case } => self.value(args[0]).canonical(Head::collation(folds_case)),
            Head::If => {
                let arm = self.taken_arm(term);
                self.value(arm)
            }
            Head::And => Value::Boolean(args.iter().all(|&arg| self.holds(arg))),
            Head::Or => Value::Boolean(args.iter().any(|&arg| self.holds(arg))),
            Head::Not => Value::Boolean(!self.holds(args[0])),
            Head::Same => {
                Value::Boolean(self.value(args[0]).compare(&self.value(args[1]), Collation::CaseSpecific).is_eq())
            }
            Head::Less { .. } => {
                let [a, b] = [args[0], args[1]].map(|arg| self.value(arg));
                Value::Boolean(!a.is_null() && a.compare(&b, Collation::CaseSpecific).is_lt())
            }
            Head::Stored => {
                Value::Boolean(matches!(self.binding(args[0]), Binding::Row(row) if self.sketch.is_stored(row)))
            }
            Head::Exists => {
                self.remembered(term, |this| Value::Boolean(!this.solutions(&this.terms.block(args[0]), 1).is_empty()))
            }
            Head::Aggregate(reducer) => {
                self.remembered(term, |this| this.reduce(reducer, &args).unwrap_or(Value::Null))
            }
        }
    }

    /// The cell that a term is, if it is a field of a row.
    pub fn field(&self, term: Term) -> Option<CellId> {
        let Head::Field { position, .. } = self.terms[term].head else { return None };
        let Binding::Row(row) = self.binding(self.terms[term].args[0]) else { return None };
        Some(self.sketch.cell(row, position))
    }

    pub fn taken_arm(&mut self, choice: Term) -> Term {
        let args = self.terms[choice].args.clone();
        if self.holds(args[0]) { args[1] } else { args[2] }
    }

    fn question(&self, term: Term) -> Question {
        (term, self.terms[term].free.iter().map(|&variable| self.binding(variable)).collect())
    }

    fn remembered(&mut self, term: Term, compute: impl FnOnce(&mut Self) -> Value) -> Value {
        let question = self.question(term);
        self.known_values.get(&question, &self.sketch, &self.reads.of(self.terms, term)).unwrap_or_else(|| {
            let value = compute(self);
            self.known_values.put(question, &self.sketch, value)
        })
    }

    /// All the ways to satisfy a block.
    pub fn all_solutions(&mut self, term: Term) -> Solutions {
        let (question, block) = (self.question(term), self.terms.block(term));
        let read = self.reads.of(self.terms, block.condition);
        self.known_solutions.get(&question, &self.sketch, &read).unwrap_or_else(|| {
            let solutions = self.solutions(&block, usize::MAX).into();
            self.known_solutions.put(question, &self.sketch, solutions)
        })
    }

    fn call(&mut self, template: ScalarId, args: &[Term]) -> Option<Value> {
        let values = args.iter().map(|&arg| self.value(arg)).collect_vec();
        let templates = &self.terms.templates;
        let column = |placeholder| {
            let value = self.terms.argument(placeholder).and_then(|at| values[at].cast(templates[placeholder].ty).ok());
            value.unwrap_or(Value::Null)
        };
        templates.eval(template, algebra::Row { column: &column, today: self.catalog.system.today }).ok()
    }

    fn reduce(&mut self, reducer: Reducer, blocks: &[Term]) -> Option<Value> {
        let function = match reducer {
            Reducer::Total => Aggregate::Sum,
            Reducer::PlaceAmongTies => return Some(Value::Integer(0)),
            Reducer::Least | Reducer::Any | Reducer::Only => Aggregate::Min,
            Reducer::Greatest => Aggregate::Max,
            Reducer::Other(template) => match self.terms.templates[template].op {
                Op::Aggregate { function, .. } | Op::Window { function: WindowFunction::Aggregate(function), .. } => {
                    function
                }
                _ => Aggregate::Min,
            },
        };
        let mut accumulator = Accumulator::new(function, false, DataType::Unknown);
        if reducer == Reducer::Total {
            accumulator.add(Value::Integer(0)).ok()?;
        }
        for &block in blocks {
            let (solutions, block) = (self.all_solutions(block), self.terms.block(block));
            let mut seen = FxHashSet::default();
            for solution in solutions.iter() {
                let identity = block.outputs.iter().take(1).chain(&block.counted);
                let row = self.within(&block, solution, |this| identity.map(|&term| this.value(term)).collect_vec());
                if seen.insert(row.clone()) {
                    accumulator.add(row.into_iter().next()?).ok()?;
                }
            }
        }
        accumulator.finish(DataType::Unknown).ok()
    }

    /// Up to `most` ways to satisfy a block, each with a binding for each of its variables.
    pub fn solutions(&mut self, block: &Block, most: usize) -> Vec<Vec<Binding>> {
        let mut found = Vec::new();
        let goals = self.terms.conjuncts(block.condition);
        self.within(block, &[], |this| this.search(&block.variables, goals, most, &mut found));
        found
    }

    /// Tests the goals whose variables are bound, then binds one more variable or takes one alternative of an OR.
    #[recursive]
    fn search(&mut self, variables: &[Term], goals: Args, most: usize, found: &mut Vec<Vec<Binding>>) {
        self.terms.spend(goals.len());
        let (mut ready, waiting): (Args, Args) =
            goals.into_iter().partition(|&goal| self.open_variables(goal).next().is_none());
        ready.sort_by_key(|&goal| self.terms[goal].height);
        if found.len() >= most || self.terms.is_spent() || !ready.iter().all(|&goal| self.holds(goal)) {
            return;
        }
        let bind_each = |this: &mut Self, variable, bindings: Vec<Binding>, found: &mut Vec<_>| {
            for binding in bindings {
                this.bind(variable, binding);
                this.search(variables, waiting.clone(), most, found);
            }
            this.bind(variable, Binding::Open);
        };
        let clauses = waiting.iter().copied().filter(|&goal| self.terms[goal].head == Head::Or);
        if let Some((variable, bindings)) = self.next_variable(&waiting) {
            bind_each(self, variable, bindings, found);
        } else if let Some(clause) = clauses
            .min_by_key(|&goal| (!self.brings_rows(goal), self.terms[goal].height, self.open_variables(goal).count()))
        {
            for alternative in self.terms[clause].args.clone() {
                let others = waiting.iter().copied().filter(|&goal| goal != clause);
                self.search(variables, others.chain(self.terms.conjuncts(alternative)).collect(), most, found);
            }
        } else if let Some(variable) = waiting.iter().find_map(|&goal| self.open_variables(goal).next()) {
            bind_each(self, variable, vec![Binding::Nothing], found);
        } else {
            let closed = |binding| if binding == Binding::Open { Binding::Nothing } else { binding };
            found.push(variables.iter().map(|&variable| closed(self.binding(variable))).collect());
        }
    }

    /// Whether a formula is an OR with rows of its own in some alternative, as that of a union or an outer join is.
    pub fn brings_rows(&self, formula: Term) -> bool {
        self.terms[formula].head == Head::Or && self.terms[formula].has_rows
    }

    /// The variable to bind next, with all that it can be: the stored row that lets the most goals be tested.
    fn next_variable(&self, goals: &[Term]) -> Option<(Term, Vec<Binding>)> {
        let stored =
            goals.iter().filter(|&&goal| self.terms[goal].head == Head::Stored).map(|&goal| self.terms[goal].args[0]);
        let alone = goals.iter().filter_map(|&goal| self.open_variables(goal).exactly_one().ok()).collect_vec();
        if let Some(row) = stored.max_by_key(|row| alone.iter().filter(|own| *own == row).count()) {
            return Some((row, self.sketch.rows(self.terms.table(row)?).iter().copied().map(Binding::Row).collect()));
        }
        goals.iter().flat_map(|&goal| self.open_variables(goal)).find_map(|variable| {
            match self.terms.domain(variable)? {
                Domain::Branch(branches) => Some((variable, (0..branches).map(Binding::Branch).collect())),
                Domain::Row(_) => None,
            }
        })
    }
}

//! The operators of a pattern without its scalars: what the e-graph is searched for.

use itertools::Itertools;
use spoolcast_algebra::{Id, ScalarId};

use crate::context::Context;
use crate::context::kinds::On;
use crate::language::atom::Atom;
use crate::language::meaning::Meaning;
use crate::language::operator::Operator;
use crate::pattern::term::{Step, Term, scope_of};

/// Some kinds of operator, over inputs of further shapes.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Shape {
    pub on: On,
    /// The inputs that matter, each after its position, from left to right.
    pub inputs: Vec<(usize, Shape)>,
    /// The scalar operators that it must have: among the arguments of a scalar, or anywhere in a condition.
    operands: Vec<Operator>,
}

impl Shape {
    pub fn new(on: On, inputs: Vec<(usize, Shape)>) -> Self {
        Self { on, inputs, operands: Vec::new() }
    }

    /// The shapes that a pattern can match. An inner join gives two, since it also matches when it is mirrored.
    pub fn of(pattern: &Term, steps: &[Step]) -> Vec<Self> {
        let (operator, arguments) = match pattern {
            Term::Named(_, inner) => return Self::of(inner, steps),
            Term::Apply(operator, arguments) => (*operator, arguments),
            _ => return Vec::new(),
        };
        if !operator.is_relational() {
            let operands = arguments.iter().filter_map(top_operator).collect();
            return vec![Self { operands, ..Self::new(operator.kinds(), Vec::new()) }];
        }
        let (on, first_input) = match operator {
            Operator::Join => (join_kinds(&arguments[0], steps), 2),
            _ => (operator.kinds(), 1),
        };
        let choices = arguments.iter().skip(first_input).map(|input| Self::of(input, steps)).enumerate();
        let choices = choices.filter(|(_, shapes)| !shapes.is_empty());
        let choices = choices.map(|(position, shapes)| shapes.into_iter().map(move |shape| (position, shape)));
        let mut operands = Vec::new();
        arguments.iter().take(first_input).for_each(|argument| add_operators(argument, &mut operands));
        let mut shapes = Vec::new();
        for inputs in choices.multi_cartesian_product() {
            if on.contains(On::INNER) && !inputs.is_empty() {
                let mirrored = inputs.iter().rev().map(|(position, shape)| (1 - position, shape.clone()));
                shapes.push(Self { on: On::INNER, inputs: mirrored.collect(), operands: operands.clone() });
            }
            shapes.push(Self { on, inputs, operands: operands.clone() });
        }
        shapes
    }

    /// Whether a statement with operators of these kinds has all that this shape of a relation needs.
    pub fn is_possible(&self, kinds: On, cx: &Context) -> bool {
        let scalars = (0..cx.symbols.scalar_count() as u32).map(|index| Meaning::Scalar(ScalarId(index)));
        let occurs = |&operator| scalars.clone().any(|scalar| scalar.operator(cx) == Some(operator));
        self.on.intersects(kinds)
            && self.inputs.iter().all(|(_, input)| input.is_possible(kinds, cx))
            && self.operands.iter().all(occurs)
    }

    /// Whether it is worth matching the whole pattern. Most attempts end here.
    #[inline]
    pub fn fits(&self, cx: &Context, subject: Meaning) -> bool {
        match subject {
            Meaning::Relation(id) => self.fits_operator(cx, id),
            Meaning::Scalar(scalar) => {
                let node = &cx.symbols[scalar];
                let has = |&operator| node.args.iter().any(|&arg| Meaning::Scalar(arg).operator(cx) == Some(operator));
                self.on.intersects(On::of_scalar(&node.op)) && self.operands.iter().all(has)
            }
            _ => false,
        }
    }

    fn fits_operator(&self, cx: &Context, id: Id) -> bool {
        let has = |(position, shape): &(usize, Self)| {
            cx[id].inputs().get(*position).is_some_and(|&input| shape.fits_operator(cx, input))
        };
        self.on.intersects(On::of_rel(&cx[id])) && self.inputs.iter().all(has)
    }
}

fn add_operators(pattern: &Term, operators: &mut Vec<Operator>) {
    if let Term::Apply(operator, _) = *pattern {
        operators.push(operator);
    }
    pattern.children().iter().for_each(|child| add_operators(child, operators));
}

fn top_operator(pattern: &Term) -> Option<Operator> {
    match pattern {
        Term::Named(_, inner) => top_operator(inner),
        Term::Apply(operator, _) => Some(*operator),
        _ => None,
    }
}

/// The kinds that a join's first argument can match, given any `where (is ?kind ...)`.
pub(super) fn join_kinds(kind: &Term, steps: &[Step]) -> On {
    let written =
        |term: &Term| if let Term::Atom(Atom::JoinKind(kind)) = *term { Some(On::of_join(kind)) } else { None };
    let listed = || scope_of(steps, "is", kind.slot()?)?.iter().map(written).collect();
    written(kind).or_else(listed).unwrap_or(On::JOIN)
}

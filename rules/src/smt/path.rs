//! One way through the choices of a case, and the SMT-LIB that is written along it.

use rustc_hash::FxHashSet;
use spoolcast_algebra::{DataType, Value};

use crate::context::Context;
use crate::language::meaning::Meaning;
use crate::smt::formula::{FALSE, Formula, TRUE, not};
use crate::smt::symbolic::{COMPARISONS, Form, Scalar, Symbolic};

/// Why a path ends before the replacement.
pub enum Stop {
    /// The rule does not apply there.
    GivenUp,
    /// It may apply, but what this names has no translation.
    Untranslated(String),
}

pub type Result<T> = std::result::Result<T, Stop>;

/// For each choice of a path, the option that it takes and the count of options. Like an odometer it goes through all
/// paths, and one that ends early spares the choices that it has not come to.
#[derive(Default)]
pub struct Choices(Vec<(usize, usize)>);

impl Choices {
    /// Goes on to the next path, if there is one.
    pub fn advance(&mut self) -> bool {
        while let Some((taken, count)) = self.0.pop() {
            if taken + 1 < count {
                self.0.push((taken + 1, count));
                return true;
            }
        }
        false
    }
}

pub struct Path<'p, 'a> {
    /// For the optimizer's own answers about types.
    pub cx: &'p mut Context<'a>,
    /// The declarations and premises so far.
    pub text: String,
    /// The first thing on the path that has no translation. It does no harm if the rule is then given up.
    pub gap: Option<String>,
    /// The years whose first days it speaks of.
    pub years: Vec<Formula>,
    choices: &'p mut Choices,
    choices_made: usize,
    scalars_named: usize,
    declared: FxHashSet<String>,
}

impl<'p, 'a> Path<'p, 'a> {
    pub fn new(cx: &'p mut Context<'a>, choices: &'p mut Choices) -> Self {
        Self {
            cx,
            text: String::new(),
            gap: None,
            years: Vec::new(),
            choices,
            choices_made: 0,
            scalars_named: 0,
            declared: FxHashSet::default(),
        }
    }

    /// One of the options. Other paths take the others.
    pub fn choose<T: Copy>(&mut self, options: &[T]) -> T {
        if self.choices_made == self.choices.0.len() {
            self.choices.0.push((0, options.len()));
        }
        let (taken, _) = self.choices.0[self.choices_made];
        self.choices_made += 1;
        options[taken]
    }

    /// Whether `formula` holds on this path. If it may or may not, another path takes the other answer.
    pub fn decide(&mut self, formula: &str) -> bool {
        if let TRUE | FALSE = formula {
            return formula == TRUE;
        }
        let holds = self.choose(&[true, false]);
        self.assert(&if holds { formula.into() } else { not(formula) });
        holds
    }

    /// The rule applies only where `formula` holds.
    pub fn require(&mut self, formula: &str) -> Result<()> {
        if formula == FALSE {
            return Err(Stop::GivenUp);
        }
        self.assert(formula);
        Ok(())
    }

    pub fn assert(&mut self, formula: &str) {
        if formula != TRUE {
            self.text += &format!("(assert {formula})\n");
        }
    }

    /// An unknown, which is the same one whenever it has the same name.
    pub fn declare(&mut self, name: String, sort: &str) -> Formula {
        if self.declared.insert(name.clone()) {
            self.text += &format!("(declare-const {name} {sort})\n");
        }
        name
    }

    /// A name that nothing else has, with what SMT-LIB can spell of `hint`.
    pub fn new_name(&mut self, hint: &str) -> String {
        self.scalars_named += 1;
        let letters: String = hint.chars().filter(char::is_ascii_alphabetic).collect();
        format!("{letters}_{}", self.scalars_named)
    }

    /// The scalar with names for its formulas, which may then be repeated without growing.
    pub fn define(&mut self, hint: &str, mut scalar: Scalar) -> Scalar {
        scalar.name = self.new_name(hint);
        for (part, sort, formula) in [
            ("fails", "Bool", &mut scalar.fails),
            ("null", "Bool", &mut scalar.null),
            ("value", sort_of(scalar.ty), &mut scalar.value),
        ] {
            if formula.starts_with('(') {
                self.text += &format!("(define-fun {}.{part} () {sort} {formula})\n", scalar.name);
                *formula = format!("{}.{part}", scalar.name);
            }
        }
        scalar
    }

    /// Any value of the type, in range or not, or NULL.
    pub fn unknown(&mut self, hint: &str, ty: DataType) -> Scalar {
        let name = self.new_name(hint);
        let null = self.declare(format!("{name}.null"), "Bool");
        let value = self.declare(format!("{name}.value"), sort_of(ty));
        Scalar { name, ..Scalar::new(ty, FALSE.into(), null, value) }
    }

    /// A scalar to go on with, in place of one that has no translation.
    pub fn untranslated(&mut self, what: String, ty: DataType) -> Scalar {
        self.gap.get_or_insert(what);
        self.unknown("gap", ty)
    }

    /// Whether the scalar is written as a literal, NULL included.
    pub fn is_literal(&mut self, scalar: &Scalar) -> Formula {
        if scalar.form == Form::Any { self.declare(format!("{}.literal", scalar.name), "Bool") } else { TRUE.into() }
    }

    /// Notes that `word` hangs on the exact types of its arguments.
    pub fn read_types(&mut self, word: &str, args: &[Symbolic]) {
        if args.iter().any(|arg| matches!(arg, Symbolic::Scalar(Scalar { form: Form::NarrowestLiteral, .. }))) {
            self.gap.get_or_insert(format!("`{word}` of a literal whose type hangs on its value"));
        }
    }

    /// Something of the same sort and type for each argument.
    pub fn stand_ins(&mut self, args: &[Symbolic]) -> Vec<Meaning> {
        let stand_in = |arg: &Symbolic| match arg {
            Symbolic::Scalar(scalar) => Meaning::Scalar(self.cx.symbols.literal(Value::Null, scalar.ty)),
            Symbolic::Comparison(_) => Meaning::Comparison(COMPARISONS[0]),
            &Symbolic::Type(ty) => Meaning::Type(ty),
        };
        args.iter().map(stand_in).collect()
    }
}

fn sort_of(ty: DataType) -> &'static str {
    if ty == DataType::Boolean { "Bool" } else { "Int" }
}

//! What the solver is asked about one path.

use std::fmt;

use spoolcast_algebra::DataType;

use crate::smt::formula::{Formula, and, not, or};
use crate::smt::symbolic::{Scalar, Symbolic};

pub struct Query {
    /// The declarations, and what holds where the rule applies and the match has a value.
    pub premises: String,
    /// Those of the pattern, with each item of a list by itself.
    pub variables: Vec<(&'static str, Symbolic)>,
    /// The years whose first days it speaks of.
    pub years: Vec<Formula>,
    pub before: Scalar,
    pub after: Scalar,
}

impl Query {
    /// That the replacement fails, or has another value.
    pub fn is_wrong(&self) -> Formula {
        or([&self.after.fails, &self.differs()])
    }

    /// That it has another value.
    pub fn differs(&self) -> Formula {
        and([not(&self.after.fails), not(&self.before.is_same(&self.after))])
    }

    /// The name and type of each variable that has one.
    pub fn types(&self) -> impl Iterator<Item = (&'static str, DataType)> {
        let typed = self.variables.iter().filter(|(_, variable)| !matches!(variable, Symbolic::Comparison(_)));
        typed.map(|(name, variable)| (*name, variable.ty()))
    }
}

impl fmt::Display for Query {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        for (name, ty) in self.types() {
            writeln!(f, "; {name} is {ty}")?;
        }
        writeln!(f, "(push 1)\n{}(check-sat) ; sat if the rule can apply", self.premises)?;
        writeln!(f, "(assert {})\n(check-sat) ; unsat if it is right\n(pop 1)", self.is_wrong())
    }
}

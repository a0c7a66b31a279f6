//! From the answers to a case's queries to its verdict.

use std::collections::BTreeSet;

use serde::Serialize;
use spoolcast_algebra::{DataType, Value};

use crate::pattern::Case;
use crate::smt::PRELUDE;
use crate::smt::calendar::is_real;
use crate::smt::formula::and;
use crate::smt::query::Query;
use crate::smt::run::{MOST_ITEMS, queries};
use crate::smt::symbolic::{COMPARISONS, Scalar, Symbolic};
use crate::smt::z3::{Result, Solver, SolverError, Z3};

/// What is known of one case of a rule.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(tag = "result", rename_all = "snake_case")]
pub enum Verdict {
    /// Wherever the match has a value the replacement has the same, if the variables are of the [`TYPES`](super::TYPES).
    Proved {
        /// The queries whose premises can be met. There is at least one.
        queries: usize,
        /// The types that variables have in those, conditions aside.
        types: Vec<String>,
        /// The bound on the items of its lists together; `None` if it has no lists.
        most_items: Option<usize>,
    },
    /// It is wrong for these values.
    Refuted {
        /// Each variable of the pattern. A list is there once for each item.
        values: Vec<Assignment>,
        /// What the match gives.
        before: String,
        /// What the replacement gives, which may be "an error".
        after: String,
    },
    /// It has something that cannot be translated, and no counterexample was found without that.
    NotTranslated {
        /// What that is.
        reason: String,
    },
    /// Z3 gave no answer, or there was nothing to prove.
    Unknown {
        /// Which of those.
        reason: String,
    },
}

/// What a variable stands for in a counterexample.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Assignment {
    /// As in the pattern.
    pub variable: &'static str,
    /// In SQL.
    pub value: String,
    /// `None` for a condition, a comparison or a type.
    #[serde(rename = "type")]
    pub ty: Option<String>,
}

/// The queries of a case in SMT-LIB, to follow the [`PRELUDE`]. Comments name what is not translated.
pub fn script(case: &Case) -> String {
    let mut script = String::new();
    let mut gaps = BTreeSet::new();
    for query in queries(case, None) {
        match query {
            Ok(query) => script += &format!("\n{query}"),
            Err(what) => _ = gaps.insert(format!("; Not translated: {what}\n")),
        }
    }
    gaps.into_iter().chain([script]).collect()
}

/// Proves or refutes a case, with one of its guards taken as met if `dropped_guard` is the text of one.
pub fn prove(z3: &Z3, case: &Case, dropped_guard: Option<&str>) -> Result<Verdict> {
    match verdict(&mut Solver::start(z3)?, case, dropped_guard) {
        // Thousands of queries may follow, each as hard.
        Err(SolverError::Unsettled(reason)) => Ok(Verdict::Unknown { reason: reason.into() }),
        verdict => verdict,
    }
}

fn verdict(solver: &mut Solver, case: &Case, dropped_guard: Option<&str>) -> Result<Verdict> {
    solver.tell(PRELUDE)?;
    let mut proved = 0;
    let mut types = BTreeSet::new();
    let mut gap = None;
    for query in queries(case, dropped_guard) {
        let query = match query {
            Ok(query) => query,
            Err(what) => {
                gap.get_or_insert(what);
                continue;
            }
        };
        solver.tell(&format!("(push 1)\n{}(push 1)", query.premises))?;
        // Anything follows from premises that contradict each other.
        let applies = has_example(solver, &query)?;
        solver.tell("(pop 1)")?;
        if applies {
            solver.tell(&format!("(assert {})", query.is_wrong()))?;
            if has_example(solver, &query)? {
                return refutation(solver, &query);
            }
            proved += 1;
            types.extend(query.types().map(|(_, ty)| ty).filter(|&ty| ty != DataType::Boolean));
        }
        solver.tell("(pop 1)")?;
    }
    Ok(match gap {
        Some(reason) => Verdict::NotTranslated { reason },
        None if proved == 0 => Verdict::Unknown { reason: "it never applies to the types that proofs cover".into() },
        None => Verdict::Proved {
            queries: proved,
            types: types.iter().map(DataType::to_string).collect(),
            most_items: case.has_lists().then_some(MOST_ITEMS),
        },
    })
}

/// Whether what has been asserted holds of some values. If so, the years among them stay as they were found.
fn has_example(solver: &mut Solver, query: &Query) -> Result<bool> {
    let is_satisfiable = solver.is_satisfiable()?;
    if !is_satisfiable || query.years.is_empty() {
        return Ok(is_satisfiable);
    }
    let real_years = query.years.iter().map(|year| Ok(is_real(year, solver.value(year)?)));
    let real_years = and(real_years.collect::<Result<Vec<_>>>()?);
    solver.tell(&format!("(assert {real_years})"))?;
    if solver.is_satisfiable()? { Ok(true) } else { Err(SolverError::Unsettled("it hangs on the lengths of years")) }
}

/// A wrong value says more than an overflow, so one is looked for.
fn refutation(solver: &mut Solver, query: &Query) -> Result<Verdict> {
    let first_found = counterexample(solver, query)?;
    solver.tell(&format!("(assert {})", query.differs()))?;
    match solver.is_satisfiable() {
        Ok(true) => counterexample(solver, query),
        Ok(false) | Err(SolverError::Unsettled(_)) => Ok(first_found),
        Err(error) => Err(error),
    }
}

fn counterexample(solver: &mut Solver, query: &Query) -> Result<Verdict> {
    let mut values = Vec::new();
    for &(variable, ref symbolic) in &query.variables {
        let (value, ty) = match symbolic {
            Symbolic::Scalar(scalar) => (shown(solver, scalar)?, Some(scalar.ty).filter(|&ty| ty != DataType::Boolean)),
            Symbolic::Comparison(position) => (COMPARISONS[solver.value::<usize>(position)?].symbol().into(), None),
            Symbolic::Type(ty) => (ty.to_string(), None),
        };
        values.push(Assignment { variable, value, ty: ty.map(|ty| ty.to_string()) });
    }
    Ok(Verdict::Refuted { values, before: shown(solver, &query.before)?, after: shown(solver, &query.after)? })
}

fn shown(solver: &mut Solver, scalar: &Scalar) -> Result<String> {
    Ok(match solver.value_of(scalar)? {
        None => "an error".into(),
        Some(Value::Null) if scalar.ty == DataType::Boolean => "UNKNOWN".into(),
        Some(Value::Boolean(truth)) => truth.to_string().to_uppercase(),
        Some(value) => value.to_string(),
    })
}

//! Terms of SMT-LIB, as text. Constants fold, so that a run sees where it cannot go on without asking the solver.

use itertools::Itertools;

pub type Formula = String;

pub const TRUE: &str = "true";
pub const FALSE: &str = "false";

pub fn integer(integer: i128) -> Formula {
    if integer < 0 { format!("(- {})", integer.unsigned_abs()) } else { integer.to_string() }
}

/// `units` with so many more digits after the point.
pub fn shifted(units: &str, digits: u8) -> Formula {
    if digits == 0 { units.into() } else { format!("(* {units} {})", power_of_ten(digits)) }
}

pub fn power_of_ten(digits: u8) -> Formula {
    format!("1{}", "0".repeat(digits.into()))
}

pub fn not(formula: &str) -> Formula {
    match formula {
        TRUE => FALSE.into(),
        FALSE => TRUE.into(),
        _ => format!("(not {formula})"),
    }
}

pub fn and(terms: impl IntoIterator<Item = impl AsRef<str>>) -> Formula {
    connect("and", TRUE, FALSE, terms)
}

pub fn or(terms: impl IntoIterator<Item = impl AsRef<str>>) -> Formula {
    connect("or", FALSE, TRUE, terms)
}

fn connect(name: &str, neutral: &str, decisive: &str, terms: impl IntoIterator<Item = impl AsRef<str>>) -> Formula {
    let terms = terms.into_iter().collect_vec();
    let terms = terms.iter().map(AsRef::as_ref).filter(|&term| term != neutral).collect_vec();
    match terms[..] {
        _ if terms.contains(&decisive) => decisive.into(),
        [] => neutral.into(),
        [term] => term.into(),
        _ => format!("({name} {})", terms.join(" ")),
    }
}

pub fn equal(a: &str, b: &str) -> Formula {
    match (a.parse::<u128>(), b.parse::<u128>()) {
        (Ok(a), Ok(b)) => (a == b).to_string(),
        _ => format!("(= {a} {b})"),
    }
}

pub fn if_else(condition: &str, then: &str, otherwise: &str) -> Formula {
    match condition {
        TRUE => then.into(),
        FALSE => otherwise.into(),
        _ if then == otherwise => then.into(),
        _ => format!("(ite {condition} {then} {otherwise})"),
    }
}

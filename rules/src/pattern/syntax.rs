//! S-expressions, as egg reads its patterns.

use std::fmt;

use egg::{Id, RecExpr, SymbolLang};
use itertools::Itertools;

/// Reading and matching recurse on a pattern, and its shapes can double with each join.
const DEEPEST_NESTING: usize = 12;
const MOST_WORDS: usize = 400;

pub(super) enum Expression {
    /// With its `?`.
    Variable(&'static str),
    /// A word alone has no arguments.
    Call(&'static str, Vec<Expression>),
}

impl Expression {
    /// The expressions in a text, of which there is at least one.
    pub fn all(text: &str) -> Result<Vec<Self>, String> {
        check_parentheses(text)?;
        let ast: RecExpr<SymbolLang> = format!("(all {text})").parse().map_err(|error| match error {
            egg::RecExprParseError::EmptySexp => "there is nothing between two parentheses".into(),
            egg::RecExprParseError::HeadList(_) => "an operator's name must follow each opening parenthesis".into(),
            error => error.to_string(),
        })?;
        if ast.len() > MOST_WORDS {
            return Err(format!("a line of a rule may have {MOST_WORDS} words at most"));
        }
        if ast.iter().any(|node| node.op.as_str().matches('\'').count() % 2 == 1) {
            return Err("a text is not closed; one with blanks or parentheses is written as in \"'a b'\"".into());
        }
        match Self::at(&ast, ast.root()) {
            Self::Call(_, expressions) if !expressions.is_empty() => Ok(expressions),
            _ => Err("something must follow the keyword".into()),
        }
    }

    /// The only expression in a text.
    pub fn one(text: &str) -> Result<Self, String> {
        Self::all(text)?.into_iter().exactly_one().map_err(|expressions| {
            format!(
                "one term belongs here, but there are several: {}",
                expressions.map(|it| format!("`{it}`")).join(", ")
            )
        })
    }

    fn at(ast: &RecExpr<SymbolLang>, id: Id) -> Self {
        let SymbolLang { op, children } = &ast[id];
        match op.as_str() {
            variable if variable.starts_with('?') && children.is_empty() => Self::Variable(variable),
            name => Self::Call(name, children.iter().map(|&child| Self::at(ast, child)).collect()),
        }
    }
}

/// egg would ignore what follows a closing parenthesis too many.
fn check_parentheses(text: &str) -> Result<(), String> {
    if text.matches('"').count() % 2 == 1 {
        return Err("a double quote is not closed".into());
    }
    let mut depth = 0_usize;
    let outside_quotes = text.split('"').step_by(2);
    for sign in outside_quotes.flat_map(str::chars) {
        match sign {
            '(' if depth == DEEPEST_NESTING => return Err(format!("terms may nest {DEEPEST_NESTING} deep at most")),
            '(' => depth += 1,
            ')' => depth = depth.checked_sub(1).ok_or("a parenthesis is closed that was not opened")?,
            _ => {}
        }
    }
    if depth > 0 { Err("a parenthesis is not closed".into()) } else { Ok(()) }
}

impl fmt::Display for Expression {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Call(name, arguments) if !arguments.is_empty() => {
                write!(f, "({name} {})", arguments.iter().format(" "))
            }
            Self::Variable(word) | Self::Call(word, _) => f.write_str(word),
        }
    }
}

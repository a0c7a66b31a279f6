//! Functions and conversions around a key that its values turn out not to need.

use itertools::Itertools;
use spoolcast_algebra::{Comparison, DataType, Function, Op, ScalarId, Symbols, Value};

use super::proposal::Proposal;
use crate::advice::case::TuningCase;
use crate::advice::finding::Fix;
use crate::advice::query::Conjunct;

/// The query with the keys of some terms compared as they are stored: those of each item alone, and then of all.
pub(in crate::advice) fn without_wrappers(case: &TuningCase, terms: &[&Conjunct]) -> Vec<Fix> {
    let operands = terms.iter().flat_map(|term| case.symbols()[term.scalar].args.iter().copied());
    let wrapped = operands.filter_map(|operand| wrapped_column(case, operand));
    let items = wrapped.flat_map(|column| case.graph.items_of(column)).unique().collect_vec();
    let choices = items.chunks(1).chain([&items[..]].into_iter().filter(|all| all.len() > 1));
    choices.filter_map(|items| unwrapping(case, terms, items)).collect()
}

fn unwrapping(case: &TuningCase, terms: &[&Conjunct], items: &[usize]) -> Option<Fix> {
    let mut proposal = Proposal::new(case)?;
    let mut unwrapped = Vec::new();
    for term in terms {
        let test = &case.symbols()[term.scalar];
        if !matches!(test.op, Op::Compare(Comparison::Eq) | Op::In) {
            continue;
        }
        let symbols = proposal.symbols();
        let collation = symbols.collation(test.args[0], test.args[1]);
        let mut args = test.args.to_vec();
        for arg in &mut args {
            if let Some(column) = wrapped_column(case, *arg)
                && case.graph.items_of(column).iter().all(|item| items.contains(item))
                // The check compares the two, and must tell apart all that the term does.
                && symbols.collation(*arg, column) == collation
            {
                unwrapped.push((*arg, column, term.node));
                *arg = column;
            }
        }
        if symbols.collation(args[0], args[1]) != collation {
            return None;
        }
        let plain = symbols.test(test.op.clone(), &args);
        if plain != term.scalar {
            proposal.change_terms(term.node, &[term.written], &[plain]);
        }
    }
    for &(wrapped, column, node) in &unwrapped {
        let is_clean = proposal.symbols().equal(wrapped, column);
        proposal.assume(&format!("{} equals {}", case.show(wrapped), case.show(column)), &[is_clean], node)?;
    }
    let columns = unwrapped.iter().map(|&(_, column, _)| case.show(column)).unique().join(" and ");
    if columns.is_empty() { None } else { proposal.fix(&format!("compare {columns} as stored")) }
}

/// The table's column inside functions that tidy a value, and that are NULL only if it is.
fn wrapped_column(case: &TuningCase, wrapped: ScalarId) -> Option<ScalarId> {
    let symbols = case.symbols();
    let mut column = wrapped;
    while is_tidying(symbols, column) {
        column = symbols[column].args[0];
    }
    symbols.position(symbols.column(column)?)?;
    (column != wrapped && symbols[column].ty.hash_family() == symbols[wrapped].ty.hash_family()).then_some(column)
}

fn is_tidying(symbols: &Symbols, scalar: ScalarId) -> bool {
    use Function::{Abs, LeftTrim, Lower, RightTrim, Substring, Trim, Upper};
    let Some((&inner, others)) = symbols[scalar].args.split_first() else { return false };
    let are_constants = others.iter().all(|&other| symbols.value(other).is_some_and(|value| !value.is_null()));
    match symbols[scalar].op {
        Op::Function(Trim | LeftTrim | RightTrim | Upper | Lower | Abs) => are_constants,
        // Most substrings are meant to cut, so only one that has room for the whole column is taken for tidying.
        Op::Function(Substring) => {
            match (others.iter().map(|&it| symbols.value(it)).collect_tuple(), symbols[inner].ty) {
                (Some((Some(Value::Integer(1)), Some(&Value::Integer(length)))), DataType::Text(text)) => {
                    length >= i64::from(text.length)
                }
                _ => false,
            }
        }
        Op::Cast { format: None, implicit: false } => {
            symbols[inner].ty.hash_family() == symbols[scalar].ty.hash_family()
        }
        _ => false,
    }
}

//! The values at which a pattern's own literals make a difference.

use itertools::Itertools;
use spoolcast_algebra::{Decimal, Value};
use spoolcast_rules::language::atom::Atom;
use spoolcast_rules::pattern::Case;
use spoolcast_rules::pattern::term::{Step, Term};

/// Each literal of a case with its neighbours, as the text that a column's value is read from.
pub fn values_near_literals(case: &Case) -> Vec<String> {
    let defined = case.steps.iter().filter_map(|step| if let Step::Let(_, term) = step { Some(term) } else { None });
    let mut pending = defined.chain([&case.pattern, &case.replacement]).collect_vec();
    let mut values = Vec::new();
    while let Some(term) = pending.pop() {
        if let Term::Atom(Atom::Literal(literal)) = term {
            values.extend(neighbourhood(literal));
        }
        pending.extend(term.children());
    }
    values.into_iter().unique().collect()
}

fn neighbourhood(literal: &Value) -> Vec<String> {
    if let Some(text) = literal.as_str() {
        // It may be a pattern of LIKE.
        let plain = text.replace('%', "").replace('_', "a");
        return vec![format!("{plain}a"), format!("a{plain}"), plain.to_uppercase(), plain, text.into()];
    }
    let Some(number) = literal.exact() else { return Vec::new() };
    let near = [-1_i64, 0, 1].into_iter().filter_map(|step| number.checked_add(Decimal::from(step)));
    near.chain([-number]).map(|number| Value::Decimal(number).to_string()).collect()
}

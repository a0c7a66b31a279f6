//! Values that tell a wrong pattern from a right one, beyond the few that make rows match.

use itertools::Itertools;
use spoolcast_algebra::{DataType, Decimal, Value};
use spoolcast_rules::language::atom::Atom;
use spoolcast_rules::pattern::Case;
use spoolcast_rules::pattern::term::{Step, Term};

/// A negative number, a large one and a long text. None overflows, since moving a condition may expose that fairly.
const UNUSUAL_VALUES: [&str; 3] = ["-2", "1000", "abcdefgh"];
/// A number up to this may be a length or a position in a text.
const LONGEST_TEXT: usize = 40;

/// The texts that some of a column's values are read from.
#[derive(Clone, Debug, Default)]
pub struct TellingValues {
    texts: Vec<String>,
    /// One value in so many is taken from them.
    rarity: usize,
}

impl TellingValues {
    /// The unusual values, and each literal of a case with its neighbours.
    pub fn of(case: &Case) -> Self {
        let mut texts = values_near_literals(case);
        // Without a row near its literal, a pattern is not tested at all.
        let rarity = if texts.is_empty() { 8 } else { 3 };
        texts.extend(UNUSUAL_VALUES.map(String::from));
        Self { texts, rarity }
    }

    /// The letters of the longest.
    pub fn longest(&self) -> usize {
        self.texts.iter().map(|text| text.chars().count()).max().unwrap_or(0)
    }

    /// The value that a choice gives a column of some type, if it is one of these. The least choice never is.
    pub fn chosen(&self, choice: usize, ty: DataType) -> Option<Value> {
        if self.texts.is_empty() || choice % self.rarity != 1 {
            return None;
        }
        Value::text(&self.texts[choice / self.rarity % self.texts.len()]).cast(ty).ok()
    }
}

fn values_near_literals(case: &Case) -> Vec<String> {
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
    let length = usize::try_from(number.whole()).ok().filter(|length| (2..=LONGEST_TEXT).contains(length));
    let longer_text = length.map(|length| "a".repeat(length) + "b");
    near.chain([-number]).map(|number| Value::Decimal(number).to_string()).chain(longer_text).collect()
}

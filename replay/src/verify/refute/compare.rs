//! Running both statements on the same rows, and saying how their results differ.

use itertools::Itertools;
use spoolcast_algebra::{DataType, Query, Value};

use crate::oracle::action::action_order;
use crate::oracle::answer::{Answer, TextEquality};
use crate::oracle::database::Database;
use crate::oracle::error::Error;
use crate::verify::pair::Pair;
use crate::verify::refute::constraints::Constraints;
use crate::verify::refute::ties::{Chance, Ties};

/// How two results differ, the most telling way first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize, strum::VariantArray)]
#[serde(rename_all = "snake_case")]
pub enum Difference {
    /// They return other rows, or leave other rows in a table.
    Rows,
    /// One has a choice among rows that tie, and may give a result that the other cannot.
    Ties,
    /// One fails and the other does not.
    Failure,
    /// Their texts differ in trailing blanks alone.
    Blanks,
    /// They do not fix the same order of the same rows.
    Order,
    /// Their columns have other types, as any rows show.
    Types,
}

/// What a statement returns or, if it changes a table, what it leaves there; or why it fails.
pub type Outcome = Result<Answer, Error>;

pub struct Comparer<'a> {
    pub pair: Pair<'a>,
    pub constraints: &'a Constraints<'a>,
}

impl Comparer<'_> {
    /// Both outcomes. An error is one of ours, which says nothing of the statements.
    pub fn run(&self, database: &Database) -> Result<[Outcome; 2], Error> {
        let Pair { old, new, setup, .. } = self.pair;
        Ok([self.outcome(database, &[], old)?, self.outcome(database, setup, new)?])
    }

    fn outcome(&self, database: &Database, setup: &[Query], query: &Query) -> Result<Outcome, Error> {
        let catalog = self.pair.catalog;
        let mut database = database.clone();
        let outcome = setup.iter().chain([query]).try_fold(Answer::default(), |_, step| database.run(catalog, step));
        match (outcome, query.target()) {
            (Err(error), _) if error.is_ours() => Err(error),
            (Ok(_), Some(table))
                if !self.constraints.hold_in(&database, |reference| !reference.soft && !reference.is_guess) =>
            {
                Ok(Err(Error::Constraint(catalog.table(table).name.clone())))
            }
            (Ok(answer), Some(table)) => {
                Ok(Ok(Answer { changed: answer.changed, ..database.contents(catalog, table) }))
            }
            (outcome, _) => Ok(outcome),
        }
    }

    /// How two outcomes on a database differ, if in a way that is wanted. Where an order is open, the outcome is put
    /// into one that shows it.
    pub fn difference(
        &self,
        database: &Database,
        outcomes: &mut [Outcome; 2],
        is_wanted: impl Fn(Difference) -> bool,
    ) -> Option<Difference> {
        let Pair { catalog, old, new, setup } = self.pair;
        let is_sorted = [old, new].iter().any(|own| !action_order(&own.action).is_empty());
        let seen = match &*outcomes {
            [Err(_), Err(_)] => return None,
            [Ok(a), Ok(b)] if !same(a, b, true) => Difference::Rows,
            [Ok(a), Ok(b)] if !same(a, b, false) => Difference::Blanks,
            [Ok(a), Ok(_)] if a.rows.len() > 1 && is_sorted => Difference::Order,
            [Ok(_), Ok(_)] => return None,
            _ => Difference::Failure,
        };
        if !is_wanted(seen) {
            return None;
        }
        // Each step of the setup is judged on the rows that it meets.
        let mut prepared = database.clone();
        let mut in_setup = Chance::Nothing;
        for query in setup {
            if (Ties { catalog, database: &prepared, query }).chance() != Chance::Nothing {
                in_setup = Chance::Anything;
            }
            _ = prepared.run(catalog, query);
        }
        let ties = [(database, old), (&prepared, new)].map(|(database, query)| Ties { catalog, database, query });
        let chances = [ties[0].chance(), ties[1].chance().max(in_setup)];
        let counts_differ =
            old.target().is_none() && matches!(&*outcomes, [Ok(a), Ok(b)] if a.rows.len() != b.rows.len());
        let explains_nothing = if counts_differ { Chance::WhichRows } else { Chance::Nothing };
        match (seen, outcomes) {
            (Difference::Rows, _) if chances.iter().any(|&chance| chance > explains_nothing) => {
                (chances.contains(&Chance::Nothing) && is_wanted(Difference::Ties)).then_some(Difference::Ties)
            }
            _ if chances.iter().any(|&chance| chance > explains_nothing) => None,
            (Difference::Order, [Ok(a), Ok(b)]) => other_order(&ties, [a, b]).then_some(seen),
            _ => Some(seen),
        }
    }
}

/// Whether one of two answers with the same rows may come in an order that the other may not.
fn other_order(ties: &[Ties; 2], [a, b]: [&mut Answer; 2]) -> bool {
    let is_alike =
        comparable(a, b, true).cells(TextEquality::Spelled) == comparable(b, a, true).cells(TextEquality::Spelled);
    let open = match ties.each_ref().map(Ties::open_run) {
        [Some(None), Some(None)] => return !is_alike,
        [Some(Some(run)), Some(None)] => &mut a.rows[run],
        [Some(None), Some(Some(run))] => &mut b.rows[run],
        _ => return false,
    };
    if is_alike {
        open.rotate_left(1);
    }
    true
}

/// Whether two answers have the same rows, with or without their trailing blanks.
fn same(a: &Answer, b: &Answer, trims: bool) -> bool {
    a.rows.len() == b.rows.len()
        && (a.rows.is_empty() || a.columns.len() == b.columns.len())
        && comparable(a, b, trims).bag(TextEquality::Spelled) == comparable(b, a, trims).bag(TextEquality::Spelled)
}

/// An answer in the types that it has in common with another, so that 1 is the same as 1.0.
fn comparable(own: &Answer, other: &Answer, trims: bool) -> Answer {
    let columns = own.columns.iter().zip(&other.columns);
    let columns =
        columns.map(|((name, ours), (_, theirs))| (name.clone(), ours.common(*theirs).unwrap_or(*ours))).collect_vec();
    let cell = |(value, (_, ty)): (&Value, &(_, DataType))| match value {
        Value::Text(text) if trims => Value::text(text.trim_end_matches(' ')),
        _ if *ty == DataType::Float => value.cast(*ty).unwrap_or_else(|_| value.clone()),
        _ => value.clone(),
    };
    let rows = own.rows.iter().map(|row| row.iter().zip(&columns).map(cell).collect()).collect();
    Answer { columns, rows, changed: 0 }
}

//! Running both statements on the same rows, and saying how their results differ.

use itertools::Itertools;
use spoolcast_algebra::{DataType, Query, Value};

use crate::oracle::action::action_order;
use crate::oracle::answer::{Answer, TextEquality};
use crate::oracle::database::Database;
use crate::oracle::error::Error;
use crate::verify::Pair;
use crate::verify::refute::constraints::Constraints;
use crate::verify::refute::ties::{Chance, Ties};

/// How two results differ, the most telling way first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Difference {
    /// They return other rows, or leave other rows in a table.
    Rows,
    /// One fails and the other does not.
    Failure,
    /// Their texts differ in trailing blanks alone.
    Blanks,
    /// They do not fix the same order of the same rows.
    Order,
}

/// What a statement returns or, if it changes a table, what it leaves there; or why it fails.
pub type Outcome = Result<Answer, Error>;

pub struct Comparer<'a> {
    pub pair: Pair<'a>,
    pub constraints: &'a Constraints<'a>,
    pub texts: TextEquality,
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
            (Ok(_), Some(table)) if !self.constraints.hold_in(&database) => {
                Ok(Err(Error::Constraint(catalog.table(table).name.clone())))
            }
            (Ok(answer), Some(table)) => {
                Ok(Ok(Answer { changed: answer.changed, ..database.contents(catalog, table) }))
            }
            (outcome, _) => Ok(outcome),
        }
    }

    /// How two outcomes on a database differ, if in a way that is wanted and that no tie explains.
    pub fn difference(
        &self,
        database: &Database,
        outcomes: &[Outcome; 2],
        is_wanted: impl Fn(Difference) -> bool,
    ) -> Option<Difference> {
        let Pair { catalog, old, new, setup } = self.pair;
        let prepared = || {
            let mut prepared = database.clone();
            setup.iter().try_for_each(|step| prepared.run(catalog, step).map(drop)).ok().map(|()| prepared)
        };
        let (difference, counts_differ) = match outcomes {
            [Err(_), Err(_)] => return None,
            [Ok(a), Ok(b)] if !self.same(a, b, true) => (Difference::Rows, a.rows.len() != b.rows.len()),
            [Ok(a), Ok(b)] if !self.same(a, b, false) => (Difference::Blanks, false),
            [Ok(a), Ok(_)]
                if a.rows.len() > 1 && [old, new].iter().any(|own| !action_order(&own.action).is_empty()) =>
            {
                (Difference::Order, false)
            }
            [Ok(_), Ok(_)] => return None,
            _ => (Difference::Failure, false),
        };
        if !is_wanted(difference) {
            return None;
        }
        let prepared = prepared().unwrap_or_default();
        let ties = [(database, old), (&prepared, new)].map(|(database, query)| Ties { catalog, database, query });
        if let (Difference::Order, [Ok(a), Ok(b)]) = (difference, outcomes) {
            let settled = [ties[0].is_order_settled()?, ties[1].is_order_settled()?];
            let in_order = |own, other| comparable(own, other, true).cells(self.texts);
            if settled == [false, false] || settled == [true, true] && in_order(a, b) == in_order(b, a) {
                return None;
            }
        }
        let in_setup = setup.iter().map(|query| Ties { catalog, database: &prepared, query }.chance());
        let in_setup = in_setup.map(|chance| if chance == Chance::Nothing { chance } else { Chance::Anything });
        let allowed = if counts_differ && old.target().is_none() { Chance::WhichRows } else { Chance::Nothing };
        ties.iter().map(Ties::chance).chain(in_setup).all(|chance| chance <= allowed).then_some(difference)
    }

    fn same(&self, a: &Answer, b: &Answer, trims: bool) -> bool {
        a.rows.len() == b.rows.len()
            && (a.rows.is_empty() || a.columns.len() == b.columns.len())
            && comparable(a, b, trims).bag(self.texts) == comparable(b, a, trims).bag(self.texts)
    }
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

//! When another way to run a statement counts as giving the same result.

use std::cell::OnceCell;
use std::sync::Arc;

use spoolcast_algebra::{ColumnId, EvalError, Query, Rel};
use spoolcast_catalog::Policy;
use spoolcast_model::{Physical, Prepared};

use crate::harness::case::Case;
use crate::harness::failures::{Risk, could_overmatch};
use crate::oracle::action::action_order;
use crate::oracle::answer::{Answer, TextEquality};
use crate::oracle::database::Database;
use crate::oracle::error::Error;

/// Another way to run a case's statement.
pub enum Variant {
    Rewritten(Query),
    /// SQL, and what it is read as.
    Printed(String, Query),
    /// A physical plan, and the policy that it was made under.
    Plan {
        prepared: Arc<Prepared>,
        plan: Physical,
        policy: Policy,
    },
    PlainSqlite,
}

/// What a case's statement gives as it is written.
pub struct Expected<'a> {
    case: &'a Case,
    outcome: Result<Answer, Error>,
    /// Whether a scalar subquery returns several rows. A rewrite may hide that error, but only by not needing them.
    overmatched: bool,
    /// Spelling counts unless the statement groups by text, which picks any one of those that are equal.
    texts: TextEquality,
    /// Whether it could have failed in another order of evaluation. Few cases need to know.
    risk: OnceCell<Risk>,
}

impl Case {
    /// The rows that `run` returns or, if the statement changes a table, that it leaves there.
    pub fn outcome(&self, run: impl FnOnce(&mut Database) -> Result<Answer, Error>) -> Result<Answer, Error> {
        let mut database = self.database.clone();
        let mut answer = run(&mut database)?;
        if let Some(id) = self.query.target() {
            answer = Answer { changed: answer.changed, ..database.contents(&self.catalog, id) };
        }
        Ok(answer)
    }

    /// The outcome of a statement that takes one of a scalar subquery's several rows, and whether it had to.
    fn run_leniently(&self, query: &Query) -> (Result<Answer, Error>, bool) {
        let mut overmatched = false;
        let outcome = self.outcome(|database| {
            let evaluated = database.evaluate(&self.catalog, query)?;
            overmatched = evaluated.overmatched;
            database.apply(&self.catalog, &query.symbols, &query.action, evaluated.rows)
        });
        (outcome, overmatched)
    }

    fn run_strictly(&self, query: &Query) -> Result<Answer, Error> {
        self.outcome(|database| database.run(&self.catalog, query))
    }
}

impl<'a> Expected<'a> {
    /// `None` if the statement fails on a value, such as by dividing by zero, which Teradata lets a rewrite hide.
    pub fn of(case: &'a Case) -> Result<Option<Self>, String> {
        let is_text = |key: ColumnId| case.query.symbols[key].ty.text().is_some();
        let groups_by_text = case.query.rels.0.iter().any(|rel| match rel {
            Rel::Aggregate { grouping, .. } => grouping.keys.iter().any(is_text),
            Rel::Rollup { rollup, .. } => rollup.keys.iter().any(|&(key, _)| is_text(key)),
            _ => false,
        });
        let texts = if groups_by_text { TextEquality::Collated } else { TextEquality::Spelled };
        match case.run_leniently(&case.query) {
            (Err(Error::Evaluation(_)), _) => Ok(None),
            (Err(error @ (Error::Sqlite(_) | Error::Plan(_))), _) => {
                Err(format!("as written, {error}:\n{}", case.query))
            }
            (outcome, overmatched) => Ok(Some(Self { case, outcome, overmatched, texts, risk: OnceCell::new() })),
        }
    }

    /// The statement's rows, unless it fails.
    pub fn answer(&self) -> Option<&Answer> {
        if self.overmatched { None } else { self.outcome.as_ref().ok() }
    }

    /// Whether the statement returns or changes any rows.
    pub fn has_rows(&self) -> bool {
        let Some(answer) = self.answer() else { return false };
        if self.case.query.target().is_some() { answer.changed > 0 } else { !answer.rows.is_empty() }
    }

    /// Runs the statement another way; an error says how its result differs.
    pub fn check(&self, variant: &Variant) -> Result<(), String> {
        let run = |query| self.compare(self.case.run_strictly(query)).and_then(|()| self.check_risk(query));
        match variant {
            Variant::Rewritten(query) => {
                run(query).map_err(|difference| format!("{difference}\nRewritten as:\n{query}"))
            }
            Variant::Printed(sql, query) => {
                run(query).map_err(|difference| format!("{difference}\nPrinted as:\n{sql}"))
            }
            Variant::Plan { prepared, plan, policy } => {
                let Case { catalog, .. } = self.case;
                let outcome =
                    self.case.outcome(|database| Ok(database.replay(catalog, prepared.space(), plan)?.answer));
                self.compare(outcome).map_err(|difference| {
                    let tree = prepared.space().extract(|class| plan.member(class));
                    let steps = prepared.describe(plan, &catalog.system);
                    format!("{difference}\nPlanned with policy={policy} as:\n{tree}{}", spoolcast_report::table(&steps))
                })
            }
            // SQLite takes the first row of a scalar subquery that has several.
            Variant::PlainSqlite => self.answer().map_or(Ok(()), |answer| {
                let rows = self.case.on_plain_sqlite().map_err(Error::from);
                self.compare(rows.map(|rows| Answer { rows, ..answer.clone() }))
                    .map_err(|difference| difference + "\non plain SQLite")
            }),
        }
    }

    fn could_fail(&self) -> bool {
        *self.risk.get_or_init(|| Risk::of(&self.case.query, &self.case.database)) != Risk::None
    }

    /// The oracle evaluates in one order only, so a rewrite that has not failed there may still fail on Teradata.
    fn check_risk(&self, rewritten: &Query) -> Result<(), String> {
        match Risk::of(rewritten, &self.case.database) {
            Risk::Fails(error) if !self.could_fail() => {
                Err(format!("Expected:\nno error in any order of evaluation\nGot, in some order:\n{error}"))
            }
            _ => Ok(()),
        }
    }

    fn compare(&self, actual: Result<Answer, Error>) -> Result<(), String> {
        let is_same = match (&self.outcome, &actual) {
            (_, Err(Error::SeveralRows)) => {
                self.overmatched || could_overmatch(&self.case.query, &self.case.catalog, &self.case.database)
            }
            (Ok(_), Err(Error::Evaluation(EvalError::Unsupported(_)))) => false,
            (Ok(_), Err(Error::Evaluation(_))) => self.could_fail(),
            (Ok(expected), Ok(actual)) => {
                let is_ordered = !action_order(&self.case.query.action).is_empty();
                expected.bag(self.texts) == actual.bag(self.texts)
                    && expected.changed == actual.changed
                    && (!is_ordered || expected.rows == actual.rows)
            }
            (Err(_), Err(actual)) => !matches!(actual, Error::Plan(_) | Error::Sqlite(_)),
            _ => false,
        };
        if is_same {
            return Ok(());
        }
        let show = |outcome: &Result<Answer, Error>| outcome.as_ref().map_or_else(Error::to_string, Answer::to_string);
        let several =
            if self.overmatched { format!(" (or an error, since {})", Error::SeveralRows) } else { String::new() };
        Err(format!("Expected{several}:\n{}\nGot:\n{}", show(&self.outcome), show(&actual)))
    }
}

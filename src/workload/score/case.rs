//! One real plan beside its prediction, or why there is none.

use std::fmt;
use std::sync::Arc;

use itertools::Itertools;
use serde::Serialize;
use serde_with::skip_serializing_none;
use spoolcast_model::Plan;
use spoolcast_model::steps::Step;
use spoolcast_report::{self as report, Verdict, words};

use super::definitions::{Definition, Definitions, Words, needed_by, words_of};
use crate::input::{Error, RealPlan};
use crate::planner::Statement;

/// Where a real plan was read.
#[skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Origin {
    /// As it was named.
    pub file: String,
    /// From 1.
    pub line: usize,
    /// In an export of DBQL.
    pub query_id: Option<String>,
}

impl Origin {
    fn of(real: &RealPlan) -> Self {
        Self { file: real.file.clone(), line: real.line, query_id: real.query_id.clone() }
    }
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match &self.query_id {
            Some(id) => write!(f, "{}, QueryID {id}", self.file),
            None if self.line > 1 => write!(f, "{}:{}", self.file, self.line),
            None => f.write_str(&self.file),
        }
    }
}

/// A real plan that was compared with a prediction.
#[skip_serializing_none]
#[derive(Clone, Debug, Serialize)]
pub struct Scored {
    /// Where it was read.
    #[serde(flatten)]
    pub origin: Origin,
    /// The file and line of its SQL, unless that came with the plan.
    pub statement: Option<String>,
    /// How many joins the real plan has.
    pub joins: usize,
    /// Whether every choice was predicted.
    pub is_right: bool,
    /// What the prediction had to assume.
    pub doubts: Vec<Doubt>,
    /// The real plan.
    #[serde(skip)]
    pub real: Plan,
    /// Each choice, right or wrong.
    #[serde(skip)]
    pub verdicts: Vec<Verdict>,
    #[serde(skip)]
    pub(super) case: Case,
    #[serde(skip)]
    definitions: Arc<Definitions>,
}

/// Something that a prediction lacked, and that may be the cause of a miss.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Doubt {
    /// Nothing shows the number of AMPs.
    NoAmpCount,
    /// A table has no row count.
    NoRowCount,
    /// A table has no DDL but what an XML plan lists of it.
    NoDdl,
}

/// A real plan that could not be scored.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Unscored {
    /// Where it was read.
    #[serde(flatten)]
    pub origin: Origin,
    /// What kind of thing kept it from being scored.
    pub obstacle: Obstacle,
    /// That in words.
    pub reason: String,
}

/// Why a real plan is not scored.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Obstacle {
    /// Its file cannot be read.
    Unreadable,
    /// Its text is cut off, or has a step that is not understood.
    NotUnderstood,
    /// Its SQL is missing or cut off, or could be any of several statements.
    NoStatement,
    /// Its request has several statements.
    SeveralStatements,
    /// The model cannot plan its SQL, as when a table is not defined.
    NotPlanned,
    /// It reads a table that neither its SQL nor the definitions name.
    OtherTables,
    /// It has no choice to predict.
    NoChoice,
}

impl Unscored {
    pub(super) fn new(real: &RealPlan, obstacle: Obstacle, reason: String) -> Self {
        Self { origin: Origin::of(real), obstacle, reason }
    }

    pub(super) fn of_fault(fault: Error) -> Self {
        let place = fault.place.unwrap_or_default();
        let origin = Origin { file: place.file, line: place.line.max(1), query_id: None };
        Self { origin, obstacle: Obstacle::Unreadable, reason: fault.message }
    }
}

/// A statement and its predicted plan, with what that was made from.
#[derive(Clone, Debug)]
pub(super) struct Case {
    pub statement: Statement,
    pub predicted: Plan,
    /// Its file and line, unless it came with its plan.
    pub statement_at: Option<String>,
    /// How many statements of its scope precede it.
    pub definitions_above: usize,
    /// Those that came with its plan.
    pub own_definitions: Definitions,
    pub has_made_up_ddl: bool,
    pub has_amp_count: bool,
}

impl Case {
    pub fn new(statement: &Statement, predicted: Plan) -> Self {
        Self {
            statement: statement.clone(),
            predicted,
            statement_at: Some(statement.file_and_line()),
            definitions_above: statement.number,
            own_definitions: Definitions::default(),
            has_made_up_ddl: false,
            has_amp_count: false,
        }
    }

    pub fn score(self, real: &RealPlan, definitions: &Arc<Definitions>) -> Result<Scored, (Obstacle, String)> {
        if let Some(flaw) = report::flaw(&real.plan) {
            return Err((Obstacle::NotUnderstood, flaw));
        }
        let verdicts = report::verdicts(&real.plan, &self.predicted);
        if verdicts.is_empty() {
            return Err((Obstacle::NoChoice, "it has no choice to predict".into()));
        }
        let scored = Scored {
            origin: Origin::of(real),
            statement: self.statement_at.clone(),
            joins: report::join_count(&real.plan),
            is_right: verdicts.iter().all(|verdict| verdict.is_right),
            doubts: self.doubts(),
            real: real.plan.clone(),
            verdicts,
            case: self,
            definitions: definitions.clone(),
        };
        match scored.unknown_table() {
            Some(table) => Err((
                Obstacle::OtherTables,
                format!("it reads {table}, which neither the statement nor the definitions of its tables name"),
            )),
            None => Ok(scored),
        }
    }

    fn doubts(&self) -> Vec<Doubt> {
        let catalog = &self.statement.catalog;
        let tables = spoolcast_sql::mentions(catalog, self.statement.text()).tables;
        let lacks_row_count = tables.iter().any(|&table| catalog.statistics(table).row_count().is_none());
        let all = [
            (Doubt::NoAmpCount, !self.has_amp_count),
            (Doubt::NoRowCount, lacks_row_count),
            (Doubt::NoDdl, self.has_made_up_ddl),
        ];
        all.into_iter().filter(|&(_, holds)| holds).map(|(doubt, _)| doubt).collect()
    }
}

impl Scored {
    /// The model's plan.
    pub fn predicted(&self) -> &Plan {
        &self.case.predicted
    }

    /// The definitions that its statement may depend on, and all the words in it and in them.
    pub(super) fn needs(&self) -> (Vec<&Definition>, Words) {
        let Case { statement, definitions_above, own_definitions, .. } = &self.case;
        let all = self.definitions.first(*definitions_above).iter().chain(own_definitions.all()).collect_vec();
        needed_by(statement.text(), &all, &statement.catalog)
    }

    /// A sign that the plan is of another statement, or that a join index or a trigger is missing from the DDL.
    fn unknown_table(&self) -> Option<&str> {
        if report::likeness(&self.real, self.predicted()) == 1.0 {
            return None;
        }
        let (_, known) = self.needs();
        let mut tables = self.real.steps.iter().flat_map(Step::all_inputs).filter_map(|input| input.table.as_deref());
        tables.find(|table| !words_of(words::bare(table)).is_subset(&known))
    }
}

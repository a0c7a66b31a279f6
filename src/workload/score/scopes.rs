//! Which files go with which real plans, so that each of several folders may define tables of its own.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use itertools::Itertools;
use rayon::prelude::*;

use super::case::{Case, Obstacle, Scored, Unscored};
use super::definitions::{Definitions, is_query};
use super::pairing::{Candidate, Pairing};
use crate::input::{Inputs, RealPlan, Result, Source, StatedTable};
use crate::planner::{Planner, Script, Statement};

/// Real plans, with the files that define their tables and hold their SQL.
pub(super) struct Scope {
    plans: Vec<RealPlan>,
    inputs: Inputs,
    /// The logs of sessions among the inputs. They come last, in this order.
    sessions: Vec<String>,
}

pub(super) struct Outcome {
    pub scored: Vec<Scored>,
    pub unscored: Vec<Unscored>,
    pub warnings: Vec<String>,
}

pub(super) fn folder_of(file: &str) -> PathBuf {
    let folder = Path::new(file).parent().unwrap_or(Path::new(""));
    std::path::absolute(Path::new(".").join(folder)).unwrap_or_else(|_| folder.to_owned())
}

/// How many levels two paths have in common.
pub(super) fn closeness(a: &Path, b: &Path) -> usize {
    a.components().zip(b.components()).take_while(|(a, b)| a == b).count()
}

/// A file goes with the plans that lie closest to it. Where files are named one by one, a plan that none is closest to
/// gets them all.
pub(super) fn split(plans: Vec<RealPlan>, sessions: &[Source], inputs: &Inputs) -> Vec<Scope> {
    let folders = plans.iter().map(|real| folder_of(&real.file)).unique().collect_vec();
    let place = |source: &Source| {
        let own = folder_of(&source.name);
        let closest = folders.iter().map(|folder| closeness(&own, folder)).max();
        (own, closest)
    };
    let places = inputs.sources.iter().map(place).collect_vec();
    let files_of = |folder: &PathBuf| {
        let near = places.iter().positions(|(own, closest)| Some(closeness(own, folder)) == *closest).collect_vec();
        if near.is_empty() && inputs.from_folders.is_empty() { (0..places.len()).collect() } else { near }
    };

    let mut plans_by_folder = plans.into_iter().into_group_map_by(|real| folder_of(&real.file));
    let mut groups: Vec<(Vec<usize>, Vec<RealPlan>)> = Vec::new();
    for folder in &folders {
        let files = files_of(folder);
        let plans = plans_by_folder.remove(folder).unwrap_or_default();
        match groups.iter_mut().find(|(known, _)| *known == files && !files.is_empty()) {
            Some((_, known)) => known.extend(plans),
            None => groups.push((files, plans)),
        }
    }
    let scope = |(files, plans): (Vec<usize>, Vec<RealPlan>)| {
        let own_sessions = sessions.iter().filter(|log| plans.iter().any(|real| real.file == log.name)).collect_vec();
        let sources = files.iter().map(|&at| &inputs.sources[at]).chain(own_sessions.iter().copied());
        let inputs = Inputs {
            sources: sources.cloned().collect(),
            // A plain EXPLAIN shows the static plan (manual, p. 445). The user's settings come later, and so win.
            settings: [("incremental_planning".into(), "false".into())]
                .into_iter()
                .chain(inputs.settings.clone())
                .collect(),
            variables: inputs.variables.clone(),
            amp_counts: plans.iter().filter_map(RealPlan::amp_count).unique_by(|count| count.amps).collect(),
            ..Inputs::default()
        };
        Scope { sessions: own_sessions.iter().map(|log| log.name.clone()).collect(), plans, inputs }
    };
    groups.into_iter().map(scope).collect()
}

impl Scope {
    pub fn score(self, planner: &Planner) -> Result<Outcome> {
        let mut script = self.inputs.clone().script()?.explaining_dml();
        let statements = script.by_ref().collect_vec();
        let definitions = Arc::new(Definitions::among(&statements));
        let mut warnings = script.warnings();
        let faulty = statements.iter().filter(|statement| !is_query(statement)).filter_map(Statement::fault);
        warnings.extend(faulty.map(|fault| fault.to_string()));

        let needs_pairing = self.plans.iter().any(|real| real.request.is_none());
        let is_candidate =
            |statement: &&Statement| needs_pairing && is_query(statement) && self.rank(statement.file()) == 0;
        let candidates: Vec<_> =
            statements.par_iter().filter(is_candidate).map(|statement| Candidate::new(planner, statement)).collect();
        let pairing = Pairing::new(&self.plans, &candidates);
        warnings.extend(pairing.warning());

        let score = |(at, real): (usize, &RealPlan)| {
            let case = match &real.request {
                Some(_) => self.case_of_request(planner, &script, &statements, real),
                None => pairing.of(at).and_then(Candidate::case),
            };
            let has_amp_count = script.sets_amps() || script.amp_count().is_some() || real.plan.amp_count.is_some();
            let scored = case.and_then(|case| Case { has_amp_count, ..case }.score(real, &definitions));
            scored.map_err(|(obstacle, reason)| Unscored::new(real, obstacle, reason))
        };
        let outcomes: Vec<_> = self.plans.par_iter().enumerate().map(score).collect();
        let (scored, unscored) = outcomes.into_iter().partition_result();
        Ok(Outcome { scored, unscored, warnings })
    }

    /// 0 for any file but the log of a session.
    fn rank(&self, file: &str) -> usize {
        self.sessions.iter().position(|log| log == file).map_or(0, |at| at + 1)
    }

    /// A plan in a session's log meets only those definitions of the log that stand above it.
    fn case_of_request(
        &self,
        planner: &Planner,
        script: &Script,
        statements: &[Statement],
        real: &RealPlan,
    ) -> std::result::Result<Case, (Obstacle, String)> {
        let rank = self.rank(&real.file);
        let place = (rank, if rank == 0 { usize::MAX } else { real.line });
        let above = statements.partition_point(|statement| (self.rank(statement.file()), statement.line) < place);
        let catalog = statements.get(above).map_or(script.catalog(), |next| &next.catalog);
        let request = real.request.as_ref().expect("the plan has its request");
        if request.is_cut_off {
            return Err((Obstacle::NoStatement, "the log has only the start of its SQL; export DBQLSqlTbl too".into()));
        }
        let own = script.of_request(catalog, request).map_err(|error| (Obstacle::NotPlanned, error.message))?;
        let (queries, own_definitions): (Vec<_>, Vec<_>) = own.partition(is_query);
        if let Some(fault) = own_definitions.iter().find_map(Statement::fault) {
            return Err((Obstacle::NotPlanned, fault.message));
        }
        let statement = match &queries[..] {
            [statement] => statement,
            [] => return Err((Obstacle::NoChoice, "it is not the plan of a query or of DML".into())),
            _ => return Err((Obstacle::SeveralStatements, "its request has several statements".into())),
        };
        let is_made_up = |table: &StatedTable| table.is_made_up && catalog.find_table(&table.name).is_err();
        Ok(Case {
            statement_at: None,
            definitions_above: above,
            own_definitions: Definitions::among(&own_definitions),
            has_made_up_ddl: request.tables.iter().any(is_made_up),
            ..Candidate::new(planner, statement).case()?
        })
    }
}

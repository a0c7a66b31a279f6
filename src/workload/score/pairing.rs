//! Finds the statement of each real plan that came without one.

use std::path::Path;

use itertools::Itertools;
use spoolcast_model::Plan;
use spoolcast_report::{likeness, words};

use super::case::{Case, Obstacle};
use super::scopes::{closeness, folder_of};
use crate::input::{LEAST_LIKENESS, RealPlan, Result};
use crate::planner::{Planner, Statement};

/// A SELECT or DML statement, with its predicted plans.
pub(super) struct Candidate<'a> {
    statement: &'a Statement,
    plans: Result<Vec<Plan>>,
}

impl<'a> Candidate<'a> {
    pub fn new(planner: &Planner, statement: &'a Statement) -> Self {
        Self { statement, plans: planner.plans_of(statement) }
    }

    pub fn case(&self) -> std::result::Result<Case, (Obstacle, String)> {
        match self.plans.as_deref() {
            Ok([plan]) => Ok(Case::new(self.statement, plan.clone())),
            Ok(_) => Err((Obstacle::SeveralStatements, "its statement is a macro of several".into())),
            Err(error) => Err((Obstacle::NotPlanned, error.message.clone())),
        }
    }

    fn likeness(&self, real: &RealPlan) -> f64 {
        self.plans.iter().flatten().map(|plan| likeness(&real.plan, plan)).fold(0.0, f64::max)
    }
}

/// For each real plan, the index of its candidate or why it has none.
pub(super) struct Pairing<'a> {
    candidates: &'a [Candidate<'a>],
    found: Vec<std::result::Result<usize, &'static str>>,
}

const NO_STATEMENT: &str = "no statement was found for it; save its SQL under the same name, such as q1.sql for q1.txt";
const NOT_LOGGED: &str = "no export has the SQL of its QueryID; export SqlTextInfo or QueryText too";
const SEVERAL_FIT: &str =
    "several statements read its tables; save its SQL under the same name, such as q1.sql for q1.txt";

impl<'a> Pairing<'a> {
    /// By the names of their files, then by being alone in a folder, and last by the tables that they read.
    pub fn new(plans: &[RealPlan], candidates: &'a [Candidate<'a>]) -> Self {
        let mut pairing = Self { candidates, found: vec![Err(NO_STATEMENT); plans.len()] };
        let file_of = |at: usize| candidates[at].statement.file();
        let by_stem = (0..candidates.len()).into_group_map_by(|&at| stem(file_of(at)));
        let lone = (0..plans.len()).filter(|&at| plans[at].request.is_none()).collect_vec();
        let mut unnamed = Vec::new();
        let mut is_taken = vec![false; candidates.len()];
        for of_one_file in lone.chunk_by(|&a, &b| plans[a].file == plans[b].file) {
            let file = &plans[of_one_file[0]].file;
            let Some(named) = by_stem.get(&stem(file)) else {
                unnamed.extend(of_one_file);
                continue;
            };
            let folder = folder_of(file);
            let named = named.iter().copied().max_set_by_key(|&at| closeness(&folder_of(file_of(at)), &folder));
            for (place, &at) in of_one_file.iter().enumerate() {
                let is_in_step = named.len() == of_one_file.len();
                pairing.found[at] = if is_in_step { Ok(named[place]) } else { pairing.by_tables(&plans[at], &named) };
            }
            for at in named {
                is_taken[at] = true;
            }
        }

        let free = (0..candidates.len()).filter(|&at| !is_taken[at]).collect_vec();
        let free_by_folder = free.iter().copied().into_group_map_by(|&at| folder_of(file_of(at)));
        let plans_in_folder = unnamed.iter().counts_by(|&at: &usize| folder_of(&plans[at].file));
        for at in unnamed {
            let folder = folder_of(&plans[at].file);
            pairing.found[at] = match free_by_folder.get(&folder).map(Vec::as_slice) {
                // A log has many statements on the same tables.
                _ if plans[at].query_id.is_some() => Err(NOT_LOGGED),
                Some(&[only]) if plans_in_folder[&folder] == 1 => Ok(only),
                Some(near) => pairing.by_tables(&plans[at], near),
                None => pairing.by_tables(&plans[at], &free),
            };
        }
        pairing
    }

    fn by_tables(&self, real: &RealPlan, among: &[usize]) -> std::result::Result<usize, &'static str> {
        let alike = among.iter().map(|&at| (at, self.candidates[at].likeness(real)));
        let best = alike.filter(|&(_, likeness)| likeness > LEAST_LIKENESS).max_set_by(|a, b| a.1.total_cmp(&b.1));
        let &(first, _) = best.first().ok_or(NO_STATEMENT)?;
        if best.iter().map(|&(at, _)| self.candidates[at].statement.text()).all_equal() {
            Ok(first)
        } else {
            Err(SEVERAL_FIT)
        }
    }

    pub fn of(&self, plan: usize) -> std::result::Result<&Candidate<'a>, (Obstacle, String)> {
        self.found[plan].map(|at| &self.candidates[at]).map_err(|why| (Obstacle::NoStatement, why.to_owned()))
    }

    /// Of the statements that no plan went with.
    pub fn warning(&self) -> Option<String> {
        let unpaired = (0..self.candidates.len()).filter(|&at| !self.found.contains(&Ok(at))).collect_vec();
        let places = unpaired.iter().map(|&at| self.candidates[at].statement.file_and_line()).join(", ");
        let statements = words::plural(unpaired.len(), "statement");
        (!unpaired.is_empty())
            .then(|| format!("no real plan goes with {statements}: {}", words::clip(&places, words::SENTENCE_WIDTH)))
    }
}

/// A file's name without its extension, and without the words that tell a plan from its SQL: `q1` of `Q1_explain.txt`.
fn stem(file: &str) -> String {
    const LABELS: [&str; 7] = ["explain", "expl", "exp", "plan", "out", "query", "sql"];
    let stem = Path::new(file).file_stem().unwrap_or_default().to_string_lossy().to_lowercase();
    stem.split(['.', '_', '-', ' ']).filter(|part| !LABELS.contains(part)).join("_")
}

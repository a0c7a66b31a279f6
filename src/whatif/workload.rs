//! The statements that what-if questions are asked about, each with a weight.

use std::path::Path;
use std::sync::Arc;

use itertools::Itertools;
use spoolcast_algebra::{Action, ObjectName};
use spoolcast_catalog::Catalog;
use spoolcast_import::AmpCount;
use spoolcast_sql::Verb;

use super::rerun::{Rerun, Step};
use super::scenario::{Scenario, each};
use crate::input::{Error, ErrorKind, Inputs, Result};
use crate::planner::{Planner, Script, is_costed};

/// Queries and DML in their order, with the DDL among them. COLLECT STATISTICS takes effect, but is not costed.
///
/// ```
/// use spoolcast::{Inputs, Workload};
///
/// let inputs = Inputs::read(["examples/case-key"])?.with_text("count.sql", "SELECT 1;");
/// let scenario = Workload::new(inputs)?.weigh("query", 24.0)?.plan()?;
/// assert!(scenario.cost() > 24.0 * scenario.planned("query")?.cost());
/// # Ok::<(), spoolcast::Error>(())
/// ```
#[derive(Clone)]
pub struct Workload {
    pub(crate) script: Arc<Outline>,
    pub(crate) members: Vec<Member>,
    pub(crate) planner: Planner,
    /// Of statements that are no members.
    faults: Vec<Error>,
    warnings: Vec<String>,
    amp_count: Option<AmpCount>,
}

/// One query or DML statement of a workload.
#[derive(Clone, Debug)]
pub struct Member {
    /// Its file's name without the extension, and `:LINE` where the file has others.
    pub name: String,
    pub file: String,
    pub line: usize,
    /// How often it runs.
    pub weight: f64,
    pub(crate) place: (usize, usize),
}

/// A script as it runs without any change.
pub(crate) struct Outline {
    /// The catalog before the first statement.
    pub first: Catalog,
    /// The number of the first statement that is costed. Those before it only set the catalog up.
    pub start: usize,
    pub steps: Arc<[Step]>,
    pub roles: Vec<Role>,
    /// The objects that are created from `start` on.
    pub late: Vec<ObjectName>,
}

/// What one statement is to its script.
#[derive(Default)]
pub(crate) struct Role {
    pub is_select: bool,
    /// How many of its queries are costed.
    pub queries: usize,
    pub creates: Option<ObjectName>,
    /// The target of a MERGE or upsert.
    pub merges: Option<ObjectName>,
    pub fails: bool,
}

impl Member {
    /// The [number](crate::planner::Statement::number) of its statement, and its own place among the queries of a macro.
    pub fn place(&self) -> (usize, usize) {
        self.place
    }
}

impl Workload {
    /// The statements of some inputs, each of weight 1.
    pub fn new(inputs: Inputs) -> Result<Self> {
        Self::on(&Catalog::default(), inputs)
    }

    /// One query or script, called `query`.
    pub fn of_text(catalog: &Catalog, text: &str) -> Result<Self> {
        Self::on(catalog, Inputs::default().with_text("query", text))
    }

    /// The statements of some inputs, run on a catalog.
    pub fn on(catalog: &Catalog, inputs: Inputs) -> Result<Self> {
        let mut script = Script::new(catalog.clone(), inputs)?;
        let first = script.catalog().clone();
        let (mut steps, mut roles, mut members, mut faults) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
        while let Some(statement) = script.next() {
            let role = match statement.early() {
                None => Role { is_select: true, queries: 1, ..Role::default() },
                Some(Ok(reading)) => Role {
                    queries: reading.queries.iter().filter(|query| is_costed(query)).count(),
                    creates: reading.catalog.as_ref().and_then(|catalog| created(catalog, statement.text())),
                    merges: reading.queries.iter().find_map(|query| match query.action {
                        Action::Merge { target, .. } => Some(query.symbols[target].name.clone()),
                        _ => None,
                    }),
                    ..Role::default()
                },
                Some(Err(error)) => {
                    faults.push(error.clone());
                    Role { fails: true, ..Role::default() }
                }
            };
            let queries = statement
                .early()
                .iter()
                .flat_map(|early| early.iter().flat_map(|it| &it.queries))
                .positions(is_costed)
                .collect_vec();
            members.extend(queries.into_iter().chain(role.is_select.then_some(0)).map(|part| Member {
                name: String::new(),
                file: statement.file().into(),
                line: statement.line,
                weight: 1.0,
                place: (steps.len(), part),
            }));
            steps.push(Step::new(&statement, statement.early().cloned(), script.catalog()));
            roles.push(role);
        }
        name_all(&mut members);
        let start = members.first().map_or(steps.len(), |member| member.place.0);
        let late = roles[start..].iter().filter_map(|role| role.creates.clone()).unique().collect();
        let (warnings, amp_count) = (script.warnings(), script.amp_count().cloned());
        let script = Arc::new(Outline { first, start, steps: steps.into(), roles, late });
        Ok(Self { script, members, planner: Planner::default(), faults, warnings, amp_count })
    }

    /// The workload in which the statements that `name` stands for run `weight` times. A name is a member's, a file's
    /// with or without folder and extension, any of those with `:LINE`, or a folder's.
    pub fn weigh(mut self, name: &str, weight: f64) -> Result<Self> {
        if !(0.0..=1e15).contains(&weight) {
            return Err(Error::usage(format!("the weight of `{name}` must be from 0 to 1e15, not {weight}")));
        }
        for at in self.find(name)? {
            self.members[at].weight = weight;
        }
        Ok(self)
    }

    /// The workload with other rules, or another estimator or cost model.
    pub fn with_planner(self, planner: Planner) -> Self {
        Self { planner, ..self }
    }

    pub fn members(&self) -> &[Member] {
        &self.members
    }

    /// What the exports gave cause to say, and the statistics that match no table or column.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    /// What the number of AMPs was taken from; `None` if it was set, or is the default.
    pub fn amp_count(&self) -> Option<&AmpCount> {
        self.amp_count.as_ref()
    }

    /// Plans every statement. The first fault is an error.
    pub fn plan(self) -> Result<Scenario> {
        let (scenario, faults) = self.plan_the_sound();
        faults.into_iter().next().map_or(Ok(scenario), Err)
    }

    /// Plans the statements that can be planned, and returns the faults of the others.
    pub fn plan_the_sound(mut self) -> (Scenario, Vec<Error>) {
        let (rerun, mut faults) = (self.as_it_is(), std::mem::take(&mut self.faults));
        let results = each(&self.members, |_, member| rerun.plan(&self.planner, member.place));
        let mut plans = Vec::new();
        for (member, result) in std::mem::take(&mut self.members).into_iter().zip(results) {
            match result {
                Ok(planned) => {
                    self.members.push(member);
                    plans.push(Arc::new(planned));
                }
                Err(error) => faults.push(error),
            }
        }
        (Scenario::new(self, rerun, plans), faults)
    }

    /// The statements before any change, and before any is planned.
    pub fn as_it_is(&self) -> Rerun {
        Rerun::new(self.script.clone())
    }

    /// The places of the members that a name stands for; at least one.
    pub(crate) fn find(&self, name: &str) -> Result<Vec<usize>> {
        let numbered = name.rsplit_once(':').and_then(|(file, line)| Some((file, line.parse::<usize>().ok()?)));
        let is_meant = |member: &Member| {
            let is_file = |name: &str| {
                let path = Path::new(&member.file);
                !name.is_empty()
                    && (path.ends_with(name) || path.with_extension("").ends_with(name) || path.starts_with(name))
            };
            member.name == name
                || is_file(name)
                || numbered.is_some_and(|(file, line)| line == member.line && is_file(file))
        };
        let found = self.members.iter().positions(is_meant).collect_vec();
        if found.is_empty() {
            let near = spoolcast_catalog::nearest(name, self.members.iter().map(|member| &member.name));
            let hint = near.map_or(String::new(), |near| format!("; did you mean `{near}`?"));
            return Err(Error::new(ErrorKind::Name, format!("the workload has no statement `{name}`{hint}")));
        }
        Ok(found)
    }
}

fn created(catalog: &Catalog, text: &str) -> Option<ObjectName> {
    let (verb, name) = spoolcast_sql::subject(text)?;
    matches!(verb, Verb::CreateTable | Verb::Store).then(|| catalog.qualified(name))
}

/// Gives each member the shortest name that no other has.
fn name_all(members: &mut [Member]) {
    let stem = |file: &str| Path::new(file).file_stem().map_or(file.into(), |stem| stem.to_string_lossy().into_owned());
    let stems = members.iter().map(|member| &member.file).unique().counts_by(|file| stem(file));
    let in_file = members.iter().counts_by(|member| member.file.clone());
    let mut seen = std::collections::HashMap::new();
    for member in members {
        let file = Some(stem(&member.file)).filter(|stem| stems[stem] == 1).unwrap_or_else(|| member.file.clone());
        let name = if in_file[&member.file] == 1 { file } else { format!("{file}:{}", member.line) };
        let times = seen.entry(name.clone()).and_modify(|times| *times += 1).or_insert(1);
        member.name = if *times == 1 { name } else { format!("{name}#{times}") };
    }
}

//! The statements that what-if questions are asked about, each with a weight.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use itertools::Itertools;
use spoolcast_catalog::Catalog;
use spoolcast_import::AmpCount;

use super::script_outline::ScriptOutline;
use crate::input::{Error, ErrorKind, Inputs, Result};
use crate::planner::{Planner, Script, Statement};

/// Far more runs than any period has, and few enough for a weighted cost to stay finite.
const MOST_WEIGHT: f64 = 1e15;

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
    pub(super) outline: Arc<ScriptOutline>,
    pub(super) members: Vec<Member>,
    pub(crate) planner: Planner,
    warnings: Vec<String>,
    amp_count: Option<AmpCount>,
}

/// One query or DML statement of a workload.
#[derive(Clone, Debug)]
pub struct Member {
    /// Its file's name without the extension, and `:LINE` where the file has others.
    pub name: String,
    /// The file, as it was named.
    pub file: String,
    /// The line on which it starts, from 1.
    pub line: usize,
    /// How often it runs.
    pub weight: f64,
    /// The number of its statement, and its own place among the queries of a macro.
    pub(crate) place: (usize, usize),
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
        let outline = ScriptOutline::of(&mut script);
        let mut members = Vec::new();
        for (statement, role) in outline.statements.iter().zip(&outline.roles) {
            members.extend(role.costed_parts.iter().map(|&part| Member {
                name: String::new(),
                file: statement.file().into(),
                line: statement.line,
                weight: 1.0,
                place: (statement.number, part),
            }));
        }
        name_all(&mut members);
        Ok(Self {
            outline: Arc::new(outline),
            members,
            planner: Planner::default(),
            warnings: script.warnings(),
            amp_count: script.amp_count().cloned(),
        })
    }

    /// The workload in which the statements that `name` stands for run `weight` times. A name is a member's, a file's
    /// with or without folder and extension, any of those with `:LINE`, or a folder's.
    pub fn weigh(mut self, name: &str, weight: f64) -> Result<Self> {
        if !(0.0..=MOST_WEIGHT).contains(&weight) {
            let message = format!("the weight of `{name}` must be from 0 to {MOST_WEIGHT:e}, not {weight}");
            return Err(Error::usage(message));
        }
        for at in self.find(name)? {
            self.members[at].weight = weight;
        }
        Ok(self)
    }

    /// The workload with several weights, each as [`weigh`](Self::weigh) takes it. The last that matches counts.
    pub fn weigh_all(mut self, weights: &[(String, f64)]) -> Result<Self> {
        for (name, weight) in weights {
            self = self.weigh(name, *weight)?;
        }
        Ok(self)
    }

    /// The workload with other rules, or another estimator or cost model.
    pub fn with_planner(self, planner: Planner) -> Self {
        Self { planner, ..self }
    }

    /// The statements that are costed, in order.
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

    /// The faults of the statements that could not be read, and so are no members.
    pub(super) fn faults(&self) -> Vec<Error> {
        self.outline.statements.iter().filter_map(Statement::fault).collect()
    }

    pub(super) fn member_at(&self, place: (usize, usize)) -> Option<&Member> {
        let index = self.members.binary_search_by_key(&place, |member| member.place).ok()?;
        Some(&self.members[index])
    }

    /// The indexes of the members that a name stands for; at least one.
    pub(super) fn find(&self, name: &str) -> Result<Vec<usize>> {
        let found = self.members.iter().positions(|member| member.is_called(name)).collect_vec();
        if found.is_empty() {
            let near = spoolcast_catalog::nearest(name, self.members.iter().map(|member| &member.name));
            let hint = near.map_or(String::new(), |near| format!("; did you mean `{near}`?"));
            return Err(Error::new(ErrorKind::Name, format!("the workload has no statement `{name}`{hint}")));
        }
        Ok(found)
    }
}

impl Member {
    fn is_called(&self, name: &str) -> bool {
        if self.name == name || self.is_in(name) {
            return true;
        }
        name.rsplit_once(':').is_some_and(|(file, line)| line.parse() == Ok(self.line) && self.is_in(file))
    }

    /// Whether `name` is its file, with or without folder and extension, or a folder of it.
    fn is_in(&self, name: &str) -> bool {
        let path = Path::new(&self.file);
        !name.is_empty() && (path.ends_with(name) || path.with_extension("").ends_with(name) || path.starts_with(name))
    }
}

/// Gives each member the shortest name that no other has.
fn name_all(members: &mut [Member]) {
    let stem = |file: &str| Path::new(file).file_stem().map_or(file.into(), |stem| stem.to_string_lossy().into_owned());
    let files_by_stem = members.iter().map(|member| &member.file).unique().counts_by(|file| stem(file));
    let members_by_file = members.iter().counts_by(|member| member.file.clone());
    let mut uses_by_name = HashMap::new();
    for member in members {
        let mut name = stem(&member.file);
        if files_by_stem[&name] > 1 {
            name = member.file.clone();
        }
        if members_by_file[&member.file] > 1 {
            name = format!("{name}:{}", member.line);
        }
        let uses = uses_by_name.entry(name.clone()).or_insert(0);
        *uses += 1;
        member.name = if *uses == 1 { name } else { format!("{name}#{uses}") };
    }
}

//! The options of the commands that take a weighted workload and changes to it.

use std::path::{Path, PathBuf};

use itertools::Itertools;
use spoolcast::rules::Selection;
use spoolcast::{Change, Error, ErrorKind, Inputs, Result, Scenario, Workload};

use super::Status;
use super::args::{InputArgs, SearchArgs, pair, spare_sources};
use super::output::report_all;

#[derive(clap::Args)]
pub struct WorkloadArgs {
    #[command(flatten)]
    input: InputArgs,
    /// DDL, statistics or a .toml to apply. CREATE TABLE replaces the table and keeps its statistics.
    #[arg(long, value_name = "FILE", help_heading = "Changes")]
    with: Vec<PathBuf>,
    /// A setting as for --set; TABLE.rows=N or 10x; TABLE.primary_index, unique_primary_index, index, unique_index,
    /// hide_index, drop_index, collect_statistics or drop_statistics=COLUMNS; TABLE.partitioning=SQL or none;
    /// TABLE.partitions=N; TABLE.COLUMN.type, charset, distinct, skew or nulls=VALUE; ALIAS.selectivity=SHARE.
    #[arg(long = "change", value_name = "KEY=VALUE", value_parser = pair, help_heading = "Changes")]
    changes: Vec<(String, String)>,
    /// How often the statements of a file, a folder or FILE:LINE run [default: once].
    #[arg(long = "weight", value_name = "NAME=TIMES", value_parser = pair)]
    weights: Vec<(String, String)>,
    #[command(flatten)]
    search: SearchArgs,
}

impl WorkloadArgs {
    /// The inputs, and the changes: those of files first. `output` must be none of the files.
    pub fn read(&self, output: Option<&Path>) -> Result<(Inputs, Vec<Change>)> {
        let named: Vec<Change> = self.changes.iter().map(|(key, value)| Change::parse(key, value)).try_collect()?;
        let inputs = self.input.read()?;
        let with = Inputs { variables: inputs.variables.clone(), ..Inputs::read(&self.with)? };
        spare_sources(output, &inputs)?;
        spare_sources(output, &with)?;
        let mut changes = Vec::new();
        if !self.with.is_empty() {
            changes.push(Change::Script(with));
        }
        changes.extend(named);
        Ok((inputs, changes))
    }

    pub fn workload(&self, inputs: Inputs) -> Result<Workload> {
        let mut weights = Vec::new();
        for (name, times) in &self.weights {
            let refused = |_| Error::usage(format!("the weight of `{name}` must be a number, not `{times}`"));
            weights.push((name.clone(), times.trim().parse().map_err(refused)?));
        }
        Workload::new(inputs)?.with_planner(self.search.planner(Selection::Teradata)?).weigh_all(&weights)
    }

    /// The statements that can be planned, with the changes made. The faults of the others are reported.
    pub fn scenario(&self, output: Option<&Path>, jobs: Option<u16>) -> Result<(Scenario, Status)> {
        let (inputs, changes) = self.read(output)?;
        rayon::ThreadPoolBuilder::new().num_threads(jobs.unwrap_or(0).into()).build_global().map_err(Error::usage)?;
        let (scenario, faults) = self.workload(inputs)?.plan_the_sound();
        report_all("error", &faults);
        report_all("note", scenario.workload().amp_count());
        report_all("warning", scenario.workload().warnings());
        if scenario.members().is_empty() {
            return Err(Error::new(ErrorKind::Input, "the input has no statement to plan"));
        }
        let scenario = scenario.with(changes)?;
        report_all("warning", scenario.notes());
        Ok((scenario, if faults.is_empty() { Status::Success } else { Status::Faulty }))
    }
}

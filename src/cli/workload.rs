//! The options of the commands that take a weighted workload and changes to it.

use std::path::{Path, PathBuf};

use itertools::Itertools;
use spoolcast::rules::Selection;
use spoolcast::{Change, Error, Inputs, Result, Scenario, Workload};

use super::Status;
use super::args::{InputArgs, SearchArgs, pair, spare};
use super::output::report;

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
    pub search: SearchArgs,
}

impl WorkloadArgs {
    /// The inputs, and the changes: those of files first. `output` must be none of the files.
    pub fn read(&self, output: Option<&Path>) -> Result<(Inputs, Vec<Change>)> {
        let named: Vec<Change> = self.changes.iter().map(|(key, value)| Change::parse(key, value)).try_collect()?;
        let inputs = self.input.read()?;
        let with = Inputs { variables: inputs.variables.clone(), ..Inputs::read(&self.with)? };
        spare(output, inputs.sources.iter().chain(&with.sources).map(|source| &source.name))?;
        Ok((inputs, (!self.with.is_empty()).then_some(Change::Script(with)).into_iter().chain(named).collect()))
    }

    pub fn workload(&self, inputs: Inputs) -> Result<Workload> {
        let workload = Workload::new(inputs)?.with_planner(self.search.planner(Selection::Teradata)?);
        self.weights.iter().try_fold(workload, |workload, (name, times)| {
            let refused = |_| Error::usage(format!("the weight of `{name}` must be a number, not `{times}`"));
            workload.weigh(name, times.trim().parse().map_err(refused)?)
        })
    }

    /// The statements that can be planned, with the changes made. The faults of the others are reported.
    pub fn scenario(&self, output: Option<&Path>, jobs: Option<u16>) -> Result<(Scenario, Status)> {
        let (inputs, changes) = self.read(output)?;
        rayon::ThreadPoolBuilder::new().num_threads(jobs.unwrap_or(0).into()).build_global().map_err(Error::usage)?;
        let (scenario, faults) = self.workload(inputs)?.plan_the_sound();
        faults.iter().for_each(|fault| report("error", fault));
        scenario.workload().amp_count().iter().for_each(|count| report("note", count));
        scenario.workload().warnings().iter().for_each(|warning| report("warning", warning));
        if scenario.members().is_empty() {
            return Err(Error::new(spoolcast::ErrorKind::Input, "the input has no statement to plan"));
        }
        let scenario = scenario.with(changes)?;
        scenario.notes().iter().for_each(|note| report("warning", note));
        Ok((scenario, if faults.is_empty() { Status::Success } else { Status::Faulty }))
    }
}

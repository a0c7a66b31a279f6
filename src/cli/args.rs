//! Options that several subcommands take.

use std::path::{Path, PathBuf};

use clap::ValueEnum;
use rayon::{ThreadPool, ThreadPoolBuilder};
pub use spoolcast::FILLED_IN;
use spoolcast::rules::Selection;
use spoolcast::{Error, Inputs, Planner, PlannerOptions, Result, Rules};

/// The files of a run, and the system.
#[derive(clap::Args)]
pub struct InputArgs {
    /// Scripts, exports, .toml settings and bundles, or folders of them; - reads standard input.
    #[arg(required = true, value_name = "FILE")]
    pub files: Vec<PathBuf>,
    /// Short for --set amps=N.
    #[arg(long, value_name = "N", allow_negative_numbers = true, help_heading = "System")]
    amps: Option<String>,
    /// Any system setting, such as load.awt_busy=0.8, joins.hash=false, mode=ansi or search=greedy.
    #[arg(long = "set", value_name = "KEY=VALUE", value_parser = pair, help_heading = "System")]
    settings: Vec<(String, String)>,
    /// What to minimise.
    #[arg(long, value_parser = ["elapsed", "cpu", "io", "spool"], help_heading = "System")]
    objective: Option<String>,
    /// The value of ${NAME} in scripts.
    #[arg(long = "define", value_name = "NAME=VALUE", value_parser = pair)]
    variables: Vec<(String, String)>,
}

/// Reads `KEY=VALUE`.
pub fn pair(text: &str) -> std::result::Result<(String, String), String> {
    text.split_once('=').map(|(key, value)| (key.into(), value.into())).ok_or("it has no `=`".into())
}

impl InputArgs {
    pub fn read(&self) -> Result<Inputs> {
        Ok(self.configure(Inputs::read(&self.files)?))
    }

    /// Some inputs with these settings and variables.
    pub fn configure(&self, mut inputs: Inputs) -> Inputs {
        inputs.settings.extend_from_slice(&self.settings);
        inputs.variables.extend_from_slice(&self.variables);
        if let Some(amps) = &self.amps {
            inputs = inputs.with_setting("amps", amps);
        }
        if let Some(objective) = &self.objective {
            inputs = inputs.with_setting("objective", objective);
        }
        inputs
    }
}

/// The rules and the budget.
#[derive(clap::Args)]
#[command(next_help_heading = "Search")]
pub struct SearchArgs {
    /// Which rewrites to use [default: all for optimize, else teradata].
    #[arg(long, value_enum)]
    rules: Option<Rules>,
    /// Also use the rules of this file.
    #[arg(long = "rules-file", value_name = "FILE")]
    rules_files: Vec<PathBuf>,
    /// Switch a rule off; `spoolcast rules list` names them.
    #[arg(long, value_name = "RULE", value_delimiter = ',')]
    disable: Vec<String>,
    /// Switch a rule on.
    #[arg(long, value_name = "RULE", value_delimiter = ',')]
    enable: Vec<String>,
    /// Lift the budget of the join search.
    #[arg(long)]
    exhaustive: bool,
}

impl SearchArgs {
    pub fn planner(&self, default: Selection) -> Result<Planner> {
        let Self { rules, exhaustive, .. } = *self;
        PlannerOptions {
            rules,
            rules_files: self.rules_files.clone(),
            enable: self.enable.clone(),
            disable: self.disable.clone(),
            exhaustive,
        }
        .planner(default)
    }
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Format {
    Text,
    Json,
    /// One page that works offline.
    Html,
    Dot,
    Svg,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum ReportFormat {
    Text,
    Json,
}

/// Where results go, and in what form.
#[derive(clap::Args)]
#[command(next_help_heading = "Output")]
pub struct OutputArgs {
    #[arg(long, value_enum, default_value = "text")]
    pub format: Format,
    /// Write to this file instead of standard output. It is replaced only once the result is whole.
    #[arg(long, short, value_name = "FILE")]
    pub output: Option<PathBuf>,
    /// Threads to plan on [default: one for each core].
    #[arg(long, short, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    pub jobs: Option<u16>,
}

impl OutputArgs {
    /// Refuses to write over one of the run's own inputs.
    pub fn check(&self, inputs: &Inputs) -> Result<()> {
        spare_sources(self.output.as_deref(), inputs)
    }
}

/// The threads that `--jobs` asks for.
pub fn thread_pool(jobs: Option<u16>) -> Result<ThreadPool> {
    // To rayon, 0 is one for each core.
    ThreadPoolBuilder::new().num_threads(jobs.unwrap_or(0).into()).build().map_err(Error::usage)
}

/// Refuses an output file that is one of the sources.
pub fn spare_sources(output: Option<&Path>, inputs: &Inputs) -> Result<()> {
    spare(output, inputs.sources.iter().map(|source| &source.name))
}

/// Refuses an output file that is one of these inputs.
pub fn spare(output: Option<&Path>, inputs: impl IntoIterator<Item = impl AsRef<Path>>) -> Result<()> {
    let Some(target) = output.and_then(|path| path.canonicalize().ok()) else { return Ok(()) };
    match inputs.into_iter().find(|input| input.as_ref().canonicalize().is_ok_and(|path| path == target)) {
        Some(input) => Err(Error::usage(format!("the output would overwrite the input {}", input.as_ref().display()))),
        None => Ok(()),
    }
}

/// A folder has not left out what the command is given in another way.
pub fn forget_left_out(inputs: &mut Inputs, used: &Path) {
    let Ok(used) = used.canonicalize() else { return };
    inputs.left_out.retain(|file| !Path::new(&file.path).canonicalize().is_ok_and(|path| path == used));
}

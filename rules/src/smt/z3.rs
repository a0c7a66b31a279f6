//! Z3, as a program that is talked to through pipes.

use std::io::{self, BufRead, BufReader, Write};
use std::path::PathBuf;
use std::process::{Child, ChildStdin, Command, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use spoolcast_algebra::{DataType, Value};

use crate::smt::symbolic::Scalar;
use crate::smt::types::value_of;

/// How long after its own time limit Z3 is given up on. In some steps it does not look at the clock.
const GRACE: Duration = Duration::from_secs(5);

const OUT_OF_TIME: SolverError = SolverError::Unsettled("Z3 did not settle a query within its time limit");

/// How to run Z3.
#[derive(Clone, Debug)]
pub struct Z3 {
    /// A path, or a name to look for on PATH.
    pub program: PathBuf,
    /// For each query.
    pub time_limit: Duration,
}

impl Default for Z3 {
    fn default() -> Self {
        Self { program: "z3".into(), time_limit: Duration::from_secs(10) }
    }
}

/// Why Z3 gave no answer.
#[derive(Debug, thiserror::Error)]
pub enum SolverError {
    /// There is no such program.
    #[error("there is no program `{}`; `pip install z3-solver` installs Z3", .0.display())]
    NotInstalled(PathBuf),
    /// The query is still open, for this reason. [`prove`](super::prove) makes a verdict of it.
    #[error("{0}")]
    Unsettled(&'static str),
    /// It could not be started or written to.
    #[error("Z3 could not be run: {0}")]
    Io(#[from] io::Error),
    /// It has exited.
    #[error("Z3 ended without an answer")]
    Ended,
    /// It wrote this in place of an answer.
    #[error("Z3 answered `{0}`")]
    Unexpected(String),
}

pub type Result<T> = std::result::Result<T, SolverError>;

/// A running Z3, which ends when this is dropped.
pub struct Solver {
    child: Child,
    input: ChildStdin,
    lines: Receiver<String>,
    patience: Duration,
}

impl Solver {
    pub fn start(z3: &Z3) -> Result<Self> {
        let mut command = Command::new(&z3.program);
        let time_limit = format!("-t:{}", z3.time_limit.as_millis().max(1));
        command.args(["-in", &time_limit]).stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut child = command.spawn().map_err(|error| match error.kind() {
            io::ErrorKind::NotFound => SolverError::NotInstalled(z3.program.clone()),
            _ => error.into(),
        })?;
        let input = child.stdin.take().expect("it is piped");
        let output = BufReader::new(child.stdout.take().expect("it is piped"));
        // A pipe cannot be read with a time limit, but a channel can.
        let (sender, lines) = mpsc::channel();
        thread::spawn(move || output.lines().map_while(io::Result::ok).try_for_each(|line| sender.send(line)));
        Ok(Self { child, input, lines, patience: z3.time_limit.saturating_add(GRACE) })
    }

    /// Sends commands that have no answer. An error in them is read in place of the next answer.
    pub fn tell(&mut self, commands: &str) -> Result<()> {
        Ok(self.input.write_all(format!("{commands}\n").as_bytes())?)
    }

    fn ask(&mut self, command: &str) -> Result<String> {
        self.tell(command)?;
        self.lines.recv_timeout(self.patience).map_err(|error| match error {
            RecvTimeoutError::Timeout => OUT_OF_TIME,
            RecvTimeoutError::Disconnected => SolverError::Ended,
        })
    }

    /// Whether all that has been asserted can hold at once.
    pub fn is_satisfiable(&mut self) -> Result<bool> {
        match self.ask("(check-sat)")?.as_str() {
            "sat" => Ok(true),
            "unsat" => Ok(false),
            "unknown" => Err(OUT_OF_TIME),
            other => Err(SolverError::Unexpected(other.into())),
        }
    }

    /// The value of a `Bool` or an `Int`, in the example that has just been found.
    pub fn value<T: std::str::FromStr>(&mut self, formula: &str) -> Result<T> {
        let answer = self.ask(&format!("(eval {formula} :completion true)"))?;
        // A negative number is written `(- 1)`.
        answer.replace(['(', ' ', ')'], "").parse().map_err(|_| SolverError::Unexpected(answer))
    }

    /// The same of a scalar; `None` if it fails.
    pub fn value_of(&mut self, scalar: &Scalar) -> Result<Option<Value>> {
        if self.value(&scalar.fails)? {
            return Ok(None);
        }
        Ok(Some(if self.value(&scalar.null)? {
            Value::Null
        } else if scalar.ty == DataType::Boolean {
            Value::Boolean(self.value(&scalar.value)?)
        } else {
            let units = self.value(&scalar.value)?;
            value_of(units, scalar.ty).ok_or_else(|| SolverError::Unexpected(units.to_string()))?
        }))
    }
}

impl Drop for Solver {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
    }
}

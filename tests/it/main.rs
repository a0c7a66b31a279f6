//! The library and the command line, as their users meet them.

mod advice;
mod change;
mod cli;
mod design;
mod exports;
mod fixes;
mod gains;
mod golden;
mod map;
mod migration;
mod partitions;
mod replay;
mod rewrites;
mod rules;
mod scenario;
mod scripts;
mod search;
mod sweep;
mod workloads;

use std::process::Command;

/// What a run of the binary gave.
struct Run {
    code: i32,
    stdout: String,
    stderr: String,
}

impl Run {
    fn json(&self) -> serde_json::Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error}: {}{}", self.stdout, self.stderr))
    }
}

/// Runs the binary from the project's root.
fn spoolcast(args: &[&str]) -> Run {
    let output = Command::new(env!("CARGO_BIN_EXE_spoolcast")).args(args).output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    Run { code: output.status.code().unwrap(), stdout: text(output.stdout), stderr: text(output.stderr) }
}

//! The library and the command line, as their users meet them.

mod advice;
mod amps;
mod best_subset;
mod change;
mod cli;
mod constraints;
mod cures;
mod dates;
mod design;
mod design_refinement;
mod dml;
mod edits;
mod edits_to_read;
mod egraph;
mod expert_rewrites;
mod exports;
mod fixes;
mod front_door;
mod gains;
mod golden;
mod imports;
mod join_index_rows;
mod join_indexes;
mod joins;
mod known_values;
mod map;
mod migration;
mod partial_grouping;
mod partitions;
mod passwords;
mod patches;
mod proofs;
mod replay;
mod rewrites;
mod rules;
mod scenario;
mod score;
mod scripts;
mod search;
mod storage;
mod sweep;
mod true_rows;
mod unread;
mod verify;
mod warehouse;
mod workloads;

use std::path::Path;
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
    spoolcast_in(Path::new("."), args)
}

fn spoolcast_in(folder: &Path, args: &[&str]) -> Run {
    run(binary().current_dir(folder).args(args))
}

fn binary() -> Command {
    Command::new(env!("CARGO_BIN_EXE_spoolcast"))
}

fn run(command: &mut Command) -> Run {
    let output = command.output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    Run { code: output.status.code().unwrap(), stdout: text(output.stdout), stderr: text(output.stderr) }
}

/// A temporary folder to run the binary in.
struct Folder(tempfile::TempDir);

impl Folder {
    /// With a file for each path and text.
    fn of(files: &[(&str, &str)]) -> Self {
        let folder = Self(tempfile::tempdir().unwrap());
        for (name, text) in files {
            let path = folder.path().join(name);
            std::fs::create_dir_all(path.parent().unwrap()).unwrap();
            std::fs::write(path, text).unwrap();
        }
        folder
    }

    fn path(&self) -> &Path {
        self.0.path()
    }

    fn run(&self, args: &[&str]) -> Run {
        spoolcast_in(self.path(), args)
    }
}

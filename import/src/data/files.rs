//! Finding a table's file of rows, and opening it as a stream of text.

use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use itertools::Itertools;
use rustc_hash::FxHashMap;
use spoolcast_catalog::{Statistics, Table};

use super::collector::Collector;
use super::reader::DataReader;
use crate::fault::FileFault;

/// Files of rows are large, so they are read in fewer pieces than the default of 8 KiB would take.
const BUFFER_BYTES: usize = 64 * 1024;

/// A stream of bytes as UTF-8, which it is taken to be unless a byte order mark says otherwise.
pub fn decoded(bytes: impl Read) -> impl BufRead {
    BufReader::with_capacity(BUFFER_BYTES, encoding_rs_io::DecodeReaderBytes::new(bytes))
}

/// Opens a file for reading. An error names it.
pub fn open(path: &Path) -> Result<File, FileFault> {
    File::open(path).map_err(|error| FileFault::of_whole_file(path.display(), error))
}

/// A folder with a file of rows for each table: `table.csv` or `database.table.csv`, in any letter case.
pub struct DataFolder {
    /// By name in lower case, without the extension.
    files: FxHashMap<String, Vec<PathBuf>>,
}

impl DataFolder {
    /// Lists the folder. No file is read yet.
    pub fn open(folder: &Path) -> Result<Self, FileFault> {
        let entries = std::fs::read_dir(folder).and_then(|entries| entries.map_ok(|entry| entry.path()).collect());
        let paths: Vec<PathBuf> = entries.map_err(|error| FileFault::of_whole_file(folder.display(), error))?;
        let mut files = FxHashMap::<_, Vec<_>>::default();
        for path in paths.into_iter().sorted() {
            let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
            if let Some((stem, "csv" | "tsv" | "txt")) = name.rsplit_once('.') {
                files.entry(stem.to_owned()).or_default().push(path);
            }
        }
        Ok(Self { files })
    }

    /// The file of a table's rows, if it has one.
    pub fn file_of(&self, table: &Table) -> Result<Option<&Path>, FileFault> {
        let named = |name: String| self.files.get(&name.to_lowercase()).map(Vec::as_slice);
        match named(table.name.to_string()).or_else(|| named(table.name.name.to_string())) {
            Some([first, second, ..]) => Err(FileFault::of_whole_file(
                first.display(),
                format!("{} holds rows of the same table", second.display()),
            )),
            Some([only]) => Ok(Some(only)),
            Some([]) | None => Ok(None),
        }
    }

    /// Every file of rows.
    pub fn files(&self) -> impl Iterator<Item = &Path> {
        self.files.values().flatten().map(PathBuf::as_path).sorted()
    }
}

/// The statistics of a table's rows, which are read from the bytes of the file named.
pub fn collect(table: &Table, file: &str, bytes: impl Read) -> Result<Statistics, FileFault> {
    let read = || {
        let mut reader = DataReader::new(decoded(bytes), table)?;
        let mut collector = Collector::new(table);
        while let Some(row) = reader.next_row()? {
            collector.add(row);
        }
        Ok(collector.finish())
    };
    read().map_err(|fault| FileFault { file: file.into(), fault })
}

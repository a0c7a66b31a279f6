//! DBC.TableSizeV, with a row for each table and AMP or a sum for each table, and DBC.DiskSpaceV.

use std::collections::BTreeMap;
use std::io::BufRead;

use itertools::Itertools;
use rustc_hash::FxHashSet;
use spoolcast_algebra::ObjectName;
use spoolcast_catalog::Statistics;

use super::ByTable;
use crate::amps;
use crate::fault::Fault;
use crate::names::TableNames;
use crate::tabular::{Header, Reader};

pub(crate) struct Sizes {
    /// Empty for DBC.DiskSpaceV, which names no table.
    pub tables: ByTable,
    pub amps: Option<u32>,
}

/// One table's rows of DBC.TableSizeV, or all those of DBC.DiskSpaceV.
#[derive(Default)]
struct Size {
    /// The rows of the export, which are the AMPs if it has one for each.
    parts: f64,
    bytes: f64,
    largest_part_bytes: f64,
    vprocs: FxHashSet<u32>,
}

pub(crate) fn read<R: BufRead>(
    reader: &mut Reader<R>,
    header: &Header,
    warnings: &mut Vec<Fault>,
) -> Result<Sizes, Fault> {
    let sizes = sum_by_table(reader, header)?;
    let vprocs = sizes.values().map(|size| &size.vprocs).filter(|vprocs| !vprocs.is_empty()).collect_vec();
    let amps = amps::of_vprocs(&vprocs);
    if let Some(amps) = amps {
        if let Some((Some(name), _)) = sizes.iter().find(|(_, size)| size.lacks_vprocs(amps)) {
            let message = format!("{name} lacks some Vprocs; unless it is on a sparse map, its size is too small");
            warnings.push(Fault::on_line(header.line(), message));
        }
    } else if !vprocs.is_empty() {
        let message = "the export lacks some Vprocs, so it gives no AMP count and its sizes may be too small";
        warnings.push(Fault::on_line(header.line(), message));
    }
    let tables = sizes.into_iter().filter_map(|(name, size)| Some((name?, size.statistics()))).collect();
    Ok(Sizes { tables, amps })
}

fn sum_by_table<R: BufRead>(
    reader: &mut Reader<R>,
    header: &Header,
) -> Result<BTreeMap<Option<ObjectName>, Size>, Fault> {
    let table_names = TableNames::of(header).ok();
    let current_perm = header.require("CurrentPerm")?;
    let vproc = header.find("Vproc");
    reader.learn_notation([current_perm]);
    let mut sizes = BTreeMap::<_, Size>::new();
    while let Some(row) = reader.next_row()? {
        let Some(bytes) = row.cell(current_perm).count()? else { continue };
        let table = table_names.as_ref().map(|names| names.read(row)).transpose()?;
        sizes.entry(table).or_default().add(row.cell(vproc).count()?, bytes);
    }
    Ok(sizes)
}

impl Size {
    fn add(&mut self, vproc: Option<f64>, bytes: f64) {
        // BTEQ adds to a file that exists, so a row may be there twice.
        let is_new = vproc.is_none_or(|vproc| self.vprocs.insert(vproc as u32));
        if is_new {
            self.parts += 1.0;
            self.bytes += bytes;
            self.largest_part_bytes = self.largest_part_bytes.max(bytes);
        }
    }

    /// A single Vproc is no sign of it: a sparse map mostly has one AMP.
    fn lacks_vprocs(&self, amps: u32) -> bool {
        self.vprocs.len() > 1 && self.vprocs.len() < amps as usize
    }

    fn statistics(&self) -> Statistics {
        let shows_skew = self.parts > 1.0 && self.bytes > 0.0;
        let skew = shows_skew.then(|| self.largest_part_bytes * self.parts / self.bytes);
        Statistics { bytes: Some(self.bytes), skew, ..Statistics::default() }
    }
}

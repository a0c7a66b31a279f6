//! Indexes, from the row that DBC.IndicesV has for each of their columns.

use std::collections::BTreeMap;

use itertools::Itertools;
use spoolcast_algebra::Name;

use crate::fault::Fault;
use crate::names::quoted;
use crate::tabular::{Header, Row};

/// A primary key or unique constraint with this IndexNumber serves as the primary index.
const PRIMARY_INDEX_NUMBER: u64 = 1;

#[derive(Clone, Debug, Default)]
pub(super) struct Index {
    pub is_primary: bool,
    is_unique: bool,
    name: Option<Name>,
    /// By ColumnPosition.
    columns: BTreeMap<u64, Name>,
    ordered_by: Option<Name>,
}

impl Index {
    /// The index as CREATE TABLE defines it.
    pub fn clause(&self) -> String {
        let unique = if self.is_unique { "UNIQUE " } else { "" };
        let primary = if self.is_primary { "PRIMARY " } else { "" };
        let name = self.name.as_ref().map_or(String::new(), |name| quoted(name) + " ");
        let columns = self.columns.values().map(quoted).join(", ");
        let order = match &self.ordered_by {
            Some(column) => format!(" ORDER BY VALUES ({})", quoted(column)),
            None => String::new(),
        };
        format!("{unique}{primary}INDEX {name}({columns}){order}")
    }
}

/// What IndexType says of a row.
#[derive(Clone, Copy, PartialEq, Eq)]
enum IndexType {
    Primary,
    /// A secondary index, or a constraint that is enforced by one.
    Secondary,
    ValueOrdered,
    /// The row names the column that its index is ordered by, not one that it is on.
    OrderingColumn,
}

impl IndexType {
    /// `None` for a kind that its columns do not define, such as a join index.
    fn of(code: char) -> Option<Self> {
        match code {
            'P' | 'Q' | 'A' => Some(Self::Primary),
            'S' | 'K' | 'U' | 'H' | 'O' => Some(Self::Secondary),
            'V' => Some(Self::ValueOrdered),
            'I' => Some(Self::OrderingColumn),
            _ => None,
        }
    }
}

/// Where a row belongs among its table's indexes.
pub(super) struct Entry {
    pub index_number: u64,
    index_type: IndexType,
    position: Option<f64>,
}

/// Which column of the export has what.
pub(super) struct IndexPlaces {
    index_type: usize,
    column_name: usize,
    index_number: usize,
    unique_flag: usize,
    position: Option<usize>,
    index_name: Option<usize>,
}

impl IndexPlaces {
    pub fn of(header: &Header) -> Result<Self, Fault> {
        Ok(Self {
            index_type: header.require("IndexType")?,
            column_name: header.require("ColumnName")?,
            index_number: header.require("IndexNumber")?,
            unique_flag: header.require("UniqueFlag")?,
            position: header.find("ColumnPosition"),
            index_name: header.find("IndexName"),
        })
    }

    /// `None` for a row of an index that cannot be defined, which is warned of at its first column.
    pub fn entry(&self, row: Row, warnings: &mut Vec<Fault>) -> Result<Option<Entry>, Fault> {
        let index_number = row.cell(self.index_number).count()?.unwrap_or(0.0) as u64;
        let position = row.cell(self.position).count()?;
        let code = row.cell(self.index_type);
        let Some(index_type) = code.flag().and_then(IndexType::of) else {
            if position.is_none_or(|position| position == 1.0) {
                warnings.push(code.unfit("is a kind of index that IndicesV does not define; give its SHOW text"));
            }
            return Ok(None);
        };
        Ok(Some(Entry { index_number, index_type, position }))
    }

    pub fn add_column(&self, row: Row, entry: &Entry, index: &mut Index) -> Result<(), Fault> {
        let column = Name::new(row.cell(self.column_name).required_text()?);
        if entry.index_type == IndexType::OrderingColumn {
            index.ordered_by = Some(column);
            return Ok(());
        }
        index.is_primary = entry.index_number == PRIMARY_INDEX_NUMBER || entry.index_type == IndexType::Primary;
        index.is_unique = row.cell(self.unique_flag).flag() == Some('Y');
        index.name = row.cell(self.index_name).text().map(Name::new);
        if entry.index_type == IndexType::ValueOrdered && index.ordered_by.is_none() {
            index.ordered_by = Some(column.clone());
        }
        let position = entry.position.map_or(index.columns.len() as u64, |position| position as u64);
        index.columns.insert(position, column);
        Ok(())
    }
}

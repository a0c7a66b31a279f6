//! What a physical operator gives.

use spoolcast_algebra::Id;

use super::placement::Placement;
use crate::cost::Volume;
use crate::prepare::PathId;
use crate::steps::{Geography, Order};

/// The rows of a class, with their physical properties.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct RowSet {
    pub class: Id,
    pub storage: Storage,
    pub placement: Placement,
    /// How the rows are sorted on each AMP.
    pub order: Option<Order>,
    /// Whether they are a subquery's that have lost their duplicates, and so are fewer than the class has.
    pub is_deduplicated: bool,
    pub volume: Volume,
}

/// What a reader has to do to get at rows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Storage {
    /// Nothing: they come out of a step that has yet to write them.
    Piped,
    /// The same, where that step probes hash tables as it scans this table, and so could probe one more.
    Probing(PathId),
    /// Nothing but start a step: they are one row of constants, or none.
    Constants,
    /// Read a table in place.
    Table(PathId),
    /// Read a spool that holds this class, which may have more rows and columns than are wanted.
    Spool(Id),
    /// The same, where a sort has removed the duplicates. That spool can be a statement's result as it is, so a cheaper
    /// one of another kind does not make it needless.
    DistinctSpool(Id),
    /// Read a spool that is written for this reader, who may therefore have it sorted.
    NewSpool(Geography),
}

impl RowSet {
    /// The access path, if the rows are read in place.
    pub fn table(&self) -> Option<PathId> {
        match self.storage {
            Storage::Table(path) => Some(path),
            _ => None,
        }
    }

    pub fn is_piped(&self) -> bool {
        matches!(self.storage, Storage::Piped | Storage::Probing(_))
    }

    pub fn is_spool(&self) -> bool {
        matches!(self.storage, Storage::Spool(_) | Storage::DistinctSpool(_) | Storage::NewSpool(_))
    }

    pub fn is_new_spool(&self) -> bool {
        matches!(self.storage, Storage::NewSpool(_))
    }

    /// How the rows came to their AMPs. Rows that were not moved for this reader count as local.
    pub fn geography(&self) -> Geography {
        match self.storage {
            Storage::NewSpool(geography) => geography,
            _ => Geography::Local,
        }
    }

    /// The same rows in an order that goes by their hash key. Where nobody can name that key, it is of no use.
    pub fn ordered(self, order: Option<Order>) -> RowSet {
        RowSet { order: self.placement.key().and(order), ..self }
    }

    /// Whether any reader would do as well with these rows as with the same rows stored, placed and sorted so.
    pub fn serves(&self, storage: Storage, placement: &Placement, order: Option<Order>) -> bool {
        let is_stored_so = self.storage == storage || (storage == Storage::Piped && self.is_piped());
        self.placement.serves(placement) && is_stored_so && (order.is_none() || self.order == order)
    }
}

//! What a method that joins a pair of inputs is.

use std::fmt::Debug;

use spoolcast_algebra::{JoinKind, Scalars};

use crate::cost::{Meter, Volume};
use crate::physical::costing::Costing;
use crate::physical::plan::Join;
use crate::physical::row_set::RowSet;
use crate::policy::FixedChoices;
use crate::prepare::{AccessPath, LogicalJoin, Side};
use crate::steps::{Amps, JoinMethod};

/// A way for each AMP to join its own rows of two inputs.
///
/// It is shown only pairs on which a join is right: those that are hashed alike on join keys, and those of which the
/// first is duplicated.
pub(crate) trait JoinAlgorithm: Debug + Sync {
    /// What a plan calls it.
    fn method(&self) -> JoinMethod;

    /// The words by which `--why` tells it from another that is called the same.
    fn refinement(&self) -> Option<&'static str> {
        None
    }

    /// Whether it is shown sorted pairs or unsorted ones.
    fn input_order(&self) -> InputOrder;

    /// Whether it can join this pair.
    fn applies(&self, pair: &Pair) -> bool;

    /// Whether Teradata would not use it on a pair that it applies to, whatever the cost.
    fn is_ruled_out(&self, _pair: &Pair, _fixed: FixedChoices) -> bool {
        false
    }

    /// Its own work. The step has been started, spools and the first input have been read, and keys have been
    /// translated. If the second input is a table, reading it is left to the method, which may skip some of it.
    fn charge(&self, pair: &Pair, meter: &mut Meter);

    /// Whether the result of inputs that are hashed alike comes out in the order of their row hash.
    fn keeps_order(&self) -> bool {
        false
    }

    /// Whether its step can go on to probe further hash tables, if it is an inner join.
    fn starts_n_way_join(&self) -> bool {
        false
    }

    /// Adds to the plan's join whatever is particular to the method.
    fn annotate(&self, _pair: &Pair, _join: &mut Join) {}
}

/// The order in which a join method needs its inputs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum InputOrder {
    Any,
    /// By the row hash of the join's keys, within each partition if there are any.
    Sorted,
}

/// The inputs of a join, in the roles that a method gives them.
#[derive(Clone, Copy)]
pub(crate) struct Pair<'a> {
    pub costing: &'a Costing<'a>,
    pub join: &'a LogicalJoin<'a>,
    /// The input that is held in memory, or read in full to find rows of the other. If one input is duplicated, it is
    /// this one.
    pub first: &'a RowSet,
    pub second: &'a RowSet,
    /// Which input of the logical join the first is.
    pub first_side: Side,
}

impl<'a> Pair<'a> {
    /// From the left and the right input.
    pub fn new(costing: &'a Costing, join: &'a LogicalJoin, inputs: [&'a RowSet; 2], first_side: Side) -> Pair<'a> {
        Pair { costing, join, first: inputs[first_side], second: inputs[first_side.other()], first_side }
    }

    pub fn second_side(&self) -> Side {
        self.first_side.other()
    }

    /// The AMPs that take part.
    ///
    /// Two inputs that each lie on one AMP need not lie on the same. Then no rows match, and only a full join returns
    /// rows from both AMPs.
    #[inline]
    pub fn amps(&self) -> Amps {
        match (self.first.placement.amps(), self.second.placement.amps()) {
            (Amps::All, Amps::All) => Amps::All,
            (Amps::One, Amps::One) if self.join.kind != JoinKind::Full => Amps::One,
            _ if self.group_side().is_some() => Amps::Group,
            _ => Amps::All,
        }
    }

    /// Their number, for [`Meter::charge`].
    #[inline]
    pub fn amp_count(&self) -> f64 {
        match self.amps() {
            Amps::All => self.costing.amps,
            Amps::Group => self.first.volume.amps.min(self.second.volume.amps),
            Amps::One | Amps::Two => 1.0,
        }
    }

    /// The input that lies on few AMPs, if only those need take part: the other is a table, of which only the rows
    /// that match are wanted (manual, p. 388).
    pub fn group_side(&self) -> Option<Side> {
        let inputs = self.first_side.pair(self.first, self.second);
        Side::BOTH.into_iter().find(|&side| {
            let other = inputs[side.other()];
            self.costing.is_on_few_amps(inputs[side]) && other.table().is_some() && !self.join.preserves(side.other())
        })
    }

    /// The estimated rows of the join's result, over all AMPs.
    pub fn result_rows(&self) -> f64 {
        self.costing.prepared.rows(self.join.class)
    }

    /// The path of the second input, if it is a table that is read in place.
    pub fn second_table(&self) -> Option<&'a AccessPath> {
        self.costing.path_of(self.second)
    }

    /// Reads the whole of the second input, if it is a table.
    pub fn read_second_table(&self, meter: &mut Meter) {
        if self.second.table().is_some() {
            self.costing.read(meter, self.second);
        }
    }

    /// Whether a hash join of the pair would be of the in-memory kind, which no inclusion or exclusion join is
    /// (manual, p. 279).
    pub fn is_hashed_in_memory(&self) -> bool {
        self.costing.system.joins_in_memory() && self.join.kind.returns_right()
    }

    /// What a pass over an input reads: of a table, also the rows that fail its conditions.
    pub fn stored(&self, input: &'a RowSet) -> &'a Volume {
        input.table().map_or(&input.volume, |path| self.costing.stored(path))
    }
}

/// Whether rows are a scan of a table with several partitions, and so in hash order only within each.
pub(super) fn is_partitioned_scan(costing: &Costing, rows: &RowSet) -> bool {
    costing.path_of(rows).is_some_and(|path| path.is_partitioned() && path.is_scan())
}

/// What a join equates with each partitioning column of the table on one side, if it equates them all.
pub(crate) fn partition_partners(costing: &Costing, join: &LogicalJoin, side: Side) -> Option<Scalars> {
    let class = join.inputs[side];
    let columns = costing.prepared.table(class)?.partitioned_on.as_ref()?;
    columns.iter().map(|&column| join.partner(side, costing.prepared.estimates.canonical(class, column))).collect()
}

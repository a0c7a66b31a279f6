//! What every physical operator is.

use std::fmt::Debug;

use spoolcast_algebra::DefinitionId;

use super::builder::{Builder, Charged, Source};
use super::costing::Costing;
use super::row_set::RowSet;
use crate::cost::Meter;
use crate::prepare::Prepared;
use crate::steps::JoinMethod;

/// One way to compute rows: a physical operator, or an enforcer that only moves, stores or sorts them.
///
/// The search calls [`output`](Self::output) and [`charge`](Self::charge) to compare it with its rivals, and `--why`
/// to price those that lost. Building calls the same two again, with all skew in view, and then
/// [`build`](Self::build). So neither may depend on anything but its arguments.
pub(crate) trait Algorithm: BoxedCopy + Debug + Send + Sync + 'static {
    fn role(&self) -> Role;

    /// The words by which `--why` tells it from another algorithm with its role.
    fn refinement(&self) -> Option<&'static str> {
        None
    }

    /// The rows that it gives.
    fn output(&self, costing: &Costing, inputs: &[&RowSet]) -> RowSet;

    /// All its work. Until it starts a step, the work falls to the step that handles its input.
    fn charge(&self, costing: &Costing, meter: &mut Meter, inputs: &[&RowSet], output: &RowSet);

    /// Says what the steps that `charge` started read and do, and where a reader finds the rows.
    fn build(&self, builder: &mut Builder, charged: Charged) -> Source;

    /// What does its job when a plan made with `old` is priced under other statistics or on another system, if
    /// anything can.
    fn carried_over(&self, _old: &Prepared, _new: &Costing) -> Option<Box<dyn Algorithm>> {
        Some(self.boxed_copy())
    }
}

/// What the search and `--why` need to know of an algorithm.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    /// It gives its input's rows in another place or form.
    Enforcer,
    /// It works on each row within whatever step handles that row.
    Stage,
    /// It has no input, and is no table.
    Constants,
    /// Its input is the spool of a definition, which is paid for once and not by each reader.
    ReadsDefinition(DefinitionId),
    Join(JoinMethod),
    Union,
    /// It removes the duplicates of its input's spool.
    Distinct,
    /// It is a step on one input. `--why` puts these words before that input.
    Step(&'static str),
    /// It ends the statement.
    Action,
}

/// Lets a chosen algorithm outlive the arena of its search.
pub(crate) trait BoxedCopy {
    fn boxed_copy(&self) -> Box<dyn Algorithm>;
}

impl<A: Algorithm + Copy> BoxedCopy for A {
    fn boxed_copy(&self) -> Box<dyn Algorithm> {
        Box::new(*self)
    }
}

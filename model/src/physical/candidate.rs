//! Plans under consideration.

use std::cell::Cell;

use super::algorithm::{Algorithm, Role};
use super::costing::Costing;
use super::row_set::RowSet;
use crate::prepare::MemberId;

/// One way to get the rows of a class: an algorithm over other candidates, with what it gives and costs.
pub(crate) struct Candidate<'a> {
    pub rows: RowSet,
    /// Of everything up to here: not of writing piped rows, nor of reading stored ones.
    pub cost: f64,
    /// With the reading of a spool, which every reader pays in full. How much of a table is read is up to the reader.
    pub cost_when_read: f64,
    pub algorithm: &'a dyn Algorithm,
    pub inputs: &'a [&'a Candidate<'a>],
    /// The logical operator that it carries out. An enforcer has none.
    pub member: Option<MemberId>,
    /// The same spool sorted by row hash, once some merge join has asked for that.
    pub(super) sorted: Cell<Option<&'a Candidate<'a>>>,
    /// The same stored rows coming out of a RETRIEVE, once some spool has asked for that.
    pub(super) retrieved: Cell<Option<&'a Candidate<'a>>>,
}

/// The candidates kept for one requirement.
pub(crate) type Winners<'a> = &'a [&'a Candidate<'a>];

/// The winners of two lists, the first's before the second's.
pub(super) fn both<'a>(costing: &'a Costing, first: &[&'a Candidate<'a>], second: Winners<'a>) -> Winners<'a> {
    costing.arena.alloc_slice_copy(&[first, second].concat())
}

impl<'a> Candidate<'a> {
    /// Applies an algorithm to inputs.
    #[inline]
    pub fn new(
        costing: &'a Costing,
        algorithm: impl Algorithm + Copy,
        inputs: &[&'a Candidate<'a>],
    ) -> &'a Candidate<'a> {
        let rows = Candidate::output_of(costing, &algorithm, inputs);
        let cost = Candidate::cost_of(costing, &algorithm, inputs, &rows);
        Candidate::priced(costing, costing.arena.alloc(algorithm), inputs, rows, cost, None)
    }

    /// The rows that an algorithm would give.
    #[inline]
    pub fn output_of(costing: &Costing, algorithm: &impl Algorithm, inputs: &[&Candidate]) -> RowSet {
        with_rows(inputs, |inputs| algorithm.output(costing, inputs))
    }

    /// What it would cost with its inputs.
    #[inline]
    pub fn cost_of(costing: &Costing, algorithm: &impl Algorithm, inputs: &[&Candidate], output: &RowSet) -> f64 {
        let own = with_rows(inputs, |inputs| costing.price(|meter| algorithm.charge(costing, meter, inputs, output)));
        match algorithm.role() {
            Role::ReadsDefinition(_) => own,
            _ => inputs.iter().map(|input| input.cost).sum::<f64>() + own,
        }
    }

    /// A candidate whose rows and cost are known already.
    #[inline(always)]
    pub fn priced(
        costing: &'a Costing,
        algorithm: &'a dyn Algorithm,
        inputs: &[&'a Candidate<'a>],
        rows: RowSet,
        cost: f64,
        member: Option<MemberId>,
    ) -> &'a Candidate<'a> {
        let reading = if rows.is_spool() { costing.price(|meter| costing.read(meter, &rows)) } else { 0.0 };
        let inputs = costing.arena.alloc_slice_copy(inputs);
        let cost_when_read = cost + reading;
        costing.arena.alloc(Candidate {
            rows,
            cost,
            cost_when_read,
            algorithm,
            inputs,
            member,
            sorted: Cell::new(None),
            retrieved: Cell::new(None),
        })
    }
}

/// Calls `work` with the rows of some candidates, without allocating unless they are a union's.
#[inline(always)]
fn with_rows<T>(inputs: &[&Candidate], work: impl FnOnce(&[&RowSet]) -> T) -> T {
    match inputs {
        [only] => work(&[&only.rows]),
        [left, right] => work(&[&left.rows, &right.rows]),
        any => work(&any.iter().map(|input| &input.rows).collect::<Vec<_>>()),
    }
}

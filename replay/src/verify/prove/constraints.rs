//! What follows for a stored row from its table's keys and references.

use itertools::Itertools;
use spoolcast_algebra::{DataType, TableId};
use spoolcast_catalog::TableColumn;

use crate::oracle::database::keys;
use crate::verify::laws::Law;
use crate::verify::logic::term::{Args, Domain, Head, Term};
use crate::verify::prove::Context;
use crate::verify::prove::classes::Symbol;
use crate::verify::prove::facts::{Facts, Task};
use crate::verify::schema::{self, Reference};

/// How many generations of a row's parents are found.
const MOST_GENERATIONS: usize = 3;

impl Facts {
    pub(super) fn obey_constraints(&mut self, cx: &mut Context, row: Term, generation: usize) {
        let Some(id) = cx.terms.table(row) else { return };
        let table = cx.catalog.table(id);
        if cx.allows(Law::Keys) {
            for (number, key) in keys(table).iter().enumerate() {
                let values = fields(cx, id, key, row).iter().map(|&value| self.class(cx.terms, value)).collect();
                let keyed = self.classes.add(Symbol::RowWithKey(id, number), values);
                self.classes.merge(keyed, self.known_class(row));
            }
        }
        if generation < MOST_GENERATIONS {
            for reference in
                schema::references(cx.catalog, table).iter().filter(|own| cx.follows(id, own)).collect_vec()
            {
                self.find_parent(cx, id, row, reference, generation);
            }
        }
    }

    fn find_parent(&mut self, cx: &mut Context, table: TableId, row: Term, reference: &Reference, generation: usize) {
        let parent = cx.terms.variable(Domain::Row(reference.parent));
        let own = fields(cx, table, &reference.columns, row);
        let theirs = fields(cx, reference.parent, &reference.parent_columns, parent);
        let is_joined = cx.terms.all_same(&own, &theirs);
        let refers = cx.terms.known(&own);
        if refers == Term::TRUE {
            self.assume(cx, is_joined);
            self.add_stored(cx.terms, parent);
            self.obey_constraints(cx, parent, generation + 1);
        } else if generation == 0 && table != reference.parent {
            let is_stored = cx.terms.apply(Head::Stored, &[parent]);
            let alternatives = [cx.terms.not(refers), cx.terms.and([is_stored, is_joined])];
            self.agenda.insert(0, Task::Clause(Args::from_slice(&alternatives)));
        }
    }
}

impl Context<'_> {
    /// Whether a proof may use a reference, and could need to.
    pub fn follows(&self, table: TableId, reference: &Reference) -> bool {
        let types = |id, positions: &[usize]| {
            let table = self.catalog.table(id);
            positions.iter().map(|&at| table.columns[at].ty).collect_vec()
        };
        let compare_alike = |(own, theirs): (DataType, DataType)| {
            own.hash_family() == theirs.hash_family()
                && own.is_numeric() == theirs.is_numeric()
                && own.collation(own) == theirs.collation(theirs)
        };
        self.allows(if reference.soft { Law::SoftForeignKeys } else { Law::ForeignKeys })
            && !reference.is_guess
            && self.tables.contains(&reference.parent)
            && types(table, &reference.columns)
                .into_iter()
                .zip(types(reference.parent, &reference.parent_columns))
                .all(compare_alike)
    }
}

/// Some of a row's columns as keys compare them.
fn fields(cx: &mut Context, table: TableId, positions: &[usize], row: Term) -> Args {
    let field = |&position: &usize| {
        let TableColumn { ty, nullable, .. } = cx.catalog.table(table).columns[position];
        let value = cx.terms.apply(Head::Field { table, position, nullable }, &[row]);
        cx.terms.collated(value, ty, ty)
    };
    positions.iter().map(field).collect()
}

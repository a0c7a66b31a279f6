//! WITH queries and views that have several readers, and recursive queries.
//!
//! A definition is spooled once, in the geography that is cheapest to make, unless it is a table that its readers read
//! more cheaply in place.

use spoolcast_algebra::{Definition, DefinitionId, Id, Reader, Recursion, Rel};

use super::stage::ApplyStage;
use super::table;
use crate::cost::Meter;
use crate::physical::algorithm::{Algorithm, Role};
use crate::physical::builder::{Builder, Built, Charged, Source};
use crate::physical::candidate::Candidate;
use crate::physical::choices::ChoiceId;
use crate::physical::costing::Costing;
use crate::physical::enforcers::{charge_writing, local_spool};
use crate::physical::memo::{Memo, Required, SpooledDefinition};
use crate::physical::placement::Placement;
use crate::physical::plan::{Destination, Loop, Rows, Stage};
use crate::physical::reading::read_spool;
use crate::physical::route::Route;
use crate::physical::row_set::{RowSet, Storage};
use crate::prepare::{MemberId, as_read_by};
use crate::steps::Geography;

/// Reads a definition's spool under the reader's own names.
#[derive(Clone, Copy, Debug)]
struct ReadDefinition {
    member: MemberId,
    definition: DefinitionId,
}

pub(super) fn propose<'a>(memo: &mut impl Memo<'a>, member: MemberId, reader: &Reader) {
    let costing = memo.costing();
    let definition = &costing.query.definitions[reader.definition.0 as usize];
    let Some((unspooled, spool)) = cheapest_to_spool(memo, definition.root) else { return };
    let mut spooled = SpooledDefinition { spool, round: None, cost: spool.cost };

    if let Some(recursion) = &definition.recursion {
        // A reader within the recursive step is solved before that step; those after it settle the cost.
        let is_within_step = costing.prepared.class_of(member) < recursion.root;
        match cheapest_to_spool(memo, recursion.root) {
            Some((_, round)) => {
                let appending = costing.price(|meter| charge_appending(costing, meter, definition.root));
                spooled.round = Some(round);
                spooled.cost += (round.cost + appending) * rounds(costing);
            }
            None if is_within_step => {}
            None => return,
        }
    } else if costing.prepared.table_read_by(member).is_some() && costing.is_own_table(&unspooled.rows) {
        let readers = f64::from(costing.prepared.readers[reader.definition.0 as usize]);
        let reading = |rows| costing.price(|meter| costing.read(meter, rows));
        if readers * (unspooled.cost + reading(&unspooled.rows)) <= spool.cost + readers * reading(&spool.rows) {
            return table::propose(memo, member, &[unspooled]);
        }
    }
    memo.spool_definition(reader.definition, spooled);
    memo.propose(ReadDefinition { member, definition: reader.definition }, &[spool]);
}

/// The candidate of a class that is cheapest to write to a local spool, and that spool.
fn cheapest_to_spool<'a>(memo: &mut impl Memo<'a>, class: Id) -> Option<(&'a Candidate<'a>, &'a Candidate<'a>)> {
    let costing = memo.costing();
    let spooled = memo.winners(class, Required::Nothing).iter().map(|&input| (input, local_spool(costing, input)));
    spooled.min_by(|(_, a), (_, b)| a.cost.total_cmp(&b.cost))
}

fn rounds(costing: &Costing) -> f64 {
    f64::from(costing.query.catalog.system.recursion_depth)
}

/// The step that adds a round of a recursive query, taken to be the size of its `seed`, to the result.
fn charge_appending(costing: &Costing, meter: &mut Meter, seed: Id) {
    let round = costing.volume(seed, &Placement::ANYWHERE);
    costing.start_step_on_all_amps(meter);
    read_spool(meter, &round);
    charge_writing(meter, Geography::Local, &round);
}

impl Algorithm for ReadDefinition {
    fn role(&self) -> Role {
        Role::ReadsDefinition(self.definition)
    }

    fn output(&self, costing: &Costing, inputs: &[&RowSet]) -> RowSet {
        let Costing { prepared, query, .. } = *costing;
        let Rel::Shared(reader) = prepared.rel(self.member) else { unreachable!("the member reads a definition") };
        let class = prepared.class_of(self.member);
        if query.definitions[self.definition.0 as usize].recursion.is_some() {
            // Later rounds need not lie as the seed does.
            return costing.row_set(class, Storage::Spool(class), Placement::ANYWHERE);
        }
        let spool = inputs[0];
        let renamed = |key| as_read_by(query, &prepared.estimates, reader, &costing.keys.terms(key));
        let key = spool.placement.key().and_then(renamed).map(|terms| costing.keys.of(terms));
        let placement = Placement::new(key, spool.placement.amps(), spool.placement.hot_share());
        costing.row_set(class, Storage::Spool(spool.class), costing.carry(placement, class)).ordered(spool.order)
    }

    fn charge(&self, _: &Costing, _: &mut Meter, _: &[&RowSet], _: &RowSet) {}

    fn build(&self, builder: &mut Builder, charged: Charged) -> Source {
        ApplyStage(self.member).build(builder, charged)
    }
}

/// Writes the spool of a definition, if the plan reads it.
pub(super) fn spool_definition(builder: &mut Builder, number: usize) {
    let definition = &builder.costing.query.definitions[number];
    let Some(chosen) = builder.choices.definitions[number] else { return };
    let mut spooled = builder.build(chosen.spool);
    builder.definitions[number] = Some(spooled.clone());
    if let (Some(recursion), Some(round)) = (&definition.recursion, chosen.round) {
        spooled.source = build_loop(builder, definition, recursion, &spooled, round);
        builder.definitions[number] = Some(spooled);
    }
}

/// Adds the loop of a recursive definition whose seed has been spooled, and gives the rows of all its rounds.
fn build_loop(
    builder: &mut Builder,
    definition: &Definition,
    recursion: &Recursion,
    seed: &Built,
    body: ChoiceId,
) -> Source {
    let costing = builder.costing;
    let seed_size = costing.prepared.class(definition.root);
    let all_rows = seed_size.rows + rounds(costing) * costing.prepared.rows(recursion.root);
    let round = seed.source.spool();
    let all = builder.add_spool(definition.root, Route::Local, &costing.spread(all_rows, seed_size.width, 0.0));

    let appending = builder.add_step(|meter| charge_appending(costing, meter, definition.root));
    builder.attach(appending, seed.source.clone());
    builder.step(appending).destination = Destination::Spool(all);

    // Each round's rows take the columns of the seed.
    let next = builder.build(body).source.spool();
    let seed_columns = definition.columns.iter().map(|&(_, column)| column);
    let renaming = Stage::Rename(seed_columns.zip(recursion.columns.iter().copied()).collect());
    builder.spool(next).columns = builder.plan[round].columns.clone();
    let steps = appending.0..builder.plan.steps.len();
    for step in &mut builder.plan.steps[steps.clone()] {
        step.repeats *= rounds(costing);
        if step.destination == Destination::Spool(next) {
            step.stages.push(renaming.clone());
        }
    }
    builder.plan.loops.push(Loop { steps, round, next, all });
    Source::stored(Rows::Spool(all))
}

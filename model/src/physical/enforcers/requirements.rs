//! Which enforcers meet each required property.

use bumpalo::collections::Vec as ArenaVec;
use spoolcast_algebra::{ColumnSet, Id};

use super::send::sent;
use super::sort::{Duplicates, Sort, sorted_by_row_hash};
use super::write_spool::{WriteSpool, local_spool, spooled};
use crate::physical::candidate::{Candidate, Winners, both};
use crate::physical::hash_key::HashKey;
use crate::physical::memo::{Memo, Required};
use crate::physical::route::Route;
use crate::policy::FixedChoices;
use crate::steps::{Amps, Order};

/// Works out the winners of a solved class for a requirement. [`Memo::winners`] remembers them.
pub(crate) fn enforce<'a>(memo: &mut impl Memo<'a>, class: Id, required: Required) -> Winners<'a> {
    let costing = memo.costing();
    match required {
        Required::Nothing => unreachable!("a solved class has its own candidates"),
        Required::Local => local(memo, class),
        Required::Sent => {
            let candidates = memo.winners(class, Required::Nothing);
            best_apart_from_few_amps(memo, candidates.iter().map(|candidate| sent(costing, candidate)))
        }
        Required::Duplicated => moved(memo, class, Route::Duplicated),
        Required::DuplicatedSubquery => duplicated_subquery(memo, class),
        Required::Redistributed(key) => moved(memo, class, Route::Hashed(key)),
        Required::Hashed(key) => {
            let spools = hashed_spools(memo, class, key);
            best_apart_from_few_amps(memo, spools)
        }
        Required::HashedAndSorted(key) => {
            let sorted = hashed_spools(memo, class, key).filter_map(|spool| {
                if spool.rows.order == Some(Order::RowHash) {
                    Some(spool)
                } else if spool.rows.is_new_spool() {
                    Some(sorted_by_row_hash(costing, spool))
                } else {
                    None
                }
            });
            best_apart_from_few_amps(memo, sorted)
        }
    }
}

/// Each candidate as it is, if it is stored, and in a local spool. None is dropped, since each lies in its own way.
fn local<'a>(memo: &mut impl Memo<'a>, class: Id) -> Winners<'a> {
    let costing = memo.costing();
    let candidates = memo.winners(class, Required::Nothing);
    let mut stored = ArenaVec::with_capacity_in(2 * candidates.len(), &costing.arena);
    for &candidate in candidates {
        if candidate.rows.table().is_some() || candidate.rows.is_spool() {
            stored.push(candidate);
        }
        stored.push(local_spool(costing, candidate));
    }
    stored.into_bump_slice()
}

/// The best new spools of a class by a route that leaves the AMP.
pub(crate) fn moved<'a>(memo: &mut impl Memo<'a>, class: Id, route: Route<HashKey>) -> Winners<'a> {
    let costing = memo.costing();
    let sent = memo.winners(class, Required::Sent);
    costing.arena.alloc_slice_fill_iter(sent.iter().map(|sent| Candidate::new(costing, WriteSpool(route), &[sent])))
}

/// The spools that are hashed on a key: of rows that lie so already, and redistributed.
fn hashed_spools<'a, M: Memo<'a>>(
    memo: &mut M,
    class: Id,
    key: HashKey,
) -> impl Iterator<Item = &'a Candidate<'a>> + use<'a, M> {
    let local = memo.winners(class, Required::Local).iter();
    let lying_so = local.filter(move |local| local.rows.placement.key() == Some(key) && local.rows.is_spool());
    lying_so.chain(memo.winners(class, Required::Redistributed(key))).copied()
}

/// The best new spools that are hashed on a key and then sorted so, whatever order their rows came in.
pub(crate) fn sorted_afresh<'a>(memo: &mut impl Memo<'a>, class: Id, key: HashKey, sort: Sort) -> Winners<'a> {
    let costing = memo.costing();
    let new_spools = hashed_spools(memo, class, key).filter(|spool| spool.rows.is_new_spool());
    best_apart_from_few_amps(memo, new_spools.map(|spool| sort.apply(costing, spool)))
}

/// The best of some ways to have rows that lie alike. One on only a few AMPs is no rival of the others, since it
/// changes what its reader does.
fn best_apart_from_few_amps<'a>(
    memo: &mut impl Memo<'a>,
    spools: impl Iterator<Item = &'a Candidate<'a>>,
) -> Winners<'a> {
    let mut on_few_amps = Vec::new();
    let best = memo.best_of(spools.filter(|&spool| {
        let is_on_all_amps = spool.rows.placement.amps() == Amps::All;
        if !is_on_all_amps {
            on_few_amps.push(spool);
        }
        is_on_all_amps
    }));
    if on_few_amps.is_empty() { best } else { both(memo.costing(), &on_few_amps, best) }
}

/// New spools in which rows that agree on some columns lie on one AMP. Without columns, rows stay where they are.
pub(crate) fn gathered<'a>(memo: &mut impl Memo<'a>, class: Id, columns: &ColumnSet) -> Vec<&'a Candidate<'a>> {
    let costing = memo.costing();
    let key = costing.key_of(class, columns);
    let candidates = memo.winners(class, Required::Nothing).iter();
    let in_place = candidates.filter(|input| columns.is_empty() || costing.lie_together(&input.rows.placement, key));
    let mut spools: Vec<_> = in_place.map(|input| local_spool(costing, input)).collect();
    if !columns.is_empty() {
        spools.extend(moved(memo, class, Route::Hashed(key)));
    }
    spools
}

/// A subquery is duplicated from a spool that has dropped its duplicates, if it may have any.
fn duplicated_subquery<'a>(memo: &mut impl Memo<'a>, class: Id) -> Winners<'a> {
    let costing = memo.costing();
    if !costing.prepared.distinct_rows.contains_key(&class) {
        return memo.winners(class, Required::Duplicated);
    }
    let dropping_duplicates = Sort { order: Order::Key, duplicates: Duplicates::Dropped };
    let gathered = gathered(memo, class, &costing.query.classes[class].needed);
    let deduplicated = gathered.into_iter().map(|spool| dropping_duplicates.apply(costing, spool));
    let copies = memo.best_of(deduplicated.map(|spool| spooled(costing, spool, Route::Duplicated)));
    if memo.fixed_choices().contains(FixedChoices::DEDUPLICATE_SUBQUERY) {
        return copies;
    }
    both(costing, copies, memo.winners(class, Required::Duplicated))
}

//! The steps of every operator but a join.

use std::sync::Arc;

use recursive::recursive;
use smallvec::{SmallVec, smallvec};
use spoolcast_algebra::{Binding, Definition, Id, Reader, Recursion, Rel, ScalarId, Scalars};

use super::{Body, Builder, Stream, Writing};
use crate::costing::{Flow, Form, Summing};
use crate::extract::{Feed, Key, Move, Offer, Stored, Way};
use crate::physical::{Destination, Input, Loop, Operator, Route, Rows, Stage};
use crate::steps::{Amps, Order, SkewCause};

fn unsorted() -> (Order, Scalars) {
    (Order::Key, Scalars::new())
}

impl Builder<'_> {
    /// The rows of a chosen offer. A table under conditions is read by the `path` that the topmost of them chose.
    #[recursive]
    pub(super) fn stream(&mut self, at: u32, path: Option<u32>) -> Stream {
        let (offer, classes) = (self.choices.offers[at as usize], self.costing.query.classes);
        let member = classes[offer.class].members.start + offer.member as usize;
        let (rel, feed) = (&classes.members[member], offer.inputs[0]);
        let path = path.or(if let Form::Table(path) = offer.form { Some(path) } else { None });
        let (body, inherited) = match (offer.way, rel) {
            (Way::Join(way), _) => self.join(at, member, way),
            (Way::Stage, _) => return self.stage(at, member, path),
            (Way::Sum(summing), _) => return self.sum(at, member, summing),
            (Way::Distinct, _) => return self.distinct(&offer),
            (Way::Analyse { global }, _) => {
                let input = self.feed(feed, unsorted());
                let (size, inherited) = (self.costing.size_of(&input.flow), (input.flow.lump, input.cause));
                let operator = match rel {
                    Rel::Window { window, .. } => {
                        Operator::Window { window: Arc::clone(window), calls: self.needed(offer.class, rel), global }
                    }
                    Rel::Top { top, .. } => Operator::Top(Arc::clone(top)),
                    Rel::Sample { sample, .. } => Operator::Sample(Arc::clone(sample)),
                    _ => Operator::Retrieve,
                };
                let step = self.start_on(operator, offer.amps, Some(at), input);
                self.count(step, |costing, meter| costing.analyse(meter, rel, offer.class, global, &size));
                (Body::Open(smallvec![(step, 1.0)]), inherited)
            }
            (Way::Union(count), _) => (self.union(&offer, rel, count), (0.0, None)),
            (Way::Leaf, Rel::Shared(reader)) => self.read_definition(offer.class, reader),
            (Way::Leaf, _) => {
                let path = path.map(|path| self.costing.path(path));
                let rows = match (path, rel) {
                    (Some(path), _) => Rows::Table(path.read.clone()),
                    (None, Rel::Unit) => Rows::Unit,
                    (None, _) => Rows::Empty(classes[offer.class].needed.clone()),
                };
                let placement = path.map(|path| self.costing.placement(path));
                (
                    Body::Stored(Input { rows, stages: Vec::new() }, Vec::new()),
                    placement.map_or((0.0, None), |(lump, cause)| (lump, Some(cause))),
                )
            }
        };
        self.placed(at, body, inherited)
    }

    /// The lump of an offer's rows: by its key, or else as `inherited`.
    fn lump(&self, offer: &Offer, inherited: (f64, Option<SkewCause>)) -> (f64, Option<SkewCause>) {
        if offer.key == Key::ANY {
            return inherited;
        }
        let (lump, cause) = self.costing.key_lump(offer.class, &self.choices.terms(offer.key));
        // A measured skew outlives the estimate that it replaced.
        if self.relations.is_some() && inherited.0 > lump { inherited } else { (lump, Some(cause)) }
    }

    fn placed(&self, at: u32, body: Body, inherited: (f64, Option<SkewCause>)) -> Stream {
        let offer = &self.choices.offers[at as usize];
        let (lump, cause) = self.lump(offer, inherited);
        let chooses = matches!(offer.form, Form::Table(_));
        Stream { flow: Flow { lump, ..offer.flow() }, cause, body, offer: chooses.then_some(at), spooled: None }
    }

    /// The bindings of an operator that some reader uses. The others may read columns that are not there.
    fn needed(&self, class: Id, rel: &Rel) -> Vec<Binding> {
        let needed = &self.costing.query.classes[class].needed;
        rel.bindings().iter().copied().filter(|binding| needed.contains(binding.column)).collect()
    }

    fn renaming(&self, class: Id, reader: &Reader) -> Stage {
        let needed = &self.costing.query.classes[class].needed;
        Stage::Rename(reader.columns.iter().copied().filter(|(own, _)| needed.contains(*own)).collect())
    }

    fn stage(&mut self, at: u32, member: usize, path: Option<u32>) -> Stream {
        let (offer, rel) = (self.choices.offers[at as usize], &self.costing.query.classes.members[member]);
        let mut input = self.stream(offer.inputs[0].offer, path);
        let stage = match rel {
            Rel::Filter { condition, .. } if *condition != ScalarId::TRUE => Some(Stage::Filter(*condition)),
            Rel::Project { .. } => {
                Some(self.needed(offer.class, rel)).filter(|needed| !needed.is_empty()).map(Stage::Project)
            }
            Rel::Shared(reader) => Some(self.renaming(offer.class, reader)),
            _ => None,
        };
        stage.into_iter().for_each(|stage| self.push_stage(&mut input, stage));
        let (size, values) = (self.costing.size_of(&input.flow), self.costing.prepared.members[member].translations[0]);
        match &mut input.body {
            _ if values == 0 => {}
            Body::Stored(_, translations) => translations.push((size, values)),
            Body::Open(steps) => self.share(steps, |costing, meter| costing.translate(meter, &size, values)),
        }
        let inherited = match offer.form {
            Form::Table(path) if self.costing.prepared.members[member].base.is_some() => {
                let (lump, cause) = self.costing.placement(self.costing.path(path));
                (lump, Some(cause))
            }
            _ => (input.flow.lump, input.cause),
        };
        self.placed(at, input.body, inherited)
    }

    fn sum(&mut self, at: u32, member: usize, summing: Summing) -> Stream {
        let (offer, rel) = (self.choices.offers[at as usize], &self.costing.query.classes.members[member]);
        let (input, calls) = (self.feed(offer.inputs[0], unsorted()), self.needed(offer.class, rel));
        let operator = match rel {
            Rel::Rollup { rollup, .. } => Operator::Rollup { rollup: Arc::clone(rollup), calls },
            Rel::Aggregate { grouping, .. } => {
                Operator::Sum { keys: grouping.keys.clone(), calls, global: summing != Summing::Local }
            }
            _ => Operator::Retrieve,
        };
        let (read, lump) = (self.costing.size_of(&input.flow), self.lump(&offer, (0.0, None)));
        let size = self.costing.size(offer.class, offer.amps, lump.0);
        let step = self.start_on(operator, offer.amps, Some(at), input);
        self.count(step, |costing, meter| costing.sum(meter, member, summing, &read, &size));
        let spool = self.add_spool(offer.class, Writing { route: Route::Local, size, lump, sort: None });
        self.plan.steps[step].destination = Destination::Spool(spool);
        Self::stored(spool, offer.class, offer.amps, lump)
    }

    fn distinct(&mut self, offer: &Offer) -> Stream {
        let (classes, feed) = (self.costing.query.classes, offer.inputs[0]);
        let input = self.stream(feed.offer, None);
        let writing =
            if feed.movement == Move::Local { self.staying(&input) } else { self.hashing(input.flow.class, feed.key) };
        let (spool, _) = self.write_distinct(input, writing, unsorted(), Some(offer.class));
        let written = &mut self.plan.spools[spool.0 as usize];
        (written.class, written.confidence) = (offer.class, self.costing.prepared.estimates[offer.class].confidence);
        if let Rel::Aggregate { grouping, .. } = &classes.members(offer.class)[offer.member as usize] {
            written.columns = grouping.keys.clone();
        }
        Self::stored(spool, offer.class, offer.amps, self.lump(offer, (0.0, None)))
    }

    fn union(&mut self, offer: &Offer, rel: &Rel, count: u32) -> Body {
        let (Rel::UnionAll { union, inputs }, prepared) = (rel, self.costing.prepared) else {
            return Body::Open(SmallVec::new());
        };
        let needed = &self.costing.query.classes[offer.class].needed;
        let all_rows: f64 = inputs.iter().map(|&input| prepared.rows(input)).sum();
        let mut steps = SmallVec::new();
        for (feed, columns) in
            self.choices.branches[offer.inputs[0].offer as usize..][..count as usize].iter().zip(&union.branches)
        {
            let mut branch = self.stream(feed.offer, None);
            let renamed = union
                .outputs
                .iter()
                .copied()
                .zip(columns.iter().copied())
                .filter(|(output, _)| needed.contains(*output));
            self.push_stage(&mut branch, Stage::Rename(renamed.collect()));
            let part = prepared.rows(branch.flow.class) / all_rows;
            steps.extend(self.open(branch).into_iter().map(|(step, share)| (step, share * part)));
        }
        Body::Open(steps)
    }

    fn read_definition(&mut self, class: Id, reader: &Reader) -> (Body, (f64, Option<SkewCause>)) {
        let (rows, lump) = match self.definitions[reader.definition.0 as usize] {
            Some((spool, lump, cause)) => (Rows::Spool(spool), (lump, cause)),
            None => (Rows::Empty(reader.columns.iter().map(|&(_, read)| read).collect()), (0.0, None)),
        };
        (Body::Stored(Input { rows, stages: vec![self.renaming(class, reader)] }, Vec::new()), lump)
    }

    /// Writes the spool of each definition that the plan reads, in order.
    pub(super) fn spool_definitions(&mut self) {
        for (number, (definition, stored)) in
            self.costing.query.definitions.iter().zip(&self.choices.stored).enumerate()
        {
            let Some(Stored { root, round, .. }) = *stored else { continue };
            let rows = self.stream(root, None);
            let (lump, cause, writing) = (rows.flow.lump, rows.cause, self.staying(&rows));
            let spool = self.write(rows, writing);
            self.definitions[number] = Some((spool, lump, cause));
            if let Some((step, round)) = definition.recursion.as_ref().zip(round) {
                self.recurse(number, definition, step, Feed::new(round, Move::Local));
            }
        }
    }

    /// The loop of a recursive definition whose seed has been spooled.
    fn recurse(&mut self, number: usize, definition: &Definition, step: &Recursion, body: Feed) {
        let Some((round, ..)) = self.definitions[number] else { return };
        self.definitions[number] = Some((round, 0.0, None));
        let (prepared, rounds) = (self.costing.prepared, f64::from(self.costing.query.catalog.system.recursion_depth));
        let rows = prepared.rows(definition.root) + rounds * prepared.rows(step.root);
        let size = self.costing.spread(rows, prepared.shape(definition.root).width, 0.0);
        let all = self.add_spool(definition.root, Writing { route: Route::Local, size, lump: (0.0, None), sort: None });
        let first = self.start(Operator::Retrieve, Amps::All, None);
        self.count(first, |costing, meter| costing.append_round(meter, definition.root));
        self.plan.steps[first].inputs.push(Input { rows: Rows::Spool(round), stages: Vec::new() });
        self.plan.steps[first].destination = Destination::Spool(all);
        let mut rows = self.stream(body.offer, None);
        let renamed = definition.columns.iter().map(|&(_, column)| column).zip(step.columns.iter().copied());
        self.push_stage(&mut rows, Stage::Rename(renamed.collect()));
        let writing = self.staying(&rows);
        let next = self.write(rows, writing);
        self.plan.spools[next.0 as usize].columns = self.plan[round].columns.clone();
        self.plan.steps[first..].iter_mut().for_each(|step| step.repeats *= rounds);
        self.plan.loops.push(Loop { steps: first..self.plan.steps.len(), round, next, all });
        self.definitions[number] = Some((all, 0.0, None));
    }
}

//! From the choices of extraction to steps and spools, with the work of each counted.

mod joins;
mod operators;
mod reprice;
mod schedule;

use smallvec::{SmallVec, smallvec};
use spoolcast_algebra::{Action, Id, Scalars};

use crate::costing::{Costing, Flow, Form, Side, Travel};
use crate::estimate::Relations;
use crate::extract::{Choices, Feed, Key, Move};
use crate::meter::{Amp, Counter, Rates, Size};
use crate::physical::{Destination, Distinct, Input, Operator, Physical, Route, Rows, Spool, SpoolId, Stage, Step};
use crate::steps::{Amps, Cost, Order, SkewCause, Tasks};
use crate::work::Counts;

/// The rows of a class, on their way up the plan.
struct Stream {
    flow: Flow,
    cause: Option<SkewCause>,
    body: Body,
    /// The choice that a step which retrieves them would carry out.
    offer: Option<u32>,
    /// The size of the spool to be read, where the flow does not tell it.
    spooled: Option<Size>,
}

enum Body {
    /// Coming out of these steps, each with its share of the rows.
    Open(SmallVec<[(usize, f64); 1]>),
    /// To be read, after which so many values of each row, of so many rows, are translated.
    Stored(Input, Vec<(Size, u8)>),
}

/// A spool to be written.
struct Writing {
    route: Route,
    size: Size,
    /// The lump of its rows, and why.
    lump: (f64, Option<SkewCause>),
    sort: Option<(Order, Scalars)>,
}

struct Builder<'a> {
    costing: &'a Costing<'a>,
    rates: &'a Rates<'a>,
    choices: &'a Choices,
    relations: Option<Relations<'a>>,
    plan: Physical,
    /// For each definition, the spool that its readers read now, and the state of those rows.
    definitions: Vec<Option<(SpoolId, f64, Option<SkewCause>)>>,
}

pub(crate) fn build(costing: &Costing, rates: &Rates, choices: Choices) -> Physical {
    let (prepared, count) = (costing.prepared, choices.offers.len());
    let plan =
        Physical { steps: Vec::with_capacity(count + 3), spools: Vec::with_capacity(count), ..Physical::default() };
    let relations = prepared.estimator.as_ref().map(|_| Relations::new(prepared.space()));
    let mut builder =
        Builder { costing, rates, choices: &choices, relations, plan, definitions: vec![None; choices.stored.len()] };
    builder.statement();
    let plan = builder.plan;
    Physical { objective: choices.objective, choices, ..plan }
}

impl Builder<'_> {
    fn statement(&mut self) {
        let (space, Some(root)) = (self.costing.prepared.space(), self.choices.root) else { return };
        // Dropped again if no step needs a table lock.
        self.start(Operator::Lock, Amps::All, None);
        self.spool_definitions();
        self.plan.rows = self.costing.prepared.rows(space.root);
        let read = |column| space.symbols.read(column);
        if let Action::Select { order, .. } = &space.action {
            let result = self.feed(root, (Order::Key, order.iter().map(|key| read(key.column)).collect()));
            if let Body::Stored(Input { rows: Rows::Spool(spool), .. }, _) = result.body {
                self.plan.result = Some(spool);
            }
        } else {
            let order = match &space.action {
                Action::Insert { table, .. } if self.costing.query.catalog.table(*table).partitioning.is_some() => {
                    Order::RowKey
                }
                Action::Insert { .. } => Order::RowHash,
                _ => Order::RowId,
            };
            let rows = self.feed(root, (order, self.choices.terms(root.key)));
            let size = self.costing.size_of(&rows.flow);
            let steps = self.open(rows);
            self.share(&steps, |costing, meter| costing.act(meter, &space.action, &size));
            steps.iter().for_each(|&(step, _)| self.plan.steps[step].destination = Destination::Action);
        }
        self.schedule();
    }

    /// Adds a step that has no inputs or destination yet.
    fn start(&mut self, operator: Operator, amps: Amps, offer: Option<u32>) -> usize {
        self.plan.steps.push(Step {
            operator,
            inputs: SmallVec::new(),
            stages: Vec::new(),
            destination: Destination::None,
            amps,
            tasks: Tasks::default(),
            repeats: 1.0,
            total: Counts::default(),
            fullest: Counts::default(),
            wait: 0.0,
            cost: Cost::default(),
            number: 0,
            offer,
        });
        self.plan.steps.len() - 1
    }

    /// Counts work for a step.
    fn count<T>(&mut self, step: usize, work: impl FnOnce(&Costing, &mut Counter) -> T) -> T {
        let Step { total, fullest, tasks, .. } = &mut self.plan.steps[step];
        work(self.costing, &mut Counter { rates: self.rates, total, fullest, tasks })
    }

    /// Counts work that several steps do between them.
    fn share(&mut self, steps: &[(usize, f64)], work: impl FnOnce(&Costing, &mut Counter)) {
        let [others @ .., (last, _)] = steps else { return };
        if others.is_empty() {
            return self.count(*last, work);
        }
        let (mut total, mut fullest) = (Counts::default(), Counts::default());
        work(
            self.costing,
            &mut Counter {
                rates: self.rates,
                total: &mut total,
                fullest: &mut fullest,
                tasks: &mut self.plan.steps[*last].tasks,
            },
        );
        for &(step, share) in steps {
            self.plan.steps[step].total.add_scaled(&total, share);
            self.plan.steps[step].fullest.add_scaled(&fullest, share);
        }
    }

    /// Makes stored rows an input of a step. Reading a table is left to the caller unless `reads_table`.
    fn attach(&mut self, step: usize, stream: Stream, reads_table: bool) {
        let Body::Stored(input, translations) = stream.body else { return };
        self.count(step, |costing, meter| {
            match (&stream.spooled, stream.flow.form) {
                (Some(size), _) => costing.read_spool(meter, size),
                (None, Form::Table(_)) if !reads_table => {}
                (None, _) => costing.read(meter, &stream.flow),
            }
            translations.iter().for_each(|(size, values)| costing.translate(meter, size, *values));
        });
        self.plan.steps[step].inputs.push(input);
    }

    /// Starts a step that reads one stored input.
    fn start_on(&mut self, operator: Operator, amps: Amps, offer: Option<u32>, input: Stream) -> usize {
        let step = self.start(operator, amps, offer);
        self.count(step, |costing, meter| costing.dispatch(meter, amps, input.flow.class));
        self.attach(step, input, true);
        step
    }

    /// The steps that the rows come out of: a RETRIEVE, if they are stored.
    fn open(&mut self, stream: Stream) -> SmallVec<[(usize, f64); 1]> {
        match stream.body {
            Body::Open(steps) => steps,
            Body::Stored(..) => {
                smallvec![(self.start_on(Operator::Retrieve, stream.flow.amps, stream.offer, stream), 1.0)]
            }
        }
    }

    fn push_stage(&mut self, stream: &mut Stream, stage: Stage) {
        match &mut stream.body {
            Body::Stored(input, _) => input.stages.push(stage),
            Body::Open(steps) => steps.iter().for_each(|&(step, _)| self.plan.steps[step].stages.push(stage.clone())),
        }
    }

    /// Adds a spool for the needed columns of a class.
    fn add_spool(&mut self, class: Id, Writing { route, size, lump, sort }: Writing) -> SpoolId {
        let skew = (size.rows(Amp::Fullest) / size.rows(Amp::Mean).max(1.0)).max(1.0);
        self.plan.spools.push(Spool {
            columns: self.costing.query.classes[class].needed.clone(),
            route,
            distinct: None,
            split: None,
            sort,
            hash_partitions: None,
            class,
            rows: size.total(),
            bytes: size.total() * size.width,
            skew,
            skew_cause: lump.1.filter(|_| lump.0 > 0.0 && skew > 1.0),
            confidence: self.costing.prepared.estimates[class].confidence,
        });
        SpoolId(self.plan.spools.len() as u32 - 1)
    }

    /// Rows to be read from a spool that holds a class.
    fn stored(spool: SpoolId, class: Id, amps: Amps, (lump, cause): (f64, Option<SkewCause>)) -> Stream {
        let body = Body::Stored(Input { rows: Rows::Spool(spool), stages: Vec::new() }, Vec::new());
        Stream { flow: Flow { class, form: Form::Spool(class), amps, lump }, cause, body, offer: None, spooled: None }
    }

    /// Writes rows to a new spool.
    fn write(&mut self, stream: Stream, writing: Writing) -> SpoolId {
        let (class, from) = (stream.flow.class, stream.spooled.unwrap_or_else(|| self.costing.size_of(&stream.flow)));
        let travel = match writing.route {
            Route::Local => Travel::Stay,
            Route::Duplicated => Travel::Copied,
            _ => Travel::Sent,
        };
        let steps = self.open(stream);
        self.share(&steps, |costing, meter| costing.write(meter, &from, travel, &writing.size));
        if let Some(&(last, _)) = steps.last().filter(|_| writing.sort.is_some()) {
            self.count(last, |costing, meter| costing.sort(meter, &writing.size));
        }
        let spool = self.add_spool(class, writing);
        steps.iter().for_each(|&(step, _)| self.plan.steps[step].destination = Destination::Spool(spool));
        spool
    }

    /// A spool in which the rows stay where they are.
    fn staying(&self, stream: &Stream) -> Writing {
        let cause = stream.cause.map(|_| SkewCause::Inherited);
        Writing {
            route: Route::Local,
            size: self.costing.size_of(&stream.flow),
            lump: (stream.flow.lump, cause),
            sort: None,
        }
    }

    /// A spool of a class hashed on `key`.
    fn hashing(&self, class: Id, key: Key) -> Writing {
        let terms = self.choices.terms(key);
        let (mut lump, mut cause) = self.costing.key_lump(class, &terms);
        if let Some((estimator, relations)) = self.costing.prepared.estimator.as_ref().zip(self.relations.as_ref())
            && let Some(skew) = estimator.skew(&relations.of(class), &terms).filter(|skew| *skew >= 1.0)
        {
            cause = if lump > 0.0 { cause } else { SkewCause::FrequentValue };
            lump = (skew / self.costing.amps).min(1.0);
        }
        Writing {
            route: Route::Hashed(terms),
            size: self.costing.size(class, Amps::All, lump),
            lump: (lump, Some(cause)),
            sort: None,
        }
    }

    /// The rows of a feed, ready to be read. If the feed sorts them, it is in this `order`.
    fn feed(&mut self, feed: Feed, order: (Order, Scalars)) -> Stream {
        self.feed_side(feed, order).0
    }

    /// The same, with their size as an input of a join.
    fn feed_side(&mut self, feed: Feed, order: (Order, Scalars)) -> (Stream, Side) {
        let mut stream = self.stream(feed.offer, None);
        let (class, mut amps) = (stream.flow.class, Amps::All);
        let shape = self.costing.prepared.shape(class);
        let moved = |route, size| Writing { route, size, lump: (0.0, None), sort: None };
        let even = self.costing.size(class, Amps::All, 0.0);
        let mut row = None;
        if let Action::Update { target, row: column, .. }
        | Action::Delete { target, row: column }
        | Action::Merge { target, row: column, .. } = self.costing.prepared.space().action
        {
            row = Some(Route::Owner { source: target, row: Some(column) });
        }
        let writing = match feed.movement {
            Move::Direct => {
                let table = if let Form::Table(path) = stream.flow.form { Some(path) } else { None };
                let side = Side { size: self.costing.size_of(&stream.flow), table, amps: stream.flow.amps };
                return (stream, side);
            }
            Move::Local => {
                amps = stream.flow.amps;
                self.staying(&stream)
            }
            Move::Hashed => self.hashing(class, feed.key),
            Move::Duplicated => moved(Route::Duplicated, self.costing.copies(shape.rows, shape.width)),
            Move::Deduplicated => {
                stream = self.deduplicated(stream, feed.key);
                moved(
                    Route::Duplicated,
                    self.costing.copies(stream.spooled.map_or(shape.rows, |size| size.total()), shape.width),
                )
            }
            Move::Scattered => moved(Route::Scattered, even),
            Move::Home => moved(row.unwrap_or(Route::Scattered), even),
        };
        let lump = writing.lump;
        let (spool, size) = if feed.distinct {
            self.write_distinct(stream, writing, order, None)
        } else {
            let size = writing.size;
            (self.write(stream, Writing { sort: feed.sort.then_some(order), ..writing }), size)
        };
        stream = Self::stored(spool, class, amps, lump);
        stream.spooled = Some(size);
        (stream, Side { size, table: None, amps })
    }

    /// A subquery's rows without their duplicates, from a spool that is hashed on `key` if there is one.
    fn deduplicated(&mut self, stream: Stream, key: Key) -> Stream {
        let (class, amps) = (stream.flow.class, if key == Key::ANY { stream.flow.amps } else { Amps::All });
        let writing = if key == Key::ANY { self.staying(&stream) } else { self.hashing(class, key) };
        let (spool, size) = self.write_distinct(stream, writing, (Order::Key, Scalars::new()), None);
        Stream { spooled: Some(size), ..Self::stored(spool, class, amps, (0.0, None)) }
    }

    /// Writes a spool whose sort eliminates duplicates: those of a subquery, or else as the DISTINCT of a class does.
    fn write_distinct(
        &mut self,
        stream: Stream,
        writing: Writing,
        order: (Order, Scalars),
        distinct: Option<Id>,
    ) -> (SpoolId, Size) {
        let (prepared, written) = (self.costing.prepared, writing.size);
        let subquery = || prepared.distinct.get(&stream.flow.class).copied().unwrap_or(written.total());
        let kept =
            self.costing.without_duplicates(&written, distinct.map_or_else(subquery, |class| prepared.rows(class)));
        let spool = self.write(stream, writing);
        self.count(self.plan.steps.len() - 1, |costing, meter| costing.sort_to(meter, &written, &kept));
        let sorted = &mut self.plan.spools[spool.0 as usize];
        (sorted.sort, sorted.rows, sorted.bytes) = (Some(order), kept.total(), kept.total() * kept.width);
        sorted.distinct = Some(if distinct.is_some() { Distinct::Equal } else { Distinct::Identical });
        (spool, kept)
    }
}

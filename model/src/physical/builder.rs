//! Turns chosen algorithms into steps and spools, counting the work of each.

use std::ops::Range;

use recursive::recursive;
use smallvec::{SmallVec, smallvec};
use spoolcast_algebra::{Binding, Id};

use super::algorithm::Role;
use super::choices::{ChoiceId, Choices};
use super::costing::Costing;
use super::plan::{Destination, Input, Operator, Physical, Rows, Spool, SpoolId, Stage, Step};
use super::route::Route;
use super::row_set::RowSet;
use crate::cost::{Ledger, Meter, StepId, StepShare, StepShares, StepWork, Volume};
use crate::prepare::MemberId;

/// Where a reader finds rows in the plan that is being built.
#[derive(Clone)]
pub(crate) enum Source {
    /// Coming out of these steps.
    Steps(StepShares),
    /// In a table or spool.
    Stored {
        input: Input,
        /// The work of the input's stages, which falls to the step that reads it.
        deferred: Option<Box<StepWork>>,
    },
}

impl Source {
    pub fn step(step: StepId) -> Source {
        Source::Steps(smallvec![StepShare::whole(step)])
    }

    pub fn stored(rows: Rows) -> Source {
        Source::Stored { input: Input::from(rows), deferred: None }
    }

    /// The steps of piped rows.
    pub fn steps(&self) -> &StepShares {
        let Source::Steps(steps) = self else { unreachable!("the rows are piped") };
        steps
    }

    /// The input that reads stored rows.
    pub fn input(&mut self) -> &mut Input {
        let Source::Stored { input, .. } = self else { unreachable!("the rows are stored") };
        input
    }

    /// The spool of spooled rows.
    pub fn spool(&self) -> SpoolId {
        let Source::Stored { input: Input { rows: Rows::Spool(spool), .. }, .. } = self else {
            unreachable!("the rows are spooled")
        };
        *spool
    }
}

/// The rows of a choice that has been built.
#[derive(Clone)]
pub(crate) struct Built {
    pub choice: ChoiceId,
    pub rows: RowSet,
    pub source: Source,
}

/// A choice whose work has been counted, for its algorithm to build.
pub(crate) struct Charged {
    pub choice: ChoiceId,
    pub inputs: Vec<Built>,
    pub output: RowSet,
    /// The steps that its `charge` started.
    started: Range<usize>,
}

impl Charged {
    /// Takes the inputs of an algorithm that has `N`.
    pub fn take_inputs<const N: usize>(&mut self) -> [Built; N] {
        let inputs = std::mem::take(&mut self.inputs);
        inputs.try_into().unwrap_or_else(|_| unreachable!("the algorithm has {N} inputs"))
    }

    /// The last `N` steps that it started.
    pub fn steps<const N: usize>(&self) -> [StepId; N] {
        assert!(self.started.len() >= N, "the algorithm's charge starts {N} steps");
        std::array::from_fn(|place| StepId(self.started.end - N + place))
    }
}

/// A plan in the making.
pub(crate) struct Builder<'a> {
    pub costing: &'a Costing<'a>,
    pub choices: &'a Choices,
    pub plan: Physical,
    /// The work of each of the plan's steps.
    pub(super) ledger: Ledger,
    /// For each definition, the spool that its readers read now.
    pub(super) definitions: Vec<Option<Built>>,
}

impl<'a> Builder<'a> {
    pub fn new(costing: &'a Costing<'a>, choices: &'a Choices) -> Builder<'a> {
        let definitions = vec![None; choices.definitions.len()];
        // A step is large to move, and nearly every one takes two choices: to read its rows, and to write them.
        let steps = choices.iter().len() / 2 + 2;
        let plan =
            Physical { steps: Vec::with_capacity(steps), spools: Vec::with_capacity(steps), ..Physical::default() };
        Builder { costing, choices, plan, ledger: Ledger::with_capacity(steps), definitions }
    }

    /// Builds a choice after its inputs.
    #[recursive]
    pub fn build(&mut self, choice: ChoiceId) -> Built {
        let (costing, choices) = (self.costing, self.choices);
        let algorithm = &choices[choice].algorithm;
        let inputs: Vec<Built> = match algorithm.role() {
            Role::ReadsDefinition(definition) => {
                vec![self.definitions[definition.0 as usize].clone().expect("a definition is built before its readers")]
            }
            _ => choices[choice].inputs.iter().map(|&input| self.build(input)).collect(),
        };
        let input_rows: SmallVec<[&RowSet; 2]> = inputs.iter().map(|input| &input.rows).collect();
        let output = algorithm.output(costing, &input_rows);
        let open = self.steps_handling(&inputs);
        let started = self.charge(open, |meter| algorithm.charge(costing, meter, &input_rows, &output));
        drop(input_rows);

        let mut source = algorithm.build(self, Charged { choice, inputs, output, started });
        if let Some(work) = self.ledger.deferred.take() {
            let Source::Stored { deferred, .. } = &mut source else { unreachable!("piped rows have a step") };
            deferred.get_or_insert_default().add(&work);
        }
        Built { choice, rows: output, source }
    }

    /// The steps that do what an algorithm charges before it starts one of its own.
    fn steps_handling(&self, inputs: &[Built]) -> StepShares {
        match inputs {
            [.., Built { source: Source::Steps(steps), .. }] => steps.clone(),
            // A spool is sorted by the last step that writes it, which has just been built.
            [input] if input.rows.is_new_spool() => smallvec![StepShare::whole(StepId(self.plan.steps.len() - 1))],
            _ => StepShares::new(),
        }
    }

    /// Counts work, at first for the `open` steps. Adds the steps that it starts to the plan, and gives their places.
    pub fn charge(&mut self, open: StepShares, work: impl FnOnce(&mut Meter)) -> Range<usize> {
        self.ledger.open = open;
        work(&mut Meter::counting(&self.costing.rates, &mut self.ledger));
        let started = self.plan.steps.len()..self.ledger.steps.len();
        self.plan.steps.extend(self.ledger.amps[started.clone()].iter().map(|&amps| Step::on(amps)));
        started
    }

    /// Adds the one step that `work` starts, which belongs to no algorithm.
    pub fn add_step(&mut self, work: impl FnOnce(&mut Meter)) -> StepId {
        StepId(self.charge(StepShares::new(), work).start)
    }

    pub fn step(&mut self, step: StepId) -> &mut Step {
        &mut self.plan.steps[step.0]
    }

    pub fn spool(&mut self, spool: SpoolId) -> &mut Spool {
        &mut self.plan.spools[spool.0 as usize]
    }

    /// Says that a step carries out a choice, by applying an operator to stored inputs.
    pub fn assign(
        &mut self,
        step: StepId,
        choice: ChoiceId,
        operator: Operator,
        inputs: impl IntoIterator<Item = Built>,
    ) {
        self.step(step).choice = Some(choice);
        self.step(step).operator = operator;
        for input in inputs {
            self.attach(step, input.source);
        }
    }

    /// Makes stored rows the next input of a step.
    pub fn attach(&mut self, step: StepId, source: Source) {
        let Source::Stored { input, deferred } = source else { unreachable!("a step reads only stored rows") };
        if let Some(work) = deferred {
            self.ledger.steps[step.0].add(&work);
        }
        self.step(step).inputs.push(input);
    }

    /// Adds a stage for rows to pass through: after their steps, or as they are read.
    pub fn add_stage(&mut self, source: &mut Source, stage: Stage) {
        match source {
            Source::Stored { input, .. } => input.stages.push(stage),
            Source::Steps(steps) => {
                for &StepShare { step, .. } in steps.iter() {
                    self.step(step).stages.push(stage.clone());
                }
            }
        }
    }

    /// Adds a spool for the needed columns of a class. Until it is told the cause, it shows no skew as notable.
    pub fn add_spool(&mut self, class: Id, route: Route, volume: &Volume) -> SpoolId {
        self.plan.spools.push(Spool {
            columns: self.costing.query.classes[class].needed.clone(),
            route,
            is_on_few_amps: false,
            distinct: None,
            split: None,
            sort: None,
            hash_partitions: None,
            class,
            rows: volume.total(),
            bytes: volume.total() * volume.width,
            skew: (volume.fullest / volume.mean.max(1.0)).max(1.0),
            skew_cause: None,
            confidence: self.costing.prepared.estimates[class].confidence,
        });
        SpoolId(self.plan.spools.len() as u32 - 1)
    }

    /// Whether a spool of these rows is skewed by more than chance, and so should name a cause.
    pub fn is_skewed(&self, spool: SpoolId, rows: &RowSet) -> bool {
        rows.placement.hot_share() > 0.0 && self.plan[spool].skew > 1.0
    }

    /// Sends piped rows to their destination.
    pub fn direct(&mut self, piped: &Source, destination: Destination) {
        for &StepShare { step, .. } in piped.steps() {
            self.step(step).destination = destination;
        }
    }

    /// The bindings of a logical operator that some reader uses. The others may read columns that are not there.
    pub fn needed_bindings(&self, member: MemberId) -> Vec<Binding> {
        let prepared = self.costing.prepared;
        let needed = &self.costing.query.classes[prepared.class_of(member)].needed;
        prepared.rel(member).bindings().iter().copied().filter(|binding| needed.contains(binding.column)).collect()
    }
}

//! Applying rules to a tree, dropping what they replace.

pub mod renesting;
mod roots;
mod runaway;
pub mod tidy;
pub mod trace;

use recursive::recursive;
use smallvec::SmallVec;
use spoolcast_algebra::{ColumnSet, Id, JoinKind, Op, Rel, ScalarId};

use crate::context::Context;
use crate::context::kinds::On;
use crate::error::SearchError;
use crate::normalize::runaway::Runaway;
use crate::normalize::trace::Trace;
use crate::rule::rewrite::Stage;
use crate::rule::set::RuleSet;
use crate::rule::{Rule, Status};

type Inputs = SmallVec<[Id; 2]>;

/// Applies rules and keeps the record of them.
pub(crate) struct Rewriter<'a> {
    pub cx: Context<'a>,
    pub rules: &'a RuleSet,
    /// How often each rule has fired.
    pub fired: Vec<u32>,
    pub trace: Option<Trace>,
    /// Firings left before only required rules are tried.
    pub firings_left: usize,
    /// Whether the rule under test has fired, or a rule was at fault, so that no more are tried.
    pub has_stopped: bool,
    /// The fault of a rule, which ends the search.
    pub fault: Option<SearchError>,
    runaway: Runaway,
    /// Whether the operators at hand are the body of a kept view, where only Teradata's own rewrites can happen.
    pub in_view: bool,
    /// The operators before this one stand for members of the e-graph, and are left as they are.
    first_unsettled: usize,
    /// Indexed by scalar: its simplest form, once found.
    simplest: Vec<Option<ScalarId>>,
    /// Indexed by operator, from the first that is unsettled.
    progress: Vec<Progress>,
}

#[derive(Clone, Default)]
struct Progress {
    /// The needed columns under which no rule applies to it or below it. Needing more cannot make one apply.
    normal_for: Option<ColumnSet>,
    /// Whether the deriving rules have had their one turn at it and below it.
    is_derived: bool,
}

/// What reads the operator at hand. A tree of inner joins is derived from once, at its top.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Parent {
    InnerJoin,
    Other,
}

/// A rule that copies can double a tree at each firing, and SQL with more tables than this is of no use to anyone.
const MOST_COPIED_TABLES: usize = 128;

/// The tables that are indexed by operator or scalar grow past their need by this much, since rules keep adding both.
const SPARE_OPERATORS: usize = 8;
const SPARE_SCALARS: usize = 32;

impl<'a> Rewriter<'a> {
    pub fn new(cx: Context<'a>, rules: &'a RuleSet, firings_left: usize) -> Self {
        let progress = Vec::with_capacity(cx.tree.0.capacity());
        let runaway = Runaway::new(&cx);
        Self {
            cx,
            rules,
            fired: vec![0; rules.rules().len()],
            trace: None,
            firings_left,
            has_stopped: false,
            fault: None,
            runaway,
            in_view: false,
            first_unsettled: 0,
            simplest: Vec::new(),
            progress,
        }
    }

    /// An error if a rule was at fault.
    pub fn check_rules(&self) -> Result<(), SearchError> {
        self.fault.clone().map_or(Ok(()), Err)
    }

    fn progress(&mut self, id: Id) -> &mut Progress {
        let index = usize::from(id) - self.first_unsettled;
        if self.progress.len() <= index {
            self.progress.resize(self.cx.tree.0.len() - self.first_unsettled + SPARE_OPERATORS, Progress::default());
        }
        &mut self.progress[index]
    }

    fn is_settled(&self, id: Id) -> bool {
        usize::from(id) < self.first_unsettled
    }

    /// Runs one rule's function, unless the rule is barred here.
    #[inline]
    fn attempt<T>(&mut self, index: usize, run: impl FnOnce(&mut Context<'a>) -> Option<T>) -> Option<T> {
        let rule = &self.rules.rules()[index];
        let is_barred_by_view = self.in_view && !rule.teradata;
        let is_over_budget = self.firings_left == 0 && rule.status != Status::Required;
        if self.has_stopped || is_barred_by_view || is_over_budget {
            return None;
        }
        if let Some(probe) = &mut self.cx.probe {
            // The rule under test is the first of its set.
            probe.is_active = index == 0;
            probe.has_overridden = false;
        }
        run(&mut self.cx)
    }

    fn record(&mut self, index: usize, note: impl FnOnce(&mut Trace, &'static str, &Context)) {
        let rule = &self.rules.rules()[index];
        self.fired[index] += 1;
        self.firings_left = self.firings_left.saturating_sub(1);
        if let Some(trace) = &mut self.trace {
            note(trace, rule.name, &self.cx);
        }
        if self.runaway.has_run_away(rule, &self.cx) {
            self.fault = Some(SearchError::Endless(rule.name));
            self.has_stopped = true;
        }
        // An exploring rule's alternative must still reach the e-graph, so its trial runs to the end.
        if let Some(probe) = &self.cx.probe
            && probe.is_active
            && !rule.explores()
        {
            self.has_stopped |= probe.has_overridden || probe.dropped_guard.is_none();
        }
    }

    /// Applies one relational rule at `id`, if that is of a kind which the rule is for. The rule before it may have
    /// left another kind there.
    fn apply(&mut self, index: usize, id: Id, needed: &ColumnSet) -> Option<Id> {
        if !self.rules.rules()[index].on.intersects(On::of_rel(&self.cx[id])) {
            return None;
        }
        self.cx.needed = needed.clone();
        self.apply_here(index, id, needed)
    }

    #[inline]
    fn apply_here(&mut self, index: usize, id: Id, needed: &ColumnSet) -> Option<Id> {
        let Rule { rewrite, over, .. } = &self.rules.rules()[index];
        if !over.is_empty() && !over.intersects(self.cx.kinds) {
            return None;
        }
        let new = self.attempt(index, |cx| rewrite.of_relation(cx, id)).filter(|&new| new != id)?;
        self.accept(index, id, new, needed)
    }

    /// Records that a rule gave `new` for `id`, and checks that the result has the columns and reads no others.
    pub fn accept(&mut self, index: usize, id: Id, new: Id, needed: &ColumnSet) -> Option<Id> {
        self.record(index, |trace, rule, cx| trace.add_operators(rule, cx, id, new));
        if !needed.is_subset(self.cx.columns(new)) || !self.cx.facts(new).outer.is_subset(&self.cx.facts(id).outer) {
            self.fault = Some(SearchError::BrokenRule(self.rules.rules()[index].name));
            self.has_stopped = true;
            return None;
        }
        Some(new)
    }

    /// What an exploring rule offers for a member of the e-graph, all of whose columns are needed. Normalizing one of
    /// these rewrites only what the rule has added.
    pub fn alternatives(&mut self, index: usize, id: Id) -> SmallVec<[Id; 2]> {
        if self.cx.is_kept_view(id) {
            return SmallVec::new();
        }
        self.first_unsettled = self.cx.tree.0.len();
        self.progress.clear();
        self.runaway.reset(&self.cx);
        self.cx.needed = self.cx.columns(id).clone();
        let rewrite = &self.rules.rules()[index].rewrite;
        self.attempt(index, |cx| Some(rewrite.alternatives(cx, id))).unwrap_or_default()
    }

    /// Applies an exploring rule once at each operator, from the top down: in what rules have added at `id`, and in the
    /// joins just below that.
    pub fn apply_throughout(&mut self, index: usize, id: Id, needed: &ColumnSet) -> Id {
        let most_sources = self.cx.symbols.sources().len() + MOST_COPIED_TABLES;
        let applied = self.apply_downwards(index, id, needed, most_sources);
        self.rewrite(applied, needed)
    }

    #[recursive]
    fn apply_downwards(&mut self, index: usize, mut id: Id, needed: &ColumnSet, most_sources: usize) -> Id {
        let is_other_block = self.is_settled(id) && self.cx[id].condition().is_none();
        if is_other_block || self.cx.symbols.sources().len() > most_sources {
            return id;
        }
        if let Some(new) = self.apply(index, id, needed) {
            id = self.rewrite(new, needed);
        }
        let inputs = self
            .visit_inputs(id, needed, |this, input, needed| this.apply_downwards(index, input, needed, most_sources));
        self.cx.with_inputs(id, &inputs)
    }

    /// Applies the first rule of a stage that fits.
    fn apply_first(&mut self, stage: Stage, id: Id, needed: &ColumnSet) -> Option<Id> {
        let candidates = self.rules.matching(stage, On::of_rel(&self.cx[id]));
        if candidates.is_empty() || self.cx.is_kept_view(id) {
            return None;
        }
        self.cx.needed = needed.clone();
        candidates.iter().find_map(|&index| self.apply_here(index, id, needed))
    }

    /// A scalar after the scalar rules, from its leaves up.
    #[inline]
    fn simplify(&mut self, scalar: ScalarId) -> ScalarId {
        match self.simplest.get(scalar.0 as usize) {
            Some(&Some(simplest)) => simplest,
            _ if matches!(self.cx.symbols[scalar].op, Op::Column(_) | Op::Literal(_)) => scalar,
            _ => self.simplify_anew(scalar),
        }
    }

    #[recursive]
    fn simplify_anew(&mut self, scalar: ScalarId) -> ScalarId {
        let mut args = self.cx.symbols[scalar].args.clone();
        for arg in &mut args {
            *arg = self.simplify(*arg);
        }
        let mut result = self.cx.symbols.with_args(scalar, &args);
        if result == scalar {
            result = self.rewrite_scalar(scalar).unwrap_or(scalar);
        }
        if result != scalar {
            result = self.simplify(result);
        }
        if self.simplest.len() <= scalar.0 as usize {
            self.simplest.resize(self.cx.symbols.scalar_count() + SPARE_SCALARS, None);
        }
        self.simplest[scalar.0 as usize] = Some(result);
        result
    }

    fn rewrite_scalar(&mut self, scalar: ScalarId) -> Option<ScalarId> {
        let rules = self.rules;
        rules.matching(Stage::Scalar, On::of_scalar(&self.cx.symbols[scalar].op)).iter().find_map(|&index| {
            let rewrite = &rules.rules()[index].rewrite;
            let new = self.attempt(index, |cx| rewrite.of_scalar(cx, scalar)).filter(|&new| new != scalar)?;
            self.record(index, |trace, rule, cx| trace.add_scalars(rule, cx, scalar, new));
            Some(new)
        })
    }

    fn simplify_rel(&mut self, id: Id) -> Id {
        let rel = self.cx[id].clone();
        if rel.scalars().all(|scalar| self.simplify(scalar) == scalar) {
            return id;
        }
        let simpler = rel.map_scalars(|scalar| self.simplify(scalar));
        self.cx.add(simpler)
    }

    /// The columns that the operator at `id` needs of its inputs.
    fn needed_of_inputs(&self, id: Id, needed: &ColumnSet) -> ColumnSet {
        let mut columns = self.cx[id].reads(&self.cx.symbols, None);
        columns |= needed;
        match &self.cx[id] {
            Rel::Join { inputs: [_, right], .. } => columns |= &self.cx.facts(*right).outer,
            Rel::Keep { columns: kept, .. } => columns |= kept,
            _ => {}
        }
        columns
    }

    /// The inputs of the operator at `id`, each as `visit` returns it given the columns needed of it.
    fn visit_inputs(
        &mut self,
        id: Id,
        needed: &ColumnSet,
        mut visit: impl FnMut(&mut Self, Id, &ColumnSet) -> Id,
    ) -> Inputs {
        let mut inputs = Inputs::from_slice(self.cx[id].inputs());
        if !inputs.is_empty() {
            let needed_of_inputs = self.needed_of_inputs(id, needed);
            let was_in_view = self.in_view;
            self.in_view |= self.cx.is_kept_view(id);
            for input in &mut inputs {
                *input = visit(self, *input, &(&needed_of_inputs & self.cx.columns(*input)));
            }
            self.in_view = was_in_view;
        }
        inputs
    }

    /// Rewrites until no normalizing rule applies.
    #[recursive]
    fn normalize(&mut self, mut id: Id, needed: &ColumnSet) -> Id {
        while !self.has_stopped && !self.is_normal(id, needed) {
            id = self.simplify_rel(id);
            if let Some(new) = self.apply_first(Stage::Normalize, id, needed) {
                id = new;
                continue;
            }
            let inputs = self.visit_inputs(id, needed, Self::normalize);
            let rebuilt = self.cx.with_inputs(id, &inputs);
            if rebuilt != id {
                id = rebuilt;
            } else if let Some(new) = self.apply_first(Stage::LastResort, id, needed) {
                id = new;
            } else {
                self.progress(id).normal_for = Some(needed.clone());
            }
        }
        id
    }

    fn is_normal(&mut self, id: Id, needed: &ColumnSet) -> bool {
        self.is_settled(id) || self.progress(id).normal_for.as_ref().is_some_and(|normal| normal.is_subset(needed))
    }

    /// Normalizes, applies the deriving rules once at each operator, and normalizes again.
    pub fn rewrite(&mut self, id: Id, needed: &ColumnSet) -> Id {
        let normal = self.normalize(id, needed);
        let derived = self.derive(normal, needed, Parent::Other);
        self.normalize(derived, needed)
    }

    #[recursive]
    fn derive(&mut self, mut id: Id, needed: &ColumnSet, parent: Parent) -> Id {
        if self.is_settled(id) || self.progress(id).is_derived {
            return id;
        }
        let is_inner_join = |rel: &Rel| matches!(rel, Rel::Join { kind: JoinKind::Inner, .. });
        if parent == Parent::Other || !is_inner_join(&self.cx[id]) {
            for &index in self.rules.matching(Stage::Derive, On::of_rel(&self.cx[id])) {
                if let Some(new) = self.apply(index, id, needed) {
                    id = self.normalize(new, needed);
                }
            }
        }
        let as_parent = if is_inner_join(&self.cx[id]) { Parent::InnerJoin } else { Parent::Other };
        let inputs = self.visit_inputs(id, needed, |this, input, needed| this.derive(input, needed, as_parent));
        id = self.cx.with_inputs(id, &inputs);
        if !self.is_settled(id) {
            self.progress(id).is_derived = true;
        }
        id
    }
}

//! Applying rules to a tree, dropping what they replace.

mod roots;
pub mod tidy;

use recursive::recursive;
use serde::Serialize;
use smallvec::SmallVec;
use spoolcast_algebra::{ColumnSet, Id, JoinKind, Op, Rel, ScalarId};

use crate::rule::context::Context;
use crate::rule::kinds::On;
use crate::rule::set::RuleSet;
use crate::rule::{Rewrite, Stage, Status};

pub(crate) type Inputs = SmallVec<[Id; 2]>;

/// One application of a rule, by the operator or scalar at its top.
#[derive(Clone, Debug, Serialize)]
pub struct Firing {
    /// The rule's name.
    pub rule: &'static str,
    /// What it matched.
    pub before: String,
    /// What it gave for that.
    pub after: String,
}

/// Applies rules and keeps the record of them.
pub(crate) struct Rewriter<'a> {
    pub cx: Context<'a>,
    pub rules: &'a RuleSet,
    /// How often each rule has fired.
    pub fired: Vec<u32>,
    pub trace: Option<Vec<Firing>>,
    /// Firings left before only required rules are tried.
    pub firings_left: usize,
    /// Whether the rule under test has fired, or a rule was at fault, so that no more are tried.
    pub has_stopped: bool,
    /// The rule whose result lacked a needed column, or read one that is not there.
    pub broken_rule: Option<&'static str>,
    /// Whether views stay in place, for SQL that is to be printed.
    pub keep_views: bool,
    /// Whether the operators at hand are the body of such a view, where only Teradata's own rewrites can happen.
    pub in_view: bool,
    /// Indexed by scalar: its simplest form, once found.
    simplest: Vec<Option<ScalarId>>,
    /// Indexed by operator.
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

/// The tables that are indexed by operator or scalar grow past their need by this much, since rules keep adding both.
const SPARE_OPERATORS: usize = 8;
const SPARE_SCALARS: usize = 32;

impl<'a> Rewriter<'a> {
    pub fn new(cx: Context<'a>, rules: &'a RuleSet, firings_left: usize) -> Self {
        let progress = Vec::with_capacity(cx.tree.0.capacity());
        Self {
            cx,
            rules,
            fired: vec![0; rules.rules().len()],
            trace: None,
            firings_left,
            has_stopped: false,
            broken_rule: None,
            keep_views: false,
            in_view: false,
            simplest: Vec::new(),
            progress,
        }
    }

    fn progress(&mut self, id: Id) -> &mut Progress {
        if self.progress.len() <= usize::from(id) {
            self.progress.resize(self.cx.tree.0.len() + SPARE_OPERATORS, Progress::default());
        }
        &mut self.progress[usize::from(id)]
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

    fn record(&mut self, index: usize, describe: impl FnOnce(&Context) -> [String; 2]) {
        let rule = &self.rules.rules()[index];
        self.fired[index] += 1;
        self.firings_left = self.firings_left.saturating_sub(1);
        if let Some(trace) = &mut self.trace {
            let [before, after] = describe(&self.cx);
            trace.push(Firing { rule: rule.name, before, after });
        }
        // An exploring rule's alternative must still reach the e-graph, so its trial runs to the end.
        if let Some(probe) = &self.cx.probe
            && probe.is_active
            && !rule.explores()
        {
            self.has_stopped |= probe.has_overridden || probe.dropped_guard.is_none();
        }
    }

    /// Applies one relational rule at `id`, and checks that the result has the columns and reads no others.
    pub fn apply(&mut self, index: usize, id: Id, needed: &ColumnSet) -> Option<Id> {
        self.cx.needed = needed.clone();
        self.apply_here(index, id, needed)
    }

    #[inline]
    fn apply_here(&mut self, index: usize, id: Id, needed: &ColumnSet) -> Option<Id> {
        use Rewrite::*;
        let rule = &self.rules.rules()[index];
        let (Normalize(rewrite) | LastResort(rewrite) | Derive(rewrite) | Definition(rewrite) | Explore(rewrite)
        | Saturate(rewrite)) = rule.rewrite
        else {
            return None;
        };
        let new = self.attempt(index, |cx| rewrite(cx, id)).filter(|&new| new != id)?;
        self.record(index, |cx| [id, new].map(|id| cx.symbols.show_rel(&cx[id])));
        if !needed.is_subset(self.cx.columns(new)) || !self.cx.facts(new).outer.is_subset(&self.cx.facts(id).outer) {
            self.broken_rule = Some(rule.name);
            self.has_stopped = true;
            return None;
        }
        Some(new)
    }

    /// Applies the first rule of a stage that fits.
    pub fn apply_first(&mut self, stage: Stage, id: Id, needed: &ColumnSet) -> Option<Id> {
        let candidates = self.rules.matching(stage, On::of_rel(&self.cx[id]));
        if candidates.is_empty() || self.is_kept_view(id) {
            return None;
        }
        self.cx.needed = needed.clone();
        candidates.iter().find_map(|&index| self.apply_here(index, id, needed))
    }

    /// Whether an operator is a view that printed SQL will name.
    #[inline]
    pub fn is_kept_view(&self, id: Id) -> bool {
        self.keep_views && matches!(self.cx[id], Rel::View { .. })
    }

    /// A scalar after the scalar rules, from its leaves up.
    #[inline]
    fn simplify(&mut self, scalar: ScalarId) -> ScalarId {
        match self.simplest.get(scalar.0 as usize) {
            Some(&Some(simplest)) => simplest,
            _ => self.simplify_anew(scalar),
        }
    }

    #[recursive]
    fn simplify_anew(&mut self, scalar: ScalarId) -> ScalarId {
        let mut result = scalar;
        if !matches!(self.cx.symbols[scalar].op, Op::Column(_) | Op::Literal(_)) {
            let mut args = self.cx.symbols[scalar].args.clone();
            for arg in &mut args {
                *arg = self.simplify(*arg);
            }
            result = self.cx.symbols.with_args(scalar, &args);
            if result == scalar {
                result = self.rewrite_scalar(scalar).unwrap_or(scalar);
            }
            if result != scalar {
                result = self.simplify(result);
            }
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
            let Rewrite::Scalar(rewrite) = rules.rules()[index].rewrite else { return None };
            let new = self.attempt(index, |cx| rewrite(cx, scalar)).filter(|&new| new != scalar)?;
            self.record(index, |cx| [scalar, new].map(|scalar| cx.symbols.show(scalar).to_string()));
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
    pub fn needed_of_inputs(&self, id: Id, needed: &ColumnSet) -> ColumnSet {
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
    pub fn visit_inputs(
        &mut self,
        id: Id,
        needed: &ColumnSet,
        mut visit: impl FnMut(&mut Self, Id, &ColumnSet) -> Id,
    ) -> Inputs {
        let mut inputs = Inputs::from_slice(self.cx[id].inputs());
        if !inputs.is_empty() {
            let needed_of_inputs = self.needed_of_inputs(id, needed);
            let was_in_view = self.in_view;
            self.in_view |= self.is_kept_view(id);
            for input in &mut inputs {
                *input = visit(self, *input, &(&needed_of_inputs & self.cx.columns(*input)));
            }
            self.in_view = was_in_view;
        }
        inputs
    }

    /// Rewrites until no normalizing rule applies.
    #[recursive]
    pub fn normalize(&mut self, mut id: Id, needed: &ColumnSet) -> Id {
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
        self.progress(id).normal_for.as_ref().is_some_and(|normal| normal.is_subset(needed))
    }

    /// Normalizes, applies the deriving rules once at each operator, and normalizes again.
    pub fn rewrite(&mut self, id: Id, needed: &ColumnSet) -> Id {
        let normal = self.normalize(id, needed);
        let derived = self.derive(normal, needed, Parent::Other);
        self.normalize(derived, needed)
    }

    #[recursive]
    fn derive(&mut self, mut id: Id, needed: &ColumnSet, parent: Parent) -> Id {
        if self.progress(id).is_derived {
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
        self.progress(id).is_derived = true;
        id
    }
}

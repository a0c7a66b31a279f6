//! Taking an input out of a block of joins, once the one row that it could match is to be had without it.

use spoolcast_algebra::{Binding, ColumnId, ColumnSet, JoinKind, ScalarId};

use crate::context::Context;
use crate::context::block::{Block, Input};

/// The row of an input, in terms of other columns.
#[derive(Clone)]
pub struct StandIn {
    /// Each of its keys, with a value that equals it.
    pub keys: Vec<Binding>,
    /// Each of its columns. They mean something only where it exists and passes its conditions.
    pub values: Vec<Binding>,
    pub exists: ScalarId,
    /// The columns whose values are NULL anyway where it does not exist.
    pub null_if_absent: ColumnSet,
    pub conditions: Vec<ScalarId>,
}

/// What a key of an input is joined to.
#[derive(Clone)]
pub struct Anchor {
    pub key: ColumnId,
    /// The equality, if it is the input's own and not among the block's terms.
    pub term: Option<ScalarId>,
    /// What the key is joined to, with all that equals that.
    pub equals: Vec<ScalarId>,
}

impl Anchor {
    /// `None` unless the key is compared with the inner inputs just as its own values are with each other.
    pub fn of(cx: &Context, block: &Block, input: Input, key: ColumnId) -> Option<Self> {
        let own = cx.symbols.read(key);
        if input.is_inner() {
            let equals = block.equals(cx, own);
            return equals.iter().any(|&other| !cx.reads(other, input.rows)).then_some(Self {
                key,
                term: None,
                equals,
            });
        }
        let inner = block.inner_columns(cx);
        cx.symbols.conjuncts(input.on).into_iter().find_map(|term| {
            let (a, b) = cx.exact_equality(term)?;
            let (_, value) = [(a, b), (b, a)].into_iter().find(|&(side, _)| side == own)?;
            let is_inner = cx.symbols[value].columns.is_subset(&inner);
            is_inner.then(|| Self { key, term: Some(term), equals: block.equals(cx, value) })
        })
    }

    /// One for each of `keys`.
    pub fn of_all(cx: &Context, block: &Block, input: Input, keys: &[ColumnId]) -> Option<Vec<Self>> {
        keys.iter().map(|&key| Self::of(cx, block, input, key)).collect()
    }

    /// One for each column of the input that has one.
    pub fn of_columns(cx: &Context, block: &Block, input: Input) -> Vec<Self> {
        let terms = block.terms_of(cx, input);
        let compared: ColumnSet = terms.iter().flat_map(|&term| cx.symbols[term].columns.iter()).collect();
        (&compared & cx.columns(input.rows)).iter().filter_map(|key| Self::of(cx, block, input, key)).collect()
    }
}

impl StandIn {
    /// One that exists for every row, and has no keys or conditions.
    pub fn always(values: Vec<Binding>) -> Self {
        let exists = ScalarId::TRUE;
        Self { keys: Vec::new(), values, exists, null_if_absent: ColumnSet::new(), conditions: Vec::new() }
    }

    /// Adds the condition that its keys are not NULL, as no join would have matched those.
    pub fn require_keys(&mut self, cx: &mut Context, not_null: &ColumnSet) {
        for key in &self.keys {
            if !cx.symbols.is_never_null(key.scalar, not_null) {
                self.conditions.push(cx.symbols.is_not_null(key.scalar));
            }
        }
    }

    /// Does to a block what joining `input` did, which is no longer in it. The keys must equal their `anchors` wherever
    /// the row exists and passes its conditions.
    pub fn replace(mut self, cx: &mut Context, block: &mut Block, input: Input, anchors: &[Anchor]) {
        for term in cx.symbols.conjuncts(input.on) {
            if anchors.iter().all(|anchor| anchor.term != Some(term)) {
                self.conditions.push(cx.inline(term, &self.values));
            }
        }
        let matches = self.is_present(cx);
        match input.kind {
            JoinKind::Inner => {
                // A join needs the key itself, and not an aggregate that has its spelling.
                for term in &mut block.terms {
                    if cx.exact_equality(*term).is_some_and(|(a, b)| self.is_key(cx, a) || self.is_key(cx, b))
                        && cx.respects_equality(*term, &self.keys.iter().map(|key| key.column).collect())
                    {
                        *term = cx.inline(*term, &self.keys);
                    }
                }
                block.terms.extend(cx.symbols.conjuncts(matches));
                block.define(cx, &self.values);
            }
            JoinKind::Semi => block.terms.extend(cx.symbols.conjuncts(matches)),
            JoinKind::Anti => block.terms.push(cx.not_true(matches)),
            _ => {
                let values = self.padded(cx);
                block.define(cx, &values);
            }
        }
    }

    /// Whether it exists and passes its conditions.
    pub fn is_present(&self, cx: &mut Context) -> ScalarId {
        cx.symbols.and(self.conditions.iter().copied().chain([self.exists]))
    }

    /// Its columns as an outer join gives them.
    pub fn padded(&self, cx: &mut Context) -> Vec<Binding> {
        let is_present = self.is_present(cx);
        let passes = cx.symbols.and(self.conditions.iter().copied());
        let mut values = self.values.clone();
        for value in &mut values {
            let is_null_anyway = self.null_if_absent.contains(value.column);
            let needs_test = self.exists != ScalarId::TRUE
                && !cx.passes_guard("a value without a match is NULL anyway", is_null_anyway);
            value.scalar = cx.only_if(if needs_test { is_present } else { passes }, value.scalar);
        }
        values
    }

    fn is_key(&self, cx: &Context, scalar: ScalarId) -> bool {
        self.keys.iter().any(|key| cx.symbols.read(key.column) == scalar)
    }
}

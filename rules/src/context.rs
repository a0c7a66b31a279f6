//! What a rule works with: the operators of one query, their facts, and ways to build more.

use std::cell::Cell;
use std::ops::Index;
use std::rc::Rc;
use std::sync::Arc;

use jiff::civil::Date;
use rustc_hash::FxHashMap;
use spoolcast_algebra::{
    Binding, ColumnId, ColumnSet, DataType, Facts, Grouping, Id, JoinKind, Name, Op, Rel, ScalarId, Scalars, Symbols,
    TextType, Tree, Value,
};
use spoolcast_catalog::Catalog;

/// Estimates rows. They steer which alternatives are worth adding, never what is correct.
pub trait Sizes {
    /// The rows of the operator at `id`.
    fn rows(&self, symbols: &Symbols, tree: &Tree, id: Id) -> f64;
}

impl<F: Fn(&Symbols, &Tree, Id) -> f64> Sizes for F {
    fn rows(&self, symbols: &Symbols, tree: &Tree, id: Id) -> f64 {
        self(symbols, tree, id)
    }
}

/// The state of a rule under test.
#[derive(Default)]
pub(crate) struct Probe {
    /// The guards that the rule has consulted.
    pub guards: Vec<&'static str>,
    pub dropped: Option<String>,
    /// Whether the dropped guard would have stopped the current application.
    pub overridden: bool,
    /// Whether the rule being applied is the one under test.
    pub active: bool,
}

/// The operators of one query. They never change: a rule adds new ones and returns the topmost. Index it with an
/// [`Id`] for an operator.
pub struct Context<'a> {
    pub symbols: Symbols,
    pub catalog: &'a Catalog,
    /// The columns that the readers of the operator being rewritten use.
    pub needed: ColumnSet,
    /// For a [`Rewrite::Definition`](crate::Rewrite::Definition), the condition that each reader puts on its rows.
    pub readers: Scalars,
    /// The value to fold CURRENT_DATE to.
    pub today: Option<Date>,
    pub(crate) orders_text_as_ascii: bool,
    /// Whether a rule has declined only because of some size.
    pub(crate) met_size_limit: Cell<bool>,
    pub(crate) tree: Tree,
    pub(crate) probe: Option<Probe>,
    pub(crate) read_sizes: bool,
    facts: Vec<Rc<Facts>>,
    sizes: &'a dyn Sizes,
    introduced: FxHashMap<(ScalarId, ColumnId), ColumnId>,
}

impl Index<Id> for Context<'_> {
    type Output = Rel;

    #[inline]
    fn index(&self, id: Id) -> &Rel {
        &self.tree[id]
    }
}

impl<'a> Context<'a> {
    pub(crate) fn new(symbols: Symbols, tree: Tree, catalog: &'a Catalog, sizes: &'a dyn Sizes) -> Self {
        let room = 4 * tree.0.len() + 32;
        let mut cx = Self {
            symbols,
            catalog,
            needed: ColumnSet::new(),
            readers: Scalars::new(),
            today: catalog.system.today,
            orders_text_as_ascii: catalog.collation.is_none(),
            met_size_limit: Cell::new(false),
            tree: Tree(Vec::with_capacity(room)),
            probe: None,
            read_sizes: false,
            facts: Vec::with_capacity(room),
            sizes,
            introduced: FxHashMap::default(),
        };
        for rel in tree.0 {
            cx.add(rel);
        }
        cx
    }

    /// Names a condition without which the rewrite would be wrong. The harness drops each in turn, to see that its
    /// tests would notice.
    pub fn guard(&mut self, name: &'static str, holds: bool) -> Option<()> {
        let Some(probe) = self.probe.as_mut().filter(|probe| probe.active) else { return holds.then_some(()) };
        if !probe.guards.contains(&name) {
            probe.guards.push(name);
        }
        let dropped = probe.dropped.as_deref() == Some(name);
        probe.overridden |= dropped && !holds;
        (holds || dropped).then_some(())
    }

    /// A condition without which the rewrite would be right but could not pay. The harness takes it as met.
    pub fn worthwhile(&mut self, pays: impl FnOnce(&mut Self) -> bool) -> Option<()> {
        (self.probe.as_ref().is_some_and(|probe| probe.active) || pays(self)).then_some(())
    }

    /// A bound on the size of a rewrite that would be right and might pay. A search that meets one says so.
    pub fn is_within_limit(&self, is_within: bool) -> bool {
        self.met_size_limit.set(self.met_size_limit.get() || !is_within);
        is_within
    }

    /// The estimated rows of an operator. A search that asks depends on statistics from then on.
    pub fn rows(&mut self, id: Id) -> f64 {
        self.read_sizes = true;
        self.sizes.rows(&self.symbols, &self.tree, id)
    }

    #[inline]
    pub fn facts(&self, id: Id) -> &Rc<Facts> {
        &self.facts[usize::from(id)]
    }

    /// The columns that an operator returns.
    #[inline]
    pub fn columns(&self, id: Id) -> &ColumnSet {
        &self.facts(id).columns
    }

    /// Whether a scalar reads any column of an operator.
    #[inline]
    pub fn reads(&self, scalar: ScalarId, id: Id) -> bool {
        self.symbols[scalar].columns.intersects(self.columns(id))
    }

    /// Adds an operator.
    pub fn add(&mut self, rel: Rel) -> Id {
        let facts = Facts::of(&rel, &self.symbols, |input| self.facts(input));
        self.add_known(rel, Rc::new(facts))
    }

    pub(crate) fn add_known(&mut self, rel: Rel, facts: Rc<Facts>) -> Id {
        self.facts.push(facts);
        self.tree.add(rel)
    }

    /// The operator at `id` on other inputs; itself if they are the same.
    pub fn with_inputs(&mut self, id: Id, inputs: &[Id]) -> Id {
        let mut rest = inputs.iter();
        match self[id].inputs() == inputs {
            true => id,
            false => self.add(self[id].map_inputs(|old| rest.next().copied().unwrap_or(old))),
        }
    }

    /// The filter or join at `id` with another condition.
    pub fn with_condition(&mut self, id: Id, condition: ScalarId) -> Id {
        match self[id] {
            Rel::Filter { input, .. } => self.filter(input, [condition]),
            _ => self.add(self[id].map_scalars(|_| condition)),
        }
    }

    /// The rows of `input` that pass all terms, in one filter with any that `input` ends in.
    pub fn filter(&mut self, input: Id, terms: impl IntoIterator<Item = ScalarId>) -> Id {
        match (self.symbols.and(terms), &self.tree[input]) {
            (ScalarId::TRUE, _) => input,
            (more, &Rel::Filter { condition, input }) => {
                let condition = self.symbols.and([condition, more]);
                self.add(Rel::Filter { condition, input })
            }
            (condition, _) => self.add(Rel::Filter { condition, input }),
        }
    }

    pub fn join(&mut self, kind: JoinKind, left: Id, right: Id, terms: impl IntoIterator<Item = ScalarId>) -> Id {
        let on = self.symbols.and(terms);
        self.add(Rel::Join { kind, on, inputs: [left, right] })
    }

    /// `input` with more columns.
    pub fn project(&mut self, input: Id, bindings: impl IntoIterator<Item = Binding>) -> Id {
        let bindings: Arc<[Binding]> = bindings.into_iter().collect();
        if bindings.is_empty() { input } else { self.add(Rel::Project { bindings, input }) }
    }

    /// `input` with these columns too, all NULL.
    pub fn pad(&mut self, input: Id, columns: &ColumnSet) -> Id {
        let null = |column| Binding { column, scalar: self.symbols.literal(Value::Null, self.symbols[column].ty) };
        let bindings: Vec<Binding> = columns.iter().map(null).collect();
        self.project(input, bindings)
    }

    pub fn aggregate(&mut self, input: Id, keys: ColumnSet, calls: Vec<Binding>) -> Id {
        self.add(Rel::Aggregate { grouping: Arc::new(Grouping { keys, calls }), input })
    }

    /// The parts of a join.
    #[inline]
    pub fn as_join(&self, id: Id) -> Option<(JoinKind, ScalarId, Id, Id)> {
        if let Rel::Join { kind, on, inputs: [left, right] } = self[id] { Some((kind, on, left, right)) } else { None }
    }

    /// The condition and input of a filter.
    #[inline]
    pub fn as_filter(&self, id: Id) -> Option<(ScalarId, Id)> {
        if let Rel::Filter { condition, input } = self[id] { Some((condition, input)) } else { None }
    }

    /// The terms of a condition that pass a test, and the others.
    pub fn split(
        &mut self,
        condition: ScalarId,
        mut test: impl FnMut(&mut Self, ScalarId) -> bool,
    ) -> (Scalars, Scalars) {
        self.symbols.conjuncts(condition).into_iter().partition(|&term| test(self, term))
    }

    /// `scalar` with the columns of `bindings` replaced by what they compute.
    pub fn inline(&mut self, scalar: ScalarId, bindings: &[Binding]) -> ScalarId {
        let bound: ColumnSet = bindings.iter().map(|binding| binding.column).collect();
        let definition =
            |_: &Symbols, column| bindings.iter().find(|b| b.column == column).map_or(scalar, |b| b.scalar);
        self.symbols.substitute(scalar, &bound, &definition)
    }

    /// A new column for a scalar.
    pub fn bind(&mut self, scalar: ScalarId) -> Binding {
        Binding { column: self.symbols.add_computed(Name::default(), scalar), scalar }
    }

    /// The one column that saturating rules use for a scalar which is a step towards the column `goal`, so that a
    /// second application adds nothing new.
    pub fn bind_once(&mut self, scalar: ScalarId, goal: ColumnId) -> Binding {
        let column =
            self.introduced.entry((scalar, goal)).or_insert_with(|| self.symbols.add_computed(Name::default(), scalar));
        Binding { column: *column, scalar }
    }

    /// Whether a binding came from [`Context::bind_once`].
    pub fn is_introduced(&self, binding: &Binding) -> bool {
        self.introduced.values().any(|&column| column == binding.column)
    }

    /// A literal of the kind of `like`, with the length or digits that its value needs.
    pub fn constant(&mut self, value: Value, like: DataType) -> ScalarId {
        let ty = match (&value, like) {
            (Value::Text(text), DataType::Text(like)) => {
                DataType::Text(TextType { length: text.chars().count() as u32, varying: true, ..like })
            }
            (&Value::Integer(integer), _) if i32::try_from(integer).is_ok() => DataType::Integer,
            (Value::Integer(_), _) => DataType::BigInt,
            (Value::Decimal(decimal), _) => DataType::Decimal { precision: decimal.precision(), scale: decimal.scale },
            _ => like,
        };
        self.symbols.literal(value, ty)
    }

    pub fn integer(&mut self, integer: i64) -> ScalarId {
        self.constant(Value::Integer(integer), DataType::Integer)
    }

    /// `scalar` as one of type `ty`.
    pub fn retyped(&mut self, scalar: ScalarId, ty: DataType) -> ScalarId {
        match self.symbols.value(scalar).and_then(|value| value.cast_exactly(ty)) {
            _ if self.symbols[scalar].ty == ty => scalar,
            Some(value) => self.symbols.literal(value, ty),
            None => self.symbols.add(Op::Cast { format: None, implicit: true }, &[scalar], ty),
        }
    }

    /// The condition that is TRUE where `condition` is FALSE or UNKNOWN.
    pub fn not_true(&mut self, condition: ScalarId) -> ScalarId {
        let negated = self.symbols.not(condition);
        self.symbols.test(Op::NotFalse, &[negated])
    }
}

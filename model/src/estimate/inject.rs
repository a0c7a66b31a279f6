//! Estimates from outside: the estimator's extension point, and figures keyed by sets of aliases.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;
use spoolcast_algebra::{Id, Name, Origin, PlanSpace, Rel, ScalarId, Symbols};

/// Overrules the built-in estimates. Its methods leave them alone unless overridden.
pub trait Estimator: Send + Sync {
    /// The rows of a relation, given the built-in `estimate`, which starts from this estimator's rows for the inputs.
    fn rows(&self, _relation: &Relation, _estimate: f64) -> Option<f64> {
        None
    }

    /// The fullest AMP over the mean when a relation is redistributed on `keys`. It prices plans, but does not choose
    /// among them.
    fn skew(&self, _relation: &Relation, _keys: &[ScalarId]) -> Option<f64> {
        None
    }

    /// Whether the rows that it gives have high confidence, instead of that of the estimate which they replace.
    fn is_sure(&self, _relation: &Relation) -> bool {
        true
    }
}

/// One class of a plan space.
#[derive(Clone, Copy, Debug)]
pub struct Relation<'a> {
    pub space: &'a PlanSpace,
    pub class: Id,
    /// Of the tables and shared definitions that it reads, sorted.
    pub aliases: &'a [Name],
    /// Whether it is those tables joined and filtered, with all of their conditions and nothing else.
    pub is_join: bool,
    /// Whether another such join has the same aliases, as when two blocks use one alias.
    pub is_ambiguous: bool,
}

/// The aliases under each class of a space.
#[derive(Clone, Debug)]
pub struct Relations<'a> {
    space: &'a PlanSpace,
    aliases: Vec<Vec<Name>>,
    is_join: Vec<bool>,
    /// The sets of aliases that several joins have, as when two blocks use one alias.
    shared: BTreeSet<Vec<Name>>,
}

impl<'a> Relations<'a> {
    /// Finds the aliases of every class.
    pub fn new(space: &'a PlanSpace) -> Self {
        let is_stated = stated_classes(space);
        let mut aliases: Vec<Vec<Name>> = Vec::new();
        // For each class that is a join, the classes of its tables under their own conditions, sorted.
        let mut tables: Vec<Option<Vec<Id>>> = Vec::new();
        for class in space.rels.ids() {
            let rel = &space.rels.members(class)[0];
            aliases.push(match rel {
                Rel::Scan(source) => vec![space.symbols[*source].label().clone()],
                Rel::Shared(reader) => vec![reader.alias.clone()],
                _ => rel.inputs().iter().map(|&input| &aliases[usize::from(input)]).kmerge().dedup().cloned().collect(),
            });
            let below = |input: Id| tables[usize::from(input)].clone();
            tables.push(match *rel {
                _ if !is_stated[usize::from(class)] => None,
                Rel::Scan(source) if space.symbols[source].is_copy => None,
                Rel::Scan(_) | Rel::Shared(_) => Some(vec![class]),
                Rel::Filter { input, .. } => below(input).map(|own| if own.len() == 1 { vec![class] } else { own }),
                Rel::Project { input, .. } | Rel::Keep { input, .. } | Rel::View { input, .. } => below(input),
                Rel::Join { inputs: [left, right], .. } => {
                    below(left).zip(below(right)).map(|(left, right)| left.into_iter().merge(right).collect())
                }
                _ => None,
            });
        }
        // What a filter has yet to be applied to is not the whole of its tables' conditions.
        for class in space.rels.ids() {
            if let (Rel::Filter { mut input, .. }, Some(_)) =
                (space.rels.members(class)[0].clone(), &tables[usize::from(class)])
            {
                while tables[usize::from(input)].take().is_some() {
                    let &[below] = space.rels.members(input)[0].inputs() else { break };
                    input = below;
                }
            }
        }
        let mut first_with = BTreeMap::new();
        let mut shared = BTreeSet::new();
        for (aliases, tables) in aliases.iter().zip(&tables).filter(|(_, tables)| tables.is_some()) {
            if *first_with.entry(aliases).or_insert(tables) != tables {
                shared.insert(aliases.clone());
            }
        }
        let is_join = tables.iter().map(Option::is_some).collect();
        Relations { space, aliases, is_join, shared }
    }

    /// One class.
    pub fn of(&self, class: Id) -> Relation<'_> {
        let at = usize::from(class);
        let aliases = &self.aliases[at];
        Relation {
            space: self.space,
            class,
            aliases,
            is_join: self.is_join[at],
            is_ambiguous: self.shared.contains(aliases),
        }
    }

    /// Every class, inputs first.
    pub fn iter(&self) -> impl Iterator<Item = Relation<'_>> {
        self.space.rels.ids().map(|class| self.of(class))
    }
}

/// For each class, whether the statement has it in some order of its joins. A class that only a rule's alternative has
/// may hold other rows of the same tables: a part of them, or their groups.
fn stated_classes(space: &PlanSpace) -> Vec<bool> {
    let reached = |follows: &dyn Fn(usize, &Rel) -> bool| {
        let mut is_reached = vec![false; space.rels.classes.len()];
        space.roots().for_each(|root| is_reached[usize::from(root)] = true);
        for class in (0..is_reached.len()).rev() {
            for (at, rel) in space.rels.members(class.into()).iter().enumerate() {
                if is_reached[class] && follows(at, rel) {
                    rel.inputs().iter().for_each(|&input| is_reached[usize::from(input)] = true);
                }
            }
        }
        is_reached
    };
    let as_written = reached(&|at, _| at == 0);
    let in_any_order = reached(&|at, rel| at == 0 || matches!(rel, Rel::Join { .. }));
    let is_join = |class: usize| matches!(space.rels.members(class.into())[0], Rel::Join { .. });
    (0..as_written.len()).map(|class| as_written[class] || in_any_order[class] && is_join(class)).collect()
}

/// A set of aliases in the form in which they are compared.
pub(crate) fn alias_set(aliases: impl IntoIterator<Item = impl AsRef<str>>) -> Vec<Name> {
    aliases.into_iter().map(|alias| Name::new(alias.as_ref().trim())).sorted().dedup().collect()
}

/// Rows and skew for joins, each keyed by the aliases of its tables, in any order and case.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Cardinalities {
    rows: BTreeMap<Vec<Name>, f64>,
    /// By aliases and the names of the keys.
    skews: BTreeMap<(Vec<Name>, Vec<Name>), f64>,
}

impl Cardinalities {
    /// Sets the rows of these tables when joined under all their conditions.
    pub fn set_rows(&mut self, aliases: impl IntoIterator<Item = impl AsRef<str>>, rows: f64) {
        self.rows.insert(alias_set(aliases), rows);
    }

    /// Sets the skew of those rows when redistributed by `hash_by`, spelled as a plan shows it.
    pub fn set_skew(
        &mut self,
        aliases: impl IntoIterator<Item = impl AsRef<str>>,
        hash_by: impl IntoIterator<Item = impl AsRef<str>>,
        skew: f64,
    ) {
        self.skews.insert((alias_set(aliases), alias_set(hash_by)), skew);
    }

    /// The sets of aliases that no relation of a space has.
    pub fn unmatched(&self, space: &PlanSpace) -> Vec<Vec<String>> {
        let relations = Relations::new(space);
        let found: BTreeSet<&[Name]> = relations.iter().filter(|r| r.is_join).map(|r| r.aliases).collect();
        self.keys().filter(|key| !found.contains(key)).map(spelled).collect()
    }

    /// The first set of aliases that several relations of a space have, as when two blocks use one alias.
    pub fn ambiguous(&self, space: &PlanSpace) -> Option<Vec<String>> {
        let relations = Relations::new(space);
        self.keys().find(|key| relations.shared.contains(*key)).map(spelled)
    }

    fn keys(&self) -> impl Iterator<Item = &[Name]> {
        self.rows.keys().chain(self.skews.keys().map(|(aliases, _)| aliases)).map(Vec::as_slice).unique()
    }
}

fn spelled(aliases: &[Name]) -> Vec<String> {
    aliases.iter().map(Name::to_string).collect()
}

impl Estimator for Cardinalities {
    fn rows(&self, relation: &Relation, _estimate: f64) -> Option<f64> {
        self.rows.get(relation.aliases).copied().filter(|_| relation.is_join && !relation.is_ambiguous)
    }

    fn skew(&self, relation: &Relation, keys: &[ScalarId]) -> Option<f64> {
        let names = alias_set(keys.iter().map(|&key| key_name(&relation.space.symbols, key)));
        self.skews.get(&(relation.aliases.to_vec(), names)).copied().filter(|_| !relation.is_ambiguous)
    }
}

/// A key as a plan shows it: a column that only renames another goes by that one's name.
pub(crate) fn key_name(symbols: &Symbols, mut key: ScalarId) -> String {
    while let Some(Origin::Computed(held)) = symbols.column(key).map(|column| symbols[column].origin) {
        if symbols.column(held).is_none() {
            break;
        }
        key = held;
    }
    symbols.show(key).to_string()
}

//! An estimator for rows and skew that are known, such as those measured in a run.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;
use spoolcast_algebra::{Name, Origin, PlanSpace, ScalarId, Symbols};

use super::estimator::Estimator;
use super::relations::{Relation, Relations, alias_set};

/// Rows and skew for joins, each keyed by the aliases of its tables, in any order and case.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Cardinalities {
    rows: BTreeMap<Vec<Name>, f64>,
    /// By the aliases and the names of the keys.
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

    /// The sets of aliases that no join of a space has.
    pub fn unmatched(&self, space: &PlanSpace) -> Vec<Vec<String>> {
        let relations = Relations::new(space);
        let joins = relations.iter().filter(|relation| relation.is_join);
        let joined: BTreeSet<&[Name]> = joins.map(|relation| relation.aliases).collect();
        self.alias_sets().filter(|aliases| !joined.contains(aliases)).map(to_strings).collect()
    }

    /// The first set of aliases that several joins of a space have, as when two blocks use one alias.
    pub fn ambiguous(&self, space: &PlanSpace) -> Option<Vec<String>> {
        let relations = Relations::new(space);
        self.alias_sets().find(|aliases| relations.is_ambiguous(aliases)).map(to_strings)
    }

    /// Each set of aliases for which a figure is given.
    fn alias_sets(&self) -> impl Iterator<Item = &[Name]> {
        let with_skew = self.skews.keys().map(|(aliases, _)| aliases);
        self.rows.keys().chain(with_skew).map(Vec::as_slice).unique()
    }
}

fn to_strings(aliases: &[Name]) -> Vec<String> {
    aliases.iter().map(Name::to_string).collect()
}

impl Estimator for Cardinalities {
    fn rows(&self, relation: &Relation, _estimate: f64) -> Option<f64> {
        if !relation.is_join || relation.is_ambiguous {
            return None;
        }
        self.rows.get(relation.aliases).copied()
    }

    fn skew(&self, relation: &Relation, keys: &[ScalarId]) -> Option<f64> {
        if self.skews.is_empty() || relation.is_ambiguous {
            return None;
        }
        let key_names = alias_set(keys.iter().map(|&key| key_name(&relation.space.symbols, key)));
        self.skews.get(&(relation.aliases.to_vec(), key_names)).copied()
    }
}

/// A key as a plan shows it: a column that only renames another goes by that one's name.
pub(crate) fn key_name(symbols: &Symbols, mut key: ScalarId) -> String {
    while let Some(column) = symbols.column(key)
        && let Origin::Computed(definition) = symbols[column].origin
        && symbols.column(definition).is_some()
    {
        key = definition;
    }
    symbols.show(key).to_string()
}

//! Looking names up.

use imbl::HashMap;
use spoolcast_algebra::{Name, ObjectName};

/// From this many names on, comparing a name with each costs more than looking up each of its slips.
const MANY_NAMES: usize = 500;

/// Things by name, each in a database or in none that is known.
#[derive(Clone, Debug)]
pub(crate) struct Namespace<T>(HashMap<Name, imbl::OrdMap<Option<Name>, T>>);

impl<T> Default for Namespace<T> {
    fn default() -> Self {
        Self(HashMap::new())
    }
}

impl<T: Clone> Namespace<T> {
    pub fn get(&self, name: &ObjectName) -> Option<&T> {
        self.0.get(&name.name)?.get(&name.database)
    }

    pub fn insert(&mut self, name: ObjectName, item: T) {
        self.0.entry(name.name).or_default().insert(name.database, item);
    }

    pub fn remove(&mut self, name: &ObjectName) -> Option<T> {
        self.0.get_mut(&name.name)?.remove(&name.database)
    }

    /// The items with this bare name, by database.
    pub fn named(&self, name: &Name) -> Option<&imbl::OrdMap<Option<Name>, T>> {
        self.0.get(name)
    }

    /// The name that `wanted` is most likely a slip for. Among very many, only those one slip away are tried, so that
    /// a script full of unknown names does not take time in proportion to the catalog for each.
    pub fn nearest(&self, wanted: &Name) -> Option<&Name> {
        let existing =
            |name: &Name| self.0.get_key_value(name).filter(|(_, items)| !items.is_empty()).map(|(name, _)| name);
        if self.0.len() < MANY_NAMES {
            nearest(wanted.as_str(), self.0.keys().filter_map(existing))
        } else {
            slips(wanted.as_str()).find_map(|slip| existing(&slip))
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = (ObjectName, &T)> {
        self.0.iter().flat_map(|(name, items)| {
            items.iter().map(|(database, item)| (ObjectName { database: database.clone(), name: name.clone() }, item))
        })
    }
}

/// The names that differ from `name` by one letter dropped, added or changed, or by two swapped.
fn slips(name: &str) -> impl Iterator<Item = Name> {
    let splits = (0..=name.len()).filter_map(|at| name.split_at_checked(at));
    splits.flat_map(|(head, tail)| slips_between(head, tail)).map(Name::new)
}

/// The slips at the first letter of `tail`.
fn slips_between(head: &str, tail: &str) -> Vec<String> {
    let mut letters = tail.chars();
    let first = letters.next();
    let after_first = letters.as_str();
    let mut slips = Vec::new();
    if let (Some(first), Some(second)) = (first, letters.next()) {
        slips.push(format!("{head}{second}{first}{}", letters.as_str()));
    }
    slips.push(format!("{head}{after_first}"));
    for letter in ('a'..='z').chain('0'..='9').chain(['_']) {
        slips.push(format!("{head}{letter}{tail}"));
        slips.push(format!("{head}{letter}{after_first}"));
    }
    slips
}

/// The candidate that `wanted` is most likely a slip for, if any is near.
pub fn nearest<T: AsRef<str>>(wanted: &str, candidates: impl IntoIterator<Item = T>) -> Option<T> {
    let wanted = wanted.to_lowercase();
    // A name is near if a third of its letters differ at most, or two in a short one.
    let most_edits = (wanted.len() / 3).max(2);
    candidates
        .into_iter()
        .filter(|candidate| candidate.as_ref().len().abs_diff(wanted.len()) <= most_edits)
        .map(|candidate| (strsim::osa_distance(&wanted, &candidate.as_ref().to_lowercase()), candidate))
        .filter(|(edits, _)| *edits <= most_edits)
        .min_by(|(a_edits, a), (b_edits, b)| a_edits.cmp(b_edits).then_with(|| a.as_ref().cmp(b.as_ref())))
        .map(|(_, candidate)| candidate)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_slip_is_found_among_few_names_or_many() {
        for others in [3, 2_000] {
            let mut names = Namespace::default();
            (0..others).for_each(|n| names.insert(format!("other_{n}").as_str().into(), ()));
            names.insert("Größen".into(), ());
            for slip in ["grßöen", "größe", "größenn", "gxößen"] {
                assert_eq!(names.nearest(&slip.into()).map(Name::as_str), Some("Größen"), "{slip}");
            }
            assert_eq!(names.nearest(&"weight".into()), None);
        }
    }
}

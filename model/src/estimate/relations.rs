//! The classes of a plan space as a user names them: by the aliases of their tables.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;
use spoolcast_algebra::{Id, Name, PlanSpace, Rel};

/// One class of a plan space.
#[derive(Clone, Copy, Debug)]
pub struct Relation<'a> {
    /// The space that the class is in, with its operators and symbols.
    pub space: &'a PlanSpace,
    /// The class's id in `space.rels`.
    pub class: Id,
    /// Of the tables and shared definitions that it reads, sorted.
    pub aliases: &'a [Name],
    /// Whether it is those tables joined and filtered, with all of their conditions and nothing else. One table under
    /// its conditions is such a join too.
    pub is_join: bool,
    /// Whether another such join has the same aliases, as when two blocks use one alias.
    pub is_ambiguous: bool,
}

/// Each class of a space as a [`Relation`].
#[derive(Clone, Debug)]
pub struct Relations<'a> {
    space: &'a PlanSpace,
    /// By class.
    aliases: Vec<Vec<Name>>,
    /// By class.
    is_join: Vec<bool>,
    /// The sets of aliases that several joins have.
    ambiguous: BTreeSet<Vec<Name>>,
}

impl<'a> Relations<'a> {
    /// Finds the aliases of every class.
    pub fn new(space: &'a PlanSpace) -> Self {
        let aliases = aliases_by_class(space);
        let joined_tables = joined_tables_by_class(space);
        let mut first_join_with = BTreeMap::new();
        let mut ambiguous = BTreeSet::new();
        for (aliases, tables) in aliases.iter().zip(&joined_tables) {
            let Some(tables) = tables else { continue };
            if *first_join_with.entry(aliases).or_insert(tables) != tables {
                ambiguous.insert(aliases.clone());
            }
        }
        let is_join = joined_tables.iter().map(Option::is_some).collect();
        Relations { space, aliases, is_join, ambiguous }
    }

    /// One class.
    pub fn of(&self, class: Id) -> Relation<'_> {
        let aliases = &self.aliases[usize::from(class)];
        Relation {
            space: self.space,
            class,
            aliases,
            is_join: self.is_join[usize::from(class)],
            is_ambiguous: self.is_ambiguous(aliases),
        }
    }

    /// Every class, inputs first.
    pub fn iter(&self) -> impl Iterator<Item = Relation<'_>> {
        self.space.rels.ids().map(|class| self.of(class))
    }

    pub(super) fn is_ambiguous(&self, aliases: &[Name]) -> bool {
        self.ambiguous.contains(aliases)
    }
}

/// A set of aliases in the form in which they are compared.
pub(crate) fn alias_set(aliases: impl IntoIterator<Item = impl AsRef<str>>) -> Vec<Name> {
    aliases.into_iter().map(|alias| Name::new(alias.as_ref().trim())).sorted().dedup().collect()
}

fn first_member(space: &PlanSpace, class: Id) -> &Rel {
    &space.rels.members(class)[0]
}

/// The [aliases](Relation::aliases) of each class.
pub(crate) fn aliases_by_class(space: &PlanSpace) -> Vec<Vec<Name>> {
    let mut by_class: Vec<Vec<Name>> = Vec::with_capacity(space.rels.classes.len());
    for class in space.rels.ids() {
        let aliases = match first_member(space, class) {
            Rel::Scan(source) => vec![space.symbols[*source].label().clone()],
            Rel::Shared(reader) => vec![reader.alias.clone()],
            rel => rel.inputs().iter().map(|&input| &by_class[usize::from(input)]).kmerge().dedup().cloned().collect(),
        };
        by_class.push(aliases);
    }
    by_class
}

/// For each class that [is a join](Relation::is_join), the classes of its tables under their own conditions, sorted.
/// These tell apart two joins with the same aliases.
fn joined_tables_by_class(space: &PlanSpace) -> Vec<Option<Vec<Id>>> {
    let is_stated = stated_classes(space);
    let mut by_class: Vec<Option<Vec<Id>>> = Vec::with_capacity(space.rels.classes.len());
    for class in space.rels.ids() {
        let tables = if is_stated[usize::from(class)] { joined_tables(space, class, &by_class) } else { None };
        by_class.push(tables);
    }
    // What a filter has yet to be applied to is not the whole of its tables' conditions.
    for class in space.rels.ids() {
        let Rel::Filter { mut input, .. } = *first_member(space, class) else { continue };
        if by_class[usize::from(class)].is_none() {
            continue;
        }
        while by_class[usize::from(input)].take().is_some()
            && let &[below] = first_member(space, input).inputs()
        {
            input = below;
        }
    }
    by_class
}

/// The tables of one class, given those of the classes before it.
fn joined_tables(space: &PlanSpace, class: Id, by_class: &[Option<Vec<Id>>]) -> Option<Vec<Id>> {
    let tables_of = |input: Id| by_class[usize::from(input)].as_deref();
    match *first_member(space, class) {
        Rel::Scan(source) if space.symbols[source].is_copy => None,
        Rel::Scan(_) | Rel::Shared(_) => Some(vec![class]),
        Rel::Filter { input, .. } if tables_of(input)?.len() == 1 => Some(vec![class]),
        Rel::Filter { input, .. } | Rel::Project { input, .. } | Rel::Keep { input, .. } | Rel::View { input, .. } => {
            Some(tables_of(input)?.to_vec())
        }
        Rel::Join { inputs: [left, right], .. } => {
            Some(tables_of(left)?.iter().merge(tables_of(right)?).copied().collect())
        }
        _ => None,
    }
}

/// For each class, whether the statement has it in some order of its joins. A class that only a rule's alternative has
/// may hold other rows of the same tables: a part of them, or their groups.
fn stated_classes(space: &PlanSpace) -> Vec<bool> {
    let is_join = |rel: &Rel| matches!(rel, Rel::Join { .. });
    let as_written = reached_classes(space, |_| false);
    let in_any_order = reached_classes(space, is_join);
    let is_stated = |class: Id| {
        as_written[usize::from(class)] || (in_any_order[usize::from(class)] && is_join(first_member(space, class)))
    };
    space.rels.ids().map(is_stated).collect()
}

/// For each class, whether a root leads to it through first members, and through the other members that are followed.
fn reached_classes(space: &PlanSpace, is_followed: impl Fn(&Rel) -> bool) -> Vec<bool> {
    let mut is_reached = vec![false; space.rels.classes.len()];
    for root in space.roots() {
        is_reached[usize::from(root)] = true;
    }
    // Inputs come before their readers, so one pass from the end finds all.
    for class in (0..is_reached.len()).rev() {
        if !is_reached[class] {
            continue;
        }
        for (index, member) in space.rels.members(class.into()).iter().enumerate() {
            if index == 0 || is_followed(member) {
                for &input in member.inputs() {
                    is_reached[usize::from(input)] = true;
                }
            }
        }
    }
    is_reached
}

//! Forcing a join order, a method or a geography.

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use spoolcast_algebra::{Id, Name, PlanSpace, Rel};

use super::PlanError;
use crate::estimate::{Relations, alias_set};
use crate::steps::{Geography, JoinMethod};

/// Something that a plan must do. Tables go by their aliases, in any case.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Force {
    /// Join the first two tables, then the third to those, and so on.
    Order(Vec<String>),
    /// Join these tables to each other before joining any to another.
    Together(Vec<String>),
    /// The same, and finish that by this method.
    Method(Vec<String>, JoinMethod),
    /// The same, and bring them, or the one table named, to their next join in this way. Local includes in place.
    Geography(Vec<String>, Geography),
}

/// What the forces allow.
pub(super) struct Steering {
    /// For each member of the space.
    allowed: Vec<bool>,
    methods: FxHashMap<Id, JoinMethod>,
    moves: FxHashMap<Id, Geography>,
}

impl Steering {
    pub fn new(space: &PlanSpace, forced: &[Force]) -> Result<Option<Steering>, PlanError> {
        if forced.is_empty() {
            return Ok(None);
        }
        let relations = Relations::new(space);
        let mut steering = Steering {
            allowed: vec![true; space.rels.members.len()],
            methods: FxHashMap::default(),
            moves: FxHashMap::default(),
        };
        for force in forced {
            let (Force::Order(aliases)
            | Force::Together(aliases)
            | Force::Method(aliases, _)
            | Force::Geography(aliases, _)) = force;
            let shortest = if let Force::Order(_) = force { aliases.len().min(2) } else { aliases.len() };
            let mut classes = Vec::new();
            for length in shortest..=aliases.len() {
                classes = steering.keep_together(space, &relations, &aliases[..length])?;
            }
            match *force {
                Force::Method(_, method) => steering.methods.extend(classes.into_iter().map(|class| (class, method))),
                Force::Geography(_, geography) => {
                    let joins = space.rels.members.iter().filter(|rel| matches!(rel, Rel::Join { .. }));
                    let joined = joins.flat_map(Rel::inputs).filter(|input| classes.binary_search(input).is_ok());
                    steering.moves.extend(joined.map(|&class| (class, geography)));
                }
                _ => {}
            }
        }
        Ok(Some(steering))
    }

    /// Forbids every join that would part these tables, and gives the classes that have exactly them.
    fn keep_together(
        &mut self,
        space: &PlanSpace,
        relations: &Relations,
        aliases: &[String],
    ) -> Result<Vec<Id>, PlanError> {
        let set = alias_set(aliases);
        let inside = |aliases: &[Name]| aliases.iter().filter(|alias| set.contains(alias)).count();
        let classes: Vec<Id> =
            relations.iter().filter(|relation| relation.aliases == set).map(|relation| relation.class).collect();
        if classes.is_empty() {
            return Err(PlanError::NoSuchJoin(aliases.to_vec()));
        }
        for relation in
            relations.iter().filter(|relation| (1..relation.aliases.len()).contains(&inside(relation.aliases)))
        {
            for at in space.rels[relation.class].members.clone() {
                if let Rel::Join { inputs, .. } = space.rels.members[at] {
                    self.allowed[at] &= inputs.iter().any(|&input| inside(relations.of(input).aliases) == set.len());
                }
            }
        }
        Ok(classes)
    }

    #[inline]
    pub fn allows_member(&self, at: usize) -> bool {
        self.allowed[at]
    }

    pub fn forces_method(&self, class: Id) -> bool {
        self.methods.contains_key(&class)
    }

    pub fn allows_method(&self, class: Id, method: JoinMethod) -> bool {
        self.methods.get(&class).is_none_or(|&forced| forced == method)
    }

    pub fn allows_move(&self, class: Id, geography: Geography) -> bool {
        self.moves.get(&class).is_none_or(|&forced| forced == geography)
    }
}

//! Forcing a join order, a method or a geography.

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use spoolcast_algebra::{Id, Name, PlanSpace, Rel};

use super::error::PlanError;
use crate::estimate::{Relations, alias_set};
use crate::physical::Candidate;
use crate::prepare::MemberId;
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

/// What some forces allow.
pub(super) struct Constraints {
    /// Indexed by [`MemberId`].
    is_member_allowed: Vec<bool>,
    methods: FxHashMap<Id, JoinMethod>,
    geographies: FxHashMap<Id, Geography>,
}

impl Constraints {
    pub fn new(space: &PlanSpace, forced: &[Force]) -> Result<Constraints, PlanError> {
        let relations = Relations::new(space);
        let mut constraints = Constraints {
            is_member_allowed: vec![true; space.rels.members.len()],
            methods: FxHashMap::default(),
            geographies: FxHashMap::default(),
        };
        for force in forced {
            match force {
                Force::Order(aliases) => {
                    for joined in aliases.len().min(2)..=aliases.len() {
                        constraints.keep_together(space, &relations, &aliases[..joined])?;
                    }
                }
                Force::Together(aliases) => {
                    constraints.keep_together(space, &relations, aliases)?;
                }
                Force::Method(aliases, method) => {
                    let classes = constraints.keep_together(space, &relations, aliases)?;
                    constraints.methods.extend(classes.into_iter().map(|class| (class, *method)));
                }
                Force::Geography(aliases, geography) => {
                    let classes = constraints.keep_together(space, &relations, aliases)?;
                    let joins = space.rels.members.iter().filter(|rel| matches!(rel, Rel::Join { .. }));
                    let joined = joins.flat_map(Rel::inputs).filter(|input| classes.binary_search(input).is_ok());
                    constraints.geographies.extend(joined.map(|&class| (class, *geography)));
                }
            }
        }
        Ok(constraints)
    }

    /// Forbids every join that would part these tables, and gives the classes that have exactly them, in order.
    fn keep_together(
        &mut self,
        space: &PlanSpace,
        relations: &Relations,
        aliases: &[String],
    ) -> Result<Vec<Id>, PlanError> {
        let together = alias_set(aliases);
        let classes: Vec<Id> =
            relations.iter().filter(|relation| relation.aliases == together).map(|relation| relation.class).collect();
        if classes.is_empty() {
            return Err(PlanError::NoSuchJoin(aliases.to_vec()));
        }
        let count_among = |aliases: &[Name]| aliases.iter().filter(|alias| together.contains(alias)).count();
        let has_them_all = |&class: &Id| count_among(relations.of(class).aliases) == together.len();
        for relation in relations.iter() {
            let has_some_and_others = (1..relation.aliases.len()).contains(&count_among(relation.aliases));
            if !has_some_and_others {
                continue;
            }
            for member in space.rels[relation.class].members.clone() {
                if let Rel::Join { inputs, .. } = space.rels.members[member] {
                    self.is_member_allowed[member] &= inputs.iter().any(has_them_all);
                }
            }
        }
        Ok(classes)
    }

    pub fn allows_member(&self, member: MemberId) -> bool {
        self.is_member_allowed[member.index()]
    }

    pub fn forces_method(&self, class: Id) -> bool {
        self.methods.contains_key(&class)
    }

    pub fn allows_geography(&self, class: Id, geography: Geography) -> bool {
        self.geographies.get(&class).is_none_or(|&forced| forced == geography)
    }

    /// Whether a class may be computed by a join method over these inputs.
    pub fn allows_join(&self, class: Id, method: JoinMethod, inputs: &[&Candidate]) -> bool {
        self.methods.get(&class).is_none_or(|&forced| forced == method)
            && inputs.iter().all(|input| self.allows_geography(input.rows.class, input.rows.geography()))
    }
}

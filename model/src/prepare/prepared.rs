//! A plan space with its estimates.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use spoolcast_algebra::{ColumnId, Id, PlanSpace, Rel, ScalarId, Symbols, Value};
use spoolcast_catalog::{Catalog, TableEntry};

use super::logical_join::{LogicalJoin, NullKeys};
use super::tables::{AccessPath, FilteredTable, FilteredTableId, PathId};
use crate::estimate::{Estimates, Estimator, QueryContext};
use crate::steps::Confidence;

/// A plan space with its estimates, ready to be costed on any number of systems.
///
/// Of the catalog's system it reads only `default_rows`, `recursion_depth`, `today`, `release` and the settings
/// of incremental planning.
#[derive(Clone)]
pub struct Prepared {
    pub(super) space: Arc<PlanSpace>,
    pub(super) catalog: Catalog,
    pub(super) sources: Arc<[TableEntry]>,
    /// What incremental planning is taken to learn of the statement's constants.
    pub(crate) fed_back: Vec<(ScalarId, Value)>,
    /// If that is anything, the symbols that have it as literals. Estimates and costs go by these.
    pub(super) fed_back_symbols: Option<Arc<Symbols>>,
    pub(crate) estimator: Option<Arc<dyn Estimator>>,
    pub(crate) estimates: Estimates,
    /// Indexed by the classes' ids.
    pub(super) classes: Vec<PreparedClass>,
    /// Indexed by [`MemberId`].
    pub(super) members: Vec<PreparedMember>,
    pub(super) join_keys: Vec<[ScalarId; 2]>,
    pub(super) tables: Vec<FilteredTable>,
    pub(crate) paths: Vec<AccessPath>,
    /// For a subquery that may hold duplicates, its rows without them.
    pub(crate) distinct_rows: FxHashMap<Id, f64>,
    /// For an aggregation, the groups that it forms on the way to its own.
    pub(crate) finer_groups: FxHashMap<MemberId, SmallVec<[f64; 2]>>,
    /// How many readers each definition has.
    pub(crate) readers: Vec<u32>,
    /// Whether the statistics of some table name a frequent value, as a partial redistribution needs.
    pub(crate) names_frequent_values: bool,
}

/// The rows of a class.
#[derive(Clone, Copy, Debug)]
pub(crate) struct PreparedClass {
    pub rows: f64,
    /// The square root of `rows`, on which the unevenness of every spool of them hangs.
    pub sqrt_rows: f64,
    /// The bytes of a spool row.
    pub width: f64,
    /// Any plan that has this class has it or a later one with so many times its bytes. At least 1.
    pub growth: f64,
    pub(super) table: Option<FilteredTableId>,
    /// Whether some member gets the rows from a join index, with no step of its own.
    pub has_join_index: bool,
    /// Whether some member is [eligible](Prepared::is_eligible).
    pub(super) is_eligible: bool,
}

/// A logical operator's place among the members of all classes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct MemberId(pub(super) u32);

impl MemberId {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// What is known of one logical operator.
#[derive(Clone, Debug)]
pub(super) struct PreparedMember {
    pub class: Id,
    /// Where a join's keys are in [`Prepared::join_keys`].
    pub keys: Range<u32>,
    /// The table that it scans, or to whose conditions it adds.
    pub table: Option<FilteredTableId>,
    /// The values converted to another character set, for each row of each input.
    pub translations: [u8; 2],
    pub null_keys: NullKeys,
    pub is_eligible: bool,
}

impl Prepared {
    /// The space that was prepared.
    pub fn space(&self) -> &Arc<PlanSpace> {
        &self.space
    }

    /// The catalog that it was prepared with.
    pub fn catalog(&self) -> &Catalog {
        &self.catalog
    }

    /// The estimated rows of a class.
    pub fn rows(&self, class: Id) -> f64 {
        self.class(class).rows
    }

    /// How sure that estimate is.
    pub fn confidence(&self, class: Id) -> Confidence {
        self.estimates[class].confidence
    }

    /// Whether that estimate rests on a predicate that could only be guessed at, whatever is known of the others.
    pub fn is_guess(&self, class: Id) -> bool {
        self.estimates[class].is_guess
    }

    /// The share of the statement's rows in which an outer join is expected to have made a column NULL.
    pub fn padded_share(&self, column: ColumnId) -> f64 {
        let value = self.space.symbols.read(column);
        self.estimates.padded_fraction(self.query(), self.space.root, value).unwrap_or(0.0)
    }

    pub(crate) fn class(&self, class: Id) -> &PreparedClass {
        &self.classes[usize::from(class)]
    }

    pub(crate) fn path(&self, path: PathId) -> &AccessPath {
        &self.paths[path.index()]
    }

    pub(crate) fn query(&self) -> QueryContext<'_> {
        let symbols = self.fed_back_symbols.as_deref().unwrap_or(&self.space.symbols);
        QueryContext { symbols, ..query_context(&self.space, &self.catalog, &self.sources) }
    }

    /// The logical operators of a class.
    pub(crate) fn members(&self, class: Id) -> impl Iterator<Item = MemberId> + Clone + use<> {
        self.space.rels[class].members.clone().map(|index| MemberId(index as u32))
    }

    /// Whether a plan may use a member. It may not if it needs a partial grouping that the statistics rule out.
    pub(crate) fn is_eligible(&self, member: MemberId) -> bool {
        self.members[member.index()].is_eligible
    }

    pub(crate) fn rel(&self, member: MemberId) -> &Rel {
        &self.space.rels.members[member.index()]
    }

    pub(crate) fn class_of(&self, member: MemberId) -> Id {
        self.members[member.index()].class
    }

    /// Whether a plan may use a class. It may not use a partial grouping that the statistics do not support.
    pub fn may_be_planned(&self, class: Id) -> bool {
        self.class(class).is_eligible
    }

    /// A member that is a join.
    pub(crate) fn join(&self, member: MemberId) -> LogicalJoin<'_> {
        let Rel::Join { kind, on, inputs } = *self.rel(member) else { unreachable!("the member is a join") };
        let PreparedMember { class, ref keys, translations, null_keys, .. } = self.members[member.index()];
        let keys = &self.join_keys[keys.start as usize..keys.end as usize];
        LogicalJoin { class, kind, on, inputs, keys, translations, null_keys }
    }

    /// The values that a filter or projection converts to another character set, for each row.
    pub(crate) fn translations(&self, member: MemberId) -> u8 {
        self.members[member.index()].translations[0]
    }

    /// The table whose rows a class holds, if it only filters, projects or renames them.
    pub(crate) fn table(&self, class: Id) -> Option<&FilteredTable> {
        self.class(class).table.map(|table| &self.tables[table.0 as usize])
    }

    /// Whether the rows of a class may be read in place, from a table or a join index.
    #[inline]
    pub(crate) fn may_be_in_place(&self, class: Id) -> bool {
        let class = self.class(class);
        class.table.is_some() || class.has_join_index
    }

    /// Whether a join index can give the rows of some join.
    pub(crate) fn has_joined_index(&self) -> bool {
        let rels = &self.space.rels;
        let is_join = |class: Id| rels.members(class).iter().any(|member| matches!(member, Rel::Join { .. }));
        rels.ids().any(|class| self.class(class).has_join_index && is_join(class))
    }

    /// The table that a member gives access paths of its own: by scanning it, adding conditions or renaming it.
    pub(crate) fn table_read_by(&self, member: MemberId) -> Option<&FilteredTable> {
        self.members[member.index()].table.map(|table| &self.tables[table.0 as usize])
    }

    pub(crate) fn tables(&self) -> &[FilteredTable] {
        &self.tables
    }
}

impl fmt::Debug for Prepared {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Prepared").field("classes", &self.classes.len()).field("members", &self.members.len()).finish()
    }
}

pub(super) fn query_context<'a>(
    space: &'a PlanSpace,
    catalog: &'a Catalog,
    sources: &'a [TableEntry],
) -> QueryContext<'a> {
    QueryContext { symbols: &space.symbols, classes: &space.rels, definitions: &space.definitions, catalog, sources }
}

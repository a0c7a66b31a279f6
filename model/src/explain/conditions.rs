//! Conditions as EXPLAIN spells them.

use itertools::Itertools;
use recursive::recursive;
use spoolcast_algebra::{Comparison, Op, ScalarId};
use spoolcast_catalog::Index;

use super::describer::Describer;
use crate::physical::{Stage, TableRead};
use crate::steps::Access;

impl Describer<'_> {
    /// The terms of the filters among some stages.
    pub(super) fn terms(&self, stages: &[Stage]) -> Vec<ScalarId> {
        let filters = stages.iter().filter_map(|stage| match stage {
            Stage::Filter(condition) => Some(*condition),
            Stage::Project(_) | Stage::Rename(_) => None,
        });
        filters.flat_map(|condition| self.query.symbols.conjuncts(condition)).collect()
    }

    /// The filters among some stages, as one condition.
    pub(super) fn condition(&self, stages: &[Stage]) -> Option<String> {
        self.all_of(&self.terms(stages))
    }

    pub(super) fn all_of(&self, terms: &[ScalarId]) -> Option<String> {
        match terms {
            [] => None,
            &[term] => Some(self.spelled(term)),
            _ => Some(self.linked(terms, " AND ")),
        }
    }

    /// Each term stands in parentheses, and IS NOT NULL is a negation.
    #[recursive]
    pub(super) fn spelled(&self, condition: ScalarId) -> String {
        let scalar = &self.query.symbols[condition];
        match scalar.op {
            Op::And => self.linked(&scalar.args, " AND "),
            Op::Or => self.linked(&scalar.args, " OR "),
            Op::Not if self.query.symbols[scalar.args[0]].op == Op::IsNull => {
                format!("NOT ({})", self.text(scalar.args[0]))
            }
            _ => self.text(condition),
        }
    }

    fn linked(&self, terms: &[ScalarId], link: &str) -> String {
        terms.iter().map(|&term| format!("({})", self.spelled(term))).join(link)
    }

    /// Whether the index of a read answers a term, which is then no residual condition.
    pub(super) fn is_answered_by(&self, index: &Index, read: &TableRead, term: ScalarId) -> bool {
        let symbols = self.query.symbols;
        let is_indexed = |column| {
            symbols.position(column).is_some_and(|(source, at)| source == read.source && index.columns.contains(&at))
        };
        let is_usable = match symbols[term].op {
            Op::Compare(Comparison::Eq) | Op::In | Op::Same | Op::Or | Op::IsNull => true,
            // Only a NUSI can be scanned for a range.
            Op::Compare(_) => read.access == Access::SecondaryIndex,
            _ => false,
        };
        is_usable && !symbols[term].columns.is_empty() && symbols[term].columns.iter().all(is_indexed)
    }
}

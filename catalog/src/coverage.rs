//! The partitions that a condition covers wholly, which a DELETE can drop without reading their rows.

use spoolcast_algebra::{ScalarId, SourceId, Symbols};

use crate::partitioning::{Level, Partitioning, Partitions};

impl Partitioning {
    /// For each level, the partitions in which every row of `source` passes all `terms`. `None` if a term does more
    /// than compare a partitioning column with literals.
    pub fn covered(&self, query: &Symbols, source: SourceId, terms: &[ScalarId]) -> Option<Vec<Partitions>> {
        let mut covered: Vec<Partitions> = self.levels.iter().map(|level| self.surviving(level, &|_| None)).collect();
        for &term in terms {
            let (subject, passing) = query.ranges(term)?;
            let (_, position) = query.position(query[subject].columns.iter().next()?)?;
            let is_tested = |level: &Level| self.level_columns(level).contains(&position);
            let at = self.levels.iter().position(is_tested)?;

            let mut failing = passing.complement();
            failing.when_null = Some(!passing.has_null());
            let known = |scalar| (self.counterpart(scalar, query, source) == Some(subject)).then(|| failing.clone());
            covered[at] = covered[at].without(&self.surviving(&self.levels[at], &known));
        }
        Some(covered)
    }
}

impl Partitions {
    fn without(&self, others: &Partitions) -> Partitions {
        let mut left = Vec::new();
        for run in &self.0 {
            let mut start = run.start;
            for other in others.0.iter().filter(|other| other.start < run.end && run.start < other.end) {
                left.push(start..other.start);
                start = other.end;
            }
            left.push(start..run.end);
        }
        left.retain(|run| !run.is_empty());
        Partitions(left)
    }
}

//! Which partitions a table's conditions leave, and how many rows those hold.

use spoolcast_algebra::{Cut, Ranges, ScalarId};
use spoolcast_catalog::{Level, Partitioning, Subject};

use super::{Finder, Path};
use crate::steps::Access;

impl Finder<'_> {
    /// Static and delayed partition elimination.
    pub(super) fn eliminate(&self, by: &Partitioning, path: &mut Path) {
        let (symbols, statistics) = (self.query.symbols, self.query.statistics(self.source));
        let ours = |scalar| by.counterpart(scalar, symbols, self.source);
        let collected = |scalar: ScalarId| {
            let statistic = statistics.on(&[by.symbols.position(by.symbols.column(scalar)?)?.1])?;
            let (low, high) = (Cut::Below(statistic.min.clone()?), Cut::Above(statistic.max.clone()?));
            Some(Ranges::between(low, high, by.symbols[scalar].ty, by.symbols.collation(scalar, scalar)))
        };
        let (mut defined, mut surviving, mut populated, mut reached) = (1u64, 1u64, 1.0, 1.0);
        for level in &by.levels {
            let columns = by.level_columns(level);
            let all = by.surviving(level, &|_| None).count();
            let tested = self.terms(&columns).filter(|_| !self.conditions.is_empty());
            let mut left =
                if tested.is_some() { by.surviving(level, &|scalar| self.ranges(ours(scalar)?)).count() } else { all };
            if let Some(values) =
                tested.and_then(|terms| terms.iter().map(|&term| self.points(term)).product::<Option<f64>>())
            {
                left = left.min(values as u64);
            }
            let mut filled =
                if matches!(level, Level::Range { .. }) { by.surviving(level, &collected).count() } else { all } as f64;
            filled =
                self.statistic(&columns).and_then(|s| s.distinct).map_or(filled, |values| values.min(filled)).max(1.0);
            (defined, surviving) = (defined.saturating_mul(all), surviving.saturating_mul(left));
            (populated, reached) = (populated * filled, reached * filled.min(left as f64));
        }
        let mut share = reached / populated;
        if surviving < defined {
            path.read.access = Access::Partitions;
            let columns = by.columns();
            let passing = self.rows_by(&columns) / path.rows;
            // Statistics know where the rows are; the partitions at each end of a range are read whole.
            let counted = columns.iter().all(|&column| statistics.on(&[column]).is_some());
            share =
                if counted && reached > 2.0 { passing + 1.0 / populated } else { share.max(passing.min(2.0 * share)) };
            share = share.min(1.0);
        }
        let counted = statistics.about(&Subject::Partition).and_then(|statistic| statistic.distinct);
        path.read.partitions = Some(surviving);
        path.rows *= share;
        path.stored_rows = path.rows;
        path.partitions = counted.unwrap_or(f64::MAX).min(reached).min(path.rows).max(1.0);
    }
}

/// Whether two tables put the same values in the same partitions.
pub(crate) fn partitioned_alike(a: &Partitioning, b: &Partitioning) -> bool {
    let alike = |(ours, theirs): (&Level, &Level)| match (ours, theirs) {
        (Level::Range { subject: s, ranges: x, rest: r }, Level::Range { subject: t, ranges: y, rest: q }) => {
            let bounds =
                |spec: &'_ spoolcast_catalog::RangeSpec| (spec.start.clone(), spec.end.clone(), spec.each.clone());
            a.symbols.column(*s).is_some()
                && b.symbols.column(*t).is_some()
                && r == q
                && x.iter().map(bounds).eq(y.iter().map(bounds))
        }
        _ => false,
    };
    a.text.eq_ignore_ascii_case(&b.text)
        || (a.levels.len() == b.levels.len() && a.levels.iter().zip(&b.levels).all(alike))
}

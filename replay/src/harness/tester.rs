//! From one draw to what it shows.

use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind};

use crate::harness::case::{Case, Draw, Source};
use crate::harness::compare::{Expected, Variant};

/// The other ways to run a case's statement, given a number to pick plans by.
type Variants<'a> = &'a dyn Fn(&Case, u64) -> Result<Vec<Variant>, String>;

/// How much a case that found no difference has tested.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Coverage {
    /// There was no other way to run its statement.
    Nothing,
    WithoutRows,
    WithRows,
}

pub struct Tester<'a> {
    pub sources: &'a [Source],
    /// The most instances of a pattern that a draw tries.
    pub instances: u64,
    pub variants: Variants<'a>,
    /// The instance that has failed. It is the only one that the draws which shrink it try.
    pub failed_attempt: Cell<Option<u64>>,
}

impl Tester<'_> {
    /// Runs a draw's case every way. An error or a panic leaves in `latest` the case and the rows that show it.
    pub fn test(&self, draw: &Draw, latest: &mut Option<Case>) -> Result<Coverage, String> {
        let source = draw.pick(self.sources);
        if let Source::Template(_) = source {
            return self.compare_variants(latest.insert(Case::new(draw, source, 0)?), draw);
        }
        let failed_before = self.failed_attempt.get();
        for attempt in failed_before.map_or(0..self.instances, |attempt| attempt..attempt + 1) {
            let Ok(case) = Case::new(draw, source, attempt) else { continue };
            // An error or a panic leaves this set.
            self.failed_attempt.set(Some(attempt));
            let coverage = self.compare_variants(latest.insert(case), draw)?;
            self.failed_attempt.set(failed_before);
            if coverage != Coverage::Nothing {
                return Ok(coverage);
            }
        }
        Ok(Coverage::Nothing)
    }

    /// The script of a draw that fails, perhaps by a panic. Empty if the draw gives no valid statement.
    pub fn failing_script(&self, draw: &Draw) -> String {
        let mut latest = None;
        _ = catch_unwind(AssertUnwindSafe(|| self.test(draw, &mut latest)));
        latest.map_or(String::new(), |case| case.to_string())
    }

    /// Runs a case every way on each of its sets of rows.
    fn compare_variants(&self, case: &mut Case, draw: &Draw) -> Result<Coverage, String> {
        let variants = (self.variants)(case, draw.plan)?;
        if variants.is_empty() {
            return Ok(Coverage::Nothing);
        }
        let mut coverage = Coverage::WithoutRows;
        for data in &draw.data {
            case.fill(data)?;
            let Some(expected) = Expected::of(case)? else { continue };
            if expected.has_rows() {
                coverage = Coverage::WithRows;
            }
            for variant in &variants {
                expected.check(variant)?;
            }
        }
        Ok(coverage)
    }
}

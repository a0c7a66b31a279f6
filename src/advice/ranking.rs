//! From priced faults to findings: one for each fault, with its cures in order.

use itertools::Itertools;
use spoolcast_model::steps::Step;

use super::code::Code;
use super::finding::{Cure, Finding, Fix};
use super::thresholds::{LARGE_SHARE, SKEWED};

/// A milder cure is preferred if it gets this share of the best one's speed-up, on a logarithmic scale (assumed).
const NEARLY_AS_GOOD: f64 = 0.9;

/// A fault with the cures that pay, while the rest of the run may still add or withdraw some.
pub(super) struct PricedFault {
    /// Without any priced fix.
    pub finding: Finding,
    pub cures: Vec<Cure>,
    /// Whether it is reported even with no cure.
    pub stands_alone: bool,
}

impl PricedFault {
    /// A fault that is worth reporting only for its one cure.
    pub fn cured_by(finding: Finding, cure: Cure) -> Self {
        Self { finding, cures: vec![cure], stands_alone: false }
    }

    fn has_cure(&self, cure: &Cure) -> bool {
        self.cures.iter().any(|own| own.fix.sql == cure.fix.sql)
    }

    /// Whether `other` is this fault again, or only shows or names something of it.
    fn covers(&self, other: &Self) -> bool {
        let [own, theirs] = [self, other].map(|fault| fault.finding.code);
        let has_same_cause = self.finding.cause == other.finding.cause;
        let shares_a_cure = other.cures.iter().any(|cure| self.has_cure(cure));
        match (own, theirs) {
            _ if own == theirs => has_same_cause || shares_a_cure,
            (Code::SkewedRedistribution, Code::VolatileSplit) => has_same_cause,
            // Skew is a fault of the key's values, which another way to write the key may keep.
            (Code::JoinExpression, Code::SkewedRedistribution) | (Code::SpoolLimit, _) => false,
            // Two checks have named one fault.
            _ if !is_symptom(own)
                && !is_symptom(theirs)
                && shares_a_cure
                && other.cures.len() == 1
                && !other.stands_alone =>
            {
                true
            }
            (Code::MissingPrimaryIndex, Code::DuplicateRowChecks) => shares_a_cure || has_same_cause,
            (_, Code::SkewedRedistribution) if !is_symptom(own) => shares_a_cure || self.cures.iter().any(evens_out),
            (_, Code::LargeProductJoin) if !is_symptom(own) => {
                // Such a join takes a large share of the time, so a cure that leaves less has dealt with it.
                shares_a_cure || self.cures.iter().any(|cure| cure.saving > Some(1.0 - LARGE_SHARE))
            }
            _ => shares_a_cure && !is_symptom(own) && is_symptom(theirs),
        }
    }

    fn absorb(&mut self, other: Self) {
        let Finding { code, cause, message, evidence, covers, .. } = other.finding;
        if (code, &cause) != (self.finding.code, &self.finding.cause) {
            for sentence in [message].into_iter().chain(evidence) {
                if !self.finding.evidence.contains(&sentence) {
                    self.finding.evidence.push(sentence);
                }
            }
        }
        for code in [code].into_iter().chain(covers) {
            if !self.finding.has_code(code) {
                self.finding.covers.push(code);
            }
        }
        for cure in other.cures {
            if !self.has_cure(&cure) {
                self.cures.push(cure);
            }
        }
    }

    fn into_finding(self) -> Finding {
        let mut cures = ranked(self.cures).into_iter();
        let Some(Cure { saving, saving_s, fix }) = cures.next() else { return self.finding };
        Finding { saving, saving_s, fix: Some(fix), other_cures: cures.collect(), ..self.finding }
    }
}

/// Whether findings of this code say what a plan does, which another fault may be the reason for.
pub(super) fn is_symptom(code: Code) -> bool {
    matches!(
        code,
        Code::SkewedRedistribution
            | Code::LargeTableMoved
            | Code::LargeProductJoin
            | Code::SkewedTable
            | Code::PartlyUsedIndex
    )
}

/// Whether a cure leaves its statement with no skewed spool.
fn evens_out(cure: &Cure) -> bool {
    let is_even = |step: &Step| step.outputs().all(|output| output.skew < Some(SKEWED));
    cure.fix.plan.as_ref().is_some_and(|plan| plan.steps.iter().all(is_even))
}

/// The findings that are worth reporting, in their order.
pub(super) fn findings(faults: Vec<PricedFault>) -> Vec<Finding> {
    let reported = faults.into_iter().filter(|fault| fault.stands_alone || !fault.cures.is_empty());
    let mut distinct: Vec<PricedFault> = Vec::new();
    // A fault comes before those that it may cover.
    let order = |code| (code == Code::VolatileSplit, is_symptom(code), code == Code::DuplicateRowChecks);
    for fault in reported.sorted_by_key(|fault| order(fault.finding.code)) {
        match distinct.iter_mut().find(|earlier| earlier.covers(&fault)) {
            Some(earlier) => earlier.absorb(fault),
            None => distinct.push(fault),
        }
    }
    let seconds = |finding: &Finding| finding.saving_s.unwrap_or(0.0);
    let findings = distinct.into_iter().map(PricedFault::into_finding);
    findings
        .sorted_by(|a, b| Precedence::of(a).cmp(&Precedence::of(b)).then(seconds(b).total_cmp(&seconds(a))))
        .collect()
}

/// By saving, but of those that save about the same, the plainest first.
fn ranked(mut cures: Vec<Cure>) -> Vec<Cure> {
    let trouble = |fix: &Fix| (fix.permanent, !fix.keeps_rows, has_conditions(fix), fix.sql.len());
    cures.sort_by_key(|cure| trouble(&cure.fix));
    let mut ranked = Vec::new();
    while let Some(next) = first_near_the_best(&cures) {
        ranked.push(cures.remove(unconditional_rival(&cures, &cures[next]).unwrap_or(next)));
    }
    ranked
}

fn has_conditions(fix: &Fix) -> bool {
    !fix.risks.is_empty() || !fix.conditions.is_empty()
}

/// The place of the best unconditional rewrite, if `cure` has conditions and saves too little more to be worth them.
fn unconditional_rival(cures: &[Cure], cure: &Cure) -> Option<usize> {
    if !has_conditions(&cure.fix) {
        return None;
    }
    let worth = |cure: &Cure| cure.fix.worth(cure.saving.unwrap_or(0.0));
    let rivals =
        cures.iter().enumerate().filter(|(_, it)| it.fix.is_unconditional_rewrite() && worth(it) >= worth(cure));
    rivals.max_by(|a, b| worth(a.1).total_cmp(&worth(b.1))).map(|(at, _)| at)
}

/// The place of the mildest variant of one cure that does nearly as well as any. A harsher change to a table affects
/// other work too, so it has to add to the saving and not only to the speed-up.
pub(super) fn mildest_variant(variants: &[Cure]) -> Option<usize> {
    if !variants.iter().all(|variant| variant.fix.permanent) {
        return first_near_the_best(variants);
    }
    let best = variants.iter().filter_map(|variant| variant.saving).fold(0.0, f64::max);
    variants.iter().position(|variant| variant.saving > Some(NEARLY_AS_GOOD * best))
}

/// The place of the first cure that does nearly as well as any.
fn first_near_the_best(cures: &[Cure]) -> Option<usize> {
    let best = cures.iter().max_by(|a, b| a.speed_up().total_cmp(&b.speed_up()))?;
    cures.iter().position(|cure| is_nearly_as_good(cure, best))
}

/// Savings of 99% and 99.99% are near each other, yet one leaves a hundred times the wait. So speed-ups are compared.
pub(super) fn is_nearly_as_good(cure: &Cure, best: &Cure) -> bool {
    cure.speed_up().ln() >= NEARLY_AS_GOOD * best.speed_up().ln()
}

/// The groups in which findings are listed.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Precedence {
    QueryOrVolatileTable,
    PermanentTable,
    Unpriced,
}

impl Precedence {
    fn of(finding: &Finding) -> Self {
        match (finding.saving, &finding.fix) {
            (None, _) => Self::Unpriced,
            (Some(_), Some(fix)) if fix.permanent => Self::PermanentTable,
            (Some(_), _) => Self::QueryOrVolatileTable,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cures_go_by_saving_unless_a_plainer_one_is_near() {
        let cure = |name: &str, saving_s| Cure::new(Fix::rewrite(name, name.into()), saving_s, 100.0);
        let conditional = |name, saving_s| {
            let cure = cure(name, saving_s);
            Cure { fix: cure.fix.risking("A fact.", "SELECT 0;".into()), ..cure }
        };
        let cures = vec![cure("weak", 30.0), conditional("near", 91.0), cure("plain", 90.0), conditional("far", 99.9)];
        let names = ranked(cures).into_iter().map(|cure| cure.fix.summary).collect_vec();
        assert_eq!(names, ["far", "plain", "near", "weak"]);
        assert_eq!(ranked(vec![conditional("risky", 99.7), cure("plain", 99.0)])[0].fix.summary, "plain");
    }
}

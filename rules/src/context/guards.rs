//! How a rule says why it declines: it would be wrong, it would not pay, or it would be too large.

use crate::context::Context;

/// Why a pattern gave a match up.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::Display)]
pub enum Decline {
    /// The guard with this text failed.
    #[strum(to_string = "`{0}` did not hold")]
    Guard(&'static str),
    /// The operator or helper with this name could not be built.
    #[strum(
        to_string = "`{0}` did not take its arguments: their types differ, a column is missing, or there is no answer"
    )]
    Arguments(&'static str),
    /// One of the guards that every pattern has failed.
    #[strum(to_string = "it would have copied or moved RANDOM or an unknown function, or unshielded what can fail")]
    Precaution,
    /// The replacement cannot stand where the match did.
    #[strum(to_string = "the replacement had another type, or lacked a column that is read above it")]
    Replacement,
    /// The replacement is the match.
    #[strum(to_string = "the replacement was what it had matched")]
    NoChange,
}

impl Context<'_> {
    /// Declines, and tells the harness why if the rule is under test.
    pub(crate) fn decline<T>(&mut self, why: Decline) -> Option<T> {
        if let Some(probe) = self.probe.as_mut().filter(|probe| probe.is_active && !probe.declines.contains(&why)) {
            probe.declines.push(why);
        }
        None
    }

    /// Names a condition without which the rewrite would be wrong: `cx.guard(..)?` declines unless it holds. The
    /// harness drops each guard in turn, to see that its tests would notice.
    pub fn guard(&mut self, name: &'static str, holds: bool) -> Option<()> {
        self.passes_guard(name, holds).then_some(())
    }

    /// As [`guard`](Self::guard), for a rule that has something else to do where the condition fails.
    pub fn passes_guard(&mut self, name: &'static str, holds: bool) -> bool {
        let Some(probe) = self.probe.as_mut().filter(|probe| probe.is_active) else { return holds };
        if !probe.guards.contains(&name) {
            probe.guards.push(name);
        }
        let is_dropped = probe.dropped_guard.as_deref() == Some(name);
        probe.has_overridden |= is_dropped && !holds;
        holds || is_dropped
    }

    /// Names a condition that the rule cannot show, and so always provides against. This is true only when the
    /// harness takes it as met, to see that its tests would miss the provision.
    pub fn is_guard_dropped(&mut self, name: &'static str) -> bool {
        self.passes_guard(name, false)
    }

    /// A condition without which the rewrite would be right but could not pay. The harness takes it as met.
    pub fn worthwhile(&mut self, pays: impl FnOnce(&mut Self) -> bool) -> Option<()> {
        let is_under_test = self.probe.as_ref().is_some_and(|probe| probe.is_active);
        (is_under_test || pays(self)).then_some(())
    }

    /// A bound on the size of a rewrite that would be right and might pay. A search that meets one says so.
    pub fn is_within_limit(&self, is_within: bool) -> bool {
        if !is_within {
            self.met_size_limit.set(true);
        }
        is_within
    }
}

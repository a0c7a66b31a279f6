//! The date that plans are made for.

use std::sync::LazyLock;
use std::time::UNIX_EPOCH;

use jiff::civil::{Date, date};

use super::settings::System;

/// The clock is read once, so that all plans of a run agree though it passes midnight.
static TODAY_IN_UTC: LazyLock<Date> =
    LazyLock::new(|| date(1970, 1, 1).saturating_add(UNIX_EPOCH.elapsed().unwrap_or_default()));

impl System {
    /// The value of CURRENT_DATE, which Teradata plans with as a literal (manual, p. 21). It is the setting
    /// [`today`](Self::today), or else the date in UTC when this process first asked.
    pub fn current_date(&self) -> Date {
        self.today.unwrap_or_else(|| *TODAY_IN_UTC)
    }
}

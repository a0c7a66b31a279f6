//! Which rows of a log count.

use jiff::civil::DateTime;

use super::entry::Entry;

/// Which rows of a log count. The default keeps all.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Filter {
    /// Any of these, in any letter case. Empty for all.
    pub users: Vec<String>,
    /// Text that the query band contains, in any letter case.
    pub query_band: Option<String>,
    /// The first start time that counts.
    pub from: Option<DateTime>,
    /// The first start time that is left out.
    pub until: Option<DateTime>,
}

impl Filter {
    /// The columns that it reads.
    pub(super) fn columns(&self) -> Vec<&'static str> {
        let mut columns = Vec::new();
        if !self.users.is_empty() {
            columns.push("UserName");
        }
        if self.query_band.is_some() {
            columns.push("QueryBand");
        }
        if self.from.is_some() || self.until.is_some() {
            columns.push("StartTime");
        }
        columns
    }

    pub(super) fn keeps(&self, entry: &Entry) -> bool {
        (self.users.is_empty() || self.users.iter().any(|user| entry.is_of_user(user)))
            && self.query_band.as_ref().is_none_or(|part| entry.has_in_query_band(part))
            && self.from.is_none_or(|from| entry.start.is_some_and(|start| start >= from))
            && self.until.is_none_or(|until| entry.start.is_some_and(|start| start < until))
    }
}

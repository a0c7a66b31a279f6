//! The words for each join method: those that are printed, and those that are read back.
//!
//! A new method needs an arm in [`wording`], and nothing else in this crate.

use spoolcast_model::steps::JoinMethod;
use strum::VariantArray;

/// How EXPLAIN speaks of a join method.
pub(crate) struct JoinWording {
    /// What stands before "join". No other method may have the same.
    pub name: &'static str,
    /// Words that mark the method in real EXPLAIN text where its name is not spelled so, in lower case.
    pub other_marks: &'static [&'static str],
    /// Whether its inputs are read "by way of a RowHash match scan", and not by an all-rows scan.
    pub reads_by_match_scan: bool,
}

pub(crate) fn wording(method: JoinMethod) -> JoinWording {
    let scanning = |name, other_marks| JoinWording { name, other_marks, reads_by_match_scan: false };
    let matching = |name, other_marks| JoinWording { name, other_marks, reads_by_match_scan: true };
    match method {
        JoinMethod::Merge => matching("merge", &[]),
        JoinMethod::RowkeyMerge => matching("rowkey-based merge", &["rowkey"]),
        JoinMethod::SlidingWindowMerge => matching("sliding-window merge", &["window"]),
        JoinMethod::Hash => scanning("hash", &[]),
        JoinMethod::DynamicHash => scanning("dynamic hash", &["dynamic"]),
        JoinMethod::Product => scanning("product", &["cartesian"]),
        JoinMethod::Nested => scanning("nested", &[]),
        JoinMethod::RowId => scanning("row id", &["rowid"]),
    }
}

/// Joins that EXPLAIN may name by their purpose alone, with the method that is assumed for them.
const IMPLIED_METHODS: [(&str, JoinMethod); 3] =
    [("exists", JoinMethod::Product), ("minus", JoinMethod::Merge), ("intersect", JoinMethod::Merge)];

/// The method in a description such as "joined using a single-window merge join".
pub(crate) fn described_method(description: &str) -> Option<JoinMethod> {
    let description = description.to_lowercase();
    let is_marked = |&method: &JoinMethod| {
        let JoinWording { name, other_marks, .. } = wording(method);
        description.contains(name) || other_marks.iter().any(|mark| description.contains(mark))
    };
    // A dynamic hash join is marked as a hash join too, so the longer name wins.
    let named = JoinMethod::VARIANTS.iter().copied().filter(is_marked).max_by_key(|&method| wording(method).name.len());
    named.or_else(|| IMPLIED_METHODS.iter().find(|(word, _)| description.contains(word)).map(|&(_, method)| method))
}

//! Cures that are equivalent only if a fact about the data holds. Each file has one, as remedies for the checks.
//!
//! A [`Proposal`](proposal::Proposal) edits the query and states its facts, each with the query that counts the rows
//! which break it.

mod calendar;
mod clean_keys;
mod converted_keys;
mod day_codes;
mod distinct_rows;
mod following_date;
mod prefix_join;
mod proposal;
mod range_days;
mod range_join;
mod scalars;
mod supposed_rewrite;
mod undeclared_facts;

pub(super) use calendar::CalendarPeriod;
pub(super) use clean_keys::without_wrappers;
pub(super) use converted_keys::{as_latin, as_whole_number, unspelled};
pub(super) use distinct_rows::without_distinct;
pub(super) use following_date::FollowingDate;
pub(super) use prefix_join::equal_prefixes;
pub(super) use range_days::equal_days;
pub(super) use range_join::equal_buckets;
pub(super) use supposed_rewrite::SupposedRewrite;

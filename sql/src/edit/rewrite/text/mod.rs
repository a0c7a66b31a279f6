//! SQL as text: its tokens, changes to them, and the comments that those displace.

pub mod comments;
pub mod draft;
pub mod tokens;

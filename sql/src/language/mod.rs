//! What Teradata's types, literals, formats and built-in functions mean. The binder and the printer both go by this.

pub mod formats;
pub mod functions;
pub mod literals;
pub mod types;

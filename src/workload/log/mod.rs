//! The query log: reading DBQL exports, ranking their statements, and comparing two periods.
//!
//! ```
//! use spoolcast::log::{Log, Measure, Ranking};
//!
//! let export = "QueryText,AMPCPUTime,TotalIOCount\nSEL 1,0.5,10\nDEL t WHERE id = 7,3,90\nDEL t WHERE id = 8,4,95\n";
//! let mut ranking = Ranking::default();
//! Log::default().read([("log.csv".into(), export.as_bytes())], |entry, log| ranking.add(entry, log))?;
//! let worst = &ranking.ranked(Measure::Cpu)[0];
//! assert_eq!((worst.shape.as_str(), worst.runs, worst.cpu_s), ("DEL T WHERE ID = ?", 2, 7.0));
//! # Ok::<(), spoolcast::Error>(())
//! ```

mod baseline;
mod ranking;

pub use baseline::{Difference, compare};
pub use ranking::{Elapsed, Example, Flags, Growth, Measure, Ranking, Shape};

pub use crate::input::{Entry, Filter, Log, LoggedStep, NOT_A_LOG, TaskUsage, Texts, amp_count, is_log};
pub use crate::planner::script_of;

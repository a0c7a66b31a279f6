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
mod report;
mod shape;
mod text;
mod trend;

pub use baseline::{ShapeChange, compare};
pub use ranking::Ranking;
pub use report::{ComparedPeriods, DiagnosedShape, LogTotals, RankedLog, WorstShapes};
pub use shape::{Elapsed, FlaggedRuns, Growth, LoggedRun, Measure, RequestShape};

pub use crate::input::{Entry, Filter, Log, LogFiles, LoggedStep, NOT_A_LOG, TaskUsage, Texts, amp_count, is_log};
pub use crate::planner::script_of;

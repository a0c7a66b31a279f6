//! Many queries at once on the AMPs' worker tasks: from a script with rates, or from a query log.
//!
//! ```
//! use spoolcast::Inputs;
//! use spoolcast::simulation::{Arrivals, SimulationOptions};
//!
//! let options = SimulationOptions { rates: vec!["2@tactical".parse()?], seconds: Some(30.0), ..Default::default() };
//! let mut script = Inputs::default().with_text("ping.sql", "SELECT 1;").script()?;
//! let simulation = Arrivals::at_rates(&mut script, &options, Err)?.simulate(|_| {})?;
//! assert!(simulation.outcome.priorities[0].completed > 30);
//! # Ok::<(), spoolcast::Error>(())
//! ```

mod arrivals;
mod logged;
mod options;
mod rates;
mod request;
mod text;

pub use arrivals::{Arrivals, Simulation};
pub use options::{Rate, SimulationOptions, priority_named, seconds_of};

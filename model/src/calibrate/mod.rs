//! Fitting coefficients to measurements.
//!
//! A measurement is a sum of counts times coefficients, so the fit is linear. Errors are relative, since queries span
//! many orders of magnitude, and outliers lose their weight. What the data cannot tell apart stays as it was.

mod fit;
mod least_squares;
mod regression;

pub use fit::{Confounded, Fit, Observation, TooFewStatements, Verdict, fit};

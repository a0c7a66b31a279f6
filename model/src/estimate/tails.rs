//! The fraction of values in some ranges, from a distribution's upper tail.

use spoolcast_algebra::{Cut, Ranges};

/// `above` gives the fraction of values after a cut that has a value.
pub(super) fn fraction_by_cuts(ranges: &Ranges, above: impl Fn(&Cut) -> Option<f64>) -> Option<f64> {
    let after = |cut: &Cut| match cut {
        Cut::Bottom => Some(1.0),
        Cut::Top => Some(0.0),
        Cut::Below(_) | Cut::Above(_) => above(cut),
    };
    let mut fraction = 0.0;
    for span in &ranges.spans {
        fraction += after(&span.low)? - after(&span.high)?;
    }
    Some(fraction.clamp(0.0, 1.0))
}

/// For numbers of any kind. `above` gives the fraction that exceeds a number.
pub(super) fn fraction_of_numbers(ranges: &Ranges, above: impl Fn(f64) -> f64) -> Option<f64> {
    fraction_by_cuts(ranges, |cut| Some(above(cut.value()?.position()?)))
}

/// For whole numbers from 1. `above` gives the fraction that exceeds one of them.
pub(super) fn fraction_of_counts(ranges: &Ranges, above: impl Fn(f64) -> f64) -> Option<f64> {
    fraction_by_cuts(ranges, |cut| {
        let bound = cut.value()?.position()?;
        let last_before = if matches!(cut, Cut::Below(_)) { bound.ceil() - 1.0 } else { bound.floor() };
        Some(if last_before < 1.0 { 1.0 } else { above(last_before) })
    })
}

//! A bad night against a good one.

use rustc_hash::FxHashMap;
use serde::Serialize;

use super::{Elapsed, Shape};

/// How one shape fared in two periods. Each pair is the baseline's figure, then the log's.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Difference {
    pub shape: String,
    pub runs: [u64; 2],
    pub cpu_s: [f64; 2],
    pub io: [f64; 2],
    pub elapsed: [Elapsed; 2],
    /// The log's elapsed time less the baseline's.
    pub change: Elapsed,
}

/// Every shape of either period, the one that lost most elapsed time first.
pub fn compare(baseline: &[Shape], log: &[Shape]) -> Vec<Difference> {
    let mut pairs = FxHashMap::<&str, [Option<&Shape>; 2]>::default();
    for (side, shapes) in [baseline, log].into_iter().enumerate() {
        shapes.iter().for_each(|shape| pairs.entry(&shape.shape).or_default()[side] = Some(shape));
    }
    let difference = |(shape, pair): (&str, [Option<&Shape>; 2])| {
        let elapsed = pair.map(|side| side.and_then(|shape| shape.elapsed).unwrap_or_default());
        Difference {
            shape: shape.to_owned(),
            runs: pair.map(|side| side.map_or(0, |shape| shape.runs)),
            cpu_s: pair.map(|side| side.map_or(0.0, |shape| shape.cpu_s)),
            io: pair.map(|side| side.map_or(0.0, |shape| shape.io)),
            elapsed,
            change: elapsed[1] - elapsed[0],
        }
    };
    let mut differences: Vec<_> = pairs.into_iter().map(difference).collect();
    differences.sort_by(|a, b| b.change.total_s.total_cmp(&a.change.total_s).then_with(|| a.shape.cmp(&b.shape)));
    differences
}

//! A bad night against a good one.

use rustc_hash::FxHashMap;
use serde::Serialize;

use super::shape::{Elapsed, RequestShape};

/// How one shape fared in two periods. Each pair is the baseline's figure, then the log's.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct ShapeChange {
    /// See [`RequestShape::shape`].
    pub shape: String,
    /// 0 in a period that lacks the shape.
    pub runs: [u64; 2],
    /// AMPCPUTime, summed.
    pub cpu_s: [f64; 2],
    /// TotalIOCount, summed.
    pub io: [f64; 2],
    /// Summed over the runs.
    pub elapsed: [Elapsed; 2],
    /// The log's elapsed time less the baseline's.
    pub change: Elapsed,
}

/// Every shape of either period, the one that lost most elapsed time first.
pub fn compare(baseline: &[RequestShape], log: &[RequestShape]) -> Vec<ShapeChange> {
    let mut pairs = FxHashMap::<&str, [Option<&RequestShape>; 2]>::default();
    for (side, shapes) in [baseline, log].into_iter().enumerate() {
        for shape in shapes {
            pairs.entry(&shape.shape).or_default()[side] = Some(shape);
        }
    }
    let difference = |(shape, pair): (&str, [Option<&RequestShape>; 2])| {
        let elapsed = pair.map(|side| side.and_then(|shape| shape.elapsed).unwrap_or_default());
        ShapeChange {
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

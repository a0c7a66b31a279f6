//! A simulation's worker tasks in use over time, as SVG and as a line of text.

use spoolcast_model::queue::simulate::Sample;

use crate::chart::{Chart, ChartAxis, Colour, Marks, Panel, Series};

const PANEL_SIZE: [u32; 2] = [700, 180];
/// A vertical axis reaches at least this far, so that its ticks are whole numbers.
const LEAST_HEIGHT: f64 = 5.0;
const SPARKLINE_WIDTH: usize = 60;

/// Two panels over a common time axis: the tasks in use against their `ceiling`, and the backlog.
pub fn svg(timeline: &[Sample], ceiling: u32) -> String {
    let series = |name: &str, colour, value: &dyn Fn(&Sample) -> f64| Series {
        name: name.into(),
        colour,
        marks: Marks::ThinLine,
        points: timeline.iter().map(|sample| (sample.time_s, value(sample))).collect(),
    };
    let tasks = vec![
        series("mean of AMPs", Colour::of_series(0), &|sample| sample.mean_awts),
        series("fullest AMP", Colour::of_series(1), &|sample| sample.max_awts.into()),
        series("ceiling of Work00 and Work01", Colour::GREY, &|_| ceiling.into()),
    ];
    let backlog = vec![
        series("requests in the system", Colour::of_series(0), &|sample| sample.in_flight as f64),
        series("messages in the longest queue", Colour::of_series(1), &|sample| sample.max_queued as f64),
    ];
    let rows = vec![vec![panel("AMP worker tasks in use", tasks)], vec![panel("Backlog", backlog)]];
    Chart { title: String::new(), rows, key: Vec::new() }.svg()
}

fn panel(heading: &str, series: Vec<Series>) -> Panel {
    let points = || series.iter().flat_map(|series| &series.points);
    let x = ChartAxis::from_zero("seconds from the start", points().map(|&(time, _)| time));
    let y = ChartAxis::from_zero("", points().map(|&(_, count)| count).chain([LEAST_HEIGHT]));
    Panel { heading: heading.into(), series, ..Panel::new(x, y, PANEL_SIZE) }
}

/// The tasks in use on the fullest AMP, in 60 characters; a full block is the `ceiling`.
pub fn sparkline(timeline: &[Sample], ceiling: u32) -> String {
    const BLOCKS: [char; 8] = ['▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];
    let fullest = BLOCKS.len() - 1;
    let block = |samples: &[Sample]| {
        let most = samples.iter().map(|sample| sample.max_awts).max().unwrap_or(0);
        BLOCKS[(fullest * most as usize / ceiling.max(1) as usize).min(fullest)]
    };
    timeline.chunks(timeline.len().div_ceil(SPARKLINE_WIDTH).max(1)).map(block).collect()
}

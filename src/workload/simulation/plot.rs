//! Worker tasks in use over time, as SVG and as a line of text.

use itertools::Itertools;
use spoolcast_model::simulate::Sample;

const LEFT: f64 = 60.0;
const WIDTH: f64 = 780.0;
const HEIGHT: f64 = 180.0;
const COLOURS: [&str; 3] = ["#1f6fb2", "#d1600a", "#6b7280"];

type Series<'a> = (&'a str, &'a dyn Fn(&Sample) -> f64);

/// Two panels over a common time axis: the tasks in use against their `ceiling`, and the backlog.
pub fn svg(timeline: &[Sample], ceiling: u32) -> String {
    let limit = |_: &Sample| f64::from(ceiling);
    let tasks: [Series; 3] = [
        ("mean of AMPs", &|at| at.mean_awts),
        ("fullest AMP", &|at| at.max_awts.into()),
        ("ceiling of Work00 and Work01", &limit),
    ];
    let backlog: [Series; 2] = [
        ("requests in the system", &|at| at.in_flight as f64),
        ("messages in the longest queue", &|at| at.max_queued as f64),
    ];
    format!(
        "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"880\" height=\"540\" viewBox=\"0 0 880 540\" \
         font-family=\"sans-serif\" font-size=\"12\" fill=\"#1c2228\">\n\
         <rect width=\"100%\" height=\"100%\" fill=\"#fff\"/>\n{}{}\
         <text x=\"450\" y=\"530\" text-anchor=\"middle\">seconds from the start</text>\n</svg>\n",
        panel("AMP worker tasks in use", 45.0, timeline, &tasks),
        panel("Backlog", 310.0, timeline, &backlog),
    )
}

fn panel(title: &str, top: f64, timeline: &[Sample], series: &[Series]) -> String {
    let highest = series.iter().flat_map(|(_, value)| timeline.iter().map(value)).fold(4.0, f64::max);
    let (end, rise) = (timeline.last().map_or(1.0, |sample| sample.time_s), tick(highest));
    let highest = (highest / rise).ceil() * rise;
    let (x, y) = (|time: f64| WIDTH * time / end, |value: f64| HEIGHT * (1.0 - value / highest));
    let ticks = |step: f64, last: f64| (0..).map(move |n| f64::from(n) * step).take_while(move |&at| at <= last);
    let mut svg =
        format!("<g transform=\"translate({LEFT} {top})\">\n<text y=\"-16\" font-weight=\"bold\">{title}</text>\n");
    svg.extend(ticks(rise, highest).map(|value| {
        let y = y(value);
        format!("<path d=\"M0 {y:.1}h{WIDTH}\" stroke=\"#e3e6ea\"/><text x=\"-8\" y=\"{y:.1}\" dy=\"4\" text-anchor=\"end\">{value}</text>\n")
    }));
    svg.extend(ticks(tick(end), end).map(|time| {
        format!("<text x=\"{:.1}\" y=\"{HEIGHT}\" dy=\"18\" text-anchor=\"middle\">{time}</text>\n", x(time))
    }));
    for (place, ((name, value), colour)) in series.iter().zip(COLOURS).enumerate().rev() {
        let points = timeline.iter().map(|sample| format!("{:.1},{:.1}", x(sample.time_s), y(value(sample)))).join(" ");
        let legend = 220 + 180 * place;
        svg += &format!("<polyline points=\"{points}\" fill=\"none\" stroke=\"{colour}\" stroke-width=\"1.3\"/>\n");
        svg += &format!(
            "<path d=\"M{legend} -20h16\" stroke=\"{colour}\" stroke-width=\"3\"/><text x=\"{legend}\" dx=\"22\" y=\"-16\">{name}</text>\n"
        );
    }
    svg + "</g>\n"
}

/// A round, whole step that puts at most six ticks on an axis.
fn tick(span: f64) -> f64 {
    let power = 10_f64.powf((span / 6.0).log10().floor().max(0.0));
    [1.0, 2.0, 5.0].into_iter().map(|digit| digit * power).find(|step| span / step <= 6.0).unwrap_or(10.0 * power)
}

/// The tasks in use on the fullest AMP, in 60 characters; a full block is the `ceiling`.
pub fn sparkline(timeline: &[Sample], ceiling: u32) -> String {
    let block = |samples: &[Sample]| {
        let most = samples.iter().map(|sample| sample.max_awts).max().unwrap_or(0);
        ['▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'][(7 * most / ceiling.max(1)).min(7) as usize]
    };
    timeline.chunks(timeline.len().div_ceil(60).max(1)).map(block).collect()
}

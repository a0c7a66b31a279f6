use spoolcast_report::chart::{Chart, ChartAxis, Colour, KeyEntry, Marks, Panel, Series};
use spoolcast_report::timeline;

fn panel(x: ChartAxis, y: ChartAxis, name: &str, points: &[(f64, f64)]) -> Panel {
    let series = Series { name: name.into(), colour: Colour::INK, marks: Marks::LineAndDots, points: points.into() };
    Panel { series: vec![series], ..Panel::new(x, y, [300, 200]) }
}

#[test]
fn text_stays_text_wherever_it_stands() {
    let markup = "</text><script>\"&\u{1}\u{ffff}";
    let x = ChartAxis::linear(markup, [0.0, 1.0]);
    let y = ChartAxis::of_names(markup, &[markup.into()]);
    let panel = Panel { heading: markup.into(), labels: vec![((0.5, 0.0), markup.into())], ..panel(x, y, markup, &[]) };
    let key = vec![KeyEntry { colour: None, name: markup.into(), description: markup.into() }];
    let chart = Chart { title: markup.into(), rows: vec![vec![panel]], key };

    let svg = chart.svg();
    // The title, the heading, two captions, a tick, a label, the legend, and both parts of the key.
    assert_eq!(svg.matches("&lt;/text&gt;&lt;script&gt;&quot;&amp;\u{fffd}\u{fffd}").count(), 9, "{svg}");
    assert!(!svg.contains("<script") && !svg.contains(['\u{1}', '\u{ffff}']));
    assert_eq!(chart.svg(), svg);
}

#[test]
fn a_point_that_an_axis_cannot_place_is_left_out() {
    let points = [(0.0, 1.0), (10.0, f64::NAN), (10.0, f64::INFINITY), (10.0, 2.0), (1e7, 2.0)];
    let x = ChartAxis::logarithmic("", points.map(|point| point.0));
    let y = ChartAxis::linear("", points.map(|point| point.1));
    let svg = Chart { title: String::new(), rows: vec![vec![panel(x, y, "", &points)]], key: Vec::new() }.svg();
    assert_eq!(svg.matches("<circle").count(), 2);
    assert!(svg.contains("\n1000\n") && svg.contains("\n1.00M\n"), "{svg}");
}

#[test]
fn a_timeline_without_samples_has_its_axes() {
    assert!(timeline::svg(&[], 62).contains("seconds from the start"));
}

use itertools::Itertools;
use regex::Regex;
use spoolcast_model::steps::{Geography, Input, Op, Output, Plan, Step};
use spoolcast_report::{Diagram, MapTable, Note, Page, QueryMap, Section, Term, TermKind};
use strum::VariantArray;

const MARKUP: &str = "</text><script>x</script>\"\\&\u{1}";

fn step(number: u32, op: Op, inputs: Vec<Input>, spool: u32) -> Step {
    let output = Output {
        spool,
        geography: Some(Geography::VARIANTS[spool as usize % 3]),
        rows: Some(1e6),
        ..Output::default()
    };
    Step { number, op, inputs, output: Some(output), ..Step::default() }
}

fn table(name: &str) -> Input {
    Input { table: Some(name.to_owned()), ..Input::default() }
}

fn spool(spool: u32) -> Input {
    Input { spool: Some(spool), ..Input::default() }
}

#[test]
fn sixty_steps_fit_a_screen_s_width_and_no_boxes_overlap() {
    let chain = (1..=60).map(|n| match n % 2 {
        1 if n > 1 => step(n, Op::Join, vec![spool(n - 2), spool(n - 1)], n),
        _ => step(n, Op::Retrieve, vec![table("dimension")], n),
    });
    let union =
        (1..60).map(|n| step(n, Op::Retrieve, vec![table("month")], 1)).chain([step(60, Op::Sum, vec![spool(1)], 2)]);
    let outline = Regex::new(r#"<rect x="(.*?)" y="(.*?)" width="(.*?)" height="(.*?)" rx="5" fill="none""#).unwrap();
    for steps in [chain.collect(), union.collect()] {
        let svg = Diagram::svg(&[Diagram::of_plan(&Plan { steps, ..Plan::default() }, "plan")]);
        let boxes =
            outline.captures_iter(&svg).map(|found| found.extract().1.map(|n| n.parse::<f64>().unwrap())).collect_vec();
        assert!(boxes.len() > 90 && boxes.iter().all(|[x, _, width, _]| *x >= 0.0 && x + width < 1500.0));
        for (at, a) in boxes.iter().enumerate() {
            assert!(
                boxes[..at]
                    .iter()
                    .all(|b| (0..2).any(|axis| a[axis] + a[axis + 2] <= b[axis] || b[axis] + b[axis + 2] <= a[axis]))
            );
        }
    }
}

fn map(names: [&str; 4]) -> QueryMap {
    let mut map = QueryMap::default();
    let sizes = names.into_iter().zip([1e6, 1e3, 10.0, 5.0].map(Some));
    let tables = sizes
        .map(|(name, rows)| map.graph.add_node(MapTable { name: name.to_owned(), rows, ..MapTable::default() }))
        .collect_vec();
    for (from, to, kind) in [(0, 1, TermKind::Equality), (1, 2, TermKind::Other), (0, 2, TermKind::Implied)] {
        map.graph.add_edge(
            tables[from],
            tables[to],
            Term { text: format!("{}.k ~ {}.k", names[from], names[to]), kind },
        );
    }
    map
}

#[test]
fn the_query_map_flags_what_no_term_reaches() {
    let mut map = map(["sale", "shop", "town", "tax"]);
    insta::assert_snapshot!(format!("{map}\n{}", Diagram::dot(&[Diagram::of_query(&map)])));
    map.graph.node_weights_mut().last().unwrap().block = 1;
    assert!(map.disconnected().is_empty());
}

#[test]
fn names_stay_text() {
    let plan = Plan { steps: vec![step(1, Op::Retrieve, vec![table(MARKUP)], 1)], ..Plan::default() };
    let listings = vec![(MARKUP.to_owned(), MARKUP.to_owned())];
    let section = Section {
        title: MARKUP.to_owned(),
        summary: vec![MARKUP.to_owned()],
        notes: vec![Note {
            heading: MARKUP.to_owned(),
            paragraphs: vec![MARKUP.to_owned()],
            listings: listings.clone(),
        }],
        plans: Diagram::of_pair(&plan, &plan, [MARKUP; 2]),
        query: Some(Diagram::of_query(&map([MARKUP; 4]))),
        listings,
    };
    let page = Page { title: MARKUP.to_owned(), sections: vec![section] };
    let html = page.html();
    assert_eq!(html.matches("<script>").count(), 1);
    assert!(!html.contains('\u{1}') && !html.contains("src=") && !html.contains("href="));

    let without_strings =
        Regex::new(r#""(?:[^"\\]|\\.)*""#).unwrap().replace_all(&Diagram::dot(&page.diagrams()), "").into_owned();
    assert!(!without_strings.contains("script") && !without_strings.contains('"'));
}

#[test]
fn a_plan_past_the_limit_is_not_drawn() {
    let steps = (0..3000).map(|n| step(n, Op::Retrieve, vec![spool(1)], 1)).collect();
    assert!(Diagram::svg(&[Diagram::of_plan(&Plan { steps, ..Plan::default() }, "plan")]).contains("Not drawn"));
}

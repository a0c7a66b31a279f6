//! The parts of a page that need nothing but plans.

use spoolcast_model::Plan;

use crate::page::{Page, Section};
use crate::picture::Diagram;
use crate::table::summary;

impl Section {
    /// A plan's totals and its picture, without a title.
    pub fn of_plan(plan: &Plan) -> Self {
        Self { summary: vec![summary(plan)], plans: vec![Diagram::of_plan(plan, "Plan")], ..Self::default() }
    }

    /// What is said of all statements together. The last line of `text` sums it up.
    pub fn of_all_statements(text: &str) -> Self {
        Self {
            title: "All statements".into(),
            summary: text.lines().last().map(String::from).into_iter().collect(),
            listings: vec![("Details".into(), text.into())],
            ..Self::default()
        }
    }
}

impl Page {
    /// A page under the product's name.
    pub fn of_sections(sections: Vec<Section>) -> Self {
        Self { title: "spoolcast".into(), sections }
    }
}

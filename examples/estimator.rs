//! Swaps the row estimator for one that underestimates every join, and measures the harm.

use spoolcast::model::{Estimator, Relation};
use spoolcast::{Inputs, Planner, Result};

struct Optimist;

impl Estimator for Optimist {
    fn rows(&self, relation: &Relation, estimate: f64) -> Option<f64> {
        if relation.is_join && relation.aliases.len() > 1 { Some(estimate / 100.0) } else { None }
    }
}

fn main() -> Result<()> {
    let inputs = Inputs::default().with_text("schema.sql", spoolcast_tpch::SCHEMA);
    let catalog = inputs.with_text("stats.csv", spoolcast_tpch::STATISTICS).catalog()?;
    let honest = Planner::default();
    let optimist = Planner::default().with_estimator(Optimist);

    for (number, query) in (1..).zip(spoolcast_tpch::queries()) {
        let misled = honest.price(&optimist.plan_text(&catalog, &query)?, &catalog)?;
        println!("Q{number}: {:.2} times the best", misled.cost() / honest.plan_text(&catalog, &query)?.cost());
    }
    Ok(())
}

//! Planning time by phase, and from text to plan by join shape.
//!
//! The phases are timed on TPC-H, or on the files and folders that `SPOOLCAST_WORKLOAD` lists in the manner of `PATH`.

use std::sync::Arc;

use criterion::{BatchSize, Criterion, criterion_group, criterion_main};
use spoolcast::model::Prepared;
use spoolcast::rules::Selection;
use spoolcast::{Catalog, Inputs, Planner, System, sql};
use spoolcast_tpch::Shape;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn catalog(schema: &str, statistics: &str) -> Catalog {
    Inputs::default().with_text("schema.sql", schema).with_text("stats.csv", statistics).catalog().unwrap()
}

fn workload() -> (Catalog, Vec<String>) {
    let Some(paths) = std::env::var_os("SPOOLCAST_WORKLOAD") else {
        return (catalog(spoolcast_tpch::SCHEMA, spoolcast_tpch::STATISTICS), spoolcast_tpch::queries());
    };
    let mut script = Inputs::read(std::env::split_paths(&paths)).unwrap().script().unwrap();
    let texts = script.by_ref().filter(|it| it.may_have_plan()).map(|it| it.text().to_owned()).collect();
    (script.catalog().clone(), texts)
}

/// Each figure is for all the workload's queries.
fn phases(criterion: &mut Criterion) {
    let (catalog, texts) = workload();
    let planner = Planner::new(Selection::All);
    let bind = || texts.iter().map(|text| sql::query(&catalog, text).unwrap()).collect::<Vec<_>>();
    let plan = || texts.iter().map(|text| planner.plan_text(&catalog, text).unwrap()).collect::<Vec<_>>();
    let planned = plan();
    let larger = System { amps: 1_000, ..System::default() };

    let mut group = criterion.benchmark_group("phases");
    group.bench_function("parse and bind", |bencher| bencher.iter(bind));
    group.bench_function("search", |bencher| {
        let search = |query| planner.search(&catalog, |search| search.run(query));
        bencher.iter_batched(
            bind,
            |queries| queries.into_iter().map(search).collect::<Vec<_>>(),
            BatchSize::LargeInput,
        );
    });
    group.bench_function("estimate", |bencher| {
        bencher.iter(|| planned.iter().map(|it| Prepared::new(Arc::clone(&it.space), &catalog)).collect::<Vec<_>>());
    });
    group.bench_function("extract", |bencher| {
        bencher.iter(|| planned.iter().map(|it| it.prepared.extract(&larger)).collect::<Vec<_>>());
    });
    group.bench_function("describe", |bencher| bencher.iter(|| planned.iter().map(|it| it.plan()).collect::<Vec<_>>()));
    group.bench_function("text to plan", |bencher| bencher.iter(plan));
}

fn shapes(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("shapes");
    let planner = Planner::new(Selection::All);
    group.sample_size(10);
    for tables in [10, 30, 128] {
        let catalog = catalog(&Shape::schema(tables), &Shape::statistics(tables));
        for shape in Shape::ALL {
            let text = shape.query(tables);
            let name = format!("{shape:?} of {tables}").to_lowercase();
            group.bench_function(name, |bencher| bencher.iter(|| planner.plan_text(&catalog, &text).unwrap()));
        }
    }
}

criterion_group!(benches, phases, shapes);
criterion_main!(benches);

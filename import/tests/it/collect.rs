use spoolcast_algebra::{Decimal, Value};
use spoolcast_catalog::{Statistic, Statistics};
use spoolcast_import::data::{Collector, EXACT_VALUES};
use spoolcast_import::{read_values, write_values};

use crate::{sale, statistics_after};

/// Row `n` has the id `n`; a tenth of the prices are -0.07, and the others each occur about twice.
fn collected(rows: i64) -> Statistics {
    let table = sale();
    let mut collector = Collector::new(&table);
    for n in 0..rows {
        let price = Decimal { units: if n % 10 == 0 { -7 } else { (n % (rows / 2)).into() }, scale: 2 };
        let note = ["it's", "IT'S ", "*/ b", "values"][n as usize % 4];
        let sold_on = if n % 5 == 0 { Value::Null } else { Value::Date(jiff::civil::date(2024, 1, 1 + (n % 5) as i8)) };
        collector.add(&[Value::Integer(n), Value::Integer(n % 3), sold_on, Value::Decimal(price), Value::text(note)]);
    }
    collector.finish()
}

fn rows_accounted_for(statistic: &Statistic) -> f64 {
    let intervals = statistic.intervals.iter().map(|interval| interval.mode_frequency + interval.other_rows);
    intervals.chain(statistic.frequent.iter().map(|(_, rows)| *rows)).chain(statistic.nulls).sum()
}

#[test]
fn small_tables_are_counted_exactly() {
    let statistics = collected(2000);
    let distinct: Vec<_> = statistics.collected.iter().map(|statistic| statistic.distinct.unwrap()).collect();
    assert_eq!(distinct, [2000.0, 3.0, 4.0, 901.0, 3.0, 2000.0], "five columns, case-blind, and the index");
    assert!(statistics.collected[..5].iter().all(|statistic| rows_accounted_for(statistic) == 2000.0));
    let id = &statistics.collected[0];
    let price = &statistics.collected[3];
    assert_eq!((id.intervals.len(), &id.intervals[124].max), (250, &Value::Integer(999)));
    assert_eq!(price.frequent, [(Value::Decimal(Decimal { units: -7, scale: 2 }), 200.0)]);
}

#[test]
fn large_tables_are_estimated_closely() {
    let rows = 3 * EXACT_VALUES as i64 / 20 * 20;
    let statistics = collected(rows);
    let near = |found: f64, share: f64| (found / (share * rows as f64) - 1.0).abs() < 0.02;
    let id = &statistics.collected[0];
    let price = &statistics.collected[3];
    assert_eq!((id.distinct, &id.max), (Some(rows as f64), &Some(Value::Integer(rows - 1))));
    assert!(near(id.intervals[124].max.position().unwrap(), 0.5));
    assert!(near(price.distinct.unwrap(), 0.45) && near(rows_accounted_for(price), 1.0), "{:?}", price.distinct);
    assert_eq!(price.mode_frequency, Some(rows as f64 / 10.0));
}

#[test]
fn what_is_written_is_read_back_whole() {
    let statistics = Statistics { skew: Some(1.25), ..collected(2000) };
    let text = write_values(&sale().name, &statistics);
    let read =
        statistics_after(|catalog| text.split_inclusive(");\n").for_each(|each| read_values(catalog, each).unwrap()));
    assert_eq!(read, statistics_after(|catalog| catalog.add_statistics(&sale().name, &statistics)));
}

//! Estimates from collected statistics, against the rows that replay finds.

use std::fmt::Write;

use jiff::ToSpan;
use jiff::civil::{Date, date};
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;

use crate::Folder;

/// Sales over four years; a history of each customer, which ends in `e` or in `en`; a date dimension of twenty years.
const DDL: &str = "
    CREATE MULTISET TABLE sale (id INTEGER, cust INTEGER, item INTEGER, ref INTEGER, d DATE, dk INTEGER, qty INTEGER);
    CREATE MULTISET TABLE hist (k INTEGER, s DATE, e DATE, en DATE, v INTEGER);
    CREATE MULTISET TABLE dd (dk INTEGER NOT NULL, d DATE, y INTEGER, ym INTEGER, moy INTEGER, dow INTEGER, ms DATE, me DATE)
        UNIQUE PRIMARY INDEX (dk);";

const SALES: i32 = 10_000;
const DAYS: i32 = 1461;
const FIRST_DAY: Date = date(2020, 1, 1);
const FIRST_DAY_OF_DIMENSION: Date = date(2010, 1, 1);

/// Customers are even, items follow Zipf's law, and one `ref` in a hundred repeats another.
fn sales(random: &mut Pcg64) -> String {
    let mut csv = "id,cust,item,ref,d,dk,qty\n".to_owned();
    for id in 0..SALES {
        let cust = random.random_range(0..1000);
        let item = 2000_f64.powf(random.random()) as i32;
        let reference = if random.random_bool(0.01) { random.random_range(0..SALES) } else { id };
        let day = FIRST_DAY + random.random_range(0..DAYS).days();
        let key = (day - FIRST_DAY_OF_DIMENSION).get_days();
        writeln!(csv, "{id},{cust},{item},{reference},{day},{key},{}", random.random_range(1..=50)).unwrap();
    }
    csv
}

fn history(random: &mut Pcg64) -> String {
    let mut csv = "k,s,e,en,v\n".to_owned();
    for key in 0..200 {
        let mut start = FIRST_DAY;
        loop {
            let next = start + random.random_range(1..150).days();
            if next >= FIRST_DAY + DAYS.days() {
                writeln!(csv, "{key},{start},9999-12-31,,1").unwrap();
                break;
            }
            let end = next - 1.day();
            writeln!(csv, "{key},{start},{end},{end},1").unwrap();
            start = next;
        }
    }
    csv
}

fn dimension() -> String {
    let mut csv = "dk,d,y,ym,moy,dow,ms,me\n".to_owned();
    for (key, day) in FIRST_DAY_OF_DIMENSION.series(1.day()).take(7305).enumerate() {
        let (year, month, weekday) = (day.year(), day.month(), day.weekday().to_monday_one_offset());
        let (first, last) = (day.first_of_month(), day.last_of_month());
        writeln!(csv, "{key},{day},{year},{year}{month:02},{month},{weekday},{first},{last}").unwrap();
    }
    csv
}

/// Fails unless each statement's estimate is within a factor of its rows. Both count as at least one.
fn assert_within(factor: f64, statements: &[&str]) {
    let mut random = Pcg64::seed_from_u64(1);
    let counts =
        statements.iter().enumerate().map(|(at, sql)| format!("SELECT {at} (INTEGER), COUNT(*) FROM ({sql}) x"));
    let folder = Folder::of(&[
        ("ddl.sql", DDL),
        ("queries.sql", &statements.join(";\n")),
        ("counts.sql", &(counts.collect::<Vec<_>>().join("\nUNION ALL ") + " ORDER BY 1")),
        ("data/sale.csv", &sales(&mut random)),
        ("data/hist.csv", &history(&mut random)),
        ("data/dd.csv", &dimension()),
    ]);
    let run = |command: &str| folder.run(&command.split(' ').collect::<Vec<_>>());
    run("collect ddl.sql --data data --output stats.sql");
    let counts = run("replay ddl.sql stats.sql counts.sql --data data --amps 2 --format csv");
    let plans = run("explain ddl.sql stats.sql queries.sql --format json").json();

    let estimates = plans["statements"].as_array().unwrap().iter().filter_map(|entry| entry["plan"]["rows"].as_f64());
    let actual = counts.stdout.lines().skip(1).map(|line| line.split_once(',').unwrap().1.parse::<f64>().unwrap());
    let pairs: Vec<(f64, f64)> = estimates.zip(actual).collect();
    assert_eq!(pairs.len(), statements.len(), "{}", counts.stderr);
    for (sql, (estimate, actual)) in statements.iter().zip(pairs) {
        let ratio = estimate / actual.max(1.0);
        assert!(ratio.max(1.0 / ratio) <= factor, "{estimate} rows are estimated for {actual}: {sql}");
    }
}

#[test]
fn having() {
    let statements = [
        "SELECT ref FROM sale GROUP BY 1 HAVING COUNT(*) > 1",
        "SELECT id FROM sale GROUP BY 1 HAVING COUNT(*) > 1",
        "SELECT cust FROM sale GROUP BY 1 HAVING COUNT(*) > 1",
        "SELECT cust FROM sale GROUP BY 1 HAVING COUNT(*) >= 18",
        "SELECT cust FROM sale GROUP BY 1 HAVING COUNT(*) = 10",
        "SELECT item FROM sale GROUP BY 1 HAVING COUNT(*) > 125",
        "SELECT cust FROM sale GROUP BY 1 HAVING SUM(qty) > 500",
        "SELECT cust FROM sale GROUP BY 1 HAVING AVG(qty) > 38",
        "SELECT cust FROM sale GROUP BY 1 HAVING MAX(d) < DATE '2022-01-01'",
        "SELECT cust FROM sale GROUP BY 1 HAVING COUNT(DISTINCT item) > 2",
    ];
    assert_within(5.0, &statements);
}

#[test]
fn qualify() {
    let statements = [
        "SELECT id FROM sale QUALIFY ROW_NUMBER() OVER (PARTITION BY item ORDER BY d DESC, id) = 1",
        "SELECT id FROM sale QUALIFY ROW_NUMBER() OVER (PARTITION BY ref ORDER BY id) = 1",
        "SELECT id FROM sale QUALIFY ROW_NUMBER() OVER (PARTITION BY ref ORDER BY id) > 1",
        "SELECT id FROM sale QUALIFY ROW_NUMBER() OVER (PARTITION BY qty ORDER BY id) <= 3",
        "SELECT id FROM sale QUALIFY RANK() OVER (ORDER BY id) <= 10",
        "SELECT id FROM sale QUALIFY DENSE_RANK() OVER (PARTITION BY cust ORDER BY d) <= 3",
        "SELECT id FROM (SELECT id, ROW_NUMBER() OVER (PARTITION BY qty ORDER BY id) AS rn FROM sale) t WHERE rn = 1",
        "SELECT id FROM sale QUALIFY COUNT(*) OVER (PARTITION BY ref) > 1",
        "SELECT id FROM sale QUALIFY d = MAX(d) OVER (PARTITION BY cust)",
    ];
    assert_within(1.3, &statements);
}

#[test]
fn latest_rows() {
    let statements = [
        "SELECT v FROM hist h WHERE s = (SELECT MAX(s) FROM hist x WHERE x.k = h.k)",
        "SELECT v FROM hist h WHERE s = (SELECT MAX(s) FROM hist x WHERE x.k = h.k AND x.s <= DATE '2021-01-01')",
        "SELECT id FROM sale WHERE (cust, d) IN (SELECT cust, MAX(d) FROM sale GROUP BY 1)",
        "SELECT id FROM sale s JOIN (SELECT cust, MAX(d) m FROM sale GROUP BY 1) g ON g.cust = s.cust AND g.m = s.d",
        "SELECT id FROM sale s JOIN (SELECT cust, qty, MAX(d) m FROM sale GROUP BY 1, 2) g
         ON g.cust = s.cust AND g.qty = s.qty AND g.m = s.d",
    ];
    assert_within(1.3, &statements);
}

#[test]
fn calendar_joins() {
    let statements = [
        "SELECT id FROM sale s JOIN dd ON dd.dk = s.dk WHERE y = 2021",
        "SELECT id FROM sale s JOIN dd ON dd.d = s.d WHERE ym = 202103",
        "SELECT id FROM sale s JOIN dd ON dd.dk = s.dk WHERE y = 2021 AND moy = 3",
        "SELECT id FROM sale s JOIN dd ON dd.dk = s.dk WHERE dow = 7",
        "SELECT id FROM sale s JOIN dd ON dd.dk = s.dk WHERE dd.d BETWEEN DATE '2021-01-01' AND DATE '2021-01-31'",
        "SELECT id FROM sale s JOIN sys_calendar.calendar c ON c.calendar_date = s.d WHERE month_of_calendar = 1455",
        "SELECT id FROM sale s JOIN sys_calendar.calendar c ON c.calendar_date = s.d WHERE week_of_calendar = 6320",
        "SELECT id FROM sale s JOIN sys_calendar.calendar c ON c.calendar_date = s.d
         WHERE year_of_calendar = 2021 AND quarter_of_year = 2 AND day_of_month = 1",
    ];
    assert_within(2.0, &statements);
}

#[test]
fn bands() {
    let statements = [
        "SELECT v FROM hist JOIN dd ON dd.d BETWEEN s AND e
         WHERE dd.d BETWEEN DATE '2021-01-01' AND DATE '2021-01-10'",
        "SELECT v FROM hist JOIN dd ON dd.d BETWEEN s AND e WHERE ym = 202103",
        "SELECT v FROM hist JOIN dd ON dd.d BETWEEN s AND COALESCE(en, DATE '9999-12-31') WHERE ym = 202103",
        "SELECT v FROM hist JOIN sys_calendar.calendar c ON c.calendar_date BETWEEN s AND e
         WHERE year_of_calendar = 2021 AND day_of_month = 1",
        "SELECT id FROM sale x JOIN hist h ON h.k = x.cust AND x.d >= h.s AND (x.d <= h.en OR h.en IS NULL)",
        "SELECT id FROM sale s JOIN dd ON s.d BETWEEN ms AND me WHERE dd.dk = 4000",
    ];
    assert_within(1.5, &statements);
}

//! `log`, `calibrate` and `simulate`.

use std::fmt::Write;

use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;
use serde_json::{Value, json};
use spoolcast::calibration::Calibrator;
use spoolcast::catalog::Work;
use spoolcast::log::{Log, Measure, Ranking, RequestShape};
use spoolcast::model::steps::Op;
use spoolcast::{Inputs, Planner, System};

use crate::spoolcast;

const MONTH: &str = "examples/log/month.csv";

fn json(line: &str) -> Value {
    let run = spoolcast(&line.split(' ').chain(["--format", "json"]).collect::<Vec<_>>());
    assert_eq!(run.code, 0, "{}", run.stderr);
    run.json()
}

fn ranked(files: &[&str], by: Measure) -> Result<Vec<RequestShape>, String> {
    let mut log = Log::default();
    let mut ranking = Ranking::default();
    log.required.extend(by.columns());
    let files = files.iter().map(|text| ("log.csv".to_owned(), text.as_bytes()));
    log.read(files, |entry, log| ranking.add(entry, log))
        .and_then(|()| log.require_rows())
        .map_err(|error| error.to_string())?;
    Ok(ranking.ranked(by))
}

#[test]
fn each_measure_finds_its_own_worst_statement() {
    let log = "StartTime,AMPCPUTime,TotalIOCount,MaxAMPCPUTime,NumOfActiveAMPs,ElapsedTime,QueryText
2024-01-01 01:00:00,10,1000,1,10,0:00:01.0,DEL grows WHERE d = 1
2024-01-02 01:00:00,20,2000,2,10,0:00:02.0,del \"Grows\" where d = -2
2024-01-03 01:00:00,30,3000,3,10,0:00:03.0,DEL grows /* c */ WHERE d = 'x';
2024-01-03 02:00:00,20,1000,16,10,0:00:17.0,SEL skewed
2024-01-03 03:00:00,2,900000,0.2,10,1:00:00.0,SEL scans
2024-01-03 04:00:00,50,100,5,10,0:00:05.0,SEL product
2024-01-03 05:00:00,0.9,1,0.9,10,0:00:01.0,SEL tiny
";
    for (by, shape, figure) in [
        (Measure::Cpu, "DEL GROWS WHERE D = ?", 60.0),
        (Measure::Growth, "DEL GROWS WHERE D = ?", 10.0),
        (Measure::Io, "SEL SCANS", 900_000.0),
        (Measure::Uii, "SEL SCANS", 450.0),
        (Measure::Elapsed, "SEL SCANS", 3600.0),
        (Measure::Impact, "SEL SKEWED", 160.0),
        (Measure::Skew, "SEL SKEWED", 0.875),
        (Measure::Pji, "SEL PRODUCT", 500.0),
    ] {
        let worst = &ranked(&[log], by).unwrap()[0];
        assert_eq!((worst.shape.as_str(), by.of(worst)), (shape, Some(figure)));
    }
}

#[test]
fn full_texts_are_joined_by_all_eighteen_digits() {
    let log = "QueryID\tAMPCPUTime\tTotalIOCount\tQueryText\n307,191,233,927,996,561.\t2\t1\tSEL a\n307,191,233,927,996,562.\t1\t1\tSEL b\n";
    let texts = "QueryID,SqlRowNo,SqlTextInfo\n307191233927996561,2,OM t\n307191233927996561,1,SEL a FR\n";
    let shapes: Vec<_> = ranked(&[log, texts], Measure::Cpu).unwrap().into_iter().map(|shape| shape.shape).collect();
    assert_eq!(shapes, ["SEL A FROM T", "SEL B"]);
}

#[test]
fn a_faulty_log_is_refused_with_its_cause() {
    let error = |text: &str, by| ranked(&[text], by).unwrap_err();
    let titles = "QueryID,QueryText,AMPCPUTime,TotalIOCount\n";
    assert_eq!(
        error("QueryText,AMPCPUTime\nSEL 1,1\n", Measure::Cpu),
        "log.csv:1:1: the column TotalIOCount is missing"
    );
    assert_eq!(error(titles, Measure::Skew), "log.csv:1:1: the column MaxAMPCPUTime is missing");
    assert!(error(titles, Measure::Cpu).starts_with("the log is empty"));
    assert!(error(&format!("{titles}3.07191E+17,SEL 1,1,1\n"), Measure::Cpu).contains("has lost digits"));
    assert!(
        error(&format!("{titles}1,SEL 1,1,1\nFROM t\n"), Measure::Cpu)
            .starts_with("log.csv:3:1: the line is not a row")
    );
}

#[test]
fn the_example_log_is_flagged_filtered_and_planned() {
    let report = json(&format!("log {MONTH} examples/log/sql.csv examples/workload --by growth"));
    assert_eq!(report["totals"]["flags"], json!({"cut_off": 1, "aborted": 1, "calls": 1}));
    assert!(report["shapes"][0]["shape"].as_str().unwrap().starts_with("DELETE FROM SHOP.SALE"));
    assert!(report["shapes"][0]["predicted"]["cpu_s"].as_f64().unwrap() > 0.0);
    assert_eq!(report["shapes"][0]["findings"][0]["code"], "charset-mismatch");
    let rows = |filter: &str| json(&format!("log {MONTH} {filter}"))["totals"]["rows"].clone();
    assert_eq!(
        ["--user WEB", "--query-band job=audit", "--from 2024-11-04 --until 2024-11-05"].map(rows),
        [10, 30, 13]
    );
}

#[test]
fn a_bad_night_is_split_into_delay_work_and_wait() {
    let report = json("log examples/log/bad-night.csv --baseline examples/log/good-night.csv");
    for (rank, start, part) in
        [(0, "SELECT C.REGION", "unexplained_s"), (1, "INSERT", "delay_s"), (2, "DELETE", "work_s")]
    {
        let shape = &report["shapes"][rank]["shape"];
        let change = &report["shapes"][rank]["change"];
        assert!(shape.as_str().unwrap().starts_with(start), "{shape}");
        assert!(change[part].as_f64().unwrap() > 0.85 * change["total_s"].as_f64().unwrap(), "{change}");
    }
}

/// Logs 16 statements, 12 times each, as a site with other coefficients would: with 5% noise and 1 outlier in 12.
#[test]
fn calibration_recovers_a_site_from_its_log() {
    let inputs = Inputs::read(["examples/workload/schema.sql", "examples/workload/stats.csv"]).unwrap();
    let catalog = inputs.catalog().unwrap();
    let planner = Planner::default();
    let mut random = Pcg64::seed_from_u64(3);
    let mut site = System::default();
    site.cost[Work::Translate] *= 3.0;
    site.io.write_block = 2.5;
    let mut queries = "QueryID|AMPCPUTime|TotalIOCount|QueryText\n".to_owned();
    let mut steps = "QueryID|StepLev1Num|StepName|CPUTime|IOCount\n".to_owned();
    for id in 0..192 {
        let tables = [
            "sale s",
            "sale s JOIN recalled r ON r.batch = s.batch",
            "sale s JOIN customer c ON c.customer_id = s.customer_id",
            "sale s JOIN product p ON p.product_id = s.product_id",
        ];
        let output = ["s.sale_id", "s.*", "SUM(amount)", "DISTINCT amount"][id % 4];
        let text =
            format!("SEL {output} FROM {} WHERE sold_on >= DATE '2024-{:02}-01'", tables[id / 4 % 4], 1 + id / 16);
        let mut totals = [0.0; 2];
        let wild = if random.random_range(0..12) == 0 { 20.0 } else { 1.0 };
        for (number, step) in planner.plan_text(&catalog, &text).unwrap().plan().steps.iter().enumerate() {
            let mut measure = |per: &dyn Fn(Work) -> f64| {
                step.work.iter().map(|work| work.total * per(work.kind)).sum::<f64>()
                    * wild
                    * random.random_range(0.95..1.05)
            };
            let cpu = measure(&|work| {
                if work.resource() == spoolcast::catalog::Resource::Cpu { site.cost[work] } else { 0.0 }
            });
            let io = measure(&|work| site.io.per(work)).round();
            let name = [(Op::Retrieve, "RET"), (Op::Join, "JIN"), (Op::Sum, "SUM")]
                .iter()
                .find(|(op, _)| *op == step.op)
                .map_or("MLK", |(_, name)| name);
            writeln!(steps, "{id}|{number}|{name}|{cpu:.4}|{io}").unwrap();
            totals = [totals[0] + cpu, totals[1] + io];
        }
        writeln!(queries, "{id}|{:.4}|{}|{text}", totals[0], totals[1]).unwrap();
    }
    for (files, by_step) in [(vec![&queries], 0), (vec![&queries, &steps], 192)] {
        let mut log = Log::default();
        let mut calibrator = Calibrator::new(&catalog, &planner);
        log.read(files.iter().map(|text| (String::new(), text.as_bytes())), |entry, log| calibrator.add(entry, log))
            .unwrap();
        let found = calibrator.finish(&log).unwrap();
        let ratios =
            [found.system.cost[Work::Translate] / site.cost[Work::Translate], found.system.io.write_block / 2.5];
        assert!(ratios.iter().all(|ratio| (ratio - 1.0).abs() < 0.1) && found.rows.by_step == by_step, "{found:?}");
        assert_eq!(found.system.cost[Work::ChangeRow], site.cost[Work::ChangeRow], "no statement changes a row");
    }
}

#[test]
fn calibrate_writes_a_system_file_or_leaves_the_old_one() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("site.toml");
    let calibrate =
        |inputs: &[&str]| spoolcast(&[&["calibrate", MONTH, "-o", file.to_str().unwrap()], inputs].concat());
    let run = calibrate(&["examples/log/sql.csv", "examples/log/sawt.csv", "examples/workload"]);
    assert!(run.stdout.contains("Left out: 1 cut off, 1 aborted, 1 CALL."), "{}{}", run.stdout, run.stderr);
    let written = std::fs::read_to_string(&file).unwrap();
    assert_eq!(System::from_toml(&written).unwrap().load.awt_busy, 0.633);
    let run = calibrate(&[]);
    assert!(run.code == 1 && run.stderr.contains("there is no table or view"), "{}", run.stderr);
    assert_eq!(std::fs::read_to_string(&file).unwrap(), written);
}

#[test]
fn a_query_alone_takes_its_predicted_time() {
    let files = "examples/workload/schema.sql examples/workload/stats.csv examples/workload/nightly.sql --amps 8";
    let predicted = json(&format!("explain {files}"))["statements"][5]["plan"]["cost"]["elapsed_s"].as_f64().unwrap();
    let simulated = json(&format!("simulate {files} --rate nightly:1=0.1/h --duration 200h"));
    let median = simulated["priorities"][0]["latency_s"]["p50"].as_f64().unwrap();
    assert!((median / predicted - 1.0).abs() < 0.02, "{median} s against {predicted} s");
}

#[test]
fn only_some_statements_spoil_the_caches() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("change.sql");
    for (statement, spoils) in [
        ("COLLECT STATISTICS COLUMN (region) ON shop.customer", true),
        ("ALTER TABLE shop.customer ADD vip BYTEINT", true),
        ("UPDATE shop.customer SET name = NULL WHERE region < 20", true),
        ("UPDATE shop.customer SET name = NULL WHERE region = 20", false),
        ("CREATE TABLE shop.fresh (a INTEGER)", false),
    ] {
        std::fs::write(&file, statement).unwrap();
        let options = [
            "--amps",
            "4",
            "--engines",
            "1",
            "--rate",
            "lookups:1=10/min",
            "--rate",
            "change=10/h",
            "--format",
            "json",
        ];
        let run = spoolcast(&[&["simulate", "examples/workload", file.to_str().unwrap()], &options[..]].concat());
        let caches = &run.json()["caches"];
        assert_eq!(
            (caches["spoils"] != 0, caches["dictionary_misses"].as_u64() > Some(2)),
            (spoils, spoils),
            "{statement}: {caches}"
        );
    }
}

#[test]
fn a_log_is_replayed_with_its_priorities_and_plotted() {
    let folder = tempfile::tempdir().unwrap();
    let plot = folder.path().join("tasks.svg");
    let run = spoolcast(&[
        "simulate",
        "examples/log/good-night.csv",
        "--priority",
        "ben=low",
        "--format",
        "json",
        "--plot",
        plot.to_str().unwrap(),
    ]);
    let arrived: Vec<_> = run.json()["priorities"]
        .as_array()
        .unwrap()
        .iter()
        .map(|each| json!([each["priority"], each["completed"]]))
        .collect();
    assert_eq!(json!(arrived), json!([["tactical", 3], ["medium", 3], ["low", 11]]));
    // An axis or a tick is a line of two points.
    let is_curve = |line: &&str| line.starts_with("<polyline") && line.matches(',').count() > 2;
    assert_eq!(std::fs::read_to_string(plot).unwrap().lines().filter(is_curve).count(), 5);
}

#[test]
fn impossible_simulations_are_refused_by_name() {
    for (options, cause) in [
        ("--rate 0", "not a rate above 0"),
        ("--rate 1@urgent", "not a priority"),
        ("--rate nightly:2=1", "no statement starts at `nightly:2`"),
        ("--rate 1e9", "limit"),
        ("--duration -5", "--duration"),
        ("--speedup 2", "need a query log"),
    ] {
        let run =
            spoolcast(&["simulate", "examples/workload"].into_iter().chain(options.split(' ')).collect::<Vec<_>>());
        assert!(run.code != 0 && run.stderr.contains(cause), "{options}: {}", run.stderr);
    }
}

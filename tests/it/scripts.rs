//! Files, folders and scripts: order, carried effects, and errors with their places.

use spoolcast::{Catalog, ErrorKind, Inputs};

const SALE: &str = "CREATE MULTISET TABLE sale (id INTEGER NOT NULL, shop INTEGER) UNIQUE PRIMARY INDEX (id);";
const STATISTICS: &str = "TableName,ColumnName,RowCount,UniqueValueCount\nsale,,1000000,\nsale,shop,1000000,100\n";

fn after(script: &str) -> Catalog {
    let inputs = Inputs::default().with_text("schema.sql", SALE).with_text("script.sql", script);
    inputs.with_text("stats.csv", STATISTICS).catalog().unwrap()
}

fn rows(catalog: &Catalog, table: &str) -> Option<f64> {
    catalog.statistics(catalog.find_table(&table.into()).unwrap()).row_count().map(f64::round)
}

#[test]
fn row_counts_carry_through_dml() {
    let fill = "INSERT INTO stage SELECT * FROM sale WHERE shop = 3;";
    let create = "CREATE VOLATILE TABLE stage AS (SELECT * FROM sale) WITH DATA ON COMMIT PRESERVE ROWS;";
    assert_eq!(rows(&after(create), "stage"), Some(1e6));
    assert_eq!(rows(&after(&format!("{create} DELETE FROM stage ALL;")), "stage"), Some(0.0));
    assert_eq!(rows(&after(&format!("{create} DELETE FROM stage; {fill} {fill}")), "stage"), Some(2e4));
    assert_eq!(rows(&after("DELETE FROM sale WHERE shop = 3;"), "sale"), Some(990_000.0));
    assert_eq!(rows(&after("CREATE TABLE log (n INTEGER); INSERT INTO log VALUES (1);"), "log"), None);
}

#[test]
fn statistics_of_a_filled_table_are_known_once_collected() {
    let create = "CREATE TABLE copy AS (SELECT shop FROM sale) WITH DATA;";
    let distinct =
        |catalog: Catalog| catalog.statistics(catalog.find_table(&"copy".into()).unwrap()).on(&[0])?.distinct;
    assert_eq!(distinct(after(create)), None);
    assert_eq!(distinct(after(&format!("{create} COLLECT STATISTICS COLUMN (shop) ON copy;"))), Some(100.0));
}

#[test]
fn an_error_shows_its_place_and_the_rest_still_runs() {
    let text = format!("{SALE}\r\nSELECT id,\r\n  'é', shpo FROM sale;\r\nSELECT id FROM sale;");
    let readings: Vec<_> = Inputs::default().with_text("a.sql", &text).script().unwrap().map(|it| it.read()).collect();
    let error = readings[1].as_ref().unwrap_err();
    assert_eq!(error.kind, ErrorKind::Name);
    assert!(error.to_string().starts_with("a.sql:3:8: ") && error.message.contains("`shop`"), "{error}");
    assert!(error.to_string().ends_with("  |   'é', shpo FROM sale;\n  |        ^^^^"), "{error}");
    assert!(readings[2].is_ok());
}

#[test]
fn errors_on_one_long_line_each_have_their_column() {
    let statement = "SELECT 'é', absent; ";
    let script = Inputs::default().with_text("a.sql", &statement.repeat(2000)).script().unwrap();
    let places: Vec<_> = script.map(|it| it.read().unwrap_err().place.unwrap()).collect();
    assert_eq!(places.len(), 2000);
    for (number, place) in places.iter().enumerate() {
        assert_eq!((place.line, place.column), (1, number * statement.chars().count() + 13));
    }
}

#[test]
fn a_folder_puts_definitions_first_and_counts_naturally() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::create_dir(folder.path().join("data")).unwrap();
    let view = "CREATE VIEW v AS SELECT id FROM sale;";
    for (name, text) in
        [("q10.sql", "SEL 1;"), ("q2.sql", "SEL 2;"), ("a.sql", view), ("z.sql", SALE), ("data/x.csv", "")]
    {
        std::fs::write(folder.path().join(name), text).unwrap();
    }
    let texts: Vec<String> =
        Inputs::read([folder.path()]).unwrap().sources.into_iter().map(|source| source.text).collect();
    assert_eq!(texts, [SALE, view, "SEL 2;", "SEL 1;"]);
}

#[test]
fn bytes_that_are_not_utf8_matter_only_outside_comments() {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, b"SELECT 1 /* Gr\xf6\xdfe */;\nSELECT 'Gr\xf6\xdfe';").unwrap();
    let readings: Vec<_> = Inputs::read([&file]).unwrap().script().unwrap().map(|it| it.read()).collect();
    assert!(readings[0].is_ok());
    assert!(readings[1].as_ref().unwrap_err().to_string().contains(":2:11: the file is not UTF-8"));
}

#[test]
fn statistics_that_match_nothing_are_named() {
    let inputs = Inputs::default().with_text("a.sql", SALE);
    let mut script =
        inputs.with_text("s.csv", "TableName,ColumnName,RowCount\nsael,,5\nsale,shp,5\n").script().unwrap();
    script.by_ref().for_each(drop);
    let warnings = script.warnings().join("\n");
    assert!(
        ["`sael`; did you mean `sale`", "`shp`; did you mean `shop`"].iter().all(|it| warnings.contains(it)),
        "{warnings}"
    );
}

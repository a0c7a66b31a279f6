//! Changes, their DDL and their risks.

use spoolcast::algebra::Charset;
use spoolcast::catalog::Table;
use spoolcast::{Catalog, Change, Inputs, Migration, TableChange, coarser_partitionings, sql};

const SCHEMA: &str = "
    CREATE SET TABLE sale (id INTEGER NOT NULL, shop INTEGER, sold DATE, code VARCHAR(10) CHARACTER SET UNICODE, scan BLOB)
    UNIQUE PRIMARY INDEX (id) INDEX (code);
    CREATE MULTISET TABLE stay (id INTEGER, night DATE) PRIMARY INDEX (id)
    PARTITION BY RANGE_N(night BETWEEN DATE '2020-01-01' AND DATE '2021-12-31' EACH INTERVAL '1' DAY);
    CREATE VOLATILE TABLE work (a INTEGER, b INTEGER) ON COMMIT PRESERVE ROWS;";
const STATISTICS: &str = "TableName,ColumnName,RowCount,UniqueValueCount,NullCount,HighModeFreq
sale,id,1000000,1000000,0,1
sale,shop,1000000,50,1000,40000";
const MONTHS: &str = "RANGE_N(sold BETWEEN DATE '2020-01-01' AND DATE '2020-12-31' EACH INTERVAL '1' MONTH)";

fn catalog() -> Catalog {
    Inputs::default().with_text("schema.sql", SCHEMA).with_text("stats.csv", STATISTICS).catalog().unwrap()
}

fn after(change: &Change) -> Catalog {
    let mut catalog = catalog();
    change.apply(&mut catalog).unwrap();
    catalog
}

fn table(catalog: &Catalog, name: &str) -> Table {
    Table::clone(catalog.table(catalog.find_table(&name.into()).unwrap()))
}

fn parse(text: &str) -> spoolcast::Result<Change> {
    let (key, value) = text.split_once('=').unwrap();
    Change::parse(key, value)
}

#[test]
fn the_ddl_and_the_steps_give_the_same_tables_as_the_change() {
    let name = "by_shop".into();
    let keys = vec!["shop".into()];
    let mut changes = vec![
        Change::partitioning("sale", Some(MONTHS)),
        Change::charset("sale", "code", Charset::Latin),
        Change::table("sale", TableChange::JoinIndex { name, columns: vec!["sold".into()], primary_index: keys }),
    ];
    let texts = "sale.primary_index=shop,sold sale.primary_index=none sale.unique_index=code sale.index=shop \
        sale.drop_index=code sale.code.type=BIGINT sale.shop.type=SMALLINT stay.partitions=10 work.index=b \
        work.unique_primary_index=b sale.drop_statistics=shop";
    changes.extend(texts.split(' ').map(|text| parse(text).unwrap()));
    changes.extend(coarser_partitionings(&catalog(), catalog().find_table(&"stay".into()).unwrap()));
    for change in changes {
        let migration = Migration::of(&catalog(), std::slice::from_ref(&change)).unwrap();
        assert!(!migration.ddl.is_empty(), "{change}");
        for (script, name) in
            itertools::iproduct!([migration.ddl, migration.steps.join("\n")], ["sale", "stay", "work"])
        {
            let mut migrated = catalog();
            sql::run(&mut migrated, &script).unwrap();
            assert_eq!(table(&migrated, name), table(&after(&change), name), "{script}");
        }
        for risk in &migration.risks {
            sql::query(&catalog(), &risk.check).unwrap_or_else(|error| panic!("{}: {error}", risk.check));
        }
    }
}

#[test]
fn a_key_outlives_its_primary_index() {
    for change in [Change::primary_index("sale", ["shop"]), Change::partitioning("sale", Some(MONTHS))] {
        let sale = table(&after(&change), "sale");
        assert!(!sale.primary_index.as_ref().unwrap().unique);
        assert_eq!(sale.keys().collect::<Vec<_>>(), [[0]]);
    }
    let mut catalog = after(&Change::primary_index("sale", ["shop"]));
    Change::primary_index("sale", ["id"]).apply(&mut catalog).unwrap();
    assert_eq!(table(&catalog, "sale"), table(&self::catalog(), "sale"));
}

#[test]
fn a_risky_change_comes_with_its_check() {
    let checks = |text: &str| {
        let risks = Migration::of(&catalog(), &[parse(text).unwrap()]).unwrap().risks;
        risks.into_iter().map(|risk| risk.check).collect::<Vec<_>>()
    };
    let counting = |condition: &str| {
        [format!("LOCKING ROW FOR ACCESS\nSELECT CAST(COUNT(*) AS BIGINT) FROM sale WHERE {condition};")]
    };
    assert_eq!(checks("sale.code.charset=latin"), counting("TRANSLATE_CHK(code USING UNICODE_TO_LATIN) <> 0"));
    assert!(checks("sale.unique_index=code")[0].contains("GROUP BY code HAVING CAST(COUNT(*) AS BIGINT) > 1"));
    assert_eq!(checks("sale.shop.type=NOT NULL"), counting("shop IS NULL"));
    assert_eq!(checks(&format!("sale.partitioning={MONTHS}")).len(), 1);
    assert!(checks("sale.shop.type=BIGINT").is_empty() && checks("sale.unique_index=id,shop").is_empty());
}

#[test]
fn a_grown_table_has_more_keys_and_more_rows_for_each_other_value() {
    let catalog = after(&parse("sale.rows=10x").unwrap());
    let statistics = catalog.statistics(catalog.find_table(&"sale".into()).unwrap());
    let facts =
        |at| statistics.on(&[at]).map(|it| [it.rows, it.distinct, it.nulls, it.mode_frequency].map(Option::unwrap));
    assert_eq!((facts(0), facts(1)), (Some([1e7, 1e7, 0.0, 1.0]), Some([1e7, 50.0, 1e4, 4e5])));
}

#[test]
fn errors_name_the_fault() {
    let errors = [
        "sael.rows=5",
        "sale.rows=-1",
        "sale.rows=many",
        "sale.rowz=5",
        "ampz=5",
        "sale.index=shpo",
        "sale.index=shop,SHOP",
        "sale.index=scan",
        "sale.hide_index=shop",
        "sale.drop_statistics=sold",
        "sale.id.skew=0.5",
        "sale.skew=0.5",
        "sale.shop.charset=latin",
        "sale.shop.type=WORD",
        "sale.partitions=12",
        "sale.partitioning=RANGE_N(night BETWEEN 1 AND 2)",
        "stay.unique_primary_index=id",
        "stay.primary_index=none",
        "stay.kind=bag",
    ]
    .map(|text| format!("{text}: {}", parse(text).and_then(|change| change.apply(&mut catalog())).unwrap_err()));
    insta::assert_snapshot!(errors.join("\n"));
}

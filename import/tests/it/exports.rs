use proptest::prelude::*;
use spoolcast_algebra::Value;
use spoolcast_catalog::{Catalog, Statistics, Subject};
use spoolcast_import::data::DataReader;
use spoolcast_import::{Importer, read_values};

use crate::{sale, statistics_after};

const STATS: &str = "TableName,ColumnName,RowCount,UniqueValueCount,NullCount,HighModeFreq,MinValue,MaxValue
sale,,1500000,,,,,
sale,sold_on,1500000,2406,0,702,2019-01-01,2024-08-20
sale,price,1500000,5000,12,900,0.50,1999.90
sale,\"store,id\",1500000,1500000,0,1,,
";

const SESSION: &str = "BTEQ -- Enter your SQL request or BTEQ command:
SHOW TABLE shop.sale;

 *** Text of DDL statement returned.
---------------------------------------------------------------------------
CREATE SET TABLE shop.sale (id INTEGER)
PRIMARY INDEX ( id );

HELP STATISTICS shop.sale;
 *** Help information returned. 2 rows.

Date     Time     Unique Values        Column Names
-------- -------- -------------------- ------------------------------------
99/10/19 07:18:49                2,740 sold_on
99/10/19 07:18:51               53,000 store,id

+---------+---------+---------+
SELECT TableName, ColumnName, RowCount
FROM DBC.StatsV;
";

const VALUES: &str =
    "COLLECT STATISTICS USING MAXINTERVALS 10 COLUMN ( sold_on ), COLUMN (store, id) ON shop.\"sale\" VALUES (
 /** SummaryInfo **/
 /* Data Type and Length: 'DA:4' */
 /* TimeStamp         */ TIMESTAMP '2024-05-11 15:24:24-00:00',
 /* NumOfRows         */ 1000,
 /* NumOfBiasedValues */ 1,
 /* AnyNewLabel       */ 'it''s /* new', -- not known
 /* MinVal            */ DATE \u{2018}2024-01-01\u{2019},
 /* NumOfDistinctVals */ 2.10000000000000E 001,
 /** Biased: Value, Frequency **/
 /* 1 */ DATE '2024-02-01', 515,
 /** Interval: MaxVal, ModeVal, ModeFreq, LowFreq, OtherVals, OtherRows **/
 /* 1 */ DATE '2024-01-10', DATE '2024-01-02', 57, 1, 9, 200,
 /* Interval[2] */ DATE '2024-01-20', DATE '2024-01-12', 28, 2, 9, 200,
 /** History Record-1 **/
 /* NumOfRows         */ 10,
 /** SummaryInfo **/
 /* MinVal            */ 1, -5,
 /* NumOfDistinctVals */ 1000
);";

fn imported(files: &[&str]) -> Statistics {
    statistics_after(|catalog| {
        for text in files {
            assert_eq!(Importer::default().read(catalog, "sale.txt", text).unwrap().unwrap().warnings, []);
        }
    })
}

fn outcome(text: &str) -> String {
    let mut catalog = Catalog::default();
    catalog.put_table(sale());
    match Importer::default().read(&mut catalog, "stats.csv", text) {
        Ok(import) => {
            import.unwrap().warnings.iter().map(ToString::to_string).chain(catalog.unmatched_statistics()).collect()
        }
        Err(fault) => format!("error: {fault}"),
    }
}

fn date(text: &str) -> Value {
    Value::Date(text.parse().unwrap())
}

#[test]
fn stats_view_is_read_however_it_was_saved() {
    let clean = imported(&[STATS]);
    assert_eq!(clean.rows, Some(1.5e6));
    assert_eq!(clean.on(&[2]).unwrap().max, Some(date("2024-08-20")));
    assert_eq!(clean.on(&[0, 1]).unwrap().distinct, Some(1.5e6));
    let german = "Statistik vom Montag\n\nMax Value;Min Value;High Mode Freq;Null Count;Unique Value Count;Row Count;Column Name;Table Name
?;?;?;?;?;1.500.000,00;?;SALE\n20.08.2024;01.01.2019;702;0;2.406;1.500.000;SOLD_ON;SALE\n;;;;;;;
1.999,90;0,50;900;12;5.000;1.500.000;PRICE;SALE\n;;1;0;1.500.000;1.500.000;STORE,ID;SALE\n";
    let report = "\
DatabaseName  TableName  ColumnName   RowCount  UniqueValueCount  NullCount  HighModeFreq  MinValue    MaxValue
------------  ---------  ----------  ---------  ----------------  ---------  ------------  ----------  ----------
shop          sale       ?           1,500,000                 ?          ?             ?  ?           ?
shop          sale       sold_on     1,500,000             2,406          0           702  2019/01/01  2024/08/20
shop          sale       price       1,500,000             5,000         12           900  .50         1,999.90
shop          sale       store,id    1,500,000         1,500,000          0             1  ?           ?
";
    assert_eq!(imported(&[german]), clean);
    assert_eq!(imported(&[report]), clean);
    assert_eq!(imported(&[&STATS.replace("1500000", "1.500.000").replace("5000", "5.000")]), clean);
}

#[test]
fn faults_in_statistics_are_named() {
    for (from, to, expected) in [
        ("sale,,1500000", "sale,,-5", "error: line 2, column 7: RowCount: `-5` is negative"),
        ("sale,,1500000", "sale,,NaN", "error: line 2, column 7: RowCount: `NaN` is not a number"),
        ("ColumnName", "Field", "error: line 1, column 1: the column ColumnName is missing"),
        ("sale,price", "oops\nsale,price", "error: line 4, column 1: the line is not a row"),
        ("TableName,ColumnName", "Table,Column", "error: line 1, column 1: no row of titles"),
        (
            "2024-08-20",
            "45524",
            "the value '45524' in the statistics of `shop.sale.sold_on` is not used: it is no DATE",
        ),
        (
            "1,,\n",
            "1,,\n\nbytes  amps\n-----  ----\n  512     2\n",
            "line 7, column 1: lines 7 to 9 are not part of a known export",
        ),
        (",12,", ",9999999,", "line 4, column 25: NullCount: `9999999` is more than RowCount"),
        ("sale,price", "sale,prize", "statistics are not used: `shop.sale` has no column `prize`"),
        ("sale,price", "sail,price", "statistics are not used: there is no table or view `sail`"),
    ] {
        let found = outcome(&STATS.replace(from, to));
        assert!(found.starts_with(expected), "{found}");
    }
}

#[test]
fn statistics_may_be_on_expressions_and_partitions() {
    let statistics =
        imported(&["TableName|ColumnName|RowCount\nsale|PARTITION|9\nsale|SUBSTR(note, 1, 2) AS head|9\n"]);
    let subjects: Vec<_> = statistics.collected.into_iter().map(|statistic| statistic.subject).collect();
    assert_eq!(subjects, [Subject::Partition, Subject::Expression("SUBSTR(note, 1, 2)".into())]);
}

#[test]
fn a_bteq_session_gives_its_ddl_and_its_statistics() {
    let statistics = imported(&[SESSION]);
    assert_eq!(statistics.on(&[2]).unwrap().distinct, Some(2740.0));
    assert_eq!(statistics.row_count(), Some(53_000.0), "from the unique index");
    let import = Importer::default().read(&mut Catalog::default(), "log.txt", SESSION).unwrap().unwrap();
    assert_eq!(import.sql, "\n\n\n\n\nCREATE SET TABLE shop.sale (id INTEGER)\nPRIMARY INDEX ( id );\n");
}

#[test]
fn new_help_statistics_has_a_row_count_and_finds_its_table() {
    let mut catalog = Catalog::default();
    let id = catalog.put_table(sale());
    let text = "Date\tTime\tUnique Values\tColumn Names\tColumn SQL Name\n24/05/11\t15:24:24\t1,000\t*\t\"*\"\n24/05/11\t15:24:24\t7\tsto\tstore\n";
    let mut importer = Importer::default();
    let defined = catalog.clone();
    importer.read(&mut catalog, "pasted.txt", text).unwrap();
    assert!(importer.attach_unnamed(&mut catalog, || defined)[0].ends_with("taken to be of shop.sale"));
    assert_eq!(
        (catalog.statistics(id).rows, catalog.statistics(id).on(&[1]).unwrap().distinct),
        (Some(1000.0), Some(7.0))
    );
}

#[test]
fn sql_that_mentions_the_dictionary_stays_sql() {
    for text in [
        "SELECT\nTableName, RowCount, x\nFROM DBC.StatsV;",
        "-- TableName,RowCount\nSEL 1;",
        "/*\nTableName,RowCount\n*/",
    ] {
        assert_eq!(Importer::default().read(&mut Catalog::default(), "query.sql", text), Ok(None), "{text}");
    }
}

#[test]
fn table_sizes_give_skew_and_stand_in_for_a_row_count() {
    let sizes = "Vproc,DataBaseName,TableName,CurrentPerm\n0,shop,sale,10000\n1,shop,sale,30000\n";
    assert_eq!((imported(&[sizes]).skew, imported(&[sizes]).row_count()), (Some(1.5), Some(1000.0)));
    assert_eq!(imported(&[sizes, STATS]).row_count(), Some(1.5e6));
}

#[test]
fn dictionary_views_in_any_order_become_ddl() {
    let files = [
        "DatabaseName|TableName|ConstraintText
shop|sale|CHECK (/*02 02 00*/ RANGE_N(id BETWEEN 1 AND 9 EACH 1) /*1 9+0*/ IS NOT NULL AND CASE_N(note IS NOT NULL AND id > 2, NO CASE) /*2 2+0*/ IS NOT NULL )
shop|day|CHECK ((RANGE_N(d BETWEEN 1 AND 7 EACH 1)) BETWEEN 1 AND 00007)",
        "DatabaseName,TableName,IndexNumber,IndexType,UniqueFlag,IndexName,ColumnName,ColumnPosition
shop,sale,1,Q,N,?,note,2\nshop,sale,1,Q,N,?,id,1\nshop,sale,4,S,Y,by id,id,1",
        "DatabaseName,TableName,ColumnName,ColumnId,ColumnType,ColumnLength,Nullable,DecimalTotalDigits,DecimalFractionalDigits,CharType,UpperCaseFlag
shop,sale,note,\"1,026\",\"CV  \",40,Y,?,?,2,C\nshop,sale,id,\"1,025\",D,8,N,12,0,0,?\nshop,day,d,1025,I1,1,Y,,,,\nshop,a_view,x,1025,?,?,?,?,?,?,?",
    ];
    let mut importer = Importer::default();
    for text in files {
        importer.read(&mut Catalog::default(), "dbc.csv", text).unwrap();
    }
    let expected = r#"CREATE MULTISET TABLE "shop"."day" (
  "d" BYTEINT)
NO PRIMARY INDEX
PARTITION BY (RANGE_N(d BETWEEN 1 AND 7 EACH 1));
CREATE MULTISET TABLE "shop"."sale" (
  "id" DECIMAL(12,0) NOT NULL,
  "note" VARCHAR(20) CHARACTER SET UNICODE CASESPECIFIC)
PRIMARY INDEX ("id", "note")
PARTITION BY (RANGE_N(id BETWEEN 1 AND 9 EACH 1), CASE_N(note IS NOT NULL AND id > 2, NO CASE))
UNIQUE INDEX "by id" ("id");
"#;
    assert_eq!(importer.take_ddl(), (expected.into(), vec![]));
}

#[test]
fn statistics_values_are_read_by_label() {
    let statistics = statistics_after(|catalog| read_values(catalog, VALUES).unwrap());
    let sold_on = statistics.on(&[2]).unwrap();
    assert_eq!((sold_on.rows, sold_on.distinct, &sold_on.min), (Some(1000.0), Some(21.0), &Some(date("2024-01-01"))));
    assert_eq!(sold_on.frequent, [(date("2024-02-01"), 515.0)]);
    let last = &sold_on.intervals[1];
    assert_eq!(
        (&last.max, last.mode_frequency, last.other_values, last.other_rows),
        (&date("2024-01-20"), 28.0, 9.0, 200.0)
    );
    assert_eq!(sold_on.collected_at.unwrap().to_string(), "2024-05-11T15:24:24");
    assert_eq!((statistics.on(&[0, 1]).unwrap().distinct, &statistics.on(&[0, 1]).unwrap().min), (Some(1000.0), &None));
    let error = |text: &str| read_values(&mut Catalog::default(), text).unwrap_err().to_string();
    assert!(error(&VALUES[..VALUES.len() - 2]).ends_with("cut off"));
    assert!(error("COLLECT STATS COLUMN a ON t VALUES (6, 100);").contains("lost the comments"));
    assert_eq!(error(&VALUES.replace("*/ 1000,", "*/ -1,")), "line 5, column 2: `-1` is not a count");
}

#[test]
fn data_is_typed_and_a_bad_cell_is_placed() {
    let table = sale();
    let read = |row: &str| {
        let text = format!("NOTE;id;extra;store;Sold On;price\n{row}\n;;;;;\n");
        let mut reader = DataReader::new(text.as_bytes(), &table).unwrap();
        let first = reader.next_row().map(|row| itertools::join(row.unwrap(), "|")).map_err(|fault| fault.to_string());
        assert!(reader.next_row().unwrap().is_none());
        first
    };
    assert_eq!(read(" a;1.200;x;?;31.01.2024;1,5").unwrap(), "1200|NULL|DATE '2024-01-31'|1.50|' a'");
    assert_eq!(read("a;1;x;70000;;").unwrap_err(), "line 2, column 7: store: `70000` does not fit SMALLINT");
    assert_eq!(read("a;1,5;x;;;").unwrap_err(), "line 2, column 3: id: `1,5` does not fit INTEGER");
    assert_eq!(read("a;;x;;;").unwrap_err(), "line 2, column 3: id: the cell is NULL, but the column is NOT NULL");
    assert!(read(" exactly 20 character\0;1;x;;;").unwrap().ends_with("|'exactly 20 character'"));
    assert!(read("twenty-one characters;1;x;;;").unwrap_err().ends_with("is too long for VARCHAR(20)"));
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn a_damaged_export_is_read_or_refused_at_one_of_its_lines(
        sample in prop::sample::select(vec![STATS, SESSION, VALUES]),
        edits in prop::collection::vec((any::<prop::sample::Index>(), 0..20_usize, "[\"',;|()*/. \né9-]{0,3}"), 1..6),
    ) {
        let mut letters: Vec<char> = sample.chars().collect();
        for (place, removed, inserted) in edits {
            let at = place.index(letters.len());
            letters.splice(at..letters.len().min(at + removed), inserted.chars());
        }
        let text = String::from_iter(letters);
        let mut catalog = Catalog::default();
        catalog.put_table(sale());
        let faults = [Importer::default().read(&mut catalog, "a.csv", &text).err(), read_values(&mut catalog, &text).err()];
        prop_assert!(faults.iter().flatten().all(|fault| (1..=text.lines().count() + 1).contains(&fault.line)));
    }
}

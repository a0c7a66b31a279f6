use super::*;
use crate::fault::Fault;

/// The cells of the first table that has a column `a`, or the fault.
fn cells(text: &str) -> Result<Vec<String>, String> {
    let read = || {
        let mut reader = Reader::new(text.as_bytes(), |header| header.has("a"));
        let header = reader.seek()?.expect("a table");
        let columns = [header.require("a")?, header.require("b_c")?];
        let mut rows = Vec::new();
        while let Some(row) = reader.next_row()? {
            rows.push(columns.map(|column| row.cell(column).text().unwrap_or("NULL")).join("/"));
        }
        Ok(rows)
    };
    read().map_err(|fault: Fault| fault.to_string())
}

/// Reads each cell of column `a`.
fn column<T>(text: &str, read: impl Fn(Cell) -> Result<Option<T>, Fault>) -> Result<Vec<T>, String> {
    let mut reader = Reader::new(text.as_bytes(), |header| header.has("a")).of_data();
    reader.seek().unwrap();
    reader.learn_notation([0]);
    let mut values = Vec::new();
    while let Some(row) = reader.next_row().unwrap() {
        values.extend(read(row.cell(0)).map_err(|fault| fault.message)?);
    }
    Ok(values)
}

#[test]
fn every_way_of_saving_a_table_gives_the_same_cells() {
    for text in [
        "a,b_c\n1,x y\n2,\n",
        "\u{feff}A,B C\r\n1,x y\r\n2,?",
        "Title, with a comma\n\nsep=;\na;bc;\r1;x y;\r\r;;\r2;null;\r",
        "\"a\", \"b_c\"\n\"1\", \"x y\"\n  \n\"2\", \"\"\n",
        "a\u{a0}\u{a0}b_c\n--\u{a0}---\n1\u{a0}\u{a0}x y\n2\u{a0}\u{a0}?\n",
        "b_c\ta\nx y\t1\n?\t2\n",
        "```\n| a | b_c |\n|---|-----|\n| 1 | x y |\n| 2 |     |\n```\n",
        " *** Query completed.\n\n   a  b_c\n----  -----\n   1  x y\n\n   2  ?\n\n+---------+---------+\nSELECT 1;\n",
        "   a|b_c  \n----------\n   1|x y  \n   2|?    \n(2 rows)\n",
    ] {
        assert_eq!(cells(text), Ok(vec!["1/x y".into(), "2/NULL".into()]), "{text:?}");
    }
}

#[test]
fn values_may_hold_separators_quotes_and_line_ends() {
    assert_eq!(cells("a,b_c\n1,\"x,\"\"y\"\"\n\nz\"\n").unwrap(), ["1/x,\"y\"\n\nz"]);
    assert_eq!(cells("a\tb_c\n1\t\"db\".\"t\"\n").unwrap(), ["1/\"db\".\"t\""]);
    assert_eq!(cells("   a|b_c     \n   1|x || y  \n").unwrap(), ["1/x || y"]);
}

#[test]
fn a_broken_table_is_refused_with_place_and_cause() {
    assert_eq!(
        cells("a,b_c\n1,2,3\n").unwrap_err().split(';').next(),
        Some("line 2, column 1: the row has 3 cells under 2 titles")
    );
    assert!(cells("a,b_c\n1,x\n2,\"y\n").unwrap_err().starts_with("line 3, column 1: a quote is not closed"));
    assert_eq!(cells("\na,b\n").unwrap_err(), "line 2, column 1: the column b_c is missing");
    assert_eq!(cells("a,A\n").unwrap_err(), "line 1, column 1: two columns are titled a");
    let mut reader = Reader::new("b,a\n\"é\néé\",many\n".as_bytes(), |_| true);
    reader.seek().unwrap();
    let fault = reader.next_row().unwrap().unwrap().cell(1).count().unwrap_err();
    assert_eq!(fault.to_string(), "line 3, column 5: a: `many` is not a number");
}

#[test]
fn numbers_are_read_in_any_notation() {
    for text in [
        "1234567.5",
        "1,234,567.50",
        "1.234.567,5",
        "1\u{a0}234\u{a0}567,5",
        "1'234'567.5",
        "12,34,567.5",
        "1.23456750000000E 006",
    ] {
        assert_eq!(column(&format!("a|b\n{text}|\n"), |cell| cell.quantity()), Ok(vec![1_234_567.5]), "{text}");
    }
    for text in ["NaN", "inf", "1,23,4", "1.2.3", "12 rows", "1e", "-", ".", "-5", "1e99", "*****"] {
        assert!(column(&format!("a|b\n{text}|\n"), |cell| cell.quantity()).is_err(), "{text}");
    }
    assert_eq!(
        column("a|b\n(1.50)|\n7.|\n.5|\n3-|\n", |cell| Ok(cell.numeral()?.map(String::from))).unwrap(),
        ["-1.50", "7", "0.5", "-3"]
    );
}

#[test]
fn an_ambiguous_number_follows_its_neighbours_or_is_refused() {
    assert_eq!(column("a;b\n1.250;\n0,5;\n", |cell| cell.quantity()), Ok(vec![1250.0, 0.5]));
    assert_eq!(column("a;b\n1.250;\n0.5;\n", |cell| cell.quantity()), Ok(vec![1.25, 0.5]));
    assert_eq!(column("a;b\n5.000;\n1.000.000;\n", |cell| cell.count()), Ok(vec![5e3, 1e6]));
    assert_eq!(column("a;b\n1.250;\n", |cell| cell.count()), Ok(vec![1250.0]));
    assert!(column("a;b\n1.250;\n", |cell| cell.quantity()).unwrap_err().contains("ambiguous"));
    assert!(column("a;b\n5.000;\n", |cell| cell.count()).unwrap_err().contains("ambiguous"));
}

#[test]
fn dates_are_read_in_any_clear_notation() {
    let read =
        |texts: &str| column(&format!("a|b\n{texts}|\n"), |cell| Ok(cell.timestamp()?.map(|time| time.to_string())));
    for text in ["2024-01-31", "2024/01/31", "31.01.2024", "1/31/2024", "31 Jan 2024", "January 31, 2024", "20240131"] {
        assert_eq!(read(text).unwrap(), ["2024-01-31T00:00:00"], "{text}");
    }
    for text in ["2024-01-31 13:05:00.25", "2024-01-31T14:35:00.250+01:30", "1/31/2024 1:05:00.25 PM"] {
        assert_eq!(read(text).unwrap(), ["2024-01-31T13:05:00.25"], "{text}");
    }
    assert_eq!(read("01/02/2024|\n31/01/2024").unwrap()[0], "2024-02-01T00:00:00");
    assert!(read("01/02/2024").unwrap_err().contains("ambiguous"));
    assert!(read("24/01/31").unwrap_err().contains("four-digit"));
}

#[test]
fn data_keeps_its_blanks_and_its_rows_of_nulls() {
    let read = |text| column(text, |cell| Ok(Some(cell.verbatim().map(String::from))));
    assert_eq!(
        read("a\n x, y \n\n?\n\"?\"\nnull\n").unwrap(),
        [Some(" x, y ".into()), None, None, Some("?".into()), Some("null".into())]
    );
    assert_eq!(read("a,b\n,\n\nx,\n").unwrap(), [None, Some("x".into())]);
}

//! CSV that is safe to open in a spreadsheet.

use std::borrow::Cow;

/// Rows of equal width as CSV, the titles among them. A cell that a spreadsheet would run as a formula gets a leading
/// apostrophe.
///
/// ```
/// let rows = [["@name", "change"], ["=1+1", "-2.5"]];
/// assert_eq!(spoolcast_report::csv(rows), "'@name,change\n'=1+1,-2.5\n");
/// ```
pub fn csv(rows: impl IntoIterator<Item = impl IntoIterator<Item = impl AsRef<str>>>) -> String {
    let mut writer = ::csv::WriterBuilder::new().flexible(true).from_writer(Vec::new());
    for row in rows {
        let cells = row.into_iter().map(|cell| as_text(cell.as_ref()).into_owned());
        writer.write_record(cells).expect("memory takes any row");
    }
    let bytes = writer.into_inner().expect("memory takes any row");
    String::from_utf8(bytes).expect("the cells are UTF-8")
}

fn as_text(cell: &str) -> Cow<'_, str> {
    if cell.starts_with(['=', '+', '-', '@', '\t', '\r', '\n']) && !is_number(cell) {
        format!("'{cell}").into()
    } else {
        cell.into()
    }
}

/// `-inf` and `-nan` parse too, but a spreadsheet takes them for a minus and a name.
fn is_number(cell: &str) -> bool {
    cell.parse::<f64>().is_ok_and(f64::is_finite)
}

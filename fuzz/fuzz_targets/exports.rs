//! Any file is read as statistics, a dictionary export and CSV data without a panic.

#![no_main]

use std::sync::LazyLock;

use spoolcast_catalog::Catalog;
use spoolcast_import::data::DataReader;
use spoolcast_import::{Importer, read_values};

static SCHEMA: LazyLock<Catalog> =
    LazyLock::new(|| spoolcast_sql::catalog(include_str!("../../sql/tests/it/schema.sql")).unwrap());

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let (text, mut catalog, mut importer) = (String::from_utf8_lossy(bytes), SCHEMA.clone(), Importer::default());
    let _ = importer.read(&mut catalog, "export.txt", &text);
    let _ = spoolcast_sql::run(&mut catalog, &importer.take_ddl().0);
    let _ = read_values(&mut catalog, &text);
    catalog.unmatched_statistics();
    for (_, table) in SCHEMA.tables() {
        let Ok(mut rows) = DataReader::new(bytes, table) else { continue };
        while let Ok(Some(_)) = rows.next_row() {}
    }
});

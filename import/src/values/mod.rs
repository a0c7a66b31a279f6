//! `COLLECT STATISTICS ... VALUES`, as SHOW STATISTICS VALUES prints it. Its comments label the figures.
//!
//! ```text
//! COLLECT STATISTICS COLUMN (sold_on) ON shop.sale VALUES (    the head
//!   /** SummaryInfo **/                                        a heading, which starts a section
//!   /* NumOfRows */ 1000,                                      a field: a label and its literals
//!   /** Biased: Value, Frequency **/
//!   /* 1 */ DATE '2024-02-01', 515
//! );
//! ```

mod fields;
mod head;
mod sections;
mod tokens;
mod write;

use spoolcast_catalog::Catalog;

use crate::fault::Fault;
use head::Head;
use sections::Sections;
pub use write::write_values;

/// Adds the statistics of one whole statement, comments included, to the catalog. Places count from its start.
pub fn read_values(catalog: &mut Catalog, statement: &str) -> Result<(), Fault> {
    let mut tokens = tokens::of(statement);
    let before_values = tokens.by_ref().take_while(|token| !token.is("values"));
    let Some(head) = Head::read(statement, before_values) else {
        return Err(fault_at(statement, 0, "the statement names no table after ON"));
    };
    let mut sections = Sections::new(head.subjects);
    for field in fields::read(statement, tokens)? {
        sections.add(&field).map_err(|message| fault_at(statement, field.start, message))?;
    }
    let statistics = sections.finish().map_err(|message| fault_at(statement, 0, message))?;
    catalog.add_statistics(&head.table, &statistics);
    Ok(())
}

fn fault_at(statement: &str, offset: usize, message: impl Into<String>) -> Fault {
    Fault::after(1, &statement[..offset], message)
}

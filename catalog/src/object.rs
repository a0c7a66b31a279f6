//! The things that have names in a catalog.

use std::sync::Arc;

use spoolcast_algebra::{Name, ObjectName, TableId};

/// What a name stands for.
#[derive(Clone, Debug)]
pub enum Object {
    /// A table, whose definition and statistics the catalog holds under this id.
    Table(TableId),
    /// A view.
    View(Arc<Stored>),
    /// A macro.
    Macro(Arc<Stored>),
}

/// A view or macro. It is kept as text and bound at each use, as on Teradata.
#[derive(Clone, Debug)]
pub struct Stored {
    /// The name that it was created with.
    pub name: ObjectName,
    /// The whole CREATE or REPLACE statement.
    pub text: String,
    /// The default database when it was created.
    pub database: Option<Name>,
}

//! A table's own CREATE TABLE, edited to say what the catalog says of it.

use bumpalo::Bump;
use itertools::Itertools;
use spoolcast_algebra::ObjectName;
use spoolcast_catalog::{Catalog, Index, Lifetime, Object, Table};

use super::Conversion;
use super::alterations::folded;
use super::indexes::{partitioning_text, with_partitioning, with_primary_index, with_secondary_indexes};
use super::layout::Layout;
use crate::ast::{self, DdlPart, DesignClause, Source};
use crate::error::{Error, Result};
use crate::text::splice::{inserted, replaced};
use crate::text::words::words;
use crate::text::{lexer, names};
use crate::{ddl, print};

/// Why no SQL is printed for a change. Each holds the reason, which names the table.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Decline {
    /// The change may be sound, but the table's own text is not at hand.
    #[error("{0}")]
    LacksText(String),
    /// It could lose data, or Teradata would refuse it.
    #[error("{0}")]
    Unsafe(String),
}

impl Decline {
    pub(super) fn lacks_text(table: &Table, why: &str) -> Self {
        let remedy = match table.lifetime {
            Lifetime::Volatile => "make the change where the script creates it".to_owned(),
            _ => format!("give the output of SHOW TABLE {}", names::object_name(&table.name)),
        };
        Self::LacksText(format!("`{}` {why}; {remedy}", table.name))
    }
}

impl From<Error> for Decline {
    fn from(error: Error) -> Self {
        Self::Unsafe(format!("the SQL for it would not run: {error}"))
    }
}

/// The statement that creates a table as it now is in a catalog: the user's own CREATE TABLE, with only what has
/// changed since written into it. What that left to the site's defaults stays unsaid.
///
/// ```
/// use spoolcast_sql::TableDefinition;
///
/// let catalog = spoolcast_sql::catalog(
///     "create table sale (id int /* till roll */, code char(4)) primary index (id);
///      alter table sale add code character set unicode;
///      create index (code) on sale;",
/// )?;
/// let (_, sale) = catalog.tables().next().unwrap();
/// assert_eq!(
///     TableDefinition::of(&catalog, sale)?.sql(),
///     "create table sale (id int /* till roll */, code char(4) character set unicode) primary index (id)\n\
///      index (code);"
/// );
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
pub struct TableDefinition {
    /// Without a semicolon.
    text: String,
    name: ObjectName,
}

impl TableDefinition {
    /// The result has been read back: it makes `table`, and has nothing that Teradata is known to refuse.
    pub fn of(catalog: &Catalog, table: &Table) -> std::result::Result<Self, Decline> {
        let mut text = folded(table)?;
        let is_filled_by_query = check_source(&text, table)?;
        // A volatile table is in no database, whatever the default was.
        if table.lifetime != Lifetime::Volatile {
            text = with_name(&text, &table.name, &table.name)?;
        }
        let written = match read(catalog, &text, table) {
            Ok(written) => written,
            Err(_) if is_filled_by_query => {
                return Err(Decline::lacks_text(table, "is made by a query whose tables have changed since"));
            }
            Err(error) => return Err(error.into()),
        };

        // Without a primary index a table is MULTISET whether it says so or not.
        let gains_primary_index = written.primary_index.is_none() && table.primary_index.is_some();
        if written.multiset != table.multiset || gains_primary_index {
            text = with_kind(&text, table)?;
        }
        if is_filled_by_query {
            text = with_converted_query(&text, &written, table)?;
        } else if !has_same_types(&written, table) {
            return Err(Decline::lacks_text(table, "would get other columns from its text under the present settings"));
        }
        let is_repartitioned = partitioning_text(&written) != partitioning_text(table);
        // With PARTITION BY, a table that names no primary index has none.
        let needs_clause = is_repartitioned && partitioning_text(&written).is_none();
        if written.primary_index != table.primary_index || needs_clause {
            text = with_primary_index(&text, table)?;
        }
        if is_repartitioned {
            text = with_partitioning(&text, table)?;
        }
        text = with_secondary_indexes(&text, table)?;

        let made = read(catalog, &text, table)?;
        if let Some(part) = difference(&made, table) {
            return Err(Decline::Unsafe(format!("the CREATE TABLE of `{}` cannot be given {part}", table.name)));
        }
        if !made.column_partitioned && words(&text).windows(2).any(|pair| pair == ["PRIMARY", "AMP"]) {
            return Err(Decline::Unsafe(format!(
                "the primary AMP index of `{}` needs column partitioning",
                table.name
            )));
        }
        if let Some(refusal) = ddl::refusals(catalog, &made).into_iter().next() {
            return Err(Decline::Unsafe(refusal));
        }
        Ok(Self { text, name: table.name.clone() })
    }

    /// The statement, with its semicolon.
    pub fn sql(&self) -> String {
        format!("{};", self.text)
    }

    /// The table's definition, or else what is known of it under a comment that says not to run that.
    pub fn sql_or_sketch(catalog: &Catalog, table: &Table) -> String {
        match Self::of(catalog, table) {
            Ok(definition) => definition.sql(),
            Err(decline) => {
                let why = decline.to_string().replace(['\n', '\r'], " ");
                format!("-- A sketch, not to be run: {why}.\n{}", print::table_ddl(table))
            }
        }
    }

    /// The same table under another name. A foreign key to itself stays one to itself.
    pub fn sql_named(&self, name: &ObjectName) -> Result<String> {
        Ok(with_name(&self.text, &self.name, name)? + ";")
    }

    /// Whether an index is that of a PRIMARY KEY or UNIQUE constraint, which DROP INDEX does not remove.
    pub fn is_constraint(table: &Table, index: &Index) -> bool {
        let Ok(text) = folded(table) else { return false };
        let arena = Bump::new();
        Layout::of(&arena, &text).is_ok_and(|layout| super::indexes::has_key_on(&layout, index, table))
    }
}

/// Tells whether a query fills the table. That is only of use for a volatile one, which the script makes anew.
fn check_source(text: &str, table: &Table) -> std::result::Result<bool, Decline> {
    let arena = Bump::new();
    match Layout::of(&arena, text)?.create.copy.map(|copy| copy.source) {
        None => Ok(false),
        Some(Source::Derived { .. }) if table.lifetime == Lifetime::Volatile => Ok(true),
        Some(_) => Err(Decline::lacks_text(table, "is made by CREATE TABLE AS, which does not spell out its columns")),
    }
}

/// The table that a statement makes where `table` was first created.
fn read(catalog: &Catalog, text: &str, table: &Table) -> Result<Table> {
    let mut catalog = catalog.clone();
    catalog.database = table.text.statements[0].database.clone().filter(|_| table.name.database.is_some());
    let arena = Bump::new();
    let name = Layout::of(&arena, text)?.create.name;
    let after = crate::read::read(&catalog, text)?.catalog.unwrap_or(catalog);
    match after.stored(&after.qualified(name.owned())) {
        Some(&Object::Table(id)) => Ok(Table::clone(after.table(id))),
        _ => Err(name.span().name(format!("`{name}` is not created"))),
    }
}

fn has_same_types(a: &Table, b: &Table) -> bool {
    a.columns.iter().map(|column| column.ty).eq(b.columns.iter().map(|column| column.ty))
}

/// The first part of a design in which two tables differ.
fn difference(made: &Table, wanted: &Table) -> Option<&'static str> {
    let columns = |table: &Table| {
        let columns = table.columns.iter();
        columns.map(|column| (column.name.clone(), column.ty, column.nullable, column.identity)).collect_vec()
    };
    // An index that a constraint stands for has the constraint's name and order of columns.
    let outline =
        |index: &Index| (index.columns.iter().copied().sorted().collect_vec(), index.unique, index.ordered_by);
    let primary_index = |table: &Table| table.primary_index.as_ref().map(outline);
    let indexes = |table: &Table| table.secondary_indexes.iter().map(outline).sorted().collect_vec();
    let parts = [
        ("these columns", columns(made) == columns(wanted)),
        ("this kind", (made.multiset, made.lifetime) == (wanted.multiset, wanted.lifetime)),
        ("these options", (made.fallback, &made.map) == (wanted.fallback, &wanted.map)),
        ("this primary index beside its keys", primary_index(made) == primary_index(wanted)),
        ("this partitioning", partitioning_text(made) == partitioning_text(wanted)),
        ("these indexes beside its keys", indexes(made) == indexes(wanted)),
        ("these foreign keys", made.foreign_keys.len() == wanted.foreign_keys.len()),
    ];
    parts.into_iter().find(|(_, is_same)| !is_same).map(|(part, _)| part)
}

/// The table may refer to itself by the name in its text, or by the one that it has now.
fn with_name(text: &str, current: &ObjectName, wanted: &ObjectName) -> Result<String> {
    let arena = Bump::new();
    let layout = Layout::of(&arena, text)?;
    let own = layout.create.name;
    let is_itself = |parent: &ast::ObjectName| {
        let database = parent.database.map(|database| database.name());
        let is_in_database = database.is_none() || database == current.database;
        is_in_database && (parent.name.is(own.name.text) || parent.name.name() == current.name)
    };
    let parents = layout.clauses().filter_map(|(clause, _)| match clause {
        DesignClause::ForeignKey { parent, .. } if is_itself(&parent) => Some(parent),
        _ => None,
    });
    let outdated = parents.chain([own]).filter(|name| name.owned() != *wanted);
    Ok(replaced(text, outdated.map(|name| (name.span().range(), names::object_name(wanted))).collect()))
}

fn with_kind(text: &str, wanted: &Table) -> Result<String> {
    let arena = Bump::new();
    let kind = if wanted.multiset { "MULTISET" } else { "SET" };
    if let Some(range) = Layout::of(&arena, text)?.find(|part| matches!(part, DdlPart::Kind)) {
        return Ok(replaced(text, vec![(range, kind.to_owned())]));
    }
    let mut tokens = lexer::tokens(text).map(|(_, range)| range).zip(words(text));
    let (verb, word) = tokens
        .find(|(_, word)| matches!(word.as_str(), "CREATE" | "REPLACE" | "CT"))
        .expect("a table's definition has a verb");
    Ok(match word.as_str() {
        "CT" => replaced(text, vec![(verb, format!("CREATE {kind} TABLE"))]),
        _ => inserted(text, verb.end, &format!(" {kind}")),
    })
}

/// CREATE TABLE AS takes no types, so its query is wrapped in one that converts the columns that change.
fn with_converted_query(text: &str, written: &Table, wanted: &Table) -> std::result::Result<String, Decline> {
    if has_same_types(written, wanted) {
        return Ok(text.to_owned());
    }
    let arena = Bump::new();
    let range = Layout::of(&arena, text)?.find(|part| matches!(part, DdlPart::Query)).expect("a query fills the table");
    let query = &text[range.clone()];
    if words(query).iter().find(|word| *word != "(").is_some_and(|word| word == "WITH") {
        return Err(Decline::lacks_text(wanted, "is made by a WITH query, which cannot become a derived table"));
    }
    let mut values = Vec::new();
    for (before, after) in written.columns.iter().zip(&wanted.columns) {
        let name = names::name(&before.name);
        if before.ty == after.ty {
            values.push(name);
        } else {
            let conversion = Conversion::of(wanted, before, after)?;
            values.push(format!("CAST({} AS {}) AS {name}", conversion.comparable, after.ty));
        }
    }
    let names = written.columns.iter().map(|column| names::name(&column.name)).join(", ");
    let wrapped = format!("(\n  SELECT {}\n  FROM {query} AS unconverted ({names})\n)", values.join(",\n    "));
    Ok(replaced(text, vec![(range, wrapped)]))
}

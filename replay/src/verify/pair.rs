//! The two statements that are compared.

use itertools::Itertools;
use spoolcast_algebra::{Action, DataType, Query, TableId, TextType};
use spoolcast_catalog::Catalog;
use spoolcast_report::words;

/// Two statements that are bound on one catalog.
#[derive(Clone, Copy)]
pub struct Pair<'a> {
    /// It has the tables of both.
    pub catalog: &'a Catalog,
    /// The statement that is to be replaced.
    pub old: &'a Query,
    /// A SELECT if that is one, and else a change to the same table.
    pub new: &'a Query,
    /// What runs before `new`, to fill tables of its own, which start empty.
    pub setup: &'a [Query],
}

impl<'a> Pair<'a> {
    /// A pair without a setup.
    pub fn new(catalog: &'a Catalog, old: &'a Query, new: &'a Query) -> Self {
        Self { catalog, old, new, setup: &[] }
    }

    /// Both statements, and the setup.
    pub(super) fn queries(self) -> impl Iterator<Item = &'a Query> {
        [self.old, self.new].into_iter().chain(self.setup)
    }

    /// The tables that they read or change, but for those that they create.
    pub(super) fn tables(self) -> Vec<TableId> {
        let creating = [self.old, self.new]
            .into_iter()
            .filter(|query| matches!(query.action, Action::Insert { creates: true, .. }));
        let created = creating.chain(self.setup).filter_map(Query::target).collect_vec();
        let named = self
            .queries()
            .flat_map(|query| query.symbols.sources().iter().map(|source| source.table).chain(query.target()));
        named.filter(|table| !created.contains(table)).sorted().dedup().collect()
    }

    /// Each way in which the columns of the two results differ in number or type, in words.
    pub(super) fn type_differences(self) -> Vec<String> {
        let [old, new] = [self.old, self.new].map(|query| spoolcast_sql::result_columns(query, self.catalog));
        if old.len() != new.len() {
            return vec![format!(
                "the old statement returns {}, and the new one {}",
                words::plural(old.len(), "column"),
                new.len()
            )];
        }
        // A caller cannot see how a text would compare.
        let seen =
            |ty: DataType| ty.text().map_or(ty, |text| DataType::Text(TextType { case_specific: false, ..text }));
        let named =
            |ty: DataType| ty.text().map_or(ty.to_string(), |text| format!("{ty:#} CHARACTER SET {}", text.charset));
        let columns = old.iter().zip(&new).zip(1..);
        let differing =
            columns.filter(|((a, b), _)| seen(a.ty) != seen(b.ty) && ![a.ty, b.ty].contains(&DataType::Unknown));
        let described = differing.map(|((a, b), number)| {
            let name = if a.name.as_str().is_empty() { String::new() } else { format!(" (`{}`)", a.name) };
            format!("column {number}{name} is {} in the old statement, and {} in the new one", named(a.ty), named(b.ty))
        });
        described.collect()
    }
}

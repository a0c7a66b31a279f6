//! A table's indexes, constraints and options.

use itertools::Itertools;
use spoolcast_algebra::DataType;
use spoolcast_catalog::{Catalog, ForeignKey, Index, Table};

use super::compression::block_compression;
use super::partition;
use crate::ast::{self, Checking, DesignClause, Ident, Level};
use crate::error::Result;

pub(super) fn position(table: &Table, name: &Ident) -> Result<usize> {
    let names = table.columns.iter().map(|column| column.name.as_str());
    table
        .position(name.text)
        .ok_or_else(|| name.span.unknown(&format!("column of `{}` called", table.name), name.text, names))
}

pub(super) fn positions(table: &Table, names: &[Ident]) -> Result<Vec<usize>> {
    let positions: Vec<usize> = names.iter().map(|name| position(table, name)).try_collect()?;
    match names.iter().zip(&positions).duplicates_by(|&(_, position)| position).next() {
        Some((name, _)) => Err(name.span.name(format!("`{}` is listed twice", name.text))),
        None => Ok(positions),
    }
}

pub(super) fn index(table: &Table, index: &ast::Index) -> Result<Index> {
    Ok(Index {
        name: index.name.map(|name| name.name()),
        columns: positions(table, index.columns)?,
        unique: index.unique,
        ordered_by: index.ordered_by.map(|name| position(table, &name)).transpose()?,
        hidden: false,
    })
}

/// Whether two lists have the same columns, in any order.
pub fn same_columns(a: &[usize], b: &[usize]) -> bool {
    a.iter().sorted().eq(b.iter().sorted())
}

/// A key becomes a unique secondary index, unless the primary index can serve for it.
pub(super) fn apply_design(table: &mut Table, design: &[DesignClause], catalog: &Catalog) -> Result<()> {
    for element in design {
        match *element {
            DesignClause::Fallback(fallback) => table.fallback = fallback,
            DesignClause::Map(name, colocation) => {
                table.map = Some(name.name());
                table.colocation = colocation.map(|name| name.name());
            }
            DesignClause::Option(text) => {
                table.block_compression = block_compression(text).unwrap_or(table.block_compression);
                if !table.options.iter().any(|option| option == text) {
                    table.options.push(text.into());
                }
            }
            DesignClause::Check(text) => table.constraints.push(text.into()),
            DesignClause::PreserveRows => table.preserve_rows = true,
            DesignClause::PrimaryIndex(ref primary) => table.primary_index = Some(index(table, primary)?),
            DesignClause::NoPrimaryIndex => table.primary_index = None,
            DesignClause::Index(ref secondary)
            | DesignClause::PrimaryKey(ref secondary)
            | DesignClause::Unique(ref secondary) => {
                let new = index(table, secondary)?;
                let is_same =
                    |old: &Index| same_columns(&old.columns, &new.columns) && old.ordered_by == new.ordered_by;
                match table.secondary_indexes.iter_mut().find(|old| is_same(old)) {
                    Some(old) => old.unique |= new.unique,
                    None => table.secondary_indexes.push(new),
                }
            }
            DesignClause::ForeignKey { columns, parent, keys, checking } => {
                if !keys.is_empty() && keys.len() != columns.len() {
                    return Err(parent.span().mismatch("a foreign key has as many columns as it refers to"));
                }
                let columns = positions(table, columns)?;
                let parent_columns = keys.iter().map(Ident::name).collect();
                let parent = catalog.qualified(parent.owned());
                let soft = checking == Checking::Soft;
                let batch = checking == Checking::Batch;
                table.foreign_keys.push(ForeignKey { columns, parent, parent_columns, soft, batch });
            }
            DesignClause::Partitioning(levels, text) => {
                table.column_partitioned = levels.iter().any(|level| matches!(level, Level::Column));
                table.partitioning = partition::bind(catalog, table, levels, text)?;
            }
        }
    }
    merge_key(table);
    Ok(())
}

/// A key on the columns of the primary index makes that unique, and needs no index of its own.
fn merge_key(table: &mut Table) {
    let partitioned_on = table.partitioning.iter().flat_map(|partitioning| partitioning.columns()).collect_vec();
    // A primary index can be unique only if it has all the partitioning columns.
    if let Some(primary) = &mut table.primary_index
        && partitioned_on.iter().all(|column| primary.columns.contains(column))
    {
        let is_key = |index: &mut Index| index.unique && same_columns(&index.columns, &primary.columns);
        let keys = table.secondary_indexes.extract_if(.., is_key).count();
        primary.unique |= keys > 0;
    }
}

/// Without a primary index of its own, a table gets its primary key, else its first UNIQUE, else its first column.
pub(super) fn default_primary_index(table: &mut Table, design: &[DesignClause]) -> Result<()> {
    let primary_key = design.iter().find_map(|clause| match clause {
        DesignClause::PrimaryKey(key) => Some(key),
        _ => None,
    });
    let first_unique = design.iter().find_map(|clause| match clause {
        DesignClause::Unique(key) => Some(key),
        _ => None,
    });
    table.primary_index = match primary_key.or(first_unique) {
        Some(key) => Some(Index { unique: false, ..index(table, key)? }),
        None => {
            let is_eligible = |ty| !matches!(ty, DataType::Large(_) | DataType::Period(_));
            let first = table.columns.iter().position(|column| is_eligible(column.ty));
            first.map(|first| Index { columns: vec![first], ..Index::default() })
        }
    };
    merge_key(table);
    Ok(())
}

//! One operator for several leaves that have the same rows, for each kind of leaf.

use std::sync::Arc;

use itertools::Itertools;
use recursive::recursive;
use spoolcast_algebra::{
    Binding, Column, ColumnId, ColumnSet, Id, JoinKind, Origin, Reader, Rel, ScalarId, SortKey, Source, Union, Window,
};

use crate::context::Context;
use crate::fusion::common::Counterparts;

impl Counterparts {
    /// One operator for leaves of one [`Identity`](crate::fusion::reading::Identity), with the columns of all.
    #[recursive]
    pub(super) fn merged_leaf(&mut self, cx: &mut Context, leaves: &[Id]) -> Option<Id> {
        let rels = leaves.iter().map(|&leaf| cx[leaf].clone()).collect_vec();
        match rels[0] {
            Rel::Unit => return Some(cx.add(Rel::Unit)),
            Rel::Scan(_) => return self.merged_scan(cx, &rels),
            Rel::Shared(_) => return Some(self.merged_reader(cx, &rels)),
            Rel::View { .. } => return self.merged_view(cx, &rels, leaves),
            _ => {}
        }
        // Such a filter or projection could not be taken apart.
        if matches!(rels[0], Rel::Filter { .. } | Rel::Project { .. } | Rel::Join { kind: JoinKind::Inner, .. })
            || !rels.iter().map(|rel| rel.inputs().len()).all_equal()
        {
            return None;
        }
        let mut inputs = Vec::new();
        for position in 0..rels[0].inputs().len() {
            inputs.push(self.merged(cx, &rels.iter().map(|rel| rel.inputs()[position]).collect_vec())?);
        }
        match rels[0] {
            Rel::Join { kind, .. } => self.merged_join(cx, &rels, kind, [inputs[0], inputs[1]], leaves),
            Rel::Aggregate { .. } => self.merged_grouping(cx, &rels, inputs[0]),
            Rel::Window { .. } => self.merged_window(cx, &rels, inputs[0]),
            Rel::UnionAll { .. } => Some(self.merged_union(cx, &rels, inputs)),
            _ => None,
        }
    }

    fn merged_scan(&mut self, cx: &mut Context, scans: &[Rel]) -> Option<Id> {
        let sources = scans.iter().filter_map(|scan| if let &Rel::Scan(source) = scan { Some(source) } else { None });
        let sources = sources.map(|source| cx.symbols[source].clone()).collect_vec();
        // One of them must not be read under another's looser lock.
        let view_lock = sources.iter().map(|source| source.view_lock.clone()).all_equal_value().ok().flatten();
        let source = cx.symbols.add_source(Source { columns: ColumnSet::new(), view_lock, ..sources[0].clone() });
        for old in sources.iter().flat_map(|source| source.columns.iter()) {
            let (position, nullable) = match cx.symbols[old].origin {
                Origin::Table { position, nullable, .. } => (position, nullable),
                // A copy of the table that DML changes has a ROWID too, which nothing reads.
                Origin::RowId(of) if cx.symbols[of].is_copy => continue,
                _ => return None,
            };
            let new = cx.symbols.table_column(source, position).unwrap_or_else(|| {
                let origin = Origin::Table { source, position, nullable };
                cx.symbols.add_column(Column { origin, ..cx.symbols[old].clone() })
            });
            self.insert(old, cx.symbols.read(new));
        }
        Some(cx.add(Rel::Scan(source)))
    }

    fn merged_reader(&mut self, cx: &mut Context, readers: &[Rel]) -> Id {
        let readers = readers.iter().filter_map(|rel| if let Rel::Shared(reader) = rel { Some(reader) } else { None });
        let readers = readers.collect_vec();
        let mut columns: Vec<(ColumnId, ColumnId)> = Vec::new();
        for &(old, read) in readers.iter().flat_map(|reader| &reader.columns) {
            let new = match columns.iter().find(|&&(_, other)| other == read) {
                Some(&(new, _)) => new,
                None => columns.push_mut((cx.twin(old), read)).0,
            };
            self.insert(old, cx.symbols.read(new));
        }
        cx.add(Rel::Shared(Arc::new(Reader { columns, ..Reader::clone(readers[0]) })))
    }

    /// Conditions have been pushed into the body of each, so this starts again from one as it was bound.
    fn merged_view(&mut self, cx: &mut Context, views: &[Rel], leaves: &[Id]) -> Option<Id> {
        let views = views.iter().filter_map(|rel| if let Rel::View { view, .. } = rel { Some(view) } else { None });
        let views = views.collect_vec();
        let is_unfiltered = |rel: &Rel| matches!(rel, Rel::View { view, .. } if view.name == views[0].name && view.pushed == ScalarId::TRUE);
        let as_bound = cx.tree.0.iter().position(is_unfiltered)?;
        let (copy, _) = cx.moved(as_bound.into());
        let Rel::View { mut view, input } = cx[copy].clone() else { return None };
        Arc::make_mut(&mut view).alias.clone_from(&views[0].alias);
        // The body also has the columns of its table that the view does not show.
        let stored = |column| cx.symbols.position(column).map(|(source, at)| (cx.symbols[source].table, at));
        for old in leaves.iter().flat_map(|&leaf| cx.columns(leaf).iter()).filter(|&old| stored(old).is_some()) {
            if let Ok(new) = cx.columns(input).iter().filter(|&new| stored(new) == stored(old)).exactly_one() {
                self.insert(old, cx.symbols.read(new));
            }
        }
        for old in &views {
            for (&(_, old), &(_, new)) in old.columns.iter().zip(&view.columns) {
                self.insert(old, cx.symbols.read(new));
            }
        }
        let has_all_columns = view.columns.iter().all(|&(_, column)| cx.columns(input).contains(column));
        // What the body computes and the view does not show has no counterpart.
        let has_counterparts = leaves.iter().all(|&leaf| self.bindings(cx.columns(leaf)).is_some());
        (has_all_columns && has_counterparts).then(|| cx.add(Rel::View { view, input }))
    }

    fn merged_join(
        &mut self,
        cx: &mut Context,
        joins: &[Rel],
        kind: JoinKind,
        mut inputs: [Id; 2],
        old: &[Id],
    ) -> Option<Id> {
        let conditions = joins.iter().flat_map(Rel::condition).map(|on| self.scalar(cx, on));
        let on = conditions.collect_vec().into_iter().all_equal_value().ok()?;
        // What a padded input computes is NULL where it has no row, and so cannot be computed later.
        for (position, input) in inputs.iter_mut().enumerate() {
            let is_padded = |&join: &Id| cx[join].padded_inputs().contains(&cx[join].inputs()[position]);
            if old.iter().all(is_padded) {
                let columns = joins.iter().flat_map(|join| cx.columns(join.inputs()[position]).iter()).collect_vec();
                let mut computed = Vec::new();
                self.columns_for(cx, columns, &mut computed);
                *input = cx.project(*input, computed);
            }
        }
        Some(cx.add(Rel::Join { kind, on, inputs }))
    }

    fn merged_grouping(&mut self, cx: &mut Context, rels: &[Rel], input: Id) -> Option<Id> {
        let mut computed = Vec::new();
        let mut keys = Vec::new();
        for rel in rels {
            let Rel::Aggregate { grouping, .. } = rel else { return None };
            keys.push(self.columns_for(cx, grouping.keys.iter(), &mut computed).into_iter().collect::<ColumnSet>());
        }
        let keys = keys.into_iter().all_equal_value().ok()?;
        let calls = self.merged_calls(cx, rels);
        let input = cx.project(input, computed);
        Some(cx.aggregate(input, keys, calls))
    }

    fn merged_window(&mut self, cx: &mut Context, rels: &[Rel], input: Id) -> Option<Id> {
        let mut computed = Vec::new();
        let mut windows = Vec::new();
        for rel in rels {
            let Rel::Window { window, .. } = rel else { return None };
            let partition = self.columns_for(cx, window.partition.iter(), &mut computed).into_iter().collect();
            let sorted = self.columns_for(cx, window.order.iter().map(|key| key.column), &mut computed);
            let order = window.order.iter().zip(sorted).map(|(key, column)| SortKey { column, ..*key }).collect();
            windows.push(Window { partition, order, calls: Vec::new() });
        }
        let window = Window { calls: self.merged_calls(cx, rels), ..windows.into_iter().all_equal_value().ok()? };
        let input = cx.project(input, computed);
        Some(cx.add(Rel::Window { window: Arc::new(window), input }))
    }

    fn merged_union(&mut self, cx: &mut Context, rels: &[Rel], inputs: Vec<Id>) -> Id {
        let mut computed = vec![Vec::new(); inputs.len()];
        // Each output, with its column in each branch.
        let mut outputs: Vec<(ColumnId, Vec<ColumnId>)> = Vec::new();
        for rel in rels {
            let Rel::UnionAll { union, .. } = rel else { continue };
            for (position, &old) in union.outputs.iter().enumerate() {
                let in_branches = union.branches.iter().zip(&mut computed);
                let columns =
                    in_branches.flat_map(|(branch, computed)| self.columns_for(cx, [branch[position]], computed));
                let columns = columns.collect_vec();
                let new = match outputs.iter().find(|(_, other)| *other == columns) {
                    Some(&(new, _)) => new,
                    None => outputs.push_mut((cx.twin(old), columns)).0,
                };
                self.insert(old, cx.symbols.read(new));
            }
        }
        let union = Union {
            outputs: outputs.iter().map(|&(output, _)| output).collect(),
            branches: (0..inputs.len()).map(|at| outputs.iter().map(|(_, columns)| columns[at]).collect()).collect(),
        };
        let inputs = inputs.into_iter().zip(computed).map(|(input, computed)| cx.project(input, computed)).collect();
        cx.add(Rel::UnionAll { union: Arc::new(union), inputs })
    }

    /// The calls of all the operators, each that they have in common once.
    fn merged_calls(&mut self, cx: &mut Context, rels: &[Rel]) -> Vec<Binding> {
        let mut calls = Vec::new();
        for old in rels.iter().flat_map(Rel::bindings) {
            let scalar = self.scalar(cx, old.scalar);
            let new = cx.bind_among(&mut calls, &cx.symbols[old.column].name.clone(), scalar);
            self.insert(old.column, new);
        }
        calls
    }
}

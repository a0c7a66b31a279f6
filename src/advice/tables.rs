//! Tables that should not be in the query.

use itertools::Itertools;
use spoolcast_algebra::{Aggregate, ColumnSet, Id, JoinKind, Op, Purity, Rel, ScalarId, Source, SourceId};
use spoolcast_sql as sql;

use super::case::Case;
use super::edit;
use super::finding::{Code, Fault};

/// A table that has an alias and is also named without it, which Teradata takes for a second copy.
pub(super) fn forgotten_aliases(case: &Case) -> Vec<Fault> {
    let sources = case.symbols().sources();
    let fault = |copy: &Source| {
        let others = sources.iter().filter(|other| other.table == copy.table && !other.implicit).collect_vec();
        let aliases = others.iter().filter_map(|other| other.alias.as_ref()).collect_vec();
        let alias = *aliases.first()?;
        let message = format!(
            "{} has the alias {}, but is also named without it. Teradata takes that for a second copy of the table \
             and joins it to the first, so the result is probably wrong.",
            copy.name,
            aliases.iter().join(" and ")
        );
        // An inner block that has the same alias would capture the names that are given it.
        let tables = sources.iter().map(Source::label);
        let is_shared =
            tables.chain(case.symbols().blocks.iter().map(|block| &block.name)).filter(|it| *it == alias).count() > 1;
        let fix = (others.len() == 1 && !is_shared).then(|| {
            let text = sql::requalify(case.text(), &copy.name.name, alias);
            let fix =
                case.offer(format!("use the alias {alias} throughout"), format!("{};", text.trim_end_matches(';')))?;
            case.changing_results(fix, "The result changes, to what was probably meant.")
        });
        Some(Fault::new(Code::AliasMisuse, &copy.name, message).cure(fix.flatten()))
    };
    sources.iter().filter(|source| source.implicit).filter_map(fault).collect()
}

/// Tables in the statement's own text that cannot affect its result.
pub(super) fn redundant(case: &Case) -> Vec<Fault> {
    let own = case.shape.tables().filter(|&(item, _)| !case.shape.items[item].scope.in_view);
    let any_read = case.shape.tables().any(|(_, source)| case.read_of(source).is_some());
    let fault = |(item, source): (usize, SourceId)| {
        let query = &case.shape.query;
        let scan = case.shape.items[item].node;
        let (at, join) =
            query.rels.0.iter().find_position(|rel| matches!(rel, Rel::Join { .. }) && rel.inputs().contains(&scan))?;
        let Rel::Join { kind, inputs: [left, right], .. } = *join else { return None };
        let read_elsewhere = query
            .rels
            .0
            .iter()
            .enumerate()
            .filter(|&(other, rel)| other != at && (kind == JoinKind::Left || rel.condition().is_none()));
        let used = read_elsewhere.fold(query.action.reads(), |used, (_, rel)| &used | &rel.reads(&query.symbols, None));
        let exported: ColumnSet =
            query.definitions.iter().flat_map(|definition| &definition.columns).map(|column| column.1).collect();
        (!(&used | &exported).intersects(&query.symbols[source].columns)).then_some(())?;

        let eliminated = any_read && case.read_of(source).is_none() && !is_read_as_a_copy(case, source);
        let padded = kind == JoinKind::Left && right == scan;
        (eliminated || padded && ignores_duplicates(case, Id::from(at))).then_some(())?;
        let message = format!(
            "No column of {} is used, and joining it neither adds nor drops a row of the result.",
            case.table(source).name
        );
        let evidence = eliminated.then(|| {
            "The predicted plan already leaves it out, so removing it saves nothing as \
            long as Teradata sees that too."
                .to_owned()
        });
        let without = padded.then(|| edit::replace(query, Id::from(at), |_, places, _, _| places[usize::from(left)]));
        let fix = without.and_then(|without| case.rewrite("leave the table out", &without));
        Some(Fault::new(Code::RedundantTable, &case.table(source).name, message).evidence(evidence).cure(fix))
    };
    own.filter_map(fault).collect()
}

/// Rules that split a query give its tables new sources.
fn is_read_as_a_copy(case: &Case, source: SourceId) -> bool {
    let all = case.planned.space.symbols.sources();
    (case.symbols().sources().len()..all.len()).any(|copy| all[copy].table == all[source.0 as usize].table)
}

/// Whether all rows of an operator end in DISTINCT, MIN or MAX before anything counts them.
fn ignores_duplicates(case: &Case, mut node: Id) -> bool {
    let symbols = case.symbols();
    for (at, rel) in case.shape.query.rels.0.iter().enumerate() {
        let is_pure = |scalar: ScalarId| symbols[scalar].purity == Purity::Pure;
        match rel {
            _ if !rel.inputs().contains(&node) => {}
            Rel::Aggregate { grouping, .. } => {
                let ignores = |op: &Op| {
                    matches!(
                        op,
                        Op::Aggregate { distinct: true, .. }
                            | Op::Aggregate { function: Aggregate::Min | Aggregate::Max, .. }
                    )
                };
                return grouping.calls.iter().all(|call| ignores(&symbols[call.scalar].op));
            }
            Rel::Filter { .. } | Rel::Project { .. } | Rel::Join { kind: JoinKind::Inner | JoinKind::Left, .. }
                if rel
                    .condition()
                    .into_iter()
                    .chain(rel.bindings().iter().map(|binding| binding.scalar))
                    .all(is_pure) =>
            {
                node = Id::from(at);
            }
            _ => return false,
        }
    }
    false
}

//! Which columns and literals of a statement are values of one kind. It goes by names, so it needs no catalog and
//! serves for statements that do not bind.

use bumpalo::Bump;
use itertools::Itertools;
use rustc_hash::FxHashMap;
use spoolcast_algebra::{Arithmetic, Comparison, DataType, Name};
use spoolcast_catalog::System;

use super::numbers::{DomainKey, LiteralRole};
use crate::ast::{
    Alteration, Assignment, BinaryOperator, Call, Candidates, Case, ColumnDefinition, CreateView, DesignClause, Expr,
    ExprKind, Ident, Insert, Level, Merge, ObjectName, PartitionRange, Quantified, Query, QueryBody, RangeChange,
    Request, SelectItem, Source, Statement, TableCopy, TestOperator, Update,
};
use crate::error::Span;
use crate::language::types::column_type;
use crate::parse::{self, Survey};

/// The columns of each table and view, and the parameters of each macro, in order.
pub(super) type Layouts = FxHashMap<Name, Vec<DomainKey>>;

/// A literal, or a list of them.
#[derive(Clone, Copy)]
pub(super) struct Literal {
    pub span: Span,
    pub role: LiteralRole,
}

/// Keys whose values are compared with or assigned to each other, and the literals among those values.
pub(super) struct Meeting {
    /// At least one.
    pub keys: Vec<DomainKey>,
    pub literals: Vec<Literal>,
}

#[derive(Default)]
pub(super) struct Links {
    pub meetings: Vec<Meeting>,
    pub types: Vec<(DomainKey, DataType)>,
    pub layouts: Vec<(Name, Vec<DomainKey>)>,
    /// The steps of ranges.
    pub steps: Vec<Span>,
}

/// The calendar's column of years has to move with the dates.
pub(super) fn key_of(name: &Name) -> DomainKey {
    if name.is("year_of_calendar") { DomainKey::Year } else { DomainKey::Named(name.clone()) }
}

/// The key of an expression that has a statistic. A year moves with the dates, and their other fields stay.
pub(super) fn key_of_expression(sql: &str) -> DomainKey {
    let arena = Bump::new();
    let select = format!("SELECT {sql}");
    let survey = parse::survey(&arena, &select).ok().map(|(_, survey)| survey);
    let value = survey.and_then(|survey| columns(survey.queries.last()?).first()?.first().copied());
    match value.map(|value| value.kind) {
        Some(ExprKind::Extract("YEAR", _)) => DomainKey::Year,
        Some(ExprKind::Extract(..)) => DomainKey::Nothing,
        _ => DomainKey::Expression(sql.to_owned()),
    }
}

fn key(name: &Ident) -> DomainKey {
    key_of(&name.name())
}

/// The select lists of a query: several for a set operation.
#[recursive::recursive]
fn lists<'a>(query: &Query<'a>) -> Vec<&'a [SelectItem<'a>]> {
    match query.body {
        QueryBody::Select(select) => vec![select.items],
        QueryBody::Set { operands, .. } => operands.iter().flat_map(lists).collect(),
        QueryBody::Nested(inner) => lists(inner),
    }
}

/// The values in each column of a query, as far as no `*` hides their places.
fn columns<'a>(query: &Query<'a>) -> Vec<Vec<Expr<'a>>> {
    let mut columns: Vec<Vec<Expr>> = Vec::new();
    for items in lists(query) {
        columns.resize(columns.len().max(items.len()), Vec::new());
        for (column, item) in columns.iter_mut().zip(items) {
            let &SelectItem::Value(value, alias) = item else { break };
            column.push(value);
            column.extend(alias.map(Expr::column));
        }
    }
    columns
}

/// The values at one place of a row, a subquery or a single value.
fn places<'a>(expr: &Expr<'a>) -> Vec<Vec<Expr<'a>>> {
    match expr.kind {
        ExprKind::Row(values) => values.iter().map(|&value| vec![value]).collect(),
        ExprKind::Subquery(query) => columns(query),
        _ => vec![vec![*expr]],
    }
}

impl Links {
    pub fn of(request: &Request, survey: &Survey, layouts: &Layouts) -> Self {
        let mut links = Self::default();
        for expr in &survey.exprs {
            links.predicate(expr);
        }
        for query in &survey.queries {
            for with in query.with {
                links.fill(with.columns.iter().map(key), columns(with.query));
            }
            for values in columns(query) {
                links.meet(None, values, LiteralRole::Point);
            }
        }
        for source in &survey.sources {
            if let Source::Derived { query, columns: names, .. } = source {
                links.fill(names.iter().map(key), columns(query));
            }
        }
        for level in &survey.levels {
            if let Level::Ranges { value, ranges, .. } = level {
                links.ranges(None, Some(*value), ranges);
            }
        }
        for &(column, span) in &survey.compressed {
            links
                .meetings
                .push(Meeting { keys: vec![key(&column)], literals: vec![Literal { span, role: LiteralRole::Point }] });
        }
        links.request(request, layouts);
        links
    }

    /// Follows values down to the columns and literals that they can equal.
    fn meet<'a>(&mut self, own: Option<DomainKey>, values: impl IntoIterator<Item = Expr<'a>>, role: LiteralRole) {
        let mut keys = Vec::from_iter(own);
        let mut literals = Vec::new();
        let mut rest = values.into_iter().map(|value| (value, role)).collect_vec();
        while let Some((expr, role)) = rest.pop() {
            let is_number = |operand: &Expr| matches!(operand.kind, ExprKind::Number(_));
            let inner = match expr.kind {
                ExprKind::Column(_, name) => {
                    keys.push(key(&name));
                    continue;
                }
                ExprKind::Parameter(name) => {
                    keys.extend(name.strip_prefix(':').map(|name| DomainKey::Named(name.into())));
                    continue;
                }
                ExprKind::Extract("YEAR", _) | ExprKind::Call(Call { name: "YEAR", .. }) => {
                    keys.push(DomainKey::Year);
                    continue;
                }
                ExprKind::Number(_) | ExprKind::Text(_) | ExprKind::Negate(Expr { kind: ExprKind::Number(_), .. }) => {
                    literals.push(Literal { span: expr.span, role });
                    continue;
                }
                // A sum moves with one of its operands.
                ExprKind::Binary(
                    BinaryOperator::Arithmetic(operator @ (Arithmetic::Add | Arithmetic::Subtract)),
                    [a, b],
                ) => {
                    if is_number(b) {
                        rest.push((*a, LiteralRole::Bound));
                    } else if is_number(a) && operator == Arithmetic::Add {
                        rest.push((*b, LiteralRole::Bound));
                    }
                    continue;
                }
                ExprKind::Cast(value, _) => vec![*value],
                ExprKind::Case(case) => case.branches.iter().map(|[_, then]| *then).chain(case.otherwise).collect(),
                ExprKind::Subquery(query) => columns(query).into_iter().next().unwrap_or_default(),
                ExprKind::Call(call) => match call.name {
                    "MIN" | "MAX" | "COALESCE" | "NVL" | "NULLIF" | "GREATEST" | "LEAST" => call.arguments.to_vec(),
                    _ => continue,
                },
                _ => continue,
            };
            rest.extend(inner.into_iter().map(|value| (value, role)));
        }
        if !keys.is_empty() {
            self.meetings.push(Meeting { keys, literals });
        }
    }

    /// Each key meets the values of its column.
    fn fill(&mut self, keys: impl IntoIterator<Item = DomainKey>, columns: Vec<Vec<Expr>>) {
        for (key, values) in keys.into_iter().zip(columns) {
            self.meet(Some(key), values, LiteralRole::Point);
        }
    }

    /// Each place of `left` meets that place of all the others.
    fn compare<'a>(
        &mut self,
        left: &Expr<'a>,
        test: TestOperator,
        others: impl IntoIterator<Item = Vec<Vec<Expr<'a>>>>,
    ) {
        let TestOperator::Compare(comparison) = test else { return };
        let mut all = places(left);
        for other in others {
            for (values, more) in all.iter_mut().zip(other) {
                values.extend(more);
            }
        }
        let role = match comparison {
            Comparison::Eq | Comparison::Ne => LiteralRole::Point,
            _ => LiteralRole::Bound,
        };
        for values in all {
            self.meet(None, values, role);
        }
    }

    fn predicate(&mut self, expr: &Expr) {
        match expr.kind {
            ExprKind::Not(inner) => self.predicate(inner),
            ExprKind::Compare(test, [left, right]) => self.compare(left, test, [places(right)]),
            ExprKind::Between(values) => self.meet(None, *values, LiteralRole::Bound),
            ExprKind::Quantified(&Quantified { ref left, test, candidates, .. }) => match candidates {
                Candidates::List(items) => self.compare(left, test, items.iter().map(places)),
                Candidates::Query(query) => self.compare(left, test, [columns(query)]),
            },
            ExprKind::Case(Case { operand: Some(operand), branches, .. }) => {
                self.meet(None, branches.iter().map(|[when, _]| *when).chain([*operand]), LiteralRole::Point);
            }
            _ => {}
        }
    }

    fn ranges<'a>(&mut self, level: Option<DomainKey>, value: Option<Expr<'a>>, ranges: &[PartitionRange<'a>]) {
        self.steps.extend(ranges.iter().filter_map(|range| Some(range.each?.span)));
        self.meet(
            level,
            ranges.iter().flat_map(|range| [range.start, range.end]).flatten().chain(value),
            LiteralRole::Bound,
        );
    }

    fn define(&mut self, columns: &[ColumnDefinition]) {
        for column in columns {
            let ty = column_type(column, &System::default());
            self.types.extend(ty.map(|ty| (key(&column.name), ty)));
            self.meet(Some(key(&column.name)), column.default.map(|(value, _)| *value), LiteralRole::Point);
        }
    }

    fn design(&mut self, table: &ObjectName, element: &DesignClause) {
        let DesignClause::Partitioning(levels, _) = element else { return };
        for (at, level) in levels.iter().enumerate() {
            if let Level::Ranges { value, .. } = level {
                self.meet(Some(DomainKey::Level(table.name.name(), at)), [*value], LiteralRole::Bound);
            }
        }
    }

    /// Records the order of an object's columns, for statements that give values without names.
    fn lay_out<'n>(&mut self, object: &ObjectName, names: impl Iterator<Item = &'n Ident<'n>>) {
        self.layouts.push((object.name.name(), names.map(key).collect()));
    }

    fn assign(&mut self, assignments: &[Assignment]) {
        for (column, value) in assignments {
            self.meet(Some(key(column)), [*value], LiteralRole::Point);
        }
    }

    fn insert(&mut self, insert: &Insert, layouts: &Layouts) {
        let values = match insert.rows {
            Candidates::List(values) => values.iter().map(|&value| vec![value]).collect(),
            Candidates::Query(query) => columns(query),
        };
        match insert.columns {
            [] => self.fill(layouts.get(&insert.table.name.name()).into_iter().flatten().cloned(), values),
            names => self.fill(names.iter().map(key), values),
        }
    }

    #[recursive::recursive]
    fn request(&mut self, request: &Request, layouts: &Layouts) {
        self.define(request.parameters);
        match request.statement {
            Statement::Insert(insert) => self.insert(insert, layouts),
            Statement::Update(&Update { assignments, otherwise: insert, .. })
            | Statement::Merge(&Merge { update: assignments, insert, .. }) => {
                self.assign(assignments);
                if let Some(insert) = insert {
                    self.insert(insert, layouts);
                }
            }
            Statement::CreateTable(table) => {
                self.define(table.columns);
                self.lay_out(&table.name, table.columns.iter().map(|column| &column.name));
                for element in table.design {
                    self.design(&table.name, element);
                }
                if let Some(TableCopy { source: Source::Derived { query, .. }, .. }) = table.copy {
                    self.fill(table.columns.iter().map(|column| key(&column.name)), columns(query));
                }
            }
            Statement::CreateView(CreateView { definition, name, .. }) => {
                self.lay_out(name, definition.columns.iter());
                self.fill(definition.columns.iter().map(key), columns(definition.query));
            }
            Statement::CreateMacro(definition) => {
                self.define(definition.parameters);
                self.lay_out(&definition.name, definition.parameters.iter().map(|parameter| &parameter.name));
                for request in definition.body {
                    self.request(request, layouts);
                }
            }
            Statement::Execute { name, arguments } => {
                for (at, (named, value)) in arguments.iter().enumerate() {
                    let listed = || layouts.get(&name.name.name())?.get(at).cloned();
                    // The macro may use it as a bound.
                    self.meet(named.as_ref().map(key).or_else(listed), [*value], LiteralRole::Bound);
                }
            }
            Statement::Alter { ref table, changes } => {
                for change in changes {
                    self.alteration(table, change);
                }
            }
            _ => {}
        }
    }

    fn alteration(&mut self, table: &ObjectName, change: &Alteration) {
        match *change {
            Alteration::Column(column) => self.define(&[column]),
            Alteration::RenameColumn(from, to) => {
                self.meetings.push(Meeting { keys: vec![key(&from), key(&to)], literals: Vec::new() });
            }
            Alteration::Add(ref clause) => self.design(table, clause),
            Alteration::Ranges(RangeChange { level, ranges, .. }) => {
                self.ranges(Some(DomainKey::Level(table.name.name(), level)), None, ranges);
            }
            _ => {}
        }
    }
}

//! What a query's conditions say of the scalars in a table's definition: those of its partitioning and its constraints.

use itertools::Itertools;
use jiff::SignedDuration;
use spoolcast_algebra::{
    Arithmetic, Cut, DataType, Op, Purity, Ranges, Row, Scalar, ScalarId, SourceId, Span, Symbols, Unit, Value,
};

/// An expression of more nodes is not looked into, which also bounds the depth of the walk.
const LARGEST_EXPRESSION: u32 = 100;

/// The conditions that a query has on one reference to a table.
#[derive(Clone, Copy)]
pub(crate) struct KnownValues<'a> {
    /// Those of the table's definition. Their only source is the table.
    pub own: &'a Symbols,
    pub query: &'a Symbols,
    pub source: SourceId,
    /// All of them hold.
    pub terms: &'a [ScalarId],
}

/// One of `own`'s scalars as a query has it for `source`, if the query has it at all.
pub(crate) fn counterpart(own: &Symbols, scalar: ScalarId, query: &Symbols, source: SourceId) -> Option<ScalarId> {
    query.find(own, scalar, &|column| query.table_column(source, own.position(column)?.1))
}

/// What two supersets of a scalar's values leave together.
pub(crate) fn narrowed(kept: Ranges, next: Ranges) -> Ranges {
    if kept.collation == next.collation { kept.intersection([&next]) } else { kept }
}

impl KnownValues<'_> {
    /// Ranges that hold every value that one of the table's scalars has in the rows that pass.
    pub fn of(self, scalar: ScalarId) -> Option<Ranges> {
        self.tested(scalar).into_iter().chain(self.image(scalar)).reduce(narrowed)
    }

    /// By the terms that test this very scalar.
    fn tested(self, scalar: ScalarId) -> Option<Ranges> {
        let subject = counterpart(self.own, scalar, self.query, self.source)?;
        self.terms.iter().filter_map(|&term| self.query.ranges_of(subject, term)).reduce(narrowed)
    }

    /// By the terms that test an expression's only column: its value for each value named, and if it rises, for the ends
    /// of each range (manual, p. 196).
    fn image(self, scalar: ScalarId) -> Option<Ranges> {
        let Scalar { op, columns, purity, size, ty, .. } = &self.own[scalar];
        if matches!(op, Op::Column(_)) || *purity != Purity::Pure || *size > LARGEST_EXPRESSION {
            return None;
        }
        let column = self.own.read(columns.iter().exactly_one().ok()?);
        let column_type = self.own[column].ty;
        // Texts that are equal can still give different results.
        if !is_ordered_exactly(column_type) || !is_ordered_exactly(*ty) {
            return None;
        }
        let values = self.tested(column)?;
        if values.points().is_none() && !rises(self.own, scalar) {
            return None;
        }

        let result_for = |value: &Value| self.own.eval(scalar, Row { column: &|_| value.clone(), today: None }).ok();
        let end_for = |cut: &Cut| result_for(&held_by(column_type, cut)?).filter(|result| !result.is_null());
        let between = |low, high| Ranges::between(low, high, *ty, ty.collation(*ty));
        let mut parts = Vec::new();
        for Span { low, high } in &values.spans {
            let low = if *low == Cut::Bottom { Cut::Bottom } else { Cut::Below(end_for(low)?) };
            let high = if *high == Cut::Top { Cut::Top } else { Cut::Above(end_for(&last_before(high))?) };
            parts.push(between(low, high));
        }
        let mut image = between(Cut::Top, Cut::Top).union(&parts);
        if values.has_null() {
            image.when_null = Some(true);
            return result_for(&Value::Null)?.is_null().then_some(image);
        }
        Some(image)
    }
}

fn is_ordered_exactly(ty: DataType) -> bool {
    ty.digits().is_some() || is_moment(ty)
}

fn is_moment(ty: DataType) -> bool {
    matches!(ty, DataType::Date | DataType::Timestamp { zoned: false, .. })
}

/// The value beside a cut as a column of this type would hold it, since 5 and 5.0 divide differently.
fn held_by(ty: DataType, cut: &Cut) -> Option<Value> {
    let value = cut.value()?;
    if is_moment(ty) {
        return Some(value.clone());
    }
    value.cast(ty).ok().filter(|held| held.compare(value, ty.collation(ty)).is_eq())
}

/// An upper end that excludes a timestamp as one that includes the last before it, so that midnight ends a day.
fn last_before(high: &Cut) -> Cut {
    match high {
        Cut::Below(Value::Timestamp(moment)) => {
            Cut::Above(Value::Timestamp(moment.saturating_sub(SignedDuration::from_micros(1))))
        }
        _ => high.clone(),
    }
}

/// Whether Teradata knows that an expression never falls as its column rises (manual, p. 196). Of the fields of a date
/// only the year does not.
pub(crate) fn rises(symbols: &Symbols, scalar: ScalarId) -> bool {
    let Scalar { op, args, ty, .. } = &symbols[scalar];
    let is_constant = |arg: ScalarId| symbols[arg].columns.is_empty();
    let is_column = |arg: ScalarId| symbols.column(arg).is_some();
    let is_positive = |arg| symbols.value(arg).and_then(Value::position).is_some_and(|number| number > 0.0);
    if !is_ordered_exactly(*ty) {
        return false;
    }
    match (op, &args[..]) {
        (Op::Column(_), _) => true,
        (Op::Cast { .. }, &[arg]) => is_moment(*ty) == is_moment(symbols[arg].ty) && rises(symbols, arg),
        (Op::Extract(Unit::Year), &[arg]) => is_moment(symbols[arg].ty) && rises(symbols, arg),
        (Op::Arithmetic(Arithmetic::Add), _) => args.iter().all(|&arg| is_constant(arg) || rises(symbols, arg)),
        (Op::Arithmetic(Arithmetic::Subtract), &[left, right]) => rises(symbols, left) && is_constant(right),
        (Op::Arithmetic(Arithmetic::Multiply), &[left, right]) => {
            (is_column(left) && is_positive(right)) || (is_positive(left) && is_column(right))
        }
        (Op::Arithmetic(Arithmetic::Divide), &[left, right]) => is_column(left) && is_positive(right),
        _ => false,
    }
}

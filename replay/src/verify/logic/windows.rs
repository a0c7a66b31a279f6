//! Window functions and TOP, as subqueries over a row's partition.

use itertools::Itertools;
use spoolcast_algebra::{ColumnSet, Frame, Id, Op, ScalarId, Size, SortKey, Top, Value, Window, WindowFunction};

use crate::verify::laws::Law;
use crate::verify::logic::block::Block;
use crate::verify::logic::scalars::is_whole;
use crate::verify::logic::term::{Head, Reducer, Term};
use crate::verify::logic::{Branch, Columns, Translator};

/// One row and all those of its partition, each with the number of its branch.
struct Partition<'p> {
    row: (usize, &'p Branch),
    members: Vec<Branch>,
    order: &'p [SortKey],
}

impl Translator<'_> {
    pub(super) fn window(&mut self, window: &Window, input: Id, outer: &Columns) -> Vec<Branch> {
        let mut rows = self.rows(input, outer);
        for (number, row) in rows.iter_mut().enumerate() {
            let partition = self.partition((number, row), input, &window.partition, &window.order, outer);
            let values = window.calls.iter().map(|call| (call.column, self.window_call(call.scalar, &partition)));
            let values = values.collect_vec();
            row.columns.extend(values);
        }
        rows
    }

    /// TOP keeps the rows whose number or, WITH TIES, whose rank is small enough.
    pub(super) fn top(&mut self, top: &Top, input: Id, outer: &Columns) -> Vec<Branch> {
        let mut rows = self.rows(input, outer);
        let Size::Rows(size) = top.size else {
            self.inexact = Some("TOP PERCENT in a subquery");
            return rows;
        };
        let size = self.terms.number(size as usize);
        for (number, row) in rows.iter_mut().enumerate() {
            let partition = self.partition((number, row), input, &ColumnSet::new(), &top.order, outer);
            let place = if top.with_ties { self.rank(&partition) } else { self.row_number(&partition) };
            let is_past = self.terms.less(size, place, true);
            let is_kept = self.terms.not(is_past);
            row.block = row.block.filtered(self.terms, is_kept);
        }
        rows
    }

    fn partition<'p>(
        &mut self,
        row: (usize, &'p Branch),
        input: Id,
        keys: &ColumnSet,
        order: &'p [SortKey],
        outer: &Columns,
    ) -> Partition<'p> {
        self.laws.insert(Law::Window);
        let values = self.keys(keys, &row.1.columns);
        Partition { row, members: self.rows_with_keys(input, keys, &values, outer), order }
    }

    fn window_call(&mut self, call: ScalarId, partition: &Partition) -> Term {
        let scalar = &self.query.symbols[call];
        let Op::Window { function, frame } = scalar.op else { unreachable!("a window calls only window functions") };
        match (function, frame) {
            (WindowFunction::Aggregate(function), None | Some(Frame { start: None, end: None })) => {
                self.aggregate(function, false, call, &partition.members, true)
            }
            (WindowFunction::Rank, _) => self.rank(partition),
            (WindowFunction::RowNumber, _) => self.row_number(partition),
            (WindowFunction::DenseRank, _) => {
                let earlier = self.earlier(partition);
                let keys = self.terms.merged(&earlier);
                self.place_after(&[Block { counted: keys.outputs.clone(), ..keys }])
            }
            _ => {
                let types = scalar.args.iter().map(|&argument| self.query.symbols[argument].ty);
                let template = self.terms.template(scalar.op.clone(), types, scalar.ty);
                self.by_position(Reducer::Other(template), &scalar.args, partition)
            }
        }
    }

    fn rank(&mut self, partition: &Partition) -> Term {
        let earlier = self.earlier(partition);
        self.place_after(&earlier)
    }

    /// Its rank, and its place among the rows that tie with it.
    fn row_number(&mut self, partition: &Partition) -> Term {
        let parts = [self.rank(partition), self.by_position(Reducer::PlaceAmongTies, &[], partition)];
        self.terms.apply(Head::Add, &parts)
    }

    fn place_after(&mut self, earlier: &[Block]) -> Term {
        let count = self.terms.count(earlier);
        self.terms.apply(Head::Add, &[count, Term::ONE])
    }

    /// The members that sort before the row, with their sort keys as outputs.
    fn earlier(&mut self, Partition { row, members, order }: &Partition) -> Vec<Block> {
        let own = self.sort_keys(order, &row.1.columns);
        let earlier = members.iter().map(|member| {
            let theirs = self.sort_keys(order, &member.columns);
            let mut is_before = Term::FALSE;
            for (key, (&a, &b)) in order.iter().zip(theirs.iter().zip(&own)).rev() {
                let whole = is_whole(self.query.symbols[key.column].ty);
                let by_value = if key.descending { self.terms.less(b, a, whole) } else { self.terms.less(a, b, whole) };
                let (null, other) = if key.nulls_first { (a, b) } else { (b, a) };
                let by_null = [self.terms.same(null, Term::NULL), self.terms.known(&[other])];
                let by_later_keys = [self.terms.same(a, b), is_before];
                let ways = [by_value, self.terms.and(by_null), self.terms.and(by_later_keys)];
                is_before = self.terms.or(ways);
            }
            member.block.filtered(self.terms, is_before).with_outputs(theirs)
        });
        earlier.collect()
    }

    fn sort_keys(&mut self, order: &[SortKey], columns: &Columns) -> Vec<Term> {
        order.iter().map(|key| self.key(key.column, columns)).collect()
    }

    /// A function of the rows' order, ties included. It is known only to depend on the partition, on how that is
    /// sorted, and on which row asks.
    fn by_position(&mut self, reducer: Reducer, arguments: &[ScalarId], partition: &Partition) -> Term {
        self.laws.insert(Law::Ties);
        let Partition { row, members, order } = partition;
        let directions = order.iter().flat_map(|key| [key.descending, key.nulls_first]);
        let directions = directions.map(|flag| self.terms.literal(Value::Boolean(flag))).collect_vec();
        let mut describe = |(number, Branch { block, columns }): (usize, &Branch)| {
            let mut description = arguments.iter().map(|&argument| self.value(argument, columns)).collect_vec();
            description.extend(self.sort_keys(order, columns));
            description.push(self.terms.number(number));
            description.extend(block.counted.iter().sorted_by_key(|&&counted| self.terms.kind(counted)));
            description
        };
        let own = describe(*row);
        let described = members
            .iter()
            .enumerate()
            .map(|member| member.1.block.with_outputs([describe(member), own.clone(), directions.clone()].concat()));
        let described = described.collect_vec();
        self.terms.aggregate(reducer, &described)
    }
}

//! The system-derived columns PARTITION and PARTITION#Ln.

use spoolcast_algebra::{Arithmetic, Comparison, DataType, Op, Purity, ScalarId, Value};
use spoolcast_catalog::{Level, RangeSpec, Rest, Table};

use super::Binder;
use crate::language::functions::call_template;

/// One level of a PARTITION column, which counts the equal steps of one range of one column.
#[derive(Clone, Copy)]
pub(super) struct Numbering<'left> {
    partition: ScalarId,
    column: ScalarId,
    range: &'left RangeSpec,
    /// How many partitions the level has.
    count: i64,
}

impl<'left> Binder<'left> {
    /// PARTITION, or with a level from 1, PARTITION#Ln. A table without that level has 0 in every row.
    pub(super) fn partition(&mut self, range: usize, table: &'left Table, level: usize) -> ScalarId {
        let levels = table.partitioning.as_ref().and_then(|partitioning| match level {
            0 => Some(&partitioning.levels[..]),
            _ => partitioning.levels.get(level - 1..level),
        });
        let Some((partitioning, levels)) = table.partitioning.as_ref().zip(levels) else {
            return self.symbols.literal(Value::Integer(0), DataType::Integer);
        };
        self.approximate("the PARTITION column", "as a function of the partitioning columns");
        let positions: Vec<usize> = levels.iter().flat_map(|level| partitioning.level_columns(level)).collect();
        let args = self.read_at(range, &positions);
        let name = if level == 0 { "PARTITION".to_owned() } else { format!("PARTITION#L{level}") };
        let template = call_template(&name, args.len());
        let partition = self.opaque(&template, &args, DataType::Integer, Purity::Pure);
        let numbering = |(level, &column): (&'left Level, &ScalarId)| {
            let Level::Range { subject, ranges, rest } = level else { return None };
            let [range] = &ranges[..] else { return None };
            let count = partitioning.surviving(level, &|_| None).count().try_into().ok()?;
            // Among several levels, the partitions of the rest would be taken for further steps.
            let is_regular = levels.len() == 1 || *rest == Rest::default();
            (is_regular && partitioning.symbols.column(*subject).is_some()).then_some(Numbering {
                partition,
                column,
                range,
                count,
            })
        };
        let numberings: Option<Vec<Numbering>> = levels.iter().zip(&args).map(numbering).collect();
        if !self.numberings.iter().any(|known| known.partition == partition) {
            self.numberings.extend(numberings.into_iter().flatten());
        }
        partition
    }

    /// A comparison of PARTITION with a number as one of the partitioning column, which eliminates partitions.
    pub(super) fn partition_test(
        &mut self,
        left: ScalarId,
        comparison: Comparison,
        right: ScalarId,
    ) -> Option<ScalarId> {
        let levels: Vec<Numbering> = self.numberings.iter().copied().filter(|level| level.partition == left).collect();
        let &Value::Integer(number) = self.symbols.value(right)? else { return None };
        match levels[..] {
            [only] => self.level_test(only, comparison, number),
            [_, _, ..] if comparison == Comparison::Eq => self.combined_partition_test(&levels, number),
            _ => None,
        }
    }

    /// A combined number has a digit for each level, the last level's being the lowest (manual, p. 207).
    fn combined_partition_test(&mut self, levels: &[Numbering], number: i64) -> Option<ScalarId> {
        let mut higher_digits = number.checked_sub(1).filter(|&from_zero| from_zero >= 0)?;
        let mut tests = Vec::new();
        for &level in levels.iter().rev() {
            tests.push(self.level_test(level, Comparison::Eq, higher_digits.checked_rem(level.count)? + 1)?);
            higher_digits /= level.count;
        }
        Some(if higher_digits == 0 { self.symbols.and(tests) } else { ScalarId::FALSE })
    }

    fn level_test(&mut self, numbering: Numbering, comparison: Comparison, number: i64) -> Option<ScalarId> {
        let start = self.start_of(numbering, number)?;
        let next = self.start_of(numbering, number.checked_add(1)?)?;
        let mut test = |comparison, bound| self.symbols.compare(numbering.column, comparison, bound);
        Some(match comparison {
            Comparison::Lt | Comparison::Ge => test(comparison, start),
            Comparison::Le => test(Comparison::Lt, next),
            Comparison::Gt => test(Comparison::Ge, next),
            Comparison::Eq => {
                let ends = [test(Comparison::Ge, start), test(Comparison::Lt, next)];
                self.symbols.and(ends)
            }
            Comparison::Ne => return None,
        })
    }

    /// The least value of a partition, counted from 1.
    fn start_of(&mut self, Numbering { column, range, .. }: Numbering, number: i64) -> Option<ScalarId> {
        let steps = |each: i64| each.checked_mul(number.checked_sub(1)?);
        let distance = match *range.each.as_ref()? {
            Value::Integer(each) => Value::Integer(steps(each)?),
            Value::Months(each) => Value::Months(steps(each)?),
            Value::Microseconds(each) => Value::Microseconds(steps(each)?),
            _ => return None,
        };
        let ty = self.ty(column);
        let operands = [range.start.clone()?, distance].map(|value| self.literal(value));
        let sum = self.symbols.add(Op::Arithmetic(Arithmetic::Add), &operands, ty);
        Some(self.symbols.literal(self.symbols.eval_constant(sum, None).ok()?, ty))
    }
}

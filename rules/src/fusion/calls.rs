//! The aggregates of a fused summary, each of only the rows that were its own.

use spoolcast_algebra::{Aggregate, Binding, Name, Op, ScalarId, Scalars, WindowFunction};

use crate::context::Context;

/// Where they are computed, with the calls that are there so far.
pub enum Calls<'a> {
    Grouping(&'a mut Vec<Binding>),
    /// Over the whole partition.
    Window(&'a mut Vec<Binding>),
    /// In parts by a finer grouping, which a window over its groups then combines.
    WindowOverGroups {
        parts: &'a mut Vec<Binding>,
        window: &'a mut Vec<Binding>,
    },
}

impl Calls<'_> {
    /// The value of an aggregate of only the rows that pass `condition`. `None` if it cannot be computed there.
    pub fn add(&mut self, cx: &mut Context, name: &Name, call: ScalarId, condition: ScalarId) -> Option<ScalarId> {
        let Op::Aggregate { function, distinct } = cx.symbols[call].op else { return None };
        let mut args = masked_arguments(cx, call, condition);
        let ty = cx.symbols[call].ty;
        let over_window = |function| Op::Window { function: WindowFunction::Aggregate(function), frame: None };
        let (calls, op) = match self {
            Self::Grouping(calls) => (calls, Op::Aggregate { function, distinct }),
            _ if distinct => return None,
            Self::Window(calls) => (calls, over_window(function)),
            Self::WindowOverGroups { parts, window } => {
                if function == Aggregate::Avg {
                    let masked = cx.call(function, &args, ty);
                    let [sum, count] =
                        cx.parts_of_average(masked)?.map(|part| self.add(cx, name, part, ScalarId::TRUE));
                    return Some(cx.average([sum?, count?]));
                }
                let part = cx.call(function, &args, ty);
                args = [cx.bind_among(parts, name, part)][..].into();
                match function {
                    Aggregate::Count | Aggregate::Sum => (window, over_window(Aggregate::Sum)),
                    Aggregate::Min | Aggregate::Max => (window, over_window(function)),
                    _ => return None,
                }
            }
        };
        let scalar = cx.symbols.add(op, &args, ty);
        Some(cx.bind_among(calls, name, scalar))
    }
}

/// The arguments with which a call passes over the rows that fail `condition`.
pub fn masked_arguments(cx: &mut Context, call: ScalarId, condition: ScalarId) -> Scalars {
    let mut args = Scalars::from_slice(&cx.symbols[call].args);
    if args.is_empty() && condition != ScalarId::TRUE {
        args.push(cx.integer(1));
    }
    args.into_iter().map(|argument| cx.only_if(condition, argument)).collect()
}

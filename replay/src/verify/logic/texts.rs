//! Values that compare equal without being the same, as `'a'` and `'A '` do.

use itertools::Itertools;
use recursive::recursive;
use spoolcast_algebra::{Collation, DataType, Function, Op};

use crate::verify::logic::block::Block;
use crate::verify::logic::term::{Head, Reducer, Term, Terms};

impl Terms {
    /// A value of type `ty` as it is compared with one of `other`.
    pub fn collated(&mut self, value: Term, ty: DataType, other: DataType) -> Term {
        if ty.has_loose_equality() { self.fold(value, ty.collation(other) == Collation::CaseBlind) } else { value }
    }

    #[recursive]
    pub fn fold(&mut self, value: Term, folds_case: bool) -> Term {
        if let Some(&known) = self.foldings.get(&(value, folds_case)) {
            return known;
        }
        let folded = match (&self[value].head, &self[value].args[..]) {
            (Head::Literal(literal), _) => self.literal(literal.canonical(Head::collation(folds_case))),
            (Head::Padded(_) | Head::Collated { folds_case: false }, &[text]) => self.fold(text, folds_case),
            (&Head::Call(call), &[text]) if folds_case && self.templates[call].op == Op::Function(Function::Upper) => {
                self.fold(text, folds_case)
            }
            (Head::Collated { .. }, _) => value,
            (&Head::Representative { folds_case: own }, &[key, _]) if own == folds_case => key,
            (Head::Representative { folds_case: false }, &[key, _]) => self.fold(key, folds_case),
            (Head::If, &[condition, then, otherwise]) => {
                let [then, otherwise] = [then, otherwise].map(|arm| self.fold(arm, folds_case));
                self.choose(condition, then, otherwise)
            }
            // Texts that are equal with their case are equal without it.
            _ => {
                let trimmed = self.intern(Head::Collated { folds_case: false }, &[value]);
                if folds_case { self.intern(Head::Collated { folds_case }, &[trimmed]) } else { trimmed }
            }
        };
        self.foldings.insert((value, folds_case), folded);
        folded
    }

    /// The value that stands for the outputs of some blocks, all of which are collated as `key`.
    pub fn representative(&mut self, key: Term, members: &[Block], ty: DataType) -> Term {
        let folds_case = ty.collation(ty) == Collation::CaseBlind;
        let any = self.aggregate(Reducer::Any, members);
        self.apply(Head::Representative { folds_case }, &[key, any])
    }

    /// The distinct rows of some blocks, whose outputs have these types. It counts them by their collated values.
    pub fn distinct(&mut self, rows: &[Block], types: &[DataType]) -> Block {
        let keys_of = |terms: &mut Self, row: &Block| {
            row.outputs.iter().zip(types).map(|(&value, &ty)| terms.collated(value, ty, ty)).collect_vec()
        };
        let keyed = rows.iter().map(|row| row.with_outputs(keys_of(self, row))).collect_vec();
        let mut groups = self.merged(&keyed);
        groups.counted = groups.outputs.clone();
        if rows.is_empty() || !types.iter().any(|ty| ty.has_loose_equality()) {
            return groups;
        }
        let members = rows.iter().map(|row| {
            let member = row.copy(self);
            let keys = keys_of(self, &member);
            let is_member = self.all_same(&keys, &groups.counted);
            member.filtered(self, is_member)
        });
        let members = members.collect_vec();
        for (at, &ty) in types.iter().enumerate().filter(|(_, ty)| ty.has_loose_equality()) {
            let spellings = members.iter().map(|member| member.with_outputs(vec![member.outputs[at]])).collect_vec();
            groups.outputs[at] = self.representative(groups.counted[at], &spellings, ty);
        }
        groups
    }
}

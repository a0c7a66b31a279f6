//! The relations of a pattern, as SQL. Each derived table has all the columns of the tables.

use itertools::Itertools;
use spoolcast_algebra::JoinKind::{self, Anti, Full, Inner, Left, Semi, Single};
use spoolcast_rules::On;
use spoolcast_rules::language::atom::Atom;
use spoolcast_rules::language::operator::Operator;
use spoolcast_rules::pattern::term::Term;

use crate::harness::instances::{Sql, Writer};

const JOIN_KINDS_BY_FREQUENCY: [JoinKind; 9] = [Inner, Inner, Inner, Left, Left, Full, Semi, Anti, Single];

/// A FROM clause and a WHERE clause.
pub struct Rows {
    from: String,
    /// Of the tables whose columns it returns.
    pub aliases: Vec<String>,
    terms: Vec<String>,
}

impl Rows {
    pub fn select(&self, outputs: &str) -> String {
        let clause = if self.terms.is_empty() { "" } else { " WHERE " };
        format!("SELECT {outputs} FROM {}{clause}{}", self.from, self.terms.join(" AND "))
    }

    fn with_term(mut self, term: String) -> Self {
        self.terms.push(term);
        self
    }

    /// A select list with all columns, some of each end of a join.
    fn all_columns(&self) -> String {
        format!("{}.i[i; {}.#]", self.aliases[self.aliases.len() - 1], self.aliases[0])
    }
}

impl Writer<'_, '_> {
    pub(super) fn rows(&mut self, term: &Term) -> Result<Rows, String> {
        match term {
            Term::Named(_, inner) => self.rows(inner),
            Term::Apply(Operator::Filter, terms) => {
                let rows = self.unfiltered_rows(&terms[1])?;
                let condition = self.condition(&terms[0], &rows.aliases)?;
                Ok(rows.with_term(condition))
            }
            Term::Apply(Operator::Join, terms) => self.join(terms),
            Term::Apply(Operator::Unit, _) => Ok(self.derived("SELECT [1 AS #]")),
            Term::Apply(Operator::View, _) => Ok(self.aliased("v1")),
            Term::Apply(Operator::UnionAll, terms) => {
                let branches: Vec<Rows> = terms[1..].iter().map(|branch| self.rows(branch)).try_collect()?;
                Ok(self.derived(&branches.iter().map(|rows| rows.select(&rows.all_columns())).join(" UNION ALL ")))
            }
            Term::Apply(operator, terms) => {
                let input = self.rows(&terms[1])?;
                let query = self.query_over(*operator, &input)?;
                Ok(self.derived(&query))
            }
            _ => {
                let table = self.expand("$rel", &[])?;
                Ok(self.aliased(&table))
            }
        }
    }

    fn aliased(&mut self, table: &str) -> Rows {
        self.expander.names += 1;
        let alias = format!("r{}", self.expander.names);
        Rows { from: format!("{table} {alias}"), aliases: vec![alias], terms: Vec::new() }
    }

    fn derived(&mut self, query: &str) -> Rows {
        self.aliased(&format!("({query})"))
    }

    /// The rows of a term, with any WHERE clause inside a derived table.
    fn unfiltered_rows(&mut self, term: &Term) -> Result<Rows, String> {
        let rows = self.rows(term)?;
        Ok(if rows.terms.is_empty() { rows } else { self.derived(&rows.select(&rows.all_columns())) })
    }

    /// A query whose top operator is one with a clause.
    fn query_over(&mut self, operator: Operator, input: &Rows) -> Sql {
        let read = if self.chance(60) { self.one_of(&input.aliases) } else { input.aliases.clone() };
        let own = &read[0];
        let key = *self.expander.choices.pick(&["i", "s", "k"]);
        let (outputs, ending) = match (operator, self.expander.choices.pick(&[0, 0, 0, 1, 1, 2, 3])) {
            (Operator::Project, _) => (format!("{{$int(@)|$number}} AS i[i; {own}.#]"), String::new()),
            (Operator::Window, _) => (format!("$window({own}) AS j[j; {own}.#]"), String::new()),
            (Operator::Top, _) => {
                (format!("TOP {{1|2|3|1|2|3|100}} [{own}.#]"), format!(" ORDER BY [{own}.#{{| DESC}}]"))
            }
            (Operator::Rollup, _) => {
                (format!("{own}.i, {own}.n[i n; MAX({own}.#) AS #]"), format!(" GROUP BY ROLLUP({own}.n, {own}.i)"))
            }
            (_, 0) => {
                (format!("{own}.{key}, $total(@) AS j[{key} j; MAX({own}.#) AS #]"), format!(" GROUP BY {own}.{key}"))
            }
            (_, 1) => (format!("{own}.{key}[{key}; MAX({own}.#) AS #]"), format!(" GROUP BY {own}.{key}")),
            (_, 2) => (format!("DISTINCT [{own}.#]"), String::new()),
            _ => (format!("$total(@) AS j[j; MIN({own}.#) AS #]"), String::new()),
        };
        Ok(input.select(&self.expand(&outputs, &read)?) + &self.expand(&ending, &[])?)
    }

    fn join(&mut self, terms: &[Term]) -> Result<Rows, String> {
        let allowed = self.case.join_kinds(&terms[0]);
        let kinds =
            JOIN_KINDS_BY_FREQUENCY.into_iter().filter(|&kind| allowed.contains(On::of_join(kind))).collect_vec();
        if kinds.is_empty() {
            return Err("no kind of join".into());
        }
        let kind = *self.expander.choices.pick(&kinds);
        let left = self.unfiltered_rows(&terms[2])?;
        // A scalar subquery with two rows is an error, which tests little.
        let right = match (kind, &terms[3]) {
            (Single, Term::Variable(_)) if self.chance(60) => {
                let query = self.expand("$single", &[])?;
                self.derived(&query)
            }
            _ => self.unfiltered_rows(&terms[3])?,
        };
        let ends = [self.one_of(&left.aliases), self.one_of(&right.aliases)].concat();
        if let Semi | Anti = kind {
            let search = self.search(kind, &terms[1], right, &ends)?;
            return Ok(left.with_term(search));
        }
        let on = self.join_condition(&terms[1], &ends)?;
        let words = match kind {
            Inner => "JOIN",
            Left => "LEFT JOIN",
            Full => "FULL JOIN",
            _ => {
                let subquery = right.with_term(on).select(&format!("{}.j", ends[1]));
                return Ok(self.derived(&left.select(&format!("({subquery}) AS i[i; {}.#]", ends[0]))));
            }
        };
        let right_side = if right.aliases.len() > 1 { format!("({})", right.from) } else { right.from };
        let from = format!("{} {words} {right_side} ON {on}", left.from);
        Ok(Rows { from, aliases: [left.aliases, right.aliases].concat(), terms: Vec::new() })
    }

    /// A condition on one table of each side.
    fn join_condition(&mut self, term: &Term, ends: &[String]) -> Sql {
        match term {
            Term::Named(_, inner) => self.join_condition(inner, ends),
            &Term::Variable(slot) => self.variable(slot, "{$on(@)|$on(@)|$on(@)|$on(@)|$term(@)|1 = 1}", ends),
            Term::Terms(terms) if terms.iter().all(|term| term.list().is_some()) => self.expand("$on(@)", ends),
            _ => self.condition(term, ends),
        }
    }

    /// The subquery of an inclusion or exclusion join, as a term of WHERE.
    fn search(&mut self, kind: JoinKind, on: &Term, subquery: Rows, ends: &[String]) -> Sql {
        let not = if kind == Anti { "NOT " } else { "" };
        let [outer, inner] = [&ends[..1], &ends[1..]];
        // Only NOT IN and ALL give a join the condition that a comparison is not FALSE.
        if let Some(compared) = lenient_comparison(on) {
            let family = self.family;
            let tested = self.value(&compared[1], family, outer)?;
            let found = self.value(&compared[2], family, inner)?;
            let sign =
                if let Term::Atom(sign @ Atom::Comparison(_)) = &compared[0] { sign.to_string() } else { "=".into() };
            return Ok(format!("NOT ({tested} {sign} ANY ({}))", subquery.select(&found)));
        }
        if matches!(on, Term::Variable(_)) && self.chance(60) {
            let column = *self.expander.choices.pick(&["$integer(@)", "$word(@)"]);
            let [tested, found] = [outer, inner].map(|alias| self.expand(column, alias));
            return Ok(format!("{} {not}IN ({})", tested?, subquery.select(&found?)));
        }
        let on = self.join_condition(on, ends)?;
        Ok(format!("{not}EXISTS ({})", subquery.with_term(on).select("1")))
    }
}

/// The arguments of a `(not-false (compare ...))` that a join's condition is or starts with.
fn lenient_comparison(on: &Term) -> Option<&[Term]> {
    match (on, on.children().first()?) {
        (Term::Apply(Operator::NotFalse, _), Term::Apply(Operator::Compare, compared)) => Some(compared),
        (Term::Terms(_) | Term::Named(..), first) => lenient_comparison(first),
        _ => None,
    }
}

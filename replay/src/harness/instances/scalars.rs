//! The conditions and values of a pattern, as SQL.

use spoolcast_algebra::{Arithmetic, DataType, Function, Unit};
use spoolcast_rules::language::atom::Atom;
use spoolcast_rules::language::operator::{Operator, Sort};
use spoolcast_rules::pattern::term::{Slot, Term, scope_of};

use crate::harness::instances::{Sql, Writer};

/// Values that may meet in a comparison or a CASE.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Family {
    Integer,
    Number,
    Text,
    Moment,
    Year,
    /// What may be added to a moment.
    Span,
    Time,
    Interval,
}

impl Family {
    pub const BY_FREQUENCY: [Self; 18] = {
        use Family::{Integer as I, Interval, Moment, Number as N, Text as T, Time};
        [I, I, I, I, I, I, N, N, N, N, T, T, T, T, Moment, Moment, Time, Interval]
    };

    /// Templates of a column, an expression and a literal.
    fn templates(self) -> [&'static str; 3] {
        match self {
            Self::Integer => ["$integer(@)", "($int(@))", "{$number|$number|$number|$constant}"],
            Self::Number => ["$numeric(@)", "($numeric(@) {+|-} $amount)", "$amount"],
            Self::Text => ["$word(@)", "($text(@))", "($letter)"],
            Self::Moment => ["$moment(@)", "($moment(@) {+|-} INTERVAL '1' DAY)", "$instant"],
            Self::Year => ["EXTRACT(YEAR FROM $moment(@))", "(2022 + $integer(@))", "{2024|2023|2025}"],
            Self::Span => ["$integer(@)", "$span", "$span"],
            Self::Time => ["$time(@)", "($time(@) {+|-} $hours)", "$hour"],
            Self::Interval => ["$interval(@)", "($interval(@) {+|-} $hours)", "$hours"],
        }
    }

    /// A NULL whose type bears on the values beside it.
    fn typed_null(self) -> &'static str {
        match self {
            Self::Text => "CAST(NULL AS VARCHAR(3) CHARACTER SET LATIN CASESPECIFIC)",
            Self::Integer | Self::Number => "CAST(NULL AS FLOAT)",
            Self::Moment | Self::Year | Self::Span | Self::Time | Self::Interval => "NULL",
        }
    }

    /// The family for an argument of this sort, where the values around it are of this family.
    fn for_sort(self, sort: Sort) -> Self {
        match (sort, self) {
            (Sort::Text, _) => Self::Text,
            (Sort::Moment, _) => Self::Moment,
            (Sort::Number, _) if self != Self::Number => Self::Integer,
            _ => self,
        }
    }

    /// The family that a pattern's own operators ask for, given the one that it would have otherwise.
    fn of(self, term: &Term) -> Self {
        match term {
            Term::Atom(Atom::Type(DataType::Date)) => Self::Moment,
            Term::Atom(Atom::Type(_)) => self.for_sort(Sort::Number),
            Term::Atom(atom) => self.for_sort(atom.sort()),
            Term::Apply(Operator::Extract(Unit::Year), _) => Self::Year,
            Term::Apply(Operator::Cast, terms) => self.of(&terms[1]),
            Term::Apply(Operator::Arithmetic(Arithmetic::Add | Arithmetic::Subtract), terms) => {
                if self == Self::Text { Self::Number } else { self }.of(&terms[0])
            }
            Term::Named(..) | Term::Apply(Operator::Coalesce | Operator::NullIf | Operator::Case, _) => {
                self.of_all(term.children())
            }
            Term::Apply(operator, _) => operator.signature().map_or(self, |signature| self.for_sort(signature.result)),
            _ => self,
        }
    }

    fn of_all(self, terms: &[Term]) -> Self {
        terms.iter().map(|term| self.of(term)).find(|&family| family != self).unwrap_or(self)
    }
}

impl Writer<'_, '_> {
    /// A condition over the aliases, in parentheses.
    pub(super) fn condition(&mut self, term: &Term, aliases: &[String]) -> Sql {
        let sql = match term {
            &Term::Variable(slot) | &Term::List(slot) => self.variable(slot, "$term(@)", aliases)?,
            Term::Named(_, inner) => return self.condition(inner, aliases),
            Term::Atom(Atom::Truth(truth)) => format!("1 = {}", truth.map_or("NULL", |it| if it { "1" } else { "0" })),
            Term::Terms(terms) | Term::Apply(Operator::And, terms) => self.terms(terms, aliases)?.join(" AND "),
            Term::Apply(Operator::Or, terms) => self.terms(terms, aliases)?.join(" OR "),
            Term::Apply(Operator::Not, terms) => format!("NOT {}", self.condition(&terms[0], aliases)?),
            Term::Apply(Operator::NotFalse, terms) => {
                format!("CASE WHEN NOT {} THEN 0 ELSE 1 END = 1", self.condition(&terms[0], aliases)?)
            }
            Term::Apply(Operator::Compare, terms) => {
                let (a, comparison, b) = self.comparison(terms, aliases)?;
                format!("{a} {comparison} {b}")
            }
            Term::Apply(operator, terms) => {
                let family = if *operator == Operator::Like { Family::Text } else { self.family.of_all(terms) };
                match (operator, &self.values(terms, family, aliases)?[..]) {
                    (Operator::IsNull, [tested]) => format!("{tested} IS NULL"),
                    (Operator::In, [tested, items @ ..]) => format!("{tested} IN ({})", items.join(", ")),
                    (Operator::Like, [text, pattern]) => format!("{text} LIKE {pattern}"),
                    _ => return Err(format!("SQL cannot say {operator:?}")),
                }
            }
            _ => return Err("no condition".into()),
        };
        Ok(format!("({sql})"))
    }

    /// The operands and the sign of `(compare ...)`. Often one reads the first alias and the other the last.
    pub(super) fn comparison(
        &mut self,
        terms: &[Term],
        aliases: &[String],
    ) -> Result<(String, String, String), String> {
        let family = self.family.of_all(&terms[1..]);
        let mut sides = [&aliases[..1], &aliases[aliases.len() - 1..]];
        match self.expander.choices.pick(&[0, 0, 0, 1, 1, 2]) {
            0 => {}
            1 => sides.reverse(),
            _ => sides = [aliases, aliases],
        }
        let comparison = match &terms[0] {
            &Term::Variable(slot) => self.variable(slot, "$is", &[])?,
            Term::Atom(atom) => atom.to_string(),
            _ => self.expand("$is", &[])?,
        };
        Ok((self.value(&terms[1], family, sides[0])?, comparison, self.value(&terms[2], family, sides[1])?))
    }

    /// The terms of an AND or OR. A list is mostly empty, since each term leaves fewer rows.
    pub(super) fn terms(&mut self, terms: &[Term], aliases: &[String]) -> Result<Vec<String>, String> {
        let mut written = Vec::new();
        for term in terms {
            if term.list().is_none() {
                written.push(self.condition(term, aliases)?);
                continue;
            }
            let fewest = usize::from(written.is_empty());
            for _ in 0..fewest + self.expander.choices.pick(&[0, 0, 0, 1, 1, 2]) {
                let read = if self.chance(50) { self.one_of(aliases) } else { aliases.to_vec() };
                written.push(self.expand("($term(@))", &read)?);
            }
        }
        Ok(written)
    }

    pub(super) fn value(&mut self, term: &Term, family: Family, aliases: &[String]) -> Sql {
        let family = family.of(term);
        let (operator, terms) = match term {
            &Term::Variable(slot) => {
                let template = self.template_of(slot, family);
                return self.variable(slot, template, aliases);
            }
            Term::Named(_, inner) => return self.value(inner, family, aliases),
            Term::Atom(atom) => return Ok(format!("({atom})")),
            Term::Apply(operator, terms) => (*operator, terms),
            _ => return Err("no value".into()),
        };
        match operator {
            Operator::Case => self.case_expression(terms, family, aliases),
            Operator::Cast => self.cast(terms, family, aliases),
            Operator::Translate => match terms[0] {
                Term::Variable(slot) => self.variable(slot, "$latin(@)", aliases),
                _ => self.value(&terms[0], family, aliases),
            }
            .map(|text| format!("TRANSLATE({text} USING LATIN_TO_UNICODE)")),
            Operator::Arithmetic(arithmetic) => {
                let step = match family {
                    Family::Moment => Family::Span,
                    Family::Time => Family::Interval,
                    Family::Year => Family::Integer,
                    _ => family,
                };
                let left = self.value(&terms[0], family, aliases)?;
                Ok(format!("({left} {} {})", arithmetic.symbol(), self.value(&terms[1], step, aliases)?))
            }
            Operator::Coalesce => Ok(format!("COALESCE({})", self.values(terms, family, aliases)?.join(", "))),
            Operator::NullIf => Ok(format!("NULLIF({})", self.values(terms, family, aliases)?.join(", "))),
            Operator::Concat => Ok(format!("({})", self.values(terms, family, aliases)?.join(" || "))),
            _ => self.call(operator, terms, family, aliases),
        }
    }

    /// The values of some terms, with a few for each list.
    fn values(&mut self, terms: &[Term], family: Family, aliases: &[String]) -> Result<Vec<String>, String> {
        let mut written = Vec::new();
        for term in terms {
            let Some(list) = term.list() else {
                written.push(self.value(term, family, aliases)?);
                continue;
            };
            for _ in 0..*self.expander.choices.pick(&[1, 2, 2, 0, 0, 3]) {
                let template = self.template_of(list, family);
                written.push(self.expand(template, aliases)?);
            }
        }
        Ok(written)
    }

    /// What the rule's `where` says that a variable is, or else any kind of value.
    fn template_of(&mut self, slot: Slot, family: Family) -> &'static str {
        let [column, expression, literal] = family.templates();
        let is_said_to_be = |name: &str| scope_of(&self.case.steps, name, slot).is_some();
        if is_said_to_be("literal") {
            literal
        } else if is_said_to_be("column") {
            column
        } else if self.chance(4) {
            "NULL"
        } else {
            let by_frequency = [column, column, column, column, column, expression, literal, literal];
            let &chosen = self.expander.choices.pick(&by_frequency);
            chosen
        }
    }

    fn case_expression(&mut self, terms: &[Term], family: Family, aliases: &[String]) -> Sql {
        let [column, _, literal] = family.templates();
        let mut sql = String::from("CASE");
        let mut rest = terms;
        loop {
            match rest {
                [] => return Ok(sql + " END"),
                [Term::List(_), later @ ..] => {
                    let result = format!("{{{column}|{literal}|NULL|{}}}", family.typed_null());
                    let arm = format!(" WHEN $test(@) THEN {result}");
                    for _ in 0..usize::from(sql == "CASE") + usize::from(self.chance(35)) {
                        sql += &self.expand(&arm, aliases)?;
                    }
                    if later.is_empty() && self.chance(50) {
                        sql += &self.expand(&format!(" ELSE {result}"), aliases)?;
                    }
                    rest = later;
                }
                [otherwise] => return Ok(format!("{sql} ELSE {} END", self.value(otherwise, family, aliases)?)),
                [condition, result, later @ ..] => {
                    let condition = self.condition(condition, aliases)?;
                    sql += &format!(" WHEN {condition} THEN {}", self.value(result, family, aliases)?);
                    rest = later;
                }
            }
        }
    }

    fn cast(&mut self, terms: &[Term], family: Family, aliases: &[String]) -> Sql {
        let (from, types) = match family {
            Family::Text => (family, "{VARCHAR(3)|CHAR(3)|VARCHAR(1)}"),
            Family::Moment => (family, "{DATE|TIMESTAMP(0)}"),
            _ => (Family::Number, "{BIGINT|FLOAT|FLOAT|DECIMAL(20,1)|DECIMAL(20,0)}"),
        };
        let ty = match &terms[1] {
            &Term::Variable(slot) => self.variable(slot, types, &[])?,
            Term::Atom(atom) => atom.to_string(),
            _ => self.expand(types, &[])?,
        };
        Ok(format!("CAST({} AS {ty})", self.value(&terms[0], from, aliases)?))
    }

    /// An operator whose arguments each have a sort of their own.
    fn call(&mut self, operator: Operator, terms: &[Term], family: Family, aliases: &[String]) -> Sql {
        let sorts = operator.signature().map_or(&[][..], |signature| signature.arguments.first);
        let values = terms.iter().zip(sorts).map(|(term, &sort)| self.value(term, family.for_sort(sort), aliases));
        let arguments = values.collect::<Result<Vec<_>, _>>()?.join(", ");
        match operator {
            Operator::Negate => Ok(format!("(- {arguments})")),
            Operator::Extract(unit) => Ok(format!("EXTRACT({unit} FROM {arguments})")),
            Operator::Function(Function::TranslateCheck) => {
                Ok(format!("TRANSLATE_CHK({arguments} USING UNICODE_TO_LATIN)"))
            }
            Operator::Function(function) => Ok(format!("{}({arguments})", function.name())),
            _ => Err(format!("{operator:?} is no value")),
        }
    }
}

//! CAST, Teradata's attribute phrases, and TRANSLATE.

use itertools::Itertools;
use smol_str::SmolStr;
use spoolcast_algebra::{Charset, DataType, Function, Op, Purity, ScalarId, TextType, Value};

use super::Binder;
use super::convert::converts;
use crate::ast::{Attributes, Expr, ExprKind};
use crate::error::{Result, Span};
use crate::language::types;

impl<'a> Binder<'a> {
    /// FORMAT and TITLE alone change no value. They are read from the syntax where text is made or a result is named.
    pub(super) fn cast(&mut self, operand: &Expr<'a>, attributes: &Attributes<'a>, span: Span) -> Result<ScalarId> {
        self.has_presentation |= attributes.format.is_some() || attributes.title.is_some();
        if attributes.character_set.is_some_and(|name| !matches!(name, "LATIN" | "UNICODE")) {
            self.approximate(("a cast to a Japanese character set", "as one to UNICODE"));
        }
        let mut value = self.value(operand)?;
        let from = self.ty(value);
        let text = from.text().unwrap_or(types::default_text(&self.catalog.system, 1));
        let named = attributes.data_type.as_ref().map(|name| types::named(name, text)).transpose()?;
        let to = types::with_attributes(named.unwrap_or(from), attributes);
        if !converts(from, to)
            && !matches!((from, to), (DataType::Bytes { .. } | DataType::RowId { .. }, _) if to.is_numeric())
        {
            return Err(span.mismatch(format!("{from:#} cannot be cast to {to:#}")));
        }
        let has_format = attributes.format.is_some() || self.format_of(operand).is_some();
        let has_text_attribute = attributes.character_set.is_some() || attributes.case_specific.is_some();
        let may_do_more = has_text_attribute
            || attributes.data_type.is_some() && (has_format || attributes.phrase && to.text().is_some() || from == to);
        if may_do_more && self.has_guessed_type(value) || attributes.uppercase && to == DataType::Unknown {
            return Ok(self.cast_as_written(value, operand, attributes, to));
        }
        value = match attributes.data_type {
            Some(name) if !types::is_exact(&name) => self.cast_as_written(value, operand, attributes, to),
            Some(_) if from.text().is_none() && to.text().is_some() && from != DataType::Unknown => {
                // Teradata's own cast lays a number out by its format, blanks and all.
                match attributes.format.is_some() || (attributes.phrase && from.is_numeric()) {
                    true => self.cast_as_written(value, operand, attributes, to),
                    false => {
                        let format = self.format_of(operand).or_else(|| self.inherited_format(value));
                        self.explicit_cast(value, format, to)
                    }
                }
            }
            // The cast leaves the column's FORMAT behind (assumed).
            Some(_) if from == to && self.inherited_format(value).is_some() => self.explicit_cast(value, None, to),
            _ if from == to => value,
            _ => self.convert(value, attributes.format.filter(|_| from.text().is_some() && to.text().is_none()), to),
        };
        Ok(match attributes.uppercase && to.text().is_some() {
            true => self.symbols.add(Op::Function(Function::Upper), &[value], to),
            false => value,
        })
    }

    /// Of a parameter or a function that is not evaluated, a cast may change what the algebra does not see.
    fn has_guessed_type(&self, value: ScalarId) -> bool {
        match self.symbols[value].op {
            Op::Literal(_) => false,
            Op::Opaque { .. } => true,
            _ => self.ty(value) == DataType::Unknown,
        }
    }

    pub(super) fn explicit_cast(&mut self, value: ScalarId, format: Option<SmolStr>, to: DataType) -> ScalarId {
        self.symbols.add(Op::Cast { format, implicit: false }, &[value], to)
    }

    /// Dates that are written as cast text become literals, so that they can eliminate partitions.
    pub(super) fn convert(&mut self, value: ScalarId, format: Option<&str>, to: DataType) -> ScalarId {
        let from = self.ty(value);
        let is_moment = types::is_moment(to);
        let literal = match self.symbols.value(value) {
            Some(Value::Text(text)) if is_moment => {
                let iso = if to == DataType::Date { "YYYY-MM-DD" } else { "YYYY-MM-DDBHH:MI:SS" };
                types::read_formatted(text, format.unwrap_or(iso), to)
            }
            Some(literal)
                if from
                    .text()
                    .zip(to.text())
                    .is_some_and(|(a, b)| TextType { case_specific: b.case_specific, ..a } == b) =>
            {
                Some(literal.clone())
            }
            _ => None,
        };
        match literal {
            Some(literal) => self.symbols.literal(literal, to),
            None => self.explicit_cast(value, format.map(SmolStr::new), to),
        }
    }

    /// A conversion that the algebra cannot describe in full.
    fn cast_as_written(
        &mut self,
        value: ScalarId,
        operand: &Expr<'a>,
        attributes: &Attributes,
        to: DataType,
    ) -> ScalarId {
        let phrase = |format: &str| format!("FORMAT {}", Value::text(format.replace("{}", "")));
        let inherited = || self.inherited_format(value).filter(|_| to.text().is_some() && attributes.format.is_none());
        let inner = self
            .format_of(operand)
            .or_else(inherited)
            .map_or("{}".to_owned(), |format| format!("({{}} ({}))", phrase(&format)));
        let case = |is_specific| if is_specific { "CASESPECIFIC" } else { "NOT CASESPECIFIC" };
        let ty = attributes.data_type.iter().map(|name| name.text.to_owned());
        let ty = ty.chain(attributes.character_set.map(|name| format!("CHARACTER SET {name}"))).join(" ");
        let mut stated = Vec::from_iter(Some(ty).filter(|ty| !ty.is_empty()));
        stated.extend(attributes.uppercase.then(|| "UPPERCASE".to_owned()));
        stated.extend(attributes.case_specific.map(case).map(str::to_owned));
        stated.extend(attributes.format.map(phrase));
        let template = if attributes.phrase {
            format!("({inner} ({}))", stated.join(", "))
        } else {
            format!("CAST({inner} AS {})", stated.join(" "))
        };
        self.opaque(&template, &[value], to, Purity::Pure)
    }

    /// TRANSLATE or TRANSLATE_CHK. The parser gives the translation as a second argument.
    pub(super) fn translate(&mut self, function: &str, arguments: &[Expr<'a>], span: Span) -> Result<ScalarId> {
        let &[ref operand, Expr { kind: ExprKind::Text(using), .. }] = arguments else {
            return Err(span.syntax(format!("expected {function}(text USING translation)")));
        };
        let value = self.text(operand)?;
        let (translation, with_error) = using.strip_suffix(" WITH ERROR").map_or((using, false), |it| (it, true));
        let charset = if translation.contains("_TO_LATIN") { Charset::Latin } else { Charset::Unicode };
        let to = self.ty(value).text().map_or(DataType::Unknown, |text| DataType::Text(TextType { charset, ..text }));
        let checks = function == "TRANSLATE_CHK";
        Ok(match translation {
            "UNICODE_TO_LATIN" if checks => {
                self.symbols.add(Op::Function(Function::TranslateCheck), &[value], DataType::Integer)
            }
            "UNICODE_TO_LATIN" | "LATIN_TO_UNICODE" if !checks => {
                self.symbols.add(Op::Translate { with_error, implicit: false }, &[value], to)
            }
            _ => {
                let ty = if checks { DataType::Integer } else { to };
                self.opaque(&format!("{function}({{}} USING {using})"), &[value], ty, Purity::Pure)
            }
        })
    }
}

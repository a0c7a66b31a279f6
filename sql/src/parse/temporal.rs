//! Temporal qualifiers.

use super::Parser;
use crate::ast::{TemporalQualifier, TemporalQualifiers};
use crate::error::Result;

const DIMENSIONS: &[&str] = &["VALIDTIME", "TRANSACTIONTIME", "SYSTEM_TIME"];
const KINDS: &[&str] = &["CURRENT", "SEQUENCED", "NONSEQUENCED"];

impl<'a> Parser<'a> {
    pub(super) fn at_temporal_qualifier(&self) -> bool {
        match self.word() {
            "CURRENT" | "SEQUENCED" | "NONSEQUENCED" => DIMENSIONS.contains(&self.ahead(1).word),
            // Alone, VALIDTIME is also the name of a column.
            "VALIDTIME" | "TRANSACTIONTIME" => matches!(self.ahead(1).word, "AS" | "SELECT" | "SEL" | "PERIOD"),
            "NONTEMPORAL" => true,
            "AS" => self.ahead(1).word == "OF",
            _ => false,
        }
    }

    pub(super) fn at_temporal_constraint(&self) -> bool {
        (KINDS.contains(&self.word()) && DIMENSIONS.contains(&self.ahead(1).word)) || self.is_phrase("VALIDTIME UNIQUE")
    }

    pub(super) fn at_temporal_qualifiers_of_table(&self) -> bool {
        self.at_temporal_qualifier() || (self.is("FOR") && DIMENSIONS.contains(&self.ahead(1).word))
    }

    /// The qualifier in front of a statement, if there is one.
    pub(super) fn temporal_qualifier(&mut self) -> Result<TemporalQualifiers<'a>> {
        if self.at_temporal_qualifier() { self.temporal_qualifiers() } else { Ok(TemporalQualifiers::default()) }
    }

    /// One qualifier for each dimension of time, or one without a dimension for both.
    pub(super) fn temporal_qualifiers(&mut self) -> Result<TemporalQualifiers<'a>> {
        let mut times = TemporalQualifiers::default();
        loop {
            self.eat("FOR");
            let kind = self.eat_any(KINDS);
            let dimension = self.eat_any(DIMENSIONS);
            let when = match kind {
                Some("CURRENT") => TemporalQualifier::Current,
                _ if self.eat("NONTEMPORAL") => TemporalQualifier::Ever,
                _ => self.temporal_range()?,
            };
            if dimension.is_none_or(|dimension| dimension == "VALIDTIME") {
                times.valid = Some(when);
            }
            if dimension != Some("VALIDTIME") {
                times.transaction = Some(when);
            }
            let next = self.ahead(1).word;
            let continues = (KINDS.contains(&next) || DIMENSIONS.contains(&next)) && self.eat("AND");
            if !continues {
                return Ok(times);
            }
        }
    }

    fn temporal_range(&mut self) -> Result<TemporalQualifier<'a>> {
        let ends = if self.eat_phrase("AS OF") {
            [self.value()?; 2]
        } else if self.eat_any_phrase(&["CONTAINED IN (", "PERIOD ("]) || self.eat_any(&["BETWEEN", "FROM"]).is_some() {
            let first = self.value()?;
            let in_parentheses = self.expect_any(&[",", "AND", "TO"])? == ",";
            let ends = [first, self.value()?];
            if in_parentheses {
                self.expect(")")?;
            }
            ends
        } else {
            if self.is("PERIOD") {
                self.value()?;
            }
            return Ok(TemporalQualifier::Ever);
        };
        Ok(TemporalQualifier::During(self.alloc(ends)))
    }
}

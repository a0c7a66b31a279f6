//! Statements made from a pattern, with no shapes from its author. Each variable becomes a random table, condition or
//! value, of the form that any `where` asks for. A statement on which the rule declines is drawn again.

mod relations;
mod scalars;

use rustc_hash::FxHashMap;
use spoolcast_rules::language::operator::Sort;
use spoolcast_rules::pattern::Case;
use spoolcast_rules::pattern::term::Slot;

use crate::harness::instances::scalars::Family;
use crate::harness::template::Expander;

type Sql = Result<String, String>;

/// A statement with an instance of the case's pattern in it, but for its lists of columns. It may well not be valid.
pub fn instance(expander: &mut Expander, case: &Case) -> Sql {
    let family = *expander.choices.pick(&Family::BY_FREQUENCY);
    let mut writer = Writer { expander, case, family, written: FxHashMap::default() };
    if case.sort == Sort::Relation {
        let rows = writer.rows(&case.pattern)?;
        // A rule may need some table to be unread.
        let read = if writer.chance(30) { &rows.aliases[..1] } else { &rows.aliases[..] };
        let outputs = writer.expand("$out(@)", read)?;
        return Ok(rows.select(&outputs));
    }
    let aliases = if writer.chance(25) { vec!["a".to_string(), "b".into()] } else { vec!["a".into()] };
    let from = writer.expand(if aliases.len() == 1 { "$rel a" } else { "$pair(a b)" }, &[])?;
    if case.sort != Sort::Condition {
        let value = writer.value(&case.pattern, family, &aliases)?;
        return Ok(format!("SELECT a.k, {value} FROM {from}"));
    }
    let condition = writer.condition(&case.pattern, &aliases)?;
    Ok(match *writer.expander.choices.pick(&["WHERE", "WHERE", "NOT", "CASE"]) {
        "WHERE" => format!("SELECT a.k FROM {from} WHERE {condition}"),
        // These two tell FALSE from UNKNOWN.
        "NOT" => format!("SELECT a.k FROM {from} WHERE NOT {condition}"),
        _ => format!("SELECT a.k, CASE WHEN {condition} THEN 1 WHEN NOT {condition} THEN 0 END FROM {from}"),
    })
}

/// Writes the parts of one pattern as SQL.
struct Writer<'w, 'c> {
    expander: &'w mut Expander<'c>,
    case: &'w Case,
    /// That of the values whose types the pattern leaves open.
    family: Family,
    /// The SQL of each variable so far, for a pattern that has one twice.
    written: FxHashMap<Slot, String>,
}

impl Writer<'_, '_> {
    fn chance(&mut self, percent: usize) -> bool {
        self.expander.choices.chance(percent)
    }

    /// A template, in which `(@)` gives a production these aliases.
    fn expand(&mut self, template: &str, aliases: &[String]) -> Sql {
        self.expander.expand(&template.replace("(@)", &format!("({})", aliases.join(" "))))
    }

    /// The SQL of a variable: as before, or else from a template.
    fn variable(&mut self, slot: Slot, template: &str, aliases: &[String]) -> Sql {
        if let Some(sql) = self.written.get(&slot) {
            return Ok(sql.clone());
        }
        let sql = self.expand(template, aliases)?;
        self.written.insert(slot, sql.clone());
        Ok(sql)
    }

    /// One of the aliases, as a list.
    fn one_of(&mut self, aliases: &[String]) -> Vec<String> {
        vec![self.expander.choices.pick(aliases).clone()]
    }
}

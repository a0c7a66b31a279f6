//! The words of rule files, as in the manual.

use itertools::Itertools;
use spoolcast_rules::language::operator::{OPERATORS, Signature, Sort};
use spoolcast_rules::pattern::vocabulary::{GUARDS, HELPERS};

/// The operators, guards and helpers, as three tables in Markdown.
pub fn vocabulary() -> String {
    let mut page = String::from("| Gives | Operators |\n|---|---|\n");
    let gives = |signature: &Signature| if signature.result.is_value() { Sort::Value } else { signature.result };
    for group in OPERATORS.chunk_by(|a, b| gives(a) == gives(b)) {
        let usages = group.iter().map(|signature| format!("`{}`", signature.arguments.usage(signature.name)));
        page += &format!("| A {} | {} |\n", gives(&group[0]), usages.format(" "));
    }
    page += "\n| Guard | Holds if |\n|---|---|\n";
    for guard in GUARDS {
        page += &format!("| `{}` | {} |\n", guard.arguments.usage(guard.name), guard.summary);
    }
    page += "\n| Helper | Gives |\n|---|---|\n";
    for helper in HELPERS {
        page += &format!("| `{}` | {} |\n", helper.arguments.usage(helper.name), helper.summary);
    }
    page
}

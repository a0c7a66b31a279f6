//! More items or terms for a list, laid out like those that it has.

use super::Editor;
use crate::edit::rewrite::text::tokens::indented;
use crate::text::wrapping::LINE_WIDTH;

impl Editor<'_> {
    /// More elements for a list whose own start at `starts`, each after its separator.
    pub fn continuation(&self, starts: &[usize], separator: &str, elements: &[String]) -> String {
        let text = &self.written.text;
        let word = self.keyword(separator);
        let space = if separator == "," { "" } else { " " };
        let later = || starts.iter().copied().skip(1).rev();
        let after_leading_separator =
            later().find(|&start| text.is_any(start - 1, &[separator]) && text.starts_line(start - 1));
        let after_trailing_separator = later().find(|&start| text.starts_line(start));
        let last = starts[starts.len() - 1];
        let is_sole_term_of_line = separator != "," && starts.len() == 1 && text.starts_line(last - 1);
        let (indent, lead) = match (after_leading_separator, after_trailing_separator) {
            (Some(start), _) => {
                let gap = Some(text.gap_before(start)).filter(|gap| gap.bytes().all(|byte| byte == b' '));
                (text.column(start - 1), format!("\n{}{}", text.token(start - 1), gap.unwrap_or(" ")))
            }
            (None, Some(start)) => (text.column(start), format!("{space}{word}\n")),
            _ if self.fit_on_line(last, separator, elements) && !is_sole_term_of_line => {
                (String::new(), format!("{space}{word} "))
            }
            _ if separator == "," => (text.column(starts[0]), ",\n".to_owned()),
            _ => (format!("{}  ", text.indent(starts[0])), format!("\n{word} ")),
        };
        elements.iter().map(|sql| indented(&format!("{lead}{sql}"), &indent, "\n")).collect()
    }

    /// Whether some elements can follow the one that starts at `last`, which is taken to be as long as they are. A
    /// statement of one line stays so here, as does a block with more terms, and is laid out afterwards if it is too long.
    fn fit_on_line(&self, last: usize, separator: &str, elements: &[String]) -> bool {
        let text = &self.written.text;
        let mut around = self.written.blocks.iter().filter(|block| block.tokens.contains(&last));
        let is_one_line =
            text.is_one_line(&text.all()) || (separator != "," && around.any(|block| text.is_one_line(&block.tokens)));
        let length: usize = elements.iter().map(String::len).sum();
        elements.iter().all(|sql| !sql.contains('\n'))
            && (is_one_line || text.column(last).len() + 2 * length < LINE_WIDTH)
    }
}

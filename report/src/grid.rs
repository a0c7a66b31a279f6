//! Text in aligned columns.

use std::fmt;

use itertools::Itertools;
use textwrap::core::display_width;

use crate::words;

/// A phrase in a cell is cut at about this many lines.
const MOST_LINES_OF_A_PHRASE: usize = 3;

/// A table for a terminal. A cell may hold several lines, and a column with no content is left out.
#[derive(Clone, Debug)]
pub struct Grid {
    /// The headings first.
    rows: Vec<Vec<String>>,
    is_right_aligned: Vec<bool>,
}

impl Grid {
    /// A table with these headings. One that starts with `>` aligns its column to the right.
    pub fn new(headings: &[&str]) -> Grid {
        Grid {
            rows: vec![headings.iter().map(|heading| heading.trim_start_matches('>').to_owned()).collect()],
            is_right_aligned: headings.iter().map(|heading| heading.starts_with('>')).collect(),
        }
    }

    /// Adds a row.
    pub fn row(&mut self, cells: impl IntoIterator<Item = String>) {
        self.rows.push(cells.into_iter().pad_using(self.is_right_aligned.len(), |_| String::new()).collect());
    }
}

impl fmt::Display for Grid {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let width = |column: usize| self.rows.iter().flat_map(|row| row[column].lines()).map(display_width).max();
        let columns = (0..self.is_right_aligned.len())
            .filter(|&column| self.rows[1..].iter().any(|row| !row[column].is_empty()))
            .map(|column| (column, width(column).unwrap_or(0)))
            .collect_vec();
        for row in &self.rows {
            let height = row.iter().map(|cell| cell.lines().count()).max().unwrap_or(0);
            for line in 0..height {
                let mut cells = columns.iter().map(|&(column, width)| {
                    let text = row[column].lines().nth(line).unwrap_or_default();
                    let padding = " ".repeat(width - display_width(text));
                    if self.is_right_aligned[column] { padding + text } else { format!("{text}{padding}") }
                });
                writeln!(f, "{}", cells.join("  ").trim_end())?;
            }
        }
        Ok(())
    }
}

/// A cell of phrases, each on lines of its own and cut short if it is long.
pub(crate) fn cell(phrases: impl IntoIterator<Item = String>, width: usize) -> String {
    let options = textwrap::Options::new(width)
        .subsequent_indent(" ")
        .break_words(false)
        .word_separator(textwrap::WordSeparator::AsciiSpace);
    phrases
        .into_iter()
        .map(|phrase| textwrap::fill(&words::clip(&phrase, width * MOST_LINES_OF_A_PHRASE), &options))
        .join("\n")
}

//! The entries of a script as text, and as parts of a page.

use spoolcast_report::{Section, words};

use super::{Answered, Script};
use crate::input::LeftOut;

/// The characters of a statement in its heading, which leave room on the line for its file.
const HEADING_WIDTH: usize = 70;

impl<A> Answered<'_, A> {
    /// A heading, the text of the answer if there is one, and the notes. `comment_mark` opens the heading, so that the
    /// whole stays valid in the language of the answer.
    pub fn text(&self, comment_mark: &str, answer: Option<String>) -> String {
        let mut text = format!("{comment_mark} {}\n", self.heading());
        for part in answer.into_iter().chain(self.labelled_notes()) {
            text += part.trim_end();
            text += "\n";
        }
        text + "\n"
    }

    /// The section of the answer, with a heading, any error, and the notes.
    pub fn section(&self, answer: Section) -> Section {
        let mut section = Section { title: self.heading(), ..answer };
        if let Some(error) = &self.error {
            section.summary.push(format!("Error: {}", error.message));
        }
        section.summary.extend(self.labelled_notes());
        section
    }

    fn heading(&self) -> String {
        let sql = words::clip(&words::brief(self.statement.text()), HEADING_WIDTH);
        format!("{}  {sql}", self.statement.file_and_line())
    }

    fn labelled_notes(&self) -> impl Iterator<Item = String> {
        self.notes.iter().map(|note| format!("Note: {note}"))
    }
}

impl Script {
    /// Where the number of AMPs came from and what was left out, if there is anything to say. A page needs this, since
    /// it is read away from the terminal that had the diagnostics.
    pub fn inputs_section(&self) -> Option<Section> {
        let mut summary = Vec::new();
        if let Some(count) = self.amp_count() {
            summary.push(format!("Note: {count}."));
        }
        summary.extend(LeftOut::warnings(self.left_out()));
        if summary.is_empty() {
            return None;
        }
        Some(Section { title: "Inputs".into(), summary, ..Section::default() })
    }
}

//! One self-contained HTML page.

use crate::markup::escape;
use crate::picture::Diagram;
use crate::words;

/// A report that works offline: it loads nothing.
#[derive(Clone, Debug, Default)]
pub struct Page {
    /// The heading.
    pub title: String,
    /// Usually one for each statement.
    pub sections: Vec<Section>,
}

/// What a page says about one statement. Any part may be empty.
#[derive(Clone, Debug, Default)]
pub struct Section {
    /// The heading, such as the statement's file and line.
    pub title: String,
    /// Sentences under the heading.
    pub summary: Vec<String>,
    /// Findings, most important first.
    pub notes: Vec<Note>,
    /// One plan, or two side by side.
    pub plans: Vec<Diagram>,
    /// The query map.
    pub query: Option<Diagram>,
    /// Text that opens on a click, such as the SQL or the table of steps, each with its caption.
    pub listings: Vec<(String, String)>,
}

/// A finding, in words.
#[derive(Clone, Debug, Default)]
pub struct Note {
    /// What kind of finding it is, and what its fix saves.
    pub heading: String,
    /// The fault and its evidence.
    pub paragraphs: Vec<String>,
    /// SQL to run, each with its caption.
    pub listings: Vec<(String, String)>,
}

impl Page {
    /// The page as HTML.
    pub fn html(&self) -> String {
        format!(
            "<!DOCTYPE html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n\
             <meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n\
             <meta http-equiv=\"Content-Security-Policy\" \
             content=\"default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'\">\n\
             <title>{title}</title>\n<style>\n{style}</style>\n<h1>{title}</h1>\n{sections}\
             <aside hidden><button>Close</button><dl></dl></aside>\n<script>\n{script}</script>\n</html>\n",
            title = escape(&self.title),
            style = include_str!("page.css"),
            sections = self.sections.iter().map(Section::html).collect::<String>(),
            script = include_str!("page.js"),
        )
    }

    /// The page's plans, then its query maps.
    pub fn diagrams(&self) -> Vec<Diagram> {
        self.sections.iter().flat_map(|section| section.plans.iter().chain(&section.query)).cloned().collect()
    }
}

impl Section {
    fn html(&self) -> String {
        let mut html = format!("<section>\n{}", element("h2", &self.title));
        html.extend(self.summary.iter().map(|sentence| element("p", sentence)));
        html.extend(self.notes.iter().map(Note::html));
        for row in [&self.plans[..], self.query.as_slice()].into_iter().filter(|row| !row.is_empty()) {
            // Each is a picture of its own, so that a narrow window can put one under the other.
            let pictures: String = row.chunks(1).map(Diagram::svg).collect();
            html += &format!("<div class=\"pictures\">\n{pictures}</div>\n");
        }
        html.extend(self.listings.iter().map(|listing| details(listing, Fold::Closed)));
        html + "</section>\n"
    }
}

impl Note {
    fn html(&self) -> String {
        let mut html = format!("<div class=\"note\">\n{}", element("h3", &self.heading));
        html.extend(self.paragraphs.iter().map(|paragraph| element("p", paragraph)));
        for (at, listing) in self.listings.iter().enumerate() {
            html += &details(listing, if at == 0 { Fold::Open } else { Fold::Closed });
        }
        html + "</div>\n"
    }

    /// The note for a terminal: the heading, then the rest indented.
    pub fn text(&self) -> String {
        let options = textwrap::Options::new(words::PAGE_WIDTH).initial_indent("   ").subsequent_indent("   ");
        let options = options.word_splitter(textwrap::WordSplitter::NoHyphenation).break_words(false);
        let mut text = format!("{}\n", self.heading);
        text.extend(self.paragraphs.iter().map(|paragraph| textwrap::fill(paragraph, &options) + "\n"));
        for (caption, sql) in &self.listings {
            text += &format!("   {caption}:\n{}\n", indent_sql(sql.trim_end(), "      "));
        }
        text
    }
}

/// Indents each line that has any text, unless it starts within quotation marks: that would change a literal or a name.
fn indent_sql(sql: &str, indent: &str) -> String {
    let tokens = regex!(r#"--[^\r\n]*|/\*(?s:.*?)\*/|('[^']*'|"[^"]*")"#);
    let mut quoted = tokens.captures_iter(sql).filter_map(|found| Some(found.get(1)?.range())).peekable();
    let mut indented = String::new();
    let mut start = 0;
    for line in sql.split_inclusive('\n') {
        while quoted.next_if(|range| range.end <= start).is_some() {}
        let starts_quoted = quoted.peek().is_some_and(|range| range.start < start);
        if !starts_quoted && !line.trim().is_empty() {
            indented += indent;
        }
        indented += line;
        start += line.len();
    }
    indented
}

fn element(tag: &str, text: &str) -> String {
    format!("<{tag}>{}</{tag}>\n", escape(text))
}

/// How a listing is when the page loads.
#[derive(PartialEq)]
enum Fold {
    Open,
    Closed,
}

fn details((caption, text): &(String, String), fold: Fold) -> String {
    let open = if fold == Fold::Open { " open" } else { "" };
    format!("<details{open}>{}{}</details>\n", element("summary", caption), element("pre", text))
}

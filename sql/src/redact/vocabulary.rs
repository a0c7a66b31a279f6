//! What belongs to the language and so may stay, in the places where the parser does not say.

use std::sync::LazyLock;

use regex::{Captures, Regex};

use crate::language::functions;
use crate::text::names;
use crate::text::words::is_any;

/// Whether a word that is not reserved is a keyword of the clauses that the parser passes over unread.
pub(super) fn is_keyword(word: &str) -> bool {
    #[rustfmt::skip]
    const UNRESERVED: &[&str] = &[
        "ALWAYS", "AUTO", "AUTOTEMP", "BLOCKCOMPRESSION", "BLOCKCOMPRESSIONALGORITHM", "BLOCKCOMPRESSIONLEVEL", "BYTES",
        "CHECKSUM", "COLOCATE", "CONCURRENT", "DATA", "DAYS", "DIMENSION", "ERRORS", "HIGH", "INCREMENT", "ISOLATED",
        "KBYTES", "KILOBYTES", "LOW", "MANUAL", "MAXINTERVALS", "MAXVALUE", "MAXVALUELENGTH", "MEDIUM",
        "MERGEBLOCKRATIO", "MINVALUE", "NEVER", "NONSEQUENCED", "PARTITION", "PERIOD", "RANGE", "RESET", "SEQUENCED",
        "SOURCE", "STORAGE", "SYSTEM", "SYSTEM_TIME", "TABLE_SIZE", "VERSIONING",
    ];
    is_any(word, UNRESERVED)
}

/// Whether what is called by this name is Teradata's own function, constructor or translation.
pub(super) fn is_built_in_call(name: &str) -> bool {
    #[rustfmt::skip]
    const OTHERS: &[&str] = &[
        "CONCAT", "CUME_DIST", "DECODE", "JSON", "LISTAGG", "MEDIAN", "NTILE", "NVL2", "PERCENTILE_CONT",
        "PERCENTILE_DISC", "POWER", "ST_GEOMETRY", "TD_SYSFNLIB", "XML",
    ];
    const CHARACTER_SETS: &[&str] = &["LATIN", "UNICODE", "GRAPHIC", "KANJI1", "KANJISJIS", "LOCALE"];
    let capitals = name.to_ascii_uppercase();
    let name = functions::usual_name(&capitals);
    let translates = name.split_once("_TO_").is_some_and(|(from, to)| {
        [from, to].iter().all(|set| CHARACTER_SETS.contains(&set.split('_').next().unwrap_or_default()))
    });
    functions::is_known(name)
        || functions::window_function(name).is_some()
        || names::is_reserved(name)
        || OTHERS.contains(&name)
        || translates
}

/// Whether a name is that of a map that a system comes with.
pub(super) fn is_built_in_map(name: &str) -> bool {
    static MAP: LazyLock<Regex> =
        LazyLock::new(|| pattern("(?i)^TD_(?:Map[0-9]{1,2}|1AmpSparseMap(?:_[0-9]{1,4}Nodes?)?)$"));
    MAP.is_match(name)
}

/// A FORMAT in which whatever is no formatting character has become `B`, a blank.
pub(super) fn format(format: &str) -> String {
    static PART: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?i)\((?:[0-9]{1,5}|[IF])\)|(\w+)"));
    static FORMATTING: LazyLock<Regex> = LazyLock::new(|| {
        let of_moments = "(?:[YMDE][34]|YY|MMM?|DDD?|EEEE?|HH|MI|SS?|[BDTZ])+";
        let of_numbers = "G?[LCNOUA]?G?B?[Z9]*B?[VD]?[Z9]*(?:E9*)?B?[SLCNOUA]?|[Z9BGD]+";
        pattern(&format!("(?i)^(?:X[XB]*|{of_moments}|{of_numbers})$"))
    });
    let replace = |part: &Captures| match part.get(1).map(|word| word.as_str()) {
        Some(word) if !FORMATTING.is_match(word) => "B".repeat(word.chars().count()),
        _ => part[0].to_owned(),
    };
    PART.replace_all(format, replace).into_owned()
}

/// Whether a text has nothing but what a date, time, period or interval is written with.
pub(super) fn is_written_as_datetime(text: &str) -> bool {
    static MOMENT: LazyLock<Regex> = LazyLock::new(|| {
        let months = "jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:tember)?\
            |oct(?:ober)?|nov(?:ember)?|dec(?:ember)?";
        let words = format!("{months}|[ap]m|[tzhms]|until_changed|until_closed");
        let number = "[0-9]{1,8}|(?:19|20)[0-9]{2}[01][0-9][0-3][0-9][0-2][0-9][0-5][0-9][0-5][0-9]";
        pattern(&format!("(?i)^(?:{number})?(?:(?:[[:punct:][:space:]]|{words})+(?:{number})?)*$"))
    });
    MOMENT.is_match(text)
}

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("the patterns are constants")
}

//! One file for a whole run.
//!
//! A bundle holds texts rather than the catalog's types, so it stays readable while those change, and a person can
//! see what they are about to send.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::error::{Error, Result};
use super::source::Source;

/// The version that is written. Every earlier one is read.
pub const VERSION: u32 = 1;

/// Definitions, statistics, system and queries.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Bundle {
    #[serde(rename = "spoolcast_bundle")]
    version: u32,
    /// The release that wrote it.
    pub written_by: String,
    /// The settings that differ from the defaults, as TOML values.
    pub system: BTreeMap<String, String>,
    /// Scripts and exports, with variables filled in and passwords taken out.
    pub sources: Vec<Source>,
}

impl Bundle {
    /// A bundle of this release. Its sources must be without passwords already.
    pub(crate) fn new(system: BTreeMap<String, String>, sources: Vec<Source>) -> Self {
        let written_by = concat!("spoolcast ", env!("CARGO_PKG_VERSION")).into();
        Self { version: VERSION, written_by, system, sources }
    }

    /// The bundle in a file, if that is what the file is.
    pub fn read(source: &Source) -> Result<Option<Self>> {
        #[derive(Deserialize)]
        struct Head {
            spoolcast_bundle: u32,
        }
        let is_bundle = source.text.trim_start().starts_with('{') && source.text.contains("\"spoolcast_bundle\"");
        if !is_bundle {
            return Ok(None);
        }
        let damaged = |error| Error::in_file(&source.name, format!("the bundle is damaged: {error}"));
        let version = serde_json::from_str::<Head>(&source.text).map_err(damaged)?.spoolcast_bundle;
        if version != VERSION {
            let message = format!("the bundle has version {version}, and this release reads up to version {VERSION}");
            return Err(Error::in_file(&source.name, message));
        }
        let mut bundle: Self = serde_json::from_str(&source.text).map_err(damaged)?;
        // Earlier releases removed only the passwords of .LOGON.
        bundle.sources = bundle.sources.into_iter().map(Source::without_passwords).collect();
        Ok(Some(bundle))
    }

    /// The text of its file.
    pub fn to_json(&self) -> String {
        serde_json::to_string_pretty(self).expect("a bundle has only string keys") + "\n"
    }

    /// The files that it stands for. Its system is one of them, so that later files and settings override it.
    pub fn into_sources(self) -> impl Iterator<Item = Source> {
        let system: String = self.system.iter().map(|(key, value)| format!("{key} = {value}\n")).collect();
        [Source::new("(bundle).toml", system)].into_iter().chain(self.sources)
    }
}

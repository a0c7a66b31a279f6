//! All that happens to the inputs of a run before its first statement.

use itertools::Itertools;
use spoolcast_catalog::{Catalog, SettingError, System};
use spoolcast_import::{AmpCount, Fault, Importer};
use spoolcast_report::words;

use super::{Unread, UnreadKind};
use crate::input::{Error, Inputs, LeftOut, Result, Source};

/// The name of the script that the dictionary views make.
pub(crate) const DICTIONARY: &str = "(dictionary exports)";

/// What loading has to say of the inputs.
#[derive(Clone, Default)]
pub(crate) struct Loaded {
    pub warnings: Vec<String>,
    pub left_out: Vec<LeftOut>,
    /// Parts of files that were read.
    pub unread: Vec<Unread>,
    /// Whether a system file or a setting gives the number of AMPs.
    pub sets_amps: bool,
    /// What the number of AMPs was taken from, failing that.
    pub amp_count: Option<AmpCount>,
    amp_counts: Vec<AmpCount>,
}

impl Loaded {
    /// Applies system files, settings and exports to `catalog`, and returns the scripts.
    pub fn load(&mut self, catalog: &mut Catalog, mut inputs: Inputs, importer: &mut Importer) -> Result<Vec<Source>> {
        inputs.drop_foreign();
        self.left_out = std::mem::take(&mut inputs.left_out);
        self.warnings = LeftOut::warnings(&self.left_out);
        let sources = std::mem::take(&mut inputs.sources);
        let (systems, others): (Vec<_>, Vec<_>) = sources.into_iter().partition(|source| source.has_extension("toml"));
        if !(systems.is_empty() && inputs.settings.is_empty()) {
            configure(catalog.system_mut(), &systems, &inputs.settings)?;
            // No setting can give 0, so it shows whether any was given, even one that is the default.
            let mut unset = System { amps: 0, ..System::default() };
            configure(&mut unset, &systems, &inputs.settings)?;
            self.sets_amps = unset.amps != 0;
        }

        let mut scripts = Vec::new();
        for source in others {
            self.note_unread_shell(&source);
            let Source { name, mut text } = inputs.prepare(source);
            let import = importer.read(catalog, &name, &text).map_err(|fault| Error::of_fault(&name, fault))?;
            if let Some(import) = import {
                self.warnings.extend(import.warnings.into_iter().map(|it| Error::of_fault(&name, it).to_string()));
                self.note_passed_over(&name, &import.passed_over);
                text = import.sql;
            }
            scripts.push(Source { name, text });
        }
        let (ddl, warnings) = importer.take_ddl();
        self.warnings.extend(warnings);
        scripts.insert(0, Source::new(DICTIONARY, ddl));
        self.amp_counts = [importer.take_amp_counts(), inputs.amp_counts].concat();
        Ok(scripts)
    }

    /// Gives the system the number of AMPs that the inputs show, unless it has been given one.
    pub fn adopt_amp_count(&mut self, catalog: &mut Catalog) -> Result<()> {
        if self.sets_amps || catalog.system.amps != System::default().amps {
            return Ok(());
        }
        if let Some(count) = AmpCount::best(&self.amp_counts) {
            let set = catalog.system_mut().set("amps", &count.amps.to_string());
            set.map_err(|error| Error::in_file(&count.file, error))?;
            self.amp_count = Some(count.clone());
        }
        Ok(())
    }

    /// Warns of each number of AMPs that the inputs show and the system does not have.
    pub fn check_amp_counts(&mut self, system: &System) {
        let origin = self.amp_count.as_ref().map_or("as it was set".into(), |count| format!("by {}", count.source()));
        for other in self.amp_counts.iter().filter(|other| other.amps != system.amps).unique_by(|other| other.amps) {
            self.warnings.push(format!(
                "the AMP count is {}, {origin}, but would be {} by {}",
                system.amps,
                other.amps,
                other.source()
            ));
        }
    }

    fn note_unread_shell(&mut self, source: &Source) {
        let lines = spoolcast_sql::unread_shell(&source.text);
        if let Some(&first) = lines.first() {
            let lines = words::plural(lines.len(), "line");
            let reason = format!("only what `bteq <<` is fed is read, and not {lines} of shell that may run SQL");
            self.note_unread(Unread { kind: UnreadKind::Shell, file: source.name.clone(), line: first, reason });
        }
    }

    fn note_passed_over(&mut self, file: &str, lines: &[(usize, String)]) {
        if let Some(&(line, _)) = lines.iter().find(|(_, text)| spoolcast_sql::may_hold_sql(text)) {
            let reason = "this SQL stands among exports and is not read; save it in a file of its own".into();
            self.note_unread(Unread { kind: UnreadKind::Statement, file: file.into(), line, reason });
        }
    }

    fn note_unread(&mut self, unread: Unread) {
        self.warnings.push(unread.to_string());
        self.unread.push(unread);
    }
}

fn configure(system: &mut System, files: &[Source], settings: &[(String, String)]) -> Result<()> {
    for Source { name, text } in files {
        system.apply_toml(text).map_err(|error| match error {
            SettingError::Toml { line, message } => Error::of_fault(name, Fault::on_line(line, message)),
            error => Error::in_file(name, error),
        })?;
    }
    for (key, value) in settings {
        system.set(key, value)?;
    }
    Ok(())
}

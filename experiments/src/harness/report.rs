//! An experiment's findings under three sets of coefficients, stamped and written.

use std::fmt::{self, Write};
use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result};
use itertools::Itertools;
use spoolcast::catalog::{Origin, Work};

use super::table::row;
use super::{Claim, Experiment, Findings, Setup, Table};

/// The factors on the assumed coefficients in the reruns.
const RERUNS: [(&str, f64); 2] = [("halved", 0.5), ("doubled", 2.0)];

/// What came of an experiment.
pub struct Report<'a> {
    experiment: &'a Experiment,
    setup: &'a Setup,
    /// Of the run with the coefficients as they were set up.
    pub findings: Findings,
    /// One for each of [`RERUNS`], or none.
    reruns: Vec<Findings>,
}

impl<'a> Report<'a> {
    /// Runs the experiment as set up, and with the assumed coefficients halved and doubled.
    pub fn of(experiment: &'a Experiment, setup: &'a Setup) -> Result<Self> {
        let run = |factor: f64| {
            let mut setup = setup.clone();
            let mut findings = Findings::default();
            for work in Work::ALL.into_iter().filter(|work| matches!(work.origin(), Origin::Assumed(_))) {
                setup.system.cost[work] *= factor;
            }
            (experiment.run)(&setup, &mut findings).map(|()| findings)
        };
        let findings = run(1.0)?;
        let mut reruns = Vec::new();
        if experiment.uses_costs && !setup.once {
            for (_, factor) in RERUNS {
                reruns.push(run(factor)?);
            }
        }
        Ok(Self { experiment, setup, findings, reruns })
    }

    /// Writes the tables and plots, `claims.csv`, `system.toml`, and a `README.md` that shows them with their stamp.
    pub fn write(&self, folder: &Path) -> Result<()> {
        let write = |name: &str, text: &str| {
            let written = fs::create_dir_all(folder).and_then(|()| fs::write(folder.join(name), text));
            written.with_context(|| format!("cannot write {}", folder.join(name).display()))
        };
        let stamp = self.stamp();
        for (name, basis, text) in &self.findings.files {
            let label = r##"<text x="99%" y="100%" dy="-4" text-anchor="end" font-family="sans-serif" font-size="10" fill="#777">"##;
            // A picture is shown far from its page, so it carries the stamp in its corner.
            match text.rsplit_once("</svg>") {
                Some((svg, _)) => write(name, &format!("{svg}{label}{}; {stamp}</text></svg>\n", basis.name()))?,
                None => write(name, text)?,
            }
        }
        write("claims.csv", &self.claims().csv())?;
        write("system.toml", &self.setup.system.to_toml())?;
        write("README.md", &self.page(&stamp)?)
    }

    fn stamp(&self) -> String {
        let git = Command::new("git").args(["-C", env!("CARGO_MANIFEST_DIR"), "rev-parse", "--short", "HEAD"]).output();
        let commit = git.ok().filter(|git| git.status.success());
        let commit = commit.map_or(String::new(), |git| format!(" ({})", String::from_utf8_lossy(&git.stdout).trim()));
        let build = if cfg!(debug_assertions) { ", debug build" } else { "" };
        let sizes = self.setup.size("", ", quick sizes");
        format!("spoolcast {}{commit}, seed {}{build}{sizes}", env!("CARGO_PKG_VERSION"), self.setup.seed)
    }

    /// The same claim in each rerun that makes it.
    fn reruns_of(&self, claim: &Claim) -> Vec<Option<&Claim>> {
        self.reruns.iter().map(|rerun| rerun.claims.iter().find(|other| other.statement == claim.statement)).collect()
    }

    /// Whether the verdict is the same in the reruns.
    fn survival(&self, claim: &Claim) -> String {
        if !self.experiment.uses_costs {
            return "no coefficient takes part".into();
        }
        if self.setup.once {
            return "not rerun".into();
        }
        let differs = |other: &Option<&Claim>| other.is_none_or(|other| other.holds != claim.holds);
        let changed = RERUNS.iter().zip(self.reruns_of(claim)).filter(|(_, other)| differs(other));
        let names = changed.map(|((name, _), _)| name).join(" or ");
        if names.is_empty() { "survives halving and doubling".into() } else { format!("changes when {names}") }
    }

    fn claims(&self) -> Table {
        let mut table = Table::new(&["claim", "basis", "verdict", "survival", "evidence", "halved", "doubled"]);
        for claim in &self.findings.claims {
            let reruns = self.reruns_of(claim);
            let evidence = |at: usize| reruns.get(at).copied().flatten().map_or("", |other| &other.evidence);
            let basis = claim.basis.name();
            let survival = self.survival(claim);
            table.push(row![
                &claim.statement,
                basis,
                verdict(claim),
                survival,
                &claim.evidence,
                evidence(0),
                evidence(1)
            ]);
        }
        table
    }

    fn page(&self, stamp: &str) -> Result<String> {
        let Findings { inputs, missing, claims, files } = &self.findings;
        let mut page = format!("# {}\n\n", self.experiment.question);
        missing.iter().try_for_each(|what| writeln!(page, "**Not run:** {what}\n"))?;
        writeln!(page, "| Claim | Basis | Verdict | Evidence | Assumed coefficients |\n|---|---|---|---|---|")?;
        for claim @ Claim { statement, basis, evidence, .. } in claims {
            let basis = basis.name();
            let verdict = verdict(claim);
            let survival = self.survival(claim);
            writeln!(page, "| {statement} | {basis} | {verdict} | {evidence} | {survival} |")?;
        }
        for (name, basis, _) in files {
            let image = if name.ends_with(".svg") { "!" } else { "" };
            writeln!(page, "\n{image}[{name}, {}]({name})", basis.name())?;
        }
        writeln!(page, "\n## Stamp\n\n- {stamp}")?;
        inputs.iter().try_for_each(|input| writeln!(page, "- {input}"))?;
        writeln!(page, "- Other settings: [system.toml](system.toml). The reruns' figures: [claims.csv](claims.csv).")?;
        Ok(page)
    }
}

fn verdict(claim: &Claim) -> &'static str {
    if claim.holds { "holds" } else { "fails" }
}

impl fmt::Display for Report<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        writeln!(f, "{}: {}", self.experiment.name, self.experiment.question)?;
        for claim @ Claim { statement, basis, evidence, .. } in &self.findings.claims {
            writeln!(
                f,
                "  {}  {statement}\n         {evidence} ({}; {})",
                verdict(claim),
                basis.name(),
                self.survival(claim)
            )?;
        }
        self.findings.missing.iter().try_for_each(|what| writeln!(f, "  not run: {what}"))
    }
}

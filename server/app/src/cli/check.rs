//! `fortwarp check`

mod fix;
mod github;
mod report;
mod sarif;
mod text;

use std::path::PathBuf;

use anyhow::Result;
use fortwarp_ide::{Finding, RULES, Rule, Severity, assumptions, check_files, find_rule};
use fortwarp_workspace::Level;
use serde_json::json;

use self::report::Report;
use super::flags::Format;
use super::output::note;
use super::target::Target;
use super::{Flags, Status, output};
use crate::project::save_all;
use crate::shown::{counted, shown_path};

/// The summary counts the files that have this finding, and fixing must add none, so it always runs.
const SYNTAX_ERROR: &str = "syntax-error";

#[derive(clap::Args)]
pub struct Args {
    /// Files and folders; the current folder by default
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Apply the safe fixes
    #[arg(long)]
    fix: bool,
    /// Apply the fixes that need review too
    #[arg(long)]
    unsafe_fixes: bool,
    /// Show the fixes as a diff, and write nothing
    #[arg(long)]
    diff: bool,
    /// Report only these rules
    #[arg(long, value_name = "CODE,...", value_delimiter = ',', value_parser = find_rule)]
    select: Vec<&'static Rule>,
    /// Do not report these rules
    #[arg(long, value_name = "CODE,...", value_delimiter = ',', value_parser = find_rule)]
    ignore: Vec<&'static Rule>,
}

impl Args {
    fn wants(&self, code: &str) -> bool {
        let lists = |rules: &[&Rule]| rules.iter().any(|rule| rule.code == code);
        (self.select.is_empty() || lists(&self.select)) && !lists(&self.ignore)
    }
}

pub fn run(args: &Args, flags: &Flags) -> Result<Status> {
    let mut config = flags.config()?;
    let unwanted = RULES.iter().filter(|rule| !args.wants(rule.code) && rule.code != SYNTAX_ERROR);
    config.rules.extend(args.select.iter().map(|rule| (rule.code.into(), Level::On)));
    config.rules.extend(unwanted.map(|rule| (rule.code.into(), Level::Off)));

    let mut report = Report::default();
    let mut rewrites = Vec::new();
    for mut target in Target::open_all(&args.paths, flags, &config)? {
        if args.diff {
            add_findings(&mut report, &mut target, args);
            rewrites.extend(fix::fix_in_memory(&mut target, args).0);
            continue;
        }
        if args.fix || args.unsafe_fixes {
            let (rewrites, fixes) = fix::fix_in_memory(&mut target, args);
            save_all(&rewrites)?;
            note(format_args!("Applied {} in {}.", counted(fixes, "fix"), counted(rewrites.len(), "file")));
        }
        add_findings(&mut report, &mut target, args);
        // Freeing every syntax tree takes a good part of the time that building them did.
        if args.paths.len() <= 1 {
            std::mem::forget(target);
        }
    }

    let named = rewrites.iter().map(|rewrite| (rewrite, shown_path(&rewrite.path)));
    match flags.format {
        Format::Text if args.diff => {
            output::print_patch(&named.flat_map(|(rewrite, name)| rewrite.patch(&name)).collect::<Vec<_>>())?
        }
        Format::Text => output::print_coloured(&text::render(&report, output::has_colour(), args.select.is_empty()))?,
        Format::Json => {
            let mut document =
                json!({"findings": report.findings, "summary": report.summary, "notes": report.assumptions});
            if args.diff {
                document["diff"] = named.map(|(rewrite, name)| rewrite.diff(&name)).collect::<String>().into();
            }
            output::print_json(document)?;
        }
        Format::Sarif => output::print_document(&sarif::render(&report))?,
        Format::Github => output::print(&github::render(&report))?,
    }
    if flags.format != Format::Json {
        output::note_assumptions(&report.assumptions);
    }
    Ok(match report.findings.iter().any(|finding| finding.severity > Severity::Hint) {
        true => Status::Faulty,
        false if report.omissions.is_empty() => Status::Done,
        false => Status::CouldNotRun,
    })
}

fn add_findings(report: &mut Report, target: &mut Target, args: &Args) {
    let snapshot = target.workspace.snapshot();
    let files = target.files(&snapshot);
    let checked = check_files(&snapshot, &files);
    checked.failures.iter().for_each(|failure| note(format_args!("warning: {failure}")));
    report.add(&snapshot, &files, &checked.findings, |finding: &Finding| args.wants(finding.code));
    report.assumptions.extend(assumptions(&snapshot));
    report.omissions.extend(target.omissions(&snapshot).into_iter().chain(checked.failures));
    target.warn_of_unread(&snapshot);
}

//! Results go to stdout and all else to stderr. A reader that has gone away is no fault.

use std::fmt::Display;
use std::io::{self, IsTerminal, Write};

use anyhow::{Context, Result};
use serde::Serialize;

/// Control characters come from the user's files, and must not steer the terminal.
pub fn print(text: &str) -> Result<()> {
    print_verbatim(inert(text, &[]).as_bytes())
}

/// For text with colours, whose parts have been through [`one_line`].
pub fn print_coloured(text: &str) -> Result<()> {
    print_verbatim(inert(text, &['\x1b']).as_bytes())
}

/// Exactly, unless a terminal shows it.
pub fn print_patch(patch: &[u8]) -> Result<()> {
    if io::stdout().is_terminal() { print(&String::from_utf8_lossy(patch)) } else { print_verbatim(patch) }
}

fn print_verbatim(bytes: &[u8]) -> Result<()> {
    let mut stdout = io::stdout().lock();
    match stdout.write_all(bytes).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        outcome => outcome.context("cannot write the results"),
    }
}

/// Keeps line ends, tabs and the control characters that are `kept`.
fn inert(text: &str, kept: &[char]) -> String {
    let is_unsafe = |letter: char| letter.is_control() && !matches!(letter, '\n' | '\t') && !kept.contains(&letter);
    text.split("\r\n").map(|line| line.replace(is_unsafe, "\u{fffd}")).collect::<Vec<_>>().join("\r\n")
}

pub fn one_line(text: &str) -> String {
    text.replace(['\t', '\n'], " ").replace(char::is_control, "\u{fffd}")
}

pub fn print_document(document: &impl Serialize) -> Result<()> {
    let mut text = serde_json::to_string_pretty(document)? + "\n";
    // JSON need not escape these, but some terminals obey them.
    while let Some(control) = text.chars().find(|letter| ('\u{7f}'..='\u{9f}').contains(letter)) {
        text = text.replace(control, &format!("\\u{:04x}", u32::from(control)));
    }
    print_verbatim(text.as_bytes())
}

/// Prints the fields of `body` as one JSON document, behind its `version`.
pub fn print_json(body: impl Serialize) -> Result<()> {
    #[derive(Serialize)]
    struct Document<T> {
        version: u32,
        #[serde(flatten)]
        body: T,
    }
    print_document(&Document { version: 1, body })
}

/// A line on stderr.
pub fn note(line: impl Display) {
    let _ = writeln!(io::stderr(), "{}", inert(&line.to_string(), &[]));
}

/// Says on stderr what had to be assumed about the build.
pub fn note_assumptions(assumptions: &[String]) {
    assumptions.iter().for_each(|assumption| note(format_args!("note: {assumption}")));
}

pub fn has_colour() -> bool {
    let is_set = |name| std::env::var_os(name).is_some_and(|value| !value.is_empty());
    !is_set("NO_COLOR") && (is_set("CLICOLOR_FORCE") || io::stdout().is_terminal())
}

//! Finds out whether a difference comes from the loop itself, by running the kernel in order and watching it.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use fortwarp_ide::kernels::Planned;
use fortwarp_kernel::cuda::Translation;
use fortwarp_kernel::oracle::{Hazard, HazardKind, UNSET_VARIABLE, Watched, actual_file};
use fortwarp_worker::Control;
use fortwarp_workspace::Snapshot;

use super::closeness::{differences, disagreement};
use super::programs::{Outputs, read_outputs};
use crate::measure::tools::{Compilers, Tool};

pub(super) enum Cause {
    /// `agrees` is false if the loop is at fault, and unknown if the made-up inputs may be.
    UsersLoop {
        agrees: Option<bool>,
        account: String,
    },
    /// In order, the kernel gives gfortran's outputs.
    ParallelRun,
    Translation,
}

pub(super) struct Search<'s> {
    pub snapshot: &'s Snapshot,
    pub planned: &'s Planned,
    pub translation: &'s Translation,
    pub folder: &'s Path,
    pub compilers: &'s Compilers,
    pub control: &'s Control<'s>,
}

impl Search<'_> {
    pub fn run(&self, expected: &Outputs, is_large: bool) -> Result<Cause> {
        let watched = Watched::new(self.snapshot.program(), &self.planned.plan).context("the kernel was refused")?;
        fs::write(self.folder.join("watched.cpp"), watched.source())?;
        let (status, log) = self.compilers.cxx(self.folder, "watched", is_large)?.finish(self.control)?;
        ensure!(status.success(), "{}", log.lines().find(|line| line.contains("error")).unwrap_or(&log));
        // As integers these are 0 and 1.
        let (hazard, outputs) = self.watch(&watched, "0.375")?;
        let is_same = |a: &Outputs, b: &Outputs| {
            differences(self.translation, a, b).is_some_and(|found| disagreement(&found).is_none())
        };
        Ok(match (hazard, outputs) {
            // A value that is only copied about decides nothing.
            (Some(_), Some(first))
                if self.watch(&watched, "1.625")?.1.is_some_and(|second| is_same(&first, &second)) =>
            {
                if is_same(expected, &first) { Cause::ParallelRun } else { Cause::Translation }
            }
            (Some(hazard), _) => self.blame(&hazard),
            (None, Some(outputs)) if is_same(expected, &outputs) => Cause::ParallelRun,
            (None, _) => Cause::Translation,
        })
    }

    /// What the program found last, and its outputs if it ran to the end.
    fn watch(&self, watched: &Watched, unset_value: &str) -> Result<(Option<Hazard>, Option<Outputs>)> {
        for output in &self.translation.outputs {
            // There is none yet if the GPU ran the kernel.
            let _ = fs::remove_file(self.folder.join(actual_file(self.translation.variables[*output])));
        }
        let mut command = Command::new(self.folder.join("watched"));
        let (status, log) =
            Tool::start(command.env(UNSET_VARIABLE, unset_value), self.folder, "watched")?.finish(self.control)?;
        let hazard = log.lines().rev().find_map(|line| watched.hazard(&self.planned.plan, line));
        ensure!(status.success() || hazard.is_some(), "the search for it failed ({status}): {}", log.trim());
        Ok((hazard, read_outputs(self.folder, self.translation, actual_file).ok()))
    }

    fn blame(&self, hazard: &Hazard) -> Cause {
        let [own, other, nest] =
            [hazard.span, hazard.other, hazard.nest].map(|span| self.snapshot.locate(span).short());
        let (element, both) = (&hazard.element, if own == other { own.clone() } else { format!("{other} and {own}") });
        let crossing = |write: &str, read: &str| {
            format!("one iteration of the loop at {nest} writes `{element}` at {write}, and another reads it at {read}")
        };
        let what = match hazard.kind {
            HazardKind::Writes => format!("a race: two iterations of the loop at {nest} write `{element}`, at {both}"),
            HazardKind::ReadsWritten => format!("a race: {}", crossing(&other, &own)),
            HazardKind::WritesRead => format!("a race: {}", crossing(&own, &other)),
            HazardKind::LastValue => format!(
                "a race: {own} reads `{element}`, which any iteration of the loop at {nest} may have written last"
            ),
            HazardKind::Unset => {
                format!("an uninitialised read: {own} reads `{element}`, which is private and has no value yet")
            }
            HazardKind::Order => {
                let account =
                    format!("they depend on the order of the atomic updates of `{element}` at {both}, which is free");
                return Cause::UsersLoop { agrees: None, account };
            }
        };
        match hazard.is_inherent {
            true => Cause::UsersLoop { agrees: Some(false), account: format!("the loop has {what}") },
            false => Cause::UsersLoop {
                agrees: None,
                account: format!(
                    "on the made-up inputs the loop has {what}; if real ones cannot, set sizes that belong together with --set"
                ),
            },
        }
    }
}

//! Kernels in the editor: their lenses, code actions and inlay hints.

mod markdown;
mod measuring;
mod registers;
mod tuning;

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use fortwarp_device::Gpu;
use fortwarp_ide::kernels::{self, Figures, Planned, Registers, Subject};
use fortwarp_kernel::plan::Options;
use fortwarp_sema::Value as FortranValue;
use fortwarp_workspace::size_name;
use serde::Deserialize;
use serde_json::json;
use tower_lsp::lsp_types::{
    CodeAction, CodeActionKind, CodeActionParams, CodeLens, InlayHint, InlayHintLabel, InlayHintTooltip, Range, Url,
};

pub use self::measuring::{MEASURE, MEASURE_PROCEDURE, SHOW_CUDA, measure, measure_procedure, show_cuda};
pub use self::registers::keep_compiling;
pub use self::tuning::{APPLY_TUNING, TUNE, apply, tune};
use super::actions::command_on_line;
use super::lenses::lens;
use super::lock;
use super::session::Session;
use super::world::View;
use crate::gpu::GpuOrigin;
use crate::history::History;
use crate::measure::Lab;

#[derive(Default)]
pub struct Kernels {
    lab: Mutex<Option<Arc<Lab>>>,
    registers: registers::Counts,
    offers: tuning::Offers,
}

impl Session {
    /// The workers for the current settings.
    pub fn lab(&self) -> anyhow::Result<Arc<Lab>> {
        let (options, mut lab) = (&self.preferences().worker, lock(&self.kernels.lab));
        if let Some(lab) = lab.as_ref().filter(|lab| lab.options == *options) {
            return Ok(lab.clone());
        }
        self.kernels.registers.clear();
        Ok(lab.insert(Arc::new(Lab::new(options)?)).clone())
    }
}

impl View {
    /// The kernels of the procedure that holds a line, from 0.
    fn kernels_around(&self, line: u32) -> Vec<Subject<'_>> {
        let at = self.snapshot.cursor_from_line(self.file, line);
        let procedure = at.and_then(|at| kernels::procedure_at(&self.snapshot, at));
        let mut all = kernels::in_file(&self.snapshot, self.file);
        all.retain(|subject| Some(subject.procedure()) == procedure);
        all
    }

    /// The kernel or loop that holds a line, from 0.
    pub fn subject_on(&self, line: u32) -> Option<Subject<'_>> {
        let subject = kernels::measurable_at(&self.snapshot, self.snapshot.cursor_from_line(self.file, line)?)?;
        (matches!(subject, Subject::Global(_)) || self.line_of(subject) <= line).then_some(subject)
    }

    pub fn line_of(&self, subject: Subject) -> u32 {
        self.snapshot.locate(subject.header(self.snapshot.program())).line - 1
    }
}

impl Figures for View {
    fn gpu(&self) -> (Gpu, bool) {
        let chosen = self.session.preferences().worker.target_gpu(self.snapshot.config());
        chosen.map_or((Gpu::fallback(), true), |(gpu, origin)| (gpu, origin == GpuOrigin::Assumed))
    }

    fn registers(&self, planned: &Planned, gpu: &Gpu) -> Registers {
        registers::of(self, planned, gpu)
    }

    fn measured(&self, planned: &Planned) -> Option<String> {
        let history = History::of(self.snapshot.locate(planned.plan.kernel.header).path);
        let (record, is_at_own_sizes) = history.latest(&self.snapshot, planned)?;
        Some(format!("{}{}", if is_at_own_sizes { "" } else { "at other sizes, " }, record.headline()?))
    }
}

pub fn lenses(view: &View) -> Vec<CodeLens> {
    let history = History::of(view.text().path());
    let lens_of = |subject: Subject| {
        let latest =
            (!history.is_empty()).then(|| history.latest(&view.snapshot, &Planned::of(&view.snapshot, subject)));
        let title = latest.flatten().map_or("Measure this loop".to_owned(), |(record, is_at_own_sizes)| {
            let sizes = if is_at_own_sizes { "" } else { ", at other sizes" };
            format!("{} (fortwarp's kernel{sizes}); measure again", record.brief())
        });
        let offer = tuning::offer(view, subject).map(|(title, _)| (title, APPLY_TUNING));
        let line = view.line_of(subject);
        let lenses = [(title, MEASURE)].into_iter().chain(offer);
        lenses.map(move |(title, command)| lens(line, title, command, json!({"uri": view.uri, "line": line})))
    };
    kernels::in_file(&view.snapshot, view.file).into_iter().flat_map(lens_of).collect()
}

pub fn actions(view: &View, params: &CodeActionParams) -> Vec<CodeAction> {
    let line = params.range.start.line;
    let action = |(title, command)| command_on_line(view, line, title, command);
    let Some(subject) = view.subject_on(line) else { return Vec::new() };
    let mut offered = vec![("Measure this loop", MEASURE), ("Show CUDA", SHOW_CUDA)];
    if subject.region().is_some() || matches!(subject, Subject::Global(_)) {
        offered.insert(1, ("Tune this loop", TUNE));
    }
    if view.kernels_around(line).len() > 1 {
        offered.push(("Measure each kernel of this procedure", MEASURE_PROCEDURE));
    }
    let rewrite = |(title, edit)| CodeAction {
        title,
        kind: Some(CodeActionKind::REFACTOR_REWRITE),
        edit: Some(edit),
        ..CodeAction::default()
    };
    let sizes = kernels::size_comment(&view.snapshot, subject)
        .and_then(|edits| Some(("Write this loop's sizes in a comment".to_owned(), view.workspace_edit(&edits)?)));
    let tuned = tuning::offer(view, subject).map(rewrite);
    tuned.into_iter().chain(offered.into_iter().map(action)).chain(sizes.map(rewrite)).collect()
}

pub fn hints(view: &View, range: Range) -> Vec<InlayHint> {
    let is_wanted = |span| view.own_range(span).is_some_and(|own| own.start <= range.end && range.start <= own.end);
    let hint = |hint: kernels::Hint| {
        Some(InlayHint {
            position: view.own_range(hint.header)?.end,
            label: InlayHintLabel::String(hint.label),
            tooltip: hint.tooltip.map(InlayHintTooltip::String),
            padding_left: Some(true),
            kind: None,
            text_edits: None,
            padding_right: None,
            data: None,
        })
    };
    kernels::hints(&view.snapshot, view.file, is_wanted).into_iter().filter_map(hint).collect()
}

/// What the commands about a loop take. Lines count from 0.
#[derive(Deserialize)]
pub struct LoopArgument {
    pub uri: Url,
    pub line: u32,
    #[serde(default)]
    sizes: Option<HashMap<String, i64>>,
}

impl LoopArgument {
    pub fn options(&self) -> Options {
        let sizes = self.sizes.iter().flatten().map(|(name, value)| (size_name(name), FortranValue::Integer(*value)));
        Options { overrides: sizes.collect(), ..Options::default() }
    }
}

/// What the files of a report are named after: `stiff-12`.
fn report_stem(view: &View, detail: impl std::fmt::Display) -> String {
    format!("{}-{detail}", view.text().path().file_stem().unwrap_or_default().display())
}

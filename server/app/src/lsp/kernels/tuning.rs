//! "Tune this loop", and the edit that it offers afterwards.

use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use anyhow::{Context, bail};
use fortwarp_ide::TextEdit;
use fortwarp_ide::kernels::{Subject, text_hash};
use fortwarp_source::{FileRange, TextRange, TextSize};
use fortwarp_worker::Control;
use serde_json::{Value, json};
use tower_lsp::jsonrpc::Result;
use tower_lsp::lsp_types::request::ApplyWorkspaceEdit;
use tower_lsp::lsp_types::{ApplyWorkspaceEditParams, WorkspaceEdit};

use super::{LoopArgument, lock, markdown, report_stem};
use crate::lsp::commands::{parsed, view_of};
use crate::lsp::jobs::{Outcome, Report};
use crate::lsp::markup::{escaped, fenced};
use crate::lsp::session::{Need, Session, failure};
use crate::lsp::world::View;
use crate::measure::Request;
use crate::project::Rewrite;
use crate::tune::{DEFAULT_BUDGET_SECONDS, MAX_BUDGET_SECONDS, Tuning};

pub const TUNE: &str = "fortwarp.tune";
pub const APPLY_TUNING: &str = "fortwarp.applyTuning";

#[derive(Default)]
pub struct Offers(Mutex<Vec<Offer>>);

/// It stands while the loop's own lines do, wherever they move.
struct Offer {
    key: Key,
    title: String,
    /// How far above the kernel's first line `old` starts.
    lines_above: u32,
    old: String,
    new: String,
}

/// The file, the procedure and the hash of the kernel's code.
type Key = (PathBuf, String, u64);

fn key(view: &View, subject: Subject) -> Key {
    let program = view.snapshot.program();
    let procedure = program.scope(subject.procedure()).name.to_string();
    (view.text().path().into(), procedure, text_hash(program, [subject.span(program)]))
}

impl Offer {
    fn new(view: &View, subject: Subject, title: String, rewrite: &Rewrite) -> Self {
        let [old, new] = [&*rewrite.old, &rewrite.new].map(|text| text.split_inclusive('\n').collect::<Vec<_>>());
        let before = old.iter().zip(&new).take_while(|(a, b)| a == b).count();
        let after = old[before..].iter().rev().zip(new[before..].iter().rev()).take_while(|(a, b)| a == b).count();
        // The lines from the kernel's first on must match too, or a comment added among them would misplace the edit.
        let first = before.min(view.line_of(subject) as usize);
        let [old, new] = [old, new].map(|lines| lines[first..lines.len() - after].concat());
        Self { key: key(view, subject), title, lines_above: view.line_of(subject) - first as u32, old, new }
    }
}

/// The title and the edit of what tuning found for a kernel.
pub fn offer(view: &View, subject: Subject) -> Option<(String, WorkspaceEdit)> {
    let offers = lock(&view.session.kernels.offers.0);
    let offer = offers.iter().find(|offer| offer.key == key(view, subject))?;
    let line = view.line_of(subject).checked_sub(offer.lines_above)?;
    let range = TextRange::at(view.text().full_line_range(line).start(), TextSize::of(&offer.old));
    let edit = TextEdit { range: FileRange { file: view.file, range }, text: offer.new.clone() };
    (view.text().slice(range) == offer.old).then(|| Some((offer.title.clone(), view.workspace_edit([&edit])?)))?
}

pub async fn tune(session: Arc<Session>, argument: Value) -> Result<Value> {
    let budget = argument["budget"].as_u64().unwrap_or(DEFAULT_BUDGET_SECONDS).clamp(1, MAX_BUDGET_SECONDS);
    let argument: LoopArgument = parsed(argument)?;
    let view = view_of(&session, &argument.uri).await?;
    let place = Some((argument.uri.clone(), argument.line));
    let job = session.start_job("Tuning".into(), place, move |job| {
        let subject = view.subject_on(argument.line).context("this line is in no kernel or loop")?;
        let step = Mutex::new(String::new());
        let control = Control {
            cancel: job.cancel.clone(),
            progress: &|progress| job.progress(format_args!("{}: {progress}", lock(&step))),
            ..Control::default()
        };
        let say = |message: String| {
            job.progress(&message);
            *lock(&step) = message;
        };
        let request = Request { options: argument.options(), ..Request::default() };
        let tuning =
            view.session.lab()?.tune(&view.snapshot, subject, &request, Duration::from_secs(budget), &control, &say)?;
        if let Some(refusal) = &tuning.baseline.refusal {
            bail!("{}:{}: {}", refusal.file, refusal.line, refusal.reason);
        }
        let (mut offers, own) = (lock(&view.session.kernels.offers.0), key(&view, subject));
        offers.retain(|offer| offer.key != own);
        offers.extend(tuning.winner().filter(|winner| winner.rewrite.path == view.text().path()).map(|winner| {
            let speedup = winner.speedup.unwrap_or(1.0);
            let title = format!("Apply: {} ({speedup:.2} times as fast in fortwarp's kernel)", winner.description);
            Offer::new(&view, subject, title, &winner.rewrite)
        }));
        let name = format!("{}-tuning.md", report_stem(&view, tuning.baseline.line));
        Ok(Outcome { report: Some(Report::new(name, page(&tuning))), summary: Some(tuning.conclusion) })
    });
    Ok(json!({"job": job.await}))
}

/// What the lens of an offer runs.
pub async fn apply(session: Arc<Session>, argument: Value) -> Result<Value> {
    let LoopArgument { uri, line, .. } = parsed(argument)?;
    let offered = session.answer(&uri, Need::Complete, move |view| offer(view, view.subject_on(line)?)).await?;
    let (title, edit) = offered.ok_or_else(|| failure("this loop has changed since it was tuned; tune it again"))?;
    let answer = session.ask::<ApplyWorkspaceEdit>(ApplyWorkspaceEditParams { label: Some(title), edit }).await;
    Ok(json!({"applied": answer.is_some_and(|answer| answer.applied)}))
}

fn page(tuning: &Tuning) -> String {
    let edit = tuning.winner().map_or(String::new(), |winner| {
        format!("{}\n\nThe loop's lens and its code actions apply this.\n\n", fenced("diff", &winner.diff))
    });
    format!(
        "# Tuning {}\n\n{}\n\n{edit}{}\n{}",
        escaped(&tuning.baseline.title()),
        escaped(&tuning.conclusion),
        markdown::table(&tuning.table()),
        markdown::list(&tuning.remarks())
    )
}

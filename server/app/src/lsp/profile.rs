//! The user's own profiles in the editor: times on lenses, and the command that makes a profile.

use std::sync::Arc;

use anyhow::Context;
use fortwarp_ide::kernels::{self, Subject};
use fortwarp_ide::profile::{Profile, describe_timing, ncu_command};
use serde_json::{Value, json};
use tower_lsp::jsonrpc::Result;
use tower_lsp::lsp_types::{CodeAction, CodeActionParams, CodeLens};

use super::actions::command_on_line;
use super::commands::{parsed, view_of};
use super::jobs::{Outcome, Report};
use super::kernels::LoopArgument;
use super::lenses::lens;
use super::markup::fenced;
use super::session::Session;
use super::world::View;
use crate::shown::counted;

pub const NCU_COMMAND: &str = "fortwarp.ncuCommand";

pub fn lenses(view: &View) -> Vec<CodeLens> {
    let (snapshot, profile) = (&view.snapshot, Profile::of(&view.snapshot));
    let subjects = if profile.kernels.is_empty() { Vec::new() } else { kernels::in_file(snapshot, view.file) };
    let mut lenses = Vec::new();
    for own in subjects.chunk_by(|first, next| first.procedure() == next.procedure()) {
        let argument = json!({"uri": view.uri, "line": view.line_of(own[0])});
        let id = own[0].procedure();
        let (stale, header) =
            (profile.out_of_date(id).len(), view.own_range(id.span(snapshot.program().scope(id).header)));
        if let Some(header) = header.filter(|_| stale > 0) {
            let title = format!("Your profile is out of date for {} here", counted(stale, "kernel"));
            lenses.push(lens(header.start.line, title, NCU_COMMAND, argument.clone()));
        }
        lenses.extend(own.iter().filter_map(|subject| {
            let title = describe_timing(&profile.at(snapshot, subject.header(snapshot.program())))?;
            Some(lens(view.line_of(*subject), title, NCU_COMMAND, argument.clone()))
        }));
    }
    lenses
}

fn kernel_on(view: &View, line: u32) -> Option<Subject<'_>> {
    view.subject_on(line).and(kernels::kernel_at(&view.snapshot, view.snapshot.cursor_from_line(view.file, line)?))
}

pub fn actions(view: &View, params: &CodeActionParams) -> Vec<CodeAction> {
    let line = params.range.start.line;
    let title = "Write the ncu command for this procedure's kernels";
    kernel_on(view, line).map(|_| command_on_line(view, line, title, NCU_COMMAND)).into_iter().collect()
}

/// `{uri, line}`: a page with the command. Nothing is run.
pub async fn write_command(session: Arc<Session>, argument: Value) -> Result<Value> {
    let argument: LoopArgument = parsed(argument)?;
    let view = view_of(&session, &argument.uri).await?;
    let job = session.start_job("Writing the ncu command".into(), None, move |_| {
        let procedure = kernel_on(&view, argument.line).context("this line is in no kernel")?.procedure();
        let (command, log) = ncu_command(&view.snapshot, procedure);
        let text = format!(
            "# Profiling `{}`\n\nThis profiles the first launch of each kernel by itself. Run it on a GPU node with your \
             program and its arguments, on one rank.\n\n{}\n\nThen run `fortwarp profile {log}`, or add the file to \
             `profiles` in `fortwarp.toml` to see its figures in hover.\n",
            view.snapshot.program().scope(procedure).name,
            fenced("sh", &command),
        );
        Ok(Outcome { summary: None, report: Some(Report::new(log.replace(".csv", ".md"), text)) })
    });
    Ok(json!({"job": job.await}))
}

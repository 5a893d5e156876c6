//! The commands that translate a loop and time it, each as a job.

use std::sync::Arc;

use anyhow::{Context, anyhow};
use fortwarp_ide::kernels::{Planned, Subject};
use fortwarp_worker::Control;
use serde_json::{Value, json};
use tower_lsp::jsonrpc::Result;

use super::{LoopArgument, markdown, report_stem};
use crate::lsp::commands::{parsed, view_of};
use crate::lsp::jobs::{self, Job, Outcome};
use crate::lsp::session::Session;
use crate::lsp::world::View;
use crate::measure::{Report, Request};

pub const MEASURE: &str = "fortwarp.measure";
pub const MEASURE_PROCEDURE: &str = "fortwarp.measureProcedure";
pub const SHOW_CUDA: &str = "fortwarp.showCuda";

/// `step` goes before each message of progress.
fn measure_one(
    view: &View,
    subject: Subject,
    argument: &LoopArgument,
    job: &Job,
    step: &str,
) -> anyhow::Result<Report> {
    let control = Control {
        cancel: job.cancel.clone(),
        progress: &|progress| job.progress(format_args!("{step}{progress}")),
        ..Control::default()
    };
    let request = Request { options: argument.options(), ..Request::default() };
    view.session.lab()?.measure(&view.snapshot, subject, &request, &control)
}

pub async fn measure(session: Arc<Session>, argument: Value) -> Result<Value> {
    let argument: LoopArgument = parsed(argument)?;
    let view = view_of(&session, &argument.uri).await?;
    let place = Some((argument.uri.clone(), argument.line));
    let job = session.start_job("Measuring".into(), place, move |job| {
        let subject = view.subject_on(argument.line).context("this line is in no kernel or loop")?;
        let report = measure_one(&view, subject, &argument, job, "")?;
        if let Some(refusal) = &report.refusal {
            return Err(anyhow!("{}:{}: {}", refusal.file, refusal.line, refusal.reason));
        }
        let summary = match (&report.not_measured, &report.previous) {
            (Some(cause), _) => format!("{}: {cause}", report.brief()),
            (_, Some(previous)) => format!("{}: {}", report.brief(), previous.change()),
            _ => report.brief(),
        };
        Ok(Outcome {
            summary: Some(summary),
            report: Some(markdown::of_kernel(&report_stem(&view, report.line), &report)),
        })
    });
    Ok(json!({"job": job.await}))
}

pub async fn measure_procedure(session: Arc<Session>, argument: Value) -> Result<Value> {
    let argument: LoopArgument = parsed(argument)?;
    let view = view_of(&session, &argument.uri).await?;
    let place = Some((argument.uri.clone(), argument.line));
    let job = session.start_job("Measuring".into(), place, move |job| {
        let subjects = view.kernels_around(argument.line);
        let procedure = subjects.first().context("this line is in no procedure with a kernel")?.procedure();
        let name = &view.snapshot.program().scope(procedure).name;
        let name = if name.is_empty() { "main" } else { name.as_str() };
        let measure = |(position, subject): (usize, &Subject)| {
            let step = format!("kernel {} of {}: ", position + 1, subjects.len());
            (view.line_of(*subject) + 1, measure_one(&view, *subject, &argument, job, &step))
        };
        let reports: Vec<_> =
            subjects.iter().enumerate().take_while(|_| !job.cancel.is_cancelled()).map(measure).collect();
        let page = markdown::of_procedure(&report_stem(&view, name), &format!("The kernels of {name}"), &reports);
        Ok(Outcome { summary: None, report: Some(page) })
    });
    Ok(json!({"job": job.await}))
}

pub async fn show_cuda(session: Arc<Session>, argument: Value) -> Result<Value> {
    let argument: LoopArgument = parsed(argument)?;
    let view = view_of(&session, &argument.uri).await?;
    let job = session.start_job("Translating".into(), None, move |_| {
        let subject = view.subject_on(argument.line).context("this line is in no kernel or loop")?;
        let planned = Planned::new(&view.snapshot, subject, &argument.options());
        let translation = planned
            .translation(&view.snapshot)
            .map_err(|refusal| anyhow!("{}: {}", view.snapshot.locate(refusal.span).short(), refusal.reason))?;
        Ok(Outcome {
            summary: None,
            report: Some(jobs::Report::new(
                report_stem(&view, view.line_of(subject) + 1) + ".cu",
                &*translation.job.source,
            )),
        })
    });
    Ok(json!({"job": job.await}))
}

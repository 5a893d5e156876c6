//! What `workspace/executeCommand` can run. Each command takes one object.

use std::sync::Arc;

use fortwarp_device::Gpu;
use fortwarp_ide::find_rule;
use fortwarp_worker::Control;
use futures::FutureExt;
use futures::future::BoxFuture;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tower_lsp::jsonrpc::{Error, Result};
use tower_lsp::lsp_types::{ExecuteCommandParams, Url};

use super::jobs::{Outcome, Report};
use super::markup::fenced;
use super::session::{Need, Session, failure};
use super::world::View;
use crate::doctor::Diagnosis;
use crate::project::Settings;

pub const CANCEL: &str = "fortwarp.cancel";

type Handler = fn(Arc<Session>, Value) -> BoxFuture<'static, Result<Value>>;

const COMMANDS: &[(&str, Handler)] = &[
    (CANCEL, |session, argument| cancel(session, argument).boxed()),
    ("fortwarp.arrays", |session, argument| super::residency::arrays(session, argument).boxed()),
    ("fortwarp.doctor", |session, argument| doctor(session, argument).boxed()),
    ("fortwarp.explain", |session, argument| explain(session, argument).boxed()),
    (super::kernels::MEASURE, |session, argument| super::kernels::measure(session, argument).boxed()),
    (super::kernels::MEASURE_PROCEDURE, |session, argument| {
        super::kernels::measure_procedure(session, argument).boxed()
    }),
    (super::kernels::SHOW_CUDA, |session, argument| super::kernels::show_cuda(session, argument).boxed()),
    (super::profile::NCU_COMMAND, |session, argument| super::profile::write_command(session, argument).boxed()),
    (super::kernels::TUNE, |session, argument| super::kernels::tune(session, argument).boxed()),
    (super::kernels::APPLY_TUNING, |session, argument| super::kernels::apply(session, argument).boxed()),
    ("fortwarp.status", |session, argument| status(session, argument).boxed()),
    ("fortwarp.timeline", |session, argument| super::residency::timeline(session, argument).boxed()),
];

pub fn names() -> Vec<String> {
    COMMANDS.iter().map(|(name, _)| name.to_string()).collect()
}

pub async fn execute(session: Arc<Session>, params: ExecuteCommandParams) -> Result<Value> {
    let unknown = || Error::invalid_params(format!("there is no command `{}`", params.command));
    let (_, handler) = COMMANDS.iter().find(|(name, _)| *name == params.command).ok_or_else(unknown)?;
    handler(session, params.arguments.into_iter().next().unwrap_or_else(|| json!({}))).await
}

pub fn parsed<T: DeserializeOwned>(argument: Value) -> Result<T> {
    serde_json::from_value(argument).map_err(|error| Error::invalid_params(error.to_string()))
}

/// The document that a command is about, once its workspace is indexed.
pub async fn view_of(session: &Arc<Session>, uri: &Url) -> Result<View> {
    let view = session.answer(uri, Need::Complete, |view| Some(view.clone())).await?;
    view.ok_or_else(|| failure("this document is no part of any Fortran source that fortwarp has read"))
}

/// `{job?}`: one job by its token, or all.
async fn cancel(session: Arc<Session>, argument: Value) -> Result<Value> {
    Ok(json!({"cancelled": session.jobs.cancel(argument["job"].as_str())}))
}

/// `{uri?}`: the report of `fortwarp doctor`, with the settings of that document's workspace.
async fn doctor(session: Arc<Session>, argument: Value) -> Result<Value> {
    let uri: Option<Url> = parsed(argument["uri"].clone())?;
    let world = session.world_where(|_| true).await?;
    let indexed = uri.and_then(|uri| Some(world.find(&uri)?.0)).or(world.workspaces.first());
    let root = indexed.map_or_else(|| ".".into(), |indexed| indexed.snapshot.root().to_path_buf());
    let preferences = session.preferences();
    let job = session.start_job("Checking the set-up".into(), None, move |job| {
        let control =
            Control { cancel: job.cancel.clone(), progress: &|progress| job.progress(progress), ..Control::default() };
        let settings = Settings::read_from(&root, &preferences.config);
        let diagnosis = Diagnosis::make(&root, &settings, &preferences.worker, &control);
        let text = format!("# fortwarp doctor\n\n{}\n", fenced("text", &diagnosis.to_string()));
        Ok(Outcome { summary: None, report: Some(Report::new("doctor.md", text)) })
    });
    Ok(json!({"job": job.await}))
}

/// `{code}`: a rule's page.
async fn explain(session: Arc<Session>, argument: Value) -> Result<Value> {
    let rule = find_rule(&parsed::<String>(argument["code"].clone())?).map_err(failure)?;
    let report = Report::new(format!("{}.md", rule.code), rule.page());
    let job = session
        .start_job(format!("Explaining {}", rule.code), None, |_| Ok(Outcome { summary: None, report: Some(report) }));
    Ok(json!({"job": job.await}))
}

/// `{uri}`: what a status bar shows.
async fn status(session: Arc<Session>, argument: Value) -> Result<Value> {
    #[derive(Deserialize)]
    struct Argument {
        uri: Url,
    }
    let Argument { uri } = parsed(argument)?;
    Ok(session.answer(&uri, Need::Quick, status_of).await?.unwrap_or_default())
}

fn status_of(view: &View) -> Option<Value> {
    let (config, models) = (view.snapshot.config(), view.snapshot.models());
    let (gpu, origin) = view.session.preferences().worker.target_gpu(config).ok()?;
    let names =
        [("openacc", models.openacc), ("openmp", models.openmp), ("cuda", models.cuda), ("stdpar", models.stdpar)];
    let models: Vec<&str> = names.into_iter().filter_map(|(name, is_on)| is_on.then_some(name)).collect();
    Some(json!({
        "gpu": gpu.name,
        "gpu_source": origin,
        "known_gpus": Gpu::names(),
        "models": models,
        "memory": config.memory.unwrap_or_default(),
    }))
}

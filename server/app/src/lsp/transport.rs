//! Running tower-lsp on stdio, with a guard against each of its known faults.

use std::io;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::task::{Context, Poll};
use std::time::Duration;

use futures::FutureExt;
use futures::future::{self, BoxFuture};
use serde_json::{Value, json};
use tokio::sync::Notify;
use tower_lsp::jsonrpc::{Error, Request, Response};
use tower_lsp::{ExitedError, LspService, Server};
use tower_service::Service;

use super::Options;
use super::handlers::Backend;
use super::input::{Input, UNREADABLE};
use super::output::Output;

/// With the default of four, a few requests that wait for indexing would hold up all edits behind them.
const CONCURRENT_REQUESTS: usize = 1024;

/// How long answers that are under way may take, once the client has said `exit` or closed stdin.
const GRACE: Duration = Duration::from_millis(300);

const EDITOR_CHECKS: Duration = Duration::from_secs(2);

#[derive(Default)]
struct Lifetime {
    ended: Notify,
    was_shut_down: AtomicBool,
}

pub async fn serve(options: Options) -> io::Result<bool> {
    let (service, socket) = LspService::build(|client| Backend::new(client, options))
        .custom_method("window/workDoneProgress/cancel", Backend::cancel_progress)
        .finish();
    let backend = service.inner().clone();
    let lifetime = Arc::new(Lifetime::default());
    let own = lifetime.clone();
    let input = Input::from_stdin(move || own.ended.notify_one())?;
    let server = Server::new(input, tokio::io::stdout(), Output(socket)).concurrency_level(CONCURRENT_REQUESTS);
    // tower-lsp lives on after `exit`, and after the end of its input while it awaits the client.
    tokio::select! {
        () = server.serve(Guarded { service, lifetime: lifetime.clone() }) => {}
        () = lifetime.ended.notified().then(|()| tokio::time::sleep(GRACE)) => {}
    }
    backend.stop();
    Ok(lifetime.was_shut_down.load(Ordering::Relaxed))
}

/// lsp-types rejects the whole request for one value that it does not know, where the protocol says to ignore it. So
/// the capabilities travel as plain JSON, in the one field that may hold anything.
fn tolerable(mut params: Value) -> Value {
    if let Some(fields) = params.as_object_mut() {
        fields.retain(|name, value| name != "trace" && value != "");
        let capabilities = fields.remove("capabilities");
        fields.insert("capabilities".into(), json!({"experimental": capabilities}));
    }
    params
}

/// Another process may keep stdin open. An id that is not the parent's may belong to another container.
async fn end_with_editor(editor: Option<u64>, lifetime: Arc<Lifetime>) {
    let is_parent = || editor == Some(std::os::unix::process::parent_id().into());
    if is_parent() {
        while is_parent() {
            tokio::time::sleep(EDITOR_CHECKS).await;
        }
        lifetime.ended.notify_one();
    }
}

struct Guarded<S> {
    service: S,
    lifetime: Arc<Lifetime>,
}

impl<S> Service<Request> for Guarded<S>
where
    S: Service<Request, Response = Option<Response>, Error = ExitedError, Future: Send + 'static>,
{
    type Response = Option<Response>;
    type Error = ExitedError;
    type Future = BoxFuture<'static, Result<Option<Response>, ExitedError>>;

    fn poll_ready(&mut self, context: &mut Context) -> Poll<Result<(), ExitedError>> {
        self.service.poll_ready(context)
    }

    fn call(&mut self, mut request: Request) -> Self::Future {
        let id = request.id().cloned();
        let params = || request.params().cloned().unwrap_or_default();
        match (request.method(), &id) {
            (UNREADABLE, _) => return future::ok(serde_json::from_value(params()).ok()).boxed(),
            // tower-lsp would leave this request unanswered.
            (method, Some(id)) if method.starts_with("$/") => {
                return future::ok(Some(Response::from_error(id.clone(), Error::method_not_found()))).boxed();
            }
            ("initialize", Some(id)) => {
                tokio::spawn(end_with_editor(params()["processId"].as_u64(), self.lifetime.clone()));
                request = Request::build("initialize").id(id.clone()).params(tolerable(params())).finish();
            }
            // Some clients leave out its empty parameters, and would then never get diagnostics.
            ("initialized", None) => request = Request::build("initialized").params(json!({})).finish(),
            ("shutdown", Some(id)) => {
                self.lifetime.was_shut_down.store(true, Ordering::Relaxed);
                // lsp-mode sends `{}` as parameters, which tower-lsp rejects.
                request = Request::build("shutdown").id(id.clone()).finish();
            }
            ("exit", _) => self.lifetime.ended.notify_one(),
            _ => {}
        }
        let failed = |_| Ok(id.map(|id| Response::from_error(id, Error::internal_error())));
        AssertUnwindSafe(self.service.call(request))
            .catch_unwind()
            .map(|outcome| outcome.unwrap_or_else(failed))
            .boxed()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    struct Panicking;

    impl Service<Request> for Panicking {
        type Response = Option<Response>;
        type Error = ExitedError;
        type Future = BoxFuture<'static, Result<Option<Response>, ExitedError>>;

        fn poll_ready(&mut self, _: &mut Context) -> Poll<Result<(), ExitedError>> {
            Poll::Ready(Ok(()))
        }

        fn call(&mut self, _: Request) -> Self::Future {
            async { panic!("a fault in a handler") }.boxed()
        }
    }

    #[tokio::test]
    async fn a_handler_that_panics_fails_only_its_own_request() {
        let mut guarded = Guarded { service: Panicking, lifetime: Arc::default() };
        let response = guarded.call(Request::build("textDocument/hover").id(7).finish()).await.unwrap();
        assert_eq!(response, Some(Response::from_error(7.into(), Error::internal_error())));
    }
}

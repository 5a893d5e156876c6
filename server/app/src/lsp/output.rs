//! What the server sends by itself, mended on its way out.

use futures::StreamExt;
use futures::stream::BoxStream;
use serde_json::Value;
use tower_lsp::jsonrpc::Request;
use tower_lsp::{ClientSocket, Loopback};

use super::markup::unlinked;

pub struct Output(pub ClientSocket);

impl Loopback for Output {
    type RequestStream = BoxStream<'static, Request>;
    type ResponseSink = <ClientSocket as Loopback>::ResponseSink;

    fn split(self) -> (Self::RequestStream, Self::ResponseSink) {
        let (requests, responses) = self.0.split();
        (requests.map(mended).boxed(), responses)
    }
}

fn mended(request: Request) -> Request {
    let (method, id, params) = request.into_parts();
    let notice = match &*method {
        "window/showMessage" => Some("/message"),
        "$/progress" => Some("/value/message"),
        _ => None,
    };
    let mut request = Request::build(method);
    // tower-lsp writes `null` for no parameters, which JSON-RPC forbids.
    if let Some(mut params) = params.filter(|params| !params.is_null()) {
        if let Some(Value::String(text)) = notice.and_then(|pointer| params.pointer_mut(pointer)) {
            *text = unlinked(text);
        }
        request = request.params(params);
    }
    match id {
        Some(id) => request.id(id).finish(),
        None => request.finish(),
    }
}

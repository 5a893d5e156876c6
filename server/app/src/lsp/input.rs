//! The client's messages, mended before tower-lsp sees them, since it stops for good at one that it cannot decode.

use std::io::{self, BufRead, Read};
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use serde_json::{Value, json};
use tokio::io::{AsyncRead, ReadBuf};
use tokio::sync::mpsc;
use tower_lsp::jsonrpc::{Error, Id, Request, Response};

/// Stands in for a message that cannot be mended. Its parameters are the response to send.
pub const UNREADABLE: &str = "fortwarp/unreadable";

const MAX_WAITING: usize = 64;

pub struct Input {
    frames: mpsc::Receiver<Vec<u8>>,
    current: io::Cursor<Vec<u8>>,
}

impl Input {
    pub fn from_stdin(at_end: impl FnOnce() + Send + 'static) -> io::Result<Self> {
        let (sender, frames) = mpsc::channel(MAX_WAITING);
        std::thread::Builder::new().name("stdin".into()).spawn(move || {
            let mut stdin = io::stdin().lock();
            let mut bodies = std::iter::from_fn(|| read_body(&mut stdin)).map(|body| decodable(&body));
            let _ = bodies.try_for_each(|body| {
                sender.blocking_send(format!("Content-Length: {}\r\n\r\n{body}", body.len()).into())
            });
            at_end();
        })?;
        Ok(Self { frames, current: io::Cursor::default() })
    }
}

impl AsyncRead for Input {
    fn poll_read(mut self: Pin<&mut Self>, context: &mut Context, buffer: &mut ReadBuf) -> Poll<io::Result<()>> {
        if self.current.fill_buf()?.is_empty() {
            self.current = io::Cursor::new(ready!(self.frames.poll_recv(context)).unwrap_or_default());
        }
        Pin::new(&mut self.current).poll_read(context, buffer)
    }
}

/// `None` at the end of the input. Other headers, and stray text before them, are skipped.
fn read_body(input: &mut impl BufRead) -> Option<Vec<u8>> {
    let mut length = None;
    loop {
        let line = input.split(b'\n').next()?.ok()?;
        let line = String::from_utf8_lossy(line.trim_ascii()).to_ascii_lowercase();
        if let Some((_, value)) = line.rsplit_once("content-length:") {
            length = value.trim().parse::<u64>().ok();
        } else if let Some(length) = length.filter(|_| line.is_empty()) {
            let mut body = Vec::new();
            return (input.take(length).read_to_end(&mut body).ok()? as u64 == length).then_some(body);
        }
    }
}

/// Editors pass on the bytes and half characters of a buffer that is not Unicode. Each becomes one `?`, so that the
/// columns after it stay right.
fn decodable(body: &[u8]) -> String {
    let mut text = String::with_capacity(body.len());
    for chunk in body.utf8_chunks() {
        text.push_str(chunk.valid());
        text.extend(chunk.invalid().iter().map(|_| '?'));
    }
    let is_message = |text: &str| serde_json::from_str::<Request>(text).is_ok();
    if is_message(&text) {
        return text;
    }
    let text = without_lone_surrogates(&text);
    if is_message(&text) {
        return text;
    }
    let response = match serde_json::from_str::<Value>(&text) {
        Ok(message) => {
            let id = serde_json::from_value(message["id"].clone()).unwrap_or(Id::Null);
            Response::from_error(id, Error::invalid_request())
        }
        Err(_) => Response::from_error(Id::Null, Error::parse_error()),
    };
    json!({"jsonrpc": "2.0", "method": UNREADABLE, "params": response}).to_string()
}

fn without_lone_surrogates(mut json: &str) -> String {
    const ESCAPE: usize = r"\u0000".len();
    let unit = |text: &str| u16::from_str_radix(text.strip_prefix(r"\u")?.get(..4)?, 16).ok();
    let mut mended = String::new();
    while let Some(at) = json.find('\\') {
        let (before, escape) = json.split_at(at);
        let (length, is_lone) = match (unit(escape), escape.get(ESCAPE..).and_then(unit)) {
            (Some(0xd800..=0xdbff), Some(0xdc00..=0xdfff)) => (2 * ESCAPE, false),
            (Some(0xd800..=0xdfff), _) => (ESCAPE, true),
            _ => (escape.ceil_char_boundary(2), false),
        };
        mended.extend([before, if is_lone { "?" } else { &escape[..length] }]);
        json = &escape[length..];
    }
    mended + json
}

#[test]
fn only_half_characters_are_replaced() {
    assert_eq!(without_lone_surrogates(r"\ud83d \ud83d\ude00 \\ud83d \ude00\n\"), r"? \ud83d\ude00 \\ud83d ?\n\");
}

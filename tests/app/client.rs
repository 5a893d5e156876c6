//! A protocol client that talks to the real server over its pipes.

use std::collections::VecDeque;
use std::io::{BufRead, BufReader, Read, Write};
use std::process::{Child, ChildStdin, ChildStdout, Stdio};
use std::sync::mpsc::{Receiver, channel};
use std::thread;
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use tower_lsp::lsp_types::Url;

use crate::project::Project;

/// Only a hang takes this long, even on a busy machine.
const PATIENCE: Duration = Duration::from_secs(90);

pub struct Client<'a> {
    pub project: &'a Project,
    pub capabilities: Value,
    /// Whether requests from the server get an answer as they arrive.
    pub answers: bool,
    server: Child,
    stdin: Option<ChildStdin>,
    incoming: Receiver<Value>,
    /// Messages that have arrived and that no wait has taken.
    pub inbox: VecDeque<Value>,
    last_id: i64,
}

impl<'a> Client<'a> {
    /// A client with the abilities of VS Code, on the project's folder.
    pub fn start(project: &'a Project) -> Self {
        Self::start_with(project, &[], json!({}))
    }

    /// The fields of `overrides` replace those of `initialize`.
    pub fn start_with(project: &'a Project, arguments: &[&str], overrides: Value) -> Self {
        let mut server = project.command(arguments).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let (stdin, incoming) = (server.stdin.take(), read_messages(server.stdout.take().unwrap()));
        let (capabilities, inbox) = Default::default();
        let mut client = Self { project, capabilities, answers: true, server, stdin, incoming, inbox, last_id: 0 };
        let mut params = json!({
            "rootUri": client.uri(""),
            "capabilities": {
                "window": {"workDoneProgress": true, "showDocument": {"support": true}},
                "workspace": {"codeLens": {"refreshSupport": true}},
                "textDocument": {"hover": {"contentFormat": ["markdown"]}},
            },
        });
        params.as_object_mut().unwrap().extend(overrides.as_object().unwrap().clone());
        client.capabilities = client.request("initialize", params)["capabilities"].take();
        client.notify("initialized", json!({}));
        client
    }

    /// A name with a scheme is a URI already.
    pub fn uri(&self, name: &str) -> String {
        if name.contains(':') { name.into() } else { Url::from_file_path(self.project.root.join(name)).unwrap().into() }
    }

    pub fn send(&mut self, mut message: Value) {
        message["jsonrpc"] = "2.0".into();
        self.send_bytes(message.to_string().as_bytes());
    }

    pub fn send_bytes(&mut self, body: &[u8]) {
        let header = format!("Content-Length: {}\r\n\r\n", body.len());
        self.stdin.as_mut().unwrap().write_all(&[header.as_bytes(), body].concat()).unwrap();
    }

    pub fn notify(&mut self, method: &str, params: Value) {
        self.send(json!({"method": method, "params": params}));
    }

    /// Sends a request without waiting, and gives its id.
    pub fn ask(&mut self, method: &str, params: Value) -> i64 {
        self.last_id += 1;
        let mut message = json!({"id": self.last_id, "method": method, "params": params});
        message.as_object_mut().unwrap().retain(|_, value| !value.is_null());
        self.send(message);
        self.last_id
    }

    pub fn response(&mut self, id: i64) -> Value {
        self.wait_for(|message| message["id"] == id && message.get("method").is_none())
    }

    #[track_caller]
    pub fn request(&mut self, method: &str, params: Value) -> Value {
        let id = self.ask(method, params);
        let mut response = self.response(id);
        assert_eq!(response["error"], Value::Null, "{method} failed");
        response["result"].take()
    }

    /// The parameters of a request at a line and column, both from 0.
    pub fn at(&self, name: &str, line: u32, character: u32) -> Value {
        json!({"textDocument": {"uri": self.uri(name)}, "position": {"line": line, "character": character}})
    }

    #[track_caller]
    pub fn request_at(&mut self, method: &str, name: &str, line: u32, character: u32) -> Value {
        self.request(&format!("textDocument/{method}"), self.at(name, line, character))
    }

    #[track_caller]
    pub fn execute(&mut self, command: &str, argument: Value) -> Value {
        self.request("workspace/executeCommand", json!({"command": command, "arguments": [argument]}))
    }

    /// Takes the first message, old or new, that is `wanted`.
    #[track_caller]
    pub fn wait_for(&mut self, wanted: impl Fn(&Value) -> bool) -> Value {
        if let Some(index) = self.inbox.iter().position(&wanted) {
            return self.inbox.remove(index).unwrap();
        }
        loop {
            let Ok(message) = self.incoming.recv_timeout(PATIENCE) else {
                panic!("the server fell silent after {:#?}", self.inbox);
            };
            if self.answers && message.get("method").is_some() && message.get("id").is_some() {
                let result =
                    if message["method"] == "window/showDocument" { json!({"success": true}) } else { Value::Null };
                self.send(json!({"id": message["id"], "result": result}));
            }
            if wanted(&message) {
                return message;
            }
            self.inbox.push_back(message);
        }
    }

    /// The parameters of the next message of a method.
    #[track_caller]
    pub fn next(&mut self, method: &str) -> Value {
        self.wait_for(|message| message["method"] == method)["params"].take()
    }

    /// Opens a file of the project as version 1.
    pub fn open(&mut self, name: &str) {
        self.open_with(name, &self.project.read(name));
    }

    pub fn open_with(&mut self, name: &str, text: &str) {
        let document = json!({"uri": self.uri(name), "languageId": "fortran", "version": 1, "text": text});
        self.notify("textDocument/didOpen", json!({"textDocument": document}));
    }

    /// Replaces what lies between two positions, each a line and a column from 0.
    pub fn edit(&mut self, name: &str, version: i32, start: (u32, u32), end: (u32, u32), text: &str) {
        let position = |(line, character)| json!({"line": line, "character": character});
        let change = json!({"range": {"start": position(start), "end": position(end)}, "text": text});
        let document = json!({"uri": self.uri(name), "version": version});
        self.notify("textDocument/didChange", json!({"textDocument": document, "contentChanges": [change]}));
    }

    /// The next diagnostics that are published for a version of a document.
    #[track_caller]
    pub fn diagnostics(&mut self, name: &str, version: impl Into<Value>) -> Vec<Value> {
        let (uri, version) = (self.uri(name), version.into());
        let message = self.wait_for(|message| {
            let params = &message["params"];
            message["method"] == "textDocument/publishDiagnostics"
                && params["uri"] == uri
                && params["version"] == version
        });
        message["params"]["diagnostics"].as_array().unwrap().clone()
    }

    /// As `diagnostics`, each as `line code` with the line from 0.
    #[track_caller]
    pub fn codes(&mut self, name: &str, version: i32) -> Vec<String> {
        let describe =
            |found: &Value| format!("{} {}", found["range"]["start"]["line"], found["code"].as_str().unwrap());
        self.diagnostics(name, version).iter().map(describe).collect()
    }

    /// The text of the next report that the server shows.
    #[track_caller]
    pub fn report(&mut self) -> String {
        let uri = Url::parse(self.next("window/showDocument")["uri"].as_str().unwrap()).unwrap();
        std::fs::read_to_string(uri.to_file_path().unwrap()).unwrap()
    }

    pub fn close_stdin(&mut self) {
        self.stdin = None;
    }

    pub fn exit_status(&mut self) -> Option<i32> {
        let started = Instant::now();
        loop {
            if let Some(status) = self.server.try_wait().unwrap() {
                return status.code();
            }
            assert!(started.elapsed() < PATIENCE, "the server lives on");
            thread::sleep(Duration::from_millis(10));
        }
    }
}

impl Drop for Client<'_> {
    fn drop(&mut self) {
        self.close_stdin();
        if thread::panicking() {
            let _ = self.server.kill();
        }
        self.exit_status();
    }
}

fn read_messages(stdout: ChildStdout) -> Receiver<Value> {
    let (sender, receiver) = channel();
    let mut reader = BufReader::new(stdout);
    let mut read_one = move || {
        let mut header = String::new();
        while !header.ends_with("\r\n\r\n") {
            reader.read_line(&mut header).ok().filter(|&count| count > 0)?;
        }
        let mut body = vec![0; header.strip_prefix("Content-Length: ")?.trim().parse().ok()?];
        reader.read_exact(&mut body).ok()?;
        sender.send(serde_json::from_slice(&body).ok()?).ok()
    };
    thread::spawn(move || while read_one().is_some() {});
    receiver
}

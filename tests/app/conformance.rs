//! What the Language Server Protocol asks of a server, where tower-lsp does not see to it.

use std::io::Read;
use std::process::{Command, Stdio};

use serde_json::{Value, json};

use crate::client::Client;
use crate::project::{FORTWARP, Project};

#[test]
fn an_unreadable_message_gets_an_error_and_the_server_lives_on() {
    let project = Project::new(&[("a.f90", "x = = 1\nend\n")]);
    let mut client = Client::start(&project);
    let messages = [
        (r#"{"jsonrpc": "2.0", "id": "#, Value::Null, -32700),
        (r#"{"id": 71, "method": "shutdown"}"#, json!(71), -32600),
        ("[1]", Value::Null, -32600),
        (r#"{"jsonrpc": "2.0", "id": "x", "method": "$/unknown"}"#, json!("x"), -32601),
    ];
    for (body, id, code) in messages {
        client.send_bytes(body.as_bytes());
        let response = client.wait_for(|message| message.get("error").is_some());
        assert_eq!((&response["id"], &response["error"]["code"]), (&id, &json!(code)), "{body}");
    }
    client.open("a.f90");
    assert_eq!(client.codes("a.f90", 1), ["0 syntax-error"]);
}

#[test]
fn a_buffer_that_is_not_unicode_keeps_its_columns() {
    let project = Project::new(&[]);
    let mut client = Client::start(&project);
    for (name, stray) in [("a.f90", &b"\xe9"[..]), ("b.f90", br"\ud83d")] {
        let document =
            json!({"uri": client.uri(name), "languageId": "fortran", "version": 1, "text": "s = '@' 1\nend\n"});
        let open = json!({"jsonrpc": "2.0", "method": "textDocument/didOpen", "params": {"textDocument": document}});
        let open = open.to_string();
        let (before, after) = open.rsplit_once('@').unwrap();
        client.send_bytes(&[before.as_bytes(), stray, after.as_bytes()].concat());
        assert_eq!(client.diagnostics(name, 1)[0]["range"]["start"], json!({"line": 0, "character": 8}));
    }
}

#[test]
fn values_from_a_later_protocol_are_ignored() {
    let project = Project::new(&[("a.f90", "real x\nend\n")]);
    let capabilities = json!({
        "textDocument": {"hover": {"contentFormat": ["asciidoc", "markdown"]}},
        "workspace": {"workspaceEdit": {"resourceOperations": ["copy"]}, "symbol": []},
    });
    let mut client = Client::start_with(&project, &[], json!({"capabilities": capabilities, "trace": "compact"}));
    assert_eq!(client.request_at("hover", "a.f90", 0, 5)["contents"]["kind"], "markdown");
}

#[test]
fn a_client_gets_only_what_it_can_take() {
    let project = Project::new(&[(
        "a.f90",
        "module m\nreal, parameter :: gravity = 9.8 !< Downwards.\nend\nuse m\nx = gravit\nend\n",
    )]);
    let able = json!({"capabilities": {"textDocument": {
        "rename": {"prepareSupport": true},
        "completion": {"completionItem": {"documentationFormat": ["markdown"]}, "completionItemKind": {"valueSet": [21]}},
    }}});
    for (overrides, expected) in
        [(json!({}), json!([true, 12, "plaintext"])), (able, json!([{"prepareProvider": true}, 21, "markdown"]))]
    {
        let mut client = Client::start_with(&project, &[], overrides);
        let item = client.request_at("completion", "a.f90", 4, 10)["items"][0].take();
        assert_eq!(
            json!([client.capabilities["renameProvider"], item["kind"], item["documentation"]["kind"]]),
            expected
        );
    }
}

#[test]
fn the_server_ends_with_its_editor_though_stdin_stays_open() {
    let script = r#"m='{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"capabilities":{},"processId":'$$'}}'
        exec 3<&0
        (printf 'Content-Length: %d\r\n\r\n%s' ${#m} "$m"; exec cat <&3) | "$0""#;
    let mut editor =
        Command::new("sh").args(["-c", script, FORTWARP]).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let (_stdin, mut stdout) = (editor.stdin.take(), editor.stdout.take().unwrap());
    stdout.read_exact(&mut [0]).unwrap();
    editor.kill().unwrap();
    editor.wait().unwrap();
    let (ended, has_ended) = std::sync::mpsc::channel();
    std::thread::spawn(move || ended.send(stdout.read_to_end(&mut Vec::new()).is_ok()));
    assert_eq!(has_ended.recv_timeout(std::time::Duration::from_secs(60)), Ok(true));
}

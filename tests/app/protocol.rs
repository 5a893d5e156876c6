//! The server's frame: synchronisation, workspaces, background commands, and the traps of clients and tower-lsp.

use serde_json::{Value, json};

use crate::client::Client;
use crate::project::Project;

const CLEAN: &str = "program p\n  x = 1\nend program\n";
const BROKEN: &str = "program p\n  x = = 1\nend program\n";
const INCLUDER: &str = "program p\n  include 'n.inc'\nend program\n";
const BROKEN_UNLESS_DEFINED: &str = "program p\n#ifndef GOOD\n  x = = 1\n#endif\nend program\n";
const NONE: [&str; 0] = [];

/// A launcher whose allocation never comes.
const QUEUED: &[&str] = &["--launcher", "sh -c 'exec sleep 600' --"];

#[test]
fn every_version_is_published_even_when_nothing_changes() {
    let project = Project::new(&[("a.f90", CLEAN)]);
    let mut client = Client::start(&project);
    assert_eq!(client.capabilities["textDocumentSync"]["change"], 2);
    assert_eq!(client.capabilities["diagnosticProvider"], Value::Null);
    client.open("a.f90");
    assert_eq!(client.codes("a.f90", 1), NONE);
    client.edit("a.f90", 2, (1, 0), (1, 0), "");
    assert_eq!(client.codes("a.f90", 2), NONE);
    client.edit("a.f90", 3, (1, 5), (1, 5), " =");
    assert_eq!(client.codes("a.f90", 3), ["1 syntax-error"]);
    client.notify("textDocument/didClose", json!({"textDocument": {"uri": client.uri("a.f90")}}));
    assert_eq!(client.diagnostics("a.f90", Value::Null).len(), 0);
}

#[test]
fn edits_sent_in_a_burst_keep_their_order() {
    let project = Project::new(&[("a.f90", "include ''\nend\n")]);
    let mut client = Client::start(&project);
    client.open("a.f90");
    let name: String = ('a'..='z').cycle().take(200).collect();
    for (index, letter) in (0..).zip(name.chars()) {
        client.edit("a.f90", index as i32 + 2, (0, 9 + index), (0, 9 + index), &letter.to_string());
        client.ask("textDocument/hover", client.at("a.f90", 0, 0));
    }
    assert!(client.diagnostics("a.f90", 201)[0]["message"].as_str().unwrap().contains(&name));
}

#[test]
fn columns_are_counted_as_the_client_counts_them() {
    let project = Project::new(&[("a.f90", "print *, 'é😀'; x = 1\r\nend\r\n")]);
    let offering = |encoding: &str| json!({"capabilities": {"general": {"positionEncodings": [encoding]}}});
    let silent_emacs = json!({"capabilities": {}, "clientInfo": {"name": "emacs"}});
    for (overrides, before_one) in
        [(offering("utf-8"), 23), (json!({}), 20), (offering("utf-32"), 19), (silent_emacs, 19)]
    {
        let mut client = Client::start_with(&project, &[], overrides);
        client.open("a.f90");
        client.edit("a.f90", 2, (0, before_one), (0, before_one + 1), "1\r\ninclude '😀'");
        let found = client.diagnostics("a.f90", 2);
        let emoji = match client.capabilities["positionEncoding"].as_str().unwrap() {
            "utf-8" => 4,
            "utf-16" => 2,
            _ => 1,
        };
        assert_eq!((found.len(), &found[0]["range"]["end"]), (1, &json!({"line": 1, "character": 10 + emoji})));
    }
}

#[test]
fn a_document_is_the_same_whatever_the_case_of_its_escapes() {
    let project = Project::new(&[("é b.f90", CLEAN)]);
    let mut client = Client::start(&project);
    client.open("é b.f90");
    client.edit(&client.uri("é b.f90").replace("%C3%A9", "%c3%a9"), 2, (1, 5), (1, 5), " =");
    assert_eq!(client.codes("é b.f90", 2), ["1 syntax-error"]);
}

#[test]
fn changes_on_disk_are_found_without_the_clients_help() {
    let project = Project::new(&[("a.f90", INCLUDER), ("b.F90", BROKEN_UNLESS_DEFINED)]);
    let mut client = Client::start(&project);
    client.open("a.f90");
    client.open("b.F90");
    assert_eq!(client.codes("a.f90", 1), ["1 unresolved-include"]);
    assert_eq!(client.codes("b.F90", 1), ["2 syntax-error"]);
    project.write("deep/n.inc", "n = 1\n");
    assert_eq!(client.codes("a.f90", 1), NONE);

    project.write("fortwarp.toml", "define = { GOOD = '1' }\n");
    let fault = client.diagnostics("fortwarp.toml", Value::Null);
    assert_eq!(fault[0]["message"], "unknown key `define`; did you mean `defines`?");
    project.write("fortwarp.toml", "defines = { GOOD = '1' }\n");
    assert_eq!(client.codes("b.F90", 1), NONE);
    assert_eq!(client.diagnostics("fortwarp.toml", Value::Null).len(), 0);
}

#[test]
fn editor_settings_and_fortls_flags_reach_the_analysis() {
    let project = Project::new(&[("b.F90", BROKEN_UNLESS_DEFINED)]);
    let mut client = Client::start_with(
        &project,
        &["lsp", "--stdio"],
        json!({"initializationOptions": {"defines": ["GOOD"], "gpu": ""}}),
    );
    client.open("b.F90");
    assert_eq!(client.codes("b.F90", 1), NONE);
    client.notify("workspace/didChangeConfiguration", json!({"settings": {"fortwarp": {"gpu": "a100"}}}));
    assert_eq!(client.codes("b.F90", 1), ["2 syntax-error"]);
    assert_eq!(client.execute("fortwarp.status", json!({"uri": client.uri("b.F90")}))["gpu"], "A100");

    let flags = [
        "--enable_code_actions",
        "--hover_signature",
        "--nthreads=4",
        "--max_line_length",
        "-1",
        "--pp_defs={\"GOOD\":\"1\"}",
    ];
    let mut client = Client::start_with(&project, &flags, json!({}));
    client.open("b.F90");
    assert_eq!(client.codes("b.F90", 1), NONE);
}

#[test]
fn each_workspace_folder_keeps_to_its_own_files() {
    let project = Project::new(&[("one/a.f90", INCLUDER), ("one/inc/n.inc", "n = 1"), ("two/a.f90", INCLUDER)]);
    let folder = |name: &str| json!({"uri": format!("file://{}/{name}", project.root.display()), "name": name});
    let mut client = Client::start_with(&project, &[], json!({"workspaceFolders": [folder("one"), folder("two")]}));
    client.open("one/a.f90");
    client.open("two/a.f90");
    assert_eq!(client.codes("one/a.f90", 1), NONE);
    assert_eq!(client.codes("two/a.f90", 1), ["1 unresolved-include"]);
    let event = json!({"added": [folder("")], "removed": [folder("one"), folder("two")]});
    client.notify("workspace/didChangeWorkspaceFolders", json!({"event": event}));
    assert_eq!(client.codes("two/a.f90", 1), NONE);
}

#[test]
fn a_lone_file_and_an_unsaved_buffer_need_no_folder() {
    let project = Project::new(&[("a.f90", INCLUDER), ("inc/n.inc", "n = 1")]);
    let mut client = Client::start_with(&project, &[], json!({"rootUri": null}));
    client.open("a.f90");
    client.open_with("untitled:Untitled-1", BROKEN);
    assert_eq!(client.codes("a.f90", 1), NONE);
    assert_eq!(client.codes("untitled:Untitled-1", 1), ["1 syntax-error"]);
}

#[test]
fn an_included_file_is_checked_through_its_includer() {
    let project = Project::new(&[("a.f90", INCLUDER), ("n.inc", "n = 1\n")]);
    let mut client = Client::start(&project);
    client.open_with("n.inc", "n = = 1\n");
    assert_eq!(client.codes("n.inc", 1), ["0 syntax-error"]);
}

#[test]
fn a_large_workspace_shows_its_progress_and_is_checked_whole() {
    let project = Project::new(&[("z.f90", INCLUDER), ("n.inc", "n = 1")]);
    for file in 0..400 {
        let body: String = (0..20).map(|line| format!("x = {file} * {line}\n")).collect();
        project.write(&format!("s{file}.f90"), format!("subroutine s{file}\n{body}end\n"));
    }
    let mut client = Client::start(&project);
    client.open("z.f90");
    assert_eq!(client.next("$/progress")["value"]["title"], "Indexing");
    client.wait_for(|message| message["params"]["value"]["kind"] == "end");
    assert_eq!(client.codes("z.f90", 1), NONE);
}

#[test]
fn a_command_begins_its_progress_then_answers_then_reports() {
    let project = Project::new(&[]);
    let mut client = Client::start(&project);
    let job = client.execute("fortwarp.explain", json!({"code": "syntax-error"}))["job"].take();
    assert_eq!(client.inbox[0]["method"], "window/workDoneProgress/create");
    assert_eq!(client.inbox[0]["params"]["token"], job);
    assert!(client.report().starts_with("# syntax-error"));
    let kinds: Vec<&str> =
        client.inbox.iter().filter_map(|message| message["params"]["value"]["kind"].as_str()).collect();
    assert_eq!(kinds, ["begin", "end"]);
    assert_eq!(client.wait_for(|message| message["method"] == "workspace/codeLens/refresh").get("params"), None);
    assert_eq!(std::fs::read_dir(&project.root).unwrap().count(), 0);
}

#[test]
fn a_plain_client_is_sent_no_request_and_is_told_where_the_report_is() {
    let project = Project::new(&[]);
    let mut client = Client::start_with(&project, &[], json!({"capabilities": {}}));
    client.execute("fortwarp.explain", json!({"code": "syntax-error"}));
    assert!(client.next("window/showMessage")["message"].as_str().unwrap().ends_with("syntax-error.md"));
    client.request("shutdown", Value::Null);
    assert_eq!(client.inbox, [Value::Null; 0]);
}

#[test]
fn open_commands_stall_nothing_and_can_be_cancelled_both_ways() {
    let project = Project::new(&[("a.f90", BROKEN)]);
    let mut client = Client::start_with(&project, QUEUED, json!({}));
    let jobs: Vec<Value> = (0..5).map(|_| client.execute("fortwarp.doctor", json!({}))["job"].take()).collect();
    client.open("a.f90");
    client.request_at("hover", "a.f90", 1, 2);
    assert_eq!(client.codes("a.f90", 1), ["1 syntax-error"]);

    client.notify("window/workDoneProgress/cancel", json!({"token": jobs[0]}));
    assert_eq!(client.next("window/showMessage")["message"], "Checking the set-up: cancelled");
    assert_eq!(client.execute("fortwarp.cancel", json!({}))["cancelled"], 4);
    for job in &jobs {
        client.wait_for(|message| message["params"]["token"] == *job && message["params"]["value"]["kind"] == "end");
    }
}

#[test]
fn cancelling_a_request_that_awaits_the_client_harms_nothing() {
    let project = Project::new(&[("a.f90", BROKEN)]);
    let mut client = Client::start(&project);
    client.answers = false;
    let id = client.ask(
        "workspace/executeCommand",
        json!({"command": "fortwarp.explain", "arguments": [{"code": "syntax-error"}]}),
    );
    let create = client.wait_for(|message| message["method"] == "window/workDoneProgress/create");
    client.notify("$/cancelRequest", json!({"id": id}));
    client.response(id);
    client.send(json!({"id": create["id"], "result": null}));
    client.open("a.f90");
    assert_eq!(client.codes("a.f90", 1), ["1 syntax-error"]);
}

#[test]
fn a_client_that_never_answers_still_gets_its_report() {
    let project = Project::new(&[]);
    let mut client = Client::start(&project);
    client.answers = false;
    client.execute("fortwarp.explain", json!({"code": "syntax-error"}));
    assert!(client.report().starts_with("# syntax-error"));
}

#[test]
fn bad_requests_get_errors_and_the_server_lives_on() {
    let project = Project::new(&[("a.f90", CLEAN)]);
    let mut client = Client::start(&project);
    for params in [json!({"command": "nothing"}), json!({"command": "fortwarp.explain", "arguments": [7]})] {
        let id = client.ask("workspace/executeCommand", params);
        assert_eq!(client.response(id)["error"]["code"], -32602);
    }
    client.edit("never-opened.f90", 2, (0, 0), (0, 0), "x");
    client.open("a.f90");
    client.edit("a.f90", 2, (99, 7), (2, 99), "\n");
    assert_eq!(client.request_at("hover", "a.f90", 99, 99), Value::Null);
    assert_eq!(client.codes("a.f90", 2), NONE);
}

#[test]
fn exit_ends_the_process_while_stdin_is_open() {
    let project = Project::new(&[]);
    let mut client = Client::start(&project);
    client.request("shutdown", json!({}));
    client.send(json!({"method": "exit"}));
    assert_eq!(client.exit_status(), Some(0));
}

#[test]
fn the_end_of_stdin_ends_the_process_while_it_awaits_the_client() {
    let project = Project::new(&[]);
    let mut client = Client::start_with(&project, QUEUED, json!({}));
    client.answers = false;
    client.ask("workspace/executeCommand", json!({"command": "fortwarp.doctor"}));
    client.next("window/workDoneProgress/create");
    client.close_stdin();
    assert_eq!(client.exit_status(), Some(1));
}

#[test]
fn a_large_workspace_has_residency_in_hover_once_it_is_checked() {
    let ballast = format!("subroutine ballast\n{}end\n", format!("x = {}1\n", "1 + ".repeat(12)).repeat(2000));
    let main = "real :: a(9)\n!$acc enter data copyin(a)\nprint *, a\nend\n";
    let project = Project::new(&[("ballast.f90", &ballast), ("main.f90", main)]);
    let mut client = Client::start(&project);
    client.open("main.f90");
    client.diagnostics("main.f90", 1);
    let hover = client.request_at("hover", "main.f90", 2, 9).to_string();
    assert!(hover.contains("yes, mapped at main.f90:2"), "{hover}");
}

#[test]
fn slow_requests_in_a_large_workspace_are_dropped_while_typing_and_answered_in_a_pause() {
    let filler = format!("subroutine filler\n{}end\n", "print *, 'a line of filler'\n".repeat(5000));
    let project = Project::new(&[("filler.f90", &filler), ("main.f90", "real :: a\na = 1\nend\n")]);
    let mut client = Client::start(&project);
    client.open("main.f90");
    client.diagnostics("main.f90", 1);
    let document = json!({"textDocument": {"uri": client.uri("main.f90")}});
    let mut type_and_ask = |version| {
        std::thread::sleep(std::time::Duration::from_millis(20));
        client.edit("main.f90", version, (1, 0), (1, 0), " ");
        client.ask("textDocument/semanticTokens/full", document.clone())
    };
    let asked: Vec<i64> = (2..100).map(&mut type_and_ask).collect();
    let responses: Vec<Value> = asked.into_iter().map(|id| client.response(id)).collect();
    let is_dropped = |response: &Value| response["error"]["code"] == -32801;
    let has_tokens = |response: &Value| response["result"]["data"].as_array().is_some_and(|data| !data.is_empty());
    assert!(responses.iter().any(is_dropped) && responses.last().is_some_and(has_tokens));
    assert!(responses.iter().all(|response| is_dropped(response) || has_tokens(response)));
}

//! Code actions: each provider adds those that it has for the lines asked about.

use fortwarp_ide::{Cursor, Fix, check_files, compatible_fixes, loops};
use serde_json::json;
use tower_lsp::lsp_types::{CodeAction, CodeActionKind, CodeActionOrCommand, CodeActionParams, Command};

use super::world::View;

type Provider = fn(&View, &CodeActionParams) -> Vec<CodeAction>;

/// In the order offered.
const PROVIDERS: &[Provider] = &[quick_fixes, offload, super::kernels::actions, super::profile::actions, fix_all];

pub fn actions(view: &View, params: &CodeActionParams) -> Vec<CodeActionOrCommand> {
    let is_wanted = |action: &CodeAction| {
        params.context.only.as_ref().is_none_or(|_| action.kind.as_ref().is_some_and(|kind| is_asked_for(params, kind)))
    };
    PROVIDERS.iter().flat_map(|provider| provider(view, params)).filter(is_wanted).map(Into::into).collect()
}

/// Kinds form a tree: asking for `source` asks for `source.fixAll` too.
fn is_asked_for(params: &CodeActionParams, kind: &CodeActionKind) -> bool {
    let covers = |asked: &CodeActionKind| {
        kind.as_str().strip_prefix(asked.as_str()).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
    };
    params.context.only.iter().flatten().any(covers)
}

fn quick_fixes(view: &View, params: &CodeActionParams) -> Vec<CodeAction> {
    let mut actions = Vec::new();
    for finding in check_files(&view.snapshot, &[view.file]).findings {
        let range = view.range(finding.range);
        if range.end.line < params.range.start.line || params.range.end.line < range.start.line {
            continue;
        }
        actions.extend(finding.fixes.iter().enumerate().map(|(index, fix)| CodeAction {
            title: fix.title.clone(),
            kind: Some(CodeActionKind::QUICKFIX),
            diagnostics: Some(vec![view.diagnostic(&finding)]),
            edit: view.workspace_edit(&fix.edits),
            is_preferred: Some(index == 0 && fix.safe),
            ..CodeAction::default()
        }));
    }
    actions.dedup_by(|a, b| (&a.title, &a.edit) == (&b.title, &b.edit));
    actions
}

fn offload(view: &View, params: &CodeActionParams) -> Vec<CodeAction> {
    let line = view.snapshot.cursor_from_line(view.file, params.range.start.line);
    let here = line.filter(|span| view.snapshot.locate(*span).line <= params.range.start.line + 1);
    let cursor = here.and_then(|span| {
        Some(Cursor { snapshot: &view.snapshot, source: view.snapshot.source(span.file)?, offset: span.range.start })
    });
    let action = |fix: Fix| CodeAction {
        edit: view.workspace_edit(&fix.edits),
        title: fix.title,
        kind: Some(CodeActionKind::REFACTOR_REWRITE),
        ..CodeAction::default()
    };
    cursor.and_then(|cursor| loops::offload(&cursor)).map(action).into_iter().collect()
}

/// Only for a client that asks for this kind, as on saving.
fn fix_all(view: &View, params: &CodeActionParams) -> Vec<CodeAction> {
    let kind = CodeActionKind::new("source.fixAll.fortwarp");
    if !is_asked_for(params, &kind) {
        return Vec::new();
    }
    let findings = check_files(&view.snapshot, &[view.file]).findings;
    let fixes = compatible_fixes(&view.snapshot, &findings, true);
    let edit = view.workspace_edit(fixes.iter().flat_map(|(_, fix)| &fix.edits)).filter(|_| !fixes.is_empty());
    let action = |edit| CodeAction {
        title: "Apply all safe fixes".into(),
        kind: Some(kind),
        edit: Some(edit),
        ..CodeAction::default()
    };
    edit.map(action).into_iter().collect()
}

/// An action that runs one of the commands about a loop. `line` counts from 0.
pub fn command_on_line(view: &View, line: u32, title: &str, command: &str) -> CodeAction {
    let argument = json!({"uri": view.uri, "line": line});
    CodeAction {
        title: title.into(),
        kind: Some(CodeActionKind::EMPTY),
        command: Some(Command::new(title.into(), command.into(), Some(vec![argument]))),
        ..CodeAction::default()
    }
}

//! What the client can do, and what the server offers it.

use fortwarp_workspace::Encoding;
use tower_lsp::lsp_types::*;

use super::{commands, structure};

#[derive(Clone, Copy, Debug)]
pub struct Abilities {
    pub encoding: Encoding,
    /// In hover.
    pub markdown: bool,
    pub completion_markdown: bool,
    pub signature_markdown: bool,
    /// It takes kinds of completion beyond the first eighteen.
    pub completion_kinds: bool,
    pub prepares_rename: bool,
    pub progress: bool,
    pub show_document: bool,
    /// It takes `fortwarp/report`, and opens reports in its own way.
    pub reports: bool,
    pub lens_refresh: bool,
    pub versioned_edits: bool,
    pub watches_files: bool,
    pub nested_symbols: bool,
    pub label_offsets: bool,
}

impl Abilities {
    pub fn of(params: &InitializeParams) -> Self {
        // `transport` has put them all there.
        let all = params.capabilities.experimental.clone().unwrap_or_default();
        let has = |pointer: &str| all.pointer(pointer).is_some_and(|value| value == true);
        let list = |pointer: &str| all.pointer(pointer).and_then(|value| value.as_array()).into_iter().flatten();
        let offered = list("/general/positionEncodings").find_map(|name| {
            [Encoding::Utf8, Encoding::Utf16, Encoding::Utf32]
                .into_iter()
                .find(|&known| name == encoding_kind(known).as_str())
        });
        // lsp-mode 8 offers no encoding, and counts code points.
        let is_emacs = params.client_info.as_ref().is_some_and(|client| client.name == "emacs");
        let is_markdown = |pointer: &str| {
            list(pointer)
                .find(|format| *format == "markdown" || *format == "plaintext")
                .is_some_and(|format| format == "markdown")
        };
        Self {
            encoding: offered.unwrap_or(if is_emacs { Encoding::Utf32 } else { Encoding::Utf16 }),
            markdown: is_markdown("/textDocument/hover/contentFormat"),
            completion_markdown: is_markdown("/textDocument/completion/completionItem/documentationFormat"),
            signature_markdown: is_markdown("/textDocument/signatureHelp/signatureInformation/documentationFormat"),
            completion_kinds: all.pointer("/textDocument/completion/completionItemKind/valueSet").is_some(),
            prepares_rename: has("/textDocument/rename/prepareSupport"),
            progress: has("/window/workDoneProgress"),
            show_document: has("/window/showDocument/support"),
            reports: has("/experimental/fortwarpReports"),
            lens_refresh: has("/workspace/codeLens/refreshSupport"),
            versioned_edits: has("/workspace/workspaceEdit/documentChanges"),
            nested_symbols: has("/textDocument/documentSymbol/hierarchicalDocumentSymbolSupport"),
            label_offsets: has(
                "/textDocument/signatureHelp/signatureInformation/parameterInformation/labelOffsetSupport",
            ),
            watches_files: has("/workspace/didChangeWatchedFiles/dynamicRegistration"),
        }
    }
}

fn encoding_kind(encoding: Encoding) -> PositionEncodingKind {
    match encoding {
        Encoding::Utf8 => PositionEncodingKind::UTF8,
        Encoding::Utf16 => PositionEncodingKind::UTF16,
        Encoding::Utf32 => PositionEncodingKind::UTF32,
    }
}

/// Diagnostics are pushed only: clients that also pull them show them twice.
pub fn offered(abilities: Abilities, general: bool) -> ServerCapabilities {
    let sync = TextDocumentSyncOptions {
        open_close: Some(true),
        change: Some(TextDocumentSyncKind::INCREMENTAL),
        ..Default::default()
    };
    let folders =
        WorkspaceFoldersServerCapabilities { supported: Some(true), change_notifications: Some(OneOf::Left(true)) };
    let full = Some(SemanticTokensFullOptions::Bool(true));
    let tokens = SemanticTokensOptions { legend: structure::token_legend(), full, ..Default::default() };
    ServerCapabilities {
        position_encoding: Some(encoding_kind(abilities.encoding)),
        text_document_sync: Some(sync.into()),
        hover_provider: Some(true.into()),
        code_action_provider: Some(true.into()),
        inlay_hint_provider: Some(OneOf::Left(true)),
        code_lens_provider: Some(CodeLensOptions { resolve_provider: Some(false) }),
        execute_command_provider: Some(ExecuteCommandOptions { commands: commands::names(), ..Default::default() }),
        workspace: Some(WorkspaceServerCapabilities { workspace_folders: Some(folders), file_operations: None }),
        folding_range_provider: Some(true.into()),
        selection_range_provider: Some(true.into()),
        semantic_tokens_provider: Some(tokens.into()),
        call_hierarchy_provider: Some(true.into()),
        ..if general { offered_by_fortls_too(abilities) } else { ServerCapabilities::default() }
    }
}

fn offered_by_fortls_too(abilities: Abilities) -> ServerCapabilities {
    let triggers = |marks: &[&str]| Some(marks.iter().map(|mark| mark.to_string()).collect());
    let rename = RenameOptions { prepare_provider: Some(true), work_done_progress_options: Default::default() };
    ServerCapabilities {
        completion_provider: Some(CompletionOptions { trigger_characters: triggers(&["%"]), ..Default::default() }),
        signature_help_provider: Some(SignatureHelpOptions {
            trigger_characters: triggers(&["(", ","]),
            ..Default::default()
        }),
        definition_provider: Some(OneOf::Left(true)),
        type_definition_provider: Some(true.into()),
        implementation_provider: Some(true.into()),
        references_provider: Some(OneOf::Left(true)),
        document_highlight_provider: Some(OneOf::Left(true)),
        document_symbol_provider: Some(OneOf::Left(true)),
        workspace_symbol_provider: Some(OneOf::Left(true)),
        rename_provider: Some(if abilities.prepares_rename { OneOf::Right(rename) } else { OneOf::Left(true) }),
        ..Default::default()
    }
}

/// Changes are found by looking too, so this only makes them known sooner.
pub fn file_watchers() -> Registration {
    let patterns = ["**/*.{f,F,for,FOR,f90,F90,f95,F95,f03,F03,f08,F08,cuf,CUF,fpp,inc,h}", "**/{fortwarp,fpm}.toml"];
    let watcher = |pattern: &str| FileSystemWatcher { glob_pattern: GlobPattern::String(pattern.into()), kind: None };
    let options = DidChangeWatchedFilesRegistrationOptions { watchers: patterns.map(watcher).into() };
    Registration {
        id: "fortwarp-files".into(),
        method: "workspace/didChangeWatchedFiles".into(),
        register_options: serde_json::to_value(options).ok(),
    }
}

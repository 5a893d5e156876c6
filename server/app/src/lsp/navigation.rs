//! Answers to the requests that any Fortran server takes.

use fortwarp_ide::Block;
use fortwarp_ide::navigation::{self as ide, Kind};
use fortwarp_source::FileRange;
use tower_lsp::lsp_types::*;

use super::markup;
use super::world::View;

pub fn definition(view: &View, at: Position) -> Option<GotoDefinitionResponse> {
    view.location(ide::definition(&view.snapshot, view.file, view.offset(at))?).map(Into::into)
}

pub fn type_definition(view: &View, at: Position) -> Option<GotoDefinitionResponse> {
    view.location(ide::type_definition(&view.cursor(at)?)?).map(Into::into)
}

pub fn implementation(view: &View, at: Position) -> Option<GotoDefinitionResponse> {
    Some(locations(view, ide::implementations(&view.cursor(at)?)).into())
}

pub fn references(view: &View, at: Position, with_declaration: bool) -> Option<Vec<Location>> {
    let wanted =
        ide::references(&view.cursor(at)?, true).into_iter().filter(|found| with_declaration || !found.is_declaration);
    Some(locations(view, wanted.map(|found| found.range)))
}

fn locations(view: &View, ranges: impl IntoIterator<Item = FileRange>) -> Vec<Location> {
    ranges.into_iter().filter_map(|range| view.location(range)).collect()
}

pub fn highlights(view: &View, at: Position) -> Option<Vec<DocumentHighlight>> {
    let own = ide::references(&view.cursor(at)?, false).into_iter().filter(|found| found.range.file == view.file);
    let highlight = |found: ide::Reference| DocumentHighlight {
        range: view.range(found.range),
        kind: Some(if found.is_written { DocumentHighlightKind::WRITE } else { DocumentHighlightKind::READ }),
    };
    Some(own.map(highlight).collect())
}

pub fn prepare_rename(view: &View, at: Position) -> Option<Result<PrepareRenameResponse, String>> {
    Some(ide::renamed_range(&view.cursor(at)?).map(|range| PrepareRenameResponse::Range(view.range(range))))
}

pub fn rename(view: &View, at: Position, new: &str) -> Option<Result<WorkspaceEdit, String>> {
    ide::rename(&view.cursor(at)?, new.trim()).map(|edits| view.workspace_edit(&edits)).transpose()
}

pub fn completion(view: &View, at: Position) -> Option<CompletionResponse> {
    let (completions, is_whole) = ide::completions(&view.snapshot, view.file, view.offset(at));
    let item = |(rank, completion): (usize, ide::Completion)| CompletionItem {
        label: completion.label,
        kind: Some(match completion.kind {
            Kind::Program | Kind::Module | Kind::Common => CompletionItemKind::MODULE,
            Kind::Subroutine | Kind::Function => CompletionItemKind::FUNCTION,
            Kind::Generic => CompletionItemKind::INTERFACE,
            Kind::Type => CompletionItemKind::CLASS,
            Kind::Variable | Kind::Dummy => CompletionItemKind::VARIABLE,
            Kind::Constant if view.session.abilities.completion_kinds => CompletionItemKind::CONSTANT,
            Kind::Constant => CompletionItemKind::VALUE,
            Kind::Component => CompletionItemKind::FIELD,
            Kind::Binding => CompletionItemKind::METHOD,
            Kind::Keyword | Kind::Label => CompletionItemKind::KEYWORD,
        }),
        detail: completion.detail,
        documentation: documentation(completion.documentation, view.session.abilities.completion_markdown),
        sort_text: Some(format!("{rank:04}")),
        ..CompletionItem::default()
    };
    Some(
        CompletionList { is_incomplete: !is_whole, items: completions.into_iter().enumerate().map(item).collect() }
            .into(),
    )
}

fn documentation(text: String, markdown: bool) -> Option<Documentation> {
    let content = |text| markup::content(&[Block::Prose(text)], markdown);
    Some(text).filter(|text| !text.is_empty()).map(content).map(Documentation::MarkupContent)
}

pub fn signature_help(view: &View, at: Position) -> Option<SignatureHelp> {
    let help = ide::signature_help(&view.snapshot, view.file, view.offset(at))?;
    let markdown = view.session.abilities.signature_markdown;
    // A position past the last dummy marks none.
    let active = |signature: &ide::Signature| signature.active.unwrap_or(signature.dummies.len()) as u32;
    let information = |signature: &ide::Signature| {
        let mut start = signature.name.len() as u32 + 1;
        let parameters = signature.dummies.iter().map(|(name, about)| {
            let offsets = [start, start + name.len() as u32];
            start = offsets[1] + ", ".len() as u32;
            let label = match view.session.abilities.label_offsets {
                true => ParameterLabel::LabelOffsets(offsets),
                false => ParameterLabel::Simple(name.clone()),
            };
            ParameterInformation { label, documentation: documentation(about.clone(), markdown) }
        });
        let names: Vec<&str> = signature.dummies.iter().map(|(name, _)| name.as_str()).collect();
        SignatureInformation {
            label: format!("{}({})", signature.name, names.join(", ")),
            documentation: documentation(signature.documentation.clone(), markdown),
            parameters: Some(parameters.collect()),
            active_parameter: Some(active(signature)),
        }
    };
    Some(SignatureHelp {
        signatures: help.signatures.iter().map(information).collect(),
        active_signature: Some(help.active as u32),
        active_parameter: help.signatures.get(help.active).map(active),
    })
}

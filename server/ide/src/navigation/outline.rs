//! What a file or the workspace declares.

use fortwarp_sema::{Program, ScopeId, ScopeKind, SymbolKind};
use fortwarp_source::{CookedRange, FileId, FileRange};
use fortwarp_syntax::ast::Name;
use fortwarp_workspace::Snapshot;

use super::Kind;
use super::entity::{Entity, type_scope};
use super::tag::{Tag, TagKind};

const MAX_MATCHES: usize = 2000;

#[derive(Clone, Debug, PartialEq)]
pub struct Item {
    pub name: String,
    pub kind: Kind,
    /// Prefixes such as `pure`, and CUDA's `global`.
    pub detail: String,
    pub container: Option<String>,
    pub range: FileRange,
    /// Always within `range`.
    pub name_range: FileRange,
    pub children: Vec<Item>,
}

/// The units of a file with their procedures, types and members, and the variables of modules and programs.
pub fn outline(snapshot: &Snapshot, file: FileId) -> Vec<Item> {
    let Some(source) = snapshot.sources_holding(file).next() else { return Vec::new() };
    let units = source.sema.scopes().filter(|(_, scope)| scope.parent.is_none());
    units.flat_map(|(id, _)| tree(snapshot, file, Entity::Unit(id))).collect()
}

/// What lies in an included file is left out, but not what is in `file` below it.
fn tree(snapshot: &Snapshot, file: FileId, entity: Entity) -> Vec<Item> {
    let mut children: Vec<Item> =
        parts(snapshot.program(), entity).into_iter().flat_map(|part| tree(snapshot, file, part)).collect();
    children.sort_by_key(|child| child.name_range.range.start());
    match item(snapshot, entity).filter(|item| item.name_range.file == file) {
        Some(item) => vec![Item { children, ..item }],
        None => children,
    }
}

fn parts(program: &Program, entity: Entity) -> Vec<Entity> {
    let scope = match entity {
        Entity::Unit(id) => Some(id),
        Entity::Symbol(id) => type_scope(program, id),
        Entity::Builtin(_) | Entity::Tag(_) => None,
    };
    let Some(id) = scope else { return Vec::new() };
    let part = |symbol| match program.symbol(symbol).kind {
        SymbolKind::Procedure(_) => None,
        SymbolKind::Variable | SymbolKind::Namelist(_) if program.scope(id).is_procedure() => None,
        _ => Some(Entity::Symbol(symbol)),
    };
    let later = program.file(id.file).scopes().skip(id.index as usize + 1);
    let inside = later.take_while(|(_, scope)| program.scope(id).range.contains(scope.range));
    let procedures = inside.filter(|(_, scope)| scope.parent == Some(id.index) && scope.is_procedure());
    let entry = |name: &Name| Entity::Tag(Tag { kind: TagKind::Entry, span: id.span(name.range) });
    let procedures =
        procedures.map(|(inner, _)| Entity::Unit(inner)).chain(program.scope(id).entries.iter().map(entry));
    program.symbols(id).filter_map(part).chain(procedures).collect()
}

pub(super) fn item(snapshot: &Snapshot, entity: Entity) -> Option<Item> {
    let program = snapshot.program();
    let name = entity.span(program)?;
    let (whole, detail, container): (CookedRange, String, Option<ScopeId>) = match entity {
        Entity::Unit(id) => {
            let scope = program.scope(id);
            let prefixes = scope.prefixes.iter().filter(|prefix| *prefix != "save").map(|prefix| prefix.as_str());
            let detail: Vec<&str> = prefixes.chain(scope.is_interface.then_some("interface")).collect();
            (scope.range, detail.join(" "), scope.parent.map(|index| ScopeId { index, ..id }))
        }
        Entity::Symbol(id) => (program.symbol(id).declaration, String::new(), Some(id.scope)),
        Entity::Tag(tag) => (tag.span.range, "entry".into(), program.file(name.file).scope_at(name.range.start)),
        Entity::Builtin(_) => return None,
    };
    let name_range = snapshot.file_range(name);
    let range = Some(snapshot.file_range(fortwarp_source::Span { range: whole, ..name }))
        .filter(|range| range.file == name_range.file);
    let written = match (entity, entity.name(program)) {
        (Entity::Unit(id), "") if program.scope(id).kind == ScopeKind::BlockData => "block data",
        (_, "") => "main program",
        _ => program.text(name),
    };
    Some(Item {
        name: written.into(),
        kind: entity.kind(program),
        detail,
        container: container.map(|scope| program.scope(scope).name.to_string()),
        range: FileRange {
            range: range.map_or(name_range.range, |range| range.range.cover(name_range.range)),
            ..name_range
        },
        name_range,
        children: Vec::new(),
    })
}

/// The items of all outlines whose names hold `query`, those that start with it first.
pub fn search_symbols(snapshot: &Snapshot, query: &str) -> Vec<Item> {
    let (program, query) = (snapshot.program(), query.trim().to_lowercase());
    let units = program.files().flat_map(|file| file.scopes()).filter(|(_, scope)| scope.parent.is_none());
    let mut pending: Vec<Entity> = units.map(|(id, _)| Entity::Unit(id)).collect();
    let mut matches = Vec::new();
    while let Some(entity) = pending.pop() {
        pending.extend(parts(program, entity));
        let name = entity.name(program);
        let at = if matches!(entity, Entity::Tag(_)) { name.to_lowercase().find(&query) } else { name.find(&query) };
        matches.extend(at.filter(|_| !name.is_empty()).map(|at| ((at > 0, name.len(), name), entity)));
    }
    matches.reverse();
    matches.sort_by_key(|(rank, _)| *rank);
    let mut items: Vec<Item> =
        matches.into_iter().take(MAX_MATCHES).filter_map(|(_, entity)| item(snapshot, entity)).collect();
    items.dedup_by_key(|item| item.name_range);
    items
}

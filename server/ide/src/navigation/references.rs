//! Every mention of an entity.

use std::sync::Arc;

use fortwarp_sema::{Attributes, Program, ScopeId, ScopeKind, SymbolId};
use fortwarp_source::scan::strip_word;
use fortwarp_source::{CookedRange, FileRange, TextRange};
use fortwarp_workspace::{Snapshot, Source, in_parallel};
use rustc_hash::{FxHashMap, FxHashSet};
use smol_str::SmolStr;

use super::Kind;
use super::entity::{Entity, entity_at};
use super::mention::{Mention, Role, for_each_mention_at};
use super::signature::keyword_of;
use super::tag::Tag;
use super::typed::{resolve_path, scope_near};
use crate::Cursor;
use crate::edit::line::{Format, Line, LineKind, unquoted};
use crate::words::WordSearch;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Reference {
    pub range: FileRange,
    pub is_declaration: bool,
    pub is_written: bool,
}

/// A mention of some name, and what it means there. It holds no syntax.
pub(super) struct Occurrence<'a> {
    pub(super) source: &'a Source,
    pub(super) cooked: CookedRange,
    pub(super) entity: Option<Entity>,
    /// The scope in which a namesake would clash with it. Members and keywords have none.
    pub(super) scope: Option<ScopeId>,
    /// It is what a module calls something, in a `use` statement.
    is_exported: bool,
    is_written: bool,
}

impl<'a> Occurrence<'a> {
    fn new(source: &'a Source, mention: &Mention, entity: Option<Entity>) -> Self {
        let scope = match mention.role {
            Role::Name(offset) => source.sema.scope_at(offset),
            Role::Exported(_) | Role::Unit | Role::Module | Role::Tag(..) => source.sema.scope_at(mention.range.start),
            _ => None,
        };
        let is_exported = matches!(mention.role, Role::Exported(_));
        Self { source, cooked: mention.range, entity, scope, is_exported, is_written: mention.is_written }
    }

    pub(super) fn range(&self) -> FileRange {
        self.source.cooked.map.display_range(self.cooked)
    }
}

/// The references to the name at a cursor, also under the names that `use` gives it: everywhere, or in its source.
pub fn references(cursor: &Cursor, everywhere: bool) -> Vec<Reference> {
    let (snapshot, program) = (cursor.snapshot, cursor.snapshot.program());
    let Some((mention, entity)) = entity_at(cursor) else { return Vec::new() };
    let sources = if everywhere {
        sources_that_may_see(snapshot, entity)
    } else {
        Vec::from_iter(snapshot.source(cursor.source.file))
    };
    let mut names = vec![entity.name(program).to_lowercase(), mention.name.to_lowercase()];
    names.dedup();
    let family = match entity {
        Entity::Symbol(id) if entity.kind(program) == Kind::Binding => overriders(program, id),
        _ => vec![entity],
    };
    let is_wanted = |other: Entity| family.iter().any(|member| other.is_same(*member, snapshot));
    let mut found = Vec::new();
    let mut searched = 0;
    while let Some(name) = names.get(searched) {
        let mut same = occurrences(snapshot, &sources, name);
        same.retain(|occurrence| occurrence.entity.is_some_and(is_wanted));
        for local in same.iter().filter_map(local_name) {
            names.extend(Some(local).filter(|local| !names.contains(local)));
        }
        found.extend(same);
        searched += 1;
    }
    let declaration = entity.place(snapshot);
    let mut seen = FxHashSet::default();
    let reference = |occurrence: &Occurrence| {
        let range = occurrence.range();
        seen.insert(range).then_some(Reference {
            range,
            is_declaration: Some(range) == declaration,
            is_written: occurrence.is_written,
        })
    };
    let mut references: Vec<Reference> = found.iter().filter_map(reference).collect();
    let inactive = names.iter().flat_map(|name| in_inactive_code(snapshot, &sources, name));
    let inactive = inactive.filter(|(_, other)| is_wanted(*other));
    references.extend(inactive.map(|(range, _)| Reference { range, is_declaration: false, is_written: false }));
    references.sort_by_key(|reference| (snapshot.text(reference.range.file).path(), reference.range.range.start()));
    references
}

/// A binding, with all that it overrides and all that override those.
pub(super) fn overriders(program: &Program, binding: SymbolId) -> Vec<Entity> {
    let own = |derived: ScopeId| Some(derived.symbol(program.scope(derived).declared(&program.symbol(binding).name)?));
    let root = program.ancestry(binding.scope).filter(|base| own(*base).is_some()).last().unwrap_or(binding.scope);
    [root].into_iter().chain(program.extensions(root).iter().copied()).filter_map(own).map(Entity::Symbol).collect()
}

/// The name before `=>`, if this mention is the one after it in a `use` statement.
fn local_name(occurrence: &Occurrence) -> Option<String> {
    let before = occurrence.source.cooked.text[..occurrence.cooked.start as usize].trim_end().strip_suffix("=>")?;
    occurrence.is_exported.then(|| crate::words::last_word(before.trim_end()).to_lowercase())
}

/// Only the sources that hold its declaration, for a procedure's local.
pub(super) fn sources_that_may_see(snapshot: &Snapshot, entity: Entity) -> Vec<&Arc<Source>> {
    let program = snapshot.program();
    let is_local = entity.symbol().is_some_and(|id| {
        let scope = program.scope(id.scope);
        !scope.is_module()
            && !matches!(scope.kind, ScopeKind::Type { .. })
            && !program.symbol(id).has(Attributes::DUMMY | Attributes::RESULT)
    });
    match entity.place(snapshot).filter(|_| is_local || entity.kind(program) == Kind::Label) {
        Some(place) => snapshot.sources_holding(place.file).collect(),
        None => snapshot.sources().iter().collect(),
    }
}

/// Every mention of a name, whatever it means.
pub(super) fn occurrences<'a>(snapshot: &'a Snapshot, sources: &[&'a Arc<Source>], name: &str) -> Vec<Occurrence<'a>> {
    let search = WordSearch::new(name);
    let in_source = |source: &&'a Arc<Source>| {
        let source: &'a Source = source;
        let mut meanings = Meanings::new(snapshot, source);
        let hits = search.find(&source.cooked.text);
        let ranges: Vec<_> = hits.map(|found| CookedRange::new(found.start as u32, found.end as u32)).collect();
        let mut found = Vec::new();
        for_each_mention_at(&source.sema, &ranges, |mention| {
            found.push(Occurrence::new(source, mention, meanings.of(mention)));
        });
        found
    };
    in_parallel(sources, in_source).into_iter().flatten().collect()
}

/// The uses of a name under a false `#if` or a sentinel such as `!$`, with what it means in the scope around them.
pub(super) fn in_inactive_code(snapshot: &Snapshot, sources: &[&Arc<Source>], name: &str) -> Vec<(FileRange, Entity)> {
    let search = WordSearch::new(name);
    let in_source = |source: &&Arc<Source>| {
        let text = source.text.borrowed();
        let ranges =
            search.find(&text).map(|found| TextRange::new((found.start as u32).into(), (found.end as u32).into()));
        let meaning =
            |range| Some((FileRange { file: source.file, range }, inactive_meaning(snapshot, source, range)?));
        ranges.filter_map(meaning).collect::<Vec<_>>()
    };
    in_parallel(sources, in_source).concat()
}

fn inactive_meaning(snapshot: &Snapshot, source: &Source, range: TextRange) -> Option<Entity> {
    let number = source.text.line_of(range.start());
    let line = Line::split(source.text.line(number), Format::of(source));
    let column = usize::from(range.start() - source.text.line_range(number).start()).checked_sub(line.head.len())?;
    let is_left_out =
        source.cooked.inactive.iter().any(|left| left.file == source.file && left.range.contains_range(range));
    let may_be_inactive = is_left_out || (line.kind == LineKind::Statement && !line.sentinel.is_empty());
    if !may_be_inactive
        || !unquoted(line.code).any(|(at, _)| at == column)
        || snapshot.cursor(source.file, range.start()).is_some()
    {
        return None;
    }
    let (before, rest) = line.code.split_at(column);
    let is_declaration = before.contains("::") || rest.contains("=>");
    if before.trim_end().ends_with(['(', ',']) && keyword_of(rest).is_some() && !is_declaration {
        return None;
    }
    let scope = scope_near(source, source.file, range.start())?;
    let name = source.text.slice(range);
    if before.trim_end().ends_with('/')
        && before.matches('/').count() % 2 == 1
        && strip_word(before, "common").is_some()
    {
        return Tag::common(snapshot.program(), scope, &name.to_lowercase()).map(Entity::Tag);
    }
    resolve_path(snapshot.program(), scope, line.code.get(..column + usize::from(range.len()))?)
}

/// Resolves many mentions in one source, each plain name once for each scope.
pub(super) struct Meanings<'a> {
    snapshot: &'a Snapshot,
    source: &'a Source,
    known: FxHashMap<(u32, SmolStr), Option<Entity>>,
}

impl<'a> Meanings<'a> {
    pub(super) fn new(snapshot: &'a Snapshot, source: &'a Source) -> Self {
        Self { snapshot, source, known: FxHashMap::default() }
    }

    pub(super) fn of(&mut self, mention: &Mention) -> Option<Entity> {
        let resolve = || Entity::of(self.snapshot.program(), &self.source.sema, mention);
        let Role::Name(offset) = mention.role else { return resolve() };
        *self.known.entry((self.source.sema.scope_at(offset)?.index, mention.name.into())).or_insert_with(resolve)
    }
}

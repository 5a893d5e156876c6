//! Entities as the Fortran that declares them, with their documentation.

mod variable;

use fortwarp_sema::{Attributes, Program, ScopeId, SymbolId, SymbolKind};
use fortwarp_workspace::Snapshot;

use super::Kind;
use super::builtins::Origin;
use super::comments::Documentation;
use super::entity::{Entity, entity_at, type_scope};
use super::overload::chosen_at;
use super::tag::TagKind;
use crate::walk::whole_lines;
use crate::{Block, Cursor, Hover};

pub(super) use variable::variable;

/// A longer list of dummies or components is cut short.
const MAX_LINES: usize = 30;

pub fn declaration_hover(cursor: &Cursor) -> Option<Hover> {
    let (mention, entity) = entity_at(cursor)?;
    let program = cursor.snapshot.program();
    let mut lines = entity.declaration(program)?;
    let mut documentation = entity.documentation(cursor.snapshot);
    let is_generic = entity.symbol().is_some_and(|id| !program.symbol(id).specifics.is_empty());
    if let Some(scope) = cursor.source.sema.scope_at(cursor.offset).filter(|_| is_generic)
        && let [specific] = chosen_at(program, scope, mention.range.start)[..]
    {
        lines.splice(1.., unit_lines(program, specific).into_iter().map(|line| format!("  {line}")));
        documentation = format!("{documentation}\n\n{}", Entity::Unit(specific).documentation(cursor.snapshot));
    }
    if let Entity::Unit(unit) = entity {
        documentation.extend(dummy_documentation(cursor.snapshot, unit).map(|line| format!("\n{line}")));
    }
    if lines.len() > MAX_LINES {
        let left_out = lines.split_off(MAX_LINES).len();
        lines.push(format!("  ! and {left_out} more"));
    }
    let documentation = Some(documentation.trim().to_string()).filter(|text| !text.is_empty());
    let blocks = [Block::Fortran(lines.join("\n"))].into_iter().chain(documentation.map(Block::Prose));
    Some(Hover { span: cursor.span(mention.range), blocks: blocks.collect() })
}

/// What stands beside the declarations of a procedure's dummies, unless its own comment describes them.
fn dummy_documentation(snapshot: &Snapshot, unit: ScopeId) -> impl Iterator<Item = String> {
    let program = snapshot.program();
    let described = Documentation::of(snapshot, unit.span(program.scope(unit).name_range)).dummies;
    program.dummies(unit).take(MAX_LINES).filter_map(move |dummy| {
        let is_described = described.iter().any(|(name, _)| program.symbol(dummy).name == *name);
        let about =
            Some(Entity::Symbol(dummy).documentation(snapshot)).filter(|text| !text.is_empty() && !is_described)?;
        Some(format!("`{}`: {about}", Entity::Symbol(dummy).spelling(program)))
    })
}

impl Entity {
    /// The statement that declares it, then those of its dummies or components. `None` if nothing is known of it.
    pub(super) fn declaration(self, program: &Program) -> Option<Vec<String>> {
        let id = match self {
            Self::Builtin(builtin) => {
                let dummies = builtin.dummies.join(", ");
                return Some(vec![match builtin.kind {
                    Kind::Constant => builtin.spelling.into(),
                    Kind::Subroutine => format!("subroutine {}({dummies})", builtin.spelling),
                    _ => format!("function {}({dummies})", builtin.spelling),
                }]);
            }
            Self::Unit(unit) => return Some(unit_lines(program, unit)),
            Self::Tag(tag) => {
                let text = &program.file(tag.span.file).cooked.text;
                return Some(vec![whole_lines(text, tag.span.range).slice(text).into()]);
            }
            Self::Symbol(id) => id,
        };
        let symbol = program.symbol(id);
        let statement = || opening_statement(program, id);
        let indented = |line: String| format!("  {line}");
        Some(match &symbol.kind {
            SymbolKind::Procedure(index) => unit_lines(program, ScopeId { index: *index, ..id.scope }),
            SymbolKind::Type(_) => {
                let components =
                    program.components(type_scope(program, id)?).into_iter().map(|member| variable(program, member));
                [statement()].into_iter().chain(components.map(indented)).collect()
            }
            SymbolKind::Generic => {
                let headers = self.interfaces(program).into_iter().map(|specific| header(program, specific));
                [statement()].into_iter().chain(headers.map(indented)).collect()
            }
            SymbolKind::Binding(_) => [statement()]
                .into_iter()
                .chain(program.interface_of(id).into_iter().flat_map(|unit| unit_lines(program, unit)))
                .collect(),
            SymbolKind::Namelist(_) => vec![statement()],
            _ if program.is_unresolved(id) => return None,
            SymbolKind::Variable | SymbolKind::Alias => vec![variable(program, id)],
        })
    }

    /// The start of its `declaration`, which is quicker to make.
    pub(super) fn first_line(self, program: &Program) -> Option<String> {
        match (self, self.symbol().map(|id| (id, program.symbol(id)))) {
            (Self::Unit(unit), _) => Some(header(program, unit)),
            (_, Some((id, symbol))) => match symbol.kind {
                SymbolKind::Procedure(index) => Some(header(program, ScopeId { index, ..id.scope })),
                SymbolKind::Variable | SymbolKind::Alias => self.declaration(program)?.pop(),
                _ => Some(opening_statement(program, id)),
            },
            _ => self.declaration(program)?.pop(),
        }
    }

    /// Its name as its declaration spells it.
    pub(super) fn spelling(self, program: &Program) -> &str {
        let written = match self {
            Self::Builtin(builtin) => builtin.spelling,
            Self::Symbol(id) => program.text(program.symbol_span(id)),
            _ => self.span(program).map_or("", |span| program.text(span)),
        };
        if written.eq_ignore_ascii_case(self.name(program)) { written } else { self.name(program) }
    }

    pub(super) fn documentation(self, snapshot: &Snapshot) -> String {
        let program = snapshot.program();
        let of = |entity: Self| entity.span(program).map(|span| Documentation::of(snapshot, span)).unwrap_or_default();
        let id = match self {
            Self::Builtin(builtin) => {
                return match &builtin.origin {
                    Origin::Standard => builtin.summary.into(),
                    Origin::Extension => format!("{} Not standard.", builtin.summary),
                    Origin::Modules(modules) => format!("{} From `{}`.", builtin.summary, modules[0]),
                };
            }
            Self::Tag(tag) if tag.kind == TagKind::Construct => return String::new(),
            Self::Tag(_) => return of(self).text,
            Self::Unit(unit) => {
                let interface = program.separate_interface(unit).map(Self::Unit);
                return [Some(self), interface]
                    .into_iter()
                    .flatten()
                    .map(|unit| of(unit).text)
                    .find(|text| !text.is_empty())
                    .unwrap_or_default();
            }
            Self::Symbol(id) => id,
        };
        let symbol = program.symbol(id);
        let has_own_statement =
            !symbol.has(Attributes::UNDECLARED) && symbol.declaration != program.scope(id.scope).header;
        let own = Some(of(self).text).filter(|text| has_own_statement && !text.is_empty());
        let as_dummy = || {
            of(Self::Unit(id.scope)).dummies.into_iter().find(|(name, _)| symbol.name == *name).map(|(_, about)| about)
        };
        own.or_else(as_dummy).or_else(|| Some(of(Self::Unit(program.interface_of(id)?)).text)).unwrap_or_default()
    }
}

fn opening_statement(program: &Program, id: SymbolId) -> String {
    program.text(id.scope.span(program.symbol(id).declaration)).lines().next().unwrap_or_default().into()
}

fn header(program: &Program, unit: ScopeId) -> String {
    program.text(unit.span(program.scope(unit).header)).into()
}

fn unit_lines(program: &Program, unit: ScopeId) -> Vec<String> {
    let symbols =
        program.dummies(unit).chain(program.result(unit)).filter(|symbol| program.symbol(*symbol).name != "*");
    [header(program, unit)]
        .into_iter()
        .chain(symbols.map(|symbol| format!("  {}", variable(program, symbol))))
        .collect()
}

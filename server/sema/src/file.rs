//! One parsed file with its scopes. It depends on no other file, so snapshots share it.

use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use fortwarp_source::{Cooked, CookedRange, FileId, Models, models_mentioned};
use fortwarp_syntax::ast;
use rustc_hash::FxHashMap;
use smol_str::SmolStr;

use crate::collect::collect_scopes;
use crate::lower::models_in;
use crate::{Attributes, Scope, ScopeId, Symbol};

#[derive(Debug)]
pub struct SourceFile {
    pub id: FileId,
    pub path: PathBuf,
    pub cooked: Arc<Cooked>,
    pub ast: ast::File,
    /// Each scope stands before those inside it.
    pub scopes: Vec<Scope>,
    is_ported: OnceLock<bool>,
}

impl SourceFile {
    pub fn new(id: FileId, path: impl Into<PathBuf>, cooked: Arc<Cooked>, ast: ast::File) -> Self {
        let scopes = collect_scopes(&ast);
        Self { id, path: path.into(), cooked, ast, scopes, is_ported: OnceLock::new() }
    }

    /// Whether it has any GPU directive or statement.
    pub(crate) fn is_ported(&self) -> bool {
        *self.is_ported.get_or_init(|| models_mentioned(&self.cooked.text) != Models::default())
    }

    /// Statements with no unit around them and no `end` are meant to be included or pasted, and are no program.
    pub fn is_fragment(&self) -> bool {
        let [only] = &self.ast.units[..] else { return false };
        let ends_unit = |line: &str| {
            let line = line.to_lowercase().replace(' ', "");
            line == "end"
                || ["endprogram", "endmodule", "endsubroutine", "endfunction"].iter().any(|end| line.starts_with(end))
        };
        let after_procedures = only.contained.last().map_or(0, |last| last.range.end as usize);
        let rest = &self.cooked.text[after_procedures..];
        only.kind == ast::UnitKind::Program && only.name.is_none() && !rest.lines().any(ends_unit)
    }

    /// Saves most of the memory of a file that the user has not opened. Statements are parsed again when needed.
    pub fn shed_statements(&mut self) {
        self.scopes.iter().for_each(|scope| _ = self.undeclared(scope));
        self.ast.shed_statements(&self.cooked);
    }

    pub fn scopes(&self) -> impl DoubleEndedIterator<Item = (ScopeId, &Scope)> {
        self.scopes.iter().enumerate().map(|(index, scope)| (ScopeId { file: self.id, index: index as u32 }, scope))
    }

    /// The innermost scope around an offset in the cooked text.
    pub fn scope_at(&self, offset: u32) -> Option<ScopeId> {
        let last_opened = self.scopes.partition_point(|scope| scope.range.start <= offset).checked_sub(1);
        let mut outwards =
            std::iter::successors(last_opened.map(|index| index as u32), |index| self.scopes[*index as usize].parent);
        let index = outwards.find(|index| self.scopes[*index as usize].range.touches(offset))?;
        Some(ScopeId { file: self.id, index })
    }

    /// The syntax of a program unit, procedure or interface body.
    pub fn unit(&self, scope: &Scope) -> Option<&ast::Unit> {
        scope.is_unit().then(|| find_unit(&self.ast.units, scope.range)).flatten()
    }

    /// Each line of a unit that holds some lower-case text, parsed by itself. It is quicker than a walk through a body
    /// that was shed.
    pub fn lines_with(&self, scope: &Scope, text: &str) -> impl Iterator<Item = Vec<ast::Statement>> {
        let inner = self.unit(scope).and_then(|unit| unit.contained.first());
        let own = CookedRange::new(scope.range.start, inner.map_or(scope.range.end, |inner| inner.range.start));
        let (lower, mut start) = (self.cooked.slice(own).to_ascii_lowercase(), own.start);
        let mut lines = Vec::new();
        for line in lower.split('\n') {
            lines.extend(line.contains(text).then(|| CookedRange::new(start, start + line.len() as u32)));
            start += line.len() as u32 + 1;
        }
        lines.into_iter().map(|line| fortwarp_syntax::parse_statements(&self.cooked, line))
    }

    /// Whether other files can tell this version of a file from another: their ids and types would be the same.
    pub(crate) fn declares_same_as(&self, other: &Self, models: Models) -> bool {
        let is_same_scope = |(own, theirs): (&Scope, &Scope)| {
            (&own.kind, own.parent) == (&theirs.kind, theirs.parent)
                && own.entries.iter().map(|name| &name.text).eq(theirs.entries.iter().map(|name| &name.text))
                && match (self.unit(own), other.unit(theirs)) {
                    (Some(own), Some(theirs)) => {
                        self.specification(own).eq(other.specification(theirs))
                            && models_in(own, models) == models_in(theirs, models)
                    }
                    (own, theirs) => own.is_none() && theirs.is_none(),
                }
        };
        (self.id, self.scopes.len()) == (other.id, other.scopes.len())
            && self.cooked.missed_includes.is_empty() == other.cooked.missed_includes.is_empty()
            && self.scopes.iter().zip(&other.scopes).all(is_same_scope)
            && self.is_ported() == other.is_ported()
    }

    fn specification(&self, unit: &ast::Unit) -> impl Iterator<Item = &str> {
        let declarations = unit.declarations.iter().map(|declaration| declaration.range);
        [unit.header].into_iter().chain(declarations).map(|range| self.cooked.slice(range))
    }

    /// The names that its units mention and do not declare.
    pub fn undeclared_names(&self) -> impl Iterator<Item = &SmolStr> {
        self.scopes.iter().flat_map(|scope| self.undeclared(scope)).map(|symbol| &symbol.name)
    }

    /// The names that a unit mentions and does not declare.
    pub fn undeclared<'a>(&self, scope: &'a Scope) -> &'a [Symbol] {
        scope.undeclared.get_or_init(|| self.unit(scope).map(|unit| undeclared_names(unit, scope)).unwrap_or_default())
    }
}

fn find_unit(units: &[ast::Unit], range: CookedRange) -> Option<&ast::Unit> {
    let first = units.partition_point(|unit| unit.range.end < range.end);
    units[first..].iter().take_while(|unit| unit.range.contains(range)).find_map(|unit| {
        if unit.range == range {
            return Some(unit);
        }
        find_unit(&unit.contained, range).or_else(|| {
            unit.declarations.iter().find_map(|declaration| match &declaration.kind {
                ast::DeclarationKind::Interface(interface) => find_unit(&interface.bodies, range),
                _ => None,
            })
        })
    })
}

fn undeclared_names(unit: &ast::Unit, scope: &Scope) -> Vec<Symbol> {
    let mut first_uses: FxHashMap<SmolStr, (CookedRange, Attributes)> = FxHashMap::default();
    let mut note = |name: &SmolStr, range: CookedRange, place: Attributes| {
        if !first_uses.contains_key(name) && !scope.by_name.contains_key(name) {
            first_uses.insert(name.clone(), (range, place));
        }
    };
    for declaration in &unit.declarations {
        declaration.for_each_used_name(&mut |name, range| note(name, range, Attributes::empty()));
    }
    let mut note = |name: &SmolStr, range| note(name, range, Attributes::ONLY_IN_STATEMENTS);
    for outer in &unit.body {
        outer.walk(&mut |statement| {
            statement.for_each_own_name(&mut note);
            if let ast::StatementKind::Block(block) = &statement.kind {
                block.declarations.iter().for_each(|declaration| declaration.for_each_used_name(&mut note));
            }
        });
    }
    let symbol = |(name, (range, place))| Symbol {
        name,
        name_range: range,
        declaration: range,
        attributes: Attributes::UNDECLARED | place,
        ..Symbol::default()
    };
    let mut symbols: Vec<Symbol> = first_uses.into_iter().map(symbol).collect();
    symbols.shrink_to_fit();
    symbols.sort_by_cached_key(|symbol| (symbol.has(Attributes::ONLY_IN_STATEMENTS), symbol.name.clone()));
    symbols
}

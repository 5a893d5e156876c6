//! The one resolver: what a name means in a scope.

use std::cmp::Reverse;
use std::ops::ControlFlow;

use fortwarp_source::{FileId, Span};
use rustc_hash::FxHashSet;
use smol_str::SmolStr;

use crate::library::is_complete_module;
use crate::{Attributes, LIBRARY_FILE, Program, ScopeId, ScopeKind, Symbol, SymbolId, SymbolKind};

/// Bounds chains of hosts and of extended types, which half-typed code can make circular.
const MAX_CHAIN: usize = 64;

type Found<'f> = dyn FnMut(SymbolId) -> ControlFlow<()> + 'f;

impl Program {
    /// A name's symbol: declared here, used from a module, a host's, or else undeclared and typed implicitly.
    pub fn lookup(&self, scope: ScopeId, name: &str) -> Option<SymbolId> {
        self.lookup_declared(scope, name).or_else(|| self.lookup_undeclared(scope, name))
    }

    pub fn lookup_declared(&self, scope: ScopeId, name: &str) -> Option<SymbolId> {
        first(|found| self.search(scope, name, found))
    }

    /// Every visible symbol of a name. Generics from several modules and hosts add to each other.
    pub fn lookup_all(&self, scope: ScopeId, name: &str) -> Vec<SymbolId> {
        let mut all = Vec::new();
        let _ = self.search(scope, name, &mut |symbol| {
            all.push(symbol);
            ControlFlow::Continue(())
        });
        all
    }

    /// What `use module, only: name` gives.
    pub fn exported(&self, module: ScopeId, name: &str) -> Option<SymbolId> {
        first(|found| self.search_module(module, name, &mut FxHashSet::default(), found))
    }

    fn search(&self, scope: ScopeId, name: &str, found: &mut Found) -> ControlFlow<()> {
        let mut seen = FxHashSet::default();
        // Of a type's members, only its parameters and nested structures are visible by their bare names.
        let is_open = |host: &ScopeId| {
            let scope = self.scope(*host);
            !matches!(scope.kind, ScopeKind::Type { .. })
                || scope.declared(name).map(|index| &scope.symbols[index as usize]).is_some_and(|member| {
                    member.has(Attributes::KIND | Attributes::LEN) || matches!(member.kind, SymbolKind::Type(_))
                })
        };
        self.hosts(scope).filter(is_open).try_for_each(|host| self.search_scope(host, name, &mut seen, found))
    }

    fn search_scope<'a>(
        &'a self,
        id: ScopeId,
        name: &'a str,
        seen: &mut FxHashSet<(ScopeId, &'a str)>,
        found: &mut Found,
    ) -> ControlFlow<()> {
        let scope = self.scope(id);
        if let Some(index) = scope.declared(name) {
            found(id.symbol(index))?;
        }
        if scope.kind == ScopeKind::SeparateProcedure
            && let Some(interface) = self.separate_interface(id)
            && let Some(index) = self.scope(interface).declared(name)
        {
            found(interface.symbol(index))?;
        }
        for (statement, module) in scope.uses.iter().zip(self.used_modules(id)) {
            let Some(module) = *module else { continue };
            let mut is_renamed = false;
            for item in statement.items.iter() {
                let original = &item.name_in_module().text;
                if item.local.text == name {
                    self.search_module(module, original, seen, found)?;
                }
                is_renamed |= original == name;
            }
            if !statement.only && !is_renamed {
                self.search_module(module, name, seen, found)?;
            }
        }
        ControlFlow::Continue(())
    }

    fn search_module<'a>(
        &'a self,
        module: ScopeId,
        name: &'a str,
        seen: &mut FxHashSet<(ScopeId, &'a str)>,
        found: &mut Found,
    ) -> ControlFlow<()> {
        if self.scope(module).is_public(name) && seen.insert((module, name)) {
            self.search_scope(module, name, seen, found)?;
        }
        ControlFlow::Continue(())
    }

    /// An undeclared name belongs to the outermost procedure that mentions it.
    fn lookup_undeclared(&self, scope: ScopeId, name: &str) -> Option<SymbolId> {
        let mentions = self.hosts(scope).filter_map(|host| {
            let scope = self.scope(host);
            let names = self.file(host.file).undeclared(scope);
            let find = |in_statement: bool| {
                let key = |symbol: &'_ Symbol| symbol.has(Attributes::ONLY_IN_STATEMENTS);
                names.binary_search_by(|symbol| (key(symbol), symbol.name.as_str()).cmp(&(in_statement, name))).ok()
            };
            let position = find(true).or_else(|| find(false))?;
            Some(host.symbol((scope.symbols.len() + position) as u32))
        });
        mentions.last()
    }

    /// A scope and then each scope that it sees by host association.
    pub fn hosts(&self, scope: ScopeId) -> impl Iterator<Item = ScopeId> {
        let host = |id: &ScopeId| {
            let scope = self.scope(*id);
            match &scope.kind {
                ScopeKind::Submodule { ancestor, parent: Some(parent) } => {
                    self.module(&format!("{ancestor}:{parent}"), id.file)
                }
                ScopeKind::Submodule { ancestor, parent: None } => self.module(ancestor, id.file),
                _ => scope.parent.map(|parent| id.sibling(parent)),
            }
        };
        std::iter::successors(Some(scope), host).take(MAX_CHAIN)
    }

    /// The module of each of a scope's `use` statements, where it is known.
    pub fn used_modules(&self, id: ScopeId) -> &[Option<ScopeId>] {
        let find =
            || self.scope(id).uses.iter().map(|statement| self.module(&statement.module.text, id.file)).collect();
        self.resolved(id).used_modules.get_or_init(find)
    }

    /// The workspace's module of this name that is nearest to a file, or else the built-in one.
    pub fn module(&self, name: &str, from: FileId) -> Option<ScopeId> {
        let built_in = || {
            let mut scopes = self.file(LIBRARY_FILE).scopes();
            scopes.find(|(_, scope)| scope.kind == ScopeKind::Module && scope.name == name).map(|(id, _)| id)
        };
        let own = self.globals.modules.get(name).filter(|_| from != LIBRARY_FILE);
        own.and_then(|candidates| self.nearest(candidates.iter().copied(), from)).or_else(built_in)
    }

    /// Every module of this name in the workspace.
    pub fn modules_named(&self, name: &str) -> &[ScopeId] {
        self.globals.modules.get(name).map_or(&[], Vec::as_slice)
    }

    pub fn module_names(&self) -> impl Iterator<Item = &SmolStr> {
        let built_in = self.file(LIBRARY_FILE).scopes.iter().filter(|scope| scope.kind == ScopeKind::Module);
        self.globals.modules.keys().filter(|name| !name.contains(':')).chain(built_in.map(|scope| &scope.name))
    }

    pub fn external_procedure(&self, name: &str, from: FileId) -> Option<ScopeId> {
        self.nearest(
            self.globals.procedures.get(name)?.iter().copied().filter(|id| self.scope(*id).parent.is_none()),
            from,
        )
    }

    /// In no order. Some may be those of separate module procedures.
    pub fn external_names(&self) -> impl Iterator<Item = &SmolStr> {
        self.globals.procedures.keys()
    }

    /// The name in the nearest `entry` statement that has it.
    pub fn entry_point(&self, name: &str, from: FileId) -> Option<Span> {
        let procedure = self.nearest(self.globals.entries.get(name)?.iter().copied(), from)?;
        self.scope(procedure).entries.iter().find(|own| own.text == name).map(|own| procedure.span(own.range))
    }

    /// Among equal names: the same file, then the nearest folder, then for GPU code the variant that is GPU code too,
    /// then the file whose name is most alike.
    pub fn nearest(&self, candidates: impl Iterator<Item = ScopeId>, from: FileId) -> Option<ScopeId> {
        let origin = &self.file(from).path;
        let rank = |candidate: &ScopeId| {
            let path = &self.file(candidate.file).path;
            let is_beside = path.parent() == origin.parent();
            let suits = !is_beside && self.file(candidate.file).is_ported() && self.file(from).is_ported();
            let shared = origin.components().zip(path.components()).take_while(|(a, b)| a == b).count();
            let (own, other) = (origin.as_os_str().as_encoded_bytes(), path.as_os_str().as_encoded_bytes());
            let same_start = own.iter().zip(other).take_while(|(a, b)| a == b).count();
            let same_end = own.iter().rev().zip(other.iter().rev()).take_while(|(a, b)| a == b).count();
            let place = (shared, is_beside, suits, Reverse(path.components().count()));
            (place, same_start + same_end, Reverse(path), Reverse(candidate.index))
        };
        candidates.max_by(|own, other| rank(own).cmp(&rank(other)))
    }

    /// The interface that a `module procedure` body implements.
    pub fn separate_interface(&self, id: ScopeId) -> Option<ScopeId> {
        let name = &self.scope(id).name;
        self.hosts(id).skip(1).find_map(|host| {
            let SymbolKind::Procedure(index) = self.symbol(host.symbol(self.scope(host).declared(name)?)).kind else {
                return None;
            };
            Some(host.sibling(index)).filter(|found| self.scope(*found).is_interface)
        })
    }

    pub fn lookup_type(&self, scope: ScopeId, name: &str) -> Option<ScopeId> {
        self.lookup_all(scope, name).into_iter().find_map(|symbol| match self.symbol(symbol).kind {
            SymbolKind::Type(index) => Some(symbol.scope.sibling(index)),
            _ => None,
        })
    }

    /// A derived type and then each type that it extends.
    pub fn ancestry(&self, derived: ScopeId) -> impl Iterator<Item = ScopeId> {
        let base = |id: &ScopeId| match &self.scope(*id).kind {
            ScopeKind::Type { extends: Some(name) } => self.lookup_type(*id, name),
            _ => None,
        };
        std::iter::successors(Some(derived), base).take(MAX_CHAIN)
    }

    /// A component or binding, inherited or not.
    pub fn member(&self, derived: ScopeId, name: &str) -> Option<SymbolId> {
        self.ancestry(derived).find_map(|owner| Some(owner.symbol(self.scope(owner).declared(name)?)))
    }

    /// The data components of a type in storage order, inherited ones first.
    pub fn components(&self, derived: ScopeId) -> Vec<SymbolId> {
        let owners: Vec<ScopeId> = self.ancestry(derived).collect();
        owners.into_iter().rev().flat_map(|owner| self.symbols(owner)).filter(|id| self.symbol(*id).is_data()).collect()
    }

    /// The symbols that a scope itself declares.
    /// The procedures that stand after a scope's `contains`.
    pub fn contained_in(&self, host: ScopeId) -> impl Iterator<Item = ScopeId> {
        let scopes = self.file(host.file).scopes();
        scopes.filter(move |(_, inner)| inner.parent == Some(host.index) && inner.is_executable()).map(|(id, _)| id)
    }

    pub fn symbols(&self, scope: ScopeId) -> impl Iterator<Item = SymbolId> + use<> {
        (0..self.scope(scope).symbols.len() as u32).map(move |index| scope.symbol(index))
    }

    /// Whether a missing module or include, or an unreadable declaration, might declare this name in this scope.
    pub fn may_be_declared_elsewhere(&self, scope: ScopeId, name: &str) -> bool {
        let mut seen = FxHashSet::default();
        self.hosts(scope).any(|host| self.has_gap_for(host, name, &mut seen))
    }

    fn has_gap_for(&self, id: ScopeId, name: &str, seen: &mut FxHashSet<ScopeId>) -> bool {
        if !seen.insert(id) {
            return false;
        }
        let scope = self.scope(id);
        let lost_host = matches!(scope.kind, ScopeKind::Submodule { .. }) && self.hosts(id).nth(1).is_none();
        if scope.has_gaps || lost_host || !self.file(id.file).cooked.missed_includes.is_empty() {
            return true;
        }
        if id.file == LIBRARY_FILE && scope.kind == ScopeKind::Module && !is_complete_module(&scope.name, name) {
            return true;
        }
        scope.uses.iter().zip(self.used_modules(id)).any(|(statement, module)| {
            statement.items.iter().any(|item| item.local.text == name)
                || (!statement.only && module.is_none_or(|module| self.has_gap_for(module, name, seen)))
        })
    }

    /// An undeclared name that is not simply an implicitly typed local: nothing is known about it.
    pub fn is_unresolved(&self, id: SymbolId) -> bool {
        let symbol = self.symbol(id);
        id == SymbolId::UNKNOWN
            || (symbol.has(Attributes::UNDECLARED)
                && (self.implicit_type(id.scope, &symbol.name).is_none()
                    || self.may_be_declared_elsewhere(id.scope, &symbol.name)))
    }
}

fn first(search: impl FnOnce(&mut Found) -> ControlFlow<()>) -> Option<SymbolId> {
    let mut result = None;
    let _ = search(&mut |symbol| {
        result = Some(symbol);
        ControlFlow::Break(())
    });
    result
}

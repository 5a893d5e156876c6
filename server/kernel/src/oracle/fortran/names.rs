//! Finds the names that copied text uses, and what each must be declared as.

use std::fmt::Write;

use fortwarp_sema::{Attributes, Extent, ScopeId, SymbolId, SymbolKind, Type, Value};
use fortwarp_source::Span;
use fortwarp_syntax::ast;
use smol_str::SmolStr;

use super::Unit;
use crate::ir::Origin;
use crate::oracle::data::{bounds_text, shaped_text};

impl Unit<'_, '_> {
    pub(super) fn lookup(&self, span: Span, name: &str) -> Option<SymbolId> {
        self.program.lookup(self.program.file(span.file).scope_at(span.range.start).unwrap_or(self.procedure), name)
    }

    /// Finds what resolved statements no longer show: kinds, types, associate names and statement functions.
    pub(super) fn scan(&mut self, span: Span) {
        let program = self.program;
        for line in program.text(span).to_ascii_lowercase().lines().filter(|line| !line.trim_start().starts_with('!')) {
            let words =
                line.split(|letter: char| !letter.is_ascii_alphanumeric() && !matches!(letter, '_' | '%' | '$'));
            for word in words.map(|word| word.split('%').next().unwrap_or(word)) {
                // A number's kind follows its underscore.
                let name = if word.starts_with(|letter: char| letter.is_ascii_digit()) || word.starts_with('_') {
                    word.split_once('_').map_or("", |(_, kind)| kind)
                } else {
                    word
                };
                let suffix = name.split_once('_').filter(|(head, _)| {
                    head.len() > 1
                        && head.starts_with(['e', 'd'])
                        && head[1..].bytes().all(|digit| digit.is_ascii_digit())
                });
                for name in [name].into_iter().chain(suffix.map(|(_, kind)| kind)) {
                    let Some(id) = self.lookup(span, name) else { continue };
                    if program.symbol(id).is_constant()
                        || matches!(program.symbol(id).kind, SymbolKind::Alias | SymbolKind::Type(_))
                    {
                        self.name(&name.into(), id);
                    } else {
                        self.statement_function(name, id);
                    }
                }
            }
        }
    }

    fn statement_function(&mut self, name: &str, id: SymbolId) {
        let program = self.program;
        let Some(unit) =
            program.file(id.scope.file).unit(program.scope(id.scope)).filter(|_| !program.declared(id).is_array())
        else {
            return;
        };
        let executable = program.body(id.scope).statements.first().map_or(u32::MAX, |first| first.span.range.start);
        for statement in unit.body.iter().take_while(|statement| statement.range.end <= executable) {
            let ast::StatementKind::Assign(ast::Expr { kind: ast::ExprKind::Apply(defined, _), .. }, _) =
                &statement.kind
            else {
                continue;
            };
            let span = id.scope.span(statement.range);
            if defined.kind == ast::ExprKind::Name(name.into())
                && self.statement_functions.insert(span.range.start, program.text(span).to_owned()).is_none()
            {
                let mut names = Vec::new();
                statement.for_each_own_name(&mut |name, _| names.push(name.clone()));
                self.scan(span);
                for (name, symbol) in names.iter().filter_map(|name| Some((name, program.lookup(id.scope, name)?))) {
                    if symbol == id {
                        self.locals.insert(id);
                        self.names.insert(name.clone());
                    } else if program.symbol(symbol).is_data()
                        && !(program.symbol(symbol).has(Attributes::UNDECLARED)
                            && fortwarp_sema::intrinsics::find(name).is_some())
                    {
                        self.name(name, symbol);
                    }
                }
            }
        }
    }

    pub(super) fn name(&mut self, name: &SmolStr, id: SymbolId) {
        let (program, symbol) = (self.program, self.program.symbol(id));
        let is_in_text = id != SymbolId::UNKNOWN
            && self.copied.is_some_and(|copied| copied.contains(id.scope.span(program.scope(id.scope).range)));
        if id == SymbolId::UNKNOWN
            || (is_in_text && !program.scope(id.scope).is_unit())
            || !self.names.insert(name.clone())
        {
            return;
        }
        let declared = program.declared(id);
        let is_input =
            self.data.plan.kernel.variables.iter().any(|variable| variable.path().is_some_and(|path| path[0] == id));
        let unit = program.unit_of(id.scope);
        let is_own =
            self.is_callee && (unit == self.procedure || program.scope(unit).is_interface) && !program.is_static(id);
        match (&symbol.kind, &declared.initial) {
            (SymbolKind::Type(index), _) => {
                let own = self.data.type_name(ScopeId { index: *index, ..id.scope });
                self.uses.insert(format!("use fw_data, only: {name} => {own}"));
            }
            (SymbolKind::Alias, Some(selector)) if !is_input => {
                let text = program.text(selector.span);
                self.names.remove(name);
                self.expression(selector);
                if !text.eq_ignore_ascii_case(name) && self.names.insert(name.clone()) {
                    self.aliases.insert(symbol.name_range.start, format!("{name} => {text}"));
                    self.scan(selector.span);
                }
            }
            _ if symbol.is_constant() && !is_input && declared.value.is_some() => self.constant(name, id),
            _ if is_own => self.local(id),
            _ if self.data.plan.kernel.callees.contains(&unit) && !program.is_static(id) => {
                self.borrowed.push((name.clone(), id));
            }
            _ => {
                let own = self.data.root(id);
                self.uses.insert(format!("use fw_data, only: {name} => {own}"));
            }
        }
    }

    fn constant(&mut self, name: &str, id: SymbolId) {
        let (program, plan) = (self.program, self.data.plan);
        let declared = program.declared(id);
        let variable = plan
            .kernel
            .variables()
            .find(|(_, variable)| matches!(variable.origin, Origin::Constant(Some(own), _) if own == id));
        let planned = variable
            .filter(|_| declared.ty != Type::Character)
            .and_then(|(variable, _)| plan.sizes.values.get(&(variable, Vec::new())));
        let Some(value) = planned.map(|chosen| &chosen.value).or(declared.value.as_ref()) else { return };
        if let Value::Text(text) = value {
            self.data.texts.push(text.to_string());
        }
        // The members of a constant structure are written out where they are used.
        if !matches!(declared.ty, Type::Derived(_) | Type::Unknown) {
            let bounds = program.explicit_bounds(declared, &mut ()).filter(|_| declared.is_array());
            let shape = bounds.as_ref().map_or(String::new(), |bounds| format!("({})", bounds_text(&bounds.0)));
            let (ty, text) = (self.data.type_text(declared.ty), shaped_text(value, declared.ty, bounds));
            let _ = writeln!(self.constants, "{ty}, parameter :: {name}{shape} = {text}");
        }
    }

    fn local(&mut self, id: SymbolId) {
        self.locals.insert(id);
        self.bounds_of(id);
    }

    pub(super) fn bounds_of(&mut self, id: SymbolId) {
        for dimension in &self.program.declared(id).dimensions {
            let upper = if let Extent::Explicit(upper) = &dimension.upper { Some(upper) } else { None };
            for bound in dimension.lower.iter().chain(upper) {
                self.expression(bound);
                self.scan(bound.span);
            }
        }
    }
}

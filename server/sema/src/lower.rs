//! Resolves syntax into bodies.

mod call;
mod directive;
mod expression;
mod literal;
mod region;
mod statement;

use fortwarp_source::{CookedRange, Models, Span};
use fortwarp_syntax::ast;
use rustc_hash::{FxHashMap, FxHashSet};
use smol_str::SmolStr;

use crate::calls::marks_own_routine;
use crate::hir::{Body, Directive, Expr, Model};
use crate::{Program, ScopeId, SymbolId};

pub(crate) struct Resolver<'a> {
    program: &'a Program,
    scope: ScopeId,
    names: FxHashMap<(ScopeId, SmolStr), SymbolId>,
    statement_functions: FxHashMap<SymbolId, StatementFunction<'a>>,
    /// The actual arguments of the statement function being expanded.
    substitutions: Vec<(SmolStr, Expr)>,
    /// Statement functions may nest so that expansion doubles at each level.
    expansions_left: u32,
    unseen_arrays: FxHashSet<SymbolId>,
    /// The models whose directives are read.
    models: Models,
    in_device_code: bool,
    stray_ends: Vec<Span>,
}

#[derive(Clone, Copy)]
struct StatementFunction<'a> {
    dummies: &'a [ast::Argument],
    value: &'a ast::Expr,
}

/// The models whose directives count in a unit: OpenACC wins where it is stacked with OpenMP.
pub(crate) fn models_in(unit: &ast::Unit, models: Models) -> Models {
    let is_stacked = models.openacc && models.openmp && unit.has_directives && region::stacks_models(&unit.body);
    Models { openmp: models.openmp && !is_stacked, ..models }
}

pub(crate) fn body(program: &Program, id: ScopeId) -> Body {
    let Some(unit) = program.file(id.file).unit(program.scope(id)) else { return Body::default() };
    body_under(program, id, models_in(unit, program.settings.models))
}

pub(crate) fn declarative(program: &Program, id: ScopeId) -> Vec<Directive> {
    let scope = program.scope(id);
    let Some(unit) = scope.has_directives.then(|| program.file(id.file).unit(scope)).flatten() else {
        return Vec::new();
    };
    Resolver { models: models_in(unit, program.settings.models), ..Resolver::new(program, id) }.declarative(unit)
}

fn body_under(program: &Program, id: ScopeId, models: Models) -> Body {
    let Some(unit) = program.file(id.file).unit(program.scope(id)) else { return Body::default() };
    unit.body.with(|statements| {
        let mut resolver = Resolver { models, ..Resolver::new(program, id) };
        let declarative = resolver.declarative(unit);
        resolver.in_device_code = program.is_cuda_procedure(id) || declarative.iter().any(marks_own_routine);
        if let Some(host) = program.hosts(id).nth(1).and_then(|host| program.file(host.file).unit(program.scope(host)))
        {
            resolver.take_statement_functions(host.body.held().unwrap_or_default());
        }
        let executable = resolver.take_statement_functions(statements);
        let statements = resolver.statements(executable);
        Body { declarative, statements, stray_ends: resolver.stray_ends, ..Body::default() }
    })
}

impl<'a> Resolver<'a> {
    pub(crate) fn new(program: &'a Program, scope: ScopeId) -> Self {
        Self {
            program,
            scope,
            names: FxHashMap::default(),
            statement_functions: FxHashMap::default(),
            substitutions: Vec::new(),
            expansions_left: 0,
            unseen_arrays: FxHashSet::default(),
            models: program.settings.models,
            in_device_code: false,
            stray_ends: Vec::new(),
        }
    }

    fn span(&self, range: CookedRange) -> Span {
        self.scope.span(range)
    }

    fn lookup(&mut self, name: &SmolStr) -> SymbolId {
        let (program, scope) = (self.program, self.scope);
        *self
            .names
            .entry((scope, name.clone()))
            .or_insert_with(|| program.lookup(scope, name).unwrap_or(SymbolId::UNKNOWN))
    }
}

impl Program {
    /// A body as a build with this one model sees it, whether or not the model is on. It is not kept.
    pub fn body_under(&self, id: ScopeId, model: Model) -> Body {
        let [openacc, openmp, cuda, stdpar] =
            [Model::OpenAcc, Model::OpenMp, Model::Cuda, Model::Stdpar].map(|it| it == model);
        body_under(self, id, Models { openacc, openmp, cuda, stdpar })
    }

    /// Resolves an expression as if it stood in this scope.
    pub fn resolve_expression(&self, scope: ScopeId, expression: &ast::Expr) -> Expr {
        Resolver::new(self, scope).expression(expression)
    }
}

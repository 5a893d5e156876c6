//! Pairs directives with the statements that they govern.

use fortwarp_syntax::ast::{self, Sentinel};
use smol_str::SmolStr;

use super::Resolver;
use super::directive::{model_of, name_of};
use crate::hir::{Association, Directive, Model, Region, Statement, StatementKind};

/// The statements still to be read, and the regions that are open around them.
struct Cursor<'s> {
    rest: &'s [ast::Statement],
    open: Vec<(Model, SmolStr)>,
}

fn as_directive(statement: &ast::Statement) -> Option<&ast::Directive> {
    match &statement.kind {
        ast::StatementKind::Directive(directive) => Some(directive),
        _ => None,
    }
}

impl Cursor<'_> {
    fn closes_open_region(&self, directive: &ast::Directive) -> bool {
        directive.is_end && self.open.contains(&(model_of(directive), name_of(directive)))
    }
}

impl Resolver<'_> {
    pub(super) fn statements(&mut self, list: &[ast::Statement]) -> Vec<Statement> {
        self.until_end(&mut Cursor { rest: list, open: Vec::new() })
    }

    pub(super) fn in_region<R>(&mut self, is_compute: bool, resolve: impl FnOnce(&mut Self) -> R) -> R {
        let outer = self.in_device_code;
        self.in_device_code |= is_compute;
        let result = resolve(self);
        self.in_device_code = outer;
        result
    }

    fn peek<'s>(&self, cursor: &mut Cursor<'s>) -> Option<&'s ast::Statement> {
        let is_off =
            |statement: &&ast::Statement| as_directive(statement).is_some_and(|directive| !self.is_active(directive));
        cursor.rest = &cursor.rest[cursor.rest.iter().take_while(is_off).count()..];
        cursor.rest.first()
    }

    fn until_end(&mut self, cursor: &mut Cursor) -> Vec<Statement> {
        std::iter::from_fn(|| self.next_statement(cursor)).collect()
    }

    /// `None` at the end of the list or of an open region.
    fn next_statement(&mut self, cursor: &mut Cursor) -> Option<Statement> {
        loop {
            let next = self.peek(cursor)?;
            let directive = as_directive(next);
            if directive.is_some_and(|directive| cursor.closes_open_region(directive)) {
                return None;
            }
            cursor.rest = &cursor.rest[1..];
            match directive {
                None => return Some(self.statement(next)),
                Some(directive) if directive.is_end => self.stray_ends.push(self.span(directive.range)),
                Some(directive) => return Some(self.governed(directive, cursor)),
            }
        }
    }

    fn governed(&mut self, syntax: &ast::Directive, cursor: &mut Cursor) -> Statement {
        let mut directive = self.directive(syntax);
        let mut span = directive.span;
        let association = directive.association();
        if association == Association::Standalone || cursor.open.len() >= Region::MAX_NESTING {
            return Statement { kind: StatementKind::Directive(Box::new(directive)), label: None, span };
        }
        cursor.open.push((directive.model, directive.name.clone()));
        let body = self.in_region(directive.is_compute(), |resolver| resolver.region_body(&directive, cursor));
        cursor.open.pop();
        let mut end = None;
        while let Some(syntax) = self.peek(cursor).and_then(as_directive).filter(|end| closes(end, &directive, cursor))
        {
            cursor.rest = &cursor.rest[1..];
            let closing = self.directive(syntax);
            end = Some(closing.span);
            directive.clauses.extend(closing.clauses);
            // After `end loop`, a combined construct may have the end of its other half too.
            if closing.name != "loop" || directive.name == "loop" {
                break;
            }
        }
        if let Some(last) = end.or(body.last().map(|last| last.span)) {
            span.range = span.range.cover(last.range);
        }
        Statement { kind: StatementKind::Region(Box::new(Region { directive, end, body })), label: None, span }
    }

    fn region_body(&mut self, directive: &Directive, cursor: &mut Cursor) -> Vec<Statement> {
        let count = match directive.association() {
            Association::Atomic => 1 + usize::from(directive.has_clause("capture")),
            Association::Loop => return self.governed_loop(cursor),
            _ if self.is_strict_block(directive, cursor) => 1,
            _ => return self.until_end(cursor),
        };
        std::iter::from_fn(|| self.next_statement(cursor)).take(count).collect()
    }

    /// The loop after a loop directive, with any directives between them. Empty if no loop follows.
    fn governed_loop(&mut self, cursor: &mut Cursor) -> Vec<Statement> {
        let mut body = Vec::new();
        while let Some(next) = self.peek(cursor) {
            let is_wanted = match &next.kind {
                ast::StatementKind::Directive(directive) => !directive.is_end,
                // `kernels loop` on array syntax is common, though no specification allows it.
                ast::StatementKind::Assign(..) | ast::StatementKind::Where(_) => true,
                kind => matches!(kind, ast::StatementKind::Do(_) | ast::StatementKind::Forall(_)),
            };
            let Some(statement) = is_wanted.then(|| self.next_statement(cursor)).flatten() else { break };
            let is_last = !matches!(statement.kind, StatementKind::Directive(_));
            body.push(statement);
            if is_last {
                break;
            }
        }
        body
    }

    /// OpenMP needs no `end` directive after a `block` construct.
    fn is_strict_block(&self, directive: &Directive, cursor: &mut Cursor) -> bool {
        let starts_block = self.peek(cursor).is_some_and(|next| matches!(next.kind, ast::StatementKind::Block(_)));
        directive.model == Model::OpenMp && starts_block && {
            let mut same = cursor.rest.iter().filter_map(as_directive).filter(|other| name_of(other) == directive.name);
            !same.next().is_some_and(|next| next.is_end)
        }
    }
}

/// Compilers also take `end parallel` or `end loop` after `parallel loop`.
fn closes(end: &ast::Directive, directive: &Directive, cursor: &Cursor) -> bool {
    let name = name_of(end);
    let is_part = directive.name.starts_with(&format!("{name} ")) || (name == "loop" && directive.has_word("loop"));
    let is_shortened = || is_part && !cursor.closes_open_region(end);
    end.is_end && model_of(end) == directive.model && (name == directive.name || is_shortened())
}

/// Whether an OpenACC directive stands next to an OpenMP one that would do the same job in another build.
pub(super) fn stacks_models(body: &[ast::Statement]) -> bool {
    let is_stacked = |run: &[ast::Statement]| {
        let directives = || run.iter().filter_map(as_directive).filter(|directive| !directive.is_end);
        let governs_loop =
            |directive: &ast::Directive| Association::of(model_of(directive), &name_of(directive)) == Association::Loop;
        directives().filter(|acc| acc.sentinel == Sentinel::Acc).any(|acc| {
            directives().filter(|omp| omp.sentinel == Sentinel::Omp).any(|omp| {
                omp.words.first().is_some_and(|word| word.text == "target") || (governs_loop(acc) && governs_loop(omp))
            })
        })
    };
    body.split(|statement| as_directive(statement).is_none()).any(is_stacked)
        || body.iter().flat_map(ast::Statement::bodies).any(stacks_models)
}

//! Variables that `default(none)` demands a clause for.

use fortwarp_sema::hir::{Clause, Directive, Expr, ExprKind, LoopKind, Model, Statement, StatementKind};
use fortwarp_sema::intrinsics::Class;
use fortwarp_sema::{Attributes, SymbolId, SymbolKind, Type};
use fortwarp_source::Span;
use rustc_hash::FxHashSet;

use super::{Unit, line_of, walk_with_path};
use crate::bodies::directive_of;
use crate::rule::Check;

/// Some compilers let scalars go unlisted, and their users leave out hundreds. A procedure's later ones share a finding.
const MAX_SCALARS_APART: usize = 3;

pub(super) fn check(check: &mut Check, unit: &Unit) {
    let mut unlisted_scalars = Vec::new();
    walk_with_path(unit.body, &mut |statement, path| {
        let Some(directive) = directive_of(statement) else { return };
        let is_acc = directive.model == Model::OpenAcc;
        // An OpenACC data region lends its clauses, `default` included, to the kernels written inside it.
        let around = path.iter().rev().filter_map(|outer| directive_of(outer)).filter(|_| is_acc);
        let visible: Vec<&Directive> = std::iter::once(directive).chain(around).collect();
        let default = visible.iter().find_map(|directive| directive.clause("default"));
        let is_none = default.is_some_and(|clause| clause.modifiers == ["none"]);
        let unmapped: Vec<&Clause> =
            directive.clauses.iter().filter(|it| it.name == "defaultmap" && it.has_modifier("none")).collect();
        if (!is_none && unmapped.is_empty())
            || (is_acc && !directive.is_compute())
            || !visible.iter().all(|it| unit.trusts(it))
        {
            return;
        }
        let mut search = Search { unit, covered: FxHashSet::default(), missed: Vec::new(), written: Vec::new() };
        search.covered.extend(visible.iter().flat_map(|directive| listed(directive)));
        statement.walk(&mut |inner| search.note_predetermined(inner));
        statement.walk(&mut |inner| search.note_uses(inner));
        for &(symbol, span) in &search.missed {
            let is_scalar = !unit.program.declared(symbol).is_array();
            if !is_none {
                let category = category(unit, symbol);
                let covers = |clause: &&Clause| {
                    let named = unit.program.text(clause.span).to_lowercase();
                    !named.contains(':') || named.contains(category)
                };
                if unmapped.iter().any(covers) {
                    let clause =
                        if category == "scalar" && !search.written.contains(&symbol) { "firstprivate" } else { "map" };
                    report(check, directive, span, clause, "defaultmap");
                }
                continue;
            }
            let clause = match (is_acc, is_scalar, search.written.contains(&symbol)) {
                (_, true, true) if !directive.has_word("kernels") => "private",
                (true, true, false) if !directive.has_word("kernels") => "firstprivate",
                (true, _, true) => "copy",
                (true, _, false) => "copyin",
                (false, ..) => "shared",
            };
            if is_acc && category(unit, symbol) == "scalar" {
                unlisted_scalars.push((directive, span, clause));
            } else {
                report(check, directive, span, clause, "default");
            }
        }
    });
    let apart = if unlisted_scalars.len() > MAX_SCALARS_APART + 1 { MAX_SCALARS_APART } else { unlisted_scalars.len() };
    let (first, rest) = unlisted_scalars.split_at(apart);
    first.iter().for_each(|&(directive, name, clause)| report(check, directive, name, clause, "default"));
    if let [(_, name, _), others @ ..] = rest {
        let message = format!(
            "scalars are left out of this procedure's `default(none)` regions {} more times; not every compiler accepts that",
            rest.len()
        );
        let mut report = check.report(*name, message);
        others.iter().for_each(|(_, name, _)| _ = report.related(*name, "in no clause"));
    }
}

/// The word by which `defaultmap` knows a variable.
fn category(unit: &Unit, symbol: SymbolId) -> &'static str {
    let (own, declared) = (unit.program.symbol(symbol), unit.program.declared(symbol));
    match () {
        _ if own.has(Attributes::ALLOCATABLE) => "allocatable",
        _ if own.has(Attributes::POINTER) => "pointer",
        _ if declared.is_array() || matches!(declared.ty, Type::Derived(_) | Type::Character) => "aggregate",
        _ => "scalar",
    }
}

fn report(check: &mut Check, directive: &Directive, name: Span, clause: &str, default: &str) {
    let written = check.snapshot.cooked_text(name);
    let (lower, line) = (written.to_lowercase(), line_of(check, directive.span));
    let message =
        format!("`{lower}` is in no clause of the `{}` of line {line}, as `{default}(none)` demands", directive.name);
    check.report(name, message).symbol(&lower).related(directive.span, "the region starts here").fix_to_review(
        format!("Add `{lower}` to `{clause}`"),
        |writer| match directive.clause(clause).filter(|existing| existing.modifiers.is_empty()) {
            Some(existing) => writer.add_item(existing.span, written),
            None => writer.add_clause(directive.span, &format!("{clause}({written})")),
        },
    );
}

/// The variables that a directive's clauses give a place or a way of sharing.
fn listed(directive: &Directive) -> Vec<SymbolId> {
    let is_value = |name: &str| name.starts_with("num_") || matches!(name, "if" | "async" | "vector_length" | "depend");
    let clauses = directive.argument.iter().chain(&directive.clauses).filter(|clause| !is_value(&clause.name));
    clauses.flat_map(|clause| &clause.arguments).filter_map(|item| Some(item.designator()?.root().symbol)).collect()
}

struct Search<'a> {
    unit: &'a Unit<'a>,
    covered: FxHashSet<SymbolId>,
    /// Each with the name at its first use.
    missed: Vec<(SymbolId, Span)>,
    written: Vec<SymbolId>,
}

impl Search<'_> {
    fn note_predetermined(&mut self, statement: &Statement) {
        let is_private = |name: &str| matches!(name, "private" | "reduction" | "linear");
        let clauses = match &statement.kind {
            StatementKind::Do(nest) => {
                self.covered.extend(nest.counters().iter().map(|counter| counter.index));
                let LoopKind::Concurrent { locality, .. } = &nest.kind else { return };
                locality
            }
            StatementKind::Block(block) => return self.covered.extend(self.unit.program.symbols(block.scope)),
            StatementKind::Region(region) => &region.directive.clauses,
            _ => return,
        };
        let private = clauses.iter().filter(|clause| is_private(&clause.name)).flat_map(|clause| &clause.arguments);
        self.covered.extend(private.filter_map(|item| Some(item.designator()?.root().symbol)));
    }

    fn note_uses(&mut self, statement: &Statement) {
        if let StatementKind::Assign(target, _) = &statement.kind {
            self.written.extend(target.designator().map(|designator| designator.root().symbol));
        }
        statement.expressions().into_iter().for_each(|value| self.note_value(value));
    }

    fn note_value(&mut self, value: &Expr) {
        match &value.kind {
            // A compiler may fold these without touching the variable.
            ExprKind::Intrinsic(intrinsic, _) if intrinsic.class == Class::Inquiry => return,
            ExprKind::ImpliedDo(_, counter) => drop(self.covered.insert(counter.index)),
            ExprKind::Variable(designator) => {
                let root = designator.root();
                let mut span = value.span;
                span.range.end = span.range.end.min(span.range.start + root.name.len() as u32);
                // Associate names and namelists stand for variables that are not written here.
                let is_written_here = self.unit.program.text(span).eq_ignore_ascii_case(&root.name);
                if is_written_here && self.covered.insert(root.symbol) && self.needs_clause(root.symbol) {
                    self.missed.push((root.symbol, span));
                }
            }
            _ => {}
        }
        value.for_each_operand(&mut |operand| self.note_value(operand));
    }

    fn needs_clause(&self, id: SymbolId) -> bool {
        let program = self.unit.program;
        let symbol = program.symbol(id);
        let exempt = Attributes::PARAMETER | Attributes::EXTERNAL | Attributes::INTRINSIC | Attributes::DEVICE;
        let is_variable = matches!(symbol.kind, SymbolKind::Variable)
            && !symbol.has(exempt | Attributes::MANAGED | Attributes::CONSTANT);
        // A module may have named it in `declare` or `threadprivate`, and may not be in the workspace.
        let names_it = |directives: &[Directive]| directives.iter().any(|directive| listed(directive).contains(&id));
        let is_declared_for_it = |scope| {
            names_it(program.declarative(scope))
                || (program.scope(scope).has_directives
                    && names_it(&program.body_under(scope, Model::OpenMp).declarative))
        };
        is_variable
            && !program.is_unresolved(id)
            && !program.declared(id).is_assumed_size()
            && ![id.scope, self.unit.scope].into_iter().any(is_declared_for_it)
    }
}

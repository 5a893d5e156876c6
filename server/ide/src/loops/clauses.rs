//! The edits that cure races.

use fortwarp_kernel::ir::{LoopOrigin, Operator};
use fortwarp_sema::Program;
use fortwarp_sema::hir::{self, BinaryOp, Directive, ExprKind, Model, StatementKind};
use fortwarp_source::{CookedRange, Span};
use fortwarp_syntax::ast::Sentinel;

use super::Analysed;
use super::races::Race;
use super::sharing::{Declared, item};
use crate::edit::{Code, Writer};

/// Adds a name to a directive's clause, or else the clause. A clause that would contradict it loses the name.
pub fn list(
    writer: &mut Writer,
    directive: &Directive,
    clause: &str,
    operator: Option<&str>,
    name: &str,
) -> Option<()> {
    let contradicts = |other: &&hir::Clause| {
        matches!(other.name.as_str(), "shared" | "private") || (other.is_data() && clause.ends_with("private"))
    };
    for listed in directive.clauses.iter().filter(contradicts).filter_map(|other| item(other, name)) {
        writer.remove_item(listed.span)?;
    }
    let is_it = |own: &&hir::Clause| own.name == clause && operator.is_none_or(|operator| own.has_modifier(operator));
    match (directive.clauses.iter().rfind(is_it), operator) {
        (Some(own), _) => writer.add_item(own.span, name),
        (None, Some(operator)) => writer.add_clause(directive.span, &format!("{clause}({operator}:{name})")),
        (None, None) => writer.add_clause(directive.span, &format!("{clause}({name})")),
    }
}

/// Adds a locality specifier to the statement of a `do concurrent`.
fn add_locality(writer: &mut Writer, header: Span, specifier: &str) -> Option<()> {
    let last = Span { range: CookedRange::new(header.range.end.checked_sub(1)?, header.range.end), ..header };
    (writer.written(last)? == ")").then(|| writer.replace(last, &format!(") {specifier}")))?
}

pub fn make_private(writer: &mut Writer, declared: &Declared, name: &str) -> Option<()> {
    match declared.directive() {
        Some(directive) if directive.model == Model::Cuda => None,
        Some(directive) => list(writer, directive, "private", None, name),
        None => match declared.listed_shared(name) {
            Some((clause, 1)) => writer.replace(clause, &format!("local({name})")),
            Some(_) => None,
            None => add_locality(writer, declared.head.header, &format!("local({name})")),
        },
    }
}

/// Reduces over each loop, and in OpenMP over the teams too.
pub fn add_reduction(writer: &mut Writer, loops: &[Declared], operator: Operator, name: &str) -> Option<()> {
    let (operator, mut directives) = (operator.spelling(), Vec::new());
    for declared in loops {
        let Some(own) = declared.directive() else {
            (declared.nest.origin == LoopOrigin::Concurrent).then_some(())?;
            add_locality(writer, declared.head.header, &format!("reduce({operator}:{name})"))?;
            continue;
        };
        (own.model != Model::Cuda).then_some(())?;
        let teams =
            declared.directives.iter().copied().filter(|outer| own.has_word("distribute") && outer.has_word("teams"));
        directives.extend(teams.chain([own].into_iter().filter(|own| own.name != "distribute")));
    }
    directives.dedup_by_key(|directive| directive.span);
    let reduces =
        |own: &Directive| own.clauses.iter().any(|clause| clause.name == "reduction" && item(clause, name).is_some());
    directives
        .into_iter()
        .filter(|own| !reduces(own))
        .try_for_each(|own| list(writer, own, "reduction", Some(operator), name))
}

/// Puts `atomic` before each update of the variable, if all of them have the form that it allows.
pub fn make_atomic(writer: &mut Writer, program: &Program, analysed: &Analysed, race: &Race) -> Option<()> {
    let sentinel = match analysed.kernel.model? {
        Model::OpenMp => Sentinel::Omp,
        Model::Stdpar if program.settings.models.openmp && !program.settings.models.openacc => Sentinel::Omp,
        Model::OpenAcc | Model::Stdpar => Sentinel::Acc,
        Model::Cuda => return None,
    };
    let accesses = &analysed.schedule.accesses;
    let writes = race.loops.iter().flat_map(|id| accesses.to(race.variable, *id));
    let mut statements: Vec<Span> =
        writes.filter(|own| own.is_write && !own.is_atomic).map(|own| own.statement).collect();
    statements.sort();
    statements.dedup();
    statements.into_iter().try_for_each(|span| {
        let statement = *program.body(analysed.kernel.procedure).path_to(span).last()?;
        is_atomic_update(program, statement)
            .then(|| writer.insert_before(span, Code::Directive(sentinel, "atomic update".into())))?
    })
}

fn is_atomic_update(program: &Program, statement: &hir::Statement) -> bool {
    let StatementKind::Assign(target, value) = &statement.kind else { return false };
    let text = |expression: &hir::Expr| program.text(expression.span).replace(' ', "").to_lowercase();
    let operands: Vec<&hir::Expr> = match &value.kind {
        ExprKind::Binary(operator, left, right) if *operator != BinaryOp::Power => vec![left, right],
        ExprKind::Intrinsic(_, arguments) if arguments.len() > 1 => arguments.iter().flatten().collect(),
        _ => Vec::new(),
    };
    let is_complex = matches!(target.ty, fortwarp_sema::Type::Complex(_));
    target.rank == 0 && !is_complex && operands.into_iter().any(|operand| text(operand) == text(target))
}

/// Takes a loop out of its `collapse`, or makes it `seq`.
pub fn make_sequential(writer: &mut Writer, declared: &Declared) -> Option<()> {
    let directive = declared.directive()?;
    match (declared.depth, directive.model) {
        (0, Model::OpenAcc) => {
            let is_parallel =
                |name: &str| matches!(name, "gang" | "worker" | "vector" | "independent" | "collapse" | "tile");
            let mut clauses = directive.clauses.iter().filter(|clause| is_parallel(&clause.name));
            clauses.try_for_each(|clause| writer.remove_clause(clause.span))?;
            writer.add_clause(directive.span, "seq")
        }
        (0, _) => None,
        (depth, Model::Cuda) => {
            writer.replace(directive.argument.as_ref()?.arguments.first()?.span, &depth.to_string())
        }
        (1, _) => writer.remove_clause(directive.clause("collapse")?.span),
        (depth, _) => writer.replace_clause(directive.clause("collapse")?.span, &format!("collapse({depth})")),
    }
}

//! What a loop directive needs below it.

use fortwarp_sema::SymbolId;
use fortwarp_sema::hir::{
    Association, Clause, Counter, Directive, Expr, Loop, LoopKind, Model, Region, Statement, StatementKind,
};

use super::{Unit, line_of};
use crate::rule::Check;

pub(super) fn check(check: &mut Check, unit: &Unit, region: &Region) {
    let directive = &region.directive;
    let complaint = match region.body.last().map(|statement| &statement.kind) {
        Some(StatementKind::Do(nest)) if matches!(nest.kind, LoopKind::While(_)) => {
            // nvfortran runs such a loop in order, which is all that `seq` asks.
            (!directive.has_clause("seq")).then_some("a counted `do` loop, and this one has no trip count")
        }
        Some(StatementKind::Do(nest)) => {
            check_index(check, directive, nest);
            return check_depth(check, unit, directive, nest);
        }
        Some(StatementKind::Region(inner)) if inner.directive.association() == Association::Loop => {
            let transforms = matches!(&*inner.directive.name, "tile" | "unroll");
            (!transforms).then_some("a `do` loop, not by another loop directive")
        }
        // nvfortran takes array syntax as the loops that it stands for.
        Some(StatementKind::Assign(target, _)) if directive.has_word("loop") && may_be_array(unit, target) => None,
        Some(StatementKind::Where(_)) if directive.has_word("loop") => None,
        _ => Some("a `do` loop"),
    };
    if let Some(complaint) = complaint {
        check.report(directive.span, format!("`{}` must be followed by {complaint}", directive.name));
    }
}

/// Each thread has an index of its own.
fn check_index(check: &mut Check, directive: &Directive, nest: &Loop) {
    let is_index = |item: &&Expr| {
        nest.counters()
            .iter()
            .any(|counter| counter.index != SymbolId::UNKNOWN && item.as_name() == Some(counter.index))
    };
    for clause in directive.clauses.iter().filter(|clause| matches!(&*clause.name, "shared" | "reduction")) {
        if let Some((item, name)) = clause.arguments.iter().find(is_index).and_then(|it| Some((it, it.designator()?))) {
            check
                .report(item.span, format!("`{name}` is the loop's index, so it cannot be in `{}`", clause.name))
                .symbol(name.to_string())
                .fix_to_review(format!("Remove `{name}` here"), |writer| writer.remove_item(item.span));
        }
    }
}

fn may_be_array(unit: &Unit, value: &Expr) -> bool {
    value.rank > 0 || value.designator().is_none_or(|it| unit.program.is_unresolved(it.last().symbol))
}

/// The clause that asks for the most loops, and how many.
pub(super) fn loops_asked<'a>(unit: &Unit, directive: &'a Directive) -> Option<(&'a Clause, usize)> {
    let asked = directive.argument.iter().chain(&directive.clauses).filter_map(|clause| {
        let count = match &*clause.name {
            "collapse" | "ordered" | "do" => {
                unit.program.constant_integer(clause.arguments.first()?)?.try_into().ok()?
            }
            "tile" | "sizes" => clause.arguments.len(),
            _ => return None,
        };
        Some((clause, count))
    });
    asked.max_by_key(|(_, count)| *count)
}

fn check_depth(check: &mut Check, unit: &Unit, directive: &Directive, outermost: &Loop) {
    let Some((clause, asked)) = loops_asked(unit, directive) else { return };
    let is_strict = directive.model == Model::OpenAcc && !clause.has_modifier("force");
    let (mut nest, mut depth) = (outermost, outermost.counters().len());
    let mut indices: Vec<SymbolId> = Vec::new();
    while depth < asked {
        let inner = inner_loops(&nest.body);
        if inner.iter().any(Option::is_none) {
            return;
        }
        let Some(next) = inner.into_iter().flatten().max_by_key(|inner| depth_of(inner)) else {
            let loops = if depth == 1 { "there is only one".into() } else { format!("the nest has only {depth}") };
            return report_depth(check, clause, depth, format!("needs {asked} nested loops, but {loops}"));
        };
        let is_code =
            |statement: &&Statement| !matches!(statement.kind, StatementKind::Continue | StatementKind::Directive(_));
        if is_strict && nest.body.iter().filter(is_code).count() > 1 {
            let line = line_of(check, next.header);
            let fault =
                format!("needs tightly nested loops, but other statements stand beside the loop of line {line}");
            return report_depth(check, clause, depth, fault);
        }
        indices.extend(nest.counters().iter().map(|counter| counter.index).filter(|id| *id != SymbolId::UNKNOWN));
        let mut bounds = next.counters().iter().flat_map(Counter::bounds);
        // OpenMP alone counts the iterations of a triangle.
        if directive.model == Model::OpenAcc
            && !directive.has_clause("seq")
            && bounds.any(|bound| indices.iter().any(|index| bound.mentions(*index)))
        {
            let line = line_of(check, next.header);
            let fault = format!("needs a rectangular nest, but the bounds of line {line} depend on an outer index");
            return report_depth(check, clause, depth, fault);
        }
        (nest, depth) = (next, depth + next.counters().len());
    }
}

fn report_depth(check: &mut Check, clause: &Clause, depth: usize, fault: String) {
    let written = check.snapshot.cooked_text(clause.span).to_lowercase();
    let mut report = check.report(clause.span, format!("`{written}` {fault}"));
    if clause.name == "collapse" && depth == 1 {
        report.fix_to_review("Remove `collapse`", |writer| writer.remove_clause(clause.span));
    } else if clause.name == "collapse" {
        let shallower = format!("collapse({depth})");
        report.fix_to_review(format!("Write `{shallower}`"), |writer| writer.replace_clause(clause.span, &shallower));
    }
}

/// The counted loops directly in a body. `None` stands for loops that a transformation makes.
fn inner_loops(body: &[Statement]) -> Vec<Option<&Loop>> {
    let within = |statement| match statement {
        &Statement { kind: StatementKind::Do(ref nest), .. } if !nest.counters().is_empty() => vec![Some(&**nest)],
        Statement { kind: StatementKind::Block(block), .. } => inner_loops(&block.body),
        Statement { kind: StatementKind::Region(region), .. } if region.directive.name == "tile" => vec![None],
        Statement { kind: StatementKind::Region(region), .. } => inner_loops(&region.body),
        _ => Vec::new(),
    };
    body.iter().flat_map(within).collect()
}

fn depth_of(nest: &Loop) -> usize {
    nest.counters().len() + inner_loops(&nest.body).into_iter().flatten().map(depth_of).max().unwrap_or(0)
}

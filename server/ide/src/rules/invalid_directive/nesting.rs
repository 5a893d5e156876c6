//! Which constructs, levels of parallelism and device routines may stand inside which.

use fortwarp_sema::hir::{Call, Clause, Directive, Model, Statement, StatementKind};
use fortwarp_sema::{DeviceRoutine, ScopeKind};

use super::{Unit, line_of, walk_with_path};
use crate::bodies::directive_of;
use crate::directives::is_device_type;
use crate::rule::Check;

/// Outermost first.
const LEVELS: [&str; 3] = ["gang", "worker", "vector"];

pub(super) fn check(check: &mut Check, unit: &Unit) {
    // Which construct a metadirective opens depends on the build.
    let mut is_open = false;
    unit.body
        .walk(&mut |statement| is_open |= directive_of(statement).is_some_and(|it| it.name == "begin metadirective"));
    if is_open {
        return;
    }
    walk_with_path(unit.body, &mut |statement, path| {
        let around: Vec<&Directive> = path.iter().rev().filter_map(|outer| directive_of(outer)).collect();
        statement.for_each_own_call(&mut |call| check_call(check, unit, call, &around));
        let Some(directive) = directive_of(statement).filter(|directive| unit.trusts(directive)) else { return };
        let fault = match directive.model {
            Model::OpenAcc => {
                check_levels(check, unit, directive, &around);
                misplaced_openacc(unit, directive, &around)
            }
            Model::OpenMp => misplaced_openmp(unit, directive, &around, path.last().copied()),
            _ => around.first().map(|_| "cannot stand inside another kernel".into()),
        };
        if let Some(fault) = fault {
            check.report(directive.span, format!("`{}` {fault}", directive.name));
        }
    });
}

/// The levels that a loop directive takes on every kind of device.
fn levels(directive: &Directive) -> impl Iterator<Item = (usize, &Clause)> {
    let general = directive.clauses.iter().take_while(|clause| !is_device_type(&clause.name));
    general.filter_map(|clause| Some((LEVELS.iter().position(|level| clause.name == *level)?, clause)))
}

fn routine_level(routine: DeviceRoutine) -> usize {
    match routine {
        DeviceRoutine::Gang => 0,
        DeviceRoutine::Worker => 1,
        DeviceRoutine::Vector => 2,
        DeviceRoutine::Sequential => LEVELS.len(),
    }
}

/// The innermost level that the loops around have taken, if it leaves no room for `level`.
fn taken<'a>(level: usize, around: &[&'a Directive]) -> Option<&'a Clause> {
    let all = around.iter().flat_map(|outer| levels(outer));
    all.filter(|(outer, clause)| *outer >= level && !clause.has_modifier("dim"))
        .max_by_key(|(outer, _)| *outer)
        .map(|it| it.1)
}

fn check_levels(check: &mut Check, unit: &Unit, directive: &Directive, around: &[&Directive]) {
    let Some((level, clause)) = levels(directive).min_by_key(|(level, _)| *level) else { return };
    let name = &clause.name;
    // In `kernels`, NVIDIA's compilers read sized levels on nested loops as the dimensions of a grid and a block.
    let is_sized = |directive: &Directive| levels(directive).any(|(_, clause)| !clause.arguments.is_empty());
    if around.iter().any(|outer| outer.has_word("kernels")) && around.iter().chain([&directive]).any(|it| is_sized(it))
    {
        return;
    }
    let own_routine = unit
        .program
        .device_routine(unit.scope)
        .filter(|_| !around.iter().chain([&directive]).any(|it| it.is_compute()));
    let message = if let Some(outer) = taken(level, around) {
        let line = line_of(check, outer.span);
        format!(
            "a {name} loop cannot stand inside the {} loop of line {line}; the order is gang, worker, vector",
            outer.name
        )
    } else if let Some(allowed) = own_routine.map(routine_level).filter(|allowed| level < *allowed) {
        format!(
            "a {name} loop needs `routine {name}`, but this procedure is `{}`",
            LEVELS.get(allowed).unwrap_or(&"seq")
        )
    } else {
        return;
    };
    check.report(clause.span, message).fix_to_review(format!("Remove `{name}`"), |writer| {
        (levels(directive).count() == 1).then(|| writer.remove_clause(clause.span))?
    });
}

fn check_call(check: &mut Check, unit: &Unit, call: &Call, around: &[&Directive]) {
    let (Some(&target), Some(innermost)) = (call.targets.first(), around.first()) else { return };
    if innermost.model != Model::OpenAcc || taken(0, around).is_none() {
        return;
    }
    let Some(level) = unit.program.device_routine(target).map(routine_level) else { return };
    if let Some(outer) = taken(level, around) {
        let message = format!(
            "`{}` is a `routine {}`, so it cannot be called inside the {} loop of line {}",
            call.name,
            LEVELS[level],
            outer.name,
            line_of(check, outer.span)
        );
        check.report(call.span, message).symbol(&call.name).related(outer.span, "this level is taken here");
    }
}

fn misplaced_openacc(unit: &Unit, directive: &Directive, around: &[&Directive]) -> Option<String> {
    let compute = around.iter().find(|outer| outer.is_compute());
    if let Some(compute) = compute {
        let is_for_device = matches!(&*directive.name, "loop" | "atomic" | "cache" | "wait");
        return (!is_for_device).then(|| format!("is for the host, and cannot stand inside `{}`", compute.name));
    }
    let is_host_code = unit.program.scope(unit.scope).kind == ScopeKind::Program
        || around.iter().any(|outer| matches!(&*outer.name, "data" | "host_data"));
    let is_outermost = !around.iter().any(|outer| outer.name == "loop");
    let is_host_code = is_host_code && unit.program.device_routine(unit.scope).is_none();
    (directive.name == "loop" && is_host_code && is_outermost)
        .then(|| "stands in no `parallel`, `kernels` or `serial` region, so the loop stays on the host".into())
}

fn misplaced_openmp(
    unit: &Unit,
    directive: &Directive,
    around: &[&Directive],
    parent: Option<&Statement>,
) -> Option<String> {
    let own = directive.name.split(' ').next()?;
    let is_transparent = |outer: &&&Directive| matches!(&*outer.name, "tile" | "unroll" | "assume" | "target data");
    let Some(outer) = around.iter().find(|outer| !is_transparent(outer)) else {
        let is_main = unit.program.scope(unit.scope).kind == ScopeKind::Program;
        return match own {
            "section" => Some("must stand directly inside `sections`".into()),
            "distribute" if is_main => Some("must stand directly inside `teams`".into()),
            _ => None,
        };
    };
    let inside = outer.name.rsplit(' ').next()?;
    let shares_work = |word: &str| matches!(word, "do" | "sections" | "single" | "workshare");
    let is_one_thread = matches!(inside, "critical" | "ordered" | "master" | "masked" | "task" | "taskloop");
    let is_allowed = match own {
        "nothing" | "error" | "metadirective" | "begin" | "tile" | "unroll" | "assume" => true,
        "section" => inside == "sections",
        "teams" if outer.name == "target" => {
            let is_alone = parent.is_some_and(|parent| match &parent.kind {
                StatementKind::Region(region) => region.body.len() == 1,
                kind => matches!(kind, StatementKind::Block(_)),
            });
            return (!is_alone).then(|| "must be the only thing inside its `target` region".into());
        }
        "teams" => false,
        "distribute" => inside == "teams",
        _ if inside == "teams" => matches!(own, "parallel" | "loop" | "atomic" | "workdistribute"),
        _ if inside == "simd" => matches!(own, "atomic" | "ordered" | "simd" | "loop" | "scan"),
        _ if inside == "loop" => matches!(own, "parallel" | "loop" | "simd" | "atomic"),
        "ordered" if inside == "do" && !outer.has_clause("ordered") && unit.trusts(outer) => {
            return Some(format!("needs an `ordered` clause on its `{}`", outer.name));
        }
        "master" | "masked" => !shares_work(inside) && !matches!(inside, "task" | "taskloop"),
        _ if shares_work(own) || own == "barrier" => !shares_work(inside) && !is_one_thread,
        _ => true,
    };
    (!is_allowed).then(|| format!("cannot stand directly inside `{}`", outer.name))
}

//! Grids and blocks that no GPU launches.

use fortwarp_device::Limits;
use fortwarp_sema::hir::{Call, Expr, StatementKind};
use fortwarp_sema::{Attributes, Program, ScopeId};

use crate::loops::assigned::{AXES, Assigned};
use crate::rule::Check;

const MAX_THREADS: i64 = Limits::THREADS_PER_BLOCK as i64;

pub(super) fn check(check: &mut Check, scope: ScopeId, chevrons: &[Expr], kernel: Option<ScopeId>) {
    let program = check.snapshot.program();
    let [grid, block, ..] = chevrons else { return };
    let [grid_sizes, block_sizes] =
        [grid, block].map(|shape| Assigned::before(program, scope, shape.span).sizes(shape));
    let threads = product(block_sizes);
    let bound = kernel.and_then(|kernel| launch_bound(program, kernel)).filter(|bound| *bound < MAX_THREADS);
    let most = bound.unwrap_or(MAX_THREADS);
    let limit = bound.map_or("a GPU takes at most 1024".into(), |bound| format!("`launch_bounds` allows {bound}"));
    if threads > most {
        check.report(block.span, format!("this block has {threads} threads, and {limit}, so the kernel never runs"));
        return;
    }
    let calls = if block_sizes[0].is_none() { calls_in_file(program, scope) } else { Vec::new() };
    let too_large = calls.into_iter().find_map(|(caller, call)| {
        let threads = product(Assigned::before(program, scope, block.span).called_by(caller, call).sizes(block));
        (threads > most).then_some((threads, call.span))
    });
    if let Some((threads, call)) = too_large {
        let line = check.snapshot.locate(call).line;
        let message = format!("in the call of line {line} this block has {threads} threads, and {limit}");
        check.report(block.span, message).related(call, "the size is passed here");
        return;
    }
    for (name, shape, sizes, largest) in [
        ("block", block, block_sizes, Limits::BLOCK.map(i64::from)),
        ("grid", grid, grid_sizes, Limits::GRID.map(i64::from)),
    ] {
        let outside =
            (0..3).find_map(|axis| Some((axis, sizes[axis].filter(|size| !(1..=largest[axis]).contains(size))?)));
        if let Some((axis, size)) = outside {
            let (along, largest) = (AXES[axis], largest[axis]);
            let message = format!(
                "this {name} has size {size} along `{along}`, outside 1 to {largest}, so the kernel never runs"
            );
            check.report(shape.span, message);
        }
    }
}

fn product(sizes: [Option<i64>; 3]) -> i64 {
    sizes.iter().flatten().fold(1, |product, size| product.saturating_mul(*size))
}

/// Callers elsewhere would take the whole program to find.
fn calls_in_file(program: &Program, callee: ScopeId) -> Vec<(ScopeId, &Call)> {
    let mut calls = Vec::new();
    let has_dummies = program.symbols(callee).any(|id| program.symbol(id).has(Attributes::DUMMY));
    for (caller, _) in program.file(callee.file).scopes().filter(|(_, scope)| has_dummies && scope.is_executable()) {
        program.body(caller).walk(&mut |statement| match &statement.kind {
            StatementKind::Call(call) if call.targets[..] == [callee] => calls.push((caller, &**call)),
            _ => {}
        });
    }
    calls
}

fn launch_bound(program: &Program, kernel: ScopeId) -> Option<i64> {
    let bound = program.file(kernel.file).unit(program.scope(kernel))?.signature.launch_bounds.first()?;
    program.constant_integer(&program.resolve_expression(kernel, bound))
}

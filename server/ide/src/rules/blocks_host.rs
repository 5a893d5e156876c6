use fortwarp_flow::{Effect, Stage};
use fortwarp_sema::hir::{Body, Call, Directive, Expr, Region, Statement, StatementKind};
use fortwarp_sema::{Attributes, Program, SymbolId};
use fortwarp_syntax::ast::Sentinel;

use crate::bodies::directive_of;
use crate::edit::{Code, Writer};
use crate::residency::repair::Copies;
use crate::rule::{Check, Rule, rule};
use crate::words::WordSearch;
use fortwarp_sema::Scope;

rule! {
    /// Work is queued, but the host waits for it at once all the same.
    ///
    /// A structured data region is synchronous, so the host stops at its end until the queued kernels inside it are
    /// done, and nothing overlaps. `enter data` and `exit data` with `async` queue the copies too. A `cudaMemcpyAsync`
    /// to pageable memory blocks in the same way; give the array the `pinned` attribute. Nothing is reported when the
    /// host needs the result next.
    ///
    /// ## Faulty
    ///
    /// ```fortran
    /// program demo
    ///   real :: u(1000, 8)
    ///   do k = 1, 8
    ///     !$acc data copyout(u(:, k))
    ///     !$acc parallel loop async(k)
    ///     do i = 1, 1000
    ///       u(i, k) = i
    ///     end do
    ///     !$acc wait(k)
    ///     !$acc end data
    ///   end do
    ///   print *, sum(u)
    /// end program
    /// ```
    ///
    /// ## Repaired
    ///
    /// ```fortran
    /// program demo
    ///   real :: u(1000, 8)
    ///   do k = 1, 8
    ///     !$acc enter data create(u(:, k)) async(k)
    ///     !$acc parallel loop async(k)
    ///     do i = 1, 1000
    ///       u(i, k) = i
    ///     end do
    ///     !$acc exit data copyout(u(:, k)) async(k)
    ///   end do
    ///   !$acc wait
    ///   print *, sum(u)
    /// end program
    /// ```
    pub(super) const BLOCKS_HOST: Rule = Rule::hint("blocks-host", check);
}

fn check(check: &mut Check) {
    let program = check.snapshot.program();
    let copy = WordSearch::new("cudamemcpyasync");
    let has_copies =
        |scope: &Scope| program.settings.models.cuda && copy.occurs_in(check.source.cooked.slice(scope.range));
    let units =
        check.scopes().filter(|(_, scope)| scope.is_executable() && (scope.has_directives || has_copies(scope)));
    for (unit, _) in units.collect::<Vec<_>>() {
        let body = program.body(unit);
        body.walk(&mut |statement| match &statement.kind {
            StatementKind::Region(region) => _ = check_region(check, body, statement, region),
            _ => statement.for_each_own_call(&mut |call| _ = check_copy(check, body, statement, call)),
        });
    }
}

fn is_wait(statement: &Statement) -> bool {
    let mut is_wait = directive_of(statement)
        .is_some_and(|directive| directive.name.ends_with("wait") && !directive.has_clause("async"));
    statement.for_each_own_call(&mut |call| {
        is_wait |= call.name.ends_with("synchronize") || call.name.starts_with("acc_wait")
    });
    is_wait
}

/// The directive of the last queued work in a list, if only waits follow it.
fn last_queued(statements: &[Statement]) -> Option<&Directive> {
    let last = statements.iter().rfind(|statement| !is_wait(statement))?;
    directive_of(last).filter(|directive| directive.has_clause("async") || directive.has_clause("nowait"))
}

/// Whether the host uses one of these variables in the first statement after another that is no wait.
fn is_needed_next(body: &Body, statement: &Statement, results: &[SymbolId]) -> bool {
    let around = body.path_to(statement.span);
    let lists = around.iter().rev().nth(1).map_or(vec![&body.statements[..]], |parent| parent.bodies());
    let later = lists.into_iter().flatten().filter(|other| other.span.range.start > statement.span.range.start);
    let Some(next) = later.into_iter().find(|other| !is_wait(other)) else { return false };
    let mut is_needed = false;
    let mut look =
        |value: &Expr| is_needed |= value.designator().is_some_and(|own| results.contains(&own.root().symbol));
    next.walk(&mut |inner| inner.expressions().into_iter().for_each(|value| value.walk(&mut look)));
    is_needed && directive_of(next).is_none()
}

fn check_region(check: &mut Check, body: &Body, statement: &Statement, region: &Region) -> Option<()> {
    let (directive, end) = (&region.directive, region.end?);
    let is_synchronous_data = matches!(&*directive.name, "data" | "target data") && !directive.has_clause("async");
    let queued = last_queued(&region.body).filter(|_| is_synchronous_data)?;
    let residency = check.snapshot.residency();
    let acts = residency.observations(end).iter().any(|own| own.stage == Stage::Exit && own.effect != Effect::Nothing);
    let copied_back = directive.clauses.iter().filter(|clause| Copies::of(clause).is_some_and(|copies| copies.to_host));
    let results: Vec<SymbolId> = copied_back
        .flat_map(|clause| &clause.arguments)
        .filter_map(|item| Some(item.designator()?.root().symbol))
        .collect();
    if !acts || is_needed_next(body, statement, &results) {
        return None;
    }
    let program = check.snapshot.program();
    check
        .report(
            directive.span,
            "this data region ends right after its queued work, so the host waits there and nothing overlaps",
        )
        .related(queued.span, "queued here")
        .related(end, "the host waits here")
        .fix_to_review("Queue the copies too", |writer| queue_copies(writer, program, body, statement, region));
    Some(())
}

/// For a region with one queue that is the whole body of a loop. The host then waits after that loop.
fn queue_copies(
    writer: &mut Writer,
    program: &Program,
    body: &Body,
    statement: &Statement,
    region: &Region,
) -> Option<()> {
    let nest = *body.path_to(statement.span).iter().rev().nth(1)?;
    matches!(&nest.kind, StatementKind::Do(own) if own.body.len() == 1).then_some(())?;
    let queue_of =
        |statement: &Statement| Some(program.text(directive_of(statement)?.clause("async")?.span).to_lowercase());
    let (waits, work): (Vec<&Statement>, Vec<&Statement>) = region.body.iter().partition(|own| is_wait(own));
    let queue = queue_of(work.first()?).filter(|queue| work.iter().all(|own| queue_of(own).as_ref() == Some(queue)))?;
    let (mut entry, mut exit) = (String::from("enter data"), String::from("exit data"));
    for clause in &region.directive.clauses {
        let copies = Copies::of(clause).filter(|_| clause.name != "present")?;
        // Passes may then run at the same time, so each must have results of its own.
        let is_section = |item: &Expr| item.designator().is_some_and(|own| !own.last().subscripts.is_empty());
        (clause.name == "copyin" || clause.arguments.iter().all(is_section)).then_some(())?;
        let items =
            clause.arguments.iter().map(|item| program.text(item.span).to_lowercase()).collect::<Vec<_>>().join(", ");
        entry += &format!(" {}({items})", if copies.to_device { "copyin" } else { "create" });
        exit += &format!(" {}({items})", if copies.to_host { "copyout" } else { "delete" });
    }
    let line = |text: String| Code::Directive(Sentinel::Acc, text);
    writer.insert_before(work.first()?.span, line(format!("{entry} {queue}")))?;
    writer.insert_after(work.last()?.span, line(format!("{exit} {queue}")))?;
    let mut removed = waits.iter().map(|wait| wait.span).chain([region.directive.span, region.end?]);
    removed.try_for_each(|directive| writer.remove_directive(directive))?;
    writer.insert_after(nest.span, line("wait".into()))
}

fn check_copy(check: &mut Check, body: &Body, statement: &Statement, call: &Call) -> Option<()> {
    let program = check.snapshot.program();
    let (target, source) =
        (call.argument(0, "dst")?, call.argument(1, "src").filter(|_| call.name == "cudamemcpyasync")?);
    let (host, device) = (target.designator()?.last(), source.designator()?.last());
    let unseen = Attributes::DEVICE
        | Attributes::MANAGED
        | Attributes::PINNED
        | Attributes::DUMMY
        | Attributes::POINTER
        | Attributes::TARGET;
    let is_pageable = !program.symbol(host.symbol).has(unseen) && !program.is_unresolved(host.symbol);
    (is_pageable
        && program.symbol(device.symbol).has(Attributes::DEVICE)
        && !is_needed_next(body, statement, &[host.symbol]))
    .then_some(())?;
    check
        .report(
            target.span,
            format!(
                "`{}` is pageable, so this queued copy holds the host until it is done; declare it `pinned`",
                host.name
            ),
        )
        .symbol(&host.name)
        .related(program.symbol_span(host.symbol), "declared here");
    Some(())
}

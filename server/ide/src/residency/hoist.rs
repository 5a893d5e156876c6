//! "Keep this data on the device": a data region around a host loop, with updates where the host touches the data.

use fortwarp_flow::{Cause, Direction, Traffic};
use fortwarp_sema::hir::{Model, Statement, StatementKind};
use fortwarp_sema::{Program, ScopeId, ScopeKind, SymbolId};
use fortwarp_source::Span;
use fortwarp_workspace::Snapshot;
use rustc_hash::FxHashSet;

use super::repair::{Copies, Dialect, host_statement, whole_item};
use crate::bodies::statements_around;
use crate::edit::{Code, Writer};

/// Keeps these variables of one loop on the device. Those that cannot be named there are left as they are.
pub(crate) fn keep_on_device(
    writer: &mut Writer,
    snapshot: &Snapshot,
    variables: &[&Traffic],
    wanted: &str,
) -> Option<()> {
    let program = snapshot.program();
    let first = variables.first()?;
    let (nest, exits) = (first.nest, ways_out(program, first.scope, first.nest)?);
    let models = variables.iter().flat_map(|own| &own.transfers).map(|transfer| transfer.model);
    let dialect = models.into_iter().find(|model| matches!(model, Model::OpenAcc | Model::OpenMp)).map(Dialect::of);
    let dialect = dialect.or(Dialect::of_workspace(snapshot))?;
    let mut movable: Vec<&Traffic> = variables.iter().copied().filter(|own| can_move(program, own)).collect();
    movable.sort_by_key(|own| own.transfers.first().map(|transfer| transfer.item));
    if !movable.iter().any(|own| own.name == wanted) {
        return None;
    }
    let (mut both_ways, mut inputs, mut results) = (Vec::new(), Vec::new(), Vec::new());
    let (mut updates, mut removed) = (FxHashSet::default(), FxHashSet::default());
    for variable in movable {
        let is_held_already = variable.transfers.iter().all(|transfer| transfer.cause == Cause::Update);
        let moves = |direction| variable.transfers.iter().any(|transfer| transfer.direction == direction);
        let list = match () {
            _ if !is_held_already && variable.device_writes && moves(Direction::ToHost) => Some(&mut both_ways),
            _ if !is_held_already || moves(Direction::ToDevice) => Some(&mut inputs),
            _ => None,
        };
        let entry = (variable.name.as_str(), is_held_already);
        list.into_iter().filter(|list| !list.contains(&entry)).for_each(|list| list.push(entry));
        if is_held_already && moves(Direction::ToHost) && !results.contains(&entry.0) {
            results.push(entry.0);
        }
        for transfer in variable.transfers.iter().filter(|own| own.cause == Cause::Update && own.every_pass) {
            if removed.insert(transfer.item) {
                writer.remove_item(transfer.item)?;
            }
        }
        if updates.insert((variable.nest, variable.name.to_string(), None)) {
            import(writer, program, variable.scope, variable.root?)?;
        }
        add_updates(writer, program, dialect, variable, &mut updates)?;
    }
    let names = |list: &[(&str, bool)], held: bool| {
        list.iter().filter(|own| own.1 == held).map(|own| own.0).collect::<Vec<_>>().join(", ")
    };
    let (both_ways, sent, results) = (names(&both_ways, false), names(&inputs, true), results.join(", "));
    let inputs = names(&inputs, false);
    let clauses = |lists: &[(String, &String)]| {
        lists.iter().filter(|own| !own.1.is_empty()).map(|own| own.0.clone()).collect::<Vec<_>>().join(" ")
    };
    let upload = |items: &str| dialect.clause(Copies { to_device: true, to_host: false }, items);
    let directive =
        |words: &str, clauses: String| dialect.line(format!("{words} {clauses}"), format!("target {words} {clauses}"));
    let (mut before, mut after) = (Vec::new(), Vec::new());
    before.extend((!sent.is_empty()).then(|| dialect.update(Direction::ToDevice, &sent, false)));
    if !(both_ways.is_empty() && inputs.is_empty()) && exits.is_empty() {
        before.push(directive(
            "data",
            clauses(&[(dialect.clause(Copies::BOTH, &both_ways), &both_ways), (upload(&inputs), &inputs)]),
        ));
        after.push(dialect.line("end data", "end target data"));
    } else if !(both_ways.is_empty() && inputs.is_empty()) {
        // A jump must not leave a data region, so each way out gets an `exit data` of its own.
        let download = dialect.clause(Copies { to_device: false, to_host: true }, &both_ways);
        before.push(directive("enter data", clauses(&[(upload(&both_ways), &both_ways), (upload(&inputs), &inputs)])));
        after.push(directive("exit data", clauses(&[(download, &both_ways), (dialect.release(&inputs), &inputs)])));
    }
    after.extend((!results.is_empty()).then(|| dialect.update(Direction::ToHost, &results, false)));
    before.into_iter().try_for_each(|line| writer.insert_before(nest, line))?;
    for line in after {
        exits.iter().try_for_each(|exit| writer.insert_before(*exit, line.clone()))?;
        writer.insert_after(nest, line)?;
    }
    Some(())
}

/// The jumps that leave a `do` loop for somewhere else than its end.
fn ways_out(program: &Program, unit: ScopeId, nest: Span) -> Option<Vec<Span>> {
    let first = statements_around(program, nest).pop()?;
    // Whatever stood before the label of a loop made of `goto`s would run on each pass.
    (matches!(first.kind, StatementKind::Do(_)) && !is_goto_target(program, unit, first)).then_some(())?;
    let (mut labels, mut names, mut jumps) = (Vec::new(), Vec::new(), Vec::new());
    first.walk(&mut |inner| {
        labels.extend(inner.label);
        match &inner.kind {
            StatementKind::Do(own) => names.extend(&own.name),
            StatementKind::If(own) => names.extend(&own.name),
            StatementKind::Block(own) => names.extend(&own.name),
            _ => jumps.push(inner),
        }
    });
    jumps.retain(|jump| match &jump.kind {
        StatementKind::Goto(label) => !labels.contains(label),
        StatementKind::Exit(Some(name)) | StatementKind::Cycle(Some(name)) => !names.contains(&name),
        other => matches!(other, StatementKind::Return),
    });
    Some(jumps.into_iter().map(|jump| jump.span).collect())
}

fn is_goto_target(program: &Program, unit: ScopeId, statement: &Statement) -> bool {
    let mut is_target = false;
    program.body(unit).walk(&mut |other| {
        is_target |= matches!(other.kind, StatementKind::Goto(label) if statement.label == Some(label));
    });
    is_target
}

fn can_move(program: &Program, variable: &Traffic) -> bool {
    let is_directive = |cause| cause != Cause::Assignment;
    let can_name = |root: SymbolId| {
        let name = variable.name.split('%').next().unwrap_or_default();
        !program.declared(root).is_assumed_size()
            && match program.lookup_declared(variable.scope, name) {
                Some(visible) => program.storage(visible) == program.storage(root),
                None if is_private_by_default(program, root) => program.scope(root.scope).kind == ScopeKind::Module,
                None => program.scope(root.scope).is_module() && program.exported(root.scope, name) == Some(root),
            }
    };
    variable.root.is_some_and(can_name)
        && variable.transfers.iter().all(|transfer| is_directive(transfer.cause))
        && !variable.may_run_on_host
        && variable
            .host_uses
            .iter()
            .all(|own| whole_item(program, own.span).is_some() && !is_in_else_if(program, own.span))
}

/// No update can stand just before such a test.
fn is_in_else_if(program: &Program, read: Span) -> bool {
    let Some(StatementKind::If(branches)) = statements_around(program, read).pop().map(|own| &own.kind) else {
        return false;
    };
    branches.arms.iter().skip(1).any(|arm| arm.header.contains(read))
}

/// Whether a module hides a variable only through a bare `private`.
fn is_private_by_default(program: &Program, variable: SymbolId) -> bool {
    let (module, name) = (program.scope(variable.scope), &program.symbol(variable).name);
    !module.is_public(name) && !module.states_access(name)
}

fn import(writer: &mut Writer, program: &Program, unit: ScopeId, variable: SymbolId) -> Option<()> {
    let (name, module) = (&program.symbol(variable).name, program.scope(variable.scope));
    let is_visible =
        program.hosts(unit).any(|host| host == variable.scope) || program.lookup_declared(unit, name).is_some();
    if is_visible || !module.is_module() {
        return Some(());
    }
    if is_private_by_default(program, variable) {
        let declaration = variable.scope.span(program.symbol(variable).declaration);
        writer.insert_after(declaration, Code::Statement(format!("public :: {name}")))?;
    }
    let statement = Code::Statement(format!("use {}, only: {name}", module.name)).indented();
    writer.insert_after(unit.span(program.scope(unit).header), statement)
}

/// Brings the data to the host before each of the host's uses, and back after each write.
fn add_updates(
    writer: &mut Writer,
    program: &Program,
    dialect: Dialect,
    variable: &Traffic,
    added: &mut FxHashSet<(Span, String, Option<Direction>)>,
) -> Option<()> {
    for own in &variable.host_uses {
        let (statement, item) = (host_statement(program, own.span)?.span, whole_item(program, own.span)?);
        let is_elsewhere = own.scope != variable.scope;
        if variable.device_writes && added.insert((statement, item.clone(), Some(Direction::ToHost))) {
            writer.insert_before(statement, dialect.update(Direction::ToHost, &item, is_elsewhere))?;
        }
        if own.writes && added.insert((statement, item.clone(), Some(Direction::ToDevice))) {
            writer.insert_after(statement, dialect.update(Direction::ToDevice, &item, is_elsewhere))?;
        }
    }
    Some(())
}

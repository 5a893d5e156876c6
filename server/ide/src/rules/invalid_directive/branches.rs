//! Jumps across the edge of a region.

use fortwarp_sema::hir::{Association, Directive, Label, Model, Statement, StatementKind};
use fortwarp_source::Span;
use rustc_hash::FxHashMap;

use super::{Unit, line_of, loops, walk_with_path};
use crate::bodies::directive_of;
use crate::rule::Check;

pub(super) fn check(check: &mut Check, unit: &Unit) {
    let mut labels: FxHashMap<Label, Vec<&Statement>> = FxHashMap::default();
    walk_with_path(unit.body, &mut |statement, path| {
        if let Some(label) = statement.label {
            labels.insert(label, path.to_vec());
        }
    });
    walk_with_path(unit.body, &mut |statement, path| match &statement.kind {
        StatementKind::Return => report(check, statement.span, "`return` leaves", innermost_region(path)),
        StatementKind::Exit(name) | StatementKind::Cycle(name) => {
            let Some(target) = path.iter().rposition(|outer| is_target(outer, name.as_deref())) else { return };
            let is_exit = matches!(statement.kind, StatementKind::Exit(_));
            let left =
                innermost_region(&path[target..]).or_else(|| cut_short(unit, &path[..=target]).filter(|_| is_exit));
            report(check, statement.span, if is_exit { "`exit` leaves" } else { "`cycle` leaves" }, left);
        }
        StatementKind::Goto(label) => check_jump(check, statement.span, path, labels.get(label)),
        StatementKind::Io(io) => {
            for control in io.controls.iter().filter(|it| matches!(it.keyword.as_deref(), Some("err" | "end" | "eor")))
            {
                let label = unit.program.constant_integer(&control.value).and_then(|label| label.try_into().ok());
                check_jump(check, control.value.span, path, label.and_then(|label| labels.get(&label)));
            }
        }
        _ => {}
    });
}

fn check_jump(check: &mut Check, span: Span, from: &[&Statement], to: Option<&Vec<&Statement>>) {
    let Some(to) = to else { return };
    let shared = from.iter().zip(to).take_while(|(own, other)| std::ptr::eq(**own, **other)).count();
    // The label of a governed loop is written after its directive, and a jump there starts the loop afresh.
    let entered = innermost_region(&to[shared..]).filter(|region| region.association() == Association::Block);
    match innermost_region(&from[shared..]) {
        None => report(check, span, "this jump enters", entered),
        left => report(check, span, "this jump leaves", left),
    }
}

/// A loop that runs in order has no edge that a jump could break.
fn has_edge(directive: &Directive) -> bool {
    !(directive.name == "loop" && directive.has_clause("seq"))
}

fn innermost_region<'a>(path: &[&'a Statement]) -> Option<&'a Directive> {
    path.iter().rev().filter_map(|outer| directive_of(outer)).find(|directive| has_edge(directive))
}

fn is_target(statement: &Statement, name: Option<&str>) -> bool {
    match &statement.kind {
        StatementKind::Do(nest) => name.is_none() || nest.name.as_deref() == name,
        StatementKind::If(branches) => name.is_some() && branches.name.as_deref() == name,
        StatementKind::Block(block) => name.is_some() && block.name.as_deref() == name,
        _ => false,
    }
}

/// The directive that shares out the iterations of the loop at the end of `path`.
fn cut_short<'a>(unit: &Unit, path: &[&'a Statement]) -> Option<&'a Directive> {
    let depth = path.iter().rev().take_while(|outer| matches!(outer.kind, StatementKind::Do(_))).count();
    let directive = directive_of(path[..path.len() - depth].last()?)?;
    let governed = loops::loops_asked(unit, directive).map_or(1, |(_, count)| count);
    let is_in_order =
        directive.model == Model::OpenAcc && (directive.has_clause("seq") || directive.has_word("serial"));
    (directive.association() == Association::Loop && (1..=governed).contains(&depth) && !is_in_order)
        .then_some(directive)
}

fn report(check: &mut Check, span: Span, action: &str, region: Option<&Directive>) {
    let Some(region) = region else { return };
    let (name, line) = (&region.name, line_of(check, region.span));
    let message = format!("{action} the `{name}` region of line {line}, which must run from its start to its end");
    check.report(span, message).related(region.span, "the region starts here");
}

//! Splitting a nest in two, or a region between its loops, so that each part has its own shape and registers.

use fortwarp_kernel::ir::{self, Form, Loop, any_statement, for_each_reference, written_in};
use fortwarp_kernel::scalars::exposed_reads;
use fortwarp_sema::hir::{self, Association, StatementKind};

use super::nest::without_continue;
use super::{Site, Step};
use crate::edit::Writer;
use crate::kernels::Subject;

const MAX_CUTS: usize = 2;
/// On two directives, these would move data twice, lose it between the two, or let them overlap.
const UNREPEATABLE: &[&str] =
    &["copy", "copyin", "copyout", "create", "map", "nowait", "depend", "lastprivate", "linear"];

pub fn steps(site: Site) -> Vec<Step> {
    let (Subject::Statement(_, whole), Some(region)) = (site.subject, site.subject.region()) else { return Vec::new() };
    let is_block = region.directive.association() == Association::Block;
    let stays_one_region = is_block && site.plan.kernel.form == Form::Kernels;
    if !stays_one_region && UNREPEATABLE.iter().any(|name| region.directive.has_clause(name)) {
        return Vec::new();
    }
    let heads = site.heads();
    let mut steps = Vec::new();
    if site.plan.kernel.form == Form::Parallel && heads.len() > 1 {
        steps.extend(cuts(site, "kernel", whole, &region.body, &site.plan.kernel.body, &[]));
    }
    for head in heads {
        let nest = site.collapsible(head);
        let (Some(first), Some(last)) = (nest.first(), nest.last()) else { continue };
        let is_all =
            matches!(&site.plan.kernel.body[..], [only] if only.as_loop().is_some_and(|own| own.id == head.id));
        if (stays_one_region || is_all) && nest.iter().all(|member| site.is_plain(member)) {
            let (outer, loops): (_, Vec<&Loop>) =
                (if stays_one_region { first.statement } else { whole }, nest.iter().map(|own| own.ir).collect());
            steps.extend(cuts(site, "loop", outer, &last.source.body, &last.ir.body, &loops));
        }
    }
    steps
}

/// The most even of the places where `body` can be cut, with `outer` closed before it and opened again.
fn cuts(
    site: Site,
    what: &str,
    outer: &hir::Statement,
    body: &[hir::Statement],
    ir: &[ir::Statement],
    around: &[&Loop],
) -> Vec<Step> {
    let jumps = |statement: &ir::Statement| match statement.kind {
        ir::StatementKind::Goto(_) | ir::StatementKind::Label(_) => true,
        ir::StatementKind::Cycle(id) | ir::StatementKind::Exit(id) => around.iter().any(|nest| nest.id == id),
        _ => false,
    };
    let mut has_scope = false;
    outer.walk(&mut |inner| {
        has_scope |=
            matches!(inner.kind, StatementKind::Block(_)) && body.iter().all(|own| !own.span.contains(inner.span))
    });
    if any_statement(ir, &jumps) || has_scope || outer.label.is_some() {
        return Vec::new();
    }
    let weight = |part: &[ir::Statement]| {
        let mut references = 0usize;
        for_each_reference(part, &mut |reference, _| references += usize::from(!reference.subscripts.is_empty()));
        references
    };
    let body = without_continue(body);
    let place = |position: usize| {
        let (before, after) = (body[position - 1], body[position]);
        let at =
            ir.windows(2).position(|pair| before.span.contains(pair[0].span) && after.span.contains(pair[1].span))?;
        let (first, second) = ir.split_at(at + 1);
        let has_work =
            |part: &[ir::Statement]| weight(part) > 0 && (!around.is_empty() || !ir::loops_in(part).is_empty());
        (has_work(first) && has_work(second) && !passes_on_its_own(site, first, second))
            .then(|| (weight(first).abs_diff(weight(second)), position))
    };
    let mut places: Vec<(usize, usize)> = (1..body.len()).filter_map(place).collect();
    places.sort_unstable();
    let step = |(_, position): (usize, usize)| {
        let inside = [body[0].span, body[body.len() - 1].span];
        let edits = Writer::edits(site.snapshot, |writer| {
            writer.reopen(outer.span, inside, [body[position - 1].span, body[position].span])
        })?;
        let description = format!("split the {what} before line {}", site.snapshot.locate(body[position].span).line);
        Some(Step { is_preparation: true, ..Step::new(description, edits) })
    };
    places.into_iter().filter_map(step).take(MAX_CUTS).collect()
}

/// Whether the second part needs a scalar or a private array from the first.
fn passes_on_its_own(site: Site, first: &[ir::Statement], second: &[ir::Statement]) -> bool {
    let (kernel, read) = (&site.plan.kernel, exposed_reads(second));
    written_in(first).into_iter().any(|id| read.contains_key(&id) && (kernel[id].is_local() || !kernel[id].is_array()))
}

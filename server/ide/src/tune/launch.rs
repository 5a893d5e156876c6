//! Other shapes for a kernel's launch: its vector length, and a cap on its gangs.

use fortwarp_device::{BlockUsage, Gpu, Occupancy};
use fortwarp_kernel::ir::{Form, Levels};
use fortwarp_sema::hir::{Directive, Model, StatementKind};

use super::{Site, Step};
use crate::edit::Writer;

const LENGTHS: [u32; 5] = [256, 64, 128, 512, 32];
const BLOCKS_2D: [[u32; 2]; 5] = [[32, 4], [32, 8], [64, 4], [128, 2], [16, 16]];
/// A cap is this many times the blocks that the GPU holds at once.
const WAVES: [u64; 2] = [1, 8];

/// The kernel's own directives, outer ones first.
fn directives<'a>(site: Site<'a>) -> Vec<&'a Directive> {
    let mut directives = Vec::new();
    if let crate::kernels::Subject::Statement(_, statement) = site.subject {
        statement.walk(&mut |inner| {
            if let StatementKind::Region(region) = &inner.kind {
                directives.push(&region.directive);
            }
        });
    }
    directives
}

/// The directive that takes the clauses of the launch.
fn launcher<'a>(site: Site<'a>) -> Option<&'a Directive> {
    directives(site).into_iter().find(|directive| match directive.model {
        Model::OpenMp => directive.has_word("teams"),
        model => model != Model::Stdpar,
    })
}

/// Sets or removes one clause of the launch. `rivals` are the clauses of loops that would override it.
fn set<'a>(site: Site<'a>, name: &str, value: Option<u64>, rivals: &[&str]) -> Option<Step> {
    let (launcher, clause) = (launcher(site)?, value.map(|value| format!("{name}({value})")));
    let write = |writer: &mut Writer<'a>| {
        for rival in directives(site).iter().flat_map(|directive| &directive.clauses) {
            match rival.name.as_str() {
                "device_type" => return None,
                own if !rivals.contains(&own) || rival.arguments.is_empty() || !rival.modifiers.is_empty() => {}
                "gang" | "vector" => writer.replace_clause(rival.span, &rival.name)?,
                _ => writer.remove_clause(rival.span)?,
            }
        }
        match (launcher.clause(name), &clause) {
            (Some(old), Some(new)) => writer.replace_clause(old.span, new),
            (Some(old), None) => writer.remove_clause(old.span),
            (None, Some(new)) => writer.add_clause(launcher.span, new),
            (None, None) => Some(()),
        }
    };
    let edits = Writer::edits(site.snapshot, write)?;
    Some(Step::new(clause.unwrap_or(format!("no {name}")), edits))
}

/// Replaces the grid of a `kernel do`, and perhaps its block.
pub fn set_chevrons(
    site: Site,
    writer: &mut Writer,
    directive: &Directive,
    grid: &str,
    block: Option<&str>,
) -> Option<()> {
    let Some(chevrons) = directive.clause("<<<") else {
        let is_default = grid == "*" && block.is_none_or(|block| block == "*");
        return if is_default {
            Some(())
        } else {
            writer.add_clause(directive.span, &format!("<<<{grid}, {}>>>", block.unwrap_or("*")))
        };
    };
    for (position, text) in [Some(grid), block].into_iter().enumerate() {
        let old = chevrons.arguments.get(position)?.span;
        if let Some(text) = text.filter(|text| *text != site.snapshot.program().text(old).trim()) {
            writer.replace(old, text)?;
        }
    }
    Some(())
}

fn chevrons(site: Site, grid: &str, block: Option<&str>) -> Option<Step> {
    let edits = Writer::edits(site.snapshot, |writer| set_chevrons(site, writer, launcher(site)?, grid, block))?;
    Some(Step::new(block.map_or(format!("a grid of {grid}"), |block| format!("blocks of {block}")), edits))
}

/// How many loops a `kernel do` joins.
fn depth(site: Site) -> usize {
    site.heads().first().and_then(|head| site.plan.schedule.group_of(head.id)).map_or(1, |group| group.loops.len())
}

pub fn vector_lengths(site: Site) -> Vec<Step> {
    let (kernel, groups) = (&site.plan.kernel, site.plan.schedule.groups_in(&site.plan.kernel.body));
    let mut vectors = groups.iter().filter(|(_, group)| group.levels.contains(Levels::VECTOR)).peekable();
    // A tile sets the length, and nvfortran runs a `routine vector` with one warp whatever is asked.
    if vectors.peek().is_none()
        || vectors.any(|(head, group)| !group.tile.is_empty() || !kernel.span.contains(head.header))
    {
        return Vec::new();
    }
    let lengths = LENGTHS.into_iter();
    match (kernel.model, depth(site)) {
        (Some(Model::OpenAcc), _) => {
            lengths.filter_map(|length| set(site, "vector_length", Some(length.into()), &["vector"])).collect()
        }
        (Some(Model::OpenMp), _) => {
            lengths.filter_map(|length| set(site, "thread_limit", Some(length.into()), &["num_threads"])).collect()
        }
        (_, 1) => lengths.filter_map(|length| chevrons(site, "*", Some(&length.to_string()))).collect(),
        (_, depth) => {
            let block = |[x, y]: [u32; 2]| format!("({x},{y}{})", ",1".repeat(depth - 2));
            BLOCKS_2D
                .into_iter()
                .filter(|_| depth <= 3)
                .filter_map(|own| chevrons(site, "*", Some(&block(own))))
                .collect()
        }
    }
}

pub fn gang_caps(site: Site, gpu: &Gpu) -> Vec<Step> {
    let (plan, shape) = (site.plan, site.plan.main_shape());
    // Each gang runs the code between the loops, so there the number of gangs is part of the meaning.
    let has_gangs = |statement: &fortwarp_kernel::ir::Statement| {
        statement.as_loop().is_some_and(|nest| plan.schedule.loops[&nest.id].levels.contains(Levels::GANG))
    };
    if plan.kernel.form != Form::Kernels && !plan.kernel.body.iter().all(has_gangs) {
        return Vec::new();
    }
    let usage = BlockUsage::of_threads(shape.threads());
    let resident = Occupancy::of(gpu, usage).resident_blocks.filter(|resident| *resident > 0);
    let caps = resident.into_iter().flat_map(|resident| WAVES.map(|waves| resident * waves));
    let caps = caps.filter(|cap| shape.is_capped || 2 * cap <= shape.blocks()).map(Some);
    let step = |cap: Option<u64>| match plan.kernel.model? {
        Model::OpenAcc => set(site, "num_gangs", cap, &["gang"]),
        Model::OpenMp => set(site, "num_teams", cap, &[]),
        _ if cap.is_some() && depth(site) > 1 => None,
        _ => chevrons(site, &cap.map_or("*".into(), |cap| cap.to_string()), None),
    };
    shape.is_grid_written.then_some(None).into_iter().chain(caps).filter_map(step).collect()
}

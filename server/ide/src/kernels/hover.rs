//! Hover on a kernel's directive or on one of its loops.

use fortwarp_device::result::Compiled;
use fortwarp_device::{BlockUsage, Gpu, Occupancy};
use fortwarp_kernel::Subject;
use fortwarp_kernel::dependence::Pattern;
use fortwarp_sema::hir::{Association, StatementKind};
use fortwarp_source::Span;
use fortwarp_workspace::Snapshot;

use super::own::product;
use super::{Mapping, Own, Planned, describe_occupancy, describe_sizes, kernel_at, procedure_at};
use crate::profile::describe_resources;
use crate::{Block, Cursor, Hover, Rows};

const MAX_LOOPS: usize = 16;
const MAX_NAMES: usize = 8;
#[rustfmt::skip]
const SHAPING_CLAUSES: &[&str] = &[
    "collapse", "tile", "gang", "worker", "vector", "seq", "num_gangs", "num_workers", "vector_length", "num_teams",
    "thread_limit", "<<<",
];

/// What only a compiler or a GPU can tell. No method may wait for either.
pub trait Figures {
    /// The GPU to predict for, and whether it is only a fallback.
    fn gpu(&self) -> (Gpu, bool);
    fn registers(&self, planned: &Planned, gpu: &Gpu) -> Registers;
    /// The last measurement of this loop, in one line.
    fn measured(&self, planned: &Planned) -> Option<String>;
}

#[derive(Clone, Debug)]
pub enum Registers {
    Compiling,
    /// With the cause and the next step.
    Unavailable(String),
    Compiled(Compiled),
}

pub fn hover(cursor: &Cursor, figures: &dyn Figures) -> Option<Hover> {
    let (snapshot, at) = (cursor.snapshot, cursor.span(cursor.point()));
    let span = header_at(snapshot, at)?;
    let routine = || {
        procedure_at(snapshot, at)
            .filter(|unit| snapshot.program().device_routine(*unit).is_some())
            .map(Subject::Routine)
    };
    let subject = kernel_at(snapshot, at).or_else(routine)?;
    let planned = Planned::of(snapshot, subject);
    let mapping = Mapping::of(snapshot, &planned.plan);
    let mut loops = mapping.table(planned.plan.kernel.model);
    if loops.0.len() > MAX_LOOPS {
        let more = loops.0.drain(MAX_LOOPS..).count();
        loops.0.push(vec![format!("and {more} more, which `fortwarp loops` lists")]);
    }
    let mut sections = vec![format!("{}\n", title(snapshot, subject)), loops.render("  ")];
    let (mut rows, mut advice) = (Rows::default(), None);
    if matches!(subject, Subject::Routine(_)) {
        mapping.loops.first()?;
    } else {
        launch_rows(snapshot, &planned, figures, &mut rows, &mut advice);
    }
    rows.add_all("memory", patterns(&mapping));
    rows.add_all("sizes", describe_sizes(snapshot, &planned.plan.sizes.reported).into_iter().take(MAX_NAMES));
    sections.push(rows.render("  "));
    sections.retain(|section| !section.is_empty());
    Some(Hover { span, blocks: [Block::Table(sections.join("\n"))].into_iter().chain(advice).collect() })
}

/// The directive, loop header, launch or CUDA kernel's first line at a place.
fn header_at(snapshot: &Snapshot, at: Span) -> Option<Span> {
    let (program, procedure) = (snapshot.program(), procedure_at(snapshot, at)?);
    let header = match program.body(procedure).path_to(at).last() {
        None => Some(procedure.span(program.scope(procedure).header)).filter(|_| program.is_cuda_procedure(procedure)),
        Some(statement) => match &statement.kind {
            StatementKind::Region(region)
                if region.directive.is_compute() || region.directive.association() == Association::Loop =>
            {
                Some(region.directive.span)
            }
            StatementKind::Do(nest) => Some(nest.header),
            StatementKind::Call(call) => call.chevrons.as_ref()?.last().map(|last| Span {
                range: fortwarp_source::CookedRange::new(call.span.range.start, last.span.range.end + 3),
                ..at
            }),
            _ => None,
        },
    };
    header.filter(|header| header.contains(at))
}

/// The directive without its data and privatisation clauses.
pub fn title(snapshot: &Snapshot, subject: Subject) -> String {
    let program = snapshot.program();
    let Some(directive) = subject
        .region()
        .map(|region| &region.directive)
        .filter(|directive| program.text(directive.span).starts_with('!'))
    else {
        return program.text(subject.header(program)).trim().to_owned();
    };
    let clauses = directive
        .clauses
        .iter()
        .filter(|clause| SHAPING_CLAUSES.contains(&clause.name.as_str()))
        .map(|clause| program.text(clause.span));
    let sentinel = program.text(directive.span).get(2..5).unwrap_or_default();
    [sentinel, &directive.name].into_iter().chain(clauses).collect::<Vec<_>>().join(" ").to_lowercase()
}

/// `advice` takes what is too long for a row.
fn launch_rows(
    snapshot: &Snapshot,
    planned: &Planned,
    figures: &dyn Figures,
    rows: &mut Rows,
    advice: &mut Option<Block>,
) {
    let (plan, (gpu, is_fallback)) = (&planned.plan, figures.gpu());
    let main = plan.main_launch();
    let mut usage = BlockUsage::of_threads(plan.shapes[main].threads());
    let own = Own::of(snapshot, plan);
    let resources = own.main().and_then(|figures| figures.resources_for(gpu.architecture.number()));
    rows.add_all("launch", own.describe_launch().into_iter().take(MAX_NAMES));
    let registers = match (resources, planned.translation(snapshot)) {
        (Some(resources), _) => {
            usage.registers = Some(resources.registers);
            usage.shared_bytes = resources.shared_bytes.unwrap_or(0);
            describe_resources(&resources, gpu.architecture.number()) + &own.qualifier()
        }
        (_, Err(refusal)) => format!("not known: {} (line {})", refusal.reason, snapshot.locate(refusal.span).line),
        (_, Ok(translation)) => match figures.registers(planned, &gpu) {
            Registers::Compiling => "not known yet; fortwarp's kernel is being compiled".to_owned(),
            Registers::Unavailable(cause) => {
                *advice = Some(Block::Prose(cause));
                "not known; see below".to_owned()
            }
            Registers::Compiled(compiled) => {
                let launch = &translation.job.launches[main];
                let Some(function) = compiled.function(&launch.function) else { return };
                usage = function.usage(launch);
                let spills = if function.spill_bytes > 0 {
                    format!(" with {} bytes spilled", function.spill_bytes)
                } else {
                    String::new()
                };
                format!("{}{spills}, in fortwarp's kernel; your compiler's may differ", function.registers)
            }
        },
    };
    rows.add("registers", registers);
    usage.threads = own.block().and_then(|block| product(block).try_into().ok()).unwrap_or(usage.threads);
    let named = Gpu { name: format!("{}{}", gpu.name, if is_fallback { " (assumed)" } else { "" }), ..gpu };
    rows.add_all(
        "occupancy",
        describe_occupancy(&named, &Occupancy::of(&named, usage), own.blocks(), usage.registers.is_some()),
    );
    rows.add_all("", own.achieved());
    rows.add_all("your profile", own.describe_run());
    rows.add_all("measured", figures.measured(planned));
}

/// The arrays by how neighbouring threads move through them, worst first.
fn patterns(mapping: &Mapping) -> Vec<String> {
    let word = |pattern: Pattern| match pattern {
        Pattern::Gathered => "gathered",
        Pattern::Strided(_) => "strided",
        Pattern::Coalesced => "coalesced",
        Pattern::Broadcast => "broadcast",
    };
    let line = |wanted: &str| {
        let names: Vec<&str> = mapping
            .arrays
            .iter()
            .filter(|array| array.pattern.map(word) == Some(wanted))
            .map(|array| array.name.as_str())
            .collect();
        let more =
            if names.len() > MAX_NAMES { format!(" and {} more", names.len() - MAX_NAMES) } else { String::new() };
        (!names.is_empty()).then(|| format!("{wanted}: {}{more}", names[..names.len().min(MAX_NAMES)].join(", ")))
    };
    ["gathered", "strided", "coalesced", "broadcast"].into_iter().filter_map(line).collect()
}

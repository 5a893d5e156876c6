//! A planned kernel as CUDA text, with the job that runs it.
//!
//! Array shapes and the bounds of parallel loops are fixed in the text, as is what is constant in the source.
//! Other scalars are parameters.

mod expression;
mod group;
mod join;
mod launch;
mod names;
mod prelude;
mod statement;
mod storage;
mod watch;

use std::collections::{BTreeMap, BTreeSet};

use fortwarp_device::job::{Buffer, Job};
use fortwarp_sema::{Program, Type, Value};
use fortwarp_source::Span;

pub(crate) use expression::has_function;
pub use join::join;

use crate::ir::*;
use crate::plan::Plan;
use crate::scalars::exposed_reads;
use crate::schedule::Schedule;
use crate::shape::Shape;
use crate::sizes::Sizes;
use statement::Unsettled;
use storage::{Home, Homes};
use watch::Watch;

/// Fewer blocks are launched where each needs so much work space that all would take more than this.
const MAX_SCRATCH_BYTES: u64 = 8 << 30;
const MAX_COMMENT_CHARACTERS: usize = 110;

pub struct Translation {
    pub job: Job,
    /// The variable of each of the job's buffers.
    pub variables: Vec<VariableId>,
    /// The buffers that hold results of the loop, as opposed to work space.
    pub outputs: Vec<usize>,
    /// The Fortran statement of each line of the source, from line 1.
    lines: Vec<Span>,
    /// How much of the source comes before its kernels.
    head_bytes: usize,
    pub notes: Vec<String>,
}

impl Translation {
    /// The statement and the array of a site that the bounds checks report.
    pub fn site(&self, site: u64) -> Option<(Span, VariableId)> {
        Some((self.statement_at(site >> 32)?, VariableId(site as u32)))
    }

    /// The statement that a line of the source comes from.
    pub(crate) fn statement_at(&self, line: u64) -> Option<Span> {
        self.lines.get(usize::try_from(line).ok()?.checked_sub(1)?).copied()
    }
}

struct Line {
    text: String,
    span: Span,
}

struct Emitter<'e> {
    program: &'e Program,
    kernel: &'e Kernel,
    schedule: &'e Schedule,
    sizes: &'e Sizes,
    locate: &'e dyn Fn(Span) -> String,
    names: Vec<String>,
    /// All that the kernel assigns.
    written: BTreeSet<VariableId>,
    buffers: Vec<(VariableId, Buffer)>,
    lines: Vec<Line>,
    depth: usize,
    span: Span,
    refusal: Option<Refusal>,
    watch: Option<Watch>,

    // These belong to the launch being written.
    shape: Shape,
    homes: Homes,
    used: BTreeSet<VariableId>,
    /// By name: the type, the value, and whether it is constant in the source.
    scalars: BTreeMap<String, (Type, Value, bool)>,
    /// How many threads run the current statement together.
    team: u32,
    unsettled: Unsettled,
    has_barrier: bool,
    /// The reductions of the region and of the loops around the current statement.
    reductions: Vec<Reduction>,
    jumps: BTreeSet<(&'static str, LoopId)>,
}

/// `locate` names the place of a span for a comment, as in `stiff.f:12`.
pub fn translate(program: &Program, plan: &Plan, locate: &dyn Fn(Span) -> String) -> Result<Translation, Refusal> {
    emit(program, plan, locate, None)
}

/// The kernel as one thread that reports each access, for a CPU only.
pub(crate) fn translate_watched(program: &Program, plan: &Plan) -> Result<Translation, Refusal> {
    emit(program, plan, &|_| String::new(), Some(Watch::of(plan)))
}

fn emit(
    program: &Program,
    plan: &Plan,
    locate: &dyn Fn(Span) -> String,
    watch: Option<Watch>,
) -> Result<Translation, Refusal> {
    let kernel = &plan.kernel;
    if let Some(refusal) = kernel.refusals.first() {
        return Err(refusal.clone());
    }
    let overflows = |((id, _), chosen): &(&(VariableId, Vec<i64>), &crate::sizes::Chosen)| {
        kernel[*id].ty == Type::INTEGER && chosen.value.integer().is_some_and(|value| i32::try_from(value).is_err())
    };
    if let Some(((id, _), _)) = plan.sizes.values.iter().find(overflows) {
        return Err(Refusal {
            span: kernel.header,
            reason: format!("at these sizes, `{}` does not fit a 4-byte integer", kernel[*id].name),
        });
    }
    let mut emitter = Emitter {
        program,
        kernel,
        schedule: &plan.schedule,
        sizes: &plan.sizes,
        locate,
        names: names::variable_names(kernel),
        written: written_in(&kernel.body),
        buffers: Vec::new(),
        lines: Vec::new(),
        depth: 0,
        span: kernel.header,
        refusal: None,
        watch,
        shape: plan.shapes[0].clone(),
        homes: Homes::default(),
        used: BTreeSet::new(),
        scalars: BTreeMap::new(),
        team: 1,
        unsettled: Unsettled::default(),
        has_barrier: false,
        reductions: Vec::new(),
        jumps: BTreeSet::new(),
    };
    let stem: String = program
        .scope(kernel.procedure)
        .name
        .chars()
        .filter(|letter| letter.is_ascii_alphanumeric() || *letter == '_')
        .collect();
    let (mut launches, mut notes) = (Vec::new(), kernel.notes.clone());
    // The variables whose last value stayed with some thread.
    let mut lost = BTreeSet::new();
    for ((launch, shape), homes) in plan.schedule.launches.iter().zip(&plan.shapes).zip(Homes::for_launches(plan)) {
        let body = &kernel.body[launch.statements.clone()];
        if let Some((id, read)) = exposed_reads(body)
            .into_iter()
            .find(|(id, read)| read.is_certain && lost.contains(id) && !kernel[*id].is_array())
        {
            let reason = format!("`{}` needs its last value from an earlier parallel loop", kernel[id].name);
            return Err(Refusal { span: read.span, reason });
        }
        let written = written_in(body);
        lost.retain(|id| !written.contains(id));
        lost.extend(
            written.into_iter().filter(|id| matches!(homes.of(*id), Home::Thread | Home::Cached { is_stored: false })),
        );
        emitter.begin_launch(shape, homes, &mut notes);
        let start = emitter.lines.len();
        emitter.statements(body);
        launches.push(emitter.finish_launch(format!("fortran_{stem}_{}", launches.len() + 1), start));
    }
    if let Some(refusal) = emitter.refusal {
        return Err(refusal);
    }
    let text: String = emitter.lines.iter().map(|line| format!("{}\n", line.text)).collect();
    let head = format!("// {}\n\n{}\n{}", emitter.comment(kernel.header), prelude::CHECKS, prelude::helpers_for(&text));
    let lines = std::iter::repeat_n(kernel.header, head.lines().count())
        .chain(emitter.lines.iter().map(|line| line.span))
        .collect();
    let (variables, buffers): (Vec<VariableId>, Vec<Buffer>) = emitter.buffers.into_iter().unzip();
    let is_output = |index: &usize| {
        buffers[*index].written && kernel[variables[*index]].path().is_some() && !lost.contains(&variables[*index])
    };
    let outputs = (0..buffers.len()).filter(is_output).collect();
    Ok(Translation {
        head_bytes: head.len(),
        job: Job { source: head + &text, buffers, launches, max_registers: None },
        variables,
        outputs,
        lines,
        notes,
    })
}

impl Emitter<'_> {
    fn begin_launch(&mut self, shape: &Shape, homes: Homes, notes: &mut Vec<String>) {
        (self.shape, self.homes) = (shape.clone(), homes);
        if self.watch.is_some() {
            (self.shape.grid, self.shape.block, self.shape.lanes) = ([1; 3], [1; 3], 1);
        }
        self.team = if self.kernel.form == Form::Global { 1 } else { self.shape.threads() };
        (self.used, self.unsettled, self.has_barrier) = Default::default();
        (self.reductions, self.depth) = (self.kernel.reductions.clone(), 1);
        let scratch = self.homes.iter().filter_map(|(id, home)| match home {
            Home::Scratch { copies } => {
                Some(self.sizes.bytes(self.kernel, id).saturating_mul(u64::from(self.copies_in_block(copies))))
            }
            _ => None,
        });
        let fitting = (MAX_SCRATCH_BYTES / scratch.fold(1, u64::saturating_add)).max(1);
        if fitting < self.shape.blocks() && self.kernel.form != Form::Global {
            self.shape.grid = [fitting as u32, 1, 1];
            notes.push(format!(
                "{fitting} blocks take turns at the work, since each needs much room for private arrays"
            ));
        }
    }

    fn line(&mut self, text: impl AsRef<str>) {
        self.lines.push(Line { text: format!("{}{}", "    ".repeat(self.depth), text.as_ref()), span: self.span });
    }

    fn open(&mut self, head: impl AsRef<str>) {
        self.line(format!("{} {{", head.as_ref()).trim_start());
        self.depth += 1;
    }

    fn reopen(&mut self, head: &str) {
        self.depth -= 1;
        self.open(format!("}} {head}"));
    }

    fn close(&mut self) {
        self.depth -= 1;
        self.line("}");
    }

    /// Source text must stay a comment: no line break, and no backslash or trigraph to continue it.
    fn comment(&self, span: Span) -> String {
        let text = format!("{}: {}", (self.locate)(span), self.program.text(span).lines().next().unwrap_or_default());
        let words = text.split_whitespace().collect::<Vec<_>>().join(" ");
        words
            .chars()
            .take(MAX_COMMENT_CHARACTERS)
            .map(|letter| if letter.is_ascii_graphic() && !matches!(letter, '\\' | '?') { letter } else { ' ' })
            .collect()
    }

    fn tie_to(&mut self, span: Span) {
        if std::mem::replace(&mut self.span, span) != span {
            self.line(format!("// {}", self.comment(span)));
        }
    }

    fn refuse(&mut self, reason: String) {
        self.refusal.get_or_insert(Refusal { span: self.span, reason });
    }
}

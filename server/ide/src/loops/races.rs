//! The races between iterations that are declared parallel, sorted by their cause: one for each variable and cause.

mod carrier;
mod critical;
mod offsets;
mod redundant;
mod threads;

use std::mem::discriminant;

use fortwarp_kernel::dependence::{Access, Obstacle, Overlap};
use fortwarp_kernel::ir::{Form, Kernel, LoopId, Operator, VariableId};
use fortwarp_sema::hir::Model;
use fortwarp_sema::{Attributes, Program};
use fortwarp_source::Span;

pub(super) use offsets::with_assigned_offsets;

use super::Analysed;
use super::sharing::{Declared, Sharing};
use carrier::Carrier;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Cause {
    /// Each iteration writes it and then reads it here.
    Scratch(Span),
    Accumulation(Operator),
    /// Another iteration reaches the written element here.
    Dependence {
        other: Span,
        is_write: bool,
        overlap: Overlap,
        /// Only where a test of the data lets both iterations through.
        is_conditional: bool,
    },
    /// A scalar is read here before it is written.
    Recurrence(Span),
    Scatter,
    /// Another thread of the block reads it here, with no barrier between.
    Unsynchronized(Span),
}

#[derive(Clone, Debug)]
pub struct Race {
    pub cause: Cause,
    pub variable: VariableId,
    pub write: Span,
    /// The declared loops that have it, outermost first. Empty where threads or gangs run the same statements.
    pub loops: Vec<LoopId>,
    /// Why it is only a warning.
    pub forgiven: Option<&'static str>,
}

const ALIKE: &str = "they all write the same values, so the result comes out right";

impl Race {
    fn new(cause: Cause, write: &Access) -> Self {
        Self { cause, variable: write.variable, write: write.span, loops: Vec::new(), forgiven: None }
    }

    fn dependence(write: &Access, other: &Access, overlap: Overlap, is_conditional: bool) -> Self {
        Self::new(Cause::Dependence { other: other.span, is_write: other.is_write, overlap, is_conditional }, write)
    }

    /// Who runs at once, as the subject of a sentence.
    pub fn runners(&self, analysed: &Analysed) -> String {
        match self.loops.first().and_then(|id| analysed.nest(*id)) {
            Some(nest) => format!("the iterations over `{}`", analysed.name(nest.index)),
            None if analysed.kernel.form == Form::Global => "the threads".into(),
            None if analysed.kernel.model == Some(Model::OpenMp) => "the teams, which each run this statement,".into(),
            None => "the gangs, which each run this statement,".into(),
        }
    }

    /// The directive or statement that makes them run at once.
    pub fn origin(&self, analysed: &Analysed, program: &Program) -> Span {
        let head = self.declared(analysed, program).first().map(|declared| declared.head);
        head.map_or(analysed.kernel.header, |head| head.written.directive.unwrap_or(head.header))
    }

    /// One loop for each directive involved.
    pub fn declared<'a>(&self, analysed: &'a Analysed, program: &'a Program) -> Vec<Declared<'a>> {
        let mut all = Declared::all(program, analysed);
        all.retain(|declared| self.loops.contains(&declared.nest.id));
        all.dedup_by_key(|declared| declared.head.header);
        all
    }
}

pub(super) fn find(program: &Program, analysed: &Analysed) -> Vec<Race> {
    let mut found = match &analysed.threads {
        Some(threads) => threads::races(&analysed.kernel, threads),
        None => Vec::new(),
    };
    for declared in Declared::all(program, analysed) {
        let races = in_loop(program, analysed, &declared);
        found.extend(races.into_iter().map(|race| Race { loops: vec![declared.nest.id], ..race }));
    }
    found.extend(redundant::races(program, analysed));
    found.retain(|race| {
        !follows_atomic(program, race.write) && !is_pointed_in_kernel(program, &analysed.kernel, race.variable)
    });
    let mut races: Vec<Race> = Vec::new();
    for race in found {
        let is_same = |earlier: &&mut Race| {
            // One clause makes all the members of a structure private.
            let [own, other] = [&**earlier, &race].map(|race| match (race.cause, &analysed.kernel[race.variable]) {
                (Cause::Scratch(_), own) if !own.is_array() => own.root_name(),
                (_, own) => own.name.as_str(),
            });
            own == other && (discriminant(&earlier.cause) == discriminant(&race.cause) || earlier.write == race.write)
        };
        match races.iter_mut().find(is_same) {
            Some(earlier) if earlier.forgiven == Some(ALIKE) && race.forgiven != Some(ALIKE) => *earlier = race,
            Some(earlier) => earlier.loops.extend(race.loops),
            None => races.push(race),
        }
    }
    races
}

/// A pointer, or a Cray pointer's target, that device code aims in a way that was not followed.
fn is_pointed_in_kernel(program: &Program, kernel: &Kernel, variable: VariableId) -> bool {
    let Some(&root) = kernel[variable].path().and_then(<[_]>::first) else { return false };
    let (symbol, unit) = (program.symbol(root), program.unit_of(root.scope));
    let is_device_code = kernel.callees.contains(&unit) || program.device_routine(unit).is_some();
    symbol.has(Attributes::POINTER)
        && (kernel.unseen_writes.contains(&variable) || (is_device_code && !symbol.has(Attributes::DUMMY)))
}

/// `do concurrent` borrows `atomic` from OpenACC or OpenMP, even where that model is off and its directives dropped.
fn follows_atomic(program: &Program, write: Span) -> bool {
    let before = &program.file(write.file).cooked.text[..write.range.start as usize];
    let line = before.rsplit('\n').skip(1).find(|line| !line.trim().is_empty()).unwrap_or_default().to_lowercase();
    line.trim_start().starts_with("!$") && line.split_whitespace().nth(1) == Some("atomic")
}

fn in_loop(program: &Program, analysed: &Analysed, declared: &Declared) -> Vec<Race> {
    let (kernel, nest) = (&analysed.kernel, declared.nest);
    let (accesses, dependences) = (&analysed.schedule.accesses, &analysed.schedule.dependences[&nest.id]);
    let carrier = Carrier::new(kernel, accesses, nest.id, &nest.body);
    let mut races = Vec::new();
    for obstacle in &dependences.obstacles {
        let Some(variable) = obstacle.variable() else { continue };
        races.extend(match (obstacle, declared.sharing(variable)) {
            (_, Sharing::Private) => None,
            (Obstacle::Array { write, other, overlap }, _) => carrier
                .array(variable, Some((write, other, *overlap)))
                .or_else(|| carrier.list(variable, &dependences.temporaries)),
            (Obstacle::Scalar { read, is_certain: true, .. }, _) => {
                let write = carrier.repeated_writes(variable).find(|write| carrier.varies(write));
                write.map(|write| Race::new(Cause::Recurrence(*read), write))
            }
            (Obstacle::Scalar { .. }, Sharing::Shared) => carrier.temporary(variable),
            _ => None,
        });
    }
    let shared = dependences.temporaries.iter().filter(|variable| declared.sharing(**variable) == Sharing::Shared);
    races.extend(shared.filter_map(|variable| carrier.temporary(*variable)));
    for reduction in dependences.reductions.iter().filter(|own| declared.sharing(own.variable) != Sharing::Private) {
        let is_plain = !analysed.name(reduction.variable).contains('%');
        let is_found = declared.model == Model::Cuda || (kernel.form == Form::Kernels && is_plain);
        let forgiven = (declared.model == Model::OpenAcc && is_plain)
            .then_some("nvfortran infers one, but other compilers do not");
        let write = carrier.repeated_writes(reduction.variable).next().filter(|_| !is_found);
        races.extend(write.map(|write| Race { forgiven, ..Race::new(Cause::Accumulation(reduction.operator), write) }));
    }
    races.extend(critical::races(program, analysed, declared));
    let sums = nest.written.reductions.iter().filter(|own| own.operator == Operator::Sum);
    let sums = sums.filter(|own| dependences.reductions.contains(own) && kernel.refusals.is_empty());
    races.extend(sums.filter_map(|own| carrier.running_total(own.variable)));
    let is_loop_construct =
        declared.model == Model::OpenMp && declared.directive().is_some_and(|own| own.has_word("loop"));
    for race in races.iter_mut().filter(|race| matches!(race.cause, Cause::Scratch(_))) {
        if is_loop_construct && !kernel[race.variable].is_array() && !kernel[race.variable].is_shared {
            race.forgiven = Some("nvfortran makes it private under `loop`, but other compilers do not");
        }
    }
    let safe_length = declared.directive().and_then(|own| program.constant_integer(own.value("safelen")?));
    races.retain(|race| match race.cause {
        Cause::Dependence { overlap: Overlap::AtDistance(distance), .. } => {
            !declared.is_simd() || safe_length.is_none_or(|length| distance.saturating_abs() < length)
        }
        _ => !declared.levels.is_empty(),
    });
    races
}

//! One pass over the kernel with ranges in place of values: how far each subscript goes, and how much work there is.

mod loops;
mod terms;
mod values;

use std::collections::BTreeMap;

use fortwarp_sema::hir::{BinaryOp, UnaryOp};

use super::choices::Choices;
use super::interval::{Interval, narrowed};
use super::knob::{Knobs, Uses};
use super::reach::Reach;
use super::spacing::Indexing;
use crate::ir::*;
use crate::schedule::Schedule;

#[derive(Default)]
pub(super) struct Survey {
    pub arrays: BTreeMap<VariableId, Reach>,
    /// How each dimension of each array is subscripted.
    pub indexings: BTreeMap<(VariableId, usize), Vec<Indexing>>,
    pub trips: BTreeMap<LoopId, Interval>,
    /// For each loop, the iterations of it and the loops around it together, with the knobs that set them.
    pub volumes: Vec<(f64, Knobs)>,
    /// In single and in double precision.
    pub flops: [f64; 2],
    /// How many threads a CUDA kernel's guards let through on each axis.
    pub guarded_threads: [Option<f64>; 3],
}

pub(super) fn survey(kernel: &Kernel, schedule: &Schedule, choices: &mut Choices, follows_guards: bool) -> Survey {
    let mut surveyor = Surveyor {
        kernel,
        schedule,
        choices,
        follows_guards,
        result: Survey::default(),
        values: vec![None; kernel.variables.len()],
        formulas: vec![None; kernel.variables.len()],
        trail: Vec::new(),
        weight: 1.0,
        volume: (1.0, Knobs::default()),
        depth: 0,
        unrolled: 1.0,
        is_recording: true,
        guarding: Knobs::default(),
    };
    for count in kernel.launch.grid.iter().chain(&kernel.launch.block).flatten().filter(|_| kernel.form == Form::Global)
    {
        let count = surveyor.value(count);
        surveyor.weight *= count.high;
        surveyor.volume = (surveyor.weight, surveyor.volume.1 | count.knobs);
    }
    surveyor.result.volumes.push(surveyor.volume);
    surveyor.statements(&kernel.body);
    surveyor.result.volumes.iter_mut().for_each(|(_, knobs)| *knobs |= surveyor.guarding);
    for (id, variable) in kernel.variables().filter(|(_, variable)| variable.is_local() && variable.is_array()) {
        let bounds = variable.dimensions.iter().map(|dimension| {
            let (lower, upper) = (surveyor.value(&dimension.lower), surveyor.value(&dimension.upper));
            lower.hull(upper).with_ends(lower.low, upper.high)
        });
        let declared: Vec<Interval> = bounds.collect();
        surveyor.choices.local_bounds.insert(id, declared);
    }
    surveyor.result
}

struct Surveyor<'s, 'c> {
    kernel: &'s Kernel,
    schedule: &'s Schedule,
    choices: &'s mut Choices<'c>,
    /// Off while the inputs' uses are first found, when their values mean nothing yet.
    follows_guards: bool,
    result: Survey,
    values: Vec<Option<Interval>>,
    /// What each scalar was last assigned.
    formulas: Vec<Option<&'s Expr>>,
    /// The old value at each change, for undoing a branch.
    trail: Vec<(VariableId, Option<Interval>)>,
    /// How often the current statement runs.
    weight: f64,
    volume: (f64, Knobs),
    /// The loops around it, and the passes of the short, constant ones among them.
    depth: u32,
    unrolled: f64,
    is_recording: bool,
    /// The knobs that guards compare thread numbers with, which an assumed grid follows.
    guarding: Knobs,
}

impl<'s> Surveyor<'s, '_> {
    fn set(&mut self, variable: VariableId, value: Interval) {
        self.formulas[variable.0 as usize] = None;
        self.trail.push((variable, self.values[variable.0 as usize].replace(value)));
    }

    fn note(&mut self, knobs: Knobs, uses: Uses) {
        self.choices.note(knobs, uses);
    }

    /// Returns whether control can reach the end.
    fn statements(&mut self, body: &'s [Statement]) -> bool {
        let mut is_reached = true;
        for statement in body {
            match &statement.kind {
                StatementKind::Assign(target, value) => {
                    let range = self.value(value);
                    self.access(target, Some((range, false)));
                    let is_formula = target.subscripts.is_empty() && !value.reads(target.variable);
                    self.formulas[target.variable.0 as usize] = is_formula.then_some(value);
                }
                StatementKind::Atomic { target, old, value } => {
                    let before = self.access(target, None);
                    // Other threads may have counted it up by any amount.
                    self.set(
                        *old,
                        Interval { moves: true, ..before.with_ends(before.low, before.high + self.volume.0) }
                            .of_knobs(self.volume.1),
                    );
                    let value = self.value(value);
                    self.access(target, Some((value.hull(before), true)));
                }
                StatementKind::If(condition, then, otherwise) => {
                    is_reached &= self.branch(condition, [then, otherwise])
                }
                StatementKind::Loop(nest) => self.counted(nest),
                StatementKind::Repeat(_, body) => self.uncounted(body),
                StatementKind::Exit(_) | StatementKind::Cycle(_) | StatementKind::Goto(_) => is_reached = false,
                StatementKind::Label(_) => is_reached = true,
                StatementKind::Synchronize(_) | StatementKind::Unknown => {}
            }
        }
        is_reached
    }

    /// Undoes the changes since `mark`, and returns the values that it took away.
    fn undo(&mut self, mark: usize) -> BTreeMap<VariableId, Interval> {
        let mut changed = BTreeMap::new();
        for (variable, old) in self.trail.drain(mark..).rev() {
            if let Some(new) = std::mem::replace(&mut self.values[variable.0 as usize], old) {
                changed.entry(variable).or_insert(new);
            }
        }
        changed
    }

    fn branch(&mut self, condition: &Expr, arms: [&'s Vec<Statement>; 2]) -> bool {
        let truth = self.value(condition);
        let is_possible = |holds: bool| if holds { truth.high > 0.0 } else { truth.low <= 0.0 };
        let (weight, mut results) = (self.weight, Vec::new());
        for (holds, arm) in [true, false].into_iter().zip(arms) {
            if self.follows_guards && !is_possible(holds) {
                continue;
            }
            // Data decides a branch with two arms about evenly; a lone guard mostly lets work through.
            self.weight = if is_possible(!holds) && !arms[1].is_empty() { weight / 2.0 } else { weight };
            let mark = self.trail.len();
            self.narrow(condition, holds);
            let is_reached = self.statements(arm);
            results.push((is_reached, self.undo(mark)));
        }
        self.weight = weight;
        let reaching = results.iter().filter(|(is_reached, _)| *is_reached).count();
        let written = arms.map(|arm| if reaching < results.len() { written_in(arm) } else { Default::default() });
        let mut merged: BTreeMap<VariableId, (Interval, usize)> = BTreeMap::new();
        for (is_reached, changes) in results {
            // What an arm assigns before it leaves is seen where it goes to; what its condition narrowed is not.
            for (variable, value) in changes
                .into_iter()
                .filter(|(variable, _)| is_reached || written.iter().any(|arm| arm.contains(variable)))
            {
                let (hull, count) = merged.entry(variable).or_insert((value, 0));
                (*hull, *count) = (hull.hull(value), *count + usize::from(is_reached));
            }
        }
        for (variable, (value, count)) in merged {
            let input = (!self.kernel[variable].is_local() && !self.kernel[variable].is_array())
                .then(|| self.choices.interval(variable, Some(&[])));
            let before = self.values[variable.0 as usize].or(input).filter(|_| count < reaching.max(1));
            self.set(variable, before.map_or(value, |before| before.hull(value)));
        }
        reaching > 0
    }

    /// Narrows the scalars of a condition that is known to hold, or to fail.
    fn narrow(&mut self, condition: &Expr, holds: bool) {
        use BinaryOp::*;
        match &condition.kind {
            _ if !self.follows_guards => {}
            ExprKind::Unary(UnaryOp::Not, inner) => self.narrow(inner, !holds),
            ExprKind::Binary(operator @ (And | Or), left, right) if (*operator == And) == holds => {
                self.narrow(left, holds);
                self.narrow(right, holds);
            }
            ExprKind::Binary(operator, left, right) if left.ty.is_integer() => {
                let was_recording = std::mem::replace(&mut self.is_recording, false);
                for (own, other, is_left) in [(left, right, true), (right, left, false)] {
                    let Some(variable) = own.as_scalar().filter(|variable| {
                        matches!(self.kernel[*variable].origin, Origin::Local { .. } | Origin::Input(_))
                    }) else {
                        continue;
                    };
                    let (value, limit) = (self.value(own), self.value(other));
                    self.set(variable, narrowed(value, limit, *operator, holds, is_left));
                }
                self.is_recording = was_recording;
            }
            _ => {}
        }
    }
}

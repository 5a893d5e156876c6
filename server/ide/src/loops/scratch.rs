//! Whether an array is only work space: each iteration writes every element that it goes on to read.

use fortwarp_kernel::dependence::{Access, Accesses, Affine, Atom};
use fortwarp_kernel::ir::{LoopId, VariableId};

pub fn is_work_array(accesses: &Accesses, variable: VariableId, carrier: LoopId) -> bool {
    let all: Vec<&Access> = accesses.to(variable, carrier).collect();
    let is_covered = |(position, read): (usize, &&Access)| {
        read.is_write || all[..position].iter().any(|write| write.is_write && covers(accesses, write, read))
    };
    all.iter().all(|access| !access.is_reshaped && !accesses.moves_with(access, carrier))
        && all.iter().enumerate().all(is_covered)
}

/// Whether a write, earlier in the source, has set all that a read takes in the same pass of the loops around both.
fn covers(accesses: &Accesses, write: &Access, read: &Access) -> bool {
    let common = write.loops.iter().zip(&read.loops).take_while(|(a, b)| a == b).count();
    let (own, others) = (&write.loops[common..], &read.loops[common..]);
    // Each loop of its own must sweep one dimension, without gaps.
    let sweeps = |id: &LoopId| {
        let moved: Vec<&Affine> =
            write.subscripts.iter().filter(|subscript| accesses.mentions(subscript, *id)).collect();
        let range = &accesses.ranges[id];
        let is_steady =
            own.iter().all(|outer| !accesses.mentions(&range.first, *outer) && !accesses.mentions(&range.last, *outer));
        matches!(moved[..], [only] if only.coefficient(Atom::Index(*id)).saturating_abs() == 1)
            && range.step.map(i64::saturating_abs) == Some(1)
            && is_steady
    };
    let holds = |(written, taken): (&Affine, &Affine)| {
        let [low, high] = [false, true].map(|is_high| extreme(accesses, written, own, is_high));
        let below = extreme(accesses, taken, others, false)?.minus(&low?)?.as_constant()?;
        let above = high?.minus(&extreme(accesses, taken, others, true)?)?.as_constant()?;
        (below >= 0 && above >= 0).then_some(())
    };
    read.guards.starts_with(&write.guards)
        && own.iter().all(sweeps)
        && write.subscripts.iter().zip(&read.subscripts).try_for_each(holds).is_some()
}

/// The largest or smallest value over these loops.
fn extreme(accesses: &Accesses, value: &Affine, loops: &[LoopId], is_high: bool) -> Option<Affine> {
    loops.iter().rev().try_fold(value.clone(), |value, id| {
        let (factor, rest) = (value.coefficient(Atom::Index(*id)), value.without(Atom::Index(*id)));
        let (low, high) = accesses.ranges[id].ends().filter(|_| !accesses.mentions(&rest, *id))?;
        rest.plus(factor, if (factor > 0) == is_high { high } else { low })
    })
}

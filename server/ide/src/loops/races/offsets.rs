//! Offsets such as `lag` in `a(i + lag) = a(i)`, where the procedure has assigned them before the kernel.

use std::collections::BTreeSet;

use fortwarp_kernel::dependence::{Obstacle, Overlap};
use fortwarp_kernel::ir::{Form, Independence, Kernel, Origin, VariableId, for_each_reference, written_in};
use fortwarp_sema::{Program, Value};

use crate::loops::Analysed;
use crate::loops::assigned::Assigned;

/// The kernel with those offsets as constants, if that may settle a dependence in a loop that is declared parallel.
pub fn with_assigned_offsets(program: &Program, analysed: &Analysed) -> Option<Kernel> {
    let kernel = &analysed.kernel;
    let declared = analysed.nests().filter(|nest| nest.written.independence == Independence::Declared);
    let obstacles = declared.flat_map(|nest| &analysed.schedule.dependences[&nest.id].obstacles);
    let is_open = |obstacle: &&Obstacle| match obstacle {
        Obstacle::Array { write, other, overlap: Overlap::Unknown } => write.subscripts != other.subscripts,
        _ => false,
    };
    let arrays: BTreeSet<VariableId> = obstacles.filter(is_open).filter_map(Obstacle::variable).collect();
    (!arrays.is_empty() && kernel.form != Form::Global && !analysed.is_routine).then_some(())?;
    let mut used = BTreeSet::new();
    for_each_reference(&kernel.body, &mut |reference, _| {
        for subscript in reference.subscripts.iter().filter(|_| arrays.contains(&reference.variable)) {
            subscript.for_each_load(&mut |load| used.extend([load.variable]));
        }
    });
    let written = written_in(&kernel.body);
    let value = |id: VariableId| {
        let &[symbol] = kernel[id].path().filter(|_| !kernel[id].is_array())? else { return None };
        Some((id, symbol, Assigned::before(program, kernel.procedure, kernel.span).integer(symbol)?))
    };
    let values: Vec<_> = used.difference(&written).copied().filter_map(value).collect();
    (!values.is_empty()).then(|| {
        let mut kernel = kernel.clone();
        for (id, symbol, value) in values {
            kernel.variables[id.0 as usize].origin = Origin::Constant(Some(symbol), Value::Integer(value));
        }
        kernel
    })
}

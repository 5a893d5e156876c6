//! Updates in a `critical` section. The loop IR makes them atomic, but the section holds only within one team.

use fortwarp_kernel::dependence::Overlap;
use fortwarp_kernel::ir::{Levels, Reference, StatementKind, walk};
use fortwarp_kernel::scalars::accumulating_operator;
use fortwarp_sema::Program;

use super::{Cause, Race};
use crate::loops::Analysed;
use crate::loops::sharing::{Declared, Sharing};

pub(super) fn races(program: &Program, analysed: &Analysed, declared: &Declared) -> Vec<Race> {
    let (nest, accesses, mut races) = (declared.nest, &analysed.schedule.accesses, Vec::new());
    if !declared.levels.contains(Levels::GANG) {
        return races;
    }
    walk(&nest.body, &mut |statement| {
        let StatementKind::Atomic { target, old, value } = &statement.kind else { return };
        let Some(operator) = accumulating_operator(&Reference::scalar(*old), value) else { return };
        let is_critical = analysed.directives_around(program, statement.span).iter().any(|own| own.name == "critical");
        if is_critical && declared.sharing(target.variable) == Sharing::Shared {
            let mut own = accesses.to(target.variable, nest.id).filter(|own| own.statement == statement.span);
            let contested = own.find(|own| own.is_write && accesses.overlap(nest.id, own, own) == Overlap::Always);
            races.extend(contested.map(|write| Race::new(Cause::Accumulation(operator), write)));
        }
    });
    races
}

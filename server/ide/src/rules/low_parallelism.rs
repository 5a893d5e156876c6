mod few_gangs;
mod no_gangs;

use fortwarp_device::Gpu;
use fortwarp_kernel::dependence::Verdict;
use fortwarp_kernel::ir::{Form, Independence, Levels, Loop, Statement, outer_loops};

use crate::loops::{Analysed, analysed};
use crate::rule::{Check, Rule, rule};

rule! {
    /// A kernel launches fewer blocks than the GPU has multiprocessors, though its loops have more parallelism.
    ///
    /// Each block runs on one multiprocessor, and the others stay idle. The usual causes are a short outer loop that takes all
    /// the gangs, a small `num_gangs`, `parallel` with no `loop`, and `target` with no `teams`. Collapse the short loop with
    /// those inside it, or add the missing directive.
    ///
    /// Sizes count only if they are constants, assigned by the program or set by you. Kernels with little work, `serial`, a
    /// written `seq` and `num_gangs(1)` are quiet. The GPU is the one set by `gpu`, else an H100.
    ///
    /// ## Faulty
    ///
    /// ```fortran
    /// subroutine relax(q)
    ///   real :: q(600, 600, 5)
    ///   !$acc parallel loop gang
    ///   do m = 1, 5
    ///     do j = 1, 600
    ///       !$acc loop vector
    ///       do i = 1, 600
    ///         q(i, j, m) = 0.5 * q(i, j, m)
    ///       end do
    ///     end do
    ///   end do
    /// end subroutine
    /// ```
    ///
    /// ## Repaired
    ///
    /// ```fortran
    /// subroutine relax(q)
    ///   real :: q(600, 600, 5)
    ///   !$acc parallel loop gang collapse(2)
    ///   do m = 1, 5
    ///     do j = 1, 600
    ///       !$acc loop vector
    ///       do i = 1, 600
    ///         q(i, j, m) = 0.5 * q(i, j, m)
    ///       end do
    ///     end do
    ///   end do
    /// end subroutine
    /// ```
    pub(super) const LOW_PARALLELISM: Rule = Rule::warning("low-parallelism", check);
}

/// Fewer independent iterations than this for each block are over before more blocks would help.
const SMALL_WORK_PER_BLOCK: u64 = 2048;

fn check(check: &mut Check) {
    let gpu = check.snapshot.config().gpu.as_ref().and_then(|name| Gpu::named(name).ok()).unwrap_or_else(Gpu::fallback);
    let Some(multiprocessors) = gpu.sms().or(Gpu::fallback().sms()) else { return };
    for analysed in analysed(check).iter().filter(|analysed| !analysed.is_routine) {
        let launches = analysed.schedule.launches.iter().enumerate();
        for (launch, own) in launches.filter(|_| matches!(analysed.kernel.form, Form::Parallel | Form::Kernels)) {
            let body = &analysed.kernel.body[own.statements.clone()];
            if own.levels.contains(Levels::GANG) {
                few_gangs::check(check, analysed, launch, body, (&gpu.name, multiprocessors.into()));
            } else if analysed.kernel.form == Form::Parallel {
                no_gangs::check(check, analysed, body);
            }
        }
    }
}

fn is_parallel(analysed: &Analysed, nest: &Loop) -> bool {
    let is_proved = analysed.schedule.dependences[&nest.id].verdict() == Verdict::Independent;
    analysed.schedule.group_of(nest.id).is_some()
        || (is_proved && nest.written.independence != Independence::Sequential)
}

/// The most iterations that could run at once in these statements; `None` if a count is not known.
fn parallel_work(analysed: &Analysed, body: &[Statement], trips: &dyn Fn(&Loop) -> Option<u64>) -> Option<u64> {
    outer_loops(body).into_iter().try_fold(1, |most: u64, nest| {
        let own = if is_parallel(analysed, nest) { trips(nest)? } else { 1 };
        Some(most.max(own.saturating_mul(parallel_work(analysed, &nest.body, trips)?)))
    })
}

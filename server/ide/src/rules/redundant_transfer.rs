use fortwarp_flow::{Direction, Redundancy};

use crate::bodies::directive_around;
use crate::residency::repair::{Copies, offer_clause};
use crate::rule::{Check, Rule, rule};

rule! {
    /// A copy that nothing reads, or of data that is equal on both sides already.
    ///
    /// An array that the kernels overwrite completely needs no `copyin`, and one that the host never reads again needs
    /// no `copyout`. An array that is only partly written does need its `copy`.
    ///
    /// ## Faulty
    ///
    /// ```fortran
    /// program demo
    ///   real :: u(1000)
    ///   u = 0
    ///   !$acc parallel loop copy(u)
    ///   do i = 1, 1000
    ///     u(i) = i
    ///   end do
    ///   print *, sum(u)
    /// end program
    /// ```
    ///
    /// ## Repaired
    ///
    /// ```fortran
    /// program demo
    ///   real :: u(1000)
    ///   u = 0
    ///   !$acc parallel loop copyout(u)
    ///   do i = 1, 1000
    ///     u(i) = i
    ///   end do
    ///   print *, sum(u)
    /// end program
    /// ```
    pub(super) const REDUNDANT_TRANSFER: Rule = Rule::hint("redundant-transfer", check);
}

fn check(check: &mut Check) {
    let snapshot = check.snapshot;
    if snapshot.models() == Default::default() || snapshot.doubts_concurrent_loops() {
        return;
    }
    let residency = snapshot.residency();
    for copies in residency.redundant_transfers(check.source.file).chunk_by(|a, b| a.item == b.item) {
        let copy = &copies[0];
        let (name, item) = (&copy.name, copy.item);
        let side = if copy.direction == Direction::ToDevice { "device" } else { "host" };
        let mut report = check.report(
            item,
            match copy.why {
                Redundancy::NeverRead => format!("`{name}` is copied to the {side}, where nothing reads those values"),
                Redundancy::AlreadyEqual => {
                    format!("`{name}` is copied to the {side}, which has the same values already")
                }
            },
        );
        report.symbol(name);
        let is_kept = |direction| !copies.iter().any(|copy| copy.direction == direction);
        let narrowed = |own: Copies| Copies {
            to_device: own.to_device && is_kept(Direction::ToDevice),
            to_host: own.to_host && is_kept(Direction::ToHost),
        };
        if offer_clause(&mut report, snapshot, item, narrowed).is_none()
            && directive_around(snapshot.program(), item).is_some_and(|directive| directive.has_word("update"))
        {
            report.fix_to_review(format!("Drop the update of `{name}`"), |writer| writer.remove_item(item));
        }
    }
}

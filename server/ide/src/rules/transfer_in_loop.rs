use fortwarp_device::units;
use fortwarp_flow::{Direction, Residency, Traffic};
use fortwarp_source::Span;
use fortwarp_workspace::Snapshot;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::residency::hoist::keep_on_device;
use crate::residency::ledger::{Cost, loop_at, passes, transfers_of};
use crate::rule::{Check, Rule, rule};

rule! {
    /// Data crosses the bus on every pass of a host loop, though the host does not need it on every pass.
    ///
    /// This is the commonest reason why a ported code is slower than before. The copies may lie any number of calls
    /// below the loop. The fix, **Keep this data on the device**, puts a data region around the loop, which turns the
    /// inner clauses into presence checks, and adds `update` only where the host touches the data.
    ///
    /// Sizes are those that the program assigns. Times are assumed, from the rates of pageable memory over PCIe.
    ///
    /// ## Faulty
    ///
    /// ```fortran
    /// program demo
    ///   real :: u(1000)
    ///   integer :: step
    ///   u = 0
    ///   do step = 1, 500
    ///     !$acc parallel loop copy(u)
    ///     do i = 1, 1000
    ///       u(i) = u(i) + 1
    ///     end do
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
    ///   integer :: step
    ///   u = 0
    ///   !$acc data copy(u)
    ///   do step = 1, 500
    ///     !$acc parallel loop copy(u)
    ///     do i = 1, 1000
    ///       u(i) = u(i) + 1
    ///     end do
    ///   end do
    ///   !$acc end data
    ///   print *, sum(u)
    /// end program
    /// ```
    pub(super) const TRANSFER_IN_LOOP: Rule = Rule::warning("transfer-in-loop", check);
}

/// A smaller array is moved with the others, but gets no finding of its own.
const NOTABLE_BYTES: u64 = 1024;
/// Each finding carries its fix, so a fix for every array of the loop would grow with the square of their number.
const MAX_IN_ONE_FIX: usize = 48;

fn check(check: &mut Check) {
    if check.snapshot.models() == Default::default() || check.snapshot.doubts_concurrent_loops() {
        return;
    }
    let (residency, file) = (check.snapshot.residency(), check.source.file);
    let mut wasteful: Vec<&Traffic> = residency
        .traffic()
        .iter()
        .filter(|own| own.is_needless && place(own).is_some_and(|item| item.file == file))
        .collect();
    // The outermost loop that can hold the data saves the most.
    wasteful.sort_by_key(|own| own.depth);
    let (mut reported, mut loops) = (FxHashSet::default(), FxHashMap::default());
    for variable in wasteful {
        if variable.is_array && reported.insert(place(variable)) {
            let waste =
                loops.entry(variable.nest).or_insert_with(|| Waste::of(check.snapshot, &residency, variable.nest));
            report(check, waste, variable);
        }
    }
}

/// All that one loop moves without need.
struct Waste<'r> {
    /// Sorted by name.
    arrays: Vec<&'r Traffic>,
    cost: Cost,
    passes: Option<u64>,
    header: Span,
}

impl<'r> Waste<'r> {
    fn of(snapshot: &Snapshot, residency: &'r Residency, nest: Span) -> Self {
        let mut arrays: Vec<&Traffic> = residency.traffic_of(nest).iter().filter(|own| own.is_needless).collect();
        let cost = cost_of(snapshot, &arrays);
        arrays.retain(|own| own.is_array);
        Self {
            arrays,
            cost,
            passes: passes(snapshot, nest),
            header: loop_at(snapshot, nest).map_or(nest, |own| own.header),
        }
    }
}

fn cost_of(snapshot: &Snapshot, variables: &[&Traffic]) -> Cost {
    let transfers = transfers_of(variables.iter().copied());
    Cost::of(snapshot, transfers.into_iter().map(|(_, transfer)| transfer).filter(|transfer| transfer.every_pass))
}

fn place(variable: &Traffic) -> Option<Span> {
    variable.transfers.iter().find(|transfer| transfer.every_pass).map(|transfer| transfer.item)
}

fn report(check: &mut Check, waste: &Waste, variable: &Traffic) -> Option<()> {
    let snapshot = check.snapshot;
    let (own, total, count) = (cost_of(snapshot, &[variable]), waste.cost, waste.passes);
    if own.bytes().is_some_and(|bytes| bytes < NOTABLE_BYTES) && total.bytes() > Some(NOTABLE_BYTES * 8)
        || count.is_some_and(|count| count < 2)
    {
        return None;
    }
    let (item, header) = (place(variable)?, waste.header);
    let name = &variable.transfers.iter().find(|transfer| transfer.item == item)?.name;
    let copies = variable.transfers.iter().filter(|transfer| transfer.every_pass).count();
    let in_all = if copies > 1 { format!(" in {copies} copies") } else { String::new() };
    let size = own.size().map(|size| format!(" ({size}{in_all})")).unwrap_or_default();
    let each = count.map_or("every pass".into(), |count| format!("each of the {} passes", units::grouped(count)));
    let need = if variable.host_uses.is_empty() { "never uses it there" } else { "needs it less often" };
    let mut message = format!(
        "`{name}`{size} crosses the bus on {each} of the loop at {}, though the host {need}",
        snapshot.locate(header).short()
    );
    if let Some(size) = total.size() {
        let all = count.map(|count| format!(", {} in all", total.time(count))).unwrap_or_default();
        message += &format!(". The loop wastes {size} a pass: an assumed {} each{all}", total.time(1));
    }
    let mut report = check.report(item, message);
    report.symbol(name).related(header, "this loop repeats it");
    for transfer in
        variable.transfers.iter().filter(|transfer| transfer.every_pass && !transfer.directive.contains(item))
    {
        let side = if transfer.direction == Direction::ToDevice { "device" } else { "host" };
        report.related(transfer.directive, format!("copied to the {side} here"));
    }
    for own in &variable.host_uses {
        report.related(own.span, if own.writes { "the host writes it here" } else { "the host reads it here" });
    }
    report.fix_to_review("Keep this data on the device", |writer| {
        let index = waste.arrays.partition_point(|own| own.name < variable.name);
        keep_on_device(
            writer,
            snapshot,
            waste.arrays.chunks(MAX_IN_ONE_FIX).nth(index / MAX_IN_ONE_FIX)?,
            &variable.name,
        )
    });
    Some(())
}

use std::collections::BTreeSet;

use fortwarp_kernel::dependence::{Access, Accesses, Pattern, THREAD_ROWS, THREADS, Verdict};
use fortwarp_kernel::ir::{Independence, Levels, LocalKind, LoopId, Origin, VariableId};
use fortwarp_kernel::schedule::Group;
use fortwarp_workspace::Snapshot;

use crate::Fix;
use crate::loops::races::Cause;
use crate::loops::{Analysed, analysed, interchange};
use crate::rule::{Check, Rule, rule};

rule! {
    /// Neighbouring threads reach elements that lie far apart, in the arrays that the kernel mostly works on.
    ///
    /// Memory is fetched in contiguous pieces, so most of each piece is wasted and the kernel can take many times as long. The
    /// vector loop, or the innermost loop of a `collapse`, should run over the first subscript. The fix interchanges the two
    /// loops where that is legal; otherwise the array's dimensions need another order.
    ///
    /// Transposes are quiet, since one side must stride. So are arrays whose leading dimensions are short and swept by the
    /// same thread, boundary kernels that have no loop over the first subscript, and inner loops with no directive that
    /// stand among other statements.
    ///
    /// ## Faulty
    ///
    /// ```fortran
    /// subroutine add(n, a, b)
    ///   real :: a(n, n), b(n, n)
    ///   !$acc parallel loop collapse(2)
    ///   do i = 1, n
    ///     do j = 1, n
    ///       a(i, j) = a(i, j) + b(i, j)
    ///     end do
    ///   end do
    /// end subroutine
    /// ```
    ///
    /// ## Repaired
    ///
    /// ```fortran
    /// subroutine add(n, a, b)
    ///   real :: a(n, n), b(n, n)
    ///   !$acc parallel loop collapse(2)
    ///   do j = 1, n
    ///     do i = 1, n
    ///       a(i, j) = a(i, j) + b(i, j)
    ///     end do
    ///   end do
    /// end subroutine
    /// ```
    pub(super) const UNCOALESCED_ACCESS: Rule = Rule::warning("uncoalesced-access", check);
}

/// A thread that sweeps no more than this many neighbouring elements still uses most of what it fetches.
const TINY_TRIPS: u64 = 8;
/// Below this many iterations in all, launching takes longer than any order of access.
const SMALL_WORK: u64 = 16_384;

/// An access that strides, with the loop that walks along its memory.
type Stride<'a> = (&'a Access, LoopId);

type Trips<'t> = &'t dyn Fn(LoopId) -> Option<u64>;

fn check(check: &mut Check) {
    let snapshot = check.snapshot;
    for analysed in analysed(check).iter() {
        let (kernel, schedule) = (&analysed.kernel, &analysed.schedule);
        if let Some(threads) = &analysed.threads {
            let strides = with_sizes(snapshot, analysed, &|trips| {
                let is_long = |id| analysed.nest(id).is_some() && trips(id).is_none_or(|trips| trips > TINY_TRIPS);
                strides(analysed, threads, THREADS, &|id| id == THREAD_ROWS || is_long(id))
            });
            if let Some((access, _)) = strides.first() {
                let message = format!(
                    "neighbouring threads stride through {}: `threadidx%x` should run over the first subscript",
                    listed(analysed, &strides)
                );
                check
                    .report(analysed.place(access.span, kernel.header), message)
                    .symbol(analysed.name(access.variable));
            }
        }
        for (head, group) in schedule.groups_in(&kernel.body) {
            let Some(vector) = group.loops.last().and_then(|id| analysed.nest(*id)) else { continue };
            // Curing a dependence changes the mapping.
            let is_racy = analysed
                .races
                .iter()
                .any(|race| matches!(race.cause, Cause::Dependence { .. }) && race.loops.contains(&vector.id));
            if is_racy || !group.levels.contains(Levels::VECTOR) || !group.tile.is_empty() || !analysed.owns(vector) {
                continue;
            }
            // With no directive on it and no way to trade places, the compiler may as well leave this loop sequential.
            let is_guessed = vector.written.directive.is_none() && group.loops.len() == 1;
            let is_nested_tightly =
                || analysed.nests().any(|outer| outer.tight_inner().is_some_and(|inner| inner.id == vector.id));
            if is_guessed && !group.levels.contains(Levels::GANG) && !is_nested_tightly() {
                continue;
            }
            let strides = costly_strides(snapshot, analysed, group, vector.id);
            let Some((access, walker)) = strides.first().and_then(|(access, id)| Some((access, analysed.nest(*id)?)))
            else {
                continue;
            };
            let (index, better) = (analysed.name(vector.index), analysed.name(walker.index));
            let source = if schedule.loops[&vector.id].is_written { "vector index" } else { "predicted vector index" };
            let swap = interchange(snapshot, kernel, schedule, [vector.id, walker.id]);
            let is_first = access.subscripts.first().is_some_and(|first| schedule.accesses.follows(first, walker.id));
            let merit = if is_first { "runs along memory" } else { "strides less" };
            let advice = match &swap {
                _ if !analysed.owns(walker) => "; the first subscript is swept within each thread".to_owned(),
                Ok(_) => format!("; `{better}` {merit}"),
                Err(reason) => {
                    format!("; `{better}` {merit}, but the loops cannot be interchanged: {reason}")
                }
            };
            // The nest is at fault, and its first directive stands for it.
            let outermost = kernel
                .loops()
                .into_iter()
                .find(|outer| access.loops.contains(&outer.id) && schedule.group_of(outer.id).is_some())
                .unwrap_or(head);
            check
                .report(
                    outermost.written.directive.unwrap_or(outermost.header),
                    format!("the {source} `{index}` strides through {}{advice}", listed(analysed, &strides)),
                )
                .symbol(analysed.name(access.variable))
                .related(vector.header, "neighbouring threads take neighbouring iterations of this loop")
                .related(access.span, "and reach elements far apart here")
                .fix(swap.ok().map(|edits| {
                    Fix::needs_review(format!("Interchange the loops over `{index}` and `{better}`"), edits)
                }));
        }
    }
}

fn listed(analysed: &Analysed, strides: &[Stride]) -> String {
    let mut names: Vec<&str> = strides.iter().map(|(access, _)| analysed.name(access.variable)).collect();
    names.sort_unstable();
    names.dedup();
    let more = if names.len() > 4 { format!(" and {} more", names.len() - 4) } else { String::new() };
    format!("`{}`{more}", names[..names.len().min(4)].join("`, `"))
}

fn costly_strides<'a>(snapshot: &Snapshot, analysed: &'a Analysed, group: &Group, vector: LoopId) -> Vec<Stride<'a>> {
    let schedule = &analysed.schedule;
    let with = |trips: Trips| {
        let is_tiny = |id| trips(id).is_some_and(|trips| trips <= TINY_TRIPS);
        let is_costly = |id: LoopId| {
            let is_free = analysed.nest(id).is_some_and(|nest| nest.written.independence == Independence::Unstated);
            // Where the levels are only predicted, the compiler may well give the vector level to this loop.
            let may_be_vector = !schedule.loops[&vector].is_written
                && is_free
                && schedule.group_of(id).is_none()
                && schedule.dependences[&id].verdict() != Verdict::Dependent
                && (group.loops.len() == 1 || schedule.dependences[&id].reductions.is_empty());
            let is_in_warp = group.loops.contains(&id)
                && group.loops.iter().skip_while(|own| **own != id).skip(1).all(|own| is_tiny(*own));
            let is_in_thread = id > vector || group.loops.contains(&id);
            !(may_be_vector || is_in_warp || (is_tiny(id) && is_in_thread))
        };
        let mut strides = strides(analysed, &schedule.accesses, vector, &is_costly);
        let work =
            |access: &Access| access.loops.iter().try_fold(1u64, |work, id| Some(work.saturating_mul(trips(*id)?)));
        strides.retain(|(access, _)| work(access).is_none_or(|work| work >= SMALL_WORK));
        strides.sort_by_key(|(_, walker)| schedule.group_of(*walker).is_none());
        strides
    };
    with_sizes(snapshot, analysed, &with)
}

/// Tries constant sizes first, since the program's own take longer to find.
fn with_sizes<'a>(
    snapshot: &Snapshot,
    analysed: &Analysed,
    find: &dyn Fn(Trips) -> Vec<Stride<'a>>,
) -> Vec<Stride<'a>> {
    let strides = find(&|id| analysed.kernel.constant_trips(analysed.nest(id)?));
    let Some(planned) = strides.first().and_then(|_| analysed.planned(snapshot)) else { return strides };
    find(&|id| planned.plan.sizes.known_trips(id))
}

/// The strided accesses among those that move through the most loops, if they outweigh the coalesced ones.
fn strides<'a>(
    analysed: &Analysed,
    accesses: &'a Accesses,
    vector: LoopId,
    is_costly: &dyn Fn(LoopId) -> bool,
) -> Vec<Stride<'a>> {
    let is_moving = |access: &&Access| {
        !matches!(
            analysed.kernel[access.variable].origin,
            Origin::Local { kind: LocalKind::BlockShared | LocalKind::Temporary, .. } | Origin::Constant(..)
        ) && access.subscripts.iter().any(|subscript| accesses.surely_follows(subscript, vector))
    };
    let moving: Vec<&Access> = accesses.within(vector).filter(is_moving).collect();
    let depth = |access: &Access| access.loops.iter().filter(|id| accesses.moves_with(access, **id)).count();
    let deepest = moving.iter().map(|access| depth(access)).max();
    let (mut strides, mut harmless) = (Vec::new(), BTreeSet::<VariableId>::new());
    for access in moving.into_iter().filter(|access| Some(depth(access)) == deepest) {
        let leading = match accesses.pattern(access, vector) {
            Pattern::Strided(dimension) => &access.subscripts[..dimension.max(1)],
            // Gathering along the first subscript may be the other side of a transpose.
            Pattern::Gathered if accesses.is_gathered(&access.subscripts[0], vector) => &[],
            Pattern::Gathered => continue,
            Pattern::Broadcast | Pattern::Coalesced => &[],
        };
        let walks = |subscript, id: LoopId| {
            id != vector
                && !accesses.is_gathered(subscript, id)
                && accesses.stride(subscript, id).is_some_and(|stride| stride.saturating_abs() == 1)
        };
        let is_near = |subscript| {
            accesses.stride(subscript, vector).is_some_and(|stride| stride != 0 && stride.unsigned_abs() <= TINY_TRIPS)
        };
        let mut walkers = leading
            .iter()
            .filter(|own| !is_near(own))
            .flat_map(|own| access.loops.iter().filter(move |id| walks(own, **id)));
        match walkers.find(|id| is_costly(**id)) {
            Some(walker) => strides.push((access, *walker)),
            None => drop(harmless.insert(access.variable)),
        }
    }
    let strided: BTreeSet<VariableId> = strides.iter().map(|(access, _)| access.variable).collect();
    if strided.len() > 2 * harmless.len() { strides } else { Vec::new() }
}

//! What the analysis reports, as plain data.

use fortwarp_sema::hir::Model;
use fortwarp_sema::{ScopeId, SymbolId};
use fortwarp_source::Span;
use smol_str::SmolStr;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Presence {
    Yes,
    No,
    /// It differs by caller, by pass or on a condition that can be named.
    Depends,
    Unknown,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Newest {
    Host,
    Device,
    Both,
    /// Neither side has values yet, or each has some that the other lacks.
    Neither,
    Depends,
    Unknown,
}

impl Presence {
    pub fn name(self) -> &'static str {
        ["yes", "no", "depends", "unknown"][self as usize]
    }

    /// The answer for two callers or passes.
    pub fn join(self, other: Self) -> Self {
        if self == other { self } else { self.max(other).max(Self::Depends) }
    }
}

impl Newest {
    pub fn name(self) -> &'static str {
        ["host", "device", "both", "neither", "depends", "unknown"][self as usize]
    }

    pub fn join(self, other: Self) -> Self {
        if self == other { self } else { self.max(other).max(Self::Depends) }
    }
}

/// A place in a procedure, with the calls that led there, outermost first.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Spot {
    pub scope: ScopeId,
    pub span: Span,
    pub calls: Vec<Span>,
}

/// How many copies a variable has.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Residence {
    Separate,
    /// Managed or unified: one copy that both sides use.
    Shared,
    DeviceOnly,
}

/// The state of a variable at one point, for one caller.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Situation {
    pub presence: Presence,
    pub newest: Newest,
    pub residence: Residence,
    /// The call that led here.
    pub caller: Option<Span>,
    /// The loop that is past its first pass.
    pub later_pass: Option<Span>,
    /// The condition on which it depends.
    pub condition: Option<Span>,
    pub mapped: Option<Span>,
    /// The last write to the newer copy.
    pub written: Option<Span>,
    /// Where the analysis lost track: a call out of sight, or a procedure whose callers are.
    pub lost: Option<Span>,
    /// Work that may not have finished: `queue 1`, `the default stream`.
    pub queues: Vec<SmolStr>,
    /// A walk ran out of steps, so other callers or passes may be missing from the list that holds this.
    pub is_partial: bool,
}

impl Situation {
    pub(crate) fn on_host() -> Self {
        let (caller, later_pass, condition, mapped, written, lost, queues, is_partial) = Default::default();
        let (presence, newest, residence) = (Presence::No, Newest::Host, Residence::Separate);
        Self { presence, newest, residence, caller, later_pass, condition, mapped, written, lost, queues, is_partial }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum FaultKind {
    StaleHostRead,
    StaleDeviceRead,
    UninitializedDeviceRead,
    LostDeviceWrite,
    /// A kernel wrote its own copy of a scalar.
    LostPrivateWrite,
    LostHostWrite,
    /// A copy back brings elements that the device never set.
    UndefinedCopiedBack,
    NotPresent,
    /// What must be present is a temporary copy that the caller made on the host.
    Temporary,
    PartiallyPresent,
    /// A clause's section reaches past its array.
    PastTheArray,
    Deallocated,
    LeftScope,
    MemberNotMapped,
    MemberMappedFirst,
    MemberOverwritten,
    /// The member's data is on the device, but the device's copy of its parent was never pointed at it.
    MemberNotAttached,
    HostAddress,
    DeviceAddress,
    MissingWait,
    QueueRace,
}

impl FaultKind {
    /// Whether the program stops, or goes astray, at such a fault.
    pub(crate) fn aborts(self) -> bool {
        use FaultKind::*;
        matches!(self, NotPresent | PartiallyPresent | PastTheArray | MemberNotMapped | HostAddress | DeviceAddress)
    }
}

/// What makes a fault certain.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Circumstance {
    Flag {
        condition: Span,
        truth: bool,
    },
    /// A branch that some pass of a loop takes, or skips.
    SomePass {
        condition: Span,
        truth: bool,
    },
    LaterPass(Span),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Fault {
    pub kind: FaultKind,
    /// Where it goes wrong.
    pub spot: Spot,
    /// The variable as it is written there.
    pub name: SmolStr,
    /// The variable as its declaration names it.
    pub origin: SmolStr,
    /// The call that makes it certain, where other calls are fine: the argument if there is one, and the caller.
    pub call: Option<(Span, ScopeId)>,
    /// The directive or launch that it is part of.
    pub directive: Option<Span>,
    pub circumstance: Option<Circumstance>,
    /// The sections of it that are on the device: 0 if it is absent.
    pub sections: usize,
    /// The device holds results that the host lacks.
    pub device_is_newer: bool,
    /// The two copies differ in no more than a few edges, and the rest of the device's has values.
    pub is_partial: bool,
    /// The queues that hold unfinished work on it.
    pub pending: Vec<SmolStr>,
    pub mapped: Option<Spot>,
    pub unmapped: Option<Spot>,
    pub written: Option<Spot>,
    /// A copy that moved nothing, since the data was present.
    pub skipped: Option<Spot>,
    /// Where the derived type that holds it was copied.
    pub holder: Option<Spot>,
    /// The queued work, and its queue.
    pub queued: Option<(Spot, SmolStr)>,
    pub queued_writes: bool,
    /// The queue of the work that goes wrong.
    pub queue: Option<SmolStr>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Direction {
    ToDevice,
    ToHost,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Stage {
    /// A kernel uses it; none of its clauses has acted yet.
    Use,
    Entry,
    Exit,
    Update,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Effect {
    Copies(Direction),
    Allocates,
    Frees,
    Nothing,
    /// It differs by path.
    Varies,
}

/// What one variable of a directive does, for one caller.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Observation {
    pub directive: Span,
    /// The variable in its clause, or its first use in the kernel if the mapping is implied.
    pub item: Span,
    pub stage: Stage,
    pub name: SmolStr,
    pub implicit: bool,
    pub presence: Presence,
    pub residence: Residence,
    pub effect: Effect,
    pub mapped: Option<Span>,
    pub caller: Option<Span>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Transfer {
    pub scope: ScopeId,
    pub item: Span,
    pub directive: Span,
    pub name: SmolStr,
    pub direction: Direction,
    pub cause: Cause,
    pub model: Model,
    /// How often one pass makes it, and whether inner loops of unknown length repeat it.
    pub times: u64,
    pub repeats: bool,
    pub every_pass: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Cause {
    Clause,
    Implied,
    Update,
    /// A CUDA assignment or `cudaMemcpy`.
    Assignment,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct HostUse {
    pub scope: ScopeId,
    pub span: Span,
    pub name: SmolStr,
    pub writes: bool,
    pub every_pass: bool,
}

/// What one pass of a host loop does with one variable.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Traffic {
    pub nest: Span,
    pub scope: ScopeId,
    /// The variable as the loop's procedure names it.
    pub name: SmolStr,
    /// Its root, where the name has no subscripts and so can stand in a clause.
    pub root: Option<SymbolId>,
    pub is_array: bool,
    /// The calls and constructs around the loop.
    pub depth: u32,
    pub transfers: Vec<Transfer>,
    pub host_uses: Vec<HostUse>,
    pub device_writes: bool,
    /// It is allocated or pointed elsewhere inside the loop.
    pub moves: bool,
    /// Under another setting, the host does the work on it instead.
    pub may_run_on_host: bool,
    /// It crosses the bus on every pass, and the host does not need it on every pass.
    pub is_needless: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Redundancy {
    NeverRead,
    AlreadyEqual,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct RedundantTransfer {
    pub item: Span,
    pub direction: Direction,
    pub scope: ScopeId,
    pub name: SmolStr,
    pub why: Redundancy,
}

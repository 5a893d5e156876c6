//! The few operations that every programming model lowers to.
//!
//! A procedure is a flat list in source order. An operation that holds others is followed by them, up to its `end`.

use std::sync::Arc;

use fortwarp_sema::ScopeId;
use fortwarp_sema::hir::Model;
use fortwarp_source::Span;
use smol_str::SmolStr;

use crate::path::{Id, Path};
use crate::queue::Token;
use crate::region::{Region, Sweep, View};
use crate::symbolic::Sym;

pub(crate) const NO_PARENT: u32 = u32::MAX;

#[derive(Debug)]
pub(crate) struct Op {
    pub kind: OpKind,
    pub span: Span,
    pub end: u32,
    pub parent: u32,
    /// The first operation from here on, among its siblings, that may jump out of itself.
    pub next_jump: u32,
}

#[derive(Debug)]
pub(crate) enum OpKind {
    Access(Arc<Access>),
    /// A scalar changes, to this value if one is given.
    Set(Id, Option<Arc<(Path, Sym)>>),
    Map(Box<Map>),
    Order(Box<Order>),
    Allocate(Path),
    Free(Path),
    Point(Box<Point>),
    /// Code that cannot be seen does anything with the data, and perhaps maps it.
    Forget {
        path: Path,
        may_map: bool,
    },
    /// Code that cannot be seen does anything with the device's copy, and cannot get at the host's.
    Lend(Path),
    /// Code that cannot be seen runs, and may use common blocks or call back.
    Unseen {
        calls_back: bool,
    },
    Call(Box<Call>),
    /// Holds arms.
    Branch,
    Arm {
        condition: Option<Arc<Sym>>,
        ending: Ending,
    },
    Loop(Box<Loop>),
    /// Goes forward to a position.
    Jump(u32),
    /// What it holds runs on the device.
    Launch(Box<Launch>),
    /// What it holds runs in no fixed order with the code around it.
    Task,
    Nothing,
}

/// Queued work that `after` waits for is complete, or else comes before later work with the tokens in `then`.
#[derive(Debug)]
pub(crate) struct Order {
    pub after: Vec<Token>,
    pub then: Vec<Token>,
}

/// Whether the program goes on after a list of statements.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Ending {
    #[default]
    GoesOn,
    Stops,
    /// It does if this procedure returns.
    Calls(ScopeId),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Access {
    pub path: Path,
    pub region: Region,
    pub mode: Mode,
    pub by: Agent,
    /// Every element of the region is touched.
    pub exact: bool,
    /// It is written with subscripts, and so needs storage that is allocated already.
    pub is_subscripted: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Mode {
    Read,
    /// It needs the data, but may read only what the same code wrote.
    MayRead,
    Write,
    /// A kernel writes a private copy that looks like the variable itself.
    WriteCopy,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Agent {
    Code,
    Io,
    /// Host code inside `host_data`, where the name stands for the device's address.
    Misplaced,
    /// A library on the host. Given a device address, it works on the device.
    Library,
    /// A library that was given the device's address, and does not know of queues.
    DeviceLibrary,
    /// A library that works on a CUDA stream.
    StreamLibrary,
    /// One side of a CUDA copy between two variables.
    Upload,
    Download,
}

#[derive(Clone, Debug)]
pub(crate) struct Map {
    pub path: Path,
    pub region: Region,
    pub action: Action,
    pub model: Model,
    pub directive: Span,
    pub implicit: bool,
    pub queue: Option<Queue>,
}

/// Where work is queued, with the text that says so.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Queue {
    pub tokens: Vec<Token>,
    pub label: SmolStr,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Action {
    Enter {
        fill: Fill,
        structured: bool,
        always: bool,
    },
    Exit {
        copies: bool,
        structured: bool,
        always: bool,
        finalize: bool,
    },
    Update {
        to_device: bool,
        required: bool,
    },
    /// `use_device`: it must be present.
    Require,
    /// `deviceptr`, a CUDA kernel or a device library: the name must be a device address.
    NeedAddress {
        present_suffices: bool,
    },
    /// A kernel goes through a derived type to reach it.
    Reach,
    Attach,
    /// A kernel is about to use it.
    Observe,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Fill {
    Copy,
    /// A scalar that a kernel only reads. Unless it is present, its value goes with the launch.
    Value,
    Nothing,
    Zero,
    /// `present`.
    Required,
    /// `no_create`.
    Skip,
    /// The program supplies device memory that it manages itself.
    Foreign,
}

#[derive(Debug)]
pub(crate) struct Point {
    pub pointer: Path,
    pub target: Target,
    /// `move_alloc`: the target loses its name.
    pub moves: bool,
}

#[derive(Debug)]
pub(crate) enum Target {
    Null,
    Unknown,
    Known {
        path: Path,
        view: View,
        /// The pointer outlives the procedure that owns the target.
        escapes: bool,
    },
}

#[derive(Debug)]
pub(crate) struct Call {
    pub target: ScopeId,
    /// Those that pass storage or a value, or may be left out.
    pub arguments: Box<[Argument]>,
}

#[derive(Debug)]
pub(crate) struct Argument {
    pub dummy: Id,
    pub span: Span,
    pub is_given: bool,
    pub place: Option<Arc<(Path, View)>>,
    pub value: Option<Arc<Sym>>,
    pub address: Address,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Address {
    Host,
    /// From a caller that is out of sight.
    Unseen,
    Device,
    /// Either, as under a `host_data` with a condition.
    Unknown,
    /// That of a temporary copy on the host, made for a call.
    Temporary,
}

#[derive(Debug)]
pub(crate) struct Loop {
    pub sweep: Option<Sweep>,
    /// Only a jump leaves it.
    pub endless: bool,
    pub has_directives: bool,
    /// It runs until some real value is reached, so any pass may be the last.
    pub ends_on_data: bool,
}

#[derive(Debug)]
pub(crate) struct Launch {
    /// A CUDA copy is queued as a kernel is.
    pub is_kernel: bool,
    pub queue: Option<Queue>,
}

/// How `declare` puts a static variable on the device for the whole run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Resident {
    Created,
    Copied,
    DeviceOnly,
    /// An OpenMP allocatable. Compilers differ on whether `allocate` or its first `map` puts the data on the device.
    Described,
}

impl Argument {
    pub fn path(&self) -> Option<&Path> {
        self.place.as_deref().map(|(path, _)| path)
    }
}

impl Call {
    pub fn actual(&self, dummy: Id) -> Option<&Path> {
        self.arguments.iter().find(|argument| argument.dummy == dummy)?.path()
    }
}

impl OpKind {
    pub fn order(after: impl Into<Vec<Token>>, then: impl Into<Vec<Token>>) -> Self {
        Self::Order(Box::new(Order { after: after.into(), then: then.into() }))
    }

    pub fn for_each_path(&self, visit: &mut dyn FnMut(&Path)) {
        match self {
            Self::Access(access) => visit(&access.path),
            Self::Allocate(path) | Self::Free(path) | Self::Lend(path) | Self::Forget { path, .. } => visit(path),
            Self::Map(map) => visit(&map.path),
            Self::Point(point) => {
                visit(&point.pointer);
                if let Target::Known { path, .. } = &point.target {
                    visit(path);
                }
            }
            Self::Call(call) => call.arguments.iter().filter_map(Argument::path).for_each(visit),
            _ => {}
        }
    }
}

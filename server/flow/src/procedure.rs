//! A lowered procedure, with the indices that let a walk visit only what concerns it.

use fortwarp_sema::{Program, ScopeId};
use rustc_hash::FxHashMap;
use smol_str::SmolStr;

use crate::ops::{Agent, Call, Ending, Mode, NO_PARENT, Op, OpKind, Resident};
use crate::path::{Id, Path};
use crate::symbolic::Sym;

const MAX_OWN_SWITCHES: usize = 4;

#[derive(Debug)]
pub(crate) struct Procedure {
    pub scope: ScopeId,
    pub ops: Box<[Op]>,
    /// The positions that name each root variable.
    pub touches: Index,
    /// The positions that set each scalar.
    pub sets: Index,
    pub calls: Box<[u32]>,
    /// The positions that give a static variable a constant.
    pub switches: Box<[u32]>,
    /// The arms that may end the program, by each variable that their conditions test.
    pub stopping: Index,
    /// Sorted by offset.
    pub marks: Box<[Mark]>,
    /// Sorted: the variables that its conditions, bounds, queues and calls depend on.
    pub inputs: Box<[Id]>,
    /// Root variables that go by another name than that of their id's symbol.
    pub names: FxHashMap<Id, SmolStr>,
    /// The last element of each dimension, for the arrays that are named with subscripts near device code.
    pub ends: FxHashMap<Id, Vec<Option<Sym>>>,
    pub notes: Notes,
}

/// What the rest of the program must know about a procedure, and is free of positions.
#[derive(Debug, Default, PartialEq)]
pub(crate) struct Notes {
    pub ending: Ending,
    /// Sorted: the variables that it reaches from outside, each with the least interest that finds a use of it.
    pub outer: Vec<(Id, Interest)>,
    /// Sorted: the static variables that its conditions test.
    pub tests: Vec<Id>,
    /// Sorted: the variables that its counted loops run up to.
    pub counts: Vec<Id>,
    /// Sorted: the variables that it has anything to do with on the device.
    pub device_paths: Vec<Path>,
    /// Procedures that it passes as arguments or points to.
    pub escaping: Vec<ScopeId>,
    pub residents: Vec<(Id, Resident)>,
    pub is_device_code: bool,
    pub uses_device: bool,
    pub bridges_streams: bool,
    pub requires_unified: bool,
    pub has_mappers: bool,
    pub moves_default_queue: bool,
    pub waits: bool,
    pub calls_unseen: bool,
    pub calls_back: bool,
}

/// How much of what happens to some storage matters in its present states.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Interest {
    /// Device work, allocation and pointers.
    Placement,
    Writes,
    All,
}

/// The point between operations that stands for the source from the mark before it up to an offset.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Mark {
    pub offset: u32,
    pub position: u32,
    pub parent: u32,
}

/// Sorted positions for each variable.
#[derive(Debug, Default)]
pub(crate) struct Index {
    /// Each variable with the end of its positions.
    keys: Box<[(Id, u32)]>,
    positions: Box<[u32]>,
}

impl Index {
    pub fn new(mut pairs: Vec<(Id, u32)>) -> Self {
        pairs.sort_unstable();
        pairs.dedup();
        let mut end = 0;
        let key = |group: &[(Id, u32)]| {
            end += group.len() as u32;
            (group[0].0, end)
        };
        let keys = pairs.chunk_by(|a, b| a.0 == b.0).map(key).collect();
        Self { keys, positions: pairs.iter().map(|(_, position)| *position).collect() }
    }

    fn at(&self, key: usize) -> &[u32] {
        let start = key.checked_sub(1).map_or(0, |before| self.keys[before].1);
        &self.positions[start as usize..self.keys[key].1 as usize]
    }

    pub fn of(&self, id: Id) -> &[u32] {
        self.keys.binary_search_by_key(&id, |key| key.0).map_or(&[], |key| self.at(key))
    }

    pub fn iter(&self) -> impl Iterator<Item = (Id, &[u32])> {
        self.keys.iter().enumerate().map(|(key, (id, _))| (*id, self.at(key)))
    }
}

/// The first of some sorted positions that lies in a range.
pub(crate) fn first_of(positions: &[u32], from: u32, to: u32) -> Option<u32> {
    positions.get(positions.partition_point(|at| *at < from)).copied().filter(|at| *at < to)
}

impl Procedure {
    /// The positions that name a variable, or something in or around it.
    pub fn positions_naming(&self, path: &Path) -> impl Iterator<Item = u32> {
        self.touches.of(path.root()).iter().copied().filter(move |position| {
            let mut is_related = path.0.len() == 1;
            if !is_related {
                self.op(*position).kind.for_each_path(&mut |own| is_related |= own.overlaps(path));
            }
            is_related
        })
    }

    /// The least interest to which an operation matters, leaving aside what a callee does.
    pub fn interest(&self, position: u32) -> Interest {
        match &self.op(position).kind {
            _ if self.is_launched(position) => Interest::Placement,
            OpKind::Access(access) => match (access.by, access.mode) {
                (Agent::Code | Agent::Io | Agent::Library, Mode::Read | Mode::MayRead) => Interest::All,
                (Agent::Code | Agent::Io | Agent::Library, Mode::Write) => Interest::Writes,
                _ => Interest::Placement,
            },
            OpKind::Forget { may_map: false, .. } => Interest::Writes,
            OpKind::Call(_) => Interest::All,
            _ => Interest::Placement,
        }
    }

    /// The first few positions that set a static flag which the procedure also tests, as for work that is done once.
    pub fn own_switches(&self) -> impl Iterator<Item = (u32, &Path)> {
        let switches = self.switches.iter().take(MAX_OWN_SWITCHES).filter_map(|at| match &self.op(*at).kind {
            OpKind::Set(_, Some(assignment)) => Some((*at, &assignment.0)),
            _ => None,
        });
        switches.filter(|(_, flag)| self.notes.tests.binary_search(&flag.last().id).is_ok())
    }

    pub fn is_launched(&self, position: u32) -> bool {
        self.notes.uses_device && self.ancestors(position).any(|outer| matches!(self.op(outer).kind, OpKind::Launch(_)))
    }

    pub fn is_in_loop(&self, position: u32) -> bool {
        self.ancestors(position).any(|outer| matches!(self.op(outer).kind, OpKind::Loop(_)))
    }

    pub fn call(&self, position: u32) -> Option<&Call> {
        match &self.op(position).kind {
            OpKind::Call(call) => Some(call),
            _ => None,
        }
    }

    pub fn each_call(&self) -> impl Iterator<Item = (u32, &Call)> {
        self.calls.iter().filter_map(|position| Some((*position, self.call(*position)?)))
    }

    pub fn op(&self, position: u32) -> &Op {
        &self.ops[position as usize]
    }

    /// The operations around a position, innermost first.
    pub fn ancestors(&self, position: u32) -> impl Iterator<Item = u32> {
        let parent = |position: &u32| Some(self.op(*position).parent).filter(|parent| *parent != NO_PARENT);
        std::iter::successors(parent(&position), parent)
    }

    pub fn children(&self, position: u32) -> impl Iterator<Item = u32> {
        let end = self.op(position).end;
        let inside = move |child: u32| (child < end).then_some(child);
        std::iter::successors(inside(position + 1), move |child| inside(self.op(*child).end))
    }

    /// A path as this procedure writes it, without subscripts.
    pub fn name(&self, program: &Program, path: &Path) -> SmolStr {
        let name = |id: Id| match (self.names.get(&id), id.symbol()) {
            (Some(name), _) => name.as_str(),
            (None, Some(symbol)) => &program.symbol(symbol).name,
            (None, None) => "common",
        };
        path.0.iter().map(|step| name(step.id)).collect::<Vec<_>>().join("%").into()
    }
}

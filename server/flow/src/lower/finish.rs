//! Indexes the operations of a procedure, and notes what the rest of the program must know of it.

use fortwarp_sema::Attributes;
use rustc_hash::{FxHashMap, FxHashSet};

use super::Lowerer;
use crate::ops::{Action, Agent, Argument, Ending, Fill, Mode, NO_PARENT, Op, OpKind, Target};
use crate::path::{Id, Path};
use crate::procedure::{Index, Procedure};
use crate::symbolic::Sym;

fn sorted<T: Ord>(items: impl IntoIterator<Item = T>) -> Vec<T> {
    let mut items: Vec<T> = items.into_iter().collect();
    items.sort_unstable();
    items.dedup();
    items.shrink_to_fit();
    items
}

impl Lowerer<'_> {
    /// Most assignments are to locals on which no condition, bound or argument depends.
    fn drop_idle_sets(&mut self) {
        let mut inputs = FxHashSet::default();
        for op in self.ops.iter().filter(|_| !self.inert.is_empty()) {
            for_each_value(&op.kind, &mut |value| value.for_each_id(&mut |id| _ = inputs.insert(id)));
        }
        let is_idle = |op: &Op| match op.kind {
            OpKind::Set(id @ Id::Symbol(symbol), _) => self.inert.contains(&symbol) && !inputs.contains(&id),
            _ => false,
        };
        let mut moved_to = vec![0];
        self.ops.retain(|op| {
            moved_to.push(moved_to[moved_to.len() - 1] + u32::from(!is_idle(op)));
            !is_idle(op)
        });
        let moved = |position: &mut u32| *position = moved_to.get(*position as usize).copied().unwrap_or(u32::MAX);
        for op in &mut self.ops {
            [&mut op.end, &mut op.parent].into_iter().for_each(moved);
            if let OpKind::Jump(target) = &mut op.kind {
                moved(target);
            }
        }
        self.marks.iter_mut().flat_map(|mark| [&mut mark.position, &mut mark.parent]).for_each(moved);
    }

    pub(super) fn finish(mut self) -> Procedure {
        self.drop_idle_sets();
        link_jumps(&mut self.ops);
        let (mut touches, mut sets, mut calls, mut notes) = (Vec::new(), Vec::new(), Vec::new(), self.notes);
        let (mut inputs, mut tests, mut switches) = (FxHashSet::default(), Vec::new(), Vec::new());
        let mut stopping = Vec::new();
        for (op, position) in self.ops.iter().zip(0..) {
            op.kind.for_each_path(&mut |path| touches.push((path.root(), position)));
            for_each_value(&op.kind, &mut |value| value.for_each_id(&mut |id| _ = inputs.insert(id)));
            match &op.kind {
                OpKind::Call(call) => {
                    calls.push(position);
                    let values = call.arguments.iter().filter_map(|argument| argument.value.as_ref());
                    values.for_each(|value| value.for_each_id(&mut |id| tests.push(id)));
                }
                OpKind::Arm { condition: Some(condition), ending } => condition.for_each_id(&mut |id| {
                    tests.push(id);
                    stopping.extend((*ending != Ending::GoesOn).then_some((id, position)));
                }),
                OpKind::Set(id, value) => {
                    sets.push((*id, position));
                    let is_switch = value.as_ref().is_some_and(|own| own.1.is_constant()) && id.is_static(self.program);
                    switches.extend(is_switch.then_some(position));
                }
                OpKind::Order(_) => (notes.waits, notes.uses_device) = (true, true),
                OpKind::Map(_) | OpKind::Launch(_) => notes.uses_device = true,
                OpKind::Unseen { calls_back } => {
                    (notes.calls_unseen, notes.calls_back) = (true, notes.calls_back || *calls_back)
                }
                _ => {}
            }
        }
        let sets = Index::new(sets);
        // A computed value serves only as a definition, which a variable that is set again does not have.
        for position in sets.iter().filter(|(_, positions)| positions.len() > 1).flat_map(|(_, positions)| positions) {
            if let OpKind::Set(_, value) = &mut self.ops[*position as usize].kind {
                value.take_if(|value| !value.1.is_constant() && !value.1.is_test());
            }
        }
        self.ops.iter_mut().for_each(|op| self.shared.share(&mut op.kind));
        self.marks.sort_by_key(|mark| mark.offset);
        let (program, scope) = (self.program, self.scope);
        let is_local = |id: Id| id.symbol().is_some_and(|symbol| program.unit_of(symbol.scope) == scope);
        notes.tests = sorted(tests);
        notes.tests.retain(|id| !is_local(*id) || id.is_static(program));
        notes.tests.shrink_to_fit();
        notes.counts = sorted(notes.counts);
        let mut procedure = Procedure {
            scope,
            ops: self.ops.into(),
            touches: Index::new(touches),
            sets,
            calls: calls.into(),
            switches: switches.into(),
            stopping: if notes.uses_device { Index::new(stopping) } else { Index::default() },
            marks: self.marks.into(),
            inputs: sorted(inputs).into(),
            names: self.names,
            ends: if notes.uses_device { self.ends } else { FxHashMap::default() },
            notes,
        };
        let is_outer =
            |(id, _): &(Id, _)| !is_local(*id) || id.is_static(program) || id.has(program, Attributes::DUMMY);
        let least =
            |(id, positions): (Id, &[u32])| Some((id, positions.iter().map(|at| procedure.interest(*at)).min()?));
        let outer = sorted(procedure.touches.iter().filter(is_outer).filter_map(least));
        let given = std::mem::take(&mut procedure.notes.device_paths);
        let device_paths = sorted(device_paths(&procedure).chain(&given).map(Path::generalized));
        (procedure.notes.outer, procedure.notes.device_paths) = (outer, device_paths);
        procedure
    }
}

fn device_paths(procedure: &Procedure) -> impl Iterator<Item = &Path> {
    let paths = procedure.ops.iter().filter_map(|op| match &op.kind {
        OpKind::Map(map) => {
            let is_idle =
                matches!(map.action, Action::Enter { fill: Fill::Value, .. } | Action::Exit { .. } if map.implicit);
            (!is_idle).then_some(&map.path)
        }
        OpKind::Access(access) => {
            let is_on_host = matches!(access.by, Agent::Code | Agent::Library | Agent::Io);
            let is_device_code = procedure.notes.is_device_code && !access.region.is_whole();
            (!is_on_host || access.mode == Mode::WriteCopy || is_device_code).then_some(&access.path)
        }
        _ => None,
    });
    let launches = procedure.each_call().filter(|(position, _)| procedure.is_launched(*position));
    paths.chain(launches.flat_map(|(_, call)| &call.arguments).filter_map(Argument::path))
}

fn for_each_value(kind: &OpKind, visit: &mut dyn FnMut(&Sym)) {
    match kind {
        OpKind::Access(access) => access.region.values().chain(access.path.varying_element()).for_each(visit),
        OpKind::Map(map) => {
            let queues = map.queue.iter().flat_map(|queue| &queue.tokens).filter_map(|token| token.value());
            map.region.values().chain(map.path.varying_element()).chain(queues).for_each(visit);
        }
        OpKind::Order(order) => order.after.iter().chain(&order.then).filter_map(|token| token.value()).for_each(visit),
        OpKind::Launch(launch) => {
            launch.queue.iter().flat_map(|queue| &queue.tokens).filter_map(|token| token.value()).for_each(visit);
        }
        OpKind::Call(call) => {
            for argument in &call.arguments {
                let section = argument.place.iter().flat_map(|place| place.1.section.values());
                section.chain(argument.value.as_deref()).for_each(&mut *visit);
            }
        }
        OpKind::Arm { condition: Some(condition), .. } => visit(condition),
        OpKind::Set(_, Some(assignment)) => visit(&assignment.1),
        OpKind::Point(point) => {
            point.pointer.varying_element().into_iter().for_each(&mut *visit);
            if let Target::Known { path, view, .. } = &point.target {
                view.section.values().chain(path.varying_element()).for_each(visit);
            }
        }
        OpKind::Loop(nest) => nest.sweep.iter().flat_map(|sweep| sweep.first.iter().chain(&sweep.last)).for_each(visit),
        _ => {}
    }
}

fn link_jumps(ops: &mut [Op]) {
    let mut farthest = vec![0; ops.len()];
    for position in (0..ops.len()).rev() {
        let Op { end, parent, .. } = ops[position];
        if let OpKind::Jump(target) = ops[position].kind {
            farthest[position] = target;
        }
        if parent != NO_PARENT {
            farthest[parent as usize] = farthest[parent as usize].max(farthest[position]);
        }
        let later = ops.get(end as usize).filter(|next| next.parent == parent).map_or(u32::MAX, |next| next.next_jump);
        ops[position].next_jump = if farthest[position] >= end { position as u32 } else { later };
    }
}

//! What the whole program assigns to its scalars.

use fortwarp_sema::{Attributes, Program, Type, Value};
use rustc_hash::FxHashMap;

use super::{Graph, Site};
use crate::ops::OpKind;
use crate::path::{Holding, Id, Path};
use crate::procedure::{Index, Procedure, first_of};
use crate::symbolic::{Function, Sym};

/// A size may be defined by another that is defined in turn, this many times over.
const MAX_DEFINITIONS: usize = 3;
/// A procedure's callees are told the values of this many flags that it sets.
const MAX_SWITCHES: usize = 6;

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Assigned {
    Constant(Sym),
    /// Several constants: the program's own bookkeeping.
    Constants,
    /// Once, from values that do not change: `half = n/2`.
    Defined(Sym),
    /// Somewhere, whether some data is on the device, or a note made on learning that.
    Presence,
    Computed,
}

pub(crate) fn initial_value(program: &Program, id: Id) -> Option<Sym> {
    let declared = program.declared(id.symbol().filter(|symbol| program.symbol(*symbol).initial.is_some())?);
    match program.initial_value(declared, &mut ()).filter(|_| !declared.is_array())? {
        Value::Integer(value) => Some(Sym::Int(value)),
        Value::Real(value) => Some(Sym::Real(value.to_bits())),
        Value::Logical(value) => Some(Sym::Bool(value)),
        Value::Text(text) => Some(Sym::Text(text)),
        _ => None,
    }
}

pub(crate) fn is_logical(program: &Program, id: Id) -> bool {
    id.symbol().is_some_and(|symbol| matches!(program.declared(symbol).ty, Type::Logical(_)))
}

fn follows_presence_test(procedure: &Procedure, position: u32) -> bool {
    let asks = |at: u32| matches!(&procedure.op(at).kind, OpKind::Arm { condition: Some(test), .. } if test.asks_if_on_device());
    procedure.notes.uses_device && procedure.ancestors(position).any(asks)
}

impl Graph {
    /// Makes a call count as an assignment to each argument that the callee assigns.
    pub(super) fn find_assigned_dummies(&mut self, program: &Program) {
        let set_ids = self.procedures.iter().flat_map(|procedure| procedure.sets.iter()).map(|(id, _)| id);
        let mut work: Vec<Id> = set_ids.filter(|id| self.dummy_owners.contains_key(id)).collect();
        let mut passed = vec![Vec::new(); self.procedures.len()];
        while let Some(dummy) = work.pop() {
            if dummy.has(program, Attributes::VALUE) || !self.assigned_dummies.insert(dummy) {
                continue;
            }
            for ((caller, position), actual) in self.actuals(dummy) {
                let actual = actual.last().id;
                passed[caller as usize].push((actual, position));
                work.extend(self.dummy_owners.contains_key(&actual).then_some(actual));
            }
        }
        self.passed_sets = passed.into_iter().map(Index::new).collect();
    }

    pub(super) fn find_assignments(&mut self, program: &Program) {
        // The one assignment of each variable, or `None` if it has several.
        let mut only: FxHashMap<Id, Option<Site>> = FxHashMap::default();
        for (procedure, index) in self.procedures.iter().zip(0..) {
            for (id, positions) in procedure.sets.iter().chain(self.passed_sets[index as usize].iter()) {
                let site = (positions.len() == 1).then_some((index, positions[0]));
                only.entry(id).and_modify(|own| *own = None).or_insert(site);
                if self.owner(program, id) != Some(index) {
                    self.setters.entry(id).or_default().direct.push(index);
                }
                for position in positions {
                    let value = match &procedure.op(*position).kind {
                        OpKind::Set(_, Some(value)) if value.1.is_constant() => Assigned::Constant(value.1.clone()),
                        OpKind::Set(_, Some(value)) if value.1.asks_if_on_device() => Assigned::Presence,
                        OpKind::Set(_, None)
                            if is_logical(program, id) && follows_presence_test(procedure, *position) =>
                        {
                            Assigned::Presence
                        }
                        _ => Assigned::Computed,
                    };
                    let first = || initial_value(program, id).map_or(value.clone(), Assigned::Constant);
                    let known = self.assigned.entry(id).or_insert_with(first);
                    match (&*known, value) {
                        (Assigned::Presence, _) => {}
                        (_, value @ (Assigned::Presence | Assigned::Computed)) => *known = value,
                        (Assigned::Constant(_), value) if *known != value => *known = Assigned::Constants,
                        _ => {}
                    }
                }
            }
            procedure.notes.tests.iter().for_each(|id| self.testers.entry(*id).or_default().direct.push(index));
        }
        for id in self.procedures.iter().flat_map(|procedure| &procedure.inputs).filter(|id| !only.contains_key(id)) {
            let initial = initial_value(program, *id).filter(|_| id.is_static(program));
            self.assigned.extend(initial.map(|value| (*id, Assigned::Constant(value))));
        }
        self.assigned.retain(|id, value| *value != Assigned::Computed && !self.dummy_owners.contains_key(id));
        self.find_definitions(program, &only);
        self.assigned.shrink_to_fit();
    }

    fn find_definitions(&mut self, program: &Program, only: &FxHashMap<Id, Option<Site>>) {
        let definition = |(id, site): (&Id, &Option<Site>)| Some((*id, self.definition(program, *id, (*site)?, only)?));
        let mut open: FxHashMap<Id, Sym> = only.iter().filter_map(definition).collect();
        for _ in 0..MAX_DEFINITIONS {
            let is_ready = |value: &Sym| !value.any_id(&mut |id| open.contains_key(&id));
            let ready: Vec<Id> = open.iter().filter(|(_, value)| is_ready(value)).map(|(id, _)| *id).collect();
            for (id, value) in ready.into_iter().filter_map(|id| open.remove_entry(&id)) {
                let value = value.rewritten(&mut |inner| match inner {
                    Sym::Var(path) => self.value_of(path.root()).cloned(),
                    _ => None,
                });
                self.assigned
                    .insert(id, if value.is_constant() { Assigned::Constant(value) } else { Assigned::Defined(value) });
            }
        }
    }

    /// The sum, product or quotient that a plain variable gets in its one assignment, if that holds ever after.
    fn definition(&self, program: &Program, id: Id, site: Site, only: &FxHashMap<Id, Option<Site>>) -> Option<Sym> {
        let procedure = self.procedure(site.0);
        let OpKind::Set(_, Some(assignment)) = &procedure.op(site.1).kind else { return None };
        let (target, value) = &**assignment;
        let is_plain = target.0.len() == 1 && !self.dummy_owners.contains_key(&id) && !self.assigned.contains_key(&id);
        if !is_plain || value.is_test() || procedure.is_in_loop(site.1) || initial_value(program, id).is_some() {
            return None;
        }
        let is_settled = |operand: Id| {
            let is_before = |set: Site| (set.0 != site.0 || set.1 < site.1) && !self.procedure(set.0).is_in_loop(set.1);
            only.get(&operand).is_none_or(|set| set.is_some_and(is_before))
                && self.owner(program, operand).is_none_or(|owner| self.owner(program, id) == Some(owner))
        };
        let may_change = value.any(&mut |inner| match inner {
            Sym::Var(path) => path.0.len() > 1 || path.0[0].element.is_some() || !is_settled(path.root()),
            other => {
                !matches!(other, Sym::Int(_) | Sym::Sum(..) | Sym::Apply(Function::Product | Function::Quotient, _))
            }
        });
        (!may_change).then(|| value.clone())
    }

    pub fn assigned(&self, id: Id) -> &Assigned {
        self.assigned.get(&id).unwrap_or(&Assigned::Computed)
    }

    /// The value that a variable has wherever it is used.
    pub fn value_of(&self, id: Id) -> Option<&Sym> {
        match self.assigned(id) {
            Assigned::Constant(value) | Assigned::Defined(value) => Some(value),
            _ => None,
        }
    }

    /// The last element of each dimension of some storage, counted from zero, where that is a constant.
    pub fn ends_of(&self, program: &Program, storage: &Path) -> Option<Vec<Option<Sym>>> {
        let symbol = storage.last().id.symbol().filter(|_| !self.dummy_owners.contains_key(&storage.last().id))?;
        if storage.last().holding == Holding::Inline {
            let bounds = program.explicit_bounds(program.declared(symbol), &mut ())?;
            return bounds.extents().map(|extent| Some(Some(Sym::Int(i64::try_from(extent).ok()? - 1)))).collect();
        }
        let constant = |end: &Sym| {
            let value =
                |inner: &Sym| if let Sym::Var(path) = inner { self.value_of(path.last().id).cloned() } else { None };
            Some(end.rewritten(&mut |inner| value(inner))).filter(|end| end.integer().is_some())
        };
        self.allocations.axes(symbol)?.iter().map(|axis| axis.end.as_ref().map(constant)).collect()
    }

    /// Whether the operations in a range of a procedure may assign a variable.
    pub fn assigns(&self, procedure: u32, id: Id, from: u32, to: u32) -> bool {
        let is_in = |sets: &Index| first_of(sets.of(id), from, to).is_some();
        is_in(&self.procedure(procedure).sets)
            || first_of(&self.procedure(procedure).calls, from, to).is_some()
                && (is_in(&self.passed_sets[procedure as usize])
                    || self
                        .setters
                        .get(&id)
                        .is_some_and(|users| users.reaching(self).is_called(self, procedure, from, to)))
    }

    /// Whether a procedure, or one that it calls, has a condition on a variable that is not its own.
    pub fn is_tested_in(&self, id: Id, procedure: u32) -> bool {
        self.testers.get(&id).is_some_and(|users| users.reaching(self).has(procedure))
    }

    /// The last positions that give a flag a value, where a later call at one of these sorted positions tests it.
    pub fn switches_for_callees(&self, procedure: u32, positions: &[u32]) -> Vec<u32> {
        let own = self.procedure(procedure);
        let callee = |at: &u32| Some((*at, *self.index.get(&own.call(*at)?.target)?));
        let calls: Vec<(u32, u32)> = positions.iter().filter_map(callee).collect();
        let Some((last_call, _)) = calls.last() else { return Vec::new() };
        let is_switch = |at: &&u32| {
            let OpKind::Set(id, _) = own.op(**at).kind else { return false };
            let mut later = calls.iter().rev().take_while(|(call, _)| call > at);
            self.value_of(id).is_none() && later.any(|(_, callee)| self.is_tested_in(id, *callee))
        };
        let before = &own.switches[..own.switches.partition_point(|at| at < last_call)];
        before.iter().rev().take(MAX_SWITCHES * 8).filter(is_switch).take(MAX_SWITCHES).copied().collect()
    }
}

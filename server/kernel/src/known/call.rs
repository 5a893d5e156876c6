//! Calls during a walk: arguments in, the body, results out.

use std::rc::Rc;

use fortwarp_sema::hir::{Body, Call, Expr};
use fortwarp_sema::{Attributes, Bounds, Extent, Program, ScopeId, Storage, Symbol, SymbolId, Type, Value};
use rustc_hash::FxHashMap;

use super::entry::{Entry, Holder};
use super::store::{Place, Time};
use super::text_bytes;
use super::walk::{Walker, path_of};

/// A procedure is not entered again once its visits have cost this many statements.
const MAX_STEPS_IN_PROCEDURE: u32 = 2000;

/// Intrinsic subroutines that overwrite their arguments.
const FILLING: &[&str] = &[
    "random_number",
    "random_seed",
    "system_clock",
    "cpu_time",
    "date_and_time",
    "get_command_argument",
    "get_environment_variable",
];

/// Of cooked text. A resolved body takes some thirty times as much.
const MAX_KEPT_BYTES: usize = 300_000;

/// The bodies of the procedures that a walk enters again and again.
#[derive(Default)]
pub(super) struct Bodies {
    kept: FxHashMap<ScopeId, Rc<Body>>,
    bytes: usize,
}

impl Bodies {
    fn of(&mut self, program: &Program, procedure: ScopeId) -> Rc<Body> {
        if self.bytes > MAX_KEPT_BYTES {
            *self = Self::default();
        }
        let resolve = || {
            self.bytes += text_bytes(program, procedure);
            Rc::new(program.with_body(procedure, Body::clone))
        };
        self.kept.entry(procedure).or_insert_with(resolve).clone()
    }
}

impl Walker<'_> {
    pub(super) fn run(&mut self, procedure: ScopeId) {
        let program = self.program;
        for symbol in program.symbols(procedure).filter(|id| !program.symbol(*id).has(Attributes::DUMMY)) {
            let declared = program.declared(symbol);
            if declared.is_array()
                && !program.is_static(symbol)
                && !program.symbol(symbol).is_constant()
                && let Some(bounds) = program.explicit_bounds(declared, self)
            {
                let entry = Entry { bounds: Some(bounds), ..Entry::unknown(program.symbol_span(symbol)) };
                self.set(self.known().place(&[symbol], false), entry);
            }
        }
        self.mark(procedure.span(program.scope(procedure).header));
        let start = self.steps;
        self.active.push(procedure);
        if self.has_visited(procedure) {
            let body = self.bodies.of(program, procedure);
            self.statements(&body.statements);
        } else {
            program.with_body(procedure, |body| self.statements(&body.statements));
        }
        self.active.pop();
        *self.visits.entry((procedure, self.is_live)).or_default() += self.steps - start + 1;
    }

    /// Returns a function's value; one of derived type goes to `destination`.
    pub(super) fn call(&mut self, call: &Call, destination: Option<(Place, Holder)>) -> Option<Value> {
        let Some((&first, others)) = call.targets.split_first() else {
            self.library_call(call);
            return None;
        };
        for &other in others {
            let (start, was_live) = (self.store.now(), std::mem::replace(&mut self.is_live, false));
            self.enter(call, other, None);
            self.is_live = was_live;
            self.store.undo(start);
        }
        self.enter(call, first, destination)
    }

    fn enter(&mut self, call: &Call, procedure: ScopeId, destination: Option<(Place, Holder)>) -> Option<Value> {
        let program = self.program;
        let pairs = program.bind(call, procedure);
        let cost = |is_live| self.visits.get(&(procedure, is_live)).copied().unwrap_or(0);
        let is_spent = if self.is_live { cost(true) > MAX_STEPS_IN_PROCEDURE } else { cost(true) + cost(false) > 0 };
        if self.store.only.is_some() {
            self.pass_over(call, procedure, &pairs);
            return None;
        }
        if is_spent || self.active.contains(&procedure) {
            let outputs = pairs.iter().filter(|(dummy, _)| program.symbol(*dummy).has(Attributes::INTENT_OUT));
            outputs.filter_map(|(_, actual)| *actual).for_each(|actual| self.assign(actual, None, call.span));
            return None;
        }
        let start = self.store.now();
        let entries: Vec<Entry> = pairs.iter().map(|(dummy, actual)| self.argument(*dummy, *actual, call)).collect();
        for ((dummy, _), entry) in pairs.iter().zip(entries) {
            self.set(self.known().place(&[*dummy], false), entry);
        }
        pairs.iter().for_each(|(dummy, _)| self.shape_dummy(*dummy));
        let bound = self.store.now();
        self.run(procedure);

        let mut outputs = Vec::new();
        for (dummy, actual) in &pairs {
            let place = self.known().place(&[*dummy], false);
            let (before, after) = (self.store.get(&place, bound), self.store.get(&place, self.store.now()));
            if let (Some(actual), Some(before), Some(after)) = (actual, before, after)
                && before.cells != after.cells
                && !program.symbol(*dummy).has(Attributes::VALUE)
            {
                outputs.push((*actual, self.whole_value(*dummy), after.span));
            }
        }
        let result = program.result(procedure);
        let value = result.and_then(|result| self.whole_value(result));
        let members = result
            .filter(|_| destination.is_some())
            .map(|result| self.store.below(&self.known().place(&[result], true)));
        self.drop_locals(procedure, start);
        outputs.into_iter().for_each(|(actual, value, span)| self.assign(actual, value, span));
        if let (Some(destination), Some(members)) = (destination, members) {
            self.paste(&destination, members);
        }
        value
    }

    /// Forgets all that a callee which is not followed may assign.
    fn pass_over(&mut self, call: &Call, callee: ScopeId, pairs: &[(SymbolId, Option<&Expr>)]) {
        let program = self.program;
        let is_input = |dummy: &Symbol| {
            dummy.has(Attributes::VALUE) || (dummy.has(Attributes::INTENT_IN) && !dummy.has(Attributes::INTENT_OUT))
        };
        let outputs = pairs.iter().filter(|(dummy, _)| !is_input(program.symbol(*dummy)));
        outputs.filter_map(|(_, actual)| *actual).for_each(|actual| self.assign(actual, None, call.span));
        let is_internal = program.hosts(callee).skip(1).any(|host| program.scope(host).is_executable());
        for place in self.store.changed_since(if is_internal { 0 } else { self.last_passed_over }) {
            let is_seen = match place.root {
                Storage::Symbol(symbol) => is_internal || Some(program.unit_of(symbol.scope)) != self.store.only,
                Storage::Common(..) => true,
            };
            let entry = self.store.get(&place, self.store.now()).filter(|entry| is_seen && !entry.says_nothing());
            if let Some(forgotten) = entry.map(|entry| entry.forgotten()) {
                self.set(place, forgotten);
            }
        }
        self.last_passed_over = self.store.now();
    }

    fn whole_value(&self, symbol: SymbolId) -> Option<Value> {
        let step = fortwarp_sema::Step { symbol, subscripts: None };
        fortwarp_sema::Environment::value(&mut self.known(), &[step])
    }

    fn drop_locals(&mut self, procedure: ScopeId, start: Time) {
        let program = self.program;
        for place in self.store.changed_since(start) {
            if let Storage::Symbol(symbol) = place.root
                && program.unit_of(symbol.scope) == procedure
                && !program.is_static(symbol)
            {
                self.store.set(place, None);
            }
        }
    }

    fn argument(&mut self, dummy: SymbolId, actual: Option<&Expr>, call: &Call) -> Entry {
        let Some(actual) = actual else { return Entry { is_absent: true, ..Entry::unknown(call.span) } };
        let by_place = matches!(actual.ty, Type::Derived(_))
            || self.program.symbol(dummy).has(Attributes::ALLOCATABLE | Attributes::POINTER);
        match actual.designator() {
            Some(designator) if by_place => {
                let own = self.known().place(&path_of(designator), false);
                let is_absent = self.store.get(&own, self.store.now()).is_some_and(|entry| entry.is_absent);
                Entry { alias: Some(self.locate(designator)), is_absent, ..Entry::unknown(call.span) }
            }
            _ => self.entry_for(actual, call.span),
        }
    }

    /// Gives an array dummy its own bounds, once all the dummies have their values.
    fn shape_dummy(&mut self, dummy: SymbolId) {
        let (program, place) = (self.program, self.known().place(&[dummy], false));
        let declared = program.declared(dummy);
        let entry = self.store.get(&place, self.store.now()).cloned();
        let Some(entry) = entry.filter(|entry| declared.is_array() && entry.alias.is_none()) else { return };
        let open = program.has_assumed_size(dummy).then_some(declared.dimensions.len());
        let bounds = declared.dimensions.iter().enumerate().map(|(position, dimension)| {
            let lower = dimension.lower.as_ref().map_or(Some(1), |lower| self.evaluate(lower)?.integer())?;
            let actual = entry.bounds.as_ref().filter(|actual| actual.0.len() == declared.dimensions.len());
            match &dimension.upper {
                Extent::Explicit(upper) if Some(position + 1) != open => {
                    Some((lower, self.evaluate(upper)?.integer()?))
                }
                _ => Some((lower, lower.checked_add(actual?.extents().nth(position)? as i64 - 1)?)),
            }
        });
        let bounds = bounds.collect::<Option<_>>().map(Bounds);
        self.set(place, Entry { bounds, ..(*entry).clone() });
    }

    /// MPI acts as on one rank. Other libraries are taken to leave sizes alone, and to fill in what was zero.
    fn library_call(&mut self, call: &Call) {
        let mut set = |position: usize, keyword: &str, value: i64| {
            if let Some(target) = call.argument(position, keyword) {
                self.assign(target, Some(Value::Integer(value)), call.span);
            }
        };
        match call.name.as_str() {
            "mpi_comm_size" => set(1, "size", 1),
            "mpi_comm_rank" => set(1, "rank", 0),
            "mpi_dims_create" => set(2, "dims", 1),
            "mpi_cart_coords" => set(3, "coords", 0),
            "mpi_bcast" => {}
            "move_alloc" => {
                if let (Some(source), Some(target)) =
                    (call.argument(0, "from"), call.argument(1, "to").and_then(Expr::designator))
                {
                    self.copy_structure(target, source, call.span);
                }
            }
            "mpi_allreduce" | "mpi_reduce" => {
                if let (Some(source), Some(target)) = (call.argument(0, "sendbuf"), call.argument(1, "recvbuf"))
                    && source.designator().is_none_or(|source| source.root().name != "mpi_in_place")
                {
                    let value = self.evaluate(source);
                    self.assign(target, value, call.span);
                }
            }
            name => {
                for operand in call.operands().filter(|operand| operand.designator().is_some()) {
                    let is_size = |value: Value| {
                        value.elements().iter().all(|element| element.integer().is_some_and(|size| size > 0))
                    };
                    if FILLING.contains(&name) || !self.evaluate(operand).is_some_and(is_size) {
                        self.assign(operand, None, call.span);
                    }
                }
            }
        }
    }
}

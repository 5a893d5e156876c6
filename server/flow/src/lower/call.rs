//! Calls: to procedures of the workspace, to known libraries, and to code that cannot be seen.

use std::sync::Arc;

use fortwarp_sema::hir::{self, Expr, Subscript};
use fortwarp_sema::{Attributes, Extent, ScopeId, SymbolId, Type};

use super::Lowerer;
use super::runtime::addressed;
use crate::library;
use crate::ops::{Address, Agent, Argument, Call, Ending, Launch, Mode, OpKind};
use crate::path::{Id, Path};
use crate::region::{Region, View};
use crate::symbolic::Sym;

/// A polymorphic call with more implementations than this is not followed.
const MAX_TARGETS: usize = 8;

/// Whether a text is a message, which no condition tests.
fn is_prose(value: &Sym) -> bool {
    matches!(value, Sym::Text(text) if text.is_heap_allocated() || text.trim().contains(' '))
}

impl Lowerer<'_> {
    pub(super) fn call(&mut self, call: &hir::Call, is_subroutine: bool) {
        self.notes.bridges_streams |= library::bridges_streams(&call.name);
        self.notes.moves_default_queue |= call.name == "acc_set_default_async";
        if let Some(chevrons) = &call.chevrons {
            return self.launch(call, chevrons);
        }
        // A stand-in for MPI or a copy of BLAS does what the library does.
        let is_own = call
            .targets
            .first()
            .is_some_and(|target| self.program.scope(*target).parent.is_some() || !library::is_standard(&call.name));
        if !is_own && !call.is_indirect {
            if self.runtime(call) {
                return;
            }
            if let Some(routine) = library::routine(&call.name) {
                return self.library_call(call, routine);
            }
        }
        match &call.targets[..] {
            targets if targets.iter().any(|target| self.hides_device_specific(call, *target)) => {
                call.operands().for_each(|actual| self.forget(actual, false));
            }
            [target] => self.known_call(call, *target, false),
            targets if (2..=MAX_TARGETS).contains(&targets.len()) => {
                self.nested(OpKind::Branch, call.span, |this| {
                    for (index, target) in targets.iter().enumerate() {
                        let choice = Sym::Opaque(call.span.range.start + index as u32);
                        let condition = (index + 1 < targets.len()).then(|| Arc::new(choice));
                        let arm = OpKind::Arm { condition, ending: Ending::GoesOn };
                        this.nested(arm, call.span, |this| this.known_call(call, *target, false));
                    }
                });
            }
            _ => self.unseen_call(call, is_subroutine),
        }
    }

    pub(super) fn address_of(&mut self, actual: &Expr) -> Address {
        let path = (!self.device_addresses.is_empty()).then(|| self.place_path(addressed(actual))).flatten();
        let named = path.and_then(|path| self.device_addresses.iter().rfind(|(own, _)| path.below(own).is_some()));
        named.map_or(Address::Host, |(_, address)| *address)
    }

    /// Inside `host_data`, nvfortran matches a generic as if the arrays had the `device` attribute.
    fn hides_device_specific(&mut self, call: &hir::Call, target: ScopeId) -> bool {
        let program = self.program;
        program.settings.models.cuda
            && program.scope(target).name != call.name
            && program.bind(call, target).into_iter().any(|(dummy, actual)| {
                !program.symbol(dummy).has(Attributes::DEVICE)
                    && actual.is_some_and(|actual| self.address_of(actual) != Address::Host)
            })
    }

    fn known_call(&mut self, call: &hir::Call, target: ScopeId, is_launch: bool) {
        let program = self.program;
        let mut arguments = Vec::new();
        for (dummy, actual) in program.bind(call, target) {
            let symbol = program.symbol(dummy);
            let mut argument = Argument {
                dummy: Id::Symbol(dummy),
                span: actual.map_or(call.span, |actual| actual.span),
                is_given: actual.is_some(),
                place: None,
                value: None,
                address: Address::Host,
            };
            if let Some(actual) = actual {
                self.note_escape(actual);
                let is_by_value = symbol.has(Attributes::VALUE);
                if is_by_value && !is_launch {
                    self.read(actual);
                } else if !is_launch {
                    self.read_subscripts(actual);
                }
                if !is_by_value {
                    let place = self.argument_view(call, target, dummy, actual).or_else(|| self.operand_of(actual));
                    argument.place = place.filter(|(path, _)| !self.is_private(path)).map(Arc::new);
                }
                let is_freed = symbol.attributes.contains(Attributes::ALLOCATABLE | Attributes::INTENT_OUT)
                    && !symbol.has(Attributes::INTENT_IN);
                if let Some(path) = argument.path().filter(|_| is_freed) {
                    self.push(OpKind::Free(path.clone()), actual.span);
                }
                let is_elemental = actual.rank > 0 && program.scope(target).has_prefix("elemental");
                let is_named = actual.rank > 0 && !is_elemental && symbol.has(Attributes::OPTIONAL);
                let value = match actual.ty {
                    _ if is_named => self.place_path(actual).map(Sym::Var),
                    Type::Integer(_) | Type::Logical(_) | Type::Character => self.value(actual),
                    Type::Real(_) if actual.rank == 0 => {
                        self.number(actual).or_else(|| actual.as_name().and_then(|_| self.value(actual)))
                    }
                    _ => self
                        .place_path(actual)
                        .filter(|_| symbol.has(Attributes::OPTIONAL) || matches!(actual.ty, Type::Derived(_)))
                        .map(Sym::Var),
                };
                argument.value = value.filter(|value| !is_prose(value)).map(Arc::new);
                // nvfortran passes the device's copy to a `device` dummy by itself.
                let is_implied = symbol.has(Attributes::DEVICE) || is_launch;
                argument.address = match self.address_of(actual) {
                    _ if is_implied => Address::Device,
                    Address::Host if !is_elemental && self.is_copied(actual, dummy) => Address::Temporary,
                    address => address,
                };
            }
            if argument.place.is_some() || argument.value.is_some() || symbol.has(Attributes::OPTIONAL) {
                arguments.push(argument);
            }
        }
        self.push(OpKind::Call(Box::new(Call { target, arguments: arguments.into() })), call.span);
    }

    /// The first array in an array expression, which the expression's temporary is known by.
    fn operand_of(&mut self, actual: &Expr) -> Option<(Path, View)> {
        let mut first = None;
        if actual.rank > 0 && self.private.is_none() {
            actual.for_each_operand(&mut |operand| {
                first = first.or((operand.rank == actual.rank && operand.designator().is_some()).then_some(operand));
            });
        }
        let is_arithmetic = matches!(actual.kind, hir::ExprKind::Binary(..) | hir::ExprKind::Unary(..));
        let path = self.place_path(first.filter(|first| is_arithmetic && !self.is_device_variable(first))?)?;
        Some((path, View { section: Region::somewhere(), axes: None }))
    }

    /// Whether host code surely passes an array through a temporary: an expression, or a section with gaps to a dummy
    /// that has none.
    fn is_copied(&mut self, actual: &Expr, dummy: SymbolId) -> bool {
        if actual.rank == 0 || self.private.is_some() {
            return false;
        }
        let Some(designator) = actual.designator() else { return true };
        let is_packed = self.program.symbol(dummy).has(Attributes::CONTIGUOUS) || {
            let declared = self.program.declared(dummy);
            declared.is_assumed_size() || declared.dimensions.iter().any(|own| matches!(own.upper, Extent::Explicit(_)))
        };
        is_packed
            && match designator.last().subscripts.first() {
                Some(Subscript::Range(range)) => {
                    let stride = range.stride.as_ref().and_then(|stride| self.program.constant_integer(stride));
                    stride.is_some_and(|stride| stride != 1)
                }
                Some(Subscript::Index(_)) => {
                    designator.last().subscripts.iter().any(|own| matches!(own, Subscript::Range(_)))
                        && self.shape(&designator.parts).first().is_some_and(|axis| axis.end != Some(Sym::Int(0)))
                }
                None => false,
            }
    }

    fn launch(&mut self, call: &hir::Call, chevrons: &[Expr]) {
        chevrons.iter().for_each(|size| self.read(size));
        for argument in &call.arguments {
            let value = &argument.value;
            let is_array = value.designator().is_some_and(|name| self.program.declared(name.last().symbol).is_array());
            if value.rank > 0 && is_array {
                self.read_subscripts(value);
                self.need_address(value, call);
            } else if self.has_attribute(value, Attributes::DEVICE | Attributes::MANAGED) || is_array {
                self.read_subscripts(value);
            } else {
                self.read(value);
            }
        }
        let queue = Some(self.stream(chevrons.get(3)));
        self.order_before(&queue, call.span);
        self.nested(OpKind::Launch(Box::new(Launch { queue, is_kernel: true })), call.span, |this| {
            match call.targets.first() {
                Some(target) => this.known_call(call, *target, true),
                None => call.arguments.iter().filter(|argument| argument.value.rank > 0).for_each(|argument| {
                    this.touch(&argument.value, Mode::MayRead, Agent::DeviceLibrary);
                    this.forget(&argument.value, false);
                }),
            }
        });
    }

    fn unseen_call(&mut self, call: &hir::Call, is_subroutine: bool) {
        let program = self.program;
        let dummies = call.interface.map(|interface| program.bind(call, interface)).unwrap_or_default();
        let escaping = self.notes.escaping.len();
        for argument in &call.arguments {
            let value = &argument.value;
            self.note_escape(value);
            let dummy = dummies.iter().find(|(_, actual)| actual.is_some_and(|actual| actual.span == value.span));
            let is_input = dummy.is_some_and(|(dummy, _)| {
                let dummy = program.symbol(*dummy);
                dummy.has(Attributes::VALUE) || (dummy.has(Attributes::INTENT_IN) && !dummy.has(Attributes::INTENT_OUT))
            });
            let subject = addressed(value);
            self.read_subscripts(subject);
            if self.private.is_some() {
                self.touch(subject, Mode::MayRead, Agent::Code);
            }
            let is_aggregate = subject.rank > 0 || matches!(subject.ty, Type::Derived(_)) || subject.span != value.span;
            self.forget(subject, is_aggregate && self.private.is_none());
            // An unknown function may be an array from a missing module, and its arguments only subscripts.
            if is_subroutine && !is_input {
                self.set(subject, None);
            }
        }
        if (is_subroutine || call.is_indirect) && self.private.is_none() {
            let calls_back = call.is_indirect || !call.targets.is_empty() || self.notes.escaping.len() > escaping;
            self.notes.escaping.extend(&call.targets);
            self.push(OpKind::Unseen { calls_back }, call.span);
        }
    }
}

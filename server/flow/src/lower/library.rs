//! Calls to the libraries that are known by name.

use fortwarp_sema::hir::{self, Expr, Model};
use fortwarp_sema::{Attributes, Type};

use super::Lowerer;
use super::runtime::addressed;
use crate::library::{self, Routine, Signature, Use};
use crate::ops::{Action, Address, Agent, Map, Mode, OpKind};

impl Lowerer<'_> {
    pub(super) fn need_address(&mut self, actual: &Expr, call: &hir::Call) {
        let is_fine = self.has_attribute(
            actual,
            Attributes::DEVICE | Attributes::MANAGED | Attributes::UNIFIED | Attributes::CONSTANT | Attributes::PINNED,
        );
        if let (false, Address::Host, Some((path, region))) = (is_fine, self.address_of(actual), self.place(actual)) {
            let action = Action::NeedAddress { present_suffices: false };
            let map =
                Map { path, region, action, model: Model::Cuda, directive: call.span, implicit: false, queue: None };
            self.push(OpKind::Map(Box::new(map)), actual.span);
        }
    }

    pub(super) fn library_call(&mut self, call: &hir::Call, routine: Routine) {
        let is_array = |this: &Self, value: &Expr| {
            value.rank > 0
                || value.designator().is_some_and(|name| this.program.declared(name.last().symbol).is_array())
        };
        let last_array = call.arguments.iter().rposition(|argument| is_array(self, &argument.value));
        let is_in_place = call
            .arguments
            .first()
            .is_some_and(|first| first.value.designator().is_some_and(|name| name.root().name == "mpi_in_place"));
        let mut uses = Vec::new();
        for (position, argument) in call.arguments.iter().enumerate() {
            let value = addressed(&argument.value);
            let usage = match routine.signature {
                Signature::Positional([], rest) => rest,
                _ if argument.keyword.is_some() => Use::Unknown,
                // cuBLAS puts the result of a reduction in a last argument, which may be on either side.
                Signature::LastArray(Use::Reads, _)
                    if routine.on_device
                        && position + 1 == call.arguments.len()
                        && (matches!(value.ty, Type::Real(_) | Type::Complex(_)) || self.is_device_variable(value)) =>
                {
                    Use::Unknown
                }
                Signature::Positional(leading, rest) => leading.get(position).copied().unwrap_or(rest),
                Signature::LastArray(last, _) if Some(position) == last_array => last,
                Signature::LastArray(_, others) if is_array(self, value) => others,
                Signature::LastArray(..) => Use::Ignores,
            };
            uses.push((value, if is_in_place && usage == Use::Writes { Use::Updates } else { usage }));
            self.read_subscripts(value);
            let is_handle = value.rank == 0 && !matches!(value.ty, Type::Real(_) | Type::Complex(_));
            if routine.on_device && is_array(self, value) && !is_handle && (usage != Use::Unknown || value.rank > 0) {
                self.need_address(value, call);
            }
        }
        if routine.on_device {
            self.notes.uses_device = true;
        }
        // Given `device` arrays, the names of BLAS stand for cuBLAS.
        let is_overloaded =
            library::is_blas(&call.name) && uses.iter().any(|(value, _)| self.is_device_variable(value));
        for writing in [false, true] {
            for (value, usage) in &uses {
                self.library_use(value, *usage, routine.on_device || is_overloaded, writing);
            }
        }
    }

    fn library_use(&mut self, value: &Expr, usage: Use, on_device: bool, writing: bool) {
        let address = self.address_of(value);
        let mode = match (usage, writing) {
            (Use::Ignores, _) => return,
            _ if usage == Use::Unknown || address == Address::Unknown => {
                if writing {
                    self.forget(value, false);
                    self.set(value, None);
                }
                return;
            }
            (Use::Reads | Use::Updates, false) => Mode::Read,
            (Use::Overwrites, false) => Mode::MayRead,
            (Use::Writes | Use::Updates | Use::Overwrites, true) => Mode::Write,
            _ => return,
        };
        let by = match () {
            _ if self.private.is_some() => Agent::Code,
            _ if on_device => Agent::StreamLibrary,
            _ if address == Address::Device || self.is_device_variable(value) => Agent::DeviceLibrary,
            _ => Agent::Library,
        };
        if let Some((path, region)) = self.sequence(value) {
            self.access(path, region, mode, by, value.span);
        }
        if writing {
            self.set(value, None);
        }
    }
}

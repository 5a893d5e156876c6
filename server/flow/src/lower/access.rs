//! The reads and writes of ordinary statements.

use std::sync::Arc;

use fortwarp_sema::hir::{Allocation, Block, Expr, ExprKind, Io, Subscript};
use fortwarp_sema::intrinsics::Class;
use fortwarp_sema::{Attributes, ScopeId, SymbolId, SymbolKind, Type};
use fortwarp_source::Span;

use super::Lowerer;
use super::runtime::addressed;
use super::shape::Axis;
use crate::ops::{Access, Address, Agent, Mode, OpKind, Point, Target};
use crate::path::{Holding, Path, Step};
use crate::queue::{DEFAULT_STREAM, Token};
use crate::region::Region;
use crate::symbolic::Sym;

/// The specifiers that an I/O statement gives a value.
const IO_RESULTS: &[&str] = &["iostat", "iomsg", "newunit", "size"];

impl Lowerer<'_> {
    pub(super) fn has_attribute(&self, expression: &Expr, attributes: Attributes) -> bool {
        let parts = expression.designator().map_or(&[][..], |designator| &designator.parts);
        parts.iter().any(|part| self.program.symbol(part.symbol).has(attributes))
    }

    pub(super) fn is_device_variable(&self, expression: &Expr) -> bool {
        self.has_attribute(expression, Attributes::DEVICE | Attributes::CONSTANT)
    }

    fn is_inert(&self, variable: &Expr) -> bool {
        variable.designator().is_some_and(|designator| self.inert.contains(&designator.root().symbol))
    }

    pub(super) fn is_private(&self, path: &Path) -> bool {
        self.private.as_ref().is_some_and(|private| private.contains(&path.root()) || private.contains(&path.last().id))
    }

    pub(super) fn access(&mut self, path: Path, region: Region, mode: Mode, by: Agent, span: Span) {
        let is_counter = self.flat.as_ref().is_some_and(|flat| flat.counters.contains(&path.root()));
        if is_counter || self.is_private(&path) {
            return;
        }
        let mode = if mode == Mode::Read && self.deliberate.has(span) { Mode::MayRead } else { mode };
        let exact = region.is_dense() && !self.flat.as_ref().is_some_and(|flat| flat.conditional);
        let is_subscripted = mode == Mode::Write && self.program.text(span).ends_with(')');
        let access = Access { path, region, mode, by, exact, is_subscripted };
        if mode == Mode::Read && !self.seen_reads.insert(access.clone()) {
            return;
        }
        self.push(OpKind::Access(Arc::new(access)), span);
    }

    pub(super) fn touch(&mut self, variable: &Expr, mode: Mode, by: Agent) {
        if self.is_inert(variable) {
            return;
        }
        let by = match by {
            Agent::Code if self.private.is_none() && self.is_device_variable(variable) => {
                self.push(OpKind::order([DEFAULT_STREAM], []), variable.span);
                Agent::DeviceLibrary
            }
            // With CUDA Fortran, such a name acts as a `device` array.
            Agent::Code | Agent::Io
                if self.private.is_none()
                    && !self.program.settings.models.cuda
                    && self.address_of(variable) == Address::Device =>
            {
                Agent::Misplaced
            }
            other => other,
        };
        if let Some((path, region)) = self.place(variable) {
            self.access(path, region, mode, by, variable.span);
        }
    }

    pub(super) fn read(&mut self, expression: &Expr) {
        self.read_by(expression, Agent::Code);
    }

    pub(super) fn read_subscripts(&mut self, expression: &Expr) {
        match expression.designator() {
            Some(designator) => designator.subscript_values().for_each(|value| self.read(value)),
            None => self.read(expression),
        }
    }

    fn read_by(&mut self, expression: &Expr, by: Agent) {
        match &expression.kind {
            ExprKind::Variable(_) => {
                self.read_subscripts(expression);
                self.touch(expression, Mode::Read, by);
            }
            ExprKind::Intrinsic(intrinsic, arguments) if intrinsic.class == Class::Inquiry => {
                arguments.iter().flatten().for_each(|argument| self.read_subscripts(argument));
                if let (Some(Some(subject)), "c_loc" | "loc" | "c_devloc") = (arguments.first(), intrinsic.name) {
                    self.forget(subject, false);
                }
            }
            ExprKind::Call(call) => self.call(call, false),
            ExprKind::ImpliedDo(items, counter) => {
                self.swept(std::slice::from_ref(counter), &[], |this| {
                    items.iter().for_each(|item| this.read_by(item, by))
                });
            }
            _ => expression.for_each_operand(&mut |operand| self.read(operand)),
        }
    }

    /// Notes that conditions and bounds which depend on a variable no longer hold.
    pub(super) fn set(&mut self, variable: &Expr, value: Option<Sym>) {
        let Some(designator) = variable.designator() else { return };
        let is_array = self.program.declared(designator.last().symbol).is_array();
        if is_array && matches!(variable.ty, Type::Real(_) | Type::Complex(_) | Type::Character) {
            return;
        }
        let Some(path) = self.path(&designator.parts) else { return };
        let is_plain = designator.parts.iter().all(|part| part.subscripts.is_empty()) && !is_array;
        let is_integer = matches!(variable.ty, Type::Integer(_));
        let mut value = value.filter(|value| is_plain && (variable.ty != Type::Character || value.is_constant()));
        if let Some(flat) = &mut self.flat {
            // The subscripts of a CUDA thread differ from thread to thread, though no counter shows it.
            let is_known = is_integer && path.0.len() == 1 && !self.notes.is_device_code;
            let value = value.take().filter(|_| is_known && flat.volatile.get(&path.root()) == Some(&1));
            flat.values.extend(value.map(|value| (path.root(), value)));
        }
        value.take_if(|value| is_integer && matches!(value, Sym::Var(_)));
        let id = path.last().id;
        let is_repeated = value.is_none()
            && self.flat.is_some()
            && self
                .ops
                .last()
                .is_some_and(|op| op.parent == self.parent && matches!(op.kind, OpKind::Set(own, None) if own == id));
        if !self.is_private(&path) && !is_repeated {
            self.push(OpKind::Set(id, value.map(|value| Arc::new((path, value)))), variable.span);
        }
    }

    pub(super) fn write(&mut self, variable: &Expr, by: Agent) {
        if let ExprKind::ImpliedDo(items, counter) = &variable.kind {
            return self
                .swept(std::slice::from_ref(counter), &[], |this| items.iter().for_each(|item| this.write(item, by)));
        }
        self.read_subscripts(variable);
        self.touch(variable, Mode::Write, by);
        self.set(variable, None);
    }

    pub(super) fn forget(&mut self, variable: &Expr, may_map: bool) {
        if let Some(path) = self.place_path(variable).filter(|path| !self.is_private(path)) {
            let is_lent = self.address_of(variable) == Address::Device;
            self.push(if is_lent { OpKind::Lend(path) } else { OpKind::Forget { path, may_map } }, variable.span);
        }
    }

    pub(super) fn assignment(&mut self, target: &Expr, value: &Expr, span: Span) {
        if self.private.is_none()
            && target.rank > 0
            && value.rank > 0
            && self.is_device_variable(target) != self.is_device_variable(value)
        {
            self.push(OpKind::order([DEFAULT_STREAM], []), span);
            if self.copy(target, value, None, span) {
                return;
            }
        }
        if let Some(handle) = target.as_name().filter(|_| matches!(target.ty, Type::Derived(_) | Type::Unknown)) {
            let is_address = matches!(&value.kind, ExprKind::Intrinsic(intrinsic, _) if intrinsic.name == "c_loc");
            let elsewhere = Attributes::DEVICE | Attributes::MANAGED | Attributes::POINTER | Attributes::DUMMY;
            let is_host = is_address
                && !self.has_attribute(addressed(value), elsewhere)
                && self.address_of(value) == Address::Host;
            _ = if is_host { self.host_handles.insert(handle) } else { self.host_handles.remove(&handle) };
        }
        self.read(value);
        self.read_subscripts(target);
        if let Some(path) = self.reallocated(target, value) {
            self.push(OpKind::Free(path.clone()), target.span);
            self.push(OpKind::Allocate(path), target.span);
        }
        self.touch(target, Mode::Write, Agent::Code);
        let known = match target.ty {
            Type::Real(_) => self.number(value),
            Type::Integer(_) | Type::Logical(_) | Type::Character
                if target.ty.with_kind(0) == value.ty.with_kind(0) =>
            {
                self.value(value)
            }
            _ => None,
        };
        self.set(target, known);
    }

    /// An allocatable that an assignment surely gives another size.
    fn reallocated(&mut self, target: &Expr, value: &Expr) -> Option<Path> {
        let parts = &target.designator().filter(|_| target.rank > 0 && value.rank > 0 && self.private.is_none())?.parts;
        let path = self.path(parts).filter(|path| path.last().holding == Holding::Allocatable)?;
        parts.last()?.subscripts.is_empty().then_some(())?;
        let grows = matches!(&value.kind, ExprKind::Array(items) if items.len() > 1
            && items.iter().any(|item| self.place(item) == Some((path.clone(), Region::WHOLE))));
        let differs = value.designator().is_some_and(|source| match &source.last().subscripts[..] {
            [] => {
                let (own, other) = (self.shape(parts), self.shape(&source.parts));
                let gap = |(own, other): (&Axis, &Axis)| own.end.as_ref()?.minus(other.end.as_ref()?);
                own.iter().zip(other.iter()).filter_map(gap).any(|gap| gap != 0)
            }
            [Subscript::Range(_)] => {
                self.place(value).is_some_and(|(source, part)| source == path && Region::WHOLE.exceeds(&part))
            }
            _ => false,
        });
        (grows || differs).then_some(path)
    }

    pub(super) fn io(&mut self, io: &Io) {
        for (position, control) in io.controls.iter().enumerate() {
            let is_result = control.keyword.as_deref().is_some_and(|keyword| IO_RESULTS.contains(&keyword));
            let is_internal_file = io.keyword == "write" && position == 0 && control.value.ty == Type::Character;
            if is_result || is_internal_file || (io.keyword == "inquire" && position > 0) {
                self.write(&control.value, Agent::Code);
            } else {
                self.read(&control.value);
            }
        }
        for item in &io.items {
            match io.keyword.as_str() {
                "read" => self.write(item, Agent::Io),
                "inquire" => {}
                _ => self.read_by(item, Agent::Io),
            }
        }
    }

    pub(super) fn allocate(&mut self, allocation: &Allocation) {
        match allocation.option("source") {
            // Staging a device buffer on the host is a copy, which may well come before the buffer is filled.
            Some(source) if self.private.is_none() && self.is_device_variable(source) => {
                self.read_subscripts(source);
                self.touch(source, Mode::MayRead, Agent::Code);
            }
            source => source.into_iter().for_each(|source| self.read(source)),
        }
        for object in &allocation.objects {
            self.read_subscripts(object);
            let designator = object.designator().filter(|_| !self.is_inert(object));
            let Some(path) = designator.and_then(|designator| self.path(&designator.parts)) else { continue };
            self.push(OpKind::Allocate(path.clone()), object.span);
            if allocation.option("source").is_some() {
                let by = if self.is_device_variable(object) { Agent::DeviceLibrary } else { Agent::Code };
                self.access(path, Region::WHOLE, Mode::Write, by, object.span);
            }
        }
        allocation.option("stat").into_iter().for_each(|status| self.set(status, None));
    }

    pub(super) fn deallocate(&mut self, allocation: &Allocation, span: Span) {
        for object in &allocation.objects {
            // Freeing device memory waits for the device.
            if self.has_attribute(object, Attributes::DEVICE | Attributes::MANAGED | Attributes::PINNED) {
                self.push(OpKind::order([Token::Everything], []), span);
            }
            if let Some(path) = self.place_path(object).filter(|_| !self.is_inert(object)) {
                self.push(OpKind::Free(path), object.span);
            }
        }
    }

    pub(super) fn point(&mut self, pointer: &Expr, target: Option<&Expr>, moves: bool, span: Span) {
        let Some(designator) = pointer.designator() else { return };
        let Some(path) = self.path(&designator.parts) else {
            // A member of a type from a missing module, through which that module's code may do anything.
            return target.into_iter().for_each(|target| {
                self.note_escape(target);
                self.forget(target, false);
            });
        };
        let target = match target {
            None => Target::Null,
            Some(Expr { kind: ExprKind::Intrinsic(intrinsic, _), .. }) if intrinsic.name == "null" => Target::Null,
            Some(target) => {
                self.read_subscripts(target);
                self.target(&path, designator.last().symbol, target)
            }
        };
        // What a kernel does through a pointer of its own is not seen.
        if let (Target::Known { path: target, .. }, true) = (&target, self.is_private(&path)) {
            self.push(OpKind::Forget { path: target.clone(), may_map: false }, span);
        }
        self.set(pointer, None);
        self.push(OpKind::Point(Box::new(Point { pointer: path, target, moves })), span);
    }

    fn target(&mut self, pointer: &Path, name: SymbolId, target: &Expr) -> Target {
        let Some((path, view)) = self.view(target, name, true) else { return Target::Unknown };
        let is_local = |path: &Path| {
            path.root().symbol().is_some_and(|symbol| self.program.unit_of(symbol.scope) == self.scope)
                && !path.root().is_static(self.program)
                && !path.root().has(self.program, Attributes::DUMMY | Attributes::RESULT)
        };
        Target::Known { escapes: is_local(&path) && !is_local(pointer), path, view }
    }

    pub(super) fn note_escape(&mut self, expression: &Expr) {
        let Some(name) = expression.as_name() else { return };
        let (program, symbol) = (self.program, self.program.symbol(name));
        let procedure: Option<ScopeId> = match symbol.kind {
            SymbolKind::Procedure(_) => program.interface_of(name).and_then(|scope| program.definition(scope)),
            _ if symbol.has(Attributes::EXTERNAL) && !symbol.has(Attributes::DUMMY | Attributes::POINTER) => {
                program.external_procedure(&symbol.name, self.scope.file)
            }
            _ => None,
        };
        self.notes.escaping.extend(procedure);
    }

    /// Points the associate names of a block at their selectors.
    pub(super) fn associate(&mut self, block: &Block) {
        for (name, selector) in &block.aliases {
            self.read_subscripts(selector);
            let id = self.symbol_id(*name);
            let pointer = Path([Step { id, holding: Holding::Pointer, element: None }].into());
            if let Some((path, view)) = self.view(selector, *name, false) {
                let target = Target::Known { path, view, escapes: false };
                self.push(OpKind::Point(Box::new(Point { pointer, target, moves: false })), selector.span);
            } else {
                self.push(OpKind::Set(id, None), selector.span);
            }
        }
    }
}

//! Inlines calls.

use fortwarp_sema::hir;
use fortwarp_sema::{Attributes, DeviceRoutine, Extent, ScopeId, SymbolId, Type};
use rustc_hash::FxHashSet;

use super::effects::{modified_in, repointed_in};
use super::expression::{Operand, complex_part};
use super::view::{Binding, View};
use super::{Extractor, Frame};
use crate::ir::*;

const MAX_CALL_DEPTH: usize = 24;

/// The array that an elemental call gives a dummy, with its view if it is a variable.
type ArrayActual<'a> = Option<(Operand<'a>, Option<View>)>;

fn levels_of(routine: Option<DeviceRoutine>) -> Levels {
    match routine {
        Some(DeviceRoutine::Gang) => Levels::all(),
        Some(DeviceRoutine::Worker) => Levels::WORKER | Levels::VECTOR,
        Some(DeviceRoutine::Vector) => Levels::VECTOR,
        Some(DeviceRoutine::Sequential) | None => Levels::empty(),
    }
}

impl<'a> Extractor<'a> {
    /// Translates a CUDA kernel or a `routine`, whose dummies are the inputs.
    pub(super) fn own_procedure(&mut self) {
        let procedure = self.kernel.procedure;
        self.is_own_procedure = true;
        if self.kernel.model != Some(hir::Model::OpenMp) {
            self.frame().allowed = levels_of(self.program.device_routine(procedure));
        }
        if self.kernel.form == Form::Global {
            let by_reference =
                self.program.dummies(procedure).filter(|dummy| !self.program.symbol(*dummy).has(Attributes::VALUE));
            self.mapped.extend(by_reference);
            for (axis, name) in ["x", "y", "z"].into_iter().enumerate() {
                self.kernel.launch.grid[axis] =
                    Some(self.launch_value(format!("griddim%{name}"), LaunchValue::Grid(axis)));
                self.kernel.launch.block[axis] =
                    Some(self.launch_value(format!("blockdim%{name}"), LaunchValue::Block(axis)));
            }
            self.kernel.launch.shared_bytes = Some(self.launch_value("shared_bytes".into(), LaunchValue::SharedBytes));
        }
        self.procedure_body(procedure);
    }

    fn procedure_body(&mut self, procedure: ScopeId) {
        let body = match &self.program.body(procedure).statements[..] {
            [rest @ .., hir::Statement { kind: hir::StatementKind::Return, label: None, .. }] => rest,
            all => all,
        };
        self.modified.extend(modified_in(self.program, body));
        self.pointers.repointed.extend(repointed_in(body));
        self.find_labels(body);
        self.declare_locals(procedure, body);
        self.statements(body);
        if let Some(end) = self.frame().end {
            self.emit(StatementKind::Label(end));
        }
    }

    pub(super) fn subroutine(&mut self, call: &'a hir::Call) {
        if call.chevrons.is_some() {
            return self.refuse(call.span, "a kernel is launched from device code");
        }
        if call.targets.is_empty() {
            match call.name.as_str() {
                "abort" | "exit" => return self.stop(),
                "mvbits" if self.move_bits(call).is_some() => return,
                _ if self.device_subroutine(call).is_some() => return,
                _ => {}
            }
        }
        match self.array_actuals(call) {
            Some((actuals, extents)) => {
                self.for_each_position(&extents, &mut |extractor, at| drop(extractor.inline_at(call, &actuals, at)))
            }
            None => drop(self.inline_call(call)),
        }
    }

    pub(super) fn function(&mut self, call: &'a hir::Call, source: &'a hir::Expr) -> Operand<'a> {
        if call.targets.is_empty()
            && let Some(value) = self.device_function(call).or_else(|| self.runtime_function(call))
        {
            return Operand::scalar(value);
        }
        if matches!(source.ty, Type::Derived(_)) {
            return self.refused(source.span, format!("{} is a whole structure", self.quote(source.span)));
        }
        let value_of = |result: Option<View>| {
            result.map_or(Operand::scalar(Expr::UNKNOWN), |result| Operand::of_view(result, None))
        };
        let Some((actuals, extents)) = self.array_actuals(call) else { return value_of(self.inline_call(call)) };
        let reads = actuals.iter().flatten().flat_map(|(operand, _)| operand.reads.clone()).collect();
        Operand::array(extents, move |extractor, at| {
            value_of(extractor.inline_at(call, &actuals, at)).at(extractor, &[])
        })
        .reading(reads)
    }

    /// The array arguments of an elemental call, if it has any, and their shape.
    fn array_actuals(&mut self, call: &'a hir::Call) -> Option<(Vec<ArrayActual<'a>>, Vec<Expr>)> {
        let target = *call.targets.first().filter(|target| self.program.scope(**target).has_prefix("elemental"))?;
        let pairs = self.program.bind(call, target);
        let operand = |(_, actual): (SymbolId, Option<&'a hir::Expr>)| {
            let actual = actual.filter(|actual| actual.rank > 0)?;
            Some(match self.variable_view(actual) {
                Some(view) => (Operand::of_view(view.clone(), Some(actual.span)), Some(view)),
                None => (self.operand(actual), None),
            })
        };
        let actuals: Vec<ArrayActual> = pairs.into_iter().map(operand).collect();
        let operands: Vec<Operand> = actuals.iter().flatten().map(|(operand, _)| operand.clone()).collect();
        Some((actuals, self.common_extents(&operands)?))
    }

    pub(super) fn inline_call(&mut self, call: &'a hir::Call) -> Option<View> {
        self.inline_at(call, &[], &[])
    }

    /// Returns a function's result. `arrays` are the array arguments of an elemental call, taken at `positions`.
    fn inline_at(&mut self, call: &'a hir::Call, arrays: &[ArrayActual<'a>], positions: &[Expr]) -> Option<View> {
        let procedure = self.callee(call)?;
        let program = self.program;
        let (pending, span, assigned) = (self.pending.take(), self.span, self.assigned.take());
        let bodies = program.contained_in(procedure).chain([procedure]).map(|own| &program.body(own).statements);
        let modified: FxHashSet<SymbolId> = bodies.flat_map(|body| modified_in(program, body)).collect();
        let mut actuals = Vec::new();
        for (position, (dummy, actual)) in program.bind(call, procedure).into_iter().enumerate() {
            let binding = match (arrays.get(position).and_then(Option::as_ref), actual) {
                (Some((_, Some(view))), _) => Binding::View(view.at(positions)),
                (Some((operand, None)), _) => {
                    let value = operand.at(self, positions);
                    Binding::Value(self.saved(&program.symbol(dummy).name, value))
                }
                (None, Some(actual))
                    if modified.contains(&dummy)
                        && actual.designator().is_some_and(|whole| complex_part(whole, actual.ty).1.is_some()) =>
                {
                    Binding::Value(
                        self.refused_value(actual.span, "a part of a complex number is passed to be assigned"),
                    )
                }
                (None, Some(actual)) => {
                    self.actual(actual, !modified.contains(&dummy) && !program.declared(dummy).is_array())
                }
                (None, None) => Binding::Absent,
            };
            actuals.push((dummy, binding));
        }
        let outer = self.bindings.clone();
        // Scalars first, since the bounds of the arrays use them.
        actuals.sort_by_key(|(dummy, _)| program.declared(*dummy).is_array());
        self.bindings.extend(actuals.iter().cloned());
        for (dummy, binding) in actuals {
            self.bind_dummy(dummy, binding, modified.contains(&dummy), call);
        }
        // OpenMP has no levels for a `declare target` procedure; its own directives decide.
        let own = if self.kernel.model == Some(hir::Model::OpenMp) {
            Levels::all()
        } else {
            levels_of(program.device_routine(procedure))
        };
        let allowed = self.frame().allowed & own;
        self.frames.push(Frame::new(procedure, allowed));
        self.procedure_body(procedure);
        self.frames.pop();
        let result = program.result(procedure).and_then(|result| match self.bindings.get(&result) {
            Some(Binding::View(view)) => Some(view.clone()),
            _ => {
                self.refuse(call.span, format!("the result of `{}` is a pointer or has no type", call.name));
                None
            }
        });
        (self.bindings, self.pending, self.span, self.assigned) = (outer, pending, span, assigned);
        if !self.kernel.callees.contains(&procedure) {
            self.kernel.callees.push(procedure);
        }
        result
    }

    fn callee(&mut self, call: &hir::Call) -> Option<ScopeId> {
        let name = &call.name;
        let reason = match call.targets.first() {
            _ if call.is_indirect => format!("`{name}` is called through a pointer or a dummy procedure"),
            None => format!("the source of `{name}` is not in the workspace"),
            Some(target) if self.frames.iter().any(|frame| frame.procedure == *target) => {
                format!("`{name}` is recursive")
            }
            // A host loop that is refused has no mapping to find, and its callees may be most of the program.
            Some(_) if self.kernel.model.is_none() && !self.kernel.refusals.is_empty() => {
                self.kernel.refusals[0].reason.clone()
            }
            Some(_) if self.frames.len() > MAX_CALL_DEPTH => format!("calls nest more than {MAX_CALL_DEPTH} deep"),
            Some(target) => {
                if call.targets.len() > 1 {
                    self.note(format!(
                        "`{name}` may be one of several procedures; `{}` is used",
                        self.program.scope(*target).name
                    ));
                }
                return Some(*target);
            }
        };
        self.refuse(call.span, reason);
        None
    }

    /// The view of an actual argument that is a variable with no vector subscript.
    fn variable_view(&mut self, actual: &'a hir::Expr) -> Option<View> {
        let designator = actual.designator().filter(|designator| designator.last().symbol != SymbolId::UNKNOWN)?;
        let root = designator.root().symbol;
        let is_vector =
            |subscript: &hir::Subscript| matches!(subscript, hir::Subscript::Index(index) if index.rank > 0);
        let has_vector = designator.parts.iter().flat_map(|part| &part.subscripts).any(is_vector);
        let is_value = matches!(self.bindings.get(&root), Some(Binding::Value(_)))
            || (self.program.symbol(root).is_constant() && !self.program.declared(root).is_array());
        if has_vector || is_value { None } else { self.view(&designator.parts, actual.span) }
    }

    /// An actual argument or an associate selector. With `is_input`, a plain scalar is passed as its value.
    pub(super) fn actual(&mut self, actual: &'a hir::Expr, is_input: bool) -> Binding {
        if let Some(Binding::Absent) = actual.as_name().and_then(|name| self.bindings.get(&name)) {
            return Binding::Absent;
        }
        let view = match actual.ty {
            Type::Derived(_) => self.structure(actual),
            _ if is_input && actual.rank == 0 => None,
            _ => self.variable_view(actual),
        };
        if let Some(view) = view {
            return Binding::View(self.pinned(view));
        }
        let operand = self.operand(actual);
        if operand.extents.is_empty() {
            let value = operand.at(self, &[]);
            let is_simple = value.as_scalar().is_some() || value.ty.is_integer();
            return Binding::Value(if is_simple && self.is_stable(&value) {
                value
            } else {
                self.saved("argument", value)
            });
        }
        let ty = self.machine_type(actual.ty).unwrap_or(Type::INTEGER);
        let copy = self.materialized(&operand, ty);
        Binding::View(self.temporary_view(copy))
    }

    fn bind_dummy(&mut self, dummy: SymbolId, binding: Binding, is_modified: bool, call: &hir::Call) {
        let (symbol, declared) = (self.program.symbol(dummy), self.program.declared(dummy));
        let mismatch =
            |what: &str| format!("the argument `{}` of `{}` is given a different {what}", symbol.name, call.name);
        let given = match &binding {
            Binding::Absent | Binding::Unsettled => return,
            Binding::Value(value) => Some(value.ty).filter(|_| *value != Expr::UNKNOWN),
            Binding::View(view) => self.machine_type(self.type_of(view)),
        };
        let types = given.zip(self.machine_type(declared.ty));
        let retyped = types
            .filter(|(given, wanted)| is_retyped(*given, *wanted) && declared.is_array())
            .map(|(_, wanted)| wanted);
        if retyped.is_none()
            && types.is_some_and(|(given, wanted)| given != wanted && !matches!(wanted, Type::Logical(_)))
        {
            self.refuse(call.span, mismatch("type"));
        }
        let view = match binding {
            Binding::Value(value) if is_modified || declared.is_array() => {
                let only = vec![Expr::integer(1); usize::from(declared.is_array())];
                let copy = self.temporary(&symbol.name, value.ty, &only);
                self.variable_mut(copy).origin =
                    Origin::Local { owner: self.loops.last().copied(), kind: LocalKind::Declared };
                self.assign(Reference::element(copy, only), value);
                self.temporary_view(copy)
            }
            Binding::View(actual) if symbol.has(Attributes::VALUE) && is_modified => {
                let copy = self.declare(dummy, LocalKind::Declared, None);
                return self.copy(copy, actual);
            }
            Binding::View(view) => view,
            _ => return,
        };
        if symbol.has(Attributes::INTENT_OUT) && !symbol.has(Attributes::INTENT_IN) {
            self.initialize(&view, &[]);
        }
        match self.shaped(dummy, view, retyped) {
            Some(view) => drop(self.bindings.insert(dummy, Binding::View(view))),
            None => self.refuse(call.span, mismatch("shape")),
        }
    }

    /// The actual argument as the dummy's declaration shapes it.
    fn shaped(&mut self, dummy: SymbolId, actual: View, retyped: Option<Type>) -> Option<View> {
        let dimensions = &self.program.declared(dummy).dimensions;
        if dimensions.is_empty() {
            return Some(actual.at(&vec![Expr::integer(1); actual.axes.len()]));
        }
        let fits = actual.axes.len() == dimensions.len() && retyped.is_none();
        if self.program.symbol(dummy).has(Attributes::ALLOCATABLE | Attributes::POINTER) {
            return fits.then_some(actual);
        }
        let shape = self.declared_shape(dummy);
        if matches!(dimensions[0].upper, Extent::Deferred | Extent::AssumedRank) {
            return fits.then(|| actual.rebased(shape.into_iter().map(|axis| axis.lower).collect()));
        }
        self.associate_sequence(actual, shape, retyped)
    }

    /// The bounds that a declaration writes. An upper one that it leaves open equals the lower.
    pub(super) fn declared_shape(&mut self, symbol: SymbolId) -> Vec<Dimension> {
        let dimensions = &self.program.declared(symbol).dimensions;
        let axis = |dimension: &'a fortwarp_sema::Dimension| {
            let lower = dimension.lower.as_ref().map_or(Expr::integer(1), |lower| self.subscript(lower));
            match &dimension.upper {
                Extent::Explicit(upper) => Dimension { upper: self.subscript(upper), lower },
                _ => Dimension { upper: lower.clone(), lower },
            }
        };
        dimensions.iter().map(axis).collect()
    }
}

/// Whether an array of one type is passed for the other as pairs of reals, or the reverse.
pub(crate) fn is_retyped(given: Type, wanted: Type) -> bool {
    matches!((given, wanted), (Type::Complex(a), Type::Real(b)) | (Type::Real(a), Type::Complex(b)) if a == b)
}

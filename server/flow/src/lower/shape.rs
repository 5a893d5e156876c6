//! The shapes of arrays, and the regions and views that subscripts select.

use std::rc::Rc;

use fortwarp_sema::hir::{Call, Expr, Part, Subscript};
use fortwarp_sema::{Attributes, Extent, ScopeId, SymbolId, Type};

use super::Lowerer;
use crate::path::{Id, Path};
use crate::region::{Bound, Interval, Region, View};
use crate::symbolic::Sym;

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Axis {
    pub lower: Sym,
    /// The last element, counted from zero.
    pub end: Option<Sym>,
}

fn bound(value: Option<Sym>) -> Bound {
    Bound { value, from_end: None }
}

impl Lowerer<'_> {
    fn axis(&mut self, lower: Option<&Expr>, upper: Option<&Expr>) -> Axis {
        let lower = match lower {
            Some(lower) => self.value(lower).unwrap_or(Sym::Opaque(lower.span.range.start)),
            None => Sym::Int(1),
        };
        Axis { end: upper.and_then(|upper| self.value(upper)).map(|upper| upper.plus(-1, &lower)), lower }
    }

    pub(super) fn allocated_axis(&mut self, bounds: &Subscript) -> Axis {
        match bounds {
            Subscript::Index(upper) => self.axis(None, Some(upper)),
            Subscript::Range(range) => self.axis(range.lower.as_ref(), range.upper.as_ref()),
        }
    }

    pub(super) fn shape(&mut self, parts: &[Part]) -> Rc<[Axis]> {
        let Some(last) = parts.last().filter(|last| !self.shapes_in_progress.contains(&last.symbol)) else {
            return Rc::default();
        };
        if let Some(known) = self.shapes.get(&last.symbol) {
            return known.clone();
        }
        self.shapes_in_progress.push(last.symbol);
        let flat = self.flat.take();
        let mut axes = self.declared_shape(last.symbol);
        let is_assumed_size = self.program.has_assumed_size(last.symbol);
        let rank = axes.len();
        for (dimension, axis) in axes.iter_mut().enumerate() {
            if is_assumed_size && dimension + 1 == rank {
                axis.end = None;
            } else if axis.end.is_none() {
                axis.end = self.extent_of(parts, dimension).map(|extent| extent.offset(-1));
            }
        }
        self.flat = flat;
        self.shapes_in_progress.pop();
        let axes: Rc<[Axis]> = axes.into();
        if parts.len() == 1 {
            self.shapes.insert(last.symbol, axes.clone());
        }
        axes
    }

    fn declared_shape(&mut self, symbol: SymbolId) -> Vec<Axis> {
        let dimensions = &self.program.declared(symbol).dimensions;
        let is_allocated = self.program.symbol(symbol).has(Attributes::ALLOCATABLE | Attributes::POINTER);
        let allocated = self.allocations.axes(symbol);
        self.shared.allocated.extend(is_allocated.then(|| (symbol, allocated.cloned())));
        if let Some(axes) = allocated.filter(|axes| is_allocated && axes.len() == dimensions.len()) {
            return axes.to_vec();
        }
        let axis = |dimension: &fortwarp_sema::Dimension| match &dimension.upper {
            Extent::Explicit(upper) => self.axis(dimension.lower.as_ref(), Some(upper)),
            _ => self.axis(dimension.lower.as_ref(), None),
        };
        dimensions.iter().map(axis).collect()
    }

    fn index(&mut self, index: &Expr, axis: &Axis) -> Option<Sym> {
        let value = self.value(index)?;
        let is_tested = self.flat.as_ref().is_some_and(|flat| flat.tested.iter().any(|id| value.mentions(*id)));
        (!is_tested).then(|| value.plus(-1, &axis.lower))
    }

    fn interval(&mut self, subscript: &Subscript, axis: &Axis) -> Interval {
        let range = match subscript {
            Subscript::Index(index) => {
                let point = bound(self.index(index, axis));
                return Interval { low: point.clone(), high: point, strided: false };
            }
            Subscript::Range(range) => range,
        };
        let stride = range.stride.as_ref().map_or(Some(1), |stride| self.program.constant_integer(stride));
        let low = bound(range.lower.as_ref().map_or(Some(Sym::Int(0)), |lower| self.index(lower, axis)));
        let high = match &range.upper {
            Some(upper) => bound(self.index(upper, axis)),
            None => Bound { value: axis.end.clone(), from_end: Some(0) },
        };
        match stride {
            Some(1..) => Interval { low, high, strided: stride != Some(1) },
            Some(-1) => Interval { low: high, high: low, strided: false },
            _ => Interval::default(),
        }
    }

    /// A variable as its path and the elements that it selects.
    pub(super) fn place(&mut self, expression: &Expr) -> Option<(Path, Region)> {
        let path = self.place_path(expression)?;
        let parts = &expression.designator()?.parts[..path.0.len()];
        let last = parts.last()?;
        if last.subscripts.is_empty() || matches!(expression.ty, Type::Derived(_)) {
            return Some((path, Region::WHOLE));
        }
        let axes = self.shape(parts);
        if axes.len() != last.subscripts.len() {
            return Some((path, Region::somewhere()));
        }
        let interval = |(subscript, axis): (&Subscript, &Axis)| self.interval(subscript, axis).anchored(&axis.end);
        let region = Region::new(last.subscripts.iter().zip(axes.iter()).map(interval).collect());
        let ends = self.ends.entry(path.last().id).or_default();
        if ends.is_empty() || parts.len() > 1 {
            *ends = axes.iter().map(|axis| axis.end.clone()).collect();
        }
        Some((path, region))
    }

    /// As `place`, where an element stands for itself and those after it, as it does for an array dummy.
    pub(super) fn sequence(&mut self, expression: &Expr) -> Option<(Path, Region)> {
        let (path, region) = self.place(expression)?;
        if expression.rank > 0 || region.is_whole() {
            return Some((path, region));
        }
        let mut intervals = region.intervals().to_vec();
        let is_at_start = |interval: &Interval| interval.low.value == Some(Sym::Int(0));
        let leading = intervals.iter().take_while(|interval| is_at_start(interval)).count().min(intervals.len() - 1);
        intervals[..leading].fill(Interval::full());
        intervals[leading..].iter_mut().for_each(|interval| interval.high = Bound::default());
        Some((path, Region::new(intervals)))
    }

    /// How a name of this rank sees a variable. `keeps_bounds` is for pointers and allocatable dummies.
    pub(super) fn view(&mut self, actual: &Expr, name: SymbolId, keeps_bounds: bool) -> Option<(Path, View)> {
        let rank = self.program.declared(name).rank();
        let (path, section) = if rank > 0 { self.sequence(actual) } else { self.place(actual) }?;
        let parts = &actual.designator()?.parts;
        let subscripts = &parts.last()?.subscripts;
        let is_range = |(_, subscript): &(usize, &Subscript)| matches!(subscript, Subscript::Range(_));
        let ranges = subscripts.iter().enumerate().take(16).filter(is_range);
        let axes = if subscripts.is_empty() { u16::MAX } else { ranges.fold(0, |axes, (axis, _)| axes | 1 << axis) };
        let lowers = |axes: &[Axis]| axes.iter().map(|axis| axis.lower.clone()).collect::<Vec<_>>();
        let is_shifted =
            keeps_bounds && subscripts.is_empty() && lowers(&self.shape(parts)) != lowers(&self.declared_shape(name));
        Some((path, View { section, axes: (rank == actual.rank && !is_shifted).then_some(axes) }))
    }

    /// As `view`, narrowed to the size that a one-dimensional dummy declares.
    pub(super) fn argument_view(
        &mut self,
        call: &Call,
        target: ScopeId,
        dummy: SymbolId,
        actual: &Expr,
    ) -> Option<(Path, View)> {
        let keeps_bounds = self.program.symbol(dummy).has(Attributes::POINTER | Attributes::ALLOCATABLE);
        let (path, view) = self.view(actual, dummy, keeps_bounds)?;
        let narrowed = self.declared_section(call, target, dummy, actual, &view);
        Some((path, narrowed.map_or(view, |section| View { section, axes: Some(1) })))
    }

    fn declared_section(
        &mut self,
        call: &Call,
        target: ScopeId,
        dummy: SymbolId,
        actual: &Expr,
        view: &View,
    ) -> Option<Region> {
        let (program, parts) = (self.program, &actual.designator()?.parts);
        let ([declared], 1) = (&program.declared(dummy).dimensions[..], program.declared(parts.last()?.symbol).rank())
        else {
            return None;
        };
        let Extent::Explicit(upper) = &declared.upper else { return None };
        (!self.program.has_assumed_size(dummy) && (actual.rank == 0 || view.section.is_whole())).then_some(())?;
        let mut last = self.axis(declared.lower.as_ref(), Some(upper)).end?;
        for (other, given) in program.bind(call, target) {
            if last.mentions(Id::Symbol(other)) {
                last = last.with_value(Id::Symbol(other), &self.value(given?)?);
            }
        }
        let end = self.shape(parts).last()?.end.clone();
        // A whole array is taken to fill its dummy unless it plainly does not.
        let is_part = actual.rank == 0
            || end.as_ref().is_some_and(|end| end.minus(&last).is_some_and(|spare| spare > 0))
            || last.any(&mut |inner| matches!(inner, Sym::Apply(crate::symbolic::Function::Quotient, _)));
        let first =
            view.section.intervals().first().map_or(Some(Sym::Int(0)), |interval| interval.low.value.clone())?;
        let interval = Interval { high: bound(Some(first.plus(1, &last))), low: bound(Some(first)), strided: false };
        is_part.then(|| Region::new(vec![interval]).anchored(&[end]))
    }
}

//! Elemental and inquiry intrinsics.

use fortwarp_sema::hir;
use fortwarp_sema::intrinsics::{Class, Intrinsic};
use fortwarp_sema::{Type, Value, fold};

use super::Extractor;
use super::expression::{Operand, part_of};
use super::view::Binding;
use crate::cuda::has_function;
use crate::ir::*;

type Arguments<'a> = &'a [Option<hir::Expr>];

const CONVERSIONS: &[&str] = &["int", "int8", "real", "dble", "logical", "cmplx", "dcmplx", "trim"];

impl<'a> Extractor<'a> {
    pub(super) fn intrinsic(
        &mut self,
        intrinsic: &'static Intrinsic,
        arguments: Arguments<'a>,
        source: &'a hir::Expr,
    ) -> Operand<'a> {
        let refusals = self.kernel.refusals.len();
        let translated = self.machine_type(source.ty).and_then(|ty| match intrinsic.class {
            Class::Inquiry => self.inquiry(intrinsic, arguments, source, ty),
            Class::Elemental => self.elemental(intrinsic, arguments, source, ty),
            _ if intrinsic.name == "transfer" => {
                self.elemental(intrinsic, arguments.get(..1)?, source, ty).filter(|_| source.rank == 0)
            }
            Class::Reduction | Class::Transformational => self.array_intrinsic(intrinsic, arguments, ty),
        });
        translated.unwrap_or_else(|| {
            // An argument that is not understood explains more than the intrinsic that it is given to.
            arguments
                .iter()
                .flatten()
                .filter(|argument| argument.ty == Type::Unknown)
                .for_each(|argument| drop(self.scalar(argument)));
            match self.kernel.refusals.len() > refusals {
                true => Operand::scalar(Expr::UNKNOWN),
                false => self
                    .refused(source.span, format!("this use of the intrinsic `{}` is not supported", intrinsic.name)),
            }
        })
    }

    fn elemental(
        &mut self,
        intrinsic: &'static Intrinsic,
        arguments: Arguments<'a>,
        source: &'a hir::Expr,
        ty: Type,
    ) -> Option<Operand<'a>> {
        let name = intrinsic.name;
        let is_conversion = CONVERSIONS.contains(&name);
        if !is_conversion && name != "dprod" && !has_function(name) {
            return self.program.constant(source).filter(|_| source.rank == 0).map(|value| self.literal(value, source));
        }
        let is_absent = |argument: &hir::Expr| {
            argument.as_name().is_some_and(|name| matches!(self.bindings.get(&name), Some(Binding::Absent)))
        };
        let values = arguments.iter().enumerate().filter(|(position, _)| Some(*position) != intrinsic.position("kind"));
        let values: Vec<&hir::Expr> =
            values.filter_map(|(_, value)| value.as_ref()).filter(|value| !is_absent(value)).collect();
        let required = intrinsic.keywords.iter().filter(|keyword| !matches!(**keyword, "kind" | "size")).count();
        let fewest = if is_conversion || matches!(name, "atan" | "transfer") { 1 } else { required.max(1) };
        if values.len() < fewest || (!intrinsic.keywords.is_empty() && values.len() > intrinsic.keywords.len()) {
            return None;
        }
        let operands = values.into_iter().map(|value| self.operand(value)).collect();
        Some(self.elementwise(operands, move |values| apply(name, values, ty)))
    }

    fn inquiry(
        &mut self,
        intrinsic: &'static Intrinsic,
        arguments: Arguments<'a>,
        source: &'a hir::Expr,
        ty: Type,
    ) -> Option<Operand<'a>> {
        let subject = arguments.first()?.as_ref()?;
        let name = intrinsic.name;
        if matches!(name, "present" | "allocated" | "associated" | "is_contiguous") {
            let binding = self.bindings.get(&subject.designator()?.root().symbol);
            let holds = !matches!(binding, Some(Binding::Absent));
            let is_repointed = self.pointers.repointed.contains(&subject.designator()?.root().symbol);
            if is_repointed && (arguments.len() > 1 || matches!(binding, Some(Binding::Unsettled))) {
                return None;
            } else if binding.is_none() || (name != "present" && !is_repointed) {
                self.kernel.replaced.push((source.span, ".true."));
                self.note(format!("{} is taken to be true", self.quote(source.span)));
            }
            return Some(Operand::scalar(Expr::logical(holds)));
        }
        if name == "loc" {
            return self.address_of(subject).map(Operand::scalar);
        }
        if name == "sizeof" && subject.rank == 0 {
            return Some(Operand::scalar(Expr::integer(subject.ty.bytes()? as i64).to(ty)));
        }
        if !matches!(name, "size" | "shape" | "lbound" | "ubound") {
            let value = fold::type_inquiry(name, self.machine_type(subject.ty)?)?;
            return Some(Operand::scalar(Expr::literal(value, ty)));
        }
        let axes = match subject.designator() {
            Some(designator) => self.view(&designator.parts, subject.span)?.axes,
            None => self
                .operand(subject)
                .extents
                .into_iter()
                .map(|upper| Dimension { lower: Expr::integer(1), upper })
                .collect(),
        };
        let answer = |axis: Dimension| match name {
            "lbound" => axis.lower,
            "ubound" => axis.upper,
            _ => axis.extent(),
        };
        let answers: Vec<Expr> = axes.into_iter().map(|axis| answer(axis).to(ty)).collect();
        let dim = intrinsic.argument(arguments, "dim");
        (!answers.is_empty()).then_some(())?;
        Some(match dim {
            None if name == "size" => Operand::scalar(answers.into_iter().fold(Expr::integer(1), Expr::times).to(ty)),
            None => Operand::listing(answers),
            Some(dim) => {
                let dim = self.subscript(dim);
                Operand::scalar(Operand::listing(answers).at(self, &[dim]))
            }
        })
    }

    /// `None` if the arguments are not five scalars.
    pub(super) fn move_bits(&mut self, call: &'a hir::Call) -> Option<()> {
        let keywords = ["from", "frompos", "len", "to", "topos"].into_iter().enumerate();
        let scalar = |(position, keyword)| call.argument(position, keyword).filter(|value| value.rank == 0);
        let arguments: Vec<&hir::Expr> = keywords.map(scalar).collect::<Option<_>>()?;
        let target = self.view(&arguments[3].designator()?.parts, call.span)?;
        let values: Vec<Expr> = arguments.iter().map(|value| self.scalar(value)).collect();
        let ty = values[0].ty;
        self.store(&target, Some(call.span), Expr::function("mvbits", values, ty));
        Some(())
    }
}

/// An elemental intrinsic on scalars, with its arguments converted as it needs them.
pub(super) fn apply(name: &'static str, mut values: Vec<Expr>, ty: Type) -> Expr {
    let all_to = |values: Vec<Expr>, ty: Type| values.into_iter().map(|value| value.to(ty)).collect::<Vec<_>>();
    match name {
        "cmplx" | "dcmplx" if values.len() > 1 => {
            Expr::function("cmplx", all_to(values, Type::Real(ty.kind().unwrap_or(4))), ty)
        }
        _ if CONVERSIONS.contains(&name) => values.remove(0).to(ty),
        "aimag" => part_of(name, values.remove(0)),
        "dprod" => all_to(values, ty).into_iter().reduce(Expr::times).unwrap_or(Expr::UNKNOWN),
        "max" | "min" => {
            let pair = |left, right| Expr::function(name, vec![left, right], ty);
            all_to(values, ty).into_iter().reduce(pair).unwrap_or(Expr::UNKNOWN)
        }
        "merge" => {
            let mask = values.remove(2);
            match mask.as_literal().and_then(Value::logical) {
                Some(holds) => values.remove(usize::from(!holds)).to(ty),
                None => Expr::function(name, [all_to(values, ty), vec![mask]].concat(), ty),
            }
        }
        "atan" if values.len() > 1 => Expr::function("atan2", all_to(values, ty), ty),
        "mod" | "modulo" | "sign" | "dim" | "hypot" | "atan2" | "iand" | "ior" | "ieor" | "merge_bits" | "maskl"
        | "maskr" => Expr::function(name, all_to(values, ty), ty),
        "aint" | "anint" => {
            let own = values[0].ty;
            Expr::function(name, values, own).to(ty)
        }
        _ => Expr::function(name, values, ty),
    }
}

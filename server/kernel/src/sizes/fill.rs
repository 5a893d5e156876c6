//! The recipe for the first values of each buffer.

use std::collections::BTreeSet;

use fortwarp_device::job::{Buffer, Element, Fill};
use fortwarp_sema::{Type, Value};

use super::Sizes;
use super::choices::{Choices, REALS, ROW_LENGTH};
use super::knob::Uses;
use crate::hash::stable_hash;
use crate::ir::*;

impl Sizes {
    /// A variable's storage with the recipe for its first values. Work space starts as zeros.
    pub fn buffer(&self, kernel: &Kernel, id: VariableId, written: bool) -> Buffer {
        let variable = &kernel[id];
        let parts = if matches!(variable.ty, Type::Complex(_)) { 2 } else { 1 };
        let fill = self.fills.get(&id).cloned().unwrap_or_else(|| listed(&[Value::Integer(0)], variable.ty));
        Buffer {
            name: variable.name.to_string(),
            element: element_of(variable.ty),
            count: self.count(id).saturating_mul(parts),
            fill,
            written,
        }
    }

    pub(super) fn fill(&self, id: VariableId, variable: &Variable, choices: &mut Choices) -> Fill {
        let seed = seed(&variable.name);
        if let Some(chosen) = self.values.get(&(id, Vec::new())) {
            return listed(std::slice::from_ref(&chosen.value), variable.ty);
        }
        if self.tables.contains(&id) {
            let cells = self.values.range((id, Vec::new())..).take_while(|((own, _), _)| *own == id);
            let cells: Vec<(u64, &Value)> = cells
                .filter_map(|((_, subscripts), chosen)| Some((self.bounds[&id].offset(subscripts)?, &chosen.value)))
                .collect();
            // The list repeats, so it need only be long enough to tell the cells apart.
            let is_distinct = |period: &u64| {
                cells.iter().map(|(offset, _)| offset % period).collect::<BTreeSet<_>>().len() == cells.len()
            };
            let period = (1..).find(is_distinct).unwrap_or(1);
            let mut values = vec![Value::Integer(1); period as usize];
            cells.into_iter().for_each(|(offset, value)| values[(offset % period) as usize] = value.clone());
            return listed(&values, variable.ty);
        }
        if let Some(chosen) = choices.settled(id) {
            return listed(chosen.value.elements(), variable.ty);
        }
        let knob = choices.knobs.iter().find(|knob| knob.variable == id && knob.subscripts.is_none());
        match (variable.ty, knob) {
            (Type::Logical(_), _) => Fill::Integers { low: 0, high: 1, seed },
            (Type::Integer(_), Some(knob)) if knob.is_permutation => Fill::Permutation { first: knob.low, seed },
            (Type::Integer(_), Some(knob)) if knob.uses.intersects(Uses::ROW_STARTS | Uses::ROW_ENDS) => {
                Fill::Sequence { first: knob.low, step: ROW_LENGTH, period: self.count(id).max(1) }
            }
            (Type::Integer(_), Some(knob)) if knob.uses.contains(Uses::SCATTER) && !knob.uses.contains(Uses::BOUND) => {
                Fill::Sequence { first: knob.low, step: 1, period: (knob.high - knob.low + 1).max(1) as u64 }
            }
            (Type::Integer(_), Some(knob)) => Fill::Integers { low: knob.low, high: knob.high, seed },
            (Type::Integer(_), None) => Fill::Integers { low: 1, high: 3, seed },
            _ => Fill::Reals { low: REALS.0, high: REALS.1, seed },
        }
    }
}

pub(crate) fn element_of(ty: Type) -> Element {
    match (ty, ty.kind()) {
        (Type::Real(4) | Type::Complex(4), _) => Element::F32,
        (Type::Real(_) | Type::Complex(_), _) => Element::F64,
        (_, Some(1)) => Element::I8,
        (_, Some(2)) => Element::I16,
        (_, Some(8)) => Element::I64,
        _ => Element::I32,
    }
}

fn listed(values: &[Value], ty: Type) -> Fill {
    if matches!(ty, Type::Integer(_) | Type::Logical(_)) {
        let integer = |value: &Value| value.integer().or(value.logical().map(i64::from)).unwrap_or(0);
        return Fill::IntegerList { values: values.iter().map(integer).collect() };
    }
    let parts = |value: &Value| match value {
        Value::Complex(real, imaginary) => vec![*real, *imaginary],
        other => vec![other.real().unwrap_or(0.0)],
    };
    Fill::RealList { values: values.iter().flat_map(parts).collect() }
}

pub(super) fn seed(name: &str) -> u64 {
    stable_hash(name.bytes()) >> 16
}

//! Scalar expressions in a normal form, so that bounds, queues and conditions can be compared.

use std::sync::Arc;

use smol_str::SmolStr;

use crate::path::{Id, Path, Step};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Sym {
    Int(i64),
    /// The bits of an `f64`.
    Real(u64),
    Bool(bool),
    Text(SmolStr),
    Var(Path),
    /// A constant plus sorted terms with their factors.
    Sum(i64, Arc<[(Sym, i64)]>),
    Apply(Function, Arc<[Sym]>),
    /// A value that may differ each time it is computed, told apart by where it is written.
    Opaque(u32),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Function {
    Not,
    And,
    Zero,
    Positive,
    Equal,
    Product,
    Quotient,
    Mod,
    Min,
    Max,
    Tuple,
    Present,
    Allocated,
    OnDevice,
    /// Any other pure operation. Its first operand is its name.
    Named,
}

impl Sym {
    fn linear(&self) -> (i64, Vec<(Sym, i64)>) {
        match self {
            Self::Int(value) => (*value, Vec::new()),
            Self::Sum(constant, terms) => (*constant, terms.to_vec()),
            other => (0, vec![(other.clone(), 1)]),
        }
    }

    fn sum(constant: i64, mut terms: Vec<(Sym, i64)>) -> Self {
        terms.sort();
        terms.dedup_by(|later, kept| {
            let same = later.0 == kept.0;
            kept.1 = kept.1.wrapping_add(if same { later.1 } else { 0 });
            same
        });
        terms.retain(|(_, factor)| *factor != 0);
        match &terms[..] {
            [] => Self::Int(constant),
            [(only, 1)] if constant == 0 => only.clone(),
            _ => Self::Sum(constant, terms.into()),
        }
    }

    /// `self + factor * other`.
    pub fn plus(&self, factor: i64, other: &Self) -> Self {
        if let Self::Int(other) = other {
            return self.offset(other.wrapping_mul(factor));
        }
        let ((constant, mut terms), (other_constant, others)) = (self.linear(), other.linear());
        terms.extend(others.into_iter().map(|(term, own)| (term, own.wrapping_mul(factor))));
        Self::sum(constant.wrapping_add(other_constant.wrapping_mul(factor)), terms)
    }

    pub fn offset(&self, by: i64) -> Self {
        match self {
            _ if by == 0 => self.clone(),
            Self::Int(value) => Self::Int(value.wrapping_add(by)),
            Self::Sum(constant, terms) => match (constant.wrapping_add(by), &terms[..]) {
                (0, [(only, 1)]) => only.clone(),
                (constant, _) => Self::Sum(constant, terms.clone()),
            },
            other => Self::Sum(by, [(other.clone(), 1)].into()),
        }
    }

    /// `self - other`, where that is a constant.
    pub fn minus(&self, other: &Self) -> Option<i64> {
        let alone =
            |terms: &[(Sym, i64)], atom: &Sym| matches!(terms, [(only, 1)] if only == atom && !atom.is_opaque());
        match (self, other) {
            (Self::Int(own), Self::Int(other)) => own.checked_sub(*other),
            (Self::Sum(own, terms), Self::Sum(other, others)) => own.checked_sub(*other).filter(|_| terms == others),
            (Self::Sum(own, terms), atom) => alone(terms, atom).then_some(*own),
            (atom, Self::Sum(other, terms)) => other.checked_neg().filter(|_| alone(terms, atom)),
            _ => (self == other).then_some(0),
        }
    }

    pub fn integer(&self) -> Option<i64> {
        match self {
            Self::Int(value) => Some(*value),
            _ => None,
        }
    }

    pub fn number(&self) -> Option<f64> {
        match self {
            Self::Int(value) => Some(*value as f64),
            Self::Real(bits) => Some(f64::from_bits(*bits)),
            _ => None,
        }
    }

    /// Whether it is plainly a logical expression. Only a logical variable is ever noted as another's value.
    pub fn is_test(&self) -> bool {
        use Function::*;
        matches!(self, Self::Var(_) | Self::Apply(Not | And | Zero | Positive | Equal | Present | OnDevice, _))
    }

    pub fn asks_if_on_device(&self) -> bool {
        self.any(&mut |inner| matches!(inner, Self::Apply(Function::OnDevice, _)))
    }

    pub fn negated(&self) -> Self {
        Self::apply(Function::Not, vec![self.clone()])
    }

    pub fn apply(function: Function, mut operands: Vec<Sym>) -> Self {
        use Function::*;
        let leads_negative = |terms: &[(Sym, i64)]| terms[0].1 < 0;
        match (function, &operands[..]) {
            (Not, [Self::Bool(value)]) => Self::Bool(!value),
            (Not, [Self::Apply(Not, inner)]) => inner[0].clone(),
            (And, [Self::Bool(false), _] | [_, Self::Bool(false)]) => Self::Bool(false),
            (And, [Self::Bool(true), other] | [other, Self::Bool(true)]) => other.clone(),
            (Zero, [Self::Int(value)]) => Self::Bool(*value == 0),
            (Zero, [sum @ Self::Sum(_, terms)]) if leads_negative(terms) => {
                Self::Apply(Zero, [Self::Int(0).plus(-1, sum)].into())
            }
            (Positive, [Self::Int(value)]) => Self::Bool(*value > 0),
            (Positive, [sum @ Self::Sum(_, terms)]) if leads_negative(terms) => {
                Self::Apply(Positive, [Self::Int(1).plus(-1, sum)].into()).negated()
            }
            (Equal, [Self::Text(left), Self::Text(right)]) => Self::Bool(left.trim_end() == right.trim_end()),
            (Equal, [left, right]) if left.number().and(right.number()).is_some() => {
                Self::Bool(left.number() == right.number())
            }
            (Named, [Self::Text(name), left, right]) if name == ">" && left.number().and(right.number()).is_some() => {
                Self::Bool(left.number() > right.number())
            }
            (Named, [Self::Text(name), Self::Real(bits)]) if name == "abs" => {
                Self::Real(f64::from_bits(*bits).abs().to_bits())
            }
            (Equal, [Self::Bool(value), other] | [other, Self::Bool(value)]) => {
                if *value {
                    other.clone()
                } else {
                    other.negated()
                }
            }
            (Product, [Self::Int(factor), other] | [other, Self::Int(factor)]) => Self::Int(0).plus(*factor, other),
            (Quotient, [Self::Int(left), Self::Int(right)]) if *right > 0 => Self::Int(left / right),
            (Mod, [Self::Int(left), Self::Int(right)]) if *left >= 0 && *right > 0 => Self::Int(left % right),
            (Mod, [_, Self::Int(1)] | [Self::Int(0), _]) => Self::Int(0),
            (Min, [Self::Int(left), Self::Int(right)]) => Self::Int(*left.min(right)),
            (Max, [Self::Int(left), Self::Int(right)]) => Self::Int(*left.max(right)),
            (Tuple, [only]) => only.clone(),
            _ => {
                if matches!(function, And | Equal | Product | Min | Max) {
                    operands.sort();
                }
                Self::Apply(function, operands.into())
            }
        }
    }

    /// Whether this expression or any inside it passes a test.
    pub fn any(&self, test: &mut dyn FnMut(&Sym) -> bool) -> bool {
        test(self)
            || match self {
                Self::Var(path) => path.0.iter().filter_map(|step| step.element.as_ref()).any(|inner| inner.any(test)),
                Self::Sum(_, terms) => terms.iter().any(|(term, _)| term.any(test)),
                Self::Apply(_, operands) => operands.iter().any(|operand| operand.any(test)),
                _ => false,
            }
    }

    /// Whether any variable or component in it passes a test.
    pub fn any_id(&self, test: &mut dyn FnMut(Id) -> bool) -> bool {
        match self {
            Self::Var(path) => {
                path.0.iter().any(|step| test(step.id) || step.element.as_ref().is_some_and(|inner| inner.any_id(test)))
            }
            Self::Sum(_, terms) => terms.iter().any(|(term, _)| term.any_id(test)),
            Self::Apply(_, operands) => operands.iter().any(|operand| operand.any_id(test)),
            _ => false,
        }
    }

    pub fn for_each_id(&self, visit: &mut dyn FnMut(Id)) {
        self.any_id(&mut |id| {
            visit(id);
            false
        });
    }

    pub fn mentions(&self, id: Id) -> bool {
        self.any_id(&mut |own| own == id)
    }

    pub fn is_constant(&self) -> bool {
        matches!(self, Self::Int(_)) || !self.any(&mut |inner| matches!(inner, Self::Var(_) | Self::Opaque(_)))
    }

    pub fn is_opaque(&self) -> bool {
        self.any(&mut |inner| matches!(inner, Self::Opaque(_)))
    }

    /// The factor of a variable in a sum: 0 if it does not occur, `None` if it occurs in any other way.
    pub fn factor_of(&self, id: Id) -> Option<i64> {
        let is_it = |term: &Sym| matches!(term, Self::Var(path) if path.0.len() == 1 && path.root() == id);
        let mut terms = self.linear().1.into_iter().filter(|(term, _)| term.mentions(id));
        terms.try_fold(0, |_, (term, factor)| is_it(&term).then_some(factor))
    }

    /// Whether it rises (1) or falls (-1) with a variable, or does not depend on it (0). Other factors are taken to
    /// be positive, as the extents in a flattened subscript are.
    pub fn slope(&self, id: Id) -> Option<i64> {
        let together = |all: i64, one: i64| (all * one >= 0).then_some((all + one).signum());
        match self {
            _ if !self.mentions(id) => Some(0),
            Self::Var(path) => (path.0.len() == 1 && path.root() == id).then_some(1),
            Self::Sum(_, terms) => {
                terms.iter().try_fold(0, |all, (term, factor)| together(all, term.slope(id)? * factor.signum()))
            }
            Self::Apply(Function::Product, sides) if !sides.iter().all(|side| side.mentions(id)) => {
                sides.iter().try_fold(0, |all, side| together(all, side.slope(id)?))
            }
            _ => None,
        }
    }

    /// Whether it is a fraction of another value, give or take a constant: `n/2 + 1` of `n`.
    pub fn is_fraction_of(&self, whole: &Self) -> bool {
        match self {
            Self::Sum(_, terms) => matches!(&terms[..], [(only, 1)] if only.is_fraction_of(whole)),
            Self::Apply(Function::Quotient, sides) => {
                matches!(sides[1], Self::Int(2..)) && sides[0].minus(whole).is_some()
            }
            _ => false,
        }
    }

    /// Replaces, outermost first, the expressions for which `replacement` has one, and simplifies.
    pub fn rewritten(&self, replacement: &mut dyn FnMut(&Sym) -> Option<Sym>) -> Self {
        self.changed(replacement).unwrap_or_else(|| self.clone())
    }

    /// As `rewritten`, and `None` if nothing is replaced.
    pub fn changed(&self, replacement: &mut dyn FnMut(&Sym) -> Option<Sym>) -> Option<Self> {
        if let Some(replaced) = replacement(self) {
            return Some(replaced);
        }
        match self {
            Self::Var(path) => {
                let mut step =
                    |step: &Step| Some(Step { element: Some(step.element.as_ref()?.changed(replacement)?), ..*step });
                Some(Self::Var(Path(changed_items(&path.0, &mut step)?.into())))
            }
            Self::Sum(constant, terms) => {
                let terms = changed_items(terms, &mut |(term, factor)| Some((term.changed(replacement)?, *factor)))?;
                Some(terms.iter().fold(Self::Int(*constant), |sum, (term, factor)| sum.plus(*factor, term)))
            }
            Self::Apply(function, operands) => {
                Some(Self::apply(*function, changed_items(operands, &mut |operand| operand.changed(replacement))?))
            }
            _ => None,
        }
    }

    pub fn with_value(&self, id: Id, value: &Sym) -> Self {
        self.rewritten(&mut |inner| {
            matches!(inner, Self::Var(path) if path.0.len() == 1 && path.root() == id).then(|| value.clone())
        })
    }
}

/// A copy of a list with some items changed, if any is.
fn changed_items<T: Clone>(items: &[T], change: &mut dyn FnMut(&T) -> Option<T>) -> Option<Vec<T>> {
    let mut copy: Option<Vec<T>> = None;
    for (index, item) in items.iter().enumerate() {
        if let Some(changed) = change(item) {
            copy.get_or_insert_with(|| items.to_vec())[index] = changed;
        }
    }
    copy
}

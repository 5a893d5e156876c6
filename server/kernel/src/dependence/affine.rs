//! Integer expressions as sums of multiples of loop indices and of values that are not looked into.

use crate::ir::LoopId;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Atom {
    Index(LoopId),
    /// An index into the analysis's opaque values.
    Opaque(u32),
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Affine {
    pub constant: i64,
    /// Sorted, with no zero coefficient.
    pub terms: Vec<(Atom, i64)>,
}

/// Larger numbers are treated as opaque, so that the tests cannot overflow.
pub(super) const LIMIT: i64 = 1 << 40;

impl Affine {
    pub fn constant(constant: i64) -> Self {
        Self { constant, terms: Vec::new() }
    }

    pub fn atom(atom: Atom) -> Self {
        Self { constant: 0, terms: vec![(atom, 1)] }
    }

    pub fn as_constant(&self) -> Option<i64> {
        self.terms.is_empty().then_some(self.constant)
    }

    pub fn coefficient(&self, atom: Atom) -> i64 {
        self.terms.iter().find(|(own, _)| *own == atom).map_or(0, |(_, coefficient)| *coefficient)
    }

    /// `self + factor * other`.
    pub fn plus(&self, factor: i64, other: &Self) -> Option<Self> {
        let add = |own: i64, other: i64| {
            own.checked_add(other.checked_mul(factor)?).filter(|sum| sum.saturating_abs() < LIMIT)
        };
        let mut terms = self.terms.clone();
        for (atom, coefficient) in &other.terms {
            match terms.binary_search_by_key(atom, |(own, _)| *own) {
                Ok(position) => terms[position].1 = add(terms[position].1, *coefficient)?,
                Err(position) => terms.insert(position, (*atom, add(0, *coefficient)?)),
            }
        }
        terms.retain(|(_, coefficient)| *coefficient != 0);
        Some(Self { constant: add(self.constant, other.constant)?, terms })
    }

    pub fn minus(&self, other: &Self) -> Option<Self> {
        self.plus(-1, other)
    }

    pub fn times(&self, factor: i64) -> Option<Self> {
        Self::default().plus(factor, self)
    }

    pub fn atoms(&self) -> impl Iterator<Item = Atom> {
        self.terms.iter().map(|(atom, _)| *atom)
    }

    /// `rename` must keep different atoms apart.
    pub fn renamed(&self, rename: &dyn Fn(Atom) -> Atom) -> Self {
        let mut terms: Vec<_> = self.terms.iter().map(|(atom, factor)| (rename(*atom), *factor)).collect();
        terms.sort_unstable();
        Self { constant: self.constant, terms }
    }

    pub fn without(&self, atom: Atom) -> Self {
        Self { constant: self.constant, terms: self.terms.iter().copied().filter(|(own, _)| *own != atom).collect() }
    }
}

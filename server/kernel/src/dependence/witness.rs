//! Tries a system of constraints at very different sizes, so that a solution is no accident of one size.

use std::collections::BTreeMap;

use super::affine::{Affine, Atom};
use super::formula::Formula;
use super::solver::{Answer, Point, solve};

/// A solution, if there is one for every sample of the sizes.
pub(super) fn witness(system: &[Formula], sizes: &BTreeMap<Atom, Role>) -> Option<Point> {
    let mut found = None;
    for sample in 0..if sizes.is_empty() { 1 } else { 3 } {
        let fix = |(rank, (atom, role)): (usize, (&Atom, &Role))| {
            let rank = if sample == 2 { sizes.len() - 1 - rank } else { rank };
            Formula::equal(&Affine::atom(*atom), &Affine::constant(role.sample(sample, rank as i64 % 6)))
        };
        let fixed: Vec<Formula> = sizes.iter().enumerate().map(fix).collect::<Option<_>>()?;
        let Answer::Yes(point) = solve(system.iter().chain(&fixed)) else { return None };
        found = Some(point);
    }
    found
}

/// What a symbolic value does to the loops, which tells the values that make them long.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Role {
    /// It bounds nothing, so it may be anything.
    Offset,
    /// As `n` in `n / 2`.
    Operand,
    Lower,
    Upper,
    Between,
}

impl Role {
    pub fn and(self, other: Self) -> Self {
        if (self.min(other), self.max(other)) == (Self::Lower, Self::Upper) { Self::Between } else { self.max(other) }
    }

    /// In the first sample all are equal. In the others they differ widely, once in each order, and in their
    /// remainders by 2 and by 3.
    fn sample(self, sample: usize, rank: i64) -> i64 {
        let samples = match self {
            Self::Offset => [0, (rank + 1) << 33, -((rank + 1) << 33)],
            Self::Lower => [0, 1 + 3 * rank, 1000 + 3 * rank],
            Self::Between => [20, 31 + rank, 2001 + rank],
            Self::Upper | Self::Operand => [48, (60 << (3 * rank)) + 1, (4010 << (3 * rank)) + rank],
        };
        samples[sample]
    }
}

//! The integer inputs that sizing may turn up or down, and what the kernel uses them for.

use std::ops::{BitOr, BitOrAssign};

use super::Source;
use crate::ir::VariableId;
use crate::known::Limits;

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub(super) struct Uses: u16 {
        /// Raises the low end of a loop, or its high end.
        const FIRST = 1;
        const LAST = 1 << 1;
        const PARALLEL = 1 << 2;
        /// Lowers the low end of a loop, as the width of a halo does.
        const MARGIN = 1 << 3;
        const BOUND = 1 << 4;
        const SUBSCRIPT = 1 << 5;
        const STRIDE = 1 << 6;
        const SCATTER = 1 << 7;
        const DIVISOR = 1 << 8;
        /// An array of where rows start, or of where they end.
        const ROW_STARTS = 1 << 9;
        const ROW_ENDS = 1 << 10;
        const THREADS = 1 << 11;
        const STEP = 1 << 12;
        /// Its remainder is taken, as where a loop is unrolled by hand.
        const DIVIDEND = 1 << 13;
    }
}

/// An integer input: a scalar, one element that the kernel always reads alike, or all of an array.
#[derive(Clone, Debug)]
pub(super) struct Knob {
    pub variable: VariableId,
    /// `None` for all of an array.
    pub subscripts: Option<Vec<i64>>,
    pub low: i64,
    pub high: i64,
    pub source: Source,
    pub uses: Uses,
    /// The constants that it is compared with, those tested for equality first.
    pub compared: Vec<i64>,
    /// The uses that its assumed value was chosen for.
    pub chosen_for: Option<Uses>,
    /// For an array of distinct values or of rows: the knobs that set its length, and so its largest value.
    pub length_knobs: Knobs,
    pub is_permutation: bool,
    pub limits: Limits,
    pub spacing: Spacing,
}

/// Whether a stride or offset is set so that accesses stay apart.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Spacing {
    None,
    /// With the knobs that set how far apart.
    Follows(Knobs),
    GivenUp,
}

impl Knob {
    pub fn is_assumed(&self) -> bool {
        self.source == Source::Assumed
    }

    pub fn is_rows(&self) -> bool {
        self.subscripts.is_none() && self.uses.intersects(Uses::ROW_STARTS | Uses::ROW_ENDS)
    }

    /// Its largest value follows from its length.
    pub fn follows_length(&self) -> bool {
        self.is_permutation || self.is_rows()
    }

    pub fn set_high(&mut self, high: i64) {
        self.high = high;
        self.low = if self.subscripts.is_some() { high } else { self.low.min(high) };
    }
}

/// A set of the integer inputs that sizing may choose. Those past its capacity are simply not traced.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Knobs([u128; 2]);

impl Knobs {
    pub fn only(knob: usize) -> Self {
        let mut knobs = Self::default();
        if let Some(word) = knobs.0.get_mut(knob / 128) {
            *word = 1 << (knob % 128);
        }
        knobs
    }

    pub fn without(self, other: Self) -> Self {
        Self([self.0[0] & !other.0[0], self.0[1] & !other.0[1]])
    }

    pub fn contains(self, knob: usize) -> bool {
        self.0.get(knob / 128).is_some_and(|word| word >> (knob % 128) & 1 == 1)
    }

    pub fn iter(self) -> impl Iterator<Item = usize> {
        self.0.into_iter().enumerate().flat_map(|(word, bits)| {
            let rest = std::iter::successors(Some(bits), |bits| Some(bits & bits.wrapping_sub(1)))
                .take_while(|bits| *bits != 0);
            rest.map(move |bits| word * 128 + bits.trailing_zeros() as usize)
        })
    }
}

impl BitOr for Knobs {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self([self.0[0] | other.0[0], self.0[1] | other.0[1]])
    }
}

impl BitOrAssign for Knobs {
    fn bitor_assign(&mut self, other: Self) {
        *self = *self | other;
    }
}

impl FromIterator<Knobs> for Knobs {
    fn from_iter<I: IntoIterator<Item = Self>>(sets: I) -> Self {
        sets.into_iter().fold(Self::default(), BitOr::bitor)
    }
}

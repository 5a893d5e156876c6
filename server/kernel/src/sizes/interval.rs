//! Ranges of values, each with the inputs that move its ends.

use fortwarp_sema::Value;
use fortwarp_sema::hir::BinaryOp;

use super::knob::Knobs;

/// Logical values are 0 and 1. The ends may be infinite, and never NaN.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Interval {
    pub low: f64,
    pub high: f64,
    /// The knobs that raise each end when they are raised.
    pub raising_low: Knobs,
    pub raising_high: Knobs,
    /// All that it depends on.
    pub knobs: Knobs,
    /// The knobs that multiply a loop index in it.
    pub strides: Knobs,
    /// It changes from one iteration or thread to the next.
    pub moves: bool,
    /// It depends on made-up real data.
    pub is_made_up: bool,
}

impl Interval {
    pub fn new(low: f64, high: f64) -> Self {
        let (low, high) = if low.is_nan() || high.is_nan() { (f64::NEG_INFINITY, f64::INFINITY) } else { (low, high) };
        let none = Knobs::default();
        Self {
            low,
            high,
            raising_low: none,
            raising_high: none,
            knobs: none,
            strides: none,
            moves: false,
            is_made_up: false,
        }
    }

    pub fn point(value: f64) -> Self {
        Self::new(value, value)
    }

    pub fn anything() -> Self {
        Self::new(f64::NEG_INFINITY, f64::INFINITY)
    }

    pub fn of_knobs(self, knobs: Knobs) -> Self {
        Self {
            raising_low: self.raising_low | knobs,
            raising_high: self.raising_high | knobs,
            knobs: self.knobs | knobs,
            ..self
        }
    }

    /// The same dependences on other ends.
    pub fn with_ends(self, low: f64, high: f64) -> Self {
        let ends = Self::new(low, high);
        Self { low: ends.low, high: ends.high, ..self }
    }

    pub fn as_point(self) -> Option<f64> {
        (self.low == self.high).then_some(self.low)
    }

    /// How many integers it holds, which comes out negative if its ends are far the wrong way round.
    pub fn count(self) -> f64 {
        self.high - self.low + 1.0
    }

    pub fn hull(self, other: Self) -> Self {
        Self {
            low: self.low.min(other.low),
            high: self.high.max(other.high),
            raising_low: self.raising_low | other.raising_low,
            raising_high: self.raising_high | other.raising_high,
            knobs: self.knobs | other.knobs,
            strides: self.strides | other.strides,
            moves: self.moves || other.moves,
            is_made_up: self.is_made_up || other.is_made_up,
        }
    }

    /// Depends on the same knobs, in no known direction.
    pub fn undirected(self) -> Self {
        Self { raising_low: Knobs::default(), raising_high: Knobs::default(), ..self }
    }

    pub fn negated(self) -> Self {
        self.undirected().with_ends(-self.high, -self.low)
    }

    pub fn plus(self, other: Self) -> Self {
        self.hull(other).with_ends(self.low + other.low, self.high + other.high)
    }

    pub fn minus(self, other: Self) -> Self {
        self.plus(other.negated())
    }

    /// The range of an operation whose extremes lie at the ends of its operands.
    fn at_corners(self, other: Self, operation: fn(f64, f64) -> f64) -> Self {
        let corners = [self.low, self.high].map(|own| [operation(own, other.low), operation(own, other.high)]);
        let corners = || corners.into_iter().flatten();
        self.hull(other).with_ends(corners().fold(f64::INFINITY, f64::min), corners().fold(f64::NEG_INFINITY, f64::max))
    }

    pub fn times(self, other: Self) -> Self {
        let product = |a: f64, b: f64| if a == 0.0 || b == 0.0 { 0.0 } else { a * b };
        let mut result = self.at_corners(other, product);
        if self.moves != other.moves {
            result.strides |= if self.moves { other.raising_high } else { self.raising_high };
        }
        result
    }

    pub fn over(self, other: Self) -> Self {
        let inverse = if other.low <= 0.0 && other.high >= 0.0 {
            Self::anything()
        } else {
            Self::new(1.0 / other.high, 1.0 / other.low)
        };
        if let Some(divisor) = other.as_point().filter(|divisor| *divisor != 0.0) {
            let (a, b) = (self.low / divisor, self.high / divisor);
            return self.hull(other.undirected()).with_ends(a.min(b), a.max(b));
        }
        self.times(other.undirected().with_ends(inverse.low, inverse.high))
    }

    /// Applies a function that never falls.
    pub fn rising(self, function: fn(f64) -> f64) -> Self {
        self.with_ends(function(self.low), function(self.high))
    }

    pub fn magnitude(self) -> Self {
        self.with_ends(self.low.max(-self.high).max(0.0), self.high.max(-self.low))
    }

    pub fn power(self, exponent: Self) -> Self {
        let is_even = exponent.as_point().is_some_and(|exponent| exponent % 2.0 == 0.0);
        let base = if is_even { self.magnitude() } else { self };
        if base.low < 0.0 {
            let reach = base.magnitude().high.max(1.0).powf(exponent.magnitude().high);
            return self.hull(exponent).with_ends(-reach, reach);
        }
        base.at_corners(exponent, f64::powf)
    }

    /// The range of an intrinsic's result.
    pub fn function(name: &str, arguments: &[Self], is_integer: bool) -> Self {
        let Some((&first, rest)) = arguments.split_first() else { return Self::anything() };
        let all = rest.iter().fold(first, |all, other| all.hull(*other));
        let unit = f64::from(u8::from(is_integer));
        match (name, rest) {
            ("max", [other]) => all.with_ends(first.low.max(other.low), all.high),
            ("min", [other]) => all.with_ends(all.low, first.high.min(other.high)),
            ("merge", [_, mask]) if mask.low > 0.0 => first,
            ("merge", [other, mask]) if mask.high <= 0.0 => *other,
            ("merge", [other, mask]) => Self { moves: all.moves, knobs: all.knobs | mask.knobs, ..first.hull(*other) },
            ("mod" | "modulo", [divisor]) => {
                let reach = divisor.magnitude().high - unit;
                let low = if first.low >= 0.0 || (name == "modulo" && divisor.low > 0.0) { 0.0 } else { -reach };
                let high = if first.low >= 0.0 { reach.min(first.high) } else { reach };
                Self { raising_high: divisor.raising_high, ..all.undirected().with_ends(low, high) }
            }
            ("abs", []) => first.magnitude(),
            ("sign", [_]) => all.with_ends(-first.magnitude().high, first.magnitude().high),
            ("dim", [other]) => first.minus(*other).rising(|value| value.max(0.0)),
            ("sqrt", []) => first.rising(|value| value.max(0.0).sqrt()),
            ("exp", []) => first.rising(f64::exp),
            ("log", []) => first.rising(|value| value.max(0.0).ln()),
            ("log10", []) => first.rising(|value| value.max(0.0).log10()),
            ("floor", []) => first.rising(f64::floor),
            ("ceiling", []) => first.rising(f64::ceil),
            ("nint" | "anint", []) => first.rising(f64::round),
            ("aint", []) => first.rising(f64::trunc),
            ("sin" | "cos" | "tanh" | "erf", _) => all.undirected().with_ends(-1.0, 1.0),
            ("atan" | "atan2" | "asin" | "acos", _) => all.undirected().with_ends(-3.15, 3.15),
            ("iand", [other]) if first.low >= 0.0 || other.low >= 0.0 => {
                let cap = |side: &Self| if side.low >= 0.0 { side.high } else { f64::INFINITY };
                all.with_ends(0.0, cap(&first).min(cap(other)))
            }
            ("ior" | "ieor", [other]) if all.low >= 0.0 => all.with_ends(0.0, first.high + other.high),
            ("ishft" | "shiftl", [shift]) if first.low >= 0.0 => {
                first.times(shift.rising(f64::exp2)).rising(f64::floor)
            }
            ("shiftr" | "shifta", [shift]) if first.low >= 0.0 => {
                first.over(shift.rising(f64::exp2)).rising(f64::floor)
            }
            ("popcnt" | "leadz" | "trailz", _) => all.undirected().with_ends(0.0, 64.0),
            ("shfl" | "shfl_up" | "shfl_down" | "shfl_xor", _) => first,
            _ => all.undirected().with_ends(f64::NEG_INFINITY, f64::INFINITY),
        }
    }
}

pub(super) fn literal(value: &Value) -> Interval {
    let of = |element: &Value| match element {
        Value::Logical(value) => Interval::point(f64::from(u8::from(*value))),
        Value::Complex(real, imaginary) => Interval::point(*real).hull(Interval::point(*imaginary)),
        number => number.real().map_or(Interval::anything(), Interval::point),
    };
    value.elements().iter().map(of).reduce(Interval::hull).unwrap_or(Interval::anything())
}

/// The part of `value` for which a comparison with `limit` holds, or fails.
pub(super) fn narrowed(value: Interval, limit: Interval, operator: BinaryOp, holds: bool, is_left: bool) -> Interval {
    use BinaryOp::*;
    let (mut low, mut high) = (value.low, value.high);
    match operator {
        Equal | NotEqual if (operator == Equal) == holds => (low, high) = (low.max(limit.low), high.min(limit.high)),
        Equal | NotEqual if limit.as_point() == Some(low) => low += 1.0,
        Equal | NotEqual if limit.as_point() == Some(high) => high -= 1.0,
        Less | LessEqual | Greater | GreaterEqual => {
            let gap = f64::from(u8::from(matches!(operator, Less | Greater) == holds));
            if (matches!(operator, Less | LessEqual) == holds) == is_left {
                high = high.min(limit.high - gap);
            } else {
                low = low.max(limit.low + gap);
            }
        }
        _ => {}
    }
    let raising_high = if high < value.high { limit.raising_high } else { value.raising_high };
    Interval {
        raising_high,
        knobs: value.knobs | if (low, high) == (value.low, value.high) { Knobs::default() } else { limit.knobs },
        ..value.with_ends(low, high.max(low))
    }
}

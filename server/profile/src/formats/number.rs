//! Numbers as profilers print them in any locale.

use super::pattern;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Decimal {
    Point,
    Comma,
}

impl Decimal {
    /// A comma that parts thousands has exactly three digits after it.
    pub(super) fn of<'a>(mut numbers: impl Iterator<Item = &'a str>) -> Self {
        let has_comma = numbers.any(|number| pattern!(r"^[\d.\s']+,(\d{1,2}|\d{4,})%?$").is_match(number));
        if has_comma { Self::Comma } else { Self::Point }
    }

    pub(super) fn real(self, text: &str) -> Option<f64> {
        let (grouping, point) = if self == Self::Comma { ('.', ',') } else { (',', '.') };
        let is_grouping = |mark: char| mark == grouping || mark.is_whitespace() || matches!(mark, '\'' | '’' | '%');
        let plain = text.replace(is_grouping, "").replace(point, ".");
        plain.starts_with(|first: char| first.is_ascii_digit()).then(|| plain.parse().ok())?
    }

    pub(super) fn count(self, text: &str) -> Option<u64> {
        self.real(text).filter(|value| value.fract() == 0.0).map(|value| value as u64)
    }
}

/// A count, whose marks can only part thousands or lead a fraction of zeros.
pub(super) fn whole(text: &str) -> Option<u64> {
    Decimal::Point.count(&pattern!(r"[.,]00?$|\.").replace_all(text, ""))
}

/// Microseconds in a unit of time.
pub(super) fn microseconds(unit: &str) -> Option<f64> {
    match unit.trim_end_matches("econd").trim_end_matches("ec") {
        "ns" => Some(1e-3),
        "us" | "µs" | "μs" => Some(1.0),
        "ms" => Some(1e3),
        "s" => Some(1e6),
        _ => None,
    }
}

/// `(32, 4, 1)`, `32x4` or `32 4 1`. Of a range of sizes, as in `1-64`, the largest.
pub(super) fn shape(text: &str) -> Option<[u32; 3]> {
    let sizes = text.split(['(', ')', ',', 'x', ' ']).filter(|size| !size.is_empty());
    let sizes: Vec<u32> =
        sizes.map(|size| size.rsplit('-').next()?.parse().ok().filter(|size| *size > 0)).collect::<Option<_>>()?;
    (1..=3).contains(&sizes.len()).then(|| [0, 1, 2].map(|axis| sizes.get(axis).copied().unwrap_or(1)))
}

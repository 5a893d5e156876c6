//! Finds integers that satisfy a formula, or shows that none do.
//!
//! Equalities are removed by Euclid's algorithm and inequalities by Fourier-Motzkin elimination. Both answers are
//! exact; where the effort runs out, or only fractions are found, the answer says so.

use std::collections::BTreeMap;

use super::affine::{Affine, Atom};
use super::formula::Formula;

const MAX_CASES: usize = 96;
const MAX_ROWS: usize = 256;

/// An atom that is left out is zero.
pub type Point = BTreeMap<Atom, i64>;

#[derive(Debug, PartialEq)]
pub enum Answer {
    No,
    Yes(Point),
    Unsure,
}

pub fn solve<'f>(parts: impl IntoIterator<Item = &'f Formula>) -> Answer {
    let mut case = Case::default();
    parts.into_iter().for_each(|part| case.add(part));
    case.search(&mut { MAX_CASES })
}

pub fn evaluate(value: &Affine, point: &Point) -> Option<i64> {
    value.terms.iter().try_fold(value.constant, |sum, (atom, factor)| {
        sum.checked_add(factor.checked_mul(point.get(atom).copied().unwrap_or(0))?)
    })
}

fn holds(formula: &Formula, point: &Point) -> bool {
    match formula {
        Formula::NotNegative(value) => evaluate(value, point).is_some_and(|value| value >= 0),
        Formula::Zero(value) => evaluate(value, point) == Some(0),
        Formula::All(parts) => parts.iter().all(|part| holds(part, point)),
        Formula::Any(parts) => parts.iter().any(|part| holds(part, point)),
    }
}

#[derive(Clone, Default)]
struct Case<'f> {
    zeros: Vec<&'f Affine>,
    rows: Vec<&'f Affine>,
    choices: Vec<&'f [Formula]>,
}

impl<'f> Case<'f> {
    fn add(&mut self, formula: &'f Formula) {
        match formula {
            Formula::NotNegative(value) => self.rows.push(value),
            Formula::Zero(value) => self.zeros.push(value),
            Formula::All(parts) => parts.iter().for_each(|part| self.add(part)),
            Formula::Any(options) => self.choices.push(options),
        }
    }

    /// Splits only on a choice that the point found so far does not satisfy.
    fn search(mut self, budget: &mut usize) -> Answer {
        let Some(left) = budget.checked_sub(1) else { return Answer::Unsure };
        *budget = left;
        let owned = |list: &[&Affine]| list.iter().map(|value| (*value).clone()).collect();
        let answer = solve_linear(owned(&self.zeros), owned(&self.rows)).unwrap_or(Answer::Unsure);
        let is_open = |options: &&[Formula]| match &answer {
            Answer::Yes(point) => !options.iter().any(|option| holds(option, point)),
            Answer::Unsure => true,
            Answer::No => false,
        };
        let Some(open) = self.choices.iter().position(is_open) else { return answer };
        let mut result = Answer::No;
        for option in self.choices.remove(open) {
            let mut case = self.clone();
            case.add(option);
            match case.search(budget) {
                Answer::No => {}
                Answer::Unsure => result = Answer::Unsure,
                found => return found,
            }
        }
        result
    }
}

fn gcd(a: i64, b: i64) -> i64 {
    if b == 0 { a.saturating_abs() } else { gcd(b, a % b) }
}

/// Divides by the common factor of the coefficients, and gives what that leaves of the constant.
fn reduce(value: &mut Affine) -> i64 {
    let divisor = value.terms.iter().fold(0, |divisor, (_, factor)| gcd(divisor, *factor));
    if divisor == 0 {
        return value.constant;
    }
    value.terms.iter_mut().for_each(|(_, factor)| *factor /= divisor);
    let remainder = value.constant.rem_euclid(divisor);
    value.constant = value.constant.div_euclid(divisor);
    remainder
}

fn solve_linear(mut zeros: Vec<Affine>, mut rows: Vec<Affine>) -> Option<Answer> {
    let mut replaced = Vec::new();
    while let Some(mut zero) = zeros.pop() {
        if reduce(&mut zero) != 0 {
            return Some(Answer::No);
        }
        let Some(&(atom, factor)) = zero.terms.iter().min_by_key(|(_, factor)| factor.saturating_abs()) else {
            continue;
        };
        let mut quotient = zero.without(atom);
        quotient.constant /= factor;
        quotient.terms.iter_mut().for_each(|(_, own)| *own /= factor);
        quotient.terms.retain(|(_, own)| *own != 0);
        // With a larger factor the atom stays, shifted so that the other coefficients shrink.
        let kept = if factor.saturating_abs() == 1 { Affine::default() } else { Affine::atom(atom) };
        let replacement = kept.minus(&quotient)?;
        zeros.push(zero);
        for value in zeros.iter_mut().chain(&mut rows).filter(|value| value.coefficient(atom) != 0) {
            *value = value.without(atom).plus(value.coefficient(atom), &replacement)?;
        }
        replaced.push((atom, replacement));
    }
    let Some(mut point) = solve_inequalities(rows)? else { return Some(Answer::No) };
    for (atom, replacement) in replaced.iter().rev() {
        point.insert(*atom, evaluate(replacement, &point)?);
    }
    Some(Answer::Yes(point))
}

/// The outer `None` is no answer, and the inner one no solution.
fn solve_inequalities(mut rows: Vec<Affine>) -> Option<Option<Point>> {
    let mut eliminated = Vec::new();
    loop {
        rows.iter_mut().for_each(|row| _ = reduce(row));
        if rows.iter().any(|row| row.terms.is_empty() && row.constant < 0) {
            return Some(None);
        }
        rows.retain(|row| !row.terms.is_empty());
        rows.sort_unstable_by(|a, b| (&a.terms, a.constant).cmp(&(&b.terms, b.constant)));
        rows.dedup_by(|looser, tighter| looser.terms == tighter.terms);
        (rows.len() <= MAX_ROWS).then_some(())?;
        let Some(atom) = cheapest(&rows) else { break };
        let (bounds, rest): (Vec<Affine>, _) = rows.into_iter().partition(|row| row.coefficient(atom) != 0);
        rows = rest;
        for low in bounds.iter().filter(|row| row.coefficient(atom) > 0) {
            for high in bounds.iter().filter(|row| row.coefficient(atom) < 0) {
                rows.push(low.times(-high.coefficient(atom))?.plus(low.coefficient(atom), high)?);
            }
        }
        eliminated.push((atom, bounds));
    }
    let mut point = Point::new();
    for (atom, bounds) in eliminated.iter().rev() {
        let (mut low, mut high) = (i64::MIN, i64::MAX);
        for row in bounds {
            let (factor, rest) = (row.coefficient(*atom), evaluate(row, &point)?);
            match factor > 0 {
                true => low = low.max(rest.div_euclid(factor).checked_neg()?),
                false => high = high.min(rest.div_euclid(-factor)),
            }
        }
        (low <= high).then_some(())?;
        point.insert(*atom, 0.clamp(low, high));
    }
    Some(Some(point))
}

/// The atom to eliminate next: one that loses no precision if possible, and adds the fewest rows.
fn cheapest(rows: &[Affine]) -> Option<Atom> {
    let mut uses: BTreeMap<Atom, [(usize, bool); 2]> = BTreeMap::new();
    for (atom, factor) in rows.iter().flat_map(|row| &row.terms) {
        let (count, is_scaled) = &mut uses.entry(*atom).or_default()[usize::from(*factor > 0)];
        *count += 1;
        *is_scaled |= factor.saturating_abs() > 1;
    }
    uses.into_iter().min_by_key(|(_, [high, low])| (high.1 && low.1, high.0 * low.0)).map(|(atom, _)| atom)
}

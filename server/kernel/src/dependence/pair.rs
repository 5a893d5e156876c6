//! Whether two accesses can reach one element in different iterations.
//!
//! They never do if no integers satisfy their bounds, conditions and subscripts together. They certainly do if there
//! is a solution that leans on nothing unknown, for each of several very different values of the symbolic sizes.

use std::collections::{BTreeMap, BTreeSet};

use super::accesses::{Access, Accesses, Opaque, THREADS};
use super::affine::{Affine, Atom};
use super::formula::Formula;
use super::solver::{Answer, Point, evaluate, solve};
use super::witness::{Role, witness};
use crate::ir::LoopId;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Overlap {
    Never,
    /// The second access reaches, this many iterations later, what the first reached.
    AtDistance(i64),
    /// Both reach the same elements in one iteration after another.
    Always,
    /// Some iterations meet, at no fixed distance.
    Sometimes,
    /// As `Always`, provided that two iterations take a branch that depends on data.
    Conditionally,
    Unknown,
}

impl Overlap {
    pub fn is_proven(self) -> bool {
        matches!(self, Self::AtDistance(_) | Self::Always | Self::Sometimes)
    }
}

/// A CUDA kernel may count on its block being no wider than this.
const FEWEST_THREADS: i64 = 8;
/// Marks an atom's value at the second access.
const SECOND: u32 = 1 << 30;
/// Marks the count of a strided loop's passes.
const PASSES: u32 = 1 << 29;

fn toggled(atom: Atom, change: fn(u32) -> u32) -> Atom {
    match atom {
        Atom::Index(id) => Atom::Index(LoopId(change(id.0))),
        Atom::Opaque(index) => Atom::Opaque(change(index)),
    }
}

fn plain(atom: Atom) -> Atom {
    toggled(atom, |number| number & !SECOND)
}

fn index(id: LoopId) -> Affine {
    Affine::atom(Atom::Index(id))
}

impl Accesses {
    /// How two accesses in a loop meet in different iterations of it, all outer loops being equal.
    pub fn overlap(&self, carrier: LoopId, first: &Access, second: &Access) -> Overlap {
        let inner = |access: &Access| access.loops.iter().copied().skip_while(|id| *id != carrier).collect::<Vec<_>>();
        let pair = Pair { accesses: self, sides: [first, second], moving: [inner(first), inner(second)].concat() };
        if pair.is_plainly_apart(carrier) { Overlap::Never } else { pair.across(carrier).unwrap_or(Overlap::Unknown) }
    }

    /// As `overlap`, if the one comparison of real data that guards them holds. Unlike a mask or a test of integers,
    /// such a comparison is no colouring.
    pub fn overlap_if_taken(&self, carrier: LoopId, first: &Access, second: &Access) -> Overlap {
        let is_threshold = |guard: &Formula| match guard.atoms()[..] {
            [only] => self.opaque(only).is_some_and(|opaque| opaque.is_threshold),
            _ => false,
        };
        let Some(test) = first.guards.iter().find(|guard| is_threshold(guard)) else { return Overlap::Unknown };
        let [first, second] = [first, second].map(|access| Access {
            guards: access.guards.iter().filter(|guard| *guard != test).cloned().collect(),
            ..access.clone()
        });
        self.overlap(carrier, &first, &second)
    }

    /// How accesses in one nest meet at different places in its order, in different passes of a loop around it.
    pub fn overlap_across_passes(&self, around: LoopId, sides: [&Access; 2], nest: &[LoopId]) -> Overlap {
        let moving = sides.iter().flat_map(|side| side.loops.iter().copied().skip_while(|id| *id != around)).collect();
        Pair { accesses: self, sides, moving }.between([nest; 2], Some(around)).unwrap_or(Overlap::Unknown)
    }

    /// How accesses in two different nests meet at different places in the order of their iterations. Each nest is
    /// given by the loops that are shared out, slowest first.
    pub fn overlap_between(&self, sides: [&Access; 2], nests: [&[LoopId]; 2]) -> Overlap {
        let common = sides[0].loops.iter().zip(&sides[1].loops).take_while(|(a, b)| a == b).count();
        let moving = [&sides[0].loops[common..], &sides[1].loops[common..]].concat();
        Pair { accesses: self, sides, moving }.between(nests, None).unwrap_or(Overlap::Unknown)
    }
}

#[derive(Clone)]
struct Pair<'a> {
    accesses: &'a Accesses,
    sides: [&'a Access; 2],
    /// The loops whose indices may differ between the two.
    moving: Vec<LoopId>,
}

impl Pair<'_> {
    fn moves(&self, atom: Atom) -> bool {
        match plain(atom) {
            Atom::Opaque(number) if number & PASSES != 0 => self.moving.contains(&LoopId(number & !PASSES)),
            atom => self.moving.iter().any(|id| self.accesses.varies(atom, *id)),
        }
    }

    fn at(&self, side: usize, atom: Atom) -> Atom {
        if side == 1 && self.moves(atom) { toggled(atom, |number| number | SECOND) } else { atom }
    }

    fn second(&self, value: &Affine) -> Affine {
        value.renamed(&|atom| self.at(1, atom))
    }

    /// It may differ between the two, in a way that the solver knows nothing of.
    fn is_unknown(&self, atom: Atom) -> bool {
        self.accesses.opaque(plain(atom)).is_some_and(|opaque| opaque.definition.is_none()) && self.moves(atom)
    }

    /// Settles the commonest cases without the solver.
    fn is_plainly_apart(&self, carrier: LoopId) -> bool {
        let own = Atom::Index(carrier);
        self.sides[0].subscripts.iter().zip(&self.sides[1].subscripts).any(|(a, b)| {
            a.terms == b.terms
                && (a.constant == b.constant) == (a.coefficient(own) != 0)
                && a.atoms().all(|atom| atom == own || !self.moves(atom))
        })
    }

    fn across(&self, carrier: LoopId) -> Option<Overlap> {
        let (own, other) = (index(carrier), self.second(&index(carrier)));
        let apart = Formula::unequal(&own, &other)?;
        let possible = self.system(&apart, None)?;
        if solve(&possible) == Answer::No {
            return Some(Overlap::Never);
        }
        let [first, second] = self.sides;
        let stays = !self.sides.iter().any(|access| self.accesses.moves_with(access, carrier));
        // Any one solution is proof, so it may be sought among those in which more is equal.
        let mut narrowed = self.clone();
        let is_same = stays && first.subscripts == second.subscripts && first.loops == second.loops;
        narrowed.moving.retain(|id| *id == carrier || !(is_same || self.accesses.synchronized.contains(id)));
        let system = narrowed.system(&apart, Some(&[carrier]))?;
        let is_conditional = system.iter().flat_map(Formula::atoms).any(|atom| narrowed.is_unknown(atom));
        if stays {
            (!is_conditional || narrowed.has_plain_conditions(carrier)).then_some(())?;
            narrowed.witness(&system)?;
            return Some(if is_conditional { Overlap::Conditionally } else { Overlap::Always });
        }
        let step = self.accesses.ranges[&carrier].step.filter(|_| !is_conditional)?;
        let gap = evaluate(&other.minus(&own)?, &narrowed.witness(&system)?)?;
        let elsewhere = Formula::unequal(&other, &own.plus(1, &Affine::constant(gap))?)?;
        let is_fixed = solve(possible.iter().chain([&elsewhere])) == Answer::No;
        if is_fixed {
            return Some(Overlap::AtDistance(gap / step));
        }
        // `a(3 * i + d)` meets itself only if `d` has more than three values, which a symbolic bound does not show.
        narrowed.witness(&[system, narrowed.first_two_passes(carrier)?].concat()).map(|_| Overlap::Sometimes)
    }

    /// Keeps each inner loop whose count is not a constant to its first two passes.
    fn first_two_passes(&self, carrier: LoopId) -> Option<Vec<Formula>> {
        let mut limits = Vec::new();
        for (side, access) in self.sides.into_iter().enumerate() {
            for id in access.loops.iter().skip_while(|id| **id != carrier).skip(1) {
                let range = &self.accesses.ranges[id];
                if let Some(step) = range.step.filter(|_| range.first.terms != range.last.terms) {
                    let passed = index(*id).minus(&range.first)?.times(step.signum())?;
                    limits.push(
                        Formula::exceeds(&Affine::constant(step.saturating_abs()), &passed, 0)?
                            .renamed(&|atom| self.at(side, atom)),
                    );
                }
            }
        }
        Some(limits)
    }

    fn between(&self, nests: [&[LoopId]; 2], around: Option<LoopId>) -> Option<Overlap> {
        let ranges = nests.map(|nest| nest.iter().map(|id| &self.accesses.ranges[id]).collect::<Vec<_>>());
        let pairs = || ranges[0].iter().zip(&ranges[1]);
        let is_alike = nests[0].len() == nests[1].len()
            && pairs().all(|(a, b)| a.step.map(i64::saturating_abs) == b.step.map(i64::saturating_abs))
            && pairs().skip(1).all(|(a, b)| {
                let spans = [a, b].map(|range| range.last.minus(&range.first));
                spans[0].as_ref().zip(spans[1].as_ref()).is_some_and(|(a, b)| a == b || a.terms != b.terms)
            });
        let passed = |id: &LoopId| {
            let range = &self.accesses.ranges[id];
            index(*id).minus(&range.first)?.times(range.step.map_or(1, i64::signum))
        };
        // Loops of different lengths are cut into different pieces, so a shifted iteration may change hands.
        let differs = |(a, b): (&LoopId, &LoopId)| {
            let [own, other] = [a, b].map(|id| &self.accesses.ranges[id]);
            let mut ways = vec![Formula::unequal(&passed(a)?, &self.second(&passed(b)?))?];
            if own.last.minus(&own.first) != other.last.minus(&other.first) {
                ways.push(Formula::unequal(&index(*a), &self.second(&index(*b)))?);
            }
            Some(Formula::Any(ways))
        };
        let mut apart = match is_alike {
            true => Formula::Any(nests[0].iter().zip(nests[1]).map(differs).collect::<Option<_>>()?),
            false => Formula::TRUE,
        };
        if let Some(around) = around {
            apart = Formula::All(vec![apart, Formula::unequal(&index(around), &self.second(&index(around)))?]);
        }
        if solve(&self.system(&apart, None)?) == Answer::No {
            return Some(Overlap::Never);
        }
        let system = self.system(&apart, Some(&[]))?;
        let is_conditional = system.iter().flat_map(Formula::atoms).any(|atom| self.is_unknown(atom));
        self.witness(&system).map(|_| if is_conditional { Overlap::Conditionally } else { Overlap::Sometimes })
    }

    /// All that holds where the two meet. For a proof it is enough that they meet; `proof` then names the loops
    /// that are simply taken to have two passes if their step is not known.
    fn system(&self, apart: &Formula, proof: Option<&[LoopId]>) -> Option<Vec<Formula>> {
        let mut system = vec![apart.clone()];
        for (a, b) in self.sides[0].subscripts.iter().zip(&self.sides[1].subscripts) {
            let equal = self.same_subscript(a, b, proof.is_some())?;
            if proof.is_some() && equal.atoms().into_iter().any(|atom| self.is_unknown(atom)) {
                return None;
            }
            system.push(equal);
        }
        for (side, access) in self.sides.into_iter().enumerate() {
            (proof.is_none() || !access.is_reshaped).then_some(())?;
            let place = |formula: &Formula| formula.renamed(&|atom| self.at(side, atom));
            for id in &access.loops {
                system.push(place(&self.bounds(*id, proof.is_some_and(|free| !free.contains(id)))?));
            }
            if proof.is_some() && access.loops.contains(&THREADS) {
                system.push(place(&Formula::exceeds(&Affine::constant(FEWEST_THREADS), &index(THREADS), 0)?));
            }
            system.extend(access.guards.iter().map(|guard| place(guard)));
        }
        let (mut seen, mut next) = (BTreeSet::new(), 0);
        while let Some(formula) = system.get(next) {
            for atom in formula.atoms().into_iter().filter(|atom| seen.insert(*atom)) {
                let Some(Opaque { definition: Some(definition), exact_within, .. }) = self.accesses.opaque(plain(atom))
                else {
                    continue;
                };
                let side = usize::from(atom != plain(atom));
                let parts = [definition].into_iter().chain(exact_within.as_ref().filter(|_| proof.is_some()));
                system.extend(parts.map(|part| part.renamed(&|atom| self.at(side, atom))));
            }
            next += 1;
        }
        Some(system)
    }

    /// Of a loop whose step is not known, only the first pass is certain.
    fn bounds(&self, id: LoopId, is_proof: bool) -> Option<Formula> {
        let (range, own) = (&self.accesses.ranges[&id], index(id));
        let Some(((low, high), step)) = range.ends().zip(range.step) else {
            return if is_proof { Formula::equal(&own, &range.first) } else { Some(Formula::TRUE) };
        };
        let mut parts = vec![Formula::exceeds(&own, low, 0)?, Formula::exceeds(high, &own, 0)?];
        if step.saturating_abs() > 1 {
            parts.push(Formula::equal(&own, &range.first.plus(step, &Affine::atom(Atom::Opaque(id.0 | PASSES)))?)?);
        }
        Some(Formula::All(parts))
    }

    /// `i + n * j` is `k + n * m` only if both parts are equal, or else `i` and `k` lie at least `n` apart.
    fn same_subscript(&self, a: &Affine, b: &Affine, is_proof: bool) -> Option<Formula> {
        let split = |value: &Affine| {
            value.terms.iter().filter(|(atom, _)| self.moves(*atom)).find_map(|(atom, factor)| {
                let (count, stride) = self.accesses.opaque(*atom)?.product.as_ref()?;
                let is_steady = !stride.atoms().any(|atom| self.moves(atom));
                is_steady.then(|| Some((value.without(*atom), count.times(*factor)?, stride)))?
            })
        };
        let Some(((rest, count, stride), other)) = split(a).zip(split(b)).filter(|(a, b)| a.2 == b.2) else {
            return Formula::equal(a, &self.second(b));
        };
        let both = Formula::All(vec![
            self.same_subscript(&rest, &other.0, is_proof)?,
            self.same_subscript(&count, &other.1, is_proof)?,
        ]);
        let gap = rest.minus(&self.second(&other.0))?;
        // In `i + n * j - n`, whole strides stand in the first part.
        let rows = stride.terms.first().map_or(0, |(atom, factor)| gap.coefficient(*atom) / factor);
        if is_proof && rows != 0 {
            let moved = Formula::All(vec![
                self.same_subscript(&rest.plus(-rows, stride)?, &other.0, true)?,
                self.same_subscript(&count.plus(1, &Affine::constant(rows))?, &other.1, true)?,
            ]);
            return Some(Formula::Any(vec![both, moved]));
        }
        let is_far =
            Formula::Any(vec![Formula::exceeds(&gap, stride, 0)?, Formula::exceeds(&gap.times(-1)?, stride, 0)?]);
        let wraps = Formula::All(vec![is_far, Formula::unequal(&count, &self.second(&other.1))?]);
        Some(if is_proof { both } else { Formula::Any(vec![both, wraps]) })
    }

    /// Whether the unknown conditions are ordinary tests of data, which neither pick one iteration nor give each
    /// iteration elements of its own.
    fn has_plain_conditions(&self, carrier: LoopId) -> bool {
        self.sides.into_iter().all(|access| {
            let inner = access.loops.iter().skip_while(|id| **id != carrier).skip(1);
            let swept: Vec<LoopId> = inner.copied().filter(|id| self.accesses.moves_with(access, *id)).collect();
            let mut is_plain = true;
            for guard in &access.guards {
                guard.for_each_row(&mut |row, is_equality| {
                    let picks_elements = swept.iter().any(|id| self.accesses.mentions(row, *id));
                    let unknown = row.atoms().filter(|atom| self.is_unknown(*atom));
                    is_plain &= unknown.filter_map(|atom| self.accesses.opaque(atom)).all(|opaque| {
                        let picks_one = opaque.singles_out || (is_equality && opaque.gathered_along.is_empty());
                        !picks_one && (opaque.is_logical || !picks_elements)
                    });
                });
            }
            is_plain
        })
    }

    fn witness(&self, system: &[Formula]) -> Option<Point> {
        witness(system, &self.sizes(system))
    }

    /// The steady values that the bounds and subscripts depend on. A flag that only a branch tests is not among them.
    fn sizes(&self, system: &[Formula]) -> BTreeMap<Atom, Role> {
        let mut sizes: BTreeMap<Atom, Role> = BTreeMap::new();
        let opaque = |atom: Atom| self.accesses.opaque(plain(atom));
        let is_size = |atom: Atom| opaque(atom).is_some_and(|own| own.definition.is_none()) && !self.moves(atom);
        let subscripts = 1..=self.sides[0].subscripts.len();
        for (position, formula) in system.iter().enumerate() {
            formula.for_each_row(&mut |row, is_equality| {
                let has_index = row.atoms().any(|atom| matches!(atom, Atom::Index(_)));
                let is_defining = row.atoms().any(|atom| opaque(atom).is_some_and(|own| own.definition.is_some()));
                for (atom, factor) in row.terms.iter().filter(|(atom, _)| is_size(*atom)) {
                    let role = match () {
                        _ if position == 0 || subscripts.contains(&position) => Role::Offset,
                        _ if has_index && !is_equality && *factor > 0 => Role::Upper,
                        _ if has_index && !is_equality => Role::Lower,
                        _ if is_defining => Role::Operand,
                        _ if has_index => Role::Offset,
                        _ => continue,
                    };
                    sizes.entry(*atom).and_modify(|own| *own = own.and(role)).or_insert(role);
                }
            });
        }
        sizes
    }
}

//! What is known about the path that led to a state: the values of flags, and the branches taken.

use std::hash::{BuildHasher, Hash, Hasher};
use std::ops::Deref;
use std::rc::Rc;

use fortwarp_source::Span;
use rustc_hash::FxBuildHasher;

use crate::path::{Id, Path};
use crate::region::Sweep;
use crate::symbolic::{Function, Sym};

/// Older facts are forgotten.
const MAX_FACTS: usize = 10;
/// A test of a counter is tried on this many passes to see whether it ever changes.
const MAX_PASSES_TRIED: i64 = 2000;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Fact {
    Value(Path, Sym),
    /// A loop is on its first pass, or on a later one.
    Pass {
        sweep: Rc<Sweep>,
        is_first: bool,
    },
    Assumed(Assumption),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Assumption {
    pub atom: Atom,
    pub truth: bool,
    /// It was made when there were several states already, so it may go with whatever told those apart.
    pub late: bool,
    /// It depends on a counter, and so holds on some passes.
    pub periodic: bool,
    /// The branch that it leads into wrote the storage, so what follows is real if that code ever runs.
    pub acted: bool,
    pub written: Written,
}

/// A condition that is no negation. Comparing and outdating facts is most of a walk's work, hence the hash and the ids.
#[derive(Clone, Debug)]
pub(crate) struct Atom {
    hash: u64,
    value_and_ids: Rc<(Sym, Vec<Id>)>,
}

impl Atom {
    pub fn new(value: Sym) -> Self {
        let mut ids = Vec::new();
        value.for_each_id(&mut |id| ids.push(id));
        Self { hash: FxBuildHasher.hash_one(&value), value_and_ids: Rc::new((value, ids)) }
    }

    pub fn ids(&self) -> &[Id] {
        &self.value_and_ids.1
    }
}

impl Deref for Atom {
    type Target = Sym;

    fn deref(&self) -> &Sym {
        &self.value_and_ids.0
    }
}

impl PartialEq for Atom {
    fn eq(&self, other: &Self) -> bool {
        self.hash == other.hash && (Rc::ptr_eq(&self.value_and_ids, &other.value_and_ids) || **self == **other)
    }
}

impl Eq for Atom {}

impl Hash for Atom {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        hasher.write_u64(self.hash);
    }
}

/// A condition as the source has it. It takes no part in comparisons.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Written {
    pub span: Span,
    pub truth: bool,
}

impl PartialEq for Written {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl Eq for Written {}

impl Hash for Written {
    fn hash<H: Hasher>(&self, _: &mut H) {}
}

/// Whether a state is sure to be reached when its facts hold.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) enum Reach {
    #[default]
    Sure,
    /// After a branch that some pass of a loop takes.
    OnSomePass(Written),
    /// After a branch that wrote the storage.
    When(Written),
    Doubtful,
}

impl Reach {
    pub fn rank(self) -> u8 {
        match self {
            Self::Sure => 0,
            Self::OnSomePass(_) => 1,
            Self::When(_) => 2,
            Self::Doubtful => 3,
        }
    }

    pub fn best(self, other: Self) -> Self {
        if other.rank() < self.rank() { other } else { self }
    }

    fn worst(self, other: Self) -> Self {
        if other.rank() > self.rank() { other } else { self }
    }

    /// What is left of it once an assumption is forgotten.
    pub fn without(self, fact: &Fact) -> Self {
        match fact {
            Fact::Assumed(own) if own.periodic && !own.late => Self::OnSomePass(own.written).worst(self),
            Fact::Assumed(own) if own.acted && !own.late => self.worst(Self::When(own.written)),
            Fact::Assumed(_) => Self::Doubtful,
            _ => self,
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Facts {
    pub list: Vec<Fact>,
    pub reach: Reach,
}

impl Fact {
    pub fn any_id(&self, test: &mut dyn FnMut(Id) -> bool) -> bool {
        match self {
            Self::Value(path, value) => path.0.iter().any(|step| test(step.id)) || value.any_id(test),
            Self::Pass { sweep, .. } => test(sweep.counter),
            Self::Assumed(own) => own.atom.ids().iter().any(|id| test(*id)),
        }
    }

    /// Whether the loop with this counter is on its first pass, if the fact is about that.
    pub fn pass_of(&self, counter: Id) -> Option<bool> {
        match self {
            Self::Pass { sweep, is_first } if sweep.counter == counter => Some(*is_first),
            _ => None,
        }
    }

    pub fn assumption(&self) -> Option<&Assumption> {
        match self {
            Self::Assumed(own) => Some(own),
            _ => None,
        }
    }

    #[inline]
    pub fn says_the_same(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Assumed(own), Self::Assumed(other)) => own.atom == other.atom && own.truth == other.truth,
            _ => self == other,
        }
    }

    /// What an expression is known to be.
    fn decides(&self, expression: &Sym) -> Option<Sym> {
        match (self, expression) {
            (Self::Value(path, value), Sym::Var(own)) => (path == own).then(|| value.clone()),
            (Self::Pass { sweep, is_first: true }, Sym::Apply(..)) if expression.mentions(sweep.counter) => {
                Some(expression.with_value(sweep.counter, sweep.first.as_ref()?))
                    .filter(|value| matches!(value, Sym::Bool(_)))
            }
            (Self::Pass { sweep, is_first: false }, Sym::Apply(Function::Zero | Function::Positive, _)) => {
                on_later_passes(sweep, expression).map(Sym::Bool)
            }
            (Self::Assumed(own), _) => implied(&own.atom, own.truth, expression),
            _ => None,
        }
    }
}

fn implied(atom: &Sym, truth: bool, expression: &Sym) -> Option<Sym> {
    match atom {
        _ if atom == expression => Some(Sym::Bool(truth)),
        Sym::Apply(Function::Not, inner) => implied(&inner[0], !truth, expression),
        Sym::Apply(Function::And, parts) if truth => parts.iter().find_map(|part| implied(part, true, expression)),
        Sym::Apply(Function::Zero, inner) if truth && !matches!(expression, Sym::Int(_)) => {
            expression.minus(&inner[0]).map(Sym::Int)
        }
        Sym::Apply(Function::Equal, sides) if truth => match &sides[..] {
            [text @ Sym::Text(_), other] if other == expression => Some(text.clone()),
            _ => None,
        },
        _ => None,
    }
}

/// The value of a comparison, if it is the same on every pass but the first.
fn on_later_passes(sweep: &Sweep, test: &Sym) -> Option<bool> {
    let Sym::Apply(function, operands) = test else { return None };
    let (first, step) = (sweep.first.as_ref().filter(|_| test.mentions(sweep.counter))?, sweep.step?);
    let at = |value: &Sym| operands[0].with_value(sweep.counter, value).integer();
    let (second, last) = (at(&first.offset(step)), sweep.last.as_ref().and_then(at));
    if let Some(factor) = operands[0].factor_of(sweep.counter) {
        let (lowest, highest) = if (factor > 0) == (step > 0) { (second, last) } else { (last, second) };
        return match function {
            _ if lowest.is_some_and(|lowest| lowest > 0) => Some(*function == Function::Positive),
            Function::Zero => highest.is_some_and(|highest| highest < 0).then_some(false),
            _ => highest.is_some_and(|highest| highest <= 0).then_some(false),
        };
    }
    let trips = sweep.trips().filter(|trips| *trips <= MAX_PASSES_TRIED)?;
    let outcome = |pass: i64| match test.with_value(sweep.counter, &first.offset(pass.checked_mul(step)?)) {
        Sym::Bool(value) => Some(value),
        _ => None,
    };
    outcome(1).filter(|value| (2..trips).all(|pass| outcome(pass) == Some(*value)))
}

impl Facts {
    /// What is left of a condition given these facts, if they bear on it.
    pub fn simplify(&self, condition: &Atom) -> Option<Sym> {
        let bears = |fact: &Fact| condition.ids().is_empty() || fact.any_id(&mut |id| condition.ids().contains(&id));
        self.list.iter().any(bears).then_some(())?;
        let mut decide = |inner: &Sym| self.list.iter().rev().find_map(|fact| fact.decides(inner));
        Some(condition.changed(&mut decide)?.rewritten(&mut decide))
    }

    /// Whether some later pass of a loop gives a test of its counter this outcome, along with all that is assumed of
    /// that counter. `None` where that cannot be told, or nothing is assumed.
    pub fn allows_on_some_pass(&self, test: &Sym, truth: bool) -> Option<bool> {
        let sweep = self.list.iter().find_map(|fact| match fact {
            Fact::Pass { sweep, is_first: false } if test.mentions(sweep.counter) => Some(sweep),
            _ => None,
        })?;
        let assumed = self.assumptions().filter(|own| own.atom.ids().contains(&sweep.counter));
        let tests: Vec<(&Sym, bool)> = assumed.map(|own| (&*own.atom, own.truth)).chain([(test, truth)]).collect();
        let (first, step) = (sweep.first.as_ref().filter(|_| tests.len() > 1)?, sweep.step?);
        let trips = sweep.trips().filter(|trips| *trips <= MAX_PASSES_TRIED);
        for pass in 1..trips.unwrap_or(MAX_PASSES_TRIED) {
            let value = first.offset(pass.checked_mul(step)?);
            let agrees = |all: bool, (test, truth): &(&Sym, bool)| match test.with_value(sweep.counter, &value) {
                Sym::Bool(outcome) => Some(all && outcome == *truth),
                _ => None,
            };
            if tests.iter().try_fold(true, agrees)? {
                return Some(true);
            }
        }
        trips.map(|_| false)
    }

    pub fn add(&mut self, fact: Fact) {
        self.list.push(fact);
        if self.list.len() > MAX_FACTS {
            self.reach = self.reach.without(&self.list.remove(0));
        }
    }

    pub fn assumptions(&self) -> impl Iterator<Item = &Assumption> {
        self.list.iter().filter_map(Fact::assumption)
    }

    pub fn assumptions_mut(&mut self) -> impl Iterator<Item = &mut Assumption> {
        self.list.iter_mut().filter_map(|fact| if let Fact::Assumed(own) = fact { Some(own) } else { None })
    }

    pub fn has(&self, fact: &Fact) -> bool {
        self.list.iter().any(|own| own.says_the_same(fact))
    }

    fn own_assumptions<'a>(&'a self, other: &'a Self) -> impl Iterator<Item = &'a Fact> {
        self.list.iter().filter(|fact| fact.assumption().is_some() && !other.has(fact))
    }

    /// Whether the two differ only in the outcome of one test.
    pub fn complements(&self, other: &Self) -> bool {
        let (mut own, mut others) = (self.own_assumptions(other), other.own_assumptions(self));
        match (own.next(), own.next(), others.next(), others.next()) {
            (Some(Fact::Assumed(own)), None, Some(Fact::Assumed(other)), None) => own.atom == other.atom,
            _ => false,
        }
    }

    /// Keeps what holds on both paths.
    pub fn merge(&mut self, other: &Self) {
        let alone = |own: &Self, other: &Self| own.own_assumptions(other).fold(own.reach, Reach::without);
        let separately = alone(self, other).best(alone(other, self));
        self.reach = if self.complements(other) { separately.best(self.reach.worst(other.reach)) } else { separately };
        self.list.retain(|fact| other.has(fact));
        for own in self.assumptions_mut().filter(|own| !own.acted) {
            own.acted = other.assumptions().any(|other| other.acted && other.atom == own.atom);
        }
    }
}

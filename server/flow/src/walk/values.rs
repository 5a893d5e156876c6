//! Scalar values, as the outermost caller names them.

use super::{Frame, Walker};
use crate::facts::{Atom, Fact};
use crate::ops::Queue;
use crate::path::{Id, Path};
use crate::queue::{DEFAULT_QUEUE, NO_QUEUE, Token};
use crate::region::Region;
use crate::state::{self, States};
use crate::symbolic::{Function, Sym};

impl Walker<'_> {
    pub(super) fn set(&mut self, frame: &Frame, id: Id, value: Option<&(Path, Sym)>, states: &mut States) {
        state::outdate(states, &mut |own| own == id);
        let Some((path, value)) = value else { return };
        let (is_test, asked) = (value.is_test(), Some(value).filter(|value| value.asks_if_on_device()));
        let value = self.resolve(frame, value);
        let is_telling = value.is_constant() || (is_test && !value.mentions(id));
        if let (Sym::Var(path), true) = (self.resolve(frame, &Sym::Var(path.clone())), is_telling) {
            let value = Atom::new(value);
            for state in states.iter_mut() {
                let known = match asked {
                    Some(asked) => Some(self.answer_inquiries(frame, asked, state)).filter(Sym::is_constant),
                    None => Some(state.facts.simplify(&value).unwrap_or_else(|| Sym::clone(&value))),
                };
                known.into_iter().for_each(|known| state.facts.add(Fact::Value(path.clone(), known)));
            }
        }
    }

    /// An expression in terms of the outermost caller's variables, with the program's constants filled in.
    pub(super) fn resolve(&self, frame: &Frame, value: &Sym) -> Sym {
        self.resolved(frame, value).unwrap_or_else(|| value.clone())
    }

    /// As `resolve`, and `None` if it stays as it is.
    pub(super) fn resolved(&self, frame: &Frame, value: &Sym) -> Option<Sym> {
        let binding = |path: &Path| frame.context.bindings.iter().find(|binding| binding.dummy == path.root());
        let passed = |path: &Path| match binding(path)?.value.as_ref().filter(|_| path.0[0].element.is_none())? {
            Sym::Var(actual) => Some(Sym::Var(actual.joined(&path.0[1..]))),
            actual => (path.0.len() == 1).then(|| actual.clone()),
        };
        value.changed(&mut |inner| match inner {
            Sym::Apply(Function::Present, operands) => match &operands[0] {
                Sym::Var(path) => Some(binding(path).map_or(inner.clone(), |binding| binding.is_present.clone())),
                _ => None,
            },
            Sym::Var(path) => match self.graph.value_of(path.last().id) {
                Some(known) => {
                    Some(known.rewritten(&mut |own| if let Sym::Var(own) = own { passed(own) } else { None }))
                }
                None => passed(path),
            },
            _ => None,
        })
    }

    /// The elements of a variable that a region stands for here.
    pub(super) fn resolve_region(&self, frame: &Frame, variable: &Path, region: &Region) -> Region {
        let swept = frame.sweeps.iter().rev().fold(region.clone(), |region, sweep| region.swept(sweep));
        if swept.values().all(|value| self.resolved(frame, value).is_none()) {
            return swept;
        }
        let resolved = swept.rewritten(&mut |value| Some(self.resolve(frame, value)));
        let Some(ends) = frame.procedure.ends.get(&variable.last().id) else { return resolved };
        resolved.anchored(&ends.iter().map(|end| Some(self.resolve(frame, end.as_ref()?))).collect::<Vec<_>>())
    }

    pub(super) fn resolve_token(&self, frame: &Frame, token: &Token) -> Token {
        let is_unknown = |value: &Sym| self.graph.moves_default_queue && *value == DEFAULT_QUEUE;
        token.rewritten(&mut |value| Some(self.resolve(frame, value)).filter(|value| !is_unknown(value)))
    }

    pub(super) fn queue(&self, frame: &Frame, queue: &Option<Queue>) -> Option<Queue> {
        let Queue { tokens, label } = queue.as_ref()?;
        let tokens: Vec<_> = tokens.iter().map(|token| self.resolve_token(frame, token)).collect();
        (!tokens.contains(&NO_QUEUE)).then(|| Queue { tokens, label: label.clone() })
    }
}

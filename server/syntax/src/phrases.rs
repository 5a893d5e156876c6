//! Remembers the trees of phrases. `a(i) = b(i) + 1` and `x(k) = y(j) + 2` share one, so most phrases of a program
//! never reach tree-sitter, and after an edit at most the edited ones do.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, LazyLock};

use dashmap::DashMap;
use fortwarp_grammar_patches::token::{Token, TokenKind};
use fortwarp_grammar_patches::{Goal, Node, Rejection};
use rustc_hash::FxBuildHasher;

/// About 20 MB.
const CAPACITY_IN_NODES: usize = 500_000;

pub(crate) type Parsed = Result<Arc<[Node]>, Rejection>;

struct Entry {
    parsed: Parsed,
    weight: usize,
    /// Since the last sweep.
    reused: AtomicBool,
}

#[derive(Default)]
struct Cache {
    entries: DashMap<Box<[u8]>, Entry, FxBuildHasher>,
    weight: AtomicUsize,
}

static CACHE: LazyLock<Cache> = LazyLock::new(Cache::default);

pub(crate) fn parse(goal: Goal, tokens: &[Token]) -> Parsed {
    let kinds = simplest_like(goal, tokens);
    let key: Vec<u8> = std::iter::once(goal as u8).chain(kinds.iter().map(|kind| *kind as u8)).collect();
    if let Some(entry) = CACHE.entries.get(&key[..]) {
        entry.reused.store(true, Relaxed);
        return entry.parsed.clone();
    }
    let parsed: Parsed = fortwarp_grammar_patches::parse(goal, &kinds).map(Arc::from);
    let weight = 2 + parsed.as_ref().map_or(tokens.len() / 32, |nodes| nodes.iter().map(Node::size).sum());
    if CACHE.weight.fetch_add(weight, Relaxed) > CAPACITY_IN_NODES {
        CACHE.sweep();
    }
    CACHE.entries.insert(key.into(), Entry { parsed: parsed.clone(), weight, reused: AtomicBool::new(false) });
    parsed
}

/// Tokens that give the same tree: operators of one precedence are made alike, and so are constants and names where
/// either is just an operand.
fn simplest_like(goal: Goal, tokens: &[Token]) -> Vec<TokenKind> {
    use TokenKind::*;
    // Stars and slashes have other meanings in declarations.
    let is_executable = !matches!(goal, Goal::Entities | Goal::Data);
    let kind = |at: Option<usize>| at.and_then(|at| tokens.get(at)).map(|token| token.kind);
    let ends_operand = |at| matches!(kind(at), Some(Name | Number | Close));
    let is_operator = |kind| {
        matches!(
            kind,
            Plus | Minus
                | Power
                | Concatenate
                | Equal
                | NotEqual
                | Less
                | LessEqual
                | Greater
                | GreaterEqual
                | And
                | Or
        )
    };
    let simplest = |(at, token): (usize, &Token)| {
        let (before, after) = (kind(at.checked_sub(1)), kind(Some(at + 1)));
        let follows_operator = match before {
            Some(Star | Slash) => is_executable && ends_operand(at.checked_sub(2)),
            Some(Open | Colon | Equals) => true,
            Some(Comma) => is_executable,
            other => other.is_some_and(is_operator),
        };
        let is_whole_operand =
            after.is_none_or(|after| is_operator(after) || matches!(after, Star | Slash | Close | Comma | Colon));
        match token.kind {
            _ if goal == Goal::Data => token.kind,
            Minus => Plus,
            NotEqual | Less | LessEqual | Greater | GreaterEqual => Equal,
            Slash
                if is_executable && ends_operand(at.checked_sub(1)) && matches!(after, Some(Name | Number | Open)) =>
            {
                Star
            }
            Number | Text | Logical if follows_operator && is_whole_operand => Name,
            other => other,
        }
    };
    tokens.iter().enumerate().map(simplest).collect()
}

impl Cache {
    /// Keeps what was reused, as far as that leaves room for new phrases.
    fn sweep(&self) {
        self.weight.store(0, Relaxed);
        let mut kept = 0;
        self.entries.retain(|_, entry| {
            let keep = entry.reused.swap(false, Relaxed) && kept + entry.weight <= CAPACITY_IN_NODES / 4 * 3;
            kept += if keep { entry.weight } else { 0 };
            keep
        });
        self.weight.fetch_add(kept, Relaxed);
    }
}

#[cfg(test)]
mod tests {
    use fortwarp_grammar_patches::token::{Excerpt, tokenize};

    use super::*;

    #[test]
    fn simpler_tokens_give_the_same_tree() {
        for (goal, text) in [
            (Goal::Assignment, "a(1, 2:3) = -b / 2 - 3 * (1.0, -2.0) ** 2 / c(1)%d"),
            (Goal::Assignment, "a = (/ 1, -2, (3 / i, i = 1, 4) /) / 2"),
            (Goal::Assignment, "a = [character(len=3) :: 'a', 'b' // 'c'(1:1)]"),
            (Goal::Expression, "a < 1 .and. b >= 2 .or. c /= 'x' .eqv. .true."),
            (Goal::Call, "f(*10, 1, key=.true., &20)"),
            (Goal::Call, "k<<<*, 256, 0>>>(1)"),
            (Goal::Items, "'a', (b(i) / 2, i = 1, 9, 2)"),
            (Goal::Entities, "a(-1:2, *), b*8, c*(3), d /1/, e(2) /1, 2/, f = 3 / 4"),
            (Goal::LoopControl, "i = 9, 1, -1"),
            (Goal::Concurrent, "i = 1:9:2, j = 1:3, a(i) > 0"),
        ] {
            let mut tokens = Vec::new();
            tokenize(Excerpt::whole(text), 0..text.len(), &mut tokens);
            let written: Vec<TokenKind> = tokens.iter().map(|token| token.kind).collect();
            let tree = fortwarp_grammar_patches::parse(goal, &written).expect(text);
            assert_ne!(simplest_like(goal, &tokens), written, "{text}");
            assert_eq!(*parse(goal, &tokens).expect(text), *tree, "{text}");
        }
    }
}

//! Why a statement could not be read, in words for the user.

use fortwarp_grammar_patches::{MAX_BRACKETS, MAX_DEPTH, Rejection};

use super::*;

#[derive(Clone, Copy, Debug)]
pub(super) enum Fault {
    UnknownStatement,
    UnknownDirective(Token),
    Unexpected(Token),
    Incomplete,
    Malformed(Goal, CookedRange),
    TooDeep,
}

impl Fault {
    /// Something else was expected at the start of `tokens`.
    pub fn at(tokens: Tokens) -> Self {
        tokens.first().map_or(Fault::Incomplete, |&token| Fault::Unexpected(token))
    }

    pub fn rejected(rejection: Rejection, goal: Goal, tokens: Tokens) -> Self {
        match rejection {
            Rejection::TooDeep => Fault::TooDeep,
            Rejection::Malformed if tokens.last().is_none_or(|last| needs_more(last.kind)) => Fault::Incomplete,
            Rejection::Malformed => misfit(tokens).map_or(Fault::Malformed(goal, range_of(tokens)), Fault::Unexpected),
        }
    }

    pub fn explain(self, tokens: Tokens, statement: CookedRange, written: &str) -> (CookedRange, String) {
        let about = |token: Token, before: &str, after: &str| {
            let text = token.text(Excerpt::whole(written));
            (range_of(&[token]), format!("{before}`{}`{after}", &text[..text.floor_char_boundary(40)]))
        };
        let is_foreign = |token: &&Token| token.kind == T::Other && !token.text(Excerpt::whole(written)).is_ascii();
        let fault = tokens.iter().find(is_foreign).map_or(self, |token| Fault::Unexpected(*token));
        match (fault, unbalanced(tokens)) {
            (Fault::TooDeep, _) => {
                let limits = format!("over {MAX_BRACKETS} brackets or {MAX_DEPTH} operations deep");
                (statement, format!("this statement is not analysed, since it nests {limits}; split it"))
            }
            (Fault::UnknownDirective(token), _) => about(token, "", " starts no known directive"),
            (_, Some(token)) => match token.kind {
                T::UnclosedText => (range_of(&[token]), "this string has no closing quote".to_owned()),
                T::Close | T::CloseSquare => about(token, "this ", " closes nothing"),
                _ => about(token, "this ", " is never closed"),
            },
            (Fault::Unexpected(token), _) if token.kind == T::Other => {
                let letter = token.text(Excerpt::whole(written)).chars().next().unwrap_or_default();
                // Pasted blanks and dashes look like Fortran's own.
                let code = format!(" (U+{:04X}), which is no character of Fortran", u32::from(letter));
                about(token, "unexpected ", if letter.is_ascii_graphic() { "" } else { &code })
            }
            (Fault::Unexpected(token), _) => about(token, "unexpected ", ""),
            (Fault::UnknownStatement, _) => (statement, "this is not a Fortran statement".to_owned()),
            (Fault::Incomplete, _) => (statement, "this statement is incomplete".to_owned()),
            (Fault::Malformed(goal, range), _) => (range, format!("cannot read this as {}", describe(goal))),
        }
    }
}

fn describe(goal: Goal) -> &'static str {
    match goal {
        Goal::Expression => "an expression",
        Goal::Assignment => "an assignment",
        Goal::Call => "a call",
        Goal::Arguments => "a list of arguments",
        Goal::Items => "a list of values",
        Goal::Entities => "a list of declared names",
        Goal::Data => "`names / values /`",
        Goal::LoopControl => "`index = first, last`",
        Goal::Concurrent => "`index = first:last`",
        Goal::Associations => "`name => selector`",
    }
}

fn is_operand(kind: TokenKind) -> bool {
    matches!(kind, T::Name | T::Number | T::Text | T::Logical)
}

fn needs_more(kind: TokenKind) -> bool {
    !is_operand(kind) && !matches!(kind, T::Close | T::CloseSquare | T::CloseChevrons | T::Other | T::Ampersand)
}

/// A token that can be seen to be wrong from its neighbour alone.
fn misfit(tokens: Tokens) -> Option<Token> {
    let clashes = |pair: &&[Token]| match (pair[0].kind, pair[1].kind) {
        (T::Close, next) => is_operand(next),
        (T::Comma | T::Plus | T::Minus | T::Percent | T::Equals, T::Comma | T::Close) => true,
        (previous, next) => is_operand(previous) && is_operand(next),
    };
    let foreign = tokens.iter().find(|token| matches!(token.kind, T::Other | T::Ampersand));
    foreign.copied().or_else(|| tokens.windows(2).find(clashes).map(|pair| pair[1]))
}

fn unbalanced(tokens: Tokens) -> Option<Token> {
    let mut open = Vec::new();
    for &token in tokens {
        match token.kind {
            T::UnclosedText => return Some(token),
            T::Open | T::OpenSquare | T::OpenChevrons => open.push(token),
            T::Close | T::CloseSquare | T::CloseChevrons if open.pop().is_none() => return Some(token),
            _ => {}
        }
    }
    open.pop()
}

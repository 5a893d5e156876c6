//! Reads one statement. Its keywords say what it is, and tree-sitter parses the phrases between them.

mod action;
mod construct;
mod declaration;
mod definition;
mod directive;
mod expression;
mod fault;
mod header;
mod types;

use std::ops::Range;
use std::sync::Arc;

use fortwarp_grammar_patches::token::{Excerpt, Token, TokenKind, TokenKind as T, group, items, tokenize};
use fortwarp_grammar_patches::{Goal, Node};
use fortwarp_source::CookedRange;
use smol_str::SmolStr;

use crate::ast::*;
use crate::line::{Context, Line, LineKind};
use crate::phrases;
use fault::Fault;

type Tokens<'a> = &'a [Token];
type Read<V> = Result<V, Fault>;

pub(crate) struct Reader<'a> {
    written: &'a str,
    lower: Excerpt<'a>,
    /// The statement being read, without its label.
    range: CookedRange,
    /// The first fault in it. What could be read in spite of the fault is kept.
    fault: Option<Fault>,
    buffer: Vec<Token>,
    pub problems: Vec<SyntaxProblem>,
}

fn range_of(tokens: Tokens) -> CookedRange {
    tokens.first().zip(tokens.last()).map(|(first, last)| CookedRange::new(first.start, last.end)).unwrap_or_default()
}

fn starts_with(tokens: Tokens, kind: TokenKind) -> bool {
    tokens.first().is_some_and(|token| token.kind == kind)
}

/// What follows a token of this kind.
fn after(tokens: Tokens<'_>, kind: TokenKind) -> Option<Tokens<'_>> {
    starts_with(tokens, kind).then(|| &tokens[1..])
}

fn skip(tokens: Tokens<'_>, kind: TokenKind) -> Tokens<'_> {
    after(tokens, kind).unwrap_or(tokens)
}

fn parenthesized(tokens: Tokens<'_>) -> Read<(Tokens<'_>, Tokens<'_>)> {
    group(tokens).filter(|_| starts_with(tokens, T::Open)).ok_or_else(|| Fault::at(tokens))
}

/// The inside of parentheses that end the statement.
fn last_parenthesized(tokens: Tokens<'_>) -> Read<Tokens<'_>> {
    let (inside, rest) = parenthesized(tokens)?;
    nothing(rest).map(|()| inside)
}

fn nothing(tokens: Tokens) -> Read<()> {
    if tokens.is_empty() { Ok(()) } else { Err(Fault::at(tokens)) }
}

/// Whether the statement starts as `a(i)%b =` does, whatever its first name.
fn is_assignment(tokens: Tokens) -> bool {
    let mut rest = after(tokens, T::Name);
    while let Some(tokens @ [next, more @ ..]) = rest {
        rest = match next.kind {
            T::Equals | T::Arrow => return true,
            T::Percent => Some(skip(more, T::Name)),
            _ => group(tokens).map(|(_, rest)| rest),
        };
    }
    false
}

fn phrase(goal: Goal, tokens: Tokens) -> Read<Arc<[Node]>> {
    phrases::parse(goal, tokens).map_err(|rejection| Fault::rejected(rejection, goal, tokens))
}

impl<'a> Reader<'a> {
    /// `lower` is the part of `written` that will be read.
    pub fn new(written: &'a str, lower: Excerpt<'a>) -> Self {
        Self { written, lower, range: CookedRange::default(), fault: None, buffer: Vec::new(), problems: Vec::new() }
    }

    pub fn line(&mut self, range: Range<usize>, context: Context) -> Option<Line> {
        if let Some(directive) = self.directive(range.clone()) {
            return Some(Line { range: directive.range, label: None, kind: directive::line_kind(directive) });
        }
        self.with_tokens(range, false, |reader, all| {
            let label = all.first().and_then(|&first| reader.label(first));
            let tokens = &all[usize::from(label.is_some())..];
            reader.range = range_of(if tokens.is_empty() { all } else { tokens });
            let kind = reader.statement(tokens, context).unwrap_or_else(|fault| {
                reader.note(fault);
                LineKind::Statement(StatementKind::Unreadable(reader.names_in(tokens)))
            });
            (!all.is_empty()).then_some(Line { kind, label, range: reader.range })
        })
    }

    /// Runs `read` on the tokens in `range`, and reports the fault that it notes.
    fn with_tokens<V>(
        &mut self,
        range: Range<usize>,
        in_directive: bool,
        read: impl FnOnce(&mut Self, Tokens) -> V,
    ) -> V {
        let mut tokens = std::mem::take(&mut self.buffer);
        tokens.clear();
        tokenize(self.lower, range, &mut tokens);
        let value = read(self, &tokens);
        if let Some(fault) = self.fault.take() {
            let (range, message) = fault.explain(&tokens, self.range, self.written);
            let kind = match fault {
                _ if in_directive => SyntaxProblemKind::Directive,
                Fault::UnknownStatement => SyntaxProblemKind::UnknownStatement,
                _ => SyntaxProblemKind::Statement,
            };
            self.problems.push(SyntaxProblem { range, message, kind });
        }
        self.buffer = tokens;
        value
    }

    fn statement(&mut self, tokens: Tokens, context: Context) -> Read<LineKind> {
        if is_assignment(tokens) {
            return self.assignment(tokens).map(LineKind::Statement);
        }
        if let Some(kind) = self.construct(tokens, context) {
            return kind;
        }
        if let Some(kind) = self.action(tokens) {
            return kind.map(LineKind::Statement);
        }
        if let Some(kind) = self.definition(tokens, context).or_else(|| self.header(tokens, context)) {
            return Ok(kind);
        }
        let declaration = self.declaration(tokens).ok_or(Fault::UnknownStatement)?;
        Ok(LineKind::Declaration(self.or_unreadable(declaration, tokens)))
    }

    fn or_unreadable(&mut self, declaration: Read<DeclarationKind>, tokens: Tokens) -> DeclarationKind {
        self.keep_going(declaration).unwrap_or_else(|| DeclarationKind::Unreadable(self.names_in(&tokens[1..])))
    }

    fn note(&mut self, fault: Fault) {
        self.fault.get_or_insert(fault);
    }

    /// Notes a fault in a statement that must stand all the same, since the nesting depends on it.
    fn keep_going<V>(&mut self, read: Read<V>) -> Option<V> {
        read.map_err(|fault| self.note(fault)).ok()
    }

    fn text(&self, token: Token) -> &'a str {
        token.text(self.lower)
    }

    /// The first token if it is a name, and nothing otherwise.
    fn first_word(&self, tokens: Tokens) -> &'a str {
        tokens.first().filter(|token| token.kind == T::Name).map_or("", |&token| self.text(token))
    }

    /// What follows a keyword, whose words may be run together.
    fn keyword<'t>(&self, mut tokens: Tokens<'t>, mut keyword: &str) -> Option<Tokens<'t>> {
        while !keyword.is_empty() {
            let mut written =
                Some(self.first_word(tokens)).filter(|word| word.bytes().next() == keyword.bytes().next())?;
            while !written.is_empty() {
                let (word, rest) = keyword.split_once(' ').unwrap_or((keyword, ""));
                written = written.strip_prefix(word).filter(|_| !word.is_empty())?;
                keyword = rest;
            }
            tokens = &tokens[1..];
        }
        Some(tokens)
    }

    fn name(&self, token: Token) -> Name {
        Name { text: SmolStr::new(self.text(token)), range: range_of(&[token]) }
    }

    fn leading_name<'t>(&self, tokens: Tokens<'t>) -> Read<(Name, Tokens<'t>)> {
        after(tokens, T::Name).map(|rest| (self.name(tokens[0]), rest)).ok_or_else(|| Fault::at(tokens))
    }

    fn only_name(&self, tokens: Tokens) -> Read<Name> {
        let (name, rest) = self.leading_name(tokens)?;
        nothing(rest).map(|()| name)
    }

    fn optional_name(&self, tokens: Tokens) -> Read<Option<Name>> {
        (!tokens.is_empty()).then(|| self.only_name(tokens)).transpose()
    }

    fn name_list(&self, tokens: Tokens) -> Read<Vec<Name>> {
        items(tokens).map(|item| self.only_name(item)).collect()
    }

    fn names_in(&self, tokens: Tokens) -> Vec<Name> {
        tokens.iter().filter(|token| token.kind == T::Name).map(|&token| self.name(token)).collect()
    }

    fn label(&self, token: Token) -> Option<Label> {
        (token.kind == T::Number).then(|| self.text(token).parse().ok()).flatten()
    }
}

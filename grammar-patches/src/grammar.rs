//! Runs tree-sitter on one phrase of a statement.

use std::cell::RefCell;
use std::ops::{ControlFlow, Range};
use std::sync::LazyLock;

use tree_sitter::{Language, ParseOptions, ParseState, Parser, Tree, TreeCursor};

use crate::token::TokenKind;
use crate::tree::{NODE_NAMES, Node, NodeKind};
use crate::{repair, rewrite};

/// The deepest tree. Each term of a sum adds a level.
pub const MAX_DEPTH: usize = 400;
/// The most brackets within brackets.
pub const MAX_BRACKETS: usize = 100;

/// What a phrase is expected to be.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Goal {
    Expression,
    /// Both sides of `=` or `=>`.
    Assignment,
    /// What follows `call`.
    Call,
    /// A list of arguments or subscripts, without its parentheses.
    Arguments,
    /// An input or output list.
    Items,
    /// What a declaration declares.
    Entities,
    /// What follows `data`.
    Data,
    /// `i = 1, n`.
    LoopControl,
    /// The inside of a `concurrent` or `forall` header.
    Concurrent,
    /// The inside of an `associate` header.
    Associations,
}

impl Goal {
    /// The text around a phrase that makes it a statement, or a whole construct.
    fn frame(self) -> (&'static str, &'static str) {
        match self {
            Goal::Expression => ("x=", ""),
            Goal::Assignment => ("", ""),
            Goal::Call => ("call ", ""),
            Goal::Arguments => ("x=x(", ")"),
            Goal::Items => ("write(*,*)x,", ""),
            Goal::Entities => ("integer::", ""),
            Goal::Data => ("data x/1/,", ""),
            Goal::LoopControl => ("do,", "\nenddo"),
            Goal::Concurrent => ("do,concurrent(", ")\nenddo"),
            Goal::Associations => ("associate(", ")\nendassociate"),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rejection {
    Malformed,
    TooDeep,
}

static LANGUAGE: LazyLock<Language> = LazyLock::new(|| Language::new(tree_sitter_fortran::LANGUAGE));

static KINDS: LazyLock<Vec<Option<NodeKind>>> = LazyLock::new(|| {
    let mut kinds = vec![None; LANGUAGE.node_kind_count()];
    for &(name, kind) in NODE_NAMES {
        kinds[usize::from(LANGUAGE.id_for_node_kind(name, true))] = Some(kind);
    }
    kinds
});

thread_local! {
    static PARSER: RefCell<Parser> = {
        let mut parser = Parser::new();
        parser.set_language(&LANGUAGE).expect("the grammar was generated for this tree-sitter");
        RefCell::new(parser)
    };
}

/// The nodes that make up a phrase, in order. They depend on the kinds of its tokens alone.
pub fn parse(goal: Goal, tokens: &[TokenKind]) -> Result<Box<[Node]>, Rejection> {
    check_brackets(tokens)?;
    let (before, after) = goal.frame();
    let mut text = format!("program x\n{before}");
    let mut places = Vec::with_capacity(tokens.len());
    let spellings = rewrite::respell(goal, tokens).ok_or(Rejection::Malformed)?;
    for (index, spelling) in spellings.into_iter().enumerate() {
        if index > 0 && rewrite::needs_blank(tokens[index - 1], tokens[index]) {
            text.push(' ');
        }
        places.push(text.len()..text.len() + spelling.len());
        text.push_str(spelling);
    }
    text.extend([after, "\nendprogram\n"]);
    let tree = run(&text).filter(|tree| !tree.root_node().has_error()).ok_or(Rejection::Malformed)?;
    let mut nodes = Vec::new();
    copy(&mut tree.walk(), &places, 0, &mut nodes)?;
    Ok(nodes.into_iter().map(|node| repair::operators(node, tokens)).collect())
}

/// Gives up at the first error, since tree-sitter's recovery is slow and its result would not be used.
fn run(text: &str) -> Option<Tree> {
    let mut until_error =
        |state: &ParseState| if state.has_error() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) };
    let mut read = |at: usize, _| text.as_bytes().get(at..).unwrap_or_default();
    PARSER.with_borrow_mut(|parser| {
        parser.reset();
        parser.parse_with_options(&mut read, None, Some(ParseOptions::new().progress_callback(&mut until_error)))
    })
}

/// A phrase must not close the brackets of its frame. A sum that is far too long is not worth parsing.
fn check_brackets(tokens: &[TokenKind]) -> Result<(), Rejection> {
    let (mut depth, mut terms) = (0usize, 0);
    for token in tokens {
        match token {
            TokenKind::Comma => terms = 0,
            TokenKind::Plus | TokenKind::Minus if depth == 0 && terms > 10 * MAX_DEPTH => {
                return Err(Rejection::TooDeep);
            }
            TokenKind::Plus | TokenKind::Minus if depth == 0 => terms += 1,
            TokenKind::Open | TokenKind::OpenSquare if depth == MAX_BRACKETS => return Err(Rejection::TooDeep),
            TokenKind::Open | TokenKind::OpenSquare => depth += 1,
            TokenKind::Close | TokenKind::CloseSquare => depth = depth.checked_sub(1).ok_or(Rejection::Malformed)?,
            _ => {}
        }
    }
    if depth == 0 && !tokens.is_empty() { Ok(()) } else { Err(Rejection::Malformed) }
}

/// Copies the known nodes that lie within the phrase. `places` holds the bytes of each token.
fn copy(cursor: &mut TreeCursor, places: &[Range<usize>], depth: usize, out: &mut Vec<Node>) -> Result<(), Rejection> {
    let node = cursor.node();
    let kind = KINDS.get(usize::from(node.kind_id())).copied().flatten();
    if kind.is_none() && node.child_count() == 0 {
        return Ok(());
    }
    if depth > MAX_DEPTH {
        return Err(Rejection::TooDeep);
    }
    let bytes = node.byte_range();
    let is_inside = places[0].start <= bytes.start && bytes.end <= places[places.len() - 1].end;
    let kind = kind.filter(|_| is_inside);
    let mut children = Vec::new();
    if kind != Some(NodeKind::Atom) && cursor.goto_first_child() {
        loop {
            copy(cursor, places, depth + 1, if kind.is_some() { &mut children } else { out })?;
            if !cursor.goto_next_sibling() {
                break;
            }
        }
        cursor.goto_parent();
    }
    if let Some(kind) = kind {
        let start = places.partition_point(|place| place.end <= bytes.start) as u32;
        let end = places.partition_point(|place| place.start < bytes.end) as u32;
        out.push(Node { kind, start, end, children: children.into() });
    }
    Ok(())
}

//! Hover: each provider says what it knows about the cursor, and the answers are shown one below the other.

use fortwarp_source::Span;
use fortwarp_workspace::without_waiting;

use crate::{Cursor, kernels, navigation, residency};

#[derive(Clone, Debug, PartialEq)]
pub struct Hover {
    /// What the answer is about.
    pub span: Span,
    pub blocks: Vec<Block>,
}

/// No block holds markup, so source text can go into any of them as it is.
#[derive(Clone, Debug, PartialEq)]
pub enum Block {
    Fortran(String),
    /// Lines whose columns must stay aligned.
    Table(String),
    /// Sentences, in which `backticks` mark code.
    Prose(String),
}

impl Block {
    pub fn text(&self) -> &str {
        let (Block::Fortran(text) | Block::Table(text) | Block::Prose(text)) = self;
        text
    }
}

type Provider = fn(&Cursor) -> Option<Hover>;

/// What any Fortran server says.
const GENERAL_PROVIDERS: &[Provider] = &[navigation::macro_hover, navigation::declaration_hover];

/// What only fortwarp says, in the order shown.
const GPU_PROVIDERS: &[Provider] = &[
    crate::directives::hover,
    crate::loops::hover,
    residency::implicit_copies_hover,
    residency::clause_hover,
    residency::array_hover,
    residency::loop_hover,
];

/// With `general` off, leaves out what another Fortran server would repeat. A kernel's mapping comes first.
pub fn hover(cursor: &Cursor, general: bool, figures: Option<&dyn kernels::Figures>) -> Option<Hover> {
    gather(cursor, general, figures, |provider| provider())
}

/// As `hover`, but says so instead of waiting for an analysis of the whole program. Also tells whether it is complete.
pub fn hover_at_once(cursor: &Cursor, general: bool, figures: Option<&dyn kernels::Figures>) -> (Option<Hover>, bool) {
    let mut is_complete = true;
    let mut hover = gather(cursor, general, figures, |provider| {
        let answer = without_waiting(provider);
        is_complete &= answer.is_some();
        answer.flatten()
    });
    if !is_complete {
        let note = "More is being worked out: hover again in a moment.";
        let empty = || Hover { span: cursor.span(cursor.point()), blocks: Vec::new() };
        hover.get_or_insert_with(empty).blocks.push(Block::Prose(note.into()));
    }
    (hover, is_complete)
}

fn gather(
    cursor: &Cursor,
    general: bool,
    figures: Option<&dyn kernels::Figures>,
    mut ask: impl FnMut(&dyn Fn() -> Option<Hover>) -> Option<Hover>,
) -> Option<Hover> {
    let mapping = ask(&|| kernels::hover(cursor, figures?));
    let providers = GENERAL_PROVIDERS.iter().filter(|_| general).chain(GPU_PROVIDERS);
    mapping.into_iter().chain(providers.filter_map(|provider| ask(&|| provider(cursor)))).reduce(|mut first, next| {
        first.blocks.extend(next.blocks);
        first
    })
}

#[test]
fn a_hover_in_haste_has_the_declaration_and_says_what_is_to_come() {
    let fixture = crate::fixture::Fixture::new("real :: a(9)\n!$acc enter data copyin(a)\nprint *, a\nend");
    let source = &fixture.snapshot.sources()[0];
    let offset = source.cooked.text.rfind('a').unwrap() as u32;
    let cursor = Cursor { snapshot: &fixture.snapshot, source, offset };
    let text = |hover: Option<Hover>| hover.unwrap().blocks.iter().map(Block::text).collect::<String>();

    let (at_once, is_complete) = hover_at_once(&cursor, true, None);
    let at_once = text(at_once);
    assert!(!is_complete && at_once.contains("a(9)") && at_once.contains("hover again"), "{at_once}");
    assert!(!at_once.contains("on device") && text(hover(&cursor, true, None)).contains("on device"));
}

#[test]
fn a_hover_in_haste_does_not_judge_a_host_loop() {
    let fixture = crate::fixture::Fixture::new("real :: a(9)\n!$acc wait\ndo i = 1, 9\na(i) = 0\nend do\nend");
    let source = &fixture.snapshot.sources()[0];
    let cursor =
        Cursor { snapshot: &fixture.snapshot, source, offset: source.cooked.text.find("do i").unwrap() as u32 };
    assert!(crate::loops::hover(&cursor).is_some());
    assert_eq!(without_waiting(|| crate::loops::hover(&cursor)), None);
}

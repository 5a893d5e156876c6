//! The syntax tree. Names are lower case, and every range is in the file's cooked text.

mod body;
mod declaration;
mod directive;
mod expression;
mod statement;
mod walk;

pub use body::Body;
pub use declaration::*;
pub use directive::*;
pub use expression::*;
pub use statement::*;

use fortwarp_source::CookedRange;
use smol_str::SmolStr;

#[derive(Clone, Debug, PartialEq)]
pub struct Name {
    pub text: SmolStr,
    pub range: CookedRange,
}

/// What was understood of one file, with the problems beside it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct File {
    pub units: Vec<Unit>,
    pub problems: Vec<SyntaxProblem>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct SyntaxProblem {
    pub range: CookedRange,
    pub message: String,
    pub kind: SyntaxProblemKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SyntaxProblemKind {
    /// In a directive line, which a compiler with that model off reads as a comment.
    Directive,
    /// The line starts no statement that Fortran has.
    UnknownStatement,
    Statement,
    /// The statement is fine by itself, but does not fit those around it.
    Nesting,
}

impl SyntaxProblem {
    pub fn is_in_directive(&self) -> bool {
        self.kind == SyntaxProblemKind::Directive
    }
}

/// A program unit, a contained procedure or an interface body.
#[derive(Clone, Debug, PartialEq)]
pub struct Unit {
    pub kind: UnitKind,
    /// Absent for a main program with no `program` statement, and an unnamed `block data`.
    pub name: Option<Name>,
    /// From the opening statement to the `end` statement.
    pub range: CookedRange,
    /// The opening statement.
    pub header: CookedRange,
    pub signature: Signature,
    pub declarations: Vec<Declaration>,
    /// Statement functions stand here as assignments, since only name resolution can tell them apart.
    pub body: Body,
    pub contained: Vec<Unit>,
    /// Of its own, declarative or not, in any model.
    pub has_directives: bool,
}

impl Unit {
    /// A unit with no name and nothing in it.
    pub(crate) fn new(kind: UnitKind, header: CookedRange) -> Self {
        let (signature, declarations, body, contained) = Default::default();
        Self {
            kind,
            name: None,
            range: header,
            header,
            signature,
            declarations,
            body,
            contained,
            has_directives: false,
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum UnitKind {
    Program,
    Module,
    Submodule {
        ancestor: Name,
        parent: Option<Name>,
    },
    Subroutine,
    Function,
    /// `module procedure name`, whose signature is that of its interface.
    SeparateProcedure,
    BlockData,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Signature {
    /// An alternate return is a dummy named `*`.
    pub dummies: Vec<Name>,
    pub result: Option<Name>,
    pub result_type: Option<TypeSpec>,
    /// `pure`, `elemental`, `recursive`, `module`, and CUDA's `global`, `device` and `host`.
    pub prefixes: Vec<Name>,
    /// The arguments of CUDA's `launch_bounds`.
    pub launch_bounds: Vec<Expr>,
}

use fortwarp_source::Span;
use smol_str::SmolStr;

use super::{Expr, Statement};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Model {
    OpenAcc,
    OpenMp,
    Cuda,
    Stdpar,
}

impl Model {
    pub fn name(self) -> &'static str {
        match self {
            Self::OpenAcc => "openacc",
            Self::OpenMp => "openmp",
            Self::Cuda => "cuda",
            Self::Stdpar => "stdpar",
        }
    }
}

/// A directive with the statements that it governs: a block, a loop, or the statements of an `atomic`.
///
/// Under `stdpar`, an outermost `do concurrent` in host code lies in a region of that name, with no clauses.
#[derive(Clone, Debug)]
pub struct Region {
    /// With the clauses of its `end` directive, such as `nowait`.
    pub directive: Directive,
    /// Absent where it is optional or missing. A block with no end takes the rest of its statement list.
    pub end: Option<Span>,
    pub body: Vec<Statement>,
}

#[derive(Clone, Debug)]
pub struct Directive {
    pub model: Model,
    /// Its words with single blanks: `parallel loop`, `target enter data`, `kernel do`.
    pub name: SmolStr,
    /// What follows the name in parentheses: `wait(1)`, `routine(f)`, `kernel do(2)`.
    pub argument: Option<Clause>,
    pub clauses: Vec<Clause>,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub struct Clause {
    /// In its current spelling: `pcopy` and `present_or_copy` are `copy`, and `update host` is `self`.
    pub name: SmolStr,
    /// What precedes the colon, and the words of clauses that take no variables, such as `default(present)`.
    pub modifiers: Vec<SmolStr>,
    /// A common block gives each of its members.
    pub arguments: Vec<Expr>,
    pub span: Span,
}

/// What a directive applies to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Association {
    Block,
    Loop,
    Atomic,
    Standalone,
}

impl Association {
    pub fn of(model: Model, name: &str) -> Self {
        let last = name.rsplit(' ').next().unwrap_or_default();
        match (model, last) {
            (_, "atomic") => Self::Atomic,
            (Model::Cuda | Model::Stdpar, _) | (_, "loop") => Self::Loop,
            (_, "data") if name.contains("enter") || name.contains("exit") => Self::Standalone,
            (Model::OpenAcc, "parallel" | "kernels" | "serial" | "data" | "host_data") => Self::Block,
            (Model::OpenMp, _) if name.starts_with("declare") => Self::Standalone,
            (Model::OpenMp, "do" | "simd" | "distribute" | "taskloop" | "tile" | "unroll") => Self::Loop,
            (
                Model::OpenMp,
                "parallel" | "teams" | "target" | "data" | "sections" | "single" | "workshare" | "workdistribute"
                | "task" | "taskgroup" | "master" | "masked" | "critical" | "ordered" | "scope" | "assume",
            ) => Self::Block,
            _ => Self::Standalone,
        }
    }
}

impl Directive {
    pub fn has_word(&self, word: &str) -> bool {
        self.name.split(' ').any(|own| own == word)
    }

    pub fn clause(&self, name: &str) -> Option<&Clause> {
        self.clauses.iter().find(|clause| clause.name == name)
    }

    pub fn has_clause(&self, name: &str) -> bool {
        self.clause(name).is_some()
    }

    /// The first argument of a clause.
    pub fn value(&self, name: &str) -> Option<&Expr> {
        self.clause(name)?.arguments.first()
    }

    pub fn association(&self) -> Association {
        match Association::of(self.model, &self.name) {
            Association::Block
                if self.name == "ordered" && (self.has_clause("depend") || self.has_clause("doacross")) =>
            {
                Association::Standalone
            }
            association => association,
        }
    }

    /// Whether it starts code that runs on the device.
    pub fn is_compute(&self) -> bool {
        let first = self.name.split(' ').next().unwrap_or_default();
        match self.model {
            Model::OpenAcc => matches!(first, "parallel" | "kernels" | "serial"),
            Model::OpenMp => first == "target" && !self.has_word("data") && !self.has_word("update"),
            Model::Cuda | Model::Stdpar => true,
        }
    }
}

impl Clause {
    pub fn has_modifier(&self, modifier: &str) -> bool {
        self.modifiers.iter().any(|own| own == modifier)
    }

    /// Whether it puts its variables on the device, or requires them there.
    pub fn is_data(&self) -> bool {
        matches!(&*self.name, "copy" | "copyin" | "copyout" | "create" | "present" | "no_create" | "map")
    }
}

impl Region {
    /// Regions in one statement list may nest this deeply; further directives stand alone.
    pub const MAX_NESTING: usize = 64;
}

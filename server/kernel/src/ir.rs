//! The typed loop IR: scalar statements only, with callees inlined and array syntax turned into loops.

mod expression;
mod reduction;
mod statement;

pub use expression::*;
pub use reduction::*;
pub use statement::*;

use std::ops::Index;

use fortwarp_sema::hir::Model;
use fortwarp_sema::{ScopeId, SymbolId, Type, Value};
use fortwarp_source::Span;
use smol_str::SmolStr;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct VariableId(pub u32);

/// Also names a construct that `exit` may leave, and the place of a label.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct LoopId(pub u32);

#[derive(Clone, Debug)]
pub struct Kernel {
    pub procedure: ScopeId,
    /// `None` for a loop with no directive.
    pub model: Option<Model>,
    pub form: Form,
    /// The whole region.
    pub span: Span,
    /// The directive, or the statement that makes it a kernel.
    pub header: Span,
    pub variables: Vec<Variable>,
    pub body: Vec<Statement>,
    pub launch: WrittenLaunch,
    /// The reductions of the region's own directive, where it governs no loop.
    pub reductions: Vec<Reduction>,
    /// The scalars that a `firstprivate` clause names.
    pub firstprivate: Vec<SymbolId>,
    /// Pairs of extents that array syntax requires to be equal.
    pub conforming: Vec<(Expr, Expr)>,
    /// What could not be translated. The rest of the kernel is still there for mapping and dependences.
    pub refusals: Vec<Refusal>,
    /// The variables that a refused statement may assign, such as the arguments of a call with no source.
    pub unseen_writes: Vec<VariableId>,
    /// Where the translation departs from the source, in words for the report.
    pub notes: Vec<String>,
    /// The procedures that were inlined, each after those that it calls.
    pub callees: Vec<ScopeId>,
    /// It asks the OpenMP runtime which team or thread it is, or how many there are.
    pub counts_threads: bool,
    /// Text that the translation replaced, and that the oracle must replace likewise.
    pub replaced: Vec<(Span, &'static str)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    /// One launch, parallel where directives say so: `parallel`, `target`, `kernel do`, `do concurrent`.
    Parallel,
    /// A launch for each nest, parallel where that is proved: `kernels`, and a loop with no directive.
    Kernels,
    Serial,
    /// An `attributes(global)` procedure, which every thread runs.
    Global,
}

/// The launch shape that clauses or chevrons ask for. Axes that are left to the compiler are `None`.
#[derive(Clone, Debug, Default)]
pub struct WrittenLaunch {
    pub grid: [Option<Expr>; 3],
    pub block: [Option<Expr>; 3],
    pub workers: Option<Expr>,
    pub shared_bytes: Option<Expr>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Refusal {
    pub span: Span,
    pub reason: String,
}

#[derive(Clone, Debug)]
pub struct Variable {
    /// As the user writes it, such as `this%state`.
    pub name: SmolStr,
    /// Numeric or logical, with a known kind.
    pub ty: Type,
    pub origin: Origin,
    /// Fastest first. A member has its own dimensions and then those of the arrays that hold it.
    pub dimensions: Vec<Dimension>,
    /// How the host works out this value from other inputs.
    pub definition: Option<Expr>,
    /// Whether all threads share a scalar from outside, by the model's rules.
    pub is_shared: bool,
    /// A pointer or the target of one, so another name may reach the same memory.
    pub aliasing: Aliasing,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Aliasing {
    #[default]
    None,
    Target,
    Pointer,
}

#[derive(Clone, Debug)]
pub struct Dimension {
    pub lower: Expr,
    pub upper: Expr,
}

impl Dimension {
    pub fn extent(&self) -> Expr {
        self.upper.clone().minus(self.lower.clone()).plus(Expr::integer(1))
    }
}

#[derive(Clone, Debug)]
pub enum Origin {
    /// A variable or member from outside the kernel.
    Input(Vec<SymbolId>),
    /// A named constant, or an array of values that the source spells out.
    Constant(Option<SymbolId>, Value),
    /// One bound of the array at this path.
    Bound { path: Vec<SymbolId>, dimension: usize, is_upper: bool },
    /// One axis of the grid or block of a CUDA kernel, or its dynamic shared memory.
    Launch(LaunchValue),
    /// Private to each iteration of a loop, or with no loop to each gang.
    Local { owner: Option<LoopId>, kind: LocalKind },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LaunchValue {
    Grid(usize),
    Block(usize),
    SharedBytes,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LocalKind {
    /// Named in a `private` or `local` clause.
    Private(SymbolId),
    /// A `firstprivate` copy, a callee's or block's variable, or a loop index.
    Declared,
    Temporary,
    /// CUDA Fortran's `shared`.
    BlockShared,
}

impl Variable {
    pub fn is_array(&self) -> bool {
        !self.dimensions.is_empty()
    }

    pub fn is_local(&self) -> bool {
        matches!(self.origin, Origin::Local { .. })
    }

    /// The name of the whole variable that it is, or is a member of.
    pub fn root_name(&self) -> &str {
        self.name.split('%').next().unwrap_or_default()
    }

    pub fn is_constant(&self) -> bool {
        matches!(self.origin, Origin::Constant(..))
    }

    pub fn is_bound(&self) -> bool {
        matches!(self.origin, Origin::Bound { .. })
    }

    pub fn is_upper_bound(&self) -> bool {
        matches!(self.origin, Origin::Bound { is_upper: true, .. })
    }

    pub fn path(&self) -> Option<&[SymbolId]> {
        match &self.origin {
            Origin::Input(path) => Some(path),
            _ => None,
        }
    }
}

impl Index<VariableId> for Kernel {
    type Output = Variable;

    fn index(&self, id: VariableId) -> &Variable {
        &self.variables[id.0 as usize]
    }
}

impl Kernel {
    pub fn variables(&self) -> impl Iterator<Item = (VariableId, &Variable)> {
        self.variables.iter().enumerate().map(|(index, variable)| (VariableId(index as u32), variable))
    }

    pub fn type_at(&self, reference: &Reference) -> Type {
        match self[reference.variable].ty {
            Type::Complex(kind) if reference.part.is_some() => Type::Real(kind),
            ty => ty,
        }
    }

    /// Whether it assigns anything in single precision.
    pub fn rounds_to_single(&self) -> bool {
        written_in(&self.body).into_iter().any(|id| matches!(self[id].ty, Type::Real(4) | Type::Complex(4)))
    }

    /// Every loop, outer ones first.
    pub fn loops(&self) -> Vec<&Loop> {
        loops_in(&self.body)
    }

    /// The value of an expression that is constant in the source.
    pub fn constant(&self, expression: &Expr) -> Option<i64> {
        expression.integer_value(&|reference| match &self[reference.variable] {
            Variable { origin: Origin::Constant(_, value), .. } => value.integer(),
            Variable { origin: Origin::Bound { .. }, definition: Some(definition), .. } => self.constant(definition),
            _ => None,
        })
    }

    /// Whether a clause such as `num_gangs(1)` asks for a single gang.
    pub fn has_one_gang(&self) -> bool {
        self.launch.grid[0].as_ref().is_some_and(|gangs| self.constant(gangs) == Some(1))
    }

    pub fn constant_trips(&self, nest: &Loop) -> Option<u64> {
        fortwarp_sema::trip_count(self.constant(&nest.first)?, self.constant(&nest.last)?, self.constant(&nest.step)?)
    }
}

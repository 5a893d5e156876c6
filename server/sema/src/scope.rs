//! Scopes and the symbols that they declare, as one file states them.

use std::sync::{Arc, OnceLock};

use fortwarp_source::{CookedRange, FileId, Span};
use fortwarp_syntax::ast;
use rustc_hash::FxHashMap;
use smol_str::SmolStr;
use thin_vec::ThinVec;

use crate::LIBRARY_FILE;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ScopeId {
    pub file: FileId,
    pub index: u32,
}

impl ScopeId {
    pub fn span(self, range: CookedRange) -> Span {
        Span { file: self.file, range }
    }

    pub(crate) fn sibling(self, index: u32) -> Self {
        Self { file: self.file, index }
    }

    pub fn symbol(self, index: u32) -> SymbolId {
        SymbolId { scope: self, index }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct SymbolId {
    pub scope: ScopeId,
    pub index: u32,
}

impl SymbolId {
    /// Stands for a member of a type that is not in the workspace. It has no name, type or attributes.
    pub const UNKNOWN: Self = Self { scope: ScopeId { file: LIBRARY_FILE, index: 0 }, index: u32::MAX };
}

#[derive(Clone, Debug, Default, PartialEq)]
pub enum ScopeKind {
    Program,
    Module,
    Submodule {
        ancestor: SmolStr,
        parent: Option<SmolStr>,
    },
    Subroutine,
    Function,
    /// `module procedure name`, whose dummies are those of its interface.
    SeparateProcedure,
    BlockData,
    Type {
        extends: Option<SmolStr>,
    },
    /// A `block` or `associate` construct, or one case of `select type`.
    #[default]
    Construct,
}

#[derive(Debug, Default)]
pub struct Scope {
    pub kind: ScopeKind,
    pub name: SmolStr,
    pub name_range: CookedRange,
    pub range: CookedRange,
    pub header: CookedRange,
    /// An index among the scopes of the same file.
    pub parent: Option<u32>,
    /// An interface body, which describes a procedure defined elsewhere.
    pub is_interface: bool,
    /// For a unit: whether it has directives of its own, in any model.
    pub has_directives: bool,
    pub prefixes: Vec<SmolStr>,
    pub symbols: Vec<Symbol>,
    pub uses: Vec<ast::Use>,
    pub commons: Vec<CommonBlock>,
    /// The names in its `entry` statements.
    pub entries: Vec<ast::Name>,
    /// Sets of symbols that share storage.
    pub equivalences: Vec<Vec<u32>>,
    pub(crate) by_name: FxHashMap<SmolStr, u32>,
    pub(crate) dummies: Vec<u32>,
    pub(crate) result: Option<u32>,
    pub(crate) implicit_none: bool,
    pub(crate) implicit_rules: Vec<ast::ImplicitRule>,
    pub(crate) private_by_default: bool,
    /// Whether a name is public, where a statement or an attribute says so.
    pub(crate) access: FxHashMap<SmolStr, bool>,
    /// A declaration could not be read, so names may be missing.
    pub(crate) has_gaps: bool,
    /// The names that the unit mentions and does not declare. Their indices follow those of `symbols`. Those in
    /// declarations come first, so that editing a statement moves none that another file may hold. Both runs are sorted.
    pub(crate) undeclared: OnceLock<Vec<Symbol>>,
}

impl Scope {
    pub fn is_procedure(&self) -> bool {
        matches!(self.kind, ScopeKind::Subroutine | ScopeKind::Function | ScopeKind::SeparateProcedure)
    }

    /// A procedure or a main program, with statements of its own.
    pub fn is_executable(&self) -> bool {
        (self.is_procedure() && !self.is_interface) || self.kind == ScopeKind::Program
    }

    pub fn is_module(&self) -> bool {
        matches!(self.kind, ScopeKind::Module | ScopeKind::Submodule { .. })
    }

    pub fn is_unit(&self) -> bool {
        !matches!(self.kind, ScopeKind::Type { .. } | ScopeKind::Construct)
    }

    pub fn has_prefix(&self, prefix: &str) -> bool {
        self.prefixes.iter().any(|own| own == prefix)
    }

    pub fn is_public(&self, name: &str) -> bool {
        self.access.get(name).copied().unwrap_or(!self.private_by_default)
    }

    /// Whether a statement or an attribute makes this very name public or private.
    pub fn states_access(&self, name: &str) -> bool {
        self.access.contains_key(name)
    }

    pub fn declared(&self, name: &str) -> Option<u32> {
        self.by_name.get(name).copied()
    }
}

#[derive(Debug)]
pub struct CommonBlock {
    /// Empty for blank common.
    pub name: SmolStr,
    pub name_range: CookedRange,
    pub members: Vec<u32>,
}

#[derive(Clone, Debug, Default)]
pub struct Symbol {
    pub name: SmolStr,
    pub kind: SymbolKind,
    pub name_range: CookedRange,
    /// The statement that gives it its type, or else the first that declares it.
    pub declaration: CookedRange,
    pub attributes: Attributes,
    pub type_spec: Option<Arc<ast::TypeSpec>>,
    pub dimensions: Option<Arc<[ast::Dimension]>>,
    /// The initial value, also from a `data` statement; for an associate name, its selector.
    pub initial: Option<Arc<ast::Expr>>,
    /// The specific procedures of the generic with this name, which a type or a procedure may share.
    pub specifics: ThinVec<ast::Name>,
}

impl Symbol {
    pub fn has(&self, attributes: Attributes) -> bool {
        self.attributes.intersects(attributes)
    }

    pub fn is_constant(&self) -> bool {
        self.has(Attributes::PARAMETER)
    }

    /// Data of any kind: a variable, a named constant, a component or an associate name.
    pub fn is_data(&self) -> bool {
        matches!(self.kind, SymbolKind::Variable | SymbolKind::Alias) && !self.has(Attributes::EXTERNAL)
    }
}

#[derive(Clone, Debug, Default)]
pub enum SymbolKind {
    /// Also a named constant, a component, and an external procedure known only by its type.
    #[default]
    Variable,
    /// A name from `associate` or `select type`.
    Alias,
    /// A contained procedure or an interface body, with the index of its scope.
    Procedure(u32),
    Generic,
    /// A derived type, with the index of its scope.
    Type(u32),
    Namelist(ThinVec<ast::Name>),
    Binding(Box<Binding>),
}

#[derive(Clone, Debug)]
pub struct Binding {
    /// The procedure that it runs, or the interface of a deferred binding.
    pub procedure: ast::Name,
    pub passed_dummy: Option<SmolStr>,
}

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Attributes: u32 {
        const PARAMETER = 1;
        const ALLOCATABLE = 1 << 1;
        const POINTER = 1 << 2;
        const TARGET = 1 << 3;
        const SAVE = 1 << 4;
        const OPTIONAL = 1 << 5;
        const VALUE = 1 << 6;
        const CONTIGUOUS = 1 << 7;
        /// `intent(inout)` has both this and `INTENT_OUT`.
        const INTENT_IN = 1 << 8;
        const INTENT_OUT = 1 << 9;
        const EXTERNAL = 1 << 10;
        const INTRINSIC = 1 << 11;
        const DEVICE = 1 << 12;
        const MANAGED = 1 << 13;
        const UNIFIED = 1 << 14;
        /// CUDA Fortran's constant memory, not a named constant.
        const CONSTANT = 1 << 15;
        const SHARED = 1 << 16;
        const PINNED = 1 << 17;
        const TEXTURE = 1 << 18;
        const NOPASS = 1 << 19;
        const DEFERRED = 1 << 20;
        const ABSTRACT = 1 << 21;
        const DUMMY = 1 << 22;
        const RESULT = 1 << 23;
        const IN_COMMON = 1 << 24;
        const POLYMORPHIC = 1 << 25;
        /// No statement declares it: it is typed implicitly, or comes from something that is missing.
        const UNDECLARED = 1 << 26;
        /// An associate name whose selector has a subscript that its construct assigns.
        const OUTLIVES_SELECTOR = 1 << 27;
        /// An undeclared name that no declaration mentions.
        const ONLY_IN_STATEMENTS = 1 << 28;
        const PROTECTED = 1 << 29;
        /// This and `LEN` mark the parameters of a derived type.
        const KIND = 1 << 30;
        const LEN = 1 << 31;
    }
}

impl Attributes {
    pub(crate) fn from_keyword(keyword: &str) -> Self {
        Self::from_name(&keyword.to_ascii_uppercase()).unwrap_or_default()
    }
}

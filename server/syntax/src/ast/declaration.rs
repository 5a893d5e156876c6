//! The parts that symbols and scopes also hold are shared with them.

use std::sync::Arc;

use fortwarp_source::CookedRange;

use super::{Directive, Expr, Name, Unit};

#[derive(Clone, Debug, PartialEq)]
pub struct Declaration {
    pub kind: DeclarationKind,
    pub range: CookedRange,
}

#[derive(Clone, Debug, PartialEq)]
pub enum DeclarationKind {
    Use(Use),
    ImplicitNone,
    Implicit(Vec<ImplicitRule>),
    Import(Vec<Name>),
    /// A type declaration. With no type, an attribute statement: `dimension`, `parameter`, `save`, `external`,
    /// `private`, `attributes(device)` and so on. A bare `private`, `public` or `save` has no entities.
    Entities {
        type_spec: Option<Arc<TypeSpec>>,
        attributes: Vec<Attribute>,
        entities: Vec<Entity>,
    },
    Common(Vec<Group>),
    Namelist(Vec<Group>),
    Equivalence(Vec<Vec<Expr>>),
    Data(Vec<DataSet>),
    Enum(Vec<Entity>),
    Type(Box<TypeDefinition>),
    Interface(Interface),
    /// A declarative directive, wherever in the unit it stands: `routine`, `declare`, `declare target`,
    /// `requires`, `threadprivate` and the like.
    Directive(Box<Directive>),
    /// A declaration that could not be read, with the names in it.
    Unreadable(Vec<Name>),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Use {
    pub module: Name,
    pub only: bool,
    pub items: Arc<[UseItem]>,
}

/// Generic specifications are named as in `Interface`.
#[derive(Clone, Debug, PartialEq)]
pub struct UseItem {
    pub local: Name,
    /// The name in the module, where it differs.
    pub original: Option<Box<Name>>,
}

impl UseItem {
    pub fn name_in_module(&self) -> &Name {
        self.original.as_deref().unwrap_or(&self.local)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct ImplicitRule {
    pub type_spec: TypeSpec,
    /// Inclusive ranges of lower-case letters.
    pub letters: Vec<(u8, u8)>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum TypeSpec {
    Integer(Option<KindSpec>),
    Real(Option<KindSpec>),
    Complex(Option<KindSpec>),
    Logical(Option<KindSpec>),
    DoublePrecision,
    DoubleComplex,
    Character,
    /// `type(name)` or `class(name)`; the name is absent for `*`.
    Derived {
        name: Option<Name>,
        polymorphic: bool,
    },
    Procedure {
        interface: Option<Name>,
    },
}

#[derive(Clone, Debug, PartialEq)]
pub enum KindSpec {
    /// `real(8)`, `real(kind=dp)`.
    Kind(Box<Expr>),
    /// `complex*16`; `byte` is `integer*1`.
    Bytes(u32),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Attribute {
    Dimension(Arc<[Dimension]>),
    Intent {
        reads: bool,
        writes: bool,
    },
    /// Any other attribute by its keyword, without arguments: `allocatable`, `parameter`, `device`, `bind`.
    Keyword(Name),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Entity {
    pub name: Name,
    pub dimensions: Option<Arc<[Dimension]>>,
    /// After `=` or `=>`.
    pub initial: Option<Arc<Expr>>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Dimension {
    pub lower: Option<Expr>,
    pub upper: UpperBound,
}

#[derive(Clone, Debug, PartialEq)]
pub enum UpperBound {
    Explicit(Expr),
    /// `:`
    Deferred,
    /// `*`
    AssumedSize,
    /// `..`
    AssumedRank,
}

/// A common block, unnamed if blank, or a namelist.
#[derive(Clone, Debug, PartialEq)]
pub struct Group {
    pub name: Option<Name>,
    pub members: Vec<Entity>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct DataSet {
    pub objects: Vec<Expr>,
    /// Each value with its repeat count.
    pub values: Vec<(Option<Expr>, Expr)>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct TypeDefinition {
    pub name: Name,
    pub extends: Option<Name>,
    /// `abstract`, `public`, `private`, `bind`.
    pub attributes: Vec<Name>,
    pub components: Vec<Declaration>,
    pub bindings: Vec<Binding>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Binding {
    pub name: Name,
    pub kind: BindingKind,
    /// `nopass`, `deferred`, `private` and the like.
    pub attributes: Vec<Name>,
    /// The dummy named in `pass(...)`.
    pub passed_dummy: Option<Name>,
    pub range: CookedRange,
}

#[derive(Clone, Debug, PartialEq)]
pub enum BindingKind {
    /// The procedure after `=>`, or the interface of a deferred binding; absent when it is the binding's own name.
    Specific(Option<Name>),
    Generic(Vec<Name>),
    Final,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Interface {
    /// The generic name. Operators are spelled without blanks and in symbols: `operator(==)`, `assignment(=)`.
    pub name: Option<Name>,
    pub bodies: Vec<Unit>,
    /// The names in `procedure` and `module procedure` statements.
    pub procedures: Vec<Name>,
}

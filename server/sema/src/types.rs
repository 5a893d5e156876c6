//! The resolved type, shape and value of each symbol.

use std::cell::RefCell;
use std::sync::LazyLock;

use fortwarp_syntax::ast::{self, KindSpec, TypeSpec, UpperBound};

use crate::hir::Expr;
use crate::lower::Resolver;
use crate::{Attributes, Program, ScopeId, SymbolId, SymbolKind, Value};

/// The kind of a type whose kind constant comes from something missing.
pub const UNKNOWN_KIND: u8 = 0;

/// Declarations may refer to each other this deeply.
const MAX_DEPTH: usize = 100;

/// Kinds count bytes; those of one part, for a complex number.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Type {
    Integer(u8),
    Real(u8),
    Complex(u8),
    Logical(u8),
    Character,
    Derived(ScopeId),
    #[default]
    Unknown,
}

impl Type {
    pub const INTEGER: Self = Self::Integer(4);
    pub const LOGICAL: Self = Self::Logical(4);

    pub fn kind(self) -> Option<u8> {
        match self {
            Self::Integer(kind) | Self::Real(kind) | Self::Complex(kind) | Self::Logical(kind) => {
                Some(kind).filter(|kind| *kind != UNKNOWN_KIND)
            }
            _ => None,
        }
    }

    pub fn is_integer(self) -> bool {
        matches!(self, Self::Integer(_))
    }

    pub fn with_kind(self, kind: u8) -> Self {
        match self {
            Self::Integer(_) => Self::Integer(kind),
            Self::Real(_) => Self::Real(kind),
            Self::Complex(_) => Self::Complex(kind),
            Self::Logical(_) => Self::Logical(kind),
            other => other,
        }
    }

    /// Bytes in one value of a numeric or logical type.
    pub fn bytes(self) -> Option<u64> {
        self.kind().map(|kind| u64::from(kind) * if matches!(self, Self::Complex(_)) { 2 } else { 1 })
    }

    /// The type of an arithmetic operation on both.
    pub fn promote(self, other: Self) -> Self {
        let wider = |a: u8, b: u8| if a == UNKNOWN_KIND || b == UNKNOWN_KIND { UNKNOWN_KIND } else { a.max(b) };
        match (self, other) {
            (Self::Integer(a), Self::Integer(b)) => Self::Integer(wider(a, b)),
            (Self::Logical(a), Self::Logical(b)) => Self::Logical(wider(a, b)),
            (Self::Real(a), Self::Real(b)) => Self::Real(wider(a, b)),
            (Self::Complex(a), Self::Real(b) | Self::Complex(b)) | (Self::Real(a), Self::Complex(b)) => {
                Self::Complex(wider(a, b))
            }
            (Self::Integer(_), float @ (Self::Real(_) | Self::Complex(_)))
            | (float @ (Self::Real(_) | Self::Complex(_)), Self::Integer(_)) => float,
            _ => Self::Unknown,
        }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Declared {
    pub ty: Type,
    /// Empty for a scalar.
    pub dimensions: Vec<Dimension>,
    pub initial: Option<Expr>,
    /// The value of a named constant, where it can be worked out.
    pub value: Option<Value>,
}

#[derive(Clone, Debug)]
pub struct Dimension {
    /// Absent where it is 1, or comes from an allocation.
    pub lower: Option<Expr>,
    pub upper: Extent,
}

#[derive(Clone, Debug)]
pub enum Extent {
    Explicit(Expr),
    /// Assumed shape, allocatable or pointer.
    Deferred,
    AssumedSize,
    AssumedRank,
}

impl Declared {
    pub fn rank(&self) -> u8 {
        self.dimensions.len().min(usize::from(u8::MAX)) as u8
    }

    pub fn is_array(&self) -> bool {
        !self.dimensions.is_empty()
    }

    /// Whether its type and rank say all.
    pub(crate) fn is_plain(&self) -> bool {
        let is_open = |dimension: &Dimension| matches!(dimension, Dimension { lower: None, upper: Extent::Deferred });
        self.initial.is_none() && self.value.is_none() && self.dimensions.iter().all(is_open)
    }

    /// Only with a written `*`, as a compiler sees it. [`Program::has_assumed_size`] also knows what old code means.
    pub fn is_assumed_size(&self) -> bool {
        self.dimensions.last().is_some_and(|last| matches!(last.upper, Extent::AssumedSize))
    }
}

thread_local! {
    /// What is being resolved on this thread, to cut circular declarations short.
    static RESOLVING: RefCell<Vec<Question>> = const { RefCell::new(Vec::new()) };
}

#[derive(Clone, Copy, PartialEq)]
enum Question {
    Declaration(SymbolId),
    Type(SymbolId),
    ImplicitRule(ScopeId, u8),
}

struct Resolving;

impl Resolving {
    fn enter(question: Question) -> Option<Self> {
        RESOLVING.with_borrow_mut(|stack| {
            (stack.len() < MAX_DEPTH && !stack.contains(&question)).then(|| {
                stack.push(question);
                Self
            })
        })
    }
}

impl Drop for Resolving {
    fn drop(&mut self) {
        RESOLVING.with_borrow_mut(Vec::pop);
    }
}

impl Program {
    pub fn declared(&self, id: SymbolId) -> &Declared {
        static UNKNOWN: LazyLock<Declared> = LazyLock::new(Declared::default);
        if id == SymbolId::UNKNOWN {
            return &UNKNOWN;
        }
        let cell = self.declared_cell(id);
        if let Some(declared) = cell.get() {
            return declared;
        }
        let Some(_resolving) = Resolving::enter(Question::Declaration(id)) else { return &UNKNOWN };
        // Computed outside the cell, since two threads that wait for each other's symbols would never finish.
        let declared = self.shared(id.scope.file, self.resolve_declaration(id));
        cell.get_or_init(|| declared)
    }

    fn resolve_declaration(&self, id: SymbolId) -> Declared {
        let symbol = self.symbol(id);
        match symbol.kind {
            SymbolKind::Variable => {}
            SymbolKind::Alias => return self.resolve_alias(id),
            _ => return Declared::default(),
        }
        let mut resolver = Resolver::new(self, id.scope);
        let ty = self.type_of(id);
        let dimensions = symbol.dimensions.iter().flat_map(|dimensions| dimensions.iter());
        let dimensions = dimensions.map(|dimension| resolve_dimension(&mut resolver, dimension)).collect();
        let initial = symbol.initial.as_ref().map(|initial| resolver.expression(initial));
        let mut declared = Declared { ty, dimensions, initial, value: None };
        if symbol.is_constant() {
            declared.value = self.initial_value(&declared, &mut ());
        }
        declared
    }

    /// The type of a symbol whose declaration is being resolved, as in `big = huge(big)`.
    pub(crate) fn type_while_resolving(&self, id: SymbolId) -> Type {
        if id == SymbolId::UNKNOWN || self.declared_cell(id).get().is_some() || !self.symbol(id).is_constant() {
            return Type::Unknown;
        }
        Resolving::enter(Question::Type(id)).map_or(Type::Unknown, |_resolving| self.type_of(id))
    }

    fn type_of(&self, id: SymbolId) -> Type {
        let symbol = self.symbol(id);
        match &symbol.type_spec {
            Some(spec) => self.resolve_type(id.scope, spec),
            None => self.implicit_type(id.scope, &symbol.name).unwrap_or_default(),
        }
    }

    fn resolve_alias(&self, id: SymbolId) -> Declared {
        let symbol = self.symbol(id);
        let outer = self.hosts(id.scope).nth(1).unwrap_or(id.scope);
        let Some(selector) = &symbol.initial else { return Declared::default() };
        let selector = Resolver::new(self, outer).expression(selector);
        Declared {
            ty: symbol.type_spec.as_ref().map_or(selector.ty, |narrowed| self.resolve_type(outer, narrowed)),
            dimensions: vec![Dimension { lower: None, upper: Extent::Deferred }; usize::from(selector.rank)],
            initial: Some(selector),
            value: None,
        }
    }

    pub fn resolve_type(&self, scope: ScopeId, spec: &TypeSpec) -> Type {
        let kind = |default: u8, parts: u32| match spec.kind() {
            None => default,
            Some(KindSpec::Bytes(bytes)) => u8::try_from(bytes / parts).unwrap_or(UNKNOWN_KIND),
            Some(KindSpec::Kind(kind)) => self.kind_value(&Resolver::new(self, scope).expression(kind)),
        };
        match spec {
            TypeSpec::Integer(_) => Type::Integer(kind(4, 1)),
            TypeSpec::Real(_) => Type::Real(kind(self.settings.default_real, 1)),
            TypeSpec::Complex(_) => Type::Complex(kind(self.settings.default_real, 2)),
            TypeSpec::Logical(_) => Type::Logical(kind(4, 1)),
            TypeSpec::DoublePrecision => Type::Real(8),
            TypeSpec::DoubleComplex => Type::Complex(8),
            TypeSpec::Character => Type::Character,
            TypeSpec::Derived { name: Some(name), .. } => {
                self.lookup_type(scope, &name.text).map_or(Type::Unknown, Type::Derived)
            }
            TypeSpec::Derived { name: None, .. } | TypeSpec::Procedure { .. } => Type::Unknown,
        }
    }

    pub(crate) fn kind_value(&self, kind: &Expr) -> u8 {
        self.constant_integer(kind).and_then(|kind| u8::try_from(kind).ok()).unwrap_or(UNKNOWN_KIND)
    }

    /// `None` under `implicit none`, and for a name that only a macro could be.
    pub fn implicit_type(&self, scope: ScopeId, name: &str) -> Option<Type> {
        let letter = name.bytes().next().filter(u8::is_ascii_lowercase)?;
        for host in self.hosts(scope) {
            let scope = self.scope(host);
            let covers = |rule: &&ast::ImplicitRule| rule.letters.iter().any(|(a, z)| (*a..=*z).contains(&letter));
            if let Some(rule) = scope.implicit_rules.iter().find(covers) {
                // A rule's kind may itself be typed by that rule.
                let _resolving = Resolving::enter(Question::ImplicitRule(host, letter))?;
                return Some(self.resolve_type(host, &rule.type_spec));
            }
            if scope.implicit_none {
                return None;
            }
            if scope.is_interface {
                break;
            }
        }
        Some(if (b'i'..=b'n').contains(&letter) { Type::INTEGER } else { Type::Real(self.settings.default_real) })
    }

    /// Whether the variable keeps its storage between calls.
    pub fn is_static(&self, id: SymbolId) -> bool {
        let (symbol, scope) = (self.symbol(id), self.scope(id.scope));
        let is_saved = symbol.initial.is_some() || scope.has_prefix("save") || !scope.is_procedure() && scope.is_unit();
        matches!(symbol.kind, SymbolKind::Variable)
            && !symbol.has(Attributes::DUMMY | Attributes::RESULT)
            && (is_saved || symbol.has(Attributes::SAVE | Attributes::IN_COMMON))
    }

    /// The type as Fortran writes it, with `?` for what is not known.
    pub fn type_name(&self, ty: Type) -> String {
        let kind = ty.kind().map_or("?".to_owned(), |kind| kind.to_string());
        match ty {
            Type::Integer(_) => format!("integer({kind})"),
            Type::Real(_) => format!("real({kind})"),
            Type::Complex(_) => format!("complex({kind})"),
            Type::Logical(_) => format!("logical({kind})"),
            Type::Character => "character".to_owned(),
            Type::Derived(derived) => format!("type({})", self.scope(derived).name),
            Type::Unknown => "?".to_owned(),
        }
    }
}

fn resolve_dimension(resolver: &mut Resolver, dimension: &ast::Dimension) -> Dimension {
    let upper = match &dimension.upper {
        UpperBound::Explicit(upper) => Extent::Explicit(resolver.expression(upper)),
        UpperBound::Deferred => Extent::Deferred,
        UpperBound::AssumedSize => Extent::AssumedSize,
        UpperBound::AssumedRank => Extent::AssumedRank,
    };
    Dimension { lower: dimension.lower.as_ref().map(|lower| resolver.expression(lower)), upper }
}

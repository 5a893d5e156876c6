//! The kernel's variables: inputs, locals and the bounds of arrays. A derived type gives one for each member used.

use fortwarp_sema::hir;
use fortwarp_sema::{Attributes, Extent, Storage, SymbolId, SymbolKind, Type, Value};
use smol_str::SmolStr;

use super::Extractor;
use super::view::{Binding, View};
use crate::hash::text_code;
use crate::ir::*;

/// An index into the extractor's objects.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Root(usize);

/// A whole variable, of any type.
pub(super) struct Object {
    name: SmolStr,
    symbol: SymbolId,
    ty: Type,
    /// `None` for a variable outside the kernel.
    local: Option<(Option<LoopId>, LocalKind)>,
    storage: Option<Storage>,
    /// A private copy has the shape of the variable that it copies.
    original: Option<Root>,
}

impl<'a> Extractor<'a> {
    /// The variable outside the kernel that a symbol names.
    pub(super) fn outer_root(&mut self, symbol: SymbolId, name: &SmolStr) -> Root {
        let mut storage = Some(self.program.storage(symbol));
        if let Some(root) = self.objects.iter().position(|object| object.storage == storage).map(Root) {
            let other = self.root_symbol(root);
            let (own, seen) = (self.program.declared(symbol), self.program.declared(other));
            if other == symbol || (own.ty == seen.ty && own.rank() == seen.rank() && other.scope != symbol.scope) {
                return root;
            }
            let other = &self.program.symbol(other).name;
            self.refuse(self.span, format!("`{name}` and `{other}` share storage through `common` or `equivalence`"));
            storage = None;
        }
        let ty = self.program.declared(symbol).ty;
        self.add_object(Object { name: name.clone(), symbol, ty, local: None, storage, original: None })
    }

    fn add_object(&mut self, object: Object) -> Root {
        self.objects.push(object);
        Root(self.objects.len() - 1)
    }

    pub(super) fn root_symbol(&self, root: Root) -> SymbolId {
        self.objects[root.0].symbol
    }

    pub(super) fn root_type(&self, root: Root) -> Type {
        self.objects[root.0].ty
    }

    pub(super) fn is_outer(&self, root: Root) -> bool {
        self.objects[root.0].local.is_none()
    }

    fn local_root(&mut self, symbol: SymbolId, kind: LocalKind, original: Option<Root>) -> Root {
        let (name, ty) = (self.program.symbol(symbol).name.clone(), self.program.declared(symbol).ty);
        let local = Some((self.loops.last().copied(), kind));
        self.add_object(Object { name, symbol, ty, local, storage: None, original })
    }

    /// A new variable for a symbol, private to the innermost loop. `copied` is what it is a private copy of.
    pub(super) fn declare(&mut self, symbol: SymbolId, kind: LocalKind, copied: Option<&View>) -> View {
        let original = copied.map(|view| view.root).filter(|root| self.root_symbol(*root) == symbol);
        let root = self.local_root(symbol, kind, original);
        if let (Some(copied), None) = (copied, original) {
            self.shapes.insert((root, Vec::new()), copied.axes.clone());
        }
        let view = self.whole(root);
        self.bindings.insert(symbol, Binding::View(view.clone()));
        view
    }

    /// The same in a given shape, and not yet bound to the symbol.
    pub(super) fn local_array(&mut self, symbol: SymbolId, shape: Vec<Dimension>) -> View {
        let root = self.local_root(symbol, LocalKind::Declared, None);
        self.shapes.insert((root, Vec::new()), shape);
        self.whole(root)
    }

    fn add_variable(
        &mut self,
        name: impl Into<SmolStr>,
        ty: Type,
        origin: Origin,
        dimensions: Vec<Dimension>,
    ) -> VariableId {
        self.kernel.variables.push(Variable {
            name: name.into(),
            ty,
            origin,
            dimensions,
            definition: None,
            is_shared: false,
            aliasing: Aliasing::None,
        });
        VariableId(self.kernel.variables.len() as u32 - 1)
    }

    pub(super) fn variable_mut(&mut self, id: VariableId) -> &mut Variable {
        &mut self.kernel.variables[id.0 as usize]
    }

    pub(super) fn temporary(&mut self, name: &str, ty: Type, extents: &[Expr]) -> VariableId {
        let dimensions =
            extents.iter().map(|extent| Dimension { lower: Expr::integer(1), upper: extent.clone() }).collect();
        self.add_variable(
            name,
            ty,
            Origin::Local { owner: self.loops.last().copied(), kind: LocalKind::Temporary },
            dimensions,
        )
    }

    /// A temporary as an object, so that views can be taken of it.
    pub(super) fn temporary_view(&mut self, variable: VariableId) -> View {
        let (name, local) = (self.kernel[variable].name.clone(), Some((None, LocalKind::Temporary)));
        let ty = self.kernel[variable].ty;
        let root =
            self.add_object(Object { name, symbol: SymbolId::UNKNOWN, ty, local, storage: None, original: None });
        self.shapes.insert((root, Vec::new()), self.kernel[variable].dimensions.clone());
        self.leaves.insert((root, Vec::new()), variable);
        self.whole(root)
    }

    /// A new structure of a derived type.
    pub(super) fn temporary_structure(&mut self, ty: Type) -> Option<View> {
        let Type::Derived(derived) = ty else { return None };
        let (name, local) =
            (self.program.scope(derived).name.clone(), (self.loops.last().copied(), LocalKind::Declared));
        let root = self.add_object(Object {
            name,
            symbol: SymbolId::UNKNOWN,
            ty,
            local: Some(local),
            storage: None,
            original: None,
        });
        Some(self.whole(root))
    }

    pub(super) fn launch_value(&mut self, name: String, value: LaunchValue) -> Expr {
        let variable = self.add_variable(name, Type::INTEGER, Origin::Launch(value), Vec::new());
        self.load(variable)
    }

    pub(super) fn load(&self, variable: VariableId) -> Expr {
        self.read(Reference::scalar(variable))
    }

    pub(super) fn read(&self, reference: Reference) -> Expr {
        let ty = self.kernel.type_at(&reference);
        reference.load(ty)
    }

    /// Evaluates an expression now, so that later assignments and repeated uses do not change it.
    pub(super) fn saved(&mut self, name: &str, value: Expr) -> Expr {
        let may_change = |load: &Reference| {
            !matches!(self.kernel[load.variable].origin, Origin::Constant(..) | Origin::Bound { .. })
        };
        if self.tentative > 0 || !value.any_load(&may_change) {
            return value;
        }
        let variable = self.temporary(name, value.ty, &[]);
        self.assign(Reference::scalar(variable), value);
        self.load(variable)
    }

    /// The type to compute in. Text is held as a hash, which is enough to compare it.
    pub(super) fn machine_type(&mut self, ty: Type) -> Option<Type> {
        if !matches!(ty, Type::Character | Type::Derived(_) | Type::Unknown) && ty.kind().is_none() {
            self.note("a kind is not known; 8 bytes are assumed for reals and 4 for integers");
        }
        machine_type(ty)
    }

    fn path_name(&self, root: Root, members: &[SymbolId]) -> String {
        let names = members.iter().map(|member| self.program.symbol(*member).name.as_str());
        [self.objects[root.0].name.as_str()].into_iter().chain(names).collect::<Vec<_>>().join("%")
    }

    fn path(&self, root: Root, members: &[SymbolId]) -> Vec<SymbolId> {
        [&[self.root_symbol(root)], members].concat()
    }

    /// The variable that holds a numeric or logical object or member.
    pub(super) fn leaf(&mut self, root: Root, members: &[SymbolId]) -> VariableId {
        if let Some(variable) = self.leaves.get(&(root, members.to_vec())) {
            return *variable;
        }
        let (program, name, path) = (self.program, self.path_name(root, members), self.path(root, members));
        let last = path[path.len() - 1];
        let declared = program.declared(last);
        let Some(ty) = self.machine_type(declared.ty) else {
            let reason = match declared.ty {
                Type::Unknown => format!("the declaration of `{name}` is not in the workspace"),
                ty => format!("`{name}` is of {}, which has no GPU form", program.type_name(ty)),
            };
            self.refuse(self.span, reason);
            return self.temporary(&name, Type::INTEGER, &[]);
        };
        let dimensions = (0..=members.len()).rev().flat_map(|count| self.shape(root, &members[..count])).collect();
        let origin = match (self.objects[root.0].local, &declared.value) {
            (Some((owner, kind)), _) => Origin::Local { owner, kind },
            (None, Some(Value::Text(text))) => Origin::Constant(Some(last), Value::Integer(text_code(text))),
            (None, Some(value)) if declared.ty != Type::Character => Origin::Constant(Some(last), value.clone()),
            (None, _) => Origin::Input(path.clone()),
        };
        let has = |attributes| path.iter().any(|symbol| program.symbol(*symbol).has(attributes));
        let is_shared = !members.is_empty()
            || has(Attributes::DEVICE | Attributes::MANAGED | Attributes::ALLOCATABLE | Attributes::POINTER)
            || self.mapped.contains(&path[0])
            || self.is_declared_for_device(path[0]);
        let variable = self.add_variable(name, ty, origin, dimensions);
        self.variable_mut(variable).is_shared = is_shared;
        self.variable_mut(variable).aliasing = match () {
            _ if program.symbol(last).has(Attributes::POINTER) => Aliasing::Pointer,
            _ if has(Attributes::TARGET) => Aliasing::Target,
            _ => Aliasing::None,
        };
        self.leaves.insert((root, members.to_vec()), variable);
        variable
    }

    /// Whether a `declare` in its module gives a variable one copy on the device.
    fn is_declared_for_device(&self, symbol: SymbolId) -> bool {
        let names_it = |directive: &hir::Directive| {
            let mut items = directive.argument.iter().chain(&directive.clauses).flat_map(|clause| &clause.arguments);
            directive.has_word("declare") && items.any(|item| item.as_name() == Some(symbol))
        };
        self.program.scope(symbol.scope).is_module() && self.program.declarative(symbol.scope).iter().any(names_it)
    }

    /// The bounds of one part of a path.
    pub(super) fn shape(&mut self, root: Root, members: &[SymbolId]) -> Vec<Dimension> {
        let key = (root, members.to_vec());
        if let Some(shape) = self.shapes.get(&key) {
            return shape.clone();
        }
        // Stands in while the bounds are translated, in case they mention the array itself.
        self.shapes.insert(key.clone(), Vec::new());
        let shape = match self.objects[root.0] {
            Object { original: Some(original), .. } => self.shape(original, members),
            Object { local: Some(_), .. } => self.local_shape(root, members),
            _ => self.outer_shape(root, members),
        };
        self.shapes.insert(key, shape.clone());
        shape
    }

    /// Each bound is a variable of its own, so that sizing can choose it where the program's value is not known.
    fn outer_shape(&mut self, root: Root, members: &[SymbolId]) -> Vec<Dimension> {
        let (name, path) = (self.path_name(root, members), self.path(root, members));
        let last = path[path.len() - 1];
        let symbol = self.program.symbol(last);
        let is_allocated =
            symbol.has(Attributes::ALLOCATABLE | Attributes::POINTER) || matches!(symbol.kind, SymbolKind::Alias);
        let (mut shape, rank) = (Vec::new(), self.program.declared(last).dimensions.len());
        for (dimension, declared) in self.program.declared(last).dimensions.iter().enumerate() {
            let lower = match &declared.lower {
                Some(lower) => self.host_value(lower),
                None => (!is_allocated).then(|| Expr::integer(1)),
            };
            let upper = match &declared.upper {
                _ if dimension + 1 == rank && self.program.has_assumed_size(last) => None,
                Extent::Explicit(upper) => self.host_value(upper),
                _ => None,
            };
            let [lower, upper] = [(lower, false), (upper, true)].map(|(definition, is_upper)| {
                // A literal lower bound needs no choosing, and keeps subscripts simple.
                if let Some(literal) = definition.clone().filter(|lower| !is_upper && lower.as_integer().is_some()) {
                    return literal;
                }
                let name = format!("{}({name}, {})", if is_upper { "ubound" } else { "lbound" }, dimension + 1);
                let origin = Origin::Bound { path: path.clone(), dimension, is_upper };
                let variable = self.add_variable(name, Type::INTEGER, origin, Vec::new());
                self.variable_mut(variable).definition = definition;
                self.load(variable)
            });
            shape.push(Dimension { lower, upper });
        }
        shape
    }

    fn local_shape(&mut self, root: Root, members: &[SymbolId]) -> Vec<Dimension> {
        let symbol = members.last().copied().unwrap_or(self.root_symbol(root));
        let is_shared = self.program.symbol(symbol).has(Attributes::SHARED);
        let mut shape: Vec<Dimension> = Vec::new();
        for declared in &self.program.declared(symbol).dimensions {
            let lower = declared.lower.as_ref().map_or(Expr::integer(1), |lower| self.subscript(lower));
            let upper = match (&declared.upper, self.kernel.launch.shared_bytes.clone()) {
                (Extent::Explicit(upper), _) => self.subscript(upper),
                (Extent::AssumedSize, Some(bytes)) if is_shared => {
                    let element = Expr::integer(self.program.declared(symbol).ty.bytes().unwrap_or(8) as i64);
                    let column = shape.iter().fold(element, |size, dimension| size.times(dimension.extent()));
                    bytes.over(column).plus(lower.clone()).offset(-1)
                }
                _ => {
                    let name = self.path_name(root, members);
                    self.refused_value(self.span, format!("the local array `{name}` is allocated on the device"))
                }
            };
            shape.push(Dimension { lower, upper });
        }
        shape
    }

    /// Notes the scalars that the data regions around the kernel, or a `declare`, make shared.
    pub(super) fn share_enclosing_data(&mut self, span: fortwarp_source::Span) {
        let body = self.program.body(self.kernel.procedure);
        let regions = body.path_to(span).into_iter().filter_map(|statement| match &statement.kind {
            hir::StatementKind::Region(region) => Some(&region.directive),
            _ => None,
        });
        for directive in regions.chain(&body.declarative) {
            // OpenMP makes a scalar firstprivate even inside `target data`.
            if directive.model == hir::Model::OpenAcc || directive.is_compute() {
                let items =
                    directive.clauses.iter().filter(|clause| clause.is_data()).flat_map(|clause| &clause.arguments);
                self.mapped.extend(items.filter_map(hir::Expr::as_name));
            }
        }
    }
}

pub(crate) fn machine_type(ty: Type) -> Option<Type> {
    match ty {
        Type::Character => Some(Type::Integer(8)),
        Type::Real(4 | 8) | Type::Complex(4 | 8) | Type::Integer(1 | 2 | 4 | 8) | Type::Logical(1 | 2 | 4 | 8) => {
            Some(ty)
        }
        Type::Real(_) | Type::Complex(_) if ty.kind().is_none() => Some(ty.with_kind(8)),
        Type::Integer(_) | Type::Logical(_) if ty.kind().is_none() => Some(ty.with_kind(4)),
        _ => None,
    }
}

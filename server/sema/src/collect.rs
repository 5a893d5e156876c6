//! Gathers a file's declarations into scopes.

use std::sync::Arc;

use fortwarp_source::CookedRange;
use fortwarp_syntax::ast::{self, DeclarationKind, ExprKind, StatementKind, UnitKind};

use crate::{Attributes, Binding, CommonBlock, Scope, ScopeKind, Symbol, SymbolKind};

/// `data` statements that give more values than this leave the variable's value unknown.
const MAX_DATA_VALUES: usize = 4096;

pub(crate) fn collect_scopes(file: &ast::File) -> Vec<Scope> {
    let mut collector = Collector { scopes: Vec::new() };
    for unit in &file.units {
        collector.unit(unit, None, false);
    }
    for scope in &mut collector.scopes {
        scope.symbols.shrink_to_fit();
        scope.uses.shrink_to_fit();
    }
    collector.scopes.shrink_to_fit();
    collector.scopes
}

struct Collector {
    scopes: Vec<Scope>,
}

impl Collector {
    fn open(&mut self, scope: Scope) -> u32 {
        self.scopes.push(scope);
        self.scopes.len() as u32 - 1
    }

    fn scope(&mut self, index: u32) -> &mut Scope {
        &mut self.scopes[index as usize]
    }

    fn index_of(&mut self, scope: u32, name: &ast::Name, declaration: CookedRange) -> u32 {
        let scope = self.scope(scope);
        *scope.by_name.entry(name.text.clone()).or_insert_with(|| {
            let symbol = Symbol { name: name.text.clone(), name_range: name.range, declaration, ..Symbol::default() };
            scope.symbols.push(symbol);
            scope.symbols.len() as u32 - 1
        })
    }

    fn symbol(&mut self, scope: u32, name: &ast::Name, declaration: CookedRange) -> &mut Symbol {
        let index = self.index_of(scope, name, declaration);
        &mut self.scope(scope).symbols[index as usize]
    }

    fn unit(&mut self, unit: &ast::Unit, parent: Option<u32>, is_interface: bool) {
        let kind = match &unit.kind {
            UnitKind::Program => ScopeKind::Program,
            UnitKind::Module => ScopeKind::Module,
            UnitKind::Submodule { ancestor, parent } => ScopeKind::Submodule {
                ancestor: ancestor.text.clone(),
                parent: parent.as_ref().map(|name| name.text.clone()),
            },
            UnitKind::Subroutine => ScopeKind::Subroutine,
            UnitKind::Function => ScopeKind::Function,
            UnitKind::SeparateProcedure => ScopeKind::SeparateProcedure,
            UnitKind::BlockData => ScopeKind::BlockData,
        };
        let scope = self.open(Scope {
            kind,
            name: unit.name.as_ref().map(|name| name.text.clone()).unwrap_or_default(),
            name_range: unit.name.as_ref().map_or(unit.header, |name| name.range),
            range: unit.range,
            header: unit.header,
            parent,
            is_interface,
            has_directives: unit.has_directives,
            prefixes: unit.signature.prefixes.iter().map(|prefix| prefix.text.clone()).collect(),
            ..Scope::default()
        });
        if let (Some(parent), Some(name)) = (parent, &unit.name) {
            let symbol = self.symbol(parent, name, unit.header);
            // A separate procedure in the module of its own interface must not hide that interface.
            if unit.kind != UnitKind::SeparateProcedure || !matches!(symbol.kind, SymbolKind::Procedure(_)) {
                symbol.kind = SymbolKind::Procedure(scope);
            }
        }
        self.signature(scope, unit);
        self.declarations(scope, &unit.declarations);
        self.constructs(scope, &unit.body);
        for contained in &unit.contained {
            self.unit(contained, Some(scope), false);
        }
    }

    fn signature(&mut self, scope: u32, unit: &ast::Unit) {
        for dummy in &unit.signature.dummies {
            self.symbol(scope, dummy, unit.header).attributes |= Attributes::DUMMY;
            let index = self.index_of(scope, dummy, unit.header);
            self.scope(scope).dummies.push(index);
        }
        if unit.kind == UnitKind::Function
            && let Some(name) = unit.signature.result.as_ref().or(unit.name.as_ref())
        {
            let symbol = self.symbol(scope, name, unit.header);
            symbol.attributes |= Attributes::RESULT;
            symbol.type_spec = unit.signature.result_type.clone().map(Arc::new);
            self.scope(scope).result = Some(self.index_of(scope, name, unit.header));
        }
    }

    fn declarations(&mut self, scope: u32, declarations: &[ast::Declaration]) {
        for declaration in declarations {
            let range = declaration.range;
            match &declaration.kind {
                DeclarationKind::Use(statement) => self.scope(scope).uses.push(statement.clone()),
                DeclarationKind::ImplicitNone => self.scope(scope).implicit_none = true,
                DeclarationKind::Implicit(rules) => self.scope(scope).implicit_rules.extend(rules.iter().cloned()),
                DeclarationKind::Entities { type_spec, attributes, entities } => {
                    self.entities(scope, range, type_spec.as_ref(), attributes, entities);
                }
                DeclarationKind::Common(groups) => groups.iter().for_each(|group| self.common(scope, range, group)),
                DeclarationKind::Namelist(groups) => groups.iter().for_each(|group| self.namelist(scope, range, group)),
                DeclarationKind::Equivalence(sets) => sets.iter().for_each(|set| self.equivalence(scope, range, set)),
                DeclarationKind::Data(sets) => sets.iter().for_each(|set| self.data(scope, range, set)),
                DeclarationKind::Enum(entities) => self.enumeration(scope, range, entities),
                DeclarationKind::Type(definition) => self.derived_type(scope, range, definition),
                DeclarationKind::Interface(interface) => self.interface(scope, range, interface),
                DeclarationKind::Unreadable(_) => self.scope(scope).has_gaps = true,
                _ => {}
            }
        }
    }

    fn entities(
        &mut self,
        scope: u32,
        range: CookedRange,
        type_spec: Option<&Arc<ast::TypeSpec>>,
        written: &[ast::Attribute],
        entities: &[ast::Entity],
    ) {
        let (mut attributes, mut dimensions, mut public) = (Attributes::empty(), None, None);
        for attribute in written {
            match attribute {
                ast::Attribute::Dimension(shared) => dimensions = Some(shared.clone()),
                ast::Attribute::Intent { reads, writes } => {
                    attributes.set(Attributes::INTENT_IN, *reads);
                    attributes.set(Attributes::INTENT_OUT, *writes);
                }
                ast::Attribute::Keyword(keyword) => match keyword.text.as_str() {
                    "public" => public = Some(true),
                    "private" => public = Some(false),
                    other => attributes |= Attributes::from_keyword(other),
                },
            }
        }
        match type_spec.map(Arc::as_ref) {
            Some(ast::TypeSpec::Procedure { .. }) => attributes |= Attributes::EXTERNAL,
            Some(ast::TypeSpec::Derived { polymorphic: true, .. }) => attributes |= Attributes::POLYMORPHIC,
            _ => {}
        }
        if entities.is_empty() {
            let scope = self.scope(scope);
            scope.private_by_default |= public == Some(false);
            if attributes.contains(Attributes::SAVE) {
                scope.prefixes.push("save".into());
            }
        }
        for entity in entities {
            if let Some(public) = public {
                self.scope(scope).access.insert(entity.name.text.clone(), public);
            }
            // `public :: x`, `volatile :: x` and `save /block/` may name what another scope declares.
            let declares = type_spec.is_some() || !attributes.is_empty() || entity.dimensions.is_some();
            if !(declares || dimensions.is_some()) || entity.name.text.starts_with('/') {
                continue;
            }
            let symbol = self.symbol(scope, &entity.name, range);
            symbol.attributes |= attributes;
            if type_spec.is_some() {
                (symbol.type_spec, symbol.name_range, symbol.declaration) =
                    (type_spec.cloned(), entity.name.range, range);
            }
            if let Some(own) = entity.dimensions.clone().or_else(|| dimensions.clone()) {
                symbol.dimensions = Some(own);
            }
            if entity.initial.is_some() {
                symbol.initial = entity.initial.clone();
            }
        }
    }

    fn common(&mut self, scope: u32, range: CookedRange, group: &ast::Group) {
        let name = group.name.as_ref().map(|name| name.text.clone()).unwrap_or_default();
        self.entities(scope, range, None, &[], &group.members);
        let mut members = Vec::new();
        for member in &group.members {
            self.symbol(scope, &member.name, range).attributes |= Attributes::IN_COMMON;
            members.push(self.index_of(scope, &member.name, range));
        }
        let commons = &mut self.scope(scope).commons;
        match commons.iter_mut().find(|block| block.name == name) {
            Some(block) => block.members.extend(members),
            None => {
                let name_range = group.name.as_ref().map_or(range, |name| name.range);
                commons.push(CommonBlock { name, name_range, members });
            }
        }
    }

    fn namelist(&mut self, scope: u32, range: CookedRange, group: &ast::Group) {
        let Some(name) = &group.name else { return };
        let members = group.members.iter().map(|member| member.name.clone());
        match &mut self.symbol(scope, name, range).kind {
            SymbolKind::Namelist(earlier) => earlier.extend(members),
            kind => *kind = SymbolKind::Namelist(members.collect()),
        }
    }

    fn equivalence(&mut self, scope: u32, range: CookedRange, set: &[ast::Expr]) {
        let mut members: Vec<u32> =
            set.iter().filter_map(root_name).map(|name| self.index_of(scope, &name, range)).collect();
        let sets = &mut self.scope(scope).equivalences;
        let linked: Vec<_> = sets.extract_if(.., |other| other.iter().any(|member| members.contains(member))).collect();
        members.extend(linked.into_iter().flatten());
        members.sort_unstable();
        members.dedup();
        sets.push(members);
    }

    /// Keeps the values of whole variables: one array with all the values, or scalars with one each.
    fn data(&mut self, scope: u32, range: CookedRange, set: &ast::DataSet) {
        let mut values = Vec::new();
        for (repeat, value) in &set.values {
            let count = match repeat.as_ref().map(|repeat| &repeat.kind) {
                None => Some(1),
                Some(ExprKind::Number(digits)) => digits.parse::<usize>().ok(),
                Some(_) => None,
            };
            match count.filter(|count| values.len().saturating_add(*count) <= MAX_DATA_VALUES) {
                Some(count) => values.extend(std::iter::repeat_n(value, count)),
                None => {
                    values.clear();
                    break;
                }
            }
        }
        for (position, object) in set.objects.iter().enumerate() {
            let Some(name) = root_name(object) else { continue };
            let symbol = self.symbol(scope, &name, range);
            symbol.attributes |= Attributes::SAVE;
            if !matches!(object.kind, ExprKind::Name(_)) || values.is_empty() {
                continue;
            }
            if set.objects.len() == values.len() {
                symbol.initial = Some(Arc::new(values[position].clone()));
            } else if set.objects.len() == 1 {
                let kind = ExprKind::Array(None, values.iter().copied().cloned().collect());
                symbol.initial = Some(Arc::new(ast::Expr { kind, range }));
            }
        }
    }

    fn enumeration(&mut self, scope: u32, range: CookedRange, entities: &[ast::Entity]) {
        let expression = |kind| Box::new(ast::Expr { kind, range });
        let mut next = expression(ExprKind::Number("0".into()));
        for entity in entities {
            let symbol = self.symbol(scope, &entity.name, range);
            symbol.attributes |= Attributes::PARAMETER;
            symbol.type_spec = Some(Arc::new(ast::TypeSpec::Integer(None)));
            symbol.initial = Some(entity.initial.clone().unwrap_or(next.into()));
            let previous = expression(ExprKind::Name(entity.name.text.clone()));
            next = expression(ExprKind::Binary(ast::BinaryOp::Add, previous, expression(ExprKind::Number("1".into()))));
        }
    }

    fn derived_type(&mut self, parent: u32, range: CookedRange, definition: &ast::TypeDefinition) {
        let name = &definition.name;
        let scope = self.open(Scope {
            kind: ScopeKind::Type { extends: definition.extends.as_ref().map(|base| base.text.clone()) },
            name: name.text.clone(),
            name_range: name.range,
            range,
            header: CookedRange::new(range.start, name.range.end),
            parent: Some(parent),
            ..Scope::default()
        });
        let symbol = self.symbol(parent, name, range);
        (symbol.kind, symbol.name_range, symbol.declaration) = (SymbolKind::Type(scope), name.range, range);
        symbol.attributes |= keywords(&definition.attributes);
        for attribute in definition.attributes.iter().filter(|word| matches!(&*word.text, "public" | "private")) {
            self.scope(parent).access.insert(name.text.clone(), attribute.text == "public");
        }
        self.declarations(scope, &definition.components);
        for binding in &definition.bindings {
            if binding.kind == ast::BindingKind::Final {
                continue;
            }
            // A bare `private` among the components says nothing of the bindings.
            let is_public = binding.attributes.iter().all(|word| word.text != "private");
            self.scope(scope).access.insert(binding.name.text.clone(), is_public);
            let symbol = self.symbol(scope, &binding.name, binding.range);
            symbol.attributes |= keywords(&binding.attributes);
            match &binding.kind {
                ast::BindingKind::Specific(procedure) => {
                    symbol.kind = SymbolKind::Binding(Box::new(Binding {
                        procedure: procedure.as_ref().unwrap_or(&binding.name).clone(),
                        passed_dummy: binding.passed_dummy.as_ref().map(|dummy| dummy.text.clone()),
                    }));
                }
                ast::BindingKind::Generic(specifics) => {
                    symbol.kind = SymbolKind::Generic;
                    symbol.specifics.extend(specifics.iter().cloned());
                }
                ast::BindingKind::Final => {}
            }
        }
    }

    fn interface(&mut self, scope: u32, range: CookedRange, interface: &ast::Interface) {
        for body in &interface.bodies {
            self.unit(body, Some(scope), true);
        }
        if let Some(name) = &interface.name {
            let symbol = self.symbol(scope, name, range);
            if matches!(symbol.kind, SymbolKind::Variable) {
                symbol.kind = SymbolKind::Generic;
            }
            let bodies = interface.bodies.iter().filter_map(|body| body.name.as_ref());
            symbol.specifics.extend(interface.procedures.iter().chain(bodies).cloned());
        }
    }

    fn constructs(&mut self, scope: u32, body: &[ast::Statement]) {
        for statement in body {
            match &statement.kind {
                StatementKind::Block(block) => {
                    let inner = self.construct(scope, statement.range);
                    self.declarations(inner, &block.declarations);
                    self.constructs(inner, &block.body);
                }
                StatementKind::Associate(associate) => {
                    let inner = self.construct(scope, statement.range);
                    for (name, selector) in &associate.associations {
                        let moves = has_assigned_subscript(selector, &associate.body);
                        self.alias(inner, name, selector, associate.header)
                            .attributes
                            .set(Attributes::OUTLIVES_SELECTOR, moves);
                    }
                    self.constructs(inner, &associate.body);
                }
                StatementKind::Select(select) if select.kind != ast::SelectKind::Case => {
                    self.select_type(scope, select, statement.range);
                }
                StatementKind::Entry(name, _) => self.scope(scope).entries.push(name.clone()),
                _ => statement.bodies().into_iter().for_each(|body| self.constructs(scope, body)),
            }
        }
    }

    fn select_type(&mut self, scope: u32, select: &ast::Select, range: CookedRange) {
        let name = select.alias.clone().or_else(|| root_name(&select.selector));
        for (position, case) in select.cases.iter().enumerate() {
            let end = select.cases.get(position + 1).map_or(range.end, |next| next.header.start.saturating_sub(1));
            let inner = self.construct(scope, CookedRange::new(case.header.start, end));
            if let Some(name) = &name {
                let symbol = self.alias(inner, name, &select.selector, select.header);
                if let ast::Guard::Type(narrowed) = &case.guard {
                    symbol.type_spec = Some(Arc::new(narrowed.clone()));
                }
            }
            self.constructs(inner, &case.body);
        }
    }

    fn construct(&mut self, parent: u32, range: CookedRange) -> u32 {
        self.open(Scope { range, header: range, parent: Some(parent), ..Scope::default() })
    }

    fn alias(&mut self, scope: u32, name: &ast::Name, selector: &ast::Expr, header: CookedRange) -> &mut Symbol {
        let symbol = self.symbol(scope, name, header);
        symbol.kind = SymbolKind::Alias;
        symbol.initial = Some(Arc::new(selector.clone()));
        symbol
    }
}

fn has_assigned_subscript(selector: &ast::Expr, body: &[ast::Statement]) -> bool {
    let mut names = Vec::new();
    selector.for_each_name(&mut |name, _| names.push(name.clone()));
    let mut is_assigned = false;
    for outer in body.iter().filter(|_| names.len() > 1) {
        outer.walk(&mut |statement| {
            let assigned = match &statement.kind {
                StatementKind::Assign(target, _) => root_name(target),
                StatementKind::Do(nest) => match &nest.kind {
                    ast::LoopKind::Counted(control) => Some(control.index.clone()),
                    _ => None,
                },
                _ => None,
            };
            is_assigned |= assigned.is_some_and(|name| name.text != names[0] && names.contains(&name.text));
        });
    }
    is_assigned
}

fn keywords(names: &[ast::Name]) -> Attributes {
    names.iter().map(|name| Attributes::from_keyword(&name.text)).collect()
}

fn root_name(expression: &ast::Expr) -> Option<ast::Name> {
    match &expression.kind {
        ExprKind::Name(text) => Some(ast::Name { text: text.clone(), range: expression.range }),
        ExprKind::Apply(base, _) | ExprKind::Member(base, _) => root_name(base),
        ExprKind::ImpliedDo(items, _) => items.first().and_then(root_name),
        _ => None,
    }
}

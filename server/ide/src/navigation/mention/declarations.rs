//! The names in units and their declarations.

use fortwarp_syntax::ast::*;

use super::{Role, Walker};

impl<'a> Walker<'a> {
    pub(super) fn unit(&mut self, unit: &'a Unit) {
        if !self.touches(unit.range) {
            return;
        }
        unit.name.iter().for_each(|name| self.opened(name, unit.range, Role::Unit));
        if let UnitKind::Submodule { ancestor, parent } = &unit.kind {
            self.named([ancestor], Role::Module);
            self.named(parent, Role::Exported(ancestor));
        }
        let signature = &unit.signature;
        self.names(signature.dummies.iter().chain(&signature.result));
        self.type_spec(signature.result_type.as_ref());
        self.expressions(&signature.launch_bounds);
        self.declarations(&unit.declarations, None);
        match self.lent {
            Some((owner, body)) if std::ptr::eq(owner, unit) => self.statements(body),
            _ => self.statements(&unit.body),
        }
        unit.contained.iter().for_each(|contained| self.unit(contained));
    }

    /// `role` is that of the declared names, where they are components.
    pub(super) fn declarations(&mut self, declarations: &'a [Declaration], role: Option<Role<'a>>) {
        for declaration in declarations {
            if self.touches(declaration.range) {
                self.declaration(declaration, role);
            }
        }
    }

    fn declaration(&mut self, Declaration { kind, range }: &'a Declaration, role: Option<Role<'a>>) {
        let beside = Role::Name(range.start);
        match kind {
            DeclarationKind::Use(statement) => {
                self.named([&statement.module], Role::Module);
                for item in statement.items.iter() {
                    self.named([item.name_in_module()], Role::Exported(&statement.module));
                    self.names(item.original.as_ref().map(|_| &item.local));
                }
            }
            DeclarationKind::ImplicitNone => {}
            DeclarationKind::Implicit(rules) => rules.iter().for_each(|rule| self.type_spec(Some(&rule.type_spec))),
            DeclarationKind::Import(names) => self.names(names),
            DeclarationKind::Unreadable(names) => self.unreadable(names),
            DeclarationKind::Entities { type_spec, attributes, entities } => {
                self.type_spec(type_spec.as_deref());
                for attribute in attributes {
                    if let Attribute::Dimension(dimensions) = attribute {
                        self.dimensions(dimensions);
                    }
                }
                self.entities(entities, role.unwrap_or(beside));
            }
            DeclarationKind::Common(groups) => {
                self.named(groups.iter().flat_map(|group| &group.name), Role::Common);
                groups.iter().for_each(|group| self.entities(&group.members, beside));
            }
            DeclarationKind::Namelist(groups) => {
                self.names(groups.iter().flat_map(|group| &group.name));
                groups.iter().for_each(|group| self.entities(&group.members, beside));
            }
            DeclarationKind::Equivalence(sets) => self.expressions(sets.iter().flatten()),
            DeclarationKind::Data(sets) => {
                self.expressions(sets.iter().flat_map(|set| &set.objects));
                self.expressions(
                    sets.iter().flat_map(|set| &set.values).flat_map(|(repeat, value)| repeat.iter().chain([value])),
                );
            }
            DeclarationKind::Enum(entities) => self.entities(entities, beside),
            DeclarationKind::Type(definition) => {
                self.opened(&definition.name, *range, beside);
                self.names(&definition.extends);
                self.declarations(&definition.components, Some(Role::OwnMember));
                definition.bindings.iter().for_each(|binding| self.binding(binding));
            }
            DeclarationKind::Interface(interface) => {
                interface.name.iter().for_each(|name| self.opened(name, *range, beside));
                self.names(&interface.procedures);
                interface.bodies.iter().for_each(|body| self.unit(body));
            }
            DeclarationKind::Directive(directive) => self.directive(directive),
        }
    }

    fn binding(&mut self, binding: &'a Binding) {
        self.named(&binding.passed_dummy, Role::PassedDummy(&binding.name));
        match &binding.kind {
            // Here one word names both the binding and its procedure.
            BindingKind::Specific(None) => self.names([&binding.name]),
            BindingKind::Specific(Some(procedure)) => self.names([procedure]),
            BindingKind::Generic(specifics) => self.named(specifics, Role::OwnMember),
            BindingKind::Final => return self.names([&binding.name]),
        }
        self.named([&binding.name], Role::OwnMember);
    }

    fn entities(&mut self, entities: &'a [Entity], role: Role<'a>) {
        for entity in entities {
            self.named([&entity.name], role);
            self.dimensions(entity.dimensions.as_deref().unwrap_or_default());
            self.expressions(entity.initial.as_deref());
        }
    }

    fn dimensions(&mut self, dimensions: &'a [Dimension]) {
        for dimension in dimensions {
            self.expressions(&dimension.lower);
            if let UpperBound::Explicit(upper) = &dimension.upper {
                self.expression(upper);
            }
        }
    }

    pub(super) fn type_spec(&mut self, spec: Option<&'a TypeSpec>) {
        match (spec, spec.and_then(TypeSpec::kind)) {
            (Some(TypeSpec::Derived { name, .. } | TypeSpec::Procedure { interface: name }), _) => self.names(name),
            (_, Some(KindSpec::Kind(kind))) => self.expression(kind),
            _ => {}
        }
    }
}

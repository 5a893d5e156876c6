//! Visiting the parts of the syntax tree.

use fortwarp_source::CookedRange;
use smol_str::SmolStr;

use super::*;

/// Receives each name that stands for an entity in scope: not members, keywords or construct names.
pub type NameVisitor<'v> = dyn FnMut(&SmolStr, CookedRange) + 'v;

impl Expr {
    pub fn for_each_name(&self, visit: &mut NameVisitor) {
        match &self.kind {
            ExprKind::Name(name) => visit(name, self.range),
            ExprKind::Complex(left, right) | ExprKind::Binary(_, left, right) => {
                left.for_each_name(visit);
                right.for_each_name(visit);
            }
            ExprKind::Apply(base, arguments) => {
                base.for_each_name(visit);
                arguments.iter().for_each(|argument| argument.value.for_each_name(visit));
            }
            ExprKind::Member(inner, _) | ExprKind::Unary(_, inner) | ExprKind::Parenthesized(inner) => {
                inner.for_each_name(visit);
            }
            ExprKind::Defined(_, items) | ExprKind::Array(_, items) => names_in(items.iter(), visit),
            ExprKind::ImpliedDo(items, control) => {
                names_in(items.iter(), visit);
                control.for_each_name(visit);
            }
            ExprKind::Range(triplet) => {
                names_in(triplet.lower.iter().chain(&triplet.upper).chain(&triplet.stride), visit);
            }
            ExprKind::Number(_) | ExprKind::Logical(_) | ExprKind::Text(_) | ExprKind::Star | ExprKind::Missing => {}
        }
    }
}

fn names_in<'a>(expressions: impl IntoIterator<Item = &'a Expr>, visit: &mut NameVisitor) {
    expressions.into_iter().for_each(|expression| expression.for_each_name(visit));
}

fn values(arguments: &[Argument]) -> impl Iterator<Item = &Expr> {
    arguments.iter().map(|argument| &argument.value)
}

impl LoopControl {
    fn for_each_name(&self, visit: &mut NameVisitor) {
        visit(&self.index.text, self.index.range);
        names_in([&self.first, &self.last].into_iter().chain(&self.step), visit);
    }
}

impl Directive {
    pub fn for_each_name(&self, visit: &mut NameVisitor) {
        for clause in self.argument.iter().chain(&self.clauses) {
            names_in(clause.arguments.iter().chain(&clause.trailing), visit);
        }
    }
}

impl Statement {
    /// The statement lists nested directly in this construct.
    pub fn bodies(&self) -> Vec<&[Statement]> {
        match &self.kind {
            StatementKind::If(branches) | StatementKind::Where(branches) => {
                branches.arms.iter().map(|arm| &arm.body[..]).collect()
            }
            StatementKind::Do(nest) | StatementKind::Forall(nest) => vec![&nest.body],
            StatementKind::Select(select) => select.cases.iter().map(|case| &case.body[..]).collect(),
            StatementKind::Block(block) => vec![&block.body],
            StatementKind::Associate(associate) => vec![&associate.body],
            _ => Vec::new(),
        }
    }

    /// Visits this statement, then those nested in it.
    pub fn walk<'a>(&'a self, visit: &mut dyn FnMut(&'a Statement)) {
        visit(self);
        self.bodies().into_iter().flatten().for_each(|inner| inner.walk(visit));
    }

    /// The names in this statement or in this construct's headers, without those of nested statements.
    pub fn for_each_own_name(&self, visit: &mut NameVisitor) {
        match &self.kind {
            StatementKind::Assign(left, right) | StatementKind::PointTo(left, right) => names_in([left, right], visit),
            StatementKind::Call(call) => {
                call.callee.for_each_name(visit);
                names_in(call.chevrons.iter().flatten().chain(values(&call.arguments)), visit);
            }
            StatementKind::If(branches) | StatementKind::Where(branches) => {
                names_in(branches.arms.iter().filter_map(|arm| arm.condition.as_ref()), visit);
            }
            StatementKind::Do(nest) | StatementKind::Forall(nest) => match &nest.kind {
                LoopKind::Counted(control) => control.for_each_name(visit),
                LoopKind::While(condition) => condition.for_each_name(visit),
                LoopKind::Concurrent { controls, mask, locality } => {
                    controls.iter().for_each(|control| control.for_each_name(visit));
                    names_in(mask, visit);
                    for name in locality.iter().flat_map(|locality| &locality.variables) {
                        visit(&name.text, name.range);
                    }
                }
                LoopKind::Forever => {}
            },
            StatementKind::Select(select) => {
                select.selector.for_each_name(visit);
                for case in &select.cases {
                    if let Guard::Values(values) = &case.guard {
                        names_in(values, visit);
                    }
                }
            }
            StatementKind::Associate(associate) => {
                names_in(associate.associations.iter().map(|(_, selector)| selector), visit);
            }
            StatementKind::Allocate(allocation) | StatementKind::Deallocate(allocation) => {
                names_in(allocation.objects.iter().chain(values(&allocation.options)), visit);
            }
            StatementKind::Nullify(objects) => names_in(objects, visit),
            StatementKind::Io(io) => names_in(values(&io.controls).chain(&io.items), visit),
            StatementKind::ComputedGoto(_, value) | StatementKind::ArithmeticIf(value, _) => value.for_each_name(visit),
            StatementKind::Stop(code) => names_in(code, visit),
            StatementKind::Directive(directive) => directive.for_each_name(visit),
            StatementKind::Unreadable(names) | StatementKind::Entry(_, names) => {
                names.iter().for_each(|name| visit(&name.text, name.range));
            }
            _ => {}
        }
    }
}

impl Declaration {
    /// The names used in this declaration's bounds, kinds, values and directives, not those that it declares.
    pub fn for_each_used_name(&self, visit: &mut NameVisitor) {
        match &self.kind {
            DeclarationKind::Entities { type_spec, attributes, entities } => {
                if let Some(KindSpec::Kind(kind)) = type_spec.as_deref().and_then(TypeSpec::kind) {
                    kind.for_each_name(visit);
                }
                for attribute in attributes {
                    if let Attribute::Dimension(dimensions) = attribute {
                        names_in_dimensions(dimensions, visit);
                    }
                }
                names_in_entities(entities, visit);
            }
            DeclarationKind::Common(groups) => groups.iter().for_each(|group| names_in_entities(&group.members, visit)),
            DeclarationKind::Namelist(groups) => {
                for member in groups.iter().flat_map(|group| &group.members) {
                    visit(&member.name.text, member.name.range);
                }
            }
            DeclarationKind::Enum(entities) => names_in_entities(entities, visit),
            DeclarationKind::Equivalence(sets) => names_in(sets.iter().flatten(), visit),
            DeclarationKind::Data(sets) => {
                for set in sets {
                    names_in(&set.objects, visit);
                    names_in(set.values.iter().flat_map(|(repeat, value)| repeat.iter().chain([value])), visit);
                }
            }
            DeclarationKind::Type(definition) => {
                definition.components.iter().for_each(|component| component.for_each_used_name(visit));
            }
            DeclarationKind::Directive(directive) => directive.for_each_name(visit),
            _ => {}
        }
    }
}

impl TypeSpec {
    pub fn kind(&self) -> Option<&KindSpec> {
        match self {
            Self::Integer(kind) | Self::Real(kind) | Self::Complex(kind) | Self::Logical(kind) => kind.as_ref(),
            _ => None,
        }
    }
}

fn names_in_entities(entities: &[Entity], visit: &mut NameVisitor) {
    for entity in entities {
        names_in_dimensions(entity.dimensions.as_deref().unwrap_or_default(), visit);
        names_in(entity.initial.as_deref(), visit);
    }
}

fn names_in_dimensions(dimensions: &[Dimension], visit: &mut NameVisitor) {
    for dimension in dimensions {
        names_in(&dimension.lower, visit);
        if let UpperBound::Explicit(upper) = &dimension.upper {
            upper.for_each_name(visit);
        }
    }
}

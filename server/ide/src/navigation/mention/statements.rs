//! The names in statements, directives and expressions.

use fortwarp_source::CookedRange;
use fortwarp_syntax::ast::*;

use super::{Role, Walker};
use crate::navigation::tag::TagKind;

/// The clauses whose first argument is a keyword, and not a name.
const KEYWORD_CLAUSES: &[&str] =
    &["default", "defaultmap", "device_type", "dtype", "schedule", "dist_schedule", "proc_bind", "order", "critical"];

impl<'a> Walker<'a> {
    pub(super) fn statements(&mut self, statements: &'a [Statement]) {
        let first = statements.partition_point(|statement| statement.range.end < self.within.start);
        let end = self.within.end;
        for statement in statements[first..].iter().take_while(|statement| statement.range.start <= end) {
            let depth = self.constructs.len();
            self.construct_name(statement);
            self.statement(statement);
            statement.bodies().into_iter().for_each(|body| self.statements(body));
            self.constructs.truncate(depth);
        }
    }

    fn construct_name(&mut self, statement: &'a Statement) {
        let Some(name) = statement.construct_name() else { return };
        let role = Role::Tag(TagKind::Construct, name.range);
        self.opened(name, statement.range, role);
        for header in statement.arm_headers().into_iter().filter(|header| !header.contains(name.range)) {
            self.repeated(name, header, role);
        }
        self.constructs.push(name);
    }

    fn statement(&mut self, statement: &'a Statement) {
        match &statement.kind {
            StatementKind::Assign(left, right) | StatementKind::PointTo(left, right) => {
                self.expressions([left, right]);
                self.mark_written(left);
            }
            StatementKind::Call(call) => {
                self.expressions([&call.callee].into_iter().chain(call.chevrons.iter().flatten()));
                self.arguments(Some(&call.callee), &call.arguments);
            }
            StatementKind::If(branches) | StatementKind::Where(branches) => {
                self.expressions(branches.arms.iter().flat_map(|arm| &arm.condition));
            }
            StatementKind::Do(nest) | StatementKind::Forall(nest) => match &nest.kind {
                LoopKind::Counted(control) => self.control(control),
                LoopKind::While(condition) => self.expression(condition),
                LoopKind::Concurrent { controls, mask, locality } => {
                    controls.iter().for_each(|control| self.control(control));
                    self.expressions(mask);
                    self.names(
                        locality.iter().filter(|list| list.keyword.text != "default").flat_map(|list| &list.variables),
                    );
                }
                LoopKind::Forever => {}
            },
            StatementKind::Select(select) => self.select(select),
            StatementKind::Block(block) => self.declarations(&block.declarations, None),
            StatementKind::Associate(associate) => {
                self.names(associate.associations.iter().map(|(name, _)| name));
                self.outer = Some(statement.range.start.saturating_sub(1));
                self.expressions(associate.associations.iter().map(|(_, selector)| selector));
                self.outer = None;
            }
            StatementKind::Allocate(allocation) | StatementKind::Deallocate(allocation) => {
                self.type_spec(allocation.type_spec.as_ref());
                self.expressions(&allocation.objects);
                self.arguments(None, &allocation.options);
            }
            StatementKind::Nullify(objects) => self.expressions(objects),
            StatementKind::Io(io) => {
                self.arguments(None, &io.controls);
                self.expressions(&io.items);
            }
            StatementKind::ComputedGoto(_, value) | StatementKind::ArithmeticIf(value, _) => self.expression(value),
            StatementKind::Stop(code) => self.expressions(code),
            StatementKind::Directive(directive) => self.directive(directive),
            StatementKind::Exit(Some(name)) | StatementKind::Cycle(Some(name)) => {
                if let Some(opening) = self.constructs.iter().rfind(|opening| opening.text == name.text) {
                    self.named([name], Role::Tag(TagKind::Construct, opening.range));
                }
            }
            StatementKind::Entry(name, dummies) => {
                self.named([name], Role::Tag(TagKind::Entry, name.range));
                self.names(dummies);
            }
            StatementKind::Unreadable(names) => self.unreadable(names),
            _ => {}
        }
    }

    pub(super) fn directive(&mut self, directive: &'a Directive) {
        for clause in directive.argument.iter().chain(&directive.clauses) {
            let keywords = usize::from(KEYWORD_CLAUSES.contains(&clause.name.text.as_str()));
            self.expressions(clause.arguments.iter().skip(keywords).chain(&clause.trailing));
        }
    }

    fn select(&mut self, select: &'a Select) {
        self.expression(&select.selector);
        // The alias is declared anew in the scope of each case.
        select.cases.first().into_iter().for_each(|case| self.named(&select.alias, Role::Name(case.header.start)));
        for case in &select.cases {
            match &case.guard {
                Guard::Values(values) => self.expressions(values),
                Guard::Type(spec) => self.type_spec(Some(spec)),
                Guard::Default => {}
            }
        }
    }

    fn control(&mut self, control: &'a LoopControl) {
        self.names([&control.index]);
        self.mark_written_at(control.index.range);
        self.expressions([&control.first, &control.last].into_iter().chain(&control.step));
    }

    fn mark_written(&mut self, target: &Expr) {
        match &target.kind {
            ExprKind::Apply(base, _) => self.mark_written(base),
            ExprKind::Member(_, member) => self.mark_written_at(member.range),
            _ => self.mark_written_at(target.range),
        }
    }

    fn mark_written_at(&mut self, range: CookedRange) {
        let in_statement = self.found.iter_mut().rev().take_while(|mention| mention.range.start >= range.start);
        in_statement.filter(|mention| mention.range == range).for_each(|mention| mention.is_written = true);
    }

    fn arguments(&mut self, callee: Option<&'a Expr>, arguments: &'a [Argument]) {
        for argument in arguments {
            callee.into_iter().for_each(|callee| self.named(argument.keyword.as_deref(), Role::Keyword(callee)));
            self.expression(&argument.value);
        }
    }

    pub(super) fn expressions(&mut self, expressions: impl IntoIterator<Item = &'a Expr>) {
        expressions.into_iter().for_each(|expression| self.expression(expression));
    }

    pub(super) fn expression(&mut self, Expr { kind, range }: &'a Expr) {
        if !self.touches(*range) {
            return;
        }
        match kind {
            ExprKind::Name(name) => self.plain(name, *range),
            ExprKind::Number(text) => {
                if let Some((_, kind)) = text.split_once('_').filter(|(_, kind)| kind.starts_with(char::is_alphabetic))
                {
                    self.plain(kind, CookedRange::new(range.end - kind.len() as u32, range.end));
                }
            }
            ExprKind::Complex(left, right) | ExprKind::Binary(_, left, right) => self.expressions([&**left, right]),
            ExprKind::Apply(base, arguments) => {
                self.expression(base);
                self.arguments(Some(base), arguments);
            }
            ExprKind::Member(object, member) => {
                self.expression(object);
                self.named([&**member], Role::Member(object));
            }
            ExprKind::Unary(_, inner) | ExprKind::Parenthesized(inner) => self.expression(inner),
            ExprKind::Defined(_, items) => self.expressions(items),
            ExprKind::Array(spec, items) => {
                self.type_spec(spec.as_deref());
                self.expressions(items);
            }
            ExprKind::ImpliedDo(items, control) => {
                self.expressions(items);
                self.control(control);
            }
            ExprKind::Range(triplet) => {
                self.expressions(triplet.lower.iter().chain(&triplet.upper).chain(&triplet.stride))
            }
            ExprKind::Text(_) => {
                let prefix = range.slice(self.text).split(['\'', '"']).next().unwrap_or_default();
                if let Some(kind) = prefix.strip_suffix('_').filter(|kind| kind.starts_with(char::is_alphabetic)) {
                    self.plain(kind, CookedRange::new(range.start, range.start + kind.len() as u32));
                }
            }
            ExprKind::Logical(_) | ExprKind::Star | ExprKind::Missing => {}
        }
    }
}

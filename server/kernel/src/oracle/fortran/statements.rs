//! Copies the user's statements, replacing what gfortran cannot build or the translation left out.

use std::fmt::Write;

use fortwarp_sema::hir::{self, ExprKind, LoopKind, StatementKind};
use fortwarp_sema::{SymbolId, Type};
use fortwarp_source::{CookedRange, Span};

use super::{Unit, host_of, internal_name};
use crate::extract::{is_retyped, machine_type};
use crate::oracle::data::shaped_text;

impl Unit<'_, '_> {
    /// The text of these statements, after noting all that it names.
    pub(super) fn body(&mut self, statements: &[hir::Statement]) -> String {
        let Some((first, last)) = statements.first().zip(statements.last()) else { return String::new() };
        let cooked = &self.program.file(first.span.file).cooked.text;
        // The first statement's label stands before its span.
        let start = cooked[..first.span.range.start as usize].rfind('\n').map_or(0, |end| end + 1) as u32;
        let span = Span { file: first.span.file, range: CookedRange::new(start, last.span.range.end) };
        self.copied = Some(span);
        statements.iter().for_each(|outer| outer.walk(&mut |statement| self.statement(statement)));
        self.scan(span);
        // Insertions at one place keep their order.
        self.replaced.sort_by_key(|(span, _)| *span);
        let (mut text, mut next) = (String::new(), span.range.start);
        for (replaced, replacement) in self.replaced.iter().filter(|(replaced, _)| span.contains(*replaced)) {
            if replaced.range.start >= next {
                text = text + &cooked[next as usize..replaced.range.start as usize] + replacement;
                next = replaced.range.end;
            }
        }
        text + &cooked[next as usize..span.range.end as usize]
    }

    fn is_replaced(&self, span: Span) -> bool {
        self.replaced.iter().any(|(own, _)| *own == span)
    }

    /// Its place among the kernel's callees.
    fn number_of(&self, call: &hir::Call) -> Option<usize> {
        self.data.plan.kernel.callees.iter().position(|callee| call.targets.first() == Some(callee))
    }

    fn statement(&mut self, statement: &hir::Statement) {
        if self.is_replaced(statement.span) {
            return;
        }
        if let StatementKind::Call(call) = &statement.kind
            && self.number_of(call).is_none()
            && call.name != "mvbits"
        {
            // The translation found this call dead.
            return self.replaced.push((statement.span, "error stop 'a call was wrongly left out'".to_owned()));
        }
        if let StatementKind::Block(block) = &statement.kind {
            self.program.symbols(block.scope).for_each(|local| self.bounds_of(local));
        }
        if let StatementKind::Do(nest) = &statement.kind {
            nest.counters().iter().for_each(|counter| self.counter(counter));
            self.declare_indices_outside(statement.span, nest);
            // gfortran 12 knows no locality, and a loop that runs in order needs none.
            if let LoopKind::Concurrent { locality, .. } = &nest.kind
                && let Some(first) = locality.first()
            {
                let range = CookedRange::new(first.span.range.start, nest.header.range.end);
                let restored = self.initialize_locals(statement.span, locality);
                self.replaced.push((Span { range, ..nest.header }, restored));
            }
        }
        statement.expressions().into_iter().for_each(|expression| self.expression(expression));
        statement.for_each_own_call(&mut |call| self.call(call));
    }

    /// gfortran 12 takes no type in the header of `do concurrent`.
    fn declare_indices_outside(&mut self, whole: Span, nest: &hir::Loop) {
        let Some(first) = nest.counters().first() else { return };
        let head = Span { range: CookedRange::new(nest.header.range.start, first.index_span.range.start), ..whole };
        if let Some((opening, ty)) = self.program.text(head).split_once('(').filter(|(_, ty)| ty.contains("::")) {
            let indices: Vec<&str> = nest.counters().iter().map(|own| self.program.text(own.index_span)).collect();
            self.replaced.push((head, format!("block\n{ty}{}\n{opening}(", indices.join(", "))));
            let end = CookedRange::new(whole.range.end, whole.range.end);
            self.replaced.push((Span { range: end, ..whole }, "\nend block".to_owned()));
        }
    }

    /// Keeps the values of `local_init` around a loop, and returns the statements that give them to each pass.
    fn initialize_locals(&mut self, nest: Span, locality: &[hir::Clause]) -> String {
        let copied = locality.iter().filter(|clause| clause.name == "firstprivate");
        let (mut kept, mut restored) = (Vec::new(), String::new());
        for (position, item) in copied.flat_map(|clause| &clause.arguments).enumerate() {
            let name = self.program.text(item.span);
            self.expression(item);
            kept.push(format!("fw_first{position} => ({name})"));
            let _ = write!(restored, "\n{name} = fw_first{position}");
        }
        if !kept.is_empty() {
            let at = |offset| Span { range: CookedRange::new(offset, offset), ..nest };
            self.replaced.push((at(nest.range.start), format!("associate ({})\n", kept.join(", "))));
            self.replaced.push((at(nest.range.end), format!("{restored}\nend associate")));
        }
        restored
    }

    /// A kind that is not in the workspace becomes the one that the translation assumed.
    fn replace_unknown_kind(&mut self, expression: &hir::Expr) {
        let Some(kind) = machine_type(expression.ty).and_then(Type::kind).filter(|_| expression.ty.kind().is_none())
        else {
            return;
        };
        match &expression.kind {
            ExprKind::Integer(_) | ExprKind::Real(_) => {
                let number = self.program.text(expression.span).split_once('_');
                self.replaced.extend(number.map(|(number, _)| (expression.span, format!("{number}_{kind}"))));
            }
            ExprKind::Intrinsic(intrinsic, arguments) => {
                self.replaced.extend(intrinsic.argument(arguments, "kind").map(|own| (own.span, kind.to_string())));
            }
            _ => {}
        }
    }

    fn counter(&mut self, counter: &hir::Counter) {
        self.name(&self.program.text(counter.index_span).to_ascii_lowercase().into(), counter.index);
    }

    pub(super) fn expression(&mut self, outer: &hir::Expr) {
        outer.walk(&mut |expression| self.replace_unknown_kind(expression));
        outer.walk(&mut |expression| match &expression.kind {
            ExprKind::Intrinsic(own, _) if own.name == "sizeof" => {
                self.uses.insert("use iso_c_binding, only: c_sizeof".to_owned());
            }
            ExprKind::Call(call) if self.number_of(call).is_none() && !self.is_replaced(call.span) => {
                // The translation found this call dead, so any value of its type will do.
                let value = match machine_type(expression.ty) {
                    Some(Type::Logical(_)) => ".false.".to_owned(),
                    Some(Type::Integer(kind)) => format!("1_{kind}"),
                    Some(Type::Complex(kind)) => format!("(0.5_{kind}, 0.5_{kind})"),
                    ty => format!("0.5_{}", ty.and_then(Type::kind).unwrap_or(8)),
                };
                self.replaced.push((call.span, value));
            }
            ExprKind::Intrinsic(..) if self.program.text(expression.span).to_ascii_lowercase().starts_with("ieee_") => {
                self.uses.insert("use ieee_arithmetic".to_owned());
            }
            ExprKind::Variable(designator) => {
                if let (Some(value), Some(kind), 2.., 0) =
                    (self.program.constant(expression), expression.ty.kind(), designator.parts.len(), expression.rank)
                {
                    let conversion = match expression.ty {
                        Type::Integer(_) => "int",
                        Type::Complex(_) => "cmplx",
                        Type::Logical(_) => "logical",
                        _ => "real",
                    };
                    self.replaced.push((
                        expression.span,
                        format!("{conversion}({}, kind={kind})", shaped_text(&value, expression.ty, None)),
                    ));
                }
                self.name(&designator.root().name, designator.root().symbol);
                designator.parts[1..].iter().for_each(|part| self.data.member(part.symbol));
            }
            ExprKind::ImpliedDo(_, counter) => self.counter(counter),
            ExprKind::Text(text) => self.data.texts.push(text.to_string()),
            _ => {}
        });
    }

    fn call(&mut self, call: &hir::Call) {
        let Some(number) = self.number_of(call) else { return };
        let (program, callee) = (self.program, call.targets[0]);
        let text = self.program.text(call.span).to_ascii_lowercase();
        let head = text.strip_prefix("call ").unwrap_or(&text).trim_start();
        let name: String =
            head.chars().take_while(|letter| letter.is_ascii_alphanumeric() || matches!(letter, '_' | '$')).collect();
        let is_procedure = |symbol: SymbolId| !matches!(self.program.declared(symbol).ty, Type::Derived(_));
        let is_mismatch = |(dummy, actual): (SymbolId, Option<&hir::Expr>)| {
            actual.is_some_and(|actual| is_retyped(actual.ty, program.declared(dummy).ty))
        };
        if program.bind(call, callee).into_iter().any(is_mismatch) {
            self.unchecked.insert(name.clone());
        }
        if host_of(program, self.data.plan, callee).is_some() {
            let start = call.span.range.start + (text.len() - head.len()) as u32;
            let range = CookedRange::new(start, start + name.len() as u32);
            self.replaced.push((Span { range, ..call.span }, internal_name(callee)));
        } else if call.name.contains('(') {
            self.called.entry(call.name.to_string()).or_default().insert(number);
        } else if self.lookup(call.span, &name).is_none_or(is_procedure) {
            self.called.entry(name).or_default().insert(number);
        } else {
            // The oracle's types have no bindings, so the object becomes an ordinary argument.
            let argument = |argument: &hir::Argument| {
                format!(
                    "{}{}",
                    argument.keyword.as_ref().map_or(String::new(), |keyword| format!("{keyword}=")),
                    self.program.text(argument.value.span)
                )
            };
            let arguments: Vec<String> = call.arguments.iter().map(argument).collect();
            let keyword = if head.len() < text.len() { "call " } else { "" };
            self.replaced.push((call.span, format!("{keyword}fw_p{number}({})", arguments.join(", "))));
            self.uses.insert(format!("use fw_m{number}"));
        }
    }
}

//! The values that assignments certainly give to variables at one place.

use fortwarp_sema::hir::{Call, Expr, ExprKind, Statement, StatementKind};
use fortwarp_sema::{Attributes, Environment, Program, ScopeId, ScopeKind, Step, SymbolId, Value};
use fortwarp_source::Span;

pub const AXES: [&str; 3] = ["x", "y", "z"];
/// How many assignments one size is followed through.
const MAX_STEPS: u32 = 64;

/// Whether a statement itself may change a variable.
pub fn may_write(statement: &Statement, symbol: SymbolId) -> bool {
    let is_it = |value: &Expr| value.designator().is_some_and(|designator| designator.root().symbol == symbol);
    let mut is_passed = false;
    statement.for_each_own_call(&mut |call| {
        is_passed |= call.chevrons.is_none() && call.arguments.iter().any(|argument| is_it(&argument.value));
    });
    is_passed
        || match &statement.kind {
            StatementKind::Assign(target, _) => is_it(target),
            StatementKind::Do(nest) => nest.counters().iter().any(|counter| counter.index == symbol),
            StatementKind::Io(io) => io.keyword == "read" && io.items.iter().any(is_it),
            StatementKind::Opaque(symbols) => symbols.contains(&symbol),
            _ => false,
        }
}

/// The values that a procedure's own assignments certainly give its variables at one place.
pub struct Assigned<'a> {
    program: &'a Program,
    scope: ScopeId,
    place: Span,
    steps_left: u32,
    /// The call whose arguments the dummies have, and the procedure that makes it.
    caller: Option<(ScopeId, &'a Call)>,
}

impl<'a> Assigned<'a> {
    pub fn before(program: &'a Program, scope: ScopeId, place: Span) -> Self {
        Self { program, scope, place, steps_left: MAX_STEPS, caller: None }
    }

    pub fn called_by(self, caller: ScopeId, call: &'a Call) -> Self {
        Self { caller: Some((caller, call)), ..self }
    }

    pub fn integer(&mut self, symbol: SymbolId) -> Option<i64> {
        self.scalar(symbol)?.integer()
    }

    fn scalar(&mut self, symbol: SymbolId) -> Option<Value> {
        let value = match self.last_assignment(symbol, None) {
            Some((value, _)) => self.at(value.span, |earlier| earlier.program.evaluate(value, earlier))?,
            None => {
                let (actual, mut outside) = self.argument(symbol)?;
                self.program.evaluate(actual, &mut outside)?
            }
        };
        value.converted(self.program.declared(symbol).ty)
    }

    /// What the caller passes for a dummy that the procedure never changes.
    fn argument(&self, dummy: SymbolId) -> Option<(&'a Expr, Self)> {
        let (caller, call) = self.caller?;
        let mut is_changed = false;
        self.program.body(self.scope).walk(&mut |statement| is_changed |= may_write(statement, dummy));
        let (_, actual) = self.program.bind(call, self.scope).into_iter().find(|(own, _)| *own == dummy)?;
        Some((actual.filter(|_| !is_changed)?, Self::before(self.program, caller, call.span)))
    }

    pub fn sizes(&mut self, shape: &Expr) -> [Option<i64>; 3] {
        [0, 1, 2].map(|axis| self.size(shape, axis))
    }

    fn size(&mut self, shape: &Expr, axis: usize) -> Option<i64> {
        let along = match &shape.kind {
            ExprKind::Structure(components) => {
                &components.iter().find(|(member, _)| self.program.symbol(*member).name == AXES[axis])?.1
            }
            ExprKind::Array(sizes) => sizes.get(axis)?,
            _ if matches!(shape.ty, fortwarp_sema::Type::Derived(_)) => return self.member(shape.as_name()?, axis),
            _ => (axis == 0).then_some(shape)?,
        };
        self.program.evaluate(along, self)?.integer()
    }

    fn member(&mut self, symbol: SymbolId, axis: usize) -> Option<i64> {
        let Some((value, is_whole)) = self.last_assignment(symbol, Some(AXES[axis])) else {
            let (actual, mut outside) = self.argument(symbol)?;
            return outside.size(actual, axis);
        };
        self.at(value.span, |earlier| earlier.size(value, if is_whole { axis } else { 0 }))
    }

    fn at<V>(&mut self, place: Span, read: impl FnOnce(&mut Self) -> Option<V>) -> Option<V> {
        self.steps_left = self.steps_left.checked_sub(1)?;
        let own = std::mem::replace(&mut self.place, place);
        let value = read(self);
        self.place = own;
        value
    }

    /// The value last given to a variable or to one member of it, and whether it was given to the whole.
    fn last_assignment(&self, symbol: SymbolId, member: Option<&str>) -> Option<(&'a Expr, bool)> {
        let (program, body) = (self.program, self.program.body(self.scope));
        let initial = program.declared(symbol).initial.as_ref().map(|value| (value, true));
        if program.symbol(symbol).is_constant() {
            return initial;
        }
        let is_local = symbol.scope == self.scope && !program.symbol(symbol).has(Attributes::IN_COMMON);
        let has_inner_procedures =
            program.file(self.scope.file).unit(program.scope(self.scope)).is_some_and(|it| !it.contained.is_empty());
        let disturbs = |outer: &Statement| {
            let mut found = false;
            outer.walk(&mut |inner| {
                let is_host_call = matches!(&inner.kind, StatementKind::Call(call) if call.chevrons.is_none());
                found |= may_write(inner, symbol) || (is_host_call && (!is_local || has_inner_procedures));
            });
            found
        };
        let path = body.path_to(self.place);
        for (depth, statement) in path.iter().enumerate().rev() {
            let lists = depth.checked_sub(1).map_or(vec![&body.statements[..]], |parent| path[parent].bodies());
            let (list, index) = lists
                .into_iter()
                .find_map(|list| Some((list, list.iter().position(|it| std::ptr::eq(it, *statement))?)))?;
            statement.label.is_none().then_some(())?;
            for earlier in list[..index].iter().rev() {
                if let StatementKind::Assign(target, value) = &earlier.kind
                    && let Some(designator) = target.designator().filter(|it| it.root().symbol == symbol)
                {
                    match &designator.parts[..] {
                        [whole] => return whole.subscripts.is_empty().then_some((value, true)),
                        [_, part] if Some(&*part.name) == member => return Some((value, false)),
                        _ => continue,
                    }
                }
                (!disturbs(earlier) && earlier.label.is_none()).then_some(())?;
            }
            if depth > 0 && matches!(path[depth - 1].kind, StatementKind::Do(_)) && disturbs(path[depth - 1]) {
                return None;
            }
        }
        let is_first_run = program.scope(self.scope).kind == ScopeKind::Program;
        initial.filter(|_| is_first_run || (is_local && !body.statements.iter().any(disturbs)))
    }
}

impl Environment for Assigned<'_> {
    fn value(&mut self, path: &[Step]) -> Option<Value> {
        match path {
            [whole] if !self.program.symbol(whole.symbol).is_constant() => self.scalar(whole.symbol),
            [whole, member] => {
                let axis = AXES.iter().position(|axis| self.program.symbol(member.symbol).name == *axis)?;
                self.member(whole.symbol, axis).map(Value::Integer)
            }
            _ => None,
        }
    }
}

//! Follows a program's statements, doing the arithmetic that it can.

use std::sync::Arc;

use fortwarp_sema::hir::{Arm, Branches, Designator, Expr, ExprKind, Label, Loop, LoopKind, Statement, StatementKind};
use fortwarp_sema::{Bounds, Environment, Program, ScopeId, ScopeKind, Step, SymbolId, Value};
use fortwarp_source::{FileId, Span};
use rustc_hash::FxHashMap;

use super::call::Bodies;
use super::entry::Entry;
use super::guard::Supposition;
use super::store::{Place, State, Store, Time};
use super::{Known, Overrides, Start};

/// A walk looks at this many statements at most.
const MAX_STEPS: u32 = 1_500_000;
/// Loops of so few passes, counting those of the loops around them, are run in full.
const MAX_UNROLLED: u64 = 16;
/// Constructs and calls are followed this deeply.
const MAX_DEPTH: u32 = 120;
const MAX_PASSED_ARMS: usize = 6;

/// When a statement was first reached, on a path that may be taken if it lies on one.
#[derive(Clone, Copy, Default)]
pub(super) struct Moment {
    pub time: Time,
    pub is_off_path: bool,
}

/// By the start of each statement.
type Moments = FxHashMap<(FileId, u32), Moment>;

pub(super) struct Trace {
    pub store: Arc<Store>,
    moments: Moments,
}

impl Trace {
    pub fn record(program: &Program, start: Start, overrides: &Overrides) -> Self {
        let mut walker = Walker {
            program,
            overrides,
            store: Store::default(),
            moments: Moments::default(),
            suppositions: Vec::new(),
            visits: FxHashMap::default(),
            active: Vec::new(),
            steps: 0,
            depth: 0,
            unrolled: 1,
            is_live: true,
            bodies: Bodies::default(),
            last_passed_over: 0,
        };
        if start.follows_calls {
            walker.load_block_data();
        } else {
            walker.store.only = Some(start.procedure);
        }
        walker.run(start.procedure);
        Self { store: Arc::new(walker.store), moments: walker.moments }
    }

    pub fn moment(&self, span: Span) -> Option<Moment> {
        self.moments.get(&(span.file, span.range.start)).copied()
    }
}

/// How a statement ends.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Outcome {
    Next,
    Exit,
    Cycle,
    Goto(Label),
    Return,
    Stop,
}

pub(super) struct Walker<'a> {
    pub program: &'a Program,
    overrides: &'a Overrides,
    pub store: Store,
    moments: Moments,
    pub suppositions: Vec<Supposition>,
    /// The statements that each procedure has cost, on paths that are taken and on those that are not.
    pub visits: FxHashMap<(ScopeId, bool), u32>,
    pub active: Vec<ScopeId>,
    pub steps: u32,
    depth: u32,
    unrolled: u64,
    /// Paths that are not taken are walked too, so that their loops get sizes, and then undone.
    pub is_live: bool,
    pub bodies: Bodies,
    /// When it last forgot what a callee may assign.
    pub last_passed_over: Time,
}

pub(super) fn path_of(designator: &Designator) -> Vec<SymbolId> {
    designator.parts.iter().map(|part| part.symbol).collect()
}

/// The arms before one, or the last few of a long chain, so that it costs no more than its length.
fn passed_before(arms: &[Arm], position: usize) -> &[Arm] {
    &arms[position.saturating_sub(MAX_PASSED_ARMS)..position]
}

impl Walker<'_> {
    fn now(&self) -> Moment {
        Moment { time: self.store.now(), is_off_path: !self.is_live }
    }

    pub fn known(&self) -> Known<'_, &Store> {
        Known { program: self.program, overrides: self.overrides, store: &self.store, moment: self.now() }
    }

    pub fn has_visited(&self, procedure: ScopeId) -> bool {
        self.visits.contains_key(&(procedure, self.is_live))
    }

    pub fn evaluate(&mut self, expression: &Expr) -> Option<Value> {
        self.program.evaluate(expression, self)
    }

    pub fn set(&mut self, place: Place, entry: Entry) {
        self.store.set(place, Some(Arc::new(entry)));
    }

    pub fn mark(&mut self, span: Span) {
        let moment = self.now();
        let recorded = self.moments.entry((span.file, span.range.start)).or_insert(moment);
        if self.is_live && recorded.is_off_path {
            *recorded = moment;
        }
    }

    fn load_block_data(&mut self) {
        let program = self.program;
        let units =
            program.files().flat_map(|file| file.scopes()).filter(|(_, scope)| scope.kind == ScopeKind::BlockData);
        for symbol in units.flat_map(|(id, _)| program.symbols(id)) {
            if let Some(entry) = self.known().initial(symbol) {
                self.store.set(self.known().place(&[symbol], false), Some(entry));
            }
        }
    }

    pub fn statements(&mut self, list: &[Statement]) -> Outcome {
        if self.depth >= MAX_DEPTH {
            return Outcome::Next;
        }
        self.depth += 1;
        let (mut rest, mut outcome, supposed) = (list, Outcome::Next, self.suppositions.len());
        while let [statement, following @ ..] = rest {
            rest = following;
            outcome = self.statement(statement);
            if outcome == Outcome::Next {
                continue;
            }
            let landing = following.iter().position(|later| later.label.map(Outcome::Goto) == Some(outcome));
            let passed = match &statement.kind {
                StatementKind::If(branches) => &branches.arms[..],
                _ => &[],
            };
            self.untaken(&following[..landing.unwrap_or(following.len())], passed, None);
            let Some(landing) = landing else { break };
            (rest, outcome) = (&following[landing..], Outcome::Next);
        }
        self.retract(supposed);
        self.depth -= 1;
        outcome
    }

    /// Supposes that the conditions of the arms that were `passed` fail, and that the `own` one holds.
    fn enter_arm(&mut self, passed: &[Arm], own: Option<&Expr>) {
        passed.iter().filter_map(|arm| arm.condition.as_ref()).for_each(|condition| self.suppose(condition, false));
        own.into_iter().for_each(|condition| self.suppose(condition, true));
    }

    fn untaken(&mut self, list: &[Statement], passed: &[Arm], own: Option<&Expr>) {
        if list.first().is_none_or(|first| self.moments.contains_key(&(first.span.file, first.span.range.start))) {
            return;
        }
        let (start, supposed) = (self.store.now(), self.suppositions.len());
        let was_live = std::mem::replace(&mut self.is_live, false);
        self.enter_arm(passed, own);
        for statement in list {
            self.statement(statement);
        }
        self.is_live = was_live;
        self.suppositions.truncate(supposed);
        self.store.undo(start);
    }

    fn statement(&mut self, statement: &Statement) -> Outcome {
        self.steps += 1;
        if self.steps > MAX_STEPS {
            return Outcome::Return;
        }
        self.mark(statement.span);
        let span = statement.span;
        if matches!(statement.kind, StatementKind::Io(_)) {
            statement.for_each_own_call(&mut |call| drop(self.call(call, None)));
        }
        match &statement.kind {
            StatementKind::Assign(target, value) => self.assignment(target, value, span),
            StatementKind::PointTo(pointer, target) => self.point(pointer, target, span),
            StatementKind::Call(call) => drop(self.call(call, None)),
            StatementKind::If(branches) => return self.branches(branches),
            StatementKind::Do(nest) => return self.nest(nest),
            StatementKind::Block(block) => {
                for (alias, selector) in &block.aliases {
                    let entry = self.entry_for(selector, span);
                    self.set(self.known().place(&[*alias], false), entry);
                }
                return self.statements(&block.body);
            }
            StatementKind::Region(region) if region.directive.is_compute() => self.kernel(statement, &region.body),
            StatementKind::Region(region) => return self.statements(&region.body),
            StatementKind::Allocate(allocation) => self.allocate(allocation, span),
            StatementKind::Deallocate(allocation) => {
                for object in allocation.objects.iter().filter_map(Expr::designator) {
                    self.store.set(self.known().place(&path_of(object), true), None);
                }
            }
            StatementKind::Io(io) => self.io(io, span),
            StatementKind::Exit(_) => return Outcome::Exit,
            StatementKind::Cycle(_) => return Outcome::Cycle,
            StatementKind::Goto(label) => return Outcome::Goto(*label),
            StatementKind::Return => return Outcome::Return,
            StatementKind::Stop => return Outcome::Stop,
            _ => {}
        }
        Outcome::Next
    }

    /// Device code gives no sizes, but what it assigns is no longer known.
    fn kernel(&mut self, region: &Statement, body: &[Statement]) {
        body.iter().filter(|inner| inner.span != region.span).for_each(|inner| self.mark(inner.span));
        region.walk(&mut |statement| {
            if let StatementKind::Assign(target, _) = &statement.kind {
                self.assign(target, None, statement.span);
            }
        });
    }

    fn branches(&mut self, branches: &Branches) -> Outcome {
        let arms = &branches.arms[..];
        // By their positions. The one after the last is the way past all of them.
        let mut possible: Vec<usize> = Vec::new();
        let mut is_decided = false;
        for (position, arm) in arms.iter().enumerate() {
            let holds = match &arm.condition {
                _ if is_decided => Some(false),
                Some(condition) => self.evaluate(condition).and_then(|value| value.logical()),
                None => Some(true),
            };
            match holds {
                Some(false) => self.untaken(&arm.body, passed_before(arms, position), arm.condition.as_ref()),
                _ => possible.push(position),
            }
            is_decided |= holds == Some(true);
        }
        possible.extend((!is_decided).then_some(arms.len()));
        if let [only] = possible[..] {
            return arms.get(only).map_or(Outcome::Next, |arm| self.statements(&arm.body));
        }
        let (start, supposed) = (self.store.now(), self.suppositions.len());
        let mut results = Vec::new();
        for position in possible {
            let outcome = arms.get(position).map_or(Outcome::Next, |arm| {
                self.enter_arm(passed_before(arms, position), arm.condition.as_ref());
                self.statements(&arm.body)
            });
            self.retract(supposed);
            results.push((outcome, self.store.undo(start)));
        }
        // Arms that leave early are mostly error paths, so the others decide.
        let outcomes = || results.iter().map(|(outcome, _)| *outcome);
        let kept = outcomes()
            .find(|outcome| *outcome == Outcome::Next)
            .or_else(|| outcomes().find(|outcome| *outcome != Outcome::Stop));
        let kept = kept.unwrap_or(Outcome::Stop);
        results.retain(|(outcome, _)| *outcome == kept);
        let is_only_way_past = !is_decided && results.len() == 1;
        self.merge(results.into_iter().map(|(_, changes)| changes).collect());
        if is_only_way_past {
            self.enter_arm(arms, None);
        }
        kept
    }

    /// Applies the changes of alternative paths. Where they disagree, the value is no longer known.
    fn merge(&mut self, alternatives: Vec<Vec<(Place, State)>>) {
        let mut states: Vec<(Place, Vec<State>)> = Vec::new();
        let mut positions: FxHashMap<Place, usize> = FxHashMap::default();
        let count = alternatives.len();
        for (place, state) in alternatives.into_iter().flatten() {
            let position = *positions.entry(place.clone()).or_insert(states.len());
            if position == states.len() {
                states.push((place, Vec::new()));
            }
            states[position].1.push(state);
        }
        for (place, mut changed) in states {
            if changed.len() < count {
                changed.push(self.known().state(&place));
            }
            let mut entries = changed.into_iter().flatten();
            let Some(first) = entries.next() else { continue };
            self.set(place, entries.fold((*first).clone(), |merged, other| merged.merged(&other)));
        }
    }

    fn nest(&mut self, nest: &Loop) -> Outcome {
        let ranges: Vec<_> = nest.counters().iter().map(|counter| self.program.trips(counter, self)).collect();
        let set_indices = |walker: &mut Self, pass: Option<i64>| {
            for (counter, range) in nest.counters().iter().zip(&ranges) {
                let first = range.map(|(first, ..)| first).or_else(|| walker.evaluate(&counter.first)?.integer());
                let step = range.map_or(1, |(_, step, _)| step);
                let value = pass.and_then(|pass| first?.checked_add(pass.checked_mul(step)?)).map(Value::Integer);
                walker.set(walker.known().place(&[counter.index], true), Entry::holding(value, nest.header));
            }
        };
        let trips = match (&nest.kind, &ranges[..]) {
            (LoopKind::Counted(_), [Some((.., trips))]) if trips.saturating_mul(self.unrolled) <= MAX_UNROLLED => {
                Some(*trips)
            }
            _ => None,
        };
        if trips == Some(0) {
            set_indices(self, Some(0));
            self.untaken(&nest.body, &[], None);
        }
        let outer = self.unrolled;
        self.unrolled = outer.saturating_mul(trips.unwrap_or(2).max(1));
        let mut outcome = Outcome::Next;
        for pass in 0..trips.unwrap_or(1) {
            set_indices(self, Some(pass as i64));
            let start = self.store.now();
            outcome = self.statements(&nest.body);
            if !matches!(outcome, Outcome::Next | Outcome::Cycle) {
                break;
            }
            if trips.is_none() {
                self.forget_reassigned(start, nest);
            }
        }
        self.unrolled = outer;
        set_indices(self, None);
        if matches!(outcome, Outcome::Exit | Outcome::Cycle) { Outcome::Next } else { outcome }
    }

    /// After one pass of many, the values that the loop itself assigns are not those that it ends with.
    fn forget_reassigned(&mut self, start: Time, nest: &Loop) {
        let Some(body) =
            nest.body.first().zip(nest.body.last()).map(|(first, last)| first.span.range.cover(last.span.range))
        else {
            return;
        };
        let body = Span { file: nest.header.file, range: body };
        for place in self.store.changed_since(start) {
            let entry = self.store.get(&place, self.store.now());
            // Members are kept: a loop over tiles or blocks sets each one's sizes.
            if let Some(entry) =
                entry.filter(|entry| body.contains(entry.span) && !entry.cells.is_empty() && place.members.is_empty())
            {
                self.set(place, entry.forgotten());
            }
        }
    }
}

/// Adds calls to what is known.
impl Environment for Walker<'_> {
    fn value(&mut self, path: &[Step]) -> Option<Value> {
        self.known().value(path)
    }

    fn element(&mut self, path: &[Step], subscripts: &[i64]) -> Option<Value> {
        self.known().element(path, subscripts)
    }

    fn bounds(&mut self, path: &[Step]) -> Option<Bounds> {
        self.known().bounds(path)
    }

    fn call(&mut self, expression: &Expr) -> Option<Value> {
        match &expression.kind {
            ExprKind::Call(call) => Walker::call(self, call, None),
            ExprKind::Intrinsic(intrinsic, arguments) if intrinsic.name == "present" => {
                let place = self.known().place(&[arguments.first()?.as_ref()?.as_name()?], false);
                Some(Value::Logical(!self.known().at(&place)?.is_absent))
            }
            _ => None,
        }
    }

    fn overrides_constants(&self) -> bool {
        !self.overrides.is_empty()
    }
}

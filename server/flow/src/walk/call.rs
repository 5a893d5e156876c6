//! Calls: each procedure is walked once for each way that the storage can be on entry.

use std::rc::Rc;

use fortwarp_sema::Attributes;
use fortwarp_source::Span;
use rustc_hash::FxHashMap;

use super::flags::{is_helper, settled};
use super::traffic::{self, Event};
use super::{Binding, Context, Frame, Link, Walker};
use crate::facts::Fact;
use crate::objects::grafted;
use crate::ops::{Address, Argument, Call, NO_PARENT};
use crate::path::{Holding, Id, Path, Step};
use crate::procedure::Interest;
use crate::region::View;
use crate::state::{self, Condition, Name, Relation, State, States};
use crate::symbolic::{Function, Sym};

/// After this many walks of one procedure, its callers' variables are left out; then the storage's values; then all.
const WITH_VARIABLES: u32 = 8;
const WITH_VALUES: u32 = 40;
const AT_ALL: u32 = 80;

#[derive(Default)]
pub(super) struct Summaries {
    known: FxHashMap<(u32, Context, States), Summary>,
    walks: FxHashMap<u32, u32>,
    /// The recursive calls that were cut off. What a procedure does without them is no summary of it.
    cuts: u32,
}

struct Summary {
    /// The number of steps taken before this walk.
    began: u32,
    leaving: States,
    events: Vec<Event>,
}

impl Summaries {
    pub fn start_over(&mut self) {
        self.walks.values_mut().for_each(|walks| *walks = (*walks).min(WITH_VARIABLES));
    }
}

impl<'a> Walker<'a> {
    pub(super) fn call(&mut self, frame: &mut Frame<'a>, position: u32, call: &Call, mut states: States) -> States {
        let callee = self.graph.index.get(&call.target).copied();
        let sets_flag = self.flag_arguments(call).next().is_some();
        let Some(helper) = callee.filter(|callee| sets_flag && is_helper(self.graph.procedure(*callee))) else {
            return self.run_callee(frame, position, call, states);
        };
        self.entered.insert(helper);
        if self.concerns(callee, call, &states) {
            states = self.run_callee(frame, position, call, states);
        } else {
            self.skip(frame, &mut states, position, position + 1);
        }
        for flag in self.flags_set_by(frame, call, helper, &states) {
            self.set(frame, flag.0.root(), Some(&flag), &mut states);
        }
        states
    }

    fn run_callee(&mut self, frame: &mut Frame<'a>, position: u32, call: &Call, states: States) -> States {
        let callee = self.graph.index.get(&call.target).copied();
        let walks = callee.and_then(|callee| self.summaries.walks.get(&callee)).copied().unwrap_or(0);
        let activations = callee.and_then(|callee| self.active.get(&callee)).copied().unwrap_or(0);
        // A recursive call is followed once, along the paths that call no further.
        if activations > 1 {
            self.summaries.cuts += 1;
            return States::new();
        }
        self.is_too_deep |= self.depth >= self.max_depth;
        let can_follow = walks < AT_ALL && self.depth < self.max_depth && !self.is_overwhelmed;
        let Some(callee) = callee.filter(|_| can_follow) else {
            return self.pass_over(frame, position, call, states, activations == 0);
        };
        if activations == 0 {
            return self.follow(frame, position, call, callee, states);
        }
        let mut entering = states.clone();
        state::outdate(&mut entering, &mut |id| self.graph.owner(self.program, id) == Some(callee));
        let leaving = self.follow(frame, position, call, callee, entering);
        if leaving.is_empty() { self.pass_over(frame, position, call, states, false) } else { leaving }
    }

    fn pass_over(&mut self, frame: &Frame, position: u32, call: &Call, mut states: States, may_map: bool) -> States {
        if self.concerns(self.graph.index.get(&call.target).copied(), call, &states) {
            self.lose_track(frame, frame.procedure.op(position).span, &mut states, None, may_map);
        }
        states.iter_mut().for_each(|state| state.pending.clear());
        self.skip(frame, &mut states, position, position + 1);
        states
    }

    fn follow(&mut self, frame: &Frame<'a>, position: u32, call: &Call, callee: u32, mut states: States) -> States {
        let span = frame.procedure.op(position).span;
        let walks = self.summaries.walks.get(&callee).copied().unwrap_or(0);
        if walks >= WITH_VALUES {
            self.lose_track(frame, span, &mut states, None, false);
        }
        self.entered.insert(callee);
        let with_variables = walks < if self.is_coarse() { WITH_VARIABLES / 4 } else { WITH_VARIABLES };
        let mut context = self.context(frame, call, callee, &states, with_variables);
        context.is_last = self.is_past_probe(frame, frame.procedure.op(position).parent, position + 1);
        let mut left_behind: Vec<(usize, Vec<Name>)> = Vec::new();
        let mut argument = None;
        for state in &mut states {
            let stash = (state.core.tag, self.enter(frame, call, state, &mut argument));
            state.core.tag = left_behind.iter().position(|own| *own == stash).unwrap_or_else(|| {
                left_behind.push(stash);
                left_behind.len() - 1
            });
        }
        if self.active.get(&callee).is_some_and(|activations| *activations > 0) {
            // A variable may be a dummy of the activation before, and a count would rule out the last level.
            let is_fixed = |own: &Binding| matches!(own.value, Some(Sym::Text(_) | Sym::Bool(_)));
            context.bindings.retain(|own| is_fixed(own) || self.graph.dummy_owners.get(&own.dummy) != Some(&callee));
        }
        let common = self.take_common_facts(&mut states, callee, &context, walks < WITH_VALUES / 2);
        context.is_selected =
            states.len() > 1 && (context.is_selected || common.iter().filter_map(Fact::assumption).any(|own| own.late));
        let link = Link { call: span, argument, caller: frame.index, outer: frame.chain.clone() };
        let anchor = frame.anchor.or(context.launch.as_ref().map(|_| (argument.unwrap_or(span), frame.index)));
        let mut inner = Frame::new(callee, self.graph.procedure(callee), context, Some(Rc::new(link)));
        inner.anchor = anchor;
        let mut states = self.summarized(&mut inner, states);
        let still_true =
            |fact: &&Fact| !fact.any_id(&mut |id| self.graph.assigns(frame.index, id, position, position + 1));
        let common: Vec<Fact> = common.iter().filter(still_true).cloned().collect();
        for state in &mut states {
            let (tag, names) = &left_behind[state.core.tag];
            state.core.tag = *tag;
            self.leave(call, callee, state, names);
            state.facts.list.splice(0..0, common.iter().cloned());
        }
        let is_assigned = |own: &&Argument| self.graph.assigned_dummies.contains(&own.dummy);
        let assigned: Vec<Id> =
            call.arguments.iter().filter(is_assigned).filter_map(|own| Some(own.path()?.last().id)).collect();
        if !assigned.is_empty() {
            state::outdate(&mut states, &mut |id| assigned.contains(&id));
        }
        states
    }

    /// Whether a call may use the storage, and not just wait.
    fn concerns(&mut self, callee: Option<u32>, call: &Call, states: &States) -> bool {
        let mut names = states.iter().flat_map(|state| &state.core.names);
        let mut passed = call.arguments.iter().filter_map(Argument::path);
        passed.any(|path| states.iter().any(|state| state.relation(path).is_some()))
            || callee.is_some_and(|callee| names.any(|name| self.reaching(&name.path, Interest::All).has(callee)))
    }

    fn summarized(&mut self, frame: &mut Frame<'a>, states: States) -> States {
        let key = (frame.index, frame.context.clone(), states);
        if let Some(summary) =
            self.summaries.known.get(&key).filter(|_| self.probe.is_none_or(|probe| probe.procedure != frame.index))
        {
            let mut leaving = summary.leaving.clone();
            leaving.iter_mut().for_each(|state| state.rebase(summary.began, &key.2));
            self.events.extend(summary.events.iter().cloned());
            return leaving;
        }
        if !self.summaries.known.contains_key(&key) {
            *self.summaries.walks.entry(frame.index).or_default() += 1;
        }
        let (began, first_event, callee) = (self.steps.len() as u32, self.events.len(), frame.index);
        let cuts = self.summaries.cuts;
        *self.active.entry(callee).or_default() += 1;
        self.depth += 1;
        let mut leaving = self.block(frame, NO_PARENT, key.2.clone());
        self.depth -= 1;
        self.active.entry(callee).and_modify(|activations| *activations -= 1);
        state::outdate(&mut leaving, &mut |id| self.graph.owner(self.program, id) == Some(callee));
        state::forget_facts(&mut leaving, &mut |fact| {
            fact.assumption().is_some_and(|own| own.atom.is_opaque())
                && !key.2.iter().any(|entry| entry.facts.has(fact))
        });
        state::merge(&mut leaving);
        traffic::condense(&mut self.events, first_event);
        if self.summaries.cuts == cuts {
            let events = self.events[first_event..].to_vec();
            self.summaries.known.insert(key, Summary { began, leaving: leaving.clone(), events });
        }
        leaving
    }

    /// Whether a callee can name a variable: it is static, or belongs to one of its hosts.
    fn is_visible(&self, id: Id, call: &Call) -> bool {
        self.graph.owner(self.program, id).is_none_or(|owner| {
            let owner = self.graph.procedure(owner).scope;
            self.program.hosts(call.target).skip(1).any(|host| host == owner)
        })
    }

    pub(super) fn context(
        &self,
        frame: &Frame,
        call: &Call,
        callee: u32,
        states: &States,
        with_variables: bool,
    ) -> Context {
        let inputs = &self.graph.procedure(callee).inputs;
        let is_host = |dummy: Id| self.graph.touchers.contains_key(&dummy);
        let outer = frame.context.bindings.iter().filter(|binding| self.is_visible(binding.dummy, call));
        let mut bindings: Vec<Binding> = outer.cloned().collect();
        for argument in
            call.arguments.iter().filter(|own| inputs.binary_search(&own.dummy).is_ok() || is_host(own.dummy))
        {
            let is_present = match argument.value.as_deref() {
                Some(value @ Sym::Var(path))
                    if path.0.len() == 1 && path.root().has(self.program, Attributes::OPTIONAL) =>
                {
                    self.resolve(frame, &Sym::apply(Function::Present, vec![value.clone()]))
                }
                _ => Sym::Bool(argument.is_given),
            };
            let is_swept = |value: &Sym| frame.sweeps.iter().any(|sweep| value.mentions(sweep.counter));
            let value = argument
                .value
                .as_ref()
                .filter(|value| !is_swept(value) && !self.graph.assigned_dummies.contains(&argument.dummy));
            let value = value.map(|value| settled(self.resolve(frame, value), states));
            let value = value.filter(|value| with_variables || value.is_constant());
            if value.is_some() || argument.dummy.has(self.program, Attributes::OPTIONAL) {
                bindings.push(Binding { dummy: argument.dummy, value, is_present });
            }
        }
        Context { bindings, ..frame.context.clone() }
    }

    /// Takes out the facts that all states share and that the callee cannot test.
    fn take_common_facts(
        &self,
        states: &mut States,
        callee: u32,
        context: &Context,
        with_assumptions: bool,
    ) -> Vec<Fact> {
        let Some(first) = states.first() else { return Vec::new() };
        let is_bound = |id| {
            context.bindings.iter().any(|own| own.value.iter().chain([&own.is_present]).any(|value| value.mentions(id)))
        };
        let is_testable = |fact: &Fact| {
            (with_assumptions || matches!(fact, Fact::Value(..)))
                && fact.any_id(&mut |id| is_bound(id) || self.graph.is_tested_in(id, callee))
        };
        let is_common = |fact: &&Fact| !is_testable(fact) && states.iter().all(|state| state.facts.list.contains(fact));
        let common: Vec<Fact> = first.facts.list.iter().filter(is_common).cloned().collect();
        states.iter_mut().for_each(|state| state.facts.list.retain(|fact| !common.contains(fact)));
        common
    }

    /// Gives the storage the callee's names, and returns those that only the caller has.
    fn enter(&mut self, frame: &Frame, call: &Call, state: &mut State, passed: &mut Option<Span>) -> Vec<Name> {
        let mut names = Vec::new();
        for argument in &call.arguments {
            let Some((actual, view)) = argument.place.as_deref() else { continue };
            if matches!(state.relation(actual), Some(Relation::Member)) {
                self.use_member(state, true);
            }
            let known = names.len();
            for name in &state.core.names {
                let Some(rest) = name.path.below(actual) else { continue };
                let element =
                    name.path.0[actual.0.len() - 1].element.clone().filter(|_| actual.last().element.is_none());
                let root = Path([Step { id: argument.dummy, holding: Holding::Inline, element }].into());
                let view = match rest {
                    [] => name
                        .view
                        .then(&View { section: self.resolve_region(frame, actual, &view.section), axes: view.axes }),
                    _ => name.view.clone(),
                };
                let address = if argument.address == Address::Host { name.address } else { argument.address };
                names.push(Name { path: root.joined(rest), view, address, repointed: false, ..*name });
            }
            if names.len() > known {
                passed.get_or_insert(argument.span);
                // Kernels that work on two elements at once leave the device's results where they are.
                let is_second_element = known > 0 && actual.varying_element().is_some();
                if is_second_element
                    && self
                        .graph
                        .index
                        .get(&call.target)
                        .is_some_and(|callee| self.graph.procedure(*callee).notes.uses_device)
                {
                    state.patches.retain(|patch| patch.condition == Condition::DeviceNewer);
                    state.vague = state.is_present();
                } else {
                    self.select_element(frame, actual, state);
                }
            }
        }
        let hidden = state.core.names.extract_if(.., |name| !self.is_visible(name.path.root(), call)).collect();
        state.core.names.append(&mut names);
        state.core.names.sort();
        hidden
    }

    /// Takes up the caller's names again, with what the callee did to its pointers.
    fn leave(&self, call: &Call, callee: u32, state: &mut State, hidden: &[Name]) {
        let is_own = |name: &mut Name| self.graph.owner(self.program, name.path.root()) == Some(callee);
        let own: Vec<Name> = state.core.names.extract_if(.., is_own).collect();
        state.core.names.extend(hidden.iter().cloned());
        for name in own.into_iter().filter(|name| name.repointed) {
            let Some(actual) = call.actual(name.path.root()) else { continue };
            let path = grafted(actual, &name.path.0[0], &name.path.0[1..]);
            state.core.names.retain(|old| old.path.below(&path) != Some(&[]));
            state.core.names.push(Name { path, ..name });
        }
        state.core.names.sort();
    }
}

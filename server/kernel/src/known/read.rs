//! The store at one moment of a walk, as expressions see it.

use std::ops::Deref;
use std::sync::Arc;

use fortwarp_sema::{Bounds, Environment, Program, Step, Storage, SymbolId, Value};
use fortwarp_source::Span;

use super::entry::{Entry, Holder};
use super::store::{Place, State, Store};
use super::walk::Moment;
use super::{Limits, Overrides};

/// `S` owns the store of a finished walk, or borrows that of one under way.
pub struct Known<'a, S = Arc<Store>> {
    pub(super) program: &'a Program,
    pub(super) overrides: &'a Overrides,
    pub(super) store: S,
    pub(super) moment: Moment,
}

fn symbols(path: &[Step]) -> Vec<SymbolId> {
    path.iter().map(|step| step.symbol).collect()
}

impl<S: Deref<Target = Store>> Known<'_, S> {
    /// The program's own values lead elsewhere, so the statement runs only with other inputs than these.
    pub fn is_off_path(&self) -> bool {
        self.moment.is_off_path
    }

    /// Only the procedure's own statements were followed.
    pub fn is_partial(&self) -> bool {
        self.store.only.is_some()
    }

    /// The value of a variable or member, with the statement that gave it. The subscripts are its own, then those of
    /// the arrays that hold it, innermost first.
    pub fn value_of(&self, path: &[SymbolId], subscripts: &[i64]) -> Option<(Value, Span)> {
        let mut rest = subscripts;
        let step = |symbol: &SymbolId| {
            let own = rest.split_off(..self.program.declared(*symbol).dimensions.len());
            Step { symbol: *symbol, subscripts: own.map(<[i64]>::to_vec) }
        };
        let mut steps: Vec<Step> = path.iter().rev().map(step).collect();
        let own = steps.first_mut()?.subscripts.replace(Vec::new())?;
        steps.reverse();
        self.cell(&steps, &own)
    }

    /// The bounds of an array, with the statement that gave them.
    pub fn bounds_of(&self, path: &[SymbolId]) -> Option<(Bounds, Span)> {
        self.bounds_in(self.stored(path).as_deref(), *path.last()?)
    }

    /// What the conditions around the statement allow an integer whose value is not known.
    pub fn limits_of(&self, path: &[SymbolId]) -> Option<Limits> {
        self.stored(path)?.limits.clone()
    }

    pub(super) fn at(&self, place: &Place) -> Option<&Arc<Entry>> {
        self.store.get(place, self.moment.time)
    }

    /// The place of a path, following aliases on the way; that of the last part too if `follow_last`.
    pub(super) fn place(&self, path: &[SymbolId], follow_last: bool) -> Place {
        let mut place = Place { root: self.program.storage(path[0]), members: Vec::new() };
        for position in 1..=path.len() {
            if (position < path.len() || follow_last)
                && let Some((target, _)) = self.at(&place).and_then(|entry| entry.alias.as_ref())
            {
                place = target.clone();
            }
            place.members.extend(path.get(position));
        }
        place
    }

    /// The element that a path is in, or with subscripts on its last step the one that it is.
    pub(super) fn holder(&self, path: &[Step]) -> Holder {
        let (names, mut holder) = (symbols(path), Holder::new());
        for (position, step) in path.iter().enumerate() {
            let entry = self.at(&self.place(&names[..=position], false));
            if let Some((_, own)) = entry.and_then(|entry| entry.alias.as_ref()) {
                holder.clone_from(own);
            }
            let Some(subscripts) = &step.subscripts else { return Holder::new() };
            holder.extend(subscripts);
        }
        holder
    }

    fn stored(&self, path: &[SymbolId]) -> State {
        self.at(&self.place(path, true)).cloned()
    }

    fn own_element(&self, entry: Arc<Entry>, path: &[Step]) -> Arc<Entry> {
        if entry.elements.is_empty() { entry } else { entry.of_element(&self.holder(path)) }
    }

    /// What has been assigned, or else the initial value.
    pub(super) fn entry(&self, path: &[Step]) -> State {
        let (names, last) = (symbols(path), path.last()?.symbol);
        if let Some(value) = self.overridden(&names) {
            return Some(Arc::new(Entry::holding(Some(value), self.program.symbol_span(last))));
        }
        self.stored(&names).map(|entry| self.own_element(entry, path)).or_else(|| self.initial(last))
    }

    pub(super) fn initial(&self, symbol: SymbolId) -> State {
        // Code that was not followed may have assigned it.
        self.store.only.is_none_or(|only| only == symbol.scope).then_some(())?;
        let declared = self.program.declared(symbol);
        (declared.initial.is_some() && !self.program.symbol(symbol).is_constant()).then_some(())?;
        Some(Arc::new(Entry::holding(self.program.initial_value(declared, &mut ()), self.program.symbol_span(symbol))))
    }

    /// What a place holds now, be it only its initial value.
    pub(super) fn state(&self, place: &Place) -> State {
        self.at(place).cloned().or_else(|| match (place.members.last(), &place.root) {
            (Some(symbol), _) | (None, Storage::Symbol(symbol)) => self.initial(*symbol),
            (None, Storage::Common(..)) => None,
        })
    }

    fn overridden(&self, path: &[SymbolId]) -> Option<Value> {
        if self.overrides.is_empty() {
            return None;
        }
        let names: Vec<&str> = path.iter().map(|symbol| self.program.symbol(*symbol).name.as_str()).collect();
        let value = self.overrides.get(&names.join("%")).or_else(|| self.overrides.get(*names.last()?))?;
        let declared = self.program.declared(*path.last()?);
        value.converted(declared.ty).filter(|_| !declared.is_array())
    }

    pub(super) fn bounds_in(&self, entry: Option<&Entry>, symbol: SymbolId) -> Option<(Bounds, Span)> {
        let declared = self.program.declared(symbol);
        let assigned = entry.and_then(|entry| Some((entry.bounds.clone()?, entry.span)));
        assigned.filter(|(bounds, _)| bounds.0.len() == declared.dimensions.len()).or_else(|| {
            (!self.program.has_assumed_size(symbol)).then_some(())?;
            Some((self.program.explicit_bounds(declared, &mut Overriding(self))?, self.program.symbol_span(symbol)))
        })
    }

    fn cell(&self, path: &[Step], subscripts: &[i64]) -> Option<(Value, Span)> {
        let entry = self.entry(path).filter(|entry| !entry.cells.is_empty())?;
        let offset = match subscripts {
            [] => 0,
            _ => self.bounds_in(Some(&entry), path.last()?.symbol)?.0.offset(subscripts)?,
        };
        Some((entry.cells.get(offset as usize)?.clone()?, entry.span))
    }
}

/// Knows only what the user has set, for bounds that are otherwise constant.
struct Overriding<'r, 'a, S>(&'r Known<'a, S>);

impl<S: Deref<Target = Store>> Environment for Overriding<'_, '_, S> {
    fn value(&mut self, path: &[Step]) -> Option<Value> {
        self.0.overridden(&symbols(path))
    }

    fn overrides_constants(&self) -> bool {
        !self.0.overrides.is_empty()
    }
}

impl<S: Deref<Target = Store>> Environment for Known<'_, S> {
    fn value(&mut self, path: &[Step]) -> Option<Value> {
        let entry = self.entry(path).filter(|entry| !entry.cells.is_empty())?;
        if !self.program.declared(path.last()?.symbol).is_array() {
            return entry.cells[0].clone();
        }
        Some(Value::Array(entry.cells.iter().cloned().collect::<Option<_>>()?))
    }

    fn element(&mut self, path: &[Step], subscripts: &[i64]) -> Option<Value> {
        self.cell(path, subscripts).map(|(value, _)| value)
    }

    fn bounds(&mut self, path: &[Step]) -> Option<Bounds> {
        let entry = self.stored(&symbols(path)).map(|entry| self.own_element(entry, path));
        self.bounds_in(entry.as_deref(), path.last()?.symbol).map(|(bounds, _)| bounds)
    }

    fn overrides_constants(&self) -> bool {
        !self.overrides.is_empty()
    }
}

//! The oracle's declarations of all that lies outside the loop, and the statements that read and write it.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;

use fortwarp_sema::{Attributes, Bounds, Program, ScopeId, Storage, SymbolId, Type, Value};
use rustc_hash::FxHashSet;

use super::{expected_file, input_file};
use crate::extract::machine_type;
use crate::hash::text_code;
use crate::ir::{Levels, Operator, Origin, VariableId};
use crate::plan::Plan;

pub(super) struct Data<'d> {
    pub program: &'d Program,
    pub plan: &'d Plan,
    /// One symbol for each variable outside the loop, in the order of their numbers.
    roots: Vec<(Storage, SymbolId)>,
    /// The members that the text names, by the base type of their family: a type and its extensions are one here.
    members: BTreeMap<ScopeId, BTreeSet<SymbolId>>,
    pub texts: Vec<String>,
    /// The pointers that the loop assigns.
    pub repointed: FxHashSet<SymbolId>,
}

pub(super) fn bounds_text(bounds: &[(i64, i64)]) -> String {
    bounds.iter().map(|(lower, upper)| format!("{lower}:{upper}")).collect::<Vec<_>>().join(", ")
}

pub(super) fn deferred_shape(rank: u8) -> String {
    if rank == 0 { String::new() } else { format!("({})", vec![":"; usize::from(rank)].join(",")) }
}

fn quoted(text: &str) -> String {
    format!("'{}'", text.replace('\'', "''").replace(char::is_control, " "))
}

fn value_text(value: &Value, ty: Type) -> String {
    let kind = ty.kind().unwrap_or(8);
    match value {
        Value::Integer(value) => format!("{value}_8"),
        Value::Real(value) => format!("{value:e}_8"),
        Value::Complex(real, imaginary) => format!("({real:e}_8, {imaginary:e}_8)"),
        Value::Logical(value) => format!(".{value}._{kind}"),
        Value::Text(text) => quoted(text),
        Value::Array(elements) => {
            format!("[{}]", elements.iter().map(|element| value_text(element, ty)).collect::<Vec<_>>().join(", "))
        }
        Value::Structure(_) => String::new(),
    }
}

/// A value as a constant expression, in the shape of these bounds.
pub(super) fn shaped_text(value: &Value, ty: Type, bounds: Option<Bounds>) -> String {
    let extents: Vec<String> = bounds.iter().flat_map(Bounds::extents).map(|extent| extent.to_string()).collect();
    let text = value_text(value, ty);
    if extents.is_empty() { text } else { format!("reshape({text}, [{}])", extents.join(", ")) }
}

impl<'d> Data<'d> {
    pub fn new(program: &'d Program, plan: &'d Plan) -> Self {
        let mut data = Self {
            program,
            plan,
            roots: Vec::new(),
            members: BTreeMap::new(),
            texts: Vec::new(),
            repointed: FxHashSet::default(),
        };
        for path in plan.kernel.variables.iter().filter_map(|variable| variable.path()) {
            data.root(path[0]);
            path[1..].iter().for_each(|member| data.member(*member));
        }
        data
    }

    /// The name of a variable in the data module.
    pub fn root(&mut self, symbol: SymbolId) -> String {
        let storage = self.program.storage(symbol);
        let number = self.roots.iter().position(|(own, _)| *own == storage).unwrap_or_else(|| {
            self.roots.push((storage, symbol));
            self.roots.len() - 1
        });
        self.mention(self.program.declared(symbol).ty);
        format!("fw_v{number}")
    }

    fn family(&self, derived: ScopeId) -> ScopeId {
        self.program.ancestry(derived).last().unwrap_or(derived)
    }

    /// Every type has its plain members, for constructors and copies.
    fn mention(&mut self, ty: Type) {
        let Type::Derived(derived) = ty else { return };
        self.members.entry(self.family(derived)).or_default();
        for component in self.program.components(derived) {
            let declared = self.program.declared(component);
            if self.program.explicit_bounds(declared, &mut ()).is_some()
                && !self.program.symbol(component).has(Attributes::POINTER | Attributes::ALLOCATABLE)
                && declared.ty != Type::Unknown
            {
                self.member(component);
            }
        }
    }

    pub fn member(&mut self, member: SymbolId) {
        if member != SymbolId::UNKNOWN && self.members.entry(self.family(member.scope)).or_default().insert(member) {
            self.mention(self.program.declared(member).ty);
        }
    }

    pub fn type_name(&mut self, derived: ScopeId) -> String {
        self.mention(Type::Derived(derived));
        let family = self.family(derived);
        format!("fw_t{}_{}", family.file.0, family.index)
    }

    pub fn type_text(&mut self, ty: Type) -> String {
        match ty {
            Type::Derived(derived) => format!("type({})", self.type_name(derived)),
            Type::Character => "character(len=256)".to_owned(),
            _ => self.program.type_name(machine_type(ty).unwrap_or(Type::Real(8))),
        }
    }

    fn is_same_path(&self, a: &[SymbolId], b: &[SymbolId]) -> bool {
        a.len() == b.len()
            && a[1..] == b[1..]
            && (a[0] == b[0] || self.program.storage(a[0]) == self.program.storage(b[0]))
    }

    /// The bounds that the plan gives the array at a path.
    fn planned_bounds(&self, path: &[SymbolId]) -> Option<Bounds> {
        let (kernel, sizes) = (&self.plan.kernel, &self.plan.sizes);
        let declared = self.program.declared(path[path.len() - 1]);
        let rank = declared.dimensions.len();
        if let Some((id, _)) =
            kernel.variables().find(|(_, variable)| variable.path().is_some_and(|own| self.is_same_path(own, path)))
        {
            return Some(Bounds(sizes.bounds.get(&id)?.0.get(..rank)?.to_vec()));
        }
        let bound = |dimension: usize, is_upper: bool| {
            let is_wanted = |origin: &Origin| match origin {
                Origin::Bound { path: own, dimension: at, is_upper: end } => {
                    (*at, *end) == (dimension, is_upper) && self.is_same_path(own, path)
                }
                _ => false,
            };
            let (id, _) = kernel.variables().find(|(_, variable)| is_wanted(&variable.origin))?;
            sizes.values.get(&(id, Vec::new()))?.value.integer()
        };
        let literal_lower = |dimension: usize| {
            declared.dimensions[dimension].lower.as_ref().map_or(Some(1), |lower| self.program.constant_integer(lower))
        };
        Some(Bounds(
            (0..rank)
                .map(|dimension| {
                    Some((bound(dimension, false).or_else(|| literal_lower(dimension))?, bound(dimension, true)?))
                })
                .collect::<Option<_>>()?,
        ))
    }

    /// The bounds of a member that keeps its declared shape, as local structures need.
    fn fixed_bounds(&self, member: SymbolId) -> Option<Bounds> {
        let declared = self.program.explicit_bounds(self.program.declared(member), &mut ())?;
        let paths = self.plan.kernel.variables.iter().filter_map(|variable| variable.path());
        let mut prefixes = paths.filter_map(|path| Some(&path[..=path.iter().position(|part| *part == member)?]));
        prefixes.all(|prefix| self.planned_bounds(prefix).is_none_or(|planned| planned == declared)).then_some(declared)
    }

    /// A long sum in single precision is less exact in order than in parallel, so the oracle takes it in double.
    fn is_widened(&self, symbol: SymbolId) -> bool {
        let (kernel, groups) = (&self.plan.kernel, self.plan.schedule.groups.values());
        let mut sums = groups.filter(|group| group.levels.contains(Levels::GANG)).flat_map(|group| &group.reductions);
        sums.any(|sum| {
            sum.operator == Operator::Sum
                && kernel[sum.variable].ty == Type::Real(4)
                && kernel[sum.variable].path() == Some(&[symbol])
        })
    }

    pub fn module(&mut self) -> String {
        let mut variables = String::new();
        for (number, (_, symbol)) in self.roots.clone().into_iter().enumerate() {
            let declared = self.program.declared(symbol);
            let attributes = if self.repointed.contains(&symbol) {
                "pointer"
            } else if declared.is_array() {
                "allocatable, target"
            } else {
                "target"
            };
            let ty = self.type_text(if self.is_widened(symbol) { Type::Real(8) } else { declared.ty });
            let _ = writeln!(variables, "{ty}, {attributes} :: fw_v{number}{}", deferred_shape(declared.rank()));
        }
        let (mut types, mut done) = (String::new(), BTreeSet::new());
        for family in self.members.keys().copied().collect::<Vec<_>>() {
            self.define_type(family, &mut done, &mut types);
        }
        format!("module fw_data\n{types}{variables}end module\n")
    }

    fn define_type(&mut self, family: ScopeId, done: &mut BTreeSet<ScopeId>, text: &mut String) {
        if !done.insert(family) {
            return;
        }
        let (mut lines, mut names) = (String::new(), BTreeSet::new());
        for member in self.members.get(&family).cloned().unwrap_or_default() {
            let (declared, name) = (self.program.declared(member), &self.program.symbol(member).name);
            if let Type::Derived(inner) = declared.ty {
                self.define_type(self.family(inner), done, text);
            }
            let ty = self.type_text(declared.ty);
            let default = self
                .program
                .initial_value(declared, &mut ())
                .filter(|value| !matches!(value.elements(), [Value::Structure(_), ..]));
            let default = default.map_or(String::new(), |value| {
                format!(" = {}", shaped_text(&value, declared.ty, self.fixed_bounds(member)))
            });
            let _ = match self.fixed_bounds(member) {
                _ if !names.insert(name) => Ok(()),
                _ if self.is_linked(member) => writeln!(lines, "{ty}, allocatable :: {name}"),
                Some(bounds) if declared.is_array() => {
                    writeln!(lines, "{ty} :: {name}({}){default}", bounds_text(&bounds.0))
                }
                Some(_) => writeln!(lines, "{ty} :: {name}{default}"),
                None => writeln!(lines, "{ty}, allocatable :: {name}{}", deferred_shape(declared.rank())),
            };
        }
        let _ = write!(text, "type {}\n{lines}end type\n", self.type_name(family));
    }

    /// A scalar structure that is reached through a pointer, and so may hold its own type.
    fn is_linked(&self, member: SymbolId) -> bool {
        let declared = self.program.declared(member);
        matches!(declared.ty, Type::Derived(_))
            && !declared.is_array()
            && self.program.symbol(member).has(Attributes::POINTER | Attributes::ALLOCATABLE)
    }

    /// `statement` of the last part of a path, inside loops over the elements of the arrays that hold it.
    fn for_each_holder(&mut self, path: &[SymbolId], statement: &dyn Fn(&str) -> String) -> String {
        let (mut name, mut head, mut depth) = (self.root(path[0]), String::new(), 0);
        for (position, member) in path.iter().enumerate().skip(1) {
            let bounds = self.planned_bounds(&path[..position]).unwrap_or_default().0;
            for (dimension, (lower, upper)) in bounds.iter().enumerate().rev() {
                let _ = writeln!(head, "do fw_i{} = {lower}, {upper}", depth + dimension);
            }
            let indices: Vec<String> = (depth..depth + bounds.len()).map(|index| format!("fw_i{index}")).collect();
            depth += bounds.len();
            name += &if indices.is_empty() { String::new() } else { format!("({})", indices.join(", ")) };
            name = format!("{name}%{}", self.program.symbol(*member).name);
        }
        format!("{head}{}\n{}", statement(&name), "end do\n".repeat(depth))
    }

    pub fn allocations(&mut self) -> String {
        let planned = self.plan.kernel.variables.iter().filter_map(|variable| match &variable.origin {
            Origin::Input(path) | Origin::Bound { path, .. } => Some(&path[..]),
            _ => None,
        });
        let is_declared = |path: &&[SymbolId]| {
            self.roots.iter().any(|(storage, _)| *storage == self.program.storage(path[0]))
                && path[1..].iter().all(|member| self.members.values().any(|members| members.contains(member)))
        };
        let mut prefixes: Vec<&[SymbolId]> =
            planned.filter(is_declared).flat_map(|path| (1..=path.len()).map(|length| &path[..length])).collect();
        prefixes.sort_by_key(|prefix| (prefix.len(), *prefix));
        prefixes.dedup();
        let mut text = String::new();
        for prefix in prefixes {
            let last = prefix[prefix.len() - 1];
            let is_pointer = prefix.len() == 1 && self.repointed.contains(&last);
            let shape = match self.planned_bounds(prefix) {
                _ if is_pointer && !self.program.declared(last).is_array() => String::new(),
                _ if prefix.len() > 1 && self.is_linked(last) => String::new(),
                Some(bounds) if !bounds.0.is_empty() && (prefix.len() == 1 || self.fixed_bounds(last).is_none()) => {
                    format!("({})", bounds_text(&bounds.0))
                }
                _ => continue,
            };
            text += &self.for_each_holder(prefix, &|name| match is_pointer {
                true => format!("allocate({name}{shape})"),
                false => format!("if (.not. allocated({name})) allocate({name}{shape})"),
            });
        }
        text
    }

    pub fn read(&mut self, id: VariableId, path: &[SymbolId]) -> String {
        let last = path[path.len() - 1];
        if self.program.declared(last).ty == Type::Character {
            let code = self.plan.sizes.values.get(&(id, Vec::new())).map(|chosen| &chosen.value);
            let text = quoted(
                self.texts
                    .iter()
                    .find(|text| code == Some(&Value::Integer(text_code(text))))
                    .map_or("?", String::as_str),
            );
            return self.for_each_holder(path, &|name| format!("{name} = {text}"));
        }
        let is_widened = self.is_widened(last);
        let read = |name: &str| {
            if is_widened { format!("read(10) fw_single\n{name} = fw_single") } else { format!("read(10) {name}") }
        };
        format!(
            "open(10, file='{}', access='stream', status='old')\n{}close(10)\n",
            input_file(id),
            self.for_each_holder(path, &read)
        )
    }

    pub fn write(&mut self, id: VariableId, path: &[SymbolId]) -> String {
        let is_widened = self.is_widened(path[path.len() - 1]);
        let write =
            |name: &str| if is_widened { format!("write(10) real({name}, 4)") } else { format!("write(10) {name}") };
        format!(
            "open(10, file='{}', access='stream', status='replace')\n{}close(10)\n",
            expected_file(id),
            self.for_each_holder(path, &write)
        )
    }
}

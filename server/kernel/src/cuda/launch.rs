//! One `__global__` function around the statements of a launch: its parameters, variables and results.

use fortwarp_device::job::{Argument, Launch};
use fortwarp_sema::{Type, Value};

use super::expression::{LEFT, literal, type_name};
use super::storage::{Copies, Home};
use super::{Emitter, Line};
use crate::ir::*;
use crate::sizes::{Chosen, element_of};

/// What CUDA allows.
const MAX_PARAMETER_BYTES: usize = 4096;
const MAX_SHARED_BYTES: u64 = 48 * 1024;
const MAX_LOCAL_BYTES: u64 = 500 * 1024;

fn argument(value: &Value, ty: Type) -> Argument {
    match value {
        Value::Real(value) => Argument::Real(element_of(ty), *value),
        Value::Complex(real, imaginary) => Argument::Complex(element_of(ty), *real, *imaginary),
        other => Argument::Integer(element_of(ty), other.integer().or(other.logical().map(i64::from)).unwrap_or(0)),
    }
}

impl Emitter<'_> {
    /// The name of a value from outside: a constant in the text, or else a parameter.
    pub(super) fn scalar_input(&mut self, reference: &Reference, chosen: &Chosen) -> String {
        let variable = &self.kernel[reference.variable];
        let subscripts = reference.subscripts.iter().filter_map(|subscript| self.sizes.exact(subscript, &self.written));
        let name = subscripts.fold(self.names[reference.variable.0 as usize].clone(), |name, subscript| {
            format!("{name}__{subscript}").replace('-', "m")
        });
        let is_constant = variable.is_constant();
        self.scalars.entry(name.clone()).or_insert((variable.ty, chosen.value.clone(), is_constant));
        name
    }

    /// Turns the lines emitted so far into a function, and returns its launch.
    pub(super) fn finish_launch(&mut self, function: String, start: usize) -> Launch {
        self.results();
        let body = self.lines.split_off(start);
        let (mut parameters, mut arguments, mut variables, mut arrays) =
            (Vec::new(), Vec::new(), Vec::new(), Vec::new());
        let homes: Vec<(VariableId, Home)> = self.homes.iter().filter(|(id, _)| self.used.contains(id)).collect();
        for (id, home) in homes.iter().copied() {
            let (name, ty) = (self.names[id.0 as usize].clone(), type_name(self.kernel[id].ty));
            if !matches!(home, Home::Thread | Home::Constant | Home::Shared { .. }) {
                let is_written = self.written.contains(&id) && home != Home::Cached { is_stored: false };
                // A compiler may move accesses through a restricted pointer across a barrier.
                let restrict = if is_written && self.has_barrier { "" } else { " __restrict__" };
                parameters.push(format!("{}{ty}*{restrict} {name}_", if is_written { "" } else { "const " }));
                arguments.push(Argument::Buffer(self.buffer(id, home)));
            }
            variables.extend(self.declaration(id, home));
            arrays.extend(self.kernel[id].is_array().then_some(id));
        }
        for (name, (ty, value, is_constant)) in std::mem::take(&mut self.scalars) {
            if is_constant {
                variables.insert(0, format!("constexpr {} {name} = {};", type_name(ty), literal(&value, ty)));
            } else {
                parameters.push(format!("const {} {name}", type_name(ty)));
                arguments.push(argument(&value, ty));
            }
        }
        self.check_limits(&homes, &arguments);
        self.depth = 0;
        self.span = self.kernel.header;
        arrays.iter().for_each(|array| self.define_accessor(*array));
        // With no bound, the compiler may take more registers than a block of this size can have.
        let bound = if self.shape.threads() > 256 {
            format!("__launch_bounds__({}) ", self.shape.threads())
        } else {
            String::new()
        };
        self.line(format!("extern \"C\" __global__ void {bound}{function}("));
        let count = parameters.len();
        for (position, parameter) in parameters.into_iter().enumerate() {
            self.line(format!("    {parameter}{}", if position + 1 < count { "," } else { "" }));
        }
        self.open(")");
        variables.into_iter().for_each(|variable| self.line(variable));
        self.lines.extend(body);
        self.close();
        arrays.iter().for_each(|array| self.line(format!("#undef {}", self.names[array.0 as usize])));
        self.lines.push(Line { text: String::new(), span: self.span });
        Launch { function, grid: self.shape.grid, block: self.shape.block, dynamic_shared_bytes: 0, arguments }
    }

    fn check_limits(&mut self, homes: &[(VariableId, Home)], arguments: &[Argument]) {
        let total = |is_counted: fn(Home) -> bool| {
            homes
                .iter()
                .filter(|(_, home)| is_counted(*home))
                .fold(0u64, |sum, (id, _)| sum.saturating_add(self.sizes.bytes(self.kernel, *id)))
        };
        let (shared, local) = (total(|home| matches!(home, Home::Shared { .. })), total(|home| home == Home::Thread));
        self.span = self.kernel.header;
        if shared > MAX_SHARED_BYTES {
            self.refuse(format!(
                "its shared arrays take {shared} bytes at these sizes, and a block has {MAX_SHARED_BYTES}"
            ));
        } else if local > MAX_LOCAL_BYTES {
            self.refuse(format!("its private arrays take {local} bytes a thread at these sizes; set smaller sizes"));
        } else if arguments.len() * 8 > MAX_PARAMETER_BYTES {
            self.refuse(format!("it has {} arrays and scalars, more than a kernel can be given", arguments.len()));
        } else if self.shape.threads() > fortwarp_device::Limits::THREADS_PER_BLOCK {
            self.refuse(format!("its block has {} threads, and at most 1,024 can be launched", self.shape.threads()));
        }
    }

    /// The job's buffer for a variable.
    fn buffer(&mut self, id: VariableId, home: Home) -> usize {
        let mut buffer = self.sizes.buffer(self.kernel, id, false);
        if let Home::Scratch { copies } = home {
            buffer.count = buffer
                .count
                .saturating_mul(self.shape.blocks())
                .saturating_mul(u64::from(self.copies_in_block(copies)));
        }
        if self.kernel[id].is_local() {
            buffer.name = format!("work space for {}", self.names[id.0 as usize]);
        }
        let position = self.buffers.iter().position(|(own, _)| *own == id).unwrap_or_else(|| {
            self.buffers.push((id, buffer.clone()));
            self.buffers.len() - 1
        });
        let held = &mut self.buffers[position].1;
        held.count = held.count.max(buffer.count).max(1);
        held.written |= self.written.contains(&id) && home != Home::Cached { is_stored: false };
        position
    }

    pub(super) fn copies_in_block(&self, copies: Copies) -> u32 {
        match copies {
            Copies::Block => 1,
            Copies::Worker => self.shape.workers(),
            Copies::Thread => self.shape.threads(),
        }
    }

    fn declaration(&mut self, id: VariableId, home: Home) -> Option<String> {
        let (variable, name) = (&self.kernel[id], self.names[id.0 as usize].clone());
        let (ty, count) = (type_name(variable.ty), self.sizes.count(id).max(1));
        Some(match (home, &variable.origin) {
            (Home::Buffer, _) => return None,
            (Home::Constant, Origin::Constant(_, value)) => {
                let values: Vec<String> =
                    value.elements().iter().map(|element| literal(element, variable.ty)).collect();
                format!(
                    "static const {ty} {name}_[{count}] = {{{}}};",
                    values[..values.len().min(count as usize)].join(", ")
                )
            }
            (Home::Shared { copies: Copies::Worker }, _) => {
                format!(
                    "__shared__ {ty} fw_all_{name}[{}][{count}]; {ty}* const {name}_ = fw_all_{name}[threadIdx.y];",
                    self.shape.workers()
                )
            }
            (Home::Shared { .. }, _) => format!("__shared__ {ty} {name}_[{count}];"),
            (Home::Scratch { copies }, _) => {
                let own = match copies {
                    Copies::Block => "0",
                    Copies::Worker => "threadIdx.y",
                    Copies::Thread => "fw::thread()",
                };
                format!("{name}_ += ({}ull * blockIdx.x + {own}) * {count};", self.copies_in_block(copies))
            }
            (Home::Cached { .. }, _) => format!("{ty} {name} = {name}_[0];"),
            (Home::Accumulated(operator), _) => {
                format!("{ty} {name} = {};", self.expression(&operator.identity(variable.ty)))
            }
            _ if variable.is_array() => format!("{ty} {name}_[{count}];"),
            _ => match self.sizes.values.get(&(id, Vec::new())) {
                Some(first) => format!("{ty} {name} = {};", literal(&first.value, variable.ty)),
                None => format!("{ty} {name} = {{}};"),
            },
        })
    }

    /// `name(i, j)` as a macro for the element, with Fortran's bounds and order.
    fn define_accessor(&mut self, id: VariableId) {
        let (name, bounds) = (&self.names[id.0 as usize], &self.sizes.bounds[&id]);
        let suffix = if self.sizes.count(id) > i32::MAX as u64 { "LL" } else { "" };
        // An empty array has room for one element, and a checked run must not step past it.
        let (mut stride, mut parameters, mut terms) = (self.sizes.count(id).min(1), Vec::new(), Vec::new());
        for (position, ((lower, upper), extent)) in bounds.0.iter().zip(bounds.extents()).enumerate() {
            let dimension = position + 1;
            let scale = if stride == 1 && suffix.is_empty() { String::new() } else { format!("{stride}{suffix} * ") };
            parameters.push(format!("I{dimension}"));
            terms.push(format!("{scale}FW_AT({}, {dimension}, I{dimension}, {lower}, {upper})", id.0));
            stride = stride.saturating_mul(extent);
        }
        self.line(format!("#define {name}({}) {name}_[{}]", parameters.join(", "), terms.join(" + ")));
    }

    /// Hands the scalar results of a launch to global memory.
    fn results(&mut self) {
        self.team = self.shape.threads();
        for (id, home) in self.homes.iter().collect::<Vec<_>>() {
            let (name, own) = (self.names[id.0 as usize].clone(), Reference::scalar(id));
            match home {
                Home::Cached { is_stored: true } if self.used.contains(&id) => {
                    if self.team > 1 {
                        self.barrier();
                    }
                    self.line(format!("if (blockIdx.x == 0 && {} == 0) {name}_[0] = {name};", self.lane()));
                }
                Home::Accumulated(operator) if self.used.contains(&id) => {
                    let (ty, held) = (self.kernel[id].ty, Reference::scalar(LEFT));
                    let call = self.atomic_call(
                        &format!("{name}_[0]"),
                        &held,
                        &operator.apply(held.clone().load(ty), own.load(ty)).to(ty),
                    );
                    self.line(format!("if ({} == 0) {call};", self.lane()));
                }
                _ => {}
            }
        }
    }
}

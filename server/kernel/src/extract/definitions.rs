//! How the integer inputs of a kernel are worked out from each other before it starts.

use rustc_hash::FxHashSet;

use super::Extractor;
use crate::ir::*;

/// Values defined from others before the kernel are followed through this many inputs.
const MAX_DEFINED: usize = 2000;

impl<'a> Extractor<'a> {
    /// Finds how each integer input is worked out from others, so that assumed sizes stay consistent.
    pub(super) fn define_inputs(&mut self) {
        let program = self.program;
        let (body, start) = (program.body(self.kernel.procedure), self.kernel.span.range.start);
        let mut next = 0;
        while next < self.kernel.variables.len().min(MAX_DEFINED) {
            let id = VariableId(next as u32);
            let variable = &self.kernel[id];
            let symbol = match &variable.origin {
                Origin::Input(path) if path.len() == 1 => Some(path[0]),
                Origin::Constant(symbol, _) => *symbol,
                _ => None,
            };
            let source = symbol.filter(|_| variable.ty.is_integer() && !variable.is_array()).and_then(|symbol| {
                if program.symbol(symbol).is_constant() {
                    program.declared(symbol).initial.as_ref()
                } else {
                    body.last_assigned(symbol, start)
                }
            });
            if let Some(definition) = source.and_then(|source| self.host_value(source)) {
                let is_sound = definition.any_load(&|_| true)
                    && !definition.any(&|inner| !inner.ty.is_integer())
                    && !self.depends_on(&definition, id);
                self.variable_mut(id).definition = is_sound.then_some(definition);
            }
            next += 1;
        }
    }

    fn depends_on(&self, expression: &Expr, variable: VariableId) -> bool {
        let (mut pending, mut seen) = (vec![expression], FxHashSet::default());
        while let Some(next) = pending.pop() {
            next.for_each_load(&mut |reference| {
                if seen.insert(reference.variable) {
                    pending.extend(&self.kernel[reference.variable].definition);
                }
            });
        }
        seen.contains(&variable)
    }
}

//! `atomic` regions, and updates that must be made in one step.

use fortwarp_sema::hir;

use super::Extractor;
use crate::ir::*;

impl<'a> Extractor<'a> {
    pub(super) fn atomic(&mut self, region: &'a hir::Region) {
        let mut before = self.nested(|extractor| extractor.statements(&region.body));
        let reads = |statement: &Statement, target: &Reference| {
            statement.as_assignment().is_some_and(|(_, value)| value.any_load(&|load| load == target))
        };
        // Of the two statements of a capture, the update is the one whose target is read.
        let is_update = |statement: &Statement| match &statement.kind {
            StatementKind::Assign(target, _) => {
                !region.directive.has_clause("capture") || before.iter().any(|other| reads(other, target))
            }
            _ => false,
        };
        let position = before.iter().rposition(is_update).filter(|_| !region.directive.has_clause("read"));
        let Some(position) = position else { return self.output.extend(before) };
        let mut after = before.split_off(position + 1);
        let Some(Statement { kind: StatementKind::Assign(target, mut value), span }) = before.pop() else { return };
        let mut captured_first = before.pop_if(|last| region.directive.has_clause("capture") && reads(last, &target));
        self.output.extend(before);
        self.span = span;
        let old = self.atomic_update(target.clone(), value.clone());
        value.substitute(&target, &old);
        for (statement, seen) in
            captured_first.iter_mut().map(|first| (first, &old)).chain(after.iter_mut().map(|later| (later, &value)))
        {
            if let StatementKind::Assign(_, captured) = &mut statement.kind {
                captured.substitute(&target, seen);
            }
        }
        self.output.extend(captured_first.into_iter().chain(after));
    }

    /// Returns the value that the target had before.
    pub(super) fn atomic_update(&mut self, target: Reference, mut value: Expr) -> Expr {
        let ty = self.kernel.type_at(&target);
        let old = self.temporary("old", ty, &[]);
        value.substitute(&target, &self.load(old));
        self.emit(StatementKind::Atomic { target, old, value: value.to(ty) });
        self.load(old)
    }
}

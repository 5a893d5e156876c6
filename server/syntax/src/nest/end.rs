//! Matches each `end` statement with what it closes.

use fortwarp_source::CookedRange;

use super::Nester;
use super::frame::Frame;
use crate::ast::{Label, Name, Statement, StatementKind};
use crate::line::Closer;

impl Nester {
    pub(super) fn end(&mut self, written: Closer, name: Option<Name>, label: Option<Label>, range: CookedRange) {
        let closer = match written {
            "critical" | "team" => "block",
            "enumeration type" => "enum",
            "structure" => "type",
            // `end block data` also ends a `block` construct that is named `data`.
            "block data" if self.stack.last().is_some_and(|frame| frame.closer() == "block") => "block",
            other => other,
        };
        let ends_unit = matches!(
            closer,
            "" | "subroutine" | "function" | "procedure" | "program" | "module" | "submodule" | "block data"
        );
        if self.unnested > 0 && !ends_unit {
            self.unnested -= 1;
            return;
        }
        if self.stack.is_empty() && matches!(closer, "" | "program") {
            self.enter_body(range);
        }
        let found = if ends_unit { self.unit_ended_by(closer) } else { self.construct_ended_by(closer, name.as_ref()) };
        let Some(index) = found else {
            return self.complain(range, format!("this `end {written}` has no `{written}` before it"));
        };
        self.abandon_above(index + 1);
        self.check_end(closer, name, range);
        let landing = label.map(|_| Statement { kind: StatementKind::Continue, label, range });
        let (inside, outside) = if ends_unit || closer == "do" { (landing, None) } else { (None, landing) };
        inside.into_iter().for_each(|landing| self.append(landing));
        self.end = range.end;
        self.pop();
        outside.into_iter().for_each(|landing| self.append(landing));
        self.end_labelled_loops(label);
        self.troubled &= !ends_unit;
    }

    fn unit_ended_by(&self, closer: Closer) -> Option<usize> {
        let innermost = self.stack.iter().rposition(|frame| frame.unit().is_some())?;
        let exact = self.stack.iter().rposition(|frame| frame.closer() == closer);
        let is_module = matches!(self.stack[innermost].closer(), "module" | "submodule");
        exact.or((closer.is_empty() || !is_module).then_some(innermost))
    }

    fn construct_ended_by(&self, closer: Closer, name: Option<&Name>) -> Option<usize> {
        if closer == "interface" {
            return self.stack.iter().rposition(|frame| frame.closer() == closer);
        }
        let has_name = |frame: &Frame| frame.name().zip(name).is_some_and(|(own, name)| own.text == name.text);
        let named = name.and_then(|_| self.find(|frame| frame.closer() == closer && has_name(frame)));
        named.or_else(|| self.find(|frame| frame.closer() == closer))
    }

    fn check_end(&mut self, closer: Closer, name: Option<Name>, range: CookedRange) {
        let Some(frame) = self.stack.last() else { return };
        if !closer.is_empty() && closer != frame.closer() {
            self.complain(range, format!("expected `end {}`", frame.closer()));
        } else if let Some((own, name)) = frame.name().zip(name).filter(|(own, name)| own.text != name.text) {
            self.complain(name.range, format!("this ends `{}`, not `{}`", own.text, name.text));
        }
    }
}

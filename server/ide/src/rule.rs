//! What a rule is, and what it is given to report with.

use std::sync::Arc;

use fortwarp_sema::{Scope, ScopeId};
use fortwarp_source::scan::word_end;
use fortwarp_source::{CookedRange, FileRange, Span};
use fortwarp_workspace::{Fypp, Snapshot, Source};

use crate::edit::Writer;
use crate::{Finding, Fix, Related, Severity};

#[derive(Debug)]
pub struct Rule {
    pub code: &'static str,
    pub severity: Severity,
    /// Whether other Fortran servers report the same, so that those who keep one can turn it off.
    pub general: bool,
    pub(crate) check: fn(&mut Check),
    pub(crate) documentation: &'static str,
}

/// Declares a rule, and keeps its doc comment as its manual page.
///
/// The page opens with one sentence, and has a `## Faulty` and a `## Repaired` section, each with a `fortran` block.
/// Those blocks are fixtures, and run as tests.
macro_rules! rule {
    ($(#[doc = $line:literal])+ $visibility:vis const $name:ident: Rule = $rule:expr;) => {
        $(#[doc = $line])+
        $visibility const $name: Rule = Rule { documentation: concat!($($line, "\n"),+), ..$rule };
    };
}
pub(crate) use rule;

impl Rule {
    pub const fn error(code: &'static str, check: fn(&mut Check)) -> Self {
        Self { code, severity: Severity::Error, general: false, check, documentation: "" }
    }

    pub const fn warning(code: &'static str, check: fn(&mut Check)) -> Self {
        Self { severity: Severity::Warning, ..Self::error(code, check) }
    }

    pub const fn hint(code: &'static str, check: fn(&mut Check)) -> Self {
        Self { severity: Severity::Hint, ..Self::error(code, check) }
    }

    pub const fn general(self) -> Self {
        Self { general: true, ..self }
    }

    /// The page's first paragraph.
    pub fn summary(&self) -> String {
        self.documentation.lines().map(str::trim).take_while(|line| !line.is_empty()).collect::<Vec<_>>().join(" ")
    }

    /// The manual page, in Markdown that also reads well as plain text.
    pub fn page(&self) -> String {
        let mut page = format!("# {}\n\nDefault level: {}.\n\n", self.code, self.severity.name());
        for line in self.documentation.lines() {
            page.extend([line.strip_prefix(' ').unwrap_or(line), "\n"]);
        }
        page
    }
}

/// Of one rule in one source. More would be of no use, and each takes time and memory.
const MAX_FINDINGS: usize = 1000;

/// One rule at work on one source. A rule reports what lies in that source and the files that it includes; what it
/// needs of the whole workspace, it keeps in [`Snapshot::cached`].
pub struct Check<'a> {
    pub snapshot: &'a Snapshot,
    pub source: &'a Source,
    pub(crate) rule: &'static Rule,
    pub(crate) findings: Vec<Finding>,
    /// The procedures whose findings are known already, in source order.
    pub(crate) skipped: &'a [CookedRange],
}

impl<'a> Check<'a> {
    /// The scopes to look at. After a keystroke, that leaves out the procedures that it did not touch.
    pub fn scopes(&self) -> impl Iterator<Item = (ScopeId, &'a Scope)> + use<'a> {
        let skipped = self.skipped;
        self.source.sema.scopes().filter(move |(_, scope)| {
            let next = skipped.partition_point(|range| range.end < scope.range.end);
            !skipped.get(next).is_some_and(|range| range.contains(scope.range))
        })
    }

    /// Of those, the program units and procedures that may have directives or kernels.
    pub fn device_units(&self) -> Vec<ScopeId> {
        let program = self.snapshot.program();
        let has_kernels = |unit: ScopeId| program.is_cuda_procedure(unit) || program.settings.models.stdpar;
        let units = self.scopes().filter(|(_, scope)| scope.is_unit() && !scope.is_interface);
        units.filter(|(id, scope)| scope.has_directives || has_kernels(*id)).map(|(id, _)| id).collect()
    }

    /// Works out a `V` from `scopes` once, for all the rules that ask.
    pub fn shared<V: Send + Sync + 'static>(&self, compute: impl FnOnce() -> V) -> Arc<V> {
        self.snapshot.cached((self.source.file, self.skipped.to_vec()), compute)
    }

    /// A range of this source as a span.
    pub fn span(&self, range: CookedRange) -> Span {
        Span { file: self.source.file, range }
    }

    /// The macro whose body a range of this source comes from.
    pub fn macro_around(&self, range: CookedRange) -> Option<&'a str> {
        let is_expanded = self.source.fypp == Fypp::Unused && self.source.cooked.map.editable_pieces(range).is_none();
        let place = is_expanded.then(|| self.snapshot.file_range(self.span(range)))?;
        let text = self.snapshot.text(place.file).slice(place.range);
        let name = &text[..word_end(text.as_bytes(), 0)];
        let rest = text[name.len()..].trim();
        let is_one_use = rest.is_empty() || (rest.starts_with('(') && rest.ends_with(')'));
        (!name.is_empty() && is_one_use).then_some(name)
    }

    /// Whether further findings would not be shown.
    pub fn is_full(&self) -> bool {
        self.findings.len() > MAX_FINDINGS
    }

    pub fn report(&mut self, span: Span, message: impl Into<String>) -> Report<'_> {
        self.report_text(self.snapshot.file_range(span), message)
    }

    /// Reports on text that the parser never sees, such as a comment.
    pub fn report_text(&mut self, range: FileRange, message: impl Into<String>) -> Report<'_> {
        let Rule { code, severity, .. } = *self.rule;
        let message = match self.findings.len() {
            ..MAX_FINDINGS => message.into(),
            _ => format!("this file has over {MAX_FINDINGS} findings of this rule, and the rest are not shown"),
        };
        let (related, fixes) = Default::default();
        let finding = Finding { code, severity, range, symbol: None, message, related, fixes };
        if !self.is_full() {
            self.findings.push(finding);
        }
        let is_shown = !self.is_full();
        Report { snapshot: self.snapshot, finding: self.findings.last_mut().filter(|_| is_shown) }
    }
}

/// A finding that has been reported, and can be added to.
pub struct Report<'a> {
    snapshot: &'a Snapshot,
    /// `None` past [`MAX_FINDINGS`].
    finding: Option<&'a mut Finding>,
}

impl<'a> Report<'a> {
    fn with(&mut self, change: impl FnOnce(&mut Finding, &'a Snapshot)) -> &mut Self {
        if let Some(finding) = &mut self.finding {
            change(finding, self.snapshot);
        }
        self
    }

    pub fn symbol(&mut self, name: impl AsRef<str>) -> &mut Self {
        self.with(|finding, _| finding.symbol = Some(name.as_ref().to_lowercase()))
    }

    /// Departs from the rule's own level, for a case that is more or less grave.
    pub fn severity(&mut self, severity: Severity) -> &mut Self {
        self.with(|finding, _| finding.severity = severity)
    }

    pub fn related(&mut self, span: Span, message: impl Into<String>) -> &mut Self {
        self.with(|finding, snapshot| {
            finding.related.push(Related { range: snapshot.file_range(span), message: message.into() })
        })
    }

    /// Offers a fix that keeps the meaning of every correct program, unless `write` cannot make it.
    pub fn safe_fix(
        &mut self,
        title: impl Into<String>,
        write: impl FnOnce(&mut Writer<'a>) -> Option<()>,
    ) -> &mut Self {
        self.with(|finding, snapshot| {
            finding.fixes.extend(Writer::edits(snapshot, write).map(|edits| Fix::safe(title, edits)))
        })
    }

    /// Offers a fix that the user should read first, unless `write` cannot make it.
    pub fn fix_to_review(
        &mut self,
        title: impl Into<String>,
        write: impl FnOnce(&mut Writer<'a>) -> Option<()>,
    ) -> &mut Self {
        self.with(|finding, snapshot| {
            finding.fixes.extend(Writer::edits(snapshot, write).map(|edits| Fix::needs_review(title, edits)))
        })
    }

    pub fn fix(&mut self, fix: Option<Fix>) -> &mut Self {
        self.with(|finding, _| finding.fixes.extend(fix))
    }
}

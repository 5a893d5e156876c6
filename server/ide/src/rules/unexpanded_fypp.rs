use fortwarp_source::FileRange;
use fortwarp_workspace::Fypp;

use crate::Severity;
use crate::rule::{Check, Rule, rule};

rule! {
    /// A fypp template was not expanded, so it is not checked.
    ///
    /// fypp runs the Python code in a template, so fortwarp starts it only when you allow it: pass `--fypp fypp`, set
    /// `FORTWARP_FYPP=fypp`, or set `fypp` in your editor's settings. The command may have flags of its own, such as
    /// `fypp -DMAXRANK=4`. Included templates are found as other includes are.
    ///
    /// Until then, the plain Fortran in the template still serves navigation. If fypp runs and fails, this is a warning
    /// with its message.
    ///
    /// ## Faulty
    ///
    /// ```fortran
    /// #:for name in ['u', 'v']
    /// real :: ${name}$(100)
    /// #:endfor
    /// end
    /// ```
    ///
    /// ## Repaired
    ///
    /// Allow fypp, or check what it generates:
    ///
    /// ```fortran
    /// real :: u(100)
    /// real :: v(100)
    /// end
    /// ```
    pub(crate) const UNEXPANDED_FYPP: Rule = Rule::hint("unexpanded-fypp", check);
}

fn check(check: &mut Check) {
    let (message, severity) = match &check.source.fypp {
        Fypp::Unused | Fypp::Expanded => return,
        Fypp::NotAllowed => ("this fypp template is not checked; allow fypp with `--fypp fypp`".into(), Severity::Hint),
        Fypp::Failed(message) => (format!("fypp failed: {message}"), Severity::Warning),
    };
    let text = &check.source.text;
    let line = (0..text.line_count()).find(|&line| text.line(line).trim_start().starts_with("#:")).unwrap_or(0);
    let range = FileRange { file: check.source.file, range: text.line_range(line) };
    check.report_text(range, message).severity(severity);
}

use fortwarp_source::{FileRange, TextRange, TextSize};
use fortwarp_workspace::nearest_spelling;

use crate::edit::line::{Format, Line};
use crate::rule::{Check, Rule, rule};
use crate::words::WordSearch;
use crate::{Fix, TextEdit, remarks, rule_codes};

rule! {
    /// An `allow` comment names a rule that does not exist, and so silences nothing.
    ///
    /// `fortwarp explain` lists the rules.
    ///
    /// ## Faulty
    ///
    /// ```fortran
    /// ! fortwarp: allow(stale-host-reed)
    /// print *, 1
    /// end
    /// ```
    ///
    /// ## Repaired
    ///
    /// ```fortran
    /// ! fortwarp: allow(stale-host-read)
    /// print *, 1
    /// end
    /// ```
    pub(super) const UNKNOWN_RULE: Rule = Rule::hint("unknown-rule", check);
}

fn check(check: &mut Check) {
    let source = check.source;
    let (codes, marker) = (rule_codes(), WordSearch::new(remarks::MARKER));
    let included = source.included.iter().map(|(file, text)| (*file, text));
    for (file, text) in
        included.chain([(source.file, &source.text)]).filter(|(_, text)| marker.is_part_of(&text.borrowed()))
    {
        for number in 0..text.line_count() {
            let line = text.line(number);
            let Some(remark) = remarks::remark(Line::split(line, Format::of(source)).comment) else { continue };
            let start = text.line_range(number).start() + TextSize::new(line.rfind(remark).unwrap_or(0) as u32);
            for (offset, written) in remarks::allowed_codes(remark) {
                let code = written.to_lowercase();
                if codes.contains(&code.as_str()) {
                    continue;
                }
                let range = TextRange::at(start + TextSize::new(offset as u32), TextSize::of(written));
                let range = FileRange { file, range };
                let nearest = nearest_spelling(&code, codes.iter().copied());
                let advice = nearest.map(|nearest| format!("; did you mean `{nearest}`?")).unwrap_or_default();
                let fix = nearest.map(|nearest| {
                    Fix::needs_review(format!("Write `{nearest}`"), vec![TextEdit { range, text: nearest.into() }])
                });
                check.report_text(range, format!("there is no rule `{written}`{advice}")).fix(fix);
            }
        }
    }
}

#[test]
fn each_name_in_a_list_is_checked() {
    crate::fixture::check(
        "
        ! hint: [unknown-rule] \"did you mean `not-present`?\"
        x = 1  ! Fortwarp: Allow( Syntax-Error, not-presnt ) since it is generated
        print *, '! fortwarp: allow(nothing)'
        end
        ",
    );
}

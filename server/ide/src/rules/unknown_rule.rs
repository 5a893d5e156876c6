use fortwarp_source::{FileRange, TextRange, TextSize};
use fortwarp_workspace::nearest_spelling;

use crate::rule::{Check, Rule, rule};
use crate::words::did_you_mean;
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
    let (snapshot, codes) = (check.snapshot, rule_codes());
    for file in source.included.iter().map(|(file, _)| *file).chain([source.file]) {
        for remark in remarks::in_file(snapshot, file).iter() {
            for (offset, written) in remarks::allowed_codes(snapshot.text(file).slice(remark.range)) {
                let code = written.to_lowercase();
                if codes.contains(&code.as_str()) {
                    continue;
                }
                let range = TextRange::at(remark.range.start() + TextSize::new(offset as u32), TextSize::of(written));
                let range = FileRange { file, range };
                let nearest = nearest_spelling(&code, codes.iter().copied());
                let advice = did_you_mean(nearest);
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

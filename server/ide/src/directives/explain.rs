//! Hover on the name of a directive or of a clause.

use fortwarp_source::CookedRange;
use fortwarp_syntax::ast::Directive;

use super::signature::Signature;
use crate::walk::directive_around;
use crate::{Block, Cursor, Hover};

pub(crate) fn hover(cursor: &Cursor) -> Option<Hover> {
    let directive = directive_around(cursor.source.ast(), cursor.point())?;
    let signature = Signature::of(directive)?;
    let (range, name, about) = construct_at(directive, &signature, cursor.offset).or_else(|| {
        let name =
            directive.clauses.iter().map(|clause| &clause.name).find(|name| name.range.touches(cursor.offset))?;
        let row = signature.clause(&name.text).filter(|_| signature.allows(&name.text))?;
        Some((name.range, row.name(), row.about))
    })?;
    let blocks = vec![Block::Prose(format!("`{name}`: {about}"))];
    (!about.is_empty()).then(|| Hover { span: cursor.span(range), blocks })
}

/// Each construct of a combined name explains itself.
fn construct_at(
    directive: &Directive,
    signature: &Signature,
    offset: u32,
) -> Option<(CookedRange, &'static str, &'static str)> {
    let ranges = || directive.words.iter().map(|word| word.range);
    let (range, row) = match signature.rows[..] {
        [only] => (ranges().reduce(CookedRange::cover).filter(|range| range.touches(offset))?, only),
        _ => ranges().zip(signature.rows.iter().copied()).find(|(range, _)| range.touches(offset))?,
    };
    Some((range, row.name, row.about))
}

#[cfg(test)]
mod tests {
    use crate::fixture::Fixture;

    fn said(directive: &str) -> String {
        let fixture = Fixture::new(&format!("real :: a(9)\n{directive}\nend"));
        super::hover(&fixture.cursor()).map(|hover| hover.blocks[0].text().into()).unwrap_or_default()
    }

    #[test]
    fn a_clause_is_explained_as_its_directive_means_it() {
        assert!(said("!$acc update se$0lf(a)").contains("device's values to the host"));
        assert!(said("!$acc parallel se$0lf").contains("host's own cores"));
        assert!(said("!$ACC DATA PCOPY$0IN(A)").starts_with("`copyin`: Copies to the device"));
        assert!(said("!$omp target exit data m$0ap(delete: a)").contains("undoes them all"));
    }

    #[test]
    fn each_construct_of_a_name_is_explained() {
        assert!(said("!$omp target te$0ams loop").starts_with("`teams`:"));
        assert!(said("!$acc enter da$0ta create(a)").starts_with("`enter data`:"));
    }

    #[test]
    fn variables_and_misplaced_clauses_are_left_to_others() {
        assert_eq!(said("!$acc data copy(a$0)"), "");
        assert_eq!(said("!$acc data ga$0ng"), "");
    }
}

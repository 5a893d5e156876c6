//! How sentinels and the names of directives are spelled.

use std::sync::OnceLock;

use fortwarp_syntax::ast::{Directive, Sentinel};
use fortwarp_syntax::parse_directive;

use super::openmp;
use super::signature::Signature;
use super::table::table;

pub(crate) fn sentinel_text(sentinel: Sentinel) -> &'static str {
    match sentinel {
        Sentinel::Acc => "!$acc",
        Sentinel::Omp => "!$omp",
        Sentinel::Cuf => "!$cuf",
    }
}

/// Its words with single blanks, without `end`.
pub(crate) fn name_of(directive: &Directive) -> String {
    directive.words.iter().map(|word| word.text.as_str()).collect::<Vec<_>>().join(" ")
}

/// Every name worth suggesting, combined ones included.
pub(crate) fn names(sentinel: Sentinel) -> &'static [String] {
    static NAMES: [OnceLock<Vec<String>>; 3] = [const { OnceLock::new() }; 3];
    NAMES[sentinel as usize].get_or_init(|| find_names(sentinel))
}

/// Slow, since it asks the parser which constructs combine.
fn find_names(sentinel: Sentinel) -> Vec<String> {
    let rows = table(sentinel).directives.iter().filter(|row| row.is_standard());
    let mut names: Vec<String> = rows.clone().map(|row| row.name.into()).collect();
    let mut next = 0;
    while let Some(start) = names.get(next).cloned() {
        for longer in rows.clone().map(|row| format!("{start} {}", row.name)) {
            let parsed = parse_directive(&format!("{} {longer}", sentinel_text(sentinel)));
            if parsed.is_some_and(|(directive, _)| name_of(&directive) == longer) && !names.contains(&longer) {
                names.push(longer);
            }
        }
        next += 1;
    }
    let is_usual = |name: &String| !openmp::UNUSUAL_COMBINATIONS.iter().any(|words| name.contains(words));
    names.retain(|name| Signature::named(sentinel, name, false).is_some() && is_usual(name));
    names
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::directives::table::{SENTINELS, Words};

    #[test]
    fn every_suggested_name_parses_and_every_suggested_clause_is_explained() {
        for (sentinel, name) in SENTINELS.into_iter().flat_map(|it| names(it).iter().map(move |name| (it, name))) {
            let (directive, problems) = parse_directive(&format!("{} {name}", sentinel_text(sentinel))).unwrap();
            assert_eq!((name_of(&directive), problems), (name.clone(), Vec::new()));
            let signature = Signature::of(&directive).unwrap();
            for clause in signature.lists().flat_map(Words::suggested) {
                assert!(signature.clause(clause).is_some_and(|row| row.about.ends_with('.')), "{name} {clause}");
            }
        }
    }

    #[test]
    fn names_are_worked_out_once_for_each_model() {
        assert!(SENTINELS.into_iter().all(|sentinel| std::ptr::eq(names(sentinel), names(sentinel))));
        assert_eq!(names(Sentinel::Cuf), ["kernel do"]);
    }

    #[test]
    fn combined_names_come_from_the_grammar() {
        let names = names(Sentinel::Omp);
        let has = |name: &str| names.iter().any(|own| own == name);
        assert!(has("target teams distribute parallel do simd") && has("parallel masked taskloop"));
        assert!(!has("teams distribute parallel") && !has("target do") && !has("distribute parallel sections"));
    }
}

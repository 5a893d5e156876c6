//! What is legal next in a half-typed directive.

use fortwarp_syntax::ast::{Directive, Sentinel};
use fortwarp_syntax::parse_directive;

use super::names::{name_of, names, sentinel_text};
use super::signature::Signature;
use super::table::{ClauseRow, Form, is_device_type};
use crate::words::last_word;

#[derive(Debug, Default)]
pub(crate) struct Legal {
    /// Each with its explanation, which may be empty.
    pub keywords: Vec<(String, &'static str)>,
    pub variables: bool,
    pub procedures: bool,
}

/// `before` is the directive in lower case, without its sentinel and without the word being typed.
pub(crate) fn legal_after(sentinel: Sentinel, before: &str) -> Legal {
    let mut open = Vec::new();
    for (at, mark) in before.char_indices() {
        match mark {
            '(' => open.push(at),
            ')' => drop(open.pop()),
            _ => {}
        }
    }
    if open.len() > 1 || before.matches("<<<").count() > before.matches(">>>").count() {
        return Legal { variables: true, ..Legal::default() };
    }
    let outside = open.first().map_or(before, |&at| &before[..at]).trim_end();
    let Some((directive, _)) = parse_directive(&format!("{} {outside}", sentinel_text(sentinel))) else {
        return Legal::default();
    };
    match open.first() {
        Some(at) => in_list(&directive, last_word(outside), &before[at + 1..]).unwrap_or_default(),
        None => Legal { keywords: [name_endings(sentinel, outside), clauses(&directive)].concat(), ..Legal::default() },
    }
}

/// The rest of each name that starts with the words typed.
fn name_endings(sentinel: Sentinel, typed: &str) -> Vec<(String, &'static str)> {
    let mut typed: Vec<&str> = typed.split_whitespace().collect();
    let is_end = typed.first() == Some(&"end");
    typed.drain(..usize::from(is_end));
    let ending = |name: &String| {
        let signature = Signature::named(sentinel, name, is_end).filter(|it| !is_end || it.may_end())?;
        let words: Vec<&str> = name.split(' ').collect();
        let rest = words.strip_prefix(&typed[..]).filter(|rest| !rest.is_empty())?;
        Some((rest.join(" "), signature.innermost().about))
    };
    let end = (typed.is_empty() && !is_end && sentinel != Sentinel::Cuf).then(|| ("end".into(), "Closes a region."));
    names(sentinel).iter().filter_map(ending).chain(end).collect()
}

fn clauses(directive: &Directive) -> Vec<(String, &'static str)> {
    let Some(signature) = Signature::of(directive) else { return Vec::new() };
    let given = directive.clauses.iter().rev().map(|clause| clause.name.text.as_str());
    let is_acc = directive.sentinel == Sentinel::Acc;
    let given: Vec<&str> = given.take_while(|name| !(is_acc && is_device_type(name))).collect();
    let is_open = |row: &&ClauseRow| {
        !given
            .iter()
            .any(|name| (row.once && row.names.accepts(name)) || signature.exclude_each_other(name, row.name()))
    };
    signature.suggested_clauses().into_iter().filter(is_open).map(|row| (row.name().into(), row.about)).collect()
}

fn in_list(directive: &Directive, clause: &str, typed: &str) -> Option<Legal> {
    let signature = Signature::of(directive)?;
    let row = match directive.clauses.is_empty() {
        true => signature.innermost().argument?,
        false => *signature.clause(clause).filter(|_| signature.allows(clause))?,
    };
    let items: Vec<&str> = typed.split(',').map(str::trim).filter(|item| !item.is_empty()).collect();
    let is_modifier = |item: &&str| row.modifiers.suggested().any(|modifier| item.split('(').next() == Some(modifier));
    let before_colon = !typed.contains(':') && items.iter().all(is_modifier);
    let modifiers = row.modifiers.suggested().filter(|modifier| before_colon && !items.contains(modifier));
    let mut legal = Legal { keywords: modifiers.map(|word| (word.into(), "")).collect(), ..Legal::default() };
    match row.form {
        Form::Bare => {}
        Form::Word(words) if !typed.contains(',') => {
            let fits = |word: &&str| !row.modifiers.suggested().any(|modifier| modifier == *word);
            legal.keywords.extend(words.suggested().filter(fits).map(|word| (word.into(), "")));
        }
        Form::Free => {
            let name = name_of(directive);
            legal.procedures = name == "routine" || name == "declare target" || name == "declare variant";
            legal.variables = name != "routine" && !is_device_type(clause);
        }
        _ => legal.variables = !(row.needs_modifier && before_colon),
    }
    Some(legal)
}

#[cfg(test)]
mod tests {
    use crate::fixture::Fixture;
    use crate::navigation::completions;

    fn offered_in(text: &str) -> String {
        let fixture = Fixture::new(text);
        let (file, offset) = fixture.position();
        let labels = completions(&fixture.snapshot, file, offset).0.into_iter().map(|completion| completion.label);
        labels.collect::<Vec<_>>().join(", ")
    }

    fn offered(directive: &str) -> String {
        offered_in(&format!("subroutine s(field)\nreal :: field(9), flux\n{directive}\nend"))
    }

    #[test]
    fn names_are_completed_word_by_word() {
        assert_eq!(offered("!$acc par$0"), "parallel, parallel loop");
        assert_eq!(offered("!$acc enter $0"), "data");
        assert_eq!(offered("!$acc end s$0"), "serial, serial loop");
        assert_eq!(offered("!$omp target teams distribute par$0"), "parallel do, parallel do simd");
        assert_eq!(offered("!$cuf $0"), "kernel do");
    }

    #[test]
    fn only_clauses_that_are_still_legal_are_offered() {
        assert_eq!(offered("!$acc update if(ok) $0"), "async, device, device_type, host, if_present, self, wait");
        assert_eq!(offered("!$acc loop seq collapse(2) $0"), "device_type, independent, private, reduction, tile");
        assert_eq!(offered("!$acc parallel loop &\n!$acc num$0"), "num_gangs, num_workers");
        assert_eq!(offered("!$omp end single $0"), "copyprivate, nowait");
        assert_eq!(offered("!$ACC UPDATE DEV$0"), "DEVICE, DEVICE_TYPE");
        assert_eq!(offered_in("!--- a.f\nc$acc enter data\nc$acc+ c$0\n      end"), "copyin, create");
    }

    #[test]
    fn lists_get_their_own_keywords_and_the_variables() {
        assert_eq!(offered("!$acc kernels default($0"), "none, present");
        assert_eq!(offered("!$acc loop reduction(m$0"), "max, min");
        assert_eq!(offered("!$acc loop reduction(f$0"), "");
        assert_eq!(offered("!$acc loop reduction(+: f$0"), "field, flux");
        assert_eq!(offered("!$omp target map(always, f$0"), "from, field, flux");
        assert_eq!(offered("!$omp target enter data map(f$0"), "field, flux");
        assert_eq!(offered("!$omp target map(flux, f$0"), "field, flux");
        assert_eq!(offered("!$acc data copy(field(1:fl$0"), "flux");
    }
}

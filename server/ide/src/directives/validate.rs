//! The faults that one directive shows by itself, before any name in it is resolved.

use fortwarp_source::CookedRange;
use fortwarp_syntax::ast::{Clause, Directive, ExprKind, Name, Sentinel};
use fortwarp_workspace::nearest_spelling;

use super::names::{name_of, names};
use super::restrictions;
use super::signature::Signature;
use super::table::{ClauseRow, Form, Words, table};
use crate::words::did_you_mean;

#[derive(Debug)]
pub(crate) struct Fault {
    pub range: CookedRange,
    pub message: String,
    pub repair: Option<Repair>,
}

#[derive(Debug)]
pub(crate) enum Repair {
    /// What to write in place of the fault's range.
    Respell(String),
    RemoveClause,
    /// The line before should not have been continued.
    EndLineBefore,
}

/// `text` is what the directive's ranges refer to.
pub(crate) fn faults(directive: &Directive, text: &str) -> Vec<Fault> {
    let Some(signature) = Signature::of(directive) else { return vec![unknown_directive(directive, text)] };
    let mut validator = Validator { directive, signature, text, faults: Vec::new() };
    validator.run();
    validator.faults
}

/// A directive that the parser does not know, but some compiler does.
pub(crate) fn is_vendor_directive(directive: &Directive) -> bool {
    let name = name_of(directive);
    has_vendor_prefix(&name)
        || Signature::of(directive).is_some_and(|signature| !signature.is_standard())
        || (name == "target" && directive.clauses.first().is_some_and(|clause| clause.name.text == "variant"))
}

fn has_vendor_prefix(word: &str) -> bool {
    ["ompx_", "ext_", "_"].iter().any(|prefix| word.starts_with(prefix))
}

/// Whether a word stands out from its directive as macros do by custom: capitals amid lower case, or a leading `_`.
pub(crate) fn may_be_macro(word: CookedRange, directive: CookedRange, text: &str) -> bool {
    let has_lower_case = |text: &str| text.bytes().any(|byte| byte.is_ascii_lowercase());
    let word = word.slice(text);
    word.starts_with('_') || (word.len() > 1 && !has_lower_case(word) && has_lower_case(directive.slice(text)))
}

fn unknown_directive(directive: &Directive, text: &str) -> Fault {
    let Some(range) = directive.words.iter().map(|word| word.range).reduce(CookedRange::cover) else {
        return Fault { range: directive.range, message: "this directive has no name".into(), repair: None };
    };
    let message = format!("`{}` is not {} directive", range.slice(text), model_name(directive.sentinel));
    let name = name_of(directive);
    if name.ends_with("teams parallel do") {
        let whole = name.replace("teams", "teams distribute");
        return Fault {
            range,
            message: format!("{message}; did you mean `{whole}`?"),
            repair: Some(Repair::Respell(whole)),
        };
    }
    nearest_name(directive, text).unwrap_or(Fault { range, message, repair: None })
}

fn model_name(sentinel: Sentinel) -> &'static str {
    match sentinel {
        Sentinel::Acc => "an OpenACC",
        Sentinel::Omp => "an OpenMP",
        Sentinel::Cuf => "a CUDA Fortran",
    }
}

/// The name that the leading words were meant to be, taking in as many of them as still come close to one.
fn nearest_name<'a>(directive: &'a Directive, text: &str) -> Option<Fault> {
    let known = names(directive.sentinel);
    // What C and the other model call the directive on a loop.
    let own_word = |word: &'a str| match (directive.sentinel, word) {
        (Sentinel::Acc, "do" | "for") => "loop",
        (Sentinel::Omp, "for") => "do",
        _ => word,
    };
    let after = directive.clauses.iter().take(5).map(|clause| &clause.name);
    let words: Vec<&Name> = directive.words.iter().chain(after).collect();
    let fewest = directive.words.len().max(1) + usize::from(Signature::of(directive).is_some());
    (fewest..=words.len()).rev().find_map(|count| {
        let written = words[..count].iter().map(|word| own_word(&word.text)).collect::<Vec<_>>().join(" ");
        let most = (written.len() / 3).clamp(1, 2);
        // Lengths rule most names out, and are far cheaper to compare.
        let is_close = |name: &&str| {
            name.len().abs_diff(written.chars().count()) <= most && strsim::damerau_levenshtein(&written, name) <= most
        };
        let nearest = nearest_spelling(&written, known.iter().map(String::as_str).filter(is_close))?;
        let range = words[0].range.cover(words[count - 1].range);
        let model = model_name(directive.sentinel);
        let message = format!("`{}` is not {model} directive; did you mean `{nearest}`?", range.slice(text));
        Some(Fault { range, message, repair: Some(Repair::Respell(nearest.into())) })
    })
}

struct Validator<'a> {
    directive: &'a Directive,
    signature: Signature,
    text: &'a str,
    faults: Vec<Fault>,
}

impl Validator<'_> {
    fn report(&mut self, range: CookedRange, message: String, repair: Option<Repair>) {
        self.faults.push(Fault { range, message, repair });
    }

    /// A keyword is judged against the directive's name, since variables often have a case of their own.
    fn may_be_macro(&self, word: CookedRange) -> bool {
        let name = self.directive.words.first().map_or(self.directive.range, |word| word.range);
        may_be_macro(word, if word.slice(self.text).contains('_') { self.directive.range } else { name }, self.text)
    }

    fn run(&mut self) {
        let directive = self.directive;
        self.argument();
        let mut earlier: Vec<&Clause> = Vec::new();
        let mut all_known = true;
        for (index, clause) in directive.clauses.iter().enumerate() {
            let name = clause.name.text.as_str();
            if !self.signature.allows(name) {
                all_known = false;
                if self.misfit(index, clause) {
                    continue;
                }
                return;
            }
            let Some(row) = self.signature.clause(name) else { continue };
            if row.name() == "device_type" && directive.sentinel == Sentinel::Acc {
                earlier.clear();
            }
            self.conflicts(clause, row, &earlier);
            self.contents(clause, row);
            if !earlier.iter().any(|other| is_same_clause(other, clause)) {
                earlier.push(clause);
            }
        }
        if all_known {
            self.faults.extend(restrictions::faults(directive, &self.signature, self.text));
        }
        let needs = self.signature.innermost().needs;
        let is_needed = |clause: &Clause| {
            needs.accepts(self.signature.clause(&clause.name.text).map_or(&clause.name.text, |row| row.name()))
        };
        if all_known && !directive.is_end && !needs.0.is_empty() && !directive.clauses.iter().any(is_needed) {
            self.report(
                directive.range,
                format!("{} needs a clause: {}", self.signature.quoted(), needs.listed()),
                None,
            );
        }
    }

    fn argument(&mut self) {
        let quoted = self.signature.quoted();
        match (&self.directive.argument, self.signature.innermost().argument) {
            (Some(argument), Some(row)) => self.contents(argument, &row),
            (Some(argument), None) => self.report(argument.range, format!("{quoted} takes no list of its own"), None),
            (None, Some(row)) if !row.optional => {
                self.report(self.directive.range, format!("{quoted} needs a list in parentheses"), None);
            }
            (None, _) => {}
        }
    }

    /// Reports a clause that the directive does not allow. Returns whether the rest is still worth reading.
    fn misfit(&mut self, index: usize, clause: &Clause) -> bool {
        let Clause { name: Name { text: name, range }, .. } = clause;
        let (sentinel, quoted) = (self.directive.sentinel, self.signature.quoted());
        let is_known = self.signature.clause(name).is_some();
        let starts_name =
            |name: &str| table(sentinel).directives.iter().any(|row| row.name.split(' ').next() == Some(name));
        if index == 0
            && !is_known
            && let Some(fault) = nearest_name(self.directive, self.text)
        {
            self.faults.push(fault);
            return false;
        }
        if !clause.has_parentheses && (name == "end" || starts_name(name)) {
            let message = format!("`{name}` is not a clause of {quoted}: it starts a directive of its own");
            self.report(*range, message, Some(Repair::EndLineBefore));
            return false;
        }
        let allowed = self.signature.suggested_clauses();
        let nearest = nearest_spelling(name, allowed.iter().map(|row| row.name()));
        let is_slip = nearest.is_some_and(|nearest| strsim::damerau_levenshtein(name, nearest) <= 1);
        if is_known {
            let homes = table(sentinel).directives.iter().filter(|row| row.clauses.suggested().any(|own| own == name));
            let homes: Vec<String> = homes.take(4).map(|row| format!("`{}`", row.name)).collect();
            let hint =
                if matches!(homes.len(), 1..4) { format!("; it belongs on {}", homes.join(" or ")) } else { "".into() };
            self.report(*range, format!("{quoted} does not take `{name}`{hint}"), Some(Repair::RemoveClause));
        } else if has_vendor_prefix(name) || (self.may_be_macro(*range) && !is_slip) {
            return true;
        } else {
            self.misspelt(*range, format!("`{name}` is not a clause of {quoted}"), nearest);
        }
        clause.has_parentheses || is_known || nearest.is_some()
    }

    fn misspelt(&mut self, range: CookedRange, message: String, nearest: Option<&str>) {
        let question = did_you_mean(nearest);
        self.report(range, message + &question, nearest.map(|nearest| Repair::Respell(nearest.into())));
    }

    fn conflicts(&mut self, clause: &Clause, row: &ClauseRow, earlier: &[&Clause]) {
        let Name { text: name, range } = &clause.name;
        let excludes = |other: &&&Clause| self.signature.exclude_each_other(&other.name.text, name);
        if row.once && earlier.iter().any(|other| is_same_clause(other, clause)) {
            let message = format!("`{name}` may appear only once on {}", self.signature.quoted());
            self.report(*range, message, Some(Repair::RemoveClause));
        } else if let Some(other) = earlier.iter().find(excludes) {
            let message = format!("`{name}` cannot be combined with `{}`", other.name.text);
            self.report(*range, message, Some(Repair::RemoveClause));
        }
    }

    fn contents(&mut self, clause: &Clause, row: &ClauseRow) {
        let name = &clause.name.text;
        let wanted = match row.form {
            Form::Bare if clause.has_parentheses => {
                return self.report(clause.range, format!("`{name}` takes no parentheses here"), None);
            }
            Form::Bare => return,
            _ if row.optional && !clause.has_parentheses => return,
            Form::Free if clause.has_parentheses => return,
            Form::Free => "its arguments".into(),
            Form::Variables => "a list of variables".into(),
            Form::Condition => "one logical value".into(),
            Form::Integer | Form::Count => "one integer".into(),
            Form::Integers => "an integer".into(),
            Form::Word(words) => words.listed(),
        };
        let most = match row.form {
            Form::Condition | Form::Integer | Form::Count => 1,
            Form::Word(_) => 1 + usize::from(name.ends_with("schedule")),
            _ => usize::MAX,
        };
        if !(1..=most).contains(&clause.arguments.len()) {
            return self.report(clause.range, format!("`{name}` needs {wanted} in parentheses"), None);
        }
        if row.needs_modifier && clause.modifiers.is_empty() {
            let message = format!("`{name}` needs one of {} and a colon before its list", row.modifiers.listed());
            return self.report(clause.range, message, None);
        }
        for modifier in &clause.modifiers {
            self.word(name, &modifier.text, modifier.range, row.modifiers, " before its colon");
        }
        let first = &clause.arguments[0];
        if let Form::Word(words) = row.form {
            self.word(name, &first.range.slice(self.text).to_lowercase(), first.range, words, "");
        } else if row.form == Form::Variables {
            let is_variable =
                |kind: &ExprKind| matches!(kind, ExprKind::Name(_) | ExprKind::Apply(..) | ExprKind::Member(..));
            if let Some(item) = clause.arguments.iter().find(|item| !is_variable(&item.kind)) {
                self.report(item.range, format!("`{name}` takes variables, and this is not one"), None);
            }
        }
    }

    fn word(&mut self, clause: &str, word: &str, range: CookedRange, words: Words, place: &str) {
        if words.accepts(word) || has_vendor_prefix(word) {
            return;
        }
        let is_word = word.starts_with(|first: char| first.is_ascii_alphabetic());
        let nearest = nearest_spelling(word, words.suggested()).filter(|_| is_word);
        if is_word && nearest.is_none() && self.may_be_macro(range) {
            return;
        }
        let takes = Some(words.listed()).filter(|list| !list.is_empty()).unwrap_or("nothing".into());
        let quoted = self.signature.quoted();
        self.misspelt(range, format!("`{clause}` on {quoted} takes {takes}{place}, not `{word}`"), nearest);
    }
}

/// A combined construct may have an `if` for each of its parts.
fn is_same_clause(first: &Clause, second: &Clause) -> bool {
    let [own, other] = [first, second].map(|clause| clause.modifiers.iter().map(|modifier| &modifier.text));
    first.name.text == second.name.text && (!matches!(&*first.name.text, "if" | "default") || own.eq(other))
}

//! Clauses that are allowed on a directive, but not in this place or with these others.

use fortwarp_syntax::ast::{Clause, Directive, Sentinel};

use super::signature::Signature;
use super::table::{Words, is_device_type};
use super::validate::{Fault, Repair};

/// All that OpenACC lets differ from one kind of device to another.
const FOR_ONE_DEVICE: Words = Words(
    "async wait num_gangs num_workers vector_length collapse gang worker vector seq independent auto tile bind nohost \
     device_type dtype",
);

pub(super) fn faults(directive: &Directive, signature: &Signature, text: &str) -> Vec<Fault> {
    let fault = |(index, clause): (usize, &Clause)| {
        let message = match directive.sentinel {
            Sentinel::Acc => in_openacc(signature, &directive.clauses[..index], clause),
            Sentinel::Omp => in_openmp(directive, signature, &directive.clauses[..index], clause, text),
            Sentinel::Cuf => None,
        }?;
        let repair = (directive.sentinel == Sentinel::Omp).then_some(Repair::RemoveClause);
        Some(Fault { range: clause.name.range, message, repair })
    };
    directive.clauses.iter().enumerate().filter_map(fault).collect()
}

fn in_openacc(signature: &Signature, earlier: &[Clause], clause: &Clause) -> Option<String> {
    let name = &clause.name.text;
    let is_selected = earlier.iter().any(|other| is_device_type(&other.name.text))
        && !matches!(&*signature.name, "init" | "shutdown" | "set");
    (is_selected && !FOR_ONE_DEVICE.accepts(name) && signature.clause(name).is_some())
        .then(|| format!("`{name}` is the same for all devices, so it must stand before `device_type`"))
}

fn in_openmp(
    directive: &Directive,
    signature: &Signature,
    earlier: &[Clause],
    clause: &Clause,
    text: &str,
) -> Option<String> {
    let has = |name: &str| directive.clauses.iter().any(|other| other.name.text == name);
    let first_word = |clause: &Clause| Some(clause.arguments.first()?.range.slice(text).to_lowercase());
    match &*clause.name.text {
        "if" => {
            let part = &clause.modifiers.first()?.text;
            let is_construct = Signature::named(Sentinel::Omp, part, false).is_some();
            (is_construct && !signature.name.contains(&**part))
                .then(|| format!("this `if` is for `{part}`, which is no part of {}", signature.quoted()))
        }
        "schedule" => {
            let kind = first_word(clause).filter(|kind| matches!(&**kind, "auto" | "runtime"))?;
            (clause.arguments.len() > 1).then(|| format!("`schedule({kind})` takes no chunk size"))
        }
        "defaultmap" => {
            let category = |clause: &Clause| first_word(clause).filter(|_| !clause.modifiers.is_empty());
            let clashes = |other: &Clause| category(other).zip(category(clause)).is_none_or(|(a, b)| a == b);
            earlier
                .iter()
                .any(|other| other.name.text == "defaultmap" && clashes(other))
                .then(|| "an earlier `defaultmap` already covers these variables".into())
        }
        "release" if has("read") => Some("`atomic read` cannot `release`".into()),
        "acquire" if has("write") => Some("`atomic write` cannot `acquire`".into()),
        name @ ("weak" | "fail") if !has("compare") => Some(format!("`{name}` needs `compare`")),
        _ => None,
    }
}

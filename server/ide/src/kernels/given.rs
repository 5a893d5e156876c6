//! The sizes that the user gives, and the `! fortwarp:` comment that sets them for one loop.

use std::collections::BTreeMap;

use fortwarp_kernel::known::Overrides;
use fortwarp_kernel::sizes::{Size, Source};
use fortwarp_sema::Value;
use fortwarp_workspace::{Snapshot, size_name, size_settings};

use super::{Planned, Subject, value_text};
use crate::edit::{Code, Writer};
use crate::{TextEdit, remarks};

const MAX_CHARACTERS: usize = 56;

/// A comment with the plan's sizes that no comment gives yet. Constants are named only if the loop has nothing else.
pub fn size_comment(snapshot: &Snapshot, subject: Subject) -> Option<Vec<TextEdit>> {
    let (planned, remarked) = (Planned::of(snapshot, subject), remarked_sizes(snapshot, subject));
    let sizes = &planned.plan.sizes.reported;
    let has_variables = sizes.iter().any(|size| size.source != Source::Constant);
    let is_wanted = |size: &&Size| {
        (size.source != Source::Constant || !has_variables) && remarked.iter().all(|(name, _)| *name != size.name)
    };
    let mut lines: Vec<String> = Vec::new();
    for pair in sizes.iter().filter(is_wanted).map(|size| format!("{}={}", size.name, value_text(&size.value))) {
        match lines.last_mut().filter(|line| line.len() + pair.len() <= MAX_CHARACTERS) {
            Some(line) => *line += &format!(", {pair}"),
            None => lines.push(format!("fortwarp: {pair}")),
        }
    }
    let header = subject.header(snapshot.program());
    Writer::edits(snapshot, |writer| {
        lines.into_iter().try_for_each(|line| writer.insert_before(header, Code::Comment(line)))
    })
}

/// The sizes that the user gives: in the configuration, above a kernel and by flags, the later the stronger.
pub(crate) fn given_sizes(snapshot: &Snapshot, subject: Option<Subject>) -> Overrides {
    let given = |sizes: &BTreeMap<String, i64>| {
        sizes.iter().map(|(name, value)| (name.clone(), Value::Integer(*value))).collect::<Vec<_>>()
    };
    let remarked = subject.map(|subject| remarked_sizes(snapshot, subject)).unwrap_or_default();
    [given(&snapshot.config().sizes), remarked, given(&snapshot.config().flagged_sizes)].into_iter().flatten().collect()
}

/// The `name=value` pairs in the `! fortwarp:` comments above a kernel, or between its directive and its loop.
fn remarked_sizes(snapshot: &Snapshot, subject: Subject) -> Vec<(String, Value)> {
    let first_loop = subject.region().and_then(|region| region.body.first()).map(|first| first.span);
    let remarks = remarks::above(snapshot, first_loop.unwrap_or(subject.header(snapshot.program())));
    remarks.into_iter().rev().flat_map(parse_sizes).collect()
}

fn parse_sizes(remark: &str) -> Vec<(String, Value)> {
    let pair = |text: &str| {
        let (name, value) = text.split_once('=')?;
        Some((size_name(name), parse_value(value.split_whitespace().next()?)?))
    };
    size_settings(remark).filter_map(pair).collect()
}

fn parse_value(text: &str) -> Option<Value> {
    let text = text.to_lowercase().replace('_', "");
    match text.trim_matches('.') {
        "true" => Some(Value::Logical(true)),
        "false" => Some(Value::Logical(false)),
        _ => text
            .parse()
            .map(Value::Integer)
            .ok()
            .or_else(|| text.replace('d', "e").parse().ok().filter(|real: &f64| real.is_finite()).map(Value::Real)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_comment_gives_sizes_of_any_type_and_may_end_in_prose() {
        let sizes = parse_sizes("NEL = 9_120, this%hi(1, 2)=8, wet=.TRUE., dt=1d-3 as on the cluster, allow(x), n=");
        let expected = [
            ("nel", Value::Integer(9120)),
            ("this%hi(1,2)", Value::Integer(8)),
            ("wet", Value::Logical(true)),
            ("dt", Value::Real(1e-3)),
        ];
        assert_eq!(sizes, expected.map(|(name, value)| (name.to_owned(), value)));
    }
}

//! Every rule, one to a file.

mod blocks_host;
mod constant_in_data_clause;
mod duplicate_declaration;
mod freed_while_present;
mod host_pointer_to_device;
mod implicit_data_region;
mod invalid_declaration;
mod invalid_directive;
mod invalid_launch;
mod loop_carried_dependence;
mod lost_device_write;
mod lost_host_write;
mod low_parallelism;
mod missing_barrier;
mod missing_binding;
mod missing_declare;
mod missing_private;
mod missing_reduction;
mod missing_routine;
mod missing_wait;
mod misspelled_sentinel;
mod not_present;
mod partially_present;
mod queue_race;
mod redundant_transfer;
mod redundant_wait;
mod scalar_in_data_clause;
mod serial_kernel;
mod stale_device_read;
mod stale_host_read;
pub(crate) mod syntax_error;
mod transfer_in_loop;
mod unattached_member;
mod uncoalesced_access;
mod undefined_macro;
pub(crate) mod unexpanded_fypp;
mod uninitialized_device_read;
mod uninitialized_private;
mod unknown_extent;
mod unknown_import;
mod unknown_module;
mod unknown_rule;
mod unprotected_scatter;
mod unresolved_include;

use fortwarp_workspace::nearest_spelling;

use crate::Rule;

/// In alphabetical order.
#[rustfmt::skip]
pub const RULES: &[&Rule] = &[
    &blocks_host::BLOCKS_HOST,
    &constant_in_data_clause::CONSTANT_IN_DATA_CLAUSE,
    &duplicate_declaration::DUPLICATE_DECLARATION,
    &freed_while_present::FREED_WHILE_PRESENT,
    &host_pointer_to_device::HOST_POINTER_TO_DEVICE,
    &implicit_data_region::IMPLICIT_DATA_REGION,
    &invalid_declaration::INVALID_DECLARATION,
    &invalid_directive::INVALID_DIRECTIVE,
    &invalid_launch::INVALID_LAUNCH,
    &loop_carried_dependence::LOOP_CARRIED_DEPENDENCE,
    &lost_device_write::LOST_DEVICE_WRITE,
    &lost_host_write::LOST_HOST_WRITE,
    &low_parallelism::LOW_PARALLELISM,
    &missing_barrier::MISSING_BARRIER,
    &missing_binding::MISSING_BINDING,
    &missing_declare::MISSING_DECLARE,
    &missing_private::MISSING_PRIVATE,
    &missing_reduction::MISSING_REDUCTION,
    &missing_routine::MISSING_ROUTINE,
    &missing_wait::MISSING_WAIT,
    &misspelled_sentinel::MISSPELLED_SENTINEL,
    &not_present::NOT_PRESENT,
    &partially_present::PARTIALLY_PRESENT,
    &queue_race::QUEUE_RACE,
    &redundant_transfer::REDUNDANT_TRANSFER,
    &redundant_wait::REDUNDANT_WAIT,
    &scalar_in_data_clause::SCALAR_IN_DATA_CLAUSE,
    &serial_kernel::SERIAL_KERNEL,
    &stale_device_read::STALE_DEVICE_READ,
    &stale_host_read::STALE_HOST_READ,
    &syntax_error::SYNTAX_ERROR,
    &transfer_in_loop::TRANSFER_IN_LOOP,
    &unattached_member::UNATTACHED_MEMBER,
    &uncoalesced_access::UNCOALESCED_ACCESS,
    &undefined_macro::UNDEFINED_MACRO,
    &unexpanded_fypp::UNEXPANDED_FYPP,
    &uninitialized_device_read::UNINITIALIZED_DEVICE_READ,
    &uninitialized_private::UNINITIALIZED_PRIVATE,
    &unknown_extent::UNKNOWN_EXTENT,
    &unknown_import::UNKNOWN_IMPORT,
    &unknown_module::UNKNOWN_MODULE,
    &unknown_rule::UNKNOWN_RULE,
    &unprotected_scatter::UNPROTECTED_SCATTER,
    &unresolved_include::UNRESOLVED_INCLUDE,
];

pub fn rule_codes() -> Vec<&'static str> {
    RULES.iter().map(|rule| rule.code).collect()
}

/// The error is a sentence for the user.
pub fn find_rule(code: &str) -> Result<&'static Rule, String> {
    let code = code.trim().to_lowercase();
    RULES.iter().copied().find(|rule| rule.code == code).ok_or_else(|| match nearest_spelling(&code, rule_codes()) {
        Some(nearest) => format!("there is no such rule; did you mean `{nearest}`?"),
        None => "there is no such rule; `fortwarp explain` lists them".into(),
    })
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::path::Path;

    use super::*;
    use crate::fixture::Fixture;

    fn example<'a>(page: &'a str, heading: &str) -> &'a str {
        let section = page.split_once(heading).unwrap_or_else(|| panic!("no `{heading}` in\n{page}")).1;
        section.split("```fortran\n").nth(1).and_then(|rest| rest.split("```").next()).expect("a Fortran block")
    }

    #[test]
    fn the_examples_on_each_page_behave_as_it_says() {
        for rule in RULES {
            let page = rule.page();
            let reports = |heading| {
                let findings = Fixture::new(example(&page, heading)).findings();
                findings.iter().any(|finding| finding.code == rule.code)
            };
            assert!(reports("## Faulty"), "the faulty example of {} is not reported", rule.code);
            assert!(!reports("## Repaired"), "the repaired example of {} is reported", rule.code);
        }
    }

    /// With `FORTWARP_UPDATE_DOCS=1`, writes the pages instead.
    #[test]
    fn the_manual_has_the_current_pages() {
        let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../docs/rules");
        let mut rows: Vec<String> = RULES
            .iter()
            .map(|rule| format!("| [`{0}`]({0}.md) | {1} | {2} |\n", rule.code, rule.severity.name(), rule.summary()))
            .collect();
        rows.sort();
        let index = format!("{INDEX_HEAD}{}", rows.concat());
        let pages = RULES.iter().map(|rule| (rule.code, rule.page())).chain([("README", index)]);
        for (name, page) in pages {
            let path = folder.join(format!("{name}.md"));
            if std::env::var_os("FORTWARP_UPDATE_DOCS").is_some() {
                fs::write(&path, &page).unwrap();
            }
            let is_current = fs::read_to_string(&path).is_ok_and(|saved| saved == page);
            assert!(is_current, "docs/rules/{name}.md is out of date; run this test with FORTWARP_UPDATE_DOCS=1");
        }
    }

    const INDEX_HEAD: &str = "# Rules

An error is a wrong result or an abort that is certain in the context that its message names. A warning is wrong by
the specification, or costs a lot of time. A hint is a smaller gain. When fortwarp cannot tell, it reports nothing.

`fortwarp explain CODE` prints a rule's page. [Configuration](../configuration.md) shows how to set levels and silence
a finding.

| Rule | Level | Finds |
|---|---|---|
";
}

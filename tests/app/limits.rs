//! Absurd files get a message, and no flood of them. `tests/benchmarks/limits.py` has the times.

use crate::project::Project;

fn messages(source: &str, code: &str) -> Vec<String> {
    let findings = Project::new(&[("a.f90", source)]).json(&["check", "--select", code])["findings"].take();
    findings.as_array().unwrap().iter().map(|finding| finding["message"].as_str().unwrap().into()).collect()
}

#[test]
fn one_rule_reports_a_thousand_faults_and_then_says_that_there_are_more() {
    let said = messages(&format!("{}end\n", "x = (\n".repeat(1500)), "syntax-error");
    assert_eq!((said.len(), &*said[999]), (1001, "this `(` is never closed"));
    assert_eq!(said[1000], "this file has over 1000 findings of this rule, and the rest are not shown");
}

#[test]
fn regions_that_nest_too_deep_get_one_message() {
    let nest =
        |depth| format!("real a(9)\n{}{}end\n", "!$acc data copy(a)\n".repeat(depth), "!$acc end data\n".repeat(depth));
    assert_eq!(messages(&nest(64), "invalid-directive").len(), 0);
    let said = messages(&nest(70), "invalid-directive");
    assert!(matches!(&said[..], [only] if only.starts_with("over 64 regions are open here")), "{said:?}");
}

#[test]
fn includes_that_are_not_found_count_too() {
    let said = messages(&"include 'gone'\n".repeat(50_001), "syntax-error");
    assert_eq!(said, ["this file is not analysed: it has over 50000 includes, or 16 MiB of them"]);
}

#[test]
fn a_kernel_that_copies_types_that_double_is_refused() {
    let types: String = (0..40).map(|n| format!("type t{}\ntype(t{n}) l, r\nend type\n", n + 1)).collect();
    let source =
        format!("type t0\nreal a\nend type\n{types}type(t40) x, y\n!$acc kernels\nx = y\n!$acc end kernels\nend\n");
    let kernels = Project::new(&[("a.f90", &source)]).json(&["loops"])["kernels"].take();
    assert_eq!(kernels[0]["refusal"]["reason"], "it copies or initialises over 10000 members of structures");
}

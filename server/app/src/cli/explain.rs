//! `fortwarp explain`

use anyhow::Result;
use fortwarp_ide::{RULES, Rule, find_rule};
use serde_json::json;

use super::{Flags, Status, output};

#[derive(clap::Args)]
pub struct Args {
    /// A rule's code, such as stale-host-read
    #[arg(value_parser = find_rule)]
    code: Option<&'static Rule>,
}

pub fn run(args: &Args, flags: &Flags) -> Result<Status> {
    let described = |rule: &Rule| {
        json!({
            "code": rule.code,
            "severity": rule.severity,
            "summary": rule.summary(),
            "page": rule.page(),
        })
    };
    let row = |rule: &&Rule| format!("{:<26} {:<8} {}\n", rule.code, rule.severity.name(), rule.summary());
    match (args.code, flags.wants_json()?) {
        (Some(rule), true) => output::print_json(described(rule))?,
        (Some(rule), false) => output::print(&rule.page())?,
        (None, true) => output::print_json(json!({"rules": RULES.iter().copied().map(described).collect::<Vec<_>>()}))?,
        (None, false) => output::print(&RULES.iter().map(row).collect::<String>())?,
    }
    Ok(Status::Done)
}

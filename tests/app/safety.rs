//! What fortwarp must never do to a user's files.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;

use serde_json::json;

use crate::client::Client;
use crate::project::{FORTWARP, Project};

/// A source with one safe fix, in some kilobytes.
fn fixable(name: &str) -> String {
    let kernel = "real, parameter :: g = 9.8\nreal :: a(9)\n!$acc enter data copyin(a, g)\n";
    format!("subroutine {name}(a)\n{kernel}{}end\n", "! A comment, to take up room.\n".repeat(200))
}

fn contents(folder: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let read =
        |entry: std::io::Result<fs::DirEntry>| entry.map(|entry| (entry.path(), fs::read(entry.path()).unwrap()));
    fs::read_dir(folder).unwrap().map(|entry| read(entry).unwrap()).collect()
}

#[test]
fn a_disk_that_fills_during_a_fix_leaves_every_source_whole() {
    let project = Project::new(&[("a.f90", &fixable("a")), ("b.f90", &fixable("b"))]);
    let before = contents(&project.root);
    // Past this limit on file size, a write fails part-way, as on a full disk.
    let script = "trap '' XFSZ; ulimit -f 2; exec \"$0\" check --fix";
    let output = Command::new("sh").args(["-c", script, FORTWARP]).current_dir(&project.root).output().unwrap();
    let message = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.code() == Some(2) && message.contains("no file was changed"), "{message}");
    assert_eq!(contents(&project.root), before);
}

#[test]
fn a_kill_during_a_fix_leaves_each_source_old_or_new() {
    let names: Vec<String> = (0..40).map(|number| format!("s{number}")).collect();
    let project = Project::new(&[]);
    names.iter().for_each(|name| project.write(&format!("{name}.f90"), fixable(name)));
    let mut fixing = project.command(&["check", "--fix"]).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    while fs::read_dir(&project.root).unwrap().count() == names.len() && fixing.try_wait().unwrap().is_none() {
        std::thread::sleep(Duration::from_micros(100));
    }
    fixing.kill().unwrap();
    fixing.wait().unwrap();
    for name in &names {
        let (old, now) = (fixable(name), project.read(&format!("{name}.f90")));
        assert!(now == old || now == old.replace("(a, g)", "(a)"), "{now}");
    }
    assert_eq!(project.json(&["check"])["summary"]["files"], names.len(), "what was left behind is no source");
}

#[test]
#[cfg(target_os = "linux")]
fn a_template_that_never_ends_does_not_outlive_a_killed_fortwarp() {
    let project = Project::new(&[("a.fpp", "#:set x = 1\nend\n")]);
    let mut fortwarp = project.command(&["check", "--fypp", "sh -c 'echo $$ > pid; exec sleep 100'"]).spawn().unwrap();
    let within_a_minute = |holds: &dyn Fn() -> bool| {
        (0..6000).any(|_| {
            std::thread::sleep(Duration::from_millis(10));
            holds()
        })
    };
    assert!(within_a_minute(&|| fs::read_to_string(project.root.join("pid")).is_ok_and(|id| id.ends_with('\n'))));
    fortwarp.kill().unwrap();
    fortwarp.wait().unwrap();
    let status = format!("/proc/{}/status", project.read("pid").trim());
    assert!(within_a_minute(&|| fs::read_to_string(&status).ok().is_none_or(|status| status.contains("zombie"))));
}

#[test]
fn opening_a_workspace_runs_nothing_of_its_choosing_and_writes_nothing() {
    let touch = "touch ran";
    let database =
        json!([{"directory": ".", "file": "a.f90", "command": format!("{touch}; gfortran $({touch}) -c a.f90")}]);
    let project = Project::new(&[
        ("a.f90", &fixable("a")),
        ("b.fpp", "#:set x = __import__('os').system('touch ran')\nend\n"),
        ("compile_commands.json", &database.to_string()),
        (".fortls", &json!({"launcher": touch, "fypp": touch, "debug_log": true}).to_string()),
    ]);
    let before = contents(&project.root);
    let mut client = Client::start(&project);
    for name in ["a.f90", "b.fpp"] {
        client.open(name);
        assert!(!client.diagnostics(name, 1).is_empty());
    }
    drop(client);
    assert_eq!(contents(&project.root), before);

    for key in ["launcher", "fypp", "nvrtc", "compiler"] {
        project.write("fortwarp.toml", format!("{key} = '{touch}'"));
        let run = project.run(&["check"]);
        assert!(run.status == 2 && run.stderr.contains(key) && !project.root.join("ran").exists(), "{}", run.stderr);
    }
}

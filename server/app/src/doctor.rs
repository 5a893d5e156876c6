//! What was found on this machine and in the project, and how to get what was not.

use std::fmt;
use std::path::Path;
use std::process::{Command, Stdio};

use fortwarp_device::{WorkerError, units};
use fortwarp_worker::Control;
use fortwarp_workspace::Config;
use serde::Serialize;

use crate::gpu::WorkerOptions;
use crate::measure::GFORTRAN_VARIABLE;
use crate::project::Settings;

#[derive(Serialize)]
pub struct Diagnosis {
    fortwarp: &'static str,
    driver: Item,
    gpu: Item,
    nvrtc: Item,
    gfortran: Item,
    launcher: Option<String>,
    configuration: Item,
}

#[derive(Clone, Serialize)]
struct Item {
    found: bool,
    detail: String,
    help: Option<String>,
}

impl Item {
    fn found(detail: String) -> Self {
        Self { found: true, detail, help: None }
    }

    fn missing(detail: impl ToString, help: &str) -> Self {
        Self { found: false, detail: detail.to_string(), help: Some(help.into()) }
    }

    fn probed<T>(outcome: Result<T, WorkerError>, describe: impl FnOnce(T) -> String) -> Self {
        outcome.map_or_else(|error| Self::missing(&error, error.next_step()), |found| Self::found(describe(found)))
    }
}

impl Diagnosis {
    pub fn make(root: &Path, settings: &Settings, worker: &WorkerOptions, control: &Control) -> Self {
        let [driver, gpu, nvrtc] = probe(worker, control).unwrap_or_else(|item| [item.clone(), item.clone(), item]);
        Self {
            fortwarp: env!("CARGO_PKG_VERSION"),
            driver,
            gpu,
            nvrtc,
            gfortran: gfortran(),
            launcher: worker.launcher.clone().filter(|launcher| !launcher.trim().is_empty()),
            configuration: configuration(root, settings),
        }
    }
}

fn probe(worker: &WorkerOptions, control: &Control) -> Result<[Item; 3], Item> {
    let client = worker.client().map_err(|error| Item::missing(format!("{error:#}"), "check the launcher"))?;
    let probe = client.probe(control).map_err(|error| Item::missing(&error, error.next_step()))?;
    Ok([
        Item::probed(probe.driver, |version| format!("for CUDA {version}")),
        Item::probed(probe.device, |device| {
            format!("{} ({}), {} free", device.gpu.name, device.gpu.architecture, units::bytes(device.free_bytes))
        }),
        Item::probed(probe.nvrtc, |library| format!("{}, {}", library.version, library.path.display())),
    ])
}

fn gfortran() -> Item {
    let named = std::env::var_os(GFORTRAN_VARIABLE).filter(|program| !program.is_empty());
    match Command::new(named.as_deref().unwrap_or("gfortran".as_ref())).arg("--version").stdin(Stdio::null()).output() {
        Ok(output) if output.status.success() => {
            Item::found(String::from_utf8_lossy(&output.stdout).lines().next().unwrap_or_default().into())
        }
        _ => Item::missing(
            named.map_or("not on PATH".into(), |program| {
                format!("cannot run {} ({GFORTRAN_VARIABLE})", program.display())
            }),
            "only `measure --verify` needs it; install it, or load your cluster's gcc module",
        ),
    }
}

fn configuration(root: &Path, settings: &Settings) -> Item {
    if !settings.problems.is_empty() {
        let problems: Vec<String> = settings.problems.iter().map(ToString::to_string).collect();
        return Item::missing(problems.join("\n"), "a file with a fault is not used until it is corrected");
    }
    let names: Vec<_> =
        settings.files.iter().map(|path| path.strip_prefix(root).unwrap_or(path).to_string_lossy()).collect();
    Item::found(match names.is_empty() {
        true => format!("none in {}; `fortwarp check` says if the sources seem to need any", root.display()),
        false => format!("{} in {}{}", names.join(", "), root.display(), build_profile(&settings.config)),
    })
}

/// A line for each thing that the files and flags have settled.
fn build_profile(config: &Config) -> String {
    let lower = |value: &dyn fmt::Debug| format!("{value:?}").to_lowercase();
    let rows: [(&str, Vec<String>); 6] = [
        ("models", config.models.iter().flatten().map(|model| lower(model)).collect()),
        ("memory", config.memory.iter().map(|memory| lower(memory)).collect()),
        ("gpu", config.gpu.iter().cloned().collect()),
        ("default-real", config.default_real.iter().map(u8::to_string).collect()),
        ("defines", config.defines.iter().map(|(name, value)| format!("{name}={value}")).collect()),
        ("include-dirs", config.include_dirs.iter().map(|folder| folder.display().to_string()).collect()),
    ];
    let given = rows.into_iter().filter(|(_, values)| !values.is_empty());
    given.map(|(key, values)| format!("\n{key}: {}", values.join(", "))).collect::<Vec<_>>().concat()
}

impl fmt::Display for Diagnosis {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut row =
            |name: &str, text: &str| writeln!(formatter, "{name:<15}{}", text.replace('\n', &format!("\n{:15}", "")));
        row("fortwarp", self.fortwarp)?;
        if let Some(launcher) = &self.launcher {
            row("launcher", launcher)?;
        }
        let items = [
            ("driver", &self.driver),
            ("GPU", &self.gpu),
            ("NVRTC", &self.nvrtc),
            ("gfortran", &self.gfortran),
            ("configuration", &self.configuration),
        ];
        let mut previous = None;
        for (name, Item { detail, help, .. }) in items {
            if previous.replace(detail) == Some(detail) {
                row(name, "not found, for the same reason")?;
                continue;
            }
            row(name, detail)?;
            if let Some(help) = help {
                row("", &format!("help: {help}"))?;
            }
        }
        let ability = match (self.nvrtc.found, self.gpu.found) {
            (true, true) => "Everything works here, measuring too.",
            (true, false) => "Findings, mapping, registers and occupancy work here. Timing a loop needs a GPU.",
            (false, true) => "Findings and mapping work here. Registers and timing need NVRTC.",
            (false, false) => {
                "Findings and mapping work here. Registers need NVRTC, and timing a loop needs a GPU too."
            }
        };
        writeln!(formatter, "\n{ability}")
    }
}

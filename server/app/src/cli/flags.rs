//! The flags that every command takes.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::{Result, bail, ensure};
use clap::ValueEnum;
use fortwarp_device::{Gpu, UnknownGpu};
use fortwarp_workspace::{Config, MemoryMode, Model, size_name, size_settings};

use crate::gpu::WorkerOptions;
use crate::project::absolute;

#[derive(clap::Args)]
#[command(next_help_heading = "Shared options")]
pub struct Flags {
    /// How to print results; sarif and github are for `check`
    #[arg(long, global = true, value_enum, default_value_t = Format::Text)]
    pub format: Format,
    /// The workspace, in place of the one found from the paths
    #[arg(long, global = true, value_name = "DIR")]
    root: Option<PathBuf>,
    /// Define a preprocessor macro
    #[arg(short = 'D', global = true, value_name = "NAME[=VALUE]")]
    defines: Vec<String>,
    /// Look for included files here
    #[arg(short = 'I', global = true, value_name = "DIR")]
    include: Vec<PathBuf>,
    /// How host and device share memory: separate, managed or unified
    #[arg(long, global = true, value_name = "MODE")]
    memory: Option<MemoryMode>,
    /// The models that are compiled, of openacc, openmp, cuda and stdpar
    #[arg(long, global = true, value_delimiter = ',', value_name = "MODEL,...")]
    models: Option<Vec<Model>>,
    /// The GPU to predict for, such as a100, h100 or sm_80
    #[arg(long, global = true, value_parser = gpu_name)]
    gpu: Option<String>,
    /// Give a size a value
    #[arg(long = "set", global = true, value_name = "NAME=VALUE", value_parser = sizes)]
    sizes: Vec<Sizes>,
    /// Read a compiler's or profiler's output
    #[arg(long = "profile", global = true, value_name = "FILE")]
    profiles: Vec<PathBuf>,
    /// Expand fypp templates with this command, which runs the Python code in them
    #[arg(long, global = true, env = "FORTWARP_FYPP", value_name = "COMMAND")]
    fypp: Option<String>,
    #[command(flatten)]
    pub worker: WorkerOptions,
}

/// What one `--set` gives.
type Sizes = BTreeMap<String, i64>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Format {
    Text,
    Json,
    Sarif,
    Github,
}

impl Flags {
    /// The flags as the strongest layer of settings.
    pub fn config(&self) -> Result<Config> {
        let resolved = |paths: &[PathBuf]| paths.iter().map(|path| absolute(path)).collect::<Result<Vec<_>, _>>();
        let sizes: Sizes = self.sizes.iter().flat_map(Sizes::clone).collect();
        let mut config = Config {
            include_dirs: resolved(&self.include)?,
            models: self.models.clone(),
            memory: self.memory,
            gpu: self.gpu.clone(),
            fypp: self.fypp.clone(),
            profiles: resolved(&self.profiles)?,
            sizes: sizes.clone(),
            flagged_sizes: sizes,
            ..Config::default()
        };
        self.defines.iter().for_each(|definition| config.define(definition));
        Ok(config)
    }

    pub fn root(&self) -> Result<Option<PathBuf>> {
        let Some(root) = &self.root else { return Ok(None) };
        ensure!(root.is_dir(), "--root {} is not a folder", root.display());
        Ok(Some(absolute(root)?))
    }

    /// For the commands that print only text or JSON.
    pub fn wants_json(&self) -> Result<bool> {
        match self.format {
            Format::Text => Ok(false),
            Format::Json => Ok(true),
            Format::Sarif | Format::Github => bail!("only `check` has this format; use text or json"),
        }
    }
}

fn gpu_name(name: &str) -> Result<String, UnknownGpu> {
    Gpu::named(name).map(|_| name.into())
}

fn sizes(list: &str) -> Result<Sizes, String> {
    size_settings(list).map(size).collect()
}

fn size(setting: &str) -> Result<(String, i64), String> {
    let (name, value) = setting.split_once('=').ok_or("expected NAME=VALUE, such as n=1000")?;
    let value = value.trim().replace('_', "").parse().map_err(|_| format!("`{value}` is not a whole number"))?;
    Ok((size_name(name), value))
}

//! Gathering a workspace's settings from all the files that have any.

use std::fmt;
use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use fortwarp_device::Gpu;
use fortwarp_ide::rule_codes;
use fortwarp_workspace::{CONFIG_FILE, Config, ConfigError, Disk, FORTLS_FILES};

use super::disk::RealDisk;

pub const FPM_FILE: &str = "fpm.toml";
const DATABASE_FILE: &str = "compile_commands.json";

#[derive(Clone, Debug, Default)]
pub struct Settings {
    pub config: Config,
    /// The files that were read, weakest first.
    pub files: Vec<PathBuf>,
    pub problems: Vec<SettingsProblem>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct SettingsProblem {
    pub path: PathBuf,
    pub error: ConfigError,
    /// The fault is in fortwarp's own settings, and not in a file that belongs to another tool.
    pub is_fatal: bool,
}

impl fmt::Display for SettingsProblem {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}: {}", self.path.display(), self.error)
    }
}

impl Settings {
    pub fn read_from(root: &Path, flags: &Config) -> Self {
        Self::load(root, flags, &RealDisk::default())
    }

    /// From weakest to strongest: `fpm.toml`, the compilation database, fortls's file, `fortwarp.toml`, the flags.
    /// A file with a fault is left out.
    pub(super) fn load(root: &Path, flags: &Config, disk: &dyn Disk) -> Self {
        let mut settings = Self::default();
        let own = settings.read(disk, &root.join(CONFIG_FILE), true, |text| {
            let config = Config::from_toml(text, &rule_codes())?;
            config.gpu.as_deref().map(Gpu::named).transpose().map_err(ConfigError::new)?;
            Ok(config)
        });
        let own = own.unwrap_or_default().overridden_by(flags.clone());
        let fortls =
            FORTLS_FILES.iter().find_map(|name| settings.read(disk, &root.join(name), false, Config::from_fortls));

        let databases =
            own.compile_commands.as_ref().map_or_else(|| usual_databases(root), |path| vec![root.join(path)]);
        let database = databases.iter().find_map(|path| {
            settings.read(disk, path, false, |text| {
                Config::from_compile_commands(text, path.parent().unwrap_or(root), disk)
            })
        });
        if own.compile_commands.is_some() && !databases[0].exists() {
            let error = ConfigError::new("`compile-commands` names this file, but it does not exist");
            settings.problems.push(SettingsProblem { path: databases[0].clone(), error, is_fatal: false });
        }
        let database =
            database.map(|config| Config { gpu: config.gpu.filter(|name| Gpu::named(name).is_ok()), ..config });
        let fpm = settings.read(disk, &root.join(FPM_FILE), false, Config::from_fpm);

        settings.files.reverse();
        settings.config =
            [fpm, database, fortls, Some(own)].into_iter().flatten().fold(Config::default(), Config::overridden_by);
        settings
    }

    fn read(
        &mut self,
        disk: &dyn Disk,
        path: &Path,
        is_fatal: bool,
        parse: impl FnOnce(&str) -> Result<Config, ConfigError>,
    ) -> Option<Config> {
        let parsed = match disk.read(path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return None,
            Err(error) => Err(ConfigError::new(error)),
            Ok(text) => parse(&text),
        };
        match parsed {
            Ok(_) => self.files.push(path.into()),
            Err(ref error) => self.problems.push(SettingsProblem { path: path.into(), error: error.clone(), is_fatal }),
        }
        parsed.ok()
    }
}

/// At the root, then in the folders whose names say that they hold a build.
fn usual_databases(root: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(root).into_iter().flatten().flatten();
    let builds = entries.filter(|entry| entry.file_name().to_string_lossy().to_lowercase().contains("build"));
    let mut folders: Vec<PathBuf> = builds.map(|entry| entry.path()).filter(|path| path.is_dir()).collect();
    folders.sort();
    std::iter::once(root.into()).chain(folders).map(|folder| folder.join(DATABASE_FILE)).collect()
}

//! Project settings: the contents of `fortwarp.toml`, and how layers of settings combine.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use fortwarp_source::{Models, Options};
use globset::{GlobBuilder, GlobSet, GlobSetBuilder};
use serde::de::value::{Error as ValueError, StrDeserializer};
use serde::{Deserialize, Deserializer, Serialize};

use crate::{nearest_spelling, size_name};

pub const CONFIG_FILE: &str = "fortwarp.toml";

const SOURCE_SUFFIXES: &[&str] =
    &["f", "for", "ftn", "fpp", "f77", "f90", "f95", "f03", "f08", "f18", "f23", "cuf", "fypp"];

/// Paths are relative to the workspace root unless they are absolute.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(default, rename_all = "kebab-case")]
pub struct Config {
    pub include_dirs: Vec<PathBuf>,
    /// Globs for sources to leave out. An excluded file can still be included.
    pub exclude: Vec<String>,
    /// Globs for the only folders that hold sources; all folders when empty.
    pub source_dirs: Vec<String>,
    /// Endings of file names that mark a source, beside the usual ones.
    pub suffixes: Vec<String>,
    #[serde(deserialize_with = "macro_values")]
    pub defines: BTreeMap<String, String>,
    pub compile_commands: Option<PathBuf>,
    pub models: Option<Vec<Model>>,
    pub memory: Option<MemoryMode>,
    /// nvfortran's `-gpu=deepcopy`.
    pub deep_copy: Option<bool>,
    pub default_real: Option<u8>,
    /// The last column that counts in fixed form.
    pub fixed_line_length: Option<u32>,
    pub gpu: Option<String>,
    pub profiles: Vec<PathBuf>,
    pub rules: BTreeMap<String, Level>,
    pub sizes: BTreeMap<String, i64>,
    /// Those of `sizes` that flags give, which even a comment above a loop gives way to.
    #[serde(skip)]
    pub flagged_sizes: BTreeMap<String, i64>,
    /// The command that expands templates. It runs their code, so no file of the workspace can set it.
    #[serde(skip)]
    pub fypp: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Model {
    OpenAcc,
    OpenMp,
    Cuda,
    Stdpar,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum MemoryMode {
    #[default]
    Separate,
    Managed,
    Unified,
}

/// What a project makes of a rule.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Level {
    Off,
    /// At the rule's own level, unless a weaker layer of settings gives it another.
    On,
    Hint,
    Warning,
    Error,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{}{message}", line.map(|line| format!("line {line}: ")).unwrap_or_default())]
pub struct ConfigError {
    /// Starts at 1.
    pub line: Option<usize>,
    pub message: String,
}

impl ConfigError {
    pub fn new(message: impl ToString) -> Self {
        Self { line: None, message: message.to_string() }
    }

    pub(crate) fn from_toml(text: &str, error: &toml::de::Error) -> Self {
        Self::at(text, error.span().map(|span| span.start), error.message())
    }

    fn at(text: &str, offset: Option<usize>, message: &str) -> Self {
        let line = offset.map(|offset| text.bytes().take(offset).filter(|&byte| byte == b'\n').count() + 1);
        Self { line, message: message.trim().into() }
    }
}

impl Config {
    /// Reads the text of `fortwarp.toml`. `rule_codes` are the keys that `[rules]` may have.
    pub fn from_toml(text: &str, rule_codes: &[&str]) -> Result<Self, ConfigError> {
        let located = |error: toml::de::Error| ConfigError::from_toml(text, &error);
        let table = toml::de::DeTable::parse(text).map_err(located)?.into_inner();
        let defaults = serde_json::to_value(Self::default()).unwrap_or_default();
        let keys: Vec<&str> = defaults.as_object().into_iter().flat_map(|all| all.keys()).map(String::as_str).collect();
        reject_unknown_keys(text, &table, "key", &keys)?;
        if let Some(rules) = table.get("rules").and_then(|rules| rules.get_ref().as_table()) {
            reject_unknown_keys(text, rules, "rule", rule_codes)?;
        }
        let mut config: Self = toml::from_str(text).map_err(located)?;
        config.sizes = config.sizes.into_iter().map(|(name, value)| (size_name(&name), value)).collect();
        config.validate()?;
        Ok(config)
    }

    fn validate(&self) -> Result<(), ConfigError> {
        if let Some(bytes) = self.default_real.filter(|bytes| ![4, 8, 16].contains(bytes)) {
            return Err(ConfigError::new(format!("`default-real` is {bytes}, but must be 4, 8 or 16 (bytes)")));
        }
        if let Some(length) = self.fixed_line_length.filter(|&length| length < 72) {
            return Err(ConfigError::new(format!("`fixed-line-length` is {length}, but must be at least 72")));
        }
        let invalid =
            self.exclude.iter().chain(&self.source_dirs).find_map(|pattern| globset::Glob::new(pattern).err());
        invalid.map_or(Ok(()), |error| Err(ConfigError::new(error)))
    }

    /// These settings with `stronger` laid over them: its values win, and its include folders are searched first.
    pub fn overridden_by(mut self, stronger: Self) -> Self {
        self.defines.extend(stronger.defines);
        for (code, level) in stronger.rules {
            if level != Level::On || self.rules.get(&code) == Some(&Level::Off) {
                self.rules.insert(code, level);
            }
        }
        self.sizes.extend(stronger.sizes);
        self.flagged_sizes.extend(stronger.flagged_sizes);
        Self {
            include_dirs: [stronger.include_dirs, self.include_dirs].concat(),
            exclude: [stronger.exclude, self.exclude].concat(),
            source_dirs: if stronger.source_dirs.is_empty() { self.source_dirs } else { stronger.source_dirs },
            suffixes: [stronger.suffixes, self.suffixes].concat(),
            compile_commands: stronger.compile_commands.or(self.compile_commands),
            models: stronger.models.or(self.models),
            memory: stronger.memory.or(self.memory),
            deep_copy: stronger.deep_copy.or(self.deep_copy),
            default_real: stronger.default_real.or(self.default_real),
            fixed_line_length: stronger.fixed_line_length.or(self.fixed_line_length),
            fypp: stronger.fypp.or(self.fypp),
            gpu: stronger.gpu.or(self.gpu),
            profiles: if stronger.profiles.is_empty() { self.profiles } else { stronger.profiles },
            ..self
        }
    }

    /// Takes `NAME` or `NAME=VALUE`, as a compiler's `-D` does.
    pub fn define(&mut self, definition: &str) {
        let (name, value) = definition.split_once('=').unwrap_or((definition, "1"));
        self.defines.insert(name.into(), value.into());
    }

    pub(crate) fn cooking_options(&self, models: Models) -> Options {
        let defines = self.defines.clone().into_iter().collect();
        Options { form: None, fixed_columns: self.fixed_line_length, defines, models }
    }

    pub(crate) fn chosen_models(&self) -> Option<Models> {
        let models = self.models.as_ref()?;
        Some(Models {
            openacc: models.contains(&Model::OpenAcc),
            openmp: models.contains(&Model::OpenMp),
            cuda: models.contains(&Model::Cuda),
            stdpar: models.contains(&Model::Stdpar),
        })
    }

    /// Whether the name of this file marks it as a source. Others are read only when included.
    pub fn has_source_suffix(&self, path: &Path) -> bool {
        let extension = path.extension().and_then(|extension| extension.to_str()).unwrap_or_default();
        SOURCE_SUFFIXES.iter().any(|suffix| extension.eq_ignore_ascii_case(suffix))
            || self.suffixes.iter().any(|suffix| path.to_string_lossy().ends_with(suffix))
    }

    /// Tells which files and folders under `root` are left out by `exclude`.
    pub fn exclusion_filter<'a>(&self, root: &'a Path) -> impl Fn(&Path) -> bool + use<'a> {
        let excluded = glob_set(root, &self.exclude);
        move |path| path.strip_prefix(root).unwrap_or(path).ancestors().any(|part| excluded.is_match(part))
    }

    /// Tells which files under `root` are analysed as sources.
    pub(crate) fn source_filter<'a>(&'a self, root: &'a Path) -> impl Fn(&Path) -> bool + 'a {
        let (is_excluded, source_dirs) = (self.exclusion_filter(root), glob_set(root, &self.source_dirs));
        move |path| {
            let relative = path.strip_prefix(root).unwrap_or(path);
            self.has_source_suffix(path)
                && !is_excluded(path)
                && (source_dirs.is_empty() || relative.parent().is_some_and(|folder| source_dirs.is_match(folder)))
        }
    }
}

/// Matches paths relative to `root`. A pattern `a/**` also matches the folder `a` itself.
pub(crate) fn glob_set(root: &Path, patterns: &[String]) -> GlobSet {
    let mut set = GlobSetBuilder::new();
    for pattern in patterns {
        let pattern = Path::new(pattern);
        let relative = pattern.strip_prefix(root).or(pattern.strip_prefix(".")).unwrap_or(pattern).to_string_lossy();
        let relative = relative.trim_end_matches('/');
        for spelling in [relative, relative.trim_end_matches("/**")] {
            if let Ok(glob) = GlobBuilder::new(spelling).literal_separator(true).build() {
                set.add(glob);
            }
        }
    }
    set.build().unwrap_or_default()
}

fn reject_unknown_keys(text: &str, table: &toml::de::DeTable, what: &str, known: &[&str]) -> Result<(), ConfigError> {
    let Some(key) = table.keys().find(|key| !known.contains(&key.get_ref().as_ref())) else { return Ok(()) };
    let advice = match nearest_spelling(key.get_ref(), known.iter().copied()) {
        Some(nearest) => format!("did you mean `{nearest}`?"),
        None => format!("the {what}s are {}", known.join(", ")),
    };
    Err(ConfigError::at(text, Some(key.span().start), &format!("unknown {what} `{}`; {advice}", key.get_ref())))
}

/// Accepts `N = 4` and `ON = true` as well as strings. `false` leaves the macro undefined.
fn macro_values<'de, D: Deserializer<'de>>(deserializer: D) -> Result<BTreeMap<String, String>, D::Error> {
    let values = BTreeMap::<String, serde_json::Value>::deserialize(deserializer)?;
    Ok(values.into_iter().filter_map(|(name, value)| Some((name, macro_text(value)?))).collect())
}

pub(crate) fn macro_text(value: serde_json::Value) -> Option<String> {
    match value {
        serde_json::Value::String(text) => Some(text),
        serde_json::Value::Bool(defined) => defined.then(|| "1".into()),
        other => Some(other.to_string()),
    }
}

impl FromStr for Model {
    type Err = ValueError;

    fn from_str(name: &str) -> Result<Self, ValueError> {
        Self::deserialize(StrDeserializer::new(&name.trim().to_lowercase()))
    }
}

impl FromStr for MemoryMode {
    type Err = ValueError;

    fn from_str(name: &str) -> Result<Self, ValueError> {
        Self::deserialize(StrDeserializer::new(&name.to_lowercase()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn error(text: &str) -> String {
        Config::from_toml(text, &["redundant-transfer"]).unwrap_err().to_string()
    }

    #[test]
    fn every_documented_key_is_read() {
        let text = r#"
            include-dirs = ["include"]
            exclude = ["build/**"]
            defines = { USE_GPU = "1", N = 4, OFF = false }
            compile-commands = "build/compile_commands.json"
            models = ["openacc", "cuda"]
            memory = "managed"
            default-real = 8
            gpu = "a100"
            profiles = ["build/minfo.log"]
            [rules]
            redundant-transfer = "off"
            [sizes]
            NEL = 9120"#;
        let config = Config::from_toml(text, &["redundant-transfer"]).unwrap();
        assert_eq!(config.defines, [("N".into(), "4".into()), ("USE_GPU".into(), "1".into())].into());
        assert_eq!(config.models, Some(vec![Model::OpenAcc, Model::Cuda]));
        assert_eq!((config.memory, config.default_real), (Some(MemoryMode::Managed), Some(8)));
        assert_eq!((config.rules["redundant-transfer"], config.sizes["nel"]), (Level::Off, 9120));
    }

    #[test]
    fn mistakes_name_their_line_and_the_nearest_spelling() {
        assert_eq!(error("\ninclude_dir = []"), "line 2: unknown key `include_dir`; did you mean `include-dirs`?");
        assert!(error("[rules]\nredundant-transfers = 'off'").ends_with("did you mean `redundant-transfer`?"));
        assert!(error("memory = 'shared'").starts_with("line 1: unknown variant `shared`"));
        assert!(error("default-real = 5").contains("must be 4, 8 or 16"));
        assert!(error("exclude = ['a[']").contains("a["));
    }

    #[test]
    fn flags_override_files() {
        let file = Config::from_toml("gpu = 'a100'\nmemory = 'managed'\ndefines = { A = '1', B = '2' }", &[]).unwrap();
        let mut flags = Config { gpu: Some("h100".into()), ..Config::default() };
        flags.define("B=3");
        let config = file.overridden_by(flags);
        assert_eq!((config.gpu.as_deref(), config.memory), (Some("h100"), Some(MemoryMode::Managed)));
        assert_eq!(config.defines, [("A".into(), "1".into()), ("B".into(), "3".into())].into());
    }

    #[test]
    fn excluding_a_folder_excludes_what_is_in_it() {
        let config = Config::from_toml("exclude = ['build/**', './old/', '**/*_gen.f90']", &[]).unwrap();
        let is_source = config.source_filter(Path::new("/w"));
        let paths = ["/w/a.F90", "/w/builder/a.f", "/w/build/x/a.f90", "/w/old/a.f", "/w/s/a_gen.f90", "/w/a.c"];
        assert_eq!(paths.map(|path| is_source(Path::new(path))), [true, true, false, false, false, false]);
    }
}

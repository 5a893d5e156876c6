//! Cooking and parsing one source file, with a record of all that the result depends on.

use std::cell::RefCell;
use std::path::Path;
use std::sync::Arc;

use fortwarp_sema::SourceFile;
use fortwarp_source::{Cooked, FileId, Generated, Includes, Models, cook};
use fortwarp_syntax::ast;
use rustc_hash::FxHashMap;

use crate::files::Files;
use crate::includes::IncludeSearch;
use crate::{Config, Fypp, FyppRequest, TextFile, catch_panic, fypp};

/// A file that is compiled by itself. It is shared between snapshots until it or one of its includes changes.
pub struct Source {
    pub file: FileId,
    pub text: Arc<TextFile>,
    pub cooked: Arc<Cooked>,
    pub sema: Arc<SourceFile>,
    pub fypp: Fypp,
    /// The files that it includes, at any depth.
    pub included: Vec<(FileId, Arc<TextFile>)>,
}

impl Source {
    pub fn ast(&self) -> &ast::File {
        &self.sema.ast
    }
}

pub(crate) struct Loaded {
    text: Option<Arc<TextFile>>,
    lookups: Vec<Lookup>,
    pub(crate) outcome: Result<Arc<Source>, String>,
}

/// One search for an include. Those that missed count too, since a new file may answer them.
struct Lookup {
    name: String,
    includer: Arc<TextFile>,
    found: Option<(FileId, Arc<TextFile>)>,
}

impl Loaded {
    pub(crate) fn was_made_from(&self, text: &Arc<TextFile>) -> bool {
        let included = self.lookups.iter().filter_map(|lookup| lookup.found.as_ref().map(|(_, text)| text));
        self.text.iter().chain(included).any(|input| Arc::ptr_eq(input, text))
    }

    pub(crate) fn is_current(&self, path: &Path, files: &Files, search: &IncludeSearch) -> bool {
        let same = |old: Option<&Arc<TextFile>>, new: Option<Arc<TextFile>>| {
            old.map(Arc::as_ptr) == new.as_ref().map(Arc::as_ptr)
        };
        self.text.is_some()
            && same(self.text.as_ref(), files.text(path))
            && self.lookups.iter().all(|Lookup { name, includer, found }| {
                same(found.as_ref().map(|(_, text)| text), search.find(files, name, includer.path()))
            })
    }
}

pub(crate) struct Loader<'a> {
    pub(crate) files: &'a Files,
    pub(crate) search: &'a IncludeSearch,
    pub(crate) config: &'a Config,
    pub(crate) models: Models,
    /// At the cost of parsing most statements twice.
    pub(crate) saves_memory: bool,
}

impl Loader<'_> {
    pub(crate) fn load(&self, path: &Path) -> Loaded {
        let Some(text) = self.files.text(path) else {
            let reason = self.files.why_unreadable(path).unwrap_or_else(|| "the file does not exist".into());
            return Loaded { text: None, lookups: Vec::new(), outcome: Err(reason) };
        };
        let file = self.files.ids.intern(path);
        let (lookups, places, found_texts) = Default::default();
        let includes = RecordingIncludes { loader: self, source: &text, lookups, places, found_texts };
        let parsed = catch_panic(|| {
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            let written = text.borrowed();
            let (fypp, generated) =
                if fypp::is_template(&written) { self.expand(file, &text, &includes) } else { (Fypp::Unused, None) };
            let fortran = generated.as_ref().map_or(&*written, |generated| &generated.text);
            let mut cooked = cook(file, &name, fortran, &self.config.cooking_options(self.models), &includes);
            generated.iter().for_each(|generated| generated.map_back(&mut cooked));
            let (ast, cooked) = (fortwarp_syntax::parse(&cooked), Arc::new(cooked));
            let mut sema = SourceFile::new(file, path, cooked.clone(), ast);
            if self.saves_memory && !self.files.is_open(path) {
                sema.shed_statements();
            }
            (Arc::new(sema), cooked, fypp)
        });
        let lookups = includes.lookups.into_inner();
        let included = lookups.iter().filter_map(|lookup| lookup.found.clone()).collect();
        let outcome = parsed
            .map(|(sema, cooked, fypp)| Arc::new(Source { file, text: text.clone(), cooked, sema, fypp, included }))
            .map_err(|message| format!("fortwarp failed while reading it ({message}); please report this"));
        Loaded { text: Some(text), lookups, outcome }
    }

    fn expand(&self, file: FileId, text: &TextFile, includes: &RecordingIncludes) -> (Fypp, Option<Generated>) {
        // Looked up here, so that a change to one redoes this source, and fypp is told where each is.
        let mut templates = vec![(file, text.text().clone())];
        let mut include_dirs = Vec::new();
        for index in 0.. {
            let Some((from, template)) = templates.get(index).cloned() else { break };
            for name in fypp::included_names(&template) {
                let Some((id, found)) = includes.find_file(name, from) else { continue };
                include_dirs
                    .extend(found.path().ancestors().nth(Path::new(name).components().count()).map(Path::to_path_buf));
                if templates.iter().all(|(known, _)| *known != id) {
                    templates.push((id, found.text().clone()));
                }
            }
        }
        let Some(command) = self.config.fypp.as_deref().filter(|command| !command.is_empty()) else {
            return (Fypp::NotAllowed, None);
        };
        // fypp evaluates a value as Python, and only numbers mean the same there.
        let defines = self.config.defines.iter().filter_map(|(name, value)| Some((name.as_str(), value.parse().ok()?)));
        let defines = defines.filter(|(name, _)| name.starts_with(char::is_alphabetic)).collect();
        match self.files.disk.run_fypp(&FyppRequest {
            command,
            path: text.path(),
            template: text.text(),
            include_dirs,
            defines,
        }) {
            Ok(output) => (Fypp::Expanded, Some(Generated::new(&output, text.text()))),
            Err(message) => (Fypp::Failed(message), None),
        }
    }
}

struct RecordingIncludes<'a> {
    loader: &'a Loader<'a>,
    source: &'a Arc<TextFile>,
    lookups: RefCell<Vec<Lookup>>,
    /// In `lookups`, by includer and name.
    places: RefCell<FxHashMap<(FileId, String), usize>>,
    found_texts: RefCell<FxHashMap<FileId, Arc<TextFile>>>,
}

impl Includes for RecordingIncludes<'_> {
    fn find(&self, name: &str, from: FileId) -> Option<(FileId, Arc<str>)> {
        self.find_file(name, from).map(|(file, text)| (file, text.text().clone()))
    }

    fn why_unreadable(&self, name: &str, from: FileId) -> Option<String> {
        let (Loader { files, search, .. }, found_texts) = (self.loader, self.found_texts.borrow());
        search.search(name, found_texts.get(&from).unwrap_or(self.source).path(), |path| files.why_unreadable(path))
    }
}

impl RecordingIncludes<'_> {
    fn find_file(&self, name: &str, from: FileId) -> Option<(FileId, Arc<TextFile>)> {
        let Loader { files, search, .. } = self.loader;
        let (mut lookups, mut places) = (self.lookups.borrow_mut(), self.places.borrow_mut());
        let place = *places.entry((from, name.into())).or_insert_with(|| {
            let mut found_texts = self.found_texts.borrow_mut();
            let includer = found_texts.get(&from).unwrap_or(self.source).clone();
            let found = search.find(files, name, includer.path()).map(|text| (files.ids.intern(text.path()), text));
            found_texts.extend(found.clone());
            lookups.push(Lookup { name: name.into(), includer, found });
            lookups.len() - 1
        });
        lookups[place].found.clone()
    }
}

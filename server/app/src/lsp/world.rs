//! All that the server knows at one moment, and the part of it that concerns one document.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use fortwarp_ide::Cursor;
use fortwarp_source::{FileId, TextSize};
use fortwarp_workspace::{Snapshot, TextFile};
use tower_lsp::lsp_types::{Position, Url};

use super::documents::{Document, DocumentKey, position, real_path};
use super::session::Session;
use crate::project::SettingsProblem;

#[derive(Default)]
pub struct World {
    /// How many of the client's changes it holds.
    pub generation: u64,
    pub documents: BTreeMap<DocumentKey, (Document, Indexed)>,
    pub workspaces: Vec<Indexed>,
    /// The client's folders as it spells them, each with its real path.
    pub roots: Vec<(PathBuf, PathBuf)>,
    pub settings_problems: Vec<SettingsProblem>,
    pub warnings: Vec<String>,
}

#[derive(Clone)]
pub struct Indexed {
    pub snapshot: Arc<Snapshot>,
    /// False while the snapshot lacks some sources.
    pub is_complete: bool,
}

impl World {
    pub fn is_complete(&self) -> bool {
        self.workspaces.iter().all(|indexed| indexed.is_complete)
    }

    /// Whether the workspace that answers for a document has all its sources.
    pub fn is_indexed(&self, uri: &Url) -> bool {
        self.find(uri).map_or(self.is_complete(), |(indexed, _)| indexed.is_complete)
    }

    /// The workspace that answers for a document, open or not, and the document's id there.
    pub fn find(&self, uri: &Url) -> Option<(&Indexed, FileId)> {
        let key = DocumentKey::of(uri);
        if let Some((document, indexed)) = self.documents.get(&key) {
            return Some((indexed, indexed.snapshot.file_id(&document.path)?));
        }
        let DocumentKey::File(path) = key else { return None };
        let path = real_path(&path);
        self.workspaces.iter().find_map(|indexed| Some((indexed, indexed.snapshot.file_id(&path)?)))
    }

    /// `None` if the document is not open.
    pub fn revision_of(&self, uri: &Url) -> Option<u64> {
        self.documents.get(&DocumentKey::of(uri)).map(|(document, _)| document.revision)
    }

    pub fn document_at(&self, path: &Path) -> Option<&Document> {
        self.documents.values().map(|(document, _)| document).find(|document| document.path == path)
    }

    /// A file's URI as the client would spell it, since it takes another spelling for another file.
    pub fn uri(&self, path: &Path) -> Option<Url> {
        if let Some(document) = self.document_at(path) {
            return Some(document.uri.clone());
        }
        let respelt = self.roots.iter().find_map(|(given, real)| Some(given.join(path.strip_prefix(real).ok()?)));
        Url::from_file_path(respelt.as_deref().unwrap_or(path)).ok()
    }
}

/// What a request about one document is answered from.
#[derive(Clone)]
pub struct View {
    pub session: Arc<Session>,
    pub world: Arc<World>,
    pub snapshot: Arc<Snapshot>,
    pub file: FileId,
    pub uri: Url,
}

impl View {
    pub fn text(&self) -> &TextFile {
        self.snapshot.text(self.file)
    }

    pub fn offset(&self, at: Position) -> TextSize {
        self.text().offset(position(at), self.session.abilities.encoding)
    }

    /// This view as a build would see it that compiles the code at a position, if this build does not.
    pub fn with_code_at(&self, at: Position) -> Option<Self> {
        Some(Self { snapshot: self.snapshot.with_code_at(self.file, self.offset(at))?, ..self.clone() })
    }

    pub fn cursor(&self, at: Position) -> Option<Cursor<'_>> {
        Cursor::new(&self.snapshot, self.file, self.offset(at))
    }
}

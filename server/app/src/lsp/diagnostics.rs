//! Publishing the findings of open documents, the one edited last first.
//!
//! Where checking a document in full is slow, an edit is answered twice: at once from what the edit touched, and in
//! full when typing pauses.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use fortwarp_ide::{Finding, assumptions, check_files, recheck};
use tokio::sync::watch;
use tower_lsp::lsp_types::{Diagnostic, DiagnosticSeverity, MessageType, Position, Range, Url};

use super::documents::Document;
use super::session::{QUIET, Session, off_thread};
use super::world::{Indexed, View, World};

/// A full check that takes longer than this gets a quick one before it.
const SLOW: Duration = Duration::from_millis(25);

struct Publisher {
    session: Arc<Session>,
    worlds: watch::Receiver<Arc<World>>,
    /// What the client has, with the revision of the document that it was found in.
    sent: BTreeMap<Url, (u64, Vec<Diagnostic>)>,
    /// For each document whose check is slow, its last findings.
    slow: BTreeMap<Url, Arc<Earlier>>,
    /// Messages that still hold, and so are not shown again.
    told: BTreeSet<String>,
    /// The roots of the workspaces whose assumptions have been shown.
    explained: BTreeSet<PathBuf>,
}

struct Earlier {
    revision: u64,
    text: Arc<str>,
    findings: Vec<Finding>,
}

pub async fn keep_publishing(session: Arc<Session>) {
    let (sent, slow, told, explained) = Default::default();
    let mut publisher = Publisher { worlds: session.world.clone(), session, sent, slow, told, explained };
    let mut was_complete = true;
    loop {
        let world = publisher.worlds.borrow_and_update().clone();
        if world.is_complete() && !was_complete {
            publisher.session.refresh_lenses();
        }
        was_complete = world.is_complete();
        publisher.publish_world(world).await;
        if publisher.worlds.changed().await.is_err() {
            return;
        }
    }
}

impl Publisher {
    async fn publish_world(&mut self, world: Arc<World>) {
        let settings = settings_diagnostics(&world);
        let is_open = |uri: &Url| world.documents.values().any(|(document, _)| document.uri == *uri);
        let gone: Vec<Url> =
            self.sent.keys().filter(|uri| !is_open(uri) && !settings.contains_key(uri)).cloned().collect();
        for uri in gone {
            self.sent.remove(&uri);
            self.session.client.publish_diagnostics(uri, Vec::new(), None).await;
        }
        self.slow.retain(|uri, _| is_open(uri));
        for (uri, diagnostics) in settings {
            self.send(uri, 0, None, diagnostics).await;
        }
        self.tell(&world).await;
        self.explain(&world).await;

        // A workspace that is half indexed would give false findings.
        let mut documents: Vec<_> = world.documents.values().filter(|(_, indexed)| indexed.is_complete).collect();
        documents.sort_by_key(|(document, _)| Reverse(document.revision));
        let mut is_typing = false;
        for (document, indexed) in &documents {
            is_typing |= self.publish_at_once(&world, document, indexed).await.is_some();
        }
        if is_typing && self.unless_changed(tokio::time::sleep(QUIET)).await.is_none() {
            return;
        }
        for (document, indexed) in documents {
            if self.publish_in_full(&world, document, indexed).await.is_none() {
                return;
            }
        }
    }

    /// `None` if a newer world came first.
    async fn unless_changed<T>(&self, work: impl Future<Output = T>) -> Option<T> {
        let mut worlds = self.worlds.clone();
        tokio::select! {
            biased;
            value = work => Some(value),
            _ = worlds.changed() => None,
        }
    }

    fn view(&self, world: &Arc<World>, document: &Document, indexed: &Indexed) -> Option<View> {
        let (snapshot, uri) = (indexed.snapshot.clone(), document.uri.clone());
        let file = snapshot.file_id(&document.path)?;
        Some(View { session: self.session.clone(), world: world.clone(), snapshot, file, uri })
    }

    /// `None` if the document is unchanged, or quick to check in full.
    async fn publish_at_once(&mut self, world: &Arc<World>, document: &Document, indexed: &Indexed) -> Option<()> {
        let earlier = self.slow.get(&document.uri).filter(|earlier| earlier.revision != document.revision)?.clone();
        let view = self.view(world, document, indexed)?;
        let work = move || {
            // A document that was closed and opened again under another root has another id.
            let is_same_file = earlier.findings.iter().all(|finding| finding.range.file == view.file);
            let findings = if is_same_file { &earlier.findings[..] } else { &[] };
            let findings = recheck(&view.snapshot, view.file, &earlier.text, findings);
            (view.diagnostics(&findings), findings)
        };
        let (diagnostics, findings) = off_thread(work).await.ok()?;
        self.remember(document, findings);
        self.send(document.uri.clone(), document.revision, Some(document.version), diagnostics).await;
        Some(())
    }

    /// `None` if a newer world came first.
    async fn publish_in_full(&mut self, world: &Arc<World>, document: &Document, indexed: &Indexed) -> Option<()> {
        let (snapshot, started) = (&indexed.snapshot, Instant::now());
        let Some(view) = self.view(world, document, indexed) else {
            let problem = snapshot.problems().iter().find(|problem| problem.path == document.path);
            let notices = problem.map(|problem| notice(0, DiagnosticSeverity::WARNING, &problem.reason));
            self.send(document.uri.clone(), document.revision, Some(document.version), Vec::from_iter(notices)).await;
            return Some(());
        };
        let was_analysed = snapshot.is_analysed();
        let work = move || {
            view.snapshot.analyse_all();
            let checked = check_files(&view.snapshot, &[view.file]);
            (view.diagnostics(&checked.findings), checked.findings, checked.failures)
        };
        let outcome = self.unless_changed(off_thread(work)).await;
        let is_slow = !snapshot.is_small() && (was_analysed || started.elapsed() > SLOW);
        let Some(outcome) = outcome.filter(|_| !snapshot.is_outdated()) else {
            if is_slow && !self.slow.contains_key(&document.uri) {
                self.remember(document, Vec::new());
            }
            return None;
        };
        let (diagnostics, findings, failures) =
            outcome.unwrap_or_else(|error| (Vec::new(), Vec::new(), vec![error.message.into()]));
        for failure in failures {
            self.session.client.log_message(MessageType::ERROR, failure).await;
        }
        match is_slow {
            true => self.remember(document, findings),
            false => drop(self.slow.remove(&document.uri)),
        }
        self.send(document.uri.clone(), document.revision, Some(document.version), diagnostics).await;
        Some(())
    }

    fn remember(&mut self, document: &Document, findings: Vec<Finding>) {
        let earlier = Earlier { revision: document.revision, text: document.text.clone(), findings };
        self.slow.insert(document.uri.clone(), Arc::new(earlier));
    }

    /// Every new revision is published, even if its findings are the same.
    async fn send(&mut self, uri: Url, revision: u64, version: Option<i32>, diagnostics: Vec<Diagnostic>) {
        let entry = (revision, diagnostics);
        if self.sent.get(&uri) != Some(&entry) {
            self.session.client.publish_diagnostics(uri.clone(), entry.1.clone(), version).await;
            self.sent.insert(uri, entry);
        }
    }

    /// Few users have a settings file open, so its faults are also shown as messages.
    async fn tell(&mut self, world: &World) {
        let problems = world.settings_problems.iter().map(|problem| format!("{problem}; its settings are not used"));
        let messages: BTreeSet<String> = problems.chain(world.warnings.iter().cloned()).collect();
        for message in messages.difference(&self.told) {
            self.session.client.show_message(MessageType::WARNING, message).await;
        }
        self.told = messages;
    }

    /// Says once for each workspace what had to be assumed about its build.
    async fn explain(&mut self, world: &World) {
        for Indexed { snapshot, .. } in world.workspaces.iter().filter(|indexed| indexed.is_complete) {
            if self.explained.insert(snapshot.root().into()) {
                let snapshot = snapshot.clone();
                for message in off_thread(move || assumptions(&snapshot)).await.unwrap_or_default() {
                    self.session.client.show_message(MessageType::INFO, message).await;
                }
            }
        }
    }
}

fn settings_diagnostics(world: &World) -> BTreeMap<Url, Vec<Diagnostic>> {
    let own = world.settings_problems.iter().filter(|problem| problem.is_fatal);
    own.filter_map(|problem| {
        let line = problem.error.line.map_or(0, |line| line as u32 - 1);
        Some((world.uri(&problem.path)?, vec![notice(line, DiagnosticSeverity::ERROR, &problem.error.message)]))
    })
    .collect()
}

fn notice(line: u32, severity: DiagnosticSeverity, message: &str) -> Diagnostic {
    let range = Range::new(Position::new(line, 0), Position::new(line + 1, 0));
    Diagnostic {
        severity: Some(severity),
        source: Some("fortwarp".into()),
        ..Diagnostic::new_simple(range, message.into())
    }
}

//! What all handlers share once the client has said who it is.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, PoisonError, RwLock, mpsc};
use std::thread;
use std::time::{Duration, Instant};

use fortwarp_workspace::{STACK_BYTES, catch_panic};
use tokio::sync::watch;
use tower_lsp::Client;
use tower_lsp::jsonrpc::{Error, ErrorCode, Result};
use tower_lsp::lsp_types::Url;
use tower_lsp::lsp_types::request::{CodeLensRefresh, Request};

use super::capabilities::Abilities;
use super::jobs::Jobs;
use super::kernels::Kernels;
use super::loader::{Change, Loader};
use super::markup::unlinked;
use super::preferences::Preferences;
use super::world::{View, World};
use super::{Options, lock};

/// A client that does not answer must not hold anything up for long.
const CLIENT_TIME_LIMIT: Duration = Duration::from_secs(3);

/// How long the user must pause before slow work starts.
pub const QUIET: Duration = Duration::from_millis(150);

/// The protocol's code for a request that was understood, but could not be met.
const REQUEST_FAILED: i64 = -32803;

pub struct Session {
    pub client: Client,
    pub abilities: Abilities,
    pub jobs: Jobs,
    pub kernels: Kernels,
    pub world: watch::Receiver<Arc<World>>,
    pub indexing: watch::Receiver<Option<fortwarp_workspace::Progress>>,
    preferences: RwLock<Arc<Preferences>>,
    changes: mpsc::Sender<Change>,
    generation: AtomicU64,
    /// When the pause after the last edit will have been long enough.
    quiet_at: Mutex<Instant>,
    runtime: tokio::runtime::Handle,
}

/// How much of a large workspace must be indexed before a request is answered.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Need {
    /// An answer from the sources parsed so far will do. If they give none, the request waits for the rest.
    Quick,
    Complete,
    /// As `Complete`, for slow answers that editors ask for again after every keystroke. In a large workspace they wait
    /// for a pause, and are dropped if the document changes first.
    Settled,
}

impl Session {
    pub fn start(
        client: Client,
        abilities: Abilities,
        options: &Options,
        preferences: Preferences,
    ) -> Result<Arc<Self>> {
        let (changes, queue) = mpsc::channel();
        let (publisher, world) = watch::channel(Arc::default());
        let (reporter, indexing) = watch::channel(None);
        let (flags, root) = (preferences.config.clone(), options.root.clone());
        let loader = Loader::new(abilities.encoding, flags, root, changes.clone(), publisher, reporter);
        thread::Builder::new()
            .name("loader".into())
            .stack_size(STACK_BYTES)
            .spawn(move || loader.run(&queue))
            .map_err(failure)?;
        Ok(Arc::new(Self {
            client,
            abilities,
            jobs: Jobs::default(),
            kernels: Kernels::default(),
            world,
            indexing,
            preferences: RwLock::new(Arc::new(preferences)),
            changes,
            generation: AtomicU64::new(0),
            quiet_at: Mutex::new(Instant::now()),
            runtime: tokio::runtime::Handle::current(),
        }))
    }

    /// Handlers run side by side, so each must call this before it first awaits, or edits would change order.
    pub fn change(&self, change: Change) {
        self.generation.fetch_add(1, Ordering::Relaxed);
        if matches!(change, Change::Edit(_)) {
            *lock(&self.quiet_at) = Instant::now() + QUIET;
        }
        // The loader lives as long as the process.
        let _ = self.changes.send(change);
    }

    pub fn preferences(&self) -> Arc<Preferences> {
        self.preferences.read().unwrap_or_else(PoisonError::into_inner).clone()
    }

    pub fn set_preferences(&self, preferences: Preferences) {
        self.change(Change::Flags(Box::new(preferences.config.clone())));
        *self.preferences.write().unwrap_or_else(PoisonError::into_inner) = Arc::new(preferences);
    }

    /// The first world that holds every change so far, and is `acceptable`.
    pub async fn world_where(&self, acceptable: impl Fn(&Arc<World>) -> bool) -> Result<Arc<World>> {
        let generation = self.generation.load(Ordering::Relaxed);
        let mut worlds = self.world.clone();
        let world = worlds.wait_for(|world| world.generation >= generation && acceptable(world)).await;
        Ok(world.map_err(|_| failure("fortwarp has stopped indexing; please restart it"))?.clone())
    }

    /// Answers a request about a document, off the async threads. `None` if the document is not analysed.
    pub async fn answer<T: Send + 'static>(
        self: &Arc<Self>,
        uri: &Url,
        need: Need,
        work: impl Fn(&View) -> Option<T> + Send + Sync + 'static,
    ) -> Result<Option<T>> {
        let work = Arc::new(work);
        let is_indexed = |world: &World| world.is_indexed(uri);
        let mut world = self.world_where(|world| need == Need::Quick || is_indexed(world)).await?;
        let revision = world.revision_of(uri);
        loop {
            if need == Need::Settled && world.find(uri).is_some_and(|(indexed, _)| !indexed.snapshot.is_small()) {
                world = self.after_pause(uri, revision).await?;
            }
            let mut answer = None;
            let mut was_cut_short = false;
            if let Some((indexed, file)) = world.find(uri) {
                let snapshot = indexed.snapshot.clone();
                let view = View { session: self.clone(), world: world.clone(), snapshot, file, uri: uri.clone() };
                let work = work.clone();
                answer = off_thread(move || work(&view)).await?;
                was_cut_short = indexed.snapshot.is_outdated();
            }
            if !was_cut_short && (answer.is_some() || is_indexed(&world)) {
                return Ok(answer);
            }
            world = self.world_where(|next| !Arc::ptr_eq(next, &world) && is_indexed(next)).await?;
        }
    }

    /// The world once typing has paused, unless the document has left this revision by then.
    async fn after_pause(&self, uri: &Url, revision: Option<u64>) -> Result<Arc<World>> {
        loop {
            let world = self.world_where(|world| world.is_indexed(uri)).await?;
            let quiet_at = *lock(&self.quiet_at);
            if world.revision_of(uri) != revision {
                return Err(Error::new(ErrorCode::ContentModified));
            } else if quiet_at <= Instant::now() {
                return Ok(world);
            }
            tokio::time::sleep_until(quiet_at.into()).await;
        }
    }

    /// Sends a request to the client; `None` if it fails or takes too long.
    ///
    /// tower-lsp panics if an answer arrives that nobody awaits, so a task of its own awaits it, whatever becomes of
    /// the caller.
    pub async fn ask<R: Request<Params: Send, Result: Send> + 'static>(&self, params: R::Params) -> Option<R::Result> {
        let client = self.client.clone();
        let request = tokio::spawn(async move { client.send_request::<R>(params).await });
        tokio::time::timeout(CLIENT_TIME_LIMIT, request).await.ok()?.ok()?.ok()
    }

    /// Has the client ask for code lenses again. Any thread may call this.
    pub fn refresh_lenses(self: &Arc<Self>) {
        if self.abilities.lens_refresh {
            let session = self.clone();
            self.runtime.spawn(async move { session.ask::<CodeLensRefresh>(()).await });
        }
    }
}

/// Runs analysis where it holds up no other message, and turns its panic into an error.
pub async fn off_thread<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> Result<T> {
    let outcome = tokio::task::spawn_blocking(|| catch_panic(work)).await.map_err(failure)?;
    outcome.map_err(|message| failure(format_args!("fortwarp failed ({message}); please report this")))
}

/// An error whose message is meant for the user.
pub fn failure(message: impl std::fmt::Display) -> Error {
    Error {
        code: ErrorCode::ServerError(REQUEST_FAILED),
        message: unlinked(&format!("{message:#}")).into(),
        data: None,
    }
}

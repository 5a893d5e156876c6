//! The worker's main loop.

use std::fs::File;
use std::io::{self, BufRead, Write};
use std::process::ExitCode;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, mpsc};
use std::thread;

use fortwarp_device::WorkerError;
use fortwarp_device::protocol::{self, Envelope, Progress, Reply};

use crate::session::Session;
use crate::{Result, os};

/// Slurm's number for a task. The client unsets it, so only the launcher can have set the worker's.
pub const TASK_NUMBER: &str = "SLURM_PROCID";

/// Answers requests from stdin on stdout until stdin closes. It takes over the process.
pub fn serve() -> ExitCode {
    // Within an allocation `srun` starts a task on each node or slot, and sends stdin to all. The others stay until
    // the first leaves, since a cluster's `WaitTime` would end the step after them.
    if std::env::var(TASK_NUMBER).is_ok_and(|number| number != "0") {
        let _ = io::copy(&mut io::stdin(), &mut io::sink());
        return ExitCode::SUCCESS;
    }
    let replies = match os::take_stdout() {
        Ok(stdout) => Replies(stdout),
        Err(error) => {
            eprintln!("the worker cannot use its stdout: {error}");
            return ExitCode::FAILURE;
        }
    };
    let mut session = Session::new();
    // An empty entry in LD_LIBRARY_PATH, like the one in NVRTC's own run path, would load libraries from the workspace.
    if let Err(error) = std::env::set_current_dir("/") {
        eprintln!("the worker cannot leave its working directory: {error}");
        return ExitCode::FAILURE;
    }

    let unanswered = Arc::new(AtomicUsize::new(0));
    let requests = read_requests(Arc::clone(&unanswered));
    replies.send(&Reply::Hello { version: protocol::VERSION });
    for request in requests {
        let outcome = request.and_then(|envelope| session.answer(envelope, &replies));
        let poisoned = outcome.as_ref().is_err_and(WorkerError::ends_worker);
        unanswered.fetch_sub(1, Ordering::SeqCst);
        replies.send(&outcome.map_or_else(Reply::Failed, |answer| Reply::Done(Box::new(answer))));
        if poisoned {
            os::exit_at_once();
        }
    }
    ExitCode::SUCCESS
}

/// Reads on a thread of its own, so that the end of stdin ends even a worker whose kernel never returns.
fn read_requests(unanswered: Arc<AtomicUsize>) -> mpsc::Receiver<Result<Envelope>> {
    let (sender, requests) = mpsc::channel();
    thread::spawn(move || {
        for line in io::stdin().lock().split(b'\n').map_while(io::Result::ok) {
            if let Some(request) = protocol::decode(&String::from_utf8_lossy(&line)) {
                unanswered.fetch_add(1, Ordering::SeqCst);
                if sender.send(request).is_err() {
                    return;
                }
            }
        }
        if unanswered.load(Ordering::SeqCst) > 0 {
            os::exit_at_once();
        }
    });
    requests
}

/// The way back to the client. If that has gone, nobody wants the work, and the process ends.
pub struct Replies(File);

impl Replies {
    pub fn progress(&self, progress: impl Into<Progress>) {
        self.send(&Reply::Progress(progress.into()));
    }

    pub fn chunk(&self, buffer: usize, bytes: &[u8]) {
        self.send(&Reply::Chunk { buffer, bytes: bytes.len() });
        self.write(bytes);
        self.write(protocol::CHUNK_END);
    }

    fn send(&self, reply: &Reply) {
        match protocol::encode(reply) {
            Ok(line) => self.write(line.as_bytes()),
            Err(error) => self.send(&Reply::Failed(error)),
        }
    }

    fn write(&self, bytes: &[u8]) {
        if (&self.0).write_all(bytes).is_err() {
            os::exit_at_once();
        }
    }
}

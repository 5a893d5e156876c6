//! Running another program for a limited time.

use std::io;
use std::process::{Child, Command, ExitStatus};
use std::time::{Duration, Instant};

/// A program that is killed if it is dropped, or if the thread that started it ends.
pub struct Running(Child);

#[derive(Debug, PartialEq)]
pub enum Ending {
    Exited(ExitStatus),
    Cancelled,
    Overran,
}

impl Running {
    pub fn start(command: &mut Command) -> io::Result<Self> {
        fortwarp_worker::end_with_this_thread(command);
        command.spawn().map(Self)
    }

    pub fn wait(mut self, limit: Duration, is_cancelled: impl Fn() -> bool) -> io::Result<Ending> {
        let start = Instant::now();
        loop {
            match self.0.try_wait()? {
                Some(status) => return Ok(Ending::Exited(status)),
                None if is_cancelled() => return Ok(Ending::Cancelled),
                None if start.elapsed() > limit => return Ok(Ending::Overran),
                None => std::thread::sleep(Duration::from_millis(2)),
            }
        }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        // It has ended already, unless the caller gave up on it.
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[test]
    fn a_wait_ends_with_the_program_the_limit_or_a_cancellation() {
        let start = |script| Running::start(Command::new("sh").args(["-c", script])).unwrap();
        let exited = start("exit 3").wait(Duration::MAX, || false).unwrap();
        assert!(matches!(exited, Ending::Exited(status) if status.code() == Some(3)));
        assert_eq!(start("exec sleep 600").wait(Duration::from_millis(10), || false).unwrap(), Ending::Overran);
        assert_eq!(start("exec sleep 600").wait(Duration::MAX, || true).unwrap(), Ending::Cancelled);
    }
}

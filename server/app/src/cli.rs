//! The command line. Each command has a file with its arguments and its `run`.

mod arrays;
mod check;
mod doctor;
mod explain;
mod flags;
mod loops;
mod measure;
mod occupancy;
mod output;
mod place;
mod profile;
mod server;
mod target;
mod tune;

use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};

use self::flags::Flags;

/// A language server and checker for GPU Fortran: OpenACC, OpenMP target, CUDA Fortran and `do concurrent`.
///
/// With no command, it runs the language server on stdin and stdout.
#[derive(Parser)]
#[command(name = "fortwarp", version)]
struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    server: server::Args,
    #[command(flatten)]
    flags: Flags,
}

#[derive(Subcommand)]
enum Command {
    /// Report faults, and fix them on request
    Check(check::Args),
    /// Show where each array in scope lives just before a line runs
    Arrays(arrays::Args),
    /// Draw where a procedure's arrays live, line by line
    Timeline(arrays::TimelineArgs),
    /// List every kernel with its mapping, launch shape and arrays
    Loops(loops::Args),
    /// Translate a loop to CUDA, and time it on the GPU
    Measure(measure::Args),
    /// Map compiler and profiler output onto source lines, or compare two runs
    Profile(profile::Args),
    /// Time other schedules for a loop, and show the best as a diff
    Tune(tune::Args),
    /// Work out how many blocks of a kernel fit on an SM
    Occupancy(occupancy::Args),
    /// Print a rule's page, or list the rules
    Explain(explain::Args),
    /// Show what was found on this machine, and how to get what was not
    Doctor,
    /// Print a completion script for a shell
    Completions { shell: clap_complete::Shell },
    /// Run the language server on stdin and stdout
    Lsp(Box<server::Args>),
    /// Compile and time kernels for another fortwarp process
    #[command(hide = true)]
    Worker,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    Done = 0,
    /// An error or warning was found, a loop was refused, or verification failed.
    Faulty = 1,
    CouldNotRun = 2,
}

impl From<Status> for ExitCode {
    fn from(status: Status) -> Self {
        Self::from(status as u8)
    }
}

pub fn run() -> ExitCode {
    let Cli { command, server, flags } = Cli::parse();
    let outcome = match command.unwrap_or(Command::Lsp(Box::new(server))) {
        Command::Check(args) => check::run(&args, &flags),
        Command::Arrays(args) => arrays::run(&args, &flags),
        Command::Timeline(args) => arrays::timeline(&args, &flags),
        Command::Loops(args) => loops::run(&args, &flags),
        Command::Measure(args) => measure::run(&args, &flags),
        Command::Profile(args) => profile::run(&args, &flags),
        Command::Tune(args) => tune::run(&args, &flags),
        Command::Occupancy(args) => occupancy::run(&args, &flags),
        Command::Explain(args) => explain::run(&args, &flags),
        Command::Doctor => doctor::run(&flags),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "fortwarp", &mut script);
            output::print(&String::from_utf8_lossy(&script)).map(|()| Status::Done)
        }
        Command::Lsp(args) => server::run(*args, &flags),
        Command::Worker => return fortwarp_worker::serve(),
    };
    let status = outcome.unwrap_or_else(|error| {
        output::note(format_args!("error: {error:#}"));
        Status::CouldNotRun
    });
    status.into()
}

#[test]
fn the_arguments_are_consistent() {
    Cli::command().debug_assert();
}

#![doc = include_str!("../README.md")]

mod answers;
mod atoms;
mod commands;
mod console;
mod effects;
pub mod embed;
mod failure;
mod importance;
mod options;
mod outputs;
mod overview;
mod page;
mod plots;
mod saving;
mod sheet;
mod signals;
mod watch;
mod wording;

use clap::Parser;
use console::Console;
use failure::Failure;
use std::ffi::OsString;

/// Sparse kernel models: an SVM's accuracy from tens of terms, with a proof of how well they fit.
#[derive(Parser)]
#[command(
    name = "banach",
    version,
    after_help = "Start with: banach fit DATA --target COLUMN -o MODEL"
)]
struct Arguments {
    #[command(subcommand)]
    command: commands::Command,
    /// Threads to use; the result is the same on any number [default: all cores]
    #[arg(long, global = true, value_name = "N", help_heading = "General", value_parser = clap::value_parser!(u16).range(1..=1024))]
    threads: Option<u16>,
    /// Show no progress
    #[arg(short, long, global = true, help_heading = "General")]
    quiet: bool,
    /// Show each model that a search tries, with its error on validation rows
    #[arg(short, long, global = true, help_heading = "General")]
    verbose: bool,
}

/// Runs the command, whose first argument is the program's name, and returns its exit status: 0 on
/// success, 2 for a wrong call, 128 plus the number of a signal that stopped it, and 1 for any other
/// failure.
pub fn run(arguments: impl IntoIterator<Item = impl Into<OsString> + Clone>) -> u8 {
    let arguments = match Arguments::try_parse_from(arguments) {
        Ok(arguments) => arguments,
        Err(error) => {
            let _ = error.print();
            return error.exit_code() as u8;
        }
    };
    signals::catch();
    let mut console = Console::new(arguments.quiet, arguments.verbose);
    let pool = rayon::ThreadPoolBuilder::new()
        .num_threads(arguments.threads.map_or(0, usize::from))
        .build();
    let outcome = match pool {
        Ok(pool) => pool.install(|| arguments.command.run(&mut console)),
        Err(error) => Err(Failure::Other(format!("cannot start the threads: {error}"))),
    };
    console.show_warnings();
    outcome.map_or_else(|failure| failure.report(), |()| 0)
}

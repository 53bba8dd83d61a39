//! The project's automation: `cargo xtask reproduce` and `cargo xtask bench`.

mod bench;
mod mnist;
mod output;
mod reproduce;
mod task;

use clap::Parser;
use std::path::Path;
use std::process::ExitCode;

#[derive(Parser)]
#[command(bin_name = "cargo xtask", about)]
enum Command {
    /// Regenerate the papers' tables and figures
    #[command(after_help = task::listing(&reproduce::experiments()))]
    Reproduce(reproduce::Options),
    /// Time Banach beside its peers
    #[command(after_help = task::listing(&bench::comparisons()))]
    Bench(bench::Options),
}

/// The root of the checkout.
fn workspace() -> &'static Path {
    let xtask = Path::new(env!("CARGO_MANIFEST_DIR"));
    xtask.parent().unwrap_or(xtask)
}

fn main() -> ExitCode {
    let outcome = match Command::parse() {
        Command::Reproduce(options) => reproduce::run(options),
        Command::Bench(options) => bench::run(options),
    };
    if let Err(error) = &outcome {
        eprintln!("error: {error:#}");
    }
    ExitCode::from(u8::from(outcome.is_err()))
}

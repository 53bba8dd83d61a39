//! One file a command.

mod export;
mod fit;
mod inspect;
mod path;
mod plot;
mod predict;
mod report;
mod score;

use crate::console::Console;
use crate::failure::Outcome;
use clap::CommandFactory;

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Fit a model to a file, choosing whatever is not given
    Fit(Box<fit::Fit>),
    /// Write a label or value for each row
    Predict(predict::Predict),
    /// Measure a model on rows whose targets are known
    Score(score::Score),
    /// Show what a model is made of, and its certificate
    Inspect(inspect::Inspect),
    /// Show the held-out score against the size of the model
    Path(Box<path::PathCommand>),
    /// Draw a model as SVG
    Plot(plot::PlotCommand),
    /// Write one HTML page about a model
    Report(report::ReportCommand),
    /// Write a model as JSON, C, Rust, ONNX or a LIBSVM model
    Export(export::Export),
    /// Write a shell's completion script
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
}

impl Command {
    pub fn run(self, console: &mut Console) -> Outcome {
        match self {
            Self::Fit(command) => command.run(console),
            Self::Predict(command) => command.run(console),
            Self::Score(command) => command.run(console),
            Self::Inspect(command) => command.run(console),
            Self::Path(command) => command.run(console),
            Self::Plot(command) => command.run(console),
            Self::Report(command) => command.run(console),
            Self::Export(command) => command.run(console),
            Self::Completions { shell } => {
                let mut script = Vec::new();
                clap_complete::generate(
                    shell,
                    &mut crate::Arguments::command(),
                    "banach",
                    &mut script,
                );
                console.print(&String::from_utf8_lossy(&script))
            }
        }
    }
}

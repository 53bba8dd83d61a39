use crate::console::Console;
use crate::failure::Outcome;
use crate::options::LabelledOptions;
use crate::outputs::check_model_document;
use banach_io::{model_file, write_atomically};
use std::path::PathBuf;

#[derive(clap::Args)]
pub(crate) struct PlotCommand {
    /// The model file
    model: PathBuf,
    /// Rows to draw with it, with their targets
    data: Option<PathBuf>,
    /// The SVG file to write
    #[arg(short, long, value_name = "FILE.svg")]
    output: PathBuf,
    /// Draw the certificate instead: η touching ±λ at the atoms. DATA must be the training rows
    #[arg(long, requires = "data")]
    dual: bool,
    #[command(flatten)]
    labelled: LabelledOptions,
}

impl PlotCommand {
    pub fn run(&self, console: &mut Console) -> Outcome {
        check_model_document(&self.output, &self.model, self.data.as_deref())?;
        let model = model_file::load(&self.model)?;
        let read = |data: &PathBuf| self.labelled.read(data, &model, &mut console.warnings);
        let figure = match self.data.as_ref().map(read).transpose()? {
            Some(examples) if self.dual => crate::plots::of_dual(&model, &examples)?,
            examples => crate::plots::of_model(&model, examples.as_ref())?,
        };
        Ok(write_atomically(&self.output, figure.to_svg().as_bytes())?)
    }
}

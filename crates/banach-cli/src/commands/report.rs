use crate::console::Console;
use crate::failure::Outcome;
use crate::options::LabelledOptions;
use crate::outputs::check_model_document;
use banach_io::{model_file, write_atomically};
use std::path::PathBuf;

#[derive(clap::Args)]
pub(crate) struct ReportCommand {
    /// The model file
    model: PathBuf,
    /// Rows with their targets, on which to show its errors
    data: Option<PathBuf>,
    /// The HTML file to write
    #[arg(short, long, value_name = "FILE.html")]
    output: PathBuf,
    #[command(flatten)]
    labelled: LabelledOptions,
}

impl ReportCommand {
    pub fn run(&self, console: &mut Console) -> Outcome {
        check_model_document(&self.output, &self.model, self.data.as_deref())?;
        let model = model_file::load(&self.model)?;
        let read = |data: &PathBuf| self.labelled.read(data, &model, &mut console.warnings);
        let page = crate::page::page(&model, self.data.as_ref().map(read).transpose()?.as_ref())?;
        Ok(write_atomically(&self.output, page.as_bytes())?)
    }
}

use crate::console::Console;
use crate::failure::{Failure, Outcome};
use crate::options::TextOptions;
use banach_io::{DataFile, model_file};
use faer::MatRef;
use rayon::prelude::*;
use std::fmt::Write;
use std::path::PathBuf;

#[derive(clap::Args)]
pub(crate) struct Predict {
    /// The model file
    model: PathBuf,
    /// The rows, which need no target; `-` for standard input
    data: PathBuf,
    /// Write f(x) at full precision, one column an output
    #[arg(long)]
    scores: bool,
    /// Write one probability a class, in sorted order
    #[arg(long, conflicts_with = "scores")]
    probabilities: bool,
    #[command(flatten)]
    text: TextOptions,
}

impl Predict {
    pub fn run(&self, console: &mut Console) -> Outcome {
        let model = model_file::load(&self.model)?;
        if self.probabilities && model.classes().is_none() {
            return Err(Failure::WrongCall(
                "--probabilities needs classes, and this is a regression model".into(),
            ));
        }
        let labels = model.classes().filter(|_| !self.scores);
        let labels: Option<Vec<String>> =
            labels.map(|labels| labels.names().iter().map(|name| csv_line(name)).collect());
        let file = DataFile::open(&self.data, &self.text.read_options(None))?;
        let mut tables = file.stream_for(model.schema(), &mut console.warnings)?;
        while let Some(table) = tables.next_table(&mut console.warnings)? {
            let scores = model.scores(table, &mut console.warnings)?;
            let text = match &labels {
                None => csv(scores.as_ref()),
                Some(_) if self.probabilities => {
                    csv(model.probabilities(scores.as_ref())?.as_ref())
                }
                Some(labels) => model
                    .predicted_classes(scores.as_ref())?
                    .into_iter()
                    .map(|class| labels[class].as_str())
                    .collect(),
            };
            console.print(&text)?;
        }
        Ok(())
    }
}

/// A label as a line of CSV: as it is, unless it would read as more than one cell.
fn csv_line(label: &str) -> String {
    if label.contains([',', '"', '\n', '\r']) {
        format!("\"{}\"\n", label.replace('"', "\"\""))
    } else {
        format!("{label}\n")
    }
}

/// Each number in the fewest digits that give it back exactly.
fn csv(numbers: MatRef<'_, f64>) -> String {
    const ROWS_A_TASK: usize = 2048;
    let block = |rows: MatRef<'_, f64>| {
        let mut text = String::new();
        for row in rows.row_iter() {
            row.iter().for_each(|value| _ = write!(text, "{value:?},"));
            text.pop();
            text.push('\n');
        }
        text
    };
    numbers.par_row_chunks(ROWS_A_TASK).map(block).collect()
}

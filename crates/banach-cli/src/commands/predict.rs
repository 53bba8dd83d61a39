use crate::answers::Answers;
use crate::console::Console;
use crate::failure::{Failure, Outcome};
use crate::options::TextOptions;
use crate::outputs::{check_output, check_printing};
use crate::sheet::{self, Block, Reader};
use banach_io::{DataFile, OutputFile, Part, ReadOptions, model_file};
use banach_models::table::{Table, Values};
use banach_models::{Model, Warnings};
use std::io::{ErrorKind, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};

#[derive(clap::Args)]
pub(crate) struct Predict {
    /// The model file
    model: PathBuf,
    /// The rows, which need no target; `-` for standard input
    data: PathBuf,
    /// Write a CSV table with a header, whole or not at all; `-` for standard output
    #[arg(short, long, value_name = "FILE.csv")]
    output: Option<PathBuf>,
    /// Copy these columns of the rows, such as their ids, to the table
    #[arg(long, value_name = "COLUMNS", requires = "output")]
    keep: Vec<String>,
    /// Write f(x) at full precision, one column an output
    #[arg(long)]
    scores: bool,
    /// Write one probability a class, in sorted order
    #[arg(long, conflicts_with = "scores")]
    probabilities: bool,
    #[command(flatten)]
    answers: Answers,
    #[command(flatten)]
    text: TextOptions,
}

impl Predict {
    pub fn run(&self, console: &mut Console) -> Outcome {
        let path = self
            .output
            .as_deref()
            .filter(|path| *path != Path::new("-"));
        let inputs = [&*self.model, &self.data];
        path.map_or_else(
            || check_printing(&inputs),
            |path| check_output(path, &inputs),
        )?;
        let model = model_file::load(&self.model)?;
        if self.probabilities && model.classes().is_none() {
            return Err(Failure::WrongCall(
                "--probabilities needs classes, and this is a regression model".into(),
            ));
        }
        let options = self
            .keep
            .iter()
            .fold(self.text.read_options(None), ReadOptions::keep);
        let mut parts = DataFile::open(&self.data, &options)?
            .stream_for(model.schema(), &mut console.warnings)?;
        let mut writer = Writer {
            command: self,
            model: &model,
            file: path.map(OutputFile::create).transpose()?,
            blank: None,
        };
        while let Some(part) = parts.next_part(&mut console.warnings)? {
            writer.write_part(&part, console)?;
        }
        Ok(writer.file.map_or(Ok(()), OutputFile::commit)?)
    }

    fn reader(&self) -> Reader {
        if self.output.is_some() {
            Reader::Spreadsheet
        } else {
            Reader::Script
        }
    }

    /// The names of the columns that [`Predict::predictions`] gives.
    fn headings(&self, model: &Model) -> Vec<String> {
        let schema = model.schema();
        let each = |what: &str, classes: &[String]| {
            classes
                .iter()
                .map(|class| format!("{what}_{class}"))
                .collect()
        };
        let mut names = match model.classes().map(|classes| classes.names()) {
            Some(classes) if self.probabilities => each("probability", classes),
            Some(classes) if self.scores => {
                each("score", &classes[classes.len() - schema.outputs()..])
            }
            _ => schema.targets.clone(),
        };
        names.extend(self.answers.headings(model, self.scores));
        names
    }

    fn predictions<'m>(
        &self,
        model: &'m Model,
        table: Table<'_>,
        warnings: &mut Warnings,
    ) -> Outcome<Vec<Block<'m>>> {
        let predictions = model.predict(table, warnings)?;
        let answers = self.answers.blocks(model, &predictions, self.scores)?;
        let is_asked_for = self.output.is_some() || self.scores || self.probabilities;
        if self.answers.stand_alone() && !is_asked_for {
            return Ok(answers);
        }
        let scores = predictions.scores();
        let prediction = match model.classes().filter(|_| !self.scores) {
            None => Block::Numbers(scores.to_owned()),
            Some(_) if self.probabilities => Block::Numbers(model.probabilities(scores)?),
            Some(classes) => {
                let labels = classes
                    .names()
                    .iter()
                    .map(|name| sheet::cell(name, self.reader()));
                let predicted = model.predicted_classes(scores)?;
                Block::Text(labels.collect(), predicted.into_iter().map(Some).collect())
            }
        };
        Ok([prediction].into_iter().chain(answers).collect())
    }
}

struct Writer<'a> {
    command: &'a Predict,
    model: &'a Model,
    file: Option<OutputFile>,
    /// The line of a row with nothing in it, once the header is written.
    blank: Option<String>,
}

impl Writer<'_> {
    fn write_part(&mut self, part: &Part, console: &mut Console) -> Outcome {
        if self.blank.is_none() && self.command.output.is_some() {
            let mut names: Vec<String> = part
                .kept
                .iter()
                .map(|column| column.name().into())
                .collect();
            for name in self.command.headings(self.model) {
                let is_taken = names.contains(&name);
                names.push(if is_taken {
                    format!("predicted_{name}")
                } else {
                    name
                });
            }
            let cells: Vec<_> = names
                .iter()
                .map(|name| sheet::cell(name, Reader::Spreadsheet))
                .collect();
            self.write(&(cells.join(",") + "\n"), console)?;
            // Readers of CSV pass over a line that is quite empty.
            self.blank = Some(
                if names.len() == 1 {
                    "\"\"".into()
                } else {
                    ",".repeat(names.len() - 1)
                } + "\n",
            );
        }
        if !part.blanks.is_empty() {
            (console.warnings)
                .push("a row with nothing in it gets no prediction, but keeps its line".into());
        }
        self.write_rows(part, 0..part.table.len(), console)
    }

    /// Rows that the model refuses are halved, so that all before the first bad one are written.
    fn write_rows(&mut self, part: &Part, rows: Range<usize>, console: &mut Console) -> Outcome {
        let predictions = match self.command.predictions(
            self.model,
            part.table.slice(rows.clone()),
            &mut console.warnings,
        ) {
            Err(_) if rows.len() > 1 => {
                let middle = rows.start + rows.len() / 2;
                self.write_rows(part, rows.start..middle, console)?;
                return self.write_rows(part, middle..rows.end, console);
            }
            outcome => outcome?,
        };
        let kept = part.kept.iter().filter_map(|column| match column.values() {
            Values::Text(text) => {
                let cells = text
                    .levels()
                    .iter()
                    .map(|level| sheet::cell(level, Reader::Spreadsheet));
                Some(Block::Text(
                    cells.collect(),
                    rows.clone().map(|row| text.code(row)).collect(),
                ))
            }
            Values::Numbers(_) => None,
        });
        let blocks: Vec<_> = kept.chain(predictions).collect();
        let blanks = part.blanks.iter().filter(|run| rows.contains(&run.0));
        let blanks: Vec<_> = blanks
            .map(|&(row, count)| (row - rows.start, count))
            .collect();
        self.write(
            &sheet::lines(
                &blocks,
                rows.len(),
                &blanks,
                self.blank.as_deref().unwrap_or("\n"),
            ),
            console,
        )
    }

    fn write(&mut self, text: &str, console: &mut Console) -> Outcome {
        let Some(file) = &mut self.file else {
            return console.print(text);
        };
        console.show_warnings();
        file.write_all(text.as_bytes())
            .map_err(|error| match error.kind() {
                ErrorKind::BrokenPipe => Failure::ClosedPipe,
                _ => Failure::Other(error.to_string()),
            })
    }
}

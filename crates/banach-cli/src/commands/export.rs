use crate::console::{Console, to_stderr};
use crate::failure::{Failure, Outcome, flag};
use crate::options::{LabelledOptions, one_of};
use crate::outputs::check_model_document;
use crate::wording::{bare_score, footprint, line, measure, metrics_json};
use banach_io::export::{Exporter, Precision, Rounded};
use banach_io::model_file;
use banach_models::{Examples, Model};
use clap::builder::PossibleValuesParser;
use serde_json::{Map, Value, json};
use std::path::PathBuf;

#[derive(clap::Args)]
pub(crate) struct Export {
    /// The model file
    model: PathBuf,
    /// Rows with their targets, to measure what whole numbers cost
    data: Option<PathBuf>,
    /// The format to write, preprocessing included
    #[arg(long, ignore_case = true, value_parser = PossibleValuesParser::new(Exporter::formats()))]
    format: String,
    /// The file to write; libsvm adds FILE.range for svm-scale if the inputs are scaled
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    /// The type that C and ONNX compute in; integer is for C [default: integer after --flash, and
    /// otherwise float wherever it is accurate enough]
    #[arg(long, ignore_case = true, value_parser = one_of([("float", Precision::Float), ("double", Precision::Double), ("integer", Precision::Integer)]))]
    precision: Option<Precision>,
    /// The prefix of the names in C code
    #[arg(long, value_name = "NAME", default_value = "banach")]
    prefix: String,
    /// Add to C or Rust a function that checks some rows against their known scores
    #[arg(long)]
    self_test: bool,
    /// Print what was made as one JSON object
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    labelled: LabelledOptions,
}

impl Export {
    pub fn run(&self, console: &mut Console) -> Outcome {
        let exporter = Exporter::new(&self.format)?
            .prefix(&self.prefix)
            .wording(flag)
            .self_test(self.self_test);
        let exporter = (self.precision.into_iter()).fold(exporter, Exporter::precision);
        let model = model_file::load(&self.model)?;
        let export = exporter.export(&model, &mut console.warnings)?;
        if self.data.is_some() && export.rounded().is_none() {
            return Err(Failure::WrongCall(
                "rows measure only an export in whole numbers; add --precision integer".into(),
            ));
        }
        check_model_document(&self.output, &self.model, self.data.as_deref())?;
        console.make_way_for(&self.output);
        let read = |data: &PathBuf| self.labelled.read(data, &model, &mut console.warnings);
        let rows = self.data.as_ref().map(read).transpose()?;
        let said = export
            .rounded()
            .map(|own| account(&model, own, rows.as_ref()));
        let (text, mut object) = said.transpose()?.unwrap_or_default();
        let written = export.write(&self.output)?;
        let names = Vec::from_iter(written.iter().map(|path| path.display().to_string()));
        if self.json {
            object.insert("files".into(), json!(names));
            return console.print_json(object);
        }
        if !console.quiet {
            names
                .iter()
                .for_each(|name| to_stderr(&format!("wrote {name}")));
        }
        console.print(&text)
    }
}

/// What an export in whole numbers takes and loses, in words and in JSON.
fn account(
    model: &Model,
    rounded: &Rounded,
    rows: Option<&Examples<'_>>,
) -> Outcome<(String, Map<String, Value>)> {
    let Rounded {
        footprint: size,
        error,
        ..
    } = *rounded;
    let figures = [
        ("flash", json!(size.flash)),
        ("stack", json!(size.stack)),
        ("operations", json!(size.operations)),
        ("error", json!(error)),
    ];
    let mut object = Map::from_iter(figures.map(|(key, value)| (key.into(), value)));
    let loss = match model.integer() {
        Some(_) => "none: `banach predict` does the same arithmetic".into(),
        None => format!(
            "scores move by up to {:.2}% of their range, on rows made up within the training ranges",
            100.0 * error
        ),
    };
    let mut text = line("Flash", footprint(size)) + &line("Rounding", loss);
    if let Some(rows) = rows {
        let whole = model.clone().with_integer(rounded.integer.clone())?;
        let (before, after) = (
            model.evaluate_examples(rows)?,
            whole.evaluate_examples(rows)?,
        );
        let [old, new] = [&before, &after].map(|metrics| bare_score(model, metrics.score()));
        text += &line(
            "Test",
            format!(
                "{} {new} on {} rows; the model gets {old}",
                measure(model),
                after.rows()
            ),
        );
        object.extend(
            [("model", before), ("export", after)]
                .map(|(key, own)| (key.into(), metrics_json(&own).into())),
        );
    }
    Ok((text, object))
}

use crate::console::Console;
use crate::failure::Outcome;
use crate::options::LabelledOptions;
use crate::outputs::check_printing;
use crate::wording::{bare_score, measure, metrics_json, number, percent, table};
use banach_io::{model_file, read_labels};
use banach_models::table::Origin;
use banach_models::{Comparison, Metrics, Model, excerpt};
use serde_json::json;
use std::path::PathBuf;

/// A wider confusion matrix than this is unreadable in a terminal. The JSON has it at any size.
const MOST_CLASSES_SHOWN: usize = 30;

#[derive(clap::Args)]
pub(crate) struct Score {
    /// The model file
    model: PathBuf,
    /// The rows, with their targets; `-` for standard input
    data: PathBuf,
    /// Compare with another model's predictions for the same rows: one label or value a line
    #[arg(long, value_name = "FILE")]
    against: Option<PathBuf>,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    labelled: LabelledOptions,
}

impl Score {
    pub fn run(&self, console: &mut Console) -> Outcome {
        let others = self.against.as_deref().into_iter();
        check_printing(&Vec::from_iter(others.chain([&*self.model, &self.data])))?;
        let model = model_file::load(&self.model)?;
        let warnings = &mut console.warnings;
        let examples = self.labelled.read(&self.data, &model, warnings)?;
        let (metrics, errors) = model.evaluate_with_errors(&examples)?;
        let compare = |path: &PathBuf| -> Outcome<_> {
            let predictions = read_labels(path, Some(model.schema()), warnings)?;
            let origin = Origin::rows_of(path.display().to_string());
            Ok(model.compare(&examples, (&predictions, origin), warnings)?)
        };
        let against = self.against.as_ref().map(compare).transpose()?;
        let classes = model.classes().map_or(&[][..], |classes| classes.names());
        let targets = &model.schema().targets;
        if self.json {
            let mut object = metrics_json(&metrics);
            let keys = match metrics {
                Metrics::Classes(_) => ["accuracy", "balanced_accuracy", "auc"],
                Metrics::Values(_) => ["rmse", "mae", "r2"],
            };
            object.insert("standard_error".into(), json!(errors[0]));
            object.insert(
                "standard_errors".into(),
                keys.into_iter().zip(errors).collect(),
            );
            object.extend(against.map(|own| {
                let figures = json!({keys[0]: own.other, "difference": own.difference, "standard_error": own.standard_error});
                ("against".into(), figures)
            }));
            if let Metrics::Classes(metrics) = &metrics {
                object.extend([
                    ("classes".into(), json!(classes)),
                    ("precision".into(), json!(metrics.precision)),
                    ("recall".into(), json!(metrics.recall)),
                    ("confusion".into(), json!(metrics.confusion)),
                ]);
            }
            if let Metrics::Values(metrics) = &metrics {
                let each = (targets.iter().zip(&metrics.targets)).map(
                    |(name, m)| json!({"name": name, "rmse": m.rmse, "mae": m.mae, "r2": m.r2}),
                );
                object.insert("targets".into(), each.collect());
            }
            return console.print_json(object);
        }
        let optional = |value: Option<f64>| value.map_or("undefined".into(), number);
        let measures = match &metrics {
            Metrics::Classes(m) => [
                ("Accuracy", percent(m.accuracy)),
                ("Balanced accuracy", percent(m.balanced_accuracy)),
                ("AUC", optional(m.auc)),
            ],
            Metrics::Values(m) => [
                ("RMSE", number(m.rmse)),
                ("MAE", number(m.mae)),
                ("R²", optional(m.r2)),
            ],
        };
        let mut rows = vec![vec![
            "Rows".into(),
            metrics.rows().to_string(),
            String::new(),
        ]];
        for ((name, value), error) in measures.into_iter().zip(errors) {
            let show = if value.ends_with('%') {
                percent
            } else {
                number
            };
            let error = error.map(|error| format!("± {}", show(error)));
            rows.push(vec![name.into(), value, error.unwrap_or_default()]);
        }
        let mut text: String = table(&rows)
            .lines()
            .flat_map(|row| [row.trim_end(), "\n"])
            .collect();
        text.extend(against.map(|against| comparison(&model, against)));
        let share = |value: Option<f64>| value.map_or("undefined".into(), percent);
        text += &match &metrics {
            Metrics::Classes(m) => {
                breakdown(["Class", "Rows", "Precision", "Recall"], classes, |class| {
                    let rows: usize = m.confusion[class].iter().sum();
                    [
                        rows.to_string(),
                        share(m.precision[class]),
                        share(m.recall[class]),
                    ]
                })
            }
            Metrics::Values(m) => breakdown(["Target", "RMSE", "MAE", "R²"], targets, |target| {
                let m = m.targets[target];
                [number(m.rmse), number(m.mae), optional(m.r2)]
            }),
        };
        if let (Metrics::Classes(metrics), true) = (&metrics, classes.len() <= MOST_CLASSES_SHOWN) {
            text += &format!("\n{}", confusion_table(classes, &metrics.confusion));
        }
        console.print(&text)
    }
}

/// The paired difference, and what it shows at two standard errors.
fn comparison(model: &Model, against: Comparison) -> String {
    let is_ahead = (against.difference > 0.0) == model.classes().is_some();
    let verdict = match against.difference.abs() > 2.0 * against.standard_error {
        false => "these rows cannot tell them apart",
        true if is_ahead => "this model is better",
        true => "the other is better",
    };
    let [other, difference, error] = [against.other, against.difference, against.standard_error]
        .map(|own| bare_score(model, own));
    format!(
        "\nThe other's {} is {other}. This model's differs by {difference} ± {error}: {verdict}.\n",
        measure(model)
    )
}

/// A row of measures for each class or target, if there are several.
fn breakdown(
    heading: [&str; 4],
    names: &[String],
    measures: impl Fn(usize) -> [String; 3],
) -> String {
    let row =
        |(at, name): (usize, &String)| [excerpt(name)].into_iter().chain(measures(at)).collect();
    let mut rows = vec![heading.map(String::from).to_vec()];
    rows.extend(names.iter().enumerate().map(row));
    if names.len() > 1 {
        format!("\n{}", table(&rows))
    } else {
        String::new()
    }
}

fn confusion_table(classes: &[String], confusion: &[Vec<usize>]) -> String {
    let names = || classes.iter().map(|name| excerpt(name));
    let mut rows = vec![
        [r"true \ predicted".into()]
            .into_iter()
            .chain(names())
            .collect(),
    ];
    for (name, counts) in names().zip(confusion) {
        rows.push(
            [name]
                .into_iter()
                .chain(counts.iter().map(usize::to_string))
                .collect(),
        );
    }
    table(&rows)
}

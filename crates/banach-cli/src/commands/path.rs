use crate::console::Console;
use crate::failure::{Failure, Outcome};
use crate::options::{Session, Training, bytes};
use crate::outputs::{check_document_output, check_printing};
use crate::overview::shortfall;
use crate::watch::Watch;
use crate::wording::{bare_score, flash_of, line, measure, metrics_json, number, table};
use banach_io::Ready;
use banach_io::export::report_json;
use banach_models::{Along, Fitted, Metrics, PathStart};
use serde_json::{Map, Value, json};
use std::path::PathBuf;

/// What a path follows unless it is told: terms, or values of λ for a plain model.
const BUDGETS: [usize; 6] = [2, 4, 8, 16, 32, 64];
const STEPS: usize = 10;

#[derive(clap::Args)]
#[command(allow_negative_numbers = true)]
pub(crate) struct PathCommand {
    /// Follow these budgets of terms [default: 2,4,8,16,32,64, unless the model is plain]
    #[arg(long, value_name = "K[,K…]", value_delimiter = ',')]
    terms: Vec<usize>,
    /// Follow these budgets of flash, such as 1K,2K,4K
    #[arg(long, value_name = "SIZE[,SIZE…]", value_delimiter = ',', value_parser = bytes, conflicts_with_all = ["terms", "lambda", "steps"])]
    flash: Vec<usize>,
    /// Follow these values of lambda, with plain models
    #[arg(long, value_name = "L[,L…]", value_delimiter = ',')]
    lambda: Vec<f64>,
    /// Follow N values of lambda, from lambda_max down to a thousandth of it [default for a plain model: 10]
    #[arg(long, value_name = "N", conflicts_with_all = ["terms", "lambda"], value_parser = clap::value_parser!(u16).range(2..=1000))]
    steps: Option<u16>,
    /// Draw the scores against the budget, or the terms
    #[arg(short, long, value_name = "FILE.svg")]
    output: Option<PathBuf>,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    training: Training,
}

struct Step {
    /// The most terms that it was allowed, on a path along those.
    budget: Option<usize>,
    fitted: Fitted,
    held_out: Option<Metrics>,
}

impl PathCommand {
    pub fn run(&self, console: &mut Console) -> Outcome {
        let watch = Watch::new(console);
        let outcome = self.follow(&watch, console);
        watch.verdict(outcome)
    }

    fn follow(&self, watch: &Watch, console: &mut Console) -> Outcome {
        let mut inputs = self.training.inputs();
        inputs.extend(self.training.warm_start());
        check_printing(&inputs)?;
        if let Some(output) = &self.output {
            check_document_output(output, &inputs)?;
            console.make_way_for(output);
        }
        if !self.terms.is_empty() && self.lambda.len() > 1 {
            return Err(Failure::WrongCall(
                "a path follows several --terms or several --lambda, not both".into(),
            ));
        }
        let mut settings = self.training.settings()?;
        let is_open =
            self.steps.is_none() && self.terms.len() + self.lambda.len() + self.flash.len() == 0;
        let terms = match is_open && self.training.estimator(settings.clone())?.learns_stages() {
            true => &BUDGETS[..],
            false => &self.terms,
        };
        settings.terms = terms.iter().copied().min();
        // A path along λ has the defaults of a fit with λ given.
        settings.lambda = self
            .lambda
            .first()
            .copied()
            .or((terms.is_empty() && self.flash.is_empty()).then_some(1.0));
        let estimator = self.training.estimator(settings)?;
        let Session { rows, test } = self.training.load((&estimator, false), watch, console)?;
        let Ready::InMemory(mut prepared) = rows else {
            unreachable!("a path's rows are not streamed");
        };
        let (scored_on, rows) = match test {
            Some(test) => ("test", Some(test)),
            None if self.training.has_validation() => ("validation", prepared.hold_out()),
            None => ("split", prepared.hold_out()),
        };

        watch.start_fitting();
        let mut fits = Vec::new();
        let along = match (terms, &self.lambda[..]) {
            _ if !self.flash.is_empty() => Along::Flash(self.flash.clone()),
            ([], []) => Along::Steps(self.steps.map_or(STEPS, usize::from)),
            ([], lambdas) => Along::Lambdas(lambdas.to_vec()),
            (terms, _) => Along::Terms(terms.to_vec()),
        };
        let start = prepared.path(along, watch, &mut |fitted| fits.push(fitted))?;
        let (mut steps, mut budgets) = (Vec::new(), terms.to_vec());
        budgets.sort_unstable();
        for (at, fitted) in fits.into_iter().enumerate() {
            shortfall(fitted.model.report())
                .into_iter()
                .for_each(|warning| console.warnings.push(warning));
            let held_out = rows
                .as_ref()
                .map(|rows| fitted.model.evaluate_examples(rows))
                .transpose()?;
            let budget = budgets.get(at).copied();
            steps.push(Step {
                budget,
                fitted,
                held_out,
            });
        }
        watch.finish();

        let first = steps
            .first()
            .ok_or_else(|| Failure::Other("the path ended before its first model".into()))?;
        if let Some(output) = &self.output {
            let point = |step: &Step| {
                (
                    (step.budget.or(flash_of(&step.fitted.model)))
                        .unwrap_or(step.fitted.model.terms()),
                    step.fitted.train.score(),
                    step.held_out.as_ref().map(Metrics::score),
                )
            };
            let size = match (first.budget, first.fitted.model.integer()) {
                (Some(_), _) => "budget of terms",
                (None, Some(_)) => "bytes of flash",
                (None, None) => "terms",
            };
            let figure = crate::plots::of_path(
                &first.fitted.model,
                size,
                &steps.iter().map(point).collect::<Vec<_>>(),
            );
            banach_io::write_atomically(output, figure.to_svg().as_bytes())?;
        }
        match self.json {
            true => console.print_json(as_json(
                &start,
                &steps,
                scored_on,
                watch.elapsed().as_secs_f64(),
            )),
            false => console.print(&as_text(&start, &steps, scored_on)),
        }
    }
}

fn as_json(start: &PathStart, steps: &[Step], scored_on: &str, seconds: f64) -> Map<String, Value> {
    let is_shared = |key: &String| {
        ["task", "rows", "features", "penalty", "targets", "classes"].contains(&key.as_str())
    };
    let entry = |step: &Step| {
        let mut object = report_json(&step.fitted.model);
        object.retain(|key, _| !is_shared(key));
        object.extend(step.budget.map(|terms| ("budget".into(), json!(terms))));
        object.insert("train".into(), metrics_json(&step.fitted.train).into());
        object.insert(
            "held_out".into(),
            json!(step.held_out.as_ref().map(metrics_json)),
        );
        object.extend((scored_on == "test").then(|| ("test".into(), object["held_out"].clone())));
        object
    };
    let mut object = report_json(&steps[0].fitted.model);
    object.retain(|key, _| is_shared(key));
    let rest = [
        ("width", json!(start.width)),
        ("lambda_max", json!(start.lambda_max)),
        ("scored_on", json!(scored_on)),
        ("path", steps.iter().map(entry).collect()),
        ("seconds", json!(seconds)),
    ];
    object.extend(rest.map(|(key, value)| (key.into(), value)));
    object
}

fn as_text(start: &PathStart, steps: &[Step], scored_on: &str) -> String {
    let model = &steps[0].fitted.model;
    let held_out = match (&steps[0].held_out, scored_on) {
        (None, _) => "too few to hold any out".into(),
        (Some(metrics), "split") => format!("{} more held out", metrics.rows()),
        (Some(metrics), file) => format!("{} held out in the {file} file", metrics.rows()),
    };
    let mut text = line(
        "Rows",
        format!("{} to train on, and {held_out}", model.report().rows),
    );
    text.extend(start.width.map(|width| {
        line(
            "Width",
            format!(
                "{}, from the data's spread; set it with --width",
                number(width)
            ),
        )
    }));
    text.extend(
        start
            .lambda_max
            .map(|largest| line("lambda_max", number(largest))),
    );
    let headings = [
        "lambda",
        "terms",
        "status",
        "gap",
        &format!("training {}", measure(model)),
        "held out",
    ];
    let mut rows = vec![headings.map(String::from).to_vec()];
    for Step {
        fitted, held_out, ..
    } in steps
    {
        let report = fitted.model.report();
        rows.push(vec![
            number(report.lambda),
            fitted.model.terms().to_string(),
            report.certificate.status.name().into(),
            format!("{:.1e}", report.certificate.gap()),
            bare_score(model, fitted.train.score()),
            held_out
                .as_ref()
                .map(|metrics| bare_score(model, metrics.score()))
                .unwrap_or_default(),
        ]);
    }
    if model.integer().is_some() {
        // Such a model has no lambda, and no gap but the trivial one.
        let sizes = steps.iter().filter_map(|step| flash_of(&step.fitted.model));
        for (row, first) in rows.iter_mut().zip(
            ["flash".into()]
                .into_iter()
                .chain(sizes.map(|size| size.to_string())),
        ) {
            row[0] = first;
            row.remove(3);
        }
    }
    if steps[0].budget.is_some() {
        // Budgets that give the same model share a row.
        let budgets = steps.iter().filter_map(|step| step.budget);
        let firsts = ["budget".into()]
            .into_iter()
            .chain(budgets.map(|own| own.to_string()));
        rows.iter_mut()
            .zip(firsts)
            .for_each(|(row, first)| row.insert(0, first));
        rows.dedup_by(|later, earlier| {
            let is_same = later[1..] == earlier[1..];
            if is_same {
                earlier[0] += &format!(", {}", later[0]);
            }
            is_same
        });
    }
    format!("{text}\n{}", table(&rows))
}

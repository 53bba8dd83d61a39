use crate::atoms::Atoms;
use crate::console::Console;
use crate::failure::Outcome;
use crate::options::{Session, Training, bytes, repeat_flags};
use crate::outputs::check_model_output;
use crate::overview::{overview, shortfall};
use crate::saving::save;
use crate::watch::Watch;
use crate::wording::{line, metrics_json, score_on};
use banach_io::export::report_json;
use banach_io::model_file;
use banach_models::train::Settings;
use banach_models::{Aim, Estimator, Fitted, Metrics};
use serde_json::json;
use std::path::PathBuf;

#[derive(clap::Args)]
#[command(allow_negative_numbers = true)]
pub(crate) struct Fit {
    /// The model file to write
    #[arg(short, long, value_name = "MODEL")]
    output: PathBuf,
    /// The best model of at most K terms
    #[arg(long, value_name = "K")]
    terms: Option<usize>,
    /// The most that the model file may take, such as 4096 or 32K
    #[arg(long, value_name = "SIZE", value_parser = bytes)]
    max_bytes: Option<usize>,
    /// The best model whose integer C takes at most this much flash, such as 4K
    #[arg(long, value_name = "SIZE", value_parser = bytes, conflicts_with = "max_bytes")]
    flash: Option<usize>,
    /// The weight of the penalty; 0 asks for zero loss [default: chosen]
    #[arg(long)]
    lambda: Option<f64>,
    /// The class that a threshold is to find [default: the rarer]
    #[arg(long, value_name = "LABEL", help_heading = "Threshold of two classes")]
    positive: Option<String>,
    /// Find at least this share of that class's rows, such as 0.9
    #[arg(long, value_name = "R", help_heading = "Threshold of two classes")]
    min_recall: Option<f64>,
    /// Be right about at least this share of the rows that are given that class
    #[arg(long, value_name = "P", help_heading = "Threshold of two classes")]
    min_precision: Option<f64>,
    /// Print the report as one JSON object
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    training: Training,
}

impl Fit {
    pub fn run(&self, console: &mut Console) -> Outcome {
        let watch = Watch::new(console);
        let outcome = self.fit(&watch, console);
        watch.verdict(outcome)
    }

    fn settings(&self) -> Outcome<Settings> {
        let mut settings = self.training.settings()?;
        (settings.lambda, settings.terms) = (self.lambda, self.terms);
        Ok(settings)
    }

    fn estimator(&self) -> Outcome<Estimator> {
        let limited = |estimator: Estimator, bytes| estimator.max_size(bytes, model_file::size);
        let estimator = self.training.estimator(self.settings()?)?.aim(Aim {
            positive: self.positive.clone(),
            min_recall: self.min_recall,
            min_precision: self.min_precision,
        });
        let estimator = self.flash.into_iter().fold(estimator, Estimator::flash);
        Ok(self.max_bytes.into_iter().fold(estimator, limited))
    }

    fn fit(&self, watch: &Watch, console: &mut Console) -> Outcome {
        check_model_output(&self.output, &self.training.inputs())?;
        console.make_way_for(&self.output);
        let Session { rows, test } =
            self.training
                .load((&self.estimator()?, true), watch, console)?;

        watch.start_fitting();
        let fitted = rows.fit(watch)?;
        let (saved, bytes) = save(&fitted, &self.output, &mut console.warnings)?;
        let test = test
            .map(|test| fitted.model.evaluate_examples(&test))
            .transpose()?;
        watch.finish();

        shortfall(fitted.model.report())
            .into_iter()
            .for_each(|warning| console.warnings.push(warning));
        let repeat = self.repeat(&fitted);
        let seconds = watch.elapsed().as_secs_f64();
        if self.json {
            let mut object = report_json(&fitted.model);
            object.insert("train".into(), metrics_json(&fitted.train).into());
            object.extend(test.map(|test| ("test".into(), metrics_json(&test).into())));
            let rest = [
                (
                    "widths",
                    json!(Atoms::of(&fitted.model).map(|atoms| atoms.widths_json())),
                ),
                ("bytes", json!(bytes)),
                ("repeat", json!(repeat)),
                ("seconds", json!(seconds)),
            ];
            object.extend(rest.map(|(key, value)| (key.into(), value)));
            return console.print_json(object);
        }
        let score = |heading, metrics: &Metrics| {
            line(
                heading,
                score_on(&fitted.model, metrics.score(), metrics.rows()),
            )
        };
        let mut text = overview(&fitted.model, bytes) + &score("Training", &fitted.train);
        text.extend(test.map(|test| score("Test", &test)));
        text += &line(
            "Saved",
            format!("{}, after {seconds:.2} s", saved.display()),
        );
        console.print(&(text + &line("Repeat with", repeat)))
    }

    /// The command that fits the same model, as a shell takes it.
    fn repeat(&self, fitted: &Fitted) -> String {
        let (data, output) = (
            self.training.data.display().to_string(),
            self.output.display().to_string(),
        );
        let words = ["banach".into(), "fit".into(), data, "-o".into(), output];
        let flags = repeat_flags(&self.training, &fitted.settings, self.max_bytes);
        let flash = self
            .flash
            .iter()
            .flat_map(|bytes| ["--flash".into(), bytes.to_string()]);
        let positive = self
            .positive
            .iter()
            .map(|label| format!("--positive={label}"));
        let shares = [
            ("--min-recall", self.min_recall),
            ("--min-precision", self.min_precision),
        ];
        let shares = shares
            .into_iter()
            .filter_map(|(flag, share)| Some([flag.into(), share?.to_string()]));
        let words = Vec::from_iter(
            words
                .into_iter()
                .chain(flags)
                .chain(flash)
                .chain(positive)
                .chain(shares.flatten()),
        );
        // Only a NUL cannot be quoted, and no argument holds one.
        shlex::try_join(words.iter().map(String::as_str)).unwrap_or_default()
    }
}

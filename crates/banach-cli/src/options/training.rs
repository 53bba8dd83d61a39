//! The options that `fit` and `path` share, and the reading that they call for.

use super::model::ModelOptions;
use super::{TextOptions, named, one_of};
use crate::console::Console;
use crate::failure::{Failure, Outcome};
use crate::watch::Watch;
use banach_io::{DataFile, ReadOptions, Ready, model_file};
use banach_models::train::Settings;
use banach_models::{ClassWeight, Estimator, Examples, Missing, Scaling, Shape, Split, Task};
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

#[derive(clap::Args)]
#[command(next_help_heading = "Data")]
pub(crate) struct Training {
    /// CSV or other delimited text, Excel, Parquet, ARFF, LIBSVM, IDX or NumPy; compressed or not; `-` for standard input
    #[arg(help_heading = "Arguments")]
    pub data: PathBuf,
    /// The column to predict, by name or position from 1, or a list such as a,b,5-8 [default: the last]
    #[arg(long, value_name = "COLUMNS")]
    pub(super) target: Vec<String>,
    /// The targets of an IDX or NumPy file
    #[arg(long, value_name = "FILE")]
    pub(super) labels: Option<PathBuf>,
    /// Rows to report a score on, which choose nothing
    #[arg(long, value_name = "DATA")]
    test: Option<PathBuf>,
    /// The targets of the test rows
    #[arg(long, value_name = "FILE", requires = "test")]
    test_labels: Option<PathBuf>,
    /// Rows to choose settings on, in place of held-out ones
    #[arg(long, value_name = "DATA")]
    pub(super) validation: Option<PathBuf>,
    /// The targets of the validation rows
    #[arg(long, value_name = "FILE", requires = "validation")]
    pub(super) validation_labels: Option<PathBuf>,
    /// Keep rows that share this column's value on one side of every split
    #[arg(long, value_name = "COLUMN")]
    pub(super) group: Option<String>,
    /// How rows are held out for validation [default: as the rows call for]
    #[arg(long, ignore_case = true, conflicts_with = "validation", value_parser = one_of(Split::choices()))]
    pub(super) split: Option<Split>,
    /// Validate on later rows, by this column of dates or numbers
    #[arg(long, value_name = "COLUMN")]
    pub(super) time: Option<String>,
    /// Keep a column that looks like an id; repeat for several
    #[arg(long, value_name = "COLUMN")]
    pub(super) keep: Vec<String>,
    /// Leave these columns out
    #[arg(long, value_name = "COLUMNS")]
    pub(super) ignore: Vec<String>,
    /// Read these columns as categories, with every spelling its own, even numbers and `NA`
    #[arg(long, value_name = "COLUMNS")]
    pub(super) categorical: Vec<String>,
    /// Weigh each row's loss by this column
    #[arg(long, value_name = "COLUMN")]
    pub(super) weights: Option<String>,
    /// Give every class the same total weight
    #[arg(long, ignore_case = true, value_parser = one_of([("balanced", true), ("uniform", false)]))]
    pub(super) class_weight: Option<bool>,
    /// [default: classify text, two values, and whole numbers that are codes; regress the rest]
    #[arg(long, ignore_case = true, value_parser = one_of(named::<Task>()))]
    pub(super) task: Option<Task>,
    /// Refuse a missing cell, drop its row, fill in the mean or commonest category, or learn what it
    /// says [default: error for a plain model, and otherwise learn]
    #[arg(long, ignore_case = true, value_parser = one_of(named::<Missing>()))]
    pub(super) missing: Option<Missing>,
    /// A model with whichever stages help, or the papers' sum of kernels, which any setting of the
    /// kernel, the penalty, the centres, the solver or the scaling asks for too
    #[arg(long, default_value = "auto", ignore_case = true, value_parser = one_of(named::<Shape>()))]
    shape: Shape,
    /// The most columns that the model may read
    #[arg(long, value_name = "N")]
    pub(super) max_inputs: Option<usize>,
    /// Scaling of a plain model's inputs; auto is none if all lie in [-1, 1], and otherwise standard
    #[arg(long, ignore_case = true, value_parser = one_of(named::<Scaling>()))]
    pub(super) scale: Option<Scaling>,
    /// Start from an earlier model of the same columns
    #[arg(long, value_name = "MODEL")]
    pub(super) warm_start: Option<PathBuf>,
    #[command(flatten)]
    model: ModelOptions,
    #[command(flatten)]
    pub(super) text: TextOptions,
}

/// Every file of a fit, read and checked.
pub(crate) struct Session {
    pub rows: Ready,
    pub test: Option<Examples<'static>>,
}

impl Training {
    pub fn settings(&self) -> Outcome<Settings> {
        self.model.settings()
    }

    pub fn has_validation(&self) -> bool {
        self.validation.is_some()
    }

    pub fn warm_start(&self) -> Option<&Path> {
        self.warm_start.as_deref()
    }

    /// The data files, which no output may replace.
    pub fn inputs(&self) -> Vec<&Path> {
        let others = [
            &self.labels,
            &self.test,
            &self.test_labels,
            &self.validation,
            &self.validation_labels,
        ];
        others
            .into_iter()
            .flatten()
            .chain([&self.data])
            .map(PathBuf::as_path)
            .collect()
    }

    /// Reads every file before any long work, so that a fault in one costs nothing. The training
    /// rows stay in memory unless they `may_stream`.
    pub fn load(
        &self,
        (estimator, may_stream): (&Estimator, bool),
        watch: &Watch,
        console: &mut Console,
    ) -> Outcome<Session> {
        /// A file that is read by then still gets its chance in the fit.
        const GRACE: Duration = Duration::from_millis(300);
        let Some(limit) = self.model.settings()?.time_limit else {
            return self.read((estimator, may_stream), watch, console);
        };
        // A read can wait on a pipe for ever, so it is the process that ends. Nothing is written yet.
        let (reading, finished) = mpsc::channel::<()>();
        std::thread::scope(|scope| {
            scope.spawn(move || {
                let left = limit.saturating_add(GRACE).saturating_sub(watch.elapsed());
                if finished.recv_timeout(left) == Err(RecvTimeoutError::Timeout) {
                    watch.finish();
                    let cause = "the time limit passed while the rows were being read, so \
                                 nothing was learned; raise --time-limit";
                    std::process::exit(Failure::Other(cause.into()).report().into());
                }
            });
            let _reading = reading;
            self.read((estimator, may_stream), watch, console)
        })
    }

    fn read(
        &self,
        (estimator, may_stream): (&Estimator, bool),
        watch: &Watch,
        console: &mut Console,
    ) -> Outcome<Session> {
        if self
            .inputs()
            .iter()
            .filter(|path| **path == Path::new("-"))
            .count()
            > 1
        {
            return Err(Failure::WrongCall(
                "only one file can come from standard input".into(),
            ));
        }
        let warnings = &mut console.warnings;
        let file = DataFile::open(&self.data, &self.column_options())?;
        let mut rows = match may_stream {
            true => file.prepare(estimator, warnings)?,
            false => Ready::InMemory(estimator.prepare(file.read(warnings)?, warnings)?.into()),
        };

        let schema = rows.preprocessing().schema().clone();
        let mut read = |path: &Option<PathBuf>, labels: &Option<PathBuf>| {
            let options = self.text.read_options(labels.as_deref());
            path.as_ref()
                .map(|path| DataFile::open(path, &options)?.read_for(&schema, warnings))
                .transpose()
        };
        let (validation, test) = (
            read(&self.validation, &self.validation_labels)?,
            read(&self.test, &self.test_labels)?,
        );
        if let Some(validation) = validation {
            rows = rows.with_validation(validation, warnings)?;
        }
        let test = test
            .map(|test| Examples::new(rows.preprocessing(), test, warnings))
            .transpose()?;

        rows.spend(watch.elapsed());
        watch.pause(|| console.show_warnings());
        Ok(Session { rows, test })
    }

    fn column_options(&self) -> ReadOptions {
        let mut options = self.text.read_options(self.labels.as_deref());
        options = self.target.iter().fold(options, ReadOptions::target);
        options = self.ignore.iter().fold(options, ReadOptions::ignore);
        options = self
            .categorical
            .iter()
            .fold(options, ReadOptions::categorical);
        options = self.weights.iter().fold(options, ReadOptions::weights);
        self.group.iter().fold(options, ReadOptions::group)
    }

    /// A setting of the papers' problem asks for their model, even at its default value.
    pub(super) fn shape(&self) -> Shape {
        if self.scale.is_some() || self.model.names_a_problem() {
            Shape::Plain
        } else {
            self.shape
        }
    }

    pub fn estimator(&self, settings: Settings) -> Outcome<Estimator> {
        // What is senseless even for classes is refused before a large file is read.
        settings.check(true)?;
        let mut estimator = Estimator::new(settings).shape(self.shape());
        estimator = self.scale.into_iter().fold(estimator, Estimator::scaling);
        estimator = self
            .max_inputs
            .into_iter()
            .fold(estimator, Estimator::max_inputs);
        estimator = self.missing.into_iter().fold(estimator, Estimator::missing);
        estimator = self.task.into_iter().fold(estimator, Estimator::task);
        estimator = self.split.into_iter().fold(estimator, Estimator::split);
        estimator = self.time.iter().fold(estimator, Estimator::time);
        estimator = self.keep.iter().fold(estimator, Estimator::keep);
        if self.class_weight == Some(true) {
            estimator = estimator.class_weight(ClassWeight::Balanced);
        }
        let earlier = self.warm_start.as_ref().map(model_file::load).transpose()?;
        Ok(earlier.into_iter().fold(estimator, Estimator::warm_start))
    }
}

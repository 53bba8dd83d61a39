//! The data that comparisons run on, described so that our command and the peers read the same rows.

use super::Bench;
use crate::mnist;
use anyhow::{Context, Result};
use banach_io::{DataFile, ReadOptions};
use banach_models::Warnings;
use banach_models::table::Dataset;
use serde::Serialize;
use serde_json::json;
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};

/// The Gaussian's μ on MNIST, wherever Banach and LIBSVM fit the same task.
pub const PAIR_WIDTH: f64 = 4.8;

/// That width as LIBSVM's γ.
pub fn pair_gamma() -> f64 {
    0.5 / PAIR_WIDTH.powi(2)
}

pub const FRIEDMAN_ROWS: usize = 1_000_000;
pub const FRIEDMAN_FEATURES: usize = 20;

#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "lowercase", tag = "kind")]
pub enum Format {
    Idx,
    Libsvm,
    /// `target` counts columns from 1.
    Delimited {
        separator: char,
        header: bool,
        target: usize,
    },
}

/// Files of training and test rows. Put it in a peer's job as `"data"`.
#[derive(Clone, Serialize)]
pub struct Data {
    pub train: PathBuf,
    pub test: Option<PathBuf>,
    pub labels: Option<PathBuf>,
    pub test_labels: Option<PathBuf>,
    pub format: Format,
    pub regression: bool,
}

impl Data {
    /// The bundled 8,141 + 2,037 sevens and nines.
    pub fn mnist_pair() -> Self {
        Self::idx(&mnist::bundled_folder())
    }

    fn idx(folder: &Path) -> Self {
        let [train, labels, test, test_labels] = mnist::paths(folder);
        let (test, labels, test_labels) = (Some(test), Some(labels), Some(test_labels));
        Self {
            train,
            test,
            labels,
            test_labels,
            format: Format::Idx,
            regression: false,
        }
    }

    /// One file, with no test rows.
    pub fn file(train: PathBuf, format: Format, regression: bool) -> Self {
        Self {
            train,
            test: None,
            labels: None,
            test_labels: None,
            format,
            regression,
        }
    }

    /// The same training rows, with nothing to score.
    pub fn without_test(self) -> Self {
        Self {
            test: None,
            test_labels: None,
            ..self
        }
    }

    /// The training rows of a table, by our reader.
    pub fn read(&self) -> Result<Dataset<'static>> {
        let mut options = ReadOptions::default();
        if let Format::Delimited { target, .. } = self.format {
            options = options.target(target.to_string());
        }
        Ok(DataFile::open(&self.train, &options)?.read(&mut Warnings::default())?)
    }

    /// What `banach fit` needs to find the rows and their targets.
    pub fn arguments(&self) -> Vec<OsString> {
        let mut arguments = vec![self.train.clone().into()];
        for (flag, path) in [
            ("--test", &self.test),
            ("--labels", &self.labels),
            ("--test-labels", &self.test_labels),
        ] {
            arguments.extend(path.iter().flat_map(|path| [flag.into(), path.into()]));
        }
        if let Format::Delimited { target, .. } = self.format {
            let task = if self.regression {
                "regress"
            } else {
                "classify"
            };
            arguments.extend(["--target", &target.to_string(), "--task", task].map(Into::into));
        }
        arguments
    }
}

/// A public table: its name, its file, its format, whether it is a regression, and where to get it.
type Public = (&'static str, &'static str, Format, bool, &'static str);

const LIBSVM_DATA: &str = "the binary classification page of the LIBSVM data sets";
const EVANS: &str = "Evans's collection of UCI regression sets";

pub const fn csv(header: bool, target: usize) -> Format {
    Format::Delimited {
        separator: ',',
        header,
        target,
    }
}

#[rustfmt::skip]
const PUBLIC: [Public; 25] = [
    ("heart_scale", "heart_scale", Format::Libsvm, false, "LIBSVM's source distribution"),
    ("svmguide1", "svmguide1", Format::Libsvm, false, LIBSVM_DATA),
    ("a9a", "a9a", Format::Libsvm, false, LIBSVM_DATA),
    ("banana", "banana.csv", csv(false, 1), false, "the benchmarks of Rätsch, Onoda and Müller"),
    ("phoneme", "phoneme.csv", csv(false, 6), false, "the ELENA project's databases"),
    ("spambase", "spambase.data", csv(false, 58), false, "the UCI repository: Spambase"),
    ("letter", "letterdata.csv", csv(true, 1), false, "the UCI repository: Letter Recognition"),
    ("abalone", "abalone.csv", csv(false, 9), true, "the UCI repository: Abalone"),
    ("concrete", "concrete.csv", csv(true, 9), true, "the UCI repository: Concrete Compressive Strength"),
    ("airfoil", "airfoil_self_noise.dat", Format::Delimited { separator: '\t', header: true, target: 6 }, true,
        "the UCI repository: Airfoil Self-Noise"),
    ("mcycle", "mcycle.csv", csv(true, 2), true, "R's MASS package"),
    ("credit", "credit.csv", csv(true, 14), false, "R's modeldata package: credit_data"),
    ("churn", "churn.csv", csv(true, 20), false, "R's modeldata package: mlc_churn"),
    ("california", "california.csv", csv(true, 10), true, "Géron's copy of the California housing data"),
    ("ames", "ames.csv", csv(true, 74), true, "R's modeldata package: ames"),
    ("magic", "magic.csv", csv(true, 11), false, "the UCI repository: MAGIC Gamma Telescope"),
    ("elevators", "elevators.csv", csv(true, 19), true, EVANS),
    ("adult", "adult.csv", csv(true, 15), false, "the UCI repository: Adult"),
    ("diamonds", "diamonds.csv", csv(true, 10), true, "R's ggplot2 package"),
    ("beijing", "beijing.csv", csv(true, 12), true, "the UCI repository: Beijing PM2.5"),
    ("pol", "pol.csv", csv(true, 27), true, EVANS),
    ("kin40k", "kin40k.csv", csv(true, 9), true, EVANS),
    ("protein", "protein.csv", csv(true, 10), true, EVANS),
    ("satimage", "satimage.csv", csv(true, 37), false, "the UCI repository: Statlog (Landsat Satellite)"),
    ("splice", "splice.csv", csv(true, 61), false, "the UCI repository: Splice-junction Gene Sequences"),
];

/// The tables that come with a test file, named as they are with `.t` added.
const WITH_TEST_FILE: [&str; 2] = ["svmguide1", "a9a"];

impl Bench {
    /// All 60,000 + 10,000 images of the ten digits.
    pub fn mnist(&self) -> Result<Data> {
        Ok(Data::idx(&self.options.mnist.whole_folder()?))
    }

    /// MNIST's 60,000 training images, labelled 1 if odd and 0 if even.
    pub fn mnist_parity(&self) -> Result<Data> {
        let digits = mnist::Split::whole(&self.options.mnist.whole_folder()?)?
            .train
            .labels;
        // An IDX file of bytes, in one dimension.
        let mut bytes = [[0, 0, 8, 1], u32::try_from(digits.len())?.to_be_bytes()].concat();
        bytes.extend(digits.iter().map(|digit| digit % 2));
        let labels = self.scratch("parity-idx1-ubyte");
        fs::write(&labels, bytes)?;
        Ok(Data {
            labels: Some(labels),
            ..self.mnist()?.without_test()
        })
    }

    /// scikit-learn's synthetic Friedman 1 problem as CSV: a million training rows, and a tenth as
    /// many. They share their test rows.
    pub fn friedman(&self) -> Result<[Data; 2]> {
        let [all, tenth, test] =
            ["all", "tenth", "test"].map(|name| self.scratch(&format!("friedman-{name}.csv")));
        if !test.exists() {
            let fewer = FRIEDMAN_ROWS / 10;
            let files = json!([[all, FRIEDMAN_ROWS, 0], [tenth, fewer, 1], [test, fewer, 2]]);
            self.peer(
                "friedman",
                json!({"features": FRIEDMAN_FEATURES, "files": files}),
            )?
            .number("/seconds")?;
        }
        Ok([all, tenth].map(|train| Data {
            test: Some(test.clone()),
            ..Data::file(train, csv(false, FRIEDMAN_FEATURES + 1), true)
        }))
    }

    /// Every row of a public table's main file, such as `concrete` or `a9a`, with no test rows.
    pub fn whole_table(&self, name: &str) -> Result<Data> {
        let known = PUBLIC.into_iter().find(|table| table.0 == name);
        let (_, file, format, regression, source) =
            known.with_context(|| format!("no table is called {name}"))?;
        let path = self
            .options
            .data
            .as_ref()
            .map(|folder| folder.join(file))
            .filter(|path| path.exists());
        let path = path.with_context(|| {
            format!("--data must name a folder with {file}, from {source} (docs/reproduce.md gives its layout)")
        })?;
        Ok(Data::file(path, format, regression))
    }

    /// A public table with its test file, or else with every fourth row held out.
    pub fn table(&self, name: &str) -> Result<Data> {
        let whole = self.whole_table(name)?;
        if WITH_TEST_FILE.contains(&name) {
            return Ok(Data {
                test: Some(whole.train.with_extension("t")),
                ..whole
            });
        }
        let header = matches!(whole.format, Format::Delimited { header: true, .. });
        let [train_rows, test_rows] = split(&fs::read_to_string(&whole.train)?, header);
        let file = whole.train.file_name().unwrap_or_default().display();
        let (train, test) = (
            self.scratch(&format!("train-{file}")),
            self.scratch(&format!("test-{file}")),
        );
        fs::write(&train, train_rows)?;
        fs::write(&test, test_rows)?;
        Ok(Data {
            train,
            test: Some(test),
            ..whole
        })
    }
}

/// Training and test text. Row i, counted from 0 below the header, is a test row if i mod 4 = 3.
fn split(text: &str, header: bool) -> [String; 2] {
    let mut lines = text.lines().map(|line| format!("{line}\n"));
    let header: String = lines.by_ref().take(header.into()).collect();
    let mut parts = [header.clone(), header];
    for (i, line) in lines.enumerate() {
        parts[usize::from(i % 4 == 3)] += &line;
    }
    parts
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_fourth_row_below_the_header_is_held_out() {
        assert_eq!(
            super::split("h\r\n0\r\n1\r\n2\r\n3\r\n4", true),
            ["h\n0\n1\n2\n4\n", "h\n3\n"]
        );
        assert_eq!(super::split("0\n1\n2\n3\n", false), ["0\n1\n2\n", "3\n"]);
    }
}

//! MNIST: the whole of it from a mirror or a local copy, and the bundled sevens and nines.

mod download;
mod files;

use anyhow::{Context, Result, ensure};
use banach_kernels::Rows;
use banach_models::train::Samples;
use files::{BUNDLED, Checksums, WHOLE};
use std::path::{Path, PathBuf};

pub use files::NAMES;

/// An image is `SIDE` × `SIDE` pixels.
pub const SIDE: usize = 28;
pub const PIXELS: usize = SIDE * SIDE;

/// The paper takes its sevens and nines from this many training images.
const PAPER_TRAINING_IMAGES: usize = 40_000;

/// Labelled images.
#[derive(Clone, PartialEq)]
pub struct Digits {
    /// `PIXELS` bytes an image.
    pub pixels: Vec<u8>,
    pub labels: Vec<u8>,
}

impl Digits {
    pub fn len(&self) -> usize {
        self.labels.len()
    }

    /// The pixels divided by 255, image after image.
    pub fn values(&self) -> Vec<f64> {
        self.pixels
            .iter()
            .map(|&pixel| f64::from(pixel) / 255.0)
            .collect()
    }

    /// The images as rows, with nine as the class +1.
    pub fn samples(&self) -> Result<Samples<'static>> {
        let classes: Vec<_> = self
            .labels
            .iter()
            .map(|&label| usize::from(label == 9))
            .collect();
        Ok(Samples::classification(
            Rows::dense(self.len(), PIXELS, self.values())?,
            &classes,
            2,
        )?)
    }

    /// The sevens and nines among the first `count` images.
    pub fn sevens_and_nines(&self, count: usize) -> Self {
        let images = self
            .pixels
            .chunks(PIXELS)
            .zip(self.labels.iter().copied())
            .take(count);
        let (images, labels): (Vec<_>, _) =
            images.filter(|(_, label)| matches!(label, 7 | 9)).unzip();
        Self {
            pixels: images.concat(),
            labels,
        }
    }
}

/// Training and test images.
#[derive(PartialEq)]
pub struct Split {
    pub train: Digits,
    pub test: Digits,
}

impl Split {
    /// The paper's rows, from the files in the checkout.
    pub fn bundled() -> Result<Self> {
        Self::read(&bundled_folder(), &BUNDLED)
    }

    /// All of MNIST, from a folder of its four files.
    pub fn whole(folder: &Path) -> Result<Self> {
        Self::read(folder, &WHOLE)
    }

    fn read(folder: &Path, checksums: &Checksums) -> Result<Self> {
        // The checksum settles all that an IDX header could say, so the header is only skipped.
        let body = |file: usize, header: usize| {
            files::read(folder, NAMES[file], checksums[file])
                .map(|mut bytes| bytes.split_off(header))
        };
        Ok(Self {
            train: Digits {
                pixels: body(0, 16)?,
                labels: body(1, 8)?,
            },
            test: Digits {
                pixels: body(2, 16)?,
                labels: body(3, 8)?,
            },
        })
    }
}

/// The folder of the paper's rows.
pub fn bundled_folder() -> PathBuf {
    crate::workspace().join("datasets/mnist-7-9")
}

/// The four files in `folder`, plain or gzipped, in the order of [`NAMES`].
pub fn paths(folder: &Path) -> [PathBuf; 4] {
    NAMES.map(|name| files::locate(folder, name))
}

/// Where MNIST comes from.
#[derive(clap::Args)]
pub struct Source {
    /// A folder with the four MNIST files, plain or gzipped, to use instead of a download
    #[arg(long, value_name = "DIR")]
    mnist_dir: Option<PathBuf>,
    /// Download nothing, and use the bundled sevens and nines
    #[arg(long)]
    offline: bool,
    /// Where to download MNIST from; repeat it for several, tried in turn
    #[arg(long = "mirror", value_name = "URL", default_values = download::MIRRORS)]
    mirrors: Vec<String>,
}

impl Source {
    /// The folder with the whole of MNIST, downloaded if need be.
    pub fn whole_folder(&self) -> Result<PathBuf> {
        if let Some(folder) = &self.mnist_dir {
            return Ok(folder.clone());
        }
        let folder = crate::workspace().join("datasets/mnist");
        let mirrors = if self.offline { &[][..] } else { &self.mirrors };
        download::complete(&folder, &WHOLE, mirrors, download::TIMEOUTS)
            .context("all of MNIST is not at hand (--mnist-dir names a local copy)")?;
        Ok(folder)
    }

    /// The paper's 8,141 training and 2,037 test images of sevens and nines.
    pub fn pair(&self) -> Result<Split> {
        let bundled = Split::bundled()?;
        if self.offline && self.mnist_dir.is_none() {
            eprintln!("Offline: using the bundled sevens and nines.");
            return Ok(bundled);
        }
        match self.whole_folder() {
            Ok(folder) => {
                let whole = Split::whole(&folder)?;
                let train = whole.train.sevens_and_nines(PAPER_TRAINING_IMAGES);
                let test = whole.test.sevens_and_nines(usize::MAX);
                ensure!(
                    Split { train, test } == bundled,
                    "the bundled sevens and nines are not MNIST's"
                );
                eprintln!(
                    "The sevens and nines in {} match the bundled ones.",
                    folder.display()
                );
            }
            Err(error) => eprintln!("{error:#}\nUsing the bundled sevens and nines."),
        }
        Ok(bundled)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_bundled_rows_are_the_papers() {
        let Split { train, test } = Split::bundled().unwrap();
        let count = |digit| train.labels.iter().filter(|&&label| label == digit).count();
        assert_eq!((count(7), count(9), test.len()), (4125, 4016, 2037));
        assert_eq!(
            (train.pixels.len(), test.pixels.len()),
            (8141 * PIXELS, 2037 * PIXELS)
        );
    }
}

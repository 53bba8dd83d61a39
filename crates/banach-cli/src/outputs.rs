//! What a command may write over. Every check comes before the work.

use crate::failure::{Failure, Outcome};
use banach_io::{check_writable, model_file, would_replace};
use std::fs::{self, File};
use std::io::Read;
use std::path::Path;

/// Endings that no picture or export has, and that users' own data does.
const DATA_ENDINGS: [&str; 12] = [
    "csv", "tsv", "npy", "parquet", "xls", "xlsx", "ods", "gz", "bz2", "xz", "zst", "log",
];

/// Refuses an output that cannot be written, that is one of the command's inputs, or that would
/// replace a model. An input `-` is whatever standard input reads.
pub(crate) fn check_output(output: &Path, inputs: &[&Path]) -> Outcome {
    check_no_input(output, inputs)?;
    if would_replace(output) && holds_a_model(output) {
        return Err(refusal(
            output,
            "is a model, which only another model replaces",
        ));
    }
    Ok(check_writable(output)?)
}

/// As [`check_output`], for a picture or an export, which replaces no table or log either.
pub(crate) fn check_document_output(output: &Path, inputs: &[&Path]) -> Outcome {
    check_output(output, inputs)?;
    let ending = output.extension().unwrap_or_default();
    let is_data = (DATA_ENDINGS.iter()).any(|known| ending.eq_ignore_ascii_case(known));
    if is_data && would_lose_contents(output) {
        return Err(refusal(output, "is named as a table or a log"));
    }
    Ok(())
}

/// As [`check_output`], for a model, which replaces only a model or an empty file.
pub(crate) fn check_model_output(output: &Path, inputs: &[&Path]) -> Outcome {
    check_no_input(output, inputs)?;
    if would_lose_contents(output) && !holds_a_model(output) {
        let cause = "is not a model, and a model replaces only another or an empty file";
        return Err(refusal(output, cause));
    }
    Ok(check_writable(output)?)
}

/// Whether what is written to `output` would mix with what the command prints.
pub(crate) fn is_standard_output(output: &Path) -> bool {
    identity(output).is_some_and(|file| Some(file) == identity(Path::new("/dev/stdout")))
}

/// Refuses to print into one of the command's inputs, as `>>` can ask.
pub(crate) fn check_printing(inputs: &[&Path]) -> Outcome {
    check_differs(Path::new("/dev/stdout"), inputs)
}

fn check_no_input(output: &Path, inputs: &[&Path]) -> Outcome {
    check_differs(output, inputs)?;
    check_printing(inputs)
}

fn check_differs(output: &Path, inputs: &[&Path]) -> Outcome {
    let file = identity(output).filter(|_| output.is_file());
    let is_output = |input: &&Path| match input.to_str() {
        Some("-") => identity(Path::new("/dev/stdin")) == file,
        _ => identity(input) == file,
    };
    match inputs.iter().copied().find(is_output) {
        Some(input) if file.is_some() => Err(Failure::WrongCall(format!(
            "{} is an input, so it cannot be the output",
            if input == Path::new("-") {
                output
            } else {
                input
            }
            .display()
        ))),
        _ => Ok(()),
    }
}

fn refusal(output: &Path, cause: &str) -> Failure {
    Failure::WrongCall(format!(
        "{} {cause}; choose another output, or remove it first",
        output.display()
    ))
}

fn would_lose_contents(output: &Path) -> bool {
    would_replace(output) && fs::metadata(output).is_ok_and(|found| found.len() > 0)
}

/// A damaged model counts, and so does one of a later version.
fn holds_a_model(path: &Path) -> bool {
    let mut start = [0; model_file::MAGIC.len()];
    let read = File::open(path).and_then(|mut file| file.read_exact(&mut start));
    read.is_ok() && start == *model_file::MAGIC
}

/// What all the names of one file or pipe share. A terminal or `/dev/null` has none.
#[cfg(unix)]
fn identity(path: &Path) -> Option<(u64, u64)> {
    use std::os::unix::fs::{FileTypeExt, MetadataExt};
    let found = fs::metadata(path).ok()?;
    (!found.file_type().is_char_device()).then(|| (found.dev(), found.ino()))
}

#[cfg(not(unix))]
fn identity(path: &Path) -> Option<std::path::PathBuf> {
    path.canonicalize().ok()
}

/// [`check_document_output`] for a document that is made from a model, and perhaps from rows.
pub(crate) fn check_model_document(output: &Path, model: &Path, data: Option<&Path>) -> Outcome {
    check_document_output(output, &Vec::from_iter(data.into_iter().chain([model])))
}

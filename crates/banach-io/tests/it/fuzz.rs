//! Seeded mutation fuzzing: whatever the bytes, a reader returns rows or an error.
//!
//! Each test tries a fixed number of cases, or with `BANACH_FUZZ_SECONDS` set, goes on for that long.

use crate::allocations::allocated_by;
use crate::arrays::{idx, npy};
use crate::*;
use banach_io::model_file;
use fastrand::Rng;
use sha2::{Digest, Sha256};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::{Duration, Instant};

const CASES: u64 = 3000;
const TOKENS: [&[u8]; 27] = [
    b"{",
    b"}",
    b"'",
    b"%",
    b"?",
    b"\\",
    b"/",
    b"\n",
    b"\r",
    b"\"",
    b",",
    b";",
    b":",
    b" ",
    b"#",
    b"-",
    b"0",
    b"nan",
    b"1e308",
    b"99999999999",
    b"qid:",
    "é".as_bytes(),
    b"\xff\xff\xff\xff",
    b"\0\0\0\0",
    b"\0\0\0\x01",
    b"\x01\0\0\0",
    b"\0\0\0\0\0\0\xf8\x7f",
];

fn mutate(bytes: &mut Vec<u8>, rng: &mut Rng) {
    let at = rng.usize(..=bytes.len());
    let end = (at + rng.usize(..12)).min(bytes.len());
    let token = TOKENS[rng.usize(..TOKENS.len())];
    match rng.u8(..8) {
        0 => bytes.truncate(at),
        1 => drop(bytes.drain(at..end)),
        2 => drop(bytes.splice(at..at, token.iter().copied())),
        3 => drop(bytes.splice(at..at, bytes[at..end].to_vec())),
        4 | 5 => bytes[at..]
            .iter_mut()
            .zip(token)
            .for_each(|(byte, new)| *byte = *new),
        6 => bytes
            .get_mut(at)
            .into_iter()
            .for_each(|byte| *byte ^= 1 << rng.u8(..8)),
        _ => bytes
            .get_mut(at)
            .into_iter()
            .for_each(|byte| *byte = rng.u8(..)),
    }
}

/// `accepts` says whether the bytes were read. Some mutants must be and some not, or nothing was tested.
fn fuzz(seeds: &[Vec<u8>], accepts: impl Fn(Vec<u8>) -> bool) {
    let seconds = std::env::var("BANACH_FUZZ_SECONDS").map_or(0, |text| text.parse().unwrap());
    let deadline = Instant::now() + Duration::from_secs(seconds);
    let mut outcomes = [0_usize; 2];
    for case in (0..).take_while(|&case| case < CASES || Instant::now() < deadline) {
        let mut rng = Rng::with_seed(case);
        let mut bytes = seeds[rng.usize(..seeds.len())].clone();
        (0..rng.u8(1..5)).for_each(|_| mutate(&mut bytes, &mut rng));
        let outcome = catch_unwind(AssertUnwindSafe(|| accepts(bytes.clone())));
        outcomes[usize::from(
            outcome.unwrap_or_else(|_| panic!("case {case}: {}", bytes.escape_ascii())),
        )] += 1;
    }
    println!("{} refused, {} read", outcomes[0], outcomes[1]);
    assert!(outcomes.iter().all(|&count| count > 20), "{outcomes:?}");
}

/// Reads the bytes both to predict and to train, as far as the scaled rows.
fn reads(model: &Model, bytes: Vec<u8>) -> bool {
    let predicted = scores(model, bytes.clone())
        .inspect(|all| assert!(all.iter().all(|score| score.is_finite())));
    let prepared = read(bytes).map(|dataset| {
        Estimator::default()
            .prepare(dataset, &mut Warnings::default())
            .is_ok()
    });
    predicted.is_ok() || prepared.unwrap_or(false)
}

#[test]
fn idx_files() {
    let seeds = [
        idx(0x08, &[3, 1, 2], &[1, 2, 3, 4, 5, 6]),
        idx(0x0D, &[2, 2], &[0x3f; 16]),
        idx(0x0B, &[1, 2], &[1; 4]),
    ];
    let model = fit(SVM);
    fuzz(&seeds, |bytes| reads(&model, bytes));
}

#[test]
fn numpy_files() {
    let values = NUMBERS.map(f64::to_le_bytes).concat();
    let model = fit(SVM);
    fuzz(
        &[
            npy("<f8", "False", "(4, 3)", &values),
            npy("<f8", "True", "(6, 1, 2)", &values),
        ],
        |bytes| reads(&model, bytes),
    );
}

#[test]
fn libsvm_files() {
    let model = fit(SVM);
    fuzz(
        &[
            SVM.into(),
            "# note\n+1 qid:2 2:1e-3 1:4 # seen\r\n2.5 0:1\n".into(),
        ],
        |bytes| reads(&model, bytes),
    );
}

#[test]
fn delimited_files() {
    let model = fit(MIXED);
    let seeds = [
        MIXED.into(),
        MIXED.replace(',', "  "),
        ",Date,Time,load,site\n0,31/01/2024,6:00 PM,1 kN,x\n1,1 Feb 2024,07:00:01.5,2 kN,\nTotal,,,3,\n".into(),
        format!("Title\n\n{}", CSV.replace(',', "\";\"").replace('.', ",")),
    ];
    fuzz(&seeds.map(String::into_bytes), |bytes| reads(&model, bytes));
}

#[test]
fn arff_files() {
    let (model, seeds) = (
        fit(&arff::dense()),
        [arff::dense(), arff::sparse(), arff::TYPED.into()],
    );
    fuzz(&seeds.map(String::into_bytes), |bytes| reads(&model, bytes));
}

#[test]
fn compressed_files() {
    let model = fit(CSV);
    fuzz(&compressed::files(), |bytes| reads(&model, bytes));
}

#[test]
#[cfg(feature = "parquet")]
fn parquet_files() {
    fuzz(&[parquets::typed(1)], |bytes| read(bytes).is_ok());
}

#[test]
#[cfg(feature = "excel")]
fn workbook_files() {
    fuzz(&[workbooks::book(&[("Data", CSV)])], |bytes| {
        read(bytes).is_ok()
    });
}

/// The body is mutated and then sealed with a right length and checksum, so that it reaches the decoder.
#[test]
fn model_files() {
    let old = |path: &std::path::PathBuf| std::fs::read(path).unwrap();
    let new = |path: &std::path::PathBuf| model_file::to_bytes(&model_file::load(path).unwrap());
    model_bodies(Vec::from_iter(for_ever::models(1).iter().map(old)));
    let both = [1, 2].map(for_ever::models).concat();
    model_bodies(Vec::from_iter(both.iter().map(new)));
}

fn model_bodies(files: Vec<Vec<u8>>) {
    let bodies: Vec<Vec<u8>> = files
        .iter()
        .map(|file| file[20..file.len() - 32].to_vec())
        .collect();
    fuzz(&bodies, |body| {
        let mut bytes = [&files[0][..12], &(body.len() as u64).to_le_bytes(), &body].concat();
        bytes.extend(Sha256::digest(&bytes));
        let mut loaded = None;
        let allocated = allocated_by(|| loaded = model_file::from_bytes("m", &bytes).ok());
        // The most is a number or two for each feature, of which there is a stated limit.
        assert!(allocated < 128 << 20, "{allocated} bytes");
        loaded.is_some_and(|model| {
            let _ = scores(&model, for_ever::ROWS);
            let _ = model.row_scorer().scores(&vec![0.5; model.schema().inputs]);
            let _ = (model.kernel_shares(), model.feature_ranking());
            model_file::from_bytes("copy", &model_file::to_bytes(&model)).is_ok()
        })
    });
}

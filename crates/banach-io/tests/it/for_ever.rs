//! The files of each release open and predict the same for ever. Never regenerate them.

use crate::{assert_close, open, scores};
use banach_io::{ReadOptions, model_file};
use banach_models::{Model, Warnings};
use faer::{Mat, MatRef};
use serde_json::Value;
use std::path::{Path, PathBuf};

pub const ROWS: &str = include_str!("../version-1/rows.csv");

fn folder(version: u32) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("tests/version-{version}"))
}

pub fn models(version: u32) -> Vec<PathBuf> {
    let mut paths: Vec<PathBuf> = std::fs::read_dir(folder(version))
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .filter(|path| path.extension().is_some_and(|end| end == "banach"))
        .collect();
    paths.sort();
    paths
}

fn list(numbers: &Value) -> Vec<f64> {
    serde_json::from_value(numbers.clone()).unwrap()
}

#[test]
fn version_1_files_predict_as_they_did() {
    check_predictions(1, 13);
}

#[test]
fn version_2_files_predict_as_they_did() {
    check_predictions(2, 14);
}

fn expectations(version: u32) -> Value {
    serde_json::from_slice(&std::fs::read(folder(version).join("expected.json")).unwrap()).unwrap()
}

fn check_predictions(version: u32, count: usize) {
    let all = expectations(version);
    assert_eq!(
        (models(version).len(), all.as_object().unwrap().len()),
        (count, count)
    );
    for path in models(version) {
        let expected = &all[path.file_stem().unwrap().to_str().unwrap()];
        let model = model_file::load(&path).unwrap();
        let report = banach_io::export::report_json(&model);
        for (key, value) in expected["report"].as_object().unwrap() {
            assert_eq!(report[key], *value, "{key} of {}", path.display());
        }
        let found = scores(&model, expected["rows"].as_str().unwrap_or(ROWS)).unwrap();
        assert_close(&found, &list(&expected["scores"]), 1e-9);
        check_head(&model, expected);
        if model.classes().is_some() {
            let outputs = model.schema().outputs();
            let first = MatRef::from_row_major_slice(&found[..outputs], 1, outputs);
            let chances = model.probabilities(first).unwrap();
            let chances: Vec<f64> = chances.row(0).iter().copied().collect();
            assert_close(&chances, &list(&expected["first_probabilities"]), 1e-9);
        }
    }
}

/// The intervals, novelty and explanations, where a file is expected to have them.
fn check_head(model: &Model, expected: &Value) {
    let (rows, warnings) = (
        expected["rows"].as_str().unwrap_or(ROWS),
        &mut Warnings::default(),
    );
    let mut tables = open(rows, &ReadOptions::default())
        .unwrap()
        .stream_for(model.schema(), warnings)
        .unwrap();
    let table = tables.next_table(warnings).unwrap().unwrap();
    let predicted = model.predict(table, warnings).unwrap();
    let first = |all: Mat<f64>| Vec::from_iter(all.row(0).iter().copied());
    let parts = [
        (
            "first_highs",
            predicted.intervals(0.8).map(|[_, highs]| first(highs)),
        ),
        ("novelty", predicted.novelty()),
        (
            "first_explanation",
            predicted.contributions(None).map(first),
        ),
    ];
    for (key, found) in parts.into_iter().filter(|part| expected[part.0].is_array()) {
        assert_close(&found.unwrap(), &list(&expected[key]), 1e-6);
    }
}

#[test]
fn no_file_loses_anything_when_it_is_saved_again() {
    for path in [1, 2].into_iter().flat_map(models) {
        let old = model_file::load(&path).unwrap();
        let new = model_file::from_bytes("copy", &model_file::to_bytes(&old)).unwrap();
        let stages = |model: &Model| {
            (
                model.preprocessing().clone(),
                model.expansion().clone(),
                model.additive().to_vec(),
                model.head().clone(),
                model.report().clone(),
            )
        };
        assert_eq!(stages(&new), stages(&old), "{}", path.display());
    }
}

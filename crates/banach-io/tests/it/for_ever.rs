//! Files of format version 1 open and predict the same for ever. Never regenerate them.

use crate::{assert_close, scores};
use banach_io::model_file;
use std::path::{Path, PathBuf};

pub const ROWS: &str = include_str!("../version-1/rows.csv");

pub fn models() -> impl Iterator<Item = PathBuf> {
    let folder =
        std::fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/version-1")).unwrap();
    let mut paths: Vec<PathBuf> = folder.map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    paths.into_iter().filter(|path| {
        path.extension()
            .is_some_and(|extension| extension == "banach")
    })
}

#[test]
fn version_1_files_predict_as_they_did() {
    let expected: serde_json::Value =
        serde_json::from_str(include_str!("../version-1/expected.json")).unwrap();
    assert_eq!(models().count(), expected.as_object().unwrap().len());
    for path in models() {
        let expected = &expected[path.file_stem().unwrap().to_str().unwrap()];
        let model = model_file::load(&path).unwrap();
        let report = banach_io::export::report_json(&model);
        for key in [
            "terms",
            "classes",
            "status",
            "certified_over",
            "loss",
            "penalty",
            "objective",
        ] {
            assert_eq!(report[key], expected[key], "{key} of {}", path.display());
        }
        let rows = expected["rows"].as_str().unwrap_or(ROWS);
        let due: Vec<f64> = serde_json::from_value(expected["scores"].clone()).unwrap();
        assert_close(&scores(&model, rows).unwrap(), &due, 1e-9);
    }
}

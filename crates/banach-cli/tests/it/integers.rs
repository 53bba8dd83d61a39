//! Exports in whole numbers, and budgets of flash.

use crate::{Folder, number, project};

#[test]
fn every_shape_keeps_its_scores_in_whole_numbers() {
    let (folder, pinned) = (Folder::new(), "crates/banach-io/tests/version-2");
    for name in ["projection", "axes", "scales", "stages", "targets"] {
        let path = project().join(format!("{pinned}/{name}.banach"));
        folder.write("m", std::fs::read(path).unwrap());
        let error = number(&folder.json("export m --format rust -o m.rs")["error"]);
        assert!(error <= 0.002, "{name}: {error}");
    }
}

#[test]
fn flash_too_small_for_terms_holds_a_spline() {
    let folder = Folder::new();
    let said = folder.run("fit train.csv -o m --flash 700 --terms 3");
    assert!(said.contains("bytes, a spline with"), "{said}");
    // A constant gets 0.70.
    assert!(number(&folder.json("score m test.csv")["accuracy"]) > 0.77);
}

#[test]
fn flash_too_small_for_numbers_holds_categories() {
    let folder = Folder::new();
    let row = |at: usize| {
        let (x, kind) = (at * 37 % 101, at % 2);
        format!("{x},{},{}.5\n", ["a", "b"][kind], x + 40 * kind)
    };
    let rows = String::from_iter((0..120).map(row));
    folder.write("rows.csv", format!("x,kind,y\n{rows}"));
    let report = folder.json("fit rows.csv -o m --flash 400 --terms 1");
    // The number says more, but its code does not fit. A constant is off by 35, and the kind leaves 29.
    assert!(number(&report["train"]["rmse"]) < 31.0, "{report}");
}

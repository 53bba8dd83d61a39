//! The default model on tables with the traits of real ones, and its limits.

use super::{Folder, number};

const NOISE: f64 = 0.1;

/// A number in [0, 1) that looks random.
fn draw(row: usize, column: usize) -> f64 {
    let angle = (row * 7919 + column * 104_729 + 1) as f64;
    (43_758.545_3 * (angle * 12.989_8).sin()).rem_euclid(1.0)
}

/// Writes `train.csv` and `test.csv`. `cells` turns a row's number, three inputs in [−1, 1] and
/// their noisy target into its line.
fn with_table(header: &str, cells: impl Fn(usize, [f64; 3], f64) -> String) -> Folder {
    let line = |row: usize| {
        let x = [0, 1, 2].map(|column| 2.0 * draw(row, column) - 1.0);
        let noise = NOISE * 12_f64.sqrt() * (draw(row, 3) - 0.5);
        cells(row, x, (2.0 * x[0]).sin() + x[0] * x[1] + x[2] + noise) + "\n"
    };
    let folder = Folder::new();
    for (name, rows) in [("train.csv", 0..500), ("test.csv", 500..800)] {
        folder.write(
            name,
            format!("{header}\n") + &String::from_iter(rows.map(line)),
        );
    }
    folder
}

fn with_plain_table() -> Folder {
    with_table("a,b,c,idle,y", |row, [a, b, c], y| {
        format!("{a},{b},{c},{},{y}", draw(row, 4))
    })
}

fn test_error(folder: &Folder, flags: &str) -> f64 {
    number(&folder.json(&format!("fit train.csv --test test.csv -o m {flags}"))["test"]["rmse"])
}

#[test]
fn units_tails_and_an_irrelevant_category_do_no_harm() {
    let folder = with_table("tiny,tail,c,shop,y", |row, [a, b, c], y| {
        let shop = (60.0 * draw(row, 4)) as usize;
        format!("{},{},{c},s{shop},{y}", 1e-6 * a, 1e4_f64.powf(b))
    });
    assert!(test_error(&folder, "") < 1.5 * NOISE);
}

#[test]
fn a_gap_is_information() {
    let folder = with_table("a,b,c,probe,y", |row, [a, b, c], y| match draw(row, 4) {
        probe if probe < 0.7 => format!("{a},{b},{c},{probe},{y}"),
        _ => format!("{a},{b},{c},,{}", y + 2.0),
    });
    assert!(test_error(&folder, "") < 1.5 * NOISE);
}

#[test]
fn past_the_training_range_a_prediction_never_folds_back() {
    let folder = with_plain_table();
    folder.run("fit train.csv -o m");
    folder.write(
        "far.csv",
        "a,b,c,idle\n0,0,1,0.5\n0,0,2,0.5\n0,0,5,0.5\n0,0,1000,0.5\n",
    );
    let far = folder.numbers("predict m far.csv").concat();
    assert!(
        (far[0] - 1.0).abs() < 2.0 * NOISE && far.is_sorted(),
        "{far:?}"
    );
}

#[test]
fn a_limit_on_inputs_keeps_those_that_matter() {
    let folder = with_plain_table();
    folder.run("fit train.csv -o m --max-inputs 2");
    folder.write(
        "rows.csv",
        "a,b,c,idle\n0.5,-1,0,0\n0.5,1,0,1\n-0.5,1,0,1\n0.5,1,1,1\n",
    );
    let scores = folder.numbers("predict m rows.csv").concat();
    assert_eq!(scores[0], scores[1]);
    assert!(
        scores[2] < scores[1] - 1.0 && scores[3] > scores[1] + 0.5,
        "{scores:?}"
    );
}

#[test]
fn a_limit_on_bytes_holds_and_the_fit_repeats() {
    let folder = with_plain_table();
    let free = folder.json("fit train.csv -o m");
    let limit = folder.bytes("m").len() * 9 / 10;
    let report = folder.json(&format!("fit train.csv -o m --max-bytes {limit}"));
    let first = folder.bytes("m");
    assert!(first.len() <= limit && free["terms"] != 0, "{report}");
    folder.run(
        report["repeat"]
            .as_str()
            .unwrap()
            .strip_prefix("banach ")
            .unwrap(),
    );
    assert_eq!(folder.bytes("m"), first);
}

#[test]
fn epsilon_suits_several_targets_in_large_units() {
    let folder = Folder::new();
    let line = |row| {
        let x = 2.0 * draw(row, 0) - 1.0;
        format!("{x},{},{}\n", 1000.0 * x, 500.0 * x * x)
    };
    folder.write(
        "rows.csv",
        "x,y,z\n".to_owned() + &String::from_iter((0..30).map(line)),
    );
    let fit = "fit rows.csv --target y,z --loss epsilon-insensitive --terms 2 --max-iter 2 -o m";
    for epsilon in ["", "--epsilon 20"] {
        let report = folder.json(&format!("{fit} {epsilon}"));
        assert!(number(&report["train"]["r2"]) > 0.8, "{report}");
    }
}

//! What each command prints and writes.

use crate::{Folder, GIVEN, number};
use serde_json::Value;

fn cells(csv: &str) -> Vec<Vec<&str>> {
    csv.lines()
        .skip(1)
        .map(|line| line.split(',').collect())
        .collect()
}

#[test]
fn the_report_the_export_and_the_predictions_tell_one_story() {
    let folder = Folder::new();
    let fit = folder.json(&format!(
        "fit train.csv -o m --test test.csv --ignore design {GIVEN}"
    ));
    for (key, value) in [
        ("task", "classify"),
        ("status", "optimal"),
        ("certified_over", "data"),
    ] {
        assert_eq!(fit[key], value);
    }
    assert_eq!(
        [&fit["rows"], &fit["features"], &fit["bytes"]],
        [300, 4, folder.bytes("m").len()]
    );
    assert!(number(&fit["gap"]) <= 1e-6 && number(&fit["seconds"]) > 0.0);

    // The objective, recomputed from the export and the file alone.
    folder.run("export m --format json -o m.json");
    let model: Value = serde_json::from_str(&folder.text("m.json")).unwrap();
    let terms = 0..fit["terms"].as_u64().unwrap() as usize;
    let weight = |term: usize| number(&model["weights"][term][0]);
    let mut objective: f64 = terms.clone().map(|term| weight(term).abs()).sum();
    let (train, scores) = (
        folder.text("train.csv"),
        folder.numbers("predict m train.csv --scores"),
    );
    for (row, score) in cells(&train).iter().zip(&scores) {
        let x = |j: usize| {
            (row[j + 1].parse::<f64>().unwrap() - number(&model["shift"][j]))
                / number(&model["scale"][j])
        };
        let distance = |term: usize| {
            (0..4)
                .map(|j| (x(j) - number(&model["centres"][term][j])).powi(2))
                .sum::<f64>()
        };
        let f = number(&model["bias"][0])
            + terms
                .clone()
                .map(|t| weight(t) * (-distance(t) / 8.0).exp())
                .sum::<f64>();
        assert!((f - score[0]).abs() < 1e-10);
        objective += 0.5 * (f - if row[5] == "yes" { 1.0 } else { -1.0 }).powi(2);
    }
    assert!((objective / number(&fit["objective"]) - 1.0).abs() < 1e-9);

    let (test, predicted) = (folder.text("test.csv"), folder.run("predict m test.csv"));
    let right = cells(&test)
        .iter()
        .zip(predicted.lines())
        .filter(|(row, label)| row[5] == *label)
        .count();
    let score = folder.json("score m test.csv");
    assert_eq!(
        [&score["accuracy"], &fit["test"]["accuracy"]],
        [right as f64 / 300.0; 2]
    );
    assert_eq!(
        number(&score["confusion"][0][0]) + number(&score["confusion"][1][1]),
        right as f64
    );
    assert_eq!(folder.json("inspect m")["objective"], fit["objective"]);
}

#[test]
fn probabilities_add_up_and_agree_with_the_label_for_every_loss() {
    let folder = Folder::new();
    for (target, classes) in [
        ("failed", &["no", "yes"][..]),
        ("design", &["axial", "centrifugal", "screw"]),
    ] {
        for loss in [
            "square",
            "hinge",
            "squared-hinge",
            "logistic",
            "epsilon-insensitive",
        ] {
            folder.run(&format!(
                "fit train.csv -o m --target {target} --loss {loss} {GIVEN}"
            ));
            let labels = folder.run("predict m test.csv");
            for (chances, label) in folder
                .numbers("predict m test.csv --probabilities")
                .iter()
                .zip(labels.lines())
            {
                let chosen = chances[classes.iter().position(|class| *class == label).unwrap()];
                assert!(chances.iter().all(|&chance| chance <= chosen), "{loss}");
                assert!((chances.iter().sum::<f64>() - 1.0).abs() < 1e-12);
            }
        }
    }
}

#[test]
fn an_automatic_fit_beats_a_constant_and_its_flags_repeat_it_on_any_threads() {
    let folder = Folder::new();
    let fit = folder.json("fit train.csv -o m --test test.csv --seed 3 --class-weight balanced");
    assert!(
        number(&fit["held_out"]["accuracy"])
            > number(&fit["held_out"]["constant"]["accuracy"]) + 0.15,
        "{fit}"
    );
    assert!(
        number(&fit["test"]["accuracy"]) > 0.8 && number(&fit["terms"]) <= 32.0,
        "{fit}"
    );
    let first = folder.run("predict m test.csv --scores");
    folder.run(&(fit["repeat"].as_str().unwrap().replacen("banach", "", 1) + " --threads 1"));
    assert_eq!(folder.run("predict m test.csv --scores"), first);
    // A plain model has a feature for each number and for each category.
    folder.run("fit train.csv -o m --shape plain --terms 4");
    assert_eq!(
        folder.json("inspect m")["feature_ranking"]
            .as_array()
            .unwrap()
            .len(),
        7
    );
}

#[test]
fn a_budget_of_bytes_bounds_the_file() {
    let folder = Folder::new();
    for flags in ["", "--terms 40", GIVEN, "--kernel linear"] {
        let fit = folder.json(&format!("fit train.csv -o m --max-bytes 1K {flags}"));
        assert!(
            folder.bytes("m").len() <= 1024 && number(&fit["terms"]) >= 1.0,
            "{flags}: {fit}"
        );
    }
}

#[test]
fn validation_rows_and_groups_set_the_split() {
    let folder = Folder::new();
    let fit = folder.json("fit train.csv -o m --validation test.csv --terms 4");
    assert_eq!([&fit["rows"], &fit["held_out"]["rows"]], [300, 300]);
    let path = folder.json("path train.csv --group design --width 2 --lambda 1");
    let train = folder.text("train.csv");
    let size = |design| cells(&train).iter().filter(|row| row[0] == design).count() as f64;
    assert!(
        ["axial", "centrifugal", "screw"]
            .map(size)
            .contains(&number(&path["path"][0]["held_out"]["rows"]))
    );
    assert_eq!(path["features"], 4);
}

#[test]
fn several_targets_several_kernels_and_a_warm_start() {
    let folder = Folder::new();
    let flags = "--target flow --target 4 --kernel matern --nu 1.5 --width 1,4 --lambda 5";
    let cold = folder.json(&format!("fit train.csv -o m {flags}"));
    assert_eq!(folder.numbers("predict m test.csv")[0].len(), 2);
    let kernels = folder.json("inspect m")["kernels"]
        .as_array()
        .unwrap()
        .clone();
    let total = |key: &str| {
        kernels
            .iter()
            .map(|kernel| number(&kernel[key]))
            .sum::<f64>()
    };
    assert!(
        kernels.len() == 2
            && (total("share") - 1.0).abs() < 1e-12
            && total("terms") == number(&cold["terms"])
    );

    folder.run(&format!("fit test.csv -o other {flags}"));
    let warm = folder.json(&format!("fit train.csv -o m --warm-start other {flags}"));
    assert!((number(&warm["objective"]) / number(&cold["objective"]) - 1.0).abs() < 2e-6);
}

#[test]
fn paths_run_from_no_terms_to_many() {
    let folder = Folder::new();
    let path = folder.json("path train.csv --test test.csv --steps 4 -o path.svg");
    let steps = path["path"].as_array().unwrap();
    assert_eq!(
        (steps.len(), &steps[0]["lambda"], number(&steps[0]["terms"])),
        (4, &path["lambda_max"], 0.0)
    );
    assert!(
        steps.iter().all(|step| number(&step["gap"]) <= 1e-6)
            && folder.text("path.svg").contains("held out")
    );
    let alone = folder.json(&format!(
        "fit train.csv -o m --test test.csv --width {} --lambda {}",
        path["width"], steps[2]["lambda"]
    ));
    assert_eq!(alone["test"]["accuracy"], steps[2]["held_out"]["accuracy"]);

    let grown = folder.json("path train.csv --terms 6,2");
    assert!(number(&grown["path"][0]["terms"]) <= 2.0 && number(&grown["path"][1]["terms"]) <= 6.0);
    assert_eq!(
        [0, 1].map(|at| number(&grown["path"][at]["budget"])),
        [2.0, 6.0]
    );

    let table = folder.run("path train.csv --terms 1,2,2 --width 2 --centres data -o path.svg");
    assert!(
        table.contains("\nbudget ") && table.contains("\n2, 2 "),
        "{table}"
    );
    let svg = folder.text("path.svg");
    assert!(svg.contains("budget of terms") && svg.contains(">2<") && !svg.contains(">1.2<"));
}

#[test]
fn labels_stay_text_in_predictions_and_pictures() {
    let folder = Folder::new();
    folder.write(
        "odd.csv",
        "<x>&,y\n0,\"a,\"\"b\"\n1,\"a,\"\"b\"\n4,</svg>\n5,</svg>\n",
    );
    folder.run("fit odd.csv -o m --width 1 --lambda 0.01");
    assert_eq!(
        folder.run("predict m odd.csv"),
        "\"a,\"\"b\"\n\"a,\"\"b\"\n</svg>\n</svg>\n"
    );
    folder.run("plot m odd.csv -o m.svg");
    let svg = folder.text("m.svg");
    assert!(svg.contains("&lt;x&gt;&amp;") && svg.contains("&lt;/svg&gt;"));
}

#[test]
fn each_kind_of_model_gets_its_picture() {
    let folder = Folder::new();
    let two = "--ignore design --ignore age --ignore flow";
    for (flags, with_rows, without) in [
        ("", "Confusion matrix", "Weights"),
        ("--target flow", "predicted flow", "Weights"),
        (two, "centres", "vibration"),
        (&format!("{two} --ignore failed"), "rows", "model"),
    ] {
        folder.run(&format!(
            "fit train.csv -o m --width 1 --lambda 0.5 {flags}"
        ));
        folder.run("plot m test.csv -o rows.svg");
        folder.run("plot m -o alone.svg");
        assert!(
            folder.text("rows.svg").contains(with_rows)
                && folder.text("alone.svg").contains(without),
            "{flags}"
        );
    }
    let digits = crate::project().join("datasets/mnist-7-9");
    for part in ["images-idx3", "labels-idx1"] {
        folder.write(
            part,
            std::fs::read(digits.join(format!("t10k-{part}-ubyte.gz"))).unwrap(),
        );
    }
    folder.run("fit images-idx3 --labels labels-idx1 -o m --width 4.8 --lambda 30");
    folder.run("plot m -o m.svg");
    assert!(folder.text("m.svg").to_lowercase().contains("centres"));
    assert!(number(&folder.json("score m images-idx3 --labels labels-idx1")["accuracy"]) > 0.8);
}

#[test]
fn rows_come_from_standard_input() {
    let folder = Folder::new();
    folder.run(&format!("fit train.csv -o m {GIVEN}"));
    let rows = std::fs::File::open(folder.0.path().join("test.csv")).unwrap();
    let piped = folder.command("predict m -").stdin(rows).output().unwrap();
    assert_eq!(piped.stdout, folder.run("predict m test.csv").into_bytes());
}

#[test]
fn awkward_but_sound_tables_fit() {
    let folder = Folder::new();
    let train: String = folder
        .text("train.csv")
        .split_inclusive('\n')
        .take(21)
        .collect();
    folder.write("once.csv", &train);
    folder.write(
        "twice.csv",
        train.clone() + train.split_once('\n').unwrap().1,
    );
    folder.write(
        "constant.csv",
        train
            .lines()
            .map(|line| {
                format!(
                    "{},{line}\n",
                    if line.starts_with("design") {
                        "site"
                    } else {
                        "0.1"
                    }
                )
            })
            .collect::<String>(),
    );
    let once = folder.json("fit once.csv -o once --width 2 --lambda 0.1 --tol 1e-10");
    let expected = folder.numbers("predict once once.csv --scores");
    for (name, lambda) in [("twice", 0.2), ("constant", 0.1)] {
        let fit = folder.json(&format!(
            "fit {name}.csv -o m --width 2 --lambda {lambda} --tol 1e-10"
        ));
        assert_eq!(fit["terms"], once["terms"], "{name}");
        let scores = folder.numbers(&format!("predict m {name}.csv --scores"));
        assert!(
            scores
                .iter()
                .zip(&expected)
                .all(|(a, b)| (a[0] - b[0]).abs() < 1e-4),
            "{name}"
        );
    }
    folder.write("rare.csv", train + "screw,30,60,2,5,unsure\n");
    assert_eq!(
        folder.json("fit rare.csv -o m")["classes"]
            .as_array()
            .unwrap()
            .len(),
        3
    );
}

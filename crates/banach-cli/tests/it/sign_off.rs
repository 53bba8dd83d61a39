//! Intervals, novelty, explanations, thresholds and the page.

use crate::{Folder, GIVEN, number};

#[test]
fn contributions_sum_to_the_score_in_every_kind_of_model() {
    let folder = Folder::new();
    for settings in [
        GIVEN,
        "--terms 3",
        "--kernel spline",
        "--kernel polynomial --lambda 1",
    ] {
        for target in ["failed", "design", "flow"] {
            folder.run(&format!("fit train.csv -o m --target {target} {settings}"));
            let scores = folder.numbers("predict m test.csv --scores");
            let parts = folder.numbers("predict m test.csv --explain");
            for (scores, parts) in scores.iter().zip(&parts) {
                let highest = scores.iter().copied().fold(f64::MIN, f64::max);
                assert_eq!(parts.len(), 6);
                assert!(
                    (parts.iter().sum::<f64>() - highest).abs() < 1e-9,
                    "{target} {settings}"
                );
            }
            let report = folder.json("inspect m");
            let shares = report["importance"].as_object().unwrap();
            let total: f64 = shares.values().map(number).sum();
            assert!(shares.len() == 5 && ((total - 1.0).abs() < 1e-9 || report["terms"] == 0));
        }
    }
}

#[test]
fn a_table_has_each_answer_under_its_name() {
    let folder = Folder::new();
    folder.run(&format!("fit train.csv -o m --target flow {GIVEN}"));
    folder.run("predict m test.csv -o all.csv --interval 0.8 --novelty --explain");
    let table = folder.text("all.csv");
    assert!(
        table.starts_with("flow,low,high,novelty,base,from_design,"),
        "{table}"
    );
    let alone = ["--interval 0.8", "--novelty", "--explain"]
        .map(|flag| folder.run(&format!("predict m test.csv {flag}")));
    let last = alone.each_ref().map(|text| text.lines().last().unwrap());
    assert_eq!(table.lines().last().unwrap(), last.join(","));
    let rows = folder.numbers("predict m test.csv --interval 0.8");
    assert!(rows.iter().all(|row| row[1] < row[0] && row[0] < row[2]));
}

#[test]
fn a_threshold_moves_the_labels_and_nothing_else() {
    let folder = Folder::new();
    folder.run("fit train.csv -o even --terms 3");
    let report = folder.json("fit train.csv -o keen --terms 3 --min-recall 0.97");
    assert!(number(&report["threshold"]["recall"]) >= 0.97);
    let predict = |model: &str, flag: &str| folder.run(&format!("predict {model} test.csv {flag}"));
    assert_eq!(
        predict("even", "--probabilities"),
        predict("keen", "--probabilities")
    );
    assert_ne!(predict("even", ""), predict("keen", ""));
    let scores = folder.numbers("predict keen test.csv --scores");
    for (score, label) in scores.iter().zip(predict("keen", "").lines()) {
        let later = score[0] > number(&report["threshold"]["score"]);
        assert_eq!(report["classes"][usize::from(later)], label);
    }
}

#[test]
fn the_head_gives_way_to_a_budget() {
    let folder = Folder::new();
    for bytes in [1100, 1500] {
        folder.run(&format!(
            "fit train.csv -o m {GIVEN} --min-recall 0.9 --max-bytes {bytes}"
        ));
        assert!(folder.bytes("m").len() <= bytes);
        assert!(folder.json("inspect m")["threshold"].is_object());
    }
}

#[test]
fn a_model_for_flash_has_a_head_too() {
    let folder = Folder::new();
    folder.run("fit train.csv -o m --flash 900 --terms 2 --min-recall 0.9");
    assert!(folder.json("inspect m")["threshold"].is_object());
    for row in folder.numbers("predict m test.csv --scores --novelty --explain") {
        assert!((row[0] - row[2..].iter().sum::<f64>()).abs() < 1e-9);
    }
}

#[test]
fn the_page_keeps_text_as_text_and_asks_for_nothing() {
    let folder = Folder::new();
    let mut text = folder.text("train.csv");
    for word in ["flow", "axial", "failed", "yes"] {
        text = text.replace(word, &format!("<script>{word}"));
    }
    folder.write("odd.csv", text);
    for (target, section) in [("", "Calibration"), ("--target 2", "Intervals")] {
        folder.run(&format!("fit odd.csv -o m --terms 3 {target}"));
        folder.run("report m odd.csv -o page.html");
        let page = folder
            .text("page.html")
            .replace("xmlns=\"http://www.w3.org/2000/svg\"", "");
        for expected in [
            section,
            "&lt;script&gt;axial",
            "&lt;script&gt;flow",
            "Certificate",
        ] {
            assert!(page.contains(expected), "{expected}");
        }
        for forbidden in ["<script", "http:", "https:", "src=", "href=", "url("] {
            assert!(!page.contains(forbidden), "{forbidden}");
        }
    }
}

#[test]
fn what_a_model_cannot_answer_is_a_wrong_call() {
    let folder = Folder::new();
    folder.run(&format!("fit train.csv -o classes {GIVEN}"));
    folder.run(&format!("fit train.csv -o values --target flow {GIVEN}"));
    for (arguments, cause) in [
        ("predict classes test.csv --interval 0.9", "regression"),
        ("predict values test.csv --interval 90", "such as 0.9"),
        (
            "predict values test.csv --interval 0.9999",
            "smaller --interval",
        ),
        (
            "fit train.csv -o m --target flow --min-recall 0.9",
            "two classes",
        ),
        ("fit train.csv -o m --min-recall 90", "shares"),
        (
            "fit train.csv -o m --min-recall 0.9 --positive maybe",
            "no class `maybe`",
        ),
    ] {
        let output = folder.command(arguments).output().unwrap();
        let message = String::from_utf8_lossy(&output.stderr);
        assert!(
            output.status.code() == Some(2) && message.contains(cause),
            "{arguments}: {message}"
        );
    }
}

#[test]
fn unused_columns_and_unseen_categories_are_told_as_such() {
    let folder = Folder::new();
    folder.run("fit train.csv -o m --max-inputs 1 --terms 1");
    folder.run("report m -o page.html");
    assert_eq!(folder.text("page.html").matches(">unused<").count(), 4);

    let text = folder.text("test.csv");
    folder.write(
        "new.csv",
        text.replace("axial", "steam").replace("screw", "gear"),
    );
    let said = folder.command("predict m new.csv").output().unwrap().stderr;
    assert_eq!(
        String::from_utf8_lossy(&said).matches("not seen").count(),
        1
    );
}

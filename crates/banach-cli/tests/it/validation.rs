//! Leaks of each kind, and independent tables that must set nothing off.

use fastrand::Rng;
use serde_json::Value;

use super::Folder;

fn normal(rng: &mut Rng) -> f64 {
    (0..12).map(|_| rng.f64()).sum::<f64>() - 6.0
}

fn normals(rng: &mut Rng) -> [f64; 3] {
    [(); 3].map(|()| normal(rng))
}

fn cells([a, b, c]: [f64; 3]) -> String {
    format!("{a:.4},{b:.4},{c:.4}")
}

fn label(is_yes: bool) -> &'static str {
    if is_yes { "yes" } else { "no" }
}

fn number(value: &Value) -> f64 {
    value.as_f64().unwrap()
}

fn independent(rows: usize, seed: u64) -> Vec<String> {
    let rng = &mut Rng::with_seed(seed);
    let row = |_| {
        let x = normals(rng);
        format!("{},{:.4}", cells(x), x[0] - x[1] + 0.5 * normal(rng))
    };
    (0..rows).map(row).collect()
}

/// Several readings of each of some things, whose labels are random.
fn readings(things: usize, each: usize, noise: f64) -> Vec<String> {
    let (rng, mut rows) = (&mut Rng::with_seed(3), Vec::new());
    for _ in 0..things {
        let (x, y) = (normals(rng), label(rng.bool()));
        rows.extend(
            (0..each).map(|_| format!("{},{y}", cells(x.map(|x| x + noise * normal(rng))))),
        );
    }
    rows
}

/// Random walks, of which the target is one more.
fn walks(rows: usize, seed: u64) -> Vec<String> {
    let (rng, mut x, mut y) = (&mut Rng::with_seed(seed), [0.0; 3], 0.0);
    let row = |_| {
        (x, y) = (x.map(|x| x + normal(rng)), y + normal(rng));
        format!("{},{y:.3}", cells(x))
    };
    (0..rows).map(row).collect()
}

fn prefixed(rows: Vec<String>, cell: impl Fn(usize) -> String) -> Vec<String> {
    let row = |(at, row)| format!("{},{row}", cell(at));
    rows.into_iter().enumerate().map(row).collect()
}

fn minute(at: usize) -> String {
    format!("2024-03-01 {:02}:{:02}:00", at / 60, at % 60)
}

fn shuffled(mut rows: Vec<String>) -> Vec<String> {
    Rng::with_seed(1).shuffle(&mut rows);
    rows
}

fn sorted_by(mut rows: Vec<String>, column: usize) -> Vec<String> {
    let key = |row: &String| row.split(',').nth(column).unwrap().parse::<f64>().unwrap();
    rows.sort_by(|a, b| key(a).total_cmp(&key(b)));
    rows
}

impl Folder {
    fn table(&self, name: &str, header: &str, rows: &[String]) {
        self.write(name, format!("{header}\n{}\n", rows.join("\n")));
    }

    fn fitted(&self, header: &str, rows: &[String], options: &str) -> Value {
        self.table("rows.csv", header, rows);
        self.json(&format!("fit rows.csv -o model --threads 1 {options}"))
    }

    /// The split, its reason, and the number of features.
    fn verdict(&self, header: &str, rows: &[String], options: &str) -> String {
        let fit = self.fitted(header, rows, &format!("--kernel linear {options}"));
        let word = |key: &str| fit["held_out"][key].as_str().unwrap();
        format!("{} {} {}", word("split"), word("reason"), fit["features"])
    }

    fn complaints(&self, arguments: &str) -> String {
        String::from_utf8(self.command(arguments).output().unwrap().stderr).unwrap()
    }
}

#[test]
fn independent_rows_get_a_random_split_however_they_are_sorted() {
    let folder = Folder::new();
    for (seed, rows) in [25, 40, 60, 100, 300, 1000].into_iter().enumerate() {
        let rows = independent(rows, seed as u64);
        assert_eq!(folder.verdict("a,b,c,y", &rows, ""), "random independent 3");
        for column in [0, 3] {
            let verdict = folder.verdict("a,b,c,y", &sorted_by(rows.clone(), column), "");
            assert!(
                verdict.starts_with("random"),
                "{} rows by {column}: {verdict}",
                rows.len()
            );
        }
    }
    let rng = &mut Rng::with_seed(9);
    let mut discrete = |_| format!("{},{},{}", rng.u8(..4), rng.u8(..5), label(rng.bool()));
    let discrete = Vec::from_iter((0..400).map(&mut discrete));
    assert_eq!(
        folder.verdict("a,b,y", &discrete, ""),
        "random independent 2"
    );
    for (name, store) in [("region", 20), ("store_id", 1)] {
        let rows = prefixed(independent(400, 1), |at| format!("S{}", at / store % 20));
        assert_eq!(
            folder.verdict(&format!("{name},a,b,c,y"), &rows, ""),
            "random independent 23"
        );
    }
    let dated = shuffled(prefixed(independent(200, 1), minute));
    assert!(
        folder
            .verdict("when,a,b,c,y", &dated, "")
            .starts_with("random independent")
    );
}

#[test]
fn each_kind_of_leak_gets_its_split() {
    let folder = Folder::new();
    let pumps = prefixed(readings(30, 6, 0.05), |at| format!("P{}", at / 6));
    let subjects = prefixed(readings(12, 20, 0.8), |at| (at / 20).to_string());
    let seconds = prefixed(walks(200, 1), |at| (at * 5).to_string());
    let cases = [
        ("a,b,c,y", shuffled(readings(60, 4, 0.0)), "random copies 3"),
        ("a,b,c,y", readings(30, 6, 0.05), "blocks neighbours 3"),
        ("a,b,c,y", readings(10, 50, 0.2), "blocks neighbours 3"),
        (
            "a,b,c,y",
            shuffled(readings(40, 5, 0.02)),
            "blocks near-copies 3",
        ),
        ("pump,a,b,c,y", shuffled(pumps), "blocks groups 3"),
        ("subject,a,b,c,y", shuffled(subjects), "blocks groups 3"),
        ("a,b,c,y", walks(300, 1), "blocks neighbours 3"),
        ("seconds,a,b,c,y", seconds, "time ordered 4"),
        (
            "when,a,b,c,y",
            prefixed(walks(200, 1), minute),
            "time ordered 4",
        ),
        (
            "when,a,b,c,y",
            prefixed(walks(200, 1), |at| minute(500 - at)),
            "time ordered 4",
        ),
    ];
    for (header, rows, expected) in cases {
        assert_eq!(folder.verdict(header, &rows, ""), expected, "{header}");
        assert!(
            folder
                .verdict(header, &rows, "--split random")
                .starts_with("random asked")
        );
    }
    let rows = independent(100, 1);
    assert_eq!(
        folder.verdict("a,b,c,y", &rows, "--split blocks"),
        "blocks asked 3"
    );
    assert_eq!(
        folder.verdict("a,b,c,y", &rows, "--split time"),
        "time asked 3"
    );
    assert_eq!(folder.verdict("a,b,c,y", &rows, "--time c"), "time asked 3");
}

#[test]
fn random_labels_are_not_claimed_to_be_learned() {
    let folder = Folder::new();
    let accuracy = |rows: &[String], options: &str| {
        let fit = folder.fitted(
            "a,b,c,y",
            rows,
            &format!("--width 0.3 --penalty rkhs {options}"),
        );
        number(&fit["held_out"]["accuracy"])
    };
    for rows in [
        shuffled(readings(60, 4, 0.0)),
        readings(40, 6, 0.05),
        shuffled(readings(50, 5, 0.02)),
    ] {
        assert!(accuracy(&rows, "--split random") > 0.9);
        assert!(accuracy(&rows, "") < 0.72);
    }
}

#[test]
fn a_grid_is_interpolated_and_a_doubt_gives_both_scores() {
    let (folder, rng) = (Folder::new(), &mut Rng::with_seed(2));
    let point = |a: f64, b: f64, x: f64| format!("{a:.3},{b:.3},{x},{:.4}", a - b + 0.1 * x);
    let grid = (0..360).map(|at| {
        point(
            f64::from(at / 60),
            f64::from(at / 12 % 5),
            f64::from(at % 12),
        )
    });
    assert_eq!(
        folder.verdict("a,b,x,y", &Vec::from_iter(grid), ""),
        "random sorted 3"
    );
    let settings = Vec::from_iter((0..30).map(|_| normals(rng)));
    let sweeps = settings
        .iter()
        .flat_map(|own| (0..12).map(|x| point(own[0], own[1], f64::from(x))));
    let held = &folder.fitted(
        "a,b,x,y",
        &Vec::from_iter(sweeps),
        "--width 0.3 --penalty rkhs",
    )["held_out"];
    assert_eq!([&held["split"], &held["reason"]], ["blocks", "unclear"]);
    assert!(number(&held["rmse"]) > 2.0 * number(&held["random"]["rmse"]));
}

#[test]
fn an_unrelated_drift_gets_no_credit() {
    let held =
        &Folder::new().fitted("when,a,b,c,y", &prefixed(walks(120, 1), minute), "")["held_out"];
    assert!(number(&held["rmse"]) >= number(&held["constant"]["rmse"]));
}

#[test]
fn a_drifting_log_is_explained_and_drawn_over_its_dates() {
    let folder = Folder::new();
    let rows =
        Vec::from_iter((0..120).map(|at| format!("{},{:.3}", at * 7 % 5, f64::from(at).sqrt())));
    folder.table("log.csv", "when,a,y", &prefixed(rows, minute));
    let said = folder.complaints("fit log.csv -o m --kernel linear");
    assert!(
        said.contains("drifts with column `when`") && !said.contains("--ignore"),
        "{said}"
    );
    folder.run("plot m log.csv -o m.svg");
    assert!(folder.text("m.svg").contains(">01 Mar 01:00<"));
}

#[test]
fn ids_are_left_out_and_axes_are_not() {
    let folder = Folder::new();
    let by_target = sorted_by(independent(100, 1), 3);
    let serials = prefixed(by_target.clone(), |at| (5000 + 7 * at + at % 3).to_string());
    let numbers = shuffled(prefixed(independent(100, 1), |at| at.to_string()));
    let addresses = prefixed(by_target, |at| format!("u{}@example.com", at.max(1)));
    for rows in [&serials, &numbers, &addresses] {
        assert!(
            folder
                .verdict("w,a,b,c,y", rows, "--keep w")
                .rsplit(' ')
                .next()
                != Some("3")
        );
        assert!(folder.verdict("w,a,b,c,y", rows, "").ends_with(" 3"));
        assert_eq!(folder.numbers("predict model rows.csv").len(), 100);
    }
    assert!(!String::from_utf8_lossy(&folder.bytes("model")).contains("example.com"));
    folder.write("bare.csv", serials.join("\n"));
    assert_eq!(
        folder.json("fit bare.csv -o model --kernel linear")["features"],
        3
    );
    assert_eq!(folder.numbers("predict model bare.csv").len(), 100);

    let wave = |at: usize| format!("{at},{},{:.4}", at * 37 % 11, (at as f64 / 9.0).sin());
    assert!(
        folder
            .verdict("x,z,y", &Vec::from_iter((0..100).map(wave)), "")
            .ends_with(" 2")
    );
    let line = Vec::from_iter((0..100).map(|at| format!("{at},{}", 0.5 * f64::from(at))));
    assert_eq!(folder.verdict("id,y", &line, ""), "random sorted 1");
}

#[test]
fn a_giveaway_is_named_and_copied_validation_rows_are_refused() {
    let (folder, rows) = (Folder::new(), independent(100, 1));
    let twin = |at: usize| format!("{}1", rows[at].rsplit(',').next().unwrap());
    folder.table("rows.csv", "invoice,a,b,c,y", &prefixed(rows.clone(), twin));
    let said = folder.complaints("fit rows.csv -o model --kernel linear");
    assert!(
        said.contains("`invoice` alone") && !said.contains("`a`"),
        "{said}"
    );
    folder.table("rows.csv", "a,b,c,y", &rows);
    folder.table("some.csv", "a,b,c,y", &shuffled(rows)[..30]);
    let said = folder.complaints("fit rows.csv -o other --validation some.csv");
    assert!(
        said.contains("30 of 30 validation rows are copies"),
        "{said}"
    );
}

#[test]
fn a_linear_model_that_is_as_good_is_returned_with_its_error() {
    let folder = Folder::new();
    let fit = folder.fitted("a,b,c,y", &independent(300, 1), "");
    let held = &fit["held_out"];
    assert_eq!(fit["certified_over"], "features");
    assert_eq!(held["rmse"], held["linear"]["rmse"]);
    // The RMSE of n normal errors has a standard error of σ/√(2n).
    let expected = 0.5 / (2.0 * number(&held["rows"])).sqrt();
    assert!((number(&held["standard_error"]) / expected - 1.0).abs() < 0.25);
    assert_eq!(&folder.json("inspect model")["held_out"], held);

    let weighted = "fit train.csv -o model --kernel linear --class-weight balanced";
    let held = &folder.json(weighted)["held_out"];
    assert!(number(&held["weighted_accuracy"]) != number(&held["accuracy"]));
    assert!(folder.run(weighted).contains("weighted accuracy"));
}

#[test]
fn a_fit_with_lambda_given_is_no_surer_than_held_out_rows_allow() {
    let (folder, rows) = (Folder::new(), readings(100, 1, 0.0));
    let fit = folder.fitted(
        "a,b,c,y",
        &rows,
        "--loss hinge --penalty rkhs --gamma 4 --lambda 0.01",
    );
    assert!(number(&fit["train"]["accuracy"]) > 0.98);
    let chances = folder.numbers("predict model rows.csv --probabilities");
    assert!(chances.iter().all(|row| (0.15..0.85).contains(&row[0])));
}

#[test]
fn score_gives_errors_and_a_paired_difference() {
    let folder = Folder::new();
    folder.run("fit train.csv -o model --width 2 --lambda 1");
    let ours = folder.run("predict model test.csv");
    folder.write("same.txt", &ours);
    let score = folder.json("score model test.csv --against same.txt");
    let (accuracy, against) = (number(&score["accuracy"]), &score["against"]);
    let binomial = (accuracy * (1.0 - accuracy) / 299.0).sqrt();
    assert!((number(&score["standard_error"]) - binomial).abs() < 1e-12);
    assert_eq!(
        [&against["difference"], &against["standard_error"]],
        [0.0, 0.0]
    );

    folder.write("never.csv", format!("prediction\n{}", "no\n".repeat(300)));
    let against = &folder.json("score model test.csv --against never.csv")["against"];
    let (changed, gain) = (
        ours.matches("yes").count() as f64 / 300.0,
        number(&against["difference"]),
    );
    assert!((accuracy - number(&against["accuracy"]) - gain).abs() < 1e-12);
    assert!(
        (number(&against["standard_error"]) - ((changed - gain * gain) / 299.0).sqrt()).abs()
            < 1e-12
    );
    folder.write("short.txt", "no\nyes\n");
    assert!(
        folder
            .complaints("score model test.csv --against short.txt")
            .contains("expected 300 rows")
    );

    folder.fitted("a,b,c,y", &independent(200, 1), "--kernel linear");
    folder.write("zeros.csv", format!("guess\n{}", "0.0\n".repeat(200)));
    let against = &folder.json("score model rows.csv --against zeros.csv")["against"];
    assert!(number(&against["difference"]) < -5.0 * number(&against["standard_error"]));
}

//! Splines, atoms in the file's units, and the picture of η.

use super::{Folder, number};

/// Two peaks of width 20 in a time of about 10⁵, with a small ripple for noise.
fn with_peaks() -> Folder {
    let row = |step: i32| {
        let time = f64::from(100_000 + 5 * step);
        let peak = |at: f64| (-(time - at).powi(2) / 800.0).exp();
        let ripple = 0.01 * f64::from(step * step).sin();
        format!(
            "{time},{}\n",
            3.0 * peak(100_151.0) - peak(100_382.0) + ripple
        )
    };
    let folder = Folder::new();
    folder.write(
        "peaks.csv",
        "time,signal\n".to_owned() + &String::from_iter((0..120).map(row)),
    );
    folder
}

#[test]
fn atoms_are_listed_in_the_units_of_the_file() {
    let folder = with_peaks();
    let deviation = 5.0 * ((120.0 * 120.0 - 1.0) / 12_f64).sqrt();
    let fit = format!("fit peaks.csv -o m --width {} --terms 2", 20.0 / deviation);
    assert!(folder.run(&fit).contains("(20 along `time`)"));
    let atoms = &folder.json("inspect m")["atoms"];
    for (index, (at, weight)) in [(100_151.0, 3.0), (100_382.0, -1.0)]
        .into_iter()
        .enumerate()
    {
        let atom = &atoms[index];
        assert!(
            (number(&atom["position"]["time"]) - at).abs() < 0.5,
            "{atom}"
        );
        assert!(
            (number(&atom["width"]["time"]) - 20.0).abs() < 1e-6,
            "{atom}"
        );
        assert!(
            (number(&atom["weights"][0]) - weight).abs() < 0.05,
            "{atom}"
        );
    }
    assert!(folder.run("inspect m").contains(" 10015"));
}

#[test]
fn eta_is_drawn_only_for_a_certified_fit_on_its_own_rows() {
    let folder = with_peaks();
    folder.write(
        "other.csv",
        folder.text("peaks.csv").replace("100150,", "100150,-"),
    );
    let refuses = |rows: &str| {
        let run = folder
            .command(&format!("plot m {rows} --dual -o eta.svg"))
            .output();
        run.unwrap().status.code() == Some(2)
    };
    for settings in [
        "--width 0.1 --centres free",
        "--width 0.1 --loss epsilon-insensitive",
        "--kernel spline",
    ] {
        folder.run(&format!("fit peaks.csv -o m --lambda 0.2 {settings}"));
        folder.run("plot m peaks.csv --dual -o eta.svg");
        assert!(
            folder.text("eta.svg").contains("−λ") && refuses("other.csv"),
            "{settings}"
        );
    }
    folder.run("fit peaks.csv -o m --width 0.1 --terms 1");
    assert!(refuses("peaks.csv"));
}

#[test]
fn a_spline_learns_from_gaps_and_keeps_to_its_budgets() {
    let folder = Folder::new();
    let row = |step: u32| {
        let (x, kind) = (f64::from(step % 40), ["a", "b", "c"][step as usize % 3]);
        let effect = 4.0 * f64::from(kind == "b");
        match step % 7 {
            0 => format!(",{kind},{}\n", 30.0 + effect),
            _ => format!("{x},{kind},{}\n", (x - 10.0).abs() + effect),
        }
    };
    folder.write(
        "gaps.csv",
        "x,kind,y\n".to_owned() + &String::from_iter((0..200).map(row)),
    );
    folder.write("new.csv", "x,kind\n50,a\n,b\n-5,b\n");
    let fit = folder.json("fit gaps.csv -o m --kernel spline --task regress");
    assert_eq!(
        (&fit["status"], &fit["certified_over"]),
        (&"optimal".into(), &"knots".into())
    );
    for (found, value) in folder
        .numbers("predict m new.csv")
        .iter()
        .zip([40.0, 34.0, 19.0])
    {
        assert!((found[0] - value).abs() < 0.05, "{found:?}");
    }
    let kept = folder.json("inspect m");
    assert_eq!(
        (&kept["terms"], &kept["knots"]),
        (&fit["terms"], &fit["knots"])
    );

    let given = "--kernel spline --lambda 0.1";
    let cold = folder.json(&format!("fit train.csv -o m {given}"));
    let warm = folder.json(&format!(
        "fit train.csv -o m {given} --warm-start m --max-iter 1"
    ));
    assert!((number(&warm["objective"]) / number(&cold["objective"]) - 1.0).abs() < 1e-6);
    folder.run(&format!("fit train.csv -o stopped {given} --max-iter 2"));
    let few = folder.json(&format!("fit train.csv -o m {given} --terms 4"));
    assert!(number(&few["terms"]) <= 4.0 && few["status"] == "local");
    let bytes = number(&cold["bytes"]) - 100.0;
    let small = folder.json(&format!("fit train.csv -o m {given} --max-bytes {bytes}"));
    assert!(number(&small["bytes"]) <= bytes && number(&small["terms"]) > 0.0);
    let path = &folder.json("path train.csv --kernel spline --steps 3")["path"];
    assert!(path[0]["terms"] == 0 && number(&path[2]["terms"]) > 4.0);
}

#[test]
fn narrow_peaks_are_followed_with_no_settings() {
    let row = |step: i32| {
        let peak = |at: i32| (-f64::from((step - at).pow(2)) / 32.0).exp();
        let ripple = 0.02 * f64::from(step * step).sin();
        let signal = peak(40) + 0.8 * peak(80) + 0.6 * peak(86) - peak(150);
        format!("{step},{}\n", signal + ripple)
    };
    let folder = Folder::new();
    folder.write("peaks.csv", String::from_iter((0..200).map(row)));
    let report = folder.json("fit peaks.csv -o m");
    // The ripple alone leaves 0.014.
    assert!(number(&report["held_out"]["rmse"]) < 0.02, "{report}");
    assert!(number(&report["terms"]) <= 6.0, "{report}");
}

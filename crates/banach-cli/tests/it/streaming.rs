//! Files that are past `--memory`, against the same files in memory.

use crate::*;

/// `rows` lines below a header, of which `line` writes each from its number and three random numbers.
fn table(header: &str, rows: usize, line: impl Fn(usize, [f64; 3]) -> String) -> String {
    let mut rng = fastrand::Rng::with_seed(1);
    let mut draw = || f64::from(rng.i32(-9999..=9999)) / 1e4;
    let lines = (0..rows).map(|row| line(row, [draw(), draw(), draw()]) + "\n");
    format!("{header}\n{}", String::from_iter(lines))
}

/// The report and the warnings of a fit that is streamed, and of one in memory.
fn both(folder: &Folder, arguments: &str) -> [(Value, String); 2] {
    ["1M", "1G"].map(|memory| {
        let line = format!("fit {arguments} -o {memory}.banach --memory {memory} --json -q");
        let output = folder.command(&line).output().unwrap();
        let report = serde_json::from_slice(&output.stdout).unwrap_or_default();
        (report, String::from_utf8(output.stderr).unwrap())
    })
}

/// A table whose first rows say little of its columns, and of which a sample holds all.
fn untidy() -> String {
    let header = "serial,day,a,kind,late,tick,flag,empty,weight,y";
    table(header, 9000, |row, [a, b, noise]| {
        let kind = match (b > 0.0, row) {
            (true, ..2000) => "Pump",
            (true, _) => "pump",
            (false, 8000..) => "valve",
            (false, _) => "",
        };
        let late = if row < 4000 {
            String::new()
        } else {
            b.to_string()
        };
        let tick = if row > 7000 && a > 0.0 { "x" } else { "" };
        let (day, flag, weight) = (1 + row / 600, row % 2 + row / 8990, u8::from(row >= 1500));
        let y = if row % 1000 == 7 {
            String::new()
        } else {
            (a + b + 0.1 * noise).to_string()
        };
        format!("s{row},01/{day:02}/2024,{a},{kind},{late},{tick},{flag},,{weight},{y}")
    })
}

#[test]
fn columns_are_settled_over_the_whole_file() {
    let folder = Folder::new();
    folder.write("rows.csv", untidy());
    let [(streamed, told), (whole, expected)] =
        both(&folder, "rows.csv --weights weight --terms 1");
    assert_eq!(told, expected);
    for part in [
        "`Pump` and `pump`",
        "only `x`",
        "no values",
        "row id",
        "left out 7 of 9000",
    ] {
        assert!(told.contains(part), "{part}: {told}");
    }
    assert_eq!(streamed["held_out"], whole["held_out"]);
    assert_eq!(streamed["held_out"]["split"], "time");
    let predict = |model: &str| folder.run(&format!("predict {model}.banach rows.csv"));
    assert!(predict("1M") == predict("1G"));

    let nowhere = folder.0.path().join("absent");
    let mut fit = folder.command("fit rows.csv -o 1M.banach --memory 1M");
    let output = fit
        .env("TMPDIR", &nowhere)
        .env("TMP", &nowhere)
        .output()
        .unwrap();
    assert!(String::from_utf8_lossy(&output.stderr).contains("cannot be kept here"));
}

#[test]
fn a_late_fault_names_its_line() {
    let folder = Folder::new();
    for (line, options, cause) in [
        ("s,01/15/2024,oops,,1,,1,,1,1", "", "`oops`"),
        ("s,01/15/2024,1,,oops,,1,,1,1", "", "`oops`"),
        ("s,01/15/2024,1,,1,,1,,-1,1", "--weights weight", "a weight"),
        ("s,01/15/2024,1", "", "3 cells"),
    ] {
        let rows = untidy().replace("s8500,", &format!("{line}\ns8500,"));
        folder.write("rows.csv", rows);
        let [(_, told), (_, expected)] = both(&folder, &format!("rows.csv {options}"));
        assert!(told.contains("line 8502") && told.contains(cause), "{told}");
        assert_eq!(told.lines().last(), expected.lines().last());
    }
}

/// Thirty subjects, one after another, whose own offsets are as large as the rest of the target.
fn subjects() -> String {
    table("subject,a,b,y", 90_000, |row, [a, b, noise]| {
        let offset = (row / 3000 * 7 % 11) as f64 / 5.0;
        let (a, y) = (a + 3.0 * (row / 3000) as f64, b * b + offset + 0.1 * noise);
        format!("{},{a},{b},{y}", row / 3000)
    })
}

#[test]
fn groups_that_span_chunks_are_held_out_whole() {
    let folder = Folder::new();
    folder.write("rows.csv", subjects());
    for (options, split) in [
        ("", "blocks"),
        ("--group subject", "blocks"),
        ("--group subject --split time", "time"),
    ] {
        let fit = folder.json(&format!(
            "fit rows.csv -o m.banach --memory 1M --terms 1 {options}"
        ));
        assert_eq!(
            (&fit["held_out"]["split"], &fit["rows"]),
            (&split.into(), &90_000.into())
        );
        // On random rows, the curve of `a` would know each subject's offset.
        assert!(number(&fit["held_out"]["rmse"]) > 0.3, "{options}: {fit}");
    }
}

#[test]
fn more_rows_than_a_sample_holds_give_as_good_a_model_on_any_threads() {
    let folder = Folder::new();
    let sorted = |rows: usize, product: f64| {
        table("a,b,y", rows, |row, [_, b, noise]| {
            let a = 2.0 * row as f64 / rows as f64 - 1.0;
            format!("{a},{b},{}", a + b + product * a * b + 0.3 * noise)
        })
    };
    let noise = 0.3 / 3_f64.sqrt();
    folder.write("rows.csv", sorted(100_000, 1.0));
    folder.write("new.csv", sorted(5003, 1.0));
    let options = "rows.csv --terms 4 --validation new.csv --test rows.csv";
    let [(streamed, _), (whole, _)] = both(&folder, options);
    assert!(number(&streamed["train"]["rows"]) < 70_000.0);
    assert_eq!(streamed["held_out"]["split"], "validation");
    let [ours, theirs] = [streamed, whole].map(|fit| number(&fit["test"]["rmse"]));
    assert!(ours < 1.01 * theirs.min(noise), "{ours} {theirs}");
    folder.run(&format!(
        "fit {options} -o one.banach --memory 1M --threads 1"
    ));
    assert!(folder.bytes("one.banach") == folder.bytes("1M.banach"));
    let [(_, told), _] = both(&folder, "rows.csv --validation rows.csv");
    assert!(
        told.contains("100000 of 100000 validation rows are copies"),
        "{told}"
    );

    folder.write("rows.csv", sorted(100_000, 0.0));
    let text = folder.run("fit rows.csv -o line.banach --memory 1M");
    assert!(text.contains("linear kernel"), "{text}");
    let score = folder.json("score line.banach rows.csv");
    assert!(number(&score["rmse"]) < 1.01 * noise, "{score}");
}

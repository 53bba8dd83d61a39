//! Text files as people save them.

use crate::*;
use compressed::gzip;

fn each_line(text: &str, change: impl Fn(&str) -> String) -> String {
    text.lines().map(|line| change(line) + "\n").collect()
}

#[test]
fn every_dialect_gives_the_same_table() {
    let (header, body) = CSV.split_once('\n').unwrap();
    let quoted = each_line(CSV, |line| format!("\"{}\"", line.replace(',', "\",\"")));
    let texts = [
        body.into(),
        format!("\u{feff}{}", CSV.replace('\n', "\r\n")),
        CSV.replace('\n', "\r"),
        CSV.trim_end().into(),
        CSV.replace(',', "\t"),
        CSV.replace(',', " | "),
        CSV.replace(',', ", "),
        CSV.replace(',', ";").replace('.', ","),
        body.replace(',', ";").replace('.', ","),
        format!("sep=;\n{}", CSV.replace(',', ";")),
        each_line(CSV, |line| format!("  {} ", line.replace(',', " \t  "))),
        each_line(CSV, |line| format!(",{line},,")),
        format!("{header}\n{}", each_line(body, |line| format!("{line},"))),
        quoted.replace('.', ","),
        quoted.replace(',', ", "),
        format!(
            "Survey, spring\n\n{}\n,,\n",
            CSV.replace("4,2.5", ",,\n  \n4,2.5")
        ),
        format!("Exported,2024,\nRows,6,\n,,\n{CSV}"),
        format!("A title\n{body}"),
        format!("{header}\nkN,m/s,\n{body}"),
        format!("Inputs,,Result\n{CSV}"),
        format!("# {}", CSV.replace(',', " ")),
        format!("```csv\n{CSV}# the end\n```\n"),
        format!("load,2024,state\n{body}"),
    ];
    let utf16 = [0xfeff]
        .into_iter()
        .chain(CSV.encode_utf16())
        .flat_map(u16::to_le_bytes)
        .collect();
    for bytes in texts
        .map(String::into_bytes)
        .into_iter()
        .chain([utf16, gzip(CSV.as_bytes())])
    {
        let shown = String::from_utf8_lossy(&bytes).into_owned();
        let dataset = read(bytes).unwrap_or_else(|error| panic!("{shown:?}: {error}"));
        assert_eq!(numbers(&dataset), NUMBERS, "{shown:?}");
        assert_eq!(labels(&dataset), "ok ok worn worn ok worn", "{shown:?}");
    }
}

#[test]
fn headers_that_hold_no_word_over_a_number_are_found() {
    for (text, names) in [
        ("0,1,2\n5,1,3\n4,4,4\n", &["0", "1"][..]),
        ("colour,edible\nred,no\nbrown,yes\nred,yes\n", &["colour"]),
        ("red,no\nbrown,yes\nred,yes\n", &[]),
        ("\"x\" \"y\"\n\"a\" 1 2\n\"b\" 3 4\n", &["x"]),
    ] {
        assert_eq!(read(text).unwrap().table().names(), names, "{text:?}");
    }
    let rows = read_with("0,1,2\n5,1,3\n", &ReadOptions::default().header(false)).unwrap();
    assert_eq!(rows.table().len(), 2);
}

#[test]
fn faults_are_named_by_line_and_column() {
    let body = CSV.split_once('\n').unwrap().1;
    for (text, parts) in [
        (CSV.replace("4,2.5,", "4,"), &["line 5", "2 cells"][..]),
        (
            CSV.replace("ok\n0.5", "ok,7\n0.5")
                .replace('\n', "\r\n\r\n"),
            &["line 3", "4 cells"],
        ),
        (body.replace("0,1.5,ok", "0,1.5"), &["line 1", "2 cells"]),
        (CSV.replace("2.25", "high"), &["line 4", "`high`", "`load`"]),
        (
            body.replace("1.5", "high"),
            &["line 1", "`high`", "column 2"],
        ),
        (CSV.replace("2.25", "inf"), &["line 4", "finite"]),
        (CSV.replace("3,worn", "3,\"worn"), &["line 4", "quote"]),
        (
            format!("{CSV}speed,load,state\n{body}"),
            &["line 8", "`speed`"],
        ),
        (
            "a;b\n1,250;x\n2,500;y\n3;x\n".into(),
            &["line 2", "--decimal"],
        ),
        ("load,speed,state\n".into(), &["no rows"]),
        (String::new(), &["no rows"]),
        ("PK\x03\x04\0\0".into(), &["workbook"]),
        (SVM.replace("1:4", "1:x"), &["line 4", "`1:x`"]),
        (SVM.replace("1:4", "2:4"), &["line 4", "twice"]),
        (format!("{SVM}1 77000000000:1\n"), &["line 7", "4194304"]),
    ] {
        assert_names(read(text), parts);
    }
    let mut cut = gzip(CSV.as_bytes());
    cut.truncate(cut.len() - 12);
    assert_names(read(cut), &["data"]);
    assert_names(read(vec![b'1'; (32 << 20) + 2]), &["line 1", "32 MiB"]);
}

#[test]
fn numbers_are_read_to_the_last_bit_with_or_without_a_csv_parser() {
    let mut rng = fastrand::Rng::with_seed(2);
    let draws = std::iter::repeat_with(|| f64::from_bits(rng.u64(..)));
    let values: Vec<f64> = draws.filter(|x| x.is_finite()).take(3000).collect();
    let row = |x: &[f64]| format!("{:e},\"{:?}\", {:+E},\"a\"\r\n", x[0], x[1], x[2]);
    let plain: String = values.chunks(3).map(row).collect();
    for text in [plain.replace("\"a\"", "\"a,\"\"b\""), plain] {
        assert_eq!(numbers(&read(text).unwrap()), values);
    }
}

#[test]
fn doubtful_readings_are_warned_of() {
    let limits: String = (0..30)
        .map(|row| {
            format!(
                "{},{}\n",
                if row % 3 == 0 {
                    row.to_string()
                } else {
                    "<1".into()
                },
                row % 2
            )
        })
        .collect();
    for (text, warning) in [
        ("a;b\n1.250;x\n9.875;y\n", "`1.250` for a decimal mark"),
        ("2,3,kind\n1,2,a\n3,1,b\n2,2,a\n", "--header yes"),
        ("k,x,y\na,1,0.5\nb,2,1\nTotal,3,1.5\n", "skipped line 4"),
        (&format!("x,y\n{limits}"), "cells such as `<1`"),
        (CSV, ""),
    ] {
        let warnings = &mut Warnings::default();
        let dataset = open(text, &ReadOptions::default()).unwrap().read(warnings);
        Estimator::default()
            .prepare(dataset.unwrap(), warnings)
            .unwrap();
        let said = warnings.take().concat();
        assert!(
            said.contains(warning) && said.is_empty() == warning.is_empty(),
            "{text}: {said}"
        );
    }
    let (nameless, warnings) = (fit(SVM), &mut Warnings::default());
    let file = open(CSV, &ReadOptions::default()).unwrap();
    file.stream_for(nameless.schema(), warnings).unwrap();
    assert!(warnings.take().concat().contains("by position"));
}

#[test]
fn another_encoding_is_refused_until_it_is_named() {
    let latin = b"x,\xe9tat\n1,us\xe9\n2,neuf\n3,us\xe9\n";
    assert_names(read(latin), &["line 1", "--encoding"]);
    let dataset = read_with(
        latin,
        &ReadOptions::default()
            .encoding("windows-1252")
            .target("E\u{301}tat"),
    );
    assert_eq!(labels(&dataset.unwrap()), "usé neuf usé");
}

#[test]
fn large_files_keep_their_order_and_line_numbers_across_pieces() {
    let rows = 120_000;
    let row = |row: usize| format!("{row},\"two\nlines, {}\",{}\r\n", row % 3, row % 2);
    let text = "n,note,y\r\n".to_owned() + &(0..rows).map(row).collect::<String>();
    let dataset = read(text.clone()).unwrap();
    assert!(
        numbers(&dataset)
            .into_iter()
            .eq((0..rows).map(|row| row as f64))
    );
    let notes = dataset.table().text(1).unwrap();
    assert!(notes.levels().len() == 3 && (0..rows).all(|row| notes.code(row) == Some(row % 3)));
    assert_names(read(text.replace("\n119000,", "\nx,")), &["line 238002"]);
    let gap = read(text.replace("\n119000,", "\n,")).unwrap();
    assert_names(
        fit_with(Estimator::default().shape(banach_models::Shape::Plain), gap),
        &["line 238002", "`n`", "missing=drop"],
    );
}

#[test]
fn libsvm_variants_give_the_same_model() {
    let expected = scores(&fit(CSV), CSV).unwrap();
    let reversed = |line: &str| {
        let mut tokens: Vec<&str> = line.split(' ').collect();
        tokens[1..].reverse();
        tokens.join("\t")
    };
    for text in [
        SVM.into(),
        SVM.replace(" 1:", " 0:").replace(" 2:", " 1:"),
        format!(
            "# note\n{}",
            each_line(SVM, |line| line.replacen(' ', " qid:3 ", 1) + " # seen")
        ),
        each_line(SVM, reversed),
        SVM.replace("\n1 1:4", "\n+1.0 1:4").replace('\n', " \r\n"),
    ] {
        let model = fit(&text);
        assert_eq!(model.classes().unwrap().names(), ["-1", "1"]);
        assert_close(&scores(&model, text).unwrap(), &expected, 1e-8);
    }
}

#[test]
fn libsvm_rows_are_numbered_as_in_training() {
    let (one_based, zero_based) = (
        fit(SVM),
        fit(&SVM.replace(" 1:", " 0:").replace(" 2:", " 1:")),
    );
    let expected = scores(&one_based, SVM).unwrap();
    assert_close(
        &scores(&zero_based, "-1 1:1.5\n").unwrap(),
        &expected[..1],
        1e-8,
    );
    assert_close(
        &scores(&one_based, "1:0.5\n").unwrap(),
        &expected[1..2],
        1e-12,
    );
    assert_close(
        &scores(&one_based, "-1 1:0.5 9:2\n").unwrap(),
        &expected[1..2],
        1e-12,
    );
    assert_names(scores(&one_based, "1 0:2\n"), &["line 1", "index 0"]);

    // A model of a table has no numbering of its own.
    let (table, either) = (fit(CSV), "-1 1:1.5\n");
    assert_close(&scores(&table, "0:0.5\n").unwrap(), &expected[1..2], 1e-8);
    assert_names(scores(&table, either), &["--first-index"]);
    let file = open(either, &ReadOptions::default().zero_based(true)).unwrap();
    let rows = file.read_for(table.schema(), &mut Warnings::default());
    assert_eq!(numbers(&rows.unwrap()), [0.0, 1.5]);
}

#[test]
fn times_are_no_pairs_and_labels_alone_are_rows_of_zeros() {
    let times = "a,b,c,y\n".to_owned()
        + &"2024-03-01 18:00,2024-03-02 14:00,2024-03-05 10:00,1\n".repeat(5);
    assert_eq!(read(times).unwrap().table().layout().dates(), [0, 1, 2]);
    for zeros in [300, 50_000] {
        assert_eq!(
            read("1\n".repeat(zeros) + SVM).unwrap().table().len(),
            zeros + 6
        );
    }
}

#[test]
fn prediction_finds_columns_by_name_or_else_by_position() {
    let dataset = read_with(MIXED, &ReadOptions::default().ignore("id")).unwrap();
    let model = fit_with(Estimator::new(given_settings()), dataset).unwrap();
    let third = scores(&model, MIXED).unwrap()[6..9].to_vec();
    for text in [
        "Load;remark;SITE\n2,25;a b;North\n",
        "3,north,2.25,worn\n",
        "north,2.25\n",
        "site,load\nnorth,2.25",
    ] {
        assert_close(&scores(&model, text).unwrap(), &third, 1e-12);
    }
    assert_names(scores(&model, "site,weight\nnorth,2\n"), &["`load`"]);
    // The third cell could be the id or the target.
    assert_names(scores(&model, "3,north,2.25\n"), &["3 columns"]);

    let single = fit("load,state\n0.5,ok\n1,ok\n3,worn\n");
    assert_eq!(
        scores(&single, "load\n0,5\n2,5\n").unwrap(),
        scores(&single, "0.5\n2.5\n").unwrap()
    );
}

#[test]
fn other_formats_are_not_taken_for_text() {
    for (text, kind) in [
        ("{\"x\":1,\"y\":\"a\"}\n{\"x\":2,\"y\":\"b\"}\n", "JSON"),
        ("[\n  {\n    \"x\": 1,\n    \"y\": 2\n  }\n]\n", "JSON"),
        ("<table border=\"1\">\n<tr><td>1</td></tr>\n", "HTML"),
        ("ARROW1\0\0", "Feather"),
    ] {
        assert_names(read(text), &[kind]);
    }
    assert_eq!(
        numbers(&read(format!("{{\"logger\": 7}}\n{CSV}")).unwrap()),
        NUMBERS
    );
}

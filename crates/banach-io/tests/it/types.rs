//! The types of columns, and what a model remembers of them.

use crate::*;
use banach_models::table::DateOrder;

/// A table whose first column has these cells.
fn table(cells: &[&str]) -> String {
    let row = |(at, cell)| format!("\"{cell}\";{};{}\n", at * at % 5, ["ok", "worn"][at % 2]);
    format!(
        "it;load;state\n{}",
        cells.iter().enumerate().map(row).collect::<String>()
    )
}

fn first_numbers(dataset: &Dataset<'_>) -> Vec<f64> {
    numbers(dataset)
        .into_iter()
        .step_by(dataset.table().numbers().features())
        .collect()
}

fn categories(cells: &[&str], options: &ReadOptions) -> String {
    read_with(table(cells), options)
        .unwrap()
        .table()
        .text(0)
        .unwrap()
        .levels()
        .join(" ")
}

/// 31 January 2024, which is 54 years of 365 days, 13 leap days and 30 days after the start of 1970.
const DAY: f64 = 19_753.0;

#[test]
fn dates_and_times_are_days_since_1970() {
    for (cell, hours) in [
        ("2024-01-31", 0.0),
        ("2024/1/31", 0.0),
        ("31/01/2024", 0.0),
        ("1/31/24", 0.0),
        ("31.01.2024", 0.0),
        ("31 Jan 2024", 0.0),
        ("31-JAN-24", 0.0),
        ("January 31st, 2024", 0.0),
        ("2024年1月31日", 0.0),
        ("2024-02", 24.0),
        ("2024-01-31 18:00", 18.0),
        ("2024-01-31T18:00:00.000Z", 18.0),
        ("2024-01-31 18:00:00+05:30", 12.5),
        ("1/31/2024 12:30 AM", 0.5),
        ("1/31/2024 6:00:00 PM", 18.0),
        ("Wed, 31 Jan 2024 18:00:00 -0100", 19.0),
        ("Wed Jan 31 18:00:00 2024", 18.0),
        ("20240131T180000", 18.0),
        ("31/01/2024 24:00", 24.0),
    ] {
        let dataset =
            read(table(&[cell, "NaT", cell])).unwrap_or_else(|error| panic!("{cell}: {error}"));
        assert_eq!(dataset.table().layout().dates(), [0], "{cell}");
        assert_close(&first_numbers(&dataset)[..1], &[DAY + hours / 24.0], 1e-9);
    }
    for cells in [
        ["1.2.10", "1.3.11"],
        ["2010-11", "2012-13"],
        ["May", "June"],
    ] {
        assert_eq!(
            categories(&cells.repeat(3), &ReadOptions::default()),
            cells.join(" ")
        );
    }
}

#[test]
fn day_and_month_are_never_swapped_in_silence() {
    let doubtful = table(&["01/01/2024", "01/02/2024", "03/02/2024"]);
    assert_names(
        read(&*doubtful),
        &["line 3", "`01/02/2024`", "--date-order"],
    );
    assert_names(
        read(table(&["13/01/2024", "14/01/2024", "01/15/2024"])),
        &["line 4", "order"],
    );
    assert_names(
        read(table(&["24-01-05", "24-01-06", "24-01-27"])),
        &["--date-order"],
    );
    let options = ReadOptions::default().date_order(DateOrder::DayFirst);
    let dataset = read_with(&*doubtful, &options).unwrap();
    assert_eq!(first_numbers(&dataset), [DAY - 30.0, DAY + 1.0, DAY + 3.0]);
    let model = fit_with(Estimator::new(given_settings()), dataset).unwrap();
    let plain = table(&["2024-01-01", "2024-02-01", "2024-02-03"]);
    assert_eq!(
        scores(&model, &*doubtful).unwrap(),
        scores(&model, &*plain).unwrap()
    );
    assert_names(scores(&fit(&plain), doubtful), &["--date-order"]);

    // One date at the end of a long log settles all before it.
    let log = |last| {
        format!(
            "Date,Time,x,y\n{}{last},18.00.00,1,2\n",
            "01/02/2024,06:00,3,4\n".repeat(30_000)
        )
    };
    for (last, first) in [("31/01/2024", DAY + 1.25), ("01/31/2024", DAY - 28.75)] {
        let days = first_numbers(&read(log(last)).unwrap());
        assert_eq!((days[0], days[30_000]), (first, DAY + 0.75));
    }
}

#[test]
fn a_date_and_a_time_are_one_input() {
    let split =
        "date,time,load,y\n2024-01-31,06:00,1,2.5\n2024-01-31,18:00,2,1\n2024-02-01,03:00,4,0.5\n";
    let (model, whole) = (
        fit(split),
        split
            .replace("date,time", "date")
            .replace(",0", " 0")
            .replace(",18", " 18")
            .replace(" 0.5", ",0.5"),
    );
    let expected = scores(&fit(&whole), &*whole).unwrap();
    assert_eq!(model.schema().names, ["date", "load"]);
    assert_close(&scores(&model, split).unwrap(), &expected, 1e-9);
    assert_close(
        &scores(&model, "2024-01-31,18:00,2\n").unwrap(),
        &expected[1..2],
        1e-9,
    );
    assert_names(scores(&model, "date,load\n2024-01-31,2\n"), &["`time`"]);
    assert_eq!(
        read(split.replace("time", "sunrise"))
            .unwrap()
            .table()
            .columns(),
        3
    );
}

#[test]
fn units_are_dropped_but_never_mixed() {
    for cells in [
        ["1.5 l/s", "2 l/s", "-3e0 l/s"],
        ["1,5°C", "2°C", "-3°C"],
        ["1.5 days", "2 day", "-3"],
    ] {
        assert_eq!(
            first_numbers(&read(table(&cells)).unwrap()),
            [1.5, 2.0, -3.0]
        );
    }
    assert_names(
        read(table(&["1 kg", "500 g", "2 kg"])),
        &["mixes units", "`500 g`"],
    );
    assert_names(read(table(&["$1", "€5", "$2"])), &["mixes units"]);
    assert_names(
        scores(&fit(&table(&["1 m", "2 m"])), table(&["3 cm"])),
        &["line 2", "unit"],
    );
    for cells in [["1st", "2nd"], ["2A", "2B"]] {
        assert_eq!(categories(&cells, &ReadOptions::default()), cells.join(" "));
    }
}

#[test]
fn categories_are_told_from_numbers_and_gaps() {
    let (plain, declared) = (
        ReadOptions::default(),
        ReadOptions::default().categorical("it"),
    );
    for (cells, options, expected) in [
        (&["02134", "00501"][..], &plain, "02134 00501"),
        (&["x", ""], &plain, "yes no"),
        (&["NA", "EU"], &plain, "NA EU"),
        (&["NA", "red", "None", "-"], &plain, "red None -"),
        (&["No", "no", "no", "Aa", "aa"], &plain, "no Aa aa"),
        (&["TRUE", "0", "1", "0", "TRUE"], &plain, "TRUE 0"),
        (&["2", "4", "more"], &plain, "2 4 more"),
        (&["No", "no", "1.1", "1.10"], &declared, "No no 1.1 1.10"),
    ] {
        assert_eq!(categories(&cells.repeat(5), options), expected);
    }
    assert_eq!(
        first_numbers(&read(table(&["007", "012", "150"])).unwrap()),
        [7.0, 12.0, 150.0]
    );
    let gaps = table(&["1.5", "-", ".", "None", "#DIV/0!", "-200.0", "ERR", "$ -"]);
    let dataset = read_with(gaps, &plain.gap("-200").gap("err")).unwrap();
    assert_eq!(
        format!("{:?}", first_numbers(&dataset)),
        "[1.5, NaN, NaN, NaN, NaN, NaN, NaN, 0.0]"
    );
}

#[test]
fn a_column_that_starts_empty_takes_the_type_of_its_later_cells() {
    let late = |cell: &str| read(table(&[&[""].repeat(3000)[..], &[cell, cell]].concat())).unwrap();
    assert_eq!(first_numbers(&late("2,5"))[3001], 2.5);
    assert_eq!(first_numbers(&late("2024-01-31"))[3001], DAY);
    assert_eq!(late("red").table().text(0).unwrap().get(3001), Some("red"));
    assert_eq!(late("").table().names(), ["load"]);
}

#[test]
fn a_model_reads_later_rows_as_it_read_its_own() {
    let spellings =
        [["yes", "no"], ["TRUE", "false"], ["1", "0"]].map(|cells| table(&cells.repeat(2)));
    for model in spellings
        .iter()
        .chain([&table(&["x", "", "x", ""])])
        .map(|text| fit(text))
    {
        let all: Vec<_> = spellings
            .iter()
            .map(|text| scores(&model, &**text).unwrap())
            .collect();
        assert!(all[0] == all[1] && all[1] == all[2] && all[0][0] != all[0][1]);
    }
    assert_names(
        scores(&fit(&table(&["3", "4"])), &*spellings[0]),
        &["`yes`"],
    );

    let points = table(&["2.604", "706", "1.250", "-200"]);
    assert_names(read(&*points), &["`2.604`", "`706`", "--decimal"]);
    let dataset = read_with(
        &*points,
        &ReadOptions::default().decimal_comma(true).gap("-200"),
    )
    .unwrap();
    let filling = Estimator::new(given_settings()).missing(banach_models::Missing::Mean);
    let saved = banach_io::model_file::to_bytes(&fit_with(filling, dataset).unwrap());
    let model = banach_io::model_file::from_bytes("m", &saved).unwrap();
    let plain = table(&["2604.0", "706", "1250", ""]);
    assert_eq!(
        scores(&model, points).unwrap(),
        scores(&model, plain).unwrap()
    );
}

#[test]
fn durations_are_days() {
    let cells = [
        "0 days 12:00:00",
        "-1 days +18:00:00",
        "1 day, 6:00:00",
        "30 days 00:00:00",
    ];
    assert_eq!(
        first_numbers(&read(table(&cells)).unwrap()),
        [0.5, -0.25, 1.25, 30.0]
    );
}

#[test]
fn a_common_word_makes_no_categories_of_readings_and_codes_stay() {
    let mostly = |cell: fn(usize) -> String| {
        let own = |at: usize| {
            if at % 3 == 1 {
                cell(at)
            } else {
                "not measured".into()
            }
        };
        let cells = Vec::from_iter((0..84).map(own));
        table(&Vec::from_iter(cells.iter().map(String::as_str)))
    };
    let readings: [fn(usize) -> String; 4] = [
        |at| format!("{at},5"),
        |at| at.to_string(),
        |at| format!("{at} kg"),
        |at| format!("2024-01-{:02}", at / 3 + 1),
    ];
    for text in readings.map(mostly) {
        assert_names(read(&*text), &["line 2", "`not measured`", "--na"]);
        let named = read_with(&*text, &ReadOptions::default().gap("not measured")).unwrap();
        assert!(named.table().text(0).is_none());
        let declared = read_with(&*text, &ReadOptions::default().categorical("it")).unwrap();
        let model = fit_with(Estimator::new(given_settings()), declared).unwrap();
        assert_eq!(model.schema().categories[&0].len(), 29);
    }
    let codes: [fn(usize) -> String; 4] = [
        |at| (75_000 + at).to_string(),
        |at| format!("{at:03}"),
        |at| (at % 7).to_string(),
        |at| format!("{}{at}", ["", "PX-"][at % 2]),
    ];
    for text in codes.map(mostly) {
        assert!(fit(&text).schema().categories.contains_key(&0), "{text}");
    }
}

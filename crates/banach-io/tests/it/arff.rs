//! ARFF files.

use crate::*;

const TOP: &str = "% A survey, spring\n@RELATION 'the pit'\n\n@attribute load REAL\n@Attribute 'top speed'\tnumeric % m/s\n@attribute state{ok, worn }\n@data\n";

pub fn dense() -> String {
    TOP.to_owned() + CSV.split_once('\n').unwrap().1
}

pub fn sparse() -> String {
    TOP.to_owned()
        + "{1 1.5}\n{0 0.5}\n{0 2.25, 1 3, 2 worn}\n{2 'worn',0 4,1 2.5}\n{0 1,1 .75}\n{0 3, 1 4, 2 \"worn\"}\n"
}

pub const TYPED: &str = "@relation r\n@attribute when date \"dd.MM.yyyy 'at' HH:mm\"\n@attribute note string\n@attribute code {1, 1.0, NA, '?',\n very low}\n@attribute y integer [0, 9]\n@data\n\
    '02.01.1970 at 06:00','it\\'s, 5%',1.0,1\n?,\"a\\tb\",'?',2, {3}\n'03.01.1970 at 00:00', ?, NA, 3 % seen\n1970-01-04,x,very low,1\n";

#[test]
fn dense_and_sparse_rows_give_the_same_table() {
    let latin = [b"% by Ren\xe9\n", dense().as_bytes(), b"% fin\xe9\n"].concat();
    let texts = [
        dense(),
        sparse(),
        dense().replace("0.5,0,ok", "{0 0.5}"),
        sparse().replace("{0 0.5}", "0.5 0 ok"),
        dense().replace("ok\n", "ok,\n").replace('\n', "\r\n"),
        "% a long preface\n".repeat(10_000) + &dense().replace("'top speed'", "top speed"),
    ];
    let model = fit(&CSV.replace("speed", "top speed"));
    for bytes in texts.map(String::into_bytes).into_iter().chain([latin]) {
        let dataset = read(bytes.clone()).unwrap();
        assert_eq!(
            (numbers(&dataset), labels(&dataset)),
            (NUMBERS.to_vec(), "ok ok worn worn ok worn".into())
        );
        assert_close(
            &scores(&model, bytes).unwrap(),
            &scores(&model, dense()).unwrap(),
            1e-12,
        );
    }
    assert!(read(sparse()).unwrap().table().numbers().is_sparse());
}

#[test]
fn declared_types_and_weights_are_used_as_they_are() {
    let dataset = read(TYPED).unwrap();
    assert_eq!(format!("{:?}", numbers(&dataset)), "[1.25, NaN, 2.0, 3.0]");
    assert_eq!(
        dataset.table().text(1).unwrap().levels(),
        ["it's, 5%", "a\tb", "x"]
    );
    assert_eq!(
        dataset.table().text(2).unwrap().levels(),
        ["1.0", "?", "NA", "very low"]
    );
    let filling = Estimator::new(given_settings()).missing(banach_models::Missing::Mean);
    assert!(fit_with(filling, dataset).unwrap().classes().is_none());

    let nominal = "@attribute x real\n@attribute y {0.5,1.5,2.5}\n@data\n1,0.5\n2,1.5\n3,2.5\n";
    assert_eq!(fit(nominal).classes().unwrap().len(), 3);
    let (weighed, doubled) = (
        dense().replace("1.5,ok", "1.5,ok,{2}"),
        dense() + "0,1.5,ok\n",
    );
    assert_close(
        &scores(&fit(&weighed), dense()).unwrap(),
        &scores(&fit(&doubled), dense()).unwrap(),
        1e-4,
    );
}

#[test]
fn faults_are_named_by_line() {
    for (text, parts) in [
        (
            dense().replace("3,worn", "3,new"),
            &["line 10", "`new`", "declares"][..],
        ),
        (dense().replace("3,worn", "worn"), &["line 10", "2 values"]),
        (dense().replace("3,worn", "3,'worn"), &["line 10", "quote"]),
        (
            sparse().replace("{0 0.5}", "{3 0.5}"),
            &["line 9", "below 3"],
        ),
        (
            sparse().replace("{0 0.5}", "{0 1, 0 2}"),
            &["line 9", "twice"],
        ),
        (
            dense().replace("REAL", "relational"),
            &["line 4", "relational"],
        ),
        (dense().replace("@data\n", ""), &["line 7", "@data"]),
        (TOP.into(), &["no rows"]),
    ] {
        assert_names(read(text), parts);
    }
}

#[test]
fn dates_follow_the_patterns_of_java() {
    for (pattern, cell, days) in [
        ("yyyy-DDD", "1970-033", 32.0),
        ("dd/MM/yy", "01/01/60", -3653.0),
        ("dd/MM/yy", "31/01/24", 19_753.0),
        ("yyyy-MM-dd kk:mm", "1970-01-02 24:00", 1.0),
    ] {
        let text = format!("@attribute x date '{pattern}'\n@attribute y real\n@data\n'{cell}',1\n");
        assert_eq!(numbers(&read(text).unwrap()), [days], "{pattern}");
    }
}

#[test]
fn sparse_rows_that_stand_for_too_many_cells_are_refused_unparsed() {
    let top = String::from_iter((0..5000).map(|at| format!("@attribute a{at} {{0,1}}\n")));
    let text = top + "@data\n{0 bad}\n" + &"{}\n".repeat(100_000);
    assert_names(read(text), &["2.00 GB", "1000 times"]);
}

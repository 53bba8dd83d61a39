//! No output destroys anything, and each goes where `open` would put it.

use crate::{Folder, GIVEN};
use banach_io::OutputFile;
use std::io::Write;

/// A folder that also holds the model `m`.
fn fitted() -> Folder {
    let folder = Folder::new();
    folder.run(&format!("fit train.csv -o m {GIVEN}"));
    folder
}

#[track_caller]
fn expect(folder: &Folder, line: &str, status: i32, cause: &str) {
    let output = folder.shell(line).output().unwrap();
    let message = String::from_utf8_lossy(&output.stderr);
    assert_eq!(output.status.code(), Some(status), "{line}: {message}");
    assert!(message.contains(cause), "{line}: {message}");
}

#[test]
fn inputs_tables_and_models_are_not_replaced() {
    let folder = fitted();
    expect(
        &folder,
        "cp m other; ln train.csv hard; ln -s train.csv soft",
        0,
        "",
    );
    let contents = || ["train.csv", "test.csv", "m", "other"].map(|name| folder.bytes(name));
    let earlier = contents();
    for (line, cause) in [
        ("fit - -o train.csv < train.csv", "is an input"),
        ("fit train.csv -o hard", "is an input"),
        ("fit train.csv -o soft", "is an input"),
        ("fit train.csv -o /dev/stdout >> train.csv", "is an input"),
        ("fit train.csv -o other >> train.csv", "is an input"),
        ("predict m test.csv >> test.csv", "test.csv is an input"),
        ("score m test.csv >> test.csv", "is an input"),
        ("inspect m >> m", "is an input"),
        ("path train.csv >> train.csv", "is an input"),
        ("fit train.csv -o test.csv", "is not a model"),
        ("path train.csv --warm-start m -o m", "is an input"),
        ("path train.csv -o test.csv", "a table"),
        ("plot m - -o test.csv < test.csv", "is an input"),
        ("plot m -o other", "is a model"),
        ("export m --format c -o m", "is an input"),
        ("export m --format c -o other", "is a model"),
        ("export m --format json -o test.csv", "a table"),
    ] {
        expect(&folder, &format!("banach {line}"), 2, cause);
        assert!(contents() == earlier, "{line}");
    }
    folder.write("empty", "");
    folder.run(&format!("fit train.csv -o empty {GIVEN}"));
    folder.run(&format!("fit train.csv -o m --warm-start m {GIVEN}"));
}

#[test]
fn an_output_that_cannot_be_written_is_refused_before_the_data_is_read() {
    let folder = Folder::new();
    expect(&folder, "ln -s loop loop; ln -s absent/m astray", 0, "");
    let long = "m".repeat(300);
    let mut outputs = vec!["new/", "new/.", ".", "train.csv/m", "loop", "astray", &long];
    outputs.extend(cfg!(target_os = "linux").then_some("/dev/full"));
    for output in outputs {
        let line = format!("banach fit absent.csv -o {output}");
        expect(&folder, &line, 1, &format!("error: {output}: "));
    }
    // A limit on the size of files stands in for a full disk.
    let line = "trap '' XFSZ; ulimit -f 0; banach fit absent.csv -o m";
    expect(&folder, line, 1, "error: m: ");
}

#[test]
fn links_and_permissions_count_as_for_open() {
    let folder = fitted();
    let fit = format!("banach fit train.csv {GIVEN} -o");
    let line = format!("mkdir in; ln -s ../new in/link; {fit} in/link && test -L in/link");
    expect(&folder, &line, 0, "");
    assert_eq!(folder.bytes("new"), folder.bytes("m"));

    // The superuser may open any file.
    let line = "touch locked; chmod 444 locked; true >> locked";
    let may_open = folder.shell(line).output().unwrap().status.success();
    expect(&folder, &format!("{fit} locked"), i32::from(!may_open), "");
    assert_eq!(folder.bytes("locked").is_empty(), !may_open);
}

#[test]
fn descriptors_and_pipes_are_appended_to() {
    let folder = fitted();
    let export = "banach export m --quiet --format json -o";
    expect(
        &folder,
        &format!("{export} json; ln -s /dev/stdout out; mkfifo pipe"),
        0,
        "",
    );
    for line in [
        format!("echo a > log; {export} /dev/stdout >> log; echo b >> log"),
        format!("echo a > log; {export} /dev/fd/3 3>> log; echo b >> log"),
        format!("{{ echo a; {export} out; echo b; }} > log"),
        format!("{{ echo a; cat pipe & {export} pipe; wait; echo b; }} > log"),
    ] {
        expect(&folder, &line, 0, "");
        assert!(
            folder.text("log") == format!("a\n{}b\n", folder.text("json")),
            "{line}"
        );
    }
    for redirection in [
        "/dev/stdout > copy",
        "/dev/stdout | cat > copy",
        "copy > copy",
    ] {
        let line = format!("banach fit train.csv {GIVEN} -o {redirection}");
        expect(&folder, &line, 0, "Training");
        assert!(folder.bytes("copy") == folder.bytes("m"), "{line}");
    }
}

#[test]
fn a_streamed_output_appears_only_at_its_commit() {
    let folder = Folder::new();
    let (path, earlier) = (folder.0.path().join("test.csv"), folder.bytes("test.csv"));
    let mut output = OutputFile::create(&path).unwrap();
    output.write_all(b"new").unwrap();
    assert_eq!(folder.0.path().read_dir().unwrap().count(), 2);
    assert_eq!(folder.bytes("test.csv"), earlier);
    output.commit().unwrap();
    assert_eq!(folder.text("test.csv"), "new");
}

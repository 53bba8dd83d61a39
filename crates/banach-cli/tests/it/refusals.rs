//! Each failure has its exit status, names its cause and leaves earlier files alone.

use crate::{Folder, GIVEN};

#[test]
fn failures_name_their_cause() {
    let folder = Folder::new();
    folder.run(&format!("fit train.csv -o m {GIVEN}"));
    folder.run(&format!(
        "fit train.csv -o values --target flow --kernel matern --nu 1.2 {GIVEN}"
    ));
    folder.write("gap.csv", "x,y\n1,a\n,b\n3,b\n");
    folder.write("clash.csv", "x,y\n1,a\n1,b\n3,b\n");
    folder.write("huge.csv", "x,y\n1e200,a\n-1e200,b\n3,b\n");
    folder.write("cut", &folder.bytes("m")[..100]);
    let earlier = folder.bytes("m");
    for (arguments, status, cause) in [
        ("fit train.csv", 2, "--output"),
        ("fit train.csv -o m --target fails", 2, "design, flow"),
        ("fit train.csv -o m --target 7", 2, "no column `7`"),
        (
            "fit train.csv -o m --target age --weights age",
            2,
            "two parts",
        ),
        ("fit train.csv -o m --width 1 --gamma 1", 2, "give one"),
        ("fit train.csv -o m --lambda -1", 2, "at least 0"),
        ("fit train.csv -o m --alpha 1", 2, "--kernel"),
        (
            "fit train.csv -o m --kernel exp-power --alpha 3",
            2,
            "alpha",
        ),
        (
            "fit train.csv -o m --centres free --penalty l2",
            2,
            "no minimiser",
        ),
        (
            "fit train.csv -o m --target flow --loss hinge",
            2,
            "classes",
        ),
        (
            "fit train.csv -o m --target flow --class-weight balanced",
            2,
            "classes",
        ),
        ("fit train.csv -o m --max-bytes 100", 2, "no model fits"),
        ("fit train.csv -o m --warm-start values", 2, "other columns"),
        ("fit train.csv -o train.csv", 2, "is an input"),
        ("predict values test.csv --probabilities", 2, "regression"),
        ("export values --format c -o m", 2, "nu = 1.2"),
        ("export m --format libsvm -o out", 2, "`design`"),
        (
            "export values --format rust --precision float -o out",
            2,
            "leave out --precision",
        ),
        ("fit absent.csv -o m", 1, "absent.csv"),
        ("fit train.csv -o absent/m", 1, "absent/m"),
        ("fit gap.csv -o m --shape plain", 1, "line 3"),
        ("fit train.csv -o m --test gap.csv", 1, "`design`"),
        (
            "fit clash.csv -o m --kernel linear --loss hinge --lambda 0",
            1,
            "cannot be separated",
        ),
        ("fit huge.csv -o m", 1, "too large"),
        (
            "fit huge.csv -o m --kernel polynomial --scale none --lambda 1",
            1,
            "overflow",
        ),
        ("predict cut test.csv", 1, "truncated"),
        ("predict test.csv m", 1, "not a Banach model"),
    ] {
        let output = folder.command(arguments).output().unwrap();
        let message = String::from_utf8_lossy(&output.stderr);
        assert_eq!(output.status.code(), Some(status), "{arguments}: {message}");
        assert!(
            message.contains(cause) && output.stdout.is_empty(),
            "{arguments}: {message}"
        );
        assert_eq!(folder.bytes("m"), earlier, "{arguments}");
    }
}

//! One Rust module in whole numbers, which needs only `core`.
//!
//! Users' text appears only in string literals, which `{:?}` escapes.

use super::integer::Program;
use super::rounding::Precision;
use super::{Exporter, Written};
use banach_models::{Model, Warnings};

pub(super) fn write(model: &Model, exporter: &Exporter, warnings: &mut Warnings) -> Written {
    if exporter
        .precision
        .is_some_and(|own| own != Precision::Integer)
    {
        return Err(exporter.worded("it computes in whole numbers only; leave out {precision}"));
    }
    let (program, schema) = (Program::new(model, exporter, warnings)?, model.schema());
    let (integer, bits) = (
        &program.rounded.integer,
        program.packed.constant("input_bits"),
    );
    let input = if bits == 8 {
        "u8".into()
    } else {
        format!("i{bits}")
    };
    let mut text = program
        .filled(include_str!("rust/model.rs.in"))
        .replace("{input}", &input);
    let mut array = |about: &str, name: &str, kind: &str, items: Vec<String>| {
        let public = if about.is_empty() {
            String::new()
        } else {
            format!("/// {about}\n#[allow(clippy::approx_constant)]\npub ")
        };
        text += &format!("{public}static {name}: [{kind}; {}] = [\n", items.len());
        let longest = items.iter().map(String::len).max().unwrap_or(0);
        for line in items.chunks((96 / (longest + 2)).max(1)) {
            text += &format!("    {},\n", line.join(", "));
        }
        text += "];\n";
    };
    let inputs = integer.inputs().iter();
    let names = (0..schema.inputs).map(|input| schema.input_name(input));
    let categories = (0..schema.inputs).map(|input| {
        format!(
            "&{:?}",
            schema
                .categories
                .get(&input)
                .map_or(&[][..], |all| all.names())
        )
    });
    let encoding = literals(inputs.clone().map(|own| (own.shift, own.scale)));
    array(
        "Each input's shift and scale. Where they are 0 and 1, pass a sensor's counts straight in.",
        "ENCODING",
        "(f64, f64)",
        encoding,
    );
    array("Each input's name.", "INPUT_NAMES", "&str", literals(names));
    array(
        "Each text input's categories.",
        "CATEGORIES",
        "&[&str]",
        categories.collect(),
    );
    if let Some(classes) = model.classes() {
        array(
            "Each class's label.",
            "LABELS",
            "&str",
            literals(classes.names()),
        );
    }
    array(
        "Each output's unit and origin.",
        "UNITS",
        "(f64, f64)",
        literals(integer.outputs()),
    );
    array(
        "",
        "LIMITS",
        "(Input, Input)",
        literals(inputs.map(|own| (own.low, own.high))),
    );
    array("", "BITS", "u8", literals(&program.packed.bytes));
    if exporter.self_test {
        array(
            "",
            "KNOWN",
            "([Input; INPUTS], [i32; OUTPUTS])",
            literals(&program.known),
        );
    }
    Ok(program.export(text))
}

fn literals(items: impl IntoIterator<Item = impl std::fmt::Debug>) -> Vec<String> {
    items.into_iter().map(|item| format!("{item:?}")).collect()
}

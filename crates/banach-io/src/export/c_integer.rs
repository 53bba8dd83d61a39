//! One C99 header in whole numbers, which links to nothing.

use super::c_text::Source;
use super::integer::Program;
use super::{Exporter, Written};
use banach_models::{Model, Warnings};

pub(super) fn write(model: &Model, exporter: &Exporter, warnings: &mut Warnings) -> Written {
    let (mut source, program) = (
        Source::new(&exporter.prefix)?,
        Program::new(model, exporter, warnings)?,
    );
    let (integer, bits) = (
        &program.rounded.integer,
        program.packed.constant("input_bits"),
    );
    source.sizes(
        model,
        program.packed.constant("features") as usize,
        program.packed.constant("terms") as usize,
    );
    source.code(&match bits {
        8 => "typedef uint8_t @_input;\n#define @_gap 0 /* A byte has no value to spare for a gap. */\n".into(),
        _ => format!("typedef int{bits}_t @_input;\n#define @_gap INT{bits}_MIN\n"),
    });

    let scaled = integer
        .inputs()
        .iter()
        .filter(|_| program.packed.holds("scaled"));
    source.code(match program.packed.holds("scaled") {
        true => "\n/* An input is (its value - shift) * scale, rounded and saturated. Where the shift is 0 and the\n * scale is 1, pass a sensor's counts or a category's number straight to @_scores. */\n",
        false => "\n/* Each input is its own value, so a sensor's counts can go straight to @_scores. */\n",
    });
    let mut doubles = |name, values: Vec<f64>| {
        source.array(("double", 4), name, values.iter().map(|x| format!("{x:?}")))
    };
    doubles("shifts", scaled.clone().map(|own| own.shift).collect());
    doubles("scales", scaled.map(|own| own.scale).collect());
    doubles("units", integer.outputs().map(|own| own.0).collect());
    doubles("origins", integer.outputs().map(|own| own.1).collect());
    source.code(&program.filled(include_str!("c/integer_inputs.h.in")));
    source.texts(model, "@_input");

    if program.packed.holds("limit_tables") {
        let bits = program.packed.limit_bits;
        source.code(&format!("\n/* The least and the greatest of each input that is not far outside its training range. */\ntypedef int{bits}_t @_limit;\n"));
        let limits = integer.inputs().iter().flat_map(|own| [own.low, own.high]);
        source.array(("@_limit", bits as usize / 8), "limits", limits);
    }
    source.code("\n");
    source.array(("uint8_t", 1), "bits", &program.packed.bytes);
    source.code(&program.filled(include_str!("c/integer_scores.h.in")));
    if exporter.self_test {
        let (inputs, scores): (Vec<_>, Vec<_>) = program.known.iter().cloned().unzip();
        let input = |x: i32| {
            if bits > 8 && i64::from(x) == program.packed.constant("gap") {
                format!("INT{bits}_MIN")
            } else {
                x.to_string()
            }
        };
        source.code("\n");
        source.array(
            ("@_input", bits as usize / 8),
            "test_inputs",
            inputs.concat().into_iter().map(input),
        );
        source.array(("int32_t", 4), "test_scores", scores.concat());
        source.self_test(program.known.len(), ["@_input", "int32_t"], true);
    }
    let text = source.finish(&program.filled(include_str!("c/integer_opening.h.in")));
    Ok(program.export(text))
}

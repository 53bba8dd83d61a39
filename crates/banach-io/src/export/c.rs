//! One C99 header with no allocation, and no dependency but `math.h`.
//!
//! Users' text appears only in string literals, escaped, and never in a name or a comment.

use super::formula::{Formula, Shape};
use super::{Exporter, Written};
use banach_models::table::Schema;
use banach_models::{Model, Warnings};

/// The share of the scores' range that an export promises to keep.
const PROMISED_ACCURACY: f64 = 1e-4;

pub(super) fn write(model: &Model, exporter: &Exporter, warnings: &mut Warnings) -> Written {
    let prefix = &exporter.prefix;
    let is_name = prefix.starts_with(|first: char| first.is_ascii_alphabetic())
        && prefix
            .chars()
            .all(|letter| letter.is_ascii_alphanumeric() || letter == '_');
    if !is_name {
        return Err(
            "the prefix must be a letter followed by letters, digits and underscores".into(),
        );
    }
    let formula = Formula::new(model)?;
    let mut header = Header {
        prefix,
        double: exporter.double,
        text: String::new(),
    };
    header.opening(model, &formula);
    header.constants(model, &formula)?;
    header.scores(model, &formula)?;
    header.names(model.schema());
    if let Some(classes) = model.classes() {
        header.classes(classes.names(), model.sharpness())?;
    }
    header.code("\n#endif\n");
    if !exporter.double && single_precision_error(model) > PROMISED_ACCURACY {
        warnings.push(format!(
            "this model's terms cancel, so `float` may be off by more than {PROMISED_ACCURACY:e} of \
             the scores' range; use --precision double"
        ));
    }
    Ok(vec![("", header.text.into_bytes())])
}

/// An estimate of the rounding in `float`, as a share of the range of the scores at the centres.
fn single_precision_error(model: &Model) -> f64 {
    const CENTRES_TRIED: usize = 256;
    let expansion = model.expansion();
    let centres = expansion
        .centres()
        .slice(0..expansion.terms().min(CENTRES_TRIED));
    let (Ok(scores), Ok(columns)) = (expansion.scores(&centres), expansion.columns(&centres))
    else {
        return 0.0;
    };
    let values = scores.col_iter().flat_map(|column| column.iter());
    let (least, greatest) = values.fold((f64::MAX, f64::MIN), |(low, high), &x| {
        (low.min(x), high.max(x))
    });
    let weights: Vec<f64> = expansion
        .weights()
        .row_iter()
        .map(|row| row.norm_max())
        .collect();
    let size = |row: faer::RowRef<'_, f64>| {
        row.iter()
            .zip(&weights)
            .map(|(k, a)| (k * a).powi(2))
            .sum::<f64>()
            .sqrt()
    };
    let largest = columns.row_iter().map(size).fold(0.0, f64::max);
    if greatest > least {
        4.0 * f64::from(f32::EPSILON) * largest / (greatest - least)
    } else {
        0.0
    }
}

struct Header<'a> {
    prefix: &'a str,
    double: bool,
    text: String,
}

type Step<T = ()> = Result<T, String>;

impl Header<'_> {
    /// Adds our own code, in which `@` is the prefix, `$` is it in capitals and `~` ends the name
    /// of a function of `math.h`.
    fn code(&mut self, code: &str) {
        let code = code
            .replace('@', self.prefix)
            .replace('$', &self.prefix.to_uppercase());
        self.text += &code.replace('~', if self.double { "" } else { "f" });
    }

    fn real(&self, value: f64) -> Step<String> {
        match self.double {
            true if value.is_finite() => Ok(format!("{value:e}")),
            false if (value as f32).is_finite() => Ok(format!("{:e}f", value as f32)),
            _ => Err(format!(
                "the constant {value:e} is too large; try --precision double"
            )),
        }
    }

    fn array(&mut self, kind: &str, name: &str, items: &[String]) {
        self.code(&format!(
            "static const {kind} @_{name}[{}] = {{\n",
            items.len()
        ));
        for line in items.chunks(6) {
            self.text += &format!("    {},\n", line.join(", "));
        }
        self.text += "};\n";
    }

    fn reals(&mut self, name: &str, values: impl IntoIterator<Item = f64>) -> Step {
        let items = values
            .into_iter()
            .map(|value| self.real(value))
            .collect::<Step<Vec<_>>>()?;
        self.array("@_real", name, &items);
        Ok(())
    }

    fn opening(&mut self, model: &Model, formula: &Formula) {
        self.code(include_str!("c/opening.h.in"));
        let schema = model.schema();
        let sizes = [
            ("INPUTS", schema.inputs),
            ("FEATURES", schema.features()),
            ("TERMS", formula.terms().count()),
            ("OUTPUTS", schema.outputs()),
            (
                "CLASSES",
                model.classes().map_or(0, |classes| classes.len()),
            ),
        ];
        sizes
            .iter()
            .for_each(|(name, size)| self.code(&format!("#define $_{name} {size}\n")));
        self.code(&format!(
            "\ntypedef {} @_real;\n\n",
            if self.double { "double" } else { "float" }
        ));
    }

    fn constants(&mut self, model: &Model, formula: &Formula) -> Step {
        let schema = model.schema();
        if !schema.categories.is_empty() {
            let count = |input| {
                schema
                    .categories
                    .get(&input)
                    .map_or(0, |labels| labels.len())
                    .to_string()
            };
            self.array(
                "short",
                "category_counts",
                &(0..schema.inputs).map(count).collect::<Vec<_>>(),
            );
        }
        let optional = [
            ("fills", model.preprocessing().fills()),
            ("residuals", &formula.residuals),
        ];
        for (name, values) in optional
            .into_iter()
            .filter(|(_, values)| !values.is_empty())
        {
            self.reals(name, values.iter().copied())?;
        }
        self.reals("origins", formula.origins.iter().copied())?;
        self.reals("factors", formula.factors.iter().copied())?;
        self.reals(
            "centres",
            formula.terms().flat_map(|term| term.centre.iter().copied()),
        )?;
        if formula.is_radial() {
            self.reals("stretches", formula.terms().map(|term| term.stretch))?;
        }
        self.reals(
            "weights",
            formula
                .terms()
                .flat_map(|term| term.weights.iter().copied()),
        )?;
        self.reals("bias", formula.bias.iter().copied())
    }

    fn scores(&mut self, model: &Model, formula: &Formula) -> Step {
        self.code("\nstatic inline @_real @_kernel(long term, @_real measure)\n{\n");
        let mut end = 0;
        for (shape, terms) in &formula.groups {
            end += terms.len();
            let body = self.shape(shape)?;
            self.code(&format!("    if (term < {end}) {{\n{body}    }}\n"));
        }
        self.code("    return 0;\n}\n");
        let filled = !model.preprocessing().fills().is_empty();
        let encoded = !model.schema().categories.is_empty();
        // A line of the template that ends in a condition is kept only if that holds.
        let conditions = [
            ("filled", filled),
            ("text", encoded),
            ("plain", !encoded),
            ("radial", formula.is_radial()),
            ("inner", !formula.is_radial()),
        ];
        for line in include_str!("c/scores.h.in").lines() {
            let (code, condition) = line.split_once(" //if ").unwrap_or((line, ""));
            if !conditions.contains(&(condition, false)) {
                self.code(&format!("{code}\n"));
            }
        }
        Ok(())
    }

    fn shape(&self, shape: &Shape) -> Step<String> {
        let form = match shape {
            Shape::Power { degree: 1, offset } => {
                return Ok(format!(
                    "        return measure + {};\n",
                    self.real(*offset)?
                ));
            }
            Shape::Power { degree, offset } => {
                return Ok(format!(
                    "        return pow~(measure + {}, {degree});\n",
                    self.real(*offset)?
                ));
            }
            Shape::Radial(form) => form,
        };
        let power = match form.power {
            1.0 => "measure".into(),
            0.5 => "sqrt~(measure)".into(),
            power => format!("pow~(measure, {})", self.real(power)?),
        };
        let mut body = format!(
            "        const @_real t = {} * {power};\n",
            self.real(form.rate)?
        );
        body += "        @_real value = exp~(-t);\n";
        if form.polynomial != [1.0] {
            let mut horner = String::from("0");
            for coefficient in form.polynomial.iter().rev() {
                horner = format!("{} + t * ({horner})", self.real(*coefficient)?);
            }
            body += &format!(
                "        if (value > 0) value *= {};\n",
                horner.replace(" + t * (0)", "")
            );
        }
        Ok(body + "        return value;\n")
    }

    /// A function from a number to one of `texts`.
    fn text_function(&mut self, name: &str, texts: &[String]) {
        self.code(&format!("\nstatic inline const char *@_{name}(long index)\n{{\n    static const char *const texts[] = {{\n"));
        texts
            .iter()
            .for_each(|text| self.text += &format!("        {},\n", literal(text)));
        self.code(&format!(
            "    }};\n    return index >= 0 && index < {} ? texts[index] : 0;\n}}\n",
            texts.len()
        ));
    }

    fn names(&mut self, schema: &Schema) {
        if !schema.names.is_empty() {
            self.text_function("input_name", &schema.names);
        }
        if schema.categories.is_empty() {
            return;
        }
        let all: Vec<String> = schema
            .categories
            .values()
            .flat_map(|labels| labels.names())
            .cloned()
            .collect();
        self.text_function("category_text", &all);
        self.code(include_str!("c/category.h.in"));
    }

    fn classes(&mut self, labels: &[String], sharpness: f64) -> Step {
        self.text_function("label", labels);
        let sharpness = self.real(sharpness.min(f32::MAX.into()))?;
        self.code(&format!("\n#define $_SHARPNESS {sharpness}\n"));
        self.code(include_str!("c/classes.h.in"));
        Ok(())
    }
}

/// A C string. Three-digit octal escapes cannot run on, and `?` could start a trigraph.
fn literal(text: &str) -> String {
    let escape = |byte: u8| match byte {
        b'"' | b'\\' | b'?' | b'*' | ..b' ' | 127.. => format!("\\{byte:03o}"),
        _ => char::from(byte).into(),
    };
    format!("\"{}\"", text.bytes().map(escape).collect::<String>())
}

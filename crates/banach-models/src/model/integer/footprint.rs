//! What a program that computes an integer model takes on a Cortex-M0+, found with no compiler.

use super::{Form, Integer, Lookup, Packed, Term};

/// What a model takes in integer C, on a Cortex-M0+ at `-Os`. Each is an upper bound.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Footprint {
    /// The bytes of code and constants that score a row and find its class.
    pub flash: usize,
    /// The bytes of stack, beside the inputs and the scores.
    pub stack: usize,
    /// The products for a row that is within every term's reach.
    pub operations: usize,
}

/// The stack that is not arrays.
const FRAME: usize = 240;
/// The bytes to spare for layouts that were not tried: of a constant, of curves alone, and of terms.
const MARGINS: [usize; 3] = [4, 8, 16];

/// The bytes of code, with a caller. Each condition adds some, which are the least that bound what GCC 12
/// made of the header in 1,100 random layouts. `tests/exports` holds them to that on real models.
fn code_bytes(packed: &Packed) -> usize {
    let (holds, size) = (|name| packed.holds(name), |name| packed.constant(name));
    let (inputs, outputs) = (size("inputs"), size("outputs"));
    #[rustfmt::skip]
    let costs = [
        (true, [80, 112, 262]),
        (holds("classes"), [8, 9, 21]),
        (holds("guards"), [28, 65, 34]),
        (holds("limit_tables"), [12, 2, 0]),
        (holds("curves"), [0, 0, 145]),
        (holds("numbers"), [0, 172, 176]),
        (holds("categories"), [0, 48, 58]),
        (holds("cycles"), [0, 68, 70]),
        (holds("gaps"), [0, 26, 15]),
        (holds("seen_gaps"), [28, 20, 19]),
        (holds("both"), [0, 0, 46]),
        (holds("squares"), [0, 0, 50]),
        (holds("projection"), [0, 0, 70]),
        (holds("axes"), [0, 0, 33]),
        (holds("families"), [0, 0, 7]),
        (holds("squares") && holds("guards"), [0, 0, 37]),
        (holds("direct") && holds("guards"), [0, 0, 58]),
        (holds("curves") && holds("limit_tables"), [0, 0, 7]),
        (holds("seen_gaps") && inputs > 1, [12, 2, 11]),
        (outputs > 1, [4, 56, 4]),
        (outputs > 2, [8, 5, 0]),
        (outputs > 1 && holds("classes"), [20, 32, 6]),
        (inputs > 1, [12, 42, 32]),
        (inputs == 2, [0, 0, 40]),
        (inputs > 127, [4, 0, 11]),
        (size("bias_bits") > 8, [8, 4, 0]),
        (size("side") > 1, [0, 0, 42]),
        (size("coordinates") > 1, [0, 0, 1]),
        (size("terms") > 1, [0, 0, 32]),
        (size("shift_bits") > 0, [0, 0, 16]),
        (size("octaves") > 0, [0, 0, 22]),
        ((2..=4).contains(&size("octaves")), [0, 0, 17]),
        (holds("projection") && size("coordinates") > 1, [0, 0, 65]),
        (holds("projection") && size("features") > 1, [0, 0, 19]),
        (holds("projection") && size("direction_bits") == 4, [0, 0, 17]),
        (!holds("axes") && size("centre_bits") == 4, [0, 0, 6]),
        (!holds("axes") && size("centre_bits") != 8, [0, 0, 31]),
        (outputs > 1 && size("weight_bits") == 4, [0, 0, 28]),
        (outputs > 1 && size("weight_bits") != 8, [0, 0, 24]),
    ];
    let kind = if holds("terms") {
        2
    } else {
        usize::from(holds("curves"))
    };
    let each = costs.iter().filter(|own| own.0).map(|own| own.1[kind]);
    MARGINS[kind] + each.sum::<usize>()
}

impl<T> Form<T> {
    /// About the instructions that a Cortex-M0+ takes for a row, if it is within every term's reach.
    pub(crate) fn instructions(&self) -> usize {
        let read = |bits: u32| match bits {
            8 => 1,
            4 => 8,
            _ => 27,
        };
        let curve = |own: &Lookup<T>| 250 + 40 * own.knots.len() + 90 * own.width;
        let direction = 100 + self.features() * (8 + read(self.bits.direction));
        let axis = if self.has_axes {
            105
        } else {
            18 + read(self.bits.centre)
        };
        let term = |own: &Term<T>| {
            115 + own.centre.len() * axis + own.weights.len() * (9 + read(self.bits.weight))
        };
        self.inputs.len() * if self.input_bits > 8 { 28 } else { 8 }
            + self.curves.iter().map(curve).sum::<usize>()
            + self.directions.len() * direction
            + self.terms.iter().map(term).sum::<usize>()
    }
}

impl Integer {
    /// What the model takes on a device.
    pub fn footprint(&self, classifies: bool) -> Footprint {
        let (form, packed) = (&self.0, self.packed(classifies));
        let limits = usize::from(packed.holds("limit_tables"))
            * form.inputs.len()
            * packed.limit_bits as usize
            / 4;
        let terms = form
            .terms
            .iter()
            .map(|term| 2 * term.centre.len() + term.roots.len() + 2 + term.weights.len());
        let curves = form.curves.iter().map(|curve| 2 * curve.width);
        Footprint {
            flash: (code_bytes(&packed) + limits + packed.bytes.len()).next_multiple_of(4),
            stack: (FRAME + 2 * (form.features() + form.directions.len())).next_multiple_of(8),
            operations: terms.chain(curves).sum::<usize>()
                + form.features() * form.directions.len(),
        }
    }
}

//! An ONNX graph of standard operators. It takes and returns `float`, and computes in `double`, so
//! that neither rows far from the origin nor terms that cancel cost accuracy.

use super::formula::{Formula, Shape, Term};
use super::onnx_proto::*;
use super::{Exporter, Written};
use banach_models::table::Labels;
use banach_models::{Model, Warnings};
use prost::Message;
use serde_json::json;

/// Operator set 13 and its file format are those of ONNX 1.8, which every current runtime reads.
const OPSET: i64 = 13;
const IR_VERSION: i64 = 7;
/// Past this, e⁻ᵗ is 0 in `double`. Capping t keeps a polynomial in t from making ∞ · 0.
const LARGEST_EXPONENT: f64 = 750.0;

pub(super) fn write(model: &Model, _: &Exporter, _: &mut Warnings) -> Written {
    let (schema, formula) = (model.schema(), Formula::new(model)?);
    let mut graph = Graph(GraphProto {
        name: "banach".into(),
        ..GraphProto::default()
    });
    graph
        .0
        .input
        .push(ValueInfo::rows("inputs", FLOAT, Some(schema.inputs)));
    let features = graph.features(model, &formula);
    let mut scores = graph.vector(formula.bias.clone());
    for (shape, terms) in &formula.groups {
        let values = graph.kernel(&features, shape, terms);
        let weights = terms.iter().flat_map(|term| term.weights.clone()).collect();
        let weights = graph.reals(&[terms.len(), schema.outputs()], weights);
        let sums = graph.apply("MatMul", &[&values, &weights]);
        scores = graph.apply("Add", &[&sums, &scores]);
    }
    graph.cast(&scores, FLOAT);
    graph.publish("scores", FLOAT, Some(schema.outputs()));
    if let Some(classes) = model.classes() {
        graph.classes(scores, classes.len(), model.sharpness());
    }

    let categories =
        (0..schema.inputs).map(|input| schema.categories.get(&input).map(Labels::names));
    let metadata = [
        ("inputs", json!(schema.names)),
        ("categories", json!(categories.collect::<Vec<_>>())),
        ("targets", json!(schema.targets)),
        ("classes", json!(model.classes().map(Labels::names))),
    ];
    let file = ModelProto {
        ir_version: IR_VERSION,
        producer_name: "banach".into(),
        graph: Some(graph.0),
        opset_import: vec![OperatorSet {
            domain: String::new(),
            version: OPSET,
        }],
        metadata_props: metadata
            .map(|(key, value)| Entry {
                key: key.into(),
                value: value.to_string(),
            })
            .into(),
    };
    Ok(vec![("", file.encode_to_vec())])
}

/// A graph being built. Each method returns the name of the value that it makes.
struct Graph(GraphProto);

impl Graph {
    fn features(&mut self, model: &Model, formula: &Formula) -> String {
        let (schema, fills) = (model.schema(), model.preprocessing().fills());
        let mut x = self.cast("inputs", DOUBLE);
        if !fills.is_empty() {
            let (missing, fills) = (
                self.apply("IsNaN", &["inputs"]),
                self.vector(fills.to_vec()),
            );
            x = self.apply("Where", &[&missing, &fills, &x]);
        }
        if !schema.categories.is_empty() {
            let (inputs, categories): (Vec<_>, Vec<_>) = schema.feature_sources().unzip();
            let inputs = self.integers(inputs.into_iter().map(|input| input as i64).collect());
            x = self.apply_with("Gather", &[&x, &inputs], &[("axis", 1)]);
            let numbers = self.vector(
                categories
                    .iter()
                    .map(|category| category.unwrap_or(0) as f64)
                    .collect(),
            );
            let equal = self.apply("Equal", &[&x, &numbers]);
            let indicators = self.cast(&equal, DOUBLE);
            let is_text = self.vector(
                categories
                    .iter()
                    .map(|category| category.is_some().into())
                    .collect(),
            );
            let is_text = self.with_constant("Greater", &is_text, vec![0.0]);
            x = self.apply("Where", &[&is_text, &indicators, &x]);
        }
        x = self.with_constant("Sub", &x, formula.origins.clone());
        x = self.with_constant("Mul", &x, formula.factors.clone());
        if formula.is_radial() {
            x
        } else {
            self.with_constant("Add", &x, formula.residuals.clone())
        }
    }

    /// The kernel of each term at each row.
    fn kernel(&mut self, x: &str, shape: &Shape, terms: &[Term]) -> String {
        let form = match shape {
            Shape::Radial(form) => form,
            Shape::Power { degree, offset } => {
                let products = self.products(x, terms, 1.0);
                let bases = self.with_constant("Add", &products, vec![*offset]);
                return self.with_constant("Pow", &bases, vec![(*degree).into()]);
            }
        };
        // A root above the square root would magnify the rounding of an expanded square near 0.
        let distances = if form.power < 0.5 {
            self.exact_distances(x, terms)
        } else {
            self.distances(x, terms)
        };
        let mut t = self.with_constant(
            "Mul",
            &distances,
            terms.iter().map(|term| term.stretch).collect(),
        );
        if form.power != 1.0 {
            t = self.with_constant("Pow", &t, vec![form.power]);
        }
        let exponent = self.with_constant("Mul", &t, vec![-form.rate]);
        let decay = self.apply("Exp", &[&exponent]);
        if form.polynomial == [1.0] {
            return decay;
        }
        t = self.with_constant("Mul", &t, vec![form.rate]);
        t = self.with_constant("Min", &t, vec![LARGEST_EXPONENT]);
        let mut horner = self.vector(vec![0.0]);
        for &coefficient in form.polynomial.iter().rev() {
            horner = self.apply("Mul", &[&t, &horner]);
            horner = self.with_constant("Add", &horner, vec![coefficient]);
        }
        self.apply("Mul", &[&horner, &decay])
    }

    /// `factor` times x · z.
    fn products(&mut self, x: &str, terms: &[Term], factor: f64) -> String {
        let features = terms[0].centre.len();
        let transposed = (0..features)
            .flat_map(|feature| terms.iter().map(move |term| factor * term.centre[feature]));
        let centres = self.reals(&[features, terms.len()], transposed.collect());
        self.apply("MatMul", &[x, &centres])
    }

    /// ‖x‖² − 2 x · z + ‖z‖², which needs no rows × terms × features tensor.
    fn distances(&mut self, x: &str, terms: &[Term]) -> String {
        let (products, norms) = (self.products(x, terms, -2.0), self.sum_of_squares(x, 1));
        let sums = self.apply("Add", &[&products, &norms]);
        let norms = terms
            .iter()
            .map(|term| term.centre.iter().map(|z| z * z).sum());
        let distances = self.with_constant("Add", &sums, norms.collect());
        self.with_constant("Max", &distances, vec![0.0])
    }

    fn exact_distances(&mut self, x: &str, terms: &[Term]) -> String {
        let axis = self.integers(vec![1]);
        let rows = self.apply("Unsqueeze", &[x, &axis]);
        let centres = terms.iter().flat_map(|term| term.centre.clone()).collect();
        let centres = self.reals(&[terms.len(), terms[0].centre.len()], centres);
        let differences = self.apply("Sub", &[&rows, &centres]);
        self.sum_of_squares(&differences, 0)
    }

    fn sum_of_squares(&mut self, x: &str, keep_axis: i64) -> String {
        let (squares, last_axis) = (self.apply("Mul", &[x, x]), self.integers(vec![-1]));
        self.apply_with(
            "ReduceSum",
            &[&squares, &last_axis],
            &[("keepdims", keep_axis)],
        )
    }

    fn classes(&mut self, scores: String, classes: usize, sharpness: f64) {
        let factors = if classes == 2 {
            vec![0.0, sharpness]
        } else {
            vec![sharpness]
        };
        let logits = self.with_constant("Mul", &scores, factors);
        let probabilities = self.apply_with("Softmax", &[&logits], &[("axis", 1)]);
        self.apply_with("ArgMax", &[&logits], &[("axis", 1), ("keepdims", 0)]);
        self.publish("class", INT64, None);
        self.cast(&probabilities, FLOAT);
        self.publish("probabilities", FLOAT, Some(classes));
    }

    /// Makes the last node's value an output of the graph.
    fn publish(&mut self, name: &str, kind: i32, columns: Option<usize>) {
        if let Some(node) = self.0.node.last_mut() {
            node.output = vec![name.into()];
        }
        self.0.output.push(ValueInfo::rows(name, kind, columns));
    }

    fn cast(&mut self, x: &str, kind: i32) -> String {
        self.apply_with("Cast", &[x], &[("to", kind.into())])
    }

    fn with_constant(&mut self, operator: &str, x: &str, values: Vec<f64>) -> String {
        let constant = self.vector(values);
        self.apply(operator, &[x, &constant])
    }

    fn apply(&mut self, operator: &str, inputs: &[&str]) -> String {
        self.apply_with(operator, inputs, &[])
    }

    fn apply_with(
        &mut self,
        operator: &str,
        inputs: &[&str],
        attributes: &[(&str, i64)],
    ) -> String {
        let name = format!("{}_{}", operator.to_lowercase(), self.0.node.len());
        let attribute = |&(name, i): &(&str, i64)| Attribute {
            name: name.into(),
            i,
            kind: INTEGER_ATTRIBUTE,
        };
        self.0.node.push(Node {
            input: inputs.iter().map(|&input| input.into()).collect(),
            output: vec![name.clone()],
            op_type: operator.into(),
            attribute: attributes.iter().map(attribute).collect(),
        });
        name
    }

    fn vector(&mut self, values: Vec<f64>) -> String {
        self.reals(&[values.len()], values)
    }

    fn reals(&mut self, shape: &[usize], double_data: Vec<f64>) -> String {
        self.constant(
            shape,
            Tensor {
                data_type: DOUBLE,
                double_data,
                ..Tensor::default()
            },
        )
    }

    fn integers(&mut self, int64_data: Vec<i64>) -> String {
        self.constant(
            &[int64_data.len()],
            Tensor {
                data_type: INT64,
                int64_data,
                ..Tensor::default()
            },
        )
    }

    fn constant(&mut self, shape: &[usize], tensor: Tensor) -> String {
        let name = format!("constant_{}", self.0.initializer.len());
        let dims = shape.iter().map(|&size| size as i64).collect();
        self.0.initializer.push(Tensor {
            name: name.clone(),
            dims,
            ..tensor
        });
        name
    }
}

//! A model as arithmetic, for the formats that generate code:
//!
//!   f = bias + Σ curves(x) + Σₜ weightsₜ · shapeₜ(measureₜ)
//!
//! The features u are (x − origin) · factor + residual in a plain model, and curves of x in any
//! other, perhaps then multiplied by a matrix. The measure is ‖u − centreₜ‖² · stretchₜ for a radial
//! kernel, over the term's own axes if it has any, and u · centreₜ otherwise. The origins are exact in
//! single precision and lie among the rows, so that rows far from zero lose only their own rounding.

use super::columns::Columns;
use banach_kernels::{ClosedForm, Form, Kernel};
use banach_models::{Map, Model};

/// The most numbers in a dense table of centres: 256 MB.
pub(super) const MAX_DENSE_VALUES: usize = 1 << 25;

#[derive(Clone, PartialEq)]
pub(super) enum Shape {
    Radial(ClosedForm),
    /// (measure + offset) to a power.
    Power {
        degree: u32,
        offset: f64,
    },
}

pub(super) struct Term {
    /// If the formula has axes, the feature and the factor of each of the centre's coordinates.
    pub axes: Vec<(usize, f64)>,
    pub centre: Vec<f64>,
    pub stretch: f64,
    pub weights: Vec<f64>,
}

impl Term {
    /// The feature, the factor and the centre's value of each coordinate.
    pub fn coordinates(&self) -> impl Iterator<Item = (usize, f64, f64)> + Clone {
        self.centre.iter().enumerate().map(|(at, &z)| {
            let (feature, factor) = self.axes.get(at).copied().unwrap_or((at, 1.0));
            (feature, factor, z)
        })
    }

    pub fn squared_norm(&self) -> f64 {
        self.coordinates().map(|(_, s, z)| (s * z).powi(2)).sum()
    }
}

pub(super) struct Formula {
    /// Its encoders, if it has any, make the features with no more ado.
    pub columns: Columns,
    /// These three are a plain model's. Radial kernels' centres absorb the residuals.
    pub origins: Vec<f64>,
    pub factors: Vec<f64>,
    pub residuals: Vec<f64>,
    /// The number of features.
    pub features: usize,
    /// The rows of the matrix that the features are multiplied by, or none.
    pub projection: Vec<Vec<f64>>,
    pub has_axes: bool,
    /// The terms of each shape.
    pub groups: Vec<(Shape, Vec<Term>)>,
    pub bias: Vec<f64>,
}

impl Formula {
    pub fn new(model: &Model) -> Result<Self, String> {
        let expansion = model.expansion();
        let (kernels, features) = (expansion.kernels(), expansion.features());
        if kernels.iter().any(Kernel::is_radial) && !kernels.iter().all(Kernel::is_radial) {
            return Err("the model mixes kernels of distances and of inner products".into());
        }
        let projection = match expansion.map() {
            Map::Projection(matrix) => matrix
                .values()
                .chunks(features.max(1))
                .map(Vec::from)
                .collect(),
            Map::Identity | Map::Scales(_) | Map::Axes(_) => Vec::new(),
        };
        let groups = match kernels {
            [_, ..] if kernels.iter().all(|kernel| *kernel == Kernel::LINEAR) => {
                vec![linear_group(model)?]
            }
            _ => kernel_groups(model)?,
        };
        let mut formula = Self {
            columns: Columns::new(model),
            origins: Vec::new(),
            factors: Vec::new(),
            residuals: Vec::new(),
            features,
            projection,
            has_axes: matches!(expansion.map(), Map::Axes(_)),
            groups,
            bias: expansion.bias().to_vec(),
        };
        let scales = (0..features)
            .map(|feature| feature_scale(model, feature))
            .collect();
        match model.is_plain() {
            true => formula.place_origins(scales),
            false => formula.place_curves(&scales),
        }
        Ok(formula)
    }

    pub fn terms(&self) -> impl Iterator<Item = &Term> + Clone {
        self.groups.iter().flat_map(|(_, terms)| terms)
    }

    pub fn is_radial(&self) -> bool {
        !matches!(self.groups.first(), Some((Shape::Power { .. }, _)))
    }

    /// The length of the vectors that the terms see.
    pub fn coordinates(&self) -> usize {
        match self.projection.len() {
            0 => self.features,
            rank => rank,
        }
    }

    /// The mean of the centres along each feature, where moving it changes no distance, and else 0.
    fn middles(&self) -> Vec<f64> {
        let mut sums = vec![(0.0, 0.0); self.features];
        if self.is_radial() && self.projection.is_empty() {
            for (feature, _, z) in self.terms().flat_map(Term::coordinates) {
                sums[feature] = (sums[feature].0 + z, sums[feature].1 + 1.0);
            }
        }
        let mean = |(sum, count): (f64, f64)| sum / count.max(1.0);
        sums.into_iter().map(mean).collect()
    }

    fn move_centres(&mut self, origin: &[f64]) {
        for term in self.groups.iter_mut().flat_map(|(_, terms)| terms) {
            let moved = term.coordinates().map(|(at, _, z)| z - origin[at]);
            term.centre = moved.collect();
        }
    }

    fn place_origins(&mut self, scales: Vec<f64>) {
        let unscaled = (vec![0.0; self.features], vec![1.0; self.features]);
        let (shifts, divisors) = self.columns.scaling.clone().unwrap_or(unscaled);
        self.factors = scales.iter().zip(divisors).map(|(s, d)| s / d).collect();
        for ((shift, factor), middle) in shifts.into_iter().zip(&self.factors).zip(self.middles()) {
            let finite = |x: f64| Some(x).filter(|x| x.is_finite());
            let wanted = finite(shift + middle / factor).unwrap_or(shift);
            let origin = finite(f64::from(wanted as f32)).unwrap_or(wanted);
            self.origins.push(origin);
            self.residuals.push((origin - shift) * factor);
        }
        if self.is_radial() {
            let residuals = std::mem::take(&mut self.residuals);
            self.move_centres(&residuals);
        }
    }

    /// Moves the scales into the encoders, and drops those if nothing reads them.
    fn place_curves(&mut self, scales: &[f64]) {
        let middles = self.middles();
        if self.projection.is_empty() {
            self.move_centres(&middles);
        }
        let encoders = self.columns.encoders.get_or_insert_default();
        if self.groups.is_empty() {
            (*encoders, self.features, self.projection) = (Vec::new(), 0, Vec::new());
        }
        let mut first = 0;
        for (_, curve) in encoders {
            *curve = curve.clone().rescaled(&scales[first..], &middles[first..]);
            first += curve.width();
        }
    }
}

fn check_size(terms: usize, features: usize) -> Result<(), String> {
    if terms.saturating_mul(features) <= MAX_DENSE_VALUES {
        return Ok(());
    }
    Err(format!(
        "{terms} terms of {features} features are over the limit of {MAX_DENSE_VALUES} constants"
    ))
}

fn feature_scale(model: &Model, feature: usize) -> f64 {
    model
        .expansion()
        .feature_scales()
        .map_or(1.0, |scales| scales[feature])
}

/// A linear model is one inner product an output.
fn linear_group(model: &Model) -> Result<(Shape, Vec<Term>), String> {
    let expansion = model.expansion();
    check_size(expansion.outputs(), expansion.features())?;
    let term = |output: usize| {
        let mut centre = vec![0.0; expansion.centres().features()];
        for (direction, weight) in expansion
            .centres()
            .iter()
            .zip(expansion.weights().col(output).iter())
        {
            direction.for_each(|feature, value| {
                centre[feature] += weight * value * feature_scale(model, feature)
            });
        }
        let weights = (0..expansion.outputs())
            .map(|other| f64::from(other == output))
            .collect();
        Term {
            axes: Vec::new(),
            centre,
            stretch: 1.0,
            weights,
        }
    };
    Ok((
        Shape::Power {
            degree: 1,
            offset: 0.0,
        },
        (0..expansion.outputs()).map(term).collect(),
    ))
}

fn kernel_groups(model: &Model) -> Result<Vec<(Shape, Vec<Term>)>, String> {
    let expansion = model.expansion();
    let (coordinates, mut own_axes) = (expansion.centres().features(), expansion.axes());
    if !matches!(expansion.map(), Map::Axes(_)) {
        check_size(expansion.terms(), coordinates)?;
    }
    let mut groups: Vec<(Shape, Vec<Term>)> = Vec::new();
    for (index, kernel) in expansion.kernels().iter().enumerate() {
        let (shape, stretch) = shape_of(kernel)?;
        let (mut axes, mut centre) = (Vec::new(), Vec::new());
        if let Some((features, values, factors)) = own_axes.next() {
            axes.extend(
                features
                    .iter()
                    .zip(factors)
                    .map(|(&at, &s)| (at as usize, s)),
            );
            centre.extend(values);
        } else {
            centre.resize(coordinates, 0.0);
            (expansion.centres().row(index))
                .for_each(|feature, value| centre[feature] = value * feature_scale(model, feature));
        }
        let term = Term {
            axes,
            centre,
            stretch,
            weights: expansion.weights().row(index).iter().copied().collect(),
        };
        match groups.iter_mut().find(|(known, _)| *known == shape) {
            Some((_, terms)) => terms.push(term),
            None => groups.push((shape, vec![term])),
        }
    }
    Ok(groups)
}

fn shape_of(kernel: &Kernel) -> Result<(Shape, f64), String> {
    Ok(match kernel.form() {
        Form::Radial { family, width } => {
            let profile = family.profile();
            let form = profile.closed_form().ok_or_else(|| {
                let parameter = profile.parameter().map(|(name, value)| format!(" at {name} = {value}"));
                format!(
                    "the {} kernel{} has no form in elementary functions; matern has one at nu = 0.5, 1.5, 2.5, …",
                    family.name(),
                    parameter.unwrap_or_default(),
                )
            })?;
            (Shape::Radial(form), (width * width).recip())
        }
        Form::Polynomial { degree, offset } => (Shape::Power { degree, offset }, 1.0),
        _ => (
            Shape::Power {
                degree: 1,
                offset: 0.0,
            },
            1.0,
        ),
    })
}

//! A weighted sum of kernels at one point, with no allocation.

use faer::MatRef;

use crate::simd::vectorised;
use crate::{Family, Form, Kernel, KernelError, Row, Rows};

/// Terms evaluated together, one a SIMD lane.
const LANES: usize = 32;
type Lanes = [f64; LANES];

/// b + Σⱼ aⱼ kⱼ(s∘x, s∘zⱼ), laid out for one x at a time.
#[derive(Clone, Debug)]
pub struct PointSum {
    scales: Vec<f64>,
    bias: Vec<f64>,
    groups: Vec<Group>,
}

/// Up to [`LANES`] terms whose kernels differ in width alone. Spare lanes have weight 0.
#[derive(Clone, Debug)]
struct Group {
    kernel: Kernel,
    inverse_squared_widths: Lanes,
    centres: Centres,
    /// One entry an output.
    weights: Vec<Lanes>,
}

#[derive(Clone, Debug)]
enum Centres {
    /// One entry a feature.
    Dense(Vec<Lanes>),
    /// Sparse centres stay sparse, as a wide linear model's must.
    Sparse(Rows<'static>),
}

fn family(kernel: &Kernel) -> Option<Family> {
    match kernel.form() {
        Form::Radial { family, .. } => Some(family),
        _ => None,
    }
}

fn lanes(len: usize, value: impl Fn(usize) -> f64) -> Lanes {
    std::array::from_fn(|lane| if lane < len { value(lane) } else { 0.0 })
}

impl PointSum {
    /// The sum with these `weights` (terms × outputs), `bias` (one an output) and `scales` s.
    pub fn new(
        kernels: &[Kernel],
        centres: &Rows<'_>,
        scales: Option<&[f64]>,
        weights: MatRef<'_, f64>,
        bias: &[f64],
    ) -> Result<Self, KernelError> {
        let scales = scales.map_or_else(|| vec![1.0; centres.features()], <[f64]>::to_vec);
        KernelError::check_shape("kernels", centres.len(), kernels.len())?;
        KernelError::check_shape("rows of weights", centres.len(), weights.nrows())?;
        KernelError::check_shape("biases", weights.ncols(), bias.len())?;
        KernelError::check_shape("feature scales", centres.features(), scales.len())?;
        let alike = |a: &Kernel, b: &Kernel| a == b || (a.is_radial() && family(a) == family(b));
        let mut first = 0;
        let group = |run: &[Kernel]| {
            let (len, features) = (run.len(), centres.features());
            let own = centres.select(first..first + len);
            let weights = weights.subrows(first, len);
            first += len;
            Group {
                kernel: run[0],
                inverse_squared_widths: lanes(len, |j| match run[j].form() {
                    Form::Radial { width, .. } => (width * width).recip(),
                    _ => 1.0,
                }),
                centres: if own.is_sparse() {
                    Centres::Sparse(own)
                } else {
                    Centres::Dense(
                        (0..features)
                            .map(|f| lanes(len, |j| own.values()[j * features + f]))
                            .collect(),
                    )
                },
                weights: weights
                    .col_iter()
                    .map(|output| lanes(len, |j| output[j]))
                    .collect(),
            }
        };
        let groups = kernels
            .chunk_by(alike)
            .flat_map(|run| run.chunks(LANES))
            .map(group)
            .collect();
        Ok(Self {
            scales,
            bias: bias.to_vec(),
            groups,
        })
    }

    /// Writes the sum at `x` to `out`, one value an output.
    pub fn evaluate(&self, x: &[f64], out: &mut [f64]) -> Result<(), KernelError> {
        KernelError::check_shape("features", self.scales.len(), x.len())?;
        KernelError::check_shape("outputs", self.bias.len(), out.len())?;
        vectorised(
            #[inline(always)]
            || {
                out.iter_mut()
                    .zip(&self.bias)
                    .for_each(|(out, bias)| *out = *bias);
                for group in &self.groups {
                    let values = group.values(x, &self.scales);
                    for (out, weights) in out.iter_mut().zip(&group.weights) {
                        let mut partial = [0.0; 8];
                        for (values, weights) in values
                            .as_chunks::<8>()
                            .0
                            .iter()
                            .zip(weights.as_chunks::<8>().0)
                        {
                            for lane in 0..8 {
                                partial[lane] += values[lane] * weights[lane];
                            }
                        }
                        *out += partial.iter().sum::<f64>();
                    }
                }
            },
        );
        Ok(())
    }
}

impl Group {
    #[inline(always)]
    fn values(&self, x: &[f64], scales: &[f64]) -> Lanes {
        let family = family(&self.kernel);
        let mut sums = [0.0; LANES];
        match &self.centres {
            Centres::Dense(features) if family.is_some() => {
                for ((z, x), s) in features.iter().zip(x).zip(scales) {
                    for lane in 0..LANES {
                        let difference = s * (x - z[lane]);
                        sums[lane] += difference * difference;
                    }
                }
            }
            Centres::Dense(features) => {
                for ((z, x), s) in features.iter().zip(x).zip(scales) {
                    for lane in 0..LANES {
                        sums[lane] += s * s * x * z[lane];
                    }
                }
            }
            Centres::Sparse(centres) => {
                for (sum, centre) in sums.iter_mut().zip(centres.iter()) {
                    *sum = sparse_measure(x, centre, scales, family.is_some());
                }
            }
        }
        match family {
            Some(family) => {
                for (sum, factor) in sums.iter_mut().zip(&self.inverse_squared_widths) {
                    *sum *= factor;
                }
                family.profile().apply(&mut sums);
            }
            None => self.kernel.finish(&mut sums),
        }
        sums
    }
}

/// ‖s∘(x − z)‖² if `radial`, and otherwise (s∘x)ᵀ(s∘z).
fn sparse_measure(x: &[f64], z: Row<'_>, scales: &[f64], radial: bool) -> f64 {
    let mut sum = 0.0;
    if !radial {
        z.for_each(|j, z| sum += scales[j] * scales[j] * x[j] * z);
        return sum;
    }
    let square = |j: usize, z: f64| (scales[j] * (x[j] - z)).powi(2);
    let mut next = 0;
    z.for_each(|j, z| {
        sum += (next..j).map(|j| square(j, 0.0)).sum::<f64>() + square(j, z);
        next = j + 1;
    });
    sum + (next..x.len()).map(|j| square(j, 0.0)).sum::<f64>()
}

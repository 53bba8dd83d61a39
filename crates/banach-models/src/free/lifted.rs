//! The model in the form that tiles multiply by, and the chain rule back from that form.
//!
//! A row is lifted to [x, Σₖ wₖ xₖ², 1] and a term to β [−2 w∘z, 1, Σₖ wₖ zₖ²], where w = e^φ and
//! β = e^θ/μ². Their inner product is the argument s of the kernel's profile, so one GEMM gives
//! every s, and one more gives the gradient of every centre and width. With stages before
//! the terms, each axis of a term has its own precision p = β w e^ψ. A row is then [v, v², 1], and
//! a term [−2 p∘z, p, Σₖ pₖ zₖ²].

use banach_kernels::simd::{exp_f32, vectorised};

use super::draft::Draft;
use super::layout::runs_mut;
use super::parameters::{Block, Parameters};
use super::segments::Segments;
use super::signal::Signal;
use super::single::sum_pairs;

/// A model laid out for tiles.
#[derive(Default)]
pub(super) struct Lifted {
    /// The factor w on each feature's squared difference.
    pub metric: Vec<f32>,
    /// Each term's β.
    pub precisions: Vec<f32>,
    /// One lifted term after another.
    pub terms: Vec<f32>,
    /// The table of each feature's warp, and of each signal's effect.
    pub warps: Vec<f32>,
    pub effects: Vec<f32>,
    pub warp_segments: Segments,
    pub effect_segments: Segments,
    /// The column that each warp and each effect reads, and where its segments start.
    pub warp_starts: Vec<(usize, usize)>,
    pub effect_starts: Vec<(usize, usize)>,
}

/// The length of a lifted term.
fn width(draft: &Draft) -> usize {
    if draft.layout.is_plain() {
        draft.coordinates() + 2
    } else {
        2 * draft.coordinates() + 1
    }
}

impl Lifted {
    pub fn new(draft: &Draft) -> Self {
        let starts = |next: &mut usize, signal: &Signal| {
            Some((
                signal.column,
                std::mem::replace(next, *next + signal.rows()),
            ))
        };
        let mut lifted = Self {
            warp_starts: draft
                .layout
                .warps()
                .map(|warp| warp.0)
                .scan(0, starts)
                .collect(),
            effect_starts: draft.layout.signals.iter().scan(0, starts).collect(),
            ..Self::default()
        };
        lifted.update(draft);
        lifted
    }

    pub fn update(&mut self, draft: &Draft) {
        let (features, terms) = (draft.coordinates(), draft.terms());
        self.metric.resize(features, 0.0);
        self.precisions.resize(terms, 0.0);
        self.terms.resize(width(draft) * terms, 0.0);
        self.tabulate(draft);
        vectorised(
            #[inline(always)]
            || {
                for (w, &logarithm) in self.metric.iter_mut().zip(&draft.parameters[Block::Scales])
                {
                    *w = exp_f32(logarithm.min(20.0));
                }
                for (term, lifted) in self.terms.chunks_mut(width(draft)).enumerate() {
                    let (precision, centre) = (draft.precision(term), draft.centre(term));
                    let (linear, rest) = lifted.split_at_mut(features);
                    if draft.layout.is_plain() {
                        for ((out, z), w) in linear.iter_mut().zip(centre).zip(&self.metric) {
                            *out = -2.0 * precision * w * z;
                        }
                        rest[0] = precision;
                    } else {
                        rest.iter_mut()
                            .zip(&self.metric)
                            .for_each(|(p, w)| *p = precision * w);
                        for (p, logarithm) in rest
                            .iter_mut()
                            .zip(draft.parameters.group(Block::Axes, term))
                        {
                            *p *= exp_f32(logarithm.clamp(-30.0, 20.0));
                        }
                        for ((out, z), p) in linear.iter_mut().zip(centre).zip(&*rest) {
                            *out = -2.0 * p * z;
                        }
                    }
                    rest[rest.len() - 1] = -0.5 * sum_pairs(linear, centre, |a, b| a * b);
                    self.precisions[term] = precision;
                }
            },
        );
    }

    /// Each term's precision along each axis, in a model with stages.
    pub fn axes(&self) -> impl Iterator<Item = &[f32]> {
        let count = self.metric.len();
        self.terms
            .chunks(2 * count + 1)
            .map(move |term| &term[count..2 * count])
    }

    fn tabulate(&mut self, draft: &Draft) {
        let (outputs, effect_rows) = (draft.outputs(), table_sizes(draft).1);
        draft.tabulate_warps(&mut self.warps);
        self.effects.resize(effect_rows.clone().sum(), 0.0);
        let tables = draft
            .effects()
            .zip(runs_mut(&mut self.effects, effect_rows));
        tables.for_each(|((signal, own), table)| signal.tabulate(own, outputs, table));
        self.warp_segments.take(&self.warps, 1);
        self.effect_segments.take(&self.effects, outputs);
    }
}

/// The values in each warp's table, and in each effect's.
pub(super) fn table_sizes(
    draft: &Draft,
) -> (
    impl Iterator<Item = usize> + Clone,
    impl Iterator<Item = usize> + Clone,
) {
    let signals = &draft.layout.signals;
    let warps = draft
        .layout
        .features
        .iter()
        .map(|&index| signals[index].rows());
    (
        warps,
        signals.iter().map(|signal| signal.rows() * draft.outputs()),
    )
}

/// The loss of some rows, and its gradient.
#[derive(Default)]
pub(super) struct Sums {
    pub loss: f64,
    /// The gradient in the lifted terms and tables.
    pub terms: Vec<f32>,
    pub warps: Segments,
    pub effects: Segments,
    tables: Vec<f32>,
    /// The gradient in the other blocks. That of the scales is in w, and leaves out the terms' part.
    pub gradient: Parameters,
}

impl Sums {
    /// Sets the sums to those of no rows.
    pub fn reset(&mut self, draft: &Draft) {
        self.loss = 0.0;
        let (warps, effects) = table_sizes(draft);
        self.terms.clear();
        self.terms.resize(width(draft) * draft.terms(), 0.0);
        self.warps.reset(warps.sum(), 1);
        self.effects
            .reset(effects.sum::<usize>() / draft.outputs(), draft.outputs());
        self.gradient.zero_like(&draft.parameters);
    }

    pub fn add(&mut self, other: &Self) {
        self.loss += other.loss;
        let (ours, theirs) = (&mut self.gradient.values, &other.gradient.values);
        for (sums, others) in [
            (&mut self.terms, &other.terms),
            (&mut self.warps.values, &other.warps.values),
            (&mut self.effects.values, &other.effects.values),
            (ours, theirs),
        ] {
            sums.iter_mut().zip(others).for_each(|(a, b)| *a += b);
        }
    }

    /// `factor` times the gradient in the draft's own parameters, by the chain rule.
    pub fn unlift(&mut self, draft: &Draft, lifted: &Lifted, factor: f32) -> &mut Parameters {
        vectorised(
            #[inline(always)]
            || {
                if draft.layout.is_plain() {
                    self.pull_terms(draft, lifted);
                } else {
                    self.pull_axes(draft, lifted);
                    self.pull_tables(draft);
                }
                self.gradient
                    .values
                    .iter_mut()
                    .for_each(|slope| *slope *= factor);
            },
        );
        &mut self.gradient
    }

    #[inline(always)]
    fn pull_terms(&mut self, draft: &Draft, lifted: &Lifted) {
        let features = draft.coordinates();
        let [scales, centres, precisions] =
            self.gradient
                .blocks_mut([Block::Scales, Block::Centres, Block::Precisions]);
        let (scales, metric) = (&mut scales[..features], &lifted.metric[..features]);
        let terms = self
            .terms
            .chunks(features + 2)
            .zip(lifted.terms.chunks(features + 2));
        for (term, (sums, own)) in terms.enumerate() {
            precisions[term] = sum_pairs(sums, own, |a, b| a * b);
            let (precision, total) = (lifted.precisions[term], sums[features + 1]);
            let (sums, centre) = (&sums[..features], &draft.centre(term)[..features]);
            let slopes = &mut centres[term * features..][..features];
            for k in 0..features {
                let pull = total * centre[k] - sums[k];
                slopes[k] = 2.0 * precision * metric[k] * pull;
                scales[k] += precision * centre[k] * (pull - sums[k]);
            }
        }
        scales
            .iter_mut()
            .zip(metric)
            .for_each(|(slope, w)| *slope *= w);
    }

    #[inline(always)]
    fn pull_axes(&mut self, draft: &Draft, lifted: &Lifted) {
        let count = draft.coordinates();
        let blocks = [
            Block::Scales,
            Block::Centres,
            Block::Precisions,
            Block::Axes,
        ];
        let [scales, centres, precisions, axes] = self.gradient.blocks_mut(blocks);
        for (term, (sums, own)) in self
            .terms
            .chunks_mut(2 * count + 1)
            .zip(lifted.axes())
            .enumerate()
        {
            let (total, centre) = (sums[2 * count], &draft.centre(term)[..count]);
            let (firsts, seconds) = sums[..2 * count].split_at_mut(count);
            let (slopes, scales, own) = (
                &mut centres[term * count..][..count],
                &mut scales[..count],
                &own[..count],
            );
            for k in 0..count {
                let pull = total * centre[k] - firsts[k];
                slopes[k] = 2.0 * own[k] * pull;
                // The slope in the logarithm of this axis's precision.
                seconds[k] = own[k] * (seconds[k] + centre[k] * (pull - firsts[k]));
                scales[k] += seconds[k];
            }
            precisions[term] = sum_pairs(seconds, seconds, |slope, _| slope);
            if !axes.is_empty() {
                axes[term * count..][..count].copy_from_slice(seconds);
            }
        }
    }

    #[inline(always)]
    fn pull_tables(&mut self, draft: &Draft) {
        let (layout, outputs) = (&draft.layout, draft.outputs());
        let (warp_rows, effect_rows) = table_sizes(draft);
        let [warps, effects] = self.gradient.blocks_mut([Block::Warps, Block::Effects]);
        let warps = layout
            .warps()
            .zip(runs_mut(warps, layout.warps().map(|warp| warp.1)));
        self.warps.pull_back(&mut self.tables);
        for (((signal, _), own), table) in warps.zip(runs_mut(&mut self.tables, warp_rows)) {
            signal.pull_back(table, 1, own);
        }
        self.effects.pull_back(&mut self.tables);
        let effects = runs_mut(effects, draft.effects().map(|effect| effect.1.len()));
        for ((signal, own), table) in layout
            .signals
            .iter()
            .zip(effects)
            .zip(runs_mut(&mut self.tables, effect_rows))
        {
            signal.pull_back(table, outputs, own);
        }
    }
}

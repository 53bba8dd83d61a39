//! Which signals the terms look at: the first choice, and dropping those that prove idle.

use fastrand::Rng;

use super::draft::{DROPPED, Draft};
use super::layout::{Layout, TermShape, runs, runs_mut};
use super::lifted::{Lifted, Sums, table_sizes};
use super::objective::Objective;
use super::parameters::{Block, Parameters};
use super::signal::Signal;
use super::single::{TILE, sum_pairs};
use super::tile::Tile;
use crate::validation::Samples;

/// The most features that a category gets.
const VECTOR_LENGTH: usize = 2;
/// An axis that adds less than this to the mean squared distance from a centre is dropped.
const FAINT_AXIS: f32 = 0.03;
/// A category with more common levels than this gets features only if it has an additive effect.
const MANY_LEVELS: usize = 24;
/// A number whose gaps are at least this share of the rows gets a second feature for them.
const MANY_GAPS: f32 = 0.03;

/// The variance of each signal's additive effect, in the frame's units.
pub fn effect_variances(draft: &Draft, objective: &Objective) -> Vec<f32> {
    let lifted = Lifted::new(&draft.select([]).without_faint_effects(objective));
    let tables = draft
        .layout
        .signals
        .iter()
        .zip(runs(&lifted.effects, table_sizes(draft).1));
    tables
        .map(|(signal, table)| variance(signal, table))
        .collect()
}

/// The variance of a table's values over the rows, added up over its width.
fn variance(signal: &Signal, table: &[f32]) -> f32 {
    let width = table.len() / signal.rows();
    let lane = |lane: usize| {
        let values = || table[lane..].iter().step_by(width).zip(&signal.shares);
        let mean: f32 = values().map(|(value, share)| share * value).sum();
        values()
            .map(|(value, share)| share * (value - mean).powi(2))
            .sum::<f32>()
    };
    (0..width).map(lane).sum()
}

/// The signal of each feature that terms may start with, given the variances of the effects.
pub fn first_features(layout: &Layout, effects: &[f32]) -> Vec<usize> {
    let count = |(index, signal): (usize, &Signal)| {
        let common = (0..signal.rows())
            .filter(|&row| signal.is_common(row))
            .count();
        let count = match signal.is_number() {
            true => {
                1 + usize::from(signal.shares[signal.rows() - 1] >= MANY_GAPS && signal.rows() > 2)
            }
            false if common > MANY_LEVELS && effects[index] == 0.0 => 0,
            false => common.saturating_sub(1).min(VECTOR_LENGTH),
        };
        std::iter::repeat_n(index, count)
    };
    layout.signals.iter().enumerate().flat_map(count).collect()
}

/// An additive model, made ready for terms of this shape on these features.
pub fn with_features(
    additive: &Draft,
    features: &[usize],
    shape: TermShape,
    effects: &[f32],
    rng: &mut Rng,
) -> Draft {
    let layout = Layout {
        features: features.to_vec(),
        shape,
        ..additive.layout.clone()
    };
    let mut draft = Draft::new(additive.frame.clone(), layout.clone());
    for block in [Block::Bias, Block::Effects] {
        draft.parameters[block].copy_from_slice(&additive.parameters[block]);
    }
    let own_effects = Vec::from_iter(additive.effects());
    let warps = runs_mut(
        &mut draft.parameters[Block::Warps],
        layout.warps().map(|warp| warp.1),
    );
    for (feature, (warp, &index)) in warps.zip(features).enumerate() {
        let ((signal, effect), first) = (own_effects[index], layout.is_first(feature));
        if signal.is_number() {
            warp[1] = if first && signal.rows() > 2 { 0.0 } else { 2.0 };
            continue;
        }
        // Categories start apart by their effects on one output, or else at random.
        let output = rng.usize(..additive.outputs());
        let by_effect = effects[index] > 0.0 && (first || additive.outputs() > 2);
        for (row, value) in warp
            .iter_mut()
            .enumerate()
            .filter(|(row, _)| signal.is_common(*row))
        {
            *value = if by_effect {
                effect[row * additive.outputs() + output]
            } else {
                rng.f32() - 0.5
            };
        }
        let size = if by_effect { 0.8 } else { 0.4 };
        let factor = size / variance(signal, warp).sqrt().max(1e-6);
        let factor = factor.min(
            3.0 / warp
                .iter()
                .fold(1e-6, |top: f32, value| top.max(value.abs())),
        );
        warp.iter_mut().for_each(|value| *value *= factor);
    }
    // A signal with a larger effect is likelier to matter in the terms too.
    let mean = effects.iter().sum::<f32>() / effects.len() as f32 + 1e-12;
    let scale = |feature: usize| 0.5 * (0.2 + effects[features[feature]] / mean).ln();
    if let TermShape::Projection(rank) = shape {
        let rows = draft.parameters[Block::Projection].chunks_mut(rank);
        for (feature, row) in rows.enumerate() {
            let size = (0.5 * scale(feature)).exp();
            match rank == features.len() {
                true => row[feature] = size,
                false => row
                    .fill_with(|| size * (rng.f32() - 0.5) * (12.0 / features.len() as f32).sqrt()),
            }
        }
    } else {
        draft.parameters[Block::Scales]
            .iter_mut()
            .enumerate()
            .for_each(|(feature, own)| *own = scale(feature));
    }
    draft
}

/// The variance that each feature gives the scores on these rows, to first order, in the frame's units.
pub fn saliencies(draft: &Draft, samples: &Samples<'_>, rows: &[usize], rng: &mut Rng) -> Vec<f32> {
    let (lifted, mut tile, mut sums) = (Lifted::new(draft), Tile::default(), Sums::default());
    let mut squares = vec![0.0; draft.layout.features.len()];
    sums.reset(draft);
    for rows in rows.chunks(TILE).filter(|_| draft.terms() > 0) {
        // Random signs make the squares add up over the outputs.
        let signs = faer::Mat::from_fn(rows.len(), draft.outputs(), |_, _| {
            if rng.bool() { 1.0 } else { -1.0 }
        });
        tile.load(draft, samples, rows);
        tile.activate(draft, &lifted);
        tile.set_slopes(signs.as_ref(), 1.0);
        tile.backward((draft, &lifted), &mut sums);
        for (sum, slopes) in squares.iter_mut().zip(tile.lookups.feature_slopes()) {
            *sum += sum_pairs(slopes, slopes, |a, b| a * b);
        }
    }
    let tables = draft
        .layout
        .warps()
        .zip(runs(&lifted.warps, table_sizes(draft).0));
    let each = tables
        .zip(squares)
        .map(|(((signal, _), table), squares)| squares * variance(signal, table));
    each.map(|sum| sum / rows.len() as f32).collect()
}

/// The model of just some signals, and of some features, which must read those.
pub fn restricted(draft: &Draft, signals: &[bool], features: &[bool]) -> Draft {
    let old = &draft.layout;
    let renumbered = |&index: &usize| signals[..index].iter().filter(|&&kept| kept).count();
    let layout = Layout {
        signals: only(old.signals.iter().cloned(), signals).collect(),
        features: only(old.features.iter().map(renumbered), features).collect(),
        ..old.clone()
    };
    let form = Draft::new(draft.frame.clone(), layout);
    let projects = matches!(old.shape, TermShape::Projection(_));
    let parameters = Parameters::new(|block, values| {
        let own = &draft.parameters[block];
        match block {
            Block::Effects => {
                values.extend(only(draft.effects(), signals).flat_map(|effect| effect.1))
            }
            Block::Warps => {
                values.extend(only(runs(own, old.warps().map(|warp| warp.1)), features).flatten())
            }
            Block::Projection => {
                values.extend(only(draft.parameters.groups(block), features).flatten())
            }
            Block::Scales | Block::Centres | Block::Axes if !projects => {
                own.chunks(features.len().max(1))
                    .for_each(|group| values.extend(only(group.iter(), features)));
            }
            _ => values.extend(own),
        }
        form.parameters.group_length(block)
    });
    Draft {
        parameters,
        kernels: draft.kernels.clone(),
        ..form
    }
}

fn only<T>(all: impl Iterator<Item = T>, kept: &[bool]) -> impl Iterator<Item = T> {
    all.zip(kept)
        .filter_map(|(item, &kept)| kept.then_some(item))
}

/// The model without its dead terms, and the axes along which a term hardly changes.
pub fn trimmed(draft: &Draft) -> Draft {
    let draft = &draft.select(draft.active());
    let (lifted, mut pruned) = (Lifted::new(draft), draft.clone());
    let tables = draft
        .layout
        .warps()
        .zip(runs(&lifted.warps, table_sizes(draft).0));
    let variances = Vec::from_iter(tables.map(|((signal, _), table)| variance(signal, table)));
    for (term, axes) in lifted.axes().enumerate() {
        let own = pruned.parameters.group_mut(Block::Axes, term).iter_mut();
        for (((own, precision), variance), z) in
            own.zip(axes).zip(&variances).zip(draft.centre(term))
        {
            if precision * (variance + z * z) < FAINT_AXIS {
                *own = DROPPED;
            }
        }
    }
    pruned
}

//! The first centres: k-means within each class.

use banach_kernels::Row;
use fastrand::Rng;

use super::draft::{Draft, Radial};
use super::lifted::Lifted;
use super::single::TILE;
use super::tile::Tile;
use crate::validation::Samples;

/// The rows that each centre is the mean of, at most on average.
const ROWS_A_CENTRE: usize = 30;
const LLOYD_ROUNDS: usize = 4;

/// The `empty` model with `terms` of weight 0, which take the `kernels` in turn, and the root mean
/// square distance from a row to its nearest centre, in the frame's units.
pub(super) fn cluster(
    empty: &Draft,
    (samples, rows): (&Samples<'_>, &[usize]),
    kernels: &[Radial],
    terms: usize,
    rng: &mut Rng,
) -> (Draft, f32) {
    let mut classes = vec![Vec::new(); samples.classes().unwrap_or(1)];
    for row in rng.choose_multiple(rows.iter().copied(), (terms * ROWS_A_CENTRE).max(1000)) {
        classes[samples.classes().map_or(0, |_| samples.label(row))].push(row);
    }
    // Each centre goes to the class with the fewest for the square root of its rows.
    let mut counts = vec![0; classes.len()];
    for _ in 0..terms {
        let need =
            |class: usize| (classes[class].len() as f64).sqrt() / (counts[class] as f64 + 0.5);
        let open = (0..classes.len()).filter(|&class| counts[class] < classes[class].len());
        if let Some(class) = open.max_by(|&a, &b| need(a).total_cmp(&need(b))) {
            counts[class] += 1;
        }
    }
    let (mut draft, mut squares, mut measured) = (empty.clone(), 0.0, 0);
    for (rows, count) in classes
        .iter_mut()
        .zip(counts)
        .filter(|(_, count)| *count > 0)
    {
        rng.shuffle(rows);
        let (means, sum) = k_means(empty, (samples, rows), kernels[0], count);
        (squares, measured) = (squares + sum, measured + rows.len());
        draft = draft.joined(&means);
    }
    draft.kernels = kernels
        .iter()
        .copied()
        .cycle()
        .take(draft.terms())
        .collect();
    // Each mean is fitted to its own rows, and a class of one row would measure no distance at all.
    let freedom = measured.saturating_sub(draft.terms()) as f32;
    (draft, ((squares + 1.0) / (freedom + 1.0)).sqrt())
}

/// Lloyd's rounds from the first rows, and the sum of squared distances to the nearest mean.
fn k_means(
    draft: &Draft,
    (samples, rows): (&Samples<'_>, &[usize]),
    kernel: Radial,
    count: usize,
) -> (Draft, f32) {
    let unit = Radial {
        width: draft.frame.length,
        ..kernel
    };
    let mut means = draft.at_rows(
        rows[..count]
            .iter()
            .map(|&row| (unit, samples.rows().row(row))),
    );
    let (mut tile, mut squares) = (Tile::default(), 0.0);
    for _ in 0..LLOYD_ROUNDS {
        let lifted = Lifted::new(&means);
        let mut totals = vec![(0.0, vec![0.0; samples.rows().features()]); count];
        squares = 0.0;
        for block in rows.chunks(TILE) {
            tile.load(&means, samples, block);
            let distances = tile.arguments(&means, &lifted);
            for (slot, &row) in block.iter().enumerate() {
                let distance = |term: usize| distances[term * block.len() + slot];
                let nearest = (0..count).min_by(|&a, &b| distance(a).total_cmp(&distance(b)));
                let nearest = nearest.unwrap_or(0);
                squares += distance(nearest);
                let (members, total) = &mut totals[nearest];
                *members += 1.0;
                samples
                    .rows()
                    .row(row)
                    .for_each(|column, x| total[column] += x);
            }
        }
        for (term, (members, mut total)) in totals.into_iter().enumerate() {
            if members > 0.0 {
                total.iter_mut().for_each(|x| *x /= members);
                means.place(term, Row::Dense(&total));
            }
        }
    }
    (means, squares)
}

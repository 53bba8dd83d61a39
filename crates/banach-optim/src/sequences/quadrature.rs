//! A finite stand-in for infinite rows, on which Newton's method is cheap. No proof rests on it.

use banach_spaces::Member;
use faer::Mat;
use std::collections::BTreeSet;

/// The last node, which stands for all later indices. An f64 still holds it exactly.
const LAST: usize = usize::MAX >> (usize::BITS.saturating_sub(52) + 1);

/// A matrix B, nodes × rows, with ‖Bc‖_q ≈ ‖Σ cᵢ aᵢ‖_q.
///
/// Indices below `resolution`, and those of finite rows, are nodes of their own. Later ones form blocks
/// of relative length 2/`resolution`, each seen at its middle. Dependent rows stay dependent.
pub(super) fn sample<S>(rows: &[Member<S>], q: f64, resolution: usize) -> Mat<f64> {
    let listed: BTreeSet<usize> = rows
        .iter()
        .filter_map(|row| row.support())
        .flatten()
        .copied()
        .collect();
    let mut nodes: Vec<_> = listed.iter().map(|&n| (n, 1.0)).collect();
    if rows.iter().any(|row| row.support().is_none()) {
        let mut start = 1;
        while start < LAST {
            let room = listed
                .range(start..)
                .next()
                .map_or(usize::MAX, |next| next - start);
            if room == 0 {
                start += 1;
                continue;
            }
            let half = (start / resolution).min((room - 1) / 2);
            nodes.push((start + half, (2 * half + 1) as f64));
            start += 2 * half + 1;
        }
        let decay = rows
            .iter()
            .map(|row| row.tail(start).decay())
            .fold(f64::INFINITY, f64::min);
        nodes.push((start, start as f64 / (decay * q - 1.0).max(f64::EPSILON)));
    }
    let factors: Vec<_> = nodes.iter().map(|node| node.1.powf(q.recip())).collect();
    Mat::from_fn(nodes.len(), rows.len(), |k, i| {
        factors[k] * rows[i].at(nodes[k].0)
    })
}

//! Repeated readings that lie anywhere in a file: small clusters, far tighter than the gaps between them.

use banach_kernels::Rows;

use super::{evenly, lively_columns};
use crate::table::value_at;

/// With fewer rows or measured columns than these, chance makes such clusters too.
const FEWEST_ROWS: usize = 40;
const FEWEST_COLUMNS: usize = 3;
const MOST_COLUMNS: usize = 12;
/// The rows whose surroundings are looked at, and the share of them that must lie in a cluster.
const PROBES: usize = 32;
const CLUSTERED: f64 = 0.7;
/// A larger cluster is a kind of row, which new rows will belong to as well.
const LARGEST: usize = 24;
/// The squared distance to the nearest row outside a cluster, over that to the furthest inside.
const GAP: f32 = 9.0;
/// The most rows that one is compared with, which keeps the cost linear.
const MOST_COMPARED: usize = 4000;

fn distance(a: &[f32], b: &[f32]) -> f32 {
    a.iter().zip(b).map(|(a, b)| (a - b) * (a - b)).sum()
}

/// A key for each of the `distinct` rows' clusters, by row, if most lie in one.
pub(super) fn clusters(rows: &Rows<'_>, distinct: &[usize]) -> Option<Vec<u64>> {
    let scales = measured_columns(rows, distinct);
    let width = scales.len();
    if distinct.len() < FEWEST_ROWS || width < FEWEST_COLUMNS {
        return None;
    }
    let scaled = |&row: &usize| {
        scales.iter().map(move |&(column, middle, spread)| {
            let value = (value_at(rows.row(row), column) - middle) / spread;
            if value.is_nan() { 0.0 } else { value as f32 }
        })
    };
    let points = Vec::from_iter(distinct.iter().flat_map(scaled));
    let points = Vec::from_iter(points.chunks(width));
    let reach = reach(&points)?;

    let mut order = Vec::from_iter(0..points.len());
    order.sort_by(|&a, &b| points[a][0].total_cmp(&points[b][0]));
    let mut keys = vec![u64::MAX; rows.len()];
    for (place, &leader) in order.iter().enumerate() {
        let key = keys[distinct[leader]].min(place as u64);
        let is_in_reach = |&&at: &&usize| (points[at][0] - points[leader][0]).powi(2) <= reach;
        for &at in order[place..]
            .iter()
            .take(MOST_COMPARED)
            .take_while(is_in_reach)
        {
            if distance(points[at], points[leader]) <= reach {
                keys[distinct[at]] = keys[distinct[at]].min(key);
            }
        }
    }
    Some(keys)
}

/// Columns of many values, each with its median and the range of its middle half.
fn measured_columns(rows: &Rows<'_>, among: &[usize]) -> Vec<(usize, f64, f64)> {
    let sample = evenly(among, 100);
    let measured = |column| {
        let cells = sample.iter().map(|&row| value_at(rows.row(row), column));
        let mut values = Vec::from_iter(cells.filter(|value| !value.is_nan()));
        values.sort_by(f64::total_cmp);
        let quartile = |at: usize| values.get(at * values.len() / 4).copied();
        let (middle, spread) = (quartile(2)?, quartile(3)? - quartile(1)?);
        let has_many = 3 * values.chunk_by(|a, b| a == b).count() > sample.len();
        (has_many && spread.is_normal()).then_some((column, middle, spread))
    };
    let columns = lively_columns(rows, among, 4 * MOST_COLUMNS).into_iter();
    columns.filter_map(measured).take(MOST_COLUMNS).collect()
}

/// A squared distance that lies in the typical gap around a cluster, if most rows have one.
fn reach(points: &[&[f32]]) -> Option<f32> {
    let (mut reaches, mut misses) = (Vec::new(), 0);
    let largest = LARGEST.min(points.len() / 10);
    for probe in evenly(points, PROBES) {
        let mut distances = Vec::from_iter(points.iter().map(|point| distance(probe, point)));
        let nearest = distances
            .select_nth_unstable_by(largest + 1, f32::total_cmp)
            .0;
        nearest.sort_by(f32::total_cmp);
        // Rows at no distance are replicates of a setting, and not readings of one thing.
        let gaps = nearest
            .windows(2)
            .filter(|pair| pair[0] > 0.0 && pair[1] > GAP * pair[0]);
        match gaps.map(|pair| (pair[0] * pair[1]).sqrt()).next_back() {
            Some(reach) => reaches.push(reach),
            None => misses += 1,
        }
        if f64::from(misses) > (1.0 - CLUSTERED) * PROBES as f64 {
            return None;
        }
    }
    reaches.sort_by(f32::total_cmp);
    reaches.get(reaches.len() / 2).copied()
}

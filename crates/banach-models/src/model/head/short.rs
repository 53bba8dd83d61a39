//! Numbers that take half the bytes wherever single precision holds them.

use serde::{Deserialize, Deserializer, Serialize, Serializer};

#[derive(Serialize, Deserialize)]
enum Short {
    Single(f32),
    Double(f64),
}

/// The value in single precision, unless that moves it by over a thousandth of `scale`.
pub(crate) fn shortened(value: f64, scale: f64) -> f64 {
    let single = f64::from(value as f32);
    if (single - value).abs() <= 1e-3 * scale {
        single
    } else {
        value
    }
}

/// The value in single precision, if it is within that range.
pub(crate) fn single(value: f64) -> f64 {
    shortened(value, 1e-4 * value.abs())
}

pub(super) fn serialize<S: Serializer>(&value: &f64, to: S) -> Result<S::Ok, S::Error> {
    match f64::from(value as f32) == value {
        true => Short::Single(value as f32).serialize(to),
        false => Short::Double(value).serialize(to),
    }
}

pub(super) fn deserialize<'de, D: Deserializer<'de>>(from: D) -> Result<f64, D::Error> {
    Ok(match Short::deserialize(from)? {
        Short::Single(value) => value.into(),
        Short::Double(value) => value,
    })
}

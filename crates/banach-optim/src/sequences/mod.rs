//! Interpolation and regularisation in sequence spaces.

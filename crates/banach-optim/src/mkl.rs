//! SimpleMKL.

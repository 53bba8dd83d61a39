//! Cargo picks features for the packages that a command names, so `cargo xtask`, `cargo test` and
//! the wheel would each compile faer anew. They all depend on this empty crate to prevent that.

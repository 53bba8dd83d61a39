//! Kernel families with tiled SIMD evaluation.

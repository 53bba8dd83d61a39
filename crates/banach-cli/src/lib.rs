//! The banach command: fit, inspect and export small kernel models.

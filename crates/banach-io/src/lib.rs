//! Data files, the model file and exports for Banach.

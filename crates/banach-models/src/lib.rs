//! Small kernel models: estimators, preprocessing and model selection.

//! Measures models: ranking accuracy, calibration, the papers' studies and simulated reviews.

mod calibration_samples;
mod metrics;
mod simulation;
mod study;

pub use calibration_samples::CalibrationSamples;
pub use metrics::Metrics;
pub use simulation::{SimulationStep, simulate_review};
pub(crate) use study::StudyRunner;
pub use study::{Study, StudyPlan, StudyResult, StudySetting};

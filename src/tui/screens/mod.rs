//! The screens that fill the area between the header and the status bar.

pub mod model;
pub mod new_case;
pub mod review;
pub mod training;

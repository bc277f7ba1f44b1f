//! The drawing and input components that screens and dialogs share.

pub mod bar_chart;
pub mod bars;
pub mod chart;
pub mod pane;
pub mod path_input;
pub mod style;
pub mod text;

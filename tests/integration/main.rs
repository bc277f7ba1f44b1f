//! One test binary, because each binary takes seconds to link.

mod anchors;
mod calibration;
mod commands;
mod common;
mod decisions;
mod display;
mod evidence;
mod formats;
mod handover;
mod import;
mod large;
mod migration;
mod model;
mod model_file;
mod papers;
mod parts;
mod people;
mod post_text;
mod queues;
mod screen;
mod screen_contributions;
mod storage;
mod terminal;
mod value_types;
mod workflows;

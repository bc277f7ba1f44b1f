//! Turns the data that `case` returns into messages, tables and documents for both front ends.
//!
//! A function that returns a message leaves users' text unescaped, so the caller must sanitize it.
//! A function that writes a table or a document escapes it.

pub mod check;
mod decision_tables;
pub mod decisions;
mod destination;
pub mod evaluation;
pub mod explanation_json;
pub mod explanation_text;
pub mod explanations;
pub mod export;
mod import;
pub mod models;
pub mod queues;
pub mod rankings;
mod report;
pub mod table;
pub mod warnings;

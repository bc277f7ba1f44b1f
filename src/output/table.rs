//! Writes rows of text as aligned columns or as CSV.

use std::io::{self, Write};

use unicode_width::UnicodeWidthStr;

use crate::util::text::{sanitize_text, to_csv};

pub type Row = Vec<String>;

#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
pub enum TableFormat {
    Table,
    Csv,
}

pub fn create_row<'a>(cells: impl IntoIterator<Item = &'a str>) -> Row {
    cells.into_iter().map(String::from).collect()
}

pub fn write_table(
    rows: &[Row],
    left_aligned_count: usize,
    format: TableFormat,
    output: &mut impl Write,
) -> io::Result<()> {
    match format {
        TableFormat::Table => write!(output, "{}", align_columns(rows, left_aligned_count)),
        TableFormat::Csv => output.write_all(&to_csv(rows)?),
    }
}

/// Aligns the first `left_aligned_count` columns left, and the others right.
pub fn align_columns(rows: &[Row], left_aligned_count: usize) -> String {
    let mut widths = vec![0; rows.iter().map(Vec::len).max().unwrap_or(0)];
    for row in rows {
        for (width, cell) in widths.iter_mut().zip(row) {
            *width = sanitize_text(cell).width().max(*width);
        }
    }
    let mut text = String::new();
    for row in rows {
        let mut line = String::new();
        for (index, cell) in row.iter().enumerate() {
            let cell = sanitize_text(cell);
            let padding = " ".repeat(widths[index] - cell.width());
            line += &if index < left_aligned_count {
                format!("  {cell}{padding}")
            } else {
                format!("  {padding}{cell}")
            };
        }
        text += line.trim_end();
        text.push('\n');
    }
    text
}

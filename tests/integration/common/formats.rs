//! Serializes a table in each supported input format.

use std::io::Write;

pub type Table = Vec<Vec<String>>;

pub fn build_table<const N: usize>(rows: &[[&str; N]]) -> Table {
    rows.iter()
        .map(|row| row.map(String::from).into())
        .collect()
}

pub fn serialize_delimited(table: &Table, delimiter: u8) -> String {
    let mut writer = csv::WriterBuilder::new()
        .delimiter(delimiter)
        .from_writer(Vec::new());
    table
        .iter()
        .for_each(|row| writer.write_record(row).unwrap());
    String::from_utf8(writer.into_inner().unwrap()).unwrap()
}

pub fn compress_gzip(bytes: impl AsRef<[u8]>) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::default());
    encoder.write_all(bytes.as_ref()).unwrap();
    encoder.finish().unwrap()
}

pub fn serialize_json_lines(table: &Table) -> String {
    let format_member = |(name, value): (&String, &String)| {
        format!("{}: {}", serde_json::json!(name), serde_json::json!(value))
    };
    table[1..]
        .iter()
        .map(|row| {
            format!(
                "{{{}}}\n",
                Vec::from_iter(table[0].iter().zip(row).map(format_member)).join(", ")
            )
        })
        .collect()
}

/// Writes each (name, table) pair as an XLSX sheet, with a title row above the header.
pub fn serialize_workbook(sheets: &[(&str, &Table)]) -> Vec<u8> {
    let mut workbook = rust_xlsxwriter::Workbook::new();
    for (name, table) in sheets {
        let sheet = workbook.add_worksheet().set_name(*name).unwrap();
        sheet.write(0, 0, "Export of March").unwrap();
        sheet.write_row_matrix(2, 0, *table).unwrap();
    }
    workbook.save_to_buffer().unwrap()
}

/// Returns the file extension and contents for each format and dialect.
pub fn serialize_in_all_formats(table: &Table) -> Vec<(&'static str, Vec<u8>)> {
    let comma_csv = serialize_delimited(table, b',');
    let semicolon_csv = serialize_delimited(table, b';');
    let rewrite_header = |transform: fn(&String) -> String| {
        serialize_delimited(
            &[&[table[0].iter().map(transform).collect()], &table[1..]].concat(),
            b',',
        )
    };
    let encode_as_utf16 = |to_bytes: fn(u16) -> [u8; 2]| {
        format!(
            "\u{feff}{}",
            serialize_delimited(table, b'\t').replace('\n', "\r\n")
        )
        .encode_utf16()
        .flat_map(to_bytes)
        .collect()
    };
    let text_files = [
        ("csv", semicolon_csv.clone()),
        ("tsv", serialize_delimited(table, b'\t')),
        ("txt", serialize_delimited(table, b'|')),
        ("CSV", comma_csv.replace('\n', "\r\n")),
        ("csv", comma_csv.replace('\n', "\r")),
        ("csv", format!("\u{feff}{comma_csv}")),
        (
            "csv",
            format!("\n \n{comma_csv}{}\n\n", ",".repeat(table[0].len() - 1)),
        ),
        ("csv", comma_csv.trim_end().into()),
        (
            "csv",
            format!("Accounts, as of \"March\n\nUser\n{semicolon_csv}"),
        ),
        ("csv", format!("sep=;\r\n{semicolon_csv}")),
        ("csv", format!("# exported today\n{comma_csv}")),
        (
            "csv",
            format!(
                "{comma_csv}{}",
                serialize_delimited(&table[..1].into(), b',')
            ),
        ),
        (
            "csv",
            rewrite_header(|name| format!(" {} ", name.to_uppercase())),
        ),
        ("jsonl", serialize_json_lines(table)),
    ];
    let mut files = text_files
        .map(|(extension, text)| (extension, text.into_bytes()))
        .to_vec();
    files.extend([
        ("txt", encode_as_utf16(u16::to_le_bytes)),
        ("csv", encode_as_utf16(u16::to_be_bytes)),
        ("csv.gz", compress_gzip(&comma_csv)),
        ("ndjson.gz", compress_gzip(serialize_json_lines(table))),
        (
            "xlsx",
            serialize_workbook(&[("Notes", &build_table(&[["checked"]])), ("Sheet1", table)]),
        ),
    ]);
    files
}

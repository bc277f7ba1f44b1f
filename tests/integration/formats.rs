//! Each kind of table, in each input format, produces the same case as canonical CSV files.

use std::fs;

use crate::common::formats::{
    Table, build_table, compress_gzip, serialize_delimited, serialize_in_all_formats,
    serialize_workbook,
};
use crate::common::{Workspace, assert_contains};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

const INIT_COMMAND: &str = "init case --source a --target b --anchors anchors.csv";
const LONG_ID: &str = "9061234567890123456";

fn build_canonical_tables() -> [(&'static str, Table); 4] {
    [
        (
            "a/accounts",
            build_table(&[
                ["id", "name", "born", "score"],
                ["007", "Ilka Varnel", "1990-03-25", "1234.5"],
                ["NA", "Zoë \"Zo\"\nBrulle", "1988-01-02", "0.25"],
                [LONG_ID, "Marsk; Tovi, 陶", "", "7"],
                ["c#4", "", "2001-12-11", ""],
            ]),
        ),
        (
            "a/edges",
            build_table(&[
                ["source", "target", "type", "weight"],
                ["007", "NA", "follows", "2.5"],
                ["c#4", LONG_ID, "replies", "1"],
            ]),
        ),
        (
            "a/posts",
            build_table(&[
                ["account", "text", "time"],
                ["007", "kiln day,\n\"again\"", "2024-03-25T13:05:00Z"],
                [LONG_ID, "# café | 🎉", ""],
            ]),
        ),
        (
            "anchors",
            build_table(&[["source", "target"], ["007", "x"], [LONG_ID, "y"]]),
        ),
    ]
}

fn create_workspace() -> Workspace {
    let workspace =
        Workspace::with_files(&[("b/accounts.csv", "id,name\nx,Ilka V.\ny,T. Marsk\n")]);
    for (name, table) in build_canonical_tables() {
        workspace.write(&format!("{name}.csv"), serialize_delimited(&table, b','));
    }
    workspace
}

/// Runs `init_command`, then deletes the case. Returns its networks, source posts and links.
fn import_case(workspace: &Workspace, init_command: &str) -> (Vec<u8>, Vec<u8>, Vec<[String; 2]>) {
    workspace.run_successfully(init_command);
    let links = workspace
        .run_csv("export case labels")
        .into_iter()
        .map(|row| [row["source"].clone(), row["target"].clone()])
        .collect();
    let networks = serde_json::to_vec(workspace.open_case_without_model().networks()).unwrap();
    let case_contents = (networks, workspace.read("case/source-posts.bin"), links);
    fs::remove_dir_all(workspace.path("case")).unwrap();
    case_contents
}

fn assert_all_formats_import_equally(workspace: &Workspace, name: &str, table: &Table) {
    workspace.write(&format!("{name}.csv"), serialize_delimited(table, b','));
    let expected = import_case(workspace, INIT_COMMAND);
    fs::remove_file(workspace.path(&format!("{name}.csv"))).unwrap();
    for (extension, bytes) in serialize_in_all_formats(table) {
        let file = format!("{name}.{extension}");
        workspace.write(&file, &bytes);
        let init_command = INIT_COMMAND.replace(&format!("{name}.csv"), &file);
        assert!(
            import_case(workspace, &init_command) == expected,
            "{file}: {}",
            String::from_utf8_lossy(&bytes)
        );
        fs::remove_file(workspace.path(&file)).unwrap();
    }
}

#[test]
fn every_table_imports_equally_in_every_format() {
    for (name, table) in build_canonical_tables() {
        assert_all_formats_import_equally(&create_workspace(), name, &table);
    }
}

/// Asserts that each of `variants`, as the contents of `file`, imports the same as `canonical`.
#[track_caller]
fn assert_variants_import_equally(file: &str, canonical: &str, variants: &[&str], options: &str) {
    let workspace = create_workspace();
    workspace.write(file, canonical);
    let expected = import_case(&workspace, INIT_COMMAND);
    for variant in variants {
        workspace.write(file, variant);
        assert!(
            import_case(&workspace, format!("{INIT_COMMAND} {options}").trim()) == expected,
            "{variant}"
        );
    }
}

#[test]
fn edge_formats_of_other_tools_are_supported() {
    let variants = [
        "Source,Target,Type,Id,Label,Weight\n007,NA,Directed,0,,1.0\nc#4,007,Directed,1,,1.0\n",
        "# Directed graph, 4 nodes\n# FromNodeId\tToNodeId\n007\tNA\n# the rest\nc#4\t007\n",
        "# source target\n007  NA\r\nc#4 007 # a remark\r\n",
        "007 NA {}\nc#4 007 {'weight': 1.0, 'color': 'red'}\n",
        "007,NA\nc#4,007\n",
        "From,To\n007,NA\nc#4,007\n",
    ];
    assert_variants_import_equally(
        "a/edges.csv",
        "source,target\n007,NA\nc#4,007\n",
        &variants,
        "",
    );
    assert_variants_import_equally(
        "a/edges.csv",
        "source,target\n007,NA\nNA,007\n",
        &["Source,Target,Type\nNA,007,Undirected\n"],
        "",
    );
    let weighted_variants = [
        "007 NA 1234\nNA 007 0.5",
        "source;target;weight\n007;NA;1.234\nNA;007;0,5",
        "007 NA {'weight': 1234}\nNA 007 {'weight': 0.5}",
    ];
    assert_variants_import_equally(
        "a/edges.csv",
        "source,target,weight\n007,NA,1234\nNA,007,0.5",
        &weighted_variants,
        "",
    );
    assert_variants_import_equally(
        "a/edges.csv",
        "source,target,type\n007,NA,reply\n",
        &["source,target,type\n007,NA,Reply\n"],
        "",
    );
    assert_variants_import_equally(
        "a/edges.csv",
        "source,target\n007,NA\n",
        &["to,boss,underling\nx,NA,007\n"],
        "--column source=underling --column target=Boss",
    );
}

#[test]
fn common_date_and_number_formats_are_normalized() {
    let format_accounts = |id_column: &str, rows: [&str; 2]| {
        format!("{id_column};born;score\n007;{}\nNA;{}\n", rows[0], rows[1])
    };
    let canonical = format_accounts("id", ["1990-03-25;1234.5", "1988-01-02;0.250"]);
    let variants = [
        format_accounts("User ID", ["25.03.1990;1.234,5", "2.1.1988;0,250"]),
        format_accounts("Id", ["3/25/1990;1,234.5", "1/2/1988;0.250"]),
        format_accounts("user_id", ["25/03/90;1 234,5", "02/01/88;0,250"]),
        format_accounts("id", ["March 25, 1990;1234.5", "2 Jan 1988;0.250"]) + "Total;;1234.75\n",
        format_accounts("id", ["19900325;1234.5", "1988-01-02 00:00:00;0.250"]),
    ];
    assert_variants_import_equally(
        "a/accounts.csv",
        &canonical,
        &variants.each_ref().map(String::as_str),
        "",
    );
    assert_variants_import_equally(
        "a/accounts.csv",
        "id,n\n007,1993\nNA,7",
        &[
            "id,n\n007,1993.0\nNA,7.0",
            "id;n\n007;1.993\nNA;7",
            "id,n\n007,1.993E+03\nNA,7",
        ],
        "",
    );
    let ambiguous = format_accounts("id", ["01/02/1990;1,234", "03/04/1988;5,678"]);
    assert_variants_import_equally(
        "a/accounts.csv",
        &format_accounts("id", ["1990-02-01;1234", "1988-04-03;5678"]),
        &[&ambiguous],
        "--dates dmy --decimal point",
    );
    let workspace = create_workspace();
    workspace.write("a/accounts.csv", ambiguous);
    assert_contains(
        &workspace.run_with_exit_code(1, INIT_COMMAND),
        "line 2: in `born`, \"01/02/1990\" may have the day or the month first; specify `--dates",
    );
    assert_contains(
        &workspace.run_with_exit_code(1, &format!("{INIT_COMMAND} --dates mdy")),
        "line 2: in `score`, \"1,234\" may have a decimal mark",
    );
}

#[test]
fn ambiguous_post_dates_follow_the_option_or_an_unambiguous_date_in_the_file() {
    let format_posts = |[first, second]: [&str; 2]| {
        format!("account,text,time\n007,kiln,{first} 13:05\nNA,clay,{second} 08:30\n")
    };
    assert_variants_import_equally(
        "a/posts.csv",
        &format_posts(["2024-02-01", "2024-03-25"]),
        &[
            &format_posts(["01/02/2024", "25/03/2024"]),
            &format_posts(["2/1/2024", "3/25/2024"]),
        ],
        "",
    );
    let ambiguous = format_posts(["01/02/2024", "03/04/2024"]);
    for (options, dates) in [
        ("--dates dmy", ["2024-02-01", "2024-04-03"]),
        ("--dates mdy", ["2024-01-02", "2024-03-04"]),
    ] {
        assert_variants_import_equally("a/posts.csv", &format_posts(dates), &[&ambiguous], options);
    }
    let workspace = create_workspace();
    workspace.write("a/posts.csv", ambiguous);
    assert_contains(
        &workspace.run_with_exit_code(0, INIT_COMMAND),
        "2 posts kept with a date whose day and month are ambiguous",
    );
}

#[test]
fn encoding_option_applies_to_matching_files() {
    let workspace = create_workspace();
    workspace.write("a/accounts.csv", "id,name\n007,Zoë\nNA,\n");
    let expected = import_case(&workspace, INIT_COMMAND);
    workspace.write("a/accounts.csv", b"id,name\n007,Zo\xeb\nNA,\n");
    assert_contains(
        &workspace.run_with_exit_code(1, INIT_COMMAND),
        "--encoding a/accounts.csv=windows-1252",
    );
    assert!(
        import_case(
            &workspace,
            &format!("{INIT_COMMAND} --encoding a/accounts.csv=windows-1252")
        ) == expected
    );
    assert_contains(
        &workspace.run_with_exit_code(1, &format!("{INIT_COMMAND} --encoding shift_jis")),
        "line 2: the text is not in the encoding",
    );
    workspace.write(
        "a/accounts.csv",
        Vec::from_iter(
            "id,name\n007,Zo\n"
                .encode_utf16()
                .flat_map(u16::to_le_bytes),
        ),
    );
    assert_contains(&workspace.run_with_exit_code(1, INIT_COMMAND), "--encoding");
}

const GRAPHML: &str = r#"<?xml version="1.0" encoding="UTF-8"?>
<graphml xmlns="http://graphml.graphdrawing.org/xmlns">
  <key id="d0" for="node" attr.name="name" attr.type="string"><default>nobody</default></key>
  <key id="x" for="node" attr.name="x"/>
  <key id="d1" for="edge" attr.name="weight"/>
  <graph edgedefault="undirected">
    <node id="007"><data key="d0">Ilka &amp; Zo&#235;</data><data key="x">3.5</data></node>
    <edge source="007" target="N&amp;A"><data key="d1">2</data></edge>
    <node id="N&amp;A"/>
    <node id="9"><data key="d0"><![CDATA[<Tovi>]]></data></node>
    <edge source="9" target="007" directed="true"/>
  </graph>
</graphml>"#;

#[test]
fn network_imports_from_a_single_file_or_explicit_table_files() {
    let accounts = build_table(&[
        ["id", "name"],
        ["007", "Ilka & Zoë"],
        ["N&A", "nobody"],
        ["9", "<Tovi>"],
    ]);
    let edges = build_table(&[
        ["source", "target", "weight"],
        ["007", "N&A", "2"],
        ["N&A", "007", "2"],
        ["9", "007", ""],
    ]);
    let workspace = Workspace::with_files(&[
        ("a.graphml", GRAPHML),
        ("other/a/export.graphml", GRAPHML),
        ("b.txt", "x y\n"),
    ]);
    for (name, table) in [
        ("a/accounts.csv", &accounts),
        ("a/edges.csv", &edges),
        ("a.csv", &accounts),
        ("follows.csv", &edges),
    ] {
        workspace.write(name, serialize_delimited(table, b','));
    }
    workspace.write(
        "a.xlsx",
        serialize_workbook(&[("Edges", &edges), ("Nodes", &accounts)]),
    );
    workspace.write("a.graphml.gz", compress_gzip(GRAPHML));
    let format_init_command = |source: &str| format!("init case --target b.txt --source{source}");
    let expected = import_case(&workspace, &format_init_command(" a"));
    for source in [
        " a.graphml",
        " a.graphml.gz",
        " other/a",
        " a.xlsx",
        " a.csv --source-edges follows.csv",
        "-accounts a.csv --source-edges follows.csv",
    ] {
        assert!(
            import_case(&workspace, &format_init_command(source)) == expected,
            "{source}"
        );
    }
    workspace.write(
        "a.graphml",
        &GRAPHML[..GRAPHML.find("<node id=\"9").unwrap()],
    );
    assert_contains(
        &workspace.run_with_exit_code(1, &format_init_command(" a.graphml")),
        "a.graphml, line 10: the file is truncated",
    );
    assert_contains(
        &workspace.run_with_exit_code(1, &format_init_command(" a --column weight=wieght")),
        "--column weight=wieght",
    );
    workspace.write("two/edges.tsv", "1\t2\n");
    workspace.write("two/edges.jsonl", "");
    assert_contains(
        &workspace.run_with_exit_code(1, &format_init_command(" two")),
        "could contain the edges",
    );
}

#[test]
fn column_aliases_are_recognized_and_paired() {
    let workspace = Workspace::with_files(&[
        (
            "a/users.jsonl",
            &format!(
                "{{\"user_id\": {LONG_ID}, \"screen_name\": \"ilka\"}}\n{{\"user_id\": 2, \"label\": \"Tovi\"}}\n"
            ),
        ),
        (
            "a/posts.jsonl",
            &format!(
                "{{\"id\": 1, \"user\": {{\"id\": {LONG_ID}}}, \"full_text\": \"kiln\", \"created_at\": \"soon\"}}\n"
            ),
        ),
        ("b/accounts.csv", "username,name\nilka,Ilka V.\n"),
        ("anchors.csv", &format!("{LONG_ID},ilka\n")),
    ]);
    let report = workspace.run_with_exit_code(0, INIT_COMMAND);
    for expected in [
        "screen_name=username (handle), label=name (name)",
        "\"user.id\" is read as `account`",
        "1 post kept with an unrecognized time",
        "no header, so read as source, target",
    ] {
        assert_contains(&report, expected);
    }
    assert_eq!(
        workspace.run_csv("export case labels")[0]["source"],
        LONG_ID
    );
}

#[test]
fn corrupted_ids_and_malformed_files_are_rejected() {
    let mut numeric_id_workbook = rust_xlsxwriter::Workbook::new();
    numeric_id_workbook
        .add_worksheet()
        .write(0, 0, "id")
        .unwrap()
        .write(1, 0, 9.06e17)
        .unwrap();
    for (file, bytes, expected_error) in [
        (
            "accounts.xlsx",
            numeric_id_workbook.save_to_buffer().unwrap(),
            "line 2: `id` is 9.06E+17: a spreadsheet",
        ),
        (
            "accounts.csv",
            b"id;name\n9,06E+17;a\n".into(),
            "line 2: `id` is 9,06E+17: a spreadsheet",
        ),
        (
            "edges.csv",
            b"source,target\n1,9.06E+17\n".into(),
            "line 2: `target` is 9.06E+17: a spreadsheet",
        ),
        (
            "edges.csv",
            b"boss,underling\n1,2\n".into(),
            "line 1: the header needs a column named `source`",
        ),
        (
            "edges.csv",
            b"person1,person2\n1,2\n".into(),
            "line 1: the header needs a column named `source`",
        ),
        (
            "edges.txt",
            b"1 2\n\n3\n".into(),
            "line 3: expected 2 fields",
        ),
        (
            "accounts.jsonl",
            b"{\"id\": 1}\n{\"id\": 2\n".into(),
            "line 2: the object is never closed",
        ),
        (
            "accounts.xls",
            b"\xd0\xcf\x11\xe0".into(),
            "save it as .xlsx",
        ),
    ] {
        let workspace = Workspace::empty();
        workspace.write(&format!("a/{file}"), bytes);
        assert_contains(
            &workspace.run_with_exit_code(1, "init case --source a --target a"),
            expected_error,
        );
    }
}

#[test]
fn input_exceeding_a_limit_is_rejected() {
    let oversized_text = "a".repeat(17 << 20);
    let column_names = Vec::from_iter((0..2001).map(|index| format!("c{index}"))).join(",");
    let mut sparse_workbook = rust_xlsxwriter::Workbook::new();
    sparse_workbook
        .add_worksheet()
        .write(0, 0, "id")
        .unwrap()
        .write(1_000_000, 16_000, "stray")
        .unwrap();
    let compressed_blank_line = compress_gzip(format!("{}\n", " ".repeat(1 << 20)));
    for (file, bytes, expected_error) in [
        (
            "accounts.csv.gz",
            [compress_gzip("id\n1\n"), compressed_blank_line.repeat(70)].concat(),
            "more than the limit of 200 times",
        ),
        (
            "accounts.jsonl",
            format!("{{\"id\": \"{oversized_text}\"}}").into(),
            "longer than 16 MiB",
        ),
        (
            "a.graphml",
            format!("<graphml><graph><node id=\"{oversized_text}\"/>").into(),
            "longer than 16 MiB",
        ),
        (
            "accounts.csv",
            format!("id\n{}\n", &oversized_text[..3000]).into(),
            "longer than the limit of 2048 bytes",
        ),
        (
            "accounts.csv",
            format!("id,{column_names}\n").into(),
            "more than 2000 columns",
        ),
        (
            "accounts.xlsx",
            sparse_workbook.save_to_buffer().unwrap(),
            "more than 2000 columns",
        ),
    ] {
        let workspace = Workspace::empty();
        workspace.write(&format!("a/{file}"), bytes);
        assert_contains(
            &workspace.run_with_exit_code(1, "init case --source a --target a"),
            expected_error,
        );
    }
}

proptest! {
    #![proptest_config(Config { cases: 6, rng_seed: RngSeed::Fixed(6), failure_persistence: None, max_shrink_iters: 10, ..Config::default() })]

    #[test]
    fn arbitrary_text_round_trips_in_every_format(rows in prop::collection::btree_map("[a-z0#][a-z0-9 ,;|\"'#é]{0,6}[a-z]", "[a-zë陶🎉 ,;|\t\n\"'#{}\\\\]{0,12}", 1..8)) {
        let workspace = create_workspace();
        for file in ["a/edges.csv", "a/posts.csv"] {
            fs::remove_file(workspace.path(file)).unwrap();
        }
        let mut accounts = build_table(&[["id", "name"], ["007", "Ilka"]]);
        accounts.extend(rows.iter().map(|(id, name)| vec![id.clone(), name.clone()]));
        workspace.write("a/accounts.csv", serialize_delimited(&accounts, b','));
        workspace.run_successfully("init reference --source a --target b");
        let case = anchorlink::Case::open(&workspace.path("reference"), &crate::common::create_reviewer()).unwrap();
        for (id, name) in &rows {
            let network = &case.networks().source;
            prop_assert_eq!(network.find_display_name(network.find_account(id).unwrap()).unwrap_or_default(), name.trim());
        }
        assert_all_formats_import_equally(&workspace, "a/accounts", &accounts);
    }

    #[test]
    fn corrupted_file_imports_or_fails_with_its_path(table_index in 0..3usize, position in any::<prop::sample::Index>(), byte in any::<u8>(), is_truncated in any::<bool>()) {
        let (name, table) = &build_canonical_tables()[table_index];
        for (extension, mut bytes) in serialize_in_all_formats(table).into_iter().chain([("graphml", GRAPHML.into())]) {
            let workspace = Workspace::with_files(&[("b.txt", "x y\n")]);
            let offset = position.index(bytes.len());
            bytes[offset] = byte;
            workspace.write(&format!("{name}.{extension}"), &bytes[..if is_truncated { offset } else { bytes.len() }]);
            let output = workspace.create_command("init case --source a --target b.txt").output().unwrap();
            let stderr = String::from_utf8_lossy(&output.stderr);
            prop_assert!(output.status.success() || (output.status.code() == Some(1) && stderr.contains("error: a")), "{extension}: {stderr}");
        }
    }
}

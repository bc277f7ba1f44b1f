//! Files as other programs save them: each gives the same network as a clean file, or a message that
//! names the cause.

use anchorlink::internal::Account;
use rust_xlsxwriter::{Chart, ChartType, ExcelDateTime, Format, Formula, Workbook};

use crate::common::{Workspace, assert_contains};

fn create_workspace(name: &str, contents: impl AsRef<[u8]>) -> Workspace {
    let workspace = Workspace::with_files(&[("other.csv", "id\nx\ny\n")]);
    workspace.write(name, contents);
    workspace
}

/// Imports the file as the source network. Returns the report, and a line for each account, edge and post.
fn import_file(name: &str, contents: impl AsRef<[u8]>) -> (String, Vec<String>) {
    let workspace = create_workspace(name, contents);
    let report =
        workspace.run_with_exit_code(0, &format!("init case --source {name} --target other.csv"));
    let case = workspace.open_case_without_model();
    let network = &case.networks().source;
    let mut reader = network.posts.create_reader();
    let mut lines = Vec::new();
    for account in network.iter_accounts() {
        let id = network.id(account);
        for column in network.columns.iter().filter(|column| column.name != "id") {
            lines.push(format!(
                "{id}.{}={}",
                column.name,
                column.values.get(account.index())
            ));
        }
        let posts = reader.read_posts(account.index()).unwrap();
        lines.extend(
            posts
                .iter()
                .map(|post| format!("{id}: {} @{}", post.text, post.time)),
        );
    }
    for edge in network.graph.edges.iter() {
        let [from, to] = [edge.from, edge.to].map(|row| network.ids().get(row as usize));
        lines.push(format!("{from}>{to}*{}", edge.weight));
    }
    (report, lines)
}

#[track_caller]
fn assert_imports(
    name: &str,
    contents: impl AsRef<[u8]>,
    expected: &[&str],
    expected_notice: &str,
) {
    let (report, lines) = import_file(name, contents);
    assert_eq!(lines, expected, "{name}: {report}");
    assert_contains(&report, expected_notice);
}

#[track_caller]
fn assert_refused(name: &str, contents: impl AsRef<[u8]>, expected: &str) {
    let path = name.split('/').next().unwrap();
    let command = format!("init case --source {path} --target other.csv");
    assert_contains(
        &create_workspace(name, contents).run_with_exit_code(1, &command),
        expected,
    );
}

#[test]
fn json_of_apis_and_of_python_is_read() {
    let indented = "[\n  {\n    \"id\": 340282366920938463463374,\n    \"name\": \"{Ilka\\\"\"\n  },\n  {\"id\": \"b\"}\n]\n";
    assert_imports(
        "users.json",
        indented,
        &["340282366920938463463374.name={Ilka\"", "b.name="],
        "2 rows",
    );
    assert_imports(
        "users.jsonl",
        r#"{"id":"a","age":NaN,"name":"NaN Infinity"}"#,
        &["a.age=", "a.name=NaN Infinity"],
        "1 value that JSON",
    );
    let post = r#"{"author":"a","body":"\ud83c\udf89 \\ud83d \ud83c","created_utc":1711371900}"#;
    assert_imports(
        "dump.jsonl",
        post,
        &["a: 🎉 \\ud83d \u{fffd} @2024-03-25T13:05:00Z"],
        "U+D83C",
    );
    let lists = "{\"source\":\"a\",\"target\":[\"b\",\"c\"]}\n{\"source\":\"b\",\"target\":[]}\n";
    assert_imports(
        "edges.jsonl",
        lists,
        &["a>b*1", "a>c*1"],
        "1 object dropped",
    );
    assert_refused(
        "users.json",
        "[{\"id\":1},\n{\"id\":2}",
        "line 2: the array is never closed",
    );
    assert_refused(
        "tweets.js",
        "window.tweets = [ ]",
        ".js files cannot be read",
    );
}

#[test]
fn delimited_text_of_spreadsheets_and_databases_is_read() {
    assert_imports(
        "users.csv",
        "sep=;\nid;city, state, land\na;Orsk, N\n",
        &["a.city, state, land=Orsk, N"],
        "line 2",
    );
    assert_imports(
        "users.csv",
        "\"Home\ntown\";id;\"Full\n\nname\"\nOrsk;a;Ilka\n",
        &["a.home town=Orsk", "a.full  name=Ilka"],
        "",
    );
    assert_imports(
        "posts.tsv",
        "account\ttext\na\t\"Kiln\" day\na\t\"so\n",
        &["a: \"Kiln\" day @", "a: \"so @"],
        "not quoted",
    );
    assert_imports(
        "users.csv",
        "name,id,likes\nTotal,7,50\nTotal,,50\n",
        &["7.name=Total", "7.likes=50"],
        "1 dropped: a row of totals",
    );
    assert_imports(
        "users.csv",
        "id,born\na,2 May 71\n",
        &["a.born=1971-05-02"],
        "`born`: 1 value converted",
    );
    assert_imports(
        "users.csv",
        "id,likes\na,3.250\nb,40\n",
        &["a.likes=3.25", "b.likes=40"],
        "read as 3.25",
    );
    let serials = "id,birth_date,candidate_no\na,32957,32957\n";
    assert_imports(
        "users.csv",
        serials,
        &["a.birth_date=1990-03-25", "a.candidate_no=32957"],
        "converted",
    );
    assert_refused("users.csv", "id;lat\na;43.508\nb;0\n", "--decimal");
    let chat = "AuthorID,Author,Content,Reactions\n7,ilka,kiln,3\n";
    assert_imports(
        "chat.csv",
        chat,
        &["7.handle=ilka", "7: kiln @"],
        "columns that are not read: reactions",
    );
}

#[test]
fn edge_lists_of_graph_libraries_and_collections_are_read() {
    for (contents, expected, notice) in [
        (
            "Source,Destination\na,b\n",
            &["a>b*1"][..],
            "\"destination\" is read as `target`",
        ),
        (
            "#kiln,#clay\nilka,#clay\n",
            &["#kiln>#clay*1", "ilka>#clay*1"],
            "2 rows",
        ),
        (
            "\"ilka\";\"tovi\"\n\"tovi\";\"oren\"\n",
            &["ilka>tovi*1", "tovi>oren*1"],
            "no header",
        ),
        ("a b {'weight': np.float32(0.5)}\n", &["a>b*0.5"], ""),
        ("a b\nb c 4\nc d\n", &["a>b*1", "b>c*4", "c>d*1"], ""),
        ("1 2 1711371900\n", &["1>2*1"], "not read: time"),
        (
            "% sym unweighted\n% 1 2 2\n1 2\n",
            &["1>2*1", "2>1*1"],
            "2 comments ignored",
        ),
        (
            "source,target\n1,2.0\n2,3.0\n",
            &["1>2*1", "2>3*1"],
            "1 id matched with or without `.0`",
        ),
        (
            "source,target\nilka,tovi\nTovi,ilka\n",
            &["ilka>tovi*1", "Tovi>ilka*1"],
            "\"tovi\" and \"Tovi\"",
        ),
    ] {
        assert_imports("edges.txt", contents, expected, notice);
    }
    assert_refused(
        "edges.csv",
        "ilka,tovi\noren,pia\n",
        "add the header if it is missing",
    );
}

#[test]
fn graphml_of_other_editors_is_read() {
    let wrap = |keys: &str, graph: &str| {
        format!("<graphml>{keys}<graph edgedefault=\"directed\">{graph}</graph></graphml>")
    };
    let keys = r#"<key id="k" for="node" attr.name="zip"><desc>Postal code</desc></key><key id="j" for="node" attr.name="zip"/>"#;
    let graph = r#"<node id="a"><data key="j">E1</data></node><node id="b"/><edge source="a" target="b" directed="0"/><hyperedge/>"#;
    assert_imports(
        "g.graphml",
        wrap(keys, graph),
        &["a.zip=E1", "b.zip=", "a>b*1", "b>a*1"],
        "1 hyperedge dropped",
    );
    let graph = r#"<edge source="n0" target="n1"/><node id="n0"><data key="v">x7</data></node><node id="n1"><data key="v">x8</data></node>"#;
    assert_imports(
        "g.graphml",
        wrap(r#"<key id="v" for="node" attr.name="id"/>"#, graph),
        &["x7>x8*1"],
        "the key `id`",
    );
    let graph = r#"<node id="a"><data key="d"> <y:Shape><y:NodeLabel>Zo~</y:NodeLabel></y:Shape></data></node>"#;
    let text = format!(
        "<?xml version=\"1.0\" encoding=\"ISO-8859-1\"?>{}",
        wrap(
            r#"<key id="d" for="node" yfiles.type="nodegraphics"/>"#,
            graph
        )
    );
    let latin1 = Vec::from_iter(
        text.bytes()
            .map(|byte| if byte == b'~' { 0xeb } else { byte }),
    );
    assert_imports("g.graphml", latin1, &["a.label=Zoë"], "");

    let key = format!(
        "<key id=\"k\" for=\"node\"><default>{}</default></key>",
        "x".repeat(100_000)
    );
    let nodes = String::from_iter((0..1000).map(|index| format!("<node id=\"{index}\"/>")));
    assert_refused("g.graphml", wrap(&key, &nodes), "200 times the file's size");
}

#[test]
fn a_workbook_is_read_as_its_visible_cells_are_shown() {
    let [zip, day, time] =
        ["00000", "yyyy-mm-dd", "yyyy-mm-dd h:mm"].map(|code| Format::new().set_num_format(code));
    let mut workbook = Workbook::new();
    let sheet = workbook.add_worksheet().set_name("Members").unwrap();
    sheet
        .write_row_matrix(0, 0, [["id", "zip", "born"], ["a", "", ""]])
        .unwrap();
    sheet.write_with_format(1, 1, 417, &zip).unwrap();
    sheet.write_with_format(1, 2, -364, &day).unwrap();
    sheet
        .write(1, 3, Formula::new("=1/0").set_result("#DIV/0!"))
        .unwrap();
    workbook
        .add_worksheet()
        .set_name("accounts")
        .unwrap()
        .set_hidden(true)
        .write(0, 0, "id")
        .unwrap();
    let mut chart = Chart::new(ChartType::Line);
    chart.add_series().set_values("Members!$B$2:$B$2");
    workbook
        .add_chartsheet()
        .insert_chart(0, 0, &chart)
        .unwrap();
    let bytes = workbook.save_to_buffer().unwrap();
    for notice in [
        "the hidden sheet \"accounts\" is not read",
        "1 cell with an error",
    ] {
        assert_imports(
            "book.xlsx",
            &bytes,
            &["a.zip=00417", "a.born=1898-12-31"],
            notice,
        );
    }

    let mut workbook = Workbook::new();
    let sheet = workbook.add_worksheet();
    sheet
        .write_row_matrix(0, 0, [["account", "text", "time"], ["a", "kiln", ""]])
        .unwrap();
    sheet
        .write_with_format(1, 2, ExcelDateTime::from_ymd(2024, 3, 25).unwrap(), &time)
        .unwrap();
    assert_imports(
        "posts.xlsx",
        workbook.save_to_buffer().unwrap(),
        &["a: kiln @2024-03-25T00:00:00Z"],
        "",
    );
}

#[test]
fn no_file_of_a_directory_is_skipped_in_silence() {
    let workspace = create_workspace("network/edges.csv", "source,target\na,b\n");
    workspace.write("network/edges-2.csv", "source,target\nb,c\n");
    assert_contains(
        &workspace.run_with_exit_code(0, "init case --source network --target other.csv"),
        "edges-2.csv: not read",
    );
    workspace.write("network/accounts.parquet", "PAR1");
    assert_contains(
        &workspace.run_with_exit_code(1, "init new --source network --target other.csv"),
        "accounts.parquet: this format",
    );
}

#[test]
fn labelled_pairs_give_confirmations_and_rejections() {
    let command = "init case --source other.csv --target other.csv --anchors pairs.csv";
    for (column, positive, negative) in [
        ("label", "1", "0"),
        ("Is Match", "TRUE", "FALSE"),
        ("decision", "match", "no match"),
    ] {
        let text = format!("source,target,{column}\nx,x,{positive}\nx,y,{negative}\n");
        let workspace = create_workspace("pairs.csv", text);
        workspace.run_successfully(command);
        let labels = workspace.run_csv("export case labels");
        assert_eq!(
            Vec::from_iter(labels.iter().map(|row| &row["decision"])),
            ["confirm", "reject"]
        );
    }
    let workspace = create_workspace("pairs.csv", "source,target,ok\nx,x,yes\nx,y,no\ny,y,\n");
    assert_contains(
        &workspace.run_with_exit_code(1, command),
        "line 3: `ok` is \"no\"",
    );
    workspace.run_successfully(&format!("{command} --column decision=ok"));
    assert_eq!(workspace.run_csv("export case labels").len(), 2);
}

//! What counts as an author's own text, and the evidence that is shown for it.

use crate::common::{Workspace, assert_contains, parse_csv};

const INIT_COMMAND: &str =
    "init other --source data/forum --target data/chirp --anchors data/anchors.csv";

/// Replaces the text of each post in both networks. `format_text` gets the account's id too.
fn rewrite_posts(workspace: &Workspace, format_text: impl Fn(&str, &str) -> String) {
    for file in ["data/forum/posts.csv", "data/chirp/posts.csv"] {
        let mut writer = csv::Writer::from_writer(b"account,text,time\n".to_vec());
        for row in parse_csv(&workspace.read(file)) {
            let text = format_text(&row["account"], &row["text"]);
            writer
                .write_record([&row["account"], &text, &row["time"]])
                .unwrap();
        }
        workspace.write(file, writer.into_inner().unwrap());
    }
}

#[test]
fn markup_quotes_and_reposts_change_no_prediction() {
    let workspace = Workspace::generate_case(150);
    // Accounts with the same number are strangers, and quote the same rare word.
    rewrite_posts(&workspace, |id, text| {
        let word = format!("zq{}", &id[1..]);
        let text = text.replace('&', "&amp;").replace('<', "&lt;");
        format!("<blockquote>{word}</blockquote><p><span>{text}</span> RT @{word}: {word}</p>")
    });
    workspace.run_successfully(INIT_COMMAND);
    let [expected, actual] = ["case", "other"].map(|name| {
        workspace.run_successfully(&format!("train {name}"));
        workspace.run_csv(&format!("rank {name} --top 1 --format csv"))
    });
    assert_eq!(actual, expected);
}

#[test]
fn shared_links_and_hashtags_are_parts_and_are_listed() {
    let workspace = Workspace::generate_case(150);
    let links = parse_csv(&workspace.read("data/truth.csv"));
    rewrite_posts(&workspace, |id, text| {
        let mut links = links.iter();
        match links.position(|link| link["source"] == id || link["target"] == id) {
            Some(index) => format!("{text} https://p{index}.example/?from={id} #tag{index}"),
            None => text.into(),
        }
    });
    workspace.run_successfully(INIT_COMMAND);
    workspace.run_successfully("train other");
    let has_posts = |link: &crate::common::Row| {
        let command = format!("explain other {} {}", link["source"], link["target"]);
        let explanation = workspace.run_json(&command);
        (explanation["posts"]["source"] != 0 && explanation["posts"]["target"] != 0)
            .then_some((command, explanation))
    };
    let (index, (command, explanation)) = links
        .iter()
        .enumerate()
        .find_map(|(index, link)| Some((index, has_posts(link)?)))
        .unwrap();
    for name in ["links", "hashtags"] {
        let mut parts = explanation["parts"].as_array().unwrap().iter();
        let part = parts.find(|part| part["name"] == name).unwrap();
        assert!(part["value"].as_f64().unwrap() > 0.5, "{part}");
    }
    let hours = explanation["activity"]["hours"][0].as_array().unwrap();
    assert_eq!(
        explanation["posts"]["source"],
        hours
            .iter()
            .map(|count| count.as_u64().unwrap())
            .sum::<u64>()
    );
    let text = workspace.run_successfully(&command);
    assert_contains(&text, &format!("rare links in both: p{index}.example (2)"));
    assert_contains(&text, &format!("rare hashtags in both: tag{index} (2)"));
    assert_contains(&text, "hours 00 to 23 UTC");
}

#[test]
fn a_mention_of_a_linked_account_is_a_matched_neighbor() {
    let workspace = Workspace::with_files(&[
        (
            "a/accounts.csv",
            "id,handle\n1,ilka\n2,tovi\n3,marsk\n4,oren\n",
        ),
        (
            "a/posts.csv",
            "account,text\n1,hello @Tovi.\n1,@tovi again\n3,RT @oren: @tovi\n4,@nobody\n",
        ),
        (
            "b/accounts.csv",
            "id,handle\n5,ilka_v\n6,tovi@toot.example\n7,marsk\n8,oren\n",
        ),
        ("b/posts.csv", "account,text\n5,thanks @tovi\n"),
        ("anchors.csv", "2,6\n3,7\n4,8\n"),
    ]);
    let report =
        workspace.run_with_exit_code(0, "init case --source a --target b --anchors anchors.csv");
    assert_eq!(
        report.matches("1 edge added for mentions").count(),
        2,
        "{report}"
    );
    workspace.run_successfully("train case");
    let matched = &workspace.run_json("explain case 1 5")["neighbors"]["matched"];
    assert_eq!(matched.as_array().unwrap().len(), 1);
    assert_eq!(matched[0]["source"]["id"], "2");
    assert_eq!(
        matched[0]["edge_types"],
        serde_json::json!(["mention", "mention"])
    );
    assert_eq!(matched[0]["degrees"], serde_json::json!([1, 1]));
    assert_eq!(matched[0]["share"], 1.0);
}

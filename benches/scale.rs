//! Times each command and the review screen on generated networks.
//!
//! `cargo bench` generates 10,000 accounts per network; `cargo bench -- 1000000` sets the count.
//! `ANCHORLINK` is the path of another binary to time. Peak memory is read from Linux's `/proc`.

#[path = "../tests/integration/common/mod.rs"]
mod common;

use std::fs::{self, File};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use common::formats::{
    Table, compress_gzip, serialize_delimited, serialize_json_lines, serialize_workbook,
};
use common::terminal::Terminal;
use common::{BINARY, Workspace, parse_csv};

/// Above this, the edges exceed the row limit of a worksheet, and retraining takes an hour.
const MAX_FULL_RUN_ACCOUNTS: usize = 100_000;

struct Bench {
    workspace: Workspace,
    binary: String,
}

fn main() {
    let account_count: usize = std::env::args()
        .find_map(|argument| argument.parse().ok())
        .unwrap_or(10_000);
    let bench = Bench {
        workspace: Workspace::empty(),
        binary: std::env::var("ANCHORLINK").unwrap_or(BINARY.into()),
    };
    println!("{:>9} {:>8}", "seconds", "peak MB");
    bench.time_command(&format!(
        "generate data --accounts {account_count} --seed 21 --anchor-share 0.05"
    ));
    bench.time_command(
        "init case --source data/forum --target data/chirp --anchors data/anchors.csv",
    );
    bench.time_command("train case");
    bench.time_command("rank case --format csv");
    bench.time_review_commands();
    bench.time_review_screen();
    bench.time_command("train case");
    bench.time_command("evaluate case --truth data/truth.csv");
    print!(
        "{}",
        String::from_utf8_lossy(&bench.workspace.read("stdout"))
    );
    if account_count <= MAX_FULL_RUN_ACCOUNTS {
        bench.time_case_updates();
        bench.time_input_formats();
        bench.time_command("train case --model hgan");
        bench.time_command("rank case --format csv");
    }
}

impl Bench {
    /// Prints the duration and peak memory of a command, and writes its output to the file `stdout`.
    fn time_command(&self, arguments: &str) {
        let output_file = File::create(self.workspace.path("stdout")).unwrap();
        let start_time = Instant::now();
        let mut command = Command::new(&self.binary);
        let mut child = command
            .args(arguments.split(' '))
            .current_dir(self.workspace.path(""))
            .stdout(output_file)
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        let mut peak_kilobytes = 0;
        while child.try_wait().unwrap().is_none() {
            peak_kilobytes = read_peak_kilobytes(child.id()).unwrap_or(peak_kilobytes);
            std::thread::sleep((start_time.elapsed() / 200).max(Duration::from_millis(1)));
        }
        assert!(child.wait().unwrap().success(), "{arguments}");
        println!(
            "{:9.3} {:8} {arguments}",
            start_time.elapsed().as_secs_f64(),
            peak_kilobytes / 1024
        );
    }

    fn time_review_commands(&self) {
        let [true_links, anchors] = ["data/truth.csv", "data/anchors.csv"]
            .map(|name| parse_csv(&self.workspace.read(name)));
        let is_undecided = |link: &&common::Row| {
            anchors
                .iter()
                .all(|anchor| anchor["source"] != link["source"])
        };
        let link = true_links.iter().find(is_undecided).unwrap();
        let pair = format!("{} {}", link["source"], link["target"]);
        for arguments in [
            format!("rank case --account {}", link["source"]),
            format!("explain case {pair}"),
            format!("label case {pair} --as confirm"),
            format!("explain case {pair}"),
            "undo case".into(),
            "queue case".into(),
            "queue case close".into(),
            "confirm-all case --min-probability 0.99".into(),
            format!("rank case --target {}", link["target"]),
            format!("label case {pair} --as confirm"),
            format!("retract case {pair}"),
            "models case".into(),
            "evaluate case".into(),
            "export case labels".into(),
            "export case history --details".into(),
            "export case report".into(),
            "export case predictions".into(),
        ] {
            self.time_command(&arguments);
        }
    }

    fn time_case_updates(&self) {
        let id = &parse_csv(&self.workspace.read("data/anchors.csv"))[0]["source"];
        for arguments in [
            "export case labels --output labels.csv".into(),
            "merge case labels.csv".into(),
            format!("exclude case --source {id}"),
            "models case".into(),
            "update case --source data/forum".into(),
            format!("forget case --source {id}"),
        ] {
            self.time_command(&arguments);
        }
    }

    /// Imports the accounts and the edges of one network, as both sides, in each file format.
    fn time_input_formats(&self) {
        type Serializer = fn(&Table) -> Vec<u8>;
        let formats: [(&str, Serializer); 5] = [
            ("csv", |table| serialize_delimited(table, b',').into()),
            ("txt", |table| {
                format!("\u{feff}{}", serialize_delimited(table, b'\t'))
                    .encode_utf16()
                    .flat_map(u16::to_le_bytes)
                    .collect()
            }),
            ("csv.gz", |table| {
                compress_gzip(serialize_delimited(table, b','))
            }),
            ("jsonl", |table| serialize_json_lines(table).into()),
            ("xlsx", |table| serialize_workbook(&[("Sheet1", table)])),
        ];
        let [accounts, edges] = ["accounts", "edges"].map(|table_name| {
            let file = self.workspace.path(&format!("data/forum/{table_name}.csv"));
            let reader = csv::ReaderBuilder::new().has_headers(false).from_path(file);
            Table::from_iter(reader.unwrap().deserialize().map(Result::unwrap))
        });
        for (extension, serialize) in formats {
            self.workspace.write(
                &format!("{extension}/accounts.{extension}"),
                serialize(&accounts),
            );
            self.workspace
                .write(&format!("{extension}/edges.{extension}"), serialize(&edges));
            self.time_command(&format!(
                "init {extension}-case --source {extension} --target {extension}"
            ));
        }
        self.workspace
            .write("network.graphml", serialize_graphml(&accounts, &edges));
        self.time_command("init graphml-case --source network.graphml --target network.graphml");
    }

    /// Measures the latency from each key press to the resulting screen update.
    fn time_review_screen(&self) {
        let mut command = portable_pty::CommandBuilder::new(&self.binary);
        let start_time = Instant::now();
        command.args(["review", "case"]);
        let terminal = &mut Terminal::spawn_command(&self.workspace, command);
        terminal.wait_for_text("Candidates for");
        println!(
            "{:9.3} {:8} review case, time to first frame",
            start_time.elapsed().as_secs_f64(),
            ""
        );
        // Simulates the delay in which a user reads the first screen.
        std::thread::sleep(Duration::from_secs(3));
        print_percentiles(
            "candidate navigation",
            "jjjjkkkk"
                .repeat(25)
                .chars()
                .map(|key| measure_latency(terminal, key))
                .collect(),
        );
        let confirm_candidate = |_| {
            let latency = measure_latency(terminal, 'y');
            if terminal.wait_for_text("").contains("Enter yes") {
                measure_latency(terminal, '\r')
            } else {
                latency
            }
        };
        print_percentiles("confirmation", (0..50).map(confirm_candidate).collect());
        let mut search_latencies = Vec::new();
        for query in ["maria", "kenji", "f123", "tomas", "leyla"] {
            measure_latency(terminal, '/');
            search_latencies.extend(query.chars().map(|key| measure_latency(terminal, key)));
            measure_latency(terminal, '\x1b');
        }
        print_percentiles("search", search_latencies);
        for (label, keys) in [
            ("detail tabs", "\t"),
            ("undo and redo", "zZ"),
            ("queue list", "l\x1b"),
            ("history", "h\x1b"),
            ("competing sources", "w\x1b"),
            ("model screen", "M\x1b"),
            ("training form", "t\x1b"),
            ("blind mode", "BB"),
        ] {
            let latencies = keys
                .repeat(6)
                .chars()
                .map(|key| (key, measure_latency(terminal, key)))
                .collect::<Vec<_>>();
            print_percentiles(
                label,
                latencies
                    .into_iter()
                    .filter(|(key, _)| *key != '\x1b')
                    .map(|(_, latency)| latency)
                    .collect(),
            );
        }
    }
}

/// The time from pressing `key` to the last screen update, including asynchronous search results.
fn measure_latency(terminal: &mut Terminal, key: char) -> Duration {
    const IDLE_TIMEOUT: Duration = Duration::from_millis(150);
    // A key that follows another at once would count as pasted.
    std::thread::sleep(Duration::from_millis(10));
    let mut contents = terminal.wait_for_text("");
    let start_time = Instant::now();
    terminal.press_keys(&key.to_string());
    contents = terminal.wait_until(|screen| screen.contents() != contents);
    let mut latency = start_time.elapsed();
    while key.is_alphanumeric()
        && contents.contains("Enter accept")
        && start_time.elapsed() < latency + IDLE_TIMEOUT
    {
        let new_contents = terminal.wait_until(|screen| {
            screen.contents() != contents || start_time.elapsed() > latency + IDLE_TIMEOUT
        });
        if new_contents != contents {
            (contents, latency) = (new_contents, start_time.elapsed());
        }
    }
    std::thread::sleep(Duration::from_millis(30));
    latency
}

fn serialize_graphml(accounts: &Table, edges: &Table) -> String {
    let header = &accounts[0][1..];
    let mut text = String::from("<graphml>");
    for name in header {
        text += &format!(r#"<key id="{name}" for="node" attr.name="{name}"/>"#);
    }
    text += "<graph>";
    for row in &accounts[1..] {
        let data = header.iter().zip(&row[1..]).map(|(name, value)| {
            format!(
                r#"<data key="{name}">{}</data>"#,
                quick_xml::escape::escape(value)
            )
        });
        text += &format!(
            "<node id=\"{}\">{}</node>\n",
            row[0],
            String::from_iter(data)
        );
    }
    for row in &edges[1..] {
        text += &format!("<edge source=\"{}\" target=\"{}\"/>\n", row[0], row[1]);
    }
    text + "</graph></graphml>"
}

fn print_percentiles(label: &str, mut latencies: Vec<Duration>) {
    latencies.sort();
    let get_percentile =
        |percent: usize| latencies[(latencies.len() * percent).div_ceil(100) - 1].as_secs_f64();
    println!(
        "{:9.3} {:8} {label}: median; p90 {:.3}, p99 {:.3}",
        get_percentile(50),
        "",
        get_percentile(90),
        get_percentile(99)
    );
}

fn read_peak_kilobytes(process_id: u32) -> Option<usize> {
    let status = fs::read_to_string(format!("/proc/{process_id}/status")).ok()?;
    status
        .split_once("VmHWM:")?
        .1
        .split_whitespace()
        .next()?
        .parse()
        .ok()
}

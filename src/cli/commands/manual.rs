//! Shell completions and the manual page, generated from the argument definitions.

use std::io::{self, Write};

use clap::CommandFactory;
use clap_mangen::Man;

use crate::cli::args::Args;

pub fn write_completions(shell: clap_complete::Shell, output: &mut impl Write) -> io::Result<()> {
    // Written to memory first, because the generator panics on a closed pipe.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Args::command(), "anchorlink", &mut script);
    output.write_all(&script)
}

/// One page, with a section for each command.
pub fn write_manual_page(output: &mut impl Write) -> io::Result<()> {
    let mut program = Args::command().disable_help_subcommand(true);
    program.build();
    let page = Man::new(program.clone());
    page.render_title(output)?;
    page.render_name_section(output)?;
    page.render_synopsis_section(output)?;
    page.render_description_section(output)?;
    page.render_options_section(output)?;
    for command in program.get_subcommands() {
        let command_page = Man::new(command.clone());
        let mut text = Vec::new();
        command_page.render_synopsis_section(&mut text)?;
        command_page.render_description_section(&mut text)?;
        command_page.render_options_section(&mut text)?;
        writeln!(
            output,
            ".SH \"ANCHORLINK {}\"",
            command.get_name().to_uppercase()
        )?;
        output.write_all(
            String::from_utf8_lossy(&text)
                .replace(".SH ", ".SS ")
                .as_bytes(),
        )?;
    }
    page.render_extra_section(output)
}

//! `unwedge man`, which is made from the argument definitions.

use clap::CommandFactory;

use super::args::Arguments;
use super::exit::{Exit, Failure};
use super::invocation::print;

/// One page: the program, then the arguments of each command that has some of its own.
pub fn man_page() -> Result<Exit, Failure> {
    let program = Arguments::command();
    let render = || {
        let mut page = Vec::new();
        let man = clap_mangen::Man::new(program.clone());
        man.render_title(&mut page)?;
        man.render_name_section(&mut page)?;
        man.render_synopsis_section(&mut page)?;
        man.render_description_section(&mut page)?;
        page.extend(b".SH COMMANDS\n");
        for command in program.get_subcommands() {
            let (man, mut part) = (
                clap_mangen::Man::new(command.clone().disable_help_flag(true)),
                Vec::new(),
            );
            man.render_description_section(&mut part)?;
            if command.get_arguments().next().is_some() {
                man.render_options_section(&mut part)?;
            }
            page.extend(format!(".SS {}\n", command.get_name()).bytes());
            let body = part
                .split_inclusive(|byte| *byte == b'\n')
                .filter(|line| !line.starts_with(b".SH"));
            page.extend(body.flatten());
        }
        man.render_options_section(&mut page)?;
        man.render_extra_section(&mut page)?;
        std::io::Result::Ok(page)
    };
    print(&String::from_utf8_lossy(
        &render().map_err(Failure::failed)?,
    ))?;
    Ok(Exit::Done)
}

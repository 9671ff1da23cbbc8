use std::process::ExitCode;

fn main() -> ExitCode {
    unwedge::run()
}

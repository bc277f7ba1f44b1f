use std::process::ExitCode;

// Training makes many small, short-lived allocations, which the system allocator serves slowly.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    anchorlink::run_command_line()
}

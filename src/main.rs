//! The `wavesat` command.

mod cli;

// An e-graph makes many small allocations.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    env_logger::init();
    cli::main()
}

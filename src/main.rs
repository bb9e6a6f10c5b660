fn main() -> std::process::ExitCode {
    mx::cli::main()
}

fn main() -> std::process::ExitCode {
    clause::main()
}

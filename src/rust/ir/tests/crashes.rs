use llvmr_ir::guard::{guarded, is_damaged};
use llvmr_ir::{ErrorKind, Module, OwnedContext, OwnedModule, with_inkwell_module};

#[test]
fn a_module_in_which_llvm_crashed_is_only_read() {
    let context = OwnedContext::default();
    let [struck, other] =
        ["struck", "other"].map(|name| OwnedModule::new(name, context.get()).unwrap());
    let outcome: llvmr_ir::Result<()> = guarded(context.get(), || std::process::abort());
    assert_eq!(struck.get().watch(outcome).unwrap_err().kind, ErrorKind::Fatal);
    assert!(struck.get().verify().unwrap_err().message.contains("crashed in module `struck`"));
    assert!(struck.get().text().unwrap().contains("struck"));
    assert!(other.get().verify().is_ok());
}

#[test]
fn an_inkwell_module_in_which_llvm_crashed_is_not_freed() {
    let struck = with_inkwell_module("struck", |module| {
        let module = unsafe { Module::from_raw(module.as_mut_ptr()) };
        assert!(guarded::<()>(module.context(), || std::process::abort()).is_err());
        module
    });
    assert!(is_damaged(struck.context()));
    assert!(struck.text().unwrap().contains("struck"));
}

#[test]
fn a_crash_on_another_thread_does_not_jump_into_the_guard() {
    const NAME: &str = "a_crash_on_another_thread_does_not_jump_into_the_guard";
    if std::env::var_os(NAME).is_some() {
        let context = OwnedContext::default();
        let _ = guarded(context.get(), || std::thread::spawn(std::process::abort).join());
        std::process::exit(0);
    }
    let mut child = std::process::Command::new(std::env::current_exe().unwrap());
    let status = child.arg(NAME).env(NAME, "1").output().unwrap().status;
    assert_eq!(std::os::unix::process::ExitStatusExt::signal(&status), Some(libc::SIGABRT));
}

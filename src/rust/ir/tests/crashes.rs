use llvmr_ir::guard::guarded;
use llvmr_ir::{ErrorKind, OwnedContext, OwnedModule};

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

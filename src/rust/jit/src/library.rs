//! Links object code into the process with ORC.
//!
//! One `LLJIT` serves the process. Each [`Library`] is a `JITDylib` of it, and so has names of its
//! own. ORC only links: code is generated beforehand, where LLVM's fatal errors can be caught.

use llvmr_ir::ffi::{self, c_string, take_error};
use llvmr_ir::llvm_sys::orc2::{lljit::*, *};
use llvmr_ir::llvm_sys::{core::*, error::LLVMErrorRef};
use llvmr_ir::target::{HOST, ObjectSymbol, global_symbols};
use llvmr_ir::{Error, ErrorKind, Result, per_thread};
use once_cell::sync::Lazy;
use rustc_hash::FxHashSet;
use std::ffi::c_void;
use std::ptr::null_mut;

#[derive(Default)]
struct Session {
    jit: Option<LLVMOrcLLJITRef>,
    /// The C API cannot remove a `JITDylib`, so emptied ones are used again.
    spare: Vec<LLVMOrcJITDylibRef>,
    made: usize,
}

per_thread! { static SESSION: Session; }
per_thread! {
    /// The causes of a failed link, which ORC reports apart from the failure.
    static REPORTS: Vec<String>;
}

extern "C" fn report(_: *mut c_void, error: LLVMErrorRef) {
    if let Err(error) = unsafe { take_error(error, ErrorKind::Engine) } {
        REPORTS.with(|reports| reports.borrow_mut().push(error.message));
    }
}

impl Session {
    fn jit(&mut self) -> Result<LLVMOrcLLJITRef> {
        if let Some(jit) = self.jit {
            return Ok(jit);
        }
        Lazy::force(&HOST);
        let mut jit = null_mut();
        unsafe {
            take_error(LLVMOrcCreateLLJIT(&mut jit, null_mut()), ErrorKind::Engine)?;
            LLVMOrcExecutionSessionSetErrorReporter(
                LLVMOrcLLJITGetExecutionSession(jit),
                report,
                null_mut(),
            );
        }
        Ok(*self.jit.insert(jit))
    }
}

/// Linked code, which is freed on drop.
pub struct Library {
    jit: LLVMOrcLLJITRef,
    dylib: LLVMOrcJITDylibRef,
}

impl Library {
    /// Links `objects`, which may refer to each other. `resolve` gives the address of any other
    /// symbol, and is told whether the reference is weak.
    pub fn link(
        objects: &[&[u8]],
        mut resolve: impl FnMut(&str, bool) -> Result<usize>,
    ) -> Result<Self> {
        let library = Self::empty()?;
        let symbols: Vec<ObjectSymbol> =
            objects.iter().flat_map(|object| global_symbols(object)).collect();
        let mut known: FxHashSet<&str> =
            symbols.iter().filter(|it| it.defined).map(|it| &*it.name).collect();
        known.insert("_GLOBAL_OFFSET_TABLE_");
        let prefix = char::from(unsafe { LLVMOrcLLJITGetGlobalPrefix(library.jit) } as u8);
        let mut imports = Vec::new();
        for symbol in symbols.iter().filter(|symbol| known.insert(&symbol.name)) {
            let name = symbol.name.strip_prefix(prefix).unwrap_or(&symbol.name);
            imports.push((&*symbol.name, resolve(name, symbol.weak)?));
        }
        library.define(&imports)?;
        objects.iter().try_for_each(|object| library.add(object))?;
        Ok(library)
    }

    fn empty() -> Result<Self> {
        SESSION.with(|session| {
            let session = &mut *session.borrow_mut();
            let jit = session.jit()?;
            let dylib = session.spare.pop().unwrap_or_else(|| {
                session.made += 1;
                let name = c_string(&format!("library {}", session.made));
                unsafe {
                    LLVMOrcExecutionSessionCreateBareJITDylib(
                        LLVMOrcLLJITGetExecutionSession(jit),
                        name.as_ptr(),
                    )
                }
            });
            Ok(Self { jit, dylib })
        })
    }

    fn session(&self) -> LLVMOrcExecutionSessionRef {
        unsafe { LLVMOrcLLJITGetExecutionSession(self.jit) }
    }

    fn define(&self, symbols: &[(&str, usize)]) -> Result<()> {
        if symbols.is_empty() {
            return Ok(());
        }
        let exported = LLVMJITSymbolGenericFlags::LLVMJITSymbolGenericFlagsExported as u8;
        let pair = |&(name, address): &(&str, usize)| LLVMOrcCSymbolMapPair {
            Name: unsafe { LLVMOrcExecutionSessionIntern(self.session(), c_string(name).as_ptr()) },
            Sym: LLVMJITEvaluatedSymbol {
                Address: address as u64,
                Flags: LLVMJITSymbolFlags { GenericFlags: exported, TargetFlags: 0 },
            },
        };
        let mut pairs: Vec<_> = symbols.iter().map(pair).collect();
        // The unit takes the names, and the library takes the unit unless it fails.
        unsafe {
            let unit = LLVMOrcAbsoluteSymbols(pairs.as_mut_ptr(), pairs.len());
            take_error(LLVMOrcJITDylibDefine(self.dylib, unit), ErrorKind::Engine)
                .inspect_err(|_| LLVMOrcDisposeMaterializationUnit(unit))
        }
    }

    fn add(&self, object: &[u8]) -> Result<()> {
        unsafe {
            let copy = LLVMCreateMemoryBufferWithMemoryRangeCopy(
                object.as_ptr().cast(),
                object.len(),
                c"code".as_ptr(),
            );
            take_error(LLVMOrcLLJITAddObjectFile(self.jit, self.dylib, copy), ErrorKind::Engine)
        }
    }

    /// The address of a symbol. The first look-up in an object links it.
    pub fn address(&self, name: &str) -> Result<usize> {
        extern "C" fn receive(
            error: LLVMErrorRef,
            found: LLVMOrcCSymbolMapPairs,
            _: usize,
            outcome: *mut c_void,
        ) {
            let address = || unsafe { (*found).Sym.Address } as usize;
            unsafe { *outcome.cast() = take_error(error, ErrorKind::Engine).map(|()| address()) };
        }
        let mut outcome: Result<usize> = Err(Error::new(ErrorKind::Internal, "ORC gave no answer"));
        let mut order = LLVMOrcCJITDylibSearchOrderElement {
            JD: self.dylib,
            JDLookupFlags: LLVMOrcJITDylibLookupFlags::LLVMOrcJITDylibLookupFlagsMatchAllSymbols,
        };
        // The JIT has no threads of its own, so `receive` has run when the look-up returns. The
        // look-up takes the name, which must not be released here too.
        unsafe {
            let mut wanted = LLVMOrcCLookupSetElement {
                Name: LLVMOrcLLJITMangleAndIntern(self.jit, ffi::c_string(name).as_ptr()),
                LookupFlags: LLVMOrcSymbolLookupFlags::LLVMOrcSymbolLookupFlagsRequiredSymbol,
            };
            let (kind, result) =
                (LLVMOrcLookupKind::LLVMOrcLookupKindStatic, (&raw mut outcome).cast());
            LLVMOrcExecutionSessionLookup(
                self.session(),
                kind,
                &mut order,
                1,
                &mut wanted,
                1,
                receive,
                result,
            );
        }
        let cause = REPORTS.with(|reports| reports.take()).into_iter().next();
        outcome.map_err(|error| Error::new(ErrorKind::Engine, cause.unwrap_or(error.message)))
    }
}

impl Drop for Library {
    fn drop(&mut self) {
        if unsafe { take_error(LLVMOrcJITDylibClear(self.dylib), ErrorKind::Engine) }.is_ok() {
            SESSION.with(|session| session.borrow_mut().spare.push(self.dylib));
        }
        unsafe {
            LLVMOrcSymbolStringPoolClearDeadEntries(LLVMOrcExecutionSessionGetSymbolStringPool(
                self.session(),
            ))
        };
    }
}

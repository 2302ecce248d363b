//! A terse builder for the few kinds of IR that the compiler makes.
//!
//! Every [`V`] and [`Block`] comes from one [`Ir`], whose module outlives them, and nothing is
//! ever erased while it is in use. That is what makes the calls to LLVM here sound.

use std::cell::{Cell, RefCell};
use std::ffi::CString;
use std::ptr::null_mut;

use llvmr_ir::inkwell::builder::Builder;
use llvmr_ir::inkwell::module::Module;
use llvmr_ir::llvm_sys::core::*;
use llvmr_ir::llvm_sys::prelude::*;
use llvmr_ir::llvm_sys::{self, LLVMLinkage, LLVMOpcode};
pub use llvmr_ir::llvm_sys::{LLVMIntPredicate as IntTest, LLVMRealPredicate as RealTest};
use rustc_hash::FxHashMap;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct V(LLVMValueRef);

#[derive(Clone, Copy)]
pub struct Block(LLVMBasicBlockRef);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    Bit,
    Byte,
    I32,
    I64,
    F64,
    X87,
    Quad,
    Ptr,
}

/// Regions of memory that never overlap.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Region {
    Variables,
    Runtime,
    Elements(Kind),
}

pub struct Ir<'a, 'c> {
    module: &'a Module<'c>,
    builder: Builder<'c>,
    /// Stays in the entry block, for stack slots.
    prologue: Builder<'c>,
    function: Cell<LLVMValueRef>,
    regions: RefCell<FxHashMap<Region, LLVMValueRef>>,
    /// Whether floating-point operations may be reassociated and fused.
    pub relaxed: Cell<bool>,
    /// Set to keep them from being fused all the same.
    pub unfused: Cell<bool>,
}

const UNNAMED: *const std::ffi::c_char = c"".as_ptr();

fn c_string(text: &str) -> CString {
    CString::new(text.replace('\0', "")).unwrap_or_default()
}

macro_rules! binary {
    ($($name:ident $opcode:ident),*) => {$(
        pub fn $name(&self, a: V, b: V) -> V {
            self.binary(LLVMOpcode::$opcode, a, b)
        }
    )*};
}

macro_rules! comparisons {
    ($($name:ident $test:ident),*) => {$(
        pub fn $name(&self, a: V, b: V) -> V {
            self.compare(IntTest::$test, a, b)
        }
    )*};
}

impl<'a, 'c> Ir<'a, 'c> {
    pub fn new(module: &'a Module<'c>) -> Self {
        let context = module.get_context();
        Self {
            module,
            builder: context.create_builder(),
            prologue: context.create_builder(),
            function: Cell::new(null_mut()),
            regions: RefCell::default(),
            relaxed: Cell::new(false),
            unfused: Cell::new(false),
        }
    }

    fn context(&self) -> LLVMContextRef {
        self.module.get_context().raw()
    }

    fn at(&self) -> LLVMBuilderRef {
        self.builder.as_mut_ptr()
    }

    fn ty(&self, kind: Kind) -> LLVMTypeRef {
        let context = self.context();
        unsafe {
            match kind {
                Kind::Bit => LLVMInt1TypeInContext(context),
                Kind::Byte => LLVMInt8TypeInContext(context),
                Kind::I32 => LLVMInt32TypeInContext(context),
                Kind::I64 => LLVMInt64TypeInContext(context),
                Kind::F64 => LLVMDoubleTypeInContext(context),
                Kind::X87 => LLVMX86FP80TypeInContext(context),
                Kind::Quad => LLVMFP128TypeInContext(context),
                Kind::Ptr => LLVMPointerTypeInContext(context, 0),
            }
        }
    }

    fn same_type(&self, a: V, b: V) {
        assert!(unsafe { LLVMTypeOf(a.0) == LLVMTypeOf(b.0) }, "operands of different types");
    }

    pub fn constant(&self, kind: Kind, value: i64) -> V {
        V(unsafe { LLVMConstInt(self.ty(kind), value as u64, 1) })
    }

    pub fn int(&self, value: i64) -> V {
        self.constant(Kind::I64, value)
    }

    pub fn bit(&self, value: bool) -> V {
        self.constant(Kind::Bit, -i64::from(value))
    }

    pub fn real(&self, value: f64) -> V {
        V(unsafe { LLVMConstBitCast(self.int(value.to_bits() as i64).0, self.ty(Kind::F64)) })
    }

    pub fn zero(&self, kind: Kind) -> V {
        V(unsafe { LLVMConstNull(self.ty(kind)) })
    }

    pub fn text(&self, text: &str) -> V {
        V(unsafe { LLVMBuildGlobalString(self.at(), c_string(text).as_ptr(), UNNAMED) })
    }

    pub fn known(&self, value: V) -> Option<i64> {
        unsafe {
            (!LLVMIsAConstantInt(value.0).is_null()).then(|| LLVMConstIntGetSExtValue(value.0))
        }
    }

    pub fn known_real(&self, value: V) -> Option<f64> {
        unsafe {
            (!LLVMIsAConstantFP(value.0).is_null()).then(|| LLVMConstRealGetDouble(value.0, &mut 0))
        }
    }

    pub fn is_null(&self, pointer: V) -> V {
        self.eq(pointer, self.zero(Kind::Ptr))
    }

    fn binary(&self, opcode: LLVMOpcode, a: V, b: V) -> V {
        self.same_type(a, b);
        self.relax(unsafe { LLVMBuildBinOp(self.at(), opcode, a.0, b.0, UNNAMED) })
    }

    fn relax(&self, value: LLVMValueRef) -> V {
        unsafe {
            if self.relaxed.get()
                && !LLVMIsAInstruction(value).is_null()
                && LLVMCanValueUseFastMathFlags(value) != 0
            {
                let fuses =
                    if self.unfused.get() { 0 } else { llvm_sys::LLVMFastMathAllowContract };
                LLVMSetFastMathFlags(value, llvm_sys::LLVMFastMathAllowReassoc | fuses);
            }
        }
        V(value)
    }

    binary!(add LLVMAdd, sub LLVMSub, mul LLVMMul, div LLVMSDiv, rem LLVMSRem, udiv LLVMUDiv, urem LLVMURem);
    binary!(xor LLVMXor, shl LLVMShl, shr LLVMLShr, sar LLVMAShr, bit_and LLVMAnd, bit_or LLVMOr);
    binary!(fadd LLVMFAdd, fsub LLVMFSub, fmul LLVMFMul, fdiv LLVMFDiv);
    comparisons!(eq LLVMIntEQ, ne LLVMIntNE, lt LLVMIntSLT, le LLVMIntSLE, below LLVMIntULT);

    /// A sum that cannot overflow.
    pub fn offset(&self, a: V, b: V) -> V {
        self.same_type(a, b);
        V(unsafe { LLVMBuildNSWAdd(self.at(), a.0, b.0, UNNAMED) })
    }

    pub fn and(&self, a: V, b: V) -> V {
        self.select_bit(a, b, false).unwrap_or_else(|| self.bit_and(a, b))
    }

    pub fn or(&self, a: V, b: V) -> V {
        self.select_bit(a, b, true).unwrap_or_else(|| self.bit_or(a, b))
    }

    fn select_bit(&self, a: V, b: V, absorbing: bool) -> Option<V> {
        let fold = |known: V, other: V| {
            self.known(known).map(|k| if (k != 0) == absorbing { known } else { other })
        };
        fold(a, b).or_else(|| fold(b, a))
    }

    pub fn not(&self, a: V) -> V {
        self.xor(a, self.bit(true))
    }

    pub fn fneg(&self, a: V) -> V {
        V(unsafe { LLVMBuildFNeg(self.at(), a.0, UNNAMED) })
    }

    pub fn compare(&self, test: IntTest, a: V, b: V) -> V {
        self.same_type(a, b);
        V(unsafe { LLVMBuildICmp(self.at(), test, a.0, b.0, UNNAMED) })
    }

    pub fn fcompare(&self, test: RealTest, a: V, b: V) -> V {
        self.same_type(a, b);
        V(unsafe { LLVMBuildFCmp(self.at(), test, a.0, b.0, UNNAMED) })
    }

    pub fn is_nan(&self, a: V) -> V {
        self.fcompare(RealTest::LLVMRealUNO, a, a)
    }

    pub fn select(&self, test: V, yes: V, no: V) -> V {
        self.same_type(yes, no);
        match self.known(test) {
            _ if yes == no => yes,
            Some(0) => no,
            Some(_) => yes,
            None => V(unsafe { LLVMBuildSelect(self.at(), test.0, yes.0, no.0, UNNAMED) }),
        }
    }

    /// A `select` on data, which the code generator must not turn into a branch.
    pub fn blend(&self, test: V, yes: V, no: V) -> V {
        let (value, context) = (self.select(test, yes, no), self.context());
        unsafe {
            if !LLVMIsASelectInst(value.0).is_null() {
                let kind = LLVMGetMDKindIDInContext(context, c"unpredictable".as_ptr(), 13);
                let empty = LLVMMDNodeInContext2(context, null_mut(), 0);
                LLVMSetMetadata(value.0, kind, LLVMMetadataAsValue(context, empty));
            }
        }
        value
    }

    pub fn max(&self, a: V, b: V) -> V {
        self.select(self.lt(a, b), b, a)
    }

    /// Converts between numbers. Integers are signed; a float out of range gives any integer.
    pub fn convert(&self, value: V, to: Kind) -> V {
        unsafe {
            let to = self.ty(to);
            let opcode = LLVMGetCastOpcode(value.0, 1, to, 1);
            let cast = LLVMBuildCast(self.at(), opcode, value.0, to, UNNAMED);
            let risky = opcode == LLVMOpcode::LLVMFPToSI && LLVMIsAConstantInt(cast).is_null();
            V(if risky { LLVMBuildFreeze(self.at(), cast, UNNAMED) } else { cast })
        }
    }

    /// A bit as 0 or 1.
    pub fn count(&self, bit: V) -> V {
        V(unsafe { LLVMBuildZExt(self.at(), bit.0, self.ty(Kind::I64), UNNAMED) })
    }

    pub fn bits(&self, real: V) -> V {
        V(unsafe { LLVMBuildBitCast(self.at(), real.0, self.ty(Kind::I64), UNNAMED) })
    }

    /// Room on the stack for `count` words.
    pub fn words(&self, count: usize, name: &str) -> V {
        unsafe {
            let ty = LLVMArrayType2(self.ty(Kind::I64), count as u64);
            V(LLVMBuildAlloca(self.prologue.as_mut_ptr(), ty, c_string(name).as_ptr()))
        }
    }

    /// A bit is kept as a byte, or LLVM would not move the words around it to registers.
    fn in_memory(&self, value: V) -> V {
        unsafe {
            match LLVMTypeOf(value.0) == self.ty(Kind::Bit) {
                true => V(LLVMBuildZExt(self.at(), value.0, self.ty(Kind::Byte), UNNAMED)),
                false => value,
            }
        }
    }

    /// Stores the constant `value` when the function starts.
    pub fn initialise(&self, words: V, index: usize, value: V) {
        unsafe {
            let (at, mut index) = (self.prologue.as_mut_ptr(), self.int(index as i64).0);
            let word =
                LLVMBuildInBoundsGEP2(at, self.ty(Kind::I64), words.0, &mut index, 1, UNNAMED);
            LLVMBuildStore(at, self.in_memory(value).0, word);
        }
    }

    /// A mutable local that starts, here, as `value`.
    pub fn local(&self, value: V) -> Local {
        let local = unsafe {
            let ty = LLVMTypeOf(value.0);
            Local(LLVMBuildAlloca(self.prologue.as_mut_ptr(), ty, UNNAMED), ty)
        };
        self.set(local, value);
        local
    }

    /// A mutable bit that is false when the function starts.
    pub fn flag(&self) -> Local {
        let (at, ty) = (self.prologue.as_mut_ptr(), self.ty(Kind::Bit));
        unsafe {
            let flag = LLVMBuildAlloca(at, ty, UNNAMED);
            LLVMBuildStore(at, self.bit(false).0, flag);
            Local(flag, ty)
        }
    }

    pub fn get(&self, local: Local) -> V {
        V(unsafe { LLVMBuildLoad2(self.at(), local.1, local.0, UNNAMED) })
    }

    pub fn set(&self, local: Local, value: V) {
        unsafe {
            assert!(LLVMTypeOf(value.0) == local.1, "a local changes its type");
            LLVMBuildStore(self.at(), value.0, local.0);
        }
    }

    pub fn element(&self, kind: Kind, base: V, mut index: V) -> V {
        V(unsafe { LLVMBuildGEP2(self.at(), self.ty(kind), base.0, &mut index.0, 1, UNNAMED) })
    }

    pub fn word(&self, base: V, index: usize) -> V {
        self.element(Kind::I64, base, self.int(index as i64))
    }

    pub fn load(&self, kind: Kind, address: V, region: Region) -> V {
        if kind == Kind::Bit {
            return self.convert(self.load(Kind::Byte, address, region), Kind::Bit);
        }
        V(self.tag(unsafe { LLVMBuildLoad2(self.at(), self.ty(kind), address.0, UNNAMED) }, region))
    }

    pub fn store(&self, address: V, value: V, region: Region) {
        self.tag(unsafe { LLVMBuildStore(self.at(), self.in_memory(value).0, address.0) }, region);
    }

    fn tag(&self, access: LLVMValueRef, region: Region) -> LLVMValueRef {
        let context = self.context();
        unsafe {
            let tag = *self.regions.borrow_mut().entry(region).or_insert_with(|| {
                let text =
                    |text: &str| LLVMMDStringInContext2(context, text.as_ptr().cast(), text.len());
                let node = |parts: &mut [LLVMMetadataRef]| {
                    LLVMMDNodeInContext2(context, parts.as_mut_ptr(), parts.len())
                };
                let zero = LLVMValueAsMetadata(self.int(0).0);
                let ty =
                    node(&mut [text(&format!("{region:?}")), node(&mut [text("llvmr")]), zero]);
                LLVMMetadataAsValue(context, node(&mut [ty, ty, zero]))
            });
            LLVMSetMetadata(access, LLVMGetMDKindIDInContext(context, c"tbaa".as_ptr(), 4), tag);
        }
        access
    }

    fn signature(&self, mut params: Vec<LLVMTypeRef>, results: &[Kind]) -> LLVMTypeRef {
        let mut parts: Vec<_> = results.iter().map(|&kind| self.ty(kind)).collect();
        unsafe {
            let result = match parts[..] {
                [] => LLVMVoidTypeInContext(self.context()),
                [one] => one,
                _ => LLVMStructTypeInContext(
                    self.context(),
                    parts.as_mut_ptr(),
                    parts.len() as u32,
                    0,
                ),
            };
            LLVMFunctionType(result, params.as_mut_ptr(), params.len() as u32, 0)
        }
    }

    fn add_function(&self, name: &str, ty: LLVMTypeRef, attributes: &[&str]) -> V {
        unsafe {
            let function = LLVMAddFunction(self.module.as_mut_ptr(), c_string(name).as_ptr(), ty);
            for attribute in attributes.iter().filter(|_| !name.starts_with("llvm.")) {
                let kind =
                    LLVMGetEnumAttributeKindForName(attribute.as_ptr().cast(), attribute.len());
                let attribute = LLVMCreateEnumAttribute(self.context(), kind, 0);
                LLVMAddAttributeAtIndex(function, llvm_sys::LLVMAttributeFunctionIndex, attribute);
            }
            V(function)
        }
    }

    pub fn define(&self, name: &str, params: &[Kind], results: &[Kind], exported: bool) -> V {
        let ty = self.signature(params.iter().map(|&kind| self.ty(kind)).collect(), results);
        let function = self.add_function(name, ty, &["nounwind"]);
        if !exported {
            unsafe { LLVMSetLinkage(function.0, LLVMLinkage::LLVMInternalLinkage) };
        }
        function
    }

    /// Starts the body of `function`, and gives its parameters.
    pub fn begin(&self, function: V) -> Vec<V> {
        self.function.set(function.0);
        let (entry, body) = (self.block("entry"), self.block("body"));
        self.go_to(entry);
        unsafe {
            LLVMSetCurrentDebugLocation2(self.at(), null_mut());
            LLVMPositionBuilderBefore(self.prologue.as_mut_ptr(), LLVMBuildBr(self.at(), body.0));
            self.go_to(body);
            (0..LLVMCountParams(function.0))
                .map(|index| V(LLVMGetParam(function.0, index)))
                .collect()
        }
    }

    pub fn call(&self, function: V, args: &[V]) -> Vec<V> {
        let mut args: Vec<_> = args.iter().map(|arg| arg.0).collect();
        unsafe {
            let ty = LLVMGlobalGetValueType(function.0);
            let call = LLVMBuildCall2(
                self.at(),
                ty,
                function.0,
                args.as_mut_ptr(),
                args.len() as u32,
                UNNAMED,
            );
            match LLVMGetTypeKind(LLVMTypeOf(call)) {
                llvm_sys::LLVMTypeKind::LLVMVoidTypeKind => Vec::new(),
                llvm_sys::LLVMTypeKind::LLVMStructTypeKind => {
                    (0..LLVMCountStructElementTypes(LLVMTypeOf(call)))
                        .map(|index| V(LLVMBuildExtractValue(self.at(), call, index, UNNAMED)))
                        .collect()
                }
                _ => vec![V(call)],
            }
        }
    }

    /// Calls a function of the process, which is declared to fit its first call.
    pub fn external(&self, name: &str, result: &[Kind], args: &[V], attributes: &[&str]) -> Vec<V> {
        let known =
            unsafe { LLVMGetNamedFunction(self.module.as_mut_ptr(), c_string(name).as_ptr()) };
        if !known.is_null() {
            return self.call(V(known), args);
        }
        let params = args.iter().map(|arg| unsafe { LLVMTypeOf(arg.0) }).collect();
        self.call(self.add_function(name, self.signature(params, result), attributes), args)
    }

    /// Calls a function of doubles that touches no memory.
    pub fn math(&self, name: &str, args: &[V]) -> V {
        self.external(name, &[Kind::F64], args, &["nounwind", "willreturn", "memory"])[0]
    }

    /// Lets the vectoriser replace `call`, of a function of one double, by `routine`.
    pub fn offer_vector_routine(&self, call: V, routine: &str, lanes: u32) {
        unsafe {
            assert!(!LLVMIsACallInst(call.0).is_null(), "only a call has a vector routine");
            if LLVMGetNamedFunction(self.module.as_mut_ptr(), c_string(routine).as_ptr()).is_null()
            {
                let mut vector = LLVMVectorType(self.ty(Kind::F64), lanes);
                let ty = LLVMFunctionType(vector, &mut vector, 1, 0);
                let function =
                    self.add_function(routine, ty, &["nounwind", "willreturn", "memory"]);
                // Without a use, the declaration would be dropped before the vectoriser runs.
                let name = c_string(&format!("keep{routine}"));
                LLVMSetInitializer(
                    LLVMAddGlobal(self.module.as_mut_ptr(), self.ty(Kind::Ptr), name.as_ptr()),
                    function.0,
                );
            }
            let scalar =
                std::ffi::CStr::from_ptr(LLVMGetValueName2(LLVMGetCalledValue(call.0), &mut 0));
            let key = "vector-function-abi-variant";
            let value = format!("_ZGV_LLVM_N{lanes}v_{}({routine})", scalar.to_string_lossy());
            let attribute = LLVMCreateStringAttribute(
                self.context(),
                key.as_ptr().cast(),
                key.len() as u32,
                value.as_ptr().cast(),
                value.len() as u32,
            );
            LLVMAddCallSiteAttribute(call.0, llvm_sys::LLVMAttributeFunctionIndex, attribute);
        }
    }

    pub fn ret(&self, values: &[V]) {
        let mut values: Vec<_> = values.iter().map(|value| value.0).collect();
        unsafe {
            match values[..] {
                [] => LLVMBuildRetVoid(self.at()),
                [one] => LLVMBuildRet(self.at(), one),
                _ => LLVMBuildAggregateRet(self.at(), values.as_mut_ptr(), values.len() as u32),
            };
        }
    }

    pub fn block(&self, name: &str) -> Block {
        Block(unsafe {
            LLVMAppendBasicBlockInContext(
                self.context(),
                self.function.get(),
                c_string(name).as_ptr(),
            )
        })
    }

    pub fn current(&self) -> Block {
        Block(unsafe { LLVMGetInsertBlock(self.at()) })
    }

    pub fn go_to(&self, block: Block) {
        unsafe { LLVMPositionBuilderAtEnd(self.at(), block.0) }
    }

    /// Jumps to `target`, and goes on building in `next`.
    pub fn jump(&self, target: Block, next: Block) {
        unsafe { LLVMBuildBr(self.at(), target.0) };
        self.go_to(next);
    }

    pub fn branch(&self, test: V, yes: Block, no: Block) {
        unsafe { LLVMBuildCondBr(self.at(), test.0, yes.0, no.0) };
        self.go_to(yes);
    }

    pub fn unreachable(&self) {
        unsafe { LLVMBuildUnreachable(self.at()) };
    }

    pub fn when(&self, test: V, then: impl FnOnce()) {
        match self.known(test) {
            Some(0) => {}
            Some(_) => then(),
            None => {
                let (yes, after) = (self.block("then"), self.block(""));
                self.branch(test, yes, after);
                then();
                self.jump(after, after);
            }
        }
    }

    /// Runs `body` for each number from 0 up to `count`.
    pub fn repeat(&self, count: V, body: impl FnOnce(V)) {
        self.counted_loop(count, false, body);
    }

    /// Unrolling a loop of unknown length costs time to compile, and slows the short loops that
    /// vector expressions mostly are; so it is done only if `unrolls`.
    pub fn counted_loop(&self, count: V, unrolls: bool, body: impl FnOnce(V)) {
        self.when(self.lt(self.int(0), count), || {
            let (counter, head, after) =
                (self.local(self.int(0)), self.block("each"), self.block(""));
            self.jump(head, head);
            let index = self.get(counter);
            body(index);
            let next = self.offset(index, self.int(1));
            self.set(counter, next);
            let latch = self.current();
            self.branch(self.eq(next, count), after, head);
            self.describe_loop(latch, unrolls);
        });
    }

    /// Gives a loop its place in the source, and its options.
    fn describe_loop(&self, latch: Block, unrolls: bool) {
        use llvm_sys::debuginfo::{LLVMMetadataReplaceAllUsesWith, LLVMTemporaryMDNode};
        let context = self.context();
        unsafe {
            let option = |name: &str, values: &[V]| {
                let name = LLVMMDStringInContext2(context, name.as_ptr().cast(), name.len());
                let values = values.iter().map(|value| LLVMValueAsMetadata(value.0));
                let mut parts: Vec<_> = [name].into_iter().chain(values).collect();
                LLVMMDNodeInContext2(context, parts.as_mut_ptr(), parts.len())
            };
            let itself = LLVMTemporaryMDNode(context, null_mut(), 0);
            let mut parts = vec![itself, LLVMGetCurrentDebugLocation2(self.at())];
            if !unrolls {
                parts.push(option("llvm.loop.unroll.runtime.disable", &[]));
                parts.push(option("llvm.loop.interleave.count", &[self.constant(Kind::I32, 1)]));
            }
            parts.retain(|part| !part.is_null());
            let node = LLVMMDNodeInContext2(context, parts.as_mut_ptr(), parts.len());
            LLVMMetadataReplaceAllUsesWith(itself, node);
            let kind = LLVMGetMDKindIDInContext(context, c"llvm.loop".as_ptr(), 9);
            LLVMSetMetadata(
                LLVMGetBasicBlockTerminator(latch.0),
                kind,
                LLVMMetadataAsValue(context, node),
            );
        }
    }

    /// Marks what follows as being at `line` of the function that `scope` describes.
    pub fn locate(&self, scope: LLVMMetadataRef, line: u32) {
        unsafe {
            use llvm_sys::debuginfo::*;
            LLVMSetSubprogram(self.function.get(), scope);
            let location =
                LLVMDIBuilderCreateDebugLocation(self.context(), line, 0, scope, null_mut());
            LLVMSetCurrentDebugLocation2(self.at(), location);
        }
    }
}

#[derive(Clone, Copy)]
pub struct Local(LLVMValueRef, LLVMTypeRef);

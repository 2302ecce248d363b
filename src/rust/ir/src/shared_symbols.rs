//! What a module says of the functions and variables that it shares with other files.

use std::rc::Rc;

use llvmr_analysis::api;
use llvmr_analysis::checks::prototypes::{
    self, CType, Call, Entity, Field, Form, Line, Parameter, Record, Role, Signature, Symbol,
};
use llvmr_analysis::snapshot::SourceFile;
use rustc_hash::FxHashMap;

use crate::llvm_sys::LLVMLinkage::*;
use crate::llvm_sys::core::*;
use crate::llvm_sys::debuginfo::*;
use crate::llvm_sys::prelude::*;
use crate::llvm_sys::target::{LLVMABISizeOfType, LLVMGetModuleDataLayout, LLVMOffsetOfElement};
use crate::llvm_sys::{LLVMOpcode, LLVMTypeKind};
use crate::source_types::{SourceKind, SourceType, signature_nodes};
use crate::{Function, GlobalVariable, Metadata, Module, Type, Value, ffi};

/// No declaration nests its types this deeply.
const DEEPEST: u32 = 32;
/// How many variables a pointer is followed back through.
const MOST_LOADS: u32 = 3;

/// Reads a module that clang has written, without optimisation.
pub struct SymbolReader {
    module: Module,
    written_types: FxHashMap<LLVMMetadataRef, CType>,
    lowered_types: FxHashMap<LLVMTypeRef, CType>,
}

impl SymbolReader {
    pub fn new(module: Module) -> Self {
        Self { module, written_types: FxHashMap::default(), lowered_types: FxHashMap::default() }
    }

    /// What the module defines for other files, and what it uses of theirs.
    pub fn shared_symbols(&mut self) -> Vec<Symbol> {
        let module = self.module;
        let is_shared = |global: &Value| {
            let name = global.name();
            // Virtual tables, type information and guards are the compiler's own.
            let is_generated = ["llvm.", "_ZT", "_ZG"].iter().any(|start| name.starts_with(start));
            let is_from_r = global.is_declaration() && name.starts_with("Rf_");
            matches!(
                global.linkage(),
                Some(LLVMExternalLinkage | LLVMCommonLinkage | LLVMWeakAnyLinkage)
            ) && !is_generated
                && !(is_from_r && api::routine(&name).is_some())
        };
        let functions = module.functions().filter(|function| is_shared(function));
        let mut symbols: Vec<Symbol> = functions.map(|function| self.function(function)).collect();
        let variables = module.variables().filter(|variable| is_shared(variable));
        symbols.extend(variables.map(|variable| self.variable(variable)));
        symbols
    }

    pub fn function(&mut self, function: Function) -> Symbol {
        let name = function.name();
        let subprogram = unsafe { LLVMGetSubprogram(function.raw()) };
        let place = (!subprogram.is_null())
            .then(|| unsafe {
                line(LLVMDIScopeGetFile(subprogram), LLVMDISubprogramGetLine(subprogram))
            })
            .flatten();
        let mut lowered = self.lowered_signature(function);
        let calls = match function.is_declaration() {
            true => self.calls(function, lowered.form),
            false => Vec::new(),
        };
        // clang puts the declaration that it makes up at the first call.
        if lowered.form == Form::OldStyle && calls.first().is_some_and(|call| call.place == place) {
            lowered.form = Form::Implicit;
        }
        // The symbol of a C++ function already says all but the result.
        let written = match name.starts_with("_Z") {
            true => None,
            false => self.written_signature(function, &lowered),
        };
        Symbol {
            source_name: self.source_name(*function, subprogram),
            name,
            role: if function.is_declaration() { Role::Declared } else { Role::Defined },
            place,
            entity: Entity::Function(prototypes::Function { written, lowered, hidden_lengths: 0 }),
            calls,
        }
    }

    pub fn variable(&mut self, variable: GlobalVariable) -> Symbol {
        let attachments = variable.attachments().unwrap_or_default();
        let node = attachments.iter().find(|attachment| attachment.kind == "dbg");
        let node =
            node.map(|it| unsafe { LLVMDIGlobalVariableExpressionGetVariable(it.node.raw()) });
        let ty = match node {
            Some(node) => self.written_type(self.field(node, "type").and_then(|it| it.metadata())),
            None if variable.is_declaration() => {
                self.lowered_type(unsafe { LLVMGlobalGetValueType(variable.raw()) }, 0)
            }
            // The IR type of a definition is that of its initial value, which may be any.
            None => CType::Unknown,
        };
        Symbol {
            name: variable.name(),
            source_name: self.source_name(*variable, node.unwrap_or(std::ptr::null_mut())),
            role: match variable.linkage() {
                _ if variable.is_declaration() => Role::Declared,
                Some(LLVMCommonLinkage) => Role::Tentative,
                _ => Role::Defined,
            },
            place: node.and_then(|node| unsafe {
                line(LLVMDIVariableGetFile(node), LLVMDIVariableGetLine(node))
            }),
            entity: Entity::Variable(ty),
            calls: Vec::new(),
        }
    }

    fn field(&self, node: LLVMMetadataRef, name: &str) -> Option<crate::Answer> {
        let node = (!node.is_null()).then(|| unsafe { Metadata::from_raw(node) })?;
        node.trusted_field(name)
    }

    fn source_name(&self, global: Value, node: LLVMMetadataRef) -> String {
        let recorded = self.field(node, "name").and_then(|name| name.text());
        recorded.unwrap_or_else(|| last_name(&global.name()).to_owned())
    }

    fn lowered_signature(&mut self, function: Function) -> Signature {
        let param = |value: Value| Parameter {
            name: value.name(),
            ty: self.lowered_type(value.raw_type(), 0),
        };
        let params: Vec<Parameter> = function.parameters().into_iter().map(param).collect();
        let form = match function.plain_signature().is_variadic() {
            false => Form::Fixed,
            true if !function.is_declaration() || !is_old_style(function) => Form::Variadic,
            true => Form::OldStyle,
        };
        Signature { result: self.lowered_type(function.result_type().raw(), 0), params, form }
    }

    fn written_signature(&mut self, function: Function, lowered: &Signature) -> Option<Signature> {
        let (result, params) = signature_nodes(function)?;
        let mut params: Vec<Parameter> =
            params.into_iter().map(|ty| Parameter::unnamed(self.written_type(Some(ty)))).collect();
        let result = self.written_type(result);
        let has_structs = result.is_aggregate() || params.iter().any(|it| it.ty.is_aggregate());
        if !has_structs {
            // The debug information may be that of an earlier `f()`.
            if params.len() != lowered.params.len() {
                return None;
            }
            for (param, passed) in params.iter_mut().zip(&lowered.params) {
                param.name.clone_from(&passed.name);
                // An old-style definition takes a `float` as a `double`, and a `char` as an `int`.
                if param.ty.clashes_with(&passed.ty) {
                    param.ty = passed.ty.clone();
                }
            }
        }
        Some(Signature { result, params, form: lowered.form })
    }

    fn calls(&mut self, function: Function, form: Form) -> Vec<Call> {
        let calls = function.users().into_iter().filter(|user| user.callee() == Some(*function));
        let mut describe = |call: Value| {
            let location = unsafe { LLVMInstructionGetDebugLoc(call.raw()) };
            let place = (!location.is_null()).then(|| unsafe {
                line(
                    LLVMDIScopeGetFile(LLVMDILocationGetScope(location)),
                    LLVMDILocationGetLine(location),
                )
            });
            let args = match form {
                Form::OldStyle | Form::Implicit => call.call_arguments(),
                Form::Fixed | Form::Variadic => Vec::new(),
            };
            Call {
                place: place.flatten(),
                args: args.into_iter().map(|arg| self.argument_type(arg)).collect(),
                uses_result: !call.users().is_empty(),
                converts_result_to: CType::Unknown,
            }
        };
        let mut calls: Vec<Call> = calls.map(&mut describe).collect();
        calls.sort_by_key(|call| call.place.as_ref().map(|place| place.number));
        calls
    }

    /// For a pointer, with its target where that is a number and evident from the expression.
    fn argument_type(&mut self, argument: Value) -> CType {
        let lowered = self.lowered_type(argument.raw_type(), 0);
        if !matches!(lowered, CType::Pointer(_)) {
            // A literal 0 may be meant as a null pointer.
            let is_zero =
                argument.is(LLVMIsAConstantInt) && unsafe { LLVMIsNull(argument.raw()) != 0 };
            return if is_zero { CType::Unknown } else { lowered };
        }
        let is_number = |ty: &CType| match *ty {
            // Byte offsets and characters say nothing of the object.
            CType::Integer { bytes, .. } => bytes > 1,
            CType::Float { .. } => true,
            _ => false,
        };
        let target = self.target_type(argument, 0).map(|target| target.element().clone());
        target.filter(is_number).map_or(lowered, CType::pointer_to)
    }

    fn target_type(&mut self, pointer: Value, loads: u32) -> Option<CType> {
        let target = |ty: &CType| match ty {
            CType::Pointer(target) => Some((**target).clone()),
            _ => None,
        };
        if pointer.is(LLVMIsAAllocaInst) {
            return Some(self.lowered_type(unsafe { LLVMGetAllocatedType(pointer.raw()) }, 0));
        }
        if let Some(stepped) = pointer.gep_source_type() {
            return Some(self.lowered_type(stepped.raw(), 0));
        }
        if let Some(callee) = pointer.callee().and_then(Value::as_function) {
            return target(&self.written_type(signature_nodes(callee)?.0));
        }
        if let Some(index) = pointer.parameter_index() {
            let function = pointer.parent()?.as_function()?;
            let (_, written) = signature_nodes(function)?;
            let lines_up = written.len() == function.parameters().len();
            let node = written.get(index as usize).filter(|_| lines_up)?;
            return target(&self.written_type(Some(*node)));
        }
        if pointer.opcode() != Some(LLVMOpcode::LLVMLoad) || loads >= MOST_LOADS {
            return None;
        }
        // A parameter, or a local that is set once.
        let slot = pointer.operand(0).filter(|slot| slot.is(LLVMIsAAllocaInst))?;
        let writers = slot.users().into_iter().filter(|user| !user.is(LLVMIsALoadInst));
        let [store] = writers.collect::<Vec<_>>()[..] else { return None };
        let is_set = store.is(LLVMIsAStoreInst) && store.operand(1) == Some(slot);
        self.target_type(store.operand(0).filter(|_| is_set)?, loads + 1)
    }

    fn written_type(&mut self, node: Option<Metadata>) -> CType {
        let read = || from_source(&SourceType::of(node));
        self.written_types.entry(Metadata::raw_or_null(node)).or_insert_with(read).clone()
    }

    fn lowered_type(&mut self, raw: LLVMTypeRef, depth: u32) -> CType {
        if let Some(known) = self.lowered_types.get(&raw) {
            return known.clone();
        }
        let ty = unsafe { Type::from_raw(raw) };
        let layout = unsafe { LLVMGetModuleDataLayout(self.module.raw()) };
        let bytes = || unsafe { LLVMABISizeOfType(layout, raw) } as usize;
        let lowered = match unsafe { LLVMGetTypeKind(raw) } {
            LLVMTypeKind::LLVMVoidTypeKind => CType::Void,
            LLVMTypeKind::LLVMPointerTypeKind => CType::pointer_to(CType::Unknown),
            LLVMTypeKind::LLVMIntegerTypeKind if ty.bits() == Some(1) => CType::Bool,
            LLVMTypeKind::LLVMIntegerTypeKind => CType::Integer { bytes: bytes(), signed: None },
            _ if ty.is_floating() => CType::Float { bytes: bytes() },
            _ if depth > DEEPEST || !ty.is_sized() => CType::Unknown,
            LLVMTypeKind::LLVMArrayTypeKind => CType::Array {
                element: Rc::new(self.lowered_type(unsafe { LLVMGetElementType(raw) }, depth + 1)),
                count: ty.length().unwrap_or(0) as usize,
            },
            LLVMTypeKind::LLVMStructTypeKind => {
                let is_union = ty.struct_name().is_some_and(|name| name.starts_with("union."));
                let count = if is_union { 0 } else { unsafe { LLVMCountStructElementTypes(raw) } };
                let field = |index| Field {
                    offset: unsafe { LLVMOffsetOfElement(layout, raw, index) } as usize,
                    ty: self
                        .lowered_type(unsafe { LLVMStructGetTypeAtIndex(raw, index) }, depth + 1),
                };
                let fields = (0..count).map(field).collect();
                CType::Record(Rc::new(Record { bytes: bytes(), fields }))
            }
            _ => CType::Unknown,
        };
        self.lowered_types.insert(raw, lowered.clone());
        lowered
    }
}

/// `level` of `_ZN5space5levelE`, which is `space::level`. A C symbol is its own name.
fn last_name(symbol: &str) -> &str {
    let mut rest = symbol.strip_prefix("_ZN").or(symbol.strip_prefix("_Z")).unwrap_or_default();
    let mut name = symbol;
    loop {
        let (digits, text) = rest.split_at(rest.bytes().take_while(u8::is_ascii_digit).count());
        let Some(parts) = digits.parse().ok().and_then(|length| text.split_at_checked(length))
        else {
            return name;
        };
        (name, rest) = parts;
    }
}

/// `f()` is `f(...)` in IR, after the address of a large result.
fn is_old_style(function: Function) -> bool {
    match signature_nodes(function) {
        Some((_, params)) => params.is_empty(),
        None => function.parameters().is_empty(),
    }
}

/// # Safety
/// `file` is null or a `DIFile`.
unsafe fn line(file: LLVMMetadataRef, number: u32) -> Option<Line> {
    if file.is_null() || number == 0 {
        return None;
    }
    let text = |get: unsafe extern "C" fn(LLVMMetadataRef, *mut u32) -> *const std::ffi::c_char| {
        let mut length = 0;
        let start = unsafe { get(file, &mut length) };
        String::from_utf8_lossy(unsafe { ffi::bytes(start.cast(), length as usize) }).into_owned()
    };
    let file =
        SourceFile { name: text(LLVMDIFileGetFilename), directory: text(LLVMDIFileGetDirectory) };
    Some(Line { file: file.path(), number: Some(number) })
}

fn from_source(ty: &SourceType) -> CType {
    let bytes = ty.size;
    match &ty.kind {
        SourceKind::Void => CType::Void,
        SourceKind::Bool => CType::Bool,
        SourceKind::Character | SourceKind::Enum { .. } => CType::Integer { bytes, signed: None },
        SourceKind::Integer { unsigned } => CType::Integer { bytes, signed: Some(!unsigned) },
        SourceKind::Float | SourceKind::Quad => CType::Float { bytes },
        SourceKind::Complex => CType::Complex { bytes },
        SourceKind::Sexp => CType::Sexp,
        SourceKind::Pointer(target) => CType::pointer_to(from_source(target)),
        SourceKind::Array { element, count, is_vector: false } => {
            CType::Array { element: Rc::new(from_source(element)), count: *count }
        }
        SourceKind::Record(record) => {
            let whole = record.fields.iter().filter(|field| field.bit_field_width.is_none());
            let mut fields: Vec<Field> = whole
                .filter(|_| !record.is_union)
                .map(|field| Field { offset: field.bit_offset / 8, ty: from_source(&field.ty) })
                .collect();
            fields.sort_by_key(|field| field.offset);
            CType::Record(Rc::new(Record { bytes, fields }))
        }
        SourceKind::Array { is_vector: true, .. }
        | SourceKind::ComplexInteger
        | SourceKind::Incomplete
        | SourceKind::Other => CType::Unknown,
    }
}

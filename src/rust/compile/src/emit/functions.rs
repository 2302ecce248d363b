//! Functions, their frames, and the entry points that the C runtime calls.

use llvmr_ir::inkwell::debug_info::{
    AsDIScope, DIFlags, DIFlagsConstants, DWARFEmissionKind, DWARFSourceLanguage,
};
use llvmr_ir::inkwell::module::FlagBehavior;

use super::variables::{Flag, slot_kinds};
use super::*;

/// `SEXP (Run *)`: runs the function on the inputs of the run.
pub const ENTRY: &str = "llvmr_entry";
/// `void (Run *)`: hands R the globals that `<<-` changed.
pub const WRITE_BACK: &str = "llvmr_write_back";

/// The variable that each argument is bound to, with its type.
fn bindings(instance: &Instance) -> Vec<(usize, &Type)> {
    let params = instance.passed.iter().enumerate();
    params
        .filter_map(|(index, passed)| match passed {
            Passed::Value(ty) => Some((index, ty)),
            Passed::Promise(ty) => Some((instance.function.promise_of(index), ty)),
            Passed::Missing => None,
        })
        .collect()
}

impl Emitter<'_, '_> {
    pub(super) fn program(&mut self, module: &Module<'_>, traced: bool) {
        let reachable = self.typed.reachable();
        for &id in &reachable {
            let instance = &self.typed.instances[id.0];
            let mut params = vec![Kind::Ptr, Kind::I64, Kind::Ptr];
            params.extend(bindings(instance).into_iter().flat_map(|binding| kinds(binding.1)));
            let name = format!("R.{}", instance.function.name);
            self.functions.insert(id, self.define(&name, &params, &kinds(&instance.result), false));
        }
        // Sites stand in for lines, so that the optimiser's remarks can be traced to them.
        let debug = traced.then(|| {
            let version = module.get_context().i32_type().const_int(3, false);
            module.add_basic_value_flag("Debug Info Version", FlagBehavior::Warning, version);
            let (language, kind) = (DWARFSourceLanguage::C, DWARFEmissionKind::LineTablesOnly);
            module.create_debug_info_builder(
                true, language, "R", "", "llvmr", true, "", 0, "", kind, 0, false, false, "", "",
            )
        });
        let scope = || {
            let (builder, unit) = debug.as_ref()?;
            let (file, flags) = (unit.get_file(), DIFlags::ZERO);
            let ty = builder.create_subroutine_type(file, None, &[], flags);
            let function = builder.create_function(
                unit.as_debug_info_scope(),
                "R",
                None,
                file,
                0,
                ty,
                true,
                true,
                0,
                flags,
                true,
            );
            Some(function.as_debug_info_scope().as_mut_ptr())
        };
        for id in reachable {
            self.instance(id, Body { instance: Some(id), scope: scope(), ..Body::default() });
        }
        self.entry(Body { scope: scope(), ..Body::default() });
        self.write_back();
        debug.iter().for_each(|debug| debug.0.finalize());
    }

    /// A frame with no variable set. One that `lasts` stays until the whole call ends.
    fn new_frame(&self, owner: Option<InstanceId>, lasts: bool) -> V {
        let layout = self.layout(owner);
        let size = layout.last().map_or(1, |last| last.2 + slot_kinds(&last.1).len());
        let frame = if lasts {
            self.pointer("frame", &[self.int(size as i64)])
        } else {
            self.words(size, "frame")
        };
        for (_, ty, offset) in layout {
            let slot = self.word(frame, offset);
            for (index, kind) in slot_kinds(&ty).into_iter().enumerate() {
                self.store(self.word(slot, index), self.zero(kind), Region::Variables);
            }
            if !lasts {
                self.body.borrow_mut().owners.push((slot, ty));
            }
        }
        frame
    }

    fn instance(&self, id: InstanceId, body: Body) {
        let instance = &self.typed.instances[id.0];
        let Some(tree) = &instance.body else { return };
        let params = self.begin(self.functions[&id]);
        let (exit, result) =
            (self.block("exit"), self.words(kinds(&instance.result).len(), "result"));
        self.body.replace(Body {
            run: Some(params[0]),
            depth: Some(params[1]),
            exit: Some((exit, result)),
            ..body
        });
        self.polled.set(false);
        self.mark(tree.site);
        let frame = self.new_frame(Some(id), instance.escapes);
        self.store(frame, params[2], Region::Variables);
        self.body.borrow_mut().frame = Some(frame);
        let mut parts = params[3..].iter().copied();
        for (index, ty) in bindings(instance) {
            let value =
                Value { ty: ty.clone(), parts: parts.by_ref().take(kinds(ty).len()).collect() };
            let kept = if instance.captured[index] { &instance.variables[index] } else { ty };
            self.fill(
                self.slot(Place { owner: Some(id), index }, kept),
                &self.widen(value, kept, tree.site),
                false,
            );
        }
        self.eval(tree);
        self.unreachable();
        self.go_to(exit);
        let owners = self.body.borrow().owners.clone();
        owners.iter().for_each(|(slot, ty)| self.release(&self.contents(*slot, ty)));
        self.ret(&self.fetch(result, &instance.result).parts);
    }

    pub(super) fn call_instance(&self, node: &Node, id: InstanceId, params: &[usize]) -> Vec<V> {
        let closure = self.eval(&node.args[0]);
        let mut given: Vec<_> =
            params.iter().zip(node.args[1..].iter().map(|arg| self.eval(arg))).collect();
        given.sort_by_key(|pair| pair.0);
        let (mut depth, caller) =
            (self.body.borrow().depth.unwrap_or(self.int(0)), self.body.borrow().instance);
        if [Some(id), caller]
            .iter()
            .all(|id| id.is_some_and(|id| self.typed.instances[id.0].recursive))
        {
            if !self.polled.replace(true) {
                let deep = self.le(self.run_field(RunField::DepthMark, Kind::I64), depth);
                self.poll(self.or(deep, self.lt(self.spend(self.int(1)), self.int(0))));
            }
            depth = self.offset(depth, self.int(1));
        }
        let mut args =
            vec![self.run(), depth, closure.parts.first().copied().unwrap_or(self.zero(Kind::Ptr))];
        args.extend(given.into_iter().flat_map(|pair| pair.1.parts));
        self.call(self.functions[&id], &args)
    }

    fn input(&self, index: usize, ty: &Type) -> Value {
        let index = self.int(index as i64);
        match ty {
            Type::Scalar(elem) => self.number_from("input_number", index, *elem),
            _ => self.unbox(self.pointer("input", &[index]), ty),
        }
    }

    /// An input, with constants for the extents that it is assumed to keep.
    fn argument(&self, index: usize, ty: &Type) -> Value {
        let value = self.input(index, ty);
        let (Type::Vector(_), Some((site, shapes))) = (ty, &self.typed.shapes) else {
            return value;
        };
        let mut vector = self.vector(&value);
        let extents = [&mut vector.len, &mut vector.rows, &mut vector.cols];
        for (extent, known) in extents.into_iter().zip(shapes.get(index).into_iter().flatten()) {
            if let Some(known) = known.map(|known| self.int(known as i64)) {
                self.assume(*site, self.eq(std::mem::replace(extent, known), known));
            }
        }
        vector.value()
    }

    fn entry(&self, body: Body) {
        let params = self.begin(self.define(ENTRY, &[Kind::Ptr], &[Kind::Ptr], true));
        self.body.replace(Body { run: Some(params[0]), ..body });
        let instance = &self.typed.instances[self.typed.entry.0];
        let site = instance.function.body.site;
        self.mark(site);
        let frame = self.new_frame(None, self.typed.globals.iter().any(|global| global.assigned));
        self.store(self.word(params[0], RunField::Globals as usize), frame, Region::Runtime);
        for (index, global) in
            self.typed.globals.iter().enumerate().filter(|pair| pair.1.given != Type::Never)
        {
            let value = self.widen(self.input(global.input, &global.given), &global.ty, site);
            self.fill(self.slot(Place { owner: None, index }, &global.ty), &value, false);
        }
        let mut args = vec![params[0], self.int(0), self.zero(Kind::Ptr)];
        args.extend(
            bindings(instance).into_iter().flat_map(|(index, ty)| self.argument(index, ty).parts),
        );
        let result = Value {
            ty: instance.result.clone(),
            parts: self.call(self.functions[&self.typed.entry], &args),
        };
        let object = match result.ty {
            Type::Scalar(_) => {
                let num = self.nums(&result)[0];
                self.pointer("return_number", &[self.double(num), num.tag])
            }
            _ => self.pointer("return", &[self.boxed(result, site)]),
        };
        self.ret(&[object]);
    }

    fn write_back(&self) {
        if !self.typed.globals.iter().any(|global| global.assigned) {
            return;
        }
        let params = self.begin(self.define(WRITE_BACK, &[Kind::Ptr], &[], true));
        self.body.replace(Body { run: Some(params[0]), ..Body::default() });
        let site = self.typed.instances[self.typed.entry.0].function.body.site;
        for (index, global) in self.typed.globals.iter().enumerate().filter(|pair| pair.1.assigned)
        {
            let slot = self.slot(Place { owner: None, index }, &global.ty);
            self.when(self.and(self.is(slot, Flag::Written), self.is(slot, Flag::Set)), || {
                let object = self.boxed(self.empty(slot, &global.ty), site);
                self.runtime("assign", &[], &[self.int(global.input as i64), object]);
            });
        }
        self.ret(&[]);
    }
}

//! Debug information whose lines are sites, so that the optimiser's remarks can be traced to them.

use llvmr_ir::inkwell::debug_info::{
    AsDIScope, DICompileUnit, DIFlags, DIFlagsConstants, DWARFEmissionKind, DWARFSourceLanguage,
    DebugInfoBuilder,
};
use llvmr_ir::inkwell::module::FlagBehavior;

use super::*;

pub struct Tracer<'ctx> {
    builder: DebugInfoBuilder<'ctx>,
    unit: DICompileUnit<'ctx>,
}

impl<'ctx> Tracer<'ctx> {
    pub fn new(module: &Module<'ctx>) -> Self {
        let version = module.get_context().i32_type().const_int(3, false);
        module.add_basic_value_flag("Debug Info Version", FlagBehavior::Warning, version);
        let (language, kind) = (DWARFSourceLanguage::C, DWARFEmissionKind::LineTablesOnly);
        let (builder, unit) = module.create_debug_info_builder(
            true, language, "R", "", "llvmr", true, "", 0, "", kind, 0, false, false, "", "",
        );
        Self { builder, unit }
    }

    pub fn finish(&self) {
        self.builder.finalize();
    }
}

impl Emitter<'_, '_> {
    pub(super) fn begin_tracing(&self) {
        let Some(Tracer { builder, unit }) = self.tracer else { return };
        let (file, flags, scope) = (unit.get_file(), DIFlags::ZERO, unit.as_debug_info_scope());
        let ty = builder.create_subroutine_type(file, None, &[], flags);
        let subprogram =
            builder.create_function(scope, "R", None, file, 0, ty, true, true, 0, flags, true);
        self.function.set_subprogram(subprogram);
        self.set_line(0);
    }

    /// Line 0 is no line, so a site has the line after its number.
    pub(super) fn trace(&self, site: u32) {
        self.set_line(site + 1);
    }

    fn set_line(&self, line: u32) {
        if let Some((tracer, subprogram)) = self.tracer.zip(self.function.get_subprogram()) {
            let scope = subprogram.as_debug_info_scope();
            let location = tracer.builder.create_debug_location(self.context, line, 0, scope, None);
            self.builder.set_current_debug_location(location);
        }
    }
}

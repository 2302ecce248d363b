//! The table of isl's types and functions. `take` and `keep` repeat the header's `__isl_take` and
//! `__isl_keep`: a function that consumes its arguments is given copies, which only count a reference.

use std::ffi::{CString, c_char, c_int, c_void};
use std::ptr::null_mut;

use llvmr_ir::Result;

use super::{Isl, Raw, text};

pub(super) trait Argument: Copy {
    type Raw;
    fn keep(self) -> Self::Raw;
    fn take(self) -> Self::Raw {
        self.keep()
    }
    fn has_failed(self) -> bool {
        false
    }
}

pub(super) trait Returned {
    type Raw;
    /// What isl returns on an error.
    const FAILED: Self::Raw;
    /// # Safety
    /// `raw` was just returned by an isl function of this result type, in the context `isl`.
    unsafe fn adopt(isl: &Isl, raw: Self::Raw) -> Self;
}

/// isl's `isl_dim_type`. The coordinates of a set are `Out`.
#[derive(Clone, Copy)]
pub enum Dim {
    Parameter = 1,
    In = 2,
    Out = 3,
}

impl Argument for Dim {
    type Raw = c_int;
    fn keep(self) -> c_int {
        self as c_int
    }
}

impl Argument for usize {
    type Raw = c_int;
    fn keep(self) -> c_int {
        self as c_int
    }
}

/// An `isl_bool`.
impl Returned for Result<bool> {
    type Raw = c_int;
    const FAILED: Self::Raw = -1;
    unsafe fn adopt(isl: &Isl, raw: c_int) -> Self {
        isl.answer((raw >= 0).then_some(raw > 0))
    }
}

/// An `isl_size`, or an enum in which -1 is the error.
impl Returned for Result<usize> {
    type Raw = c_int;
    const FAILED: Self::Raw = -1;
    unsafe fn adopt(isl: &Isl, raw: c_int) -> Self {
        isl.answer(usize::try_from(raw).ok())
    }
}

/// A name that isl keeps.
impl Returned for Option<String> {
    type Raw = *const c_char;
    const FAILED: Self::Raw = std::ptr::null();
    unsafe fn adopt(_: &Isl, raw: Self::Raw) -> Self {
        unsafe { text(raw) }
    }
}

/// A printed form, which the caller frees.
impl Returned for Result<String> {
    type Raw = *mut c_char;
    const FAILED: Self::Raw = null_mut();
    unsafe fn adopt(isl: &Isl, raw: Self::Raw) -> Self {
        let printed = unsafe { text(raw) };
        unsafe { libc::free(raw.cast()) };
        isl.answer(printed)
    }
}

macro_rules! objects {
    ($($Type:ident($free:ident $(, $copy:ident)?) {
        $($mode:ident $name:ident($($argument:ident: $Argument:ty),*) -> $Returned:ty = $symbol:ident;)*
    })*) => {$(
        pub struct $Type {
            raw: Raw,
            isl: Isl,
        }

        impl Returned for $Type {
            type Raw = Raw;
            const FAILED: Raw = null_mut();
            unsafe fn adopt(isl: &Isl, raw: Raw) -> Self {
                Self { raw, isl: isl.clone() }
            }
        }

        impl Drop for $Type {
            fn drop(&mut self) {
                unsafe extern "C" { fn $free(object: Raw) -> Raw; }
                // SAFETY: this is the object's own reference, or null.
                unsafe { $free(self.raw) };
            }
        }

        impl Argument for &$Type {
            type Raw = Raw;
            fn keep(self) -> Raw {
                self.raw
            }
            fn has_failed(self) -> bool {
                self.raw.is_null()
            }
            $(fn take(self) -> Raw {
                unsafe extern "C" { fn $copy(object: Raw) -> Raw; }
                // SAFETY: the object is live.
                if self.has_failed() { self.raw } else { unsafe { $copy(self.raw) } }
            })?
        }

        impl $Type {$(
            pub fn $name(&self $(, $argument: $Argument)*) -> $Returned {
                unsafe extern "C" {
                    fn $symbol(object: Raw $(, $argument: <$Argument as Argument>::Raw)*)
                        -> <$Returned as Returned>::Raw;
                }
                // SAFETY: the row repeats the header's signature, and isl checks ranges. Not all of
                // its functions check for null.
                unsafe {
                    let raw = if self.has_failed() $(|| $argument.has_failed())* {
                        <$Returned as Returned>::FAILED
                    } else {
                        $symbol(Argument::$mode(self) $(, Argument::$mode($argument))*)
                    };
                    Returned::adopt(&self.isl, raw)
                }
            }
        )*}
    )*};
}

// A type with a `take` row, or that is the argument of one, must name its copy function.
objects! {
    UnionMap(isl_union_map_free, isl_union_map_copy) {
        take union(other: &UnionMap) -> UnionMap = isl_union_map_union;
        take intersect(other: &UnionMap) -> UnionMap = isl_union_map_intersect;
        take subtract(other: &UnionMap) -> UnionMap = isl_union_map_subtract;
        take intersect_domain(domain: &UnionSet) -> UnionMap = isl_union_map_intersect_domain;
        take apply_domain(other: &UnionMap) -> UnionMap = isl_union_map_apply_domain;
        take apply_range(other: &UnionMap) -> UnionMap = isl_union_map_apply_range;
        take flat_range_product(other: &UnionMap) -> UnionMap = isl_union_map_flat_range_product;
        take not_before(other: &UnionMap) -> UnionMap = isl_union_map_lex_ge_union_map;
        take reverse() -> UnionMap = isl_union_map_reverse;
        take coalesce() -> UnionMap = isl_union_map_coalesce;
        take domain() -> UnionSet = isl_union_map_domain;
        take deltas() -> UnionSet = isl_union_map_deltas;
        take flow_into() -> AccessInfo = isl_union_access_info_from_sink;
        keep is_injective() -> Result<bool> = isl_union_map_is_injective;
        keep space() -> Space = isl_union_map_get_space;
        keep map_list() -> MapList = isl_union_map_get_map_list;
        keep to_text() -> Result<String> = isl_union_map_to_str;
    }
    UnionSet(isl_union_set_free, isl_union_set_copy) {
        take intersect(other: &UnionSet) -> UnionSet = isl_union_set_intersect;
        take subtract(other: &UnionSet) -> UnionSet = isl_union_set_subtract;
        take identity() -> UnionMap = isl_union_set_identity;
        take to_empty_tuple() -> UnionMap = isl_union_map_from_domain;
        take schedule_constraints() -> Constraints = isl_schedule_constraints_on_domain;
        keep is_empty() -> Result<bool> = isl_union_set_is_empty;
        keep is_subset(other: &UnionSet) -> Result<bool> = isl_union_set_is_subset;
    }
    Map(isl_map_free, isl_map_copy) {
        take to_union() -> UnionMap = isl_union_map_from_map;
        take flatten_range() -> Map = isl_map_flatten_range;
        take unnamed(tuple: Dim) -> Map = isl_map_reset_tuple_id;
        take domain() -> Set = isl_map_domain;
        take range() -> Set = isl_map_range;
        take wrap() -> Set = isl_map_wrap;
        keep dim(tuple: Dim) -> Result<usize> = isl_map_dim;
        keep tuple_name(tuple: Dim) -> Option<String> = isl_map_get_tuple_name;
        keep dim_name(tuple: Dim, position: usize) -> Option<String> = isl_map_get_dim_name;
        keep is_empty() -> Result<bool> = isl_map_is_empty;
        keep is_single_valued() -> Result<bool> = isl_map_is_single_valued;
        keep piece_list() -> BasicMapList = isl_map_get_basic_map_list;
    }
    BasicMap(isl_basic_map_free, isl_basic_map_copy) {
        take to_union() -> UnionMap = isl_union_map_from_basic_map;
    }
    Set(isl_set_free, isl_set_copy) {
        take sample() -> Point = isl_set_sample_point;
        take minimum(position: usize) -> Val = isl_set_dim_min_val;
        take maximum(position: usize) -> Val = isl_set_dim_max_val;
        take ast_build() -> AstBuild = isl_ast_build_from_context;
        keep is_bounded() -> Result<bool> = isl_set_is_bounded;
    }
    Space(isl_space_free, isl_space_copy) {
        take universe() -> Set = isl_set_universe;
    }
    Point(isl_point_free) {
        keep coordinate(tuple: Dim, position: usize) -> Val = isl_point_get_coordinate_val;
    }
    Val(isl_val_free) {
        keep to_text() -> Result<String> = isl_val_to_str;
    }
    Id(isl_id_free) {
        keep name() -> Option<String> = isl_id_get_name;
    }
    MapList(isl_map_list_free) {
        keep size() -> Result<usize> = isl_map_list_size;
        keep at(position: usize) -> Map = isl_map_list_get_at;
    }
    BasicMapList(isl_basic_map_list_free) {
        keep size() -> Result<usize> = isl_basic_map_list_size;
        keep at(position: usize) -> BasicMap = isl_basic_map_list_get_at;
    }

    AccessInfo(isl_union_access_info_free, isl_union_access_info_copy) {
        take must_source(accesses: &UnionMap) -> AccessInfo = isl_union_access_info_set_must_source;
        take may_source(accesses: &UnionMap) -> AccessInfo = isl_union_access_info_set_may_source;
        take ordered_by(times: &UnionMap) -> AccessInfo = isl_union_access_info_set_schedule_map;
        take compute() -> Flow = isl_union_access_info_compute_flow;
    }
    Flow(isl_union_flow_free) {
        keep dependences() -> UnionMap = isl_union_flow_get_may_dependence;
    }

    Constraints(isl_schedule_constraints_free, isl_schedule_constraints_copy) {
        take validity(pairs: &UnionMap) -> Constraints = isl_schedule_constraints_set_validity;
        take proximity(pairs: &UnionMap) -> Constraints = isl_schedule_constraints_set_proximity;
        take solve() -> ScheduleTree = isl_schedule_constraints_compute_schedule;
    }
    ScheduleTree(isl_schedule_free) {
        keep root() -> ScheduleNode = isl_schedule_get_root;
    }
    ScheduleNode(isl_schedule_node_free) {
        keep kind() -> Result<usize> = isl_schedule_node_get_type;
        keep child_count() -> Result<usize> = isl_schedule_node_n_children;
        keep child(position: usize) -> ScheduleNode = isl_schedule_node_get_child;
        keep domain() -> UnionSet = isl_schedule_node_get_domain;
        keep band_size() -> Result<usize> = isl_schedule_node_band_n_member;
        keep band_is_permutable() -> Result<bool> = isl_schedule_node_band_get_permutable;
        keep band_times() -> UnionMap = isl_schedule_node_band_get_partial_schedule_union_map;
    }

    AstBuild(isl_ast_build_free, isl_ast_build_copy) {}
    AstNode(isl_ast_node_free) {
        keep kind() -> Result<usize> = isl_ast_node_get_type;
        keep annotation() -> Id = isl_ast_node_get_annotation;
        keep for_counter() -> AstExpr = isl_ast_node_for_get_iterator;
        keep for_first() -> AstExpr = isl_ast_node_for_get_init;
        keep for_condition() -> AstExpr = isl_ast_node_for_get_cond;
        keep for_step() -> AstExpr = isl_ast_node_for_get_inc;
        keep for_body() -> AstNode = isl_ast_node_for_get_body;
        keep if_condition() -> AstExpr = isl_ast_node_if_get_cond;
        keep if_then() -> AstNode = isl_ast_node_if_get_then;
        keep if_has_else() -> Result<bool> = isl_ast_node_if_has_else;
        keep if_else() -> AstNode = isl_ast_node_if_get_else;
        keep block_children() -> AstNodeList = isl_ast_node_block_get_children;
        keep marked() -> AstNode = isl_ast_node_mark_get_node;
        keep call() -> AstExpr = isl_ast_node_user_get_expr;
    }
    AstNodeList(isl_ast_node_list_free) {
        keep size() -> Result<usize> = isl_ast_node_list_size;
        keep at(position: usize) -> AstNode = isl_ast_node_list_get_at;
    }
    AstExpr(isl_ast_expr_free) {
        keep kind() -> Result<usize> = isl_ast_expr_get_type;
        keep number() -> Val = isl_ast_expr_get_val;
        keep id() -> Id = isl_ast_expr_get_id;
        keep operator() -> Result<usize> = isl_ast_expr_get_op_type;
        keep operand_count() -> Result<usize> = isl_ast_expr_get_op_n_arg;
        keep operand(position: usize) -> AstExpr = isl_ast_expr_get_op_arg;
    }
}

impl Clone for UnionMap {
    fn clone(&self) -> Self {
        Self { raw: self.take(), isl: self.isl.clone() }
    }
}

impl UnionMap {
    pub fn isl(&self) -> &Isl {
        &self.isl
    }

    /// One map for each pair of tuples that has any elements, in the order of their names.
    pub fn maps(&self) -> Result<Vec<Map>> {
        let list = self.map_list();
        let mut maps = Vec::new();
        for position in 0..list.size()? {
            let map = list.at(position);
            if !map.is_empty()? {
                maps.push(map);
            }
        }
        maps.sort_by_cached_key(|map| (map.tuple_name(Dim::In), map.tuple_name(Dim::Out)));
        Ok(maps)
    }

    /// Generates the loops that visit the domain in the order of the range. A loop's annotation is
    /// named by a position in the list, which has the times of its iterations down to that loop.
    pub fn generate_loops(&self) -> (AstNode, Vec<UnionMap>) {
        type Callback = unsafe extern "C" fn(Raw, *mut c_void) -> Raw;
        unsafe extern "C" {
            fn isl_ast_build_set_before_each_for(build: Raw, f: Callback, data: *mut c_void)
            -> Raw;
            fn isl_ast_build_node_from_schedule_map(build: Raw, times: Raw) -> Raw;
            fn isl_ast_build_get_schedule(build: Raw) -> Raw;
            fn isl_id_alloc(context: Raw, name: *const c_char, data: *mut c_void) -> Raw;
        }
        unsafe extern "C" fn record(build: Raw, data: *mut c_void) -> Raw {
            // SAFETY: `data` is `state` below, which outlives the generation.
            unsafe {
                let (isl, loops) = &mut *data.cast::<(Isl, Vec<UnionMap>)>();
                let name = CString::new(loops.len().to_string()).unwrap_or_default();
                loops.push(UnionMap::adopt(isl, isl_ast_build_get_schedule(build)));
                isl_id_alloc(isl.raw(), name.as_ptr(), null_mut())
            }
        }

        let mut state = (self.isl.clone(), Vec::<UnionMap>::new());
        let plain = self.space().universe().ast_build();
        // SAFETY: the build that refers to `state` is dropped at the end of this block.
        let root = unsafe {
            let data = (&raw mut state).cast();
            let build = isl_ast_build_set_before_each_for(plain.take(), record, data);
            let build = AstBuild::adopt(&self.isl, build);
            AstNode::adopt(&build.isl, isl_ast_build_node_from_schedule_map(build.raw, self.take()))
        };
        (root, state.1)
    }
}

impl Val {
    /// The value, if it is an integer of 64 bits.
    pub fn to_i64(&self) -> Result<Option<i64>> {
        Ok(self.to_text()?.parse().ok())
    }
}

impl Id {
    pub fn text(&self) -> Result<String> {
        self.isl.answer(self.name())
    }
}

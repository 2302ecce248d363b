//! The macros that the table is written in. Each defines Rust items, and for `header` their C.

macro_rules! constants {
    ($($(#[doc = $doc:literal])* $name:ident = $value:expr;)*) => {
        $($(#[doc = $doc])* pub const $name: i64 = $value;)*

        #[cfg(test)]
        fn constants_in_c() -> String {
            [$(header::constant(&[$($doc),*], stringify!($name), $name)),*].concat()
        }
    };
}

macro_rules! codes {
    ($(
        $(#[doc = $doc:literal])* $name:ident $prefix:literal {
            $($(#[doc = $variant_doc:literal])* $variant:ident,)*
        }
    )*) => {
        $(
            $(#[doc = $doc])*
            #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
            #[repr(i64)]
            pub enum $name { $($(#[doc = $variant_doc])* $variant),* }

            impl $name {
                pub const ALL: &[Self] = &[$(Self::$variant),*];
            }
        )*

        #[cfg(test)]
        fn codes_in_c() -> String {
            [$(header::code(&[$($doc),*], stringify!($name), &[$(
                header::variant(&[$($variant_doc),*], $prefix, stringify!($variant))
            ),*])),*].concat()
        }
    };
}

macro_rules! records {
    ($(
        $(#[doc = $doc:literal])* $name:ident {
            $($(#[doc = $field_doc:literal])* $field:ident: $ty:ty,)*
        }
    )*) => {
        $(
            $(#[doc = $doc])*
            #[derive(Clone, Copy, Debug, PartialEq)]
            #[repr(C)]
            pub struct $name { $($(#[doc = $field_doc])* pub $field: $ty),* }
        )*

        #[cfg(test)]
        fn records_in_c() -> String {
            [$(header::record(&[$($doc),*], stringify!($name), size_of::<$name>(), &[$(
                header::field(&[$($field_doc),*], stringify!($field), stringify!($ty))
            ),*])),*].concat()
        }
    };
}

macro_rules! routines {
    ($(
        $(#[doc = $doc:literal])*
        $variant:ident $name:ident($($param:ident: $kind:ident),*) $(-> $result:ident)?: $effects:expr;
    )*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Routine { $($(#[doc = $doc])* $variant),* }

        impl Routine {
            /// In the order of the runtime's `llvmr_routines`.
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            pub fn signature(self) -> Signature {
                match self {
                    $(Self::$variant => Signature {
                        name: stringify!($name),
                        params: &[$(Param { name: stringify!($param), kind: Kind::$kind }),*],
                        result: None$(.or(Some(Kind::$result)))?,
                        effects: $effects,
                    }),*
                }
            }
        }

        #[cfg(test)]
        fn routines_in_c() -> String {
            [$(header::routine(&[$($doc),*], &Routine::$variant.signature())),*].concat()
        }
    };
}

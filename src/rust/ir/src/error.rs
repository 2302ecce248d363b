//! The one error type, which crosses into R as data.

use std::fmt;

pub type Result<T> = std::result::Result<T, Error>;

/// What went wrong. Each kind is a subclass of R's `LLVMError` condition.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorKind {
    /// An argument of the wrong class, length or range.
    Argument,
    /// An LLVM value of a type that the operation cannot take.
    Type,
    /// Objects of different functions, modules or contexts were mixed.
    Owner,
    /// A handle whose object was erased, or that was restored from a file.
    Stale,
    Parse,
    Verification,
    Engine,
    /// A file could not be read or written.
    File,
    /// Valid input that llvmr cannot handle.
    Unsupported,
    /// Input past a stated limit of size, nesting or effort.
    Limit,
    /// LLVM itself gave up.
    Fatal,
    /// A fault in llvmr.
    Internal,
}

impl ErrorKind {
    pub fn class(self) -> &'static str {
        match self {
            Self::Argument => "LLVMArgumentError",
            Self::Type => "LLVMTypeError",
            Self::Owner => "LLVMOwnerError",
            Self::Stale => "LLVMStaleHandleError",
            Self::Parse => "ParseIRError",
            Self::Verification => "ModuleVerificationError",
            Self::Engine => "ExecutionEngineError",
            Self::File => "LLVMFileError",
            Self::Unsupported => "LLVMUnsupportedError",
            Self::Limit => "LLVMLimitError",
            Self::Fatal => "LLVMFatalError",
            Self::Internal => "LLVMInternalError",
        }
    }
}

/// A datum that R code can read from the condition.
#[derive(Clone, Debug, PartialEq)]
pub enum Field {
    Text(String),
    Number(i32),
}

impl From<&str> for Field {
    fn from(text: &str) -> Self {
        Self::Text(text.to_owned())
    }
}

impl From<i32> for Field {
    fn from(number: i32) -> Self {
        Self::Number(number)
    }
}

#[derive(Clone, Debug)]
pub struct Error {
    pub kind: ErrorKind,
    pub message: String,
    pub fields: Vec<(&'static str, Field)>,
}

impl Error {
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into(), fields: Vec::new() }
    }

    /// "`argument` must be `expected`, not `given`."
    pub fn mismatch(kind: ErrorKind, argument: &str, expected: &str, given: &str) -> Self {
        Self::new(kind, format!("`{argument}` must be {expected}, not {given}."))
            .with("argument", argument)
            .with("expected", expected)
            .with("given", given)
    }

    pub fn with(mut self, name: &'static str, value: impl Into<Field>) -> Self {
        self.fields.push((name, value.into()));
        self
    }
}

impl fmt::Display for Error {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.message)
    }
}

impl std::error::Error for Error {}

impl From<inkwell::builder::BuilderError> for Error {
    fn from(error: inkwell::builder::BuilderError) -> Self {
        Self::new(ErrorKind::Internal, format!("could not generate IR: {error}"))
    }
}

/// Returns an error of the given kind with a formatted message.
#[macro_export]
macro_rules! bail {
    ($kind:ident, $($message:tt)+) => {
        return Err($crate::Error::new($crate::ErrorKind::$kind, format!($($message)+)))
    };
}

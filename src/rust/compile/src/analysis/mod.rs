//! Stage three: facts about the typed form that let the emitter leave work out.

pub mod chains;
pub mod forwarding;
pub mod interchange;
pub mod labels;
pub mod loops;
pub mod overlap;
pub mod tables;
pub mod windows;

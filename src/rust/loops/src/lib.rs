//! Index expressions, array views, loop nests and schedules.

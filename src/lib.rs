//! A code generator for AMD GPUs.

pub mod source;

pub mod ops;
pub mod term;

pub mod ir;

pub mod target;

pub mod verify;

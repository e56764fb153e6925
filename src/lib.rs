//! A code generator for AMD GPUs.

pub mod source;

pub mod ops;

pub mod ir;

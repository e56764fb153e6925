//! The figures of compiled functions, for other programs.

use serde_json::json;

use crate::saturate::Stop;
use crate::{Compiled, CompiledFunction, Target};

/// What `compile --emit json` writes: each function's cost, registers, occupancy and e-graph.
pub fn summary(compiled: &Compiled, target: Target) -> String {
    let function = |CompiledFunction { name, cost, usage, occupancy, statistics, .. }: &CompiledFunction| {
        let stop = match statistics.stop {
            Stop::Saturated => "saturated",
            Stop::Rounds => "rounds",
            Stop::Budget => "budget",
        };
        json!({
            "name": name,
            "cost": cost,
            "vgprs": usage.vgprs,
            "sgprs": usage.sgprs,
            "agprs": usage.agprs,
            "vgpr_spills": usage.vgpr_spills,
            "sgpr_spills": usage.sgpr_spills,
            "stack_bytes": usage.stack_bytes,
            "occupancy": occupancy,
            "nodes": statistics.nodes,
            "classes": statistics.classes,
            "stop": stop,
        })
    };
    let functions: Vec<_> = compiled.functions.iter().map(function).collect();
    format!("{:#}\n", json!({ "processor": target.id(), "functions": functions }))
}

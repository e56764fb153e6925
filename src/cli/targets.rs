//! `wavesat targets`

use std::fmt::Write;
use std::process::ExitCode;

use wavesat::{Processor, Target};

use super::{Failure, files};

pub fn run() -> Result<ExitCode, Failure> {
    let mut table = String::from("processor  lanes   waves  VGPRs  SGPRs  LDS    modes\n");
    for processor in Processor::all() {
        let (name, widths) = (&processor.name, [32, 64].into_iter().filter_map(|lanes| processor.with_lanes(lanes)));
        let lanes = widths.map(|processor| processor.lanes.to_string()).collect::<Vec<_>>().join(", ");
        let (platform, vgprs) = (processor.platform(), processor.vgprs_for(1));
        let modes = ["sramecc", "xnack"].into_iter().filter(|mode| Target::named(&format!("{name}:{mode}+")).is_ok());
        let (waves, sgprs, local) = (platform.waves, platform.numbered_sgprs, platform.local_bytes);
        let modes = modes.collect::<Vec<_>>().join(", ");
        let line = format!("{name:<10} {lanes:<7} {waves:<6} {vgprs:<6} {sgprs:<6} {local:<6} {modes}");
        writeln!(table, "{}", line.trim_end())?;
    }
    files::print(&table).map(|()| ExitCode::SUCCESS)
}

//! Which processor a module is compiled for, and in which modes.

use std::fmt;

use super::{Platform, Processor};
use crate::ir::{Function, Module};
use crate::source::{Diagnostic, Fault};

/// For a module that names no processor.
const DEFAULT_PROCESSOR: &str = "gfx900";

/// A processor, with the modes that a code object is tied to. It prints as a target id, such as `gfx90a:xnack-`.
#[derive(Clone, Copy, Debug)]
pub struct Target {
    /// The processor, which also says how many lanes a wave has.
    pub processor: &'static Processor,
    /// Whether memory instructions may be replayed. With `None` the code object loads in either mode.
    pub xnack: Option<bool>,
    /// The same for error correction.
    pub sramecc: Option<bool>,
    /// Whether a feature has settled the lanes.
    has_lanes: bool,
}

/// Why there is no [`Target`].
#[derive(Clone, Debug, thiserror::Error)]
pub enum TargetError {
    /// A name that is not in `isa/processors.isa`.
    #[error("unknown processor `{0}`; there are: {names}", names = Target::names().join(", "))]
    UnknownProcessor(String),
    /// A feature that cannot be honoured.
    #[error("{0}")]
    Feature(String),
    /// What a function's attributes ask for.
    #[error(transparent)]
    Module(#[from] Diagnostic),
}

impl From<&'static Processor> for Target {
    fn from(processor: &'static Processor) -> Self {
        Self { processor, xnack: None, sramecc: None, has_lanes: false }
    }
}

impl Target {
    /// The name of each processor.
    pub fn names() -> Vec<&'static str> {
        Processor::all().iter().map(|processor| processor.name.as_str()).collect()
    }

    /// A processor by its name, which modes may follow: `gfx90a:xnack-`, or `gfx1030:wavefrontsize64+`.
    pub fn named(id: &str) -> Result<Self, TargetError> {
        let mut parts = id.split(':');
        let name = parts.next().unwrap_or_default();
        let processor = Processor::named(name).ok_or_else(|| TargetError::UnknownProcessor(name.to_owned()))?;
        let add = |target: Self, mode: &str| match mode.strip_suffix(['+', '-']) {
            Some(name) => target.with_feature(name, mode.ends_with('+')),
            None => Err(format!("`{}` in a processor's name must end in `+` or `-`", mode.escape_debug())),
        };
        parts.try_fold(processor.into(), add).map_err(TargetError::Feature)
    }

    /// The processor of this name, or else the one that a module's `target-cpu` attributes name, in the modes that its
    /// `target-features` ask for. A function whose features cannot be met is left for [`Target::check`] to name.
    pub fn of(module: &Module, id: Option<&str>) -> Result<Self, TargetError> {
        let target = match id {
            Some(id) => Self::named(id)?,
            None => stated_processor(module).map_err(|fault| module.source().diagnose(fault))?,
        };
        Ok(module.definitions().fold(target, |target, function| target.with_features_of(function).unwrap_or(target)))
    }

    /// Refuses a function that asks for a feature or a mode that code for this target does not have.
    pub fn check(self, function: &Function) -> Result<(), Fault> {
        let settled = Self { has_lanes: true, ..self };
        settled.with_features_of(function).map(|_| ()).map_err(|cause| function.symbol.span.fault(cause))
    }

    /// The name that [`Target::named`] takes for it. Unlike LLVM's target id, it tells the lanes.
    pub fn id(self) -> String {
        let is_usual = Processor::named(&self.processor.name).is_some_and(|usual| usual.lanes == self.processor.lanes);
        if is_usual { self.to_string() } else { format!("{self}:wavefrontsize{}+", self.processor.lanes) }
    }

    /// The modes as LLVM's `-mattr` takes them.
    pub fn features(self) -> String {
        let modes = self.modes().map(|(name, sign)| format!("{sign}{name}"));
        modes.chain([format!("+wavefrontsize{}", self.processor.lanes)]).collect::<Vec<_>>().join(",")
    }

    fn modes(self) -> impl Iterator<Item = (&'static str, char)> {
        let modes = [("sramecc", self.sramecc), ("xnack", self.xnack)].into_iter();
        modes.filter_map(|(name, mode)| Some((name, if mode? { '+' } else { '-' })))
    }

    fn with_features_of(self, function: &Function) -> Result<Self, String> {
        let features = function.attributes.string("target-features").unwrap_or_default().split(',').map(str::trim);
        features.filter(|feature| !feature.is_empty()).try_fold(self, |target, feature| {
            target.with_feature(feature.strip_prefix(['+', '-']).unwrap_or(feature), !feature.starts_with('-'))
        })
    }

    fn with_feature(mut self, name: &str, is_on: bool) -> Result<Self, String> {
        let (processor, platform) = (self.processor, self.processor.platform());
        let feature = || format!("the target feature `{}{}`", if is_on { '+' } else { '-' }, name.escape_debug());
        let unsupported = || format!("{} is not supported on {}", feature(), processor.name);
        let (mode, exists) = match name {
            "xnack" => {
                self.processor = processor.with_feature(name, is_on).unwrap_or(processor);
                (&mut self.xnack, processor.with_feature(name, true).is_some())
            }
            "sramecc" => (&mut self.sramecc, platform.sramecc),
            "wavefrontsize32" | "wavefrontsize64" => {
                let lanes = if name.ends_with("32") == is_on { 32 } else { 64 };
                self.processor = processor.with_lanes(lanes).ok_or_else(unsupported)?;
                if std::mem::replace(&mut self.has_lanes, true) && lanes != processor.lanes {
                    return Err(format!("{} conflicts with waves of {} lanes", feature(), processor.lanes));
                }
                return Ok(self);
            }
            _ if platform.implies.iter().any(|it| it == name) == is_on && Platform::is_known(name) => return Ok(self),
            _ => return Err(unsupported()),
        };
        match *mode {
            _ if !exists && is_on => return Err(unsupported()),
            _ if !exists => {}
            Some(other) if other != is_on => return Err(format!("{} conflicts with {self}", feature())),
            _ => *mode = Some(is_on),
        }
        Ok(self)
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.processor.name)?;
        self.modes().try_for_each(|(name, sign)| write!(f, ":{name}{sign}"))
    }
}

fn stated_processor(module: &Module) -> Result<Target, Fault> {
    let mut stated = module.definitions().filter_map(|function| {
        Some((function.attributes.string("target-cpu").filter(|name| !name.is_empty())?, function))
    });
    let Some((name, first)) = stated.next() else {
        return Ok(Target::named(DEFAULT_PROCESSOR).expect("it is built in"));
    };
    if let Some((other, function)) = stated.find(|&(other, _)| other != name) {
        let [this, earlier] = [function, first].map(|function| function.name().escape_debug());
        let message = format!("`@{this}` is for {other:?} and `@{earlier}` for {name:?}; choose one with `--mcpu`");
        return Err(function.symbol.span.fault(message));
    }
    Target::named(name).map_err(|error| first.symbol.span.fault(error.to_string()))
}

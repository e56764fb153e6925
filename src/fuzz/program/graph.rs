//! The blocks and edges of a function. Every path through them ends.

use std::ops::Range;

use fastrand::Rng;

/// How a block ends, with the blocks that it leads to.
#[derive(Clone)]
pub enum Exit {
    Return,
    Jump([usize; 1]),
    Branch([usize; 2]),
    /// Takes its first edge only in the first few rounds of the loop with this header.
    Counted(usize, [usize; 2]),
    /// Takes its first edge, which may lead anywhere, only while the function has fuel.
    Fueled([usize; 2]),
    /// The default comes first.
    Switch(Vec<usize>),
    /// Goes on, but for one value of an argument comes to an `unreachable`.
    Guard([usize; 1]),
}

impl Exit {
    fn targets(&self) -> &[usize] {
        match self {
            Self::Return => &[],
            Self::Jump(targets) | Self::Guard(targets) => targets,
            Self::Branch(targets) | Self::Counted(_, targets) | Self::Fueled(targets) => targets,
            Self::Switch(targets) => targets,
        }
    }
}

/// Blocks in a row, of which loops are nested ranges that are entered only at their starts.
pub struct Graph {
    pub loops: Vec<Range<usize>>,
    pub exits: Vec<Exit>,
}

impl Graph {
    /// A graph of up to 32 blocks whose loops have any number of entries.
    pub fn tangled(count: usize, rng: &mut Rng) -> Self {
        let mut exit = |at: usize| {
            let (next, any) = (at + 1, |rng: &mut Rng| rng.usize(at + 1..count));
            match rng.u32(..10) {
                0 if at > 1 => Exit::Return,
                0..5 if at > 0 => Exit::Fueled([rng.usize(1..=at), if rng.bool() { next } else { any(rng) }]),
                5 => Exit::Switch(vec![any(rng), next, any(rng), any(rng)]),
                _ => Exit::Branch([next, any(rng)]),
            }
        };
        Self { loops: Vec::new(), exits: (0..count - 1).map(&mut exit).chain([Exit::Return]).collect() }
    }

    /// A reducible graph of up to 32 blocks.
    pub fn nested(count: usize, rng: &mut Rng) -> Self {
        let mut graph = Self { loops: Vec::new(), exits: Vec::new() };
        for at in 1..count - 1 {
            let limit = graph.loops_around(at).last().map_or(count - 1, |outer| outer.end);
            if graph.loops_around(at).count() < 3 && rng.u32(..3) == 0 {
                graph.loops.push(at..rng.usize(at + 1..=limit));
            }
        }
        for at in 0..count - 1 {
            let exit = graph.random_exit(at, count, rng);
            graph.exits.push(exit);
        }
        graph.exits.push(Exit::Return);
        graph
    }

    fn loops_around(&self, block: usize) -> impl Iterator<Item = &Range<usize>> {
        self.loops.iter().filter(move |range| range.contains(&block))
    }

    fn random_exit(&self, at: usize, count: usize, rng: &mut Rng) -> Exit {
        let can_enter = |&to: &usize| self.loops_around(to).all(|range| range.start == to || range.contains(&at));
        // Any edge may lead back to a header that counts the rounds.
        let counts =
            |&header: &usize| matches!(self.exits.get(header), Some(&Exit::Counted(_, [to, _])) if to > header);
        let headers: Vec<usize> = self.loops_around(at).map(|range| range.start).collect();
        let forward: Vec<usize> = (at + 1..count).filter(can_enter).collect();
        let free: Vec<usize> = forward.iter().copied().chain(headers.iter().copied().filter(counts)).collect();
        let (next, any) = (at + 1, |rng: &mut Rng| *rng.choice(&free).unwrap());

        match self.loops_around(at).last() {
            Some(inner) if inner.end == next && counts(&inner.start) => return Exit::Jump([inner.start]),
            Some(inner) if inner.end == next => return Exit::Counted(inner.start, [inner.start, next]),
            Some(inner) if inner.start == at && rng.bool() => return Exit::Counted(at, [next, inner.end]),
            _ => {}
        }
        match rng.u32(..16) {
            0 if at > 0 => Exit::Return,
            1 => Exit::Guard([next]),
            2 | 3 => Exit::Jump([next]),
            4 | 5 if at > 0 => Exit::Jump([any(rng)]),
            6 | 7 => Exit::Switch([any(rng), next].into_iter().chain((0..rng.u32(..4)).map(|_| any(rng))).collect()),
            8..11 if let Some(&header) = rng.choice(&headers) => Exit::Counted(header, [header, next]),
            11 | 12 => Exit::Branch([any(rng), next]),
            _ => Exit::Branch([next, any(rng)]),
        }
    }

    pub fn needs_fuel(&self) -> bool {
        self.exits.iter().any(|exit| matches!(exit, Exit::Fueled(_)))
    }

    /// One for each edge.
    pub fn predecessors(&self, block: usize) -> Vec<usize> {
        let edges =
            self.exits.iter().enumerate().flat_map(|(from, exit)| exit.targets().iter().map(move |&to| (from, to)));
        edges.filter(|&(_, to)| to == block).map(|(from, _)| from).collect()
    }

    /// For each block, a bit for each that dominates it. One that nothing reaches has only the entry and itself.
    pub fn dominators(&self) -> Vec<u32> {
        let mut found: Vec<Option<u32>> = (0..self.exits.len()).map(|at| (at == 0).then_some(1)).collect();
        loop {
            let before = found.clone();
            for at in 1..found.len() {
                let common = self.predecessors(at).into_iter().filter_map(|from| found[from]).reduce(|a, b| a & b);
                found[at] = common.map(|common| common | 1 << at);
            }
            if found == before {
                return found.into_iter().zip(0..).map(|(found, at)| found.unwrap_or(1 | 1 << at)).collect();
            }
        }
    }
}

//! How a wave follows the edges of the flow.
//!
//! The wave only moves forward, but from the end of a loop to its header. Lanes that take an edge either stay in EXEC
//! while the wave goes straight to the target, or are *parked* until the wave gets there. The wave may never pass a
//! place where lanes are parked, so an edge that would is parked too, even if all active lanes take it.

use std::collections::BTreeSet;

use super::Flow;

/// A place that lanes can be parked for: the start of a block, or the end of a loop's round.
#[derive(Clone, Debug)]
pub struct Station {
    /// The block, or the loop's header.
    pub block: usize,
    /// Whether it is the end of a round.
    pub repeats: bool,
    /// Whether some edge parks lanes for it.
    pub awaited: bool,
    /// The next station that lanes may be parked for when the wave gets here.
    pub next_awaited: Option<usize>,
}

/// What the lanes do that take an edge.
#[derive(Clone, Copy, Debug, Default)]
pub struct Route {
    /// The station that it leads to.
    pub station: usize,
    /// Whether they are parked.
    pub parked: bool,
    /// The station that the wave goes to. Both edges of a divergent branch have the same.
    pub onward: usize,
}

/// The routes of a function.
#[derive(Clone, Debug)]
pub struct Routes {
    /// The stations in the order of the code.
    pub stations: Vec<Station>,
    /// For each block, the route to each of its successors.
    pub edges: Vec<[Route; 2]>,
    /// For each block, whether its lanes may take different edges.
    pub divergent: Vec<bool>,
    /// For each block: its station, and if it is a header, that of the end of its loop.
    of_block: Vec<[usize; 2]>,
    /// For each header, the stations past its loop that lanes may be parked for while others go round again.
    carried: Vec<BTreeSet<usize>>,
}

impl Routes {
    /// The stations, with no routes yet.
    pub(super) fn new(flow: &Flow) -> Self {
        let count = flow.blocks.len();
        let (mut stations, mut of_block) = (Vec::with_capacity(count), vec![[0; 2]; count]);
        for at in 0..count {
            let ended = flow.loops_around(at).take_while(|&header| flow.blocks[header].last == at);
            for (block, repeats) in [(at, false)].into_iter().chain(ended.map(|header| (header, true))) {
                of_block[block][usize::from(repeats)] = stations.len();
                stations.push(Station { block, repeats, awaited: false, next_awaited: None });
            }
        }
        let (edges, carried) = (vec![Default::default(); count], vec![BTreeSet::new(); count]);
        Self { stations, edges, divergent: vec![false; count], of_block, carried }
    }

    /// The station at the start of a block, or at the end of the loop that it heads.
    pub fn station(&self, block: usize, repeats: bool) -> usize {
        self.of_block[block][usize::from(repeats)]
    }

    /// Whether lanes may leave the loop with this header in different rounds.
    pub fn is_divergent_loop(&self, header: usize) -> bool {
        !self.carried[header].is_empty()
    }

    /// Whether going from one block to another leaves a loop that lanes may leave in different rounds.
    pub fn leaves_divergent_loop(&self, flow: &Flow, from: usize, to: usize) -> bool {
        flow.loops_around(from).take_while(|&header| !flow.reaches(header, to)).any(|left| self.is_divergent_loop(left))
    }

    /// Works out every route in order. `arrive` sees each station once all edges to it have their routes, and says
    /// whether the branch there is divergent. Returns whether a loop turned out to carry more lanes, in which case the
    /// routes in it are out of date.
    pub(super) fn trace(&mut self, flow: &Flow, mut arrive: impl FnMut(&Self, usize) -> bool) -> bool {
        let (mut awaited, mut grown) = (BTreeSet::new(), false);
        for at in 0..self.stations.len() {
            self.stations[at].awaited = awaited.remove(&at);
            self.stations[at].next_awaited = awaited.first().copied();
            let divergent = arrive(self, at);
            let Station { block, repeats: false, .. } = self.stations[at] else { continue };
            awaited.extend(&self.carried[block]);
            self.divergent[block] = divergent;

            let successors = &flow.blocks[block].successors;
            let stations = successors.iter().map(|&target| self.station(target, target <= block));
            let nearest = stations.min().filter(|_| divergent);
            let limit = awaited.first().copied().into_iter().chain(nearest).min();
            for (edge, &target) in successors.iter().enumerate() {
                let station = self.station(target, target <= block);
                let onward = limit.map_or(station, |limit| limit.min(station));
                self.edges[block][edge] = Route { station, parked: onward < station, onward };
                if onward < station {
                    awaited.insert(station);
                    for header in flow.loops_around(block) {
                        match self.station(header, true) {
                            end if end >= station => break,
                            end if end >= onward => grown |= self.carried[header].insert(station),
                            _ => {}
                        }
                    }
                }
            }
        }
        grown
    }
}

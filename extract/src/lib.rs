//! The cheapest acyclic choice from an e-graph.
//!
//! A [`Problem`] has classes, each with alternative nodes, and each node has a cost and child classes. A [`Selection`]
//! gives one node to every root and to every child of a selected node, such that no class depends on itself. Its cost
//! is that of the DAG: a class is paid once, however many nodes use it.
//!
//! Finding the cheapest selection is NP-hard. [`heuristic()`] finds a good one in near-linear time, and [`exact()`] the
//! cheapest, within a limit of work.
//!
//! ```
//! use wavesat_extract::{Problem, heuristic};
//!
//! // The sum and the carry of an addition: apart they cost 3 each, and one instruction of cost 4 gives both.
//! let mut problem = Problem::new();
//! let [both, sum, carry] = [(); 3].map(|()| problem.add_class());
//! problem.add_node(both, 4, &[]);
//! problem.add_node(sum, 3, &[]);
//! problem.add_node(carry, 3, &[]);
//! let first_result = problem.add_node(sum, 0, &[both]);
//! let second_result = problem.add_node(carry, 0, &[both]);
//! problem.add_root(sum);
//! problem.add_root(carry);
//!
//! let selection = heuristic(&problem)?;
//! assert_eq!(selection.cost(), 4);
//! assert_eq!(selection.node(sum), Some(first_result));
//! assert_eq!(selection.node(carry), Some(second_result));
//! # Ok::<(), wavesat_extract::Infeasible>(())
//! ```

mod components;
mod exact;
#[cfg(feature = "egg")]
mod from_egg;
mod graph;
mod heuristic;
mod lists;
mod problem;
mod selection;
#[cfg(feature = "egraph-serialize")]
pub mod serialized;

pub use exact::{Bounded, DEFAULT_WORK, exact};
#[cfg(feature = "egg")]
pub use from_egg::EggProblem;
pub use heuristic::heuristic;
pub use problem::{ClassId, Cost, NodeId, Problem};
pub use selection::{Infeasible, Selection};

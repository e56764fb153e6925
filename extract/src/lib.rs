//! The cheapest acyclic choice from an e-graph.

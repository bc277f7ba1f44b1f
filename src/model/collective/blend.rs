//! Weighted means of predicted links, over rounds or over folds.

use crate::comparison::RoundState;
use crate::matching::SoftLink;
use crate::network::{Networks, Source};
use crate::util::arrays::RaggedArray;

/// A link with a lower mean probability is dropped.
const MIN_LINK_PROBABILITY: f32 = 0.03;

/// Accumulates the links of one source at a time.
#[derive(Default)]
pub struct LinkBlender(Vec<SoftLink>);

impl LinkBlender {
    /// Adds `weight` times each probability. Supports are averaged, weighted by probability.
    pub fn add_links(&mut self, links: impl Iterator<Item = SoftLink>, weight: f32) {
        for link in links {
            let probability = link.probability * weight;
            match self.0.iter_mut().find(|sum| sum.target == link.target) {
                Some(sum) => {
                    sum.probability += probability;
                    sum.support +=
                        (link.support - sum.support) * probability / (sum.probability + 1e-9);
                }
                None => self.0.push(SoftLink {
                    probability,
                    ..link
                }),
            }
        }
    }

    pub fn drain_links(&mut self) -> impl Iterator<Item = SoftLink> {
        let links = self
            .0
            .drain(..)
            .filter(|link| link.probability > MIN_LINK_PROBABILITY);
        links.map(|link| SoftLink {
            probability: link.probability.min(SoftLink::MAX_PREDICTED_PROBABILITY),
            ..link
        })
    }
}

/// A link costs work for each edge of its accounts, and is weaker evidence the more edges they have.
/// So the probability that it needs grows with their degrees.
pub fn exceeds_degree_threshold(link: &SoftLink, source: Source, networks: &Networks) -> bool {
    const THRESHOLD_PER_EDGE: f32 = 0.001;
    const MAX_THRESHOLD: f32 = 0.12;
    let degree = networks.source.graph.degree(source) + networks.target.graph.degree(link.target);
    link.probability > (THRESHOLD_PER_EDGE * degree as f32).min(MAX_THRESHOLD)
}

/// The mean of the links and the union of the candidates. Embeddings and edge alignment are left
/// empty, to be computed from the mean.
pub fn average_rounds(rounds: &[&RoundState]) -> RoundState {
    let source_count = rounds[0].predicted_links.row_count();
    let average_links = |get_links: fn(&RoundState) -> &RaggedArray<SoftLink>| {
        let mut blender = LinkBlender::default();
        let mut mean = RaggedArray::default();
        for row in 0..source_count {
            for round in rounds {
                let links = get_links(round).row(row).iter().copied();
                blender.add_links(links, 1.0 / rounds.len() as f32);
            }
            mean.push(blender.drain_links());
        }
        mean
    };
    let mut retained_candidates = RaggedArray::default();
    for row in 0..source_count {
        let candidates = rounds
            .iter()
            .flat_map(|round| round.retained_candidates.row(row));
        retained_candidates.push(candidates.copied());
    }
    RoundState {
        predicted_links: average_links(|round| &round.predicted_links),
        previous_links: average_links(|round| &round.previous_links),
        target_top_two: rounds[0].target_top_two.clone(),
        retained_candidates,
        ..RoundState::default()
    }
}

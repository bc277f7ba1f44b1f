//! The potential matched neighbors of a pair of accounts (equation 14).

use foldhash::HashMap;

use crate::candidates::LinkageContext;
use crate::model::neural::RowMatrix;
use crate::network::{Account, Source, Target};

/// At most this many neighbors of an account are compared by embedding. Its other neighbors are
/// matched only by a confirmed link.
const MAX_COMPARED_NEIGHBORS: usize = 400;

/// For each of `targets`, matches its neighbors one to one with those of `source`: first by
/// confirmed links, then by mutual nearest node embeddings.
pub fn match_neighbors(
    [source_embeddings, target_embeddings]: &[RowMatrix; 2],
    context: LinkageContext,
    source: Source,
    targets: &[Target],
) -> Vec<Vec<(Source, Target)>> {
    let LinkageContext {
        networks,
        labels,
        matching,
        ..
    } = context;
    let source_neighbors = networks.source.graph.neighbors(source);
    let target_graph = &networks.target.graph;
    let confirmed_links: Vec<(Source, Target)> = source_neighbors
        .iter()
        .flat_map(|&neighbor| {
            let confirmed_targets = labels.find_confirmed_targets(neighbor);
            confirmed_targets.map(move |target| (neighbor, target))
        })
        .collect();

    // One similarity matrix serves all `targets`. It has a column for each undecided neighbor of
    // `source`, and a row for each distinct available neighbor of any target.
    let column_sources: Vec<Source> = source_neighbors
        .iter()
        .copied()
        .filter(|&neighbor| !labels.is_resolved(neighbor))
        .take(MAX_COMPARED_NEIGHBORS)
        .collect();
    let mut row_targets = Vec::new();
    let mut row_by_target = HashMap::default();
    let neighbor_rows = Vec::from_iter(targets.iter().map(|&target| {
        let neighbors = target_graph
            .neighbors(target)
            .iter()
            .filter(|&&neighbor| !matching.is_unavailable(neighbor))
            .take(MAX_COMPARED_NEIGHBORS);
        Vec::from_iter(neighbors.map(|&neighbor| {
            *row_by_target.entry(neighbor).or_insert_with(|| {
                row_targets.push(neighbor);
                row_targets.len() - 1
            })
        }))
    }));
    let similarities = (!column_sources.is_empty() && !row_targets.is_empty()).then(|| {
        let columns = source_embeddings.gather_rows(column_sources.iter().map(|id| id.index()));
        let rows = target_embeddings.gather_rows(row_targets.iter().map(|id| id.index()));
        RowMatrix::from(rows.matmul(columns.transpose()))
    });

    let all_matches = targets.iter().zip(neighbor_rows).map(|(&target, rows)| {
        let mut matches: Vec<(Source, Target)> = Vec::new();
        for &link in &confirmed_links {
            let shares_account = |other: &(Source, Target)| other.0 == link.0 || other.1 == link.1;
            if target_graph.are_neighbors(target, link.1) && !matches.iter().any(shares_account) {
                matches.push(link);
            }
        }
        if let Some(similarities) = &similarities {
            let submatrix = Vec::from_iter(rows.iter().map(|&row| similarities.row(row)));
            let predicted_links = find_mutual_maxima(&submatrix)
                .into_iter()
                .map(|(row, column)| (column_sources[column], row_targets[rows[row]]))
                .filter(|&(source, target)| !labels.is_rejected(source, target));
            matches.extend(predicted_links);
        }
        matches
    });
    all_matches.collect()
}

/// Returns the (row, column) of each positive element that is the maximum of both its row and its
/// column. A tie goes to the first.
fn find_mutual_maxima(rows: &[&[f32]]) -> Vec<(usize, usize)> {
    let mut column_maxima = vec![0f32; rows.first().map_or(0, |row| row.len())];
    for row in rows {
        column_maxima
            .iter_mut()
            .zip(*row)
            .for_each(|(maximum, &value)| *maximum = maximum.max(value));
    }
    let mut maxima = Vec::new();
    for (row_index, row) in rows.iter().enumerate() {
        let row_maximum = row.iter().copied().fold(0f32, f32::max);
        if let Some(column_index) = row.iter().position(|&value| value == row_maximum)
            && row_maximum > 0.0
            && row_maximum == column_maxima[column_index]
        {
            // NaN equals nothing, so a later row with the same value cannot match this column.
            column_maxima[column_index] = f32::NAN;
            maxima.push((row_index, column_index));
        }
    }
    maxima
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn mutual_maxima_are_one_to_one() {
        let rows: [&[f32]; 4] = [
            &[0.9, 0.8, 0.0],
            &[0.7, 0.1, 0.0],
            &[0.9, 0.0, -0.1],
            &[0.0, 0.85, 0.0],
        ];
        assert_eq!(find_mutual_maxima(&rows), [(0, 0), (3, 1)]);
    }
}

//! Top-k selection of accounts by positive scores.

use crate::network::{Account, Target};

/// The `k` accounts with the highest scores above 0, in no particular order.
pub fn select_top_k<A: Account>(scores: impl Iterator<Item = (f32, A)>, k: usize) -> Vec<A> {
    let mut top_k = TopK::new(k);
    let mut threshold = 0.0;
    for (score, account) in scores {
        if score > threshold {
            threshold = top_k.insert(score, account);
        }
    }
    top_k.finish()
}

/// Buffers up to `3k` entries, and then truncates them to the best `k`.
pub struct TopK {
    /// The inverted bits of the score above the account index, so the best key is the smallest.
    keys: Vec<u64>,
    k: usize,
    threshold: f32,
}

impl TopK {
    pub fn new(k: usize) -> Self {
        Self {
            keys: Vec::with_capacity(3 * k + 1),
            k,
            threshold: 0.0,
        }
    }

    /// Returns the score that later entries must exceed. Not inlined, because the callers' loops
    /// rarely reach it.
    #[cold]
    #[inline(never)]
    pub fn insert(&mut self, score: f32, account: impl Account) -> f32 {
        let key = u64::from(!score.to_bits()) << 32 | account.index() as u64;
        self.keys.push(key);
        if self.keys.len() > 3 * self.k {
            self.truncate();
        }
        self.threshold
    }

    fn truncate(&mut self) {
        let first_dropped = *self.keys.select_nth_unstable(self.k).1;
        self.keys.truncate(self.k);
        self.threshold = f32::from_bits(!(first_dropped >> 32) as u32);
    }

    pub fn finish<A: Account>(mut self) -> Vec<A> {
        if self.keys.len() > self.k {
            self.truncate();
        }
        let indexes = self.keys.iter().map(|&key| key as u32 as usize);
        indexes.map(A::from_index).collect()
    }
}

/// A sparse accumulator of positive scores: its cost depends on the postings, not on the targets.
pub struct ScoreAccumulator {
    /// All zeros between calls.
    scores: Vec<f32>,
}

impl ScoreAccumulator {
    pub fn new(target_count: usize) -> Self {
        Self {
            scores: vec![0.0; target_count],
        }
    }

    /// The `k` targets with the highest `score / get_divisor(target)`. Each posting adds the value
    /// from `decode` times the weight of its list to its target's score.
    #[inline]
    pub fn select_top_k<T: Copy>(
        &mut self,
        weighted_lists: &[(&[T], f32)],
        decode: impl Fn(T) -> (Target, f32),
        get_divisor: impl Fn(Target) -> f32,
        k: usize,
    ) -> Vec<Target> {
        let scores = &mut self.scores[..];
        for &(postings, weight) in weighted_lists {
            for (target, value) in postings.iter().copied().map(&decode) {
                scores[target.index()] += value * weight;
            }
        }
        // A second pass is faster than recording the touched targets. A repeated target reads 0.
        let mut top_k = TopK::new(k);
        let mut threshold = 0.0;
        for &(postings, _) in weighted_lists {
            for (target, _) in postings.iter().copied().map(&decode) {
                let score = std::mem::take(&mut scores[target.index()]);
                let divisor = get_divisor(target);
                if score > threshold * divisor {
                    threshold = top_k.insert(score / divisor, target);
                }
            }
        }
        top_k.finish()
    }
}

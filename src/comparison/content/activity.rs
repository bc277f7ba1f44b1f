//! The period in which each account was active. Nearness counts, and not only overlap, since a
//! person can leave one site for another.

use jiff::civil::Date;
use serde::{Deserialize, Serialize};

use crate::comparison::{
    BuildContext, Comparison, ComparisonBuffers, FeatureMatrix, Group, PairBatch, PairDetails,
    PartValues,
};
use crate::index::{fast_log1p, map_posts};
use crate::network::{Account, Networks, Post, Posts, Source, Target};
use crate::util::arrays::Array;
use crate::util::error::Result;

const PART: &str = "activity";
/// Differences of much less than this many days are treated alike.
const DAYS_PER_UNIT: f32 = 30.0;

/// The day numbers of the first, the median and the last post, or NaN if no post has a date.
type Period = [f32; 3];

/// The sources' periods, then the targets'.
#[derive(Serialize, Deserialize)]
pub struct ActivityComparison([Array<Period>; 2]);

impl Comparison for ActivityComparison {
    fn build(context: &BuildContext) -> Result<Vec<Self>> {
        let to_day_number = |date: Date| (date.duration_since(Date::ZERO).as_hours() / 24) as f32;
        let periods = map_posts(context.networks, context.progress, |posts| {
            find_key_dates(posts).map_or([f32::NAN; 3], |dates| dates.map(to_day_number))
        })?;
        let has_dates = |side: &Vec<Period>| side.iter().any(|period| !period[0].is_nan());
        let is_usable = periods.iter().all(has_dates);
        Ok(Vec::from_iter(
            is_usable.then(|| Self(periods.map(Array::from))),
        ))
    }

    fn extract_features(
        &self,
        batch: &PairBatch,
        _: &mut ComparisonBuffers,
        features: &mut FeatureMatrix,
    ) {
        let [source_periods, target_periods] = &self.0;
        let source_period = source_periods[batch.query.source.index()];
        let periods = batch
            .targets
            .iter()
            .map(|target| target_periods[target.index()]);
        let has_data = |period: Period| !(source_period[0] + period[0]).is_nan();
        features.begin_part(Group::Content, PART, periods.clone().map(has_data));
        let compare = |[first, median, last]: Period| {
            let [source_first, source_median, source_last] = source_period;
            let gap = (first.max(source_first) - last.min(source_last)).max(0.0);
            [
                median - source_median,
                first - source_first,
                last - source_last,
                gap,
            ]
            .map(|days| -fast_log1p(days.abs() / DAYS_PER_UNIT))
        };
        features.push_agreements(
            [
                "median closeness",
                "start closeness",
                "end closeness",
                "period closeness",
            ],
            &Vec::from_iter(periods.map(compare)),
        );
    }

    fn describe_pair(
        &self,
        networks: &Networks,
        source: Source,
        target: Target,
        details: &mut PairDetails,
    ) -> Result<()> {
        let describe_period = |posts: &Posts, row: usize| -> Result<String> {
            let dates = find_key_dates(&posts.create_reader().read_posts(row)?);
            Ok(dates.map_or(String::new(), |[first, _, last]| {
                format!("{} to {}", first.strftime("%Y-%m"), last.strftime("%Y-%m"))
            }))
        };
        details.values.push(PartValues {
            group: Group::Content,
            part: PART,
            source: describe_period(&networks.source.posts, source.index())?,
            target: describe_period(&networks.target.posts, target.index())?,
        });
        Ok(())
    }
}

/// The dates of the first, the median and the last post whose time starts with an ISO 8601 date.
fn find_key_dates(posts: &[Post]) -> Option<[Date; 3]> {
    let mut dates = Vec::from_iter(posts.iter().filter_map(Post::parse_date));
    dates.sort_unstable();
    Some([*dates.first()?, dates[dates.len() / 2], *dates.last()?])
}

//! When the two accounts of a pair posted, by hour of the day and by month.

use serde::Serialize;

use crate::network::Post;

/// Each array has the source's post counts, then the target's.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Activity {
    /// By hour in UTC.
    pub hours: [[u32; 24]; 2],
    /// From the first month in which either account posted to the last, as `2024-03`.
    pub month_names: Vec<String>,
    pub months: [Vec<u32>; 2],
}

impl Activity {
    pub fn count_posts(posts: [&[Post]; 2]) -> Self {
        let mut activity = Self::default();
        let month_numbers = posts.map(|posts| {
            let dates = posts.iter().filter_map(Post::parse_date);
            Vec::from_iter(
                dates.map(|date| i32::from(date.year()) * 12 + i32::from(date.month()) - 1),
            )
        });
        let numbers = month_numbers.iter().flatten();
        let first = numbers.clone().min().copied().unwrap_or(0);
        let format_month = |number: i32| format!("{:04}-{:02}", number / 12, number % 12 + 1);
        activity.month_names = (first..numbers.max().map_or(0, |last| last + 1))
            .map(format_month)
            .collect();
        for side in 0..2 {
            for hour in posts[side].iter().filter_map(Post::parse_hour) {
                activity.hours[side][hour] += 1;
            }
            activity.months[side] = vec![0; activity.month_names.len()];
            for number in &month_numbers[side] {
                activity.months[side][(number - first) as usize] += 1;
            }
        }
        activity
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_accounts_share_one_range_of_months() {
        let posts = [
            "2023-12-31T23:10:00Z",
            "2023-12-01T23:59:00Z",
            "",
            "2024-02-05T04:00:00Z",
        ];
        let posts = posts.map(|time| Post { text: "", time });
        let activity = Activity::count_posts([&posts[..3], &posts[3..]]);
        assert_eq!(activity.month_names, ["2023-12", "2024-01", "2024-02"]);
        assert_eq!(activity.months, [[2, 0, 0], [0, 0, 1]]);
        assert_eq!([activity.hours[0][23], activity.hours[1][4]], [2, 1]);
    }
}

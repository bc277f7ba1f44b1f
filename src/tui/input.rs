//! Reads terminal events on a thread of its own, with their arrival times.
//!
//! A read can block on a sequence that the parser does not know, which must not stop the event loop.

use std::io;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use crossterm::event::{self, Event};

/// Keys that arrive within this time of each other were not typed by hand.
const MAX_BURST_GAP: Duration = Duration::from_millis(5);

type TimedEvent = (io::Result<Event>, Instant);

pub struct EventReader {
    receiver: Receiver<TimedEvent>,
    next: Option<TimedEvent>,
    /// When the two latest keys arrived, the latest last.
    key_times: [Option<Instant>; 2],
}

fn is_key_press(event: &io::Result<Event>) -> bool {
    event.as_ref().is_ok_and(Event::is_key_press)
}

impl EventReader {
    pub fn spawn() -> Self {
        let (sender, receiver) = mpsc::sync_channel(4096);
        std::thread::spawn(move || while sender.send((event::read(), Instant::now())).is_ok() {});
        Self {
            receiver,
            next: None,
            key_times: [None; 2],
        }
    }

    /// `None` if no event arrives within `timeout`.
    pub fn read_event(&mut self, timeout: Duration) -> io::Result<Option<Event>> {
        let (event, time) = match self
            .next
            .take()
            .map_or_else(|| self.receiver.recv_timeout(timeout), Ok)
        {
            Ok(timed_event) => timed_event,
            Err(RecvTimeoutError::Timeout) => return Ok(None),
            Err(cause) => return Err(io::Error::other(cause)),
        };
        if is_key_press(&event) {
            self.key_times = [self.key_times[1], Some(time)];
        }
        event.map(Some)
    }

    /// Whether the latest key came together with another, as those of a paste do in a terminal that does
    /// not mark pastes. It waits briefly for the next key.
    pub fn is_in_burst(&mut self) -> bool {
        let [previous_time, Some(time)] = self.key_times else {
            return false;
        };
        if self.next.is_none() {
            self.next = self
                .receiver
                .recv_timeout(MAX_BURST_GAP.saturating_sub(time.elapsed()))
                .ok();
        }
        previous_time.is_some_and(|previous| time - previous <= MAX_BURST_GAP)
            || self
                .next
                .as_ref()
                .is_some_and(|(event, next)| is_key_press(event) && *next - time <= MAX_BURST_GAP)
    }
}

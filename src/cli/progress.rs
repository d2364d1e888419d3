//! A progress bar that appears only once a pass has taken a while.

use std::sync::Mutex;
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};
use rav::{Pass, Progress};

const PATIENCE: Duration = Duration::from_millis(250);

pub struct Bar {
    bar: ProgressBar,
    /// When the pass began, while the bar is still hidden.
    waiting_since: Mutex<Option<Instant>>,
}

impl Default for Bar {
    fn default() -> Self {
        let style = ProgressStyle::with_template("{msg:>13} {wide_bar} {percent:>3}%")
            .unwrap_or_else(|_| ProgressStyle::default_bar());
        Self { bar: ProgressBar::hidden().with_style(style), waiting_since: Mutex::default() }
    }
}

impl Bar {
    pub fn hide(&self) {
        self.bar.finish_and_clear();
        self.bar.set_draw_target(ProgressDrawTarget::hidden());
    }
}

impl Progress for Bar {
    fn start_pass(&self, pass: Pass) {
        self.hide();
        self.bar.reset();
        self.bar.set_message(pass.name());
        if let Ok(mut since) = self.waiting_since.lock() {
            *since = Some(Instant::now());
        }
    }

    fn expect(&self, total: usize) {
        self.bar.set_length(total as u64);
        self.bar.set_position(0);
    }

    fn advance(&self, done: usize) {
        if self
            .waiting_since
            .try_lock()
            .is_ok_and(|mut since| since.take_if(|since| since.elapsed() > PATIENCE).is_some())
        {
            self.bar.set_draw_target(ProgressDrawTarget::stderr());
        }
        self.bar.inc(done as u64);
    }
}

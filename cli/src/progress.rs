//! Signs of life on stderr during slow work. They show only on a terminal, and leave nothing behind.

use devpick_core::text::one_line;
use indicatif::{ProgressBar, ProgressStyle};
use std::time::Duration;

const REDRAW_INTERVAL: Duration = Duration::from_millis(100);

/// One line that is redrawn until this is dropped. Nothing else may print meanwhile.
pub struct Progress(ProgressBar);

impl Progress {
    /// For work of unknown length.
    pub fn spinner(message: &str) -> Self {
        Self::start(ProgressBar::no_length(), "{spinner} {elapsed:>3} {wide_msg}", message)
    }

    /// For work in so many parts.
    pub fn bar(parts: usize, message: &str) -> Self {
        Self::start(ProgressBar::new(parts as u64), "{spinner} {elapsed:>3} [{bar:20}] {pos}/{len} {wide_msg}", message)
    }

    fn start(bar: ProgressBar, template: &str, message: &str) -> Self {
        let style = ProgressStyle::with_template(template).expect("the templates are fixed");
        let style = style.tick_chars(r"|/-\ ").progress_chars("=> ");
        let progress = Self(bar.with_style(style));
        progress.say(message);
        if !progress.0.is_hidden() {
            progress.0.enable_steady_tick(REDRAW_INTERVAL);
        }
        progress
    }

    pub fn say(&self, message: &str) {
        self.0.set_message(one_line(message));
    }

    pub fn finish_part(&self) {
        self.0.inc(1);
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        // The thread that redraws must have stopped before the line is cleared.
        self.0.disable_steady_tick();
        self.0.finish_and_clear();
    }
}

/// Shows a spinner for as long as `work` takes.
pub fn during<T>(message: &str, work: impl FnOnce() -> T) -> T {
    let _spinner = Progress::spinner(message);
    work()
}

//! How a running search reports progress and learns that it is no longer wanted.

/// Searches call it often, from any thread. It may unwind to cancel them.
pub trait Monitor: Sync {
    /// A stretch of `total` units of work starts.
    fn expect(&self, total: usize);
    fn advance(&self, done: usize);
}

/// Ignores progress and never cancels.
impl Monitor for () {
    fn expect(&self, _: usize) {}
    fn advance(&self, _: usize) {}
}

//! The checker's branch and bound: a claim holds on some boxes if each is settled, or both of its halves are.

use std::collections::VecDeque;

/// Which open boxes make the next batch, and how many at most.
#[derive(Clone, Copy)]
pub enum Order {
    /// Depth first, which holds few boxes.
    Newest(usize),
    /// Breadth first, a whole generation at a time.
    All,
    /// The oldest and the newest by turns.
    BothEnds(usize),
}

pub enum Outcome<B> {
    Settled,
    /// Together they hold every point of the box.
    Halved([B; 2]),
}

/// Gives the number of boxes that it took to settle `roots`, or else the first fault.
///
/// `judge` gets a batch and the number of boxes so far, these included. It must fail once they are too many.
pub fn cover<B, F>(
    roots: impl IntoIterator<Item = B>,
    order: Order,
    mut judge: impl FnMut(&[B], usize) -> Result<Vec<Outcome<B>>, F>,
) -> Result<usize, F> {
    let mut open: VecDeque<_> = roots.into_iter().collect();
    let mut bounded = 0;
    let mut takes_oldest = true;
    while !open.is_empty() {
        let taken = match order {
            Order::All => 0..open.len(),
            Order::BothEnds(size) if takes_oldest => 0..size.min(open.len()),
            Order::BothEnds(size) | Order::Newest(size) => open.len().saturating_sub(size)..open.len(),
        };
        takes_oldest = !takes_oldest;
        let batch: Vec<_> = open.drain(taken).collect();
        bounded += batch.len();
        let outcomes = judge(&batch, bounded)?;
        assert_eq!(outcomes.len(), batch.len(), "each box has an outcome");
        for outcome in outcomes {
            if let Outcome::Halved(halves) = outcome {
                open.extend(halves);
            }
        }
    }
    Ok(bounded)
}

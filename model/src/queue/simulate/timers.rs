//! Finding what happens next.

/// Seconds that can be sorted. They must not be negative: the bits of such floats order as the numbers do.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct OrderedSeconds(u64);

impl OrderedSeconds {
    pub fn new(seconds: f64) -> Self {
        Self(seconds.to_bits())
    }

    pub fn get(self) -> f64 {
        f64::from_bits(self.0)
    }
}

/// The time of one AMP's next event.
#[derive(Clone, Copy, PartialEq)]
struct Timer {
    time: OrderedSeconds,
    amp: u32,
}

/// One timer for each AMP, in a tournament tree.
pub(super) struct Timers {
    /// Node n holds the earlier of nodes 2n and 2n + 1. The second half are the AMPs' own, and node 0 is unused.
    nodes: Vec<Timer>,
}

const ROOT: usize = 1;

impl Timers {
    pub fn new(amps: usize) -> Self {
        let never = Timer { time: OrderedSeconds::new(f64::INFINITY), amp: 0 };
        Self { nodes: vec![never; 2 * amps] }
    }

    pub fn set(&mut self, amp: usize, time: f64) {
        let mut node = self.nodes.len() / 2 + amp;
        let mut earliest = Timer { time: OrderedSeconds::new(time), amp: amp as u32 };
        // Above a node that stays as it is, all do.
        while self.nodes[node] != earliest {
            self.nodes[node] = earliest;
            if node == ROOT {
                break;
            }
            let sibling = self.nodes[node ^ 1];
            if sibling.time < earliest.time {
                earliest = sibling;
            }
            node /= 2;
        }
    }

    /// The earliest time, and its AMP.
    pub fn earliest(&self) -> (f64, usize) {
        let Timer { time, amp } = self.nodes[ROOT];
        (time.get(), amp as usize)
    }
}

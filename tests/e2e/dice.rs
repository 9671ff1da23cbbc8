//! SplitMix64, so that a seed keeps its world whatever a library's next release does.

pub struct Dice(pub u64);

impl Dice {
    pub fn below(&mut self, bound: usize) -> usize {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ (self.0 >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        ((mixed ^ (mixed >> 31)) % bound as u64) as usize
    }

    pub fn chance(&mut self, percent: usize) -> bool {
        self.below(100) < percent
    }

    /// Repeat a choice to make it likelier.
    pub fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())]
    }
}

/// Those that `UNWEDGE_SEEDS` names, or else these.
pub fn seeds(default: &str) -> Vec<u64> {
    let number = |text: &str| {
        text.trim()
            .parse::<u64>()
            .expect("UNWEDGE_SEEDS is like 7,40..52")
    };
    let range = |part: &str| match part.split_once("..") {
        Some((first, end)) => number(first)..number(end),
        None => number(part)..number(part) + 1,
    };
    let asked = std::env::var("UNWEDGE_SEEDS").unwrap_or(default.into());
    let mut seeds: Vec<u64> = asked.split(',').flat_map(range).collect();
    seeds.sort_unstable();
    seeds.dedup();
    assert!(!seeds.is_empty(), "UNWEDGE_SEEDS={asked} names no seed");
    seeds
}

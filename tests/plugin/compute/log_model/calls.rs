//! The calls that a game can make, and what they come to if each is carried out at once.

use fastrand::Rng;

/// Buffers are known by their place. The ring saves the first three, and the third follows the length of the first.
pub const BUFFERS: usize = 5;
pub const FOLLOWER: usize = 2;
pub const SAVES: u64 = 3;
pub const JOBS: usize = 2;

pub fn follower_len(len: usize) -> usize {
    len + 2
}

#[derive(Clone, Copy, Debug)]
pub enum Work {
    /// A kernel that mixes `from` and `key` into `to`.
    Blend {
        from: usize,
        to: usize,
        key: u32,
    },
    /// The same, for only as many elements as the first of `from` says.
    Counted {
        from: usize,
        to: usize,
        key: u32,
    },
    /// A map that adds to the second half of each element.
    Field {
        to: usize,
        key: u32,
    },
    Map {
        to: usize,
        key: u32,
    },
    Sort {
        to: usize,
    },
    /// Into the first element.
    Sum {
        from: usize,
        to: usize,
    },
    Fill {
        to: usize,
        key: u32,
    },
    /// A readback.
    Look {
        from: usize,
    },
}

#[derive(Clone, Debug)]
pub enum Call {
    Write {
        to: usize,
        at: usize,
        key: u32,
    },
    Resize {
        to: usize,
        len: usize,
    },
    /// Another `ClBuffer` on the same entity.
    Insert {
        to: usize,
        values: Vec<u32>,
    },
    /// Despawns the buffer, and gives its place to a clone of another.
    Clone {
        from: usize,
        to: usize,
    },
    /// A request of one of the kernels that stay, with new arguments.
    Request {
        job: usize,
        from: usize,
        to: usize,
        key: u32,
        repeats: u32,
        /// Whether new components are assigned over the old ones, in place of calls of their setters.
        assigns: bool,
    },
    RequestMap {
        to: usize,
        key: u32,
        assigns: bool,
    },
    /// Inserts another kernel in one of those jobs, or despawns it for another.
    Replace {
        job: usize,
        despawns: bool,
    },
    Once {
        work: Work,
        despawns: bool,
    },
    Save(u64),
    Restore(u64),
    Restart,
    /// Before the tick's work, its systems spawn a unit with `key`, and change or despawn the one at `unit`.
    Tick {
        key: u32,
        unit: usize,
        despawns: bool,
    },
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct State {
    pub buffers: Vec<Vec<u32>>,
    /// What each readback has seen.
    pub looks: Vec<Vec<u32>>,
    /// The events and the messages, sorted.
    pub events: Vec<u32>,
    /// The mirrored components that each tick's systems have seen.
    pub units: Vec<Vec<u32>>,
}

#[derive(Default)]
struct Model {
    state: State,
    units: Vec<u32>,
    saves: [Option<Vec<Vec<u32>>>; SAVES as usize],
}

pub fn first_buffers() -> Vec<Vec<u32>> {
    vec![vec![1, 2, 3], vec![4], vec![0; follower_len(3)], vec![5, 6], vec![7, 8, 9, 10, 11]]
}

/// A seeded game, and its outcome.
pub fn script(seed: u64) -> (Vec<Call>, State) {
    let (mut rng, mut model, mut calls) = (Rng::with_seed(seed), Model::default(), Vec::new());
    model.state.buffers = first_buffers();
    let len = rng.usize(10..60);
    // A restart builds all anew, so few games have one.
    let restart = (seed % 40 == 7).then(|| rng.usize(..len));
    for index in 0..len {
        let call = if restart == Some(index) { Call::Restart } else { model.choose(&mut rng) };
        model.apply(&call);
        calls.push(call);
    }
    model.state.events.sort_unstable();
    (calls, model.state)
}

impl Model {
    fn choose(&self, rng: &mut Rng) -> Call {
        let (to, key, despawns) = (rng.usize(..BUFFERS), rng.u32(1..1000), rng.bool());
        let (from, sized) = ((to + rng.usize(1..BUFFERS)) % BUFFERS, [0, 1, 3, 4][rng.usize(..4)]);
        let (job, save) = (rng.usize(..JOBS), rng.u64(..SAVES));
        let assigns = key.is_multiple_of(2);
        let once = |work| Call::Once { work, despawns };
        match rng.u8(..24) {
            0 | 1 => Call::Write { to, at: rng.usize(..self.state.buffers[to].len()), key },
            2 | 3 => Call::Resize { to: sized, len: rng.usize(1..8) },
            4 => Call::Insert { to: sized, values: (0..rng.usize(1..8)).map(|_| rng.u32(..)).collect() },
            5 => Call::Clone { from: [0, 1, 3, 4][rng.usize(..4)], to: rng.usize(3..BUFFERS) },
            6..=8 => Call::Request { job, from, to, key, repeats: rng.u32(1..3), assigns },
            9 => Call::RequestMap { to, key, assigns },
            10 => Call::Replace { job, despawns },
            11 => once(Work::Blend { from, to, key }),
            12 => once(Work::Map { to, key }),
            13 => once(if rng.bool() { Work::Sort { to } } else { Work::Sum { from, to } }),
            14 => once(Work::Fill { to, key }),
            15 => Call::Once { work: Work::Look { from }, despawns: false },
            16 | 17 if self.saves[save as usize].is_some() && rng.bool() => Call::Restore(save),
            16 | 17 => Call::Save(save),
            18 => once(Work::Counted { from, to, key }),
            19 => once(Work::Field { to, key }),
            _ => Call::Tick { key, unit: rng.usize(..4), despawns },
        }
    }

    fn apply(&mut self, call: &Call) {
        let buffers = &mut self.state.buffers;
        match *call {
            Call::Write { to, at, key } => buffers[to][at] = key,
            Call::Resize { to, len } => buffers[to].resize(len, 0),
            Call::Insert { to, ref values } => buffers[to] = values.clone(),
            Call::Clone { from, to } => buffers[to] = buffers[from].clone(),
            Call::Request { from, to, key, repeats, .. } => {
                for _ in 0..repeats {
                    self.work(Work::Blend { from, to, key });
                }
            }
            Call::RequestMap { to, key, .. } => self.work(Work::Map { to, key }),
            Call::Once { work, .. } => self.work(work),
            Call::Save(key) => self.saves[key as usize] = Some(buffers[..=FOLLOWER].to_vec()),
            Call::Restore(key) => buffers[..=FOLLOWER].clone_from_slice(self.saves[key as usize].as_ref().unwrap()),
            Call::Replace { .. } | Call::Restart => {}
            Call::Tick { key, unit, despawns } => self.tick(key, unit, despawns),
        }
        let len = follower_len(self.state.buffers[0].len());
        self.state.buffers[FOLLOWER].resize(len, 0);
    }

    fn work(&mut self, work: Work) {
        let buffers = &mut self.state.buffers;
        match work {
            Work::Blend { from, to, key } | Work::Counted { from, to, key } => {
                let source = buffers[from].clone();
                let count = if matches!(work, Work::Counted { .. }) { source[0] as usize } else { usize::MAX };
                for (value, other) in buffers[to].iter_mut().zip(source.iter().cycle()).take(count) {
                    *value = value.wrapping_mul(31).wrapping_add(*other).wrapping_add(key);
                }
            }
            Work::Map { to, key } => {
                for value in &mut buffers[to] {
                    *value = value.wrapping_mul(7).wrapping_add(key);
                }
            }
            Work::Field { to, key } => {
                for [_, half] in bytemuck::cast_slice_mut::<_, [u16; 2]>(&mut buffers[to]) {
                    *half = half.wrapping_add(key as u16);
                }
            }
            Work::Sort { to } => buffers[to].sort_unstable(),
            Work::Sum { from, to } => buffers[to][0] = buffers[from].iter().fold(0, |sum, it| it.wrapping_add(sum)),
            Work::Fill { to, key } => buffers[to].fill(key),
            Work::Look { from } => self.state.looks.push(buffers[from].clone()),
        }
    }

    fn tick(&mut self, key: u32, unit: usize, despawns: bool) {
        self.state.units.push(self.units.clone());
        match self.units.get_mut(unit) {
            Some(_) if despawns => _ = self.units.remove(unit),
            Some(value) => *value = value.wrapping_add(key),
            None => {}
        }
        self.units.push(key);
        self.work(Work::Blend { from: 0, to: 1, key });
        self.state.events.extend(&self.state.buffers[1]);
        for told in self.state.buffers[1].clone().into_iter().map(|value| value.wrapping_add(1)) {
            self.state.events.push(told);
            self.state.buffers[1][0] = self.state.buffers[1][0].wrapping_add(told ^ key);
        }
        let count = self.units.len() as u32;
        for value in &mut self.units {
            *value = value.wrapping_mul(3).wrapping_add(key + count);
        }
    }
}

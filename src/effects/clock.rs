//! When an emitter's particles are born.

/// A frame that covers more cycles than this plays only the last ones.
const MOST_CYCLES: f64 = 4096.0;
/// Keeps a rate times a duration from being rounded down to one particle less.
const HEAD_START: f64 = 1e-3;

#[derive(Clone, Copy, Debug)]
pub(super) enum Output {
    PerSecond(f32),
    PerUnit(f32),
    Burst(u32),
    PerEvent(u32),
}

/// What the game has asked for, in seconds.
#[derive(Clone, Copy, Debug)]
pub(super) struct Timing {
    pub output: Output,
    pub delay: f32,
    pub duration: f32,
    pub period: f32,
    /// `u64::MAX` for no end.
    pub cycles: u64,
    pub prewarm: f32,
    pub is_paused: bool,
}

impl Timing {
    pub fn new(output: Output) -> Self {
        Self {
            output,
            delay: 0.0,
            duration: f32::INFINITY,
            period: f32::MAX,
            cycles: 1,
            prewarm: 0.0,
            is_paused: false,
        }
    }

    /// For how long each cycle emits.
    fn active_seconds(&self) -> f64 {
        if matches!(self.output, Output::Burst(_)) { 0.0 } else { self.duration.min(self.period).into() }
    }

    fn is_endless(&self) -> bool {
        self.cycles == u64::MAX || self.active_seconds() >= f32::MAX.into()
    }
}

/// One frame, as an emitter meets it.
#[derive(Clone, Copy)]
pub(super) struct Passing {
    pub seconds: f64,
    /// How far the emitter has moved since it was last played.
    pub distance: f64,
    /// Whether the effect is still loading or building.
    pub is_held: bool,
    /// The age past which a birth leaves no trace.
    pub horizon: f64,
}

/// Particles of one emitter, each `interval` seconds younger than the one before.
#[derive(Clone, Copy)]
pub(super) struct Births {
    pub count: u64,
    pub age: f64,
    pub interval: f64,
}

impl Births {
    pub fn at_once(count: u32, age: f64) -> Self {
        Self { count: count.into(), age, interval: 0.0 }
    }
}

/// How far an emitter has come.
#[derive(Clone, Debug, Default)]
pub(super) struct Clock {
    /// By `ClEmitter::emit`.
    pub requested: u32,
    pub is_stopped: bool,
    pub has_started: bool,
    seconds: f64,
    /// What has passed while the effect was held, and may have to be made up for.
    unplayed: f64,
    next_cycle: u64,
    /// The share of the next particle that is due already.
    fraction: f64,
}

impl Clock {
    pub fn rewind(&mut self) {
        *self = Self { requested: self.requested, ..Self::default() };
    }

    /// Whether it has no births to come.
    pub fn is_over(&self, timing: &Timing) -> bool {
        let last_start = (timing.cycles as f64 - 1.0) * f64::from(timing.period);
        let has_ended = self.has_started && self.since_start(timing) >= last_start + timing.active_seconds();
        self.requested == 0 && (self.has_stopped() || has_ended)
    }

    /// Whether it is within the part of a cycle that emits.
    pub fn is_emitting(&self, timing: &Timing) -> bool {
        let (now, period) = (self.since_start(timing), f64::from(timing.period));
        let is_in_cycle = now >= 0.0 && now / period < timing.cycles as f64 && now % period < timing.active_seconds();
        is_in_cycle && !self.is_stopped && !timing.is_paused
    }

    /// Whether it is stopped, with no time to make up for.
    fn has_stopped(&self) -> bool {
        self.is_stopped && self.unplayed == 0.0
    }

    fn since_start(&self, timing: &Timing) -> f64 {
        self.seconds - f64::from(timing.delay)
    }

    /// Goes on by a frame, and gives `bear` its births.
    ///
    /// While the effect is held, an emitter that has an end stands still, so that all of it is seen. One that has none
    /// makes up for the time afterwards, so that it is as it would have been. So does one that is stopped meanwhile.
    pub fn advance(&mut self, timing: &Timing, frame: Passing, mut bear: impl FnMut(Births)) {
        if timing.is_paused {
            return;
        }
        bear(Births::at_once(std::mem::take(&mut self.requested), 0.0));
        if !self.is_stopped {
            self.unplayed += frame.seconds;
        }
        let waits_to_prewarm = frame.is_held && !self.has_started && timing.prewarm > 0.0;
        if self.has_stopped() || waits_to_prewarm {
            return;
        }
        let mut played = 0.0;
        if !frame.is_held {
            let unplayed = std::mem::take(&mut self.unplayed);
            played = if timing.is_endless() || self.is_stopped { unplayed } else { frame.seconds };
        }
        self.play(timing, frame, played, bear);
    }

    /// Gives `bear` the births that have been put off, for an emitter that is gone.
    pub fn finish(mut self, timing: &Timing, frame: Passing, mut bear: impl FnMut(Births)) {
        if !self.has_stopped() && (self.has_started || !timing.is_paused) {
            bear(Births::at_once(self.requested, 0.0));
            self.play(timing, frame, self.unplayed, bear);
        }
    }

    fn play(&mut self, timing: &Timing, frame: Passing, played: f64, mut bear: impl FnMut(Births)) {
        let prewarm = if self.has_started { 0.0 } else { f64::from(timing.prewarm) };
        let start = self.since_start(timing);
        (self.has_started, self.seconds) = (true, self.seconds + prewarm + played);

        let (end, period) = (self.since_start(timing), f64::from(timing.period));
        let oldest = end - (frame.horizon + frame.seconds).min(MOST_CYCLES * period);
        match timing.output {
            Output::Burst(count) => {
                self.next_cycle = self.next_cycle.max((oldest / period).ceil() as u64);
                while self.next_cycle < timing.cycles && self.next_cycle as f64 * period <= end {
                    // The first is seen from its beginning, however long its frame is.
                    let age = if self.next_cycle == 0 { end - played } else { end - self.next_cycle as f64 * period };
                    bear(Births::at_once(count, age.max(0.0)));
                    self.next_cycle += 1;
                }
            }
            Output::PerSecond(rate) => self.stream(timing, rate.into(), [start.max(oldest), end], bear),
            Output::PerUnit(rate) if played > 0.0 => {
                self.stream(timing, f64::from(rate) * frame.distance / played, [(end - played).max(oldest), end], bear);
            }
            Output::PerUnit(_) | Output::PerEvent(_) => {}
        }
    }

    /// Bears so many in a second, in what the cycles have of the time from `start` until now.
    fn stream(&mut self, timing: &Timing, rate: f64, [start, now]: [f64; 2], mut bear: impl FnMut(Births)) {
        let period = f64::from(timing.period);
        for cycle in (start / period) as u64..timing.cycles.min((now / period) as u64 + 1) {
            let begins = cycle as f64 * period;
            let (from, until) = (start.max(begins), now.min(begins + timing.active_seconds()));
            let due = self.fraction + rate * (until - from).max(0.0);
            let count = (due + HEAD_START).floor();
            if count > 0.0 {
                bear(Births {
                    count: count as u64,
                    age: now - from - (1.0 - self.fraction) / rate,
                    interval: 1.0 / rate,
                });
            }
            self.fraction = due - count;
        }
    }
}

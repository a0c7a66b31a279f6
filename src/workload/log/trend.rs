//! How the runs of a shape grow from day to day.

use jiff::civil::DateTime;

use super::shape::Growth;

const SECONDS_A_DAY: f64 = 86_400.0;
/// Two runs always lie on a line, and a slope within one day is only that day's rhythm.
const FEWEST_RUNS: f64 = 3.0;
const FEWEST_DAYS: f64 = 1.0;

/// Sums for a least-squares regression of CPU and I/O on days since the first run seen.
#[derive(Debug, Default)]
pub(super) struct Trend {
    origin: Option<DateTime>,
    first_day: f64,
    last_day: f64,
    runs: f64,
    days: f64,
    days_squared: f64,
    cpu: FigureSums,
    io: FigureSums,
}

#[derive(Clone, Copy, Debug, Default)]
struct FigureSums {
    plain: f64,
    times_days: f64,
}

impl Trend {
    pub fn add(&mut self, start: DateTime, cpu: f64, io: f64) {
        let day = start.duration_since(*self.origin.get_or_insert(start)).as_secs_f64() / SECONDS_A_DAY;
        self.first_day = self.first_day.min(day);
        self.last_day = self.last_day.max(day);
        self.runs += 1.0;
        self.days += day;
        self.days_squared += day * day;
        for (sums, figure) in [(&mut self.cpu, cpu), (&mut self.io, io)] {
            sums.plain += figure;
            sums.times_days += day * figure;
        }
    }

    pub fn growth(&self) -> Option<Growth> {
        if self.runs < FEWEST_RUNS || self.last_day - self.first_day <= FEWEST_DAYS {
            return None;
        }
        let cpu_s_a_day = self.slope(self.cpu);
        let share_a_day = if self.cpu.plain > 0.0 { cpu_s_a_day * self.runs / self.cpu.plain } else { 0.0 };
        Some(Growth { cpu_s_a_day, io_a_day: self.slope(self.io), share_a_day })
    }

    fn slope(&self, sums: FigureSums) -> f64 {
        (self.runs * sums.times_days - self.days * sums.plain) / (self.runs * self.days_squared - self.days * self.days)
    }
}

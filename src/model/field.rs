//! The fields of a job. One row here makes a field a workload key, a column of a native trace and
//! an entry of the schema; a test holds the reference in the docs to it.

use std::marker::PhantomData;

use super::{Amount, CheckpointInterval, Micros, Quantity, Symbol, Unit, limits};

/// What a field's values look like in a scenario or a trace.
#[derive(Clone, Copy, Debug)]
pub enum Form {
    Number(Quantity),
    Flag,
    Name,
    /// Names, with `;` between them.
    Names,
    /// A name that cannot be drawn, and that is a valid prefix for slices.
    SlicePrefix,
    /// A TPU topology or type, which is stored as `accelerators` and `accelerator`.
    Shape,
    /// A duration, or `optimal`.
    CheckpointInterval,
}

/// One row of the table.
#[derive(Debug)]
pub struct JobField {
    /// Its place in [`ALL`].
    pub index: usize,
    pub name: &'static str,
    pub form: Form,
    /// The value of a job that has none, and how a scenario spells it.
    pub default: Option<(f64, &'static str)>,
    pub meaning: &'static str,
}

/// A row, with the type that its values have in a job.
#[derive(Clone, Copy)]
pub struct Field<T>(pub &'static JobField, PhantomData<T>);

macro_rules! job_fields {
    (@default) => { None };
    (@default $default:literal) => { Some(($default as u8 as f64, stringify!($default))) };
    ($($field:ident: $type:ty, $name:literal $(= $default:literal)?, $form:expr, $meaning:literal;)*) => {
        #[allow(non_camel_case_types, clippy::upper_case_acronyms)]
        enum Index { $($field),* }

        $(pub const $field: Field<$type> = Field(
            &JobField {
                index: Index::$field as usize,
                name: $name,
                form: $form,
                default: job_fields!(@default $($default)?),
                meaning: $meaning,
            },
            PhantomData,
        );)*

        /// Every field, in the order of the reference.
        pub const ALL: &[&JobField] = &[$($field.0),*];
    };
}

const DURATION: Form = Form::Number(Quantity::DURATION);
const BYTES: Form = Form::Number(Quantity::BYTES);
const INTEGER: Form = Form::Number(Quantity::of(Unit::Whole, -1e15, 1e15));

const fn whole(least: u32, most: u32) -> Form {
    Form::Number(Quantity::whole(least, most))
}

job_fields! {
    ACCELERATORS: Amount, "accelerators", Form::Number(Quantity::ACCELERATORS), "Accelerators in each slice; below 1, a share of one.";
    SHAPE: Symbol, "shape", Form::Shape, "A TPU topology (`4x4x8`) or type (`v5p-128`), in place of `accelerators`.";
    RUNTIME: Micros, "runtime", DURATION, "The work, if never interrupted.";
    TIME_LIMIT: Micros, "time_limit", Form::Number(Quantity::INTERVAL), "An attempt that lasts so long times out. The scheduler plans with it, or else with the true length.";
    NODES: u32, "nodes", whole(1, limits::NODES), "Spreads each slice evenly over so many nodes; by default, it fills whole nodes first.";
    SLICES: u32, "slices" = 1, whole(1, limits::SLICES), "Copies of the request, granted all at once or not at all.";
    SLICE_PREFIX: Symbol, "slice_prefix", Form::SlicePrefix, "Slices are named `PREFIX-0`, `PREFIX-1`, and so on; by default, after the job.";
    WITHIN: Symbol, "within", Form::Name, "Each slice lies inside one domain of this topology level.";
    POOL: Symbol, "pool", Form::Names, "The pools or partitions that a job may use, in order of preference; by default, all pools.";
    ACCELERATOR: Symbol, "accelerator", Form::Names, "The accelerator types that a job may use.";
    CPUS: f64, "cpus", Form::Number(Quantity::NUMBER), "CPUs in each slice.";
    MEMORY: f64, "memory", BYTES, "Memory in each slice.";
    PRIORITY: i64, "priority" = 0, INTEGER, "Higher goes first, under the `priority` order and eviction.";
    USER: Symbol, "user", Form::Name, "Whose job it is, for fair share.";
    ACCOUNT: Symbol, "account", Form::Name, "The account, for fair share and quotas.";
    QOS: Symbol, "qos", Form::Name, "The [QOS](#qos), for priority, limits and preemption.";
    NICE: i64, "nice" = 0, INTEGER, "Taken from the job's priority under `multifactor`.";
    CONSTRAINT: Symbol, "constraint", Form::Name, "The `features` that its nodes must have, as in Slurm: `a100&ib`.";
    EXCLUSIVE: bool, "exclusive" = false, Form::Flag, "Rounds `accelerators` up to whole nodes of the first pool that can hold the job.";
    RESERVATION: Symbol, "reservation", Form::Name, "The job runs only inside this [reservation](#reservations).";
    REQUEUE: bool, "requeue" = true, Form::Flag, "`false` cancels the job where eviction would requeue it.";
    ARRAY: Symbol, "array", Form::Name, "A name that the tasks of one job array share.";
    ARRAY_LIMIT: u32, "array_limit", whole(1, u32::MAX), "At most so many tasks of its `array` are queued or running at once.";
    DEPENDENCY: Symbol, "dependency", Form::Name, "The jobs that it [waits for](model.md#dependencies), as in Slurm: `afterok:12,afterany:7`, or `singleton`.";
    DEPENDENCY_DELAY: Micros, "dependency_delay" = 0, DURATION, "How long it waits on once they have ended.";
    JOB_NAME: Symbol, "job_name", Form::Name, "With `singleton`, a job waits for its user's earlier jobs of this name.";
    FAILS: bool, "fails" = false, Form::Flag, "The job ends with an error, which matters only to the jobs that depend on it.";
    CANCEL_AFTER: Micros, "cancel_after", DURATION, "A job that has not started this long after it was submitted is cancelled, and its wait is not counted.";
    NOT_BEFORE: Micros, "not_before" = 0, DURATION, "A job starts no sooner than this after it is submitted.";
    MAX_WAIT: Micros, "max_wait", DURATION, "A job that has not started this long after it was submitted expires.";
    DEADLINE: Micros, "deadline", DURATION, "How soon after it is submitted a job should end. It is only measured.";
    MAX_RETRIES: u32, "max_retries", whole(0, u32::MAX), "Failures that a job survives; by default, any number.";
    STARTUP: Micros, "startup" = 0, DURATION, "Time before work begins, in every attempt.";
    RESTORE: Micros, "restore" = 0, DURATION, "Further time before work begins, when resuming from a checkpoint.";
    CHECKPOINT_INTERVAL: CheckpointInterval<Micros>, "checkpoint_interval", Form::CheckpointInterval, "Work between checkpoints. `\"optimal\"` is Daly's interval for the job's nodes.";
    CHECKPOINT_WRITE: Micros, "checkpoint_write", DURATION, "How long work pauses for a checkpoint.";
    CHECKPOINT_SIZE: f64, "checkpoint_size", BYTES, "Divided by the pool's `storage_throughput`, in place of `checkpoint_write`.";
    CHECKPOINT_LAG: Micros, "checkpoint_lag" = 0, DURATION, "Asynchronous writing: a checkpoint counts only this long after work has resumed.";
    MEMORY_CHECKPOINT_INTERVAL: Micros, "memory_checkpoint_interval", Form::Number(Quantity::INTERVAL), "Work between quick checkpoints in the other nodes' memory, which survive the failure of one node.";
    MEMORY_CHECKPOINT_WRITE: Micros, "memory_checkpoint_write" = 0, DURATION, "How long work pauses for a quick checkpoint.";
    MEMORY_RESTORE: Micros, "memory_restore" = 0, DURATION, "In place of `restore`, when resuming from a quick checkpoint.";
    MIN_SLICES: u32, "min_slices", whole(1, limits::SLICES), "Makes the job elastic: it runs on as few slices as this, more slowly, and grows when it can.";
    RESIZE_PAUSE: Micros, "resize_pause" = 0, DURATION, "How long an elastic job stops each time that its size changes.";
}

// `JobExtras` has one bit for each field.
const _: () = assert!(ALL.len() <= u64::BITS as usize);

/// A type that fields can have. Its values fit in 64 bits.
pub trait Value: Copy {
    fn to_bits(self) -> u64;
    fn from_bits(bits: u64) -> Self;
}

/// A type whose values can be drawn from a distribution.
pub trait Numeric: Value {
    /// The allowed value that is nearest to a draw, which is in seconds for a duration.
    fn nearest(number: f64, range: Quantity) -> Self;
}

macro_rules! value {
    ($type:ty, $to_bits:expr, $from_bits:expr $(, $nearest:expr)?) => {
        impl Value for $type {
            #[inline]
            fn to_bits(self) -> u64 {
                ($to_bits)(self)
            }

            #[inline]
            fn from_bits(bits: u64) -> Self {
                ($from_bits)(bits)
            }
        }

        $(impl Numeric for $type {
            #[inline]
            fn nearest(number: f64, range: Quantity) -> Self {
                ($nearest)(number, range)
            }
        })?
    };
}

value!(bool, u64::from, |bits| bits != 0, |number, _| number != 0.0);
value!(f64, f64::to_bits, f64::from_bits, |number, _| number);
value!(
    i64,
    i64::cast_unsigned,
    u64::cast_signed,
    |number: f64, _| number.round() as i64
);
value!(
    u32,
    u64::from,
    |bits| bits as u32,
    |number: f64, range: Quantity| { (number + 0.5).max(range.least).min(range.most) as u32 }
);
value!(Amount, |amount: Amount| amount.0, Amount, |number, _| {
    Amount::nearest(number)
});
value!(
    Micros,
    |time: Micros| time.0.cast_unsigned(),
    |bits: u64| Micros(bits.cast_signed()),
    |seconds, _| Micros::from_secs(seconds).clamp(Micros::ZERO, limits::DRAWN_DURATION)
);
value!(Symbol, |symbol: Symbol| symbol.index() as u64, |bits| {
    Symbol::at(bits as usize)
});
value!(
    CheckpointInterval<Micros>,
    |interval| match interval {
        CheckpointInterval::Every(time) => Micros::to_bits(time),
        CheckpointInterval::Optimal => u64::MAX,
    },
    |bits| match bits {
        u64::MAX => CheckpointInterval::Optimal,
        _ => CheckpointInterval::Every(Micros::from_bits(bits)),
    }
);

impl JobField {
    /// The range of a field that is drawn from a distribution.
    #[inline]
    pub fn range(&self) -> Quantity {
        match self.form {
            Form::Number(range) => range,
            _ => Quantity::INTERVAL,
        }
    }

    /// Its bit in a set of fields.
    #[inline]
    pub const fn bit(&self) -> u64 {
        1 << self.index
    }

    /// This row with a type, for a reader that has told the type from [`Self::form`].
    pub fn typed<T>(&'static self) -> Field<T> {
        Field(self, PhantomData)
    }
}

/// The fields of a trace's row that [`TraceJob`](super::TraceJob) has no member for. Only those
/// that the row gives take up room.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct JobExtras {
    /// One bit for each field that is given.
    given: u64,
    /// Their values, in the order of the table.
    values: Vec<u64>,
}

impl JobExtras {
    /// The [bits](JobField::bit) of the fields that are given.
    #[inline]
    pub fn given(&self) -> u64 {
        self.given
    }

    #[inline]
    pub fn has<T>(&self, field: Field<T>) -> bool {
        self.given & field.0.bit() != 0
    }

    #[inline]
    fn position(&self, field: &JobField) -> usize {
        (self.given & (field.bit() - 1)).count_ones() as usize
    }

    #[inline]
    pub fn get<T: Value>(&self, field: Field<T>) -> Option<T> {
        self.has(field)
            .then(|| T::from_bits(self.values[self.position(field.0)]))
    }

    /// Gives the field this value, or none.
    pub fn set<T: Value>(&mut self, field: Field<T>, value: Option<T>) {
        let (position, bit) = (self.position(field.0), field.0.bit());
        if self.has(field) {
            self.values.remove(position);
            self.given &= !bit;
        }
        if let Some(value) = value {
            self.values.insert(position, value.to_bits());
            self.given |= bit;
        }
    }

    #[must_use]
    pub fn with<T: Value>(mut self, field: Field<T>, value: Option<T>) -> Self {
        self.set(field, value);
        self
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn extras_keep_each_value_in_whatever_order_they_are_set() {
        let mut extras = JobExtras::default()
            .with(CHECKPOINT_INTERVAL, Some(CheckpointInterval::Optimal))
            .with(NODES, Some(3))
            .with(PRIORITY, Some(-7))
            .with(CPUS, Some(0.5))
            .with(MEMORY, None);
        extras.set(NODES, Some(4));
        extras.set(CPUS, None);
        assert_eq!(
            (extras.get(NODES), extras.get(PRIORITY)),
            (Some(4), Some(-7))
        );
        assert_eq!((extras.get(CPUS), extras.get(MEMORY)), (None, None));
        assert_eq!(
            extras.get(CHECKPOINT_INTERVAL),
            Some(CheckpointInterval::Optimal)
        );
    }
}

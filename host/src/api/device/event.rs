//! Points in a device's work, to wait for and to time.

use std::fmt;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::{Duration, Instant};

use crate::cuda;
use crate::dispatch::capture;
use crate::error::{Result, during, fail};

/// A point in a device's work, from [`Device::record`](crate::Device::record) or
/// [`Array::ready`](crate::Array::ready). On the CPU it has always been reached.
///
/// It is also a future, which works under any executor. Clones are cheap, and dropping one cancels
/// nothing.
///
/// ```
/// use ironwarp::prelude::*;
///
/// let device = Device::best();
/// let mut x = Array::<f32>::zeros(&device, [1 << 20])?;
/// let start = device.record()?;
/// x.fill(1.0)?;
/// println!("{:?}", device.record()?.since(&start)?);
///
/// async fn first(x: &Array<f32>) -> ironwarp::Result<f32> {
///     x.ready()?.await?;
///     x.get([0])
/// }
/// # Ok::<(), ironwarp::Error>(())
/// ```
#[derive(Clone)]
#[must_use = "an event does nothing unless it is waited for or timed"]
pub struct Event(Point);

#[derive(Clone)]
enum Point {
    Host(Instant),
    Gpu(Arc<cuda::Event>),
}

impl Event {
    pub(crate) fn now() -> Self {
        Self(Point::Host(Instant::now()))
    }

    /// `event` is timed.
    pub(crate) fn of(event: Arc<cuda::Event>) -> Self {
        Self(Point::Gpu(event))
    }

    pub(super) fn on_gpu(&self) -> Option<&Arc<cuda::Event>> {
        match &self.0 {
            Point::Host(_) => None,
            Point::Gpu(event) => Some(event),
        }
    }

    /// Whether the work before it has finished. This never waits.
    pub fn is_done(&self) -> Result<bool> {
        during("Event::is_done", || match &self.0 {
            Point::Host(_) => Ok(true),
            Point::Gpu(event) => event.is_done(),
        })
    }

    /// Blocks until the work before it has finished.
    pub fn wait(&self) -> Result<()> {
        during("Event::wait", || {
            capture::refuse("waiting")?;
            match &self.0 {
                Point::Host(_) => Ok(()),
                Point::Gpu(event) => event.wait(),
            }
        })
    }

    /// The time from `earlier` to this event, or zero if that came later. Waits for both.
    ///
    /// # Errors
    ///
    /// They are of different processors, whose clocks can't be compared.
    pub fn since(&self, earlier: &Self) -> Result<Duration> {
        during("Event::since", || {
            earlier.wait().and_then(|()| self.wait())?;
            match (&self.0, &earlier.0) {
                (Point::Host(end), Point::Host(start)) => Ok(end.duration_since(*start)),
                (Point::Gpu(end), Point::Gpu(start)) if std::ptr::eq(end.gpu(), start.gpu()) => {
                    end.since(start)
                }
                _ => fail!(
                    DeviceMismatch,
                    "{earlier:?} and {self:?} are on different devices"
                ),
            }
        })
    }
}

impl Future for Event {
    type Output = Result<()>;

    fn poll(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Result<()>> {
        match (self.is_done()?, &self.0) {
            (false, Point::Gpu(event)) => {
                during("Event::poll", || cuda::wake_at(event, context.waker()))?;
                Poll::Pending
            }
            _ => Poll::Ready(Ok(())),
        }
    }
}

impl fmt::Debug for Event {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Point::Host(_) => f.write_str("Event(cpu)"),
            Point::Gpu(event) => write!(f, "Event(cuda:{})", event.gpu().ordinal()),
        }
    }
}

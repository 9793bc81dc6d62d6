//! Which streams used a buffer, and which of them a new use must wait for. No driver calls.
//!
//! A use is announced here first and submitted afterwards, and a wait covers only what has been
//! submitted. Borrowing keeps truly conflicting uses apart on the host, but two threads may write
//! disjoint parts at once. One's wait can then miss the other's work, so a stream counts as waited
//! for only if the wait was complete.

use smallvec::{SmallVec, smallvec};

use crate::plan::Usage;

/// How much of another stream's work a wait covered.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Waited {
    /// Every use announced so far.
    Completely,
    /// Perhaps not all: a use may have been announced and not yet submitted.
    Partly,
}

/// The streams that may have unfinished work on a buffer. There is always at least one.
pub(super) struct Hazards<S>(SmallVec<[User<S>; 1]>);

struct User<S> {
    stream: S,
    wrote: bool,
    /// Whether it has waited for every write of the others.
    up_to_date: bool,
}

impl<S: Clone + PartialEq> Hazards<S> {
    /// Allocation counts as a write.
    pub(super) fn new(allocated_on: S) -> Self {
        Self(smallvec![User {
            stream: allocated_on,
            wrote: true,
            up_to_date: true,
        }])
    }

    pub(super) fn streams(&self) -> impl Iterator<Item = &S> {
        self.0.iter().map(|user| &user.stream)
    }

    /// The stream, if any, whose further uses need neither a wait nor an announcement.
    pub(super) fn owner(&self) -> Option<&S> {
        match &*self.0 {
            [user] if user.wrote => Some(&user.stream),
            _ => None,
        }
    }

    /// Forgets the streams that are `spent`, which the latest to announce a use is not. Memory
    /// that is only read would otherwise remember every stream that there ever was.
    pub(super) fn forget(&mut self, spent: impl Fn(&S) -> bool) {
        /// Up to this many, asking the driver costs more than remembering.
        const FEW: usize = 4;
        if self.0.len() > FEW {
            self.0.retain(|user| !spent(&user.stream));
        }
    }

    /// Announces a use on `stream`, and calls `wait` with each stream that it has to wait for.
    pub(super) fn announce<E>(
        &mut self,
        stream: &S,
        usage: Usage,
        wait: impl FnMut(&S) -> Result<Waited, E>,
    ) -> Result<(), E> {
        match usage {
            Usage::Read => self.read(stream, wait),
            Usage::Write => self.write(stream, wait),
        }
    }

    fn read<E>(
        &mut self,
        stream: &S,
        mut wait: impl FnMut(&S) -> Result<Waited, E>,
    ) -> Result<(), E> {
        if self.entry(stream).up_to_date {
            return Ok(());
        }
        let mut up_to_date = true;
        for other in &self.0 {
            if other.wrote && other.stream != *stream {
                up_to_date &= wait(&other.stream)? == Waited::Completely;
            }
        }
        self.entry(stream).up_to_date = up_to_date;
        Ok(())
    }

    fn write<E>(
        &mut self,
        stream: &S,
        mut wait: impl FnMut(&S) -> Result<Waited, E>,
    ) -> Result<(), E> {
        self.entry(stream).wrote = true;
        let mut result = Ok(());
        // Whoever waits for this stream from now on also waits for those that it has waited for,
        // so they can be forgotten.
        self.0.retain(|other| {
            other.up_to_date = false;
            if other.stream == *stream || result.is_err() {
                return true;
            }
            wait(&other.stream).map_or_else(
                |error| {
                    result = Err(error);
                    true
                },
                |waited| waited == Waited::Partly,
            )
        });
        result
    }

    fn entry(&mut self, stream: &S) -> &mut User<S> {
        let known = self.streams().position(|known| known == stream);
        let index = known.unwrap_or_else(|| {
            self.0.push(User {
                stream: stream.clone(),
                wrote: false,
                up_to_date: false,
            });
            self.0.len() - 1
        });
        &mut self.0[index]
    }
}

#[cfg(test)]
mod tests {
    use super::Usage::{Read, Write};
    use super::*;

    /// Announces a use while the streams in `busy` are entered, and gives those waited for.
    fn waits(hazards: &mut Hazards<char>, stream: char, usage: Usage, busy: &str) -> String {
        let mut waited = String::new();
        let wait = |&other: &char| {
            waited.push(other);
            Ok::<_, ()>(if busy.contains(other) {
                Waited::Partly
            } else {
                Waited::Completely
            })
        };
        hazards.announce(&stream, usage, wait).unwrap();
        waited
    }

    #[test]
    fn readers_wait_once_for_a_write_and_never_for_each_other() {
        let hazards = &mut Hazards::new('a');
        assert_eq!(waits(hazards, 'b', Read, ""), "a");
        assert_eq!(waits(hazards, 'c', Read, ""), "a");
        for stream in ['a', 'b', 'c'] {
            assert_eq!(waits(hazards, stream, Read, ""), "");
        }
        assert_eq!(hazards.owner(), None);
    }

    #[test]
    fn a_writer_waits_for_everyone_and_takes_over() {
        let hazards = &mut Hazards::new('a');
        waits(hazards, 'b', Read, "");
        assert_eq!(waits(hazards, 'c', Write, ""), "ab");
        assert_eq!(hazards.owner(), Some(&'c'));
        assert_eq!(waits(hazards, 'b', Read, ""), "c");
    }

    #[test]
    fn a_write_that_may_not_be_submitted_yet_is_waited_for_again() {
        let hazards = &mut Hazards::new('a');
        assert_eq!(waits(hazards, 'b', Write, "a"), "a");
        assert_eq!(hazards.owner(), None);
        assert_eq!(waits(hazards, 'b', Read, "a"), "a");
        assert_eq!(waits(hazards, 'b', Read, ""), "a");
        assert_eq!(waits(hazards, 'b', Read, ""), "");
        assert_eq!(waits(hazards, 'a', Read, ""), "b");
        assert_eq!(waits(hazards, 'a', Write, "b"), "b");
        assert_eq!(waits(hazards, 'b', Read, ""), "a");
    }

    #[test]
    fn a_failed_wait_forgets_nobody() {
        for usage in [Read, Write] {
            let hazards = &mut Hazards::new('a');
            assert!(hazards.announce(&'b', usage, |_| Err(())).is_err());
            assert_eq!(waits(hazards, 'b', Read, ""), "a");
        }
    }
}

use crate::{picker, wrapper::Wrapped};
use devpick::mock::Call;
use devpick::{Job, Kernel, Mock, Platform, Result, backend::Fence};

/// It is signaled only by a wait.
struct Slow;

impl Fence for Slow {
    fn is_signaled(&self) -> bool {
        false
    }

    fn wait(&self) -> Result<()> {
        Ok(())
    }
}

/// The most pieces that had been launched beyond one that finished.
fn most_ahead(mock: &Mock, platform: impl Platform) -> Option<usize> {
    const READ: &str = "@group(0) @binding(0) var<storage, read> values: array<u32>;
        @compute @workgroup_size(64) fn main() { _ = values[0]; }";
    let (kernel, group) = (Kernel::wgsl(READ).unwrap(), picker(platform).open_group().unwrap());
    let mut ahead = Vec::new();
    let note = |_| {
        let launches = mock.calls().iter().filter(|call| matches!(call, Call::Launch { .. })).count();
        ahead.push(launches - ahead.len() - 1);
    };
    group.run(Job::new(&kernel, 6400).input(&[0u32; 6400]).budget(2048).on_progress(note)).unwrap();
    ahead.into_iter().max()
}

#[test]
fn a_card_with_a_queue_has_its_next_pieces_under_way_before_one_is_done() {
    let mock = Mock::new();
    assert_eq!(most_ahead(&mock, Wrapped::new(mock.clone(), |_| Ok(())).with_fences(|| Box::new(Slow))), Some(2));
}

#[test]
fn one_with_none_reports_each_piece_before_it_takes_another() {
    let mock = Mock::new();
    assert_eq!(most_ahead(&mock, mock.clone()), Some(0));
}

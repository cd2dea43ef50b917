//! A backend from outside devpick, chosen beside devpick's own. `docs/backends.md` explains it.
//!
//! `cargo run --example backend` uses it, and `DEVPICK_DEVICE=auto cargo run --example backend` passes it over.

mod toy;

use devpick::{Auto, Context, Kernel, Picker, Platform, Result};
use toy::{TOY, Toy};

fn double<P: Platform>(context: &Context<P>, data: &[f32]) -> Result<Vec<f32>> {
    let mut values = context.upload(data)?;
    context.compile(&Kernel::wgsl(include_str!("../scale.wgsl"))?)?.launch(data.len(), (2.0f32, &mut values))?;
    values.to_vec()
}

fn main() -> Result<()> {
    devpick::init();
    devpick::isolate::serve(TOY.as_str(), || Toy); // lets it run in a worker process
    let context = Picker::new(Auto::new().with(Toy)).default_device("toy; auto").open()?;
    println!("{}\n{:?}", context.decision(), double(&context, &[1.0, 2.0, 3.0])?);
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use devpick::isolate::{Isolated, test_worker};
    use devpick::{Backend, Combined, ErrorKind, Mock, Verdict, files, health};

    test_worker!(toy_worker, Toy);

    fn picker() -> Picker<Combined<Auto, Toy>> {
        Picker::new(Auto::new().with(Toy)).settings(Default::default())
    }

    #[test]
    fn it_is_chosen_by_its_name_position_and_id() {
        for selector in ["toy", "TOY:0", "backend=toy", "toy/interpreter", "absent; toy, f64"] {
            let context = picker().device(selector).open().unwrap();
            assert_eq!(context.device().position.to_string(), "toy:0", "{selector}");
            assert_eq!(context.device().health.single, Some(health::Checkup::Passed));
            assert_eq!(double(&context, &[1.0, 2.5]).unwrap(), [2.0, 5.0]);
        }
    }

    #[test]
    fn it_stands_beside_the_devices_of_auto() {
        let context = picker().device("native; toy").open().unwrap();
        let toy = context.decision().devices.iter().find(|device| device.position.backend == TOY).unwrap();
        assert_eq!((context.device().backend, toy.verdict), (Backend::Native, Verdict::Outranked));
        assert_eq!(double(&context, &[4.0]).unwrap(), [8.0]);
    }

    #[test]
    fn its_recording_replays_without_it() {
        let (inventory, live) = picker().device("toy").survey().unwrap();
        let replay = Mock::replay(files::read_inventory(files::recording(&inventory).as_bytes()).unwrap());
        let replayed = Picker::new(replay).settings(Default::default()).device("toy").decide().unwrap();
        assert_eq!((replayed.chosen, replayed.devices), (live.chosen, live.devices));
    }

    #[test]
    fn it_runs_in_a_worker_only_if_one_serves_it() {
        let error = picker().device(TOY).isolate().open().unwrap_err();
        assert!(error.kind() == ErrorKind::Input && error.to_string().contains("serve(\"toy\""), "{error}");
        let platform = Auto::new().with(Isolated::new(Toy, toy_worker()));
        let context = Picker::new(platform).settings(Default::default()).device(TOY).isolate().open().unwrap();
        assert!(context.backend_context().is_none());
        assert_eq!(double(&context, &[1.5]).unwrap(), [3.0]);
    }
}

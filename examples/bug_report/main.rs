//! A kernel that is right on its author's card, and wrong on a user's. `docs/debugging.md` follows it to the faulty line.
//!
//! `cargo run --example bug_report` shows the failure.

use devpick::{Kernel, KernelBuilder, Mock, Picker, Platform, Result, files, settings::Settings};

fn sum<P: Platform>(picker: Picker<P>, kernel: &Kernel, data: &[u32]) -> Result<u32> {
    let context = picker.kernel(kernel).open()?;
    let (values, mut total) = (context.upload(data)?, context.zeros::<u32>(1)?);
    context.compile(kernel)?.launch(data.len(), (&values, &mut total))?;
    Ok(total.to_vec()?[0])
}

fn on_the_users_machine(kernel: &Kernel) -> Result<()> {
    let machine = Mock::replay(files::load_inventory("examples/bug_report/report.txt")?).with_cpu();
    for seed in 0..10 {
        let picker = Picker::new(machine.clone().seed(seed)).settings(Settings::default());
        assert_eq!(sum(picker, kernel, &[1; 300])?, 300);
    }
    Ok(())
}

fn main() -> Result<()> {
    on_the_users_machine(&KernelBuilder::from_file("examples/bug_report/sum.wgsl")?.build()?)
}

#[cfg(test)]
mod tests {
    use super::*;

    const SOURCE: &str = include_str!("sum.wgsl");

    #[test]
    fn it_is_right_with_subgroups_of_32() {
        let picker = Picker::new(Mock::new()).settings(Settings::default());
        assert_eq!(sum(picker, &Kernel::wgsl(SOURCE).unwrap(), &[1; 300]), Ok(300));
    }

    #[test]
    fn it_fails_on_the_users_machine_as_the_manual_shows() {
        let (error, manual) = (main().unwrap_err().to_string(), include_str!("../../docs/debugging.md"));
        assert!(manual.replace('\r', "").contains(&error), "{error}");
    }

    #[test]
    fn the_manuals_fix_mends_it() {
        let fixed = SOURCE
            .replace("array<u32, 4>", "array<u32, 32>")
            .replace("if id.x % 128 == 0", "if id.x % 128 < 32")
            .replace("parts[0] + parts[1] + parts[2] + parts[3]", "parts[id.x % 128]");
        on_the_users_machine(&Kernel::wgsl(&fixed).unwrap()).unwrap();
    }
}

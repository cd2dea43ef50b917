//! A valid config takes any choice: that choice is then in force, other scopes keep theirs, and it can be undone.
#![no_main]

use devpick_core::config::{Config, Layers, Scope, Settings, set_device};
use devpick_core::{Inventory, Request, Selector};
use devpick_fuzz::accepted;

/// An application and a kernel.
type Names<'a> = (Option<&'a str>, Option<&'a str>);

const SCOPES: [Names; 4] = [(None, None), (Some("fit"), None), (None, Some("cylinder")), (Some("fit"), Some("sphere"))];

fn in_force(text: &str, (application, kernel): Names) -> Selector {
    let (mut settings, mut layers, mut request) = (Settings::default(), Layers::default(), Request::default());
    settings.user = Config::parse(text, "config").unwrap();
    layers.application = application.map(Into::into);
    layers.kernels.extend(kernel.map(Into::into));
    layers.apply(&settings, &Inventory::default(), &mut request).unwrap();
    request.preference.selector
}

// The first line is a selector, and the rest is the file.
libfuzzer_sys::fuzz_target!(|input: &str| {
    let (first, text) = input.split_once('\n').unwrap_or((input, ""));
    let selector = first.parse().ok().filter(|it: &Selector| !it.is_auto()).unwrap_or_else(|| "gpu".parse().unwrap());
    if accepted(Config::parse(text, "config")).is_none() {
        assert!(set_device(text, "config", &Scope::default(), &selector).is_err());
        return;
    }
    for names in SCOPES {
        let set = |text: &str, selector| set_device(text, "config", &Scope::new(names.0, names.1), selector).unwrap();
        let (saved, auto) = (set(text, &selector), Selector::default());
        assert_eq!(in_force(&saved, names), selector);
        assert_eq!(set(&saved, &selector), saved);
        let (undone, cleared) = (set(&saved, &auto), set(text, &auto));
        for other in SCOPES {
            assert_eq!(in_force(&undone, other), in_force(&cleared, other));
            let inherits = names.0.is_none_or(|_| other.0 == names.0) && names.1.is_none_or(|_| other.1 == names.1);
            if !inherits {
                assert_eq!(
                    [&saved, &cleared].map(|text| in_force(text, other)),
                    [(); 2].map(|()| in_force(text, other))
                );
            }
        }
    }
});

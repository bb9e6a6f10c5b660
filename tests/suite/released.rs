//! Files that a released mx has saved open whole. Add to `tests/released`; never change what is there.

use crate::support::{Folder, repository};

#[test]
fn a_released_script_and_its_instruction_list_run() {
    for name in ["model.mx", "model.mxir"] {
        let outcome = Folder::new().mx(&["run", &repository(&format!("tests/released/{name}"))]);
        // From NumPy, with a complex step for the derivative.
        assert_eq!(outcome.stdout, "1.231071792 0.135215032 7 5\n", "{name}: {}", outcome.stderr);
    }
}

#[test]
fn a_released_model_loads() {
    let script = r#"layer = (W = zeros(2, 2), b = zeros(1, 2))
        model = load(arg("path"), like=(layers = list(layer), steps = 0, mask = zeros(2, 2)))
        for layer in model.layers { save("-", [layer.W; layer.b]) }
        print(model.steps, issparse(model.mask))
        save("-", dense(model.mask))"#;
    let expected = "0.5,-1\n0.25,0.75\n-0.5,1\n0.1,-0.2\n1.5\n-0.5\n0.3\n7 true\n1,0\n0,2\n";
    for name in ["model.npz", "model.safetensors"] {
        let path = format!("path={}", repository(&format!("tests/released/{name}")));
        let outcome = Folder::new().mx(&["-e", script, &path]);
        assert_eq!(outcome.stdout, expected, "{name}: {}", outcome.stderr);
    }
}

//! What clang emits for OpenCL and HIP goes through unedited, and comes out as a code object.

use super::toolchain::printed;
use super::*;

const OPENCL: &str = "-x cl --target=amdgcn-amd-amdhsa -mcpu=gfx900 -nogpulib";
const HIP: &str = "-x hip --cuda-device-only --offload-arch=gfx900 -nogpulib -nogpuinc";

fn check(file: &str, options: &str, kernels: &[&str]) {
    let source = read(in_project("tests/compile/sources").join(file));
    for level in ["-O0", "-O3 -g"] {
        let options = format!("{options} {level} -S -emit-llvm - -o -");
        let text = printed("clang-22", &options.split(' ').collect::<Vec<_>>(), &source);
        let module = module(&text);
        for kernel in kernels {
            let verdict =
                compiler().verify_one(&module, module.function(kernel).unwrap(), &verifier().waves(5)).unwrap();
            assert!(matches!(verdict, Verdict::Agree { .. }), "{kernel} at {level}: {verdict}");
        }

        let object = tempfile::NamedTempFile::new().unwrap();
        let path = object.path().to_str().unwrap();
        printed(env!("CARGO_BIN_EXE_wavesat"), &["compile", "-", "--emit", "obj", "-o", path], &text);
        let contents = printed("llvm-readelf-22", &["--file-header", "--notes", "--dyn-syms", path], "");
        let descriptors = kernels.iter().map(|kernel| format!(" {kernel}.kd"));
        for words in
            ["DYN (Shared object file)", "NT_AMDGPU_METADATA"].map(str::to_owned).into_iter().chain(descriptors)
        {
            assert!(contents.contains(&words), "no {words} in\n{contents}");
        }
        assert_eq!(contents.matches(" UND ").count(), 1, "{contents}");
    }
}

#[test]
#[ignore = "needs LLVM 22"]
fn opencl() {
    check("builtins.cl", OPENCL, &["steps", "blur"]);
}

#[test]
#[ignore = "needs LLVM 22"]
fn opencl_with_libclc() {
    let files = printed("dpkg", &["-L", "libclc-22"], "");
    let library = files.lines().find(|path| path.ends_with("amdgcn-amd-amdhsa.bc")).unwrap();
    check(
        "library.cl",
        &format!("{OPENCL} -Xclang -mlink-builtin-bitcode -Xclang {library}"),
        &["lengths", "histogram"],
    );
}

#[test]
#[ignore = "needs LLVM 22"]
fn hip() {
    check("kernels.hip", HIP, &["_Z5totalIjEvPKT_PS0_", "_Z5totalImEvPKT_PS0_", "unpack"]);
}

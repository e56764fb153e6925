//! Control flow that generated programs do not have.

use super::*;

#[test]
fn odd_graphs_agree() {
    for body in [
        // Some lanes would never return.
        "br i1 %c, label %spin, label %out\nspin: br label %spin\nout: ret i32 %x",
        // A block that nothing reaches may use its own result.
        "br label %out\nout: ret i32 %x\ndead: %d = add i32 %d, 1\nbr label %dead",
        "switch i32 %x, label %out []\nout: ret i32 %x",
        // Lanes that go round again must not join those that skipped the branch.
        "entry: br label %loop
         loop:  %n = phi i32 [ %x, %entry ], [ %half, %arm ], [ %half, %join ]
                %sum = phi i32 [ 0, %entry ], [ %sum, %arm ], [ %more, %join ]
                %half = lshr i32 %n, 1
                br i1 %c, label %arm, label %join
         arm:   %odd = trunc i32 %n to i1
                br i1 %odd, label %loop, label %join
         join:  %more = add i32 %sum, 1
                %again = icmp ne i32 %half, 0
                br i1 %again, label %loop, label %out
         out:   ret i32 %more",
        // The phis of a header change at once.
        "entry: br label %loop
         loop: %a = phi i32 [ 1, %entry ], [ %b, %loop ]
               %b = phi i32 [ 2, %entry ], [ %a, %loop ]
               %n = phi i32 [ %x, %entry ], [ %half, %loop ]
               %half = lshr i32 %n, 1
               %again = icmp ne i32 %half, 0
               br i1 %again, label %loop, label %out
         out:  ret i32 %a",
    ] {
        verified(&module(&format!("define i32 @f(i32 %x, i1 %c) {{\n{body}\n}}")));
    }
}

/// No input can verify these, but they must not stop the compiler.
#[test]
fn functions_that_never_return_compile() {
    for (body, words) in [("unreachable", "s_setpc_b64"), ("br label %spin\nspin: br label %spin", "s_branch")] {
        let compiled = compiler().compile(&module(&format!("define i32 @f() {{\n{body}\n}}"))).unwrap();
        assert!(compiled.assembly.contains(words), "{}", compiled.assembly);
    }
}

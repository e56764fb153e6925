//! Code may rely on approximate instructions only as far as they are documented, AMD's own recipes apart.

use super::*;

/// The division through floats that `llc` uses for up to 24 bits.
const THROUGH_FLOATS: &str = "
    v_cvt_f32_u32 v1, v1
    v_cvt_f32_u32 v0, v0
    v_rcp_iflag_f32 v2, v1
    v_mul_f32 v2, v0, v2
    v_trunc_f32 v2, v2
    v_cvt_u32_f32 v3, v2
    v_mad_f32 v0, -v2, v1, v0
    v_cmp_ge_f32_e64 vcc, |v0|, v1
    v_addc_co_u32 v0, vcc, 0, v3, vcc";

#[test]
fn division_through_floats_fails_only_at_the_top_of_its_range() {
    let verdict = |ty: &str| {
        let ir = format!("define {ty} @f({ty} zeroext %a, {ty} zeroext %b) {{ %r = udiv {ty} %a, %b  ret {ty} %r }}");
        verify_f(&ir, THROUGH_FLOATS, None)
    };
    assert_agrees(&verdict("i20"), "20 bits");
    assert_differs(&verdict("i23"), "approximations too large", "23 bits");
    assert_differs(&verdict("i24"), "the IR gives", "24 bits");
}

#[test]
fn only_the_reciprocal_of_a_recipe_is_spared() {
    let verdict = |scale: f32, product: &str| {
        let ir = format!(
            "define float @f(i8 zeroext %a) {{
                %x = uitofp i8 %a to float
                %inverse = fdiv float 1.0, %x
                %unscaled = fmul float %inverse, {:#x}
                %r = fmul float %unscaled, 2.0
                ret float %r
            }}",
            f64::from(scale / 2.0).to_bits()
        );
        let product = product.replace("SCALE", &scale.to_bits().to_string());
        verify_f(&ir, &format!("v_cvt_f32_u32 v0, v0\nv_rcp_f32 v0, v0\n{product}"), None)
    };
    let (recipe, other) = (f32::from_bits(0x4f7f_fffe), f32::from_bits(0x4f7f_fff0));
    for product in ["v_mul_f32 v0, SCALE, v0", "s_mov_b32 s4, SCALE\nv_mov_b32 v1, v0\nv_mul_f32 v0, s4, v1"] {
        assert_agrees(&verdict(recipe, product), product);
        assert_differs(&verdict(other, product), "with approximations", product);
    }
}

#[test]
fn an_approximation_in_the_ir_errs_as_the_code_does() {
    let ir = "define float @f(float %a) { %r = call float @llvm.amdgcn.rsq.f32(float %a)  ret float %r }";
    assert_agrees(&verify_f(ir, "v_rsq_f32 v0, v0", Some(&[])), "rsq");
}

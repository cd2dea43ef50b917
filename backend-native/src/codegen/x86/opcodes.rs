//! Which of the processor's instructions does each operation.

use crate::codegen::lir::Signs;
use devpick_wgsl::ir::Binary::{self, *};
use devpick_wgsl::ir::Type::{self, F32, F64, I32, I64};
use iced_x86::Code::{self, *};

/// For AVX2, and for AVX-512. `INVALID` is what the LIR never asks of that target, and fails to encode.
pub type Pair = [Code; 2];

pub const LOAD: Pair = [VEX_Vmovups_ymm_ymmm256, EVEX_Vmovups_zmm_k1z_zmmm512];
pub const STORE: Pair = [VEX_Vmovups_ymmm256_ymm, EVEX_Vmovups_zmmm512_k1z_zmm];
pub const AND_NOT: Pair = [VEX_Vpandn_ymm_ymm_ymmm256, EVEX_Vpandnd_zmm_k1z_zmm_zmmm512b32];
pub const MULTIPLY_LOW: Pair = [VEX_Vpmuludq_ymm_ymm_ymmm256, EVEX_Vpmuludq_zmm_k1z_zmm_zmmm512b64];
pub const UPPER_HALF: Pair = [VEX_Vextracti128_xmmm128_ymm_imm8, EVEX_Vextracti64x4_ymmm256_k1z_zmm_imm8];
pub const JOIN_HALVES: Pair = [VEX_Vinserti128_ymm_ymm_xmmm128_imm8, EVEX_Vinserti64x4_zmm_k1z_zmm_ymmm256_imm8];
pub const INSERT_QUAD: Pair = [VEX_Vinserti128_ymm_ymm_xmmm128_imm8, EVEX_Vinserti32x4_zmm_k1z_zmm_xmmm128_imm8];
pub const EXTRACT_QUAD: Pair = [VEX_Vextracti128_xmmm128_ymm_imm8, EVEX_Vextracti32x4_xmmm128_k1z_zmm_imm8];
pub const PROMOTE: Pair = [VEX_Vcvtps2pd_ymm_xmmm128, EVEX_Vcvtps2pd_zmm_k1z_ymmm256b32_sae];
pub const DEMOTE: Pair = [VEX_Vcvtpd2ps_xmm_ymmm256, EVEX_Vcvtpd2ps_ymm_k1z_zmmm512b64_er];
pub const ESTIMATE_RSQRT: Pair = [VEX_Vrsqrtps_ymm_ymmm256, EVEX_Vrsqrt14ps_zmm_k1z_zmmm512b32];

// For unsigned numbers, and for signed ones.
pub const EXTEND: [Pair; 2] = [
    [VEX_Vpmovzxdq_ymm_xmmm128, EVEX_Vpmovzxdq_zmm_k1z_ymmm256],
    [VEX_Vpmovsxdq_ymm_xmmm128, EVEX_Vpmovsxdq_zmm_k1z_ymmm256],
];
pub const TO_FLOAT: [Pair; 2] = [
    [INVALID, EVEX_Vcvtudq2ps_zmm_k1z_zmmm512b32_er],
    [VEX_Vcvtdq2ps_ymm_ymmm256, EVEX_Vcvtdq2ps_zmm_k1z_zmmm512b32_er],
];
pub const TO_INTEGER: [Pair; 2] = [
    [INVALID, EVEX_Vcvttps2udq_zmm_k1z_zmmm512b32_sae],
    [VEX_Vcvttps2dq_ymm_ymmm256, EVEX_Vcvttps2dq_zmm_k1z_zmmm512b32_sae],
];

/// For lanes of 32 bits, and of 64.
pub type ByWidth<T> = [T; 2];

pub fn of_width<T: Copy>(choices: ByWidth<T>, ty: Type) -> T {
    choices[usize::from(ty.bits() == 64)]
}

pub const SPLAT_FROM_MEMORY: ByWidth<Pair> = [
    [VEX_Vpbroadcastd_ymm_xmmm32, EVEX_Vpbroadcastd_zmm_k1z_xmmm32],
    [VEX_Vpbroadcastq_ymm_xmmm64, EVEX_Vpbroadcastq_zmm_k1z_xmmm64],
];
/// On AVX2 it gets no further than the first lane.
pub const SPLAT_FROM_SCALAR: ByWidth<Pair> =
    [[VEX_Vmovd_xmm_rm32, EVEX_Vpbroadcastd_zmm_k1z_r32], [VEX_Vmovq_xmm_rm64, EVEX_Vpbroadcastq_zmm_k1z_r64]];
pub const FIRST_LANE: ByWidth<Pair> =
    [[VEX_Vmovd_rm32_xmm, EVEX_Vmovd_rm32_xmm], [VEX_Vmovq_rm64_xmm, EVEX_Vmovq_rm64_xmm]];
pub const OTHER_LANE: ByWidth<Pair> =
    [[VEX_Vpextrd_rm32_xmm_imm8, EVEX_Vpextrd_rm32_xmm_imm8], [VEX_Vpextrq_rm64_xmm_imm8, EVEX_Vpextrq_rm64_xmm_imm8]];
/// The first lane, and any other.
pub const FILL_LANE: ByWidth<[Pair; 2]> = [
    [[VEX_Vmovd_xmm_rm32, EVEX_Vmovd_xmm_rm32], [VEX_Vpinsrd_xmm_xmm_rm32_imm8, EVEX_Vpinsrd_xmm_xmm_rm32_imm8]],
    [[VEX_Vmovq_xmm_rm64, EVEX_Vmovq_xmm_rm64], [VEX_Vpinsrq_xmm_xmm_rm64_imm8, EVEX_Vpinsrq_xmm_xmm_rm64_imm8]],
];
pub const MASK_BITS: ByWidth<Pair> =
    [[VEX_Vmovmskps_r32_ymm, VEX_Kmovw_r32_kr], [VEX_Vmovmskpd_r32_ymm, VEX_Kmovb_r32_kr]];
pub const BLEND: ByWidth<Pair> = [
    [VEX_Vblendvps_ymm_ymm_ymmm256_ymm, EVEX_Vpblendmd_zmm_k1z_zmm_zmmm512b32],
    [VEX_Vblendvpd_ymm_ymm_ymmm256_ymm, EVEX_Vpblendmq_zmm_k1z_zmm_zmmm512b64],
];
pub const SQRT: ByWidth<Pair> = [
    [VEX_Vsqrtps_ymm_ymmm256, EVEX_Vsqrtps_zmm_k1z_zmmm512b32_er],
    [VEX_Vsqrtpd_ymm_ymmm256, EVEX_Vsqrtpd_zmm_k1z_zmmm512b64_er],
];
pub const ROUND: ByWidth<Pair> = [
    [VEX_Vroundps_ymm_ymmm256_imm8, EVEX_Vrndscaleps_zmm_k1z_zmmm512b32_imm8_sae],
    [VEX_Vroundpd_ymm_ymmm256_imm8, EVEX_Vrndscalepd_zmm_k1z_zmmm512b64_imm8_sae],
];
pub const SCALE: ByWidth<Pair> =
    [[INVALID, EVEX_Vscalefps_zmm_k1z_zmm_zmmm512b32_er], [INVALID, EVEX_Vscalefpd_zmm_k1z_zmm_zmmm512b64_er]];
pub const MASKED_STORE: ByWidth<Pair> = [
    [VEX_Vmaskmovps_m256_ymm_ymm, EVEX_Vmovups_zmmm512_k1z_zmm],
    [VEX_Vmaskmovpd_m256_ymm_ymm, EVEX_Vmovupd_zmmm512_k1z_zmm],
];
pub const GATHER: ByWidth<Pair> = [
    [VEX_Vpgatherdd_ymm_vm32y_ymm, EVEX_Vpgatherdd_zmm_k1_vm32z],
    [VEX_Vpgatherqq_ymm_vm64y_ymm, EVEX_Vpgatherqq_zmm_k1_vm64z],
];
pub const SCATTER: ByWidth<Code> = [EVEX_Vpscatterdd_vm32z_k1_zmm, EVEX_Vpscatterqq_vm64z_k1_zmm];

pub fn vector(op: Binary, ty: Type) -> Pair {
    match (op, ty) {
        (Add, I32) => [VEX_Vpaddd_ymm_ymm_ymmm256, EVEX_Vpaddd_zmm_k1z_zmm_zmmm512b32],
        (Add, I64) => [VEX_Vpaddq_ymm_ymm_ymmm256, EVEX_Vpaddq_zmm_k1z_zmm_zmmm512b64],
        (Sub, I32) => [VEX_Vpsubd_ymm_ymm_ymmm256, EVEX_Vpsubd_zmm_k1z_zmm_zmmm512b32],
        (Sub, I64) => [VEX_Vpsubq_ymm_ymm_ymmm256, EVEX_Vpsubq_zmm_k1z_zmm_zmmm512b64],
        (Shl, I32) => [VEX_Vpsllvd_ymm_ymm_ymmm256, EVEX_Vpsllvd_zmm_k1z_zmm_zmmm512b32],
        (Shl, I64) => [VEX_Vpsllvq_ymm_ymm_ymmm256, EVEX_Vpsllvq_zmm_k1z_zmm_zmmm512b64],
        (Shr, I32) => [VEX_Vpsrlvd_ymm_ymm_ymmm256, EVEX_Vpsrlvd_zmm_k1z_zmm_zmmm512b32],
        (Shr, I64) => [VEX_Vpsrlvq_ymm_ymm_ymmm256, EVEX_Vpsrlvq_zmm_k1z_zmm_zmmm512b64],
        (SignedShr, I32) => [VEX_Vpsravd_ymm_ymm_ymmm256, EVEX_Vpsravd_zmm_k1z_zmm_zmmm512b32],
        (SignedShr, I64) => [INVALID, EVEX_Vpsravq_zmm_k1z_zmm_zmmm512b64],
        (Mul, I32) => [VEX_Vpmulld_ymm_ymm_ymmm256, EVEX_Vpmulld_zmm_k1z_zmm_zmmm512b32],
        (Min, I32) => [VEX_Vpminud_ymm_ymm_ymmm256, EVEX_Vpminud_zmm_k1z_zmm_zmmm512b32],
        (Max, I32) => [VEX_Vpmaxud_ymm_ymm_ymmm256, EVEX_Vpmaxud_zmm_k1z_zmm_zmmm512b32],
        (SignedMin, I32) => [VEX_Vpminsd_ymm_ymm_ymmm256, EVEX_Vpminsd_zmm_k1z_zmm_zmmm512b32],
        (SignedMax, I32) => [VEX_Vpmaxsd_ymm_ymm_ymmm256, EVEX_Vpmaxsd_zmm_k1z_zmm_zmmm512b32],
        (And, _) => [VEX_Vpand_ymm_ymm_ymmm256, EVEX_Vpandd_zmm_k1z_zmm_zmmm512b32],
        (Or, _) => [VEX_Vpor_ymm_ymm_ymmm256, EVEX_Vpord_zmm_k1z_zmm_zmmm512b32],
        (Xor, _) => [VEX_Vpxor_ymm_ymm_ymmm256, EVEX_Vpxord_zmm_k1z_zmm_zmmm512b32],
        (Add, F32) => [VEX_Vaddps_ymm_ymm_ymmm256, EVEX_Vaddps_zmm_k1z_zmm_zmmm512b32_er],
        (Add, F64) => [VEX_Vaddpd_ymm_ymm_ymmm256, EVEX_Vaddpd_zmm_k1z_zmm_zmmm512b64_er],
        (Sub, F32) => [VEX_Vsubps_ymm_ymm_ymmm256, EVEX_Vsubps_zmm_k1z_zmm_zmmm512b32_er],
        (Sub, F64) => [VEX_Vsubpd_ymm_ymm_ymmm256, EVEX_Vsubpd_zmm_k1z_zmm_zmmm512b64_er],
        (Mul, F32) => [VEX_Vmulps_ymm_ymm_ymmm256, EVEX_Vmulps_zmm_k1z_zmm_zmmm512b32_er],
        (Mul, F64) => [VEX_Vmulpd_ymm_ymm_ymmm256, EVEX_Vmulpd_zmm_k1z_zmm_zmmm512b64_er],
        (Div, F32) => [VEX_Vdivps_ymm_ymm_ymmm256, EVEX_Vdivps_zmm_k1z_zmm_zmmm512b32_er],
        (Div, F64) => [VEX_Vdivpd_ymm_ymm_ymmm256, EVEX_Vdivpd_zmm_k1z_zmm_zmmm512b64_er],
        (Min, F32) => [VEX_Vminps_ymm_ymm_ymmm256, EVEX_Vminps_zmm_k1z_zmm_zmmm512b32_sae],
        (Min, F64) => [VEX_Vminpd_ymm_ymm_ymmm256, EVEX_Vminpd_zmm_k1z_zmm_zmmm512b64_sae],
        (Max, F32) => [VEX_Vmaxps_ymm_ymm_ymmm256, EVEX_Vmaxps_zmm_k1z_zmm_zmmm512b32_sae],
        (Max, F64) => [VEX_Vmaxpd_ymm_ymm_ymmm256, EVEX_Vmaxpd_zmm_k1z_zmm_zmmm512b64_sae],
        _ => [INVALID; 2],
    }
}

pub fn shift_by_constant(op: Binary, ty: Type) -> Option<Pair> {
    Some(match (op, ty) {
        (Shl, I32) => [VEX_Vpslld_ymm_ymm_imm8, EVEX_Vpslld_zmm_k1z_zmmm512b32_imm8],
        (Shl, I64) => [VEX_Vpsllq_ymm_ymm_imm8, EVEX_Vpsllq_zmm_k1z_zmmm512b64_imm8],
        (Shr, I32) => [VEX_Vpsrld_ymm_ymm_imm8, EVEX_Vpsrld_zmm_k1z_zmmm512b32_imm8],
        (Shr, I64) => [VEX_Vpsrlq_ymm_ymm_imm8, EVEX_Vpsrlq_zmm_k1z_zmmm512b64_imm8],
        (SignedShr, I32) => [VEX_Vpsrad_ymm_ymm_imm8, EVEX_Vpsrad_zmm_k1z_zmmm512b32_imm8],
        (SignedShr, I64) => [INVALID, EVEX_Vpsraq_zmm_k1z_zmmm512b64_imm8],
        _ => return None,
    })
}

/// The form that overwrites the addend, and the one that overwrites a factor.
pub fn fused(signs: Signs, ty: Type) -> [Pair; 2] {
    match (signs, ty) {
        (Signs::Plain, F32) => [
            [VEX_Vfmadd231ps_ymm_ymm_ymmm256, EVEX_Vfmadd231ps_zmm_k1z_zmm_zmmm512b32_er],
            [VEX_Vfmadd213ps_ymm_ymm_ymmm256, EVEX_Vfmadd213ps_zmm_k1z_zmm_zmmm512b32_er],
        ],
        (Signs::Plain, _) => [
            [VEX_Vfmadd231pd_ymm_ymm_ymmm256, EVEX_Vfmadd231pd_zmm_k1z_zmm_zmmm512b64_er],
            [VEX_Vfmadd213pd_ymm_ymm_ymmm256, EVEX_Vfmadd213pd_zmm_k1z_zmm_zmmm512b64_er],
        ],
        (Signs::MinusAddend, F32) => [
            [VEX_Vfmsub231ps_ymm_ymm_ymmm256, EVEX_Vfmsub231ps_zmm_k1z_zmm_zmmm512b32_er],
            [VEX_Vfmsub213ps_ymm_ymm_ymmm256, EVEX_Vfmsub213ps_zmm_k1z_zmm_zmmm512b32_er],
        ],
        (Signs::MinusAddend, _) => [
            [VEX_Vfmsub231pd_ymm_ymm_ymmm256, EVEX_Vfmsub231pd_zmm_k1z_zmm_zmmm512b64_er],
            [VEX_Vfmsub213pd_ymm_ymm_ymmm256, EVEX_Vfmsub213pd_zmm_k1z_zmm_zmmm512b64_er],
        ],
        (Signs::MinusProduct, F32) => [
            [VEX_Vfnmadd231ps_ymm_ymm_ymmm256, EVEX_Vfnmadd231ps_zmm_k1z_zmm_zmmm512b32_er],
            [VEX_Vfnmadd213ps_ymm_ymm_ymmm256, EVEX_Vfnmadd213ps_zmm_k1z_zmm_zmmm512b32_er],
        ],
        (Signs::MinusProduct, _) => [
            [VEX_Vfnmadd231pd_ymm_ymm_ymmm256, EVEX_Vfnmadd231pd_zmm_k1z_zmm_zmmm512b64_er],
            [VEX_Vfnmadd213pd_ymm_ymm_ymmm256, EVEX_Vfnmadd213pd_zmm_k1z_zmm_zmmm512b64_er],
        ],
    }
}

/// The instruction, and the predicate that it takes. For integers on AVX2 there is none, and `<` has become `>`.
pub fn comparison(op: Binary, ty: Type) -> (Pair, u8) {
    let is_signed = matches!(op, SignedLt | SignedLe);
    let pair = match ty {
        F32 => [VEX_Vcmpps_ymm_ymm_ymmm256_imm8, EVEX_Vcmpps_kr_k1_zmm_zmmm512b32_imm8_sae],
        F64 => [VEX_Vcmppd_ymm_ymm_ymmm256_imm8, EVEX_Vcmppd_kr_k1_zmm_zmmm512b64_imm8_sae],
        I64 if is_signed => [VEX_Vpcmpgtq_ymm_ymm_ymmm256, EVEX_Vpcmpq_kr_k1_zmm_zmmm512b64_imm8],
        I64 => [VEX_Vpcmpeqq_ymm_ymm_ymmm256, EVEX_Vpcmpuq_kr_k1_zmm_zmmm512b64_imm8],
        _ if is_signed => [VEX_Vpcmpgtd_ymm_ymm_ymmm256, EVEX_Vpcmpd_kr_k1_zmm_zmmm512b32_imm8],
        _ => [VEX_Vpcmpeqd_ymm_ymm_ymmm256, EVEX_Vpcmpud_kr_k1_zmm_zmmm512b32_imm8],
    };
    let predicate = match op {
        Eq => 0,
        Lt | SignedLt => 1,
        Le | SignedLe => 2,
        _ => 4,
    };
    (pair, predicate)
}

pub fn mask(op: Binary) -> Code {
    match op {
        And => VEX_Kandw_kr_kr_kr,
        Or => VEX_Korw_kr_kr_kr,
        _ => VEX_Kxorw_kr_kr_kr,
    }
}

/// With a register or memory, and with an immediate. A comparison only sets the flags.
pub fn scalar(op: Binary) -> ByWidth<[Code; 2]> {
    match op {
        Add => [[Add_r32_rm32, Add_rm32_imm32], [Add_r64_rm64, Add_rm64_imm32]],
        Sub => [[Sub_r32_rm32, Sub_rm32_imm32], [Sub_r64_rm64, Sub_rm64_imm32]],
        And => [[And_r32_rm32, And_rm32_imm32], [And_r64_rm64, And_rm64_imm32]],
        Or => [[Or_r32_rm32, Or_rm32_imm32], [Or_r64_rm64, Or_rm64_imm32]],
        Xor => [[Xor_r32_rm32, Xor_rm32_imm32], [Xor_r64_rm64, Xor_rm64_imm32]],
        Mul => [[Imul_r32_rm32, Imul_r32_rm32_imm32], [Imul_r64_rm64, Imul_r64_rm64_imm32]],
        Shl => [[VEX_Shlx_r32_rm32_r32, Shl_rm32_imm8], [VEX_Shlx_r64_rm64_r64, Shl_rm64_imm8]],
        Shr => [[VEX_Shrx_r32_rm32_r32, Shr_rm32_imm8], [VEX_Shrx_r64_rm64_r64, Shr_rm64_imm8]],
        SignedShr => [[VEX_Sarx_r32_rm32_r32, Sar_rm32_imm8], [VEX_Sarx_r64_rm64_r64, Sar_rm64_imm8]],
        _ => [[Cmp_r32_rm32, Cmp_rm32_imm32], [Cmp_r64_rm64, Cmp_rm64_imm32]],
    }
}

/// Whether its immediate of 32 bits stands for one of 64.
pub fn extends_immediate(code: Code) -> bool {
    [Add, Sub, And, Or, Xor, Mul, Eq].into_iter().any(|op| scalar(op)[1][1] == code)
}

/// The jump and the move that follow a comparison of `a` with `b`, or of `b` with `a`.
pub fn conditional(op: Binary, is_swapped: bool) -> [Code; 2] {
    match (op, is_swapped) {
        (Eq, _) => [Je_rel32_64, Cmove_r64_rm64],
        (Ne, _) => [Jne_rel32_64, Cmovne_r64_rm64],
        (Lt, false) => [Jb_rel32_64, Cmovb_r64_rm64],
        (Lt, true) => [Ja_rel32_64, Cmova_r64_rm64],
        (Le, false) => [Jbe_rel32_64, Cmovbe_r64_rm64],
        (Le, true) => [Jae_rel32_64, Cmovae_r64_rm64],
        (SignedLt, false) => [Jl_rel32_64, Cmovl_r64_rm64],
        (SignedLt, true) => [Jg_rel32_64, Cmovg_r64_rm64],
        (_, false) => [Jle_rel32_64, Cmovle_r64_rm64],
        (_, true) => [Jge_rel32_64, Cmovge_r64_rm64],
    }
}

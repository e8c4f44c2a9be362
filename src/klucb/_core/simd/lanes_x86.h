/* The operations that AVX2 and AVX-512 spell alike, but for a prefix and a suffix. */

LANE_FN lane v_set(double x) { return OP(set1)((real)x); }
LANE_FN lane v_load(const real *p) { return OP(loadu)(p); }
LANE_FN void v_store(real *p, lane a) { OP(storeu)(p, a); }

LANE_FN lane v_add(lane a, lane b) { return OP(add)(a, b); }
LANE_FN lane v_sub(lane a, lane b) { return OP(sub)(a, b); }
LANE_FN lane v_mul(lane a, lane b) { return OP(mul)(a, b); }
LANE_FN lane v_div(lane a, lane b) { return OP(div)(a, b); }
LANE_FN lane v_sqrt(lane a) { return OP(sqrt)(a); }
LANE_FN lane v_abs(lane a) { return OP(andnot)(v_set(-0.0), a); }
LANE_FN lane v_madd(lane a, lane b, lane c) { return OP(fmadd)(a, b, c); }
LANE_FN lane v_msub(lane a, lane b, lane c) { return OP(fnmadd)(a, b, c); }
LANE_FN lane v_min(lane a, lane b) { return OP(min)(a, b); }
LANE_FN lane v_max(lane a, lane b) { return OP(max)(a, b); }

LANE_FN lane_mask v_lt(lane a, lane b) { return COMPARE(a, b, _CMP_LT_OQ); }
LANE_FN lane_mask v_le(lane a, lane b) { return COMPARE(a, b, _CMP_LE_OQ); }
LANE_FN lane_mask v_eq(lane a, lane b) { return COMPARE(a, b, _CMP_EQ_OQ); }

LANE_FN lane b_set(real_bits bits) { return AS_LANE(SET_BITS(bits)); }
LANE_FN lane b_add(lane a, lane b) { return AS_LANE(INTEGER(add)(AS_BITS(a), AS_BITS(b))); }
LANE_FN lane b_sub(lane a, lane b) { return AS_LANE(INTEGER(sub)(AS_BITS(a), AS_BITS(b))); }
LANE_FN lane b_to_exponent(lane a) { return AS_LANE(INTEGER(slli)(AS_BITS(a), MANTISSA)); }
LANE_FN lane b_from_exponent(lane a) { return AS_LANE(INTEGER(srli)(AS_BITS(a), MANTISSA)); }

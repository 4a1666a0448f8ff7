// The pixel rules that every pass shares.

bvec4 present(vec4 v) {
#if MAY_BE_MISSING
    return finite_lanes(v);
#else
    return bvec4(true);
#endif
}

// A missing sample stays as it is, and so does a lane that the filter leaves alone.
vec4 changed(vec4 before, vec4 after, bvec4 lanes) {
    return pick(lanes, pick(present(before), after, before), before);
}

#if IS_ASSOCIATED
// kernels/filters/cover.py explains these.
vec4 colour_cover(vec4 v, float most) {
    float alpha = present(v).w ? v.w / white : 1.0;
    vec4 light = pick(present(v), min(abs(v) / white, vec4(most)), vec4(most));
    return pick(ASSOCIATED_LANES, max(vec4(alpha), light), vec4(1.0));
}

vec4 uncovered_colour(vec4 v, vec4 cover) { return pick(greaterThan(cover, vec4(0.0)), v / cover, v); }

vec4 straight_colour(vec4 v) { return uncovered_colour(v, colour_cover(v, 1.0)); }

float alpha_gain(vec4 before, vec4 after) {
    return before.w > 0.0 && present(before).w && present(after).w ? after.w / before.w : 1.0;
}
#else
vec4 straight_colour(vec4 v) { return v; }
#endif

// What a pixel counts for in an average: nothing where missing, and its colour by its alpha.
vec4 weight_of(vec4 v) {
    bvec4 known = present(v);
#if HAS_ALPHA
    float coverage = known.w ? v.w - black : 0.0;
    return pick(known, vec4(coverage, coverage, coverage, 1.0), vec4(0.0));
#else
    return pick(known, vec4(1.0), vec4(0.0));
#endif
}

// A pixel times its weight. Alpha counts from black, so that its sum is the colours' total weight.
vec4 weighted(vec4 v) {
#if HAS_ALPHA
    vec4 shifted = vec4(v.x, v.y, v.z, v.w - black);
    return pick(present(v), shifted, vec4(0.0)) * weight_of(v);
#else
    return pick(present(v), v, vec4(0.0));
#endif
}

// The average from a sum of `weighted` pixels. Where nothing counted, the pixel keeps its `own` value.
vec4 average_of(vec4 sum, vec4 total, vec4 own) {
    vec4 mean = MAY_BE_MISSING == 1 ? sum / total : quick_quotient(sum, total);
#if HAS_ALPHA
    mean.w += black;
#endif
    return pick(greaterThan(total, vec4(0.0)), mean, own);
}

// The total weight behind a normalised sum in which nothing was missing.
vec4 total_behind(vec4 sum) {
#if HAS_ALPHA
    return vec4(sum.w, sum.w, sum.w, 1.0);
#else
    return vec4(1.0);
#endif
}

// For windows in which one missing sample spoils the result: add this up, and hand it to `spoiled`.
vec4 gaps_in(vec4 v) { return pick(present(v), vec4(0.0), vec4(1.0)); }

vec4 spoiled(vec4 v, vec4 gaps) {
#if MAY_BE_MISSING
    return pick(greaterThan(gaps, vec4(0.0)), vec4(uintBitsToFloat(0x7fc00000u)), v);
#else
    return v;
#endif
}

vec4 compressed(vec4 v) { return quick_quotient(v, 1.0 + v); }

#define LARGEST_FLOAT 3.4028234e38

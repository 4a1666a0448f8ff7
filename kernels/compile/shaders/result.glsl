// Only a chain's last pass rounds and clamps.
vec4 in_range(vec4 v) {
#if ROUNDS
    v = rounded(pick(CLAMPED_LANES, clamp(v, lowest, highest), v));
#endif
    return v;
}

vec4 finished(vec4 v, vec4 window) { return in_range(remaining_points(leading_points(v, window))); }

vec4 result_at(int x, int y) {
#if HAS_WINDOW
    return finished(centre(x, y), window_at(x, y));
#else
    return finished(centre(x, y), vec4(0.0));
#endif
}

// The first half of a separable average: sums along a row, of the pixels or of their weights.

vec4 term(int x, int y) {
#ifdef TOTAL_WEIGHTS
    return weight_of(fetch(x, y));
#else
    return weighted(fetch(x, y));
#endif
}

vec4 window_at(int x, int y) {
    vec4 sum = vec4(0.0);
    for (int i = radius; i > 0; --i) {
        sum += TABLE(i) * term(x - i, y) + TABLE(i) * term(x + i, y);
    }
    return sum + TABLE(0) * term(x, y);
}

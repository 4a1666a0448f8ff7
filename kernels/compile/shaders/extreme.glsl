// The greatest or least along a row or a column.

vec4 window_at(int x, int y) {
    vec4 best = vec4(GREATEST == 1 ? -LARGEST_FLOAT : LARGEST_FLOAT);
    for (int i = -radius; i <= radius; ++i) {
        vec4 v = fetch(x + i * (1 - DOWN), y + i * DOWN);
        best = pick(present(v), GREATEST == 1 ? max(best, v) : min(best, v), best);
    }
#if DOWN
    // An opening's second half must find the same samples missing as its first.
    return spoiled(best, gaps_in(centre(x, y)));
#else
    return best;
#endif
}

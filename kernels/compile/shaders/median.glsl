// The median of a square, with no array: each round halves the range that holds it, and pulls the
// range's ends in to samples that occur. Eight rounds settle any 8-bit window.

vec4 sample_at(int x, int y) {
    vec4 v = fetch(x, y);
    return pick(present(v), v, vec4(0.0));
}

vec4 window_at(int x, int y) {
    vec4 low = vec4(LARGEST_FLOAT), high = vec4(-LARGEST_FLOAT), gaps = vec4(0.0);
    for (int j = -radius; j <= radius; ++j) {
        for (int i = -radius; i <= radius; ++i) {
            low = min(low, sample_at(x + i, y + j));
            high = max(high, sample_at(x + i, y + j));
            gaps += gaps_in(fetch(x + i, y + j));
        }
    }
    int count = (2 * radius + 1) * (2 * radius + 1);
    for (int turn = 0; turn < count && any(greaterThan(high, low)); ++turn) {
        vec4 pivot = 0.5 * low + 0.5 * high;
        pivot = pick(greaterThan(high, pivot), max(pivot, low), low);
        vec4 larger = vec4(0.0), below = low, above = high;
        for (int j = -radius; j <= radius; ++j) {
            for (int i = -radius; i <= radius; ++i) {
                vec4 v = sample_at(x + i, y + j);
                bvec4 is_larger = greaterThan(v, pivot);
                larger = pick(is_larger, larger + 1.0, larger);
                above = pick(is_larger, min(above, v), above);
                below = pick(is_larger, below, max(below, v));
            }
        }
        bvec4 median_is_larger = greaterThan(larger, vec4(float(count / 2)));
        low = pick(median_is_larger, above, low);
        high = pick(median_is_larger, high, below);
    }
    return spoiled(low, gaps);
}

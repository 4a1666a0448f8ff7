vec4 window_at(int x, int y) {
    vec4 across = vec4(0.0), down = vec4(0.0), gaps = vec4(0.0);
    for (int i = -1; i <= 1; ++i) {
        float weight = i == 0 ? 2.0 : 1.0;
        vec4 left = fetch(x - 1, y + i), right = fetch(x + 1, y + i);
        across += weight * (right - left);
        down += weight * (fetch(x + i, y + 1) - fetch(x + i, y - 1));
        gaps += gaps_in(left) + gaps_in(fetch(x, y + i)) + gaps_in(right);
    }
#if MAY_BE_MISSING
    // Scaled first, because the square of a very large or very small float is out of range.
    vec4 scale = max(max(abs(across), abs(down)), 1e-37);
    across /= scale;
    down /= scale;
    return spoiled(scale * sqrt(across * across + down * down), gaps);
#else
    return sqrt(across * across + down * down);
#endif
}

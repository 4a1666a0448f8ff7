// The second half of a separable average: sums the rows' sums, and divides by their weight.

vec4 window_at(int x, int y) {
    vec4 sum = TABLE(0) * fetch(x, y);
    for (int i = 1; i <= radius; ++i) {
        sum += TABLE(i) * fetch(x, y - i) + TABLE(i) * fetch(x, y + i);
    }
#if MAY_BE_MISSING
    vec4 total = TABLE(0) * fetch_second(x, y);
    for (int i = 1; i <= radius; ++i) {
        total += TABLE(i) * (fetch_second(x, y - i) + fetch_second(x, y + i));
    }
#else
    vec4 total = total_behind(sum);
#endif
    return average_of(sum, total, centre(x, y));
}

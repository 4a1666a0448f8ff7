// The second plane is flat - dark and the third is dark. The table has the first one's means.

// Where either frame says nothing of use, the pixel is dead and this is 0.
vec4 response_at(int x, int y) {
    vec4 response = fetch_second(x, y);
    response = pick(finite_lanes(response), response, vec4(0.0));
    return pick(finite_lanes(fetch_third(x, y)), response, vec4(0.0));
}

vec4 corrected(int x, int y) {
    vec4 means = vec4(TABLE(0), TABLE(1), TABLE(2), TABLE(3));
    return (fetch(x, y) - fetch_third(x, y)) / response_at(x, y) * means;
}

// A neighbour that cannot stand in sorts last.
vec4 stand_in(int x, int y, int n) {
    x += n % 3 - 1;
    y += n / 3 - 1;
    vec4 v = pick(present(fetch(x, y)), corrected(x, y), vec4(LARGEST_FLOAT));
    return pick(greaterThan(response_at(x, y), vec4(0.0)), v, vec4(LARGEST_FLOAT));
}

vec4 ones_where(bvec4 lanes) { return pick(lanes, vec4(1.0), vec4(0.0)); }

vec4 median_of_neighbours(int x, int y) {
    vec4 living = vec4(0.0);
    for (int n = 0; n < 9; ++n) living += ones_where(greaterThan(vec4(LARGEST_FLOAT), stand_in(x, y, n)));
    // A sample of a given rank is the greatest one that has no more than that many below it.
    vec4 lower = vec4(-LARGEST_FLOAT), upper = vec4(-LARGEST_FLOAT);
    for (int n = 0; n < 9; ++n) {
        vec4 v = stand_in(x, y, n), smaller = vec4(0.0);
        for (int m = 0; m < 9; ++m) {
            if (m != n) smaller += ones_where(greaterThan(v, stand_in(x, y, m)));
        }
        lower = pick(greaterThan(2.0 * smaller, living - 1.0), lower, max(lower, v));
        upper = pick(greaterThan(2.0 * smaller, living), upper, max(upper, v));
    }
    return pick(greaterThan(living, vec4(0.0)), 0.5 * lower + 0.5 * upper, fetch(x, y));
}

vec4 window_at(int x, int y) {
    bvec4 alive = greaterThan(response_at(x, y), vec4(0.0));
    if (all(alive)) return corrected(x, y);
    return pick(alive, corrected(x, y), median_of_neighbours(x, y));
}

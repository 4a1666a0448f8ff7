// A mean in which each lane of a neighbour counts by its nearness and by its likeness.

vec4 window_at(int x, int y) {
    vec4 own = fetch(x, y);
    // Summing differences from the pixel itself keeps small ones exact beside large values.
    vec4 sum = vec4(0.0), total = vec4(1e-20);
    for (int j = -radius; j <= radius; ++j) {
        for (int i = -radius; i <= radius; ++i) {
            vec4 v = fetch(x + i, y + j);
            vec4 difference = pick(present(v), v - own, vec4(0.0));
            vec4 unlike = difference * TABLE(1);
            float far = float(i * i + j * j) * (TABLE(0) * TABLE(0));
            vec4 weight = weight_of(v) * exp2(-far - unlike * unlike);
            sum += weight * difference;
            total += weight;
        }
    }
    return own + sum / total;
}

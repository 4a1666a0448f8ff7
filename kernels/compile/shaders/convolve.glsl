// A convolution with a ROWS x COLUMNS matrix, centred as SciPy centres one of even size.

vec4 window_at(int x, int y) {
    vec4 sum = vec4(0.0), gaps = vec4(0.0);
    for (int row = 0; row < ROWS; ++row) {
        // A sum for each row keeps the rounding of 961 terms within a 16-bit level.
        vec4 row_sum = vec4(0.0);
        for (int column = 0; column < COLUMNS; ++column) {
            vec4 v = fetch(x + COLUMNS / 2 - column, y + ROWS / 2 - row);
            row_sum += TABLE(row * COLUMNS + column) * v;
            gaps += gaps_in(v);
        }
        sum += row_sum;
    }
    return spoiled(sum, gaps);
}

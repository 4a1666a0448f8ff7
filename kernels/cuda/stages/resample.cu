// Resamples rows and columns by tables of taps.

struct Taps {
    const int* indices;
    const Real* weights;
    long long count;
};

struct Arguments : Blocks {
    Taps rows, columns;
    double black;
};

extern "C" __global__ void run(const Arguments arguments) {
    const auto& given = arguments.first;
    const Taps &rows = arguments.rows, &columns = arguments.columns;
    fill(arguments.out, [&](int f, int y, int x, int c) {
#if PICKS
        return given(f, __ldg(rows.indices + y), __ldg(columns.indices + x), c);
#else
        Blend blend;
        for (long long i = y * rows.count; i < (y + 1) * rows.count; ++i) {
            int row = __ldg(rows.indices + i);
            Real down = __ldg(rows.weights + i);
            for (long long j = x * columns.count; j < (x + 1) * columns.count; ++j) {
                int column = __ldg(columns.indices + j);
                Real weight = down * __ldg(columns.weights + j), value = given(f, row, column, c);
                Real opacity = HAS_ALPHA ? Real(given(f, row, column, given.channels - 1)) - Real(arguments.black) : 0;
                if (weight != 0) blend.add(weight, value, opacity);
            }
        }
        return blend.result(c == given.channels - 1);
#endif
    });
}

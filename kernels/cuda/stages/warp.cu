// Samples bilinearly at mapped positions. Those are doubles, since an image may be millions of pixels wide.

struct Arguments : Blocks {
    // Scaled by 2 ** FRACTION_BITS. For old NVRTC, a name such as xy would be taken for a swizzle.
    double x_by_x, x_by_y, x0, y_by_x, y_by_y, y0;
    double outside_colour, outside_alpha, black;
    int given_x, given_y, wanted_x, wanted_y;
};

// The first of the two pixels around a position, and the second's share.
struct Between {
    int index;
    Real share;

    Between(double position, int first) {
        long long fixed = llrint(position);
        index = int(fixed >> FRACTION_BITS) - first;
        share = Real(int(fixed) & ((1 << FRACTION_BITS) - 1)) * Real(1.0 / (1 << FRACTION_BITS));
    }
};

extern "C" __global__ void run(const Arguments arguments) {
    const auto& given = arguments.first;
    const int last = given.channels - 1;
    fill(arguments.out, [&](int f, int y, int x, int c) {
        double column = arguments.wanted_x + x, row = arguments.wanted_y + y;
        Between across(arguments.x_by_x * column + (arguments.x_by_y * row + arguments.x0), arguments.given_x);
        Between down(arguments.y_by_x * column + (arguments.y_by_y * row + arguments.y0), arguments.given_y);
        Blend blend;
#pragma unroll
        for (int tap = 0; tap < 4; ++tap) {
            int i = across.index + tap % 2, j = down.index + tap / 2;
            int near_i = min(max(i, 0), given.width - 1), near_j = min(max(j, 0), given.height - 1);
            Real value = given(f, near_j, near_i, c), alpha = HAS_ALPHA ? Real(given(f, near_j, near_i, last)) : 0;
            if (HAS_OUTSIDE && (i != near_i || j != near_j)) {
                alpha = arguments.outside_alpha;
                value = LAST_IS_ALPHA && c == last ? alpha : Real(arguments.outside_colour);
            }
            Real weight = (tap % 2 ? across.share : 1 - across.share) * (tap / 2 ? down.share : 1 - down.share);
            if (weight != 0) blend.add(weight, value, alpha - Real(arguments.black));
        }
        return blend.result(c == last);
    });
}

// The median of frames, without their missing samples. It needs no memory: the bits of the middle sample are
// found one by one, by counting the samples below each guess.

using Sample = Value<First>;
using Key = unsigned long long;
constexpr Key TOP_BIT = 1ull << (8 * sizeof(Sample) - 1), ALL_BITS = TOP_BIT | (TOP_BIT - 1);

// Keys sort as their samples do.
template <class T>
Key key_of(T value) {
    if constexpr (is_float<T>) {
        Key bits = sizeof(T) == 4 ? Key(__float_as_uint(value)) : Key(__double_as_longlong(value));
        return bits & TOP_BIT ? ~bits & ALL_BITS : bits | TOP_BIT;
    } else {
        return (Key(value) & ALL_BITS) ^ (is_signed<T> ? TOP_BIT : 0);
    }
}

extern "C" __global__ void run(const Blocks blocks) {
    const auto& given = blocks.first;
    fill(blocks.out, [&](int, int y, int x, int c) {
        int count = 0;
        for (int f = 0; f < given.frames; ++f) count += is_known(given(f, y, x, c));
        Key middle = 0;
        for (Key bit = TOP_BIT; bit; bit >>= 1) {
            int below = 0;
            for (int f = 0; f < given.frames; ++f) {
                Sample value = given(f, y, x, c);
                below += is_known(value) && key_of(value) < (middle | bit);
            }
            if (below <= (count - 1) / 2) middle |= bit;
        }
        Real low = missing<Real>(), next = missing<Real>();
        int up_to_middle = 0;
        for (int f = 0; f < given.frames; ++f) {
            Sample value = given(f, y, x, c);
            if (!is_known(value)) continue;
            Key key = key_of(value);
            up_to_middle += key <= middle;
            if (key == middle) low = value;
            if (key > middle) next = fmin(next, Real(value));
        }
        return up_to_middle > count / 2 ? low : low / 2 + next / 2;
    });
}

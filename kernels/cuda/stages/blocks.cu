// What the kernels of the operations share. The types Out, First, Second and Real are defined before.

template <class A, class B> constexpr bool is_same = false;
template <class A> constexpr bool is_same<A, A> = true;
template <class T> constexpr bool is_float = is_same<T, float> || is_same<T, double>;

// A float16 is computed on as a float. Every other sample is computed on as it is stored.
struct Half { unsigned short bits; };
template <class T> struct Loaded { using Type = T; };
template <> struct Loaded<Half> { using Type = float; };
template <class T> using Value = typename Loaded<T>::Type;

template <class T> constexpr bool is_signed = T(-1) < T(0);
template <class T> constexpr T highest = T(~0ull >> (64 - 8 * sizeof(T) + is_signed<T>));
template <class T> constexpr T lowest = is_signed<T> ? T(-highest<T> - 1) : T(0);

template <class T>
bool is_known(T value) {
    if constexpr (is_float<T>) return isfinite(value);
    else return true;
}

template <class T>
T missing() { return __uint_as_float(0x7fc00000u); }

// Integers are rounded, with ties to even, and clamped. A missing sample becomes the least.
template <class To, class From>
To converted(From value) {
    if constexpr (is_same<To, From>) {
        return value;
    } else if constexpr (is_same<To, Half>) {
        return Half{narrow(float(value))};
    } else if constexpr (is_float<To>) {
        return To(value);
    } else if constexpr (is_float<From>) {
        From whole = rint(value);
        if (!isfinite(value) || whole <= From(lowest<To>)) return lowest<To>;
        return whole >= From(highest<To>) ? highest<To> : To(whole);
    } else {
        if (is_signed<From> && (long long)value < 0) {
            return (long long)value < (long long)lowest<To> ? lowest<To> : To(value);
        }
        return (unsigned long long)value > (unsigned long long)highest<To> ? highest<To> : To(value);
    }
}

// Mirrors DeviceBlock.packed. Steps are in bytes.
template <class T>
struct Block {
    char* corner;
    long long frame, row, column, channel;
    int frames, height, width, channels;

    T* address(int f, int y, int x, int c) const {
        return reinterpret_cast<T*>(corner + f * frame + y * row + x * column + c * channel);
    }
    Value<T> operator()(int f, int y, int x, int c) const {
        if constexpr (is_same<T, Half>) return widen(__ldg(&address(f, y, x, c)->bits));
        else return __ldg(address(f, y, x, c));
    }
};

struct Blocks {
    Block<Out> out;
    Block<First> first;
    Block<Second> second;
};

// Fills `out` with what `sample` gives. A thread takes a column of samples, and computes them all before it
// stores any, so that enough loads are under way to keep memory busy. The grid may be smaller than the block.
// A pixel has CHANNEL_THREADS threads, so that neighbouring threads touch neighbouring samples.
template <class Sample>
void fill(const Block<Out>& out, Sample sample) {
    unsigned thread = blockIdx.x * blockDim.x + threadIdx.x;
    int x = thread / CHANNEL_THREADS;
    if (x >= out.width) return;
    for (int f = blockIdx.z; f < out.frames; f += gridDim.z) {
        int step = gridDim.y * blockDim.y * ROWS;
        for (int top = (blockIdx.y * blockDim.y + threadIdx.y) * ROWS; top < out.height; top += step) {
            for (int c = thread % CHANNEL_THREADS; c < out.channels; c += CHANNEL_THREADS) {
                Out results[ROWS];
#pragma unroll
                for (int i = 0; i < ROWS; ++i) results[i] = converted<Out>(sample(f, min(top + i, out.height - 1), x, c));
#pragma unroll
                for (int i = 0; i < ROWS; ++i) {
                    if (top + i < out.height) *out.address(f, top + i, x, c) = results[i];
                }
            }
        }
    }
}

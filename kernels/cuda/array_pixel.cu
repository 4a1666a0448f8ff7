// A pixel of an array as its owner has laid it out: any sample type, one to four channels, any steps.
// Kernels compute on four lanes, and the compiler drops the work for those that are never stored.

// How a sample type is stored, and how it is held in a register.
template <class T, int bits>
struct WholeSample {
    using Stored = T;
    using Held = unsigned;
    static constexpr int whole_bits = bits;
    static Held held(Stored sample) { return sample; }
    static Stored stored(Held held) { return held; }
    static float value(Held held) { return __uint_as_float(held | TWO_TO_23_BITS) - TWO_TO_23; }
    static Held from(float value) { return low_bits(value); }
};

template <class T>
struct FloatSample {
    using Stored = T;
    using Held = float;
    static constexpr int whole_bits = 0;
    static Held held(Stored sample) { return sample; }
    static Stored stored(Held held) { return held; }  // CUDA's casts to wide integers saturate.
    static float value(Held held) { return held; }
    static Held from(float value) { return value; }
};

struct HalfSample : FloatSample<unsigned short> {
    static Held held(Stored sample) { return widen(sample); }
    static Stored stored(Held held) { return narrow(held); }
};

// X to W give each lane's place among the pixel's samples, or -1 for padding. `written` has a bit for
// each place that is stored. Interleaved samples are neighbours, so their offsets are constants.
template <class Sample, bool is_interleaved, int written, int X, int Y, int Z, int W>
struct ArrayPixel {
    using Stored = typename Sample::Stored;
    static constexpr bool is_packed = false;
    static constexpr int whole_bits = Sample::whole_bits;
    static constexpr int padding = (Z < 0) << 2 | (W < 0) << 3;
    static constexpr int count = 1 + (W >= 0 ? W : Z > Y ? Z : Y);
    struct Bits { typename Sample::Held sample[count]; };

    static char* beside(char* pixel, int x, const Steps& steps) { return pixel + (long long)x * steps.column; }
    static char* below(char* pixel, int y, const Steps& steps) {
        asm("" : "+l"(pixel));
        __builtin_assume(__isGlobal(pixel));
        return pixel + (long long)y * steps.row;
    }
    static Bits load(const char* pixel, const Steps& steps) {
        Bits bits;
#pragma unroll
        for (int i = 0; i < count; ++i) {
            bits.sample[i] = Sample::held(__ldg(reinterpret_cast<const Stored*>(pixel + offset(i, steps))));
        }
        return bits;
    }
    static void store(char* pixel, const Steps& steps, Bits bits) {
#pragma unroll
        for (int i = 0; i < count; ++i) {
            if (written >> i & 1) *reinterpret_cast<Stored*>(pixel + offset(i, steps)) = Sample::stored(bits.sample[i]);
        }
    }

    static unsigned whole(Bits bits, int lane) { return place(lane) < 0 ? 0 : bits.sample[place(lane)]; }
    static vec4 unpack(Bits bits) { return {value(bits, X), value(bits, Y), value(bits, Z), value(bits, W)}; }
    static Bits pack(vec4 v) {
        Bits bits;
#pragma unroll
        for (int i = 0; i < count; ++i) bits.sample[i] = Sample::from(i == X ? v.x : i == Y ? v.y : i == Z ? v.z : v.w);
        return bits;
    }

private:
    static int place(int lane) { return lane == 0 ? X : lane == 1 ? Y : lane == 2 ? Z : W; }
    static float value(Bits bits, int place) { return place < 0 ? 0.0f : Sample::value(bits.sample[place]); }
    static long long offset(int place, const Steps& steps) {
        return is_interleaved || !place ? place * (long long)sizeof(Stored) : steps.channels[place - 1];
    }
};

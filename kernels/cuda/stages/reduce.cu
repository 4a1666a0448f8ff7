// Reduces frames to one, without their missing samples. The frames may come in several launches, between which
// each sample's state lies in the second block.

using Sample = Value<First>;

template <bool is_greatest>
struct Extreme {
    Sample best;

    static Extreme start() {
        if constexpr (is_float<Sample>) return {missing<Sample>()};
        else return {is_greatest ? lowest<Sample> : highest<Sample>};
    }
    void add(Sample value) {
        if (!is_known(best) || (is_greatest ? value > best : value < best)) best = value;
    }
    Sample result() const { return best; }
};

template <bool is_mean>
struct Sum {
    double sum;
    int count;

    static Sum start() { return {}; }
    void add(Sample value) { sum += double(value), ++count; }
    double result() const { return !count ? missing<double>() : is_mean ? sum / count : sum; }
};

// It sums about the first sample, so that an offset costs no precision.
struct Deviation {
    double shift, sum, squares;
    int count;

    static Deviation start() { return {}; }
    void add(Sample value) {
        if (!count++) shift = double(value);
        double step = double(value) - shift;
        sum += step, squares += step * step;
    }
    double result() const {
        double mean = sum / count;
        return count ? sqrt(fmax(squares / count - mean * mean, 0.0)) : missing<double>();
    }
};

using State = STATE;
static_assert(sizeof(State) <= STATE_BYTES);

struct Arguments : Blocks {
    int resumes, pauses;
};

extern "C" __global__ void run(const Arguments arguments) {
    const auto& given = arguments.first;
    fill(arguments.out, [&](int, int y, int x, int c) {
        State* kept = reinterpret_cast<State*>(arguments.second.address(0, y, x, c));
        State state = arguments.resumes ? *kept : State::start();
#pragma unroll 8
        for (int f = 0; f < given.frames; ++f) {
            if (Sample value = given(f, y, x, c); is_known(value)) state.add(value);
        }
        if (arguments.pauses) *kept = state;
        return state.result();
    });
}

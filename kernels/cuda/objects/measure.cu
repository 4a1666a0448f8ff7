// Adds each segment to its object's figures. A thread takes a word.

struct Arguments {
    Mask mask;
    Table table;
    Block<First> samples;
    long long steps[5][5];  // PERIMETER_STEPS in sums.py, in fixed point, so that the sum repeats exactly.
};

void add(long long& cell, long long amount) { atomicAdd((unsigned long long*)&cell, (unsigned long long)amount); }

// Most segments change no extreme, and reading is cheaper than an atomic.
void lower(long long& cell, long long value) { if (value < __ldcg(&cell)) atomicMin(&cell, value); }
void raise(long long& cell, long long value) { if (value > __ldcg(&cell)) atomicMax(&cell, value); }

void add_double(long long& cell, double amount) {
#if __CUDA_ARCH__ >= 600
    atomicAdd((double*)&cell, amount);
#else
    for (unsigned long long seen = cell, old = ~seen; seen != old;) {
        old = seen;
        seen = atomicCAS((unsigned long long*)&cell, old, __double_as_longlong(__longlong_as_double(old) + amount));
    }
#endif
}

// Keys sort as their values do.
long long key_of(double value) {
    long long bits = __double_as_longlong(value);
    return bits < 0 ? bits ^ FAR : bits;
}

// A word with 16 bits of each neighbour, so that its bit b is bit 16 + b here.
using Wide = unsigned long long;
Wide wide(const Mask& mask, int y, int w) {
    return mask.at(y, w - 1) >> 16 | Wide(mask.at(y, w)) << 16 | Wide(mask.at(y, w + 1)) << 48;
}

long long perimeter_of(const Arguments& arguments, const Wide (&border)[3], int y, int w, Word bits, int object) {
    const Mask& mask = arguments.mask;
    long long length = 0;
    for (Word left = bits & Word(border[1] >> 16); left; left &= left - 1) {
        int bit = __ffs(left) - 1, at = 16 + bit, corners = 0;
        int nearest = __popcll(border[1] >> (at - 1) & 5) + (border[0] >> at & 1) + (border[2] >> at & 1);
#pragma unroll
        for (int corner = 0; corner < 4; ++corner) {
            int row = corner & 2, side = corner & 1 ? 1 : -1;
            if (!(border[row] >> (at + side) & 1)) continue;
            corners += mask.joins_corners || mask.nodes[mask.node_around(y + row - 1, w, bit + side)] == object;
        }
        length += arguments.steps[nearest][corners];
    }
    return length;
}

void add_samples(const Arguments& arguments, int y, int start, int count, int object) {
    const Table& table = arguments.table;
    for (int c = 0; c < table.channels; ++c) {
        double total = 0;
        int known = 0;
        Value<First> least = 0, greatest = 0;
        for (int x = start; x < start + count; ++x) {
            Value<First> value = arguments.samples(0, y, x, c);
            if (!is_known(value)) continue;
            if (!known || value < least) least = value;
            if (!known || value > greatest) greatest = value;
            total += double(value), ++known;
        }
        if (!known) continue;
        add(table.of_samples(KNOWN, c, object), known);
        add_double(table.of_samples(TOTAL, c, object), total);
        lower(table.of_samples(LEAST, c, object), key_of(double(least)));
        raise(table.of_samples(GREATEST, c, object), key_of(double(greatest)));
    }
}

extern "C" __global__ void run(const Arguments arguments) {
    const Mask& mask = arguments.mask;
    const Table& table = arguments.table;
    int w = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    Word word = mask.at(y, w);
    if (!word) return;
    Wide rows[5], border[3];
#pragma unroll
    for (int i = 0; i < 5; ++i) rows[i] = wide(mask, y + i - 2, w);
#pragma unroll
    for (int i = 0; i < 3; ++i) border[i] = rows[i + 1] & ~(rows[i] & rows[i + 2] & rows[i + 1] << 1 & rows[i + 1] >> 1);

    each_segment(word, [&](int first, Word bits) {
        int object = mask.nodes[mask.node(y, w, first)], start = 32 * w + first;
        long long n = __popc(bits), left = table.left + start, top = table.top + y;
        add(table.at(AREA, object), n);
        lower(table.at(LEFT, object), left);
        raise(table.at(RIGHT, object), left + n);
        raise(table.at(BOTTOM, object), top + 1);
        if (!table.channels) return;
        long long origin = table.at(FIRST_PIXEL, object), x = left - origin % ROW_LENGTH, down = top - origin / ROW_LENGTH;
        long long steps = n * (n - 1) / 2, of_x = n * x + steps;
        long long moments[] = {of_x, n * down, x * (of_x + steps) + steps * (2 * n - 1) / 3, n * down * down, of_x * down};
#pragma unroll
        for (int i = 0; i < 5; ++i) add(table.at(MOMENTS + i, object), moments[i]);
        if (long long length = perimeter_of(arguments, border, y, w, bits, object)) add(table.at(PERIMETER, object), length);
        add_samples(arguments, y, start, int(n), object);
    });
}

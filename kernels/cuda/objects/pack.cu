// Packs a block's first channel into bits. A warp takes 32 words of a row.

struct Arguments {
    Mask mask;
    Block<First> given;
    double above;
    int inverts, padding;
};

extern "C" __global__ void run(const Arguments arguments) {
    const Mask& mask = arguments.mask;
    int y = blockIdx.y * blockDim.y + threadIdx.y, first = 32 * blockIdx.x, lane = threadIdx.x, gaps = 0;
    if (y >= mask.height) return;
    Word own = 0;
#pragma unroll 8
    for (int i = 0; i < 32; ++i) {
        int x = 32 * (first + i) + lane;
        Value<First> value = x < mask.width ? arguments.given(0, y, x, 0) : Value<First>(0);
        Word word = __ballot_sync(ALL_LANES, is_known(value) && value > Value<First>(arguments.above));
        if (i == lane) own = word;
        if constexpr (is_float<Value<First>>) gaps += __popc(__ballot_sync(ALL_LANES, !is_known(value)));
    }
    int w = first + lane;
    if (w < mask.words) mask.bits[y * mask.words + w] = arguments.inverts ? ~own & mask.within(w) : own;
    if (gaps && !lane) atomicAdd(mask.rows + mask.height + 1, gaps);
}

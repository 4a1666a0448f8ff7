// Each channel as a weighted sum of up to three, or of their optical densities.

struct Arguments : Blocks {
    double weights[3][3], offset;
    double black, white, least;
};

extern "C" __global__ void run(const Arguments arguments) {
    fill(arguments.out, [&](int f, int y, int x, int c) {
        Real sum = arguments.offset;
#pragma unroll
        for (int i = 0; i < INPUTS; ++i) {
            Real value = arguments.first(f, y, x, i);
            if (TAKES_DENSITIES) {
                Real share = (value - Real(arguments.black)) / Real(arguments.white - arguments.black);
                value = isfinite(share) ? -log10(fmax(share, Real(arguments.least))) : missing<Real>();
            }
            // Not an index, which would copy the arguments to each thread's local memory.
            sum += value * Real(c == 0 ? arguments.weights[0][i] : c == 1 ? arguments.weights[1][i] : arguments.weights[2][i]);
        }
        return sum;
    });
}

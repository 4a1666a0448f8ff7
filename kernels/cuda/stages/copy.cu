// Copies samples into another type. With Whole, floats are rounded as for that integer, and stay missing.

extern "C" __global__ void run(const Blocks blocks) {
    fill(blocks.out, [&](int f, int y, int x, int c) {
        auto value = blocks.first(f, y, x, c);
#ifdef WHOLE
        return is_known(value) ? Real(converted<WHOLE>(value)) : missing<Real>();
#else
        return value;
#endif
    });
}

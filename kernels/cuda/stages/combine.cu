// Arithmetic between two blocks. As in NumPy, the least or the greatest of a NaN is NaN.

Real add(Real a, Real b) { return a + b; }
Real subtract(Real a, Real b) { return a - b; }
Real multiply(Real a, Real b) { return a * b; }
Real divide(Real a, Real b) { return a / b; }
Real difference(Real a, Real b) { return fabs(a - b); }
Real least(Real a, Real b) { return a < b || a != a ? a : b; }
Real greatest(Real a, Real b) { return a > b || a != a ? a : b; }
Real mask(Real a, Real b) { return isfinite(b) ? a : b; }

extern "C" __global__ void run(const Blocks blocks) {
    fill(blocks.out, [&](int f, int y, int x, int c) {
        return OPERATION(Real(blocks.first(f, y, x, c)), Real(blocks.second(f, y, x, c)));
    });
}

// A weighted sum of taps, by the rules on missing samples and on straight alpha.

struct Blend {
    Real sum = 0, weights = 0;
    Real covered = 0, cover = 0, cover_magnitude = 0;

    // `opacity` is the tap's alpha above black.
    void add(Real weight, Real value, Real opacity) {
        if (SKIPS_MISSING && !isfinite(value)) return;
        sum += weight * value;
        weights += weight;
        if (!HAS_ALPHA || (SKIPS_MISSING && !isfinite(opacity))) return;
        covered += weight * opacity * value;
        cover += weight * opacity;
        cover_magnitude += fabs(weight * opacity);
    }

    Real result(bool is_alpha) const {
        Real plain = SKIPS_MISSING ? sum / weights : sum;
        Real total = fmax(cover, Real(LEAST_COVER) * cover_magnitude);
        return HAS_ALPHA && !is_alpha && total > 0 ? (covered + (total - cover) * plain) / total : plain;
    }
};

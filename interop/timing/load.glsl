uniform int rounds;
out vec4 colour;

void main() {
    float value = gl_FragCoord.x + gl_FragCoord.y;
    for (int i = 0; i < rounds; ++i) value = fract(value * 1.618 + 0.1);
    colour = vec4(value);
}

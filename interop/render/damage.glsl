// Red stripes over what could not be read. Whatever else is there shows between them.

out vec4 colour;

void main() {
    if ((int(gl_FragCoord.x + gl_FragCoord.y) & 15) > 3) discard;
    colour = vec4(1.0, 0.15, 0.15, 1.0);
}

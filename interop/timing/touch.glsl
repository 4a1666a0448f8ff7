// Reads one texel of a result, which GL cannot do before it has the texture back.
uniform sampler2D result;
out vec4 colour;

void main() { colour = texelFetch(result, ivec2(0), 0); }

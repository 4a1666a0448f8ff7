"""What CUDA and OpenGL share, the strategies for sharing it, and their race."""

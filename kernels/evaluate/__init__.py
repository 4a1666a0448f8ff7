"""Running a chain over a source: jobs, resident pixels, blocks, and choosing a backend."""

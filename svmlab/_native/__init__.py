"""SIMD, atomics, threads and the compile cache: all that knows about the processor."""

"""The benchmark's driver. It needs only the standard library."""

# This back end is tested through the real loader, in tests/integration/amd_intel.

"""An emulator for testing the CUDA backend without a GPU; see docs/development/emulator.md."""

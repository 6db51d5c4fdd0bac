// A minimal kernel that tests whether a device can compile and run code.

extern "C" __global__ void write_thread_indices(int* __restrict__ indices) {
    indices[threadIdx.x] = threadIdx.x;
}

// Correct kernels that together use every feature of the emulator.
using u64 = unsigned long long;
constexpr unsigned full_mask = 0xffffffffu;

// Each group of WIDTH lanes is independent, and odd groups take a different branch.
template <class T>
__device__ void apply_shuffles(const T* in, T* out, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    int first_lane = threadIdx.x % 32 / WIDTH * WIDTH;
    unsigned mask = full_mask >> (32 - WIDTH) << first_lane;
    T value = __ldg(in + i);
    if (i / WIDTH % 2) value = __shfl_xor_sync(mask, __shfl_xor_sync(mask, value, 1, WIDTH), 1, WIDTH);
    out[4 * i] = __shfl_sync(mask, value, WIDTH + 1, WIDTH);
    out[4 * i + 1] = __shfl_up_sync(mask, value, 2, WIDTH);
    out[4 * i + 2] = __shfl_down_sync(mask, value, 1, WIDTH);
    out[4 * i + 3] = __shfl_xor_sync(mask, value, 3, WIDTH);
}

extern "C" __global__ void test_shuffles(const Value* in, Value* out, int n) { apply_shuffles(in, out, n); }

extern "C" __global__ void test_votes(const int* in, unsigned* out) {
    int value = in[threadIdx.x];
    unsigned* row = out + 7 * threadIdx.x;
    row[0] = __ballot_sync(full_mask, value > 2);
    row[1] = __any_sync(full_mask, value > 4) != 0;
    row[2] = __all_sync(full_mask, value < 5) != 0;
    row[3] = __match_any_sync(full_mask, value);
    row[4] = __syncthreads_count(value > 2);
    row[5] = __syncthreads_or(value > 4) != 0;
    row[6] = __syncthreads_and(value < 5) != 0;
}

extern "C" __global__ void test_bit_functions(const u64* in, long long* out) {
    u64 x = in[threadIdx.x];
    long long* row = out + 7 * threadIdx.x;
    row[0] = __popc(unsigned(x));
    row[1] = __popcll(x);
    row[2] = __ffs(int(x));
    row[3] = __clz(int(x));
    row[4] = __clzll(x);
    row[5] = __umulhi(unsigned(x), unsigned(x >> 32));
    row[6] = __double_as_longlong(sqrt(fabs(__longlong_as_double(min(x, 1ull << 62)))));
}

extern "C" __global__ void reverse_bits(const unsigned* in, unsigned* out) {
    long long start = clock64();
    __stcs(out + threadIdx.x, __brev(__ldcs(in + threadIdx.x)) ^ __ldcg(in));
    if (clock64() < start) __trap();
}

extern "C" __global__ void test_atomics(int* out, u64* uint64_sum, double* double_sum) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    atomicAdd(out, i);
    atomicSub(out + 1, 1);
    atomicMin(out + 2, -i);
    atomicMax(out + 3, i);
    atomicOr(out + 4, 1 << i % 8);
    atomicAnd(out + 5, ~(1 << i % 8));
    if (atomicCAS(out + 6, 0, 7) == 0) atomicAdd(out + 7, 1);
    if (atomicExch(out + 8, 1) == 0) atomicAdd(out + 9, 1);
    atomicAdd(uint64_sum, 1ull << 40);
    atomicAdd(double_sum, 0.5);
    __threadfence();
}

template <int bin_count>
struct Histogram {
    bool used[bin_count];
    int counts[bin_count];
};

template <int bin_count>
__device__ __noinline__ Histogram<bin_count>& get_block_histogram() {
    __shared__ Histogram<bin_count> histogram;
    return histogram;
}

extern "C" __global__ void __launch_bounds__(128)
    compute_histogram(const int* keys, int n, int* counts, int* seen) {
    auto& histogram = get_block_histogram<16>();
    if (threadIdx.x < 16) histogram.used[threadIdx.x] = false, histogram.counts[threadIdx.x] = 0;
    __syncthreads();
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) {
        atomicAdd(&histogram.counts[keys[i]], 1);
        *(volatile bool*)&histogram.used[keys[i]] = true;
        if (!*(volatile int*)seen) *(volatile int*)seen = 1;
    }
    __syncthreads();
    if (threadIdx.x < 16 && histogram.used[threadIdx.x])
        atomicAdd(counts + threadIdx.x, histogram.counts[threadIdx.x]);
}

extern "C" __global__ void reverse_groups(int* values) {
    __shared__ int staged[64];
    const int offsets[] = {3, 2, 1, 0};
    staged[threadIdx.x] = values[threadIdx.x];
    __syncwarp(0xfu << threadIdx.x % 32 / 4 * 4);
    values[threadIdx.x] = staged[threadIdx.x / 4 * 4 + offsets[threadIdx.x % 4]];
}

extern "C" __global__ void record_arrival_order(int* next, int* order) {
    order[atomicAdd(next, 1)] = blockIdx.x * blockDim.x + threadIdx.x;
}

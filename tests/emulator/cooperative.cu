// Kernels that synchronize across blocks. Each is correct if `bug` is 0; other values inject the bugs below.
typedef unsigned char u8;
typedef unsigned long long u64;

#define NO_BARRIER 1
#define NO_SECOND_BARRIER 2
#define NO_RELEASE_FENCE 3
#define NO_ACQUIRE_FENCE 4
#define NO_LEADING_SYNCTHREADS 5
#define NO_TRAILING_SYNCTHREADS 6
#define EARLY_EXIT 7
#define READ_OTHER_TEAM 8
#define READ_OUTSIDE_SUBSET 9
#define OVERLAPPING_BYTE 10
#define OVERLAPPING_WORD 11
#define OVERLAPPING_ATOMIC 12
#define PAST_END 13
#define UNINITIALIZED 14

extern __shared__ u64 dynamic_words[];

struct Barrier {
    u64* counter;
    int block_count;
    int bug = 0;
    u64 target = 0;

    __device__ void wait() {
        target += block_count;
        if (bug != NO_LEADING_SYNCTHREADS) __syncthreads();
        if (threadIdx.x == 0) {
            if (bug != NO_RELEASE_FENCE) __threadfence();
            atomicAdd(counter, 1ull);
            while (*(volatile u64*)counter < target) {
            }
            if (bug != NO_ACQUIRE_FENCE) __threadfence();
        }
        if (bug != NO_TRAILING_SYNCTHREADS) __syncthreads();
    }
};

// In each round, a thread reads the value of the same thread in the group's next block and adds 1.
__device__ void rotate_values(Barrier& barrier, int* values, int first_block, int round_count) {
    int next_block = first_block + (blockIdx.x - first_block + 1) % barrier.block_count;
    for (int round = 0; round < round_count; round++) {
        int value = values[next_block * blockDim.x + threadIdx.x];
        if (barrier.bug != NO_BARRIER || round != 1) barrier.wait();
        values[blockIdx.x * blockDim.x + threadIdx.x] = value + 1;
        if (barrier.bug == EARLY_EXIT && round == 1 && blockIdx.x == 1) return;
        if (barrier.bug != NO_SECOND_BARRIER || round != 1) barrier.wait();
    }
}

extern "C" __global__ void __launch_bounds__(1024)
    rotate(u64* counters, int* values, int round_count, int bug) {
    Barrier barrier{counters, int(gridDim.x), bug};
    rotate_values(barrier, values, 0, round_count);
}

// Teams of three blocks. The first two blocks also rotate as a subset while the third waits.
extern "C" __global__ void rotate_in_teams(u64* counters, int* values, int* copies, int bug) {
    int team = blockIdx.x / 3, first_block = 3 * team, i = blockIdx.x * blockDim.x + threadIdx.x;
    Barrier team_barrier{counters + 2 * team, 3}, subset_barrier{counters + 2 * team + 1, 2};
    rotate_values(team_barrier, values, first_block, 1 + team);
    if (blockIdx.x % 3 < 2) rotate_values(subset_barrier, values, first_block, 3);
    if (bug != READ_OUTSIDE_SUBSET) team_barrier.wait();
    if (bug == READ_OTHER_TEAM) first_block = (first_block + 3) % gridDim.x;
    copies[i] = values[first_block * blockDim.x + threadIdx.x];
}

// One write and one read of a single element, each after a given number of grid barriers.
extern "C" __global__ void write_and_read(u64* counters, int* values, int writer, int reader,
                                          int read_phase) {
    Barrier barrier{counters, int(gridDim.x)};
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    for (int phase = 0; phase < 4; phase++) {
        if (i == writer && phase == 2) values[0] = 1;
        if (i == reader && phase == read_phase) values[1] = values[0];
        barrier.wait();
    }
}

// Only the fencing thread touches the data, so no __syncthreads orders it.
extern "C" __global__ void pass_token(u64* counters, int* values, int bug) {
    if (threadIdx.x != blockIdx.x) return;
    while (atomicAdd(counters, 0ull) != blockIdx.x) {
    }
    if (bug != NO_ACQUIRE_FENCE) __threadfence();
    values[0] = values[0] * 10 + blockIdx.x + 1;
    if (bug != NO_RELEASE_FENCE) __threadfence();
    *(volatile u64*)counters = blockIdx.x + 1;
}

struct Views {
    u8* bytes;
    int* words;
    u64* total;
};

// Uses 4 * count + 32 bytes as bytes, as words and as bytes again. Returns 7 * count + 1.
template <class Wait>
__device__ u64 reuse_storage(u8* storage, int i, int count, int bug, Wait wait) {
    Views* views = (Views*)storage;
    if (i == 0) {
        *views = {storage + 32, (int*)(storage + 32), (u64*)(storage + 24)};
        if (bug != UNINITIALIZED || blockIdx.x != 1) *views->total = 0;
    }
    wait();
    int other = count - 1 - i;
    for (int k = 0; k < 4; k++) views->bytes[k * count + i] = 1;
    if (bug == OVERLAPPING_BYTE && i == 0) views->bytes[count - 1] = 1;
    wait();
    int word = views->words[other];
    views->words[other] = word * 2;
    if (bug == OVERLAPPING_WORD && i == 0) word += views->bytes[3];
    if (bug == PAST_END && i == 0) word += views->bytes[4 * count];
    wait();
    atomicAdd(views->total, u64(__popc(word) + views->bytes[4 * i + 1] + 1));
    if (bug == OVERLAPPING_ATOMIC && i == 0) storage[31] = 0;
    wait();
    return *(volatile u64*)views->total + 1;
}

extern "C" __global__ void reuse_workspace(u64* counters, u8* workspace, u64 offset, u64* results, int bug) {
    Barrier barrier{counters, int(gridDim.x)};
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    results[i] = reuse_storage(workspace + offset, i, gridDim.x * blockDim.x, bug, [&] { barrier.wait(); });
}

// The grid barriers force each block's shared memory to persist while other blocks run.
extern "C" __global__ void reuse_shared(u64* counters, u64 offset, u64* results, int bug) {
    __shared__ unsigned block_index;
    Barrier barrier{counters, int(gridDim.x)};
    if (threadIdx.x == 0) block_index = blockIdx.x, dynamic_words[0] = 1000 * blockIdx.x;
    u64 total =
        reuse_storage((u8*)dynamic_words + offset, threadIdx.x, blockDim.x, bug, [&] { barrier.wait(); });
    results[blockIdx.x * blockDim.x + threadIdx.x] = total + block_index + dynamic_words[0];
}

template <class T>
__device__ T* get_dynamic_array() {
    extern __shared__ u64 local_words[];
    return (T*)local_words;
}

extern "C" __global__ void reverse_blocks(int* values) {
    int* staged = get_dynamic_array<int>();
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    staged[threadIdx.x] = values[i];
    __syncthreads();
    values[i] = staged[blockDim.x - 1 - threadIdx.x];
}

// The bounded loop resembles a spin loop on a value that never changes.
extern "C" __global__ void poll_before_barrier(u64* counters, const volatile int* flag, int* sums) {
    Barrier barrier{counters, int(gridDim.x)};
    int sum = 0;
    for (int k = 0; k < 1000 * blockIdx.x; k++) sum += *flag;
    barrier.wait();
    sums[blockIdx.x] = sum;
}

// Every thread spins, on two addresses.
extern "C" __global__ void wait_in_every_thread(volatile int* flags, int* sums) {
    while (flags[0] < blockIdx.x && !flags[1]) {
    }
    __syncthreads();
    if (threadIdx.x == 0) sums[blockIdx.x] = atomicAdd((int*)flags, 1);
}

extern "C" __global__ void record_arrivals(int* next, int* order, int arrival_count) {
    for (int k = 0; k < arrival_count; k++) order[atomicAdd(next, 1)] = blockIdx.x;
}

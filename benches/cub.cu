// The baseline for the algorithm benchmarks: CUB on 2^25 random u32, in milliseconds a run.
//
//     nvcc -O3 -arch=native benches/cub.cu -o cub && ./cub

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cub/cub.cuh>
#include <random>
#include <vector>

constexpr int LENGTH = 1 << 25;
constexpr size_t BYTES = LENGTH * sizeof(uint32_t);
constexpr int WARM_UP_RUNS = 10;
constexpr int RUNS = 100;

static void check(cudaError_t status) {
    if (status == cudaSuccess) return;
    std::fprintf(stderr, "cub: %s\n", cudaGetErrorString(status));
    std::exit(EXIT_FAILURE);
}

// Prints the mean time of `run(scratch, size)`. Given no scratch, CUB only reports the size it needs.
template <typename Run> static void measure(const char *name, Run run) {
    void *scratch = nullptr;
    size_t size = 0;
    check(run(scratch, size));
    check(cudaMalloc(&scratch, size));

    cudaEvent_t start, stop;
    check(cudaEventCreate(&start));
    check(cudaEventCreate(&stop));
    for (int i = 0; i < WARM_UP_RUNS; i++) check(run(scratch, size));
    check(cudaEventRecord(start));
    for (int i = 0; i < RUNS; i++) check(run(scratch, size));
    check(cudaEventRecord(stop));
    check(cudaEventSynchronize(stop));

    float elapsed;
    check(cudaEventElapsedTime(&elapsed, start, stop));
    std::printf("%s %.5f\n", name, elapsed / RUNS);
    check(cudaEventDestroy(start));
    check(cudaEventDestroy(stop));
    check(cudaFree(scratch));
}

int main() {
    std::vector<uint32_t> keys(LENGTH);
    std::mt19937 random;
    for (uint32_t &key : keys) key = random();

    uint32_t *input, *output;
    check(cudaMalloc(&input, BYTES));
    check(cudaMalloc(&output, BYTES));
    check(cudaMemcpy(input, keys.data(), BYTES, cudaMemcpyHostToDevice));

    measure("sum", [&](void *scratch, size_t &size) {
        return cub::DeviceReduce::Sum(scratch, size, input, output, LENGTH);
    });
    measure("scan", [&](void *scratch, size_t &size) {
        return cub::DeviceScan::ExclusiveSum(scratch, size, input, output, LENGTH);
    });
    measure("sort", [&](void *scratch, size_t &size) {
        return cub::DeviceRadixSort::SortKeys(scratch, size, input, output, LENGTH);
    });
}

// Times CUB's radix sort, as cub_peer.cu does the rest. They are apart as each takes long to compile.

#include <cub/device/device_radix_sort.cuh>

#include "timing.cuh"

// As in benches/ratios/rows/order.rs.
constexpr int kSortLen = 1 << 26;

// The upper quartile of sorted keys, after checking that those around it are in order.
template <typename KeyAt>
double upper_quartile(KeyAt key_at) {
  constexpr int kQuartile = kSortLen / 4 * 3;
  for (int index = kQuartile - 100; index < kQuartile + 100; index++) {
    if (!(key_at(index) <= key_at(index + 1))) throw std::runtime_error("the result is not sorted");
  }
  return key_at(kQuartile);
}

double sort_keys() {
  RandomVector<> x(1), sorted(2);
  return with_scratch(
      [&](void* scratch, size_t& bytes) {
        return cub::DeviceRadixSort::SortKeys(scratch, bytes, x.data, sorted.data, kSortLen);
      },
      [&] { return upper_quartile([&](int index) { return sorted.at(index); }); }, 0.75);
}

__global__ void count_up(unsigned* values) {
  unsigned index = blockIdx.x * blockDim.x + threadIdx.x;
  values[index] = index;
}

// The indices have 32 bits and are filled in beforehand, which is CUB's best case. Ironwarp's have 64.
double argsort() {
  RandomVector<> x(1), sorted(2);
  Buffer<unsigned> indices(kSortLen), order(kSortLen);
  count_up<<<kSortLen / 256, 256>>>(indices.data);
  succeed(cudaGetLastError());
  return with_scratch(
      [&](void* scratch, size_t& bytes) {
        return cub::DeviceRadixSort::SortPairs(scratch, bytes, x.data, sorted.data, indices.data, order.data, kSortLen);
      },
      [&] { return upper_quartile([&](int index) { return x.at(order.at(index)); }); }, 0.75);
}

int main(int count, char** arguments) {
  const Rows rows = {
      {"order-sort", sort_keys},
      {"order-argsort", argsort},
  };
  report("CUB (radix sort)", rows, count, arguments);
}
